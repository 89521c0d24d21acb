//! The `body` argument: its media types, and the one schema that is listed for them all.

use std::{
    collections::{HashMap, HashSet},
    sync::{Arc, OnceLock},
};

use http::Method;
use serde_json::{Map, Value};

use super::Shared;
use crate::{
    api::{Body, Detail, Field, MediaKind, MediaType, SchemaSource},
    base::text::shorten,
    schema::{
        self, Destination, Direction, FileSchemas, Id, Schema, Schemas, Types, add_remark,
        drop_required, offer_files, offer_files_in_parts,
    },
};

pub(crate) struct BodyArgument {
    /// That of the preferred media type, without the pinned fields.
    pub schema: Id,
    /// With what the other media types add.
    pub listed: Id,
    pub required: bool,
    /// The preferred first.
    pub formats: Vec<BodyFormat>,
    pub pinned: Vec<PinnedField>,
    /// Swagger's form parameters are fields of the body. As with other parameters, a required
    /// one's default or constant is sent.
    pub defaults: Vec<(String, Value)>,
}

impl BodyArgument {
    /// None without a body, or for one that can hold nothing.
    pub(super) fn new(shared: &Shared, method: &Method, detail: &Detail) -> Option<Self> {
        let Shared { schemas, exposure, .. } = shared;
        let preferred = detail.body.as_ref()?;
        let mut defaults = Vec::new();
        let (mut required, mut of_fields) = (preferred.required, None);
        if let SchemaSource::Fields(mut fields) = preferred.schema.clone() {
            defaults = take_defaults(schemas, &mut fields);
            let is_pinned =
                |field: &Field| exposure.field_pins().any(|(name, _)| name == field.name);
            required = fields.iter().any(|field| field.required && !is_pinned(field));
            of_fields = Some(schemas.of(&SchemaSource::Fields(fields)));
        }
        let mut by_pointer = HashMap::new();
        let formats = detail.bodies().map(|body| {
            let declared = match &body.schema {
                SchemaSource::At(pointer) => {
                    *by_pointer.entry(pointer).or_insert_with(|| schemas.of(&body.schema))
                }
                other => of_fields.unwrap_or_else(|| schemas.of(other)),
            };
            let media_type = media_type(schemas, body, declared);
            BodyFormat { source: body.clone(), media_type, declared, schema: OnceLock::new() }
        });
        let holds_nothing = |format: &BodyFormat| {
            let merged = schemas.merged(format.declared);
            let is_closed = merged.additional.is_some_and(|id| schemas.merged(id).never);
            is_closed && merged.children().nth(1).is_none()
        };
        let formats: Vec<_> = formats.filter(|format| required || !holds_nothing(format)).collect();
        let pinned = pinned_fields(shared, &formats);
        let hidden: Vec<_> = pinned.iter().map(|field| field.name.as_str()).collect();
        let schema = schema::without_fields(schemas, formats.first()?.schema_in(shared), &hidden);
        let listed = schema::without_fields(schemas, listed(shared, method, &formats), &hidden);
        Some(Self { schema, listed, required, formats, pinned, defaults })
    }

    /// Adds to its written schema what a call may give beyond the document's.
    pub(super) fn annotate(&self, shared: &Shared, written: &mut Map<String, Value>) {
        let Shared { schemas, exposure, .. } = shared;
        let limit = exposure.max_description();
        let mut media_types = self.formats.iter().map(|format| &format.media_type);
        if media_types.clone().any(|it| it.kind < MediaKind::Multipart || it.is_yaml()) {
            offer_files(written, exposure.has_folder, limit);
        } else if media_types.clone().any(|it| it.kind == MediaKind::Multipart) {
            offer_files_in_parts(written, exposure.has_folder, limit);
        }
        if media_types.clone().any(|it| it.is_merge_patch()) {
            drop_required(written);
            add_remark(written, "In a merge patch, give only what changes; null removes.", limit);
        }
        let fields =
            || schemas.merged(self.listed).properties.values().map(|id| schemas.merged(*id));
        let may_hide_files = || {
            !fields().any(|it| it.is_file) || fields().any(|it| it.text("format") == Some("uri"))
        };
        if media_types.any(|it| it.kind == MediaKind::Multipart) && may_hide_files() {
            let path = if exposure.has_folder { ", `path`" } else { "" };
            let remark =
                format!("A field can be a file: `filename`, and `text`{path} or `base64`.");
            add_remark(written, &remark, limit);
        }
        if let Some(example) = self.example(shared).filter(|_| !written.contains_key("examples")) {
            add_remark(written, &format!("Example: {example}"), limit);
        }
    }

