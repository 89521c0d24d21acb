//! Large requests, slow requests and busy callers.

use serde_json::json;

use super::{
    api::Api,
    issuer::Issuer,
    server::{Server, remainder, status},
};

const HEAD: &str = "POST /mcp HTTP/1.1\r\nHost: localhost\r\n";

#[tokio::test]
async fn a_large_body_is_refused_before_it_has_arrived() {
    let api = Api::start().await;
    let server = Server::start(&api, &["--max-request-bytes", "1000"]).await;
    let create = server.call("createPet", json!({"body": {"name": "x".repeat(800)}}));
    assert_eq!(status(create).await, 200);

    let declared = format!("{HEAD}Content-Length: 1001\r\n\r\n");
    let chunked = format!("{HEAD}Transfer-Encoding: chunked\r\n\r\n3e9\r\n{}", "x".repeat(1001));
    for request in [declared, chunked] {
        let answer = remainder(server.begin(&request).await).await;
        assert!(answer.starts_with("HTTP/1.1 413"), "{answer}");
        assert!(answer.contains("--max-request-bytes"));
    }
}

#[tokio::test]
async fn a_client_that_writes_before_it_reads_still_learns_why_it_was_refused() {
    let api = Api::start().await;
    let server = Server::start(&api, &["--max-request-bytes", "1000"]).await;
    let body = "x".repeat(8_000_000);
    let request = format!("{HEAD}Content-Length: {}\r\n\r\n{body}", body.len());
    assert!(remainder(server.begin(&request).await).await.starts_with("HTTP/1.1 413"));
}

#[tokio::test]
async fn a_large_head_is_refused() {
    let api = Api::start().await;
    let server = Server::start(&api, &[]).await;
    assert_eq!(status(server.get_pet().header("X-Filler", "x".repeat(60_000))).await, 200);
    assert_eq!(status(server.get_pet().header("X-Filler", "x".repeat(66_000))).await, 431);
}

#[tokio::test]
async fn a_stalled_request_is_cut_off_but_a_slow_call_is_not() {
    let api = Api::start().await;
    let server = Server::start(&api, &["--read-timeout", "2"]).await;
    let slow_call = tokio::spawn(status(server.call("hold", json!({}))));
    api.holds(1).await;

    let silent = server.begin("").await;
    let in_head = server.begin(HEAD).await;
    let in_body = server.begin(&format!("{HEAD}Content-Length: 50\r\n\r\n{{")).await;
    assert_eq!(remainder(silent).await, "");
    assert_eq!(remainder(in_head).await, "");
    assert!(remainder(in_body).await.starts_with("HTTP/1.1 408"));

    api.release();
    assert_eq!(slow_call.await.unwrap(), 200);
}

#[tokio::test]
async fn one_caller_over_the_rate_does_not_slow_another() {
    let (api, issuer) = (Api::start().await, Issuer::start().await);
    let server = Server::start(&api, &issuer.flags(&["--caller-rate", "0.001"])).await;
    let call = |subject| server.get_pet().bearer_auth(issuer.token(json!({"sub": subject})));
    for _ in 0..10 {
        assert_eq!(status(call("busy")).await, 200);
    }

    let refused = call("busy").send().await.unwrap();
    assert_eq!(refused.status(), 429);
    let wait: u64 = refused.headers()["retry-after"].to_str().unwrap().parse().unwrap();
    assert!((1..=1000).contains(&wait));
    assert_eq!(status(call("calm")).await, 200);
    assert_eq!(api.lines().len(), 11);
}
