//! Starts a small API on loopback for the examples to call.

use std::error::Error;

use axum::{Json, Router, extract::Path, http::HeaderMap, routing::get};
use serde_json::{Value, json};
use tokio::net::TcpListener;
use turbomcp_openapi::OpenApiProvider;

const DOCUMENT: &str = "
openapi: 3.1.0
info: {title: Shop, version: '1'}
security: [{bearerAuth: []}]
components: {securitySchemes: {bearerAuth: {type: http, scheme: bearer}}}
paths:
  /customers/{id}:
    get: {operationId: getCustomer}
    delete: {operationId: deleteCustomer}
  /customers/{id}/orders:
    get: {operationId: listOrders}
";

/// A provider for a shop's API. A customer comes with the headers that asked for it.
pub async fn shop() -> Result<OpenApiProvider, Box<dyn Error>> {
    let orders = async || Json(json!([{"id": 1, "cents": 1250}, {"id": 2, "cents": 300}]));
    let routes = Router::new()
        .route("/customers/{id}", get(customer).delete(async || "deleted"))
        .route("/customers/{id}/orders", get(orders));
    let listener = TcpListener::bind("127.0.0.1:0").await?;
    let address = listener.local_addr()?.to_string();
    tokio::spawn(axum::serve(listener, routes).into_future());

    // The guard refuses loopback addresses unless they are allowed by name.
    let provider = OpenApiProvider::from_string(DOCUMENT)?.with_allowed_host(&address)?;
    Ok(provider.with_base_url(&format!("http://{address}"))?)
}

async fn customer(Path(id): Path<u32>, headers: HeaderMap) -> Json<Value> {
    let header = |name| headers.get(name).and_then(|value| value.to_str().ok());
    Json(json!({
        "id": id,
        "name": "Grace",
        "card": "4111 1111 1111 1111",
        "asked_by": header("authorization").and_then(|token| token.strip_prefix("Bearer token-of-")),
        "reason": header("x-reason"),
    }))
}
