//! Verifies an access token, and reads its caller from it.

use std::{
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering},
    },
    time::Duration,
};

use jsonwebtoken::{AlgorithmFamily, Header, Validation, errors::ErrorKind};
use serde::Deserialize;
use serde_json::{Value, json};

use super::{
    HttpOptions,
    claims::{self, Claims},
    host_policy::{HostPolicy, is_loopback},
    identity::Identity,
    issuer::{Issuer, Key, REFRESH_COOLDOWN},
    refusal::Refusal,
};
use crate::{auth::token_exchange::SubjectToken, base::setting::Setting};

pub const METADATA_PATH: &str = "/.well-known/oauth-protected-resource";
/// How far the issuer's clock may be from ours, in seconds.
const CLOCK_SKEW: u64 = 5;
const MALFORMED: &str = "the token is malformed";

pub struct Jwt {
    issuer: Issuer,
    rules: Validation,
    /// What clients ask for when they first sign in.
    sign_in_scopes: Vec<String>,
    write_scope: Option<String>,
    write_role: Option<String>,
    roles_claim: String,
    /// Whether an API trades callers' tokens. Otherwise they go no further than here.
    keeps_tokens: AtomicBool,
    resource: String,
    pub metadata_url: String,
}

impl Jwt {
    pub fn new(issuer: &str, options: &HttpOptions, hosts: &HostPolicy) -> Result<Self, String> {
        let is_what_clients_use = |url: &&_| options.public_url.is_some() || is_loopback(url);
        let endpoint = hosts.endpoint.as_ref().filter(is_what_clients_use).ok_or_else(|| {
            let (issuer, url) = (Setting::JwtIssuer, Setting::PublicUrl);
            format!("{issuer} needs {url}, the URL that clients use")
        })?;
        let resource = endpoint.as_str();
        check_scopes_and_roles(options)?;

        let mut rules = Validation::default();
        // `nbf` is checked when present: RFC 9068 does not ask for it, and many issuers omit it.
        rules.set_required_spec_claims(&["iss", "aud", "exp"]);
        rules.validate_nbf = true;
        rules.leeway = CLOCK_SKEW;
        // Issuers differ on a final slash, and nobody notices it in a setting.
        let bare = issuer.trim_end_matches('/');
        rules.set_issuer(&[bare, &format!("{bare}/")]);
        rules.set_audience(&[options.jwt_audience.as_deref().unwrap_or(resource)]);

        let origin = endpoint.origin().ascii_serialization();
        let (keys, network) = (options.jwt_keys.as_deref(), options.issuer_network.clone());
        Ok(Self {
            issuer: Issuer::watch(issuer, keys, network)?,
            rules,
            sign_in_scopes: options.jwt_scopes.clone(),
            write_scope: options.write_scope.clone(),
            write_role: options.write_role.clone(),
            roles_claim: options.roles_claim.as_deref().unwrap_or("roles").to_owned(),
            keeps_tokens: AtomicBool::new(false),
            resource: resource.to_owned(),
            metadata_url: format!("{origin}{METADATA_PATH}{}", endpoint.path()),
        })
    }

    /// RFC 9728, section 2.
    pub async fn metadata(&self) -> Value {
        let mut metadata = json!({
            "resource": self.resource,
            "authorization_servers": [self.issuer.name().await],
            "bearer_methods_supported": ["header"],
        });
        if !self.sign_in_scopes.is_empty() {
            metadata["scopes_supported"] = json!(self.sign_in_scopes);
        } else if let Some(scope) = &self.write_scope {
            metadata["scopes_supported"] = json!([scope]);
        }
        metadata
    }

    /// The `scope` of a challenge. A client asks for just these, so a step-up challenge for
    /// writing repeats the sign-in scopes.
    pub fn scopes_to_ask_for(&self, to_write: bool) -> String {
        let write =
            self.write_scope.iter().filter(|it| to_write && !self.sign_in_scopes.contains(it));
        self.sign_in_scopes.iter().chain(write).map(String::as_str).collect::<Vec<_>>().join(" ")
    }

    pub fn writes_need_scope(&self) -> bool {
        self.write_scope.is_some()
    }

    /// The role that writes need. `None` with a write scope too, which a caller can still ask for.
    pub fn role_for_writes(&self) -> Option<&str> {
        self.write_role.as_deref().filter(|_| !self.writes_need_scope())
    }

