//! Sends a client's requests to an authorization server: for tokens, and to revoke them.

use std::time::Duration;

use futures_util::{FutureExt, future::BoxFuture};
use http::StatusCode;
use oauth2::{
    AuthType, AuthorizationCode, ClientId, ClientSecret, DeviceAuthorizationUrl, ErrorResponse,
    HttpRequest, HttpResponse, PkceCodeVerifier, RedirectUrl, RefreshToken, RequestTokenError,
    ResourceOwnerPassword, ResourceOwnerUsername, RevocationUrl, Scope,
    StandardDeviceAuthorizationResponse, StandardRevocableToken, TokenUrl,
    basic::{BasicErrorResponse, BasicRevocationErrorResponse, BasicTokenIntrospectionResponse},
};
use secrecy::ExposeSecret;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use url::{Url, form_urlencoded};

use super::{
    OAuthClient,
    response::{Denial, Granted, unwrap_tokens},
};
use crate::{
    auth::{metadata::MAX_REPLY_BYTES, tokens::NoToken},
    net::{Deadline, Fault, Network, Secrets, Trust, authority, read_body},
    request::Request,
};

/// For a request that has no call's deadline.
pub(super) const TIMEOUT: Duration = Duration::from_secs(30);
/// An `interval` of zero would make a busy loop.
const MIN_POLL_INTERVAL: Duration = Duration::from_millis(200);
const SECRET_FIELDS: [&str; 6] =
    ["code", "code_verifier", "device_code", "refresh_token", "subject_token", "token"];
const TOKEN_EXCHANGE: &str = "urn:ietf:params:oauth:grant-type:token-exchange";
const ACCESS_TOKEN: &str = "urn:ietf:params:oauth:token-type:access_token";

type Client = oauth2::Client<
    BasicErrorResponse,
    Granted,
    BasicTokenIntrospectionResponse,
    StandardRevocableToken,
    BasicRevocationErrorResponse,
>;
type Outcome<T> = Result<T, OAuthError>;

/// How a client with a secret signs in (RFC 6749, section 2.3.1).
#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize, Serialize)]
pub(super) enum AuthMethod {
    #[serde(rename = "client_secret_basic")]
    Basic,
    #[serde(rename = "client_secret_post")]
    Form,
}

#[derive(Debug, thiserror::Error)]
pub(super) enum OAuthError {
    #[error("{0}")]
    Denied(Denial),
    #[error("sent no JSON with {0}")]
    Unreadable(&'static str),
    #[error("could not be reached")]
    Unreachable(Fault),
}

impl OAuthError {
    pub fn code(&self) -> &str {
        if let Self::Denied(denial) = self { &denial.code } else { "" }
    }

    pub fn at(self, url: &Url) -> NoToken {
        match self {
            Self::Unreachable(fault) => NoToken::at(url, fault),
            error => NoToken::Failed(format!("{} {error}", authority(url))),
        }
    }
}

/// A client at one endpoint.
#[derive(Clone)]
pub(super) struct Exchange {
    pub client: OAuthClient,
    pub network: Network,
    pub url: Url,
    pub auth_method: AuthMethod,
    /// Without one, each request has [`TIMEOUT`].
    pub deadline: Option<Deadline>,
}

impl Exchange {
    /// Switches to the form if `outcome` may be a refusal of Basic, and says whether it did. Every
    /// server must take Basic, but many take only the form.
    pub fn fall_back_to_form<T>(&mut self, outcome: &Outcome<T>) -> bool {
        let is_refused = matches!(outcome, Err(OAuthError::Denied(denial))
            if denial.status.as_u16() < 404
                && !denial.status.is_redirection()
                && !denial.excerpt.contains("invalid_scope"));
        let falls_back =
            is_refused && self.client.secret.is_some() && self.auth_method == AuthMethod::Basic;
        if falls_back {
            self.auth_method = AuthMethod::Form;
        }
        falls_back
    }

    /// RFC 6749, section 4.4, or with a password section 4.3.
    pub async fn client_token(&self, scopes: &[String]) -> Outcome<Granted> {
        let client = self.oauth2().set_token_uri(TokenUrl::from_url(self.url.clone()));
        let (sender, extra) = (self.sender(), self.client.authorization_parameters.iter());
        let Some((user, password)) = &self.client.password else {
            let request = client.exchange_client_credentials().add_scopes(to_scopes(scopes));
            let request = extra.fold(request, |it, (name, value)| it.add_extra_param(name, value));
            return request.request_async(&sender).boxed().await.map_err(no_access_token);
        };
        let user = ResourceOwnerUsername::new(user.clone());
        let password = ResourceOwnerPassword::new(password.expose_secret().to_owned());
        let request = client.exchange_password(&user, &password).add_scopes(to_scopes(scopes));
        let request = extra.fold(request, |it, (name, value)| it.add_extra_param(name, value));
        request.request_async(&sender).boxed().await.map_err(no_access_token)
    }

