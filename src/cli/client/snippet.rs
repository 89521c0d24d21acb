//! Writes how to start a server in the form of each client's settings.

use std::collections::BTreeSet;

use serde_json::{Map, Value, json};

use crate::cli::{
    NAME,
    failure::{Failure, Result},
    search_path,
};

/// Codex strips the descriptions from a schema over 5,000 bytes, and then its deeper levels. This is
/// well over what a portable schema may take, and is enough for most faithful ones.
const CODEX_SCHEMA_BYTES: usize = 64 << 10;

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
pub enum Client {
    ClaudeDesktop,
    ClaudeCode,
    Cursor,
    Vscode,
    Codex,
    #[value(alias = "gemini-cli")]
    Gemini,
}

/// A server that a client starts and speaks to on stdio.
pub struct Launch {
    pub name: String,
    /// The command and its arguments.
    pub line: Vec<String>,
    /// The environment variables that it reads.
    pub variables: BTreeSet<String>,
    /// The files of the programs that it may look for by name.
    pub programs: Vec<String>,
}

impl Launch {
    /// A runner such as `uvx` gets its absolute path, since a client may lack the shell's `PATH`.
    pub fn new(name: String, mut line: Vec<String>) -> Self {
        let mut programs = Vec::new();
        // Under our own name, the `PATH` of a runner would give the copy in its cache.
        if let Some(runner) = line.first_mut().filter(|command| *command != NAME)
            && let Some(file) = search_path::locate(runner)
        {
            programs.extend((runner == "npx").then(|| search_path::locate("node")).flatten());
            *runner = file;
        }
        Self { name, line, variables: BTreeSet::new(), programs }
    }
}

impl Client {
    /// Whether it expands `${...}` in a server's arguments.
    pub fn expands_arguments(self) -> bool {
        matches!(self, Self::ClaudeCode | Self::Cursor | Self::Vscode | Self::Gemini)
    }

    /// Whether it might change this argument. Gemini CLI expands a bare `$NAME` too.
    pub fn may_expand(self, word: &str) -> bool {
        let starts_a_name =
            |c: char| c == '{' || (self == Self::Gemini && (c.is_ascii_alphabetic() || c == '_'));
        self.expands_arguments()
            && word.split('$').skip(1).any(|rest| rest.starts_with(starts_a_name))
    }

    /// Where the snippet goes.
    pub fn settings_file(self) -> &'static str {
        match self {
            Self::ClaudeDesktop => {
                "claude_desktop_config.json (Settings > Developer > Edit Config), then restart it"
            }
            Self::ClaudeCode => ".mcp.json at the root of your project",
            Self::Cursor => "~/.cursor/mcp.json, or your project's .cursor/mcp.json",
            Self::Vscode => ".vscode/mcp.json, or the file of `MCP: Open User Configuration`",
            Self::Codex => "~/.codex/config.toml",
            Self::Gemini => "~/.gemini/settings.json, or your project's .gemini/settings.json",
        }
    }

    /// How the server will get the values of these variables.
    pub fn advice_on(self, variables: &str) -> String {
        match self {
            Self::ClaudeDesktop => format!("fill in {variables} under `env` there"),
            Self::Vscode => format!(
                "VS Code will ask for {variables} once, and keep the answer. Its Copilot harness \
                 skips a server that has inputs; for that, write ${{env:VAR}} for each ${{input:VAR}}"
            ),
            _ => format!("set {variables} in the environment that the client starts in"),
        }
    }

    pub fn snippet(self, launch: &Launch) -> Result<String> {
        let Launch { name, line, variables, programs } = launch;
        // It lacks the shell's `PATH`, which `npx` and the commands of a config file search.
        let path = search_path::path_with(programs).filter(|_| self == Self::ClaudeDesktop);
        let (command, args) = line.split_first().unzip();
        let server = |reference: fn(&str) -> String| {
            let mut server = Map::new();
            if !matches!(self, Self::ClaudeDesktop | Self::Gemini) {
                server.insert("type".into(), "stdio".into());
            }
            server.extend([("command".into(), json!(command)), ("args".into(), json!(args))]);
            if !variables.is_empty() || path.is_some() {
                let env = variables.iter().map(|name| (name.clone(), reference(name)));
                let env = env.chain(path.clone().map(|path| ("PATH".to_owned(), path)));
                server.insert("env".into(), env.collect());
            }
            json!({ name: server })
        };
        let settings = match self {
            // It neither expands variables nor passes its own on. An empty one is refused by name.
            Self::ClaudeDesktop => json!({ "mcpServers": server(|_| String::new()) }),
            Self::ClaudeCode | Self::Gemini => {
                json!({ "mcpServers": server(|name| format!("${{{name}}}")) })
            }
            Self::Cursor => json!({ "mcpServers": server(|name| format!("${{env:{name}}}")) }),
            Self::Vscode => json!({
                "servers": server(|name| format!("${{input:{name}}}")),
                "inputs": Value::from_iter(variables.iter().map(|id| prompt(name, id))),
            }),
            Self::Codex => return codex(launch),
        };
        Ok(format!("{settings:#}"))
    }
}

fn prompt(server: &str, variable: &str) -> Value {
    let description = format!("{variable} for {server}");
    json!({ "type": "promptString", "id": variable, "description": description, "password": true })
}

fn codex(Launch { name, line, variables, .. }: &Launch) -> Result<String> {
    let (command, args) = line.split_first().unzip();
    let server = json!({
        "command": command,
        "args": args,
        // Codex passes on only the variables that are named here.
        "env_vars": variables,
        "tool_input_schema_max_bytes": CODEX_SCHEMA_BYTES,
    });
    let toml = toml::to_string(&json!({ "mcp_servers": { name: server } }));
    Ok(toml.map_err(Failure::work)?.trim_end().to_owned())
}
