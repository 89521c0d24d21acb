//! Counts the work of checking one call's arguments, so that it grows no faster than they do.
//!
//! Work that runs out is no fault of the call: what was not checked is left for the API to check.

use std::cell::Cell;

use serde::de::IgnoredAny;
use serde_json::Value;

use crate::base::{json::Size, number};

/// Branches that nest multiply the work, and so do checks that read a whole value at each level.
const SPARE_STEPS: usize = 10_000;
const STEPS_PER_VALUE: usize = 32;
/// For patterns that backtrack, in bytes that they may read.
const SPARE_PATTERN_BYTES: usize = 2 << 20;
const PATTERN_BYTES_PER_VALUE: usize = 2 << 10;
/// A hint compares a name with every known one, and a message shows only so many.
const HINT_NAMES: usize = 8000;
const MAX_HINTS: usize = 100;
/// A parsed value takes up to 150 times the memory of its text.
const MAX_MADE_VALUES: usize = 500_000;

/// Text counts as one more value for each so many bytes.
pub(super) const BYTES_PER_VALUE: usize = 32;

/// The work that is left for one call.
pub(crate) struct Budget {
    steps: Cell<usize>,
    pattern_bytes: Cell<usize>,
    hint_names: Cell<usize>,
    made_values: Cell<usize>,
}

impl Default for Budget {
    fn default() -> Self {
        Self {
            steps: SPARE_STEPS.into(),
            pattern_bytes: SPARE_PATTERN_BYTES.into(),
            hint_names: HINT_NAMES.into(),
            made_values: MAX_MADE_VALUES.into(),
        }
    }
}

impl Budget {
    /// Adds work in proportion to an argument's size.
    pub(super) fn grant(&self, argument: &Value) {
        let weight = weight(argument);
        self.steps.update(|left| left.saturating_add(weight.saturating_mul(STEPS_PER_VALUE)));
        let bytes = weight.saturating_mul(PATTERN_BYTES_PER_VALUE);
        self.pattern_bytes.update(|left| left.saturating_add(bytes));
    }

    pub(super) fn spend(&self, steps: usize) {
        self.steps.update(|left| left.saturating_sub(steps));
    }

    pub(super) fn is_spent(&self) -> bool {
        self.steps.get() == 0
    }

    /// Whether a pattern may read this many bytes.
    pub(super) fn allows_pattern(&self, bytes: usize) -> bool {
        take(&self.pattern_bytes, bytes)
    }

    /// Whether a name may be compared with this many others.
    pub fn allows_hint(&self, names: usize) -> bool {
        let left = self.hint_names.get();
        self.hint_names.set(left.saturating_sub(names.max(HINT_NAMES / MAX_HINTS)));
        left > 0
    }

    /// Counts values that are made beside the given ones, or names the limit.
    pub(super) fn make(&self, values: usize) -> Result<(), String> {
        take(&self.made_values, values).then_some(()).ok_or_else(|| {
            format!(
                "over the limit of {MAX_MADE_VALUES} values for JSON in strings and lone items \
                 for lists; give objects and lists as they are"
            )
        })
    }

    /// The object or list whose JSON `text` is, if it is that. Fails at the limit of values, and
    /// for JSON that a `Value` cannot hold, such as `1e999`.
    pub fn parse(&self, text: &str) -> Result<Option<Value>, String> {
        let text = text.trim_start();
        if !text.starts_with(['{', '[']) || serde_json::from_str::<IgnoredAny>(text).is_err() {
            return Ok(None);
        }
        // One of these comes before each value but the first. Those in strings count too.
        self.make(memchr::memchr3_iter(b',', b'[', b'{', text.as_bytes()).count())?;
        let parsed = number::parse_arguments(text.as_bytes());
        parsed.map(Some).map_err(|error| format!("its JSON cannot be read: {error}"))
    }
}

fn take(left: &Cell<usize>, amount: usize) -> bool {
    left.get().checked_sub(amount).map(|rest| left.set(rest)).is_some()
}

/// The steps that it takes to read or copy a value.
pub(super) fn weight(value: &Value) -> usize {
    Size::of(value).in_values(BYTES_PER_VALUE)
}
