//! What a response's status and headers tell a model.

use encoding_rs::Encoding;
use http::{HeaderMap, HeaderName, StatusCode, header::CONTENT_DISPOSITION};
use percent_encoding::percent_decode_str;
use serde_json::{Map, Value, json};
use url::Url;

use super::{Note, excerpt, header};
use crate::{
    catalog::{Control, Usage},
    schema::Schemas,
};

pub(crate) const HEADERS: Control<bool> = Control {
    usage: Usage::listed("_headers", Schemas::BOOLEAN, "Show reply headers", |operation| {
        operation.detail().response.has_own_headers
    }),
    parse: |given| given.flag(),
};

/// Headers that belong to the answer: where the result is, which part of it this is, when to ask.
const NOTED: [&str; 4] = ["Location", "Operation-Location", "Content-Range", "Retry-After"];

/// Headers that warn, whatever the status.
const WARNINGS: [&str; 3] = ["Warning", "Deprecation", "Sunset"];

/// The most that a note quotes of one header.
const VALUE_BYTES: usize = 2000;

/// Headers about the connection, and cookies, which may be credentials.
const UNSHOWN: [&str; 4] = ["connection", "keep-alive", "set-cookie", "transfer-encoding"];

/// Such as `404 Not Found`.
pub(crate) fn status_line(status: StatusCode) -> String {
    match status.canonical_reason() {
        Some(reason) => format!("{} {reason}", status.as_u16()),
        None => status.as_u16().to_string(),
    }
}

/// The headers that the notes give, beside those that they always do.
#[derive(Default)]
pub(crate) struct Wanted<'a> {
    pub all: bool,
    pub names: Vec<&'a str>,
}

/// The notes on a response's status and headers, in about `max_bytes` at most.
pub(crate) fn notes(
    status: StatusCode,
    headers: &HeaderMap,
    wanted: &Wanted,
    max_bytes: usize,
) -> Vec<Note> {
    let line = || status_line(status);
    let mut notes = Vec::from_iter(match status.as_u16() {
        200 | 201 | 204 | 400.. => None,
        300..=303 | 307 | 308 => {
            Some(format!("Status: {}. The redirect was not followed.", line()))
        }
        202 => Some(format!("Status: {}. To wait for the result, read it with `_until`.", line())),
        _ => Some(format!("Status: {}.", line())),
    });
    let by_status: &[&str] = match status.as_u16() {
        401 | 403 => &["WWW-Authenticate"],
        400.. => &[],
        _ => &NOTED,
    };
    let sent: Vec<_> = headers.keys().map(HeaderName::as_str).collect();
    let is_there = |name: &&str| sent.iter().any(|it| it.eq_ignore_ascii_case(name));
    let all = sent.iter().copied().filter(|_| wanted.all);
    let names = by_status.iter().chain(&WARNINGS).chain(&wanted.names).copied();
    let (mut given, mut bytes, mut left_out) = (vec!["set-cookie"], 0, 0);
    for name in names.filter(is_there).chain(all) {
        if given.iter().any(|known| known.eq_ignore_ascii_case(name)) {
            continue;
        }
        given.push(name);
        for value in headers.get_all(name) {
            if bytes > max_bytes {
                left_out += 1;
                continue;
            }
            let value = excerpt(&String::from_utf8_lossy(value.as_bytes()), VALUE_BYTES);
            bytes += name.len() + value.len();
            notes.push(format!("{}: {value}", excerpt(name, 200)));
        }
    }
    notes.extend((left_out > 0).then(|| format!("{left_out} more headers are not shown.")));
    notes.into_iter().map(Note::Other).collect()
}

/// The status and headers as JSON, for HEAD and OPTIONS, where they are the answer.
pub(super) fn as_json(status: StatusCode, headers: &HeaderMap) -> String {
    let shown: Map<String, Value> = headers
        .keys()
        .filter(|name| !UNSHOWN.contains(&name.as_str()))
        .map(|name| {
            let values = headers.get_all(name).iter();
            let values: Vec<_> = values.map(|v| String::from_utf8_lossy(v.as_bytes())).collect();
            (name.to_string(), values.join(", ").into())
        })
        .collect();
    json!({"status": status.as_u16(), "headers": shown}).to_string()
}

/// What the server calls a download (RFC 6266), or else the URL's last segment. It is untrusted.
pub(super) fn file_name(headers: &HeaderMap, url: &Url) -> String {
    let decoded = |text: &str| percent_decode_str(text).decode_utf8_lossy().into_owned();
    let disposition = header::value(headers, &CONTENT_DISPOSITION).unwrap_or_default();
    header::parameter(&disposition, "filename*")
        .and_then(|extended| extended_value(&extended))
        .or_else(|| header::parameter(&disposition, "filename"))
        .or_else(|| url.path_segments()?.rfind(|segment| !segment.is_empty()).map(decoded))
        .unwrap_or_default()
}

/// Decodes `charset'language'text` (RFC 5987, 3.2.1), unless the charset is unknown or wrong.
fn extended_value(value: &str) -> Option<String> {
    let (charset, rest) = value.split_once('\'')?;
    let bytes: Vec<u8> = percent_decode_str(rest.split_once('\'')?.1).collect();
    let charset = if charset.is_empty() { "utf-8" } else { charset };
    let encoding = Encoding::for_label_no_replacement(charset.as_bytes())?;
    encoding.decode_without_bom_handling_and_without_replacement(&bytes).map(String::from)
}
