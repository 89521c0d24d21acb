//! Reads security schemes and security requirements.

use std::collections::HashSet;

use super::{Location, Place};

/// Starts the name of a scheme that the settings add, for a header that the document lacks.
const HEADER_PREFIX: &str = "header:";

/// A security scheme that the document declares.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct SecurityScheme {
    /// The name by which operations and settings refer to it.
    pub name: String,
    /// How its credential travels.
    pub kind: SecuritySchemeKind,
    /// The document's description.
    pub description: Option<String>,
    pub(crate) flows: UserFlows,
    /// Whether the document marks it as AWS Signature Version 4.
    pub(crate) is_aws: bool,
    /// Whether the settings have added it. It then goes with every call.
    pub(crate) is_added: bool,
}

/// What an OAuth 2 scheme says of signing a user in. A URL may be relative to the base URL.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub(crate) struct UserFlows {
    pub authorization_url: Option<String>,
    pub device_url: Option<String>,
    pub token_url: Option<String>,
    pub refresh_url: Option<String>,
    /// RFC 8414 metadata, which OpenAPI 3.2 can name.
    pub metadata_url: Option<String>,
    /// The token endpoint of the password flow.
    pub password_url: Option<String>,
    /// The scopes that the flows of a login offer.
    pub scopes: Vec<String>,
}

impl SecurityScheme {
    /// The scheme that the name `header:NAME` stands for: a key in that header.
    pub(crate) fn for_header(name: &str) -> Option<Self> {
        let header = name.strip_prefix(HEADER_PREFIX)?.to_owned();
        let kind = SecuritySchemeKind::ApiKey { location: Location::Header, name: header };
        let (name, flows) = (name.to_owned(), UserFlows::default());
        Some(Self { name, kind, description: None, flows, is_aws: false, is_added: true })
    }

    /// The header that its credential travels in, if it does.
    pub(crate) fn header(&self) -> Option<&str> {
        match &self.kind {
            SecuritySchemeKind::ApiKey { location: Location::Header, name } => Some(name.trim()),
            SecuritySchemeKind::ApiKey { .. } | SecuritySchemeKind::MutualTls => None,
            _ => Some("authorization"),
        }
    }

    /// Whether an OAuth access token can serve it.
    pub(crate) fn takes_bearer_token(&self) -> bool {
        use SecuritySchemeKind as Kind;
        matches!(self.kind, Kind::Bearer | Kind::OAuth2 { .. } | Kind::OpenIdConnect { .. })
            || self.is_key_in_authorization()
    }

    pub(crate) fn is_key_in_authorization(&self) -> bool {
        self.is_key_in("authorization")
    }

