//! An operation's summary as a reader sees it, without HTML or Markdown.

use std::{borrow::Cow, sync::LazyLock};

use regex::{Captures, Regex};

use crate::base::text::shorten;

const MAX_SUMMARY_BYTES: usize = 200;
/// Markup can be most of a line.
const MAX_MARKUP_BYTES: usize = 2_000;

/// A tag, a link, bold text or code.
static MARKUP: LazyLock<Regex> = LazyLock::new(|| {
    let tag = r"<(?<slash>/?)(?<tag>[A-Za-z][A-Za-z0-9]*)(?<rest>[ \t\r\n/][^<>]*)?>";
    let link = r"!?\[(?<link>[^\[\]]*)\]\([^()]*\)";
    let styled = r"\*\*(?<bold>[^*/]+)\*\*|`(?<code>[^`]+)`";
    Regex::new(&[tag, link, styled].join("|")).expect("the pattern is valid")
});

pub(super) fn first_line(markup: &str) -> Option<String> {
    let markup = shorten(markup, MAX_MARKUP_BYTES);
    let text = strip(&markup);
    let mut lines = text.lines().map(|line| line.trim_start().trim_start_matches('#').trim());
    let line = lines.find(|line| !line.is_empty())?.replace("&nbsp;", " ");
    let unescaped = |word| quick_xml::escape::unescape(word).unwrap_or(word.into());
    let words: Vec<_> = line.split_whitespace().map(unescaped).collect();
    Some(shorten(&words.join(" "), MAX_SUMMARY_BYTES).into_owned())
}

fn strip(markup: &str) -> Cow<'_, str> {
    if !markup.contains(['<', '[', '*', '`']) {
        return markup.into();
    }
    MARKUP.replace_all(markup, |found: &Captures| {
        let part = |name| found.name(name).map(|part| part.as_str());
        let Some(tag) = part("tag") else {
            let styled = part("link").or(part("bold")).map(strip);
            return styled.or(part("code").map(Cow::from)).unwrap_or_default().into_owned();
        };
        let is_element = part("slash") == Some("/")
            || part("rest").is_some_and(|rest| rest.contains(['=', '/']))
            || markup.contains(&format!("</{tag}>"));
        match &*tag.to_ascii_lowercase() {
            "p" | "br" | "div" | "li" | "ul" | "hr" | "h1" | "h2" | "h3" | "h4" => "\n",
            "b" | "i" | "em" | "strong" | "code" => "",
            _ if is_element => "",
            // As in "Get /users/<id>" or "Returns a List<Pet>".
            _ => &found[0],
        }
        .to_owned()
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn markup_goes_and_what_only_looks_like_it_stays() {
        for (markup, line) in [
            ("<p>\n Get <b>all</b> pets.</p><p>More.</p>", "Get all pets."),
            ("<fullname>Pets</fullname> <a href='/x'>here</a><br/>More", "Pets here"),
            ("## **Get** a [`Pet`](https://example.com/pet)", "Get a Pet"),
            ("Cats&nbsp;&amp; dogs, Q&A", "Cats & dogs, Q&A"),
            ("A List<Pet> of /pets/<id> if 1 < 2 > 0", "A List<Pet> of /pets/<id> if 1 < 2 > 0"),
            ("Matches **/*.rs and pet_id", "Matches **/*.rs and pet_id"),
        ] {
            assert_eq!(first_line(markup).unwrap(), line);
        }
        assert_eq!(first_line("<p> </p>"), None);
    }
}
