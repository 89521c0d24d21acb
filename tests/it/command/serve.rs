use std::time::Duration;

use serde_json::{Value, json};
use tokio::time::{sleep, timeout};

use super::shell::{PATIENCE, Shell, assert_says, at, call, connect, notes};
use crate::{
    acceptance::client::Client,
    recording_api::{Answer, RecordingApi},
};

async fn serve(spec: &str, flags: &str) -> Client {
    let mut arguments = vec!["serve".to_owned(), spec.to_owned()];
    arguments.extend(flags.split_whitespace().map(String::from));
    connect(&arguments).await
}

async fn wait_for_log(client: &Client, words: &str) {
    let logged = async {
        while !client.log().contains(words) {
            sleep(Duration::from_millis(10)).await;
        }
    };
    assert!(timeout(PATIENCE, logged).await.is_ok(), "no `{words}` in {}", client.log());
}

fn with_a_fifth_operation() -> Value {
    let mut document = notes();
    document["paths"]["/tags"] = json!({"get": {"operationId": "listTags"}});
    document
}

#[tokio::test]
async fn it_says_one_line_sends_nothing_and_ends_with_stdin() {
    let (shell, api) = (Shell::new(), RecordingApi::start([]).await);
    let ran = shell.run_with_input(&format!("serve notes.json {}", at(&api)), "").await;
    assert_eq!((ran.text().as_str(), ran.stderr().lines().count()), ("", 1));
    assert_says(&ran.stderr(), &["4 operations", "tools mode", "Team Notes API", &api.origin()]);
    assert!(api.requests().is_empty());
}

#[tokio::test]
async fn the_log_can_be_json_and_shows_no_key() {
    let (shell, api) = (Shell::new(), RecordingApi::start([]).await);
    shell.write("api.toml", "version = 1\n[server]\nlog-format = 'json'");
    let flags = format!("--base-url http://{0}/?key=hunter2 --allow-host {0}", api.host());
    let ran = shell.run(&format!("serve notes.json --config api.toml {flags}")).await;
    let line: Value = serde_json::from_str(&ran.never_shows("hunter2").stderr()).unwrap();
    assert_says(line["message"].as_str().unwrap(), &["4 operations"]);
}

#[tokio::test]
async fn it_refuses_to_start_with_settings_that_cannot_work() {
    let (shell, api) = (Shell::new(), RecordingApi::start([]).await);
    shell.run("serve notes.json").await.failed(2, &["--base-url"]);
    shell.run("serve notes.json --token-env PATH").await.failed(2, &["add --http"]);
    shell.run("serve file:///notes.json").await.failed(2, &["without `file://`"]);
    let unallowed = shell.run(&format!("serve notes.json --base-url {}", api.origin())).await;
    unallowed.failed(2, &[&format!("--allow-host {}", api.host())]);
}

#[cfg(unix)]
#[tokio::test]
async fn sighup_reloads_and_a_bad_document_leaves_the_old_one_serving() {
    let (shell, api) = (Shell::new(), RecordingApi::start([]).await);
    let mut client = serve(shell.path("notes.json").to_str().unwrap(), &at(&api)).await;
    let mut emptied = notes();
    emptied["paths"] = json!({});
    for (document, logged, tools) in [
        ("{\"openapi\":".to_owned(), "the old document stays", 4),
        (emptied.to_string(), "exposes no operation", 4),
        (with_a_fifth_operation().to_string(), "reloaded: 5 operations", 5),
    ] {
        shell.write("notes.json", document);
        let hang_up = format!("kill -HUP {}", client.pid());
        assert!(
            std::process::Command::new("sh").args(["-c", &hang_up]).status().unwrap().success()
        );
        wait_for_log(&client, logged).await;
        assert_eq!(client.tools().await.unwrap().len(), tools);
        assert_eq!(call(&mut client, "listNotes", json!({})).await, r#"{"ok":true}"#);
    }
}

#[tokio::test]
async fn a_url_is_reloaded_at_an_interval() {
    let versions =
        [Answer::json(&notes()), Answer::status(404), Answer::json(&with_a_fifth_operation())];
    let api = RecordingApi::start(versions).await;
    let spec = format!("{}/openapi.json", api.origin());
    let mut client = serve(&spec, &format!("{} --reload-interval 0.05", at(&api))).await;
    wait_for_log(&client, "reloaded: 5 operations").await;
    assert_says(&client.log(), &["the old document stays", "404"]);
    assert_eq!(client.tools().await.unwrap().len(), 5);
}
