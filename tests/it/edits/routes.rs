//! A route's `redact`, `fields` and `roles`, as edits and waits meet them.

use turbomcp_openapi::{CallErrorKind, RouteMapping, RouteRule};

use super::*;

const PERSON: &str = r#"{"title":"a","ssn":"123-45","kids":[{"ssn":678901,"age":3}]}"#;

fn ruled(api: &RecordingApi, rule: RouteRule) -> OpenApiProvider {
    provider(api).with_route_mapping(RouteMapping::new().add_rule(rule))
}

fn redacting(api: &RecordingApi) -> OpenApiProvider {
    ruled(api, RouteRule::default().operations(["getOpen"]).redact(["ssn", "kids.ssn"]))
}

#[tokio::test]
async fn a_redacted_value_goes_back_untouched_and_cannot_be_probed() {
    let api = holding(PERSON).await;
    for step in [
        json!({"op": "copy", "from": "/kids", "path": "/title"}),
        json!({"op": "move", "from": "/ssn", "path": "/title"}),
        json!({"op": "test", "path": "/kids/0/ssn", "value": 678_901}),
        json!({"op": "replace_text", "path": "/ssn", "old": "123", "new": "1"}),
    ] {
        let refusal = call(redacting(&api), "putOpen", json!({"_edit": step})).await.unwrap_err();
        assert_says(&refusal.message, "holds a masked value");
    }
    let guess = json!({"_until": {"ssn": "123-45"}, "_wait": 0.01});
    assert!(call(redacting(&api), "getOpen", guess).await.unwrap().is_unmet());

    call(redacting(&api), "putOpen", json!({"_edit": replace("/kids/0/age", 4)})).await.unwrap();
    assert_eq!(writes(&api), [PERSON.replace(r#""age":3"#, r#""age":4"#)]);
    // A right guess is answered like a wrong one.
    let mut answers = Vec::new();
    for guess in ["123-45", "999-99"] {
        let reply =
            call(redacting(&api), "putOpen", json!({"_edit": replace("/ssn", guess)})).await;
        answers.push(all_text(&reply.unwrap()).replace(guess, "GUESS"));
    }
    assert_eq!(answers[0], answers[1]);
}

#[tokio::test]
async fn fields_apply_to_neither() {
    let api = holding(PERSON).await;
    let narrowed = || ruled(&api, RouteRule::default().pattern("/open").unwrap().fields(["title"]));
    let reply = call(narrowed(), "putOpen", json!({"_edit": replace("/kids/0/age", 4)})).await;
    assert_says(reply.unwrap().text().unwrap(), r#""old":3,"new":4"#);
    assert_says(&writes(&api)[0], "123-45");
    let reply = call(narrowed(), "getOpen", json!({"_until": {"kids.age": 3}})).await;
    assert_eq!(reply.unwrap().text(), Some(PERSON));
}

#[tokio::test]
async fn an_edit_needs_the_role_of_its_read() {
    let api = holding(NOTE).await;
    let handler =
        ruled(&api, RouteRule::default().operations(["get"]).roles(["staff"])).into_handler();
    let (arguments, context) = (edit(replace("/title", "New")), CallContext::new());
    let guest = handler.for_roles(&["guest"]).call_with("put", arguments.clone(), &context).await;
    assert_eq!((guest.unwrap_err().kind(), api.requests().len()), (CallErrorKind::Denied, 0));
    handler.for_roles(&["staff"]).call_with("put", arguments, &context).await.unwrap();
}

#[tokio::test]
async fn a_redacted_value_does_not_come_back_in_the_writes_reply() {
    for fields in [json!(["*"]), Value::Null] {
        let echo = record(r#"{"stored":"123-45"}"#);
        let api = RecordingApi::start([record(PERSON), echo]).await;
        let arguments = json!({"_edit": replace("/title", "b"), "_fields": fields});
        let reply = call(redacting(&api), "putOpen", arguments).await.unwrap();
        assert_says(reply.text().unwrap(), r#"{"stored":"REDACTED"#);
    }
}

#[tokio::test]
async fn a_redacted_value_is_hidden_however_its_path_and_the_reply_are_written() {
    let tickets = || record(r#"{"tickets":[{"ssn":"SECRET"}]}"#);
    let error = |json| record(json).with_status(400);
    let utf16 = r#"{"ssn":"SECRET"}"#.encode_utf16().flat_map(u16::to_le_bytes);
    let mislabelled = Answer::typed("text/plain; charset=utf-16le", "ssn: SECRET!");
    for (path, answer, words) in [
        ("tickets.*.ssn", tickets(), r#"[{"ssn":"REDACTED"#),
        ("tickets.0.ssn", tickets(), r#"[{"ssn":"REDACTED"#),
        ("tickets/ssn", tickets(), r#"[{"ssn":"REDACTED"#),
        ("*.ssn", record(r#"[{"ssn":"SECRET"}]"#), r#"[{"ssn":"REDACTED"#),
        ("ssns.*", record(r#"{"ssns":["SECRET"],"a":1}"#), r#"","a":1}"#),
        ("ssn", record(r#"{"copy":"{'ssn': 'SECRET'}"}"#), r#"{"copy":"REDACTED"#),
        ("ssn", error(r#"{"detail":"bad {'ssn': 'SECRET'}"}"#), "REDACTED"),
        ("ssn", error(r#"["Key (ssn)=(SECRET) exists","ssn is taken"]"#), "ssn is taken"),
        (
            "ssn",
            Answer::typed("application/json", Vec::from_iter(utf16)).with_status(400),
            "withheld",
        ),
        ("ssn", mislabelled.with_status(400), "withheld"),
    ] {
        let api = RecordingApi::start([answer]).await;
        let provider = ruled(&api, RouteRule::default().operations(["getOpen"]).redact([path]));
        provider.verify_settings().unwrap();
        let result = call(provider, "getOpen", json!({})).await;
        let text = result.map_or_else(|failure| failure.message, |reply| all_text(&reply));
        assert!(text.contains(words) && !text.contains("SECRET"), "{path}: {text}");
    }
}
