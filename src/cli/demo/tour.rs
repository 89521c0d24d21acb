//! Walks a person through real calls to the pet store, then shows how to attach a client.

use serde_json::{Value, json};
use turbomcp_openapi::{
    Approver, Ask, CallContext, CallError, Content, OpenApiError, OpenApiHandler, Question, Reply,
    scripts::{SavedTool, Scripts},
};

use crate::cli::{
    NAME,
    client::{Client, Launch},
    failure::{Failure, Result},
    list,
    load::Loaded,
    program::this_program,
    settings::Plan,
    terminal::{BOLD, FAINT, WARNING, print, print_wrapped},
};

const SAVED_SCRIPT: &str = r#"const pets = await call("listPets");
const { id } = pets.find((pet) => pet.name === input.name);
const visits = await call("listVisits", { id });
return { visits: visits.length, last: visits.at(-1).date };"#;

pub async fn run(mut plan: Plan) -> Result<()> {
    plan.apis.iter_mut().for_each(|api| api.settings.ask = Some(Ask::Deletes));
    let handler = Loaded::new(&plan).await?.callable(&plan)?.handler;
    let document = plan.apis.first().map(|api| api.spec.as_str()).unwrap_or_default();
    print_wrapped(&format!("A pet store API is running, described by {document}."))?;
    print_wrapped("From that document alone, an agent gets:\n")?;
    list::print_table(&handler)?;

    heading("Its tool calls become real requests")?;
    let new = json!({ "body": { "name": "Biscuit", "toys": ["wheel"] } });
    let created = show(call(&handler, "createPet", new).await?)?;
    let created: Value = serde_json::from_str(&created).map_err(Failure::work)?;
    let id = created.get("id").unwrap_or_default();

    heading("A misspelt call is not sent, and its answer says how to fix it")?;
    show_refusal(call(&handler, "listPets", json!({ "limt": 1 })).await?)?;

    heading("A long list is made brief, and says so")?;
    show_brief_list(&handler).await?;

    heading("An edit changes part of a record that the model need not read")?;
    let edit = json!({ "id": id, "_edit": [{ "op": "add", "path": "/toys/-", "value": "ball" }] });
    show(call(&handler, "updatePet", edit).await?)?;

    heading("A script does a job of many calls as one. You can save it as a tool")?;
    show_saved_tool(handler.clone()).await?;

    heading("With --ask deletes, the client asks you first")?;
    let (pet, asking) = (json!({ "id": id }), CallContext::new().with_approver(SaysNo));
    print(&format!("  deletePet {pet}"))?;
    show_refusal(handler.call_with("deletePet", pet.clone(), &asking).await)?;
    show(call(&handler, "getPet", pet).await?)?;
    show_how_to_attach()
}

/// Prints the first record, the notes, and the size beside that of the whole list.
async fn show_brief_list(handler: &OpenApiHandler) -> Result<()> {
    let brief = call(handler, "listVisits", json!({ "id": 1 })).await?.map_err(Failure::work)?;
    let whole = handler.call("listVisits", json!({ "id": 1, "_fields": ["*"] })).await;
    let whole_bytes = whole.map_err(Failure::work)?.text().unwrap_or_default().len();
    let body = brief.text().unwrap_or_default();
    let records: Vec<Value> = serde_json::from_str(body).map_err(Failure::work)?;
    print(&format!("    [{},", records.first().unwrap_or_default()))?;
    let (more, bytes) = (records.len().saturating_sub(1), body.len());
    print_wrapped(&format!("    and {more} more: {bytes} bytes in place of {whole_bytes}]"))?;
    brief.content.iter().skip(1).try_for_each(|block| match block {
        Content::Text(notes) => print_wrapped(&indented(notes)),
        _ => Ok(()),
    })
}

async fn show_saved_tool(handler: OpenApiHandler) -> Result<()> {
    let input = json!({ "required": ["name"], "properties": { "name": { "type": "string" } } });
    let tool = SavedTool::new("lastVisit", "Finds a pet's last visit by its name.", SAVED_SCRIPT)
        .with_operations(["listPets", "listVisits"])
        .with_input(input);
    let scripts = Scripts::in_this_program().map_err(Failure::work)?;
    let handler = handler.with_saved_tool(tool, &scripts).map_err(Failure::work)?;
    let arguments = json!({ "name": "Misty" });
    print(&format!("  lastVisit {arguments}\n{FAINT}{}{FAINT:#}", indented(SAVED_SCRIPT)))?;
    show(handler.call_with("lastVisit", arguments, &CallContext::new()).await).map(drop)
}

/// Stands in for the user, so that the tour needs no input.
struct SaysNo;

impl Approver for SaysNo {
    async fn approve(&self, question: &Question) -> std::result::Result<bool, CallError> {
        let text = format!("{BOLD}{}{BOLD:#}\n(the demo answers no)", question.message);
        let shown = print_wrapped(&indented(&text));
        shown.map(|()| false).map_err(|failure| OpenApiError::ApiError(failure.to_string()).into())
    }
}

fn indented(text: &str) -> String {
    format!("    {}", text.replace('\n', "\n    "))
}

fn show_refusal(answer: Answer) -> Result<()> {
    let refusal =
        answer.err().ok_or_else(|| Failure::work("this call should have been refused"))?;
    print_wrapped(&indented(&format!("{WARNING}{}{WARNING:#}", refusal.message)))
}

fn heading(text: &str) -> Result<()> {
    print_wrapped(&format!("\n{BOLD}{text}:{BOLD:#}"))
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
    let mut line = this_program()?;
    line.push("demo".to_owned());
    let quoted = shlex::try_join(line.iter().map(String::as_str)).map_err(Failure::work)?;
    heading("Attach Claude Code to this demo")?;
    print(&format!("  claude mcp add pet-store -- {quoted}"))?;

    heading("Or add this to the settings of Claude Desktop or Cursor")?;
    let launch = Launch::new("pet-store".into(), line);
    print(&format!("  {}", Client::ClaudeDesktop.snippet(&launch)?.replace('\n', "\n  ")))?;

    heading("Then try your own API, by its address or its document")?;
    print(&format!("  {NAME} check https://api.example.com"))
}
