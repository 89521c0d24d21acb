//! A folder with a document in it, where the command is run.

use std::{
    collections::BTreeMap,
    fs,
    path::PathBuf,
    process::{Output, Stdio},
    time::Duration,
};

use serde_json::{Value, json};
use tempfile::TempDir;
use tokio::{io::AsyncWriteExt, process::Command, time::timeout};

use crate::{acceptance::client::Client, recording_api::RecordingApi};

pub const BINARY: &str = env!("CARGO_BIN_EXE_turbomcp-openapi");
/// What the variable `API_TOKEN` holds in every run.
pub const TOKEN: &str = "s3cret-of-the-first";
/// What the variable `OTHER_TOKEN` holds.
pub const OTHER_TOKEN: &str = "s3cret-of-the-second";
/// Only a hang takes this long.
pub const PATIENCE: Duration = Duration::from_secs(60);

const ENV: [(&str, &str); 3] =
    [("API_TOKEN", TOKEN), ("OTHER_TOKEN", OTHER_TOKEN), ("TENANT_ID", "tenant-7")];

/// Four operations that need the scheme `bearerAuth`, and no server.
pub fn notes() -> Value {
    let id = json!({"name": "id", "in": "path", "required": true, "schema": {"type": "integer"}});
    let team = json!({"name": "team", "in": "query", "schema": {"type": "string"}});
    let note = json!({"type": "object", "properties": {"text": {"type": "string"}}});
    json!({
        "openapi": "3.0.3",
        "info": {"title": "Team Notes API", "version": "2.1"},
        "security": [{"bearerAuth": []}],
        "components": {"securitySchemes": {"bearerAuth": {"type": "http", "scheme": "bearer"}}},
        "paths": {
            "/notes": {
                "get": {
                    "operationId": "listNotes", "summary": "List notes", "tags": ["notes"],
                    "parameters": [team],
                },
                "post": {
                    "operationId": "createNote", "summary": "Create a note", "tags": ["notes"],
                    "requestBody": {"required": true, "content": {"application/json": {"schema": note}}},
                },
            },
            "/notes/{id}": {"get": {
                "operationId": "getNote", "summary": "Get a note", "tags": ["notes"],
                "parameters": [id],
            }},
            "/admin/status": {"get": {"operationId": "getStatus", "tags": ["admin"]}},
        },
    })
}

/// The flags that send calls to `api`.
pub fn at(api: &RecordingApi) -> String {
    format!("--base-url {} --allow-host {}", api.origin(), api.host())
}

pub struct Shell(TempDir);

impl Shell {
    /// A folder that holds [`notes`] as `notes.json`.
    pub fn new() -> Self {
        let shell = Self(tempfile::tempdir().unwrap());
        shell.write("notes.json", notes().to_string());
        shell
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().canonicalize().unwrap().join(name)
    }

    /// Replaces the file in one step, so that a reload never sees half of it.
    pub fn write(&self, name: &str, content: impl AsRef<[u8]>) {
        fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        fs::write(self.path("draft"), content).unwrap();
        fs::rename(self.path("draft"), self.path(name)).unwrap();
    }

    /// `line` is split into words as a shell would, and nothing in it is expanded.
    pub fn command(&self, line: &str) -> Command {
        let mut command = Command::new(BINARY);
        command.args(shlex::split(line).unwrap()).current_dir(self.0.path()).envs(ENV);
        for inherited in ["COLUMNS", "NO_COLOR", "CLICOLOR_FORCE", "RUST_LOG"] {
            command.env_remove(inherited);
        }
        command.stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::piped());
        command.kill_on_drop(true);
        command
    }

    pub async fn run(&self, line: &str) -> Ran {
        Ran::of(&mut self.command(line)).await
    }

    pub async fn run_with_input(&self, line: &str, input: &str) -> Ran {
        let mut child = self.command(line).stdin(Stdio::piped()).spawn().unwrap();
        child.stdin.take().unwrap().write_all(input.as_bytes()).await.unwrap();
        Ran(timeout(PATIENCE, child.wait_with_output()).await.unwrap().unwrap())
    }

    /// The names of the operations that `list` shows.
    pub async fn names(&self, flags: &str) -> Vec<String> {
        names(&self.run(&format!("list --json {flags}")).await.json()["operations"])
    }
}

/// An MCP client of the command, started in another folder than any [`Shell`]'s.
pub async fn connect(arguments: &[String]) -> Client {
    let env = BTreeMap::from(ENV.map(|(name, value)| (name.to_owned(), value.to_owned())));
    let mut client = Client::start(arguments, &env, PATIENCE);
    assert_eq!(client.initialize().await, Ok(()), "{}", client.log());
    client
}

/// The first text of a tool call that must succeed.
pub async fn call(client: &mut Client, name: &str, arguments: Value) -> String {
    let params = json!({"name": name, "arguments": arguments});
    let result = client.request("tools/call", params).await.unwrap()["result"].take();
    assert_ne!(result["isError"], true, "{result}");
    result["content"][0]["text"].as_str().unwrap().to_owned()
}

pub fn names(items: &Value) -> Vec<String> {
    items.as_array().unwrap().iter().map(|item| item["name"].as_str().unwrap().into()).collect()
}

#[track_caller]
pub fn assert_says(text: &str, words: &[&str]) {
    for word in words {
        assert!(text.contains(word), "`{word}` is not in:\n{text}");
    }
}

#[derive(Debug)]
pub struct Ran(pub Output);

impl Ran {
    pub async fn of(command: &mut Command) -> Self {
        Self(timeout(PATIENCE, command.output()).await.unwrap().unwrap())
    }

    pub fn stderr(&self) -> String {
        String::from_utf8_lossy(&self.0.stderr).into_owned()
    }

    /// The stdout of a run that must have succeeded.
    #[track_caller]
    pub fn text(&self) -> String {
        assert_eq!(self.0.status.code(), Some(0), "{self:?}");
        String::from_utf8(self.0.stdout.clone()).unwrap()
    }

    #[track_caller]
    pub fn json(&self) -> Value {
        serde_json::from_str(&self.text()).unwrap()
    }

    /// Checks that it ended with this status, these words on stderr and nothing on stdout.
    #[track_caller]
    pub fn failed(&self, status: i32, words: &[&str]) -> &Self {
        assert_eq!(self.0.status.code(), Some(status), "{self:?}");
        assert!(self.0.stdout.is_empty(), "{self:?}");
        assert_says(&self.stderr(), words);
        self
    }

    #[track_caller]
    pub fn never_shows(&self, secret: &str) -> &Self {
        let both = String::from_utf8_lossy(&self.0.stdout).into_owned() + &self.stderr();
        assert!(!both.contains(secret), "{self:?}");
        self
    }
}
