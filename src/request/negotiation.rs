//! Reads `_accept` and `_content_type`.

use http::HeaderValue;
use mime::Mime;
use serde_json::{Map, Value};

use super::{
    Faults,
    checks::{Checks, Validation},
    controls::take,
    faults::FIXED,
    style,
};
use crate::{
    api::{Location, MediaKind, MediaType},
    catalog::{
        BodyFormat, ExtractedOperation, Supply,
        negotiation::{ACCEPT, CONTENT_TYPE, listed_names},
    },
};

const MAX_BYTES: usize = 1000;

/// The caller's choice among the body's media types.
pub(super) enum ContentType<'a> {
    Open,
    Chosen(&'a BodyFormat, MediaType),
    /// A type that the document lacks, and the declared one whose schema stands in.
    Undeclared(&'a BodyFormat, MediaType),
    Refused,
}

/// The `Accept` header that the caller asks for.
pub(super) fn accept(
    operation: &ExtractedOperation,
    given: &mut Map<String, Value>,
    faults: &mut Faults,
) -> Option<HeaderValue> {
    let value = take(given, ACCEPT)?;
    if operation.signature().fixes_header(operation.exposure(), "accept") {
        faults.invalid(ACCEPT, FIXED);
        return None;
    }
    let is_list =
        |text: &&str| mime(text).is_some() || text.split(',').all(|one| mime(one).is_some());
    let text = value.as_str().map(str::trim).filter(|text| text.len() <= MAX_BYTES);
    let header = text.filter(is_list).and_then(|text| HeaderValue::try_from(text).ok());
    if header.is_none() {
        let declared = listed_names(operation.detail().response.offered.iter());
        let examples =
            if declared.is_empty() { "text/csv".to_owned() } else { declared.join(", ") };
        faults.invalid(ACCEPT, format!("expected a media type, such as {examples}"));
    }
    header
}

pub(super) fn content_type<'a>(
    checks: &Checks<'a>,
    given: &mut Map<String, Value>,
    faults: &mut Faults,
) -> ContentType<'a> {
    let Checks { operation, validation, .. } = *checks;
    let pinned = pinned_content_type(operation);
    let given = take(given, CONTENT_TYPE);
    let is_given = given.is_some();
    let Some(value) = given.or_else(|| pinned.clone().map(Value::from)) else {
        return ContentType::Open;
    };
    let signature = operation.signature();
    let formats = signature.formats();
    let wanted = value.as_str().filter(|text| text.len() <= MAX_BYTES).and_then(mime);
    let is_json = wanted == Some(mime::APPLICATION_JSON);
    if formats.is_empty() && (!is_given || is_json && operation.exposure().allows_undeclared) {
        return ContentType::Open;
    }
    let reason = match wanted.as_ref().and_then(|wanted| chosen(formats, wanted)) {
        _ if is_given && signature.fixes_header(operation.exposure(), "content-type") => {
            FIXED.to_owned()
        }
        Some((format, media_type)) => return ContentType::Chosen(format, media_type),
        None if formats.is_empty() => "this operation declares no body; leave it out".to_owned(),
        None => {
            let declared = formats.iter().map(|format| format.source.media_type.mime.as_ref());
            let reason = format!("expected one of {}", declared.collect::<Vec<_>>().join(", "));
            match wanted.and_then(|wanted| undeclared(formats, &wanted)) {
                Some(undeclared) if validation == Validation::Unchecked || pinned.is_some() => {
                    return undeclared;
                }
                Some(_) => faults.unless_unchecked(|it| it.invalid(CONTENT_TYPE, reason)),
                None if is_given => faults.invalid(CONTENT_TYPE, reason),
                None => faults
                    .invalid("Content-Type", "its pin is no media type; the user must change it"),
            }
            return ContentType::Refused;
        }
    };
    faults.invalid(CONTENT_TYPE, reason);
    ContentType::Refused
}

/// The pin on a declared `Content-Type` header.
pub(super) fn pinned_content_type(operation: &ExtractedOperation) -> Option<String> {
    operation.signature().arguments.iter().find_map(|argument| {
        let Supply::Pinned(value) = &argument.supply else { return None };
        let parameter = &argument.parameter;
        (parameter.location == Location::Header
            && parameter.name.eq_ignore_ascii_case("content-type"))
        .then(|| style::text(value))
    })
}

fn undeclared<'a>(formats: &'a [BodyFormat], wanted: &Mime) -> Option<ContentType<'a>> {
    let wanted = MediaType::parse(wanted.as_ref()).filter(|wanted| !wanted.is_range())?;
    let alike = formats.iter().find(|format| format.media_type.kind == wanted.kind);
    Some(ContentType::Undeclared(alike.or(formats.first())?, wanted))
}

fn mime(text: &str) -> Option<Mime> {
    text.trim().parse().ok().filter(|mime: &Mime| mime.subtype() != "")
}

/// The declared type that `wanted` names, or else the range that holds it.
fn chosen<'a>(formats: &'a [BodyFormat], wanted: &Mime) -> Option<(&'a BodyFormat, MediaType)> {
    // The charset and the boundary are ours to set.
    let parameters = |mime: &'_ Mime| {
        let own =
            mime.params().filter(|(name, _)| *name != mime::CHARSET && *name != mime::BOUNDARY);
        own.map(|(name, value)| format!("{name}={value}")).collect::<Vec<_>>()
    };
    let asked = parameters(wanted);
    // The schema may have settled on another type than the declared one, and either names it.
    let both = formats.iter().flat_map(|it| [(it, &it.media_type), (it, &it.source.media_type)]);
    let mut named = both.filter(|(format, named)| {
        named.mime.essence_str() == wanted.essence_str()
            && (!named.is_range() || format.media_type.is_range())
    });
    let exact = named.clone().find(|(_, named)| parameters(&named.mime) == asked);
    if let Some((format, named)) = exact.or_else(|| named.next().filter(|_| asked.is_empty())) {
        return Some((format, MediaType { kind: format.media_type.kind, ..named.clone() }));
    }
    let wanted = MediaType::parse(wanted.as_ref()).filter(|wanted| !wanted.is_range())?;
    let holds = |format: &&BodyFormat| {
        format.source.media_type.is_range() && format.source.media_type.covers(&wanted.mime)
    };
    let format = formats.iter().find(holds)?;
    // The schema may have settled that the body is a file, whatever its type.
    let is_file = format.media_type.kind == MediaKind::Binary;
    let kind = if is_file { MediaKind::Binary } else { wanted.kind };
    Some((format, MediaType { kind, ..wanted }))
}
