//! The lock: what `check` says of a document that has changed, and what is then exposed.

use std::fs;

use serde_json::{Value, json};

use super::shell::{Shell, assert_says, at, connect, names, notes};
use crate::recording_api::{Answer, RecordingApi};

const VERSION_1: &str = include_str!("../../fixtures/version-1.lock");
const LOCKED: &str = "notes.json --lock notes.lock";
const ALL: [&str; 4] = ["listNotes", "createNote", "getNote", "getStatus"];

/// A folder with the lock of [`notes`], and that document after a change to its paths.
fn changed(change: impl FnOnce(&mut Value)) -> Shell {
    let (shell, mut document) = (Shell::new(), notes());
    change(&mut document["paths"]);
    shell.write("notes.json", document.to_string());
    shell.write("notes.lock", VERSION_1);
    shell
}

/// The exit status of `check`, and the changes that it lists.
async fn check(shell: &Shell, flags: &str) -> (i32, Vec<String>) {
    let ran = shell.run(&format!("check --json {flags}")).await;
    let report: Value = serde_json::from_slice(&ran.0.stdout).unwrap_or_else(|_| panic!("{ran:?}"));
    let locks = report["locks"].as_array().unwrap();
    let changes = locks.iter().flat_map(|lock| lock["changes"].as_array().unwrap());
    let words =
        |it: &Value| [&it["operation"], &it["change"]].map(|it| it.as_str().unwrap()).join(" ");
    (ran.0.status.code().unwrap(), changes.map(words).collect())
}

async fn served(shell: &Shell) -> Value {
    let path = |name| shell.path(name).display().to_string();
    let api = RecordingApi::start([]).await;
    let mut line =
        vec!["serve".to_owned(), path("notes.json"), "--lock".to_owned(), path("notes.lock")];
    line.extend(at(&api).split(' ').map(str::to_owned));
    connect(&line).await.request("tools/list", json!({})).await.unwrap()["result"]["tools"].take()
}

#[tokio::test]
async fn version_1_is_written_and_opens_however_it_was_saved() {
    let (shell, text) = (Shell::new(), VERSION_1.replace("\r\n", "\n"));
    shell.run(&format!("check {LOCKED} --update-lock")).await.text();
    assert_eq!(fs::read_to_string(shell.path("notes.lock")).unwrap(), text);
    let windows = format!("\u{feff}{}", text.replace('\n', "\r\n"));
    let utf16 = windows.encode_utf16().flat_map(u16::to_le_bytes).collect();
    let tabs = text.replace("  ", "\t").replace("\n\n", " # reviewed\n").trim_end().into();
    for saved in [windows.into_bytes(), utf16, tabs] {
        shell.write("notes.lock", &saved);
        assert_eq!(check(&shell, LOCKED).await, (0, vec![]));
        assert_eq!(shell.names(LOCKED).await, ALL);
        shell.run(&format!("check {LOCKED} --update-lock")).await.text();
        assert_eq!(fs::read(shell.path("notes.lock")).unwrap(), saved);
    }
}

