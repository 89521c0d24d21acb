//! A brief or cut result is JSON, each of its values is the reply's own or is marked, and its
//! notes lead to all the rest.

use std::collections::{BTreeSet, HashSet};

use proptest::{collection::vec, prelude::*, sample::select};
use serde_json::{Map, Value, json};
use turbomcp_openapi::{Content, OpenApiHandler, OpenApiProvider};

use super::seeded;
use crate::recording_api::{Answer, RecordingApi};

/// Among them are those that a path cannot spell, and one that is kept unasked.
const NAMES: &[&str] =
    &["a", "b", "c", "data", "errors", "x.y", "p,q", "", "k[0]", "*", "é\"", "$"];
/// Those that the rules for brief lists know.
const KNOWN_NAMES: &[&str] =
    &["id", "name", "text", "userId", "links", "metadata", "status", "attributes", "values", "a,b"];
#[rustfmt::skip]
const FIELDS: &[&[&str]] = &[
    &[], &[], &[], &["*"], &["a"], &["a", "b.c"], &["data.a", "data.b"], &["*.a"], &["[1:]"],
    &["[-30:].a", "[0].b"], &["data[2:-1]"], &["data[5:].a[10:]", "data.b"], &["a[-900:]", "b[1:]"],
    &["{1:}"], &["data{2:40}.a"],
];

