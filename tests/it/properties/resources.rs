//! A resource URI reads the operation that it names, or nothing.

use std::sync::LazyLock;

use percent_encoding::{NON_ALPHANUMERIC, percent_decode_str, utf8_percent_encode};
use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::select;
use serde_json::json;
use tokio::runtime::Runtime;
use turbomcp_openapi::{Filter, OpenApiHandler, OpenApiProvider};

use super::{seeded, values};
use crate::recording_api::{Answer, RecordingApi};

const STARTS: &[&str] = &[
    "openapi://get/pets/",
    "openapi://get/pets/7/toys?limit=",
    "openapi://get/pets/admin",
    "openapi://get/files/",
    "openapi://get/",
    "openapi://",
    "",
];

static RUNTIME: LazyLock<Runtime> = LazyLock::new(|| Runtime::new().unwrap());

/// An API that answers with the target of the request.
static HANDLER: LazyLock<(OpenApiHandler, RecordingApi)> = LazyLock::new(|| {
    let echo =
        RecordingApi::answering(|request| Answer::typed("text/plain", request.target.clone()));
    let api = RUNTIME.block_on(echo);
    let limit = json!({"name": "limit", "in": "query", "schema": {"type": "string"}});
    let document = json!({"openapi": "3.1.0", "paths": {
        "/pets/{id}": {"get": {}},
        "/pets/admin": {"get": {}},
        "/pets/{id}/toys": {"get": {"parameters": [limit]}},
        "/files/{name}.{format}": {"get": {}},
    }});
    let provider = OpenApiProvider::from_string(&document.to_string()).unwrap();
    let provider = provider.with_filter(Filter::new().exclude("admin").unwrap());
    let provider = provider.with_base_url(&format!("{}/base", api.origin())).unwrap();
    (provider.with_allowed_host(&api.host()).unwrap().into_handler(), api)
});

/// The target that reading `uri` asks the API for.
fn target(uri: &str) -> Option<String> {
    let (handler, _) = &*HANDLER;
    Some(RUNTIME.block_on(handler.read(uri)).ok()?.text()?.to_owned())
}

proptest! {
    #![proptest_config(seeded(500))]

    #[test]
    fn any_uri_reads_an_exposed_operation_or_nothing(
        start in select(STARTS),
        rest in vec(values::text(), 0..3),
    ) {
        let uri = format!("{start}{}", rest.concat());
        let Some(target) = target(&uri) else { return Ok(()) };
        let (path, query) = target.split_once('?').unwrap_or((&target, "limit="));
        let reached = match path.split('/').collect::<Vec<_>>()[..] {
            ["", "base", "pets", id] if !id.is_empty() && id != "admin" => "/pets/{id}",
            ["", "base", "pets", id, "toys"] if !id.is_empty() => "/pets/{id}/toys",
            ["", "base", "files", name] if name.contains('.') => "/files/{name}.{format}",
            _ => panic!("{uri} reads {target}"),
        };
        prop_assert_eq!(&HANDLER.0.operation_for_uri(&uri).unwrap().path, reached);
        prop_assert!(query.split('&').all(|pair| pair.starts_with("limit=")), "{target}");
        let decoded = percent_decode_str(path).decode_utf8_lossy();
        prop_assert!(decoded.split(['/', '\\']).all(|part| part != ".."), "{target}");
    }

    #[test]
    fn an_encoded_value_arrives_as_it_was_given(text in values::text()) {
        let id = format!("a{}", text.replace('.', "-"));
        let uri = format!("openapi://get/pets/{}/toys", utf8_percent_encode(&id, NON_ALPHANUMERIC));
        let target = target(&uri).unwrap();
        let sent = target.strip_prefix("/base/pets/").and_then(|rest| rest.strip_suffix("/toys"));
        prop_assert_eq!(percent_decode_str(sent.unwrap()).decode_utf8().unwrap(), id);
    }
}
