//! A file argument in, its name, type and bytes out.

use base64::{Engine, engine::general_purpose::STANDARD_PAD_INDIFFERENT};
use mime::Mime;
use serde::Deserialize;
use serde_json::Value;

use super::{Builder, Faults};

const SOURCES: [&str; 3] = ["text", "base64", "path"];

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

/// Whether a value that no schema describes has the form of a file.
pub(super) fn looks_like_file(value: &Value) -> bool {
    let has = |key: &str| value.get(key).is_some_and(Value::is_string);
    (has("filename") || has("base64"))
        && SOURCES.into_iter().any(has)
        && Given::deserialize(value).is_ok()
}

impl File {
    fn guessed_type(&self) -> Option<Mime> {
        mime_guess::from_path(self.name.as_ref()?).first()
    }

    /// The type of a whole body. An API that names one may accept no other.
    pub fn body_type(&self, declared: Option<&Mime>) -> Mime {
        let known = self.media_type.as_ref().or(declared).cloned();
        known.or_else(|| self.guessed_type()).unwrap_or(mime::APPLICATION_OCTET_STREAM)
    }

    /// The type of a part, where `application/octet-stream` only means "any".
    pub fn part_type(&self, declared: Option<&Mime>) -> Mime {
        self.body_type(declared.filter(|declared| **declared != mime::APPLICATION_OCTET_STREAM))
    }
}

impl Builder<'_> {
    /// Reads a file argument. One from the files folder may have `room` bytes.
    pub(super) fn file(
        &self,
        place: &str,
        value: &Value,
        room: usize,
        faults: &mut Faults,
    ) -> Option<File> {
        self.read(value, room).map_err(|reason| faults.invalid(place, reason)).ok()
    }

    fn read(&self, value: &Value, room: usize) -> Result<File, String> {
        if let Value::String(text) = value {
            // Models put the object's JSON in a string too.
            let parsed = text.starts_with('{').then(|| serde_json::from_str(text).ok()).flatten();
            if let Some(object) = parsed.filter(looks_like_file) {
                return self.read(&object, room);
            }
            return Ok(File { name: None, media_type: None, content: text.clone().into_bytes() });
        }
        let given =
            Given::deserialize(value).map_err(|error| format!("this is no file: {error}"))?;
        let content = match (given.text, &given.base64, &given.path) {
            (Some(text), None, None) => text.into_bytes(),
            (None, Some(encoded), None) => decode(encoded)?,
            (None, None, Some(path)) => {
                let no_folder =
                    "`path` needs a server started with --files DIR; give `text` or `base64`";
                self.read_file.ok_or(no_folder)?(path, room)?
            }
            _ => return Err("a file needs exactly one of `text`, `base64` and `path`".to_owned()),
        };
        let media_type = given.content_type.map(|text| text.parse()).transpose();
        let media_type =
            media_type.map_err(|_| "`contentType` is no media type, such as image/png")?;
        let own_name =
            given.path.and_then(|path| Some(path.rsplit(['/', '\\']).next()?.to_owned()));
        Ok(File {
            name: given.filename.filter(|name| !name.is_empty()).or(own_name),
            media_type,
            content,
        })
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
