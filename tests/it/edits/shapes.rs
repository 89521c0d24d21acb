//! Edits of records with arrays, envelopes and unions.

use turbomcp_openapi::{RouteMapping, RouteRule};

use super::*;

/// An API whose `get` and `put` share these query parameters, and whose `put` takes this `body`.
fn taking(api: &RecordingApi, body: Value, parameters: &[&str]) -> OpenApiProvider {
    let parameters: Vec<_> =
        parameters.iter().map(|it| json!({"name": it, "in": "query"})).collect();
    let body = json!({"content": {"application/json": {"schema": body}}});
    let document = json!({"openapi": "3.1.0", "paths": {"/r": {
        "parameters": parameters,
        "get": {"operationId": "get"},
        "put": {"operationId": "put", "requestBody": body},
    }}});
    let provider = OpenApiProvider::from_string(&document.to_string()).unwrap();
    provider.with_base_url(&api.origin()).unwrap().with_allowed_host(&api.host()).unwrap()
}

async fn put(provider: OpenApiProvider, steps: &Value) -> Result<String, String> {
    let result = call(provider, "put", json!({"_edit": steps})).await;
    result.map(|reply| all_text(&reply)).map_err(|failure| failure.message)
}

/// Edits `read`, whose `ssn` is redacted, at an API that answers the write with `reply`.
async fn answered(read: &Value, steps: &Value, reply: &Value) -> Result<String, String> {
    let api = RecordingApi::start([Answer::json(read), Answer::json(reply)]).await;
    let routes = RouteMapping::new().add_rule(RouteRule::default().redact(["ssn"]));
    put(taking(&api, json!({}), &[]).with_route_mapping(routes), steps).await
}

fn add(path: &str, value: impl Into<Value>) -> Value {
    json!({"op": "add", "path": path, "value": value.into()})
}

fn remove(path: &str) -> Value {
    json!({"op": "remove", "path": path})
}

