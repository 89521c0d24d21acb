//! The marks that say, inside a value, that it was changed on the way to the model. A write that
//! holds one is refused, since it would store the part in place of the whole.

use std::{borrow::Cow, fmt};

use base64::{Engine, engine::general_purpose::STANDARD_NO_PAD};
use memchr::memmem;

use super::{
    escapes::{self, Unit},
    text::leading,
};

/// Stands where a secret stood. It needs no escaping in JSON, YAML, HTML, a URL or a header.
pub(crate) const MASK: &str = "REDACTED_BY_TURBOMCP";

/// The name of the member that marks an object.
pub(crate) const KEY: &str = "…";

/// The value of [`KEY`] in a record that was made smaller on purpose.
pub(crate) const BRIEF: &str = "brief";

const CUT: &str = "[cut: ";

/// How much of a long text is decoded at once. As base64, it is a whole number of bytes.
const WINDOW_BYTES: usize = 256 << 10;

/// What happened to a marked value.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Mark {
    Cut,
    Brief,
    Mask,
}

/// How much was cut from the end of a value. It displays as the text of the mark.
#[derive(Debug, Clone, Copy)]
pub(crate) enum Cut {
    /// Ends a string or a text.
    Characters(usize),
    /// The last item of an array.
    Items(usize),
    /// The value of an object's last member, [`KEY`].
    Members(usize),
}

impl fmt::Display for Cut {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Characters(count) => write!(f, "{KEY}{CUT}{count} more characters]"),
            Self::Items(count) => write!(f, "{KEY}{CUT}{count} more items]"),
            Self::Members(count) => write!(f, "{CUT}{count} more members]"),
        }
    }
}

/// `text` if it has at most `bytes` bytes. Else the whole characters in so many, then the mark.
pub(crate) fn cut_text(text: &str, bytes: usize) -> Cow<'_, str> {
    match text.split_at_checked(leading(text, bytes).len()) {
        Some((kept, rest)) if !rest.is_empty() => {
            format!("{kept}{}", Cut::Characters(whole_length(rest))).into()
        }
        _ => text.into(),
    }
}

/// Like [`cut_text`], but the mark too is within `bytes`, if they can hold it.
pub(crate) fn fit_text(text: &str, bytes: usize) -> Cow<'_, str> {
    if text.len() <= bytes {
        return text.into();
    }
    cut_text(text, bytes.saturating_sub(Cut::Characters(usize::MAX).to_string().len()))
}

/// The characters of `text`, with those that an earlier cut took in place of its mark.
fn whole_length(text: &str) -> usize {
    let (kept, lost) = split_cut(text);
    kept.chars().count().saturating_add(lost)
}

/// `text` without the mark of an earlier cut, and how many characters that cut took.
pub(crate) fn split_cut(text: &str) -> (&str, usize) {
    let earlier = || {
        let (kept, count) = text.strip_suffix(" more characters]")?.rsplit_once(CUT)?;
        Some((kept.strip_suffix(KEY)?, count.parse::<u32>().ok()?.try_into().ok()?))
    };
    earlier().unwrap_or((text, 0))
}

/// How many items an earlier cut took, if `item` is its mark as JSON.
pub(crate) fn items_cut(item: &str) -> Option<usize> {
    let count = item.strip_prefix('"')?.strip_prefix(KEY)?.strip_prefix(CUT)?;
    count.strip_suffix(" more items]\"")?.parse::<u32>().ok()?.try_into().ok()
}

impl Mark {
    /// A mark in `text`: as it was given, under percent, backslash or HTML escapes, or in base64.
    pub fn find(text: &str) -> Option<Self> {
        let find = |bytes: &[u8]| {
            Self::find_plain(bytes)
                .or_else(|| windows(bytes).find_map(|it| Self::find_plain(&unescaped(it)?)))
        };
        find(text.as_bytes()).or_else(|| find(&from_base64(text)?))
    }

    fn find_plain(text: &[u8]) -> Option<Self> {
        let around = |needle: &'static str| {
            memmem::find_iter(text, needle)
                .filter_map(move |at| Some((text.get(..at)?, text.get(at + needle.len()..)?)))
        };
        if has_mask(text) {
            Some(Self::Mask)
        // The ellipsis is not required, since a model or a charset may spell it otherwise.
        } else if around(CUT).any(|(_, after)| ends_cut(after)) {
            Some(Self::Cut)
        } else {
            around(KEY).any(|(before, after)| is_brief(before, after)).then_some(Self::Brief)
        }
    }
}

pub(crate) fn has_mask(bytes: &[u8]) -> bool {
    // Scripts and models often put a name or an address in lower case.
    [MASK, "redacted_by_turbomcp"].iter().any(|mask| memmem::find(bytes, mask.as_bytes()).is_some())
}

fn ends_cut(text: &[u8]) -> bool {
    let (count, rest) = text.split_at(text.iter().take_while(|byte| byte.is_ascii_digit()).count());
    let endings = [" more characters]", " more items]", " more members]"];
    !count.is_empty() && endings.iter().any(|ending| rest.starts_with(ending.as_bytes()))
}

