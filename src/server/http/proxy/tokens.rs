//! The token and revocation endpoints. Each token that they issue wraps one of the API's.

use std::time::Duration;

use http::HeaderMap;
use oauth2::{AccessToken, RefreshToken};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::{
    clients,
    failure::{
        ErrorCode::{InvalidGrant, UnsupportedGrantType},
        Failure,
    },
    parameters::Parameters,
    seal::{self, OpenError},
    server::Proxy,
};
use crate::{
    auth::UserTokens,
    server::http::{
        identity::{ApiToken, Identity},
        refusal::Refusal,
    },
};

/// Used if the API gives no `expires_in`.
const ACCESS_LIFETIME: Duration = Duration::from_secs(3_600);
/// Each refresh starts it anew. The API may end a grant sooner.
const REFRESH_LIFETIME: Duration = Duration::from_secs(90 * 86_400);

#[derive(Serialize, Deserialize)]
pub struct Code {
    /// The digest of the client's id.
    pub client: String,
    pub redirect_uri: String,
    /// The client's PKCE challenge. The verifier for the API is derived from `approval`.
    pub challenge: String,
    pub approval: String,
    pub api_code: String,
}

/// An access token or a refresh token, by the key that seals it.
#[derive(Serialize, Deserialize)]
struct Token {
    /// The client's id.
    client: String,
    caller: String,
    api_token: String,
}

/// The caller whose access token this is.
pub fn identify(proxy: &Proxy, token: &str) -> Result<Identity, Refusal> {
    let Token { client, caller, api_token } =
        proxy.keys.access_token.open(token).map_err(|why| match why {
            OpenError::Invalid => Refusal::BadToken("the token is not one of this server's"),
            OpenError::Expired => Refusal::BadToken("the token has expired"),
        })?;
    let api = proxy.api();
    let (prefix, scheme) = (api.prefix.clone(), api.client.scheme().to_owned());
    Ok(Identity {
        subject: Some(caller),
        client: Some(client),
        may_write: true,
        api_token: Some(ApiToken { prefix, scheme, secret: api_token }),
        ..Identity::default()
    })
}

/// RFC 6749, sections 4.1.3 and 6.
pub async fn issue(
    proxy: &Proxy,
    headers: &HeaderMap,
    form: &Parameters,
) -> Result<Value, Failure> {
    let grant_type = form.required("grant_type")?;
    if !clients::GRANT_TYPES.contains(&grant_type) {
        return Err(UnsupportedGrantType.because("use authorization_code or refresh_token"));
    }
    let client = clients::authenticate(&proxy.keys, headers, form)?;
    form.check_resource(&proxy.resource)?;
    let (caller, tokens) = match grant_type {
        "refresh_token" => refresh(proxy, &client, form).await?,
        _ => exchange_code(proxy, &client, form).await?,
    };
    seal_tokens(proxy, client, caller, tokens)
}

/// Redeems the API's code only after all checks, so that a stolen code cannot invalidate it.
async fn exchange_code(
    proxy: &Proxy,
    client: &str,
    form: &Parameters,
) -> Result<(String, UserTokens), Failure> {
    let code = proxy.keys.code.open::<Code>(form.required("code")?);
    let code = code.map_err(|why| InvalidGrant.for_open_error("the code", why))?;
    check_client(&code.client, &seal::sha256(client))?;
    // OAuth 2.1 lets a client leave it out, since PKCE does its work.
    if form.optional("redirect_uri")?.is_some_and(|given| given != code.redirect_uri) {
        return Err(InvalidGrant.because("the code was sent to another redirect_uri"));
    }
    let verifier = form.required("code_verifier")?;
    // RFC 7636, section 4.1: a shorter one could be guessed from its challenge.
    let is_long_enough = (43..=128).contains(&verifier.len());
    if !is_long_enough || !seal::ct_eq(&seal::sha256(verifier), &code.challenge) {
        return Err(InvalidGrant.because("the code_verifier does not match the code_challenge"));
    }
    let (api, our_verifier) = (proxy.api(), proxy.keys.code_verifier.sign(&code.approval));
    let tokens = api.client.exchange_code(&code.api_code, &our_verifier, &proxy.callback).await?;
    let digest = || proxy.keys.caller_name.sign(&tokens.access_token);
    Ok((tokens.subject.clone().unwrap_or_else(digest), tokens))
}

/// The caller keeps the name that the grant began with.
async fn refresh(
    proxy: &Proxy,
    client: &str,
    form: &Parameters,
) -> Result<(String, UserTokens), Failure> {
    let old = proxy.keys.refresh_token.open::<Token>(form.required("refresh_token")?);
    let old = old.map_err(|why| InvalidGrant.for_open_error("the refresh token", why))?;
    check_client(&old.client, client)?;
    let mut tokens = proxy.api().client.refresh(&old.api_token).await?;
    // A server that does not rotate sends none.
    tokens.refresh_token.get_or_insert(old.api_token);
    Ok((old.caller, tokens))
}

/// RFC 6749, section 5.1. The API's ID token is not passed on, since its audience is our client.
fn seal_tokens(
    proxy: &Proxy,
    client: String,
    caller: String,
    tokens: UserTokens,
) -> Result<Value, Failure> {
    let lifetime = tokens.lifetime.unwrap_or(ACCESS_LIFETIME).max(Duration::from_secs(1));
    let access = Token { client, caller, api_token: tokens.access_token };
    let mut answer = json!({
        "access_token": proxy.keys.access_token.seal(&access, lifetime)?,
        "token_type": "Bearer",
        "expires_in": lifetime.as_secs(),
    });
    if let Some(api_token) = tokens.refresh_token {
        let refresh = Token { api_token, ..access };
        answer["refresh_token"] = proxy.keys.refresh_token.seal(&refresh, REFRESH_LIFETIME)?.into();
    }
    if !tokens.scope.is_empty() {
        answer["scope"] = tokens.scope.into();
    }
    Ok(answer)
}

/// Whose refresh token a form holds, if it is a real one.
pub fn refreshing_caller(proxy: &Proxy, form: &Parameters) -> Option<String> {
    form.required("grant_type").ok().filter(|grant_type| *grant_type == "refresh_token")?;
    let token = proxy.keys.refresh_token.open::<Token>(form.required("refresh_token").ok()?);
    token.ok().map(|token| token.caller)
}

/// RFC 7009. A token of ours that has expired may hold one of the API's that has not.
pub async fn revoke(proxy: &Proxy, headers: &HeaderMap, form: &Parameters) -> Result<(), Failure> {
    let client = clients::authenticate(&proxy.keys, headers, form)?;
    let (api, token) = (proxy.api(), form.required("token")?);
    if let Some((_, token)) = proxy.keys.refresh_token.open_with_expiry::<Token>(token) {
        check_client(&token.client, &client)?;
        api.client.revoke(&RefreshToken::new(token.api_token).into()).await?;
    } else if let Some((_, token)) = proxy.keys.access_token.open_with_expiry::<Token>(token) {
        check_client(&token.client, &client)?;
        api.client.revoke(&AccessToken::new(token.api_token).into()).await?;
    }
    // Section 2.2: a token that is invalid already is no error.
    Ok(())
}

fn check_client(owner: &str, client: &str) -> Result<(), Failure> {
    match owner == client {
        true => Ok(()),
        false => Err(InvalidGrant.because("it was issued to another client")),
    }
}
