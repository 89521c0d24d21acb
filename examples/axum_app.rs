//! The HTTP service, mounted in an axum app of your own.

mod support;

use std::{error::Error, net::SocketAddr};

use axum::{Router, routing::get};
use serde_json::{Value, json};
use tokio::net::TcpListener;
use turbomcp_openapi::{
    GetAs,
    mcp::http::{HttpOptions, HttpService},
    reqwest::Client,
};

#[tokio::main]
async fn main() -> Result<(), Box<dyn Error>> {
    let provider = support::shop().await?.with_get(GetAs::Tool);
    let handler = provider.with_caller_credential("bearerAuth")?.into_handler();
    let options = HttpOptions::new()
        .with_token("team-token")
        .with_user_credential("bearerAuth", "X-Shop-Token");
    let mcp = HttpService::new(handler, options)?;

    let app = Router::new()
        .route("/", get(async || "my own page"))
        .merge(mcp.router())
        .route("/internal/metrics", get(async move || mcp.metrics()));
    let listener = TcpListener::bind("127.0.0.1:0").await?;
    let origin = format!("http://{}", listener.local_addr()?);
    let app = app.into_make_service_with_connect_info::<SocketAddr>();
    tokio::spawn(axum::serve(listener, app).into_future());

    // The rest plays a client.
    let client = Client::builder().no_proxy().build()?;
    let page = async |path: &str| client.get(format!("{origin}{path}")).send().await?.text().await;
    let params = json!({"name": "getCustomer", "arguments": {"id": "7"}});
    let message = json!({"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": params});
    let call = || {
        client
            .post(format!("{origin}/mcp"))
            .header("Content-Type", "application/json")
            .header("Accept", "application/json, text/event-stream")
            .header("X-Shop-Token", "token-of-ada")
            .body(message.to_string())
    };

    assert_eq!(page("/").await?, "my own page");
    assert_eq!(call().send().await?.status(), 401);
    let answer = call().bearer_auth("team-token").send().await?.text().await?;
    let answer: Value = serde_json::from_str(&answer)?;
    let customer = answer["result"]["content"][0]["text"].as_str().ok_or("the call failed")?;
    println!("{origin}/mcp answered {customer}");
    assert_eq!(serde_json::from_str::<Value>(customer)?["asked_by"], "ada");
    let counted = r#"mcp_calls_total{operation="getCustomer",outcome="ok"} 1"#;
    assert!(page("/internal/metrics").await?.contains(counted));
    Ok(())
}
