//! Settings that would not hold stop the start, and names outlast a reload.

use serde_json::{Value, json};
use turbomcp_openapi::{Filter, OpenApiHandler, OpenApiProvider};

use crate::{
    command::shell::{Shell, assert_says, at, notes},
    recording_api::{Answer, RecordingApi},
};

#[tokio::test]
async fn a_filter_or_a_rule_that_matches_nothing_is_refused() {
    let shell = Shell::new();
    shell.write(
        "rule.toml",
        "version = 1\n[[route]]\nmethods = 'PUT'\npattern = '^/notes'\nas = 'skip'",
    );
    shell.write("none.toml", "version = 1\ninclude = []");
    for (flags, words) in [
        ("--exclude ^/v1/admin", &["--exclude", "`^/v1/admin` matches no", "`/notes`"][..]),
        ("--include ^/notes --include ^/tags", &["--include", "`^/tags`"]),
        ("--include ''", &["--include", "empty"]),
        ("--config none.toml", &["empty"]),
        ("--config rule.toml", &["[[route]]", "PUT at `^/notes`"]),
    ] {
        shell.run(&format!("serve notes.json {flags}")).await.failed(2, words);
        let checked = shell.run(&format!("check notes.json {flags}")).await;
        assert_eq!(checked.0.status.code(), Some(2), "{checked:?}");
    }
}

#[tokio::test]
async fn a_shared_filter_needs_one_api_to_match_and_an_own_filter_its_own() {
    let shell = Shell::new();
    let mut public = notes();
    public["paths"].as_object_mut().unwrap().remove("/admin/status");
    shell.write("public.json", public.to_string());
    let config = |own: &str| {
        let tables =
            format!("[api.a]\nspec = 'notes.json'\n{own}\n[api.b]\nspec = 'public.json'\n{own}");
        shell.write("two.toml", format!("version = 1\n{tables}"));
    };
    config("");
    assert_eq!(shell.names("--config two.toml --exclude ^/admin").await.len(), 6);
    shell.run("list --config two.toml --exclude ^/root").await.failed(2, &["^/root"]);
    config("exclude = '^/admin'");
    shell.run("list --config two.toml").await.failed(2, &["[api.b]", "^/admin"]);
}

#[tokio::test]
async fn a_pin_or_a_filter_needs_every_path_item_and_parameter() {
    let shell = Shell::new();
    let missing = json!({"$ref": "missing.json"});
    for (path, item) in [
        ("/notes/mine", missing.clone()),
        ("/teams", json!({"get": {"parameters": [missing]}})),
        ("/teams", json!({"parameters": missing, "get": {}})),
    ] {
        let mut document = notes();
        document["paths"][path] = item;
        shell.write("api.json", document.to_string());
        assert!(shell.names("api.json").await.contains(&"getNote".to_owned()));
        for flags in ["--pin team=a", "--exclude ^/admin", "--read-only"] {
            let ran = shell.run(&format!("list api.json {flags}")).await;
            ran.failed(1, &["missing.json", "cannot hold"]);
        }
    }
}

#[tokio::test]
async fn a_pin_needs_the_location_of_every_parameter() {
    let (shell, mut document) = (Shell::new(), notes());
    for parameter in [json!({"name": "team"}), json!({"name": "team", "in": "qeury"})] {
        document["paths"]["/teams"] = json!({"get": {"parameters": [parameter]}});
        shell.write("api.json", document.to_string());
        assert_eq!(shell.names("api.json").await.len(), 5);
        shell.run("list api.json --pin team=a").await.failed(1, &["`in`", "cannot hold"]);
    }
}

#[tokio::test]
async fn a_pinned_body_field_needs_the_schema_of_every_body() {
    let (shell, mut document) = (Shell::new(), notes());
    let schema = json!({"allOf": [{"$ref": "missing.json"}]});
    let body = json!({"content": {"application/json": {"schema": schema}}});
    document["paths"]["/drafts"] = json!({"post": {"requestBody": body}});
    shell.write("api.json", document.to_string());
    assert_eq!(shell.names("api.json --pin team=a").await.len(), 5);
    shell.run("list api.json --pin body.text=a").await.failed(1, &["missing.json", "cannot hold"]);
}

#[test]
fn the_library_has_the_same_check() {
    let excluding = |pattern| {
        let provider = OpenApiProvider::from_string(&notes().to_string()).unwrap();
        provider.with_filter(Filter::new().exclude(pattern).unwrap())
    };
    excluding("^/admin").verify_settings().unwrap();
    let refusal = excluding("^/root").into_handler().verify_settings().unwrap_err();
    assert_says(&refusal.to_string(), &["exclude", "^/root"]);
}

#[tokio::test]
async fn a_load_that_lacks_a_part_for_a_moment_leaves_the_cache_alone() {
    let (shell, host) = (Shell::new(), RecordingApi::start([]).await);
    let flags = format!("{}/api.json --cache cache --retries 0 {}", host.origin(), at(&host));
    let part = Answer::json(&json!({"get": {"operationId": "listTags"}}));
    for (name, answer) in [("tags.1.json", part), ("tags.2.json", Answer::status(503))] {
        let mut document = notes();
        document["paths"]["/tags"] = json!({"$ref": name});
        host.script([Answer::json(&document), answer]);
        shell.names(&flags).await;
    }
    host.script([Answer::status(503)]);
    assert!(shell.names(&flags).await.contains(&"listTags".to_owned()));
}

/// One operation for each mount, all with one id.
fn mounts(mounts: &[&str]) -> Value {
    let path = |mount| (format!("/{mount}"), json!({"post": {"operationId": "write"}}));
    let mut document = notes();
    document["paths"] = Value::Object(mounts.iter().map(path).collect());
    document
}

#[test]
fn no_reload_gives_a_name_to_another_path() {
    let load = |names: &[&str]| {
        OpenApiProvider::from_string(&mounts(names).to_string()).unwrap().into_handler()
    };
    let path = |handler: &OpenApiHandler, name: &str| {
        handler.operation_for_call(name, &json!({})).map(|operation| operation.path.clone())
    };
    let mut handler = load(&["b", "c"]);
    for next in [&["a", "b", "c"][..], &["c"], &["d", "c"], &["d", "c", "b", "a"]] {
        handler = load(next).inherit_limits_from(&handler);
        assert_eq!(path(&handler, "write"), next.contains(&"b").then(|| "/b".into()));
        assert_eq!(path(&handler, "write_2").unwrap(), "/c");
        let listed = handler.tool_definitions().iter().map(|tool| path(&handler, &tool.name));
        assert!(listed.eq(next.iter().map(|mount| Some(format!("/{mount}")))), "{next:?}");
    }
}

#[tokio::test]
async fn the_start_warns_of_a_shared_id() {
    let (shell, api) = (Shell::new(), RecordingApi::start([]).await);
    shell.write("api.json", mounts(&["a", "b"]).to_string());
    let ran = shell.run(&format!("serve api.json {}", at(&api))).await;
    assert_says(&ran.stderr(), &["2 operations whose operationId", "--overlay"]);
}
