//! Writes a value as text or as pairs, by OpenAPI's table of styles.

use std::fmt::{Display, Write};

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use serde_json::Value;

use super::NameBudget;
use crate::{
    api::{Encoding, MediaKind, Serialization, Style},
    base::number,
};

/// Everything but RFC 3986's unreserved characters.
const STRICT: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'.').remove(b'_').remove(b'~');
const WITH_SLASHES: &AsciiSet = &STRICT.remove(b'/');
/// `allowReserved` in a query still escapes `&`, `+` and `#`, which would end or change the value.
const RESERVED_QUERY: &AsciiSet = &RESERVED.remove(b'?');
const RESERVED_PATH: &AsciiSet = &RESERVED.remove(b'&').remove(b'+');
const RESERVED: &AsciiSet = &WITH_SLASHES
    .remove(b':')
    .remove(b'@')
    .remove(b'!')
    .remove(b'$')
    .remove(b'\'')
    .remove(b'(')
    .remove(b')')
    .remove(b'*')
    .remove(b',')
    .remove(b';')
    .remove(b'=');

/// How the text of a value is kept from being read as structure.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Escape {
    Strict,
    WithSlashes,
    ReservedPath,
    ReservedQuery,
    /// For headers and multipart fields, which are no URLs.
    None,
}

impl Escape {
    pub fn in_query(serialization: Serialization) -> Self {
        if serialization.allow_reserved { Self::ReservedQuery } else { Self::Strict }
    }

    pub fn apply(self, text: &str) -> String {
        match self {
            Self::Strict => utf8_percent_encode(text, STRICT).to_string(),
            Self::WithSlashes => utf8_percent_encode(text, WITH_SLASHES).to_string(),
            Self::ReservedPath => keeping_escapes(text, RESERVED_PATH),
            Self::ReservedQuery => keeping_escapes(text, RESERVED_QUERY),
            Self::None => text.to_owned(),
        }
    }

    /// A name is always escaped in full: `allowReserved` is about values.
    fn name(self, name: &str) -> String {
        if self == Self::None { name.to_owned() } else { Self::Strict.apply(name) }
    }
}

/// RFC 6570, 3.2.3: reserved expansion passes percent-encoded triplets through.
pub(super) fn keeping_escapes(text: &str, set: &'static AsciiSet) -> String {
    let mut pieces = text.split('%');
    let mut out = utf8_percent_encode(pieces.next().unwrap_or_default(), set).to_string();
    for piece in pieces {
        let is_triplet =
            piece.as_bytes().get(..2).is_some_and(|hex| hex.iter().all(u8::is_ascii_hexdigit));
        out += if is_triplet { "%" } else { "%25" };
        out.extend(utf8_percent_encode(piece, set));
    }
    out
}

/// A value as plain text. A number has no exponent, and a container is its JSON.
pub(super) fn text(value: &Value) -> String {
    number::to_text(value).unwrap_or_else(|| match value {
        Value::String(text) => text.clone(),
        Value::Null => String::new(),
        other => number::to_json(other),
    })
}

pub(super) fn is_container(value: &Value) -> bool {
    value.is_array() || value.is_object()
}

/// The escaped pieces of a value, each with its key if the value is an object.
fn pieces(value: &Value, how: Serialization, escape: Escape) -> Vec<(Option<String>, String)> {
    let piece = |value: &Value| match value {
        Value::Array(inner) if !inner.iter().any(is_container) => {
            let items: Vec<_> = inner.iter().map(|item| escape.apply(&text(item))).collect();
            items.join(&delimiter(how.inner, escape))
        }
        other => escape.apply(&text(other)),
    };
    match value {
        Value::Array(items) => {
            items.iter().filter(|v| !v.is_null()).map(|v| (None, piece(v))).collect()
        }
        Value::Object(members) => {
            let defined = members.iter().filter(|(_, value)| !value.is_null());
            defined.map(|(key, value)| (Some(escape.name(key)), piece(value))).collect()
        }
        scalar => vec![(None, piece(scalar))],
    }
}

/// The pieces joined by `between`, with `within` between each key and its value.
fn joined(pieces: Vec<(Option<String>, String)>, within: &str, between: &str) -> String {
    let piece = |(key, value): (Option<String>, String)| match key {
        Some(key) => key + within + &value,
        None => value,
    };
    pieces.into_iter().map(piece).collect::<Vec<_>>().join(between)
}

