//! Reads an authorization server's answers as real servers write them.

use std::time::Duration;

use http::StatusCode;
use oauth2::{AccessToken, RefreshToken, Scope, TokenResponse, basic::BasicTokenType};
use serde::{Deserialize, Deserializer, Serialize, de};
use serde_json::Value;

use crate::net::Secrets;

pub(super) const QUOTED_CHARACTERS: usize = 400;

/// A token response. `token_type` may be missing, and `expires_in` may be a string.
#[derive(Debug, Deserialize, Serialize)]
pub(super) struct Granted {
    #[serde(deserialize_with = "not_empty")]
    pub access_token: AccessToken,
    #[serde(default)]
    pub token_type: Value,
    #[serde(default)]
    expires_in: Value,
    refresh_token: Option<RefreshToken>,
    #[serde(default)]
    pub id_token: Value,
    #[serde(default)]
    pub scope: Value,
}

/// The object of a response that holds the tokens. Some servers wrap them. Others give an app's own
/// token at the top, and the user's in an object that is named for the user.
pub(super) fn unwrap_tokens(body: Vec<u8>) -> Vec<u8> {
    let json: Value = serde_json::from_slice(&body).unwrap_or_default();
    let has_token = |it: &Value| it["access_token"].as_str().is_some_and(|it| !it.is_empty());
    let inner: Vec<_> =
        json.as_object().into_iter().flatten().filter(|(_, it)| has_token(it)).collect();
    let chosen = match inner.as_slice() {
        [only] if !has_token(&json) => Some(only),
        all => all.iter().find(|(name, _)| name.ends_with("_user")),
    };
    chosen.map_or(body, |(_, tokens)| tokens.to_string().into())
}

/// An empty token must not take the place of a stored one.
fn not_empty<'de, D: Deserializer<'de>>(deserializer: D) -> Result<AccessToken, D::Error> {
    let token = String::deserialize(deserializer)?;
    if token.trim().is_empty() {
        return Err(de::Error::custom("the access token is empty"));
    }
    Ok(AccessToken::new(token))
}

impl TokenResponse for Granted {
    type TokenType = BasicTokenType;

    fn access_token(&self) -> &AccessToken {
        &self.access_token
    }

    fn token_type(&self) -> &BasicTokenType {
        &BasicTokenType::Bearer
    }

    fn expires_in(&self) -> Option<Duration> {
        let seconds =
            self.expires_in.as_f64().or_else(|| self.expires_in.as_str()?.parse().ok())?;
        // Some servers write 0 for a token that does not expire.
        Duration::try_from_secs_f64(seconds).ok().filter(|lifetime| !lifetime.is_zero())
    }

    fn refresh_token(&self) -> Option<&RefreshToken> {
        self.refresh_token.as_ref().filter(|token| !token.secret().is_empty())
    }

    fn scopes(&self) -> Option<&Vec<Scope>> {
        None
    }
}

/// Every token in a response, to be masked. Even an error response may hold valid ones.
fn tokens_in(json: &Value) -> Vec<&str> {
    let members = json.as_object().into_iter().flatten();
    let named = members.clone().filter(|(name, _)| name.to_ascii_lowercase().ends_with("token"));
    let inner = members.map(|(_, value)| value).chain(json.as_array().into_iter().flatten());
    named.filter_map(|(_, value)| value.as_str()).chain(inner.flat_map(tokens_in)).collect()
}

/// A refusal, with no secret in it.
#[derive(Debug, thiserror::Error)]
#[error("answered {status}: {excerpt}")]
pub(super) struct Denial {
    pub status: StatusCode,
    /// The `error` of RFC 6749, section 5.2. Empty if there is none.
    pub code: String,
    pub excerpt: String,
}

impl Denial {
    /// `None` for a success. Some servers refuse with the status 200.
    pub fn of(status: StatusCode, body: &[u8], secrets: impl FnOnce() -> Secrets) -> Option<Self> {
        let json: Value = serde_json::from_slice(body).unwrap_or_default();
        let code = json.get("error").and_then(Value::as_str).unwrap_or_default();
        let token = json.get("access_token").and_then(Value::as_str).unwrap_or_default();
        if status.is_success() && (code.is_empty() || !token.is_empty()) {
            return None;
        }
        let secrets = secrets().and(tokens_in(&json));
        // Hidden before it is cut, or the cut could leave half a secret.
        let quote = |text: &str| -> String {
            secrets.hide_text(text.trim().to_owned()).chars().take(QUOTED_CHARACTERS).collect()
        };
        Some(Self { status, code: quote(code), excerpt: quote(&String::from_utf8_lossy(body)) })
    }

    /// Whether the server failed or is overloaded, so that the same request may work later.
    pub fn is_transient(&self) -> bool {
        let is_busy = self.status == StatusCode::TOO_MANY_REQUESTS && self.code != "slow_down";
        self.status.is_server_error() || is_busy
    }
}
