//! Converts a value that came in the wrong JSON type, where it can mean only one thing.

use serde_json::{Number, Value};

use super::Types;

/// Above this, a 64-bit float no longer tells neighbouring integers apart.
const MAX_EXACT: f64 = 9_007_199_254_740_992.0;

/// A longer text is not read as a number, so that trying it against many types stays cheap.
const MAX_NUMBER_BYTES: usize = 1000;

/// The value as it is if `types` admits it, or else as another scalar that says the same.
pub(super) fn scalar(value: Value, types: Types) -> Option<Value> {
    if types.admits(&value) { Some(value) } else { other_scalar(&value, types) }
}

/// Whether a text starts as JSON does, or as its Python look-alike. `[WIP] Fix` does not.
pub(crate) fn is_meant_as_json(text: &str) -> bool {
    let inside = text.trim_start().strip_prefix(['[', '{']);
    inside.is_some_and(|inside| inside.trim_start().starts_with(['"', '\'', '{', '[']))
}

/// Another scalar that says the same, of a type that `types` admits.
pub(super) fn other_scalar(value: &Value, types: Types) -> Option<Value> {
    let read = match value {
        Value::Number(number) if is_rounded(number) => return None,
        Value::Number(_) | Value::Bool(_) => Value::String(value.to_string()),
        Value::String(text) if text.eq_ignore_ascii_case("true") => Value::Bool(true),
        Value::String(text) if text.eq_ignore_ascii_case("false") => Value::Bool(false),
        Value::String(text) => Value::Number(number(text)?),
        _ => return None,
    };
    types.admits(&read).then_some(read)
}

/// The number that `text` spells, unless digits would be lost.
fn number(text: &str) -> Option<Number> {
    let number: Number = (text.len() <= MAX_NUMBER_BYTES).then(|| text.trim().parse().ok())??;
    let digits = text.trim_matches(['0', '.', '-']).bytes().filter(u8::is_ascii_digit).count();
    (!number.is_f64() || (digits <= 17 && !is_rounded(&number))).then_some(number)
}

/// Whether a number may have lost digits when its JSON was parsed.
pub(super) fn is_rounded(number: &Number) -> bool {
    number.is_f64() && number.as_f64().is_some_and(|n| n.abs() > MAX_EXACT)
}

/// Whether a float uses all the digits that it has, so that it may have been given with more.
pub(super) fn is_long(number: &Number) -> bool {
    let text = number.to_string();
    let mantissa = text.split(['e', 'E']).next().unwrap_or_default().trim_end_matches(['0', '.']);
    mantissa.bytes().filter(u8::is_ascii_digit).count() > 15
}

/// The first number in a value that was probably an integer with more digits than it has now.
pub(crate) fn first_rounded(value: &Value) -> Option<&Number> {
    match value {
        Value::Number(number) => Some(number).filter(|n| is_rounded(n) && is_long(n)),
        Value::Array(items) => items.iter().find_map(first_rounded),
        Value::Object(members) => members.values().find_map(first_rounded),
        _ => None,
    }
}

/// `5.0` as `5`, which is what an API that wants an integer can parse.
pub(super) fn whole(number: &Number) -> Option<Value> {
    let float = number.as_f64().filter(|_| number.is_f64() && !is_rounded(number))?;
    Some((float as i64).into())
}

/// Whether `text` spells a number of these types, however many digits it has.
pub(super) fn spells_number(text: &str, types: Types) -> bool {
    let is_whole = text.trim_start_matches('-').bytes().all(|byte| byte.is_ascii_digit());
    text.parse::<Number>().is_ok()
        && types.has(if is_whole { Types::INTEGER } else { Types::NUMBER })
}
