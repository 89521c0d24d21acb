//! Writes how to start a server in the form of each client's settings.

use std::collections::BTreeSet;

use serde_json::{Map, Value, json};

use crate::cli::failure::{Failure, Result};

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
pub enum Client {
    ClaudeDesktop,
    ClaudeCode,
    Cursor,
    Vscode,
    Codex,
}

/// A server that a client starts and speaks to on stdio.
pub struct Launch {
    pub name: String,
    pub command: String,
    pub args: Vec<String>,
    /// The environment variables that hold its secrets.
    pub variables: BTreeSet<String>,
}

impl Client {
    /// Whether it expands `${...}` in a server's arguments.
    pub fn expands_arguments(self) -> bool {
        matches!(self, Self::ClaudeCode | Self::Cursor | Self::Vscode)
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
        }
    }

    /// How the server will get the values of these variables.
    pub fn advice_on(self, variables: &str) -> String {
        match self {
            Self::ClaudeDesktop => format!("fill in {variables} under `env` there"),
            Self::Vscode => format!("VS Code will ask for {variables} once, and keep the answer"),
            _ => format!("set {variables} in the environment that the client starts in"),
        }
    }

    pub fn snippet(self, launch: &Launch) -> Result<String> {
        let Launch { name, command, args, variables } = launch;
        let server = |reference: fn(&str) -> String| {
            let mut server = Map::new();
            if self != Self::ClaudeDesktop {
                server.insert("type".into(), "stdio".into());
            }
            server.extend([("command".into(), json!(command)), ("args".into(), json!(args))]);
            if !variables.is_empty() {
                let env = variables.iter().map(|name| (name.clone(), reference(name)));
                server.insert("env".into(), env.collect());
            }
            json!({ name: server })
        };
        let settings = match self {
            // It neither expands variables nor passes its own on. An empty one is refused by name.
            Self::ClaudeDesktop => json!({ "mcpServers": server(|_| String::new()) }),
            Self::ClaudeCode => json!({ "mcpServers": server(|name| format!("${{{name}}}")) }),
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

fn codex(Launch { name, command, args, variables }: &Launch) -> Result<String> {
    // Codex passes on only the variables that `env_vars` names.
    let server = json!({ "command": command, "args": args, "env_vars": variables });
    let toml = toml::to_string(&json!({ "mcp_servers": { name: server } }));
    Ok(toml.map_err(Failure::work)?.trim_end().to_owned())
}
