//! The service in an app of the user's own.

use axum::{Extension, Router};
use serde_json::json;
use tokio::sync::mpsc::{UnboundedSender, unbounded_channel};
use turbomcp_openapi::{
    CallContext, FinishedCall, GetAs, Observer, OpenApiHandler, OpenApiProvider,
    mcp::http::{HttpOptions, HttpService},
};

use super::{
    api::{self, Api},
    serve,
    server::{result, status},
};

fn handler(api: &Api) -> OpenApiHandler {
    let provider = OpenApiProvider::from_string(&api::document().to_string()).unwrap();
    let provider = provider.with_allowed_host(api.origin.trim_start_matches("http://")).unwrap();
    provider.with_base_url(&api.origin).unwrap().with_get(GetAs::Tool).into_handler()
}

struct Callers(UnboundedSender<String>);

impl Observer for Callers {
    fn finished(&self, call: &FinishedCall<'_>) {
        self.0.send(call.context.caller().unwrap().to_owned()).unwrap();
    }
}

#[tokio::test]
async fn it_needs_sign_in_or_a_waiver() {
    let refusal = HttpService::new(handler(&Api::start().await), HttpOptions::new()).unwrap_err();
    assert!(refusal.to_string().contains("with_anonymous_callers"), "{refusal}");
}

#[tokio::test]
async fn it_calls_in_the_apps_context_and_leaves_other_routes_to_the_app() {
    let (api, (sender, mut callers)) = (Api::start().await, unbounded_channel());
    let handler = handler(&api).with_observer(Callers(sender));
    let service = HttpService::new(handler, HttpOptions::new().with_anonymous_callers()).unwrap();
    let context = CallContext::new().with_caller("ada").with_credential("user", "key-of-ada");
    let app = Router::new().fallback(async || "the app's").merge(service.router());
    let origin = serve(|_| app.layer(Extension(context))).await;

    let client = reqwest::Client::builder().no_proxy().tls_certs_only([]).build().unwrap();
    let post = |path| {
        let params = json!({"name": "listPets"});
        let message = json!({"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": params});
        let post = client.post(format!("{origin}{path}")).body(message.to_string());
        let post = post.header("Accept", "application/json, text/event-stream");
        post.header("Content-Type", "application/json")
    };
    assert_eq!(result(post("/mcp")).await["isError"], false);
    assert_eq!(callers.recv().await.unwrap(), "ada");
    assert_eq!(api.received()[0].headers["authorization"], "Bearer key-of-ada");
    assert_eq!(status(post("/mcp").header("Host", "rebound.example")).await, 403);
    assert_eq!(status(post("/other").header("Host", "rebound.example")).await, 200);
}
