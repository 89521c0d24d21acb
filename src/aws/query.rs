//! Numbers the lists and maps of the query protocol, and of EC2's form of it.
//!
//! <https://smithy.io/2.0/aws/protocols/aws-query-protocol.html>

use http::{
    HeaderValue, Method,
    header::{CONTENT_LENGTH, CONTENT_TYPE},
};
use serde_json::{Map, Value};

use crate::{
    request::Request,
    schema::{Id, Schema, Schemas},
};

/// The fields of EC2 whose `xml.name` holds only for replies.
const EC2_OWN_NAMES: [&str; 2] = ["ipv6AddressesSet", "privateIpAddressesSet"];

/// Whether the operation at this path key speaks it.
pub(super) fn is_used_by(path: &str) -> bool {
    let fragment = path.split_once('#').map_or("", |(_, fragment)| fragment);
    fragment.split('&').any(|pair| pair.starts_with("Action="))
}

/// A parameter's name on the wire, and its value with a key for each step of a dotted name:
/// `{"member": {"1": "a"}}` for `["a"]`.
pub(super) fn encode(
    service: &str,
    schemas: &Schemas,
    name: &str,
    schema: Id,
    value: &Value,
) -> (String, Value) {
    Encoder { service, schemas }.member(name.to_owned(), schema, value)
}

/// Moves the pairs of a POST to its body, which has no limit as low as a URL's. Until now they
/// were in the query, where filters and paging look for them.
pub(super) fn move_to_body(request: &mut Request) {
    let has_action = || request.url.query_pairs().any(|(name, _)| name == "Action");
    if request.method != Method::POST || request.body.is_some() || !has_action() {
        return;
    }
    request.body = request.url.query().map(|pairs| pairs.to_owned().into());
    request.url.set_query(None);
    request.headers.remove(CONTENT_LENGTH);
    let form = HeaderValue::from_static("application/x-www-form-urlencoded; charset=utf-8");
    request.headers.insert(CONTENT_TYPE, form);
}

struct Encoder<'a> {
    service: &'a str,
    schemas: &'a Schemas,
}

impl Encoder<'_> {
    fn member(&self, name: String, id: Id, value: &Value) -> (String, Value) {
        let schema = self.schemas.merged(id);
        let is_flat = self.service == "ec2" || schema.xml("wrapped") == Some(&Value::Bool(false));
        match value {
            Value::Null => (name, Value::Null),
            Value::Array(items) if items.is_empty() && self.service != "ec2" => (name, "".into()),
            _ if value.is_array() || schema.items.is_some() => {
                self.list(name, schema, value, is_flat)
            }
            Value::Object(entries) => match schema.additional {
                Some(values) if schema.properties.is_empty() => {
                    self.map(name, values, entries, is_flat)
                }
                _ => (name, self.structure(schema, entries)),
            },
            scalar => (name, scalar.clone()),
        }
    }

    fn list(&self, name: String, schema: &Schema, value: &Value, is_flat: bool) -> (String, Value) {
        let item = schema.items.unwrap_or(Schemas::OPEN);
        let numbered = match value {
            Value::Array(items) => {
                let given = items.iter().filter(|it| !it.is_null());
                numbered(given.map(|it| self.member(String::new(), item, it).1))
            }
            // An unchecked call may give one item without its list.
            Value::Object(fields) => numbered([self.structure(self.schemas.merged(item), fields)]),
            scalar => numbered([scalar.clone()]),
        };
        match self.schemas.merged(item).xml_name() {
            _ if self.service == "ec2" => (name, numbered),
            own if is_flat => (own.map_or(name, str::to_owned), numbered),
            own => (name, under(own.unwrap_or("member"), numbered)),
        }
    }

    fn map(
        &self,
        name: String,
        values: Id,
        entries: &Map<String, Value>,
        is_flat: bool,
    ) -> (String, Value) {
        // The documents have lost what a map calls its keys and its values.
        let (name, key_name, value_name) = match (self.service, name.as_str()) {
            ("sqs", "Tag" | "Tags") => ("Tag".to_owned(), "Key", "Value"),
            ("sqs", _) | ("sns", "MessageAttributes") => (name, "Name", "Value"),
            _ => (name, "key", "value"),
        };
        let entry = |(key, value): (&String, &Value)| {
            let key = (key_name.to_owned(), key.as_str().into());
            Value::from_iter([key, self.member(value_name.to_owned(), values, value)])
        };
        let numbered = numbered(entries.iter().filter(|(_, value)| !value.is_null()).map(entry));
        (name, if is_flat { numbered } else { under("entry", numbered) })
    }

    fn structure(&self, schema: &Schema, fields: &Map<String, Value>) -> Value {
        let field = |(name, value): (&String, &Value)| {
            let id = schema.properties.get(name).copied().unwrap_or(Schemas::OPEN);
            let name = match self.schemas.merged(id).xml_name() {
                Some(own) if self.service != "ec2" => own.to_owned(),
                Some(own) if !EC2_OWN_NAMES.contains(&own) => capitalized(own),
                _ => name.clone(),
            };
            self.member(name, id, value)
        };
        fields.iter().map(field).collect()
    }
}

fn numbered(items: impl IntoIterator<Item = Value>) -> Value {
    (1_usize..).map(|number| number.to_string()).zip(items).collect()
}

fn under(key: &str, value: Value) -> Value {
    Value::from_iter([(key, value)])
}

fn capitalized(name: &str) -> String {
    let mut letters = name.chars();
    letters.next().map(|first| first.to_ascii_uppercase()).into_iter().chain(letters).collect()
}
