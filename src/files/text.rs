//! Decodes text and JSON files, and parses a file name argument.

use serde::de::IgnoredAny;

use crate::{base::number, catalog::Given, spec};

/// A file as text: UTF-8, or UTF-16 that has a byte order mark. The mark is dropped.
pub(crate) fn text(bytes: Vec<u8>) -> Result<String, String> {
    const SNIFFED_CHARS: usize = 512;
    let mut text = spec::decode(bytes)?;
    text.drain(..text.len() - text.trim_start_matches('\u{feff}').len());
    if text.chars().take(SNIFFED_CHARS).any(|character| character == '\0') {
        return Err("it holds NUL bytes, so it is binary, or UTF-16 or UTF-32 text; save text in \
                    the UTF-8 encoding"
            .to_owned());
    }
    Ok(text)
}

pub(super) fn file_name(given: Given) -> Result<String, String> {
    let name = given.value.as_str().filter(|_| number::literal(&given.value).is_none());
    name.map(str::to_owned).ok_or_else(|| r#"expected a file's name, such as "data.json""#.into())
}

/// The text of a file that holds one JSON value, or what is wrong with it.
pub(crate) fn json_text(bytes: Vec<u8>) -> Result<String, String> {
    let text = text(bytes)?;
    let Err(error) = serde_json::from_str::<IgnoredAny>(&text) else { return Ok(text) };
    let start = text.trim_start();
    let is_value = |line: &str| serde_json::from_str::<IgnoredAny>(line).is_ok();
    let line = text.lines().nth(error.line().saturating_sub(1)).unwrap_or_default();
    let rest = line.get(error.column().saturating_sub(1)..).unwrap_or_default();
    Err(match start.lines().next() {
        None => "it is empty".to_owned(),
        Some(first) if first.starts_with("```") => "remove the ``` lines around it".to_owned(),
        _ if rest.starts_with('/') => format!("line {} has a comment; remove it", error.line()),
        _ if rest.starts_with([']', '}']) => format!("{error}; is there a comma too many?"),
        Some(first) if is_value(first) && rest.starts_with(['{', '[']) => {
            "it has a value on each line; make them one array".to_owned()
        }
        Some(_) => error.to_string(),
    })
}
