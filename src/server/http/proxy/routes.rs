//! Routes and rate-limits the proxy's public endpoints, and renders their errors.

use std::{net::IpAddr, num::NonZeroU32, sync::Arc, time::Duration};

use axum::{
    Json, Router,
    body::{Body, to_bytes},
    extract::Request,
    response::{IntoResponse, Response},
    routing::{MethodFilter, on},
};
use bytes::Bytes;
use governor::Quota;
use http::{
    HeaderValue, StatusCode,
    header::{
        CACHE_CONTROL, PRAGMA, REFERRER_POLICY, RETRY_AFTER, WWW_AUTHENTICATE,
        X_CONTENT_TYPE_OPTIONS,
    },
};
use serde_json::json;
use tokio::time::timeout;

use super::{
    authorize, clients,
    failure::{ErrorCode, Failure},
    page::{self, CONSENT_PATH},
    parameters::Parameters,
    server::{AUTHORIZE_PATH, CALLBACK_PATH, Proxy, REGISTER_PATH, REVOKE_PATH, TOKEN_PATH},
    tokens,
};
use crate::{
    CallContext,
    server::http::{
        host_policy::peer_address, jwt::METADATA_PATH, metrics::Metrics, rate::CallerRate,
        refusal::Refusal,
    },
};

const MAX_BODY_BYTES: usize = 32 << 10;
/// For each route and address. Behind a reverse proxy all users have one address.
const QUOTA: Quota =
    Quota::per_second(NonZeroU32::new(20).unwrap()).allow_burst(NonZeroU32::new(100).unwrap());

#[derive(Clone, Copy, PartialEq, Eq)]
enum Endpoint {
    ResourceMetadata,
    ServerMetadata,
    Register,
    Authorize,
    Consent,
    Callback,
    Token,
    Revoke,
}

#[derive(Clone)]
struct Route {
    endpoint: Endpoint,
    proxy: Arc<Proxy>,
    rate: CallerRate,
    metrics: Arc<Metrics>,
    read_timeout: Duration,
}

pub fn routes<S: Clone + Send + Sync + 'static>(
    proxy: &Arc<Proxy>,
    metrics: &Arc<Metrics>,
    read_timeout: Duration,
) -> Router<S> {
    let (get, post) = (MethodFilter::GET, MethodFilter::POST);
    let table = [
        (METADATA_PATH, get, Endpoint::ResourceMetadata),
        (&format!("{METADATA_PATH}/{{*endpoint}}"), get, Endpoint::ResourceMetadata),
        ("/.well-known/oauth-authorization-server", get, Endpoint::ServerMetadata),
        (REGISTER_PATH, post, Endpoint::Register),
        (AUTHORIZE_PATH, get, Endpoint::Authorize),
        (CONSENT_PATH, post, Endpoint::Consent),
        (CALLBACK_PATH, get, Endpoint::Callback),
        (TOKEN_PATH, post, Endpoint::Token),
        (REVOKE_PATH, post, Endpoint::Revoke),
    ];
    table.into_iter().fold(Router::new(), |router, (path, method, endpoint)| {
        let (proxy, metrics) = (Arc::clone(proxy), Arc::clone(metrics));
        let route = Route { endpoint, proxy, rate: CallerRate::with(QUOTA), metrics, read_timeout };
        router.route(path, on(method, move |request: Request| route.serve(request)))
    })
}

impl Route {
    async fn serve(self, request: Request) -> Response {
        let address = peer_address(&request);
        let answer = self.answer(address, request).await;
        let mut response = answer.unwrap_or_else(|failure| self.refuse(address, &failure));
        let fixed = [
            (CACHE_CONTROL, "no-store"),
            (PRAGMA, "no-cache"),
            (X_CONTENT_TYPE_OPTIONS, "nosniff"),
            // With `no-referrer`, a browser would post the consent form with `Origin: null`.
            (REFERRER_POLICY, "same-origin"),
        ];
        let fixed = fixed.map(|(name, value)| (name, HeaderValue::from_static(value)));
        response.headers_mut().extend(fixed);
        response
    }

    async fn answer(&self, address: Option<IpAddr>, request: Request) -> Result<Response, Failure> {
        let (proxy, (head, body)) = (&*self.proxy, request.into_parts());
        let body = self.read(body).await?;
        let query = Parameters::parse(head.uri.query().unwrap_or_default().as_bytes());
        let (headers, form) = (&head.headers, Parameters::parse(&body));
        self.count(address, &form)?;
        Ok(match self.endpoint {
            Endpoint::ResourceMetadata => Json(proxy.resource_metadata()).into_response(),
            Endpoint::ServerMetadata => Json(proxy.server_metadata()).into_response(),
            Endpoint::Register => {
                (StatusCode::CREATED, Json(clients::register(&proxy.keys, &body)?)).into_response()
            }
            Endpoint::Authorize => authorize::show_consent(proxy, headers, &query).await?,
            Endpoint::Consent => authorize::submit_consent(proxy, headers, &form).await?,
            Endpoint::Callback => authorize::callback(proxy, headers, &query).await?,
            Endpoint::Token => Json(tokens::issue(proxy, headers, &form).await?).into_response(),
            Endpoint::Revoke => tokens::revoke(proxy, headers, &form).await?.into_response(),
        })
    }

    async fn read(&self, body: Body) -> Result<Bytes, Failure> {
        let read = timeout(self.read_timeout, to_bytes(body, MAX_BODY_BYTES)).await;
        read.map_err(|_| Refusal::TooSlow)?.map_err(|_| {
            let why = format!("the body broke off, or has over {MAX_BODY_BYTES} bytes");
            ErrorCode::InvalidRequest.because(&why).with_status(StatusCode::PAYLOAD_TOO_LARGE)
        })
    }

    /// A refresh counts against its user, so that a stranger's flood signs nobody out.
    fn count(&self, address: Option<IpAddr>, form: &Parameters) -> Result<(), Refusal> {
        let is_token = self.endpoint == Endpoint::Token;
        let caller = is_token.then(|| tokens::refreshing_caller(&self.proxy, form)).flatten();
        let context =
            caller.as_deref().into_iter().fold(CallContext::new(), CallContext::with_caller);
        self.rate.charge(context, address).map(drop)
    }

    fn refuse(&self, address: Option<IpAddr>, failure: &Failure) -> Response {
        let Failure { code, status, description, .. } = failure;
        let reason = if *status == StatusCode::TOO_MANY_REQUESTS { "rate" } else { code.as_str() };
        self.metrics.refused(address, status.as_u16(), reason, description);

        let body = match self.endpoint {
            Endpoint::Authorize | Endpoint::Consent | Endpoint::Callback => page::error(failure),
            _ => Json(json!({"error": code.as_str(), "error_description": description}))
                .into_response(),
        };
        let retry_after = failure.retry_after.map(|seconds| [(RETRY_AFTER, seconds.to_string())]);
        let challenge = (*status == StatusCode::UNAUTHORIZED)
            .then_some([(WWW_AUTHENTICATE, r#"Basic realm="oauth""#)]);
        (*status, retry_after, challenge, body).into_response()
    }
}
