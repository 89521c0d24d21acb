//! Binds a credential to one API, and fetches its tokens.

use std::{error::Error, sync::Arc, time::Duration};

use futures_util::{FutureExt, TryFutureExt};
use http::StatusCode;
use secrecy::{ExposeSecret, SecretString};

use super::{
    Credential, DynSource, Kind,
    command::TokenCommand,
    oauth::{
        BoundClient, ClientTokens, Flow, Route, StoredTokens, token_exchange::ExchangedTokens,
    },
    tokens::{NoToken, TokenCache},
};
use crate::{api::SecurityScheme, net::Deadline};

/// A program's token that is refused this soon has not expired, so running it again would not help.
const MIN_COMMAND_TOKEN_AGE: Duration = Duration::from_secs(1);

pub(super) enum Bound {
    Fixed(SecretString),
    Fetched(TokenSource, TokenCache),
    Exchanged(Arc<ExchangedTokens>),
    /// It has no token of its own: each call brings its caller's.
    Proxy(#[cfg_attr(not(feature = "http"), allow(dead_code))] Arc<BoundClient>),
}

/// Where short-lived tokens are fetched from.
#[derive(Clone)]
pub(super) enum TokenSource {
    Command(TokenCommand),
    Client(Arc<ClientTokens>),
    User(Arc<StoredTokens>),
    Custom(Arc<dyn DynSource>),
}

impl Bound {
    pub fn new(credential: Credential, scheme: &SecurityScheme, route: &Route) -> Self {
        let source = match credential.0 {
            Kind::Fixed(secret) => return Self::Fixed(secret),
            Kind::Command(command) => TokenSource::Command(command),
            Kind::OAuth(client, flow) => {
                let (client, scheme, route) = (*client, scheme.clone(), route.clone());
                let bound = BoundClient { client, scheme, route, flow };
                match flow {
                    Flow::Client | Flow::Password => {
                        TokenSource::Client(ClientTokens::new(bound).into())
                    }
                    Flow::Login => TokenSource::User(StoredTokens::new(bound).into()),
                    Flow::Proxy => return Self::Proxy(bound.into()),
                    Flow::Exchange => return Self::Exchanged(ExchangedTokens::new(bound).into()),
                }
            }
            Kind::Source(custom) => TokenSource::Custom(custom),
        };
        Self::Fetched(source, TokenCache::default())
    }

    /// Whether a response of this status to `token` is a reason to get another.
    pub fn renews_after(&self, status: StatusCode, token: &Arc<SecretString>) -> bool {
        match self {
            // Its tokens have no known lifetime, and some APIs answer an expired one with 403.
            Self::Fetched(TokenSource::Command(_), cache) => {
                matches!(status, StatusCode::UNAUTHORIZED | StatusCode::FORBIDDEN)
                    && cache.age(&[], token).is_none_or(|age| age > MIN_COMMAND_TOKEN_AGE)
            }
            _ => status == StatusCode::UNAUTHORIZED,
        }
    }

    pub fn is_oauth(&self) -> bool {
        matches!(
            self,
            Self::Fetched(TokenSource::Client(_) | TokenSource::User(_), _)
                | Self::Exchanged(_)
                | Self::Proxy(_)
        )
    }

    pub fn login(&self) -> Option<&Arc<StoredTokens>> {
        if let Self::Fetched(TokenSource::User(tokens), _) = self { Some(tokens) } else { None }
    }

    /// Its secrets other than access tokens, such as a refresh token.
    pub fn secrets(&self) -> Vec<String> {
        match self {
            Self::Fetched(TokenSource::User(login), _) => login.secrets(),
            Self::Fetched(TokenSource::Custom(source), _) => source.secrets(),
            _ => Vec::new(),
        }
    }
}

impl TokenSource {
    async fn is_current(&self, token: Arc<SecretString>) -> bool {
        match self {
            Self::User(login) => login.is_current(token.expose_secret()).await,
            Self::Custom(source) => source.is_current(token.expose_secret()),
            Self::Command(_) | Self::Client(_) => true,
        }
    }

    /// A token for an operation that names `scopes`, in place of the `refused` one.
    pub async fn token(
        &self,
        cache: &TokenCache,
        scopes: &[String],
        refused: Option<&Arc<SecretString>>,
        deadline: Deadline,
    ) -> Result<Arc<SecretString>, NoToken> {
        let scopes = match self {
            // They are not told the scopes, so one token serves them all.
            Self::Command(_) | Self::User(_) => &[],
            Self::Client(tokens) if tokens.bound.client.has_fixed_scopes() => &[],
            Self::Client(_) | Self::Custom(_) => scopes,
        };
        match (self, refused) {
            (Self::User(login), Some(token)) => login.refused(token.expose_secret()),
            (Self::Custom(source), Some(token)) => source.refused(token.expose_secret()),
            _ => {}
        }
        // Each future owns what it needs, since an early renewal outlives its call.
        let fetch = || {
            let (source, scopes) = (self.clone(), scopes.to_vec());
            async move {
                match source {
                    Self::Command(command) => command.token().map_err(NoToken::Failed).await,
                    Self::Client(client) => client.token(&scopes, deadline).await,
                    Self::User(login) => login.token().await,
                    Self::Custom(source) => source.token(&scopes).map_err(no_token).await,
                }
            }
            .boxed()
        };
        cache.get(scopes, refused, deadline, |token| self.is_current(token), fetch).await
    }
}

/// Keeps a refusal by the address guard as `Blocked`.
fn no_token(error: Box<dyn Error + Send + Sync>) -> NoToken {
    error.downcast().map_or_else(|error| NoToken::Failed(error.to_string()), |ours| *ours)
}
