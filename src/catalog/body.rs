//! The `body` argument: the media type that it is sent in, and the schema that a caller sees.

use serde_json::Value;

use super::Shared;
use crate::{
    api::{Body, Field, MediaKind, MediaType, SchemaSource},
    schema::{Direction, Id, Schema, Schemas, Types},
};

pub(crate) struct BodyArgument {
    pub schema: Id,
    /// The document's own schema, in which no field has become a file or a text yet.
    pub declared: Id,
    pub required: bool,
    pub media_type: MediaType,
    /// Swagger's form parameters are fields of the body. Like other parameters they can be pinned,
    /// and a required one's default is sent.
    pub pinned: Vec<(String, Value)>,
    pub defaults: Vec<(String, Value)>,
}

impl BodyArgument {
    /// None for a body that can hold nothing.
    pub(super) fn new(shared: &Shared, body: &Body) -> Option<Self> {
        let schemas = &shared.schemas;
        let (mut pinned, mut defaults) = (Vec::new(), Vec::new());
        let mut source = body.schema.clone();
        let mut required = body.required;
        if let SchemaSource::Fields(fields) = &mut source {
            pinned = take_pinned(shared, fields);
            defaults = take_defaults(schemas, fields);
            required = fields.iter().any(|field| field.required);
        }
        let declared = schemas.of(&source);
        let merged = schemas.merged(declared);
        let is_closed = merged.additional.is_some_and(|id| schemas.merged(id).never);
        if is_closed && !required && merged.children().nth(1).is_none() {
            return None;
        }
        let media_type = media_type(schemas, body, declared);
        let schema = schema(shared, body, declared, &media_type);
        Some(Self { schema, declared, required, media_type, pinned, defaults })
    }
}

fn take_pinned(shared: &Shared, fields: &mut Vec<Field>) -> Vec<(String, Value)> {
    let pin = |field: &Field| shared.exposure.pins.iter().rfind(|(name, _)| *name == field.name);
    let pinned = fields
        .iter()
        .filter_map(pin)
        .map(|(name, value)| (name.clone(), value.as_str().into()))
        .collect();
    fields.retain(|field| pin(field).is_none());
    pinned
}

fn take_defaults(schemas: &Schemas, fields: &mut [Field]) -> Vec<(String, Value)> {
    let mut defaults = Vec::new();
    for field in fields.iter_mut().filter(|field| field.required) {
        if let Some(default) = schemas.default_of(schemas.at(&field.pointer)) {
            defaults.push((field.name.clone(), default));
            field.required = false;
        }
    }
    defaults
}

fn schema(shared: &Shared, body: &Body, declared: Id, media_type: &MediaType) -> Id {
    let Shared { schemas, exposure, .. } = shared;
    let merged = schemas.merged(declared);
    let description = body.description.as_deref().or(merged.text("description"));
    match media_type.kind {
        MediaKind::Binary => schemas.file(description, exposure.has_folder),
        MediaKind::Text => text_schema(schemas, declared, description, media_type),
        _ if media_type.takes_unnamed_parts() && merged.likely_types() == Types::ARRAY => {
            let with_files = schemas.with_file_items(declared, exposure.has_folder);
            schemas.described(with_files, body.description.as_deref())
        }
        MediaKind::Multipart if !merged.likely_types().admits(&serde_json::json!({})) => {
            // The document names no part, so the usual name is offered and any other accepted.
            let file = ("file".to_owned(), schemas.file(description, exposure.has_folder));
            let parts = Schema { properties: [file].into(), ..Schema::of_type(Types::OBJECT) };
            schemas.add(parts.with("description", "The parts, by name."))
        }
        MediaKind::Multipart => {
            let with_files = schemas.with_files(
                with_texts(schemas, body, declared).unwrap_or(declared),
                exposure.has_folder,
            );
            schemas.described(with_files, body.description.as_deref())
        }
        _ => schemas.described(declared, body.description.as_deref()),
    }
}

/// A multipart body's schema, with a string for each object that travels as XML or the like.
fn with_texts(schemas: &Schemas, body: &Body, declared: Id) -> Option<Id> {
    let mut schema = None;
    if body.encodings.is_empty() {
        return None;
    }
    for (name, &field) in &schemas.merged(declared).properties {
        let merged = schemas.merged(field);
        if let Some(media_type) = body.encodings.get(name).and_then(|e| e.media_type.as_ref())
            && media_type.kind == MediaKind::Text
            && media_type.mime.essence_str() != "text/plain"
            && merged.likely_types() == Types::OBJECT
        {
            let text = text_schema(schemas, field, merged.text("description"), media_type);
            let own = schema.get_or_insert_with(|| schemas.copy(schemas.merged(declared)));
            own.properties.insert(name.clone(), text);
        }
    }
    schema.map(|schema| schemas.add(Schema { origin: None, ..schema }))
}

/// The body's media type, where its schema settles what the document leaves open.
fn media_type(schemas: &Schemas, body: &Body, schema: Id) -> MediaType {
    let declared = &body.media_type;
    let takes_anything = matches!(declared.mime.essence_str(), "*/*" | "application/*");
    let has_fields = !schemas.merged(schema).properties.is_empty();
    match declared.kind {
        MediaKind::Json | MediaKind::Text if schemas.is_upload(schema) => {
            MediaType { kind: MediaKind::Binary, ..declared.clone() }
        }
        MediaKind::Binary if takes_anything && !schemas.is_binary(schema) => {
            let is_text = schemas.merged(schema).types == Types::STRING;
            if is_text {
                MediaType { kind: MediaKind::Text, ..declared.clone() }
            } else {
                MediaType::JSON
            }
        }
        // Nothing but JSON could be meant by fields under a type that names no format.
        MediaKind::Binary if has_fields && declared.mime == mime::APPLICATION_OCTET_STREAM => {
            MediaType::JSON
        }
        MediaKind::Binary if has_fields && declared.names_no_format() => {
            MediaType { kind: MediaKind::Json, ..declared.clone() }
        }
        MediaKind::Json if declared.is_range() => MediaType::JSON,
        MediaKind::Multipart if declared.is_range() => MediaType::MULTIPART,
        _ => declared.clone(),
    }
}

/// A string, whose description shows the structure that the document gives the text.
fn text_schema(
    schemas: &Schemas,
    declared: Id,
    description: Option<&str>,
    media_type: &MediaType,
) -> Id {
    const OUTLINE_BYTES: usize = 800;
    let merged = schemas.merged(declared);
    let mut words = format!("Text in {}, sent as it is.", media_type.mime.essence_str());
    if merged.types == Types::STRING {
        return schemas.described(declared, description.or(Some(&words)));
    }
    if merged.children().next().is_some() {
        let element = merged.keywords.get("xml").and_then(|xml| xml.get("name")?.as_str());
        let name = element.map(str::to_owned).or_else(|| merged.name());
        let outline = schemas.outline(declared, Direction::Input, OUTLINE_BYTES);
        words += &format!(" It holds {}: {outline}", name.as_deref().unwrap_or("these fields"));
    }
    let words = description.map_or(words.clone(), |own| format!("{} {words}", own.trim()));
    schemas.add(Schema::of_type(Types::STRING).with("description", words))
}
