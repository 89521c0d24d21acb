//! Lists `_content_type` and `_accept`, where an operation offers a choice of media types.

use http::Method;
use indexmap::IndexSet;

use super::{BodyArgument, BodyFormat, ExtractedOperation, Supply, signature::Signature};
use crate::{
    api::{Location, MediaKind, MediaType},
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

impl BodyArgument {
    /// The media types that `_content_type` is listed with, if there are several.
    pub fn choices(&self, operation: &ExtractedOperation) -> Option<Vec<&str>> {
        let is_alias = |format: &&BodyFormat| {
            operation.http_method() != Method::PATCH && format.hides_patch(operation.schemas())
        };
        let formats = Some(&self.formats).filter(|formats| formats.len() > 1)?;
        let names =
            listed_names(formats.iter().filter(|it| !is_alias(it)).map(|it| &it.media_type));
        (names.len() > 1).then_some(names)
    }
}

impl Signature {
    /// Whether a pin or a configured header decides this header.
    pub fn fixes_header(&self, operation: &ExtractedOperation, name: &str) -> bool {
        let is_it = |at: Location, known: &str| at == Location::Header && at.same_name(known, name);
        let mut pinned = self.arguments.iter().filter(|it| matches!(it.supply, Supply::Pinned(_)));
        operation.exposure().supplied.iter().any(|(at, known)| is_it(*at, known))
            || pinned.any(|it| is_it(it.parameter.location, &it.parameter.name))
    }

    pub(super) fn media_choices(
        &self,
        operation: &ExtractedOperation,
    ) -> impl Iterator<Item = (&'static str, Id)> + use<> {
        let is_open = |header| !self.fixes_header(operation, header);
        let content_type = self.body.as_ref().and_then(|body| content_type(operation, body));
        let replies = listed_names(operation.detail().response.offered.iter());
        let accept = (replies.len() > 1 && is_open("accept")).then(|| {
            let words = format!("Reply type: {}", replies.join(", "));
            (ACCEPT, operation.schemas().described(Schemas::TEXT, Some(&words)))
        });
        content_type
            .filter(|_| is_open("content-type"))
            .map(|id| (CONTENT_TYPE, id))
            .into_iter()
            .chain(accept)
    }
}

fn content_type(operation: &ExtractedOperation, body: &BodyArgument) -> Option<Id> {
    let names = body.choices(operation)?;
    let mut words = "Default: the first that fits `body`".to_owned();
    let mut others = body.formats.iter().skip(1).map(|format| &format.media_type);
    if others.any(|it| it.kind == MediaKind::Text && !it.is_yaml()) {
        words += ". XML and other text take a string";
    }
    let schema = Schema::of_type(Types::STRING);
    Some(operation.schemas().add(if names.iter().any(|name| name.contains('*')) {
        schema.with("description", format!("One of {}. {words}", names.join(", ")))
    } else {
        schema.with("enum", names).with("description", words)
    }))
}
