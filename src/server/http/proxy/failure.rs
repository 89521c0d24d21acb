//! The errors of the OAuth endpoints.

use aws_lc_rs::error::Unspecified;
use http::StatusCode;

use super::seal::OpenError;
use crate::{auth::IssuerError, server::http::refusal::Refusal};

/// The seconds of `Retry-After` while the API's authorization server is down.
const RETRY_AFTER_SECONDS: u64 = 5;

/// From RFC 6749, 7009, 7591 and 8707.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum ErrorCode {
    AccessDenied,
    InvalidClient,
    InvalidClientMetadata,
    InvalidGrant,
    InvalidRedirectUri,
    InvalidRequest,
    InvalidTarget,
    ServerError,
    TemporarilyUnavailable,
    UnsupportedGrantType,
    UnsupportedResponseType,
    UnsupportedTokenType,
}

#[derive(Debug)]
pub struct Failure {
    pub code: ErrorCode,
    pub status: StatusCode,
    /// Shown to anyone, so it tells nothing of the network behind this server.
    pub description: String,
    pub retry_after: Option<u64>,
    /// Where a page offers to take the error to the client.
    pub link: Option<String>,
}

impl ErrorCode {
    pub fn as_str(self) -> &'static str {
        match self {
            Self::AccessDenied => "access_denied",
            Self::InvalidClient => "invalid_client",
            Self::InvalidClientMetadata => "invalid_client_metadata",
            Self::InvalidGrant => "invalid_grant",
            Self::InvalidRedirectUri => "invalid_redirect_uri",
            Self::InvalidRequest => "invalid_request",
            Self::InvalidTarget => "invalid_target",
            Self::ServerError => "server_error",
            Self::TemporarilyUnavailable => "temporarily_unavailable",
            Self::UnsupportedGrantType => "unsupported_grant_type",
            Self::UnsupportedResponseType => "unsupported_response_type",
            Self::UnsupportedTokenType => "unsupported_token_type",
        }
    }

    /// Keeps to the characters that RFC 6749 allows in `error_description`.
    pub fn because(self, description: &str) -> Failure {
        let status = match self {
            Self::ServerError => StatusCode::INTERNAL_SERVER_ERROR,
            Self::TemporarilyUnavailable => StatusCode::SERVICE_UNAVAILABLE,
            _ => StatusCode::BAD_REQUEST,
        };
        let is_allowed = |c: &char| matches!(c, ' '..='~') && !matches!(c, '"' | '\\');
        let description = description.chars().filter(is_allowed).collect();
        Failure { code: self, status, description, retry_after: None, link: None }
    }

    /// For a sealed value, which the description calls `what`.
    pub fn for_open_error(self, what: &str, why: OpenError) -> Failure {
        self.because(&match why {
            OpenError::Invalid => format!("{what} is not one that this server has issued"),
            OpenError::Expired => format!("{what} has expired"),
        })
    }
}

impl Failure {
    pub fn with_status(self, status: StatusCode) -> Self {
        Self { status, ..self }
    }
}

impl From<Unspecified> for Failure {
    fn from(_: Unspecified) -> Self {
        ErrorCode::ServerError.because("the system's cryptography has failed")
    }
}

/// Only the log gets the cause.
impl From<IssuerError> for Failure {
    fn from(error: IssuerError) -> Self {
        match &error {
            IssuerError::Refused(_) => {
                tracing::info!("the API's authorization server refused a user's grant: {error}");
                ErrorCode::InvalidGrant.because("the API has refused the grant; sign in again")
            }
            IssuerError::Unavailable(_) => {
                tracing::warn!("cannot use the API's authorization server: {error}");
                let why = "the API's sign-in service cannot be used at the moment; try again";
                Self {
                    retry_after: Some(RETRY_AFTER_SECONDS),
                    ..ErrorCode::TemporarilyUnavailable.because(why)
                }
            }
            IssuerError::NotRevocable => {
                ErrorCode::UnsupportedTokenType.because(&error.to_string())
            }
        }
    }
}

impl From<Refusal> for Failure {
    fn from(refusal: Refusal) -> Self {
        let retry_after = refusal.retry_after();
        let code = match retry_after {
            Some(_) => ErrorCode::TemporarilyUnavailable,
            None => ErrorCode::InvalidRequest,
        };
        Self { retry_after, status: refusal.kind().0, ..code.because(&refusal.to_string()) }
    }
}
