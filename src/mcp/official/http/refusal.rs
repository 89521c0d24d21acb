//! Why a request was turned away, and the response that says so.

use std::time::Duration;

use axum::response::{IntoResponse, Response};
use http::{
    HeaderName, StatusCode,
    header::{RETRY_AFTER, WWW_AUTHENTICATE},
};

use super::sign_in::SignIn;

#[derive(Debug, thiserror::Error)]
pub enum Refusal {
    #[error("this server does not answer to that Host; see --public-url and --server-name")]
    Host,
    #[error("pages of that Origin may not call this server; see --allow-origin")]
    Origin,
    #[error("sign in with the header `Authorization: Bearer TOKEN`")]
    NoToken,
    /// The reason goes into a quoted header parameter, so it holds no quotes.
    #[error("{0}")]
    BadToken(&'static str),
    #[error("the token lacks the scope for operations that write")]
    Scope,
    #[error("the issuer's keys cannot be read at the moment, so no token can be checked")]
    NoKeys,
    #[error("too many requests from this caller")]
    Rate(Duration),
    #[error("the request is larger than {0} bytes; see --max-request-bytes")]
    TooLarge(usize),
    #[error("the request's body did not arrive in time; see --read-timeout")]
    TooSlow,
    #[error("the request's body broke off")]
    Broken,
    #[error("the header `{0}` {1}")]
    Credential(HeaderName, &'static str),
}

impl Refusal {
    /// The status, and the word for logs and metrics.
    pub fn kind(&self) -> (StatusCode, &'static str) {
        match self {
            Self::Host => (StatusCode::FORBIDDEN, "host"),
            Self::Origin => (StatusCode::FORBIDDEN, "origin"),
            Self::NoToken => (StatusCode::UNAUTHORIZED, "no_token"),
            Self::BadToken(_) => (StatusCode::UNAUTHORIZED, "invalid_token"),
            Self::Scope => (StatusCode::FORBIDDEN, "insufficient_scope"),
            Self::NoKeys => (StatusCode::SERVICE_UNAVAILABLE, "no_keys"),
            Self::Rate(_) => (StatusCode::TOO_MANY_REQUESTS, "rate"),
            Self::TooLarge(_) => (StatusCode::PAYLOAD_TOO_LARGE, "too_large"),
            Self::TooSlow => (StatusCode::REQUEST_TIMEOUT, "too_slow"),
            Self::Broken | Self::Credential(..) => (StatusCode::BAD_REQUEST, "invalid_request"),
        }
    }

    pub fn response(&self, sign_in: &SignIn) -> Response {
        let (status, error) = self.kind();
        let retry_after = |seconds: u64| Some([(RETRY_AFTER, seconds.to_string())]);
        let challenge = |error| Some([(WWW_AUTHENTICATE, sign_in.challenge(error))]);
        let header = match self {
            // RFC 6750 section 3.1: no error code for a request that tried no token.
            Self::NoToken => challenge(None),
            Self::BadToken(_) | Self::Scope => challenge(Some((error, self))),
            Self::NoKeys => retry_after(super::issuer::REFRESH_PAUSE.as_secs()),
            Self::Rate(wait) => retry_after(wait.as_secs() + 1),
            _ => None,
        };
        // The shape of an OAuth error, which clients know how to show.
        let body = serde_json::json!({"error": error, "error_description": self.to_string()});
        (status, header, axum::Json(body)).into_response()
    }
}
