//! Finds a request that asks the server to take it for another operation than its own.

use std::sync::LazyLock;

use bytes::Bytes;
use regex::bytes::Regex;

use crate::{
    CallError, OpenApiError,
    catalog::{Effect, METHOD_OVERRIDES},
    engine::PreparedCall,
};

/// `_method` as a field of a form, of JSON or of a multipart body.
static IN_BODY: LazyLock<[(Effect, Regex); 2]> = LazyLock::new(|| {
    [(Effect::Delete, "delete"), (Effect::Write, "patch|put")].map(|(effect, methods)| {
        let pattern = format!(r"(?-u)\b_method\W{{1,16}}(?i:{methods})\b");
        (effect, Regex::new(&pattern).expect("the pattern is valid"))
    })
});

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
        let headers = METHOD_OVERRIDES.iter().flat_map(|name| request.headers.get_all(*name));
        let pairs = request.url.query_pairs();
        let pairs =
            pairs.filter(|(name, _)| METHOD_OVERRIDES.contains(&&*name.to_ascii_lowercase()));
        let in_body =
            |body: &Bytes| Some(IN_BODY.iter().find(|(_, field)| field.is_match(body))?.0);
        let effects = headers
            .map(|value| effect(value.as_bytes()))
            .chain(pairs.map(|(_, value)| effect(value.as_bytes())))
            .chain(request.body.as_ref().and_then(in_body));
        effects.max().unwrap_or(Effect::Read)
    }
}
