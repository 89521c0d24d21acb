//! `_body_file`: takes a request's body from a file.

use bytes::Bytes;
use encoding_rs::{Encoding, UTF_8};
use serde_json::{Map, Value};

use super::{
    json,
    media::{self, Conversion},
    text::{file_name, json_text},
};
use crate::{
    api::{MediaKind, MediaType},
    base::{caller_folder::CallerFolder, text::shorten},
    catalog::{BODY, BodyFormat, Control, ExtractedOperation, Usage},
    request::{BodyRules, BodySource, Supplied},
    schema::{Budget, FileShape, Schemas},
};

const NAME: &str = "_body_file";

pub(crate) const BODY_FILE: Control<String> = Control {
    usage: Usage {
        is_refused_in_body: true,
        replaces_body: true,
        ..Usage::listed(NAME, Schemas::TEXT, "File to send in place of `body`", is_listed)
    },
    parse: file_name,
};

/// A multipart body takes its files as fields.
fn is_listed(operation: &ExtractedOperation) -> bool {
    let mut bodies = operation.detail().bodies();
    operation.exposure().has_folder && bodies.any(|it| it.media_type.kind != MediaKind::Multipart)
}

/// Reads the file that a call names, if it names one.
pub(crate) struct BodyFile<'a>(pub Option<&'a CallerFolder>);

impl BodySource for BodyFile<'_> {
    fn supply(&self, given: &mut Map<String, Value>, rules: &mut BodyRules) -> Supplied {
        let is_named = given.get(NAME).is_some_and(|it| !it.is_null() && it != "")
            && rules.operation().signature().is_control(NAME);
        match rules.take(&BODY_FILE, given) {
            Some(name) => self.read(&name, given, rules).unwrap_or_else(|reason| {
                rules.faults.invalid(NAME, reason);
                Supplied::Refused
            }),
            None if is_named => Supplied::Refused,
            None => self.reject_file_object(given, rules),
        }
    }
}

impl BodyFile<'_> {
    fn read(
        &self,
        name: &str,
        given: &mut Map<String, Value>,
        rules: &mut BodyRules,
    ) -> Result<Supplied, String> {
        if given.swap_remove(BODY).is_some_and(|body| is_set(&body)) {
            return Err(format!("it takes the place of `{BODY}`; give only one"));
        }
        let folder = self.0.ok_or_else(CallerFolder::missing)?;
        let conversion = media::choose(rules, name)?;
        let bytes = folder.read(name, rules.max_bytes())?;
        let shown = format!("[file {}, {} bytes]", shorten(name, 200), bytes.len());
        let text = |bytes| json_text(bytes).map_err(|why| format!("{name:?} is not JSON: {why}"));
        let (content_type, bytes) = match conversion {
            Conversion::Argument => {
                let body = json::parse(&text(bytes)?, &Budget::default())?;
                rules.check_marks(&body);
                given.insert(BODY.to_owned(), body);
                return Ok(Supplied::Argument);
            }
            Conversion::Json => {
                let text = text(bytes)?;
                let (format, media_type) = media::of_json(rules, &text)?;
                let content_type = rules.content_type(&media_type);
                match rules.is_only_shown() {
                    true => (content_type, Vec::new()),
                    false => (content_type, json::write(rules, format, media_type, &text)?),
                }
            }
            Conversion::Unchanged(format, media_type) => {
                (check_raw_body(rules, format, media_type, &bytes), bytes)
            }
        };
        let bytes = if rules.is_only_shown() { shown.into() } else { Bytes::from(bytes) };
        Ok(Supplied::Written(content_type, bytes))
    }

    /// `{"path": …}` stands for a file where the body is bytes. As JSON it would be sent itself.
    fn reject_file_object(&self, given: &Map<String, Value>, rules: &mut BodyRules) -> Supplied {
        let (Some(folder), Some(body)) = (self.0, given.get(BODY)) else {
            return Supplied::Argument;
        };
        let text = body.as_str().filter(|text| text.len() < 4096);
        let parsed = text.and_then(|text| serde_json::from_str(text).ok());
        let body = parsed.as_ref().unwrap_or(body);
        let path = body.get("path").filter(|_| FileShape::of(body) != FileShape::None);
        let Some(path) = path.and_then(Value::as_str) else { return Supplied::Argument };
        let schemas = rules.operation().schemas();
        let takes_it = |format: &BodyFormat, media_type: &MediaType| {
            media_type.kind == MediaKind::Binary
                || schemas.nested(format.declared, "path").is_some()
        };
        let is_meant = match rules.chosen() {
            Some((format, media_type)) => takes_it(format, &media_type),
            None => rules.formats().iter().any(|format| takes_it(format, &format.media_type)),
        };
        if is_meant || rules.formats().is_empty() || !folder.has(path) {
            return Supplied::Argument;
        }
        rules.refuse_unless_unchecked(format!(
            "this would send the object itself; to send the file, give `{NAME}: {}` in place of \
             `{BODY}`",
            Value::from(path)
        ))
    }
}

/// Some clients give an empty value for each argument that they do not set.
pub(crate) fn is_set(value: &Value) -> bool {
    !value.is_null() && value != "" && !value.as_object().is_some_and(Map::is_empty)
}

/// Checks bytes that are not converted, and gives their `Content-Type`.
fn check_raw_body(
    rules: &mut BodyRules,
    format: &BodyFormat,
    media_type: MediaType,
    bytes: &[u8],
) -> String {
    let is_text = media_type.kind != MediaKind::Binary;
    let marked = Encoding::for_bom(bytes).map(|(encoding, _)| encoding).filter(|_| is_text);
    let essence = media_type.mime.essence_str();
    let is_utf8 = || !bytes.is_ascii() && str::from_utf8(bytes).is_ok();
    let content_type = match marked {
        Some(encoding) if encoding != UTF_8 => format!("{essence}; charset=utf-16"),
        _ if essence.starts_with("text/") && is_text && is_utf8() => {
            format!("{essence}; charset=utf-8")
        }
        _ => media_type.mime.to_string(),
    };
    if let Some(encoding) = marked {
        rules.note(format!(
            "The file was sent as it is, in {} with a byte order mark, which some APIs misread.",
            encoding.name()
        ));
    } else if is_text && str::from_utf8(bytes).is_err() {
        rules.note("The file was sent as it is, and is not UTF-8, which most APIs expect.".into());
    }
    rules.check_bytes(format, media_type, content_type, bytes)
}
