//! An operation as a resource: its URI, and the arguments that a URI holds.

use percent_encoding::{
    AsciiSet, CONTROLS, NON_ALPHANUMERIC, percent_decode_str, utf8_percent_encode,
};
use serde::Serialize;
use serde_json::{Map, Value};

use super::{Argument, Catalog, ExtractedOperation, Supply};
use crate::{
    OpenApiError, Result,
    api::{Location, MediaKind, PathKey, Template},
    schema::{Types, shorten, unknown},
};

const MAX_URI_BYTES: usize = 16 * 1024;
/// What RFC 6570 allows neither in a literal nor, unescaped, in a URI.
const LITERAL: &AsciiSet = &CONTROLS
    .add(b' ')
    .add(b'"')
    .add(b'\'')
    .add(b'<')
    .add(b'>')
    .add(b'\\')
    .add(b'^')
    .add(b'`')
    .add(b'{')
    .add(b'|')
    .add(b'}');
const VARIABLE: &AsciiSet = &NON_ALPHANUMERIC.remove(b'_');
const VALUE: &AsciiSet = &VARIABLE.remove(b'-').remove(b'.').remove(b'~');

/// A resource as a client lists it.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct ResourceDefinition {
    /// Its URI, with any placeholders: `openapi://get/pets/{id}`.
    pub uri: String,
    /// Its RFC 6570 template, if it takes parameters: `openapi://get/pets{?limit}`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub uri_template: Option<String>,
    /// The `operationId`, or else the tool name.
    pub name: String,
    /// The summary.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub description: Option<String>,
    /// `application/json`, unless the operation declares only other types.
    #[serde(rename = "mimeType")]
    pub media_type: String,
}

impl ExtractedOperation {
    /// Its URI, with any placeholders, if it is exposed as a resource.
    pub fn resource_uri(&self) -> Option<String> {
        self.is_resource()
            .then(|| self.uri(|argument| format!("{{{}}}", argument.parameter.name), ""))
    }

    pub(crate) fn resource_definition(&self) -> Option<ResourceDefinition> {
        let declared = self.detail().response.media_type.as_ref();
        let other = declared.filter(|media| media.kind != MediaKind::Json && !media.is_range());
        let id = self.operation_id.as_ref().filter(|_| self.api_prefix().is_empty());
        Some(ResourceDefinition {
            uri: self.resource_uri()?,
            uri_template: self.uri_template(),
            name: id.unwrap_or(&self.name).clone(),
            description: self.short_description(),
            media_type: other
                .map_or("application/json", |media| media.mime.essence_str())
                .to_owned(),
        })
    }

    fn uri_template(&self) -> Option<String> {
        let variable = |argument: &Argument| {
            let operator = if argument.allows_slashes { "+" } else { "" };
            format!("{{{operator}{}}}", argument.name.replace(['-', '.'], "_"))
        };
        let in_query = self.given_in(Location::Query);
        let names: Vec<_> =
            in_query.map(|a| utf8_percent_encode(&a.name, VARIABLE).to_string()).collect();
        let operator = if self.detail().key.query.is_empty() { '?' } else { '&' };
        let query = if names.is_empty() {
            String::new()
        } else {
            format!("{{{operator}{}}}", names.join(","))
        };
        Some(self.uri(variable, &query)).filter(|template| template.contains('{'))
    }

    fn given_in(&self, location: Location) -> impl Iterator<Item = &Argument> {
        let arguments = self.signature().arguments.iter();
        arguments
            .filter(move |a| a.parameter.location == location && matches!(a.supply, Supply::Caller))
    }

    fn in_path(&self, placeholder: &str) -> Option<&Argument> {
        let mut arguments = self.signature().arguments.iter();
        arguments
            .find(|a| a.parameter.location == Location::Path && a.parameter.name == placeholder)
    }

    fn uri_start(&self) -> String {
        let separator = if self.api_prefix().is_empty() { "" } else { "/" };
        format!("openapi://{}{separator}{}", self.api_prefix(), self.method.to_ascii_lowercase())
    }

    fn uri(&self, variable: impl Fn(&Argument) -> String, query: &str) -> String {
        let value = |name: &str| match self.in_path(name) {
            Some(Argument { supply: Supply::Pinned(Value::String(text)), .. }) => {
                utf8_percent_encode(text, VALUE).to_string()
            }
            argument => argument.map(&variable).unwrap_or_default(),
        };
        let key = &self.detail().key;
        let mut uri = self.uri_start() + &key.path.write(literal, value);
        for (index, (name, fixed)) in key.query.iter().enumerate() {
            uri += if index == 0 { "?" } else { "&" };
            uri += &literal(name);
            uri.extend(fixed.iter().map(|fixed| format!("={}", fixed.write(literal, value))));
        }
        uri += query;
        uri.extend(key.fragment.iter().map(|fragment| format!("#{}", literal(fragment))));
        uri
    }
}

fn literal(text: &str) -> String {
    utf8_percent_encode(text, LITERAL).to_string()
}

/// What is needed to tell which resource a URI means, without reading every operation.
pub(super) struct Address {
    position: usize,
    start: String,
    key: PathKey,
}

/// A URI in its parts, still percent-encoded.
struct Uri<'a> {
    /// All before the query.
    head: String,
    pairs: Vec<(String, &'a str)>,
    fragment: Option<String>,
}

