//! Where a reply cannot lead `_pages`.

use turbomcp_openapi::{Credential, McpType, RouteMapping};

use super::*;

async fn api_linking_to(next: &str) -> RecordingApi {
    RecordingApi::start([linked(json!([1]), next), Answer::json(&json!([2]))]).await
}

/// With a read that is not exposed.
fn filtered(api: &RecordingApi) -> OpenApiProvider {
    provider(api, &[]).with_route_mapping(
        RouteMapping::new().map_method("GET", McpType::Tool).map_method("HEAD", McpType::Skip),
    )
}

#[tokio::test]
async fn another_origin_is_named_and_not_followed() {
    let other = RecordingApi::start([]).await;
    let next = format!("{}/items?p=2", other.origin());
    let api = api_linking_to(&next).await;
    let provider = provider(&api, &[]).with_allowed_host(&other.host()).unwrap();
    let reply = provider.call("list", json!({"_pages": 2})).await.unwrap();
    assert_holds(notes(&reply), &["More pages remain", &next]);
    assert!(other.targets().is_empty());
}

#[tokio::test]
async fn another_path_is_followed_only_when_no_read_is_withheld() {
    for next in ["/admin?p=2", "/items/page/2", "/a/items"] {
        let api = api_linking_to(next).await;
        let reply = provider(&api, &[]).call("list", json!({"_pages": 2})).await.unwrap();
        assert_eq!(
            (body(&reply), api.targets()),
            (json!([1, 2]), vec!["/items".into(), next.into()])
        );

        let apis =
            [api_linking_to(next).await, api_linking_to(next).await, api_linking_to(next).await];
        let providers = [
            filtered(&apis[0]),
            provider(&apis[1], &["org"]).with_pin("org", "acme").unwrap(),
            provider(&apis[2], &[]).with_base_url(&format!("{}/v1", apis[2].origin())).unwrap(),
        ];
        for (provider, api) in providers.into_iter().zip(&apis) {
            let reply = provider.call("list", json!({"_pages": 2})).await.unwrap();
            assert_eq!(api.targets().len(), 1);
            assert_holds(notes(&reply), &["More pages remain", next]);
        }
    }
}

#[tokio::test]
async fn under_a_filter_an_alias_of_the_path_gives_only_its_query() {
    let api = api_linking_to("/repositories/7/items?page=2").await;
    let reply = filtered(&api).call("list", json!({"_pages": 2})).await.unwrap();
    assert_eq!(api.targets(), ["/items", "/items?page=2"]);
    assert_eq!(body(&reply), json!([1, 2]));
}

#[tokio::test]
async fn an_argument_that_holds_a_secret_is_kept_on_every_page() {
    let api = api_linking_to("?q=admin+docs&p=2").await;
    let provider = provider(&api, &["q"]).with_credential("key", Credential::secret("admin"));
    provider.unwrap().call("list", json!({"q": "admin docs", "_pages": 2})).await.unwrap();
    assert_eq!(api.targets()[1], "/items?p=2&q=admin%20docs&key=admin");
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
