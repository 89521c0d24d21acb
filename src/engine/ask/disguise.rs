//! Finds a request that asks the server to take it for another operation than its own.

use std::sync::LazyLock;

use bytes::Bytes;
use http::header::CONTENT_TYPE;
use regex::bytes::Regex;

use crate::{
    CallError, OpenApiError,
    catalog::{Effect, METHOD_OVERRIDES},
    engine::PreparedCall,
};

type Overrides = [(Effect, Regex); 2];

/// `_method` as a key. Inside a string, where it is only text, its quotes would be escaped.
static IN_JSON: LazyLock<Overrides> = LazyLock::new(|| overrides(r#""_method"\s*:"#));
/// `_method` as a field of a form, of a multipart body, or of any other format.
static IN_OTHER_BODY: LazyLock<Overrides> = LazyLock::new(|| overrides(r"\b_method"));

fn overrides(field: &str) -> Overrides {
    [(Effect::Delete, "delete"), (Effect::Write, "patch|put")].map(|(effect, methods)| {
        let pattern = format!(r"(?-u){field}\W{{1,16}}(?i:{methods})\b");
        (effect, Regex::new(&pattern).expect("the pattern is valid"))
    })
}

impl PreparedCall {
    /// Its effect, or that of a method which it names to override its own.
    pub(super) fn worst_effect(&self) -> Effect {
        self.effect().max(self.overriding_effect())
    }

    /// Refuses a read that names a method which writes, and a header that names an operation which
    /// is off limits. The check of the URL, as it was built, finds neither.
    pub(in crate::engine) fn check_disguise(&self) -> Result<(), CallError> {
        let (operation, catalog) = (self.operation(), &self.target.service.catalog);
        let (name, reason) = match catalog.shadowed_header(operation, &self.request.headers) {
            Some(name) => (name, "it names an operation that is not exposed, or that does more"),
            None if operation.is_read_only() && self.overriding_effect() != Effect::Read => {
                ("_method", "a read cannot name another method; leave it out")
            }
            None => return Ok(()),
        };
        Err(OpenApiError::InvalidParameter(name.to_owned(), reason.to_owned()).into())
    }

    fn overriding_effect(&self) -> Effect {
        let effect = |method: &[u8]| match &method.trim_ascii().to_ascii_lowercase()[..] {
            b"delete" => Effect::Delete,
            b"patch" | b"put" => Effect::Write,
            b"post" if self.request.method != "POST" => Effect::Write,
            _ => Effect::Read,
        };
        let request = &self.request;
        let overrides =
            |name: &str| METHOD_OVERRIDES.iter().any(|it| it.eq_ignore_ascii_case(name));
        let headers = request.headers.iter().filter(|(name, _)| overrides(name.as_str()));
        let pairs = request.url.query_pairs().filter(|(name, _)| overrides(name));
        let media_type = request.headers.get(CONTENT_TYPE).and_then(|it| it.to_str().ok());
        let essence = media_type.and_then(|it| it.split([';', ',']).next()).unwrap_or_default();
        let fields = if essence.ends_with("json") { &IN_JSON } else { &IN_OTHER_BODY };
        let in_body = |body: &Bytes| Some(fields.iter().find(|(_, field)| field.is_match(body))?.0);
        let effects = headers
            .map(|(_, value)| effect(value.as_bytes()))
            .chain(pairs.map(|(_, value)| effect(value.as_bytes())))
            .chain(request.body.as_ref().and_then(in_body));
        effects.max().unwrap_or(Effect::Read)
    }
}
