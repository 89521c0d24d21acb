//! Walks a person through real calls to the pet store, then shows how to attach a client.

use std::collections::BTreeSet;

use serde_json::{Value, json};
use turbomcp_openapi::{CallContext, CallError, OpenApiHandler, Reply};

use crate::cli::{
    NAME,
    client::{self, Client, Launch},
    failure::{Failure, Result},
    list,
    load::Loaded,
    settings::Plan,
    terminal::{BOLD, FAINT, WARNING, print},
};

pub async fn give(plan: &Plan) -> Result<()> {
    let handler = Loaded::callable(plan).await?.handler;
    let document = plan.apis.first().map(|api| api.spec.as_str()).unwrap_or_default();
    print(&format!("A pet store API is running, described by {document}."))?;
    print("From that document alone, an agent gets:\n")?;
    list::print_table(&handler)?;

    heading("Its tool calls become real requests")?;
    let new = json!({ "body": { "name": "Biscuit", "tag": "hamster" } });
    let created = show(call(&handler, "createPet", new).await?)?;
    let created: Value = serde_json::from_str(&created).map_err(Failure::work)?;
    let id = created.get("id").unwrap_or_default();
    show(call(&handler, "updatePet", json!({ "id": id, "body": { "name": "Waffle" } })).await?)?;

    heading("It can ask for just the fields it needs")?;
    show(call(&handler, "listPets", json!({ "_fields": ["name"] })).await?)?;

    heading("Each GET is a resource too")?;
    let uri = format!("openapi://get/pets/{id}");
    print(&format!("  read {uri}"))?;
    show(handler.read_with(&uri, &CallContext::new()).await)?;

    heading("A wrong call sends nothing, and its answer says how to mend it")?;
    if let Err(refusal) = call(&handler, "listPets", json!({ "limt": 1 })).await? {
        print(&format!("    {WARNING}{}{WARNING:#}", refusal.message.replace('\n', "\n    ")))?;
    }
    show_how_to_attach()
}

fn heading(text: &str) -> Result<()> {
    print(&format!("\n{BOLD}{text}:{BOLD:#}"))
}

type Answer = std::result::Result<Reply, CallError>;

async fn call(handler: &OpenApiHandler, name: &str, arguments: Value) -> Result<Answer> {
    print(&format!("  {name} {arguments}"))?;
    if let Ok(request) = handler.dry_run(name, arguments.clone()) {
        print(&format!("    {FAINT}{} {}{FAINT:#}", request.method, request.url))?;
    }
    Ok(handler.call_with(name, arguments, &CallContext::new()).await)
}

/// Prints the body of a call that must succeed, and gives it.
fn show(answer: Answer) -> Result<String> {
    let body = answer.map_err(Failure::work)?.text().unwrap_or_default().to_owned();
    print(&format!("    {body}"))?;
    Ok(body)
}

fn show_how_to_attach() -> Result<()> {
    let command = client::this_program()?;
    let quoted = shlex::try_quote(&command).map_err(Failure::work)?.into_owned();
    heading("Attach Claude Code to this demo")?;
    print(&format!("  claude mcp add pet-store -- {quoted} demo"))?;

    heading("Or add this to the settings of Claude Desktop or Cursor")?;
    let args = vec!["demo".to_owned()];
    let launch = Launch { name: "pet-store".into(), command, args, variables: BTreeSet::new() };
    print(&format!("  {}", Client::ClaudeDesktop.snippet(&launch)?.replace('\n', "\n  ")))?;

    heading("Then try your own API")?;
    print(&format!("  {NAME} check openapi.yaml\n  {NAME} config claude-code openapi.yaml"))
}
