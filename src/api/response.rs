//! Reads the media types, the headers and the schema of an operation's response.

use std::sync::OnceLock;

use http::{HeaderValue, Method, StatusCode};

use super::{Api, MediaKind, MediaType, Place, SchemaSource, media};
use crate::spec::{Document, Node};

/// Headers that a caller need not ask for: they frame the body, or the notes tell of them anyway.
const ROUTINE_HEADERS: [&str; 12] = [
    "content-encoding",
    "content-length",
    "content-range",
    "content-type",
    "date",
    "deprecation",
    "etag",
    "link",
    "location",
    "retry-after",
    "set-cookie",
    "sunset",
];

#[derive(Debug, Clone)]
pub(crate) struct Response {
    /// All that a success may have, the preferred first. One may occur twice.
    pub offered: Vec<MediaType>,
    pub accept: HeaderValue,
    pub schema: Option<SchemaSource>,
    /// Whether a success declares a header that only `_headers` would show.
    pub has_own_headers: bool,
    /// Read on first use.
    pub headers: OnceLock<DeclaredHeaders>,
}

/// What the document says of the statuses and headers of an operation's responses.
#[derive(Debug, Clone, Default)]
pub(crate) struct DeclaredHeaders {
    /// Their names, by the response's key: `201`, `2XX` or `default`.
    by_status: Vec<(String, Vec<String>)>,
    /// Whether an operation on the same path takes `If-Match`.
    pub path_takes_if_match: bool,
    /// Whether one of them is a PUT.
    pub path_takes_put: bool,
}

impl DeclaredHeaders {
    pub fn read(api: &Api, method: &Method, path: &str) -> Self {
        let mut declared = Self::default();
        for operation in api.operations.iter().filter(|operation| operation.path == path) {
            let mut names = operation.parameter_names(api).into_iter();
            declared.path_takes_if_match |= names.any(|name| name.eq_ignore_ascii_case("if-match"));
            declared.path_takes_put |= operation.method == Method::PUT;
            let own = Place::at(&api.document, &operation.pointer);
            let responses = own
                .filter(|_| operation.method == method)
                .and_then(|own| own.member("responses")?.resolve().ok());
            for (status, response) in responses.iter().flat_map(Place::members) {
                let headers = response.resolve().ok().and_then(|it| it.node.get("headers"));
                let names = headers.into_iter().flat_map(|it| it.keys()).map(str::to_owned);
                declared.by_status.push((status, names.collect()));
            }
        }
        declared
    }

    /// Whether a response is declared for this status or its class. `default` does not count.
    pub fn has_status(&self, status: StatusCode) -> bool {
        let class = format!("{}xx", status.as_u16() / 100);
        let mut keys = self.by_status.iter().map(|(key, _)| key);
        keys.any(|key| key == status.as_str() || key.eq_ignore_ascii_case(&class))
    }

    /// Whether 204 is the only success that is declared.
    pub fn has_only_no_content(&self) -> bool {
        self.by_status.iter().map(|(key, _)| key).filter(|key| key.starts_with('2')).eq(["204"])
    }

    /// The names for a status. A success that is not declared is taken for one that is.
    pub fn of(&self, status: StatusCode) -> &[String] {
        let class = (status.as_u16() / 100).to_string();
        let find = |fits: &dyn Fn(&str) -> bool| self.by_status.iter().find(|(key, _)| fits(key));
        find(&|key| key == status.as_str())
            .or_else(|| find(&|key| key.eq_ignore_ascii_case(&format!("{class}xx"))))
            .or_else(|| find(&|key| status.is_success() && key.starts_with('2')))
            .or_else(|| find(&|key| key == "default"))
            .map_or(&[], |(_, names)| names)
    }
}

