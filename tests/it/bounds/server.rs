//! A running server: oversized messages, reloads, and a log that nobody reads.

use std::{
    process::Stdio,
    sync::{
        Arc,
        atomic::{AtomicUsize, Ordering::SeqCst},
    },
    thread::{self, ThreadId},
    time::Duration,
};

use serde_json::{Map, Value, json};
use tokio::{
    io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader, DuplexStream, Lines, duplex},
    sync::{Semaphore, oneshot},
    time::{sleep, timeout},
};
use turbomcp_openapi::{
    CallError, OpenApiHandler, OpenApiProvider, Reply, Tool, ToolCall, ToolDefinition,
    mcp::rmcp::{ReloadableHandler, serve_streams},
};

use crate::http::{
    PATIENCE,
    api::Api,
    eventually,
    protocol::handshake,
    server::{Server, body, remainder, result, status, text},
};

const MIB: usize = 1 << 20;

/// A tool that counts its calls, and holds each until the gate has a permit for it.
#[derive(Clone)]
struct Gate(Arc<(AtomicUsize, Semaphore)>);

impl Gate {
    fn with_permits(permits: usize) -> Self {
        Self(Arc::new((AtomicUsize::new(0), Semaphore::new(permits))))
    }

    fn calls(&self) -> usize {
        self.0.0.load(SeqCst)
    }
}

impl Tool for Gate {
    fn definition(&self) -> ToolDefinition {
        ToolDefinition::new("gate", "Waits.", Map::new())
    }

    async fn call(&self, arguments: Value, _: ToolCall<'_>) -> Result<Reply, CallError> {
        self.0.0.fetch_add(1, SeqCst);
        self.0.1.acquire().await.unwrap().forget();
        Ok(Reply::from_text("x".repeat(arguments["reply"].as_u64().unwrap_or(1) as usize)))
    }
}

fn with_operations(count: usize) -> OpenApiHandler {
    let item = |n| (format!("/{n}"), json!({"post": {"operationId": format!("op{n}")}}));
    let paths: Map<_, _> = (0..count).map(item).collect();
    let document = json!({"openapi": "3.1.0", "info": {"title": "T"}, "paths": paths});
    OpenApiProvider::from_string(&document.to_string()).unwrap().into_handler()
}

/// A client of the library's stdio server, on the test's own thread.
struct Client {
    requests: DuplexStream,
    answers: Lines<BufReader<DuplexStream>>,
}

impl Client {
    async fn of(handler: impl Into<ReloadableHandler>) -> Self {
        let ((requests, input), (output, answers)) = (duplex(MIB), duplex(MIB / 16));
        tokio::spawn(serve_streams(handler.into(), input, output));
        let mut client = Self { requests, answers: BufReader::new(answers).lines() };
        client.ask(&request(0, "initialize", &handshake("2025-11-25").to_string())).await;
        client
    }

    async fn of_gate(gate: &Gate) -> Self {
        Self::of(with_operations(0).with_tool(gate.clone())).await
    }

    async fn send(&mut self, line: &str) {
        self.requests.write_all(line.as_bytes()).await.unwrap();
    }

    async fn answer(&mut self) -> Value {
        serde_json::from_str(&self.answers.next_line().await.unwrap().unwrap()).unwrap()
    }

    async fn ask(&mut self, line: &str) -> Value {
        self.send(line).await;
        timeout(PATIENCE, self.answer()).await.unwrap()
    }
}

