//! Finds the byte ranges of the values in JSON text, in one pass of `serde_json`.

use std::borrow::Cow;
use std::collections::HashMap;
use std::fmt;
use std::sync::OnceLock;

use serde::Deserializer;
use serde::de::{DeserializeSeed, MapAccess, SeqAccess, Visitor};
use serde_json::value::RawValue;

/// An object with more members than this is searched through a hash map.
const SMALL_OBJECT: usize = 16;

/// A range of the text. The size limit keeps offsets within 32 bits.
#[derive(Clone, Copy, Default)]
pub(super) struct Span {
    start: u32,
    end: u32,
}

impl Span {
    fn new(start: usize, end: usize) -> Self {
        Self { start: start as u32, end: end as u32 }
    }

    /// Where `part`, a slice of `text`, lies in it.
    pub fn of(part: &str, text: &str) -> Self {
        let start = part.as_ptr().addr() - text.as_ptr().addr();
        Self::new(start, start + part.len())
    }

    pub fn start(self) -> usize {
        self.start as usize
    }

    pub fn end(self) -> usize {
        self.end as usize
    }

    pub fn read(self, text: &str) -> &str {
        text.get(self.start()..self.end()).unwrap_or_default()
    }
}

/// One JSON value, and its children once they have been scanned.
#[derive(Default)]
pub(super) struct Piece {
    pub span: Span,
    pub children: OnceLock<Box<Children>>,
}

impl Piece {
    fn unscanned(value: &RawValue, text: &str) -> Self {
        Self { span: Span::of(value.get(), text), children: OnceLock::new() }
    }
}

enum Key {
    Written(Span),
    Unescaped(Box<str>),
}

/// A member of an object, or an item of an array, whose key is then empty.
pub(super) struct Child {
    key: Key,
    pub piece: Piece,
}

impl Child {
    pub fn key<'a>(&'a self, text: &'a str) -> &'a str {
        match &self.key {
            Key::Written(span) => span.read(text),
            Key::Unescaped(key) => key,
        }
    }
}

/// The children of a value in the order of the text, repeated keys included.
#[derive(Default)]
pub(super) struct Children {
    pub all: Box<[Child]>,
    pub repeats_a_key: bool,
    positions: HashMap<Box<str>, usize>,
}

impl Children {
    /// Scans one level of a value that an earlier pass has found to be valid.
    pub fn scan(span: Span, text: &str) -> Self {
        let mut json = serde_json::Deserializer::from_str(span.read(text));
        json.deserialize_any(Scan { text, level: Level::Flat }).unwrap_or_default()
    }

    fn of_object(all: Vec<Child>, text: &str) -> Self {
        let keys = all.iter().map(|child| child.key(text)).enumerate();
        let mut positions = HashMap::new();
        let repeats_a_key = if all.len() > SMALL_OBJECT {
            positions.extend(keys.map(|(position, key)| (key.into(), position)));
            positions.len() < all.len()
        } else {
            keys.clone().any(|(seen, key)| keys.clone().take(seen).any(|(_, other)| other == key))
        };
        Self { all: all.into(), repeats_a_key, positions }
    }

    /// The last member with this key.
    pub fn find(&self, key: &str, text: &str) -> Option<&Child> {
        if self.positions.is_empty() {
            self.all.iter().rfind(|child| child.key(text) == key)
        } else {
            self.all.get(*self.positions.get(key)?)
        }
    }
}

/// The objects whose members are needed at every start, and so are outlined in the first pass.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Level {
    Root,
    Paths,
    PathItem,
    Components,
    /// A table of named definitions.
    Section,
    /// An object whose members are left unscanned, such as an operation.
    Flat,
}

impl Level {
    pub fn below(self, key: &str) -> Option<Self> {
        match (self, key) {
            (Self::Root, "paths") => Some(Self::Paths),
            (Self::Root, "components") => Some(Self::Components),
            (Self::Root, "definitions" | "parameters" | "responses") | (Self::Components, _) => {
                Some(Self::Section)
            }
            (Self::Paths, _) => Some(Self::PathItem),
            (Self::PathItem, _) => Some(Self::Flat),
            _ => None,
        }
    }
}

