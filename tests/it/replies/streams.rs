//! Replies that stay open.

use std::time::Duration;

use turbomcp_openapi::{CallContext, CallErrorKind, Network, OpenApiError};

use super::*;

const LINES: &str = "application/x-ndjson";
const FOREVER: Duration = Duration::from_secs(600);

fn open(media_type: &str, sent: impl Into<Vec<u8>>) -> Answer {
    Answer::typed(media_type, "").streaming([sent], Duration::ZERO, FOREVER)
}

#[tokio::test]
async fn wait_gives_the_whole_events_or_lines_and_asks_for_no_compression() {
    for (media_type, whole, rest) in [
        ("text/event-stream", "data: 1\n\n", "data: 2\n"),
        (JSON, "{\"n\":1}\n{\"n\":2}\n", "{\"n\":"),
        ("text/plain", "starting\nready\n", "work"),
    ] {
        let api = RecordingApi::start([open(media_type, [whole, rest].concat())]).await;
        let reply = provider(&api, &[]).call("list", json!({"_wait": 1})).await.unwrap();
        assert_eq!(reply.text(), Some(whole));
        assert_holds(notes(&reply), &["still open after 1 s", &format!("{} bytes", rest.len())]);
        assert_eq!(api.requests()[0].header_values("Accept-Encoding"), ["identity"]);
    }
}

#[tokio::test]
async fn a_watch_without_events_is_a_success_that_is_not_complete() {
    let silent = Answer::typed(JSON, "").streaming([""; 0], Duration::ZERO, FOREVER);
    let api = RecordingApi::start([silent]).await;
    let (handler, context) = (provider(&api, &[]).into_handler(), CallContext::new());
    let response = handler.execute("list", json!({"_wait": "0.2"}), &context).await.unwrap();
    assert!(response.body.is_empty() && !response.is_complete());
}

#[tokio::test]
async fn the_timeout_keeps_a_streams_lines_also_in_gzip_but_not_for_a_resource() {
    let mut gzip = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
    std::io::Write::write_all(&mut gzip, b"{}\n{").unwrap();
    std::io::Write::flush(&mut gzip).unwrap();
    let packed = open(LINES, gzip.get_ref().clone()).with_header("Content-Encoding", "gzip");
    let api = RecordingApi::start([packed]).await;
    let provider = provider(&api, &[]).with_timeout(Duration::from_secs(2));
    let (handler, context) = (provider.clone().into_handler(), CallContext::new());
    let (reply, read) = tokio::join!(
        provider.call("create", json!({})),
        handler.read_with("openapi://get/items", &context)
    );
    let reply = reply.unwrap();
    assert_eq!(reply.text(), Some("{}\n"));
    assert_holds(notes(&reply), &["still open", "--timeout"]);
    assert_eq!(read.unwrap_err().kind(), CallErrorKind::Timeout);
}

#[tokio::test]
async fn the_size_limit_keeps_a_streams_lines() {
    let api = RecordingApi::start([open(LINES, "{\"n\":1}\n".repeat(99))]).await;
    let network = Network::new().with_max_reply_bytes(20);
    let provider = provider(&api, &[]).with_network(network).with_allowed_host(&api.host());
    let reply = provider.unwrap().call("list", json!({"_fields": ["n"]})).await.unwrap();
    assert_eq!(body(&reply), json!([{"n": 1}, {"n": 1}]));
    assert_holds(notes(&reply), &["still open", "--max-reply-bytes"]);
}

#[tokio::test]
async fn a_part_of_what_is_no_stream_is_an_error() {
    for answer in [
        open(JSON, "[\n{\"n\":1},\n"),
        open(JSON, "\u{feff}{\n\"n\":1,\n"),
        open("application/zip", "PK\0\n"),
        Answer::typed(LINES, "\n{}\n").dripping(FOREVER),
    ] {
        let api = RecordingApi::start([answer]).await;
        let error = provider(&api, &[]).call("list", json!({"_wait": 0.5})).await.unwrap_err();
        assert!(matches!(error, OpenApiError::Timeout(1)), "{error}");
    }
}

#[tokio::test]
async fn the_timeout_of_other_text_is_an_error_that_advises_wait() {
    let api = RecordingApi::start([open("text/plain", "a\n")]).await;
    let handler = provider(&api, &[]).with_timeout(Duration::from_secs(2)).into_handler();
    let error = handler.call_with("list", json!({}), &CallContext::new()).await.unwrap_err();
    assert_holds(&error.message, &["timed out", "`_wait: SECONDS`"]);
}

#[tokio::test]
async fn no_page_is_read_after_one_that_stayed_open() {
    let api =
        RecordingApi::start([open(LINES, "{}\n").with_header("Link", "<?p=2>; rel=next")]).await;
    provider(&api, &[]).call("list", json!({"_wait": 0.5, "_pages": 2})).await.unwrap();
    assert_eq!(api.requests().len(), 1);
}

#[tokio::test]
async fn a_wrong_control_sends_nothing_and_says_what_is_allowed() {
    let api = RecordingApi::start([]).await;
    for (arguments, allowed) in [
        (json!({"_wait": 0}), "seconds above 0"),
        (json!({"_wait": -1}), "seconds above 0"),
        (json!({"_wait": "soon"}), "seconds above 0"),
        (json!({"_wait": 1e300}), "within the timeout"),
        (json!({"_wait": 31}), "at most 30 seconds"),
        (json!({"_headers": "all"}), "true or false"),
        (json!({"_dry_run": 1}), "true or false"),
    ] {
        let error = provider(&api, &[]).call("create", arguments).await.unwrap_err();
        assert_holds(&error.to_string(), &[allowed]);
    }
    assert!(api.requests().is_empty());
}

#[tokio::test]
async fn a_control_is_listed_only_where_it_is_needed() {
    let api = RecordingApi::start([]).await;
    let success = |response| json!({"responses": {"200": response}});
    for (method, operation, listed) in [
        ("get", success(json!({"headers": {"Link": {}}})), "_pages"),
        ("get", success(json!({"headers": {"X-Left": {}}})), "_pages _headers"),
        ("get", json!({"parameters": [{"name": "follow", "in": "query"}]}), "_pages _wait"),
        ("post", success(json!({"content": {"text/event-stream": {}}})), "_dry_run _wait"),
    ] {
        let provider = provider_of(&api, json!({"paths": {"/x": {method: operation}}}));
        let names =
            provider.operations()[0].input_schema()["properties"].as_object().unwrap().keys();
        let controls: Vec<_> = names.filter(|name| name.starts_with('_')).cloned().collect();
        assert_eq!(controls.join(" "), format!("_fields {listed}"));
    }
}
