//! Reads what documents say only in words: that a string is base64, or that `null` is allowed.

use super::Schema;
use crate::base::text::leading;

/// As much as a listing shows.
const MAX_READ_BYTES: usize = 2000;

/// The two alphabets of base64 (RFC 4648, sections 4 and 5).
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Alphabet {
    Standard,
    UrlSafe,
}

impl Alphabet {
    /// The alphabet that a string's `format`, `contentEncoding` and `description` name, if any.
    pub(super) fn named_by<'a>(text: impl Fn(&str) -> Option<&'a str>) -> Option<Self> {
        const BASE64: [&str; 3] = ["base64", "base 64", "base-64"];
        const DENIALS: [&str; 5] = ["not ", "not be ", "non-", "non ", "without "];
        const URL_SAFE: [&str; 7] = [
            "base64url",
            "base64 url enc",
            "url-safe",
            "url safe",
            "urlsafe",
            "web-safe",
            "websafe",
        ];
        let texts = ["format", "contentEncoding", "description"].into_iter().filter_map(&text);
        let words = texts
            .map(|text| leading(text, MAX_READ_BYTES))
            .collect::<Vec<_>>()
            .join("\n")
            .to_ascii_lowercase();
        let says = |marks: &[&str]| marks.iter().any(|mark| words.contains(mark));
        let is_denied = |at: usize| {
            let before = words.get(..at).unwrap_or_default();
            DENIALS.iter().any(|denial| before.ends_with(*denial))
        };
        let affirms = |mark: &&str| {
            let counts = |at| !is_denied(at) && !is_among_choices(&words, at, at + mark.len());
            words.match_indices(*mark).any(|(at, _)| counts(at))
        };
        (text("format") == Some("byte") || BASE64.iter().any(affirms))
            .then(|| if says(&URL_SAFE) { Self::UrlSafe } else { Self::Standard })
    }
}

/// Whether the word from `start` to `end` is one of a list of quoted values, as in `'text' or
/// 'base64'`. Such a string names an encoding, and holds nothing encoded.
fn is_among_choices(words: &str, start: usize, end: usize) -> bool {
    const QUOTES: [char; 3] = ['\'', '"', '`'];
    const GAPS: [char; 5] = [' ', '\n', ',', '|', '/'];
    let before = words.get(..start).and_then(|text| text.strip_suffix(QUOTES));
    let after = words.get(end..).and_then(|text| text.strip_prefix(QUOTES));
    let Some((before, after)) = before.zip(after) else { return false };
    let before = before.trim_end_matches(QUOTES).trim_end_matches(GAPS);
    let after = after.trim_start_matches(QUOTES).trim_start_matches(GAPS);
    ["", "or", "and"].iter().any(|joint| {
        before.strip_suffix(joint).is_some_and(|it| it.trim_end_matches(GAPS).ends_with(QUOTES))
            || after.strip_prefix(joint).is_some_and(|it| it.trim_start().starts_with(QUOTES))
    })
}

/// What a schema's description adds to its keywords.
#[derive(Clone, Copy)]
pub(super) struct Prose {
    /// Its description speaks of `null`, other than to forbid it.
    pub allows_null: bool,
    pub base64: Option<Alphabet>,
    /// A keyword says base64 too. A description may name it as one form of several.
    pub is_only_base64: bool,
}

impl Prose {
    pub fn of(schema: &Schema) -> Self {
        let description = leading(schema.text("description").unwrap_or_default(), MAX_READ_BYTES);
        let keyword = |keyword: &str| schema.text(keyword).filter(|_| keyword != "description");
        Self {
            allows_null: allows_null(&description.to_lowercase()),
            base64: Alphabet::named_by(|keyword| schema.text(keyword))
                .filter(|_| schema.choices().is_empty()),
            is_only_base64: Alphabet::named_by(keyword).is_some(),
        }
    }
}

/// In doubt it does: the API can refuse a `null` that is sent, but not one that is left out.
fn allows_null(description: &str) -> bool {
    const DENIALS: [&str; 7] = [
        " not null",
        " non null",
        " never null",
        "not be null",
        " t be null",
        " never be null",
        " null is not ",
    ];
    let words = description.split(|c: char| !c.is_alphanumeric()).filter(|word| !word.is_empty());
    let text = format!(" {} ", words.collect::<Vec<_>>().join(" "));
    (text.contains(" null ") || text.contains(" nullable "))
        && !DENIALS.iter().any(|denial| text.contains(denial))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn described(words: &str) -> Prose {
        Prose::of(&Schema::default().with("description", words))
    }

    #[test]
    fn null_is_allowed_unless_the_words_forbid_it() {
        for words in [
            "Send `null` to clear it.",
            "Set to NULL to not expire.",
            "Not required. Nullable.",
            "An id, or null if there is none",
            "If there is no deadline send null",
        ] {
            assert!(described(words).allows_null, "{words}");
        }
        for words in [
            "When it is due.",
            "Cannot be null.",
            "It can't be null",
            "A non-null id",
            "Not nullable.",
            "`null` is not allowed.",
            "A name, later annulled",
        ] {
            assert!(!described(words).allows_null, "{words}");
        }
    }

    #[test]
    fn the_words_name_the_alphabet() {
        for (words, alphabet) in [
            ("Must be Base-64 encoded", Some(Alphabet::Standard)),
            ("The image as base64, URL or id", Some(Alphabet::Standard)),
            ("A base64url string", Some(Alphabet::UrlSafe)),
            ("URL-safe Base64", Some(Alphabet::UrlSafe)),
            ("A URL-safe name", None),
            ("Plain text, not base64 encoded", None),
        ] {
            assert_eq!(described(words).base64, alphabet, "{words}");
        }
    }
}
