//! Looks at JSON as text, before it is parsed.

use std::{iter, ops::Range};

/// `Number.MAX_SAFE_INTEGER`.
const MAX_SAFE: &str = "9007199254740991";

/// About what a parsed value takes, with its place in an object.
const BYTES_PER_VALUE: usize = 160;

/// About how much memory `json` takes when it is parsed.
pub fn parsed_bytes(json: &[u8]) -> usize {
    let outside = outside_strings(json).filter_map(|range| json.get(range)).flatten();
    let values = outside.filter(|byte| matches!(byte, b',' | b'[' | b'{')).count();
    values.saturating_mul(BYTES_PER_VALUE).saturating_add(json.len())
}

/// `json` with each integer that JavaScript may round written as a string.
pub fn quote_large_integers(json: &str) -> String {
    let is_in_number = |c: char| matches!(c, '0'..='9' | '-' | '+' | '.' | 'e' | 'E');
    let (mut quoted, mut copied) = (String::with_capacity(json.len() + 1), 0);
    for range in outside_strings(json.as_bytes()).filter(|range| range.len() >= MAX_SAFE.len()) {
        let mut start = range.start;
        for word in json.get(range).unwrap_or_default().split(|c| !is_in_number(c)) {
            if is_large_integer(word)
                && let Some(before) = json.get(copied..start)
            {
                quoted.extend([before, "\"", word, "\""]);
                copied = start + word.len();
            }
            // Outside its strings JSON is ASCII, so the separator is one byte.
            start += word.len() + 1;
        }
    }
    quoted + json.get(copied..).unwrap_or_default()
}

fn is_large_integer(word: &str) -> bool {
    let digits = word.strip_prefix('-').unwrap_or(word);
    (digits.len(), digits) > (MAX_SAFE.len(), MAX_SAFE)
        && digits.bytes().all(|b| b.is_ascii_digit())
}

fn outside_strings(json: &[u8]) -> impl Iterator<Item = Range<usize>> {
    let mut next = Some(0);
    iter::from_fn(move || {
        let start = next?;
        let quote = memchr::memchr(b'"', json.get(start..)?).map(|at| start + at);
        next = quote.and_then(|quote| string_end(json, quote + 1));
        Some(start..quote.unwrap_or(json.len()))
    })
}

/// The position after the quote that closes the string in which `at` lies.
fn string_end(json: &[u8], mut at: usize) -> Option<usize> {
    loop {
        at += memchr::memchr2(b'"', b'\\', json.get(at..)?)?;
        if json.get(at) == Some(&b'"') {
            return Some(at + 1);
        }
        at += 2;
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_integers_past_the_safe_range_are_quoted() {
        for kept in [
            "[9007199254740991,-9007199254740991]",
            "[0.12345678901234567890,12345678901234567890.5,12345678901234567890e2]",
            r#"{"a\" 12345678901234567890":"\\","b":"12345678901234567890"}"#,
        ] {
            assert_eq!(quote_large_integers(kept), kept);
        }
        assert_eq!(quote_large_integers("9007199254740992"), r#""9007199254740992""#);
        assert_eq!(
            quote_large_integers(r#"{"é\\": [true, -10000000000000000, 7,18446744073709551616]}"#),
            r#"{"é\\": [true, "-10000000000000000", 7,"18446744073709551616"]}"#
        );
    }

    #[test]
    fn commas_in_a_string_are_no_values() {
        assert_eq!(parsed_bytes(br#""a,b,[c""#), 8);
        assert_eq!(parsed_bytes(b"[1,2,3]"), 7 + 3 * BYTES_PER_VALUE);
    }
}
