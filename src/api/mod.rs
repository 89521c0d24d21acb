//! A document in, the one model of an API out: operations, parameters, bodies, servers, security.

mod security;

pub use security::{SecurityRequirement, SecurityScheme, SecuritySchemeKind};

/// Where in a request a value travels. The order settles clashes between names.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[non_exhaustive]
pub enum Location {
    /// A placeholder in the path.
    Path,
    /// A pair in the query.
    Query,
    /// The whole query (OpenAPI 3.2).
    QueryString,
    /// A header.
    Header,
    /// A cookie.
    Cookie,
}

/// Whether a method only reads: those that the IANA method registry marks safe.
pub(crate) fn is_read(method: &http::Method) -> bool {
    method.is_safe() || matches!(method.as_str(), "PROPFIND" | "REPORT" | "SEARCH")
}
