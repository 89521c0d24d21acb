//! `paging` on a route.

use turbomcp_openapi::{CallContext, Effect, Paging, RouteMapping, RouteRule};

use super::*;

fn routed(provider: OpenApiProvider, paging: Paging) -> OpenApiProvider {
    provider.with_route_mapping(RouteMapping::new().add_rule(RouteRule::for_paging(paging)))
}

#[tokio::test]
async fn each_way_reads_to_the_end() {
    let page = |rows: Value, more: Value| {
        Answer::json(&json!({"a.b": {"rows": rows, "tags": ["x", "y", "z"]}, "more": more}))
    };
    let (one, two) = (json!([{"k": 1}]), json!([{"k": 2}]));
    for (paging, more, targets) in [
        (Paging::by_url("more"), json!("?at=t"), &["?at=t"][..]),
        (Paging::by_token("more", "at"), json!("t"), &["?at=t"]),
        (Paging::by_token("header:Locator", "at"), json!(null), &["?at=h"]),
        (Paging::by_token("a.b.rows[-1].k", "at"), json!(null), &["?at=1", "?at=2"]),
        (Paging::by_offset("at"), json!(null), &["?at=1", "?at=2"]),
        (Paging::by_offset("at").total("more"), json!(2), &["?at=1"]),
        (Paging::by_page("at"), json!(null), &["?at=2", "?at=3"]),
    ] {
        let api = RecordingApi::start([
            page(one.clone(), more).with_header("Locator", "h"),
            page(two.clone(), json!(null)).with_header("Locator", "null"),
            page(json!([]), json!(null)),
        ])
        .await;
        let provider = routed(provider(&api, &["at"]), paging.items("a.b.rows"));
        let reply = provider.call("list", json!({"_pages": 9})).await.unwrap();
        let sent: Vec<_> = api.targets().iter().map(|it| it.replace("/items", "")).collect();
        assert_eq!(sent[1..], *targets);
        assert_eq!(body(&reply)["a.b"]["rows"], json!([{"k": 1}, {"k": 2}]));
        assert_holds(notes(&reply), &["names no next"]);
    }
}

#[tokio::test]
async fn a_token_that_is_an_object_goes_into_the_body() {
    let key = json!({"id": {"S": "a"}});
    let pages = [json!({"Items": [1], "Last": key}), json!({"Items": [2]})];
    let api = RecordingApi::start(pages.iter().map(Answer::json)).await;
    let scan = json!({"operationId": "scan", "requestBody": {"content": {JSON: {}}}});
    let rule = RouteRule::for_paging(Paging::by_token("Last", "body.Start")).effect(Effect::Read);
    let provider = provider_of(&api, json!({"paths": {"/": {"post": scan}}}))
        .with_route_mapping(RouteMapping::new().add_rule(rule));
    let reply = provider.call("scan", json!({"body": {"T": "t"}, "_pages": 9})).await.unwrap();
    assert_eq!(api.requests()[1].json(), json!({"T": "t", "Start": key}));
    assert_eq!(body(&reply), json!({"Items": [1, 2]}));
}

#[tokio::test]
async fn a_resource_says_what_remains() {
    let api = RecordingApi::start([Answer::json(&json!({"names": ["a"], "stop": "a"}))]).await;
    let handler = routed(provider(&api, &["at"]), Paging::by_token("stop", "at")).into_handler();
    let reply = handler.read_with("openapi://get/items", &CallContext::new()).await.unwrap();
    assert_holds(notes(&reply), &["part of a list", r#"{"at":"a"}"#]);
}

#[tokio::test]
async fn a_mistyped_path_or_a_pinned_argument_does_not_end_the_list() {
    let page = json!({"names": ["a"], "stop": "a", "has_more": true});
    let api = RecordingApi::start([Answer::json(&page)]).await;
    let plain = || provider(&api, &["at"]);
    for (provider, words) in [
        (routed(plain(), Paging::by_token("stpo", "at")), "`next`"),
        (routed(plain(), Paging::by_offset("at").items("nmaes")), "`items`"),
        (routed(plain().with_pin("at", "x").unwrap(), Paging::by_token("stop", "at")), "cannot"),
    ] {
        let reply = provider.call("list", json!({"_pages": 9})).await.unwrap();
        assert_holds(notes(&reply), &["remain", words]);
    }
    assert_eq!(api.requests().len(), 3);
}

#[tokio::test]
async fn an_argument_that_no_operation_takes_is_refused() {
    let api = RecordingApi::start([]).await;
    let verify = |name| routed(provider(&api, &["at"]), Paging::by_page(name)).verify_settings();
    assert!(verify("at").is_ok());
    assert_holds(&verify("ta").unwrap_err().to_string(), &["`paging`", "`ta`", "body.NAME"]);
}

#[tokio::test]
async fn a_first_page_with_something_else_than_the_list_is_not_complete() {
    for (page, expected) in [
        (json!({"rows": null}), true),
        (json!({"error": "slow down"}), false),
        (json!({"rows": {"a": 1}}), false),
    ] {
        let api = RecordingApi::start([Answer::json(&page)]).await;
        let handler =
            routed(provider(&api, &["at"]), Paging::by_offset("at").items("rows")).into_handler();
        let response = handler.execute("list", json!({}), &CallContext::new()).await.unwrap();
        assert_eq!(response.is_complete(), expected, "{page}");
    }
}
