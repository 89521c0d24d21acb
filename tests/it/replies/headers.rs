//! The headers that the notes give, asked for or not.

use super::*;

/// The notes, or the error, of a GET whose path has these further operations.
async fn told(responses: Value, mut item: Value, answer: Answer, arguments: Value) -> String {
    let api = RecordingApi::start([answer.with_header("Set-Cookie", "s=private")]).await;
    item["get"] = json!({"operationId": "get", "responses": responses});
    let provider = provider_of(&api, json!({"paths": {"/x": item}})).with_result_budget(Some(8000));
    let outcome = provider.call("get", arguments).await;
    let text = outcome.map_or_else(|error| error.to_string(), |reply| notes(&reply).to_owned());
    assert!(!text.contains("private"), "{text}");
    text
}

#[tokio::test]
async fn all_are_given_when_asked_for_and_warnings_always() {
    for status in [200, 404] {
        let answer = Answer::json(&json!({})).with_status(status).with_header("X-Trace", "t-1");
        let answer = answer.with_header("Warning", "299 - a").with_header("Warning", "299 - b");
        let answer = answer.with_header("Deprecation", "@1").with_header("WWW-Authenticate", "B");
        let plain = told(json!({}), json!({}), answer.clone(), json!({})).await;
        assert!(plain.ends_with("Warning: 299 - a\nWarning: 299 - b\nDeprecation: @1"), "{plain}");
        let all = told(json!({}), json!({}), answer, json!({"_headers": true})).await;
        assert_holds(&all, &["x-trace: t-1", "content-type: application/json"]);
        assert_eq!(all.matches("299 - a").count(), 1);
    }
}

#[tokio::test]
async fn an_etag_is_told_where_it_is_declared_or_the_path_takes_it() {
    let writer = json!({"put": {"parameters": [{"name": "if-match", "in": "header"}]}});
    for (responses, item, wanted) in [
        (json!({"2XX": {"headers": {"ETag": {}, "X-Id": {}}}}), json!({}), "ETag: \"v\""),
        (json!({}), writer, "ETag: \"v\""),
        (json!({"200": {}, "304": {"headers": {"ETag": {}}}}), json!({}), ""),
    ] {
        let answer = Answer::json(&json!({})).with_header("ETag", "\"v\"").with_header("X-Id", "7");
        assert_eq!(told(responses, item, answer, json!({})).await, wanted);
    }
}

#[tokio::test]
async fn without_a_body_those_declared_for_the_status_are_told() {
    let declaring = |name: &str| json!({"headers": {name: {}, "Set-Cookie": {}, "no name": {}}});
    let responses = json!({"201": declaring("X-Id"), "default": declaring("X-Why")});
    for (status, wanted) in [(201, "X-Id: 7"), (204, "X-Id: 7"), (409, "Conflict\nX-Why: busy")] {
        let answer = Answer::status(status).with_header("X-Id", "7").with_header("X-Why", "busy");
        let text = told(responses.clone(), json!({}), answer, json!({})).await;
        assert!(text.ends_with(wanted), "{text}");
    }
}

#[tokio::test]
async fn headers_take_about_a_quarter_of_the_budget_at_most() {
    let long = "v".repeat(500);
    let answer = (0..50).fold(Answer::json(&json!({})), |it, _| it.with_header("Warning", &long));
    let text = told(json!({}), json!({}), answer, json!({})).await;
    assert!(text.len() < 2600 && text.ends_with("46 more headers are not shown."), "{text}");
}

#[tokio::test]
async fn a_range_is_asked_for_without_compression_at_another_origin_too() {
    let other = RecordingApi::start([]).await;
    let moved = Answer::status(302).with_header("Location", &other.origin());
    let api = RecordingApi::start([moved]).await;
    let get = json!({"operationId": "get", "parameters": [{"name": "Range", "in": "header"}]});
    let provider = provider_of(&api, json!({"paths": {"/x": {"get": get}}}));
    let provider = provider.with_allowed_host(&other.host()).unwrap();
    provider.call("get", json!({"Range": "bytes=2-3"})).await.unwrap();
    for server in [api, other] {
        assert_eq!(server.requests()[0].header_values("Accept-Encoding"), ["identity"]);
    }
}