    /// RFC 6749, section 4.1.3, with RFC 7636.
    pub async fn exchange_code(&self, code: &str, verifier: &str, at: &Url) -> Outcome<Granted> {
        let client = self.oauth2().set_token_uri(TokenUrl::from_url(self.url.clone()));
        let client = client.set_redirect_uri(RedirectUrl::from_url(at.clone()));
        let request = client
            .exchange_code(AuthorizationCode::new(code.to_owned()))
            .set_pkce_verifier(PkceCodeVerifier::new(verifier.to_owned()));
        request.request_async(&self.sender()).boxed().await.map_err(no_access_token)
    }

    /// RFC 6749, section 6.
    pub async fn refresh(&self, token: &RefreshToken) -> Outcome<Granted> {
        let client = self.oauth2().set_token_uri(TokenUrl::from_url(self.url.clone()));
        let request = client.exchange_refresh_token(token);
        request.request_async(&self.sender()).boxed().await.map_err(no_access_token)
    }

    /// RFC 8693, section 2.1. The client's parameters may name other types of token.
    pub async fn exchange_token(&self, token: &str, scopes: &[String]) -> Outcome<Granted> {
        let client = self.oauth2().set_token_uri(TokenUrl::from_url(self.url.clone()));
        let request = client.exchange_client_credentials().add_scopes(to_scopes(scopes));
        let is_open = |name: &&str| self.client.parameters.iter().all(|(given, _)| given != name);
        let types = ["subject_token_type", "requested_token_type"].into_iter().filter(is_open);
        let request = types.fold(request, |it, name| it.add_extra_param(name, ACCESS_TOKEN));
        let request = request.add_extra_param("subject_token", token);
        // `oauth2` lacks this grant, whose request is otherwise that of client credentials.
        let sender = |request| self.clone().post(with_grant(request, TOKEN_EXCHANGE)).boxed();
        request.request_async(&sender).boxed().await.map_err(no_access_token)
    }

    /// RFC 8628, section 3.1.
    pub async fn device_code(
        &self,
        scopes: &[String],
    ) -> Outcome<StandardDeviceAuthorizationResponse> {
        let url = DeviceAuthorizationUrl::from_url(self.url.clone());
        let client = self.oauth2().set_device_authorization_url(url);
        let request = client.exchange_device_code().add_scopes(to_scopes(scopes));
        let extra = self.client.authorization_parameters.iter();
        let request = extra.fold(request, |it, (name, value)| it.add_extra_param(name, value));
        let sender = |request| self.clone().post(request).map(with_numbers).boxed();
        let outcome = request.request_async(&sender).boxed().await;
        outcome
            .map_err(|error| to_oauth_error(error, "a `device_code`, a `user_code` and their URL"))
    }

    /// Polls until the user has answered or the code has expired (RFC 8628, section 3.4).
    pub async fn await_device(
        &self,
        code: &StandardDeviceAuthorizationResponse,
    ) -> Outcome<Granted> {
        let client = self.oauth2().set_token_uri(TokenUrl::from_url(self.url.clone()));
        // `oauth2` tries again after any error of the sender, so a denial goes back as a response.
        let sender = |request| self.clone().post(request).map(denial_as_response).boxed();
        let sleep = |interval: Duration| tokio::time::sleep(interval.max(MIN_POLL_INTERVAL));
        let polling = client.exchange_device_access_token(code);
        polling.request_async(&sender, sleep, None).boxed().await.map_err(|error| match error {
            RequestTokenError::ServerResponse(verdict) => OAuthError::Denied(Denial {
                status: StatusCode::BAD_REQUEST,
                code: verdict.error().to_string(),
                excerpt: verdict.error_description().cloned().unwrap_or_default(),
            }),
            error => no_access_token(error),
        })
    }

    /// RFC 7009.
    pub async fn revoke(&self, token: StandardRevocableToken) -> Outcome<()> {
        // `oauth2` refuses plain HTTP even on loopback. It only writes the request, which then goes
        // to `self.url`, and discovery has refused a step down from TLS.
        let mut as_if = self.url.clone();
        let _ = as_if.set_scheme("https");
        let client = self.oauth2().set_revocation_url(RevocationUrl::from_url(as_if));
        let request = client.revoke_token(token);
        let request =
            request.map_err(|it| OAuthError::Unreachable(Fault::Other(it.to_string())))?;
        let outcome = request.request_async(&self.sender()).boxed().await;
        outcome.map_err(|error| to_oauth_error(error, "a verdict"))
    }

    fn oauth2(&self) -> Client {
        let client = Client::new(ClientId::new(self.client.id.clone()));
        let client = client.set_auth_type(match self.auth_method {
            AuthMethod::Basic => AuthType::BasicAuth,
            AuthMethod::Form => AuthType::RequestBody,
        });
        match self.client.secret() {
            Some(secret) => client.set_client_secret(ClientSecret::new(secret.to_owned())),
            None => client,
        }
    }

