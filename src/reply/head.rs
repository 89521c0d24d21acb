//! What a response's status and headers tell a model.

use http::{HeaderMap, StatusCode};
use percent_encoding::percent_decode_str;
use serde_json::{Map, Value, json};
use url::Url;

use super::{excerpt, header};

/// Headers that belong to the answer: where the result is, which part of it this is, when to ask.
const NOTED: [&str; 4] = ["Location", "Operation-Location", "Content-Range", "Retry-After"];

/// Headers about the connection, and cookies, which may be credentials.
const UNSHOWN: [&str; 4] = ["connection", "keep-alive", "set-cookie", "transfer-encoding"];

/// Such as `404 Not Found`.
pub(crate) fn status_line(status: StatusCode) -> String {
    match status.canonical_reason() {
        Some(reason) => format!("{} {reason}", status.as_u16()),
        None => status.as_u16().to_string(),
    }
}

/// The notes on a response that succeeded.
pub(crate) fn notes(status: StatusCode, headers: &HeaderMap) -> Vec<String> {
    let line = status_line(status);
    let remark = match status.as_u16() {
        200 | 201 | 204 => None,
        300..=303 | 307 | 308 => Some(format!("Status: {line}. The redirect was not followed.")),
        _ => Some(format!("Status: {line}.")),
    };
    let noted = NOTED.iter().filter_map(|name| {
        Some(format!("{name}: {}", excerpt(&header::value(headers, name)?, 2000)))
    });
    remark.into_iter().chain(noted).collect()
}

/// The status and headers as JSON, for HEAD and OPTIONS, where they are the answer.
pub(crate) fn as_json(status: StatusCode, headers: &HeaderMap) -> String {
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
pub(crate) fn file_name(headers: &HeaderMap, url: &Url) -> String {
    let decoded = |text: &str| percent_decode_str(text).decode_utf8_lossy().into_owned();
    let disposition = header::value(headers, "content-disposition").unwrap_or_default();
    header::parameter(&disposition, "filename*")
        .and_then(|extended| extended.splitn(3, '\'').nth(2).map(decoded))
        .or_else(|| header::parameter(&disposition, "filename"))
        .or_else(|| url.path_segments()?.rfind(|segment| !segment.is_empty()).map(decoded))
        .unwrap_or_default()
}
