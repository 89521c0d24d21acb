//! Values, names and long texts as messages and listings show them.

use std::borrow::Cow;

use serde_json::Value;

/// The text if it has at most `limit` bytes, or else its start up to a word's end, and `…`.
pub(crate) fn shorten(text: &str, limit: usize) -> Cow<'_, str> {
    let text = text.trim();
    if text.len() <= limit {
        return text.into();
    }
    let room = limit.saturating_sub('…'.len_utf8());
    let start = (0..=room).rev().find_map(|end| text.get(..end)).unwrap_or_default();
    let words = start.rsplit_once(char::is_whitespace).map(|(words, _)| words);
    format!("{}…", words.filter(|words| words.len() > room / 2).unwrap_or(start).trim_end()).into()
}

/// A value as a message shows it.
pub(super) fn quote(value: &Value) -> String {
    match value {
        Value::Array(_) => "a list".to_owned(),
        Value::Object(_) => "an object".to_owned(),
        Value::String(text) if text.len() > 60 => Value::from(shorten(text, 60)).to_string(),
        scalar => scalar.to_string(),
    }
}

/// With `hints`, it looks for the nearest choice, which costs a comparison with each.
pub(super) fn not_a_choice(value: &Value, choices: &[Value], hints: bool) -> String {
    let near = value
        .as_str()
        .filter(|_| hints)
        .and_then(|v| nearest(v, choices.iter().filter_map(Value::as_str)));
    let hint =
        near.map(|near| format!("; did you mean {}?", Value::from(near))).unwrap_or_default();
    format!("expected {}, got {}{hint}", one_of(choices), quote(value))
}

pub(super) fn one_of(choices: &[Value]) -> String {
    const MAX_SHOWN: usize = 30;
    let shown: Vec<_> = choices.iter().take(MAX_SHOWN).map(quote).collect();
    match choices.len() {
        1 => shown.concat(),
        2..=MAX_SHOWN => format!("one of {}", shown.join(", ")),
        all => format!("one of {} and {} more", shown.join(", "), all - MAX_SHOWN),
    }
}

pub(super) fn listed(names: &[&str]) -> String {
    const MAX_SHOWN: usize = 30;
    let shown: Vec<_> = names.iter().take(MAX_SHOWN).map(|name| format!("`{name}`")).collect();
    shown.join(", ") + if names.len() > MAX_SHOWN { ", …" } else { "" }
}

/// The words for a name that is none of `known`: the nearest of them, or else all.
pub(crate) fn unknown(what: &str, name: &str, known: &[&str]) -> String {
    match nearest(name, known.iter().copied()) {
        Some(near) => format!("unknown {what}; did you mean `{near}`?"),
        None if known.is_empty() => format!("unknown {what}; there are none"),
        None => format!("unknown {what}; expected one of {}", listed(known)),
    }
}

/// The candidate that `name` is most likely a slip for.
pub(crate) fn nearest<'a>(
    name: &str,
    candidates: impl Iterator<Item = &'a str>,
) -> Option<&'a str> {
    const MAX_COMPARED: usize = 100;
    let plain = |text: &str| -> String {
        let letters = text.chars().filter(|c| c.is_alphanumeric()).take(MAX_COMPARED);
        letters.flat_map(char::to_lowercase).collect()
    };
    let name = plain(name);
    let likeness = |candidate: &'a str| {
        let other = plain(candidate);
        let holds =
            name.len().min(other.len()) >= 2 && (other.contains(&name) || name.contains(&other));
        let edits = strsim::normalized_damerau_levenshtein(&name, &other);
        (if holds { 0.5 + edits / 2.0 } else { edits }, candidate)
    };
    let close = candidates.map(likeness).filter(|(likeness, _)| *likeness >= 0.6);
    close.min_by(|a, b| b.0.total_cmp(&a.0)).map(|(_, candidate)| candidate)
}
