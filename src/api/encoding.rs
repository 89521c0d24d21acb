//! How a parameter or a form's field is written on the wire.

use std::collections::HashMap;

use super::{Location, MediaType, Place};

#[derive(Debug, Clone, Copy)]
pub(crate) struct Serialization {
    pub style: Style,
    pub explode: bool,
    pub allow_reserved: bool,
    /// What joins the items of a list within a list, which Swagger allows.
    pub inner: Style,
    /// Whether the document chose the style, as opposed to leaving the default.
    pub is_declared: bool,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Style {
    Simple,
    Label,
    Matrix,
    Form,
    /// Items joined by a space, a pipe or a tab.
    Delimited(char),
    DeepObject,
    /// `a.b=1`, which no document can declare.
    Dotted,
    Cookie,
}

impl Serialization {
    pub const FORM: Self = Self {
        style: Style::Form,
        explode: true,
        allow_reserved: false,
        inner: Style::Simple,
        is_declared: false,
    };
    pub const SIMPLE: Self = Self { style: Style::Simple, explode: false, ..Self::FORM };

    /// The same for a header or a multipart field, where nothing is percent-encoded.
    pub fn unescaped(self) -> Self {
        Self { allow_reserved: true, ..self }
    }

    /// Reads `style` and `explode`, or Swagger's `collectionFormat`.
    pub(super) fn read(place: &Place, location: Location) -> Self {
        let in_pairs = !matches!(location, Location::Path | Location::Header);
        let usual = if in_pairs { Style::Form } else { Style::Simple };
        let is_swagger = place.node.get("schema").is_none() && place.node.get("type").is_some();
        let written = place.text("style").or_else(|| place.text("collectionFormat"));
        let is_declared = written.is_some() || place.flag("explode") == Some(false);
        let written = written.or(is_swagger.then(|| "csv".to_owned()));
        let (style, explode) = match (written.as_deref(), location) {
            (None | Some("multi"), _) => (usual, in_pairs),
            (Some("csv"), _) => (usual, false),
            (Some("ssv" | "spaceDelimited"), _) => (Style::Delimited(' '), false),
            (Some("pipes" | "pipeDelimited"), _) => (Style::Delimited('|'), false),
            (Some("tsv"), _) => (Style::Delimited('\t'), false),
            (Some("simple"), _) => (usual, false),
            (Some("form"), _) => (usual, in_pairs),
            (Some("label"), Location::Path) => (Style::Label, false),
            (Some("matrix"), Location::Path) => (Style::Matrix, false),
            (Some("deepObject"), Location::Query) => (Style::DeepObject, true),
            (Some("cookie"), Location::Cookie) => (Style::Cookie, true),
            (Some(other), _) => {
                place.report(format!("`{other}` is no style of a {location}; the default is used"));
                (usual, in_pairs)
            }
        };
        let flag = |key| place.flag(key).unwrap_or(false);
        Self {
            style,
            is_declared,
            explode: place.flag("explode").unwrap_or(explode),
            inner: place
                .member("items")
                .map_or(Style::Simple, |items| Self::read(&items, location).style),
            // The second is the AutoRest extension that says the same in Swagger 2.0.
            allow_reserved: flag("allowReserved") || flag("x-ms-skip-url-encoding"),
        }
    }
}

#[derive(Debug, Clone, Default)]
pub(crate) struct Encoding {
    pub media_type: Option<MediaType>,
    /// Only where the document gives a style.
    pub serialization: Option<Serialization>,
}

/// The `encoding` map of a media type object.
pub(super) fn encodings(media: &Place) -> HashMap<String, Encoding> {
    let map = media.get("encoding");
    map.iter().flat_map(Place::members).map(|(name, place)| (name, encoding(&place))).collect()
}

pub(super) fn encoding(place: &Place) -> Encoding {
    let is_styled =
        ["style", "explode", "allowReserved"].iter().any(|k| place.node.get(k).is_some());
    // A list of media types leaves the choice to the file.
    let single = place.text("contentType").filter(|list| !list.contains(','));
    Encoding {
        media_type: single.and_then(|name| MediaType::parse(&name)).filter(|t| !t.is_range()),
        serialization: is_styled.then(|| Serialization::read(place, Location::Query)),
    }
}