    /// The compiler sees that a request is `Send` only if this is boxed and borrows nothing.
    fn sender(&self) -> impl Fn(HttpRequest) -> BoxFuture<'static, Outcome<HttpResponse>> + use<> {
        let this = self.clone();
        move |request| this.clone().post(request).boxed()
    }

    /// Follows no redirect, since the body holds secrets.
    async fn post(self, request: HttpRequest) -> Outcome<HttpResponse> {
        let (http::request::Parts { method, mut headers, .. }, form) = request.into_parts();
        headers.values_mut().for_each(|value| value.set_sensitive(true));
        let form = String::from_utf8_lossy(&form).into_owned();
        // `oauth2` cannot leave the client out, and the password flow may have none.
        let fields = form_urlencoded::parse(form.as_bytes())
            .filter(|(name, value)| name != "client_id" || !value.is_empty());
        let body = form_urlencoded::Serializer::new(String::new())
            .extend_pairs(fields)
            .extend_pairs(&self.client.parameters)
            .finish();
        let request = Request { method, url: self.url.clone(), headers, body: Some(body.into()) };
        let deadline = self.deadline.unwrap_or_else(|| Deadline::after(TIMEOUT));
        let (status, body) =
            send(&self.network, request, deadline).await.map_err(OAuthError::Unreachable)?;
        match Denial::of(status, &body, || self.secrets(&form)) {
            Some(denial) => Err(OAuthError::Denied(denial)),
            None => Ok(HttpResponse::new(unwrap_tokens(body))),
        }
    }

    /// The secrets in the form, and the client's own, also as `client_secret_basic` encodes them.
    fn secrets(&self, form: &str) -> Secrets {
        let fields = form_urlencoded::parse(form.as_bytes());
        let fields = fields.filter(|(name, _)| SECRET_FIELDS.contains(&name.as_ref()));
        let mut secrets: Vec<_> = fields.map(|(_, value)| value.into_owned()).collect();
        if let Some(secret) = self.client.secret() {
            let login = [&self.client.id, secret].map(str::as_bytes);
            let login = login.map(form_urlencoded::byte_serialize).map(String::from_iter);
            secrets.push(login.join(":"));
        }
        Secrets::new(secrets.iter().map(String::as_str).chain(self.client.secrets()))
    }
}

/// One guarded request to an authorization server.
pub(super) async fn send(
    network: &Network,
    request: Request,
    deadline: Deadline,
) -> Result<(StatusCode, Vec<u8>), Fault> {
    let exchange = async {
        let mut head =
            network.check_destination(request, Trust::Own, deadline).await?.send().await?;
        Ok((head.status(), read_body(None, &mut head, MAX_REPLY_BYTES, None, None).await?.into()))
    };
    deadline.bound(exchange).await
}

pub(super) fn to_scopes(scopes: &[String]) -> Vec<Scope> {
    scopes.iter().cloned().map(Scope::new).collect()
}

fn with_grant(request: HttpRequest, grant: &str) -> HttpRequest {
    request.map(|form| {
        let others = form_urlencoded::parse(&form).filter(|(name, _)| name != "grant_type");
        let mut changed = form_urlencoded::Serializer::new(String::new());
        changed.append_pair("grant_type", grant).extend_pairs(others).finish().into()
    })
}

/// Some servers write the times of a device code as strings, which `oauth2` refuses.
fn with_numbers(outcome: Outcome<HttpResponse>) -> Outcome<HttpResponse> {
    let mut json: Value = serde_json::from_slice(outcome?.body()).unwrap_or_default();
    for name in ["expires_in", "interval"] {
        if let Some(value) = json.get_mut(name)
            && let Some(number) = value.as_str().and_then(|text| text.parse::<u64>().ok())
        {
            *value = number.into();
        }
    }
    Ok(HttpResponse::new(json.to_string().into()))
}

fn denial_as_response(outcome: Outcome<HttpResponse>) -> Outcome<HttpResponse> {
    match outcome {
        Err(OAuthError::Denied(denial)) if !denial.is_transient() => {
            let body = json!({"error": denial.code, "error_description": denial.excerpt});
            let mut response = HttpResponse::new(body.to_string().into());
            *response.status_mut() = StatusCode::BAD_REQUEST;
            Ok(response)
        }
        outcome => outcome,
    }
}

fn no_access_token<T: ErrorResponse>(error: RequestTokenError<OAuthError, T>) -> OAuthError {
    to_oauth_error(error, "an `access_token`")
}

fn to_oauth_error<T: ErrorResponse>(
    error: RequestTokenError<OAuthError, T>,
    expected: &'static str,
) -> OAuthError {
    match error {
        RequestTokenError::Request(error) => error,
        _ => OAuthError::Unreadable(expected),
    }
}