impl Response {
    /// The first names in the `properties` of its schema, and of that schema's `$ref` and `allOf`.
    /// It reads no member's schema, which would slow a list of every tool by a tenth.
    pub fn member_names<'a>(&self, document: &'a Document) -> impl Iterator<Item = &'a str> {
        const MAX_PARTS: usize = 64;
        const MAX_NAMES: usize = 1000;
        let mut parts = Vec::from_iter(match &self.schema {
            Some(SchemaSource::At(pointer)) => document.at(pointer),
            _ => None,
        });
        for at in 0..MAX_PARTS {
            let Some(part) = parts.get(at).copied() else { break };
            let target = part.reference().and_then(|pointer| document.at(&pointer));
            let bases = part.get("allOf").into_iter().flat_map(Node::items);
            parts.extend(target.into_iter().chain(bases).take(MAX_PARTS - parts.len()));
        }
        let properties = parts.into_iter().filter_map(|part| part.get("properties"));
        properties.flat_map(Node::keys).take(MAX_NAMES)
    }

    /// Whether a success may be a stream of events or of JSON lines.
    pub fn offers_stream(&self) -> bool {
        self.offered.iter().any(|offered| Self::is_stream(offered.mime.as_ref()))
    }

    /// Whether a `Content-Type` is that of events or of JSON lines, which need not end.
    pub fn is_stream(content_type: &str) -> bool {
        const MARKS: [&str; 7] =
            ["event-stream", "ndjson", "jsonl", "json-seq", "json-lines", "stream+json", "stream="];
        if content_type == "application/json" {
            return false;
        }
        let content_type = content_type.to_ascii_lowercase();
        MARKS.iter().any(|mark| content_type.contains(mark))
    }
}

pub(super) fn read(operation: &Place, root: &Place) -> Response {
    let mut offered: Vec<(MediaType, Option<Place>)> = Vec::new();
    let mut swagger_schema = None;
    let mut has_own_headers = false;
    for response in successes(operation) {
        let is_own = |name: &str| !ROUTINE_HEADERS.iter().any(|it| it.eq_ignore_ascii_case(name));
        has_own_headers |= response.node.get("headers").is_some_and(|it| it.keys().any(is_own));
        swagger_schema = swagger_schema.or(response.member("schema"));
        let entries = response.get("content").map(|content| media::offered(&content));
        offered.extend(entries.into_iter().flatten().map(|(t, media)| (t, media.member("schema"))));
    }
    offered.extend(media::listed("produces", operation, root).into_iter().map(|t| (t, None)));
    offered.sort_by_key(|(media_type, _)| match media_type.kind {
        MediaKind::Json => media_type.rank(),
        _ => (MediaKind::Text, media_type.is_range(), false),
    });
    let schema = offered.iter().find_map(|(_, schema)| schema.clone()).or(swagger_schema);
    let media_types: Vec<_> = offered.into_iter().map(|(media_type, _)| media_type).collect();
    Response {
        accept: accept(&media_types),
        offered: media_types,
        has_own_headers,
        headers: OnceLock::new(),
        schema: schema.map(|schema| SchemaSource::At(schema.pointer)),
    }
}

/// The 2xx responses, or else the default one.
fn successes<'a>(operation: &Place<'a>) -> Vec<Place<'a>> {
    let Some(responses) = operation.get("responses") else { return Vec::new() };
    let mut found: Vec<_> = responses.members().filter(|(code, _)| code.starts_with('2')).collect();
    if found.is_empty() {
        found.extend(responses.members().filter(|(code, _)| code == "default"));
    }
    found.iter().filter_map(|(_, response)| response.followed()).collect()
}

/// The first media type, then the others at a lower weight. No `*/*` is added to a list, since
/// some frameworks take that for a browser and answer with HTML.
fn accept(media_types: &[MediaType]) -> HeaderValue {
    const MAX_LISTED: usize = 12;
    let mut names: Vec<&str> = Vec::new();
    for media_type in media_types.iter().take(MAX_LISTED) {
        let name = match media_type.mime.essence_str() {
            "application/*+json" => "application/json",
            _ => media_type.mime.as_ref(),
        };
        if !names.contains(&name) && (names.is_empty() || name != "*/*") {
            names.push(name);
        }
    }
    let mut names = names.into_iter();
    let first = names.next().unwrap_or("*/*").to_owned();
    let list = names.fold(first, |list, name| list + ", " + name + ";q=0.5");
    HeaderValue::try_from(list).unwrap_or(HeaderValue::from_static("*/*"))
}
