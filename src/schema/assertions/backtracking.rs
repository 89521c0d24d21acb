//! Runs the patterns that need a backtracking engine, with a bounded effort.
//!
//! The engine limits its backtracks but does not tell how many it took, and a lookaround may read
//! the whole text at each. So a run is paid for at its worst, and most values need only a cheap one.

use std::sync::OnceLock;

use jsonschema::{PatternOptions, Validator, error::ValidationErrorKind};
use serde_json::Value;

use super::unique::options;

/// The backtracks of a first run, and of a second where those were too few.
const BACKTRACKS: [usize; 2] = [32, 2000];
/// A backtrack takes as long as reading this many bytes.
const BYTES_PER_BACKTRACK: usize = 32;
const MAX_TEXT_BYTES: usize = 1000;

/// Assertions that hold such a pattern.
pub(crate) struct Backtracking {
    schema: Value,
    validators: [OnceLock<Option<Validator>>; 2],
}

/// The assertions could not be checked with the effort that was left.
pub(crate) struct Undecided;

impl Backtracking {
    pub fn new(schema: Value) -> Self {
        Self { schema, validators: Default::default() }
    }

    /// Whether a keyword has such a pattern, at any depth. Other patterns take linear time.
    pub fn is_needed(keyword: &str, value: &Value) -> bool {
        match (keyword, value) {
            ("pattern", Value::String(pattern)) => backtracks(pattern),
            (_, Value::Array(items)) => items.iter().any(|item| Self::is_needed("", item)),
            (_, Value::Object(members)) => members.iter().any(|(key, member)| {
                keyword == "patternProperties" && backtracks(key) || Self::is_needed(key, member)
            }),
            _ => false,
        }
    }

    /// The validator that refuses `value`, if one does. `may_read` grants the bytes of each run.
    pub fn refusal(
        &self,
        value: &Value,
        may_read: impl Fn(usize) -> bool,
    ) -> Result<Option<&Validator>, Undecided> {
        for (limit, validator) in BACKTRACKS.into_iter().zip(&self.validators) {
            if !worst_case(value, limit).is_some_and(&may_read) {
                break;
            }
            let build = || {
                let engine = PatternOptions::fancy_regex().backtrack_limit(limit);
                options().with_pattern_options(engine).build(&self.schema).ok()
            };
            // The engine lacks a few forms of ECMA-262 patterns.
            let Some(validator) = validator.get_or_init(build) else { return Ok(None) };
            match validator.validate(value).as_ref().map_err(|error| error.kind()) {
                Ok(()) => return Ok(None),
                Err(ValidationErrorKind::BacktrackLimitExceeded { .. }) => {}
                Err(_) => return Ok(Some(validator)),
            }
        }
        Err(Undecided)
    }
}

/// Lookarounds, word boundaries and references to groups.
fn backtracks(pattern: &str) -> bool {
    let is_special =
        |escape: &str| escape.starts_with(|c| matches!(c, 'b' | 'B' | 'k' | '1'..='9'));
    ["(?=", "(?!", "(?<=", "(?<!"].iter().any(|opener| pattern.contains(opener))
        || pattern.split('\\').skip(1).any(is_special)
}

/// The most bytes that a pattern reads of the texts in `value`. `None` if one is too long.
fn worst_case(value: &Value, backtracks: usize) -> Option<usize> {
    let text = |text: &str| {
        let length = Some(text.len()).filter(|length| *length <= MAX_TEXT_BYTES)?;
        Some((backtracks + length) * (BYTES_PER_BACKTRACK + length))
    };
    match value {
        Value::String(string) => text(string),
        Value::Array(items) => {
            items.iter().try_fold(0_usize, |sum, it| sum.checked_add(worst_case(it, backtracks)?))
        }
        Value::Object(members) => members.iter().try_fold(0_usize, |sum, (key, item)| {
            sum.checked_add(text(key)?)?.checked_add(worst_case(item, backtracks)?)
        }),
        _ => Some(0),
    }
}
