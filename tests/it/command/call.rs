use serde_json::json;

use super::shell::{Shell, TOKEN, assert_says, at};
use crate::recording_api::{Answer, RecordingApi};

#[tokio::test]
async fn the_body_goes_to_stdout_and_notes_to_stderr() {
    let created = Answer::json(&json!({"id": 7})).with_header("Location", "/notes/7");
    let api = RecordingApi::start([created.with_status(201)]).await;
    let line = format!(r#"call notes.json createNote '{{"body": {{"text": "hi"}}}}' {}"#, at(&api));
    let ran = Shell::new().run(&line).await;
    assert_eq!(ran.text(), r#"{"id":7}"#);
    assert_says(&ran.stderr(), &["/notes/7"]);
    assert_eq!(api.requests()[0].json(), json!({"text": "hi"}));
}

#[tokio::test]
async fn an_empty_reply_leaves_stdout_empty() {
    let api = RecordingApi::start([Answer::status(204)]).await;
    let ran = Shell::new().run(&format!("call notes.json getStatus {}", at(&api))).await;
    assert_eq!(ran.text(), "");
    assert_says(&ran.stderr(), &["204"]);
}

#[tokio::test]
async fn arguments_come_from_a_file_or_from_stdin() {
    let (shell, api) = (Shell::new(), RecordingApi::start([]).await);
    shell.write("one.json", "\u{feff}{\"id\": 1}\r\n");
    shell.run(&format!("call notes.json getNote @one.json {}", at(&api))).await.text();
    let from_stdin = format!("call notes.json getNote - {}", at(&api));
    shell.run_with_input(&from_stdin, r#"{"id": 2}"#).await.text();
    assert_eq!(api.targets(), ["/notes/1", "/notes/2"]);
}

#[tokio::test]
async fn a_resource_is_read_by_its_uri() {
    let api = RecordingApi::start([]).await;
    let line = format!("call notes.json openapi://get/notes/7 --get resource {}", at(&api));
    assert_eq!(Shell::new().run(&line).await.json(), json!({"ok": true}));
    assert_eq!(api.targets(), ["/notes/7"]);
}

#[tokio::test]
async fn binary_data_reaches_a_pipe_unchanged() {
    let bytes: Vec<u8> = (0..=255).cycle().take(200_000).collect();
    for media_type in ["image/png", "application/zip"] {
        let api = RecordingApi::start([Answer::typed(media_type, bytes.clone())]).await;
        let ran = Shell::new().run(&format!("call notes.json getStatus {}", at(&api))).await;
        assert!(ran.0.status.success() && ran.0.stdout == bytes, "{}", ran.stderr());
    }
}

#[tokio::test]
async fn a_result_is_cut_only_when_asked() {
    let long = json!(vec!["a note"; 20_000]);
    let (shell, api) = (Shell::new(), RecordingApi::start([Answer::json(&long)]).await);
    let line = format!("call notes.json listNotes {}", at(&api));
    assert_eq!(shell.run(&line).await.json(), long);
    assert!(shell.run(&format!("{line} --max-result-bytes 2000")).await.text().len() <= 2000);
}

#[tokio::test]
async fn a_dry_run_shows_the_request_without_secrets_and_sends_nothing() {
    let api = RecordingApi::start([]).await;
    let line = format!(
        r#"call notes.json createNote '{{"body": {{"text": "hi"}}}}' --dry-run {}
           --auth bearerAuth=API_TOKEN --header 'X-Tenant: ${{TENANT_ID}}'"#,
        at(&api)
    );
    let text = Shell::new().run(&line).await.never_shows(TOKEN).never_shows("tenant-7").text();
    assert!(text.starts_with(&format!("POST {}/notes\n", api.origin())), "{text}");
    assert_says(&text, &["authorization: ", "x-tenant: ", "\n\n{\"text\":\"hi\"}"]);
    assert!(api.requests().is_empty());
}

#[tokio::test]
async fn an_error_of_the_api_is_status_1() {
    let gone = Answer::json(&json!({"message": "no such note"})).with_status(404);
    let api = RecordingApi::start([gone]).await;
    let ran =
        Shell::new().run(&format!(r#"call notes.json getNote '{{"id": 9}}' {}"#, at(&api))).await;
    ran.failed(1, &["404", "no such note"]);
}

#[tokio::test]
async fn a_wrong_call_is_status_2_and_sends_nothing() {
    let (shell, api) = (Shell::new(), RecordingApi::start([]).await);
    for (words, says) in [
        ("", "`list`"),
        ("getNot", "getNote"),
        ("'GET /notes'", "`list`"),
        ("createNote --read-only", "left out by"),
        ("getNote", "`id`"),
        ("getNote id=7", "not a JSON object"),
        ("getNote [7]", "not a JSON object"),
        ("getNote @absent.json", "absent.json"),
    ] {
        shell.run(&format!("call notes.json {words} {}", at(&api))).await.failed(2, &[says]);
    }
    assert!(api.requests().is_empty());
}

#[tokio::test]
async fn a_script_is_tried_from_a_file_of_code_or_of_arguments() {
    let (shell, api) = (Shell::new(), RecordingApi::start([]).await);
    shell.write("read.js", "console.log('seen');\nreturn await call('getNote', {id: 1})");
    let code = "await call('createNote', {body: {}}); return 'made'";
    shell.write("write.json", json!({"code": code, "operations": ["createNote"]}).to_string());
    let run = async |words| shell.run(&format!("call notes.json {words} {}", at(&api))).await;

    let ran = run("--scripts run_read_script @read.js").await;
    assert_eq!(ran.json(), json!({"ok": true}));
    assert_says(&ran.stderr(), &["seen", "1 call"]);
    assert_eq!(run("--scripts run_write_script @write.json").await.text(), "made");
    assert_eq!(api.targets(), ["/notes/1", "/notes"]);

    run("--scripts run_read_script null.x").await.failed(1, &["line 1"]);
    run("run_read_script @read.js").await.failed(2, &["needs --scripts"]);
    run("getStatus --script-timeout 1").await.failed(2, &["without --scripts"]);
}