#[tokio::test]
async fn no_projection_reaches_the_read() {
    let names =
        ["attributes", "excludedAttributes", "opt_fields", "Fields", "read_mask", "field_id"];
    let api = holding(r#"{"a":1}"#).await;
    let mut arguments = json!({"_edit": replace("/a", 2)});
    names.iter().for_each(|name| arguments[name] = "a".into());
    call(taking(&api, json!({}), &names), "put", arguments).await.unwrap();
    assert_eq!(api.targets()[0], "/r?field_id=a");
}

#[tokio::test]
async fn what_asks_for_more_of_the_record_reaches_the_read() {
    let api = holding(r#"{"a":1}"#).await;
    let arguments = json!({"_edit": replace("/a", 2), "include": "tags", "withFields": true});
    call(taking(&api, json!({}), &["include", "withFields"]), "put", arguments).await.unwrap();
    assert_eq!(api.targets()[0], "/r?include=tags&withFields=true");
}

#[tokio::test]
async fn an_api_may_change_the_other_items_to_suit_the_edited_one() {
    let list = |[a, b]: [bool; 2]| json!({"p": [{"n": "a", "main": a}, {"n": "b", "main": b}]});
    let step = replace("/p/1/main", true);
    answered(&list([true, false]), &step, &list([false, true])).await.unwrap();
}

#[tokio::test]
async fn an_ignored_change_is_found_beside_others_in_its_array() {
    let item = |title, rev| json!({"title": title, "rev": rev, "ssn": "123-45"});
    let read = json!({"p": [item("a", 1), item("b", 1)]});
    let rename = replace("/p/0/title", "x");
    let bumped = json!([item("a", 2), item("b", 2)]);
    for (steps, kept, place) in [
        (json!([rename]), read["p"].clone(), "`/p/0/title`."),
        (json!([rename]), json!([item("b", 2), item("a", 2)]), "`/p/0/title`."),
        (json!([rename, replace("/p/0/rev", 2)]), json!([item("a", 2), item("b", 1)]), "title`."),
        (json!([rename, replace("/p/1/title", "y")]), json!([item("x", 1), item("b", 1)]), "/*/"),
        (
            json!([rename, add("/p/0", item("c", 1))]),
            json!([item("c", 1), bumped[0], bumped[1]]),
            "title`.",
        ),
        (json!([replace("/p/0", item("x", 1))]), bumped.clone(), "`/p/*/title`"),
        (json!([add("/p/-", item("c", 1))]), bumped.clone(), "`/p/-`."),
        (json!([add("/p/0/note", "n")]), bumped.clone(), "`/p/0/note`."),
        (json!([remove("/p/0")]), bumped.clone(), "`/p/0`."),
        (json!([remove("/p/0/title")]), bumped.clone(), "`/p/0/title`."),
    ] {
        let outcome = answered(&read, &steps, &json!({"p": kept})).await;
        assert_says(&outcome.expect_err(&steps.to_string()), place);
    }
}

#[tokio::test]
async fn an_api_may_sort_normalise_and_fill_in_the_items() {
    let port = |id, port, kind| json!({"id": id, "port": port, "kind": kind, "ssn": "123-45"});
    let (a, b) = (port(1, 80, "TCP"), port(2, 90, "TCP"));
    let (read, udp) = (json!({"p": [a, b], "tags": ["a"]}), replace("/p/0/kind", "udp"));
    for (steps, kept) in [
        (json!([udp]), json!([b, port(1, 80, "UDP")])),
        (
            json!([udp, add("/p/-", json!({"port": 1}))]),
            json!([port(1, 80, "UDP"), b, port(3, 1, "TCP")]),
        ),
        (json!([replace("/p/0", json!({"port": 81}))]), json!([port(1, 81, "TCP"), b])),
        (
            json!([replace("/p", json!([{"port": 80}, {"port": 91}]))]),
            json!([a, port(2, 91, "TCP")]),
        ),
        (json!([remove("/p/0")]), json!([port(1, 90, "TCP")])),
        (json!([replace("/p/0/port", 0)]), json!([port(1, 3000, "TCP"), b])),
        (json!([replace("/p/0/ssn", "999-99")]), json!([a, b])),
        (json!([add("/p/0/hidden", false)]), json!([a, b])),
        (json!([replace("/tags", json!([{"name": "a"}, {"name": "b"}]))]), json!([a, b])),
    ] {
        let outcome = answered(&read, &steps, &json!({"p": kept, "tags": ["a", "b"]})).await;
        assert!(outcome.is_ok(), "{steps}: {outcome:?}");
    }
}

#[tokio::test]
async fn a_null_and_another_envelope_do_not_hide_an_ignored_change() {
    let (old, new) = (json!({"id": 1, "a": 1}), json!({"id": 1, "a": 2}));
    let null = answered(&old, &add("/b", "x"), &json!({"id": 1, "a": 1, "b": null})).await;
    assert_says(&null.unwrap_err(), "`/b`");
    let linked = json!({"data": old, "links": {}});
    for (read, path, is_wrapped) in
        [(&linked, "/data/a", true), (&linked, "/data/a", false), (&old, "/a", true)]
    {
        let reply = |it: &Value| if is_wrapped { json!({"data": it}) } else { it.clone() };
        let step = replace(path, 2);
        assert_says(&answered(read, &step, &reply(&old)).await.unwrap_err(), path);
        assert!(!answered(read, &step, &reply(&new)).await.unwrap().contains("has kept"));
    }
}

#[tokio::test]
async fn a_put_needs_the_required_members_of_each_object() {
    let user = json!({"required": ["a", "pw"], "properties": {"a": {}, "pw": {}}});
    let other = json!({"required": ["a"], "properties": {"a": {}}});
    for (body, read, at, is_refused) in [
        (json!({"anyOf": [user, {"type": "null"}]}), r#"{"a":1}"#, "", true),
        (json!({"oneOf": [user]}), r#"{"a":1}"#, "", true),
        (json!({"properties": {"user": user}}), r#"{"user":{"a":1}}"#, "/user", true),
        (json!({"type": "array", "items": user}), r#"[{"a":1}]"#, "/0", true),
        (json!({"anyOf": [user, other]}), r#"{"a":1}"#, "", false),
        (json!({"properties": {"a": {}, "user": user}}), r#"{"a":1,"user":null}"#, "", false),
        (json!({"properties": {"a": {}, "user": user}}), r#"{"a":1,"user":{}}"#, "", false),
    ] {
        let api = holding(read).await;
        let outcome = put(taking(&api, body, &[]), &replace(&format!("{at}/a"), 2)).await;
        let names_it = outcome.is_err_and(|it| it.contains(&format!("`{at}/pw` is required")));
        assert_eq!((names_it, writes(&api).is_empty()), (is_refused, is_refused), "{read}");
    }
}

#[tokio::test]
async fn replaced_copied_and_moved_values_are_checked_and_shown_as_they_are_sent() {
    let item = json!({"properties": {"id": {"readOnly": true}, "n": {"type": "string"}}});
    let body = json!({"properties": {"l": {"items": item}, "a": {"type": "integer"}, "b": {}}});
    let api = holding(r#"{"l":[{"id":1,"n":"x"},{"id":2,"n":null}],"a":1,"b":"x"}"#).await;
    let from = |op, from, path| json!({"op": op, "from": from, "path": path});
    for (step, words) in [
        (replace("/l/0", json!({"id": 3, "n": "y"})), "`id` in `/l/0` is read-only"),
        (from("copy", "/b", "/a"), "integer"),
        (from("move", "/b", "/a"), "integer"),
    ] {
        assert_says(&put(taking(&api, body.clone(), &[]), &step).await.unwrap_err(), words);
    }
    assert!(writes(&api).is_empty());
    for step in [
        replace("/l/0", json!({"id": 1, "n": "y"})),
        add("/l/-", json!({"id": 3, "n": "y"})),
        from("move", "/l/1", "/l/0"),
    ] {
        let shown = put(taking(&api, body.clone(), &[]), &step).await.unwrap();
        assert!(shown.contains(r#""new":{"n":"#) && !shown.contains(r#""id""#), "{shown}");
    }
}
