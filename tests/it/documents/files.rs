//! Documents in several files, and where their references may reach.

use serde_json::json;
use turbomcp_openapi::{OpenApiProvider, SchemaProfile};

use super::{Folder, assert_says, flaws, listing, names};
use crate::recording_api::{Answer, RecordingApi};

const PRIVATE: &str = "description: private-words";

/// A document whose one operation takes the schema at `reference` as its body.
fn taking(reference: &str) -> String {
    let body = json!({"content": {"application/json": {"schema": {"$ref": reference}}}});
    let post = json!({"operationId": "op", "requestBody": body});
    let info = json!({"title": "T", "version": "1"});
    json!({"openapi": "3.1.0", "info": info, "paths": {"/a": {"post": post}}}).to_string()
}

fn shows_private_words(provider: &OpenApiProvider) -> bool {
    assert_eq!(names(provider), ["op"]);
    (listing(provider).to_string() + &flaws(provider)).contains("private-words")
}

#[test]
fn any_part_may_lie_in_another_file() {
    let folder = Folder::with(&[
        (
            "api.yaml",
            "openapi: 3.0.3\ninfo: {$ref: info.json}\npaths: {$ref: paths/index.yaml}\n\
             components: {schemas: {$ref: schemas/index.yaml}}",
        ),
        ("info.json", r#"{"title": "Split", "version": "1"}"#),
        ("paths/index.yaml", "/trees: {$ref: ./trees.yaml}"),
        ("paths/trees.yaml", "post: {$ref: 'plant a tree.yaml'}"),
        (
            "paths/plant a tree.yaml",
            "operationId: plant\nrequestBody:\n  content:\n    application/json:\n\
             \x20     schema: {$ref: '../api.yaml#/components/schemas/Tree'}",
        ),
        ("schemas/index.yaml", "Tree: {$ref: tree.yaml}"),
        ("schemas/tree.yaml", "properties: {age: {type: integer}, twin: {$ref: tree.yaml}}"),
    ]);
    let provider = folder.load("api.yaml").unwrap();
    assert_eq!((provider.title(), flaws(&provider).as_str()), ("Split", ""));
    for profile in [SchemaProfile::Faithful, SchemaProfile::Portable] {
        let tools = listing(&provider.clone().with_schemas(profile));
        let validator = jsonschema::draft202012::new(&tools[0]["inputSchema"]).unwrap();
        assert!(validator.is_valid(&json!({"body": {"age": 1, "twin": {"age": 2}}})));
        assert!(!validator.is_valid(&json!({"body": {"age": "old"}})));
        assert!(
            !tools.to_string().contains(folder.0.path().file_name().unwrap().to_str().unwrap())
        );
    }
}

#[test]
fn a_reference_stays_in_the_folder_until_a_wider_one_is_named() {
    let folder = Folder::with(&[("private.yaml", PRIVATE), ("api/a.json", "")]);
    let absolute = folder.path("private.yaml").display().to_string();
    let url = format!("file://{absolute}");
    for reference in
        ["../private.yaml", "%2e%2e/private.yaml", "..%2Fprivate.yaml", &absolute, &url]
    {
        std::fs::write(folder.path("api/a.json"), taking(reference)).unwrap();
        let provider = folder.load("api/a.json").unwrap();
        assert!(!shows_private_words(&provider), "{reference}");
        assert_says(&flaws(&provider), &[reference, "--ref-root"]);

        let wider = OpenApiProvider::loader().with_ref_root(folder.0.path());
        assert!(shows_private_words(&wider.load_file(&folder.path("api/a.json")).unwrap()));
    }
}

#[cfg(unix)]
#[test]
fn a_symbolic_link_counts_by_where_it_leads() {
    let document = taking("link.yaml");
    for (target, is_read) in [("private.yaml", false), ("api/own.yaml", true)] {
        let folder = Folder::with(&[(target, PRIVATE), ("api/a.json", &document)]);
        std::os::unix::fs::symlink(folder.path(target), folder.path("api/link.yaml")).unwrap();
        assert_eq!(shows_private_words(&folder.load("api/a.json").unwrap()), is_read);
    }
}

#[test]
fn text_reads_files_only_from_a_named_folder() {
    let folder = Folder::with(&[("private.yaml", PRIVATE)]);
    let text = taking(folder.path("private.yaml").to_str().unwrap());
    assert!(!shows_private_words(&OpenApiProvider::from_string(&text).unwrap()));
    let loader = OpenApiProvider::loader().with_ref_root(folder.0.path());
    assert!(shows_private_words(&loader.load_string(&taking("private.yaml")).unwrap()));
}

#[test]
fn a_broken_file_costs_only_what_refers_to_it() {
    let folder =
        Folder::with(&[("a.json", taking("b.yaml").as_str()), ("b.yaml", "a: 1\nb: c: d")]);
    let provider = folder.load("a.json").unwrap();
    assert_eq!(names(&provider), ["op"]);
    assert_says(&flaws(&provider), &["/paths/~1a/post/requestBody", "`b.yaml`", "line 2"]);
}

#[test]
fn a_reference_in_an_example_is_data() {
    let example = r#""example": {"$ref": "../gone.json"}, "schema""#;
    let text = taking("b.yaml").replace(r#""schema""#, example);
    let folder = Folder::with(&[("a.json", text.as_str()), ("b.yaml", "default: {a: {$ref: 1}}")]);
    assert_eq!(flaws(&folder.load("a.json").unwrap()), "");
}

#[cfg(unix)]
#[test]
fn a_pipe_can_be_the_document_but_not_the_target_of_a_reference() {
    let folder = Folder::with(&[("a.json", taking("pipe"))]);
    let pipe = folder.path("pipe");
    assert!(std::process::Command::new("mkfifo").arg(&pipe).status().unwrap().success());
    assert_says(&flaws(&folder.load("a.json").unwrap()), &["no regular file"]);

    let writer = std::thread::spawn(move || std::fs::write(pipe, taking("#/info")).unwrap());
    assert_eq!(names(&folder.load("pipe").unwrap()), ["op"]);
    writer.join().unwrap();
}

#[cfg(unix)]
#[test]
fn an_endless_pipe_stops_at_the_size_limit() {
    use std::io::Write;
    use std::os::fd::AsRawFd;

    let (reader, mut writer) = std::io::pipe().unwrap();
    std::thread::spawn(move || while writer.write_all(&[b' '; 1 << 16]).is_ok() {});
    let path = format!("/dev/fd/{}", reader.as_raw_fd());
    assert_says(&OpenApiProvider::from_file(path.as_ref()).unwrap_err().to_string(), &["256 MiB"]);
}

async fn load_from(api: &RecordingApi, ref_root: &Folder) -> OpenApiProvider {
    let loader = OpenApiProvider::loader().with_allowed_host(&api.host()).unwrap();
    let url = format!("{}/docs/api.json", api.origin());
    loader.with_ref_root(ref_root.0.path()).load(&url).await.unwrap()
}

#[tokio::test]
async fn a_remote_document_reaches_its_own_origin_but_no_other_and_no_file() {
    let folder = Folder::with(&[("private.yaml", PRIVATE)]);
    let other = RecordingApi::start([Answer::typed("text/yaml", PRIVATE)]).await;
    let file = format!("file://{}", folder.path("private.yaml").display());
    for (reference, advice) in [
        ("../parts/a.yaml", None),
        (&format!("{}/a.yaml", other.origin()), Some("--allow-host")),
        (&file, Some("reads no files")),
    ] {
        let answers =
            [taking(reference), PRIVATE.into()].map(|text| Answer::typed("text/plain", text));
        let api = RecordingApi::start(answers).await;
        let provider = load_from(&api, &folder).await;
        assert_eq!(shows_private_words(&provider), advice.is_none(), "{reference}");
        match advice {
            Some(advice) => assert_says(&flaws(&provider), &[reference, advice]),
            None => assert_eq!(api.targets(), ["/docs/api.json", "/parts/a.yaml"]),
        }
    }
    assert!(other.requests().is_empty());
}

#[tokio::test]
async fn a_fetched_part_of_a_local_document_reads_no_files() {
    let folder = Folder::with(&[("private.yaml", PRIVATE)]);
    let part = format!("$ref: file://{}", folder.path("private.yaml").display());
    let api = RecordingApi::start([Answer::typed("text/yaml", part)]).await;
    std::fs::write(folder.path("a.json"), taking(&format!("{}/part.yaml", api.origin()))).unwrap();

    let loader = OpenApiProvider::loader().with_allowed_host(&api.host()).unwrap();
    let provider = loader.load(folder.path("a.json").to_str().unwrap()).await.unwrap();
    assert_eq!(api.targets(), ["/part.yaml"]);
    assert!(!shows_private_words(&provider));
}
