//! Reads a page: where its list is, and what it says of that list.

use std::{borrow::Cow, cell::OnceCell, slice};

use http::{
    HeaderMap, HeaderName,
    header::{CONTENT_LENGTH, CONTENT_RANGE},
};
use serde_json::{Map, Value, json};

use super::names;
use crate::reply::{
    body::Body,
    json::{
        Json, Member,
        envelope::{Entry, Envelope, LIST_NAMES, plain},
    },
    xml,
};

/// The parent of the entries that come from headers.
pub(super) const HEADERS: &str = "headers";
/// XML is searched as a tree, which takes many times its size.
const MAX_XML_BYTES: usize = 4 << 20;
/// XML without any of these says nothing of paging.
const XML_MARKS: [&str; 7] = ["Truncated", "Next", "next", "Marker", "Token", "Cursor", "asMore"];

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Format {
    Json,
    Xml,
    Csv,
    /// Lines of JSON.
    Lines,
    Other,
}

impl Format {
    pub fn of(body: &Body) -> Self {
        let is_json = body.media_type.as_deref().is_some_and(|it| it.ends_with("json"));
        let media_type = body.media_type.as_deref().filter(|it| *it != "application/json");
        let is = |word| media_type.is_some_and(|it| it.contains(word));
        match body.text.as_deref().unwrap_or_default().trim_ascii_start() {
            _ if is("csv") || is("tab-separated") => Self::Csv,
            _ if is("ndjson") || is("jsonl") || is("json-seq") => Self::Lines,
            // The lines of a log may begin with a bracket too.
            text if text.starts_with(['[', '{']) && (is_json || is_closed(text)) => Self::Json,
            text if text.starts_with('<') && !is("html") || text.starts_with("<?xml") => Self::Xml,
            _ => Self::Other,
        }
    }
}

/// A reply, with the JSON in which it is searched for signs of paging.
pub(super) struct Searched<'a> {
    headers: &'a HeaderMap,
    format: Format,
    /// `None` if the text is too long for that, or malformed.
    body: Option<Cow<'a, str>>,
    signs: String,
}

impl<'a> Searched<'a> {
    pub fn of(headers: &'a HeaderMap, text: &'a str, format: Format, is_routed: bool) -> Self {
        let body = match format {
            Format::Json => Some(text.trim_ascii()).filter(|it| is_closed(it)).map(Cow::from),
            Format::Xml if is_routed || XML_MARKS.iter().any(|mark| text.contains(mark)) => {
                let value = (text.len() <= MAX_XML_BYTES).then(|| xml::to_value(text)).flatten();
                value.and_then(|it| Some(it.as_object()?.values().next()?.to_string().into()))
            }
            _ => Some("".into()),
        };
        let members = Some(as_members(headers)).filter(|members| !members.is_empty());
        let signs = members.map(|members| json!({HEADERS: members}).to_string());
        Self { headers, format, body, signs: signs.unwrap_or_default() }
    }
}

/// False for most JSON that broke off.
fn is_closed(json: &str) -> bool {
    json.trim_ascii_end().ends_with(if json.starts_with('[') { ']' } else { '}' })
}

/// `next-page` for `X-Next-Page`.
pub(super) fn short_name(header: &HeaderName) -> &str {
    let prefixes = ["x-", "ms-", "wp-", "pagination-"].iter();
    prefixes.fold(header.as_str(), |name, prefix| name.strip_prefix(prefix).unwrap_or(name))
}

/// Tokens, flags, and numbers such as `X-Total-Count` and `Content-Range: items 0-24/319`.
fn as_members(headers: &HeaderMap) -> Map<String, Value> {
    let members = headers.iter().filter(|it| it.0 != CONTENT_LENGTH).filter_map(|(name, value)| {
        if name == CONTENT_RANGE {
            let range =
                value.to_str().ok().filter(|it| !it.to_ascii_lowercase().contains("bytes"))?;
            return Some(("total".to_owned(), range.rsplit_once('/')?.1.trim().into()));
        }
        let (short, bytes) = (short_name(name), value.as_bytes());
        let is_token = short.starts_with("next-") || short.starts_with("continuation");
        let is_number = !bytes.is_empty() && bytes.iter().all(u8::is_ascii_digit);
        let is_sign = is_token || is_number || matches!(bytes, b"true" | b"false");
        is_sign.then(|| Some((plain(short), value.to_str().ok()?.into())))?
    });
    members.collect()
}

pub(super) struct Page<'a> {
    pub headers: &'a HeaderMap,
    pub body: Json<'a>,
    pub format: Format,
    /// Of its list, if that is known. It is empty for a bare array.
    pub path: Option<String>,
    /// XML does not tell a list of one from a lone element, so it has none.
    pub list: Option<Json<'a>>,
    length: OnceCell<u64>,
    /// Whether it has any array but those of errors.
    pub has_array: bool,
    /// Whether a part of it was not searched.
    pub is_partial: bool,
    /// Of its headers, its envelope and its paging objects. Only these can end the list.
    pub own: Vec<Entry<'a>>,
    /// Those of other objects that hold no list. They may point on.
    pub foreign: Vec<Entry<'a>>,
}

