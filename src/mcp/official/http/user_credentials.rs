//! Request headers in, each user's own credentials for the API out.

use http::{HeaderMap, HeaderName, header::AUTHORIZATION};
use secrecy::{ExposeSecret, SecretString};
use turbomcp_openapi::{CallContext, OpenApiProvider, SecuritySchemeKind};

use super::{
    HttpSettings,
    refusal::Refusal,
    sign_in::{bearer_token, without_bearer},
};

/// The headers that the operator has mapped to security schemes.
pub struct UserCredentials(Vec<Mapping>);

/// What one request holds for each mapping.
pub struct Presented(Vec<Option<SecretString>>);

struct Mapping {
    prefix: String,
    scheme: String,
    header: HeaderName,
    is_bearer: bool,
}

impl UserCredentials {
    pub fn new(settings: &[String], apis: &[(&str, &OpenApiProvider)]) -> Result<Self, String> {
        let mappings = settings.iter().map(|setting| {
            Mapping::new(setting, apis).map_err(|why| format!("--user-credential: {why}"))
        });
        mappings.collect::<Result<_, _>>().map(Self)
    }

    /// Takes the credentials and the caller's token out of `headers`, so that nothing further on,
    /// such as the SDK's log, can see them.
    pub fn take(&self, headers: &mut HeaderMap) -> Result<Presented, Refusal> {
        let presented = self.0.iter().map(|mapping| mapping.read(headers));
        let presented = presented.collect::<Result<_, _>>()?;
        for mapping in &self.0 {
            headers.remove(&mapping.header);
        }
        headers.remove(AUTHORIZATION);
        Ok(Presented(presented))
    }

    /// Adds the credentials for one API to a call. A user who brought none is refused: the call
    /// would otherwise go out with whatever the operator has configured.
    pub fn lend(
        &self,
        presented: &Presented,
        prefix: &str,
        mut call: CallContext,
    ) -> Result<CallContext, String> {
        let mut lacking = Vec::new();
        let mut lent = false;
        for (mapping, secret) in self.0.iter().zip(&presented.0) {
            match secret {
                _ if mapping.prefix != prefix => {}
                None => lacking.push(mapping.header.as_str()),
                Some(secret) => {
                    call =
                        call.with_api_credential(prefix, &mapping.scheme, secret.expose_secret());
                    lent = true;
                }
            }
        }
        if lent || lacking.is_empty() {
            return Ok(call);
        }
        Err(format!(
            "nothing was sent: this server calls the API with each user's own credential, and the \
             request has none. Add the header `{}` in the MCP client's settings",
            lacking.join("` or `")
        ))
    }
}

impl Mapping {
    fn new(setting: &str, apis: &[(&str, &OpenApiProvider)]) -> Result<Self, String> {
        let (wanted, header) = setting.rsplit_once('=').ok_or("write it as SCHEME=HEADER")?;
        let header: HeaderName =
            header.parse().map_err(|_| format!("{header:?} is not a header name"))?;
        if header == AUTHORIZATION {
            return Err("Authorization is for signing in to this server and never reaches the \
                        API; name another header, such as X-Api-Token"
                .to_owned());
        }

        let mut declared = Vec::new();
        for (prefix, api) in apis {
            for scheme in api.security_schemes() {
                if !names(wanted, prefix, &scheme.name, apis.len()) {
                    declared.push(full_name(prefix, &scheme.name));
                    continue;
                }
                if api.has_credential(&scheme.name) {
                    return Err(format!(
                        "{wanted:?} also has a credential for all users; give one or the other"
                    ));
                }
                let is_bearer = is_bearer(&scheme.kind)
                    .ok_or_else(|| format!("{wanted:?} is a TLS certificate, not a header"))?;
                let (prefix, scheme) = ((*prefix).to_owned(), scheme.name.clone());
                return Ok(Self { prefix, scheme, header, is_bearer });
            }
        }
        Err(format!("no security scheme is named {wanted:?}; the declared ones are {declared:?}"))
    }

    fn read(&self, headers: &HeaderMap) -> Result<Option<SecretString>, Refusal> {
        let refuse = |why| Refusal::Credential(self.header.clone(), why);
        let mut values = headers.get_all(&self.header).iter();
        let Some(value) = values.next() else { return Ok(None) };
        if values.next().is_some() {
            return Err(refuse("is given more than once"));
        }
        let value = str::from_utf8(value.as_bytes()).map_err(|_| refuse("is not UTF-8"))?;
        let bare = without_bearer(value).unwrap_or(value);
        if bearer_token(headers) == Some(bare) {
            return Err(refuse("holds the token for this server, which never goes to the API"));
        }
        let secret = if self.is_bearer { bare } else { value };
        Ok((!secret.is_empty()).then(|| secret.into()))
    }
}

impl HttpSettings {
    /// Whether users bring their own credential for a scheme of one of this many APIs.
    pub fn users_bring(&self, prefix: &str, scheme: &str, apis: usize) -> bool {
        let mut wanted = self.user_credential.iter().filter_map(|entry| entry.rsplit_once('='));
        self.http.is_some() && wanted.any(|(wanted, _)| names(wanted, prefix, scheme, apis))
    }
}

fn names(wanted: &str, prefix: &str, scheme: &str, apis: usize) -> bool {
    wanted == full_name(prefix, scheme) || (apis == 1 && wanted == scheme)
}

fn full_name(prefix: &str, scheme: &str) -> String {
    if prefix.is_empty() { scheme.to_owned() } else { format!("{prefix}.{scheme}") }
}

/// `None` for a scheme that no text can satisfy.
fn is_bearer(kind: &SecuritySchemeKind) -> Option<bool> {
    use SecuritySchemeKind::{Bearer, MutualTls, OAuth2, OpenIdConnect};
    (*kind != MutualTls).then_some(matches!(kind, Bearer | OAuth2 { .. } | OpenIdConnect { .. }))
}
