//! `_save`.

use turbomcp_openapi::{Credential, RouteMapping, RouteRule};

use super::*;

fn page(items: Value, next: &str) -> Answer {
    Answer::json(&json!({"items": items})).with_header("Link", &format!("<{next}>; rel=\"next\""))
}

#[tokio::test]
async fn the_bytes_are_saved_as_they_came_for_their_owner_alone() {
    let scene = Scene::of_json(rows()).await;
    for (name, media_type, data, counted) in [
        ("a.json", JSON, &b"[ 1.0,\r\n 9007199254740993 ]"[..], r#""records":2}"#),
        ("b.csv", "text/csv", b"a,b\r\n\"1\n2\",\xe9\r\n3,4\r\n", r#""records":2}"#),
        ("e.csv", "text/csv", b"a,b\r\n\r\n1,2\r\n\r\n3,4\r\n", r#""records":2}"#),
        ("f.csv", "text/csv", b"a,b\n1,5\" x\n2,\"y\"\"\n\"\n3,z\n", r#""records":3}"#),
        ("c", "application/x-ndjson", b"[1]\n[2]\n[3]\n", r#""records":3}"#),
        ("d.png", "image/png", b"\xff\x00", r#""bytes":2,"mediaType":"image/png"}"#),
    ] {
        scene.api.script([Answer::typed(media_type, data)]);
        assert_holds(&scene.call("list", json!({"_save": name})).await.unwrap(), &[name, counted]);
        assert_eq!(scene.read(name), data);
        #[cfg(unix)]
        {
            use std::os::unix::fs::MetadataExt;
            assert_eq!(scene.folder.path().join(name).metadata().unwrap().mode() & 0o777, 0o600);
        }
    }
    assert_eq!(scene.file_count(), 6);
}

#[tokio::test]
async fn pages_and_fields_apply_and_a_part_says_that_it_is_one() {
    let scene = Scene::of_json(rows()).await;
    let long = "x".repeat(5000);
    scene.api.script([
        page(json!([{"id": 1, "title": long, "other": 1}]), "/rows?page=2"),
        page(json!([{"id": 2, "title": "b"}]), "/rows?page=3"),
        Answer::status(404),
    ]);
    let arguments = json!({"_save": "a.json", "_pages": 5, "_fields": ["items.title"]});
    let answer = scene.call("list", arguments).await.unwrap();
    assert_holds(
        &answer,
        &[r#""records":2,"recordsIn":"items","complete":false"#, "page 3 failed"],
    );
    let saved: Value = serde_json::from_slice(&scene.read("a.json")).unwrap();
    assert_eq!(saved, json!({"items": [{"title": long}, {"title": "b"}]}));
}

#[tokio::test]
async fn a_secret_is_masked_and_the_file_cannot_be_written_back() {
    let secret = Credential::secret("key-abcdef123456");
    let scene =
        Scene::of_json(json!({})).await.with(|it| it.with_credential("key", secret).unwrap());
    scene.api.script([Answer::json(&json!({"key": "key-abcdef123456"}))]);
    assert_holds(
        &scene.call("list", json!({"_save": "a.json"})).await.unwrap(),
        &["held a secret"],
    );
    assert_eq!(scene.read("a.json"), br#"{"key":"REDACTED_BY_TURBOMCP"}"#);
    assert_holds(&scene.refusal("a.json", scene.read("a.json")).await, &["`body.key`", "mask"]);
}

#[tokio::test]
async fn a_wrong_name_is_refused_before_the_call() {
    let scene = Scene::of_json(json!({})).await;
    fs::create_dir(scene.folder.path().join("sub")).unwrap();
    #[cfg(unix)]
    std::os::unix::fs::symlink("..", scene.folder.path().join("up")).unwrap();
    let long = "n".repeat(300);
    let names =
        ["../a", "/a", "sub/../../a", "up/a", "none/a", ".env", "-rf", "a\nb", ".", "sub/", &long];
    for name in names.map(Value::from).into_iter().chain([json!(true), json!(["a"])]) {
        let refusal = scene.call("add", json!({"body": {}, "_save": name})).await.unwrap_err();
        assert_holds(&refusal, &["`_save`", "Nothing was sent"]);
    }
    assert!(scene.api.requests().is_empty());

    scene.api.script([Answer::json(&json!(1))]);
    for name in [json!("./sub/a b.json"), json!(scene.folder.path().join("sub/a b.json"))] {
        scene.call("list", json!({"_save": name})).await.unwrap();
    }
    assert_eq!([scene.read("sub/a b.json"), scene.read("sub/a b-2.json")], [b"1"; 2]);
}

#[tokio::test]
async fn a_failure_an_empty_reply_and_a_dry_run_save_nothing() {
    let scene = Scene::of_json(json!({})).await;
    scene.api.script([Answer::json(&json!("gone")).with_status(404), Answer::status(204)]);
    let save = || scene.call("list", json!({"_save": "a"}));
    assert_holds(&save().await.unwrap_err(), &["404", "gone"]);
    assert_holds(&save().await.unwrap(), &["204", "No file was saved"]);
    scene.call("add", json!({"body": {}, "_save": "a", "_dry_run": true})).await.unwrap();
    assert_eq!(scene.file_count(), 0);
}

#[cfg(unix)]
#[tokio::test]
async fn a_reply_that_cannot_be_saved_says_that_the_write_was_made() {
    let scene = Scene::of_json(json!({})).await;
    scene.api.script([Answer::json(&json!({"id": 77})).with_status(201)]);
    fs::remove_dir(scene.folder.path()).unwrap();
    let error = scene.call("add", json!({"body": {}, "_save": "a"})).await.unwrap_err();
    assert_holds(&error, &["was made and answered 201", "Do not repeat", r#"{"id":77}"#]);
}

/// A limit on the size of files fails a write halfway, as a full disk does.
#[cfg(all(unix, feature = "cli"))]
#[tokio::test]
async fn a_write_that_fails_halfway_leaves_no_file() {
    let scene = Scene::of_json(json!({})).await;
    scene.api.script([Answer::typed("application/zip", vec![0; 100_000])]);
    let paths = json!({"/rows": {"get": {"operationId": "list"}}});
    scene.put("openapi.json", json!({"openapi": "3.0.3", "paths": paths}).to_string());
    let output = tokio::process::Command::new("sh")
        .args(["-c", r#"trap '' XFSZ; ulimit -f 8; exec "$@""#, "sh"])
        .args([env!("CARGO_BIN_EXE_turbomcp-openapi"), "call", "openapi.json", "--files", "."])
        .args(["--base-url", &scene.api.origin(), "--allow-host", &scene.api.host()])
        .args(["list", r#"{"_save": "a.zip"}"#])
        .current_dir(scene.folder.path())
        .output()
        .await
        .unwrap();
    assert_holds(&String::from_utf8_lossy(&output.stderr), &["was made", "No file was left"]);
    assert_eq!((output.status.code(), scene.file_count()), (Some(1), 1));
}

#[tokio::test]
async fn a_model_learns_of_both_arguments_from_the_tool_and_from_a_cut() {
    let scene = Scene::of_json(rows()).await;
    let add = scene.provider.operations().iter().find(|it| it.name() == "add").unwrap();
    let schema = add.input_schema();
    assert!(
        schema["properties"]["_save"].is_object() && schema["properties"]["_body_file"].is_object()
    );
    assert_eq!(schema.get("required"), None);
    assert_holds(&scene.call("add", json!({})).await.unwrap_err(), &["missing", "`_body_file`"]);
    scene.api.script([Answer::json(&json!(vec![1234; 1000]))]);
    assert_holds(&scene.call("list", json!({})).await.unwrap(), &["`_save"]);
}

#[tokio::test]
async fn a_list_short_of_its_total_and_a_page_of_a_post_are_parts() {
    let scene = Scene::of_json(json!({})).await;
    let page = Answer::json(&json!({"items": [1], "has_more": true, "next_cursor": "c"}));
    scene.api.script([Answer::json(&json!([1, 2])).with_header("X-Total-Count", "50"), page]);
    let part = r#""complete":false"#;
    assert_holds(&scene.call("list", json!({"_save": "a"})).await.unwrap(), &[part]);
    let answer = scene.call("add", json!({"body": {}, "_save": "b"})).await.unwrap();
    assert_holds(&answer, &[part, "more remain"]);
}

#[tokio::test]
async fn fields_that_do_not_apply_leave_the_bytes() {
    let scene = Scene::of_json(json!({})).await;
    let xml = &b"<?xml version='1.0' encoding='ISO-8859-1'?><a>\xe9</a>"[..];
    scene.api.script([Answer::typed("text/xml", xml)]);
    scene.call("list", json!({"_save": "a.xml", "_fields": ["a"]})).await.unwrap();
    assert_eq!(scene.read("a.xml"), xml);
}

#[tokio::test]
async fn a_routes_redact_applies_to_the_file_and_its_fields_do_not() {
    let rule = RouteRule::default().operations(["list"]).redact(["ssn"]).fields(["id"]);
    let routes = RouteMapping::new().add_rule(rule);
    let scene = Scene::of_json(json!({})).await.with(|it| it.with_route_mapping(routes));
    scene.api.script([Answer::json(&json!([{"id": 1, "ssn": "123-45"}]))]);
    assert_holds(&scene.call("list", json!({"_save": "a"})).await.unwrap(), &[r#""records":1"#]);
    assert_eq!(scene.read("a"), br#"[{"id":1,"ssn":"REDACTED_BY_TURBOMCP"}]"#);
}

#[tokio::test]
async fn the_receipt_shows_the_errors_of_a_reply() {
    let scene = Scene::of_json(json!({})).await;
    for (reply, shown) in [
        (json!({"items": [{"id": 1}], "errors": [{"row": 3}]}), r#""errors":[{"row":3}]}"#),
        (json!({"ok": false, "error": "no_auth"}), r#""ok":false,"error":"no_auth"}"#),
        (json!({"error": "x".repeat(9000)}), r#"more characters]"}"#),
        (json!({"ok": true, "error": null, "errors": {}}), r#""application/json"}"#),
    ] {
        scene.api.script([Answer::json(&reply)]);
        assert_holds(&scene.call("list", json!({"_save": "a"})).await.unwrap(), &[shown]);
    }
}