#[tokio::test]
async fn a_new_endpoint_is_listed_by_check_and_exposed_only_after_an_update() {
    let shell = changed(|paths| {
        paths["/notes/export"] = json!({"get": {"operationId": "exportNotes"}});
        paths["/admin/status"]["get"]["parameters"] = json!([{"name": "sudo", "in": "query"}]);
    });
    let new =
        ["exportNotes is new: GET /notes/export", "getStatus has a new optional input, `sudo`"];
    assert_eq!(check(&shell, LOCKED).await, (0, new.map(String::from).to_vec()));
    let tools = served(&shell).await;
    assert_eq!(names(&tools), ALL);
    assert!(!tools.to_string().contains("sudo"));
    let api =
        RecordingApi::start([Answer::status(302).with_header("Location", "/notes/export")]).await;
    let call = |words| format!("call {LOCKED} {} {words}", at(&api));
    shell.run(&call("getStatus")).await.failed(1, &["refused"]);
    shell.run(&call(r#"getStatus '{"sudo": 1}' --allow-undeclared"#)).await.failed(2, &["sudo"]);
    assert_eq!(api.targets(), ["/admin/status"]);

    assert_says(
        &shell.run(&format!("check {LOCKED} --update-lock")).await.text(),
        &["exportNotes"],
    );
    assert_says(&served(&shell).await.to_string(), &["exportNotes", "sudo"]);
}

#[tokio::test]
async fn check_fails_for_each_change_that_breaks_a_caller() {
    let team = json!({"name": "team", "in": "query", "required": true});
    let api = RecordingApi::start([]).await;
    let note = "/~1notes/post/requestBody/content/application~1json/schema";
    for (pointer, value, change) in [
        ("/~1admin~1status", json!({}), "getStatus is gone: GET /admin/status"),
        (
            "/~1admin~1status/get",
            json!({"parameters": [team]}),
            "getStatus needs a new input, `team`",
        ),
        ("/~1notes/get/parameters", json!([team]), "listNotes now needs its input `team`"),
        ("/~1notes/get/parameters", json!([]), "listNotes lost its input `team`"),
        (note, json!({"type": "object"}), "createNote lost its input `body.text`"),
        (
            note,
            json!({"properties": {"text": {}}, "required": ["due é"]}),
            "createNote needs a new input, `body.due é`",
        ),
        (
            "/~1notes/post/operationId",
            json!("purgeNotes"),
            "createNote has the effect delete, and had write",
        ),
    ] {
        let shell = changed(|paths| *paths.pointer_mut(pointer).unwrap() = value);
        assert_eq!(check(&shell, LOCKED).await, (1, vec![change.to_owned()]));
        let is_left_out = change.contains("gone") || change.contains("effect");
        let kept = ALL.into_iter().filter(|name| !(is_left_out && change.starts_with(name)));
        assert_eq!(names(&served(&shell).await), kept.collect::<Vec<_>>());
        let log = shell.run(&format!("serve {LOCKED} {}", at(&api))).await.stderr();
        assert_eq!(log.contains("1 operation of the lock cannot be called"), is_left_out, "{log}");
        assert_eq!(check(&shell, &format!("{LOCKED} --update-lock")).await.0, 0);
        assert_eq!(check(&shell, LOCKED).await, (0, vec![]));
    }
}

#[tokio::test]
async fn a_lock_holds_under_read_only_and_tells_of_any_other_filter() {
    let shell = changed(|_| {});
    assert_eq!(check(&shell, &format!("{LOCKED} --read-only")).await, (0, vec![]));
    shell.run(&format!("check {LOCKED} --read-only --update-lock")).await.text();
    assert_eq!(fs::read_to_string(shell.path("notes.lock")).unwrap(), VERSION_1);
    let (status, changes) = check(&shell, &format!("{LOCKED} --tag notes")).await;
    assert_eq!(status, 1);
    assert_eq!(changes, ["getStatus is now left out by the settings: GET /admin/status"]);
}

#[tokio::test]
async fn an_operation_that_is_locked_as_internal_is_not_exposed_until_an_update() {
    let (shell, hidden) = (changed(|_| {}), format!("{LOCKED} --config kit.toml"));
    shell.write("kit.toml", "version = 1\n[[route]]\noperations = 'getStatus'\nas = 'internal'\n");
    assert_eq!(check(&shell, &hidden).await, (1, vec!["getStatus is now internal".into()]));
    shell.run(&format!("check {hidden} --update-lock")).await.text();
    let text = fs::read_to_string(shell.path("notes.lock")).unwrap();
    assert_says(&text, &["operation getStatus GET /admin/status read internal\n"]);
    assert_eq!(names(&served(&shell).await), ALL[..3]);
    assert_eq!(check(&shell, LOCKED).await, (0, vec!["getStatus is no longer internal".into()]));
    shell.run(&format!("check {LOCKED} --update-lock")).await.text();
    assert_eq!(shell.names(LOCKED).await, ALL);
}

#[tokio::test]
async fn a_name_keeps_its_target_when_another_operation_takes_its_id() {
    let shell = changed(|paths| {
        paths["/notes"]["get"]["operationId"] = json!("getStatus");
        paths["/a"] = json!({"get": {"operationId": "listNotes"}});
    });
    shell.run(&format!("check {LOCKED} --update-lock")).await.text();
    let api = RecordingApi::start([Answer::json(&json!(1))]).await;
    for name in ["getStatus", "listNotes", "listNotes_2"] {
        shell.run(&format!("call {LOCKED} {name} {}", at(&api))).await.text();
    }
    assert_eq!(api.targets(), ["/admin/status", "/notes", "/a"]);
    let serve = |flags| format!("serve {flags} {}", at(&api));
    assert_says(&shell.run(&serve("notes.json")).await.stderr(), &["operationId", "--lock"]);
    shell.run(&serve(LOCKED)).await.never_shows("--lock");
}

#[tokio::test]
async fn a_lock_that_cannot_be_read_stops_the_start_and_is_not_overwritten() {
    let shell = Shell::new();
    shell.run("check notes.json --update-lock").await.failed(2, &["--lock FILE"]);
    shell.run(&format!("list {LOCKED}")).await.failed(2, &["notes.lock", "--update-lock"]);
    for (text, words) in [
        ("version 2", "line 1: this release reads only `version 1`"),
        ("{}", "line 1: a lock starts with"),
        ("version 1\n<<<<<<< HEAD", "line 2: this is the mark of a merge conflict"),
        ("version 1\nrequired id", "line 2: an input must follow"),
        ("version 1\noperation a GET \"/a read", "line 2: a quoted word"),
        ("version 1\noperation a GET /a", "line 2: expected `operation"),
        ("version 1\noperation a GET /a read\noperation a GET /b read", "line 3: an earlier"),
    ] {
        shell.write("notes.lock", text);
        shell.run(&format!("list {LOCKED}")).await.failed(2, &["notes.lock", words]);
        shell.run(&format!("check {LOCKED} --update-lock")).await.failed(2, &[words]);
    }
}

#[tokio::test]
async fn several_apis_share_a_lock_or_have_their_own() {
    let shell = Shell::new();
    shell.write(
        "kit/kit.toml",
        "version = 1\nlock = 'all.lock'\n\
         [api.a]\nspec = '../notes.json'\noperation = ['a_getNote', 'getStatus']\n\
         [[api.a.route]]\noperations = ['a_getStatus']\nas = 'internal'\n\
         [api.b]\nspec = '../notes.json'\ntag = 'admin'\nlock = '../kit/all.lock'\n\
         [api.c]\nspec = '../notes.json'\ntag = 'admin'\nlock = 'c.lock'\n",
    );
    let kit = "--config kit/kit.toml";
    assert_eq!(check(&shell, &format!("{kit} --update-lock")).await.0, 0);
    let shared = fs::read_to_string(shell.path("kit/all.lock")).unwrap();
    assert_says(&shared, &["api a\n", "operation a_getStatus", "api b\n", "operation b_getStatus"]);
    let mut document = notes();
    document["paths"]["/keys"] = json!({"get": {"tags": ["admin"]}});
    shell.write("notes.json", document.to_string());
    assert_eq!(shell.names(kit).await, ["a_getNote", "b_getStatus", "c_getStatus"]);
    let new = ["b_get_keys is new: GET /keys", "c_get_keys is new: GET /keys"];
    assert_eq!(check(&shell, kit).await, (0, new.map(String::from).to_vec()));
}

fn write_body(shell: &Shell, schema: &Value) {
    let body = json!({"content": {"application/json": {"schema": schema}}});
    let paths = json!({"/t": {"post": {"operationId": "add", "requestBody": body}}});
    shell.write("notes.json", json!({"openapi": "3.1.0", "paths": paths}).to_string());
}

#[tokio::test]
async fn check_fails_for_a_body_that_becomes_a_union_and_requires_more() {
    let (shell, fields) = (Shell::new(), json!({"t": {}, "k": {}}));
    let requiring = |names| json!({"type": "object", "required": names, "properties": fields});
    write_body(&shell, &requiring(json!(["t"])));
    shell.run(&format!("check {LOCKED} --update-lock")).await.text();

    write_body(&shell, &json!({"anyOf": [requiring(json!(["t"])), {"type": "null"}]}));
    assert_eq!(check(&shell, LOCKED).await, (0, vec![]));
    write_body(&shell, &json!({"anyOf": [requiring(json!(["t", "k"])), {"type": "null"}]}));
    assert_eq!(check(&shell, LOCKED).await, (1, vec!["add now needs its input `body.k`".into()]));
}

#[tokio::test]
async fn check_fails_for_a_new_required_member_within_a_body() {
    let old = json!({"required": ["t"], "properties": {"t": {}}});
    let new = json!({"required": ["t", "k"], "properties": {"t": {}, "k": {}, "more": old}});
    for (wrapper, input) in [
        (r#"{"anyOf": [?, {"type": "null"}]}"#, "body.k"),
        (r#"{"type": "array", "items": ?}"#, "body[].k"),
        (r#"{"properties": {"ticket": ?}}"#, "body.ticket.k"),
        (r#"{"properties": {"a": {"oneOf": [{"items": ?}]}}}"#, "body.a[].k"),
    ] {
        let shell = Shell::new();
        let write = |inner: &Value| {
            write_body(&shell, &wrapper.replace('?', &inner.to_string()).parse().unwrap());
        };
        write(&old);
        shell.run(&format!("check {LOCKED} --update-lock")).await.text();
        assert_eq!(check(&shell, LOCKED).await, (0, vec![]));

        write(&new);
        let (status, mut changes) = check(&shell, LOCKED).await;
        changes.retain(|it| !it.contains("optional"));
        assert_eq!((status, changes), (1, vec![format!("add needs a new input, `{input}`")]));
    }
}
