//! A list has ended only on evidence, and joined pages keep nothing stale.

use turbomcp_openapi::CallContext;

use super::*;

/// `list` at `/wiki/items`, with these query parameters and their schemas.
fn declaring(api: &RecordingApi, query: Value, response: Value) -> OpenApiProvider {
    let parameter = |(name, schema)| json!({"name": name, "in": "query", "schema": schema});
    let parameters: Vec<_> = query.as_object().unwrap().iter().map(parameter).collect();
    let list =
        json!({"operationId": "list", "parameters": parameters, "responses": {"200": response}});
    provider_of(api, json!({"paths": {"/wiki/items": {"get": list}}}))
}

async fn is_complete(provider: OpenApiProvider, arguments: Value) -> bool {
    let (handler, context) = (provider.into_handler(), CallContext::new());
    handler.execute("list", arguments, &context).await.unwrap().is_complete()
}

async fn joined(query: &[&str], pages: &[Value]) -> Reply {
    let api = RecordingApi::start(pages.iter().map(Answer::json)).await;
    provider(&api, query).call("list", json!({"_pages": 9})).await.unwrap()
}

#[tokio::test]
async fn only_evidence_ends_a_list() {
    let (two, limit) = (json!({"data": [1, 2]}), json!({"limit": 5}));
    for (query, arguments, page, expected) in [
        (json!({}), json!({}), two.clone(), true),
        (json!({"q": {}}), json!({}), json!([1, 2]), true),
        (json!({"q": {}}), json!({}), json!({"name": "a record"}), true),
        (json!({"q": {}}), json!({}), two.clone(), false),
        (json!({"q": {}}), json!({}), json!({"data": [1], "meta": {"more": false}}), true),
        (json!({"q": {}}), json!({}), json!({"data": [1], "facets": {"more": false}}), false),
        (json!({"q": {}}), json!({}), json!({"data": [1], "overdue": {"total": 1}}), false),
        (json!({"q": {}}), json!({}), json!({"data": [1], "queries": {"nextPage": [{}]}}), false),
        (
            json!({"q": {}}),
            json!({}),
            json!({"a": {"items": [1], "next": null}, "b": {"items": [2]}}),
            false,
        ),
        (json!({"page": {}}), json!({}), json!([1, 2]), false),
        (json!({"page": {}}), json!({}), json!([]), true),
        (json!({"first": {}, "max": {}}), json!({}), json!([1, 2]), false),
        (json!({"pageIndex": {}}), json!({}), json!([1, 2]), false),
        (json!({"page": {}}), json!({}), json!({"data": [1], "total": 9, "next": null}), false),
        (
            json!({"page": {}}),
            json!({"page": 9}),
            json!({"data": [1], "total": 9, "next": null}),
            true,
        ),
        (json!({"limit": {}}), limit.clone(), two.clone(), false),
        (json!({"limit": {}}), limit.clone(), json!({"data": [1, 2], "limit": 5}), true),
        (json!({"limit": {"maximum": 9}}), limit.clone(), two.clone(), true),
        (json!({"limit": {"maximum": 9}}), limit, json!({"data": [1, 2], "limit": 2}), false),
        (json!({"limit": {"default": 3, "maximum": 9}}), json!({}), two.clone(), true),
        (json!({"limit": {"default": 3}}), json!({}), two.clone(), false),
        (json!({"since_id": {}}), json!({}), json!([1, 2]), false),
        (json!({"q": {}}), json!({}), json!({"data": [1], "limit": 5, "has_more": 1}), false),
        (json!({"q": {}}), json!({}), json!({"data": [1], "total": 1, "total_count": 9}), false),
        (json!({"q": {}}), json!({}), json!({"data": [1], "total": 9, "total_items": 1}), false),
        (json!({"q": {}}), json!({}), json!({"data": {"a": {}}, "by": ["id"], "limit": 2}), false),
        (json!({"limit": {"default": 2}}), json!({}), two, false),
    ] {
        let api = RecordingApi::start([Answer::json(&page)]).await;
        let provider = declaring(&api, query.clone(), json!({}));
        assert_eq!(is_complete(provider, arguments).await, expected, "{query} {page}");
    }
}

#[tokio::test]
async fn a_declared_token_that_is_absent_ends_the_list_unless_a_mask_may_hide_it() {
    let schema = json!({"properties": {"items": {}, "nextPageToken": {"type": "string"}}});
    let response = json!({"content": {JSON: {"schema": schema}}});
    let api = RecordingApi::start([Answer::json(&json!({"items": [1]}))]).await;
    for (arguments, expected) in [(json!({}), true), (json!({"fields": "items"}), false)] {
        let provider = declaring(&api, json!({"pageToken": {}, "fields": {}}), response.clone());
        assert_eq!(is_complete(provider, arguments).await, expected);
    }
}

