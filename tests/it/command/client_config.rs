//! `config`: the snippets for clients' settings.

use std::fs;

use serde_json::{Value, json};

use super::shell::{BINARY, Shell, TOKEN, assert_says, at, call, connect, notes};
use crate::recording_api::RecordingApi;

const CLIENTS: [&str; 5] = ["claude-desktop", "claude-code", "cursor", "vscode", "codex"];

/// The entry of the only server, where that client looks for it.
fn server(client: &str, snippet: &str) -> Value {
    let servers = match client {
        "codex" => toml::from_str::<Value>(snippet).unwrap()["mcp_servers"].take(),
        "vscode" => serde_json::from_str::<Value>(snippet).unwrap()["servers"].take(),
        _ => serde_json::from_str::<Value>(snippet).unwrap()["mcpServers"].take(),
    };
    servers["team-notes"].clone()
}

#[tokio::test]
async fn each_snippet_starts_a_working_server_from_another_folder() {
    let shell = Shell::new();
    shell.write("my \"docs\"/nötes.json", notes().to_string());
    for client in CLIENTS {
        let api = RecordingApi::start([]).await;
        let line = format!(
            r#"config {client} 'my "docs"/nötes.json' {} --files 'my "docs"' --timeout 50.5 --read-only
               --auth bearerAuth=API_TOKEN --header 'X-Tenant: ${{TENANT_ID}}' --pin 'team=a\b' --exclude=-x"#,
            at(&api)
        );
        let server = server(client, &shell.run(&line).await.never_shows(TOKEN).text());
        assert_eq!(server["command"], fs::canonicalize(BINARY).unwrap().to_str().unwrap());
        let args: Vec<String> = serde_json::from_value(server["args"].clone()).unwrap();
        let expands = ["claude-code", "cursor", "vscode"].contains(&client);
        assert!(!(expands && args.concat().contains("${")), "{args:?}");

        let mut started = connect(&args).await;
        assert_eq!(started.tools().await.unwrap().len(), 3);
        call(&mut started, "listNotes", json!({})).await;
        let request = &api.requests()[0];
        assert_eq!(request.target, "/notes?team=a%5Cb");
        assert_eq!(request.header("x-tenant"), Some("tenant-7"));
        assert_eq!(request.header("authorization"), Some(format!("Bearer {TOKEN}").as_str()));
    }
}

#[tokio::test]
async fn each_client_gets_a_variable_its_own_way_even_if_it_is_unset_here() {
    let shell = Shell::new();
    for (client, key, passed) in [
        ("claude-desktop", "env", json!({"LATER": ""})),
        ("claude-code", "env", json!({"LATER": "${LATER}"})),
        ("cursor", "env", json!({"LATER": "${env:LATER}"})),
        ("vscode", "env", json!({"LATER": "${input:LATER}"})),
        ("codex", "env_vars", json!(["LATER"])),
    ] {
        let ran = shell.run(&format!("config {client} notes.json --auth bearerAuth=LATER")).await;
        assert_eq!(server(client, &ran.text())[key], passed);
        assert_says(&ran.stderr(), &["LATER", "will refuse to start", "--base-url"]);
        if client == "vscode" {
            let input = &ran.json()["inputs"][0];
            assert_eq!((&input["id"], &input["password"]), (&json!("LATER"), &json!(true)));
        }
    }
}

#[tokio::test]
async fn a_secret_that_is_written_out_stays_out() {
    let shell = Shell::new();
    let ran = shell.run("config codex notes.json --header 'Authorization: Bearer hunter2'").await;
    let server = server("codex", &ran.never_shows("hunter2").text());
    assert_eq!(server["args"][3], "Authorization: ${API_AUTHORIZATION}");
    assert_eq!(server["env_vars"], json!(["API_AUTHORIZATION"]));
    for words in
        ["notes.json --base-url http://me:hunter2@localhost", "http://localhost/a?token=hunter2"]
    {
        let ran = shell.run(&format!("config codex {words}")).await;
        ran.failed(2, &["holds a credential"]).never_shows("hunter2");
    }
}

#[tokio::test]
async fn a_config_file_is_named_by_its_absolute_path_and_gives_its_variables() {
    let shell = Shell::new();
    shell.write("api.toml", "version = 1\nspec = 'notes.json'\nauth = 'bearerAuth=API_TOKEN'");
    let snippet = shell.run("config cursor --config ./api.toml --name mine").await.json();
    let server = &snippet["mcpServers"]["mine"];
    assert_eq!(server["args"], json!(["serve", "--config", shell.path("api.toml")]));
    assert_eq!(server["env"], json!({"API_TOKEN": "${env:API_TOKEN}"}));
}

#[tokio::test]
async fn a_mistake_shows_before_the_client_hides_it() {
    let shell = Shell::new();
    shell.run("config cursor absent.yaml").await.failed(1, &["absent.yaml"]);
    shell.run("config cursor notes.json --auth k=NOT_SET").await.failed(2, &["bearerAuth"]);
}
