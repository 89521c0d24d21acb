//! `_pages`: how the next page is found, how pages are joined, and what is said of the rest.

use std::{
    sync::{Arc, Mutex},
    time::Duration,
};

use turbomcp_openapi::CallContext;

use super::*;

/// The reply to `_pages: 9`, and the targets after the first.
async fn walk(query: &[&str], answers: impl IntoIterator<Item = Answer>) -> (Reply, Vec<String>) {
    let api = RecordingApi::start(answers).await;
    let reply = provider(&api, query).call("list", json!({"_pages": 9})).await.unwrap();
    (reply, api.targets().split_off(1))
}

/// The targets that follow a first page with these members beside its list.
async fn followed(query: &[&str], mut first: Value) -> Vec<String> {
    first["data"] = json!([{"id": "a"}]);
    let last = json!({"data": [{"id": "b"}]});
    let (reply, targets) = walk(query, [Answer::json(&first), Answer::json(&last)]).await;
    assert_eq!(body(&reply)["data"].as_array().unwrap().len(), 1 + targets.len());
    targets
}

#[tokio::test]
async fn a_next_url_is_found_in_the_body() {
    for first in [
        json!({"next": "/items?p=2"}),
        json!({"@odata.nextLink": "items?p=2"}),
        json!({"links": {"prev": "?p=0", "next": "?p=2"}}),
        json!({"_links": {"self": {"href": "?p=1"}, "next": {"href": "?p=2"}}}),
        json!({"links": [{"rel": "self", "href": "?p=1"}, {"rel": "next", "href": "?p=2"}]}),
        json!({"meta": {"pagination": {"next_page_url": "?p=2"}}}),
    ] {
        assert_eq!(followed(&[], first.clone()).await, ["/items?p=2"], "{first}");
    }
}

#[tokio::test]
async fn a_token_goes_to_the_parameter_that_takes_it() {
    for (parameter, first, query) in [
        ("cursor", json!({"response_metadata": {"next_cursor": "a+b/="}}), "cursor=a%2Bb%2F%3D"),
        ("NextToken", json!({"NextToken": "t"}), "NextToken=t"),
        ("after", json!({"paging": {"next": {"limit": 5, "after": "t"}}}), "after=t"),
        ("after", json!({"pageInfo": {"endCursor": "t", "hasNextPage": true}}), "after=t"),
        ("start_cursor", json!({"next_cursor": "t", "has_more": true}), "start_cursor=t"),
        ("continue", json!({"metadata": {"continue": "t"}}), "continue=t"),
        ("cursor", json!({"cursor": "this", "next_cursor": "t"}), "cursor=t"),
        ("page", json!({"page": 1, "next_page": 2}), "page=2"),
        ("page", json!({"pagination": {"next": 2}}), "page=2"),
        ("offset", json!({"offset": "itr/rec"}), "offset=itr%2Frec"),
        ("starting_after", json!({"has_more": true}), "starting_after=a"),
        ("page[after]", json!({"meta": {"after_cursor": "t"}}), "page%5Bafter%5D=t"),
        ("start", json!({"isLastPage": false, "nextPageStart": 25}), "start=25"),
        ("startAt", json!({"startAt": 0, "total": 2}), "startAt=1"),
        ("startIndex", json!({"startIndex": 1, "totalResults": 2}), "startIndex=2"),
        ("offset", json!({"total_count": 2}), "offset=1"),
        ("page", json!({"meta": {"current_page": 1, "last_page": 2}}), "page=2"),
        ("page", json!({"page": 1, "per_page": 1, "total": 2}), "page=2"),
        ("page", json!({"number": 0, "last": false}), "page=1"),
    ] {
        assert_eq!(followed(&["limit", parameter], first).await, [format!("/items?{query}")]);
    }
}

#[tokio::test]
async fn a_header_can_name_the_next_page() {
    for (parameter, headers, query) in [
        ("continuationToken", &[("x-ms-continuationtoken", "t")][..], "continuationToken=t"),
        ("page_token", &[("X-Next-Cursor", "t")], "page_token=t"),
        ("page", &[("X-Page", "1"), ("X-Total-Pages", "2")], "page=2"),
        ("offset", &[("X-Total-Count", "2")], "offset=1"),
    ] {
        let first =
            headers.iter().fold(Answer::json(&json!([1])), |it, (n, v)| it.with_header(n, v));
        let (reply, targets) = walk(&[parameter], [first, Answer::json(&json!([2]))]).await;
        assert_eq!((body(&reply), targets), (json!([1, 2]), vec![format!("/items?{query}")]));
    }
}

#[tokio::test]
async fn counts_do_not_restart_a_list_that_was_paged_by_links() {
    let pages = [linked(json!([1]), "?p=2"), Answer::json(&json!([2]))];
    let pages = pages.map(|page| page.with_header("X-Total-Count", "2"));
    let (reply, targets) = walk(&["offset", "page"], pages).await;
    assert_eq!(targets, ["/items?p=2"]);
    assert_holds(notes(&reply), &["The last names no next one"]);
}

