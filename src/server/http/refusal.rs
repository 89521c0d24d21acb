//! The reasons for refusing a request, and their HTTP responses.

use std::time::Duration;

use axum::response::{IntoResponse, Response};
use http::{
    HeaderName, StatusCode,
    header::{RETRY_AFTER, WWW_AUTHENTICATE},
};

use crate::{base::setting::Setting, mcp::rmcp::message::TooLarge};

#[derive(Debug, thiserror::Error)]
pub enum Refusal {
    #[error(
        "this server does not answer to that Host; see {} and {}",
        Setting::PublicUrl,
        Setting::ServerName
    )]
    Host,
    #[error("pages of that Origin may not call this server; see {}", Setting::AllowOrigin)]
    Origin,
    #[error("sign in with the header `Authorization: Bearer TOKEN`")]
    NoToken,
    /// The reason goes into a quoted header parameter, so it holds no quotes.
    #[error("{0}")]
    BadToken(&'static str),
    #[error("the token lacks the scope for operations that write")]
    Scope,
    #[error("the issuer's keys cannot be read at the moment, so no token can be checked")]
    NoKeys(Duration),
    #[error("too many requests from this caller")]
    Rate(Duration),
    #[error("{0}; see {setting}", setting = Setting::MaxRequestBytes)]
    TooLarge(TooLarge),
    #[error(transparent)]
    EnvelopeTooLarge(TooLarge),
    #[error("the large requests that are waiting fill the limit of {0} bytes; try again")]
    Busy(usize),
    #[error("the request's body did not arrive in time; see {}", Setting::ReadTimeout)]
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
            Self::NoKeys(_) => (StatusCode::SERVICE_UNAVAILABLE, "no_keys"),
            Self::Rate(_) => (StatusCode::TOO_MANY_REQUESTS, "rate"),
            Self::TooLarge(_) | Self::EnvelopeTooLarge(_) => {
                (StatusCode::PAYLOAD_TOO_LARGE, "too_large")
            }
            Self::Busy(_) => (StatusCode::SERVICE_UNAVAILABLE, "busy"),
            Self::TooSlow => (StatusCode::REQUEST_TIMEOUT, "too_slow"),
            Self::Broken | Self::Credential(..) => (StatusCode::BAD_REQUEST, "invalid_request"),
        }
    }

    /// The seconds for `Retry-After`.
    pub fn retry_after(&self) -> Option<u64> {
        match self {
            Self::NoKeys(pause) => Some(pause.as_secs()),
            Self::Rate(wait) => Some(wait.as_secs() + 1),
            Self::Busy(_) => Some(1),
            _ => None,
        }
    }

    pub fn response(&self, challenge: Option<String>) -> Response {
        let (status, error) = self.kind();
        let retry_after = self.retry_after().map(|seconds| [(RETRY_AFTER, seconds.to_string())]);
        let challenge = challenge.map(|challenge| [(WWW_AUTHENTICATE, challenge)]);
        // The shape of an OAuth error, which clients know how to show.
        let body = serde_json::json!({"error": error, "error_description": self.to_string()});
        (status, retry_after, challenge, axum::Json(body)).into_response()
    }
}
