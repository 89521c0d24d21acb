//! Brief lists: which replies are brief, and what each record keeps.

use serde_json::{Value, json};
use turbomcp_openapi::{Lists, OpenApiProvider, Reply};

use super::{JSON, assert_holds, body, notes, provider_of};
use crate::recording_api::{Answer, RecordingApi};

const BUDGET: Option<usize> = Some(48_000);

/// An API that is documented under `https://example.com/api`.
fn provider(api: &RecordingApi) -> OpenApiProvider {
    let id = json!([{"name": "id", "in": "path", "schema": {}}]);
    let own_fields = json!([{"name": "_fields", "in": "query", "schema": {}}]);
    let document = json!({
        "info": {"title": "Shop", "version": "1"},
        "servers": [{"url": "https://example.com/api"}],
        "paths": {
            "/orders": {"get": {"operationId": "list"}, "post": {"operationId": "create"}},
            "/orders/{id}": {"get": {"operationId": "get", "parameters": id}},
            "/rules": {"get": {"operationId": "rules"}, "put": {"operationId": "setRules"}},
            "/posts": {"get": {"operationId": "posts", "parameters": own_fields}},
        },
    });
    provider_of(api, document).with_result_budget(BUDGET)
}

async fn call(name: &str, reply: &str) -> Reply {
    let api = RecordingApi::start([Answer::typed(JSON, reply.to_owned())]).await;
    let arguments = if name == "get" { json!({"id": "7"}) } else { json!({}) };
    provider(&api).call(name, arguments).await.unwrap()
}

/// A record that is large enough to be trimmed, and sure to lose its last member.
fn padded(mut record: Value) -> Value {
    record["history"] = json!(vec![1_000_000; 60]);
    record
}

fn records() -> Value {
    json!(vec![padded(json!({"id": 1, "title": "Tea"})); 20])
}

/// What a list of twenty such records shows of one.
async fn brief(record: Value) -> Value {
    let reply = call("list", &json!(vec![padded(record); 20]).to_string()).await;
    let mut shown = body(&reply)[19].take();
    assert_eq!(shown.as_object_mut().unwrap().remove("…"), Some(json!("brief")));
    shown
}

#[tokio::test]
async fn empty_values_go_but_items_keep_their_positions() {
    let kept = json!({"id": 1, "paid": false, "count": 0, "row": [null, "", 3]});
    let mut record = kept.clone();
    for (name, empty) in [("a", json!(null)), ("b", json!("")), ("c", json!({"d": [], "e": {}}))] {
        record[name] = empty;
    }
    assert_eq!(brief(record).await, kept);
}

#[tokio::test]
async fn only_links_to_the_api_and_templates_go() {
    let kept = json!({
        "id": "https://example.com/api/orders/1",
        "file": "/api/orders.rs",
        "page": "https://example.com/orders/1",
        "hook": "https://example.com.example.org/api/1",
        "download_url": "https://example.com/api/orders/1.pdf",
        "text": "https://example.com/api/orders is down",
        "target": "https://example.org/in?user={{user}}",
    });
    let mut record = kept.clone();
    record["url"] = json!("http://example.com/api/orders/1");
    record["search"] = json!("https://example.org/find{?q}");
    record["links"] = json!([{"rel": "lines", "href": "https://example.com/api/orders/1/lines"}]);
    record["_links"] = json!({"self": "/api/orders/1"});
    assert_eq!(brief(record).await, kept);
}

#[tokio::test]
async fn a_record_without_an_id_keeps_its_own_link() {
    let link = json!({"href": "https://example.com/api/orders/1"});
    let shown = brief(json!({"name": "Tea", "_links": {"self": link, "lines": link}})).await;
    assert_eq!(shown["_links"], json!({"self": link, "…": "brief"}));
}

#[tokio::test]
async fn an_entity_keeps_its_id_its_name_and_its_amounts() {
    let lines = json!([{"id": 2, "name": "Tea", "quantity": 3, "colour": "green"}]);
    let shown = brief(json!({"id": 1, "lines": lines})).await;
    assert_eq!(shown["lines"], json!([{"id": 2, "name": "Tea", "quantity": 3}]));
}

#[tokio::test]
async fn a_large_object_keeps_what_is_essential_and_is_marked() {
    let mut kept =
        json!({"message": "Fix", "author": {"name": "A"}, "sealed": "2025-03-04", "n": 3});
    let mut commit = kept.clone();
    commit["signature"] = json!("f".repeat(150));
    kept["…"] = json!("brief");
    let shown = brief(json!({"id": "1".repeat(150), "commit": commit})).await;
    assert_eq!(shown["commit"], kept);
}

