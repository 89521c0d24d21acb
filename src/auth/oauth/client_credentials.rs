//! Gets access tokens with a client's own credentials, or with a user's password (RFC 6749,
//! sections 4.4 and 4.3).

use std::sync::OnceLock;

use oauth2::TokenResponse;
use url::Url;

use super::{BoundClient, exchange::AuthMethod};
use crate::{
    auth::{Token, tokens::NoToken},
    net::Deadline,
};

pub(in crate::auth) struct ClientTokens {
    pub bound: BoundClient,
    /// The token endpoint and the client authentication method, cached after the first success.
    endpoint: OnceLock<(Url, AuthMethod)>,
}

impl ClientTokens {
    pub fn new(bound: BoundClient) -> Self {
        Self { bound, endpoint: OnceLock::new() }
    }

    pub async fn token(&self, scopes: &[String], deadline: Deadline) -> Result<Token, NoToken> {
        let Self { bound, endpoint } = self;
        let scopes = &bound.client.scopes_with(scopes);
        let (url, auth_method) = match endpoint.get() {
            Some(known) => known.clone(),
            None => bound.find_server(deadline).await.map(|it| (it.token, it.auth_method))?,
        };
        let mut exchange = bound.exchange(&url, auth_method);
        exchange.deadline = Some(deadline);
        let mut outcome = exchange.client_token(scopes).await;
        // A wrong password is not tried twice, since servers lock accounts.
        let is_bad_password = bound.client.password.is_some()
            && outcome.as_ref().is_err_and(|error| error.code() == "invalid_grant");
        if endpoint.get().is_none() && !is_bad_password && exchange.fall_back_to_form(&outcome) {
            outcome = exchange.client_token(scopes).await;
        }
        let granted = outcome.map_err(|error| error.at(&exchange.url))?;
        endpoint.get_or_init(|| (exchange.url, exchange.auth_method));
        let secret = granted.access_token.secret().as_str().into();
        Ok(Token { secret, lifetime: granted.expires_in() })
    }
}
