//! The children as the system shows them: how they are confined, how many run, and when they end.

use std::{collections::BTreeMap, fs, process::Stdio};

use serde_json::{Value, json};
use tokio::{
    io::{AsyncBufReadExt, AsyncWriteExt, BufReader, Lines},
    process::{Child, ChildStdout},
    time::timeout,
};

use crate::http::{PATIENCE, api::Api, eventually, protocol::stateless, server::text};

struct Server {
    process: Child,
    output: Lines<BufReader<ChildStdout>>,
}

impl Server {
    fn start(api: &Api) -> Self {
        let mut command =
            api.command(&["--scripts", "--script-timeout", "600", "--timeout", "600"]);
        command.args(["--auth", "robot=ROBOT_KEY"]);
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::null());
        let mut process = command.spawn().unwrap();
        Self { output: BufReader::new(process.stdout.take().unwrap()).lines(), process }
    }

    async fn send(&mut self, mut message: Value) {
        message["jsonrpc"] = "2.0".into();
        let input = self.process.stdin.as_mut().unwrap();
        input.write_all(format!("{message}\n").as_bytes()).await.unwrap();
    }

    async fn begin(&mut self, id: u32, tool: &str, arguments: Value) {
        let params = stateless(json!({"name": tool, "arguments": arguments}));
        self.send(json!({"id": id, "method": "tools/call", "params": params})).await;
    }

    async fn begin_script(&mut self, id: u32, code: &str) {
        self.begin(id, "run_write_script", json!({"code": code, "operations": ["hold"]})).await;
    }

    async fn receive(&mut self) -> Value {
        let line = timeout(PATIENCE, self.output.next_line()).await.unwrap().unwrap();
        serde_json::from_str(&line.unwrap()).unwrap()
    }

    /// With those that have ended and are not yet reaped.
    fn children(&self) -> Vec<String> {
        let parent = self.process.id().unwrap().to_string();
        let all = fs::read_dir("/proc").unwrap().flatten();
        let all = all.map(|entry| entry.file_name().into_string().unwrap());
        all.filter(|pid| status(pid).get("PPid") == Some(&parent)).collect()
    }
}

/// Empty for a process that is gone.
fn status(pid: &str) -> BTreeMap<String, String> {
    let text = fs::read_to_string(format!("/proc/{pid}/status")).unwrap_or_default();
    let fields = text.lines().filter_map(|line| line.split_once(':'));
    fields.map(|(name, value)| (name.to_owned(), value.trim().to_owned())).collect()
}

#[tokio::test]
async fn a_child_is_confined_has_no_environment_and_ends_with_its_call() {
    let api = Api::start().await;
    let mut server = Server::start(&api);
    server.begin_script(1, "return call('hold')").await;
    api.holds(1).await;

    let [child] = &server.children()[..] else { panic!("{:?}", server.children()) };
    assert_eq!(fs::read(format!("/proc/{child}/environ")).unwrap(), b"");
    for thread in fs::read_dir(format!("/proc/{child}/task")).unwrap() {
        let thread = status(thread.unwrap().file_name().to_str().unwrap());
        assert_eq!((&*thread["Seccomp"], &*thread["NoNewPrivs"]), ("2", "1"));
    }
    let limits = fs::read_to_string(format!("/proc/{child}/limits")).unwrap();
    let limits = limits.split_whitespace().collect::<Vec<_>>().join(" ");
    super::assert_says(&limits, &["cpu time 602 602", "open files 0 0", "processes 0 0"]);
    assert!(!limits.contains("address space unlimited"), "{limits}");

    api.release();
    assert_eq!(text(&server.receive().await["result"]), "released");
    assert_eq!(server.children(), [""; 0]);
}

#[tokio::test]
async fn cancelling_kills_the_child_and_drops_its_call() {
    let api = Api::start().await;
    let mut server = Server::start(&api);
    server.begin_script(1, "try { await call('hold') } finally { await call('listPets') }").await;
    api.holds(1).await;
    server.send(json!({"method": "notifications/cancelled", "params": {"requestId": 1}})).await;
    api.holds(0).await;
    eventually("the child to be reaped", || server.children().is_empty().then_some(())).await;
    assert_eq!(api.lines(), ["POST /held"]);
}

#[tokio::test]
async fn no_child_outlives_a_server_that_is_killed() {
    let api = Api::start().await;
    let mut server = Server::start(&api);
    let endless = ["for (;;) {}", "/(a+)+$/.test('a'.repeat(99) + 'b')", "await sleep(1e9)"];
    for (id, rest) in (1..).zip(endless) {
        server.begin_script(id, &format!("call('hold'); await sleep(1); {rest}")).await;
    }
    api.holds(3).await;
    let children = server.children();
    assert_eq!(children.len(), 3);

    server.process.kill().await.unwrap();
    // Reaping an orphan is up to the system.
    let has_ended = |pid: &String| status(pid).get("State").is_none_or(|it| it.starts_with('Z'));
    eventually("the children to end", || children.iter().all(has_ended).then_some(())).await;
}

#[tokio::test]
async fn two_hundred_scripts_share_16_children_and_leave_plain_calls_answering() {
    let api = Api::start().await;
    let mut server = Server::start(&api);
    for id in 0..200 {
        server.begin_script(id, "return call('hold')").await;
    }
    api.holds(16).await;
    server.begin(200, "getPet", json!({"id": "7"})).await;
    assert_eq!(server.receive().await["id"], 200);
    assert_eq!(server.children().len(), 16);

    api.release();
    for _ in 0..200 {
        assert_eq!(text(&server.receive().await["result"]), "released");
    }
}

#[tokio::test]
async fn scripts_that_never_rest_leave_plain_calls_answering() {
    let api = Api::start().await;
    let mut server = Server::start(&api);
    for id in 0..200 {
        server.begin_script(id, "call('hold'); await sleep(1); for (;;) {}").await;
    }
    api.holds(16).await;
    for id in 200..220 {
        server.begin(id, "getPet", json!({"id": "7"})).await;
        assert_eq!(text(&server.receive().await["result"]), r#"{"name":"Rex"}"#);
    }
}
