//! The values in a request, which say nothing about its operation: quotations, numbers, ids and
//! addresses.

use super::words;

/// `text` with a `0`, which is a value like any other, for each quotation.
pub(super) fn without_quotes(text: &str) -> String {
    let mut kept = String::new();
    let mut rest = text;
    while let Some(c) = rest.chars().next() {
        rest = &rest[c.len_utf8()..];
        match after_quotation(c, rest)
            .filter(|_| !kept.ends_with(|last: char| last.is_ascii_alphanumeric()))
        {
            Some(after) => {
                kept.push_str(" 0 ");
                rest = after;
            }
            None => kept.push(c),
        }
    }
    kept
}

/// What follows the quotation that `open` starts, if it does start one. The apostrophe of "it's"
/// ends none.
fn after_quotation(open: char, text: &str) -> Option<&str> {
    let close = match open {
        '"' | '\'' | '`' => open,
        '“' => '”',
        '‘' => '’',
        '„' => '“',
        '«' => '»',
        '「' => '」',
        _ => return None,
    };
    let mut ends = text.match_indices(close).filter_map(|(at, mark)| text.get(at + mark.len()..));
    ends.find(|after| !after.starts_with(|next: char| next.is_ascii_alphanumeric()))
}

/// Whether text between spaces is a number, an id, an address, a handle or a name such as
/// `acme/web`.
pub(super) fn is_value(chunk: &str) -> bool {
    let is_path = chunk.starts_with('/');
    let has_marks = chunk.contains(|c: char| c.is_ascii_digit() || matches!(c, '@' | '#' | '/'));
    !is_path && has_marks && !chunk.contains(words::is_unspaced)
}
