//! Reads a document into one model of an API: operations, parameters, bodies, servers, security.
//!
//! This is the only code that knows Swagger 2.0 from OpenAPI 3. It goes by the shape of each
//! object and not by the version that the document claims, since real documents mix the two.

mod body;
mod encoding;
mod index;
mod media;
mod operation;
mod parameter;
mod place;
mod response;
mod security;
pub(crate) mod server;
mod subtypes;
mod template;
mod unloaded;

use std::{
    fmt,
    sync::{Arc, OnceLock},
};

use url::Url;

pub(crate) use body::Body;
pub(crate) use encoding::{Encoding, Serialization, Style};
pub(crate) use media::{MediaKind, MediaType};
pub(crate) use operation::{Detail, Operation};
pub(crate) use parameter::Parameter;
pub(crate) use place::Place;
pub(crate) use response::{DeclaredHeaders, Response};
pub use security::{SecurityRequirement, SecurityScheme, SecuritySchemeKind};
pub(crate) use subtypes::Subtype;
pub(crate) use template::{PathKey, Template};

use crate::spec::Document;

/// An API: what is known at load. The rest of each operation is read on first use.
pub(crate) struct Api {
    pub document: Document,
    pub title: String,
    pub version: String,
    /// The first root server, if it comes to an absolute URL.
    pub server: Option<Url>,
    pub schemes: Vec<SecurityScheme>,
    /// Before OpenAPI 3.1, what stands beside a schema's `$ref` asserts nothing.
    pub ignores_reference_siblings: bool,
    pub operations: Vec<Arc<Operation>>,
    /// What an operation without a `security` of its own requires.
    default_security: Vec<SecurityRequirement>,
    families: OnceLock<subtypes::Families>,
}

impl Api {
    pub fn new(document: Document) -> Self {
        let root = Place::root(&document);
        let info = root.get("info");
        let about = |key| info.as_ref().and_then(|info| info.text(key)).unwrap_or_default();
        let (title, version) = (about("title"), about("version"));
        let operations = index::operations(&root);
        let schemes = security::schemes(&root);
        let declaring = operations.iter().filter(|operation| operation.declares_security);
        let declaring = declaring.filter_map(|operation| Place::at(&document, &operation.pointer));
        let default_security = security::of_root(&root, declaring, &schemes);
        let server = server::of_root(&root);
        let operations = operations.into_iter().map(Arc::new).collect();
        let ignores_reference_siblings =
            root.text("openapi").is_none_or(|version| version.starts_with("3.0"));
        Self {
            document,
            title,
            version,
            server,
            schemes,
            ignores_reference_siblings,
            operations,
            default_security,
            families: OnceLock::new(),
        }
    }
}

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

impl Location {
    /// The location as a document writes it in `in`.
    pub(crate) fn as_str(self) -> &'static str {
        match self {
            Self::Path => "path",
            Self::Query => "query",
            Self::QueryString => "querystring",
            Self::Header => "header",
            Self::Cookie => "cookie",
        }
    }

    pub(crate) fn parse(text: &str) -> Option<Self> {
        [Self::Path, Self::Query, Self::QueryString, Self::Header, Self::Cookie]
            .into_iter()
            .find(|location| text.eq_ignore_ascii_case(location.as_str()))
    }

    /// Whether two names here are one. Only headers ignore case.
    pub(crate) fn same_name(self, a: &str, b: &str) -> bool {
        if self == Self::Header { a.eq_ignore_ascii_case(b) } else { a == b }
    }
}

impl fmt::Display for Location {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.as_str())
    }
}

/// Where the document describes a value.
#[derive(Debug, Clone)]
pub(crate) enum SchemaSource {
    /// Nowhere: any value will do.
    Open,
    /// Nowhere, and the value is a string.
    Text,
    /// Nowhere, and the value is a file.
    #[cfg(feature = "aws")]
    Bytes,
    /// In the schema at this pointer.
    At(String),
    /// In the form parameters of Swagger 2.0, which together make an object.
    Fields(Vec<Field>),
}

/// One form parameter of Swagger 2.0.
#[derive(Debug, Clone)]
pub(crate) struct Field {
    pub name: String,
    pub pointer: String,
    pub required: bool,
}

/// Whether a method only reads: those that the IANA method registry marks safe.
pub(crate) fn is_read(method: &http::Method) -> bool {
    method.is_safe() || matches!(method.as_str(), "PROPFIND" | "REPORT" | "SEARCH")
}
