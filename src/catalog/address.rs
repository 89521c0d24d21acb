//! Matches a resource URI to its operation, and reads the arguments from it.

use percent_encoding::percent_decode_str;
use serde_json::{Map, Value};

use super::{
    Argument, BODY, ExtractedOperation, Supply,
    resource::{literal, uri_start, variable_name},
};
use crate::{
    OpenApiError, Result,
    api::{Location, PathKey, Style, Template},
    base::text::{shorten, unknown},
    schema::Types,
};

const MAX_URI_BYTES: usize = 16 * 1024;

/// What is needed to tell which resource a URI means, without reading every operation.
pub(super) struct UriPattern {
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

/// The resource among the `exposed` that a URI means. A concrete path wins over a template.
pub(super) fn find<'a>(
    addresses: &[UriPattern],
    exposed: &'a [ExtractedOperation],
    uri: &str,
) -> Option<&'a ExtractedOperation> {
    let uri = Uri::parse(Some(uri).filter(|uri| uri.len() <= MAX_URI_BYTES)?);
    let fitting = addresses.iter().filter(|address| address.may_match(&uri));
    let operations = fitting.filter_map(|address| exposed.get(address.position));
    // `min_by_key` keeps the first of equals.
    operations.filter(|operation| captures(operation, &uri).is_some()).min_by_key(|operation| {
        let key = &operation.detail().key;
        (key.path.specificity(), std::cmp::Reverse(key.query.len()))
    })
}

impl UriPattern {
    pub fn new(position: usize, operation: &ExtractedOperation) -> Self {
        let mut key = PathKey::parse_alone(&operation.path);
        key.path = key.path.map_text(literal);
        Self { position, start: uri_start(operation), key }
    }

    fn may_match(&self, uri: &Uri) -> bool {
        self.key.fragment.as_deref().map(literal) == uri.fragment
            && uri
                .head
                .strip_prefix(&self.start)
                .is_some_and(|path| self.key.path.captures(path, |_| true).is_some())
    }
}

/// The value of each placeholder, still encoded, if the URI is one of the resource's.
fn captures(operation: &ExtractedOperation, uri: &Uri) -> Option<Vec<(String, String)>> {
    let key = &operation.detail().key;
    let capture = |template: &Template, text: &str| {
        let spans = |name: &str| {
            operation.signature().in_path(name).is_some_and(|argument| argument.allows_slashes)
        };
        let template = template.map_text(literal);
        let owned = |(name, value): (&str, &str)| (name.to_owned(), value.to_owned());
        Some(template.captures(text, spans)?.into_iter().map(owned).collect::<Vec<_>>())
    };
    let mut values = capture(&key.path, uri.head.strip_prefix(&uri_start(operation))?)?;
    for (name, fixed) in &key.query {
        let (_, given) = uri.pairs.iter().find(|(given, _)| given == name)?;
        values.extend(capture(fixed.as_ref().unwrap_or(&Template::default()), given)?);
    }
    Some(values)
}

pub(super) fn arguments_in(
    operation: &ExtractedOperation,
    written: &str,
) -> Result<Map<String, Value>> {
    let uri = Uri::parse(written);
    let mut arguments = Map::new();
    for (placeholder, encoded) in captures(operation, &uri).unwrap_or_default() {
        let Some(argument) = operation.signature().in_path(&placeholder) else { continue };
        let value = decoded_as(operation, argument, &[encoded])?;
        let unfilled = value.as_str().and_then(|text| text.strip_prefix('{')?.strip_suffix('}'));
        if unfilled.is_some_and(|name| {
            name == placeholder || name.trim_start_matches('+') == variable_name(argument)
        }) {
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
    pairs.retain(|name, _| !operation.detail().key.query.iter().any(|(fixed, _)| fixed == name));
    for (name, values) in pairs {
        let is_control =
            operation.exposure().control_usages().any(|it| it.is_for_resources && it.name == name);
        let (argument, key) = match in_query(operation, name) {
            Err(_) if is_control || takes_undeclared(operation, name) => {
                arguments.insert(name.to_owned(), decoded(name, &values, false)?);
                continue;
            }
            found => found?,
        };
        let value = decoded_as(operation, argument, &values)?;
        match (key, arguments.entry(&argument.name).or_insert(Map::new().into())) {
            (Some(key), Value::Object(members)) => members.extend([(key.to_owned(), value)]),
            (_, whole) => *whole = value,
        }
    }
    Ok(arguments)
}

/// The parameter that a name in the query means, and the key within it for `filter[colour]`
/// and for a field of a `querystring` parameter.
fn in_query<'a, 'n>(
    operation: &'a ExtractedOperation,
    name: &'n str,
) -> Result<(&'a Argument, Option<&'n str>)> {
    let declared = || operation.signature().given_in(Location::Query);
    let named = |name| {
        declared().find(|a| a.name == name).or(declared().find(|a| a.parameter.name == name))
    };
    let member = || {
        let (stem, key) = name.strip_suffix(']')?.split_once('[')?;
        let is_deep = |a: &&Argument| a.parameter.serialization.style == Style::DeepObject;
        Some((named(stem).filter(is_deep)?, Some(key)))
    };
    let field = || {
        let has_it = |a: &&Argument| operation.schemas().nested(a.schema, name).is_some();
        Some((operation.signature().given_in(Location::QueryString).find(has_it)?, Some(name)))
    };
    let found = named(name).map(|argument| (argument, None)).or_else(member).or_else(field);
    found.ok_or_else(|| {
        let known: Vec<_> = declared().map(|argument| argument.name.as_str()).collect();
        let reason = unknown("query parameter", name, &known);
        OpenApiError::invalid(&shorten(name, 80), reason)
    })
}

/// Whether an unknown name may go on to the request builder, which refuses the reserved ones.
/// It must not be taken there for a control, the body, or a parameter outside the query.
fn takes_undeclared(operation: &ExtractedOperation, name: &str) -> bool {
    let is_it = |a: &Argument| a.name == name || a.parameter.name == name;
    operation.exposure().allows_undeclared
        && !name.starts_with('_')
        && name != BODY
        && !operation.signature().arguments.iter().any(is_it)
}

/// RFC 6570 writes a list with bare commas; a repeated name is a list too.
fn decoded_as(
    operation: &ExtractedOperation,
    argument: &Argument,
    encoded: &[String],
) -> Result<Value> {
    let is_list = operation.schemas().merged(argument.schema).likely_types().has(Types::ARRAY);
    decoded(&argument.name, encoded, is_list)
}

fn decoded(name: &str, encoded: &[String], is_list: bool) -> Result<Value> {
    let pieces = encoded.iter().flat_map(|value| value.split(move |c| is_list && c == ','));
    let decode = |piece| percent_decode_str(piece).decode_utf8().map(Value::from);
    let values: Result<Vec<_>, _> = pieces.map(decode).collect();
    let mut values =
        values.map_err(|_| OpenApiError::invalid(name, "its escapes are not UTF-8"))?;
    Ok(if values.len() == 1 { values.remove(0) } else { values.into() })
}