    pub(crate) fn is_key_in(&self, header: &str) -> bool {
        matches!(&self.kind, SecuritySchemeKind::ApiKey { location: Location::Header, name }
            if name.trim().eq_ignore_ascii_case(header))
    }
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

pub(super) fn schemes(root: &Place) -> Vec<SecurityScheme> {
    let components = root.get("components").and_then(|c| c.get("securitySchemes"));
    let sections = [components, root.get("securityDefinitions")];
    let read = |(name, written): (String, Place)| {
        let place = written.followed()?;
        let Some(kind) = kind(&place) else {
            place.report("this security scheme is incomplete or of an unknown type; it is ignored");
            return None;
        };
        let is_aws = place.text("x-amazon-apigateway-authtype").is_some_and(|signature| {
            ["awsSigv4", "awsS3"].iter().any(|known| signature.eq_ignore_ascii_case(known))
        });
        let (description, flows) = (place.text("description"), user_flows(&place));
        Some(SecurityScheme { name, kind, description, flows, is_aws, is_added: false })
    };
    sections.iter().flatten().flat_map(Place::members).filter_map(read).collect()
}

fn kind(place: &Place) -> Option<SecuritySchemeKind> {
    use SecuritySchemeKind as Kind;
    let http = |scheme: String| match scheme.to_ascii_lowercase().as_str() {
        "basic" => Kind::Basic,
        "bearer" => Kind::Bearer,
        _ => Kind::Http { scheme },
    };
    Some(match place.text("type")?.to_ascii_lowercase().as_str() {
        "apikey" => Kind::ApiKey {
            location: Location::parse(&place.text("in")?)
                .filter(|at| matches!(at, Location::Header | Location::Query | Location::Cookie))?,
            name: place.text("name")?,
        },
        "http" => http(place.text("scheme")?),
        "basic" => Kind::Basic,
        "bearer" => Kind::Bearer,
        "oauth2" => {
            let flow = place.get("flows").and_then(|flows| flows.get("clientCredentials"));
            let is_swagger_flow = place.text("flow").as_deref() == Some("application");
            let flow = flow.as_ref().or(is_swagger_flow.then_some(place));
            Kind::OAuth2 { token_url: flow.and_then(|flow| flow.text("tokenUrl")) }
        }
        "openidconnect" => Kind::OpenIdConnect { discovery_url: place.text("openIdConnectUrl") },
        "mutualtls" => Kind::MutualTls,
        _ => return None,
    })
}

fn user_flows(scheme: &Place) -> UserFlows {
    let flow = |name| scheme.get("flows")?.get(name);
    let swagger = |name| (scheme.text("flow").as_deref() == Some(name)).then(|| scheme.clone());
    let password = flow("password").or_else(|| swagger("password"));
    let flows = [flow("authorizationCode"), flow("deviceAuthorization"), swagger("accessCode")];
    let text = |key| flows.iter().flatten().find_map(|flow| flow.text(key));
    let scopes = flows.iter().flatten().filter_map(|flow| flow.get("scopes"));
    UserFlows {
        authorization_url: text("authorizationUrl"),
        device_url: text("deviceAuthorizationUrl"),
        token_url: text("tokenUrl"),
        refresh_url: text("refreshUrl"),
        metadata_url: scheme.text("oauth2MetadataUrl"),
        password_url: password.and_then(|flow| flow.text("tokenUrl")),
        scopes: scopes
            .flat_map(|all| all.members().map(|(name, _)| name).collect::<Vec<_>>())
            .collect(),
    }
}

/// The alternatives that `scope` states, if it states any.
pub(super) fn requirements(
    scope: &Place,
    known: &[SecurityScheme],
) -> Option<Vec<SecurityRequirement>> {
    let list = scope.get("security")?;
    // A name that no scheme has can only mean the document's one scheme.
    let only = if let [only] = known { Some(only.name.as_str()) } else { None };
    let known: HashSet<_> = known.iter().map(|scheme| scheme.name.as_str()).collect();
    let read = |alternative: &Place| {
        let scheme = |(name, place): (String, Place)| {
            let scopes = alternative.texts(&name);
            // OpenAPI 3.2 lets a requirement name its scheme by reference.
            let name = name.strip_prefix("#/components/securitySchemes/").unwrap_or(&name);
            if !known.contains(name) {
                place.report(format!("no security scheme is named `{name}`"));
            }
            (only.unwrap_or(name).to_owned(), scopes)
        };
        SecurityRequirement { schemes: alternative.members().map(scheme).collect() }
    };
    let alternatives = if list.node.is_object() { vec![list] } else { list.items() };
    Some(alternatives.iter().map(read).collect())
}

/// What an operation requires unless it says otherwise. In a document that declares schemes but
/// never applies one, each is optional everywhere: else no credential could be given at all.
pub(super) fn of_root<'a>(
    root: &Place,
    mut declaring: impl Iterator<Item = Place<'a>>,
    schemes: &[SecurityScheme],
) -> Vec<SecurityRequirement> {
    let applies_one = |ways: &[SecurityRequirement]| ways.iter().any(|way| !way.schemes.is_empty());
    let stated = requirements(root, schemes).unwrap_or_default();
    if schemes.is_empty()
        || applies_one(&stated)
        || declaring
            .any(|place| requirements(&place, schemes).is_some_and(|ways| applies_one(&ways)))
    {
        return stated;
    }
    let alone =
        |s: &SecurityScheme| SecurityRequirement { schemes: vec![(s.name.clone(), vec![])] };
    schemes.iter().map(alone).chain([SecurityRequirement::default()]).collect()
}
