//! `--audit-log`.

use std::{fs, path::Path};

use serde_json::{Value, json};

use super::id;
use crate::http::{
    api::Api,
    eventually,
    server::{Server, refusal, result},
};

fn lines(path: &Path) -> Vec<Value> {
    let text = fs::read_to_string(path).unwrap_or_default();
    text.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
}

#[tokio::test]
async fn each_call_is_appended_before_it_is_answered() {
    let api = Api::start().await;
    let path = api.folder.path().join("audit.jsonl");
    fs::write(&path, "{}\n").unwrap();
    let server = Server::start(&api, &["--audit-log", "audit.jsonl", "--ask", "deletes"]).await;
    for (tool, arguments, expected) in [
        ("getPet", id("lost"), json!(["getPet", "read", "api_error", 404])),
        ("createPet", json!({"body": {"a": "private"}}), json!(["createPet", "write", "ok", 200])),
        ("deletePet", id("7"), json!(["deletePet", "delete", "denied", null])),
        (
            "deletePet",
            json!({"id": "7", "_dry_run": true}),
            json!(["deletePet", "delete", "dry_run", null]),
        ),
        ("private", json!({}), json!(["(unknown)", null, "invalid", null])),
    ] {
        result(server.call(tool, arguments)).await;
        let line = lines(&path).pop().unwrap();
        assert_eq!(
            json!(["operation", "effect", "outcome", "status"].map(|key| &line[key])),
            expected
        );
        assert!(
            line["address"] == "127.0.0.1" && line["timestamp"].as_str().unwrap().ends_with('Z')
        );
    }
    assert!(lines(&path).len() == 6 && !fs::read_to_string(&path).unwrap().contains("private"));
    assert_eq!(server.audit(5).await[2]["effect"], "delete");
}

#[tokio::test]
async fn a_file_that_cannot_be_opened_stops_the_start() {
    let said = refusal(&Api::start().await, &["--audit-log", "missing/audit.jsonl"]).await;
    assert!(said.contains("--audit-log: cannot open"), "{said}");
}

#[cfg(unix)]
#[tokio::test]
async fn a_reload_opens_a_rotated_file_anew_for_its_owner_alone() {
    use std::os::unix::fs::PermissionsExt;

    let api = Api::start().await;
    let [path, old] = ["audit.jsonl", "old.jsonl"].map(|name| api.folder.path().join(name));
    let server = Server::start(&api, &["--audit-log", "audit.jsonl"]).await;
    fs::rename(&path, &old).unwrap();
    result(server.get_pet()).await;
    server.signal("HUP").await;
    eventually("the reload", || server.log().contains("reloaded").then_some(())).await;
    result(server.get_pet()).await;
    assert_eq!((lines(&old).len(), lines(&path).len()), (1, 1));
    assert_eq!(fs::metadata(&path).unwrap().permissions().mode() & 0o777, 0o600);
}

#[cfg(unix)]
#[tokio::test]
async fn a_pipe_that_nobody_reads_stops_calls_and_loses_no_line() {
    use std::{io::BufRead, process::Command, thread, time::Duration};

    use turbomcp_openapi::{CallContext, mcp::AuditFile};

    let (api, folder) = (super::api().await, tempfile::tempdir().unwrap());
    let path = folder.path().join("pipe");
    assert!(Command::new("mkfifo").arg(&path).status().unwrap().success());
    // Opening it to write as well does not wait for the other end.
    let reader = fs::OpenOptions::new().read(true).write(true).open(&path).unwrap();
    let file = AuditFile::open(&path).unwrap();
    let handler = super::shop(&api).into_handler().with_audit_file(&file);
    let context = CallContext::new().with_caller(&"x".repeat(100_000));
    let mut calls = 1;
    while handler.call_with("createPet", json!({}), &context).await.is_ok() {
        calls += 1;
        assert!(calls < 100, "the lines pile up without bound");
    }
    assert_eq!(api.requests().len(), calls - 1);
    assert!(file.flush(Duration::ZERO).is_err());

    let lines = std::io::BufReader::new(reader).lines().take(calls);
    let outcome = |line: String| serde_json::from_str::<Value>(&line).unwrap()["outcome"].take();
    let read = thread::spawn(move || lines.map(|line| outcome(line.unwrap())).collect());
    file.flush(crate::http::PATIENCE).unwrap();
    let outcomes: Vec<_> = read.join().unwrap();
    assert_eq!(outcomes, [vec!["ok"; calls - 1], vec!["failed"]].concat());
}
