//! Routes a request, and checks it: its host and origin, its sign-in, its rate, then its body.

use std::{
    net::IpAddr,
    sync::{Arc, atomic::Ordering},
};

use axum::{
    Json, Router,
    body::Body,
    extract::{Request, State},
    middleware::{self, Next},
    response::{IntoResponse, Response},
    routing::{any, get},
};
use bytes::Bytes;
use http::{HeaderValue, Method, StatusCode, header, request::Parts};
use http_body_util::Full;
use rmcp::transport::{
    StreamableHttpServerConfig, StreamableHttpService,
    streamable_http_server::session::never::NeverSessionManager,
};
use tokio::runtime::Handle;

use super::{
    accept::Accepted,
    caller::CallerRequest,
    host_policy::{HostPolicy, peer_address},
    jwt::METADATA_PATH,
    limits::Limits,
    metrics::{self, Metrics},
    proxy,
    refusal::Refusal,
    sign_in::SignIn,
    user_credentials::UserCredentials,
};
use crate::{
    CallContext,
    mcp::rmcp::{
        Adapter, ReloadableHandler,
        adapter::{CallerRoles, LargeResult},
    },
    server::audit::CallerAddress,
    upstream::TokenWatch,
};

/// What all requests share. It outlives reloads.
pub struct Checks {
    pub hosts: HostPolicy,
    pub sign_in: SignIn,
    pub limits: Limits,
    pub user_credentials: Arc<UserCredentials>,
    pub metrics: Arc<Metrics>,
}

type Shared = State<Arc<Checks>>;
type Sdk = StreamableHttpService<Adapter, NeverSessionManager>;

/// The routes that an app can add to its own.
pub fn mountable<S>(checks: &Arc<Checks>, handler: &ReloadableHandler) -> Router<S> {
    mcp_routes(checks, handler)
        .route_layer(middleware::from_fn_with_state(Arc::clone(checks), check_host))
        .with_state(Arc::clone(checks))
}

/// The routes of a server that does nothing else.
pub fn standalone(checks: &Arc<Checks>, handler: &ReloadableHandler) -> Router {
    let metrics = async |State(checks): Shared| {
        ([(header::CONTENT_TYPE, metrics::MEDIA_TYPE)], checks.metrics.page())
    };
    mcp_routes(checks, handler)
        .route("/metrics", get(metrics))
        .fallback(async || (StatusCode::NOT_FOUND, "not found; MCP is at /mcp\n"))
        .layer(middleware::from_fn_with_state(Arc::clone(checks), check_host))
        // Probes send any Host, and this tells them nothing.
        .route("/healthz", get(async || "ok\n"))
        .with_state(Arc::clone(checks))
}

fn mcp_routes(checks: &Checks, handler: &ReloadableHandler) -> Router<Arc<Checks>> {
    let config = StreamableHttpServerConfig::default()
        .with_legacy_session_mode(false)
        // Plain JSON, unless progress comes first. It also holds back the status until the call
        // has been admitted.
        .with_json_response(true)
        .with_max_request_body_bytes(checks.limits.max_request_bytes)
        // `check_host` has done that.
        .disable_allowed_hosts();
    let handler = handler.clone();
    let adapter = move || Ok(Adapter::for_one_request(handler.clone()));
    let sdk = Arc::new(Sdk::new(adapter, Arc::default(), config));
    let mcp = any(async move |State(checks): Shared, request: Request| {
        let address = peer_address(&request);
        let answer = serve_mcp(&checks, sdk, address, request).await;
        answer.unwrap_or_else(|refusal| refuse(&checks, address, &refusal))
    });
    let routes = Router::new().route("/mcp", mcp.clone()).route("/mcp/", mcp);
    if let Some(proxy) = checks.sign_in.proxy() {
        return routes.merge(proxy::routes(proxy, &checks.metrics, checks.limits.read_timeout));
    }
    let Some(jwt) = checks.sign_in.jwt().cloned() else { return routes };
    let metadata = get(move || async move { Json(jwt.metadata().await) });
    routes
        .route(METADATA_PATH, metadata.clone())
        .route(&format!("{METADATA_PATH}/{{*endpoint}}"), metadata)
}

