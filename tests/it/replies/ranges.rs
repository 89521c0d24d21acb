//! Indexes and ranges in `_fields`, and the rest of a result that was cut.

use super::*;

async fn select(answer: Answer, fields: &[&str], budget: Option<usize>) -> Reply {
    reply_to(answer, json!({"_fields": fields}), budget).await
}

/// The first `_fields` that the notes give for a rest.
fn rest(reply: &Reply) -> Option<Value> {
    let (_, text) = notes(reply).split_once("the rest: `_fields: ")?;
    serde_json::Deserializer::from_str(text).into_iter().next()?.ok()
}

#[tokio::test]
async fn indexes_and_ranges_are_as_in_python() {
    let cells = r#"{"c":[{"a":1,"b":2},{"a":3,"b":4},{"a":5,"b":6}]}"#;
    for (sent, fields, wanted) in [
        ("[1,2,3,4]", &["[-2:]"][..], "[3,4]"),
        ("[1,2,3,4]", &["$[1:-1]"], "[2,3]"),
        ("[1,2,3,4]", &["[-1]", "[0]"], "[1,4]"),
        ("[1,2,3,4]", &["[-9:99]"], "[1,2,3,4]"),
        ("[]", &["[3]"], "[]"),
        (cells, &["c[1].a"], r#"{"c":[{"a":3}]}"#),
        (cells, &["c.a", "c[-1]"], r#"{"c":[{"a":1},{"a":3},{"a":5,"b":6}]}"#),
        (cells, &["c[:2].b", "c[1:].a"], r#"{"c":[{"b":2},{"a":3,"b":4},{"a":5}]}"#),
        ("[[1,2],[3,4]]", &["[1]"], "[[3,4]]"),
        ("[[1,2],[3,4]]", &["[*][1]"], "[[2],[4]]"),
        (r#"["abc","def"]"#, &["[1][1:]"], r#"["ef"]"#),
        (r#"[{"t":"abc"},{"t":"d"}]"#, &["t[:2]"], r#"[{"t":"ab"},{"t":"d"}]"#),
        (r#"{"t":"a\n\ud83d\ude00\"é\u0001z"}"#, &["t[1:-1]"], r#"{"t":"\n😀\"é\u0001"}"#),
        (r#""abcdef""#, &["[1]", "[3]"], r#""bcd""#),
        (r#"{"a":1,"b":2,"c":3}"#, &["{1:}"], r#"{"b":2,"c":3}"#),
        (r#"{"s[0]":1,"f[x]":2,"z":3}"#, &["s[0]", "f[x]"], r#"{"s[0]":1,"f[x]":2}"#),
        (r#"{"errors":[1,2,3]}"#, &["errors[1:]"], r#"{"errors":[2,3]}"#),
    ] {
        let reply = select(Answer::typed(JSON, sent), fields, None).await;
        assert_eq!((reply.text().unwrap(), notes(&reply)), (wanted, ""), "{fields:?}");
    }
}

#[tokio::test]
async fn a_range_of_an_envelope_is_one_of_its_list() {
    let reply = select(Answer::json(&json!({"n": 3, "data": [1, 2, 3]})), &["[-1:]"], None).await;
    assert_eq!(body(&reply), json!({"data": [3]}));
}

#[tokio::test]
async fn a_range_past_the_end_is_told_the_length() {
    for (answer, path, length) in [
        (Answer::json(&json!({"a": [1, 2, 3]})), "a[3]", "length is 3"),
        (Answer::json(&json!({"a": "ab"})), "a[5:]", "length is 2"),
        (Answer::typed("text/plain", "é"), "[5:]", "has 1 characters"),
    ] {
        assert_holds(notes(&select(answer, &[path], None).await), &[length]);
    }
}

#[tokio::test]
async fn a_typo_after_an_index_is_told_the_nearest_field() {
    let reply = select(Answer::json(&json!({"cells": [{"id": 1}]})), &["cells[0].idd"], None);
    assert_holds(notes(&reply.await), &["did you mean `cells.id`"]);
}

#[tokio::test]
async fn a_text_has_ranges_of_characters() {
    for (sent, path, wanted) in [("héllo wörld", "[-5:]", "wörld"), ("12345", "[:2]", "12")] {
        let reply = select(Answer::typed("text/plain", sent), &[path], None).await;
        assert_eq!((reply.text().unwrap(), notes(&reply)), (wanted, ""));
    }
}

#[tokio::test]
async fn the_notes_of_a_long_text_lead_through_it() {
    let sent: String = (0..900).map(|n| format!("línea {n}\n")).collect();
    for (first, skipped) in [(json!([]), 0), (json!(["[7:]"]), 7)] {
        let (mut fields, mut read) = (Some(first), String::new());
        while let Some(asked) = fields {
            let answer = Answer::typed("text/plain", sent.clone());
            let reply = reply_to(answer, json!({"_fields": asked}), Some(2000)).await;
            read += reply.text().unwrap().split('…').next().unwrap();
            fields = rest(&reply);
        }
        assert_eq!(read, sent.chars().skip(skipped).collect::<String>());
    }
}

#[tokio::test]
async fn the_rest_of_joined_pages_keeps_the_fields_and_the_range_of_the_call() {
    let page = |ids: std::ops::Range<u32>| json!({"data": ids.map(|id| json!({"id": id, "x": 0})).collect::<Value>()});
    let api = RecordingApi::start([]).await;
    let provider = provider(&api, &["page"]).with_result_budget(Some(2000));
    let (mut fields, mut read) = (Some(json!(["data[-500:-10].id"])), Vec::new());
    while let Some(asked) = fields {
        api.script([linked(page(0..300), "?page=2"), Answer::json(&page(300..600))]);
        let reply = provider.call("list", json!({"_fields": asked, "_pages": 2})).await.unwrap();
        read.extend(
            body(&reply)["data"].as_array().unwrap().iter().filter(|it| it.is_object()).cloned(),
        );
        fields = rest(&reply);
    }
    assert_eq!(read, (100..590).map(|id| json!({"id": id})).collect::<Vec<_>>());
}

#[tokio::test]
async fn a_range_is_not_carried_to_the_next_page() {
    let reply = select(linked(json!([1, 2]), "?page=2"), &["[1:]"], None).await;
    assert_holds(notes(&reply), &["leave the range out"]);
}

#[tokio::test]
async fn long_strings_are_cut_before_items_are_dropped() {
    let cell = |n| json!({"source": "s".repeat(700), "image": "A".repeat(if n == 0 { 90_000 } else { 9 })});
    let sent = json!({"cells": (0..30).map(cell).collect::<Value>()});
    let reply = select(Answer::json(&sent), &["*"], Some(48_000)).await;
    let shown = body(&reply);
    assert_eq!(shown["cells"].as_array().unwrap()[1..], sent["cells"].as_array().unwrap()[1..]);
    let kept = shown["cells"][0]["image"].as_str().unwrap().find('…').unwrap();
    assert!(kept > 20_000);
    assert_eq!(rest(&reply), Some(json!([format!("cells[0].image[{kept}:]")])));
}

#[tokio::test]
async fn a_range_gives_whole_items_where_several_fit() {
    let sent = json!(vec![json!({"body": "w".repeat(9000)}); 20]);
    let reply = select(Answer::json(&sent), &["[6:]"], Some(48_000)).await;
    assert_eq!(body(&reply)[4], sent[0]);
    assert_eq!(rest(&reply), Some(json!(["[11:]"])));
}

#[tokio::test]
async fn a_write_is_not_told_to_repeat_itself() {
    let api = RecordingApi::start([Answer::json(&json!(vec![7; 3000]))]).await;
    let provider = provider(&api, &[]).with_result_budget(Some(2000));
    let reply = provider.call("create", json!({})).await.unwrap();
    assert_holds(notes(&reply), &["of 3000 items"]);
    assert!(!notes(&reply).contains("_fields"));
}

#[tokio::test]
async fn fields_keep_a_failure_flag_with_its_message() {
    for (sent, wanted) in [
        (r#"{"message":"no","ok":false,"a":1,"b":2}"#, r#"{"message":"no","ok":false,"a":1}"#),
        (r#"{"success":false,"a":1}"#, r#"{"success":false,"a":1}"#),
        (r#"{"ok":true,"message":"hi","a":1}"#, r#"{"a":1}"#),
        (r#"[{"ok":false,"a":1}]"#, r#"[{"a":1}]"#),
    ] {
        assert_eq!(select(Answer::typed(JSON, sent), &["a"], None).await.text(), Some(wanted));
    }
}

#[tokio::test]
async fn escapes_in_json_become_letters() {
    let kept = r#""\\u6771 \u0022 \u005c \u001b \u202e \ud83d""#;
    for (media_type, sent, wanted) in [
        (JSON, r#"{"\u6771":"\u003c\uD83D\uDE00"}"#, r#"{"東":"<😀"}"#),
        (JSON, kept, kept),
        ("application/x-ndjson", "[\"\\u6771\"]\n[1]\n", "[\"東\"]\n[1]\n"),
        ("text/plain", r#"print("\u6771")"#, r#"print("\u6771")"#),
    ] {
        assert_eq!(select(Answer::typed(media_type, sent), &[], None).await.text(), Some(wanted));
    }
}

#[tokio::test]
async fn a_name_with_a_comma_or_brackets_is_taken_as_it_is_written() {
    let sent = r#"{"row":{"Cost, net":1,"Cost":2},"tags[]":3,"a":4,"b":5}"#;
    let reply = select(Answer::typed(JSON, sent), &["row.Cost, net", "tags[]", "a, b"], None).await;
    assert_eq!(reply.text().unwrap(), r#"{"row":{"Cost, net":1},"tags[]":3,"a":4,"b":5}"#);
}

#[tokio::test]
async fn large_errors_do_not_hide_the_way_to_the_rest_of_the_data() {
    let long = |count| vec![json!({"text": "x".repeat(13_000)}); count];
    let sent = json!({"errors": long(7), "data": long(3)});
    let reply = select(Answer::json(&sent), &["data"], Some(48_000)).await;
    assert!(rest(&reply).unwrap()[0].as_str().unwrap().starts_with("data[0].text["));
    assert_holds(notes(&reply), &[r#"`errors` (the rest: `_fields: ["errors"]`)"#]);
}
