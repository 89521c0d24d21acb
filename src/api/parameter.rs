//! The parameters of an operation.

use std::collections::HashMap;

use http::HeaderName;
use serde_json::Value;

use super::{
    Encoding, Location, MediaType, PathKey, Place, SchemaSource, Serialization, Style,
    encoding::encodings, media,
};

#[derive(Debug, Clone)]
pub(crate) struct Parameter {
    /// The name on the wire.
    pub name: String,
    pub location: Location,
    pub required: bool,
    pub deprecated: bool,
    pub description: Option<String>,
    pub example: Option<Value>,
    pub schema: SchemaSource,
    pub serialization: Serialization,
    /// The media type that the value is written in, in place of a style.
    pub content: Option<MediaType>,
    /// How the fields are written when that media type is a form.
    pub encodings: HashMap<String, Encoding>,
}

/// A parameter object, found but not yet read. Swagger's body and form fields are among them.
pub(super) struct Declared<'a> {
    pub name: String,
    /// The value of `in`, in lower case.
    pub site: String,
    pub place: Place<'a>,
    /// The description beside a reference, which overrides the target's.
    own_description: Option<String>,
}

impl<'a> Declared<'a> {
    fn find(written: &Place<'a>) -> Option<Self> {
        let place = written.followed()?;
        let site = place.text("in").map(|site| site.to_ascii_lowercase());
        let name = place.text("name").or(site.clone().filter(|site| site == "body"));
        let (Some(name), Some(site)) = (name, site) else {
            written.report("a parameter needs `name` and `in`; this one is ignored");
            return None;
        };
        let own_description = written.node.reference().and_then(|_| written.text("description"));
        Some(Self { name, site, place, own_description })
    }

    pub fn location(&self) -> Option<Location> {
        Location::parse(&self.site)
    }

    pub fn is_required(&self) -> bool {
        self.place.flag("required").unwrap_or(false)
    }

    pub fn is_integer(&self) -> bool {
        let schema = self.place.get("schema");
        schema.as_ref().unwrap_or(&self.place).texts("type").iter().any(|kind| kind == "integer")
    }

    fn read(&self) -> Option<Parameter> {
        let Self { place, site, .. } = self;
        let Some(location) = self.location() else {
            if !matches!(site.as_str(), "body" | "formdata") {
                place.report(format!("`in: {site}` is no location; the parameter is ignored"));
            }
            return None;
        };
        if location == Location::Header && HeaderName::try_from(&self.name).is_err() {
            place.report(format!("`{}` is no header name; the parameter is ignored", self.name));
            return None;
        }
        let content = place.get("content").and_then(|content| media::preferred(&content));
        let schema = match &content {
            Some((_, media)) => media.member("schema"),
            None => {
                place.member("schema").or_else(|| place.node.get("type").map(|_| place.clone()))
            }
        };
        Some(Parameter {
            name: self.name.clone(),
            location,
            required: location == Location::Path || self.is_required(),
            deprecated: place.flag("deprecated").unwrap_or(false),
            description: self.own_description.clone().or_else(|| place.text("description")),
            example: example(place).or_else(|| example(&content.as_ref()?.1)),
            schema: schema.map_or(SchemaSource::Open, |schema| SchemaSource::At(schema.pointer)),
            serialization: Serialization::read(place, location),
            encodings: content.as_ref().map(|(_, media)| encodings(media)).unwrap_or_default(),
            content: content.map(|(media_type, _)| media_type),
        })
    }
}

fn example(place: &Place) -> Option<Value> {
    const MAX_NAMED_BYTES: usize = 120;
    place.example(MAX_NAMED_BYTES).map(|example| example.to_value())
}

/// The parameters of `scopes` (an operation, then its path items), the path's first. One that is
/// declared again keeps its position and takes the later meaning.
pub(super) fn declared<'a>(scopes: &[Place<'a>]) -> Vec<Declared<'a>> {
    let mut found: Vec<Declared> = Vec::new();
    let mut positions = HashMap::new();
    for written in scopes.iter().rev().flat_map(|scope| scope.list("parameters")) {
        let Some(declared) = Declared::find(&written) else { continue };
        let name = match declared.site.as_str() {
            "header" => declared.name.to_ascii_lowercase(),
            "body" => String::new(),
            _ => declared.name.clone(),
        };
        let position = *positions.entry((declared.site.clone(), name)).or_insert(found.len());
        match found.get_mut(position) {
            Some(earlier) => *earlier = declared,
            None => found.push(declared),
        }
    }
    found
}

/// Reads the parameters and reconciles them with the path: every placeholder gets a parameter, and
/// one that has no place in the request is dropped.
pub(super) fn with_path(
    path: &str,
    operation: &Place,
    declared: &[Declared],
) -> (PathKey, Vec<Parameter>) {
    let named = |location| {
        let there = declared.iter().filter(move |d| d.location() == Some(location));
        there.map(|declared| declared.name.as_str()).collect::<Vec<_>>()
    };
    let key = PathKey::parse(path, &named(Location::Path), &named(Location::Query));
    let mut parameters = Vec::new();
    for (declared, parameter) in declared.iter().filter_map(|d| Some((d, d.read()?))) {
        let name = parameter.name.as_str();
        match parameter.location {
            Location::Path if !key.placeholders().any(|placeholder| placeholder == name) => {
                declared.place.report(format!("the path has no `{{{name}}}`; it is ignored"));
            }
            Location::Query if key.query.iter().any(|(fixed, _)| fixed == name) => {}
            _ => parameters.push(parameter),
        }
    }
    for name in key.placeholders() {
        if !parameters.iter().any(|p| p.location == Location::Path && p.name == name) {
            operation
                .report(format!("no parameter declares `{{{name}}}`; it is taken for a string"));
            parameters.push(undeclared(name));
        }
    }
    for parameter in parameters.iter_mut().filter(|p| p.location == Location::Path) {
        let how = &mut parameter.serialization;
        how.allow_reserved |= key.greedy.contains(&parameter.name);
        // The key's own operator writes the dot.
        if how.style == Style::Label && path.contains(&format!("{{.{}}}", parameter.name)) {
            how.style = if how.explode { Style::Delimited('.') } else { Style::Simple };
        }
    }
    (key, parameters)
}

fn undeclared(name: &str) -> Parameter {
    Parameter {
        name: name.to_owned(),
        location: Location::Path,
        required: true,
        deprecated: false,
        description: None,
        example: None,
        schema: SchemaSource::Text,
        serialization: Serialization::SIMPLE,
        content: None,
        encodings: HashMap::new(),
    }
}