#[tokio::test]
async fn doubt_is_told_only_with_pages_or_a_paging_input_and_names_the_setting() {
    let api = RecordingApi::start([Answer::json(&json!({"data": [1]}))]).await;
    for (query, arguments, is_told) in
        [("q", json!({}), false), ("q", json!({"_pages": 2}), true), ("cursor", json!({}), true)]
    {
        let reply = provider(&api, &[query]).call("list", arguments).await.unwrap();
        assert_eq!(notes(&reply).contains("`paging` on a route"), is_told, "{query}");
    }
}

#[tokio::test]
async fn full_pages_lead_on_by_number() {
    let api = RecordingApi::start([json!([1, 2]), json!([3])].iter().map(Answer::json)).await;
    let arguments = json!({"page": 1, "per_page": 2, "_pages": 9});
    let reply = provider(&api, &["page", "per_page"]).call("list", arguments).await.unwrap();
    assert_eq!(body(&reply), json!([1, 2, 3]));
    assert_holds(notes(&reply), &["names no next"]);
}

#[tokio::test]
async fn another_objects_flag_or_total_is_not_the_lists() {
    let first =
        json!({"data": [1], "next": "?p=2", "facets": {"more": false}, "sum": {"total": 99}});
    let reply = joined(&[], &[first, json!({"data": [2]})]).await;
    assert_eq!(body(&reply)["data"], json!([1, 2]));
    assert!(!notes(&reply).contains("99"), "{}", notes(&reply));
}

#[tokio::test]
async fn a_later_page_may_leave_its_list_out_but_bring_nothing_new() {
    let first = json!({"kind": "list", "data": [1], "next": "?p=2"});
    for (second, words) in
        [(json!({"kind": "list"}), "names no next"), (json!({"message": "slow"}), "incomplete")]
    {
        assert_holds(notes(&joined(&[], &[first.clone(), second]).await), &[words]);
    }
}

#[tokio::test]
async fn a_token_that_the_api_ignores_does_not_join_a_page_twice() {
    let pages = ["a", "b"].map(|token| json!({"data": [{"id": 1}], "next_cursor": token}));
    let reply = joined(&["cursor"], &pages).await;
    assert_eq!(body(&reply)["data"], json!([{"id": 1}]));
    assert_holds(notes(&reply), &["may remain"]);
}

#[tokio::test]
async fn no_link_or_cursor_of_an_earlier_page_is_kept() {
    let uri = |page| format!("/items?Page={page}&Token={}", "t".repeat(200));
    let first = json!({"calls": [1], "uri": uri(0), "next_page_uri": uri(1), "has_more": true});
    let reply = joined(&[], &[first, json!({"calls": [2], "uri": uri(1)})]).await;
    assert_eq!(body(&reply), json!({"calls": [1, 2], "uri": uri(1)}));

    let first = json!({"data": [1], "response_metadata": {"next_cursor": "t"}});
    let reply = joined(&["cursor"], &[first, json!({"data": [2]})]).await;
    assert_eq!(body(&reply), json!({"data": [1, 2], "response_metadata": {}}));

    let signs = "<IsTruncated>true</IsTruncated><NextMarker>m</NextMarker>";
    let pages = [format!("<L>{signs}<DeleteMarker>a</DeleteMarker></L>"), "<L><K/></L>".into()];
    let api = RecordingApi::start(pages.map(|page| Answer::typed("text/xml", page))).await;
    let reply = provider(&api, &["marker"]).call("list", json!({"_pages": 9})).await.unwrap();
    assert_eq!(reply.text(), Some("<L><DeleteMarker>a</DeleteMarker><K/></L>"));
}

#[tokio::test]
async fn joined_pages_do_not_give_the_range_of_the_first() {
    let page =
        |n: u8| Answer::json(&json!([n])).with_header("Content-Range", &format!("{n}-{n}/2"));
    let api = RecordingApi::start([page(0), page(1)]).await;
    let reply = provider(&api, &["offset"]).call("list", json!({"_pages": 9})).await.unwrap();
    assert_eq!(notes(&reply), "Total count: 2.\nRead 2 pages. The last names no next one.");
}

#[tokio::test]
async fn a_path_is_relative_to_the_base_that_the_page_gives() {
    for next in ["/items?start=1", "/wiki/items?start=1"] {
        let links = json!({"base": "https://example.com/wiki", "next": next});
        let pages = [json!({"results": [1], "_links": links}), json!({"results": [2]})];
        let api = RecordingApi::start(pages.iter().map(Answer::json)).await;
        declaring(&api, json!({}), json!({})).call("list", json!({"_pages": 2})).await.unwrap();
        assert_eq!(api.targets(), ["/wiki/items", "/wiki/items?start=1"]);
    }
}

