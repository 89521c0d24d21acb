//! The request body of an operation, in each of its media types.

use std::{collections::HashMap, sync::Arc};

use serde_json::Value;

use super::{
    Encoding, Field, Location, MediaKind, MediaType, Place, SchemaSource, Serialization,
    encoding::{encoding, encodings},
    media,
    parameter::Declared,
};
use crate::spec::Document;

/// A call may check its body against each, so their number bounds its work.
const MAX_MEDIA_TYPES: usize = 32;

/// The body in one media type.
#[derive(Debug, Clone)]
pub(crate) struct Body {
    pub required: bool,
    pub description: Option<Arc<str>>,
    pub media_type: MediaType,
    pub schema: SchemaSource,
    /// The pointer of its media type's object, if it has one.
    media: Option<String>,
    /// How the fields of a form or a multipart body are written, by name.
    pub encodings: HashMap<String, Encoding>,
    /// The same for the unnamed parts of a multipart list: the first ones, and then all others.
    pub first_parts: Vec<Encoding>,
    pub later_parts: Encoding,
}

impl Body {
    fn new(place: &Place, media_type: MediaType, schema: Option<Place>) -> Self {
        Self {
            required: place.flag("required").unwrap_or(false),
            description: place.text("description").map(Into::into),
            media_type,
            schema: schema.map_or(SchemaSource::Open, |schema| SchemaSource::At(schema.pointer)),
            media: None,
            encodings: HashMap::new(),
            first_parts: Vec::new(),
            later_parts: Encoding::default(),
        }
    }

    /// The example beside its schema, or else the one in it. Many operations may share one, so a
    /// large one is not read.
    pub fn example(&self, document: &Document) -> Option<Value> {
        const MAX_BYTES: usize = 16 << 10;
        let of_schema = || match &self.schema {
            SchemaSource::At(pointer) => Place::at(document, pointer)?.resolve().ok()?.example(0),
            _ => None,
        };
        let media = self.media.as_ref().and_then(|pointer| Place::at(document, pointer));
        let found = media.and_then(|media| media.example(MAX_BYTES)).or_else(of_schema)?;
        (found.json().len() <= MAX_BYTES).then(|| found.to_value())
    }
}

/// The body in each media type, the preferred first. Empty if the operation takes none.
pub(super) fn read(operation: &Place, root: &Place, declared: &[Declared]) -> Vec<Body> {
    if let Some(written) = operation.member("requestBody").filter(|body| body.node.is_object()) {
        return request_body(&written);
    }
    let consumes = media::listed("consumes", operation, root);
    if let Some(Declared { place, .. }) = declared.iter().find(|d| d.site == "body") {
        let body = Body::new(place, MediaType::JSON, place.member("schema"));
        if consumes.is_empty() {
            return vec![body];
        }
        let ranked = ranked(operation, consumes, |media_type| media_type);
        return ranked.into_iter().map(|media_type| Body { media_type, ..body.clone() }).collect();
    }
    let fields: Vec<_> = declared.iter().filter(|d| d.site == "formdata").collect();
    if fields.is_empty() { Vec::new() } else { form_data(&fields, &consumes) }
}

fn ranked<T>(place: &Place, mut all: Vec<T>, media_type: fn(&T) -> &MediaType) -> Vec<T> {
    all.sort_by_key(|one| media_type(one).rank());
    if all.len() > MAX_MEDIA_TYPES {
        place.report(format!("only {MAX_MEDIA_TYPES} of the body's media types are used"));
        all.truncate(MAX_MEDIA_TYPES);
    }
    all
}

fn request_body(written: &Place) -> Vec<Body> {
    let place = match written.resolve() {
        Ok(place) => place,
        Err(flaw) => {
            written.report(format!("{flaw}; any JSON is accepted as the body"));
            return vec![Body::new(written, MediaType::JSON, None)];
        }
    };
    let offered = place.get("content").map(|content| media::offered(&content)).unwrap_or_default();
    if offered.is_empty() {
        place.report("the request body names no media type; `application/json` is used");
        return vec![Body::new(&place, MediaType::JSON, place.member("schema"))];
    }
    let mut common = Body::new(&place, MediaType::JSON, None);
    common.description = written.text("description").map(Into::into).or(common.description);
    // Types with equal schemas get one pointer, which tells later stages that they are alike.
    let (mut pointers, has_several) = (HashMap::new(), offered.len() > 1);
    let body = |(media_type, media): (MediaType, Place<'_>)| Body {
        media_type,
        schema: media.member("schema").map_or(SchemaSource::Open, |schema| {
            let text = if has_several { schema.node.json().to_owned() } else { String::new() };
            SchemaSource::At(pointers.entry(text).or_insert(schema.pointer).clone())
        }),
        media: Some(media.pointer.clone()),
        encodings: encodings(&media),
        first_parts: media.list("prefixEncoding").iter().map(encoding).collect(),
        later_parts: media.get("itemEncoding").as_ref().map(encoding).unwrap_or_default(),
        ..common.clone()
    };
    ranked(&place, offered, |(media_type, _)| media_type).into_iter().map(body).collect()
}

fn form_data(declared: &[&Declared], consumes: &[MediaType]) -> Vec<Body> {
    let offers = |kind| consumes.iter().any(|media_type| media_type.kind == kind);
    let is_file = |place: &Place| place.text("type").as_deref() == Some("file");
    let has_file = declared
        .iter()
        .any(|d| is_file(&d.place) || d.place.member("items").is_some_and(|item| is_file(&item)));
    let media_types: &[_] = match (offers(MediaKind::Form), offers(MediaKind::Multipart)) {
        (true, _) if has_file => &[MediaType::MULTIPART, MediaType::FORM],
        (true, true) => &[MediaType::FORM, MediaType::MULTIPART],
        (false, is_offered) if has_file || is_offered => &[MediaType::MULTIPART],
        _ => &[MediaType::FORM],
    };
    let field = |declared: &&Declared| Field {
        name: declared.name.clone(),
        pointer: declared.place.member("schema").unwrap_or(declared.place.clone()).pointer,
        required: declared.is_required(),
    };
    let encoding = |declared: &&Declared| {
        let serialization = Some(Serialization::read(&declared.place, Location::Query));
        (declared.name.clone(), Encoding { media_type: None, serialization })
    };
    let body = |media_type: &MediaType| Body {
        required: declared.iter().any(|declared| declared.is_required()),
        description: None,
        media_type: media_type.clone(),
        schema: SchemaSource::Fields(declared.iter().map(field).collect()),
        media: None,
        encodings: declared.iter().map(encoding).collect(),
        first_parts: Vec::new(),
        later_parts: Encoding::default(),
    };
    media_types.iter().map(body).collect()
}
