//! Estimates the memory that JSON will take, before it is parsed.

use crate::base::number::text::tokens;

/// About what a parsed value takes, with its place in an object.
const BYTES_PER_VALUE: usize = 160;

/// About how much memory `json` takes when it is parsed.
pub fn parsed_bytes(json: &[u8]) -> usize {
    let count = |text: &[u8]| text.iter().filter(|byte| matches!(byte, b',' | b'[' | b'{')).count();
    let in_strings = tokens(json).filter_map(|(place, _)| json.get(place)).map(count);
    let values = count(json) - in_strings.sum::<usize>();
    values.saturating_mul(BYTES_PER_VALUE).saturating_add(json.len())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn commas_in_a_string_are_no_values() {
        assert_eq!(parsed_bytes(br#""a,b,[c""#), 8);
        assert_eq!(parsed_bytes(b"[1,2,3]"), 7 + 3 * BYTES_PER_VALUE);
    }
}