/// A value's outline, before its numbers and letters are chosen.
#[derive(Debug, Clone)]
enum Plan {
    Number,
    Null,
    Text(usize),
    Record(Vec<(&'static str, Plan)>),
    List(Vec<Plan>, usize),
    Map(Box<Plan>, usize),
}

fn plans() -> impl Strategy<Value = Plan> {
    let leaf = prop_oneof![
        3 => Just(Plan::Number),
        1 => Just(Plan::Null),
        3 => (0..20_usize).prop_map(Plan::Text),
        2 => (100..1500_usize).prop_map(Plan::Text),
    ];
    let record = |inner| vec((select(NAMES), inner), 1..6).prop_map(Plan::Record);
    let list = |inner| (vec(inner, 1..3), 0..60_usize).prop_map(|(it, n)| Plan::List(it, n));
    let any = leaf.prop_recursive(3, 12, 3, move |inner| {
        let map = (inner.clone(), 0..60_usize).prop_map(|(it, n)| Plan::Map(it.into(), n));
        prop_oneof![record(inner.clone()), list(inner), map]
    });
    let any = any.boxed();
    let records = list(record(any.clone()).boxed()).boxed();
    let envelope = (records.clone(), any.clone());
    let envelope = envelope.prop_map(|(data, a)| Plan::Record(vec![("data", data), ("a", a)]));
    prop_oneof![any.clone(), record(any), records, envelope]
}

/// Lists of records, bare or in an envelope.
fn lists() -> impl Strategy<Value = Plan> {
    let leaf = prop_oneof![
        Just(Plan::Number),
        Just(Plan::Null),
        (0..20_usize).prop_map(Plan::Text),
        (30..300_usize).prop_map(Plan::Text),
    ];
    let record = |inner| vec((select(KNOWN_NAMES), inner), 2..6).prop_map(Plan::Record);
    let value = leaf.prop_recursive(2, 8, 3, move |inner| {
        let list = (inner.clone(), 0..4_usize).prop_map(|(it, n)| Plan::List(vec![it], n));
        prop_oneof![record(inner), list]
    });
    let records = vec(record(value.boxed()), 1..3);
    (records, 4..16_usize, any::<bool>()).prop_map(|(records, count, is_bare)| {
        let list = Plan::List(records, count);
        if is_bare { list } else { Plan::Record(vec![("data", list), ("total", Plan::Number)]) }
    })
}

/// No number or letter occurs twice, so wherever one shows, it is known which part was reached.
fn build(plan: &Plan, used: &mut u32) -> Value {
    const MAX_USED: u32 = 8000;
    *used += 1;
    match plan {
        Plan::Null => Value::Null,
        Plan::Number => (*used).into(),
        _ if *used > MAX_USED => (*used).into(),
        Plan::Text(length) => {
            let letter = |at| {
                *used += 1;
                let plane = if used.is_multiple_of(3) { 0x20000 } else { 0x4E00 };
                if at % 7 == 3 { '\n' } else { char::from_u32(plane + *used).unwrap() }
            };
            (0..*length).map(letter).collect::<String>().into()
        }
        Plan::Record(members) => {
            members.iter().map(|(name, it)| (*name, build(it, used))).collect()
        }
        Plan::List(items, count) => {
            items.iter().cycle().take(*count).map(|it| build(it, used)).collect()
        }
        Plan::Map(it, count) => (0..*count).map(|n| (format!("k{n}"), build(it, used))).collect(),
    }
}

fn atoms(value: &Value, found: &mut BTreeSet<u64>) {
    match value {
        Value::Number(number) => found.extend(number.as_u64()),
        Value::String(text) => {
            found.extend(text.chars().filter(|c| *c >= '\u{4E00}').map(u64::from));
        }
        Value::Array(items) => items.iter().for_each(|it| atoms(it, found)),
        Value::Object(members) => members.values().for_each(|it| atoms(it, found)),
        _ => {}
    }
}

/// `shown` is `whole`, but for what its marks own up to, with the right counts.
fn assert_own_or_marked(shown: &Value, whole: &Value, is_brief: bool) {
    match (shown, whole) {
        _ if shown == whole => {}
        (Value::String(shown), Value::String(whole)) => {
            let (kept, _) = shown.split_once('…').unwrap();
            let lost = whole.strip_prefix(kept).unwrap().chars().count();
            assert_eq!(*shown, format!("{kept}…[cut: {lost} more characters]"));
        }
        (Value::Array(shown), Value::Array(whole)) => {
            let mark = json!(format!("…[cut: {} more items]", whole.len() + 1 - shown.len()));
            let kept = shown.strip_suffix(&[mark]);
            assert!(kept.is_some() || shown.len() == whole.len(), "{shown:?}");
            for (shown, whole) in kept.unwrap_or(shown).iter().zip(whole) {
                assert_own_or_marked(shown, whole, is_brief);
            }
        }
        (Value::Object(shown), Value::Object(whole)) => assert_members(shown, whole, is_brief),
        _ => panic!("{shown} stands for {whole}"),
    }
}

fn assert_members(shown: &Map<String, Value>, whole: &Map<String, Value>, is_brief: bool) {
    let mark = shown.get("…").and_then(Value::as_str);
    let lost = whole.len() + usize::from(mark.is_some()) - shown.len();
    let is_brief = is_brief || mark == Some("brief");
    if !is_brief {
        assert_eq!(mark, (lost > 0).then(|| format!("[cut: {lost} more members]")).as_deref());
    }
    for (name, value) in shown.iter().filter(|(name, _)| *name != "…") {
        assert_own_or_marked(value, &whole[name], is_brief);
    }
}

fn block_on<T>(future: impl Future<Output = T>) -> T {
    tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap().block_on(future)
}

fn handler(api: &RecordingApi, budget: Option<usize>) -> OpenApiHandler {
    let paths = json!({"/x": {"get": {"operationId": "read"}}});
    let document = json!({"openapi": "3.0.3", "info": {"title": "T"}, "paths": paths});
    OpenApiProvider::from_string(&document.to_string())
        .and_then(|provider| provider.with_base_url(&api.origin()))
        .and_then(|provider| provider.with_allowed_host(&api.host()))
        .unwrap()
        .with_result_budget(budget)
        .into_handler()
}

async fn read(handler: &OpenApiHandler, fields: &[String]) -> (Value, String) {
    let reply = handler.call("read", json!({"_fields": fields})).await.unwrap();
    let notes = if let Some(Content::Text(notes)) = reply.content.get(1) { notes } else { "" };
    (serde_json::from_str(reply.text().unwrap()).unwrap(), notes.to_owned())
}

/// Each `_fields` that the notes advise.
fn advised(notes: &str) -> Vec<Vec<String>> {
    let list = |text| serde_json::Deserializer::from_str(text).into_iter().next().unwrap().unwrap();
    let mut all: Vec<_> = notes.split("the rest: `_fields: ").skip(1).map(list).collect();
    all.extend(notes.contains(r#"["*"]"#).then(|| vec!["*".to_owned()]));
    all
}

/// Returns whether a result was brief.
async fn follow_the_notes(
    sent: &Value,
    fields: Vec<String>,
    budget: usize,
    is_ascii: bool,
) -> bool {
    let escape = |unit: u16| match char::from_u32(unit.into()).filter(char::is_ascii) {
        Some(plain) => plain.to_string(),
        None => format!("\\u{unit:04x}"),
    };
    let text = sent.to_string();
    let text = if is_ascii { text.encode_utf16().map(escape).collect() } else { text };
    let api = RecordingApi::start([Answer::typed("application/json", text)]).await;
    let (limited, unlimited) = (handler(&api, Some(budget)), handler(&api, None));
    let (mut wanted, mut seen) = (BTreeSet::new(), BTreeSet::new());
    atoms(&read(&unlimited, &fields).await.0, &mut wanted);
    let (mut open, mut asked, mut was_brief) = (vec![fields], HashSet::new(), false);
    while let Some(fields) = open.pop() {
        if !asked.insert(fields.clone()) {
            continue;
        }
        let (shown, notes) = read(&limited, &fields).await;
        let whole = if fields.is_empty() { sent } else { &read(&unlimited, &fields).await.0 };
        assert!(shown.to_string().len() <= budget);
        assert_own_or_marked(&shown, whole, false);
        atoms(&shown, &mut seen);
        open.extend(advised(&notes));
        was_brief |= notes.contains("are brief");
    }
    let missed: Vec<_> = wanted.difference(&seen).take(5).collect();
    assert!(missed.is_empty(), "{missed:?} not reached by {asked:?}");
    was_brief
}

proptest! {
    #![proptest_config(seeded(40))]

    #[test]
    fn the_notes_of_a_brief_or_cut_result_lead_to_all_the_rest(
        plan in plans(),
        fields in select(FIELDS),
        budget in 2000..10_000_usize,
        is_ascii: bool,
    ) {
        let fields = fields.iter().map(|path| (*path).to_owned()).collect();
        block_on(follow_the_notes(&build(&plan, &mut 0), fields, budget, is_ascii));
    }
}

proptest! {
    #![proptest_config(seeded(20))]

    #[test]
    fn a_brief_list_is_marked_and_its_notes_lead_to_all_the_rest(
        plan in lists(),
        budget in 4000..20_000_usize,
    ) {
        let sent = build(&plan, &mut 0);
        prop_assume!(block_on(follow_the_notes(&sent, Vec::new(), budget, false)));
    }
}
