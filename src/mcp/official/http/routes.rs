//! The routes, and the order in which a request is checked.

use std::{net::SocketAddr, sync::Arc};

use axum::{
    Json, Router,
    body::Body,
    extract::{ConnectInfo, Request, State},
    middleware::{self, Next},
    response::{IntoResponse, Response},
    routing::{any, get},
};
use http::{HeaderValue, Method, StatusCode, header};
use http_body_util::Full;
use rmcp::transport::{
    StreamableHttpServerConfig, StreamableHttpService,
    streamable_http_server::session::never::NeverSessionManager,
};

use super::{Service, Visit, jwt::METADATA_PATH, limits::Account, metrics, refusal::Refusal};
use crate::mcp::official::{Served, adapter::Adapter};

type Shared = State<Arc<Service>>;
type Peer = ConnectInfo<SocketAddr>;
type Sdk = StreamableHttpService<Adapter, NeverSessionManager>;

pub fn router(service: Service, served: Served) -> Router {
    let config = StreamableHttpServerConfig::default()
        .with_legacy_session_mode(false)
        // Plain JSON, unless progress comes first. It also holds back the status until the call
        // has been judged.
        .with_json_response(true)
        .with_max_request_body_bytes(service.limits.max_request_bytes)
        // `check_site` has done that.
        .disable_allowed_hosts();
    let adapter = move || Ok(Adapter::for_one_request(served.clone()));
    let sdk = Arc::new(Sdk::new(adapter, Arc::default(), config));
    let mcp =
        any(async move |State(service): Shared, ConnectInfo(peer): Peer, request: Request| {
            let answer = serve_mcp(&service, &sdk, peer, request).await;
            answer.unwrap_or_else(|refusal| refuse(&service, peer, &refusal))
        });

    let service = Arc::new(service);
    Router::new()
        .route("/mcp", mcp.clone())
        .route("/mcp/", mcp)
        .route("/metrics", get(metrics_page))
        .route(METADATA_PATH, get(metadata))
        .route(&format!("{METADATA_PATH}/{{*endpoint}}"), get(metadata))
        .fallback(async || (StatusCode::NOT_FOUND, "not found; MCP is at /mcp\n"))
        .layer(middleware::from_fn_with_state(Arc::clone(&service), check_site))
        // Probes send any Host, and this tells them nothing.
        .route("/healthz", get(async || "ok\n"))
        .with_state(service)
}

async fn serve_mcp(
    service: &Arc<Service>,
    sdk: &Sdk,
    peer: SocketAddr,
    request: Request,
) -> Result<Response, Refusal> {
    let (mut head, body) = request.into_parts();
    let caller = service.sign_in.identify(&head.headers, peer.ip().to_canonical()).await?;
    service.limits.charge(|| match service.sign_in.names_callers() {
        true => Account::Subject(caller.name.clone()),
        false => Account::of_address(caller.address),
    })?;
    let visit = Visit::attach(&mut head, Arc::clone(service), caller)?;
    let body = service.limits.read(body).await?;
    let response = sdk.handle(Request::from_parts(head, Full::new(body))).await;
    if visit.lacked_scope() { Err(Refusal::Scope) } else { Ok(response.map(Body::new)) }
}

/// Turns away foreign hosts and origins, and speaks CORS to the allowed origins.
async fn check_site(
    State(service): Shared,
    ConnectInfo(peer): Peer,
    request: Request,
    next: Next,
) -> Response {
    let origin = match service.site.admit(request.headers()) {
        Ok(Some(origin)) => origin.clone(),
        Ok(None) => return next.run(request).await,
        Err(refusal) => return refuse(&service, peer, &refusal),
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

fn refuse(service: &Service, peer: SocketAddr, refusal: &Refusal) -> Response {
    let (status, reason) = refusal.kind();
    service.metrics.count_refusal(reason);
    let address = peer.ip().to_canonical();
    tracing::info!(%address, status = status.as_u16(), reason, "refused a request: {refusal}");
    refusal.response(&service.sign_in)
}

async fn metrics_page(State(service): Shared) -> Response {
    match service.metrics.page() {
        Ok(page) => ([(header::CONTENT_TYPE, metrics::MEDIA_TYPE)], page).into_response(),
        Err(_) => StatusCode::INTERNAL_SERVER_ERROR.into_response(),
    }
}

async fn metadata(State(service): Shared) -> Response {
    service.sign_in.metadata().map(Json).ok_or(StatusCode::NOT_FOUND).into_response()
}
