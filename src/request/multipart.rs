//! Writes a multipart body (RFC 7578) as bytes, which a dry run can show and a retry can resend.

use mime::Mime;
use percent_encoding::percent_encode_byte;
use serde::de::IgnoredAny;
use serde_json::Value;

use super::{
    Faults, NameBudget,
    bound::Payload,
    file::Files,
    omitted::Omitted,
    style::{self, Escape},
};
use crate::{
    api::{Encoding, MediaKind, MediaType},
    base::{number, text::shorten},
    catalog::{BODY, ExtractedOperation},
    schema::{FileShape, Schema, Schemas},
};

struct Part {
    name: Option<String>,
    filename: Option<String>,
    media_type: Option<Mime>,
    content: Vec<u8>,
}

/// A field of the body, or an item if the body is a list.
struct Member<'a> {
    name: Option<&'a str>,
    /// As a fault names it.
    place: String,
    value: &'a Value,
    encoding: Encoding,
    schemas: Vec<&'a Schema>,
}

/// The `Content-Type`, with its boundary, and the bytes.
pub(super) fn multipart(
    operation: &ExtractedOperation,
    mut reader: Files,
    payload: &Payload,
    names: &NameBudget,
    faults: &mut Faults,
) -> Option<(String, Vec<u8>)> {
    let mime = &payload.media_type.mime;
    let mut parts = Vec::new();
    for member in members(operation, payload)?.filter(|member| !member.value.is_null()) {
        let Some(files) = member.files(operation.schemas()) else {
            parts.extend(member.fields(names));
            continue;
        };
        let declared = member.encoding.media_type.as_ref().map(|media| &media.mime);
        for given in files {
            let Some(file) = reader.take(&member.place, given, faults) else { continue };
            let name = member.name.and_then(|name| names.copy(name));
            let media_type = Some(file.part_type(declared));
            // Servers take a part without a file name for a plain field.
            let filename = file.name.or_else(|| names.copy(member.name?));
            parts.push(Part { name, filename, media_type, content: file.content });
        }
    }
    let boundary = boundary(&parts);
    // `multipart/related` needs its `type` (RFC 2387, section 3.1).
    let kept = mime.params().filter(|(name, _)| *name != mime::BOUNDARY && *name != mime::CHARSET);
    let kept: String = kept.map(|(name, value)| format!("; {name}=\"{value}\"")).collect();
    Some((format!("{}{kept}; boundary={boundary}", mime.essence_str()), write(parts, &boundary)))
}

pub(super) fn omitted_from_parts(
    operation: &ExtractedOperation,
    payload: &Payload,
    omitted: &mut Omitted,
) {
    for member in members(operation, payload).into_iter().flatten() {
        let step = member.place.strip_prefix(BODY).unwrap_or_default();
        let is_files = member.files(operation.schemas()).is_some();
        omitted.under(step, |omitted| match (member.name, member.encoding.serialization) {
            _ if is_files || member.value.is_null() => omitted.add_if_empty(member.value),
            (Some(_), Some(how)) if !member.is_json() => {
                omitted.in_pairs(member.value, how.unescaped())
            }
            (Some(_), None) if !member.is_json() => omitted.in_parts(member.value),
            _ => {}
        });
    }
}

fn members<'v>(
    operation: &'v ExtractedOperation,
    payload: &'v Payload,
) -> Option<Box<dyn Iterator<Item = Member<'v>> + 'v>> {
    let schemas = operation.schemas();
    let format = payload.format?;
    let body = &*format.source;
    let field = move |(name, value): (&'v String, &'v Value)| {
        let mut encoding = body.encodings.get(name).cloned().unwrap_or_default();
        encoding.media_type = encoding.media_type.or_else(|| {
            let mut declared = schemas.field(format.declared, name);
            let written = declared.find_map(|field| schemas.content_type(field))?;
            MediaType::parse(written).filter(|media_type| !media_type.is_range())
        });
        let schemas = schemas.field(payload.schema, name).collect();
        let place = format!("{BODY}.{}", shorten(name, 200));
        Member { name: Some(name), place, value, encoding, schemas }
    };
    let item = move |(index, value): (usize, &'v Value)| {
        let list = schemas.merged(payload.schema);
        let id = list.prefix_items.get(index).copied().or(list.items);
        let encoding = body.first_parts.get(index).unwrap_or(&body.later_parts).clone();
        let schemas = id.map(|id| schemas.merged(id)).into_iter().collect();
        Member { name: None, place: format!("{BODY}[{index}]"), value, encoding, schemas }
    };
    Some(match &payload.value {
        Value::Array(items) => Box::new(items.iter().enumerate().map(item)),
        other => Box::new(other.as_object()?.iter().map(field)),
    })
}

