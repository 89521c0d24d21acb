//! Writes the bodies of the JSON protocols, and gives them the media type that a service insists on.

use std::mem;

use aws_smithy_types::{DateTime, date_time::Format};
use http::{HeaderMap, HeaderValue, header::CONTENT_TYPE};
use serde_json::Value;

use crate::{
    base::{number, text::shorten},
    catalog::{BODY, Refusal},
    schema::{Id, Schema, Schemas},
};

/// The signing names of the services whose `jsonVersion` is 1.0 in AWS's models. Most have 1.1.
const VERSION_1_0: [&str; 24] = [
    "aoss",
    "apprunner",
    "backup-gateway",
    "cassandra",
    "cloudcontrolapi",
    "codestar-connections",
    "compute-optimizer",
    "dynamodb",
    "healthlake",
    "iotfleetwise",
    "kendra-ranking",
    "lookoutequipment",
    "monitoring",
    "network-firewall",
    "payment-cryptography",
    "proton",
    "route53-recovery-cluster",
    "sms-voice",
    "sqs",
    "states",
    "swf",
    "timestream",
    "verifiedpermissions",
    "voiceid",
];

/// Sets the media type of AWS's JSON protocol, which its services insist on.
/// OpenAPI documents say `application/json` for it, and have lost the version. Any other type is
/// the user's choice, and stays.
pub(super) fn set_media_type(headers: &mut HeaderMap, service: &str) {
    let is_plain_json = headers.get(CONTENT_TYPE).is_some_and(|it| it == "application/json");
    if is_plain_json && headers.contains_key("x-amz-target") {
        let media_type = if VERSION_1_0.contains(&service) {
            "application/x-amz-json-1.0"
        } else {
            "application/x-amz-json-1.1"
        };
        headers.insert(CONTENT_TYPE, HeaderValue::from_static(media_type));
    }
}

/// Renames each field to its wire name, and converts each timestamp to epoch seconds.
pub(super) fn encode(
    service: &str,
    schemas: &Schemas,
    id: Id,
    body: &mut Value,
) -> Result<(), Refusal> {
    encode_value(service, schemas, id, body)
        .map_err(|Refusal { place, reason }| Refusal { place: format!("{BODY}{place}"), reason })
}

/// A refusal's place is relative to `value`.
fn encode_value(
    service: &str,
    schemas: &Schemas,
    id: Id,
    value: &mut Value,
) -> Result<(), Refusal> {
    let schema = schemas.merged(id);
    let below = |step: String, inner: Refusal| Refusal { place: step + &inner.place, ..inner };
    let refusal = |place, reason: &str| Refusal { place, reason: reason.to_owned() };
    match value {
        _ if id == Schemas::OPEN => {}
        Value::Array(items) => {
            for (index, item) in items.iter_mut().enumerate() {
                encode_value(service, schemas, schema.items.unwrap_or(Schemas::OPEN), item)
                    .map_err(|inner| below(format!("[{index}]"), inner))?;
            }
        }
        Value::Object(fields) => {
            for (name, mut field) in mem::take(fields) {
                let step = || format!(".{}", shorten(&name, 80));
                let declared = schema.properties.get(&name).copied();
                let id = declared.or(schema.additional).unwrap_or(Schemas::OPEN);
                encode_value(service, schemas, id, &mut field).map_err(|it| below(step(), it))?;
                let own = declared.and_then(|id| schemas.merged(id).xml_name());
                if fields.insert(own.unwrap_or(&name).to_owned(), field).is_some() {
                    return Err(refusal(step(), "it is given in two spellings; give only one"));
                }
            }
        }
        Value::String(_) if schema.is_time() && !has_text_time(service, schema) => {
            let reason = "expected a time such as 2026-01-31T09:30:00Z, or seconds since 1970";
            *value = seconds(value).ok_or_else(|| refusal(String::new(), reason))?;
        }
        _ => {}
    }
    Ok(())
}

/// Whether AWS's model sets `timestampFormat` to `iso8601` for a time of this schema.
fn has_text_time(service: &str, schema: &Schema) -> bool {
    let is_named = |names: &[&str]| schema.name().is_some_and(|it| names.contains(&it.as_str()));
    match service {
        "accessanalyzer" | "apigatewayv2" | "codecatalyst" | "connectcampaigns" | "location"
        | "omics" | "pinpoint" | "securityhub" => true,
        "glue" => is_named(&["Iso8601DateTime"]),
        "iotwireless" => is_named(&["SessionStartTimeTimestamp", "StartTime"]),
        _ => false,
    }
}

/// Replies give seconds, so a caller may too. By now the schema has made a string of them.
fn seconds(time: &Value) -> Option<Value> {
    let text = number::to_text(time).or_else(|| time.as_str().map(str::to_owned))?;
    let digits = match DateTime::from_str(&text, Format::DateTimeWithOffset) {
        Ok(time) => time.fmt(Format::EpochSeconds).ok()?,
        Err(_) => text,
    };
    number::parse(&digits)
}
