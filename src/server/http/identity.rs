//! The identity of an authenticated caller.

use std::sync::Arc;

use crate::{CallContext, auth::token_exchange::SubjectToken, upstream::TokenWatch};

#[derive(Default)]
pub struct Identity {
    pub subject: Option<String>,
    /// The OAuth client that the token was issued to.
    pub client: Option<String>,
    pub roles: Vec<String>,
    /// Whether the write scope, if there is one, lets them write.
    pub may_write: bool,
    /// Their JWT, if an API trades it for a token of its own.
    pub token: Option<Arc<SubjectToken>>,
    pub api_token: Option<ApiToken>,
}

/// The API's own token, unsealed from an access token of the OAuth proxy.
pub struct ApiToken {
    pub prefix: String,
    pub scheme: String,
    pub secret: String,
}

impl Identity {
    /// The context in which this caller's calls are made.
    pub fn add_to(&self, mut context: CallContext) -> CallContext {
        if let Some(subject) = &self.subject {
            context = context.with_caller(subject);
        }
        if let Some(client) = &self.client {
            context = context.with_client(client);
        }
        if let Some(ApiToken { prefix, scheme, secret }) = &self.api_token {
            context = context.with_api_credential(prefix, scheme, secret);
            context = context.with_extension(TokenWatch::default());
        }
        self.token.iter().cloned().fold(context, CallContext::with_extension)
    }
}
