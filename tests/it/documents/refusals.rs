//! What cannot be loaded is refused with its cause.

use std::fs::File;
use std::io::ErrorKind;

use turbomcp_openapi::{OpenApiError, OpenApiProvider};

use super::{Folder, assert_says, listing, load_bytes};

#[track_caller]
fn assert_refused(content: impl AsRef<[u8]>, words: &[&str]) {
    let Err(OpenApiError::ParseError(message)) = load_bytes(content) else {
        panic!("it was not refused with {words:?}");
    };
    assert_says(&message, &["api.txt: "]);
    assert_says(&message, words);
}

#[test]
fn another_kind_of_file_is_named() {
    for (content, word) in [
        ("", "empty"),
        (" \n# nothing yet\n", "empty"),
        ("\n<!DOCTYPE html><title>Swagger UI</title>", "HTML"),
        ("<?xml version='1.0'?><definitions/>", "XML"),
        ("version https://git-lfs.github.com/spec/v1\noid sha256:0\nsize 1\n", "git lfs pull"),
        ("#%RAML 1.0\ntitle: T", "RAML"),
        ("```yaml\nopenapi: 3.0.3\n```", "Markdown"),
        (r#"{"info": {"_postman_id": "1"}, "item": []}"#, "Postman"),
        (r#"{"swaggerVersion": "1.2", "apis": []}"#, "Swagger 1.2"),
        ("asyncapi: 3.0.0\nchannels: {}", "AsyncAPI"),
        ("overlay: 1.0.0\nactions: []", "--overlay"),
        (r#"{"message": "Not Found"}"#, "`message`"),
        ("[1, 2]", "a list"),
        ("Not Found", "plain text"),
        ("openapi: 4.0.0", "4.0.0"),
    ] {
        assert_refused(content, &[word]);
    }
    assert_refused(b"\x1f\x8b\x08\0\0\0", &["gzip"]);
}

#[test]
fn another_encoding_is_named() {
    assert_refused(b"openapi: 3.0.3\ninfo:\n  title: Caf\xe9\n", &["line 3", "UTF-8"]);
    assert_refused(b"o\0p\0e\0n\0a\0p\0i\0", &["UTF-16"]);
    assert_refused(b"\xff\xfeo\0\0\xd8", &["UTF-16LE"]);
}

#[test]
fn broken_syntax_is_placed() {
    assert_refused("{\"openapi\": \"3.0.3\",\n \"a\": 1\n \"b\": 2}", &["JSON", "line 3 column 2"]);
    assert_refused("{\"openapi\": \"3.0.3\",\n // why\n \"paths\": {}}", &["comments", "line 2"]);
    assert_refused("{\"openapi\": \"3.0.3\", \"x\": [1,\n]}", &["comma", "line 2"]);
    assert_refused("{\"openapi\": \"3.0.3\",\n \"paths\": {\"/a\": {", &["cut short", "line 2"]);
    assert_refused("{\"openapi\": \"3.0.3\"}\n{}", &["JSON", "line 2"]);
    assert_refused("openapi: 3.0.3\ninfo:\n  title: a: b\n", &["YAML", "line 3"]);
    assert_refused("openapi: 3.0.3\ninfo:\n\ttitle: T\n", &["tab", "line 3"]);
    assert_refused("openapi: 3.0.3\nx: *nowhere\n", &["YAML", "line 2"]);
    assert_refused("openapi: 3.0.3\nx: &me [*me]\n", &["its own anchor", "line 2"]);
    assert_refused("openapi: 3.0.3\n---\nopenapi: 3.0.3\n", &["second", "line 3"]);
}

#[test]
fn slips_that_are_hard_to_see_are_named() {
    assert_refused("openapi:\u{a0}3.0.3\npaths: {}\n", &["line 1 has a no-break space"]);
    assert_refused("openapi: 3.0.3\npaths:\n\u{a0}\u{a0}/a: {}\n", &["no-break space", "line 3"]);
    assert_refused(r#"{"openapi": "3.0.3", "x": [-Infinity]}"#, &["Infinity"]);
}

#[test]
fn a_missing_file_or_a_folder_is_an_io_error_that_names_it() {
    let folder = Folder::with(&[("specs/a.yaml", "")]);
    for name in ["gone.yaml", "specs"] {
        let Err(OpenApiError::IoError(error)) = folder.load(name) else { panic!("{name}") };
        assert_says(&error.to_string(), &[folder.path(name).to_str().unwrap()]);
    }
}

#[test]
fn a_file_past_the_size_limit_is_not_read() {
    let folder = Folder::with(&[("huge.json", "")]);
    File::create(folder.path("huge.json")).unwrap().set_len((256 << 20) + 1).unwrap();
    let Err(OpenApiError::IoError(error)) = folder.load("huge.json") else { panic!() };
    assert_eq!(error.kind(), ErrorKind::FileTooLarge);
    assert_says(&error.to_string(), &["256 MiB"]);
}

/// A document of this depth whose deepest part is a body's schema. Without quotes it is YAML.
fn nested(depth: usize) -> String {
    let (open, close) = (r#"{"items": "#.repeat(depth - 8), "}".repeat(depth - 8));
    let body = format!(r#"{{"content": {{"application/json": {{"schema": {open}{{}}{close}}}}}}}"#);
    format!(r#"{{"openapi": "3.0.3", "paths": {{"/a": {{"post": {{"requestBody": {body}}}}}}}}}"#)
}

#[test]
fn nesting_is_read_up_to_the_limit_and_refused_past_it() {
    let large = |json: String| json + &" ".repeat(2 << 20);
    for spell in [|json| json, |json: String| json.replace('"', ""), large] {
        let provider = OpenApiProvider::from_string(&spell(nested(128))).unwrap();
        assert_eq!(listing(&provider)[0]["name"], "post_a");
        assert_refused(spell(nested(129)), &["128 levels"]);
        assert_refused(spell(nested(100_000)), &["128 levels"]);
    }
    assert_refused(format!("openapi: 3.0.3\nx:\n{}a", "- ".repeat(100_000)), &["128 levels"]);
}

#[test]
fn aliases_that_multiply_or_deepen_are_refused() {
    let chain = |links: usize, value: fn(usize) -> String| {
        let lines: String =
            (0..links).map(|n| format!("x{n}: &a{} {}\n", n + 1, value(n))).collect();
        format!("openapi: 3.0.3\nx: &a0 {{a: a}}\n{lines}")
    };
    assert_refused(chain(12, |n| format!("[{}]", format!("*a{n}, ").repeat(9))), &["aliases"]);
    assert_refused(chain(200, |n| format!("[*a{n}]")), &["128 levels"]);
}