impl<'a> Uri<'a> {
    fn parse(uri: &'a str) -> Self {
        let (uri, fragment) =
            uri.split_once('#').map_or((uri, None), |(uri, f)| (uri, Some(literal(f))));
        let (head, query) = uri.split_once('?').unwrap_or((uri, ""));
        let pair = |pair: &'a str| {
            let (name, value) = pair.split_once('=').unwrap_or((pair, ""));
            (percent_decode_str(name).decode_utf8_lossy().into_owned(), value)
        };
        let pairs = query.split('&').filter(|pair| !pair.is_empty()).map(pair).collect();
        Self { head: literal(head), pairs, fragment }
    }
}

impl Catalog {
    /// The resource that a URI means. A concrete path wins over a template.
    pub fn resource_at(&self, uri: &str) -> Option<&ExtractedOperation> {
        let addresses = self.addresses.get_or_init(|| {
            let resources = self.exposed.iter().enumerate().filter(|(_, op)| op.is_resource());
            resources.map(|(position, operation)| Address::new(position, operation)).collect()
        });
        let uri = Uri::parse(Some(uri).filter(|uri| uri.len() <= MAX_URI_BYTES)?);
        let fitting = addresses.iter().filter(|address| address.may_match(&uri));
        let operations = fitting.filter_map(|address| self.exposed.get(address.position));
        let matching = operations.filter(|operation| operation.captures(&uri).is_some());
        // `min_by_key` keeps the first of equals.
        matching.min_by_key(|operation| {
            let key = &operation.detail().key;
            (key.path.rigidity(), std::cmp::Reverse(key.query.len()))
        })
    }
}

impl Address {
    fn new(position: usize, operation: &ExtractedOperation) -> Self {
        // Any `:name` segment may turn out to be a declared parameter.
        let colons: Vec<_> =
            operation.path.split(['/', '?', '#']).filter_map(|s| s.strip_prefix(':')).collect();
        let mut key = PathKey::parse(&operation.path, &colons, &[]);
        key.path = key.path.map_text(literal);
        Self { position, start: operation.uri_start(), key }
    }

    fn may_match(&self, uri: &Uri) -> bool {
        self.key.fragment.as_deref().map(literal) == uri.fragment
            && uri
                .head
                .strip_prefix(&self.start)
                .is_some_and(|path| self.key.path.captures(path, |_| true).is_some())
    }
}

impl ExtractedOperation {
    /// The value of each placeholder, still encoded, if the URI is one of this resource's.
    fn captures(&self, uri: &Uri) -> Option<Vec<(String, String)>> {
        let key = &self.detail().key;
        let capture = |template: &Template, text: &str| {
            let spans =
                |name: &str| self.in_path(name).is_some_and(|argument| argument.allows_slashes);
            let template = template.map_text(literal);
            let captured = template.captures(text, spans)?.into_iter();
            Some(
                captured
                    .map(|(name, value)| (name.to_owned(), value.to_owned()))
                    .collect::<Vec<_>>(),
            )
        };
        let mut values = capture(&key.path, uri.head.strip_prefix(&self.uri_start())?)?;
        for (name, fixed) in &key.query {
            let (_, given) = uri.pairs.iter().find(|(given, _)| given == name)?;
            values.extend(capture(fixed.as_ref().unwrap_or(&Template::default()), given)?);
        }
        Some(values)
    }

    /// The arguments that a URI of this resource holds.
    pub(crate) fn arguments_in(&self, written: &str) -> Result<Map<String, Value>> {
        let uri = Uri::parse(written);
        let mut arguments = Map::new();
        for (placeholder, encoded) in self.captures(&uri).unwrap_or_default() {
            let Some(argument) = self.in_path(&placeholder) else { continue };
            let value = self.decoded(argument, &[encoded])?;
            if value == format!("{{{placeholder}}}") {
                return Err(OpenApiError::MissingParameter(argument.name.clone()));
            }
            if !matches!(&argument.supply, Supply::Pinned(pinned) if *pinned == value) {
                arguments.insert(argument.name.clone(), value);
            }
        }
        let mut pairs = indexmap::IndexMap::<&str, Vec<String>>::new();
        for (name, value) in &uri.pairs {
            pairs.entry(name).or_default().push(value.replace('+', " "));
        }
        pairs.retain(|name, _| !self.detail().key.query.iter().any(|(fixed, _)| fixed == name));
        for (name, values) in pairs {
            let argument = self.in_query(name)?;
            arguments.insert(argument.name.clone(), self.decoded(argument, &values)?);
        }
        Ok(arguments)
    }

    fn in_query(&self, name: &str) -> Result<&Argument> {
        let declared = || self.given_in(Location::Query);
        let found =
            declared().find(|a| a.name == name).or(declared().find(|a| a.parameter.name == name));
        found.ok_or_else(|| {
            let known: Vec<_> = declared().map(|argument| argument.name.as_str()).collect();
            OpenApiError::InvalidParameter(
                shorten(name, 80).into(),
                unknown("query parameter", name, &known),
            )
        })
    }

    /// RFC 6570 writes a list with bare commas; a repeated name is a list too.
    fn decoded(&self, argument: &Argument, encoded: &[String]) -> Result<Value> {
        let is_list = self.schemas().merged(argument.schema).likely_types().has(Types::ARRAY);
        let pieces = encoded.iter().flat_map(|value| value.split(move |c| is_list && c == ','));
        let decode = |piece| percent_decode_str(piece).decode_utf8().map(Value::from);
        let mut values: Vec<_> = pieces.map(decode).collect::<Result<_, _>>().map_err(|_| {
            OpenApiError::InvalidParameter(
                argument.name.clone(),
                "its escapes are not UTF-8".to_owned(),
            )
        })?;
        Ok(if values.len() == 1 { values.remove(0) } else { values.into() })
    }
}
