//! Replies from somewhere else than the operation: web pages, and a 404 under a wrong base URL.

use turbomcp_openapi::CallContext;

use super::*;

const PAGE: &str = "<!DOCTYPE html><title>Welcome</title><style>p{}</style><p>Your name?</p>";

fn json_only(api: &RecordingApi) -> OpenApiProvider {
    let operation =
        |name| json!({"operationId": name, "responses": {"200": {"content": {JSON: {}}}}});
    provider_of(api, json!({"paths": {"/x": {"get": operation("get"), "post": operation("add")}}}))
}

async fn redirecting_to(answer: Answer) -> RecordingApi {
    RecordingApi::start([Answer::status(303).with_header("Location", "/gate?state=s"), answer])
        .await
}

#[tokio::test]
async fn a_page_after_a_redirect_is_an_error_as_data_too() {
    for (name, media_type) in [("get", "text/html"), ("get", JSON), ("add", "text/html")] {
        let api = redirecting_to(Answer::typed(media_type, PAGE)).await;
        let handler = json_only(&api).into_handler();
        let error = handler.execute(name, json!({}), &CallContext::new()).await.unwrap_err();
        assert_holds(&error.message, &["sign-in page", "/gate: Welcome Your name?"]);
        assert_eq!(error.message.contains("outcome is unknown"), name == "add");
    }
}

#[tokio::test]
async fn json_called_html_and_an_attached_page_are_no_sign_in_page() {
    let attached =
        Answer::typed("text/html", PAGE).with_header("Content-Disposition", "attachment");
    for answer in [Answer::typed("text/html", r#" {"a":"<b>"}"#), attached] {
        let api = redirecting_to(answer).await;
        assert_eq!(notes(&json_only(&api).call("get", json!({})).await.unwrap()), "");
    }
}

#[tokio::test]
async fn a_file_name_does_not_make_a_page_an_attachment() {
    for disposition in [r#"inline; filename="index.html""#, "Inline ;", "filename=index.html"] {
        let page = Answer::typed("text/html", PAGE).with_header("Content-Disposition", disposition);
        let api = RecordingApi::start([page]).await;
        let message = json_only(&api).call("get", json!({})).await.unwrap_err().to_string();
        assert_holds(&message, &["sign-in page"]);
    }
}

#[tokio::test]
async fn an_error_page_is_cut_to_a_thousand_characters_of_its_words() {
    let page = PAGE.to_owned() + &"<li>é &amp; b</li>".repeat(5000);
    let api = RecordingApi::start([Answer::typed("text/html", page).with_status(500)]).await;
    let message = json_only(&api).call("get", json!({})).await.unwrap_err().to_string();
    assert_holds(&message, &["500", "Welcome Your name? é & b"]);
    assert!(message.chars().count() < 1100 && message.ends_with(" more characters]"), "{message}");
}

#[tokio::test]
async fn a_404_names_the_base_path_that_the_base_url_lacks() {
    let api = RecordingApi::start([Answer::status(404)]).await;
    let servers = |urls: &[&str]| json!({"servers": Value::from_iter(urls.iter().map(|url| json!({"url": url})))});
    for (mut document, base, missing) in [
        (servers(&["https://api.example/shop/v2/"]), "", Some("/shop/v2")),
        (servers(&["/v2"]), "/v1", Some("/v2")),
        (json!({"basePath": "/v2"}), "", Some("/v2")),
        (servers(&["/v2"]), "/proxy/v2/", None),
        (servers(&["/v2", "https://test.example/beta"]), "/beta", None),
        (json!({}), "", None),
    ] {
        document["paths"] = json!({"/x": {"get": {"operationId": "get"}}});
        let provider = provider_of(&api, document).with_base_url(&(api.origin() + base)).unwrap();
        assert_eq!(provider.missing_base_path().as_deref(), missing);
        let message = provider.call("get", json!({})).await.unwrap_err().to_string();
        let named = message.split_once("base path is ").and_then(|(_, it)| it.split(',').next());
        assert_eq!(named, missing);
    }
}

#[tokio::test]
async fn a_page_after_a_redirect_is_doubted_without_a_declared_type_too() {
    for (response, is_error) in [(json!({"schema": {"type": "object"}}), true), (json!({}), false)]
    {
        let page = Answer::typed("text/html", PAGE).with_header("Content-Disposition", "inline");
        let api = redirecting_to(page).await;
        let get = json!({"operationId": "get", "responses": {"200": response}});
        let provider = provider_of(&api, json!({"paths": {"/x": {"get": get}}}));
        let outcome = provider.call("get", json!({})).await;
        assert_eq!(outcome.is_err(), is_error);
        assert_holds(&format!("{outcome:?}"), &["sign-in page"]);
    }
}

#[tokio::test]
async fn a_404_on_a_fixed_path_doubts_a_base_url_that_has_no_path() {
    let api = RecordingApi::start([Answer::status(404)]).await;
    let get = |name| json!({"get": {"operationId": name}});
    let paths = json!({"/x": get("fixed"), "/x/{id}": get("one")});
    let document = json!({"openapi": "3.0.3", "servers": [{"url": api.origin()}], "paths": paths});
    let provider = OpenApiProvider::from_string(&document.to_string()).unwrap();
    let provider = provider.with_allowed_host(&api.host()).unwrap();
    for (name, arguments, is_doubted) in
        [("fixed", json!({}), true), ("one", json!({"id": "1"}), false)]
    {
        let message = provider.call(name, arguments).await.unwrap_err().to_string();
        assert_eq!(message.contains("no base path"), is_doubted, "{message}");
    }
}
