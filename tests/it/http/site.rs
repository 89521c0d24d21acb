//! The checks of `Host` and `Origin`.

use http::Method;

use super::{
    api::Api,
    server::{Server, status},
};

#[tokio::test]
async fn a_local_server_turns_away_other_hosts_and_origins() {
    let api = Api::start().await;
    let server = Server::start(&api, &[]).await;
    let own_origin = server.url("");
    for (header, value, expected) in [
        ("Host", "localhost:1", 200),
        ("Host", "[::1]:1", 200),
        ("Origin", &own_origin, 200),
        ("Host", "rebound.example.com", 403),
        ("Host", "localhost.example.com", 403),
        ("Host", "127.0.0.1.example.com", 403),
        ("Origin", "https://page.example.com", 403),
        ("Origin", "http://localhost:1", 403),
        ("Origin", "null", 403),
    ] {
        assert_eq!(status(server.get_pet().header(header, value)).await, expected, "{value}");
        assert_eq!(status(server.get("/metrics").header(header, value)).await, expected, "{value}");
    }
    assert_eq!(api.lines().len(), 3);
    assert_eq!(status(server.get("/healthz").header("Host", "probe.example.com")).await, 200);
}

#[tokio::test]
async fn behind_a_proxy_the_public_names_pass() {
    let api = Api::start().await;
    let flags = ["--public-url=https://mcp.example.com", "--server-name=Pod", "--allow-anonymous"];
    let server = Server::start(&api, &flags).await;
    for (header, value, expected) in [
        ("Host", "MCP.example.com", 200),
        ("Host", "pod:8080", 200),
        ("Origin", "https://mcp.example.com", 200),
        ("Host", "example.com", 403),
        ("Origin", "http://mcp.example.com", 403),
        ("Origin", "https://mcp.example.com:8443", 403),
    ] {
        assert_eq!(status(server.get_pet().header(header, value)).await, expected, "{value}");
    }
}

#[tokio::test]
async fn an_allowed_page_gets_through_cors_and_can_read_the_challenge() {
    let api = Api::start().await;
    let flags = ["--allow-origin", "https://app.example.com:443/", "--token-env", "TEAM_TOKEN"];
    let server = Server::start(&api, &flags).await;
    let page = "https://app.example.com";

    let preflight = server.client.request(Method::OPTIONS, server.url("/mcp"));
    let preflight = preflight.header("Access-Control-Request-Headers", "authorization");
    let granted = preflight.header("Origin", page).send().await.unwrap();
    assert_eq!(granted.status(), 204);
    assert_eq!(granted.headers()["access-control-allow-origin"], page);
    assert_eq!(granted.headers()["access-control-allow-headers"], "authorization");

    let refused = server.get_pet().header("Origin", page).send().await.unwrap();
    assert_eq!(refused.status(), 401);
    let exposed = refused.headers()["access-control-expose-headers"].to_str().unwrap();
    assert!(exposed.contains("WWW-Authenticate"));
}
