//! Completes the headers of the REST protocols: times, maps and checksums.

use aws_lc_rs::digest::{SHA1_FOR_LEGACY_USE_ONLY, SHA256, digest};
use aws_smithy_types::{DateTime, base64, date_time::Format};
use http::{HeaderMap, HeaderName, HeaderValue};

use super::operation::is_header_map;
use crate::{
    api::{Location, MediaKind},
    base::{number, text::shorten},
    catalog::{Draft, ExtractedOperation, Refusal},
};

const ALGORITHM: &str = "x-amz-sdk-checksum-algorithm";
const CHECKSUM_PREFIX: &str = "x-amz-checksum-";
/// The end of the one header whose time stays in RFC 3339.
const RETAIN_UNTIL: &str = "x-amz-object-lock-retain-until-date";

pub(super) fn complete(
    service: &str,
    operation: &ExtractedOperation,
    request: &mut Draft,
) -> Result<(), Refusal> {
    let Draft { values, headers, body, .. } = request;
    for (argument, value) in values.iter().filter(|it| it.0.parameter.location == Location::Header)
    {
        let name = &argument.parameter.name;
        let refusal = |reason| Refusal { place: argument.name.clone(), reason };
        if is_header_map(name) {
            headers.remove(name);
            let entries = value.as_object().ok_or_else(|| refusal("expected an object".into()))?;
            for (key, value) in entries {
                let text = number::to_text(value).or_else(|| Some(value.as_str()?.to_owned()));
                if text.and_then(|text| set(headers, &format!("{name}{key}"), &text)).is_none() {
                    let key = shorten(key, 80);
                    let reason = format!("`{key}` must be a header's name, with a line of text");
                    return Err(refusal(reason));
                }
            }
        } else if !name.ends_with(RETAIN_UNTIL)
            && operation.schemas().merged(argument.schema).is_time()
            && let Some(date) = value.as_str().and_then(http_date)
        {
            set(headers, name, &date);
        }
    }
    if service == "glacier" {
        set(headers, "x-amz-glacier-version", "2012-06-01");
    }
    if headers.contains_key(ALGORITHM) || needs_checksum(service, operation) {
        add_checksum(headers, body)?;
    }
    Ok(())
}

/// An RFC 3339 time as HTTP writes it.
pub(super) fn http_date(time: &str) -> Option<String> {
    let seconds = DateTime::from_str(time, Format::DateTimeWithOffset).ok()?.secs();
    DateTime::from_secs(seconds).fmt(Format::HttpDate).ok()
}

fn set(headers: &mut HeaderMap, name: &str, value: &str) -> Option<()> {
    let (name, value) = (HeaderName::try_from(name).ok()?, HeaderValue::try_from(value).ok()?);
    headers.try_insert(name, value).ok().map(drop)
}

/// An object's content needs none, and some stores that copy S3 refuse one there.
fn needs_checksum(service: &str, operation: &ExtractedOperation) -> bool {
    let (detail, name) =
        (operation.detail(), operation.operation_id.as_deref().unwrap_or_default());
    match service {
        "s3" => {
            detail.parameters.iter().any(|it| [ALGORITHM, "Content-MD5"].contains(&&*it.name))
                && detail.body.as_ref().is_none_or(|it| it.media_type.kind != MediaKind::Binary)
        }
        "s3control" => {
            name == "CreateBucket"
                || name.starts_with("PutBucket")
                || name.contains("MultiRegionAccessPoint")
        }
        _ => false,
    }
}

/// A checksum that the caller gave stays the only one.
fn add_checksum(headers: &mut HeaderMap, body: &[u8]) -> Result<(), Refusal> {
    let algorithm = headers.get(ALGORITHM).and_then(|it| it.to_str().ok()).map(str::to_owned);
    let has_md5 = algorithm.is_none() && headers.contains_key("content-md5");
    if has_md5 || headers.keys().any(|name| name.as_str().starts_with(CHECKSUM_PREFIX)) {
        return Ok(());
    }
    let algorithm = algorithm.as_deref().unwrap_or("CRC32");
    let checksum = match algorithm {
        "CRC32" => base64::encode(crc32fast::hash(body).to_be_bytes()),
        "SHA1" => base64::encode(digest(&SHA1_FOR_LEGACY_USE_ONLY, body)),
        "SHA256" => base64::encode(digest(&SHA256, body)),
        _ => {
            let reason = "this checksum cannot be computed here; choose CRC32, SHA1 or SHA256";
            return Err(Refusal { place: ALGORITHM.to_owned(), reason: reason.to_owned() });
        }
    };
    set(headers, ALGORITHM, algorithm);
    set(headers, &format!("{CHECKSUM_PREFIX}{algorithm}"), &checksum);
    Ok(())
}
