//! Takes each user's own credentials for the API from the request's headers.

use http::{HeaderMap, HeaderName, header::AUTHORIZATION};

use super::{HttpOptions, options::UserCredential, refusal::Refusal, sign_in::bearer_token};
use crate::{
    CallContext, CallError, OpenApiHandler, SecuritySchemeKind, auth::placement::strip_scheme,
    base::setting::Setting,
};

/// The headers that the operator has mapped to security schemes.
pub struct UserCredentials(Vec<Mapping>);

struct Mapping {
    prefix: String,
    scheme: String,
    header: HeaderName,
    is_bearer: bool,
}

impl UserCredentials {
    pub fn new(options: &HttpOptions, handler: &OpenApiHandler) -> Result<Self, String> {
        let mappings = options.user_credentials.iter().map(|given| Mapping::new(given, handler));
        mappings.collect::<Result<_, _>>().map(Self).map_err(with_setting)
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// Checks that another handler has each scheme too.
    pub fn check_schemes(&self, handler: &OpenApiHandler) -> Result<(), String> {
        let fits = |mapping: &Mapping| is_bearer(handler, &mapping.prefix, &mapping.scheme);
        self.0.iter().try_for_each(|mapping| fits(mapping).map(drop)).map_err(with_setting)
    }

    /// Moves the credentials from `headers` to `context`, and says which were there. The caller's
    /// token is removed too, so that nothing further on, such as the SDK's log, can see it.
    pub fn take(
        &self,
        headers: &mut HeaderMap,
        mut context: CallContext,
    ) -> Result<(CallContext, Vec<bool>), Refusal> {
        let mut presented = Vec::with_capacity(self.0.len());
        for mapping in &self.0 {
            let secret = mapping.read(headers)?;
            presented.push(secret.is_some());
            if let Some(secret) = secret {
                context = context.with_api_credential(&mapping.prefix, &mapping.scheme, secret);
            }
        }
        for mapping in &self.0 {
            headers.remove(&mapping.header);
        }
        headers.remove(AUTHORIZATION);
        Ok((context, presented))
    }

    /// Denies a user who brought no credential for this API. The call would otherwise go out with
    /// whatever the operator has configured.
    pub fn require(&self, prefix: &str, presented: &[bool]) -> Result<(), CallError> {
        let mut lacking = Vec::new();
        for (position, mapping) in self.0.iter().enumerate() {
            match presented.get(position) {
                _ if mapping.prefix != prefix => {}
                Some(true) => return Ok(()),
                _ => lacking.push(mapping.header.as_str()),
            }
        }
        if lacking.is_empty() {
            return Ok(());
        }
        Err(CallError::denied(&format!(
            "nothing was sent: this server calls the API with each user's own credential, and the \
             request has none. Add the header `{}` in the MCP client's settings",
            lacking.join("` or `")
        )))
    }
}

impl Mapping {
    fn new(given: &UserCredential, handler: &OpenApiHandler) -> Result<Self, String> {
        let UserCredential { prefix, scheme, header } = given.clone();
        let header: HeaderName =
            header.parse().map_err(|_| format!("{header:?} is not a header name"))?;
        if header == AUTHORIZATION {
            return Err("Authorization is for signing in to this server and never reaches the \
                        API; name another header, such as X-Api-Token"
                .to_owned());
        }
        Ok(Self { is_bearer: is_bearer(handler, &prefix, &scheme)?, prefix, scheme, header })
    }

    fn read<'a>(&self, headers: &'a HeaderMap) -> Result<Option<&'a str>, Refusal> {
        let refuse = |why| Refusal::Credential(self.header.clone(), why);
        let mut values = headers.get_all(&self.header).iter();
        let Some(value) = values.next() else { return Ok(None) };
        if values.next().is_some() {
            return Err(refuse("is given more than once"));
        }
        let value = str::from_utf8(value.as_bytes()).map_err(|_| refuse("is not UTF-8"))?;
        let bare = strip_scheme("Bearer", value).unwrap_or(value);
        if bearer_token(headers) == Some(bare) {
            return Err(refuse("holds the token for this server, which never goes to the API"));
        }
        let secret = if self.is_bearer { bare } else { value };
        Ok((!secret.is_empty()).then_some(secret))
    }
}

/// Whether a scheme takes a bearer token, or why users cannot bring their own for it.
fn is_bearer(handler: &OpenApiHandler, prefix: &str, name: &str) -> Result<bool, String> {
    use SecuritySchemeKind::{Bearer, MutualTls, OAuth2, OpenIdConnect};
    let (wanted, mut declared) = (full_name(prefix, name), Vec::new());
    for service in handler.services() {
        for scheme in &service.api.schemes {
            if service.prefix != prefix || scheme.name != name {
                declared.push(full_name(&service.prefix, &scheme.name));
                continue;
            }
            return match &scheme.kind {
                _ if service.upstream.credentials.is_bound(name) => Err(format!(
                    "{wanted:?} also has a credential for all users; give one or the other"
                )),
                MutualTls => Err(format!("{wanted:?} is a TLS certificate, not a header")),
                kind => Ok(matches!(kind, Bearer | OAuth2 { .. } | OpenIdConnect { .. })),
            };
        }
    }
    Err(format!("no security scheme is named {wanted:?}; the declared ones are {declared:?}"))
}

fn full_name(prefix: &str, scheme: &str) -> String {
    if prefix.is_empty() { scheme.to_owned() } else { format!("{prefix}.{scheme}") }
}

fn with_setting(why: String) -> String {
    format!("{}: {why}", Setting::UserCredential)
}