fn delimiter(style: Style, escape: Escape) -> String {
    match style {
        Style::Delimited(delimiter) => escape.name(&delimiter.to_string()),
        _ => ",".to_owned(),
    }
}

/// A value for a path or a header.
pub(super) fn inline(name: &str, value: &Value, how: Serialization, escape: Escape) -> String {
    if how.style == Style::Simple && !is_container(value) {
        return escape.apply(&text(value));
    }
    let pieces = pieces(value, how, escape);
    let delimiter = delimiter(how.style, escape);
    let named = |name: &str, value: &str| match value {
        "" => format!(";{name}"),
        _ => format!(";{name}={value}"),
    };
    match (how.style, how.explode) {
        (Style::Label, true) => format!(".{}", joined(pieces, "=", ".")),
        (Style::Label, false) => format!(".{}", joined(pieces, ",", ",")),
        (Style::Matrix, true) => {
            let name = escape.name(name);
            pieces.iter().map(|(key, value)| named(key.as_ref().unwrap_or(&name), value)).collect()
        }
        (Style::Matrix, false) => named(&escape.name(name), &joined(pieces, ",", ",")),
        (_, true) => joined(pieces, "=", &delimiter),
        (_, false) => joined(pieces, &delimiter, &delimiter),
    }
}

/// A name as it is, and its escaped value.
pub(super) type Pair = (String, String);

/// A value for a query, a cookie or a form. An empty list or object gives no pair.
pub(super) fn pairs(
    name: &str,
    value: &Value,
    how: Serialization,
    escape: Escape,
    names: &NameBudget,
) -> Vec<Pair> {
    let mut writer =
        PairWriter { pairs: Vec::new(), escape, names, has_dots: how.style == Style::Dotted };
    writer.styled(name, value, how);
    writer.pairs
}

struct PairWriter<'a> {
    pairs: Vec<Pair>,
    escape: Escape,
    names: &'a NameBudget,
    /// Whether a key follows a dot, as in `a.b[0].c`.
    has_dots: bool,
}

impl PairWriter<'_> {
    fn push(&mut self, name: &str, value: String) {
        self.pairs.extend(self.names.copy(name).map(|name| (name, value)));
    }

    fn styled(&mut self, name: &str, value: &Value, how: Serialization) {
        match value {
            _ if how.style == Style::DeepObject || self.has_dots => {
                self.brackets(&mut name.to_owned(), value)
            }
            Value::Object(members) if how.explode => {
                for (key, member) in members {
                    match member {
                        Value::Object(_) => self.brackets(&mut key.clone(), member),
                        _ => self.styled(key, member, how),
                    }
                }
            }
            Value::Array(items) if how.explode && items.iter().any(is_container) => {
                self.brackets(&mut name.to_owned(), value);
            }
            Value::Null => {}
            _ => {
                let pieces = pieces(value, how, self.escape);
                if how.explode {
                    pieces.into_iter().for_each(|(_, piece)| self.push(name, piece));
                } else if !pieces.is_empty() {
                    let delimiter = delimiter(how.style, self.escape);
                    self.push(name, joined(pieces, &delimiter, &delimiter));
                }
            }
        }
    }

    /// `a[b][0]=c`, for values nested deeper than the standard defines. `name` is left as it came.
    fn brackets(&mut self, name: &mut String, value: &Value) {
        match value {
            Value::Null => {}
            // The name `ids[]` already says that a list follows, and servers that read dots take
            // a repeated name for one.
            Value::Array(items)
                if (self.has_dots || name.ends_with("[]")) && !items.iter().any(is_container) =>
            {
                items.iter().for_each(|item| self.brackets(name, item));
            }
            Value::Array(items) => {
                let marker = if name.ends_with("[]") { "[]" } else { "" };
                name.truncate(name.len() - marker.len());
                for (index, item) in items.iter().enumerate() {
                    self.under(name, format_args!("[{index}]"), item);
                }
                name.push_str(marker);
            }
            Value::Object(members) => {
                let (open, close) = if self.has_dots { (".", "") } else { ("[", "]") };
                for (key, member) in members {
                    self.under(name, format_args!("{open}{key}{close}"), member);
                }
            }
            scalar => self.push(name, self.escape.apply(&text(scalar))),
        }
    }

    fn under(&mut self, name: &mut String, step: impl Display, value: &Value) {
        let outer = name.len();
        // Writing to a string cannot fail.
        let _ = write!(name, "{step}");
        self.brackets(name, value);
        name.truncate(outer);
    }
}

