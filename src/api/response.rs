//! Reads the media types and the schema of an operation's successful response.

use http::HeaderValue;

use super::{MediaKind, MediaType, Place, SchemaSource, media};

#[derive(Debug, Clone)]
pub(crate) struct Response {
    /// The media type that is asked for first.
    pub media_type: Option<MediaType>,
    pub accept: HeaderValue,
    pub schema: Option<SchemaSource>,
}

pub(super) fn read(operation: &Place, root: &Place) -> Response {
    let mut offered: Vec<(MediaType, Option<Place>)> = Vec::new();
    let mut swagger_schema = None;
    for response in successes(operation) {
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
        media_type: media_types.into_iter().next(),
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
