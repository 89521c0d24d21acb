//! Shows a handler's saved tools and prompts, for `list`, `search` and `check`.

use serde::Serialize;
use serde_json::{Map, Value};
use turbomcp_openapi::{Effect, OpenApiHandler, ToolDefinition};

use super::terminal::table;

#[derive(Serialize)]
pub struct Toolkit {
    pub saved_tools: Vec<SavedTool>,
    pub prompts: Vec<Prompt>,
}

#[derive(Serialize)]
pub struct SavedTool {
    pub name: String,
    description: String,
    effect: Effect,
    required: Vec<String>,
    operations: Vec<String>,
}

#[derive(Serialize)]
pub struct Prompt {
    name: String,
    description: String,
    arguments: Vec<String>,
}

impl Toolkit {
    pub fn of(handler: &OpenApiHandler) -> Self {
        let prompts = handler.prompts().iter().map(|prompt| Prompt {
            name: prompt.name.clone(),
            description: prompt.description.clone(),
            arguments: prompt.arguments.clone(),
        });
        let saved_tools = handler.saved_tools().map(SavedTool::new).collect();
        Self { saved_tools, prompts: prompts.collect() }
    }

    /// A table for each kind that there is any of.
    pub fn tables(&self) -> Vec<String> {
        let tools = self.saved_tools.iter().map(|tool| {
            let (effect, operations) = (tool.verb().to_owned(), tool.operations.join(", "));
            [tool.name.clone(), effect, operations, first_line(&tool.description)]
        });
        let prompts = self.prompts.iter().map(|prompt| {
            [prompt.name.clone(), prompt.arguments.join(", "), first_line(&prompt.description)]
        });
        let tools = (!self.saved_tools.is_empty())
            .then(|| table(["SAVED TOOL", "EFFECT", "OPERATIONS", "SUMMARY"], tools));
        let prompts =
            (!self.prompts.is_empty()).then(|| table(["PROMPT", "ARGUMENTS", "SUMMARY"], prompts));
        tools.into_iter().chain(prompts).collect()
    }
}

impl SavedTool {
    fn new((tool, effect, operations): (&ToolDefinition, Effect, &[String])) -> Self {
        Self {
            name: tool.name.clone(),
            description: tool.description.clone(),
            effect,
            required: required(&tool.input_schema),
            operations: operations.to_vec(),
        }
    }

    pub fn verb(&self) -> &'static str {
        match self.effect {
            Effect::Read => "reads",
            Effect::Delete => "deletes",
            _ => "writes",
        }
    }

    /// Its row among the hits of `search`.
    pub fn as_hit(&self) -> [String; 4] {
        let kind = format!("saved tool ({})", self.verb());
        [self.name.clone(), kind, needs(&self.required), first_line(&self.description)]
    }
}

pub fn required(schema: &Map<String, Value>) -> Vec<String> {
    let names = schema.get("required").and_then(Value::as_array).into_iter().flatten();
    names.filter_map(Value::as_str).map(str::to_owned).collect()
}

pub fn needs(required: &[String]) -> String {
    if required.is_empty() { String::new() } else { format!("needs {}", required.join(", ")) }
}

fn first_line(text: &str) -> String {
    text.lines().next().unwrap_or_default().to_owned()
}
