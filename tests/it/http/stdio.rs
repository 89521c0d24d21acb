//! MCP on the standard streams, whatever they are.

use std::{fs::File, process::Stdio};

use serde_json::{Value, json};
use tokio::{
    io::{AsyncBufReadExt, AsyncRead, AsyncWrite, AsyncWriteExt, BufReader, Lines},
    process::Child,
    time::timeout,
};

use super::{
    PATIENCE,
    api::{self, Api},
    protocol::{WITH_HANDSHAKE, handshake, stateless},
    server::text,
};

struct Client {
    process: Child,
    input: Box<dyn AsyncWrite + Unpin>,
    output: Lines<BufReader<Box<dyn AsyncRead + Unpin>>>,
}

impl Client {
    fn new(
        process: Child,
        input: impl AsyncWrite + Unpin + 'static,
        output: Box<dyn AsyncRead + Unpin>,
    ) -> Self {
        Self { process, input: Box::new(input), output: BufReader::new(output).lines() }
    }

    fn on_pipes(api: &Api) -> Self {
        let mut command = api.command(&["--timeout", "600"]);
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::null());
        let mut process = command.spawn().unwrap();
        let (input, output) = (process.stdin.take().unwrap(), process.stdout.take().unwrap());
        Self::new(process, input, Box::new(output))
    }

    async fn initialized(api: &Api, revision: &str) -> Self {
        let mut client = Self::on_pipes(api);
        let answer = client.request("initialize", handshake(revision)).await;
        assert_eq!(answer["result"]["protocolVersion"], revision);
        client.send(json!({"method": "notifications/initialized"})).await;
        client
    }

    async fn send(&mut self, mut message: Value) {
        message["jsonrpc"] = "2.0".into();
        self.input.write_all(format!("{message}\n").as_bytes()).await.unwrap();
    }

    async fn receive(&mut self) -> Value {
        let line = timeout(PATIENCE, self.output.next_line()).await.unwrap().unwrap();
        serde_json::from_str(&line.expect("the server ended")).unwrap()
    }

    async fn request(&mut self, method: &str, params: Value) -> Value {
        self.send(json!({"id": 1, "method": method, "params": params})).await;
        let answer = self.receive().await;
        assert_eq!(answer["id"], 1, "{answer}");
        answer
    }

    async fn call(&mut self, tool: &str, arguments: Value) -> Value {
        let params = json!({"name": tool, "arguments": arguments});
        self.request("tools/call", params).await["result"].take()
    }

    async fn ends_with_its_input(mut self) {
        drop(self.input);
        assert!(timeout(PATIENCE, self.process.wait()).await.unwrap().unwrap().success());
    }
}