async fn serve_mcp(
    checks: &Checks,
    sdk: Arc<Sdk>,
    address: Option<IpAddr>,
    request: Request,
) -> Result<Response, Refusal> {
    let (mut head, body) = request.into_parts();
    let caller = admit_caller(checks, address, &mut head).await?;
    let message = checks.limits.read(body).await?;
    if let Some(arguments) = message.arguments {
        head.extensions.insert(arguments);
    }
    let watch = head.extensions.get().and_then(CallContext::extension::<TokenWatch>).cloned();
    let accepted = Accepted::negotiate(&mut head);
    let response = accepted.convert(run_sdk(sdk, head, message.json.into()).await);
    if watch.is_some_and(|watch| watch.abandon_if_refused()) {
        return Err(Refusal::BadToken("the API has refused the token, and nothing was written"));
    }
    if caller.lacked_scope.load(Ordering::Acquire) { Err(Refusal::Scope) } else { Ok(response) }
}

/// Signs the caller in, counts the request, and attaches the context that its call is made in.
async fn admit_caller(
    checks: &Checks,
    address: Option<IpAddr>,
    head: &mut Parts,
) -> Result<Arc<CallerRequest>, Refusal> {
    let identity = checks.sign_in.identify(&head.headers).await?;
    let may_write = identity.may_write;
    let mut context: CallContext = identity.add_to(head.extensions.remove().unwrap_or_default());
    if let Some(rate) = &checks.limits.rate {
        context = rate.charge(context, address)?;
    }
    if context.caller().is_none() {
        context = context.with_caller(checks.sign_in.unnamed_caller());
    }
    if let Some(Ok(traceparent)) = head.headers.get("traceparent").map(HeaderValue::to_str) {
        context = context.with_traceparent(traceparent);
    }
    let (context, presented) = checks.user_credentials.take(&mut head.headers, context)?;
    let caller = Arc::new(CallerRequest { may_write, presented, lacked_scope: false.into() });
    let context = context.with_extension(CallerAddress(address));
    head.extensions.insert(CallerRoles(identity.roles));
    head.extensions.insert(context.with_private_downloads().with_extension(Arc::clone(&caller)));
    Ok(caller)
}

/// The SDK serializes a result in this future, so for a large one it moves to a blocking thread.
async fn run_sdk(sdk: Arc<Sdk>, mut head: Parts, body: Bytes) -> Response {
    let large = LargeResult::default();
    head.extensions.insert(large.clone());
    let request = Request::from_parts(head, Full::new(body));
    let mut response = Box::pin(async move { sdk.handle(request).await.map(Body::new) });
    tokio::select! {
        biased;
        () = large.0.notified() => {}
        response = &mut response => return response,
    }
    let runtime = Handle::current();
    let response = tokio::task::spawn_blocking(move || runtime.block_on(response)).await;
    response.unwrap_or_else(|_| StatusCode::INTERNAL_SERVER_ERROR.into_response())
}

/// Turns away foreign hosts and origins, and speaks CORS to the allowed origins.
async fn check_host(State(checks): Shared, request: Request, next: Next) -> Response {
    let origin = match checks.hosts.admit(request.uri(), request.headers()) {
        Ok(Some(origin)) => origin.clone(),
        Ok(None) => return next.run(request).await,
        Err(refusal) => return refuse(&checks, peer_address(&request), &refusal),
    };
    let mut response = match *request.method() {
        Method::OPTIONS => preflight(&request),
        _ => next.run(request).await,
    };
    let headers = response.headers_mut();
    let exposed = HeaderValue::from_static("WWW-Authenticate, Retry-After");
    headers.insert(header::ACCESS_CONTROL_ALLOW_ORIGIN, origin);
    headers.insert(header::ACCESS_CONTROL_EXPOSE_HEADERS, exposed);
    headers.append(header::VARY, header::ORIGIN.into());
    response
}

fn preflight(request: &Request) -> Response {
    let asked = request.headers().get(header::ACCESS_CONTROL_REQUEST_HEADERS);
    let granted = asked.map(|names| [(header::ACCESS_CONTROL_ALLOW_HEADERS, names.clone())]);
    let terms = [
        (header::ACCESS_CONTROL_ALLOW_METHODS, "GET, POST"),
        (header::ACCESS_CONTROL_MAX_AGE, "600"),
    ];
    (StatusCode::NO_CONTENT, granted, terms, ()).into_response()
}

fn refuse(checks: &Checks, address: Option<IpAddr>, refusal: &Refusal) -> Response {
    let (status, reason) = refusal.kind();
    checks.metrics.refused(address, status.as_u16(), reason, &refusal.to_string());
    refusal.response(checks.sign_in.challenge(refusal))
}