    /// From now on, a caller's identity holds their token.
    pub fn keep_tokens(&self) {
        self.keeps_tokens.store(true, Ordering::Release);
    }

    pub async fn verify(&self, token: &str) -> Result<Identity, Refusal> {
        // A key set is public, so a shared-secret algorithm would let anyone sign.
        let header = jsonwebtoken::decode_header(token)
            .ok()
            .filter(|header| header.alg.family() != AlgorithmFamily::Hmac)
            .ok_or(Refusal::BadToken(
                "the token is not a JWT signed with RSA, ES256, ES384 or EdDSA",
            ))?;

        let keys = self.issuer.keys();
        let mut verdict = self.decode(token, &header, &keys);
        if verdict.is_none() {
            let keys = self.issuer.fresh_keys(keys).await;
            if keys.is_empty() {
                return Err(Refusal::NoKeys(REFRESH_COOLDOWN));
            }
            verdict = self.decode(token, &header, &keys);
        }
        let all = verdict.ok_or(Refusal::BadToken("no key of the issuer signed the token"))??;
        let claims = Claims::deserialize(&all).map_err(|_| Refusal::BadToken(MALFORMED))?;

        claims.iss.as_str().inspect(|name| self.issuer.learn_name(name));
        let roles = claims::roles(&all, &self.roles_claim);
        let may_write = self.write_scope.as_deref().is_none_or(|scope| claims.grants(scope))
            || self.write_role.as_ref().is_some_and(|role| roles.contains(role));
        let (subject, client) = (claims.subject().to_owned(), claims.client().map(str::to_owned));
        let token = self.keeps_tokens.load(Ordering::Acquire).then(|| {
            let expiry = Duration::try_from_secs_f64(claims.exp).unwrap_or(Duration::MAX);
            Arc::new(SubjectToken {
                secret: token.into(),
                issuer: self.issuer.url().clone(),
                expiry,
            })
        });
        Ok(Identity { subject: Some(subject), client, roles, may_write, token, api_token: None })
    }

    /// `None` if none of `keys` signed the token.
    fn decode(&self, token: &str, header: &Header, keys: &[Key]) -> Option<Result<Value, Refusal>> {
        let mut rules = self.rules.clone();
        rules.algorithms = vec![header.alg];
        keys.iter().filter(|key| key.fits(header)).find_map(|key| {
            match jsonwebtoken::decode::<Value>(token, &key.public, &rules) {
                Ok(token) => Some(Ok(token.claims)),
                Err(error) => invalid_reason(error.kind()).map(|why| Err(Refusal::BadToken(why))),
            }
        })
    }
}

fn check_scopes_and_roles(options: &HttpOptions) -> Result<(), String> {
    let scopes = options.write_scope.iter().map(|scope| (Setting::WriteScope, scope));
    let mut scopes = scopes.chain(options.jwt_scopes.iter().map(|it| (Setting::JwtScope, it)));
    if let Some((setting, scope)) = scopes.find(|(_, scope)| !is_scope(scope)) {
        return Err(format!("{setting}: {scope:?} is not one scope"));
    }
    if options.write_role.as_ref().is_some_and(|role| role.trim().is_empty()) {
        return Err(format!("{}: the role is empty", Setting::WriteRole));
    }
    if options.roles_claim.as_ref().is_some_and(|claim| claim.trim().is_empty()) {
        return Err(format!("{}: the claim's name is empty", Setting::RolesClaim));
    }
    Ok(())
}

/// Why a token is invalid. `None` for a wrong signature, since another key may match.
fn invalid_reason(error: &ErrorKind) -> Option<&'static str> {
    Some(match error {
        ErrorKind::InvalidSignature => return None,
        ErrorKind::ExpiredSignature => "the token has expired",
        ErrorKind::ImmatureSignature => "the token is not valid yet",
        ErrorKind::InvalidIssuer => "the token is from another issuer",
        ErrorKind::InvalidAudience => "the token is for another audience",
        ErrorKind::MissingRequiredClaim(_) => "the token lacks one of iss, aud and exp",
        _ => MALFORMED,
    })
}

/// RFC 6749 section 3.3.
fn is_scope(text: &str) -> bool {
    !text.is_empty() && text.bytes().all(|byte| byte.is_ascii_graphic() && !b"\"\\".contains(&byte))
}