#[tokio::test]
async fn the_main_part_of_a_thin_record_keeps_all_that_fits() {
    let place = padded(json!({"street": "High Street", "floor": "Top"}));
    let shown = brief(json!({"id": 1, "place": place})).await;
    assert_eq!(shown["place"], json!({"street": "High Street", "floor": "Top", "…": "brief"}));
}

#[tokio::test]
async fn a_summary_keeps_its_ids_and_small_parts_that_hold_essentials() {
    let mut kept = json!({"accountId": "a1", "team": {"name": "Core", "floor": "Top"}});
    let mut owner = padded(kept.clone());
    owner["imageId"] = json!("f".repeat(64));
    owner["style"] = json!({"bold": true, "code": false});
    kept["…"] = json!("brief");
    let shown = brief(json!({"id": 1, "title": "T".repeat(150), "owner": owner})).await;
    assert_eq!(shown["owner"], kept);
}

#[tokio::test]
async fn a_record_keeps_what_it_says_nothing_without() {
    let paragraph = json!({"type": "paragraph", "nodes": [{"text": "word ".repeat(25)}]});
    let machine = Value::from_iter((0..20).map(|n| (format!("disk{n}"), "general-purpose")));
    for (mut record, name, content) in [
        (json!({"id": "1".repeat(150)}), "document", json!(vec![paragraph; 3])),
        (json!({"reservationId": "r-1"}), "machines", json!([machine])),
        (json!({"id": "cpu", "title": "Load"}), "values", json!(vec![[1_700_000_000, 1]; 40])),
    ] {
        record[name] = content.clone();
        assert_eq!(brief(record).await[name], content);
    }
}

#[tokio::test]
async fn every_list_of_an_envelope_is_brief() {
    let sent = json!({"data": records(), "next": [{"a": null}, {}], "included": records()});
    let reply = call("list", &sent.to_string()).await;
    let list = json!(vec![json!({"id": 1, "title": "Tea", "…": "brief"}); 20]);
    assert_eq!(body(&reply), json!({"data": list, "next": sent["next"], "included": list}));
    assert!(notes(&reply).contains("data.history, included.history."), "{}", notes(&reply));
}

#[tokio::test]
async fn sections_and_payloads_keep_their_small_values() {
    let small = json!({"id": 1, "name": "Tea", "colour": "green"});
    let mut marked = small.clone();
    marked["…"] = json!("brief");
    for name in ["metadata", "spec", "attributes", "fields", "_source", "track"] {
        let shown = brief(json!({"score": 1, name: padded(small.clone())})).await;
        assert_eq!(shown[name], marked, "{name}");
    }
}

#[tokio::test]
async fn long_texts_share_their_bytes_and_references_stay_whole() {
    let (id, link) = ("A".repeat(400), format!("https://example.org/{}", "a".repeat(400)));
    let record = json!({"id": id, "file": link, "text": "東\n".repeat(1000)});
    for (count, characters) in [(2, 1500), (30, 150)] {
        let shown = body(&call("list", &json!(vec![&record; count]).to_string()).await)[1].take();
        let (kept, cut) = ("東\n".repeat(characters / 2), 2000 - characters);
        let text = format!("{kept}…[cut: {cut} more characters]");
        assert_eq!(shown, json!({"id": id, "file": link, "text": text, "…": "brief"}));
    }
}