#[tokio::test]
async fn what_differs_between_pages_is_kept_or_named() {
    let (one, two) = ("1".repeat(200), "2".repeat(200));
    let pages = [json!({"text": one, "data": [1]}), json!({"text": two, "data": [2]})];
    let (reply, _) = walk(&[], [linked(pages[0].clone(), "?p=2"), Answer::json(&pages[1])]).await;
    assert_eq!(body(&reply), json!({"text": [one, two], "data": [1, 2]}));
    assert_holds(notes(&reply), &["Of `text`, an array"]);

    let first = json!({"data": [1], "took": 5, "linked": {"a": {"token": "x"}}});
    let second = json!({"data": [2], "took": 6, "linked": {"b": {"token": "y"}}});
    let (reply, _) = walk(&[], [linked(first, "?p=2"), Answer::json(&second)]).await;
    let both = json!({"a": {"token": "x"}, "b": {"token": "y"}});
    assert_eq!(body(&reply), json!({"data": [1, 2], "took": 6, "linked": both}));
    assert_holds(notes(&reply), &["Of `took`, only the last"]);
}

#[tokio::test]
async fn fields_do_not_hide_that_a_writes_list_goes_on() {
    let api =
        RecordingApi::start([Answer::json(&json!({"data": [{"n": 1}], "has_more": true}))]).await;
    let reply = provider(&api, &[]).call("create", json!({"_fields": ["n"]})).await.unwrap();
    assert_holds(notes(&reply), &["More pages remain"]);
}

#[tokio::test]
async fn the_last_page_is_recognised() {
    for first in [
        json!({"next": null}),
        json!({"next_cursor": ""}),
        json!({"next_cursor": 0}),
        json!({"cursor": "this", "next_cursor": null}),
        json!({"cursor": "t", "has_more": false}),
        json!({"offset": 20, "page": 2}),
        json!({"offset": 20, "total": 21}),
        json!({"page": 2, "total_pages": 2}),
        json!({"page": 0, "nbPages": 1}),
        json!({"total": 9, "next": null}),
    ] {
        let targets = followed(&["cursor", "offset", "page"], first.clone()).await;
        assert!(targets.is_empty(), "{first}: {targets:?}");
    }
}

#[tokio::test]
async fn joined_envelopes_lose_no_data_and_keep_no_stale_pointer() {
    let pages = [
        r#"{"count":3,"columns":["n"],"data":[0.10],"included":[1],"next":"?p=2"}"#,
        r#"{"columns":["n"],"data":null,"included":[2],"next":"?p=3"}"#,
        r#"{"columns":["n"], "data":[12345678901234567890123, 0.10]}"#,
    ];
    let (reply, _) = walk(&[], pages.map(|page| Answer::typed(JSON, page))).await;
    let wanted = r#"{"count":3,"columns":["n"],"data":[0.10,12345678901234567890123,0.10],"included":[1,2]}"#;
    assert_eq!(reply.text(), Some(wanted));
}

#[tokio::test]
async fn pages_without_a_list_are_kept_apart() {
    let (reply, _) =
        walk(&[], [linked(json!({"a": 1}), "?p=2"), Answer::json(&json!({"a": 2}))]).await;
    assert_eq!(body(&reply), json!([{"a": 1}, {"a": 2}]));

    let first = Answer::typed("text/csv", "1,2").with_header("Link", "<?p=2>; rel=next");
    let (reply, _) = walk(&[], [first, Answer::typed("text/csv", "3,4\n")]).await;
    assert_eq!(reply.text(), Some("1,2\n3,4\n"));
}