    /// The example of a body whose schema shows no structure, since nothing else tells what to send.
    fn example(&self, shared: &Shared) -> Option<String> {
        const MAX_BYTES: usize = 1000;
        let Shared { api, schemas, .. } = shared;
        let format = self.formats.first().filter(|it| it.media_type.kind != MediaKind::Binary)?;
        let is_open = |id| schemas.merged(id).children().next().is_none();
        if !schemas.merged(format.declared).properties.is_empty()
            || !schemas.merged(format.declared).children().all(is_open)
        {
            return None;
        }
        let text = match format.source.example(&api.document)? {
            Value::Null => return None,
            Value::String(text) => text,
            other => other.to_string(),
        };
        (!text.trim().is_empty()).then(|| shorten(text.trim(), MAX_BYTES).into_owned())
    }
}

/// One object for the media types that take plain objects, and a union with those that do not.
fn listed(shared: &Shared, method: &Method, formats: &[BodyFormat]) -> Id {
    let schemas = &*shared.schemas;
    let (mut branches, mut seen) = (Vec::new(), HashSet::new());
    let (patches, others): (Vec<_>, Vec<_>) =
        formats.iter().partition(|it| it.implies_patch(schemas));
    for format in others.iter().chain(&patches) {
        let is_new = seen.insert(format.declared);
        let Some(first) = branches.first_mut() else {
            branches.push(format.schema_in(shared));
            continue;
        };
        let kind = format.media_type.kind;
        let says_nothing = kind < MediaKind::Text && schemas.is_untyped(format.declared);
        if says_nothing || !is_new && kind != MediaKind::Multipart {
            continue;
        }
        let (schema, essence) = (format.schema_in(shared), format.media_type.mime.essence_str());
        match schema::with_fields_of(schemas, *first, schema, &format!("Only in {essence}.")) {
            Some(both) => *first = both,
            None if is_new => branches.push(schema),
            None => {}
        }
    }
    // Some frameworks declare that type for every JSON body, whatever the method.
    if !patches.is_empty() && method == Method::PATCH {
        branches.push(schemas.json_patch());
    }
    schema::any_of(schemas, branches)
}

/// What the name of a pin starts with if it is for a field of the body.
pub(crate) const BODY_PREFIX: &str = "body.";

/// A field of the body that is hidden from the caller, and always sent.
pub(crate) struct PinnedField {
    pub name: String,
    text: String,
    /// In the type that its schema wants.
    pub json: Value,
}

impl PinnedField {
    /// A form gets the text as it was written.
    pub fn value(&self, kind: MediaKind) -> Value {
        let is_form = matches!(kind, MediaKind::Form | MediaKind::Multipart);
        if is_form && !self.json.is_array() && !self.json.is_object() {
            self.text.as_str().into()
        } else {
            self.json.clone()
        }
    }
}

