//! Finds and describes saved tools.

use serde_json::{Map, Value, json};

use super::ranking::rank_tools;
use crate::{OpenApiHandler, base::text::shorten, catalog::ToolDefinition};

/// Leaves most of the hits to operations.
const MAX_HITS: usize = 3;
const SUMMARY_BYTES: usize = 200;

/// The saved tools that fit `query`, best first. Removes from `unknown` the words that a tool has.
pub(super) fn find<'a>(
    handler: &'a OpenApiHandler,
    query: &str,
    unknown: &mut Vec<String>,
) -> Vec<&'a ToolDefinition> {
    let tools: Vec<_> = handler.saved_tools().map(|(tool, ..)| tool).collect();
    if tools.is_empty() {
        return tools;
    }
    let (mut found, lacking) = rank_tools(&tools, query);
    unknown.retain(|word| lacking.contains(word));
    found.truncate(MAX_HITS);
    found
}

/// The client has its schema already, since it is listed.
pub(super) fn hit(tool: &ToolDefinition) -> Value {
    let summary = shorten(tool.description.lines().next().unwrap_or_default(), SUMMARY_BYTES);
    let mut hit = json!({"name": tool.name, "summary": summary, "callWith": tool.name});
    if let Some(required) = tool.input_schema.get("required") {
        hit["required"] = required.clone();
    }
    hit
}

pub(super) fn describe(tool: &ToolDefinition) -> Value {
    let schema = |schema: &Map<_, _>| Value::Object(schema.clone());
    let mut answer = json!({
        "name": tool.name,
        "description": tool.description,
        "callWith": tool.name,
        "inputSchema": schema(&tool.input_schema),
    });
    if let Some(output) = &tool.output_schema {
        answer["outputSchema"] = schema(output);
    }
    answer
}
