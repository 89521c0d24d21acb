//! How a document asks callers to prove who they are.

use super::Location;

/// A security scheme that the document declares.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct SecurityScheme {
    /// The name by which operations and settings refer to it.
    pub name: String,
    /// How its credential travels.
    pub kind: SecuritySchemeKind,
    /// The document's own words on it.
    pub description: Option<String>,
}

/// How the credential of a [`SecurityScheme`] travels.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub enum SecuritySchemeKind {
    /// A key in a header, the query or a cookie.
    #[non_exhaustive]
    ApiKey {
        /// Where the key goes.
        location: Location,
        /// The name of the header, query parameter or cookie.
        name: String,
    },
    /// `Authorization: Basic`.
    Basic,
    /// `Authorization: Bearer`.
    Bearer,
    /// `Authorization` with another scheme, such as `Token`.
    #[non_exhaustive]
    Http {
        /// The word before the credential.
        scheme: String,
    },
    /// An OAuth 2 access token, sent as a bearer token.
    #[non_exhaustive]
    OAuth2 {
        /// The token endpoint of the client-credentials flow, if there is one. It may be relative
        /// to the base URL.
        token_url: Option<String>,
    },
    /// An OpenID Connect access token, sent as a bearer token.
    #[non_exhaustive]
    OpenIdConnect {
        /// Where the provider's configuration is. It may be relative to the base URL.
        discovery_url: Option<String>,
    },
    /// A TLS client certificate.
    MutualTls,
}

/// One way to satisfy an operation: all of these schemes together. With none, no credential is
/// needed.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct SecurityRequirement {
    /// Each scheme's name, with the scopes that the operation needs.
    pub schemes: Vec<(String, Vec<String>)>,
}