/// Pairs as a query or a form.
pub(super) fn query(pairs: &[Pair]) -> String {
    // `$filter` and `a:b` are legal as they are, and some gateways do not decode names.
    const NAME: &AsciiSet = &STRICT.remove(b'$').remove(b':').remove(b'@').remove(b'/');
    let mut query = String::new();
    for (name, value) in pairs {
        query += if query.is_empty() { "" } else { "&" };
        query.extend(utf8_percent_encode(name, NAME).chain(["=", value]));
    }
    query
}

/// The style of a form's field, unless it is written as JSON.
pub(super) fn field_style(value: &Value, encoding: Option<&Encoding>) -> Option<Serialization> {
    Some(match encoding {
        Some(Encoding { serialization: Some(how), .. }) => *how,
        Some(Encoding { media_type: Some(media), .. }) if media.kind == MediaKind::Json => {
            return None;
        }
        _ if value.is_object() => Serialization { style: Style::DeepObject, ..Serialization::FORM },
        _ => Serialization::FORM,
    })
}

/// Text that is sent in UTF-8. XML that was read in another encoding still declares that one, and
/// a parser would believe it.
pub(super) fn declaring_utf8(text: String) -> String {
    let corrected = || {
        let (declaration, _) = text.trim_start().strip_prefix("<?xml ")?.split_once("?>")?;
        let label = declaration.split_once("encoding")?.1.split(['"', '\'']).nth(1)?;
        let encoding = encoding_rs::Encoding::for_label(label.as_bytes())?;
        let is_same =
            encoding == encoding_rs::UTF_8 || text.is_ascii() && encoding.is_ascii_compatible();
        (!is_same).then(|| text.replacen(label, "UTF-8", 1))
    };
    corrected().unwrap_or(text)
}

/// The items of a list, or else the value alone.
pub(super) fn items(value: &Value) -> &[Value] {
    value.as_array().map_or(std::slice::from_ref(value), Vec::as_slice)
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    /// The style examples of OpenAPI 3.1.1, for a string, a list and an object.
    #[test]
    fn every_style_matches_the_standard() {
        let table = [
            (Style::Matrix, false, ";c=b ;c=b,k ;c=R,1,G,2"),
            (Style::Matrix, true, ";c=b ;c=b;c=k ;R=1;G=2"),
            (Style::Label, false, ".b .b,k .R,1,G,2"),
            (Style::Label, true, ".b .b.k .R=1.G=2"),
            (Style::Simple, false, "b b,k R,1,G,2"),
            (Style::Simple, true, "b b,k R=1,G=2"),
            (Style::Form, false, "c=b c=b,k c=R,1,G,2"),
            (Style::Form, true, "c=b c=b&c=k R=1&G=2"),
            (Style::Delimited(' '), false, "c=b c=b%20k c=R%201%20G%202"),
            (Style::Delimited('|'), false, "c=b c=b%7Ck c=R%7C1%7CG%7C2"),
            (Style::DeepObject, true, "c=b c%5B0%5D=b&c%5B1%5D=k c%5BR%5D=1&c%5BG%5D=2"),
        ];
        for (style, explode, expected) in table {
            let how = Serialization { style, explode, ..Serialization::FORM };
            let write = |value: Value| match style {
                Style::Matrix | Style::Label | Style::Simple => {
                    inline("c", &value, how, Escape::Strict)
                }
                _ => query(&pairs("c", &value, how, Escape::Strict, &NameBudget::new(0, 0))),
            };
            let written = [json!("b"), json!(["b", "k"]), json!({"R": 1, "G": 2})].map(write);
            assert_eq!(written.join(" "), expected, "{style:?}, explode: {explode}");
        }
    }

    #[test]
    fn reserved_characters_pass_but_cannot_start_another_pair() {
        assert_eq!(Escape::ReservedQuery.apply("a/b:c&d=e#f%20%zz"), "a/b:c%26d=e%23f%20%25zz");
    }
}
