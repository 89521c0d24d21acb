//! Each variant of `OpenApiError`, reached as a user reaches it.

use std::{path::Path, time::Duration};

use serde_json::json;
use turbomcp_openapi::{McpType, OpenApiError, OpenApiProvider, RouteMapping, reqwest};

use super::{aimed_at, pet_store};
use crate::recording_api::{Answer, RecordingApi};

async fn failure(provider: &OpenApiProvider) -> OpenApiError {
    provider.call("deletePet", json!({ "id": 1 })).await.unwrap_err()
}

#[test]
fn loading_and_settings_fail_as_values() {
    let unreadable = OpenApiProvider::from_string("{\"openapi\": \"3.0.0\",\n \"info\": }");
    assert!(matches!(unreadable, Err(OpenApiError::ParseError(text)) if text.contains("line 2")));
    let absent = OpenApiProvider::from_file(Path::new("no/such.yaml"));
    assert!(matches!(absent, Err(OpenApiError::IoError(e)) if e.to_string().contains("such.yaml")));
    for url in ["not a url", "localhost:8080"] {
        assert!(matches!(pet_store().with_base_url(url), Err(OpenApiError::InvalidUrl(_))));
    }
    let pattern = RouteMapping::new().map_pattern("(", McpType::Skip);
    assert!(matches!(pattern, Err(OpenApiError::InvalidPattern(_))));
    let pin = pet_store().with_pin("idd", "1");
    assert!(matches!(pin, Err(OpenApiError::InvalidParameter(_, why)) if why.contains("`id`")));
}

#[tokio::test]
async fn a_call_that_cannot_be_made_sends_nothing() {
    let api = RecordingApi::start([Answer::status(204)]).await;
    assert!(matches!(failure(&pet_store()).await, OpenApiError::NoBaseUrl));
    let unallowed = pet_store().with_base_url(&api.origin()).unwrap();
    assert!(matches!(failure(&unallowed).await, OpenApiError::SsrfBlocked(_)));
    assert!(matches!(
        OpenApiProvider::from_url(&api.origin()).await,
        Err(OpenApiError::SsrfBlocked(_))
    ));

    let provider = aimed_at(pet_store(), &api);
    let missing = provider.call("deletePet", json!({})).await;
    assert!(matches!(missing, Err(OpenApiError::MissingParameter(name)) if name == "id"));
    let invalid = provider.call("deletePet", json!({ "id": ".." })).await;
    assert!(matches!(invalid, Err(OpenApiError::InvalidParameter(name, _)) if name == "id"));
    let unknown = provider.call("nope", json!({})).await;
    assert!(matches!(unknown, Err(OpenApiError::OperationNotFound(name)) if name == "nope"));
    assert!(api.requests().is_empty());
}

#[tokio::test]
async fn a_call_that_goes_wrong_says_how() {
    let refusal = Answer::json(&json!({ "message": "no such pet" })).with_status(404);
    let api = RecordingApi::start([refusal, Answer::hang_up()]).await;
    let provider = aimed_at(pet_store(), &api);
    assert!(
        matches!(failure(&provider).await, OpenApiError::ApiError(text) if text.contains("no such pet"))
    );
    assert!(matches!(failure(&provider).await, OpenApiError::FetchError(_)));
}

#[tokio::test]
async fn the_timeout_covers_a_dripping_body_on_any_client() {
    let drip = Answer::typed("text/plain", "x".repeat(600)).dripping(Duration::from_millis(100));
    let api = RecordingApi::start([drip]).await;
    let guarded = aimed_at(pet_store(), &api).with_timeout(Duration::from_secs(1));
    let own = guarded.clone().with_client(reqwest::Client::builder().no_proxy().build().unwrap());
    let failures = tokio::join!(failure(&guarded), failure(&own));
    assert!(matches!(failures, (OpenApiError::Timeout(1), OpenApiError::Timeout(1))));
}