/// The fields that `body.NAME` pins. Swagger's form parameters are pinned by their bare names too.
fn pinned_fields(shared: &Shared, formats: &[BodyFormat]) -> Vec<PinnedField> {
    let Shared { schemas, exposure, .. } = shared;
    let are_parameters =
        formats.iter().any(|format| matches!(format.source.schema, SchemaSource::Fields(_)));
    let mut fields = Vec::<PinnedField>::new();
    for (pin, text) in exposure.pins.iter().rev() {
        let name = pin.strip_prefix(BODY_PREFIX).or(are_parameters.then_some(pin));
        let Some(name) = name.filter(|name| fields.iter().all(|field| field.name != *name)) else {
            continue;
        };
        let declared = formats.iter().find_map(|it| schemas.top_level_field(it.declared, name));
        if let Some(schema) = declared {
            let json = schema::coerced(schemas, schema, text, Destination::Json);
            fields.push(PinnedField { name: name.to_owned(), text: text.clone(), json });
        }
    }
    fields.reverse();
    fields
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

pub(crate) struct BodyFormat {
    pub source: Arc<Body>,
    /// The declared one, unless the schema settles what that leaves open.
    pub media_type: MediaType,
    /// The document's own schema, in which no field has become a file or a text yet.
    pub declared: Id,
    schema: OnceLock<Id>,
}

impl BodyFormat {
    /// The schema of what a caller gives.
    pub(super) fn schema_in(&self, shared: &Shared) -> Id {
        *self.schema.get_or_init(|| schema(shared, &self.source, self.declared, &self.media_type))
    }

    /// Whether it is a JSON Patch whose schema does not say that it is a list.
    pub fn implies_patch(&self, schemas: &Schemas) -> bool {
        self.media_type.is_json_patch() && !schemas.takes_lists(self.declared)
    }
}

fn schema(shared: &Shared, body: &Body, declared: Id, media_type: &MediaType) -> Id {
    let Shared { schemas, exposure, .. } = shared;
    let files = FileSchemas { schemas, with_path: exposure.has_folder };
    let merged = schemas.merged(declared);
    let description = body.description.as_deref().or(merged.text("description"));
    match media_type.kind {
        MediaKind::Binary => files.file(description),
        MediaKind::Text if media_type.is_yaml() && merged.likely_types() == Types::OBJECT => {
            let text = schemas.described(Schemas::TEXT, Some("YAML text, sent as it is."));
            schema::any_of(schemas, vec![schemas.described(declared, description), text])
        }
        MediaKind::Text => text_schema(schemas, declared, description, media_type),
        _ if media_type.takes_unnamed_parts() && merged.likely_types() == Types::ARRAY => {
            let with_files = files.with_file_items(declared);
            schemas.described(with_files, body.description.as_deref())
        }
        MediaKind::Multipart if !merged.likely_types().admits(&serde_json::json!({})) => {
            // The document names no part, so the usual name is offered and any other accepted.
            let parts = Schema::object([("file", files.file(description))]);
            schemas.add(parts.with("description", "The parts, by name."))
        }
        MediaKind::Multipart => {
            let with_files =
                files.with_files(with_texts(schemas, body, declared).unwrap_or(declared));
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
    let is_upload = || schemas.is_binary(schema) && schemas.merged(schema).text("format").is_some();
    let with_kind = |kind| MediaType { kind, ..declared.clone() };
    match declared.kind {
        MediaKind::Json | MediaKind::Text if is_upload() => with_kind(MediaKind::Binary),
        MediaKind::Binary if takes_anything && !schemas.is_binary(schema) => {
            let is_text = schemas.merged(schema).types == Types::STRING;
            if is_text { with_kind(MediaKind::Text) } else { MediaType::JSON }
        }
        // Nothing but JSON could be meant by fields under a type that names no format.
        MediaKind::Binary if has_fields && declared.mime == mime::APPLICATION_OCTET_STREAM => {
            MediaType::JSON
        }
        MediaKind::Binary if has_fields && declared.names_no_format() => with_kind(MediaKind::Json),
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
    let mut remark = format!("Text in {}, sent as it is.", media_type.mime.essence_str());
    if merged.types == Types::STRING {
        return schemas.described(declared, description.or(Some(&remark)));
    }
    if merged.children().next().is_some() {
        let name = merged.xml_name().map(str::to_owned).or_else(|| merged.name());
        let outline = schema::outline(schemas, declared, Direction::Input, OUTLINE_BYTES);
        remark += &format!(" It holds {}: {outline}", name.as_deref().unwrap_or("these fields"));
    }
    let remark = description.map_or(remark.clone(), |own| format!("{} {remark}", own.trim()));
    schemas.add(Schema::of_type(Types::STRING).with("description", remark))
}
