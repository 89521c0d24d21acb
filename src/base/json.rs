//! Scans JSON text, and measures parsed JSON.

use serde_json::Value;
use wide::u8x32;

/// The length of the string literal that `json` starts with, quotes included. `None` if it has no
/// end.
#[inline]
pub(crate) fn string_length(json: &[u8]) -> Option<usize> {
    let mut at = 1;
    loop {
        at += quote_or_backslash(json.get(at..)?)?;
        if json.get(at) == Some(&b'"') {
            return Some(at + 1);
        }
        at += 2;
    }
}

/// Most strings end within a few bytes, where a call of `memchr` costs more than its search.
#[inline]
fn quote_or_backslash(bytes: &[u8]) -> Option<usize> {
    let start = bytes.first_chunk().copied().map_or(u8x32::ZERO, u8x32::new);
    let found = start.simd_eq(u8x32::splat(b'"')) | start.simd_eq(u8x32::splat(b'\\'));
    match found.to_bitmask() {
        0 => memchr::memchr2(b'"', b'\\', bytes),
        bits => Some(bits.trailing_zeros() as usize),
    }
}

/// What a value holds, itself included.
#[derive(Default)]
pub(crate) struct Size {
    pub values: usize,
    pub objects: usize,
    /// Numbers, booleans and nulls.
    pub scalars: usize,
    /// The bytes of strings and keys.
    pub text_bytes: usize,
    /// About its length as JSON, where a scalar counts as one byte.
    pub json_bytes: usize,
    /// How deep lists and objects nest.
    pub depth: usize,
}

impl Size {
    pub fn of(value: &Value) -> Self {
        Self::until(value, |_| false)
    }

    /// Stops counting once `is_enough`.
    pub fn until(value: &Value, is_enough: impl Fn(&Self) -> bool) -> Self {
        let mut size = Self::default();
        size.add(value, 1, &is_enough);
        size
    }

    /// Returns whether to go on.
    fn add(&mut self, value: &Value, level: usize, is_enough: &impl Fn(&Self) -> bool) -> bool {
        self.values += 1;
        match value {
            Value::String(text) => self.add_text(text, 2),
            Value::Array(_) | Value::Object(_) => self.depth = self.depth.max(level),
            _ => (self.scalars, self.json_bytes) = (self.scalars + 1, self.json_bytes + 1),
        }
        self.objects += usize::from(value.is_object());
        let goes_on = !is_enough(self);
        let mut add_child = |key, punctuation, child| {
            self.add_text(key, punctuation);
            self.add(child, level + 1, is_enough)
        };
        match value {
            Value::Array(items) if goes_on => items.iter().all(|item| add_child("", 1, item)),
            Value::Object(map) if goes_on => map.iter().all(|(key, it)| add_child(key, 4, it)),
            _ => goes_on,
        }
    }

    fn add_text(&mut self, text: &str, punctuation: usize) {
        self.text_bytes += text.len();
        self.json_bytes += text.len() + punctuation;
    }

    /// The count of values, where each `bytes` of text count as one more.
    pub fn in_values(&self, bytes: usize) -> usize {
        self.values + self.text_bytes / bytes
    }
}
