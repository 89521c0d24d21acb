//! Where a reply cannot lead `_pages`.

use turbomcp_openapi::Credential;

use super::*;

async fn api_linking_to(next: &str) -> RecordingApi {
    RecordingApi::start([linked(json!([1]), next), Answer::json(&json!([2]))]).await
}

#[tokio::test]
async fn another_origin_or_path_is_named_and_not_followed() {
    let other = RecordingApi::start([]).await;
    for next in
        [&format!("{}/items?p=2", other.origin()), "/admin?p=2", "/items/1/keys?p=2", "/a/items"]
    {
        let api = api_linking_to(next).await;
        let provider = provider(&api, &[]).with_allowed_host(&other.host()).unwrap();
        let reply = provider.call("list", json!({"_pages": 2})).await.unwrap();
        assert_eq!(api.targets(), ["/items"]);
        assert_holds(notes(&reply), &["More pages remain", next]);
    }
    assert!(other.targets().is_empty());
}

#[tokio::test]
async fn a_link_to_an_alias_of_the_path_gives_only_its_query() {
    let api = api_linking_to("/repositories/7/items?page=2").await;
    let reply = provider(&api, &[]).call("list", json!({"_pages": 2})).await.unwrap();
    assert_eq!(api.targets(), ["/items", "/items?page=2"]);
    assert_eq!(body(&reply), json!([1, 2]));
}

#[tokio::test]
async fn a_pin_holds_on_every_page() {
    for next in ["?p=2", "?org=other&p=2", "?p=2&%6Frg=a&ORG=b&org[]=c"] {
        let api = api_linking_to(next).await;
        let provider = provider(&api, &["org"]).with_pin("org", "acme").unwrap();
        provider.call("list", json!({"_pages": 2})).await.unwrap();
        assert_eq!(api.targets(), ["/items?org=acme", "/items?org=acme&p=2"]);
    }
}

#[tokio::test]
async fn a_key_that_a_link_echoes_is_sent_once_and_never_shown() {
    let secret = "s3cret-value";
    let pages = [2, 3].map(|p| linked(json!([p]), &format!("?key={secret}&p={p}")));
    let api = RecordingApi::start(pages).await;
    let provider =
        provider(&api, &["p"]).with_credential("key", Credential::secret(secret)).unwrap();
    let reply = provider.call("list", json!({"_pages": 2})).await.unwrap();
    assert_eq!(api.targets()[1], format!("/items?p=2&key={secret}"));
    assert!(!format!("{reply:?}").contains(secret));
    assert_holds(notes(&reply), &[r#"{"p":"3"}"#]);
}

#[tokio::test]
async fn a_write_is_never_repeated() {
    let api = api_linking_to("?p=2").await;
    let provider = provider(&api, &[]);
    assert_eq!(notes(&provider.call("create", json!({})).await.unwrap()), "");
    let outcome = provider.call("create", json!({"_pages": 2})).await;
    assert_holds(&format!("{outcome:?}"), &["_pages"]);
    assert!(api.targets().iter().all(|target| target == "/items"));
}
