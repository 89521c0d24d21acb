//! Picks the media type in which a file is sent.

use std::path::Path;

use crate::{
    api::{MediaKind, MediaType},
    catalog::{BODY, BodyFormat, negotiation::CONTENT_TYPE},
    request::BodyRules,
};

/// How a file becomes a body.
pub(super) enum Conversion<'a> {
    Json,
    /// Its JSON is the `body` argument, which is then written as a form or by a dialect.
    Argument,
    Unchanged(&'a BodyFormat, MediaType),
}

/// By `_content_type`, or else by the file's extension and the types that the operation takes.
pub(super) fn choose<'a>(rules: &BodyRules<'a, '_>, name: &str) -> Result<Conversion<'a>, String> {
    let (exposure, named) = (rules.operation().exposure(), of_name(name));
    let is_json = named.as_ref().is_some_and(|it| it.kind == MediaKind::Json);
    if rules.formats().is_empty() {
        let is_sent = is_json && exposure.allows_undeclared;
        let conversion = is_sent.then_some(Conversion::Argument);
        return conversion.ok_or("this operation takes no body".into());
    }
    let chosen = rules.chosen().or_else(|| best_format(rules.formats(), named.as_ref()));
    let Some((format, media_type)) = chosen else {
        let taken: Vec<_> = rules.formats().iter().map(|it| it.media_type.mime.as_ref()).collect();
        return Err(format!(
            "by its extension the file is not what this operation takes; if it is, give \
             `{CONTENT_TYPE}`, one of {}",
            taken.join(", ")
        ));
    };
    match media_type.kind {
        MediaKind::Json if exposure.dialect.is_none() => Ok(Conversion::Json),
        MediaKind::Json => Ok(Conversion::Argument),
        MediaKind::Form | MediaKind::Multipart if is_json => Ok(Conversion::Argument),
        MediaKind::Multipart => Err(format!(
            "this operation takes files as fields; give it inside `{BODY}`, as in \
             {{\"file\": {{\"path\": {name:?}}}}}"
        )),
        _ => Ok(Conversion::Unchanged(format, media_type)),
    }
}

/// The JSON type for this text. Where there are several, a list may be a JSON Patch.
pub(super) fn of_json<'a>(
    rules: &mut BodyRules<'a, '_>,
    text: &str,
) -> Result<(&'a BodyFormat, MediaType), String> {
    if let Some(chosen) = rules.chosen() {
        return Ok(chosen);
    }
    let (schemas, is_list) = (rules.operation().schemas(), text.trim_start().starts_with('['));
    let formats = rules.formats().iter().filter(|it| it.media_type.kind == MediaKind::Json);
    let takes_lists =
        |it: &BodyFormat| it.media_type.is_json_patch() || schemas.takes_lists(it.declared);
    let format = formats.clone().min_by_key(|it| takes_lists(it) != is_list);
    let format = format.ok_or("this operation takes no JSON")?;
    if formats.count() > 1 {
        rules.note(format!("The body was sent as {}.", format.media_type.mime));
    }
    Ok((format, format.media_type.clone()))
}

/// The type that a name's extension stands for. `.txt` says nothing of what the text holds.
fn of_name(name: &str) -> Option<MediaType> {
    let extension = Path::new(name).extension()?.to_str()?.to_ascii_lowercase();
    MediaType::parse(match extension.as_str() {
        "txt" | "bin" | "dat" => return None,
        "yaml" | "yml" => "application/yaml",
        "ndjson" | "jsonl" => "application/x-ndjson",
        "xml" => "application/xml",
        other => mime_guess::from_ext(other).first_raw()?,
    })
}

/// The first format that takes a file of the `named` type best.
fn best_format<'a>(
    formats: &'a [BodyFormat],
    named: Option<&MediaType>,
) -> Option<(&'a BodyFormat, MediaType)> {
    let ranked = formats.iter().filter_map(|format| Some((fit(format, named)?, format)));
    let (fit, format) = ranked.min_by_key(|(fit, _)| *fit)?;
    let declared = &format.media_type;
    let media_type = match named {
        Some(named) if fit == Fit::InRange && declared.kind == MediaKind::Binary => {
            MediaType { kind: MediaKind::Binary, ..named.clone() }
        }
        Some(named) if fit == Fit::InRange => named.clone(),
        _ if declared.is_range() && declared.kind == MediaKind::Text => {
            MediaType { mime: mime::TEXT_PLAIN, kind: MediaKind::Text }
        }
        _ if declared.is_range() => {
            MediaType { mime: mime::APPLICATION_OCTET_STREAM, kind: MediaKind::Binary }
        }
        _ => declared.clone(),
    };
    Some((format, media_type))
}

/// Earlier is better.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Fit {
    Same,
    InRange,
    /// Not ruled out.
    Possible,
    /// The file would have to be one of its fields.
    Multipart,
}

fn fit(format: &BodyFormat, named: Option<&MediaType>) -> Option<Fit> {
    let (declared, range) = (&format.media_type, &format.source.media_type);
    let otherwise = |is_possible: bool| match declared.kind {
        MediaKind::Multipart => Some(Fit::Multipart),
        _ => is_possible.then_some(Fit::Possible),
    };
    let Some(named) = named else { return otherwise(true) };
    // A format has many names: `text/xml`, `application/atom+xml`, `application/x-yaml`.
    let both_have = |words: &[&str]| {
        let has = |it: &MediaType| words.iter().any(|word| it.mime.essence_str().contains(word));
        has(declared) && has(named)
    };
    let families: [&[&str]; 4] = [&["yaml"], &["/xml", "+xml"], &["csv"], &["ndjson", "jsonl"]];
    let is_json = named.kind == MediaKind::Json;
    if declared.mime.essence_str() == named.mime.essence_str()
        || is_json && declared.kind == MediaKind::Json
        || families.into_iter().any(both_have)
    {
        Some(Fit::Same)
    } else if range.is_range() && range.covers(&named.mime) {
        Some(Fit::InRange)
    } else {
        let essence = declared.mime.essence_str();
        let is_general = ["application/octet-stream", "text/plain"].contains(&essence);
        otherwise(is_general || is_json && (declared.kind == MediaKind::Form || declared.is_yaml()))
    }
}