#[tokio::test]
async fn the_envelope_and_every_digit_stay_and_the_note_names_what_went() {
    let record = format!(r#"{{"id":12345678901234567890123,"price":1.10,"log":{:?}}}"#, [1000; 99]);
    let list = |record: &str| {
        format!(r#"{{"errors":[],"page":{{"rows":[{}],"next":null}}}}"#, [record; 10].join(","))
    };
    let reply = call("list", &list(&record)).await;
    let shown = list(r#"{"id":12345678901234567890123,"price":1.10,"…":"brief"}"#);
    assert_eq!(reply.text().unwrap(), shown);
    assert!(notes(&reply).contains("links to the API, page.rows.log."), "{}", notes(&reply));
}

#[tokio::test]
async fn a_list_is_told_from_a_record_that_holds_one() {
    for (name, reply, is_brief) in [
        ("list", json!({"total": 20, "data": records()}), true),
        ("list", json!({"id": "request-1", "orders": records()}), true),
        ("get", json!({"next_page": 2, "results": records()}), true),
        ("get", json!({"pagelen": 20, "values": records()}), true),
        ("list", json!({"id": "search-1", "resourceType": "Bundle", "entry": records()}), true),
        ("list", json!({"tracks": {"items": records()}, "albums": {"items": records()}}), true),
        ("get", json!({"id": 1, "type": "list", "cards": records()}), false),
        ("list", json!({"RequestId": "a", "Orders": {"Items": records()}}), true),
        ("list", json!({"data": {"shop": {"orders": {"nodes": records()}}}}), true),
        ("list", json!({"number": 0, "content": records()}), true),
        ("list", json!({"number": "INV-1", "lines": records()}), false),
        ("list", json!({"orderId": 1, "lines": records()}), false),
        ("list", json!({"id": 1, "lines": records()}), false),
        ("list", json!({"order": {"title": "Tea", "lines": records()}}), false),
        ("list", json!({"metadata": {"name": "a"}, "spec": {"rules": records()}}), false),
        ("list", json!({"data": {"id": 1}, "included": records()}), false),
        ("list", json!({"errors": records()}), false),
        ("get", json!({"customer": 4, "items": records()}), false),
        ("list", json!(vec![json!({"cells": vec![1_000_000; 60]}); 20]), false),
    ] {
        let shown = body(&call(name, &reply.to_string()).await);
        assert_eq!(shown != reply, is_brief, "{name}: {reply}");
    }
}

#[tokio::test]
async fn a_list_is_whole_where_it_is_written_back_or_cannot_be_asked_for_again() {
    for name in ["create", "rules", "posts"] {
        assert_eq!(body(&call(name, &records().to_string()).await), records(), "{name}");
    }
}

#[tokio::test]
async fn a_list_is_whole_by_the_option_or_without_a_budget() {
    let api = RecordingApi::start([Answer::json(&records())]).await;
    for whole in [provider(&api).with_lists(Lists::Whole), provider(&api).with_result_budget(None)]
    {
        assert_eq!(body(&whole.call("list", json!({})).await.unwrap()), records());
    }
}

#[tokio::test]
async fn very_deep_and_very_wide_values_are_left_out() {
    let deep = (0..100).fold(json!(1), |inner, _| json!({"name": [inner]}));
    let wide = |n| Value::from_iter((0..3000).map(|key| (format!("{n}-{key}"), key)));
    let list: Vec<_> = (0..5).map(|n| json!({"id": n, "deep": [deep], "wide": wide(n)})).collect();
    let reply = call("list", &json!(list).to_string()).await;
    assert_eq!(body(&reply)[4], json!({"id": 4, "…": "brief"}));
}

#[tokio::test]
async fn a_key_that_is_data_and_the_words_of_an_error_stay() {
    let error = json!({"id": "e1", "name": "TypeError", "message": "x is undefined"});
    let record =
        json!({"id": 1, "ports": {"80/tcp": {}}, "labels": {"a.io/b": ""}, "error": error});
    assert_eq!(brief(record.clone()).await, record);
}

#[tokio::test]
async fn a_long_series_keeps_its_first_points_and_counts_the_others_under_any_budget() {
    let points: Vec<_> = (0..2000).map(|n| json!([n, "0.5"])).collect();
    let sent = json!(vec![json!({"id": "cpu", "title": "Load", "values": points}); 2]);
    let api = RecordingApi::start([Answer::json(&sent)]).await;
    for budget in [48_000, 3000] {
        let reply = provider(&api).with_result_budget(Some(budget)).call("list", json!({})).await;
        let mut shown = body(&reply.unwrap())[0]["values"].as_array().unwrap().clone();
        let mark = shown.pop().unwrap();
        assert!(shown.len() > 50 && points.starts_with(&shown), "{shown:?}");
        assert_eq!(mark, format!("…[cut: {} more items]", points.len() - shown.len()));
    }
}

#[tokio::test]
async fn one_large_value_does_not_take_the_small_ones_of_its_name_along() {
    let record = |current| json!({"id": 1, "title": "T".repeat(190), "more": "M".repeat(190), "current": current});
    let mut sent = vec![record(json!("on")); 20];
    sent[0] = record(json!(vec!["a long host name"; 300]));
    let shown = body(&call("list", &json!(sent).to_string()).await);
    assert_eq!((shown[0].get("current"), &shown[1]), (None, &sent[1]));
}

#[tokio::test]
async fn the_rest_of_a_brief_record_is_not_given_by_a_members_position() {
    let sent = json!(vec![json!({"gone": null, "id": 1, "a,b": "x".repeat(9000)}); 2]);
    let api = RecordingApi::start([Answer::json(&sent)]).await;
    let reply =
        provider(&api).with_result_budget(Some(3000)).call("list", json!({})).await.unwrap();
    assert_holds(notes(&reply), &[r#"of `[0].a,b` (the rest: `_fields: ["[0]"]`)"#]);
}
