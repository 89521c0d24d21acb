//! The command serving HTTP, and requests to it.

use std::{fs::File, process::ExitStatus};

use reqwest::{Client, RequestBuilder, Response};
use serde_json::{Value, json};
use tempfile::NamedTempFile;
use tokio::{
    io::{AsyncReadExt, AsyncWriteExt},
    net::TcpStream,
    process::{Child, Command},
    time::timeout,
};

use super::{PATIENCE, api::Api, eventually};

pub struct Server {
    /// Such as `127.0.0.1:8080`.
    pub address: String,
    pub client: Client,
    process: Child,
    log: NamedTempFile,
}

impl Server {
    pub async fn start(api: &Api, flags: &[&str]) -> Self {
        Self::run(api.command(flags).args(["--http", "0"])).await
    }

    pub async fn run(command: &mut Command) -> Self {
        let log = NamedTempFile::new().unwrap();
        let mut process = command.stderr(File::create(&log).unwrap()).spawn().unwrap();
        let endpoint = regex::Regex::new(r"http://(127\.0\.0\.1:\d+)/mcp").unwrap();
        let address = eventually("the server's URL", || {
            let log = std::fs::read_to_string(&log).unwrap();
            assert!(process.try_wait().unwrap().is_none(), "the server ended: {log}");
            Some(endpoint.captures(&log)?[1].to_owned())
        })
        .await;
        let client = Client::builder().no_proxy().tls_certs_only([]).timeout(PATIENCE);
        Self { address, client: client.build().unwrap(), process, log }
    }

    pub fn url(&self, path: &str) -> String {
        format!("http://{}{path}", self.address)
    }

    pub fn get(&self, path: &str) -> RequestBuilder {
        self.client.get(self.url(path))
    }

    /// A request as a client of 2025 sends it.
    pub fn request(&self, method: &str, params: Value) -> RequestBuilder {
        let message = json!({"jsonrpc": "2.0", "id": 1, "method": method, "params": params});
        self.client
            .post(self.url("/mcp"))
            .header("Content-Type", "application/json")
            .header("Accept", "application/json, text/event-stream")
            .body(message.to_string())
    }

    pub fn call(&self, tool: &str, arguments: Value) -> RequestBuilder {
        self.request("tools/call", json!({"name": tool, "arguments": arguments}))
    }

    pub fn get_pet(&self) -> RequestBuilder {
        self.call("getPet", json!({"id": "7"}))
    }

    /// Opens a connection and writes `text` to it.
    pub async fn begin(&self, text: &str) -> TcpStream {
        let mut stream = TcpStream::connect(&self.address).await.unwrap();
        stream.write_all(text.as_bytes()).await.unwrap();
        stream
    }

    pub fn log(&self) -> String {
        std::fs::read_to_string(&self.log).unwrap()
    }

    /// The audit lines, once there are at least `count`.
    pub async fn audit(&self, count: usize) -> Vec<Value> {
        eventually("audit lines", || {
            let log = self.log();
            let lines = log.lines().filter_map(|line| serde_json::from_str::<Value>(line).ok());
            let audit: Vec<_> = lines.filter(|line| line["target"] == "audit").collect();
            (audit.len() >= count).then_some(audit)
        })
        .await
    }

    #[cfg(unix)]
    pub async fn signal(&self, name: &str) {
        signal(&self.process, name).await;
    }

    pub async fn ended(&mut self) -> ExitStatus {
        timeout(PATIENCE, self.process.wait()).await.unwrap().unwrap()
    }
}

#[cfg(unix)]
pub async fn signal(process: &Child, name: &str) {
    let kill = format!("kill -{name} {}", process.id().unwrap());
    assert!(Command::new("sh").args(["-c", &kill]).status().await.unwrap().success());
}

/// What the command says when it refuses these flags as wrong settings.
pub async fn refusal(api: &Api, flags: &[&str]) -> String {
    refusal_of(&mut api.command(flags)).await
}

pub async fn refusal_of(command: &mut Command) -> String {
    let output = timeout(PATIENCE, command.output()).await.unwrap().unwrap();
    let said = String::from_utf8(output.stderr).unwrap();
    assert_eq!(output.status.code(), Some(2), "{said}");
    said
}

pub async fn status(request: RequestBuilder) -> u16 {
    request.send().await.unwrap().status().as_u16()
}

pub async fn body(response: Response) -> Value {
    let text = response.text().await.unwrap();
    serde_json::from_str(&text).unwrap_or_else(|_| panic!("not JSON: {text}"))
}

/// The result of a request that must not be a protocol error.
pub async fn result(request: RequestBuilder) -> Value {
    let mut answer = body(request.send().await.unwrap()).await;
    assert!(answer["result"].is_object(), "{answer}");
    answer["result"].take()
}

/// The first block of a tool result.
pub fn text(result: &Value) -> &str {
    result["content"][0]["text"].as_str().unwrap()
}

/// All that the server sends until it closes the connection.
pub async fn remainder(mut stream: TcpStream) -> String {
    let mut text = String::new();
    timeout(PATIENCE, stream.read_to_string(&mut text)).await.unwrap().unwrap();
    text
}
