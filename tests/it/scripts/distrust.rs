//! The server believes nothing that a child says. Here a shell script stands in for the child.

use std::{process::Command, time::Duration};

use serde_json::{Value, json};
use tempfile::TempDir;
use turbomcp_openapi::{OpenApiHandler, scripts::Scripts};

use super::{assert_says, failure, read};
use crate::{
    extending::pets,
    http::eventually,
    recording_api::{Answer, RecordingApi},
};

fn frame(head: Value, payload: &[u8]) -> Vec<u8> {
    let head = head.to_string();
    let lengths = [head.len(), payload.len()].map(|length| (length as u32).to_be_bytes());
    [lengths.as_flattened(), head.as_bytes(), payload].concat()
}

fn call(name: &str) -> Vec<u8> {
    frame(json!({"kind": "call", "id": 1, "name": name}), br#"{"id": 1}"#)
}

/// A handler whose child writes `output`, and then runs the shell command `then`.
fn saying(api: &RecordingApi, output: &[u8], then: &str) -> (OpenApiHandler, TempDir) {
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join("output"), output).unwrap();
    // A file that this process had open for writing could not be run while another test forks.
    let script = format!("#!/bin/sh\ncat \"${{0%/*}}/output\"\n{then}\n");
    let install = ["-c", r#"printf %s "$0" > child && chmod +x child"#, &script];
    assert!(Command::new("sh").args(install).current_dir(&folder).status().unwrap().success());
    (pets(api).into_handler().with_scripts(Scripts::new(folder.path().join("child"))), folder)
}

#[tokio::test]
async fn a_message_that_is_too_large_or_unknown_ends_the_script() {
    let api = RecordingApi::start([]).await;
    let lengths = |head: u32, payload: u32| [head.to_be_bytes(), payload.to_be_bytes()].concat();
    for output in [
        lengths(4097, 0),
        lengths(2, (32 << 20) + 1),
        b"some other program's words".to_vec(),
        frame(json!({"kind": "approved"}), b""),
        frame(json!({"kind": "log"}), &[b'x'; 9000]).repeat(4),
        frame(json!({"kind": "returned", "has_value": true, "unsent": 0}), b"\xff"),
    ] {
        let (handler, _folder) = saying(&api, &output, "exec sleep 60");
        assert_says(&failure(read(&handler, "").await), &["broke the protocol"]);
    }
}

#[tokio::test]
async fn a_child_that_ends_or_cannot_start_is_an_error() {
    let api = RecordingApi::start([]).await;
    let (handler, folder) = saying(&api, &call("getPet")[..12], "exit 3");
    assert_says(&failure(read(&handler, "").await), &["without an answer"]);
    drop(folder);
    assert_says(&failure(read(&handler, "").await), &["child cannot be run"]);
}

#[tokio::test]
async fn a_child_that_floods_gets_16_calls_at_once_and_no_write() {
    let api = RecordingApi::start([Answer::status(200).after(Duration::from_secs(3600))]).await;
    let output = [call("deletePet").repeat(3), call("getPet").repeat(100)].concat();
    let (handler, _folder) = saying(&api, &output, "exec sleep 60");
    let (result, ()) = tokio::join!(read(&handler, ""), async {
        eventually("16 calls", || (api.requests().len() >= 16).then_some(())).await;
        tokio::time::sleep(Duration::from_millis(200)).await;
        tokio::time::pause();
        tokio::time::advance(Duration::from_secs(50)).await;
        tokio::time::resume();
    });
    assert_says(&failure(result), &["after 50 s"]);
    let methods: Vec<_> = api.requests().into_iter().map(|request| request.method).collect();
    assert_eq!(methods, ["GET"; 16]);
}
