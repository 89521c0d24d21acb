//! Reads a file argument: its name, its type and its bytes.

use base64::{
    Engine,
    engine::general_purpose::{STANDARD, STANDARD_PAD_INDIFFERENT, URL_SAFE},
};
use mime::Mime;
use serde::Deserialize;
use serde_json::{Map, Value};

use super::{Faults, marks::reject_masked_file};
use crate::{
    base::{number, setting::Setting, text::shorten},
    catalog::{BODY, ExtractedOperation, SchemaProfile},
    schema::{Alphabet, FileShape, Findings},
};

pub(super) struct File {
    pub name: Option<String>,
    media_type: Option<Mime>,
    pub content: Vec<u8>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
struct Given {
    filename: Option<String>,
    content_type: Option<String>,
    text: Option<String>,
    base64: Option<String>,
    path: Option<String>,
}

/// Whether `arguments` may name a file in the folder. Of many values, it does not look at all.
pub(crate) fn may_name_file(arguments: &Value) -> bool {
    const MAX_VISITS: usize = 10_000;
    let (mut pending, mut visits) = (vec![arguments], 0);
    while let Some(value) = pending.pop() {
        visits += value.as_array().map_or(0, Vec::len) + value.as_object().map_or(0, Map::len);
        match value {
            _ if visits > MAX_VISITS => return true,
            Value::String(text) if text.trim_start().starts_with(['{', '[']) => return true,
            Value::Object(_)
                if value.get("path").is_some() && FileShape::of(value) != FileShape::None =>
            {
                return true;
            }
            Value::Object(members) => pending.extend(members.values()),
            Value::Array(items) => pending.extend(items),
            _ => {}
        }
    }
    false
}

/// The type that a file object gives, or that its name suggests.
pub(super) fn stated_type(file: &Value) -> Option<Mime> {
    let text = |key| file.get(key)?.as_str();
    let guessed = || mime_guess::from_path(text("filename").or_else(|| text("path"))?).first();
    text("contentType").and_then(|given| given.parse().ok()).or_else(guessed)
}

impl Given {
    fn looks_like_file(&self, needs_no_name: bool) -> bool {
        let has_text_or_path = self.text.is_some() || self.path.is_some();
        self.base64.is_some() || (needs_no_name || self.filename.is_some()) && has_text_or_path
    }
}

impl File {
    /// The type of a whole body. An API that names one may accept no other.
    pub fn body_type(&self, declared: Option<&Mime>) -> Mime {
        let known = self.media_type.as_ref().or(declared).cloned();
        let guessed = || mime_guess::from_path(self.name.as_ref()?).first();
        known.or_else(guessed).unwrap_or(mime::APPLICATION_OCTET_STREAM)
    }

    /// The type of a part, where `application/octet-stream` only means "any".
    pub fn part_type(&self, declared: Option<&Mime>) -> Mime {
        self.body_type(declared.filter(|declared| **declared != mime::APPLICATION_OCTET_STREAM))
    }
}

/// Gives the bytes of an upload, up to a number of them, or says why not.
pub(crate) type ReadFile<'a> = &'a dyn Fn(&str, usize) -> Result<Vec<u8>, String>;

/// Reads the file arguments of one body.
#[derive(Clone, Copy)]
pub(super) struct Files<'a> {
    pub operation: &'a ExtractedOperation,
    pub read_file: Option<ReadFile<'a>>,
    /// Gives each file's name and size in place of its content.
    pub names_only: bool,
    /// How many bytes may still be read from the files folder.
    pub capacity: usize,
}

impl Files<'_> {
    pub fn take(&mut self, place: &str, value: &Value, faults: &mut Faults) -> Option<File> {
        self.read(value).map_err(|reason| faults.invalid(place, reason)).ok()
    }

    /// Puts its base64 in place of each file that the body gives for such a string.
    pub fn encode_in(mut self, body: &mut Value, findings: &mut Findings, faults: &mut Faults) {
        findings.encode_files(BODY, body, &mut |place, given, alphabet| {
            let Some(file) = self.take(place, given, faults) else { return Value::Null };
            match alphabet {
                _ if self.names_only => String::from_utf8_lossy(&file.content).into(),
                Alphabet::Standard => STANDARD.encode(file.content).into(),
                Alphabet::UrlSafe => URL_SAFE.encode(file.content).into(),
            }
        });
    }

    fn read(&mut self, value: &Value) -> Result<File, String> {
        if let Some(number) = number::find(value, &|it| number::literal(it).is_some()) {
            let number = number::to_json(number);
            return Err(format!("this is no file: {} is a number", shorten(&number, 60)));
        }
        let given = match value {
            // Models put the object's JSON in a string too.
            Value::String(text) => {
                let parsed = text.starts_with('{').then(|| serde_json::from_str(text).ok());
                // In the basic profile, that is how any union of unlike values is given.
                let is_basic = self.operation.exposure().profile == SchemaProfile::Basic;
                match parsed.flatten().filter(|it: &Given| it.looks_like_file(is_basic)) {
                    Some(given) => given,
                    None => {
                        self.capacity = self.capacity.saturating_sub(text.len());
                        let content = text.clone().into();
                        return Ok(File { name: None, media_type: None, content });
                    }
                }
            }
            _ => Given::deserialize(value).map_err(|error| {
                format!("this is no file: {}", shorten(&error.to_string(), 400))
            })?,
        };
        let mut content = match (given.text, &given.base64, &given.path) {
            (Some(text), None, None) => super::style::declaring_utf8(text).into_bytes(),
            (None, Some(encoded), None) => decode(encoded)?,
            (None, None, Some(path)) => {
                let no_folder = || {
                    let setting = Setting::Files.with("DIR");
                    format!("`path` needs a server started with {setting}; give `text` or `base64`")
                };
                let content = self.read_file.ok_or_else(no_folder)?(path, self.capacity)?;
                reject_masked_file(self.operation, content)?
            }
            _ => return Err("a file needs exactly one of `text`, `base64` and `path`".to_owned()),
        };
        let media_type = given.content_type.map(|text| text.parse()).transpose();
        let media_type =
            media_type.map_err(|_| "`contentType` is no media type, such as image/png")?;
        let own_name =
            given.path.and_then(|path| Some(path.rsplit(['/', '\\']).next()?.to_owned()));
        let name = given.filename.filter(|name| !name.is_empty()).or(own_name);
        let size = content.len();
        self.capacity = self.capacity.saturating_sub(size);
        if self.names_only {
            let shown = name.as_ref().map(|name| format!(" {name}")).unwrap_or_default();
            content = format!("[file{shown}, {size} bytes]").into_bytes();
        }
        Ok(File { name, media_type, content })
    }
}

/// Models write base64 in either alphabet, wrapped in lines, or as a `data:` URL.
fn decode(encoded: &str) -> Result<Vec<u8>, String> {
    let payload = encoded.split_once(";base64,").map_or(encoded, |(_, payload)| payload);
    let standard = |byte| match byte {
        b'-' => b'+',
        b'_' => b'/',
        other => other,
    };
    let bytes: Vec<_> =
        payload.bytes().filter(|byte| !byte.is_ascii_whitespace()).map(standard).collect();
    STANDARD_PAD_INDIFFERENT
        .decode(bytes)
        .map_err(|error| format!("`base64` does not decode: {error}"))
}
