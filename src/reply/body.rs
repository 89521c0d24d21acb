//! Reads a response's bytes as text or as binary data.

use bytes::Bytes;
use encoding_rs::{Encoding, UTF_8, UTF_16BE, UTF_16LE};
use http::{HeaderMap, header::CONTENT_TYPE};

use super::{
    header, image,
    json::{self, Json},
};
use crate::base::media::Syntax;

/// The media type of data that nothing is known about.
pub(super) const UNKNOWN_TYPE: &str = "application/octet-stream";

/// A body, read as its `Content-Type` says.
#[derive(Clone)]
pub(crate) struct Body {
    /// The bytes as sent.
    pub data: Bytes,
    /// The declared type, in lower case and without parameters. An image's bytes overrule it.
    pub media_type: Option<String>,
    /// The body as text, unless it is binary. Declared JSON is compact.
    pub text: Option<String>,
    /// Whether the API called it text, as opposed to a file that happens to be text.
    pub is_declared_text: bool,
    /// Whether `text` has U+FFFD in place of bytes that its charset lacks.
    pub is_lossy: bool,
}

impl Body {
    pub fn read(headers: &HeaderMap, data: Bytes) -> Self {
        let declared = header::value(headers, &CONTENT_TYPE).unwrap_or_default();
        let media_type = essence(&declared).map(|essence| image::true_type(essence, &data));
        let syntax = media_type.as_deref().map_or(Syntax::Unknown, Syntax::of);
        let encoding = header::parameter(&declared, "charset")
            .and_then(|label| Encoding::for_label_no_replacement(label.as_bytes()))
            .or_else(|| xml_encoding(&data));

        let (text, is_lossy) = match syntax {
            Syntax::Binary => (None, false),
            _ => decode(&data, encoding.unwrap_or(UTF_8), syntax),
        };
        let is_declared_text = syntax.is_text();
        Self { data, media_type, text, is_declared_text, is_lossy }
    }

    /// As a model reads it. A file that only happens to be JSON keeps its escapes.
    pub fn with_letters(mut self) -> Self {
        let is_json = self.media_type.as_deref().is_some_and(|it| it.contains("json"));
        let letters = self.text.as_deref().filter(|_| is_json).and_then(json::with_letters);
        self.text = letters.or(self.text);
        self
    }

    /// Such as `120 bytes of application/zip`.
    pub fn describe(&self) -> String {
        format!(
            "{} bytes of {}",
            self.data.len(),
            self.media_type.as_deref().unwrap_or(UNKNOWN_TYPE)
        )
    }

    /// `ok` or `success`, if the body is a JSON object in which that member is `false`.
    pub fn failure_flag(&self) -> Option<&'static str> {
        Json(self.text.as_deref()?.trim_ascii_start()).failure_flags().next()
    }
}

/// The declared type, in lower case and without parameters.
pub(super) fn media_type(headers: &HeaderMap) -> Option<String> {
    essence(&header::value(headers, &CONTENT_TYPE)?)
}

fn essence(declared: &str) -> Option<String> {
    let essence = declared.split([';', ',']).next()?.trim();
    let is_valid = essence == "application/json" || essence.parse::<mime::Mime>().is_ok();
    is_valid.then(|| essence.to_ascii_lowercase())
}

/// The encoding that an XML document gives itself. A byte order mark and the `charset` of the
/// media type both come before it (RFC 7303, section 3.2).
fn xml_encoding(data: &[u8]) -> Option<&'static Encoding> {
    const DECLARATION_BYTES: usize = 256;
    match data {
        [b'<', 0, b'?', 0, b'x', 0, ..] => return Some(UTF_16LE),
        [0, b'<', 0, b'?', 0, b'x', ..] => return Some(UTF_16BE),
        _ => {}
    }
    let start = data.get(..DECLARATION_BYTES).unwrap_or(data).trim_ascii_start();
    let start = String::from_utf8_lossy(start.strip_prefix(b"<?xml")?);
    let (_, value) = start.split_once("?>")?.0.split_once("encoding")?;
    let label = value.split(['"', '\'']).nth(1)?;
    // A declaration that can be read as ASCII is not in UTF-16, whatever it says.
    Encoding::for_label_no_replacement(label.as_bytes()).map(Encoding::output_encoding)
}

/// The text, if it is text, and whether bytes were replaced. A byte order mark is dropped.
fn decode(data: &[u8], encoding: &'static Encoding, syntax: Syntax) -> (Option<String>, bool) {
    // Binary data would take up to three times its size as text.
    let is_utf8 = Encoding::for_bom(data).map_or(encoding, |(marked, _)| marked) == UTF_8;
    if is_utf8 && !syntax.is_text() && str::from_utf8(data).is_err() {
        return (None, false);
    }
    let (text, _, is_lossy) = encoding.decode(data);
    // The "binary data bytes" of the WHATWG MIME Sniffing standard.
    let has_binary = || text.bytes().any(|b| matches!(b, 0..=8 | 0x0B | 0x0E..=0x1A | 0x1C..=0x1F));
    let is_binary =
        if syntax.is_text() { is_lossy && has_binary() } else { is_lossy || has_binary() };
    match syntax {
        _ if is_binary => (None, false),
        Syntax::Json => (Some(json::compact_or_keep(text)), is_lossy),
        _ => (Some(text.into_owned()), is_lossy),
    }
}
