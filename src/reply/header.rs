//! Parses the grammar that `Content-Type`, `Content-Disposition` and `Link` share (RFC 9110, 5.6).

use std::borrow::Cow;

use http::{HeaderMap, HeaderName};

/// The first value of a header.
pub(super) fn value<'a>(headers: &'a HeaderMap, name: &HeaderName) -> Option<Cow<'a, str>> {
    headers.get(name).map(|value| String::from_utf8_lossy(value.as_bytes()))
}

/// The parameter `name` of a value such as `text/plain; charset="utf-8"`, unquoted.
pub(crate) fn parameter(value: &str, name: &str) -> Option<String> {
    let (_, found) = split(value.contains('=').then_some(value)?, ';')
        .filter_map(|piece| piece.split_once('='))
        .find(|(key, _)| key.trim().eq_ignore_ascii_case(name))?;
    let found = found.trim();
    Some(match found.strip_prefix('"').and_then(|rest| rest.strip_suffix('"')) {
        Some(quoted) => quoted.replace("\\\"", "\"").replace("\\\\", "\\"),
        None => found.to_owned(),
    })
}

/// The target of the first link with this relation (RFC 8288, 3).
pub(crate) fn link(headers: &HeaderMap, relation: &str) -> Option<String> {
    link_with_parameters(headers, relation).map(|(target, _)| target)
}

/// Like [`link`], with the text of that link's parameters.
pub(crate) fn link_with_parameters(
    headers: &HeaderMap,
    relation: &str,
) -> Option<(String, String)> {
    headers.get_all(http::header::LINK).iter().find_map(|line| {
        split(&String::from_utf8_lossy(line.as_bytes()), ',').find_map(|link| {
            let (target, parameters) = link.trim().strip_prefix('<')?.split_once('>')?;
            parameter(parameters, "rel")?
                .split_whitespace()
                .any(|found| found.eq_ignore_ascii_case(relation))
                .then(|| (target.to_owned(), parameters.to_owned()))
        })
    })
}

/// Splits at each `separator` that is neither in quotes nor in angle brackets.
fn split(value: &str, separator: char) -> impl Iterator<Item = &str> {
    let mut closer = None;
    let mut escaped = false;
    value.split(move |character| {
        match (closer, character) {
            _ if escaped => escaped = false,
            (Some('"'), '\\') => escaped = true,
            (Some(wanted), _) if character == wanted => closer = None,
            (Some(_), _) => {}
            (None, '"') => closer = Some('"'),
            (None, '<') => closer = Some('>'),
            (None, _) => return character == separator,
        }
        false
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_next_link_is_found_in_every_legal_spelling() {
        for (lines, wanted) in [
            (&["</a>; rel=prev, </b?x=1,2;3>; rel=next"][..], Some("/b?x=1,2;3")),
            (&["</a>; rel=prev", r#"</b>;REL="last Next""#], Some("/b")),
            (&[r#"</a>; title="\", </c>; rel=next"; rel=prev, </b>; rel=next"#], Some("/b")),
            (&["</a>; rel=next-archive", "nonsense"], None),
        ] {
            let mut headers = HeaderMap::new();
            for line in lines {
                headers.append("link", line.parse().unwrap());
            }
            assert_eq!(link(&headers, "next").as_deref(), wanted, "{lines:?}");
        }
    }
}
