//! What an operator sees, and stopping.

use serde_json::json;

use super::{
    api::Api,
    server::{Server, result, status},
};

const TRACE: &str = "00-0af7651916cd43dd8448eb211c80319c-b7ad6b7169203331-01";

#[tokio::test]
async fn each_call_leaves_one_audit_line_and_one_count_and_none_of_its_arguments() {
    let api = Api::start().await;
    let server = Server::start(&api, &[]).await;
    for request in [
        server.call("getPet", json!({"id": "private-id"})).header("traceparent", TRACE),
        server.call("getPet", json!({"id": "lost"})),
        server.call("getPet", json!({"private-name": 1})),
        server.call("private-tool", json!({})),
        server.request("resources/read", json!({"uri": "openapi://get/private-path"})),
        server.request("resources/read", json!({"uri": "openapi://get/pets/private-id"})),
        server.request("tools/list", json!({})),
    ] {
        assert_eq!(status(request).await, 200);
    }
    status(server.get_pet().header("Origin", "null")).await;

    let audit = server.audit(6).await;
    let facts =
        audit.iter().map(|line| json!([line["operation"], line["outcome"], line["status"]]));
    let expected = json!([
        ["getPet", "ok", 200],
        ["getPet", "api_error", 404],
        ["getPet", "invalid", null],
        ["(unknown)", "invalid", null],
        ["(unknown)", "invalid", null],
        ["getPet", "ok", 200],
    ]);
    assert_eq!(json!(facts.collect::<Vec<_>>()), expected);
    assert_eq!(audit[0]["path"], "/pets/{id}");
    assert_eq!(audit[0]["trace_id"], TRACE[3..35]);
    assert!(audit[0]["duration_ms"].as_f64().unwrap() > 0.0);

    let metrics = server.get("/metrics").send().await.unwrap().text().await.unwrap();
    for series in [
        r#"mcp_calls_total{operation="getPet",outcome="ok"} 2"#,
        r#"mcp_calls_total{operation="(unknown)",outcome="invalid"} 2"#,
        r#"mcp_call_duration_seconds_count{operation="getPet"} 4"#,
        r#"mcp_refused_requests_total{reason="origin"} 1"#,
        "mcp_calls_in_flight 0",
    ] {
        assert!(metrics.lines().any(|line| line == series), "{series} in {metrics}");
    }
    assert!(!metrics.contains("private-") && !server.log().contains("private-"));
}

#[tokio::test]
async fn a_trace_is_passed_on_from_the_message_or_else_the_header() {
    let api = Api::start().await;
    let server = Server::start(&api, &[]).await;
    let in_message = TRACE.replace("b7ad", "1111");
    let params = json!({"name": "listPets", "_meta": {"traceparent": in_message}});
    result(server.get_pet().header("traceparent", TRACE)).await;
    result(server.request("tools/call", params).header("traceparent", TRACE)).await;
    result(server.get_pet().header("traceparent", "nonsense")).await;

    let received = api.received();
    assert_eq!(received[0].headers["traceparent"], TRACE);
    assert_eq!(received[1].headers["traceparent"], in_message);
    assert!(!received[2].headers.contains_key("traceparent"));
}

#[cfg(unix)]
mod stopping {
    use tokio::io::AsyncWriteExt;

    use super::{
        super::{
            eventually,
            server::{body, remainder, text},
        },
        *,
    };

    #[tokio::test]
    async fn sigterm_finishes_calls_in_flight_and_takes_no_new_connection() {
        let api = Api::start().await;
        let mut server = Server::start(&api, &[]).await;
        let in_flight = tokio::spawn(server.call("hold", json!({})).send());
        api.holds(1).await;
        let idle = server.begin("").await;

        server.signal("TERM").await;
        eventually("the drain", || server.log().find("stopping")).await;
        assert!(tokio::net::TcpStream::connect(&server.address).await.is_err());
        assert_eq!(remainder(idle).await, "");

        api.release();
        let response = in_flight.await.unwrap().unwrap();
        assert_eq!(response.headers()["connection"], "close");
        assert_eq!(text(&body(response).await["result"]), "released");
        assert!(server.ended().await.success());
    }

    #[tokio::test]
    async fn connections_that_were_not_yet_accepted_are_answered_too() {
        let api = Api::start().await;
        let mut server = Server::start(&api, &[]).await;
        server.signal("STOP").await;
        let mut waiting = Vec::new();
        for _ in 0..50 {
            let mut stream = server.begin("GET /healthz HTTP/1.1\r\n").await;
            stream.write_all(b"Host: localhost\r\n\r\n").await.unwrap();
            waiting.push(stream);
        }
        server.signal("TERM").await;
        server.signal("CONT").await;

        for stream in waiting {
            assert!(remainder(stream).await.starts_with("HTTP/1.1 200"));
        }
        assert!(server.ended().await.success());
    }

    #[tokio::test]
    async fn a_second_signal_stops_at_once() {
        let api = Api::start().await;
        let mut server = Server::start(&api, &["--timeout", "600"]).await;
        let in_flight = tokio::spawn(server.call("hold", json!({})).send());
        api.holds(1).await;

        server.signal("INT").await;
        eventually("the drain", || server.log().find("stopping")).await;
        server.signal("INT").await;
        assert_eq!(server.ended().await.code(), Some(1));
        in_flight.abort();
    }
}
