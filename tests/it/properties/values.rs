//! Random text and JSON, rich in what parsers and URLs treat specially.

use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::select;
use serde_json::{Value, json};

#[rustfmt::skip]
const PIECES: &[&str] = &[
    "a", "1", ".", "..", "/", "//", "\\", "%", "%2e", "%2E%2e", "%2f", "%5c", "%00", "%25", "%ff",
    "?", "#", "&", "=", ";", ",", ":", "@", " ", "+", "\t", "\r\n", "\n", "\0", "\"", "'", "[", "]",
    "{", "}", "{id}", "é", "\u{2028}", "\u{ff0f}", "😀", "~1", "admin", "other.test", "http://",
    "\r\nX-Added: 1", "; added=1", "&added=1", "null", "true", "-1e999",
];

pub fn text() -> impl Strategy<Value = String> + Clone {
    prop_oneof![
        8 => vec(select(PIECES), 0..5).prop_map(|pieces| pieces.concat()),
        1 => any::<String>(),
    ]
}

/// Any JSON value whose keys and strings come from `words`.
pub fn json(words: impl Strategy<Value = String> + Clone + 'static) -> BoxedStrategy<Value> {
    let numbers = [json!(0), json!(-1), json!(0.5), json!(u64::MAX), json!(i64::MIN), json!(1e308)];
    let leaf = prop_oneof![
        1 => Just(Value::Null),
        1 => any::<bool>().prop_map(Value::from),
        1 => select(numbers.to_vec()),
        5 => words.clone().prop_map(Value::from),
    ];
    leaf.prop_recursive(4, 24, 4, move |inner| {
        prop_oneof![
            vec(inner.clone(), 0..4).prop_map(Value::from),
            vec((words.clone(), inner), 0..4).prop_map(Value::from_iter),
        ]
    })
    .boxed()
}