#[tokio::test]
async fn clients_of_every_revision_are_served() {
    let api = Api::start().await;
    for revision in WITH_HANDSHAKE {
        let mut client = Client::initialized(&api, revision).await;
        assert_eq!(text(&client.call("getPet", json!({"id": "7"})).await), r#"{"name":"Rex"}"#);
        assert!(client.request("tools/list", json!({})).await["result"].get("ttlMs").is_none());
        client.ends_with_its_input().await;
    }

    let mut client = Client::on_pipes(&api);
    for method in ["server/discover", "tools/list"] {
        assert_eq!(client.request(method, stateless(json!({}))).await["result"]["ttlMs"], 60_000);
    }
    let answer = client.request("tools/call", stateless(json!({"name": "listPets"}))).await;
    assert_eq!(text(&answer["result"]), "[1]");
    client.ends_with_its_input().await;
}

#[tokio::test]
async fn a_request_that_only_the_client_takes_for_json_is_answered() {
    let api = Api::start().await;
    let mut client = Client::initialized(&api, "2025-11-25").await;
    for value in [r#""\ud83d""#, "1e999", &("[".repeat(500) + &"]".repeat(500))] {
        let params = format!(r#"{{"name":"getPet","arguments":{{"id":{value}}}}}"#);
        let line = format!(r#"{{"jsonrpc":"2.0","method":"tools/call","params":{params},"id":5}}"#);
        client.input.write_all((line + "\n").as_bytes()).await.unwrap();
        let answer = client.receive().await;
        assert_eq!((&answer["id"], &answer["error"]["code"]), (&json!(5), &json!(-32602)));
    }
    assert_eq!(text(&client.call("listPets", json!({})).await), "[1]");
    assert_eq!(api.received().len(), 1);
}

#[tokio::test]
async fn unreadable_and_sound_requests_in_one_write_are_each_answered_once() {
    let api = Api::start().await;
    let mut client = Client::initialized(&api, "2025-11-25").await;
    for numbers in [["1e999", "1"], ["1", "1e999"], ["1e999", "1e999"]] {
        let line = |(id, number)| {
            let params = format!(r#"{{"name":"listPets","arguments":{{"page":{number}}}}}"#);
            format!(r#"{{"jsonrpc":"2.0","id":{id},"method":"tools/call","params":{params}}}"#)
                + "\n"
        };
        let lines: String = numbers.into_iter().enumerate().map(line).collect();
        client.input.write_all(lines.as_bytes()).await.unwrap();
        let answers = [client.receive().await, client.receive().await];
        for (id, number) in numbers.into_iter().enumerate() {
            let answer = answers.iter().find(|answer| answer["id"] == id).unwrap();
            assert_eq!(answer.get("error").is_some(), number == "1e999", "{answer}");
        }
    }
    client.ends_with_its_input().await;
}

#[tokio::test]
async fn lists_carry_hints_and_keep_placeholders_to_the_templates() {
    let api = Api::start().await;
    let mut client = Client::initialized(&api, "2025-11-25").await;

    let tools = client.request("tools/list", json!({})).await;
    let tools = tools["result"]["tools"].as_array().unwrap();
    let delete = tools.iter().find(|tool| tool["name"] == "deletePet").unwrap();
    let hints = json!({"readOnlyHint": false, "destructiveHint": true, "idempotentHint": true});
    assert_eq!(delete["annotations"], hints);
    assert_eq!(delete["_meta"]["path"], "/pets/{id}");
    assert!(tools.iter().all(|tool| tool.get("outputSchema").is_none()));

    let resources = client.request("resources/list", json!({})).await;
    let resources = resources["result"]["resources"].as_array().unwrap();
    assert!(resources.iter().map(|resource| &resource["uri"]).eq(["openapi://get/pets"]));
    let templates = client.request("resources/templates/list", json!({})).await;
    assert!(templates.to_string().contains(r#""uriTemplate":"openapi://get/pets/{id}""#));
}

#[tokio::test]
async fn failed_calls_are_results_and_failed_reads_are_errors() {
    let api = Api::start().await;
    let mut client = Client::initialized(&api, "2025-11-25").await;
    for (tool, arguments, words) in [
        ("getPet", json!({"id": "lost"}), "no such pet"),
        ("getPet", json!({}), "id"),
        ("getPets", json!({}), "getPets"),
    ] {
        let result = client.call(tool, arguments).await;
        assert_eq!(result["isError"], true);
        assert!(text(&result).contains(words), "{result}");
    }
    for (path, code) in [("pets/lost", -32002), ("nothing", -32002), ("pets?colour=red", -32602)] {
        let uri = format!("openapi://get/{path}");
        let answer = client.request("resources/read", json!({"uri": uri})).await;
        assert_eq!(answer["error"]["code"], code, "{answer}");
    }
}

#[tokio::test]
async fn binary_replies_become_content_that_the_clients_revision_knows() {
    let api = Api::start().await;
    let mut client = Client::initialized(&api, "2025-11-25").await;
    for (kind, media_type) in [("image", "image/png"), ("audio", "audio/wav")] {
        let block = json!({"type": kind, "data": "/wAB", "mimeType": media_type});
        assert_eq!(client.call("getMedia", json!({"kind": kind})).await["content"][0], block);
    }
    let archive = client.call("getMedia", json!({"kind": "archive"})).await;
    assert_eq!(archive["content"][0]["resource"]["blob"], "/wAB");
    let read = client.request("resources/read", json!({"uri": "openapi://get/media/image"})).await;
    assert_eq!(read["result"]["contents"][0]["blob"], "/wAB");

    let mut oldest = Client::initialized(&api, "2024-11-05").await;
    let audio = oldest.call("getMedia", json!({"kind": "audio"})).await;
    assert_eq!(audio["content"][0]["resource"]["mimeType"], "audio/wav");
}

#[tokio::test]
async fn calls_run_side_by_side_and_a_cancelled_one_drops_its_request() {
    let api = Api::start().await;
    let mut client = Client::initialized(&api, "2025-11-25").await;
    for id in ["kept", "cancelled"] {
        client.send(json!({"id": id, "method": "tools/call", "params": {"name": "hold"}})).await;
    }
    api.holds(2).await;
    assert_eq!(client.call("getPet", json!({"id": "7"})).await["isError"], false);

    let params = json!({"requestId": "cancelled"});
    client.send(json!({"method": "notifications/cancelled", "params": params})).await;
    api.holds(1).await;
    api.release();
    assert_eq!(client.receive().await["id"], "kept");
    assert_eq!(client.request("ping", json!({})).await["result"], json!({}));
}

#[tokio::test]
async fn malformed_lines_do_not_end_the_server() {
    let api = Api::start().await;
    let mut client = Client::on_pipes(&api);
    let deep = "[".repeat(10_000);
    let noise = [b"hello\n\n{\"id\":\n\xff\xfe\r\n[1]\n{}\n", deep.as_bytes(), b"\n"].concat();
    for (method, params) in [("initialize", handshake("2025-11-25")), ("tools/list", json!({}))] {
        client.input.write_all(&noise).await.unwrap();
        client.send(json!({"id": 1, "method": method, "params": params})).await;
        let mut answer = client.receive().await;
        while answer["id"] != 1 {
            assert_eq!(answer["error"]["code"], -32600);
            answer = client.receive().await;
        }
        assert!(answer["result"].is_object());
    }
}

#[tokio::test]
async fn files_serve_as_streams_even_empty_or_without_a_last_line_break() {
    let api = Api::start().await;
    let (input, output) = (api.folder.path().join("in"), api.folder.path().join("out"));
    let params = stateless(json!({"name": "listPets"}));
    let message = json!({"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": params});
    for (sent, answers) in [(message.to_string(), 1), (String::new(), 0)] {
        std::fs::write(&input, sent).unwrap();
        let mut command = api.command(&[]);
        command.stdin(File::open(&input).unwrap()).stdout(File::create(&output).unwrap());
        let ended = timeout(PATIENCE, command.stderr(Stdio::null()).status()).await;
        assert!(ended.unwrap().unwrap().success());
        assert_eq!(std::fs::read_to_string(&output).unwrap().matches("\"[1]\"").count(), answers);
    }
}

#[cfg(unix)]
#[tokio::test]
async fn socket_pairs_serve_as_streams() {
    use std::os::{fd::OwnedFd, unix::net::UnixStream};

    let pair = || {
        let (ours, theirs) = UnixStream::pair().unwrap();
        ours.set_nonblocking(true).unwrap();
        (tokio::net::UnixStream::from_std(ours).unwrap(), OwnedFd::from(theirs))
    };
    let api = Api::start().await;
    let ((input, stdin), (output, stdout)) = (pair(), pair());
    let process = api.command(&[]).stdin(stdin).stdout(stdout).stderr(Stdio::null()).spawn();
    let mut client = Client::new(process.unwrap(), input, Box::new(output));

    client.request("initialize", handshake("2025-11-25")).await;
    let larger_than_a_socket_buffer = json!({"body": {"name": "x".repeat(500_000)}});
    assert_eq!(client.call("createPet", larger_than_a_socket_buffer).await["isError"], false);
    client.ends_with_its_input().await;
}

#[cfg(unix)]
#[tokio::test]
async fn a_reload_is_announced() {
    let api = Api::start().await;
    let mut client = Client::initialized(&api, "2025-11-25").await;
    client.request("ping", json!({})).await;
    let mut document = api::document();
    document["paths"]["/new"] = json!({"post": {"operationId": "brandNew"}});
    api.describe(&document);

    super::server::signal(&client.process, "HUP").await;
    assert_eq!(client.receive().await["method"], "notifications/tools/list_changed");
    assert_eq!(client.receive().await["method"], "notifications/resources/list_changed");
    assert!(client.request("tools/list", json!({})).await.to_string().contains("brandNew"));
}
