//! Builds the resource definition of an operation, with its URI and its template.

use percent_encoding::{AsciiSet, CONTROLS, NON_ALPHANUMERIC, utf8_percent_encode};
use serde::Serialize;
use serde_json::Value;

use super::{Argument, ExtractedOperation, Supply};
use crate::{
    api::{Location, MediaKind},
    base::text::shorten,
};

/// What the document's own text may not hold in a URL. Its `%` escapes stay.
pub(crate) const URL_LITERAL: &AsciiSet = &CONTROLS
    .add(b' ')
    .add(b'"')
    .add(b'<')
    .add(b'>')
    .add(b'\\')
    .add(b'^')
    .add(b'`')
    .add(b'{')
    .add(b'|')
    .add(b'}');
/// RFC 6570 allows no apostrophe in a literal either.
const LITERAL: &AsciiSet = &URL_LITERAL.add(b'\'');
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

impl ResourceDefinition {
    pub(super) fn of(operation: &ExtractedOperation) -> Option<Self> {
        const MAX_DESCRIPTION_BYTES: usize = 200;
        let declared = operation.detail().response.offered.first();
        let other = declared.filter(|media| media.kind != MediaKind::Json && !media.is_range());
        let media_type = other.map_or("application/json", |media| media.mime.essence_str());
        let id = operation.operation_id.as_ref().filter(|_| operation.api_prefix().is_empty());
        let id = id.filter(|_| !operation.is_renamed);
        let text = operation.summary.as_deref().or(operation.description.as_deref());
        let line = text.and_then(|text| text.trim().lines().next());
        Some(Self {
            uri: uri(operation)?,
            uri_template: template(operation),
            name: id.unwrap_or(&operation.name).clone(),
            description: line.map(|line| shorten(line, MAX_DESCRIPTION_BYTES).into_owned()),
            media_type: media_type.to_owned(),
        })
    }
}

pub(super) fn uri(operation: &ExtractedOperation) -> Option<String> {
    let placeholder = |argument: &Argument| format!("{{{}}}", argument.parameter.name);
    operation.is_resource().then(|| write(operation, placeholder, ""))
}

fn template(operation: &ExtractedOperation) -> Option<String> {
    let variable = |argument: &Argument| {
        let operator = if argument.allows_slashes { "+" } else { "" };
        format!("{{{operator}{}}}", variable_name(argument))
    };
    let in_query = operation.signature().given_in(Location::Query);
    let names: Vec<_> =
        in_query.map(|a| utf8_percent_encode(&a.name, VARIABLE).to_string()).collect();
    let operator = if operation.detail().key.query.is_empty() { '?' } else { '&' };
    let query =
        if names.is_empty() { String::new() } else { format!("{{{operator}{}}}", names.join(",")) };
    Some(write(operation, variable, &query)).filter(|template| template.contains('{'))
}

pub(super) fn uri_start(operation: &ExtractedOperation) -> String {
    let separator = if operation.api_prefix().is_empty() { "" } else { "/" };
    format!(
        "openapi://{}{separator}{}",
        operation.api_prefix(),
        operation.method.to_ascii_lowercase()
    )
}

fn write(
    operation: &ExtractedOperation,
    variable: impl Fn(&Argument) -> String,
    query: &str,
) -> String {
    let value = |name: &str| match operation.signature().in_path(name) {
        Some(Argument { supply: Supply::Pinned(Value::String(text)), .. }) => {
            utf8_percent_encode(text, VALUE).to_string()
        }
        argument => argument.map(&variable).unwrap_or_default(),
    };
    let key = &operation.detail().key;
    let mut uri = uri_start(operation) + &key.path.write(literal, value);
    for (index, (name, fixed)) in key.query.iter().enumerate() {
        uri += if index == 0 { "?" } else { "&" };
        uri += &literal(name);
        uri.extend(fixed.iter().map(|fixed| format!("={}", fixed.write(literal, value))));
    }
    uri += query;
    uri.extend(key.fragment.iter().map(|fragment| format!("#{}", literal(fragment))));
    uri
}

/// A path variable is only a label, so it can lose what RFC 6570 does not allow in one.
pub(super) fn variable_name(argument: &Argument) -> String {
    argument.name.replace(['-', '.'], "_")
}

pub(super) fn literal(text: &str) -> String {
    utf8_percent_encode(text, LITERAL).to_string()
}