impl Member<'_> {
    fn is_json(&self) -> bool {
        self.encoding.media_type.as_ref().is_some_and(|media| media.kind == MediaKind::Json)
    }

    /// Its files, if it is one or a list of them.
    fn files(&self, schemas: &Schemas) -> Option<&[Value]> {
        let items = style::items(self.value);
        let is_undescribed =
            !self.is_json() && self.schemas.iter().all(|schema| schema.properties.is_empty());
        let is_declared = self.schemas.iter().any(|schema| schema.is_file);
        let is_given = || match items.iter().map(FileShape::of).max() {
            None | Some(FileShape::None) => false,
            Some(FileShape::Possible) => !self.schemas.iter().any(|it| schemas.takes_objects(it)),
            Some(FileShape::Clear) => true,
        };
        (is_declared || (is_undescribed && is_given())).then_some(items)
    }

    fn fields(&self, names: &NameBudget) -> Vec<Part> {
        let part = |name: Option<String>, media_type, text: String| Part {
            name,
            filename: None,
            media_type,
            content: text.into_bytes(),
        };
        let declared = self.encoding.media_type.as_ref();
        let is_json = self.is_json();
        let single = |value: &Value| {
            let json = style::is_container(value).then_some(mime::APPLICATION_JSON);
            let text = if is_json { json_text(value) } else { style::text(value) };
            let name = self.name.and_then(|name| names.copy(name));
            part(name, declared.map(|media| media.mime.clone()).or(json), text)
        };
        match (self.name, self.encoding.serialization, self.value) {
            (Some(name), Some(how), value) if !is_json => {
                let pairs = style::pairs(name, value, how, Escape::None, names).into_iter();
                pairs.map(|(name, text)| part(Some(name), None, text)).collect()
            }
            (Some(_), _, Value::Array(items)) if !is_json => items.iter().map(single).collect(),
            _ => vec![single(self.value)],
        }
    }
}

/// Documents often call a JSON part a string, which then holds the JSON of an object or a list.
fn json_text(value: &Value) -> String {
    let is_json = |text: &&str| {
        text.trim_start().starts_with(['{', '['])
            && serde_json::from_str::<IgnoredAny>(text).is_ok()
    };
    value.as_str().filter(is_json).map_or_else(|| number::to_json(value), str::to_owned)
}

/// A boundary that no part holds.
fn boundary(parts: &[Part]) -> String {
    loop {
        let boundary = format!("{:032x}", fastrand::u128(..));
        let finder = memchr::memmem::Finder::new(&boundary);
        if parts.iter().all(|part| finder.find(&part.content).is_none()) {
            return boundary;
        }
    }
}

fn write(parts: Vec<Part>, boundary: &str) -> Vec<u8> {
    let mut bytes = Vec::new();
    for part in parts {
        let mut head = format!("--{boundary}");
        if let Some(name) = &part.name {
            head += &format!("\r\nContent-Disposition: form-data; name=\"{}\"", quoted(name));
        } else if part.filename.is_some() {
            head += "\r\nContent-Disposition: attachment";
        }
        head.extend(part.filename.map(|name| format!("; filename=\"{}\"", quoted(&name))));
        head.extend(part.media_type.map(|mime| format!("\r\nContent-Type: {mime}")));
        for piece in [head.as_bytes(), b"\r\n\r\n", &part.content, b"\r\n"] {
            bytes.extend_from_slice(piece);
        }
    }
    bytes.extend(format!("--{boundary}--\r\n").bytes());
    bytes
}

/// As browsers escape names, and the backslash too, which many parsers read as an escape.
fn quoted(name: &str) -> String {
    let mut quoted = String::with_capacity(name.len());
    for character in name.chars() {
        match character {
            '"' | '\\' | '\0'..='\x1f' => quoted += percent_encode_byte(character as u8),
            _ => quoted.push(character),
        }
    }
    quoted
}
