//! Writes what an edit changes, for a result, a dry run or a question.

use serde_json::Value;

use super::step::Pointer;
use crate::{
    base::{
        mark::Cut,
        text::{leading, trailing},
    },
    reply::json::{Json, string},
};

/// The text that is shown on each side of a change within a string.
const CONTEXT_BYTES: usize = 40;
const PATH_BYTES: usize = 200;
const MIN_VALUE_BYTES: usize = 120;

/// What one step did. The values are JSON, with their secrets masked.
pub(super) struct Change {
    path: String,
    old: Option<String>,
    new: Option<String>,
    /// Whether the values are only the part of a string that differs, with the text around it.
    is_excerpt: bool,
}

impl Change {
    pub fn new(path: &Pointer, old: Option<String>, new: Option<String>) -> Self {
        let path = Value::from(Pointer::written(&path.0)).to_string();
        let excerpts = || excerpts(&Json(old.as_ref()?).string()?, &Json(new.as_ref()?).string()?);
        match excerpts() {
            Some([old, new]) => Self { path, old: Some(old), new: Some(new), is_excerpt: true },
            None => Self { path, old, new, is_excerpt: false },
        }
    }

    fn to_json(&self, value_bytes: usize) -> String {
        let op = match (&self.old, &self.new) {
            (None, _) => "add",
            (_, None) => "remove",
            _ if self.is_excerpt => "replace_text",
            _ => "replace",
        };
        let mut json = format!(r#"{{"op":"{op}","path":{}"#, cut(&self.path, PATH_BYTES));
        for (name, value) in [("old", &self.old), ("new", &self.new)] {
            json.extend(value.iter().map(|it| format!(r#","{name}":{}"#, cut(it, value_bytes))));
        }
        json + "}"
    }
}

/// The JSON of each change, in `bytes` together. What does not fit is cut, and marked so.
pub(super) fn lines(changes: &[Change], bytes: usize) -> Vec<String> {
    let value_bytes = (bytes / 3 / changes.len().max(1)).max(MIN_VALUE_BYTES);
    let mut left = bytes;
    let fits = |line: &String| left.checked_sub(line.len() + 1).map(|rest| left = rest).is_some();
    let mut lines: Vec<_> =
        changes.iter().map(|it| it.to_json(value_bytes)).take_while(fits).collect();
    if lines.len() < changes.len() {
        lines.push(format!("\"{}\"", Cut::Items(changes.len() - lines.len())));
    }
    lines
}

/// JSON that is too long becomes a string that holds its start.
pub(super) fn cut(json: &str, bytes: usize) -> String {
    if json.len() <= bytes {
        return json.to_owned();
    }
    let quoted =
        if json.starts_with('"') { json.to_owned() } else { Value::from(json).to_string() };
    match string::cut(Json(&quoted).written().unwrap_or_default(), bytes) {
        (_, 0) => json.to_owned(),
        (kept, lost) => format!("\"{kept}{}\"", Cut::Characters(lost)),
    }
}

/// Both texts as JSON, without most of the start and the end that they share, if those are long.
fn excerpts(old: &str, new: &str) -> Option<[String; 2]> {
    let start = old.bytes().zip(new.bytes()).take_while(|(a, b)| a == b).count();
    let start = leading(old, start.saturating_sub(CONTEXT_BYTES)).len();
    let (old, new) = (old.get(start..)?, new.get(start..)?);
    let ends = old.bytes().rev().zip(new.bytes().rev());
    // Where a text is added, the shared start and the shared end may overlap.
    let most = old.len().min(new.len()).saturating_sub(CONTEXT_BYTES);
    let end = ends.take_while(|(a, b)| a == b).count().min(most);
    let end = trailing(old, end.saturating_sub(CONTEXT_BYTES)).len();
    let quote = |text: &str| Value::from(leading(text, text.len() - end)).to_string();
    (start + end > 0).then(|| [quote(old), quote(new)])
}
