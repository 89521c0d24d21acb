//! A multipart body (RFC 7578), as bytes that a dry run can show and a retry can send again.

use mime::Mime;
use serde_json::Value;

use super::{
    Builder, Faults,
    file::looks_like_file,
    style::{self, Escape},
};
use crate::{
    api::{Encoding, MediaKind},
    catalog::BODY,
};

struct Part {
    name: String,
    filename: Option<String>,
    media_type: Option<Mime>,
    content: Vec<u8>,
}

impl Builder<'_> {
    /// The `Content-Type`, with its boundary, and the bytes.
    pub(super) fn multipart(
        &self,
        value: &Value,
        mime: &Mime,
        faults: &mut Faults,
    ) -> Option<(String, Vec<u8>)> {
        let schema = self.operation.signature().body.as_ref()?.schema;
        let encodings = &self.operation.detail().body.as_ref()?.encodings;
        let mut parts = Vec::new();
        let mut room = self.max_bytes;
        for (name, value) in value.as_object()?.iter().filter(|(_, value)| !value.is_null()) {
            let encoding = encodings.get(name).cloned().unwrap_or_default();
            let declared: Vec<_> = self.operation.schemas().field(schema, name).collect();
            let is_undescribed = declared.iter().all(|field| field.properties.is_empty());
            let items = value.as_array().map_or(std::slice::from_ref(value), Vec::as_slice);
            if !(declared.iter().any(|field| field.is_file)
                || (is_undescribed && items.iter().any(looks_like_file)))
            {
                parts.extend(fields(name, value, &encoding));
                continue;
            }
            for item in items {
                let Some(file) = self.file(&format!("{BODY}.{name}"), item, room, faults) else {
                    continue;
                };
                room = room.saturating_sub(file.content.len());
                let media_type =
                    Some(file.part_type(encoding.media_type.as_ref().map(|media| &media.mime)));
                // Servers take a part without a file name for a plain field.
                let filename = file.name.or_else(|| Some(name.clone()));
                parts.push(Part {
                    name: name.clone(),
                    filename,
                    media_type,
                    content: file.content,
                });
            }
        }
        let boundary = boundary(&parts);
        Some((format!("{}; boundary={boundary}", mime.essence_str()), write(parts, &boundary)))
    }
}

fn fields(name: &str, value: &Value, encoding: &Encoding) -> Vec<Part> {
    let part = |name: &str, media_type, text: String| Part {
        name: name.to_owned(),
        filename: None,
        media_type,
        content: text.into_bytes(),
    };
    let declared = encoding.media_type.as_ref();
    let is_json = declared.is_some_and(|media| media.kind == MediaKind::Json);
    let single = |value: &Value| {
        let json = (value.is_object() || value.is_array()).then_some(mime::APPLICATION_JSON);
        part(name, declared.map(|media| media.mime.clone()).or(json), style::text(value))
    };
    match (encoding.serialization, value) {
        (Some(how), _) if !is_json => {
            let pairs = style::pairs(name, value, how, Escape::None).into_iter();
            pairs.map(|(name, text)| part(&name, None, text)).collect()
        }
        (_, Value::Array(items)) if !is_json => items.iter().map(single).collect(),
        _ => vec![single(value)],
    }
}

/// A boundary that no part holds.
fn boundary(parts: &[Part]) -> String {
    loop {
        let boundary = format!("{:032x}", fastrand::u128(..));
        if parts
            .iter()
            .all(|part| memchr::memmem::find(&part.content, boundary.as_bytes()).is_none())
        {
            return boundary;
        }
    }
}

fn write(parts: Vec<Part>, boundary: &str) -> Vec<u8> {
    let mut bytes = Vec::new();
    for part in parts {
        let mut head = format!(
            "--{boundary}\r\nContent-Disposition: form-data; name=\"{}\"",
            quoted(&part.name)
        );
        head.extend(part.filename.map(|name| format!("; filename=\"{}\"", quoted(&name))));
        head.extend(part.media_type.map(|mime| format!("\r\nContent-Type: {mime}")));
        bytes.extend(head.bytes().chain(*b"\r\n\r\n").chain(part.content).chain(*b"\r\n"));
    }
    bytes.extend(format!("--{boundary}--\r\n").bytes());
    bytes
}

/// As browsers escape names, and the backslash too, which many parsers read as an escape.
fn quoted(name: &str) -> String {
    let escape = |c: char| match c {
        '"' | '\\' | '\0'..='\x1f' => format!("%{:02X}", u32::from(c)),
        _ => c.to_string(),
    };
    name.chars().map(escape).collect()
}
