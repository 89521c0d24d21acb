//! Lists `_content_type` and `_accept`, where an operation offers a choice of media types.

use http::Method;
use indexmap::IndexSet;

use super::{BodyArgument, BodyFormat};
use crate::{
    api::{MediaKind, MediaType},
    schema::{Id, Schema, Schemas, Types},
};

pub(crate) const CONTENT_TYPE: &str = "_content_type";
pub(crate) const ACCEPT: &str = "_accept";

const MAX_NAMED: usize = 32;
/// Frameworks declare these beside `application/json`, and mean nothing else by them.
const JSON_ALIASES: [&str; 2] = ["text/json", "application/*+json"];

/// The names of media types that are worth telling apart.
pub(crate) fn listed_names<'a>(all: impl Iterator<Item = &'a MediaType>) -> Vec<&'a str> {
    let mut names: IndexSet<_> = all.take(MAX_NAMED).map(|it| it.mime.as_ref()).collect();
    let has_json = names.contains("application/json");
    names.retain(|name| *name != "*/*" && !(has_json && JSON_ALIASES.contains(name)));
    names.into_iter().collect()
}

/// The media types that `_content_type` is listed with, if there are several.
pub(crate) fn body_types<'a>(
    schemas: &Schemas,
    method: &Method,
    body: &'a BodyArgument,
) -> Option<Vec<&'a str>> {
    let is_alias = |format: &&BodyFormat| method != Method::PATCH && format.implies_patch(schemas);
    let formats = Some(&body.formats).filter(|formats| formats.len() > 1)?;
    let names = listed_names(formats.iter().filter(|it| !is_alias(it)).map(|it| &it.media_type));
    (names.len() > 1).then_some(names)
}

/// The schema of `_accept`, if there is a choice.
pub(super) fn accept(schemas: &Schemas, offered: &[MediaType]) -> Option<Id> {
    let names = Some(listed_names(offered.iter())).filter(|names| names.len() > 1)?;
    Some(schemas.described(Schemas::TEXT, Some(&format!("Reply type: {}", names.join(", ")))))
}

/// The schema of `_content_type`, if there is a choice.
pub(super) fn content_type(schemas: &Schemas, method: &Method, body: &BodyArgument) -> Option<Id> {
    let names = body_types(schemas, method, body)?;
    let mut text = "Default: the first that fits `body`".to_owned();
    let mut others = body.formats.iter().skip(1).map(|format| &format.media_type);
    if others.any(|it| it.kind == MediaKind::Text && !it.is_yaml()) {
        text += ". XML and other text take a string";
    }
    let schema = Schema::of_type(Types::STRING);
    Some(schemas.add(if names.iter().any(|name| name.contains('*')) {
        schema.with("description", format!("One of {}. {text}", names.join(", ")))
    } else {
        schema.with("enum", names).with("description", text)
    }))
}