/// Whether a [`KEY`] is the name of a member whose value is [`BRIEF`], in JSON, YAML or a form.
fn is_brief(before: &[u8], after: &[u8]) -> bool {
    let starts_name =
        matches!(before.last(), None | Some(b'"' | b'\'' | b'[' | b'&' | b' ' | b'\n'));
    let is_punctuation = |byte: &&u8| b"\"']:=".contains(byte) || byte.is_ascii_whitespace();
    let (between, value) = after.split_at(after.iter().take_while(is_punctuation).count());
    let ends_value = |rest: &[u8]| rest.first().is_none_or(|byte| b"\"'&\r\n".contains(byte));
    starts_name
        && between.iter().any(|byte| b":=".contains(byte))
        && value.strip_prefix(BRIEF.as_bytes()).is_some_and(ends_value)
}

/// Parts that overlap by more than any mark's length, so that a long text is never copied whole.
fn windows(text: &[u8]) -> impl Iterator<Item = &[u8]> {
    const OVERLAP: usize = 8 << 10;
    let rests = (0..text.len()).step_by(WINDOW_BYTES).filter_map(|start| text.get(start..));
    rests.map(|rest| rest.get(..WINDOW_BYTES + OVERLAP).unwrap_or(rest))
}

/// `text` with every layer of escapes decoded, or `None` if it can have none.
fn unescaped(mut text: &[u8]) -> Option<Vec<u8>> {
    let next_escape = |text: &[u8]| text.iter().position(|byte| escapes::starts_escape(*byte));
    let mut out = Vec::new();
    while let Some(at) = next_escape(text) {
        let (literal, escape) = text.split_at(at);
        let (unit, rest) = escapes::readings(escape).last()?;
        out.extend_from_slice(literal);
        match unit {
            Unit::Byte(byte) => out.push(byte),
            Unit::Code(code) => {
                let character = char::from_u32(code).unwrap_or(char::REPLACEMENT_CHARACTER);
                out.extend(character.encode_utf8(&mut [0; 4]).bytes());
            }
        }
        text = rest;
    }
    (!out.is_empty()).then(|| out.into_iter().chain(text.iter().copied()).collect())
}

/// The bytes of a text that is base64 in either alphabet, also in lines or as a `data:` URL.
fn from_base64(text: &str) -> Option<Vec<u8>> {
    let payload = text.strip_prefix("data:").and_then(|url| url.split_once(','));
    let digits = payload.map_or(text, |(_, payload)| payload).bytes();
    let standard = |digit: u8| match digit {
        b'-' | b'+' => Some(b'+'),
        b'_' | b'/' => Some(b'/'),
        _ => digit.is_ascii_alphanumeric().then_some(digit),
    };
    let mut digits = digits.filter(|digit| !b"=\r\n".contains(digit)).map(standard);
    let mut bytes = Vec::new();
    loop {
        let window: Vec<_> = digits.by_ref().take(WINDOW_BYTES).collect::<Option<_>>()?;
        if window.is_empty() {
            return Some(bytes);
        }
        bytes.reserve_exact((text.len() / 4 * 3 + 3).saturating_sub(bytes.len()));
        STANDARD_NO_PAD.decode_vec(window, &mut bytes).ok()?;
    }
}

#[cfg(test)]
mod tests {
    use base64::engine::general_purpose::{STANDARD, URL_SAFE};

    use super::*;

    #[test]
    fn a_mark_is_found_in_any_spelling() {
        for (text, mark) in [
            ("a…[cut: 5 more characters]", Mark::Cut),
            ("a...[cut: 5 more characters] and an addition", Mark::Cut),
            (r#"["\u2026\u005bcut: 12 more items]"]"#, Mark::Cut),
            ("a=%E2%80%A6%5Bcut%3A+5+more+characters%5D", Mark::Cut),
            (r"…\[cut:&#32;5 more members\]", Mark::Cut),
            (r#"{"a": 1, "\u2026" : "brief"}"#, Mark::Brief),
            (r#""{\"\\u2026\":\"brief\"}""#, Mark::Brief),
            ("a: 1\n…: brief\n", Mark::Brief),
            ("a%5B%E2%80%A6%5D=brief&b=1", Mark::Brief),
            ("key=REDACTED%5FBY%5FTURBOMCP", Mark::Mask),
        ] {
            let data_url = format!("data:text/plain;base64,{}", STANDARD.encode(text));
            for spelling in [text, &URL_SAFE.encode(text), &data_url] {
                assert_eq!(Mark::find(spelling), Some(mark), "{spelling}");
            }
        }
    }

    #[test]
    fn a_mark_is_found_across_the_parts_of_a_long_text() {
        for start in [WINDOW_BYTES - 9, WINDOW_BYTES / 4 * 3 - 9] {
            let text = format!("{}REDACTED%5FBY%5FTURBOMCP", " ".repeat(start));
            assert_eq!(Mark::find(&text), Some(Mark::Mask));
            assert_eq!(Mark::find(&STANDARD.encode(text)), Some(Mark::Mask));
        }
    }

    #[test]
    fn what_only_resembles_a_mark_is_data() {
        for text in [
            "",
            "REDACTED",
            "[REDACTED]",
            "…",
            "… brief",
            "wait …: brief remarks",
            "so…: brief",
            "…[cut: N more items]",
            "[cut: 5 more cakes]",
            "100% a\\b &c",
        ] {
            assert_eq!(Mark::find(text), None, "{text}");
        }
    }

    #[test]
    fn a_cut_text_counts_the_characters_that_it_lacks() {
        assert_eq!(cut_text("éééé", 3), "é…[cut: 3 more characters]");
        assert_eq!(cut_text("éééé", 8), "éééé");
        assert_eq!(cut_text("abc…[cut: 7 more characters]", 1), "a…[cut: 9 more characters]");
    }
}