#[tokio::test]
async fn a_continue_token_takes_the_place_of_the_snapshot() {
    let pages = [1, 2].map(|n| json!({"metadata": {"continue": format!("t{n}")}, "items": [n]}));
    let api = RecordingApi::start(pages.iter().map(Answer::json)).await;
    let provider = provider(&api, &["continue", "resourceVersion"]);
    let reply = provider.call("list", json!({"resourceVersion": "7", "_pages": 2})).await.unwrap();
    assert_eq!(api.targets(), ["/items?resourceVersion=7", "/items?continue=t1"]);
    assert_holds(notes(&reply), &[r#"{"continue":"t2","resourceVersion":null}"#]);
}

#[tokio::test]
async fn after_a_cut_an_offset_points_at_it_and_a_cursor_comes_after_the_range() {
    let items: Vec<_> = (0..50).map(|n| format!("{n:060}")).collect();
    for (query, arguments, page) in [
        ("offset", json!({"offset": 100}), json!({"items": items, "total": 500})),
        ("cursor", json!({}), json!({"items": items, "next_cursor": "t"})),
    ] {
        let api = RecordingApi::start([Answer::json(&page)]).await;
        let provider = provider(&api, &[query]).with_result_budget(Some(2000));
        let reply = provider.call("list", arguments).await.unwrap();
        let shown = body(&reply)["items"].as_array().unwrap().len() - 1;
        let (before, advice) = notes(&reply).split_once("For the next, add").unwrap();
        if query == "offset" {
            assert_holds(advice, &[&format!(r#"{{"offset":"{}"}}"#, 100 + shown)]);
        } else {
            assert_holds(before, &[&format!("items[{shown}:]"), "First get the rest"]);
        }
    }
}

#[tokio::test]
async fn a_post_that_looks_like_a_read_and_has_paging_inputs_is_not_called_complete() {
    let api = RecordingApi::start([Answer::json(&json!([{"id": 1}, {"id": 2}]))]).await;
    let schema =
        json!({"properties": {"limit": {"type": "integer"}, "offset": {"type": "integer"}}});
    let body = json!({"content": {"application/json": {"schema": schema}}});
    let post = json!({"operationId": "list", "requestBody": body});
    let provider = || provider_of(&api, json!({"paths": {"/runs/filter": {"post": post}}}));
    assert!(!is_complete(provider(), json!({"body": {}})).await);
    let reply = provider().call("list", json!({"body": {}})).await.unwrap();
    assert_holds(&format!("{:?}", reply.content), &["More pages may remain", "with_reads"]);
    let refusal = provider().call("list", json!({"body": {}, "_pages": 2})).await.unwrap_err();
    assert_holds(&refusal.to_string(), &["with_reads"]);
    assert_eq!(api.requests().len(), 2);
}

#[tokio::test]
async fn json_that_broke_off_is_not_complete_but_a_log_is() {
    for (media_type, text, expected) in
        [(JSON, r#"[{"id":1},{"id""#, false), ("text/plain", "[info] started\n", true)]
    {
        let api = RecordingApi::start([Answer::typed(media_type, text)]).await;
        let provider = declaring(&api, json!({"q": {}}), json!({}));
        assert_eq!(is_complete(provider, json!({})).await, expected, "{text}");
    }
}

#[tokio::test]
async fn a_cursor_in_a_header_is_a_paging_input() {
    let api = RecordingApi::start([Answer::json(&json!([1, 2]))]).await;
    let cursor = json!({"name": "X-Cursor", "in": "header", "schema": {}});
    let list = json!({"operationId": "list", "parameters": [cursor]});
    let provider = provider_of(&api, json!({"paths": {"/items": {"get": list}}}));
    assert!(!is_complete(provider, json!({})).await);
}

#[tokio::test]
async fn joined_pages_have_no_header_that_points_from_an_earlier_one() {
    let first = linked(json!([1]), "?p=2").with_header("X-Next-Page", "2").with_header("X-Id", "a");
    let last = Answer::json(&json!([2])).with_header("Link", "<?p=1>; rel=prev");
    let api = RecordingApi::start([first, last]).await;
    let (handler, context) = (provider(&api, &["p"]).into_handler(), CallContext::new());
    let headers = handler.execute("list", json!({"_pages": 9}), &context).await.unwrap().headers;
    assert_eq!(Vec::from_iter(headers.get_all("link")), ["<?p=1>; rel=prev"]);
    assert!(headers.contains_key("x-id") && !headers.contains_key("x-next-page"));
}

#[tokio::test]
async fn the_advice_names_the_query_argument_where_the_path_has_its_name() {
    let api = RecordingApi::start([linked(json!([1]), "?page=2")]).await;
    let page = |place| json!({"name": "page", "in": place, "schema": {}});
    let list = json!({"operationId": "list", "parameters": [page("path"), page("query")]});
    let provider = provider_of(&api, json!({"paths": {"/wiki/{page}": {"get": list}}}));
    let reply = provider.call("list", json!({"page": "home"})).await.unwrap();
    assert_holds(notes(&reply), &[r#"add {"page_query":"2"}"#]);
}

#[tokio::test]
async fn after_a_page_short_of_the_default_size_one_more_shows_the_end() {
    let api = RecordingApi::start([json!([{"id": 1}]), json!([])].iter().map(Answer::json)).await;
    let provider = declaring(&api, json!({"offset": {}, "limit": {"default": 9}}), json!({}));
    assert!(is_complete(provider, json!({"_pages": 5})).await);
    assert_eq!(api.targets()[1..], ["/wiki/items?offset=1"]);
}
