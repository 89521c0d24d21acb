//! The request body of an operation, in the one media type that is used for it.

use std::collections::HashMap;

use super::{
    Field, Location, MediaKind, MediaType, Place, SchemaSource, Serialization, media,
    parameter::Declared,
};

#[derive(Debug, Clone)]
pub(crate) struct Body {
    pub required: bool,
    pub description: Option<String>,
    pub media_type: MediaType,
    pub schema: SchemaSource,
    /// How the fields of a form or a multipart body are written, by name.
    pub encodings: HashMap<String, Encoding>,
    /// The same for the unnamed parts of a multipart list: the first ones, and then all others.
    pub first_parts: Vec<Encoding>,
    pub later_parts: Encoding,
}

#[derive(Debug, Clone, Default)]
pub(crate) struct Encoding {
    pub media_type: Option<MediaType>,
    /// Only where the document gives a style.
    pub serialization: Option<Serialization>,
}

impl Body {
    fn new(place: &Place, media_type: MediaType, schema: Option<Place>) -> Self {
        Self {
            required: place.flag("required").unwrap_or(false),
            description: place.text("description"),
            media_type,
            schema: schema.map_or(SchemaSource::Open, |schema| SchemaSource::At(schema.pointer)),
            encodings: HashMap::new(),
            first_parts: Vec::new(),
            later_parts: Encoding::default(),
        }
    }
}

pub(super) fn read(operation: &Place, root: &Place, declared: &[Declared]) -> Option<Body> {
    if let Some(written) = operation.member("requestBody").filter(|body| body.node.is_object()) {
        return Some(request_body(&written));
    }
    let consumes = media::listed("consumes", operation, root);
    if let Some(Declared { place, .. }) = declared.iter().find(|d| d.site == "body") {
        let media_type = consumes.into_iter().min_by_key(MediaType::rank);
        return Some(Body::new(
            place,
            media_type.unwrap_or(MediaType::JSON),
            place.member("schema"),
        ));
    }
    let fields: Vec<_> = declared.iter().filter(|d| d.site == "formdata").collect();
    (!fields.is_empty()).then(|| form_data(&fields, &consumes))
}

fn request_body(written: &Place) -> Body {
    let place = match written.resolve() {
        Ok(place) => place,
        Err(flaw) => {
            written.report(format!("{flaw}; any JSON is accepted as the body"));
            return Body::new(written, MediaType::JSON, None);
        }
    };
    let Some((media_type, media)) = place.get("content").and_then(|c| media::preferred(&c)) else {
        place.report("the request body names no media type; `application/json` is used");
        return Body::new(&place, MediaType::JSON, place.member("schema"));
    };
    let mut body = Body::new(&place, media_type, media.member("schema"));
    body.description = written.text("description").or(body.description);
    body.encodings = encodings(&media);
    body.first_parts = media.list("prefixEncoding").iter().map(encoding).collect();
    body.later_parts = media.get("itemEncoding").as_ref().map(encoding).unwrap_or_default();
    body
}

/// The `encoding` map of a media type object.
pub(super) fn encodings(media: &Place) -> HashMap<String, Encoding> {
    let map = media.get("encoding");
    map.iter().flat_map(Place::members).map(|(name, place)| (name, encoding(&place))).collect()
}

fn encoding(place: &Place) -> Encoding {
    let is_styled =
        ["style", "explode", "allowReserved"].iter().any(|k| place.node.get(k).is_some());
    // A list of media types leaves the choice to the file.
    let single = place.text("contentType").filter(|list| !list.contains(','));
    Encoding {
        media_type: single.and_then(|name| MediaType::parse(&name)).filter(|t| !t.is_range()),
        serialization: is_styled.then(|| Serialization::read(place, Location::Query)),
    }
}

fn form_data(declared: &[&Declared], consumes: &[MediaType]) -> Body {
    let offers = |kind| consumes.iter().any(|media_type| media_type.kind == kind);
    let is_file = |place: &Place| place.text("type").as_deref() == Some("file");
    let has_file = declared
        .iter()
        .any(|d| is_file(&d.place) || d.place.member("items").is_some_and(|item| is_file(&item)));
    let is_multipart = has_file || (offers(MediaKind::Multipart) && !offers(MediaKind::Form));
    let field = |declared: &&Declared| Field {
        name: declared.name.clone(),
        pointer: declared.place.member("schema").unwrap_or(declared.place.clone()).pointer,
        required: declared.is_required(),
    };
    let encoding = |declared: &&Declared| {
        let serialization = Some(Serialization::read(&declared.place, Location::Query));
        (declared.name.clone(), Encoding { media_type: None, serialization })
    };
    Body {
        required: declared.iter().any(|declared| declared.is_required()),
        description: None,
        media_type: if is_multipart { MediaType::MULTIPART } else { MediaType::FORM },
        schema: SchemaSource::Fields(declared.iter().map(field).collect()),
        encodings: declared.iter().map(encoding).collect(),
        first_parts: Vec::new(),
        later_parts: Encoding::default(),
    }
}