/// Checks that all of `text` is JSON, and outlines it from `level` down.
pub(super) fn outline(text: &str, level: Level) -> serde_json::Result<Piece> {
    let value = text.trim_ascii();
    if !value.starts_with('{') {
        return Ok(Piece::unscanned(serde_json::from_str(text)?, text));
    }
    let mut json = serde_json::Deserializer::from_str(text);
    let children = json.deserialize_any(Scan { text, level })?;
    json.end()?;
    Ok(Piece { span: Span::of(value, text), children: Box::new(children).into() })
}

/// The offset of the first byte at or after `offset` that is neither white space nor a colon.
pub(super) fn next_token(text: &str, offset: usize) -> usize {
    let rest = text.as_bytes().get(offset..).unwrap_or_default();
    offset + rest.iter().take_while(|byte| byte.is_ascii_whitespace() || **byte == b':').count()
}

/// The content of a JSON string literal. Half a surrogate pair becomes replacement characters.
pub(super) fn unquote(literal: &str) -> Cow<'_, str> {
    let content = literal.strip_prefix('"').and_then(|rest| rest.strip_suffix('"'));
    match content {
        Some(plain) if !plain.contains('\\') => plain.into(),
        _ => {
            let mut json = serde_json::Deserializer::from_str(literal);
            json.deserialize_bytes(LossyString).unwrap_or_default().into()
        }
    }
}

struct LossyString;

impl Visitor<'_> for LossyString {
    type Value = String;

    fn expecting(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str("a string")
    }

    fn visit_bytes<E>(self, bytes: &[u8]) -> Result<String, E> {
        Ok(String::from_utf8_lossy(bytes).into_owned())
    }
}

#[derive(Clone, Copy)]
struct Scan<'a> {
    text: &'a str,
    level: Level,
}

impl<'a> Scan<'a> {
    /// Serde tells a visitor no offsets, but the raw key has one, and the value follows it.
    fn value<M: MapAccess<'a>>(self, map: &mut M, key: &str, at: Span) -> Result<Piece, M::Error> {
        let text = self.text;
        let start = next_token(text, at.end());
        let level = self.level.below(key).filter(|_| text.as_bytes().get(start) == Some(&b'{'));
        let Some(level) = level else {
            return Ok(Piece::unscanned(map.next_value()?, text));
        };
        let children = map.next_value_seed(Scan { text, level })?;
        let filled_to = children.all.last().map_or(start + 1, |last| last.piece.span.end());
        let span = Span::new(start, next_token(text, filled_to) + 1);
        Ok(Piece { span, children: Box::new(children).into() })
    }
}

impl<'a> DeserializeSeed<'a> for Scan<'a> {
    type Value = Children;

    fn deserialize<D: Deserializer<'a>>(self, json: D) -> Result<Children, D::Error> {
        json.deserialize_map(self)
    }
}

impl<'a> Visitor<'a> for Scan<'a> {
    type Value = Children;

    fn expecting(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str("an object or an array")
    }

    fn visit_map<M: MapAccess<'a>>(self, mut map: M) -> Result<Children, M::Error> {
        let mut all = Vec::new();
        while let Some(literal) = map.next_key::<&RawValue>()? {
            let name = unquote(literal.get());
            let piece = self.value(&mut map, &name, Span::of(literal.get(), self.text))?;
            let key = match name {
                Cow::Borrowed(written) => Key::Written(Span::of(written, self.text)),
                Cow::Owned(unescaped) => Key::Unescaped(unescaped.into()),
            };
            all.push(Child { key, piece });
        }
        Ok(Children::of_object(all, self.text))
    }

    fn visit_seq<S: SeqAccess<'a>>(self, mut items: S) -> Result<Children, S::Error> {
        let mut all = Vec::new();
        while let Some(item) = items.next_element()? {
            let piece = Piece::unscanned(item, self.text);
            all.push(Child { key: Key::Written(Span::default()), piece });
        }
        Ok(Children { all: all.into(), ..Children::default() })
    }
}
