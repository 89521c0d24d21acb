use std::{
    fs, io,
    path::{Path, PathBuf},
};

use serde_json::json;
use turbomcp_openapi::{Network, OpenApiProvider};

use super::{html, run, site};
use crate::{
    command::shell::{Shell, TOKEN, assert_says, at, call, connect, notes},
    recording_api::{Answer, RecordingApi},
};

const CACHED: &str = "/openapi.json --cache copies";

fn only_copy(shell: &Shell) -> PathBuf {
    let files = Vec::from_iter(fs::read_dir(shell.path("copies")).unwrap());
    assert_eq!(files.len(), 1);
    files[0].as_ref().unwrap().path()
}

fn one_operation(name: &str) -> Answer {
    Answer::json(&json!({"openapi": "3.1.0", "paths": {"/x": {"get": {"operationId": name}}}}))
}

#[tokio::test]
async fn a_server_starts_while_the_host_of_its_docs_page_and_references_is_down() {
    let document = json!({"openapi": "3.1.0", "paths": {"/x": {"$ref": "x.yaml"}}});
    let site = site([
        ("/docs", html("<redoc spec-url='/v1/d'>")),
        ("/v1/d", Answer::json(&document)),
        ("/v1/x.yaml", Answer::typed("text/yaml", "get: {operationId: getX}")),
    ])
    .await;
    let (shell, api) = (Shell::new(), RecordingApi::start([]).await);
    let flags = format!("--allow-host {} --cache {}", site.host(), shell.path("copies").display());
    let line = format!("{}/docs {flags} {}", site.origin(), at(&api));
    shell.run(&format!("list {line}")).await.text();
    drop(site);

    let mut client = connect(&shlex::split(&format!("serve {line}")).unwrap()).await;
    assert_eq!(call(&mut client, "getX", json!({})).await, r#"{"ok":true}"#);
    assert_says(&client.log(), &["warning", "using the cached copy"]);
}

#[tokio::test]
async fn a_copy_is_revalidated_and_replaced_when_the_document_changes() {
    let day = "Mon, 28 Dec 2026 09:00:00 GMT";
    let site = RecordingApi::start([
        one_operation("first").with_header("ETag", "\"1\""),
        Answer::status(304),
        one_operation("second").with_header("Last-Modified", day),
        Answer::status(304),
    ])
    .await;
    let shell = Shell::new();
    for name in ["first", "first", "second", "second"] {
        let ran = run(&shell, "list", &site, CACHED).await;
        assert_says(&ran.text(), &[name]);
        assert_eq!(ran.stderr(), "");
    }
    let requests = site.requests();
    let sent = |name| Vec::from_iter(requests.iter().map(|request| request.header(name)));
    assert_eq!(sent("if-none-match"), [None, Some("\"1\""), Some("\"1\""), None]);
    assert_eq!(sent("if-modified-since"), [None, None, None, Some(day)]);
}

#[tokio::test]
async fn a_redirect_that_now_leads_elsewhere_gets_no_conditions() {
    let to = |path| Answer::status(302).with_header("Location", path);
    let old = one_operation("old").with_header("ETag", "\"1\"");
    let answers = [to("/1"), old, to("/1"), Answer::status(304), to("/2"), one_operation("new")];
    let (shell, site) = (Shell::new(), RecordingApi::start(answers).await);
    for name in ["old", "old", "new"] {
        assert_says(&run(&shell, "list", &site, CACHED).await.text(), &[name]);
    }
    let asked = site.requests().into_iter().map(|it| it.header("if-none-match").is_some());
    assert_eq!(Vec::from_iter(asked), [false, false, false, true, false, false]);
}

#[tokio::test]
async fn what_is_no_good_document_never_replaces_the_copy() {
    let (shell, site) = (Shell::new(), RecordingApi::start([one_operation("good")]).await);
    run(&shell, "list", &site, CACHED).await.text();
    site.script([Answer::json(&json!({"openapi": "3.1.0", "paths": {}}))]);
    run(&shell, "list", &site, CACHED).await.text();
    let cut = Answer::typed("application/json", r#"{"openapi": "3.1"#);
    for failure in [Answer::status(503), Answer::status(404), html("Back soon"), cut] {
        site.script([failure]);
        let ran = run(&shell, "check", &site, CACHED).await;
        assert_says(&ran.text(), &["good"]);
        assert_says(&ran.stderr(), &["using the cached copy"]);
    }
}

#[tokio::test]
async fn a_remote_reference_of_a_file_has_its_copy_too() {
    let item = Answer::typed("text/yaml", "get: {operationId: getX}");
    let site = RecordingApi::start([item, html("Back soon"), Answer::hang_up()]).await;
    let (shell, there) = (Shell::new(), format!("{}/x.yaml", site.origin()));
    shell.write(
        "api.json",
        json!({"openapi": "3.1.0", "paths": {"/x": {"$ref": there}}}).to_string(),
    );
    for _ in 0..3 {
        let flags = format!("api.json --cache copies --allow-host {}", site.host());
        assert_eq!(shell.names(&flags).await, ["getX"]);
    }
    assert_eq!(site.requests().len(), 3);
}

#[tokio::test]
async fn a_damaged_copy_is_fetched_again() {
    let document = one_operation("good").with_header("ETag", "\"1\"");
    let (shell, site) = (Shell::new(), RecordingApi::start([document]).await);
    run(&shell, "list", &site, CACHED).await.text();
    let sound = fs::read_to_string(only_copy(&shell)).unwrap();
    let (cut, newer) = (sound[..sound.len() - 1].to_owned(), sound.replace("cache 1", "cache 2"));
    for damaged in [String::new(), cut, sound.replace("good", "evil"), newer] {
        fs::write(only_copy(&shell), &damaged).unwrap();
        let ran = run(&shell, "list", &site, CACHED).await;
        assert_says(&ran.text(), &["good"]);
        assert_says(&ran.stderr(), &["damaged"]);
        assert_ne!(fs::read_to_string(only_copy(&shell)).unwrap(), damaged);
    }
    assert!(site.requests().iter().all(|request| request.header("if-none-match").is_none()));
}

#[tokio::test]
async fn a_copy_holds_no_secret_and_serves_only_the_same_headers_and_an_allowed_host() {
    let (shell, site) = (Shell::new(), RecordingApi::start([Answer::json(&notes())]).await);
    let line = |variable| {
        format!("/openapi.json?key=hunter2 --cache copies --spec-header 'X-Key: ${{{variable}}}'")
    };
    run(&shell, "list", &site, &line("API_TOKEN")).await.text();
    let copy = fs::read_to_string(only_copy(&shell)).unwrap();
    assert!(!copy.contains(TOKEN) && !copy.contains("hunter2"), "{copy}");
    #[cfg(unix)]
    {
        use std::os::unix::fs::MetadataExt;
        assert_eq!(fs::metadata(only_copy(&shell)).unwrap().mode() & 0o777, 0o600);
    }
    site.script([Answer::status(500)]);
    run(&shell, "list", &site, &line("API_TOKEN")).await.never_shows("hunter2").text();
    run(&shell, "list", &site, &line("OTHER_TOKEN")).await.failed(1, &["500"]);
    let unallowed = shell.run(&format!("list {}{}", site.origin(), line("API_TOKEN"))).await;
    unallowed.failed(2, &["--allow-host"]);
}

#[tokio::test]
async fn a_folder_that_cannot_be_written_costs_only_a_warning() {
    let (shell, site) = (Shell::new(), RecordingApi::start([Answer::json(&notes())]).await);
    let ran = run(&shell, "list", &site, "/openapi.json --cache notes.json/copies").await;
    assert_says(&ran.text(), &["listNotes"]);
    assert_says(&ran.stderr(), &["cannot write", "--cache"]);
    run(&shell, "list", &site, "/openapi.json --cache notes.json").await.failed(2, &["--cache"]);
}

#[tokio::test]
async fn a_copy_in_format_1_is_read() {
    let no_dns = Network::new().with_resolver(|_| async { Err(io::Error::other("no DNS")) });
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/fixtures/cache-1");
    let loader = OpenApiProvider::loader().with_network(no_dns).with_cache(&folder);
    let provider = loader.load("http://api.test/").await.unwrap();
    assert_eq!((provider.title(), provider.operations()[0].name()), ("Kept", "listNotes"));
}

#[tokio::test]
async fn an_outage_of_the_document_that_a_page_names_is_no_reason_to_take_another() {
    let mut answers = [one_operation("current")].into_iter();
    let site = RecordingApi::answering(move |request| match request.target.as_str() {
        "/docs" => html("<redoc spec-url='/v2/d'>"),
        "/v2/d" => answers.next().unwrap_or_else(|| Answer::status(500)),
        _ => one_operation("retired"),
    })
    .await;
    let shell = Shell::new();
    for _ in 0..2 {
        assert_says(&run(&shell, "list", &site, "/docs --cache copies").await.text(), &["current"]);
    }
}