impl<'a> Page<'a> {
    /// `path` is that of the list, if a route or an earlier page gave it.
    pub fn read(searched: &'a Searched, path: Option<&str>) -> Self {
        let Searched { headers, format, .. } = *searched;
        let (body, is_xml) =
            (Json(searched.body.as_deref().unwrap_or_default()), format == Format::Xml);
        let envelope = Envelope::of(body);
        // Beside a shallower array, an inner one may be another object's, and so may its total.
        let mains = || envelope.arrays().filter(|it| !it.is_aside() && it.value.0 != "[]");
        let found = envelope.list().filter(|list| mains().all(|it| it.depth >= list.depth));
        let found = found.filter(|list| !is_beside_keyed_records(list, body));
        let found = if body.is_array() { Some("") } else { found.map(|it| &*it.path) };
        let path = path.or(found).filter(|_| format == Format::Json).map(str::to_owned);
        let entry = envelope.arrays().find(|it| Some(&it.path) == path.as_ref());
        let list = entry.map(|it| it.value).or_else(|| lookup(body, path.as_ref()?));
        let list = list.filter(|it| it.is_array());
        let arrays = envelope.arrays().map(|it| it.path.clone());
        let arrays: Vec<_> = arrays.filter(|it| !it.starts_with("error")).collect();
        // An object is the envelope's own if it is around the list, or all arrays that could be it.
        let lists = path.as_ref().map_or(&*arrays, slice::from_ref);
        let is_own = |parent: &&str| {
            let name = plain(parent.rsplit('.').nth(1).unwrap_or_default());
            let is_around = !lists.is_empty() && lists.iter().all(|it| it.starts_with(parent));
            is_around || is_xml && name.ends_with("result") || names::is_paging_object(&name)
        };
        let is_partial = searched.body.is_none() || envelope.is_partial;
        let (mut own, mut foreign) = (Envelope::of(Json(&searched.signs)).entries, Vec::new());
        for entry in envelope.entries {
            let other = parents(&entry.path).take(entry.depth).find(|it| !is_own(it));
            match other.map(|parent| arrays.iter().any(|it| it.starts_with(parent))) {
                None => own.push(entry),
                Some(has_list) if is_xml || !has_list => foreign.push(entry),
                Some(_) => {}
            }
        }
        let has_array = list.is_some() || !arrays.is_empty();
        let length = OnceCell::new();
        Self { headers, body, format, path, list, length, has_array, is_partial, own, foreign }
    }

    pub fn entries(&self) -> impl Iterator<Item = &Entry<'a>> + Clone {
        self.own.iter().chain(&self.foreign)
    }

    /// The number of items. Some APIs leave an empty list out.
    pub fn length(&self) -> Option<u64> {
        let is_left_out = self.path.is_some() || self.body.0 == "{}";
        let count = |list: Json| *self.length.get_or_init(|| list.items().count() as u64);
        self.list.map(count).or(is_left_out.then_some(0))
    }

    /// The length of the whole list. A number below this page's length counts something else.
    pub fn total(&self) -> Option<u64> {
        // Of `total` and `total_count`, either may count only this page.
        let named = self.number_where(|name| name != "total" && names::is_total(name));
        named.max(self.number(&["total"])).filter(|total| Some(*total) >= self.length())
    }

    /// Whether the list goes on, if a flag says so.
    pub fn has_more(&self) -> Option<bool> {
        let said = |entry: &Entry| {
            let (name, value) = (&*entry.name, entry.value.written().unwrap_or(entry.value.0));
            match value {
                "true" | "True" | "1" if names::is_has_more(name) => Some(true),
                "false" | "False" if names::is_has_more(name) => Some(false),
                "true" | "false" if names::IS_LAST.contains(&name) => Some(value == "false"),
                _ => None,
            }
        };
        self.own.iter().filter_map(said).max()
    }

    /// Whether its outer object tells of a failure.
    pub fn has_error(&self) -> bool {
        let mut errors = ["error", "errors"].iter().filter_map(|name| self.body.get(name));
        errors.any(|it| !is_blank(it)) || self.body.failure_flags().next().is_some()
    }

    pub fn number(&self, names: &[&str]) -> Option<u64> {
        self.number_where(|name| names.contains(&name))
    }

    pub fn number_where(&self, is_named: impl Fn(&str) -> bool) -> Option<u64> {
        let mut named = self.own.iter().filter(|entry| is_named(&entry.name));
        named.find_map(|entry| entry.value.string_or_number()?.parse().ok())
    }
}

/// An array of words, such as the order of sorting, is not the list where `items` is an object.
fn is_beside_keyed_records(array: &Entry, body: Json) -> bool {
    let is_keyed = |member: Member| {
        let mut values = member.value.members().map(|it| it.value).peekable();
        LIST_NAMES.contains(&&*member.name())
            && values.peek().is_some()
            && values.all(Json::is_object)
    };
    array.depth == 0 && array.value.0.starts_with("[\"") && body.members().any(is_keyed)
}

/// Whether a link or a token is one of the values by which APIs say that there is none.
pub(super) fn is_blank(value: Json) -> bool {
    matches!(value.0.trim_matches('"'), "" | "null" | "false" | "0" | "-1" | "{}" | "[]")
}

/// The value at a path. A name may hold dots, and an array stands for its last item unless an
/// index such as `[0]` or `[-1]` follows.
pub(super) fn lookup<'a>(value: Json<'a>, path: &str) -> Option<Json<'a>> {
    let path = path.strip_prefix('.').unwrap_or(path);
    if path.is_empty() {
        return Some(value);
    } else if let Some((index, rest)) = path.strip_prefix('[').and_then(|it| it.split_once(']')) {
        let index: isize = index.parse().ok()?;
        let from = if index < 0 { value.items().count() } else { 0 };
        return lookup(value.items().nth(from.checked_add_signed(index)?)?, rest);
    }
    value.items().last().unwrap_or(value).members().find_map(|member| {
        let rest = path.strip_prefix(&*member.name()).filter(|rest| rest.len() < path.len())?;
        (rest.is_empty() || rest.starts_with(['.', '['])).then(|| lookup(member.value, rest))?
    })
}

/// `a.` and `a.b.` for `a.b.c`.
fn parents(path: &str) -> impl Iterator<Item = &str> {
    path.match_indices('.').filter_map(|(at, _)| path.get(..=at))
}