#[tokio::test]
async fn what_remains_is_told_with_the_arguments_that_get_it() {
    let first = linked(json!([1]), "?limit=1&page=2").with_header("X-Total-Count", "7");
    let api = RecordingApi::start([first, linked(json!([2]), "?limit=1&page=3")]).await;
    let progress = Arc::new(Mutex::new(Vec::new()));
    let heard = Arc::clone(&progress);
    let context =
        CallContext::new().with_progress(move |read, of| heard.lock().unwrap().push((read, of)));
    let handler = provider(&api, &["page", "limit"]).into_handler();
    let reply =
        handler.call_with("list", json!({"limit": 1, "_pages": 2}), &context).await.unwrap();
    assert_eq!(body(&reply), json!([1, 2]));
    assert_holds(notes(&reply), &["Total count: 7", "More pages remain", r#"{"page":"3"}"#]);
    assert_eq!(*progress.lock().unwrap(), [(1, 2), (2, 2)]);
}

#[tokio::test]
async fn more_that_cannot_be_reached_is_told() {
    let (reply, _) = walk(&[], [Answer::json(&json!({"data": [1], "nextPageToken": "t"}))]).await;
    assert_holds(notes(&reply), &["More pages remain", "cannot follow"]);

    let (reply, _) = walk(&["page"], [Answer::json(&json!({"data": [1], "total": 9}))]).await;
    assert_holds(notes(&reply), &["Total count: 9", "More pages remain", "Set `page`"]);
}

#[tokio::test]
async fn a_lone_record_has_no_pages() {
    let record = json!({"title": "Track 1", "next": "/items?id=2", "total": 9});
    assert_eq!(notes(&reply_to(Answer::json(&record), json!({}), None).await), "");
}

#[tokio::test]
async fn a_later_failure_keeps_the_pages_before_it() {
    for (second, why) in [
        (Answer::json(&json!({"why": "expired"})).with_status(410), "expired"),
        (Answer::typed("text/html", "<p>Sign in</p>"), "same form"),
    ] {
        let (reply, _) = walk(&["p"], [linked(json!([1]), "?p=2"), second]).await;
        assert_eq!(body(&reply), json!([1]));
        assert_holds(notes(&reply), &["incomplete", "page 2", why, r#"{"p":"2"}"#]);
    }
}

#[tokio::test]
async fn a_page_that_stalls_ends_the_call_with_what_it_has() {
    let silent = Answer::status(200).after(Duration::from_secs(600));
    let api = RecordingApi::start([linked(json!([1]), "?p=2"), silent]).await;
    let provider = provider(&api, &[]).with_timeout(Duration::from_secs(3));
    let reply = provider.call("list", json!({"_pages": 9})).await.unwrap();
    assert_eq!(body(&reply), json!([1]));
    assert_holds(notes(&reply), &["page 2", "timed out"]);
}

#[tokio::test]
async fn a_loop_ends() {
    let pages = [linked(json!([1]), "?a=1&b=2"), linked(json!([2]), "?b=%32&a=1")];
    let (reply, targets) = walk(&[], pages).await;
    assert_eq!((body(&reply), targets.len()), (json!([1, 2]), 1));
    assert_holds(notes(&reply), &["already read"]);
}

#[tokio::test]
async fn a_real_parameter_named_pages_is_not_advised() {
    let api = RecordingApi::start([linked(json!([1]), "?p=2")]).await;
    let reply = provider(&api, &["_pages", "p"]).call("list", json!({})).await.unwrap();
    assert_eq!(notes(&reply), r#"More pages remain. For the next, add {"p":"2"}."#);
}

#[tokio::test]
async fn paging_stops_at_32_mib() {
    let page = Answer::typed("application/x-ndjson", vec![b'a'; 11 << 20]);
    let pages = (2..9).map(|p| page.clone().with_header("Link", &format!("<?p={p}>; rel=next")));
    let (reply, targets) = walk(&["p"], pages).await;
    assert_eq!(targets, ["/items?p=2", "/items?p=3"]);
    assert_holds(notes(&reply), &["32 MiB", r#"{"p":"4"}"#]);
}

#[tokio::test]
async fn a_later_failure_that_comes_as_a_success_is_not_the_end() {
    let sign_in = "<!doctype html><title>In</title><form></form>";
    for (media_type, first, second, why) in [
        (JSON, r#"{"data":[1]}"#, r#"{"error":"slow"}"#, "slow"),
        (JSON, r#"{"data":[1]}"#, r#"{"data":"unavailable"}"#, "unavailable"),
        (JSON, r#"{"data":[1]}"#, r#"{"data":{"id":2}}"#, "no list"),
        (JSON, r#"{"data":{"rows":[1]}}"#, r#"{"data":{"fault":"slow"}}"#, "slow"),
        (JSON, r#"{"byId":{"a":{"id":1}}}"#, r#"{"message":"slow"}"#, "slow"),
        ("text/xml", "<r><i>1</i></r>", "<r><Error>slow</Error></r>", "slow"),
        ("text/csv", "a,b\n1,2\n", sign_in, "same form"),
        ("text/csv", "a,b\n1,2\n", r#"{"error":"slow"}"#, "same form"),
        ("text/csv", "a,b\n1,2\n", "b,a\n4,3\n", "same form"),
        ("text/plain", "a\n", sign_in, "same form"),
    ] {
        let linked = Answer::typed(media_type, first).with_header("Link", "<?p=2>; rel=next");
        let (reply, _) = walk(&["p"], [linked, Answer::typed(media_type, second)]).await;
        assert_eq!(reply.text(), Some(first));
        assert_holds(notes(&reply), &["incomplete", why, r#"{"p":"2"}"#]);
    }
}

#[tokio::test]
async fn a_flag_or_a_warning_of_one_page_is_not_lost_in_joining() {
    let first = linked(json!({"data": [1], "incomplete_results": true}), "?p=2");
    let second = Answer::json(&json!({"data": [2], "incomplete_results": false}));
    let (reply, _) = walk(&[], [first, second.with_header("Warning", "299 - partial")]).await;
    assert_holds(notes(&reply), &["Of `incomplete_results`", "Warning: 299 - partial"]);
}