/// With the id last, as the TypeScript SDK writes it.
fn request(id: impl std::fmt::Display, method: &str, params: &str) -> String {
    format!(r#"{{"jsonrpc":"2.0","method":"{method}","params":{params},"id":{id}}}"#) + "\n"
}

fn call(id: impl std::fmt::Display, arguments: &str) -> String {
    request(id, "tools/call", &format!(r#"{{"name":"gate","arguments":{arguments}}}"#))
}

fn zeros(count: usize) -> String {
    format!(r#"{{"body":[{}0]}}"#, "0,".repeat(count))
}

/// Ends once every task waits, in a test whose clock is paused. Work on over 4 MiB takes turns
/// with that of other tests, so it may still be waiting then.
async fn until_idle() {
    sleep(Duration::from_secs(1)).await;
}

/// What the runtime's one thread allocates while `line` is answered.
fn cost_of(line: &str, handler: OpenApiHandler) -> (Value, allocation_counter::AllocationInfo) {
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap();
    let mut client = runtime.block_on(Client::of(handler));
    // The answer is only copied while allocations are counted, and parsed afterwards.
    let (mut answers, mut answer) = (client.answers.into_inner(), Vec::with_capacity(4 * MIB));
    let cost = allocation_counter::measure(|| {
        runtime.block_on(client.requests.write_all(line.as_bytes())).unwrap();
        runtime.block_on(answers.read_until(b'\n', &mut answer)).unwrap();
    });
    (serde_json::from_slice(&answer).unwrap(), cost)
}

fn open_gate() -> OpenApiHandler {
    with_operations(0).with_tool(Gate::with_permits(1))
}

#[test]
fn an_oversized_request_is_answered_by_its_last_id_in_bounded_memory() {
    let line = call(7, &format!(r#"{{"id":1,"body":"{}"}}"#, "x".repeat(100 * MIB)));
    let (answer, cost) = cost_of(&line, open_gate());
    assert_eq!((&answer["id"], &answer["error"]["code"]), (&json!(7), &json!(-32600)));
    assert!(answer["error"]["message"].as_str().unwrap().contains("16777216 bytes"));
    assert!(cost.bytes_max < 64 * MIB as u64, "{cost:?}");
}

#[test]
fn too_many_values_are_refused_before_they_are_parsed() {
    let (answer, cost) = cost_of(&call(7, &zeros(MIB)), open_gate());
    assert!(answer["error"]["message"].as_str().unwrap().contains("1048576 JSON values"));
    assert!(cost.bytes_max < 16 * MIB as u64, "{cost:?}");
}

#[test]
fn large_arguments_are_parsed_off_the_runtimes_thread() {
    let lists = format!(r#"{{"reply":3,"body":[{}0]}}"#, "[0],".repeat(100_000));
    let (answer, cost) = cost_of(&call(7, &lists), open_gate());
    assert_eq!(text(&answer["result"]), "xxx");
    assert!(cost.count_total < 1_000, "{cost:?}");
}

#[test]
fn a_large_result_is_serialized_off_the_runtimes_thread() {
    let (answer, cost) = cost_of(&call(7, &format!(r#"{{"reply":{}}}"#, 3 * MIB)), open_gate());
    assert_eq!(text(&answer["result"]).len(), 3 * MIB);
    assert!(cost.bytes_total < 4 * MIB as u64, "the text alone is made here: {cost:?}");
}

#[test]
fn a_page_of_tools_is_built_off_the_runtimes_thread() {
    let (answer, cost) = cost_of(&request(7, "tools/list", "{}"), with_operations(3_000));
    assert_eq!(answer["result"]["nextCursor"], "op2500");
    assert!(cost.count_total < 1_000, "{cost:?}");
}

#[tokio::test]
async fn an_id_and_meta_have_a_limit_of_their_own() {
    let gate = Gate::with_permits(1);
    let mut client = Client::of_gate(&gate).await;
    let with_meta =
        |meta| request(7, "tools/call", &format!(r#"{{"name":"gate","_meta":{meta}}}"#));
    let long = Value::from("x".repeat(MIB)).to_string();
    for (line, id) in [
        (with_meta(zeros(10_000)), json!(7)),
        (with_meta(format!(r#"{{"a":{long}}}"#)), json!(7)),
        (call(long, "{}"), json!(null)),
    ] {
        let answer = client.ask(&line).await;
        assert_eq!(answer["id"], id);
        assert!(answer["error"]["message"].as_str().unwrap().contains("at most 1048576 bytes"));
    }
    assert_eq!(client.ask(&with_meta(zeros(9_000))).await["result"]["isError"], false);
    assert_eq!(gate.calls(), 1);
}

#[tokio::test]
async fn large_arguments_that_cannot_be_parsed_are_answered() {
    let mut client = Client::of_gate(&Gate::with_permits(1)).await;
    let answer = client.ask(&call(7, &zeros(10_000).replace("0]", "1e999]"))).await;
    assert_eq!((&answer["id"], &answer["error"]["code"]), (&json!(7), &json!(-32602)));
}

#[tokio::test(start_paused = true)]
async fn large_arguments_take_turns_for_memory_while_small_calls_pass() {
    let gate = Gate::with_permits(0);
    let mut client = Client::of_gate(&gate).await;
    for line in [call(1, &zeros(800_000)), call(2, &zeros(800_000)), call(3, "{}")] {
        client.send(&line).await;
    }
    eventually("two calls", || (gate.calls() >= 2).then_some(())).await;
    until_idle().await;
    assert_eq!(gate.calls(), 2);
    gate.0.1.add_permits(2);
    eventually("the third call", || (gate.calls() == 3).then_some(())).await;
}

#[tokio::test(start_paused = true)]
async fn reading_pauses_at_4096_open_requests() {
    let gate = Gate::with_permits(0);
    let mut client = Client::of_gate(&gate).await;
    client.send(&(0..4_200).map(|id| call(id, "{}")).collect::<String>()).await;
    until_idle().await;
    assert_eq!(gate.calls(), 4_096);
    gate.0.1.add_permits(4_200);
    for _ in 0..4_200 {
        assert_eq!(client.answer().await["result"]["isError"], false);
    }
}

#[tokio::test(start_paused = true)]
async fn reading_pauses_while_the_client_leaves_its_answers_unread() {
    let gate = Gate::with_permits(100);
    let mut client = Client::of_gate(&gate).await;
    for id in 0..24 {
        client.send(&call(id, &format!(r#"{{"reply":{}}}"#, 3 * MIB))).await;
        until_idle().await;
    }
    assert!((22..=23).contains(&gate.calls()), "{} calls", gate.calls());
    for _ in 0..4 {
        client.answers.next_line().await.unwrap();
    }
    until_idle().await;
    assert_eq!(gate.calls(), 24);
}

#[tokio::test]
async fn a_replaced_handler_is_freed_off_the_runtimes_thread_after_its_last_call() {
    struct Witness(Option<oneshot::Sender<ThreadId>>);

    impl Drop for Witness {
        fn drop(&mut self) {
            self.0.take().unwrap().send(thread::current().id()).unwrap();
        }
    }

    impl turbomcp_openapi::Observer for Witness {
        fn finished(&self, _: &turbomcp_openapi::FinishedCall<'_>) {}
    }

    let (gate, (sender, mut freed_on)) = (Gate::with_permits(0), oneshot::channel());
    let first = with_operations(0).with_tool(gate.clone()).with_observer(Witness(Some(sender)));
    let handler = ReloadableHandler::new(first);
    let mut client = Client::of(handler.clone()).await;
    client.send(&call(1, "{}")).await;
    eventually("the call", || (gate.calls() == 1).then_some(())).await;

    handler.replace(with_operations(1)).await;
    assert!(freed_on.try_recv().is_err());
    gate.0.1.add_permits(1);
    assert_ne!(timeout(PATIENCE, freed_on).await.unwrap().unwrap(), thread::current().id());
}

#[tokio::test]
async fn over_http_large_messages_work_and_costly_ones_are_refused() {
    let api = Api::start().await;
    let server = Server::start(&api, &[]).await;
    let create = |count| server.call("createPet", json!({"body": {"tags": vec![0; count]}}));
    assert_eq!(result(create(100_000)).await["isError"], false);

    let with_meta = json!({"name": "listPets", "_meta": {"a": vec![0; 10_000]}});
    for (request, limit) in [
        (create(MIB), "1048576 JSON values; see --max-request-bytes"),
        (server.request("tools/call", with_meta), "10000 JSON values"),
    ] {
        let response = request.send().await.unwrap();
        assert_eq!(response.status(), 413);
        assert!(body(response).await["error_description"].as_str().unwrap().contains(limit));
    }
    assert_eq!(api.lines().len(), 1);
}

#[tokio::test]
async fn over_http_unfinished_bodies_have_a_total_that_spares_small_calls() {
    let api = Api::start().await;
    let server = Server::start(&api, &["--read-timeout", "600"]).await;
    let head =
        format!("POST /mcp HTTP/1.1\r\nHost: localhost\r\nContent-Length: {}\r\n\r\n", 16 * MIB);
    let nearly_whole = head + "\"" + &"x".repeat(16 * MIB - 2);
    let mut answers = tokio::task::JoinSet::new();
    for _ in 0..17 {
        answers.spawn(remainder(server.begin(&nearly_whole).await));
    }
    let refusal = answers.join_next().await.unwrap().unwrap();
    assert!(
        refusal.starts_with("HTTP/1.1 503") && refusal.contains("268435456 bytes"),
        "{refusal}"
    );
    assert_eq!(status(server.get_pet()).await, 200);
}

#[cfg(unix)]
async fn reload(server: &Server) {
    let reloads = || server.log().matches("reloaded").count();
    let before = reloads();
    server.signal("HUP").await;
    eventually("the reload", || (reloads() > before).then_some(())).await;
}

#[cfg(unix)]
#[tokio::test]
async fn limits_and_counters_hold_across_a_reload() {
    let api = Api::start().await;
    let flags = ["--max-in-flight", "1", "--caller-rate", "0.001", "--timeout", "600"];
    let server = Server::start(&api, &flags).await;
    let metrics = async || server.get("/metrics").send().await.unwrap().text().await.unwrap();
    result(server.get_pet()).await;
    let first = tokio::spawn(status(server.call("hold", json!({}))));
    api.holds(1).await;

    reload(&server).await;
    let second = tokio::spawn(status(server.get_pet()));
    while !metrics().await.contains("mcp_calls_in_flight 2") {
        assert!(!second.is_finished(), "the second call did not wait for the first");
    }
    for _ in 0..7 {
        result(server.request("tools/list", json!({}))).await;
    }
    assert_eq!(status(server.get_pet()).await, 429);
    assert_eq!(api.lines().len(), 2);

    api.release();
    assert_eq!([first.await.unwrap(), second.await.unwrap()], [200, 200]);
    assert!(metrics().await.contains(r#"mcp_calls_total{operation="getPet",outcome="ok"} 2"#));
}

#[cfg(unix)]
#[tokio::test]
async fn a_files_folder_that_was_swapped_for_a_link_is_not_followed_after_a_reload() {
    let api = Api::start().await;
    let path = |name| api.folder.path().join(name);
    ["files", "elsewhere"].map(path).iter().for_each(|dir| std::fs::create_dir(dir).unwrap());
    let server = Server::start(&api, &["--files", "files"]).await;
    std::fs::rename(path("files"), path("moved")).unwrap();
    std::os::unix::fs::symlink(path("elsewhere"), path("files")).unwrap();

    reload(&server).await;
    result(server.call("getMedia", json!({"kind": "archive"}))).await;
    let entries = |name| std::fs::read_dir(path(name)).unwrap().count();
    assert_eq!([entries("moved"), entries("elsewhere")], [1, 0]);
}

#[cfg(unix)]
#[tokio::test]
async fn while_nobody_reads_stderr_calls_are_answered_and_each_line_is_written_or_counted() {
    const CALLS: usize = 800;
    let api = Api::start().await;
    // Each audit line holds the path, so these calls fill the pipe and the queue.
    let path = format!("/{}", "x".repeat(2_000));
    api.describe(&json!({"openapi": "3.1.0", "paths": {path: {"get": {"operationId": "getPet"}}}}));
    let mut process = api.command(&["--http", "0"]).stderr(Stdio::piped()).spawn().unwrap();
    let (mut stderr, mut log) = (BufReader::new(process.stderr.take().unwrap()), String::new());
    stderr.read_line(&mut log).await.unwrap();
    let url = log.split(' ').find(|word| word.ends_with("/mcp")).unwrap().to_owned();

    let client = reqwest::Client::builder().no_proxy().tls_certs_only([]).timeout(PATIENCE);
    let client = client.build().unwrap();
    for _ in 0..CALLS {
        let post = client.post(&url).header("Content-Type", "application/json");
        let post = post.header("Accept", "application/json, text/event-stream");
        assert_eq!(status(post.body(request(1, "tools/call", r#"{"name":"getPet"}"#))).await, 200);
    }
    crate::http::server::signal(&process, "TERM").await;
    timeout(PATIENCE, stderr.read_to_string(&mut log)).await.unwrap().unwrap();

    let lines: Vec<Value> = log.lines().map(|line| serde_json::from_str(line).unwrap()).collect();
    let dropped: u64 = lines.iter().filter_map(|line| line["dropped"].as_u64()).sum();
    let written = lines.iter().filter(|line| line["dropped"].is_null()).count();
    assert!(dropped > 0);
    // One line says that it serves, and one that it stops.
    assert_eq!(written + dropped as usize, CALLS + 2);
}
