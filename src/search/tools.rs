//! The four tools of search mode.

use serde_json::{Map, Value, json};

use super::{
    answer::{self, DEFAULT_HITS},
    describe,
    given::Given,
};
use crate::{
    CallError, OpenApiError,
    base::blocking::{self, ALWAYS},
    catalog::ToolDefinition,
    engine::{OpenApiHandler, Target, Tool, ToolCall, no_single_request, preview},
    reply::{Reply, render::Form},
    request::{Request, as_object},
};

/// Reads and writes are apart so that a client can approve reads once and ask about writes.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum SearchTool {
    Search,
    Describe,
    Read,
    Write,
}

impl SearchTool {
    pub const ALL: [Self; 4] = [Self::Search, Self::Describe, Self::Read, Self::Write];

    pub fn name(self) -> &'static str {
        match self {
            Self::Search => "search_operations",
            Self::Describe => "describe_operation",
            Self::Read => describe::CALL_READ,
            Self::Write => describe::CALL_WRITE,
        }
    }

    fn description(self) -> &'static str {
        match self {
            Self::Search => {
                "Find operations of the API. Start here. Each hit shows its arguments, so a simple \
                 call can follow at once; `more` names the next best. With no arguments, gives \
                 the groups."
            }
            Self::Describe => {
                "Get an operation's full description, the schema of its arguments, and the fields \
                 of its reply."
            }
            Self::Read => {
                "Call an operation that only reads. In its arguments, `_fields`: \
                 [\"id\",\"user.login\",\"items[0]\",\"log[-900:]\"] keeps the reply small, \
                 `_pages`: N joins pages, and `_until`: {\"a.b\":[\"done\"]} waits."
            }
            Self::Write => {
                "Call an operation that changes something. `_fields` keeps the reply small, \
                 `_dry_run`: true only shows the request, and `_edit` changes part of a record."
            }
        }
    }

    fn arguments(self) -> (Value, Option<&'static str>) {
        let text = |words: &str| json!({ "type": "string", "description": words });
        let name = text("A name from search_operations.");
        match self {
            Self::Search => {
                let query = text("A few words that the API would use: \"create issue\".");
                let tag = text("Keeps to one group. Without `query`, lists its names.");
                let limit = json!({ "type": "integer", "minimum": 1, "default": DEFAULT_HITS });
                (json!({ "query": query, "tag": tag, "limit": limit }), None)
            }
            Self::Describe => {
                let schema = text(
                    "Opens a schema that was not shown, by name or a path such as body.address or \
                     reply.items.",
                );
                (json!({ "name": name, "schema": schema }), Some("name"))
            }
            Self::Read | Self::Write => {
                let arguments = json!({
                    "type": "object",
                    "description": "Parameters by name, and the request body as `body`.",
                    // The same as `true`, on which Google's SDK crashes.
                    "additionalProperties": {},
                });
                (json!({ "name": name, "arguments": arguments }), Some("name"))
            }
        }
    }
}

/// The operation's own arguments, out of those of `call_read_operation` or `call_write_operation`.
fn unwrap_call(tool: SearchTool, target: &Target, arguments: Value) -> Result<Value, CallError> {
    let operation = target.operation();
    let (name, fitting) = (operation.name(), describe::calling_tool(operation));
    if tool.name() != fitting {
        let that =
            operation.unusual_effect().map(|verb| format!(" that {verb}")).unwrap_or_default();
        let reason = format!("`{name}` is a {}{that}; call it with `{fitting}`", operation.method);
        return Err(CallError::invalid("name", reason));
    }
    inner_arguments(arguments)
}

/// Models call a saved tool as they call every other hit of a search.
async fn call_saved(
    tool: SearchTool,
    saved: &ToolDefinition,
    arguments: Value,
    call: ToolCall<'_>,
) -> Result<Reply, CallError> {
    let name = &saved.name;
    if tool == SearchTool::Read && !saved.read_only {
        return Err(CallError::invalid("name", format!("`{name}` writes; call the tool `{name}`")));
    }
    let arguments = call
        .workers()
        .run(blocking::weight(&arguments), move || inner_arguments(arguments))
        .await?;
    Box::pin(call.handler().call_with(name, arguments, call.context())).await
}

fn inner_arguments(arguments: Value) -> Result<Value, CallError> {
    let mut given = Given::new(arguments)?;
    given.members.shift_remove("name");
    let mut inner = as_object(given.members.shift_remove("arguments").unwrap_or_default())?;
    // Models often put `_fields`, or all arguments, beside `name`.
    for (name, value) in given.members {
        if inner.get(&name).is_some_and(|other| *other != value) {
            given.faults.invalid(&name, "given both inside and beside `arguments`; give it once");
        }
        inner.insert(name, value);
    }
    given.faults.finish()?;
    Ok(inner.into())
}

impl Tool for SearchTool {
    fn definition(&self) -> ToolDefinition {
        let (properties, required) = self.arguments();
        let mut schema =
            Map::from_iter([("type".into(), "object".into()), ("properties".into(), properties)]);
        schema.extend(required.map(|name| ("required".into(), json!([name]))));
        let definition = ToolDefinition::new(self.name(), self.description(), schema);
        if *self == Self::Write { definition } else { definition.read_only() }
    }

    async fn call(&self, arguments: Value, call: ToolCall<'_>) -> Result<Reply, CallError> {
        let tool = *self;
        if matches!(tool, Self::Read | Self::Write) {
            let weight = blocking::weight(&arguments);
            let split = move || required_name(&arguments).map(|name| (name, arguments));
            let (name, arguments) = call.workers().run(weight, split).await?;
            if let Some(saved) = call.handler().saved_tool(&name) {
                return call_saved(tool, saved, arguments, call).await;
            }
            let (target, arguments) = call.handler().find_for(&name, arguments).await?;
            let unwrap = move |target: &Target, given| unwrap_call(tool, target, given);
            let admitted = call.admit(target, arguments).await?;
            return admitted.map_arguments(unwrap).await?.reply(Form::Tool).await;
        }
        let handler = call.handler().clone();
        let answer = move || {
            let given = Given::new(arguments)?;
            let answer = match tool {
                Self::Search => answer::search(&handler, given)?,
                _ => describe::answer(&handler, given)?,
            };
            Ok(Reply::from_text(answer.to_string()))
        };
        // The first search builds the index, and a description may read many schemas.
        blocking::run(ALWAYS, answer).await
    }

    fn operation_name(&self, arguments: &Value) -> Option<String> {
        name_in(arguments).filter(|_| matches!(self, Self::Read | Self::Write))
    }

    fn dry_run(&self, arguments: Value, handler: &OpenApiHandler) -> Result<Request, CallError> {
        if matches!(self, Self::Search | Self::Describe) {
            return Err(no_single_request(self.name()));
        }
        let target = handler.find(&required_name(&arguments)?)?;
        preview(&target, unwrap_call(*self, &target, arguments)?)
    }
}

/// The operation that the arguments of a search tool name.
fn name_in(arguments: &Value) -> Option<String> {
    let name = |object: &Map<String, Value>| Some(object.get("name")?.as_str()?.trim().to_owned());
    match arguments {
        Value::Object(object) => name(object),
        other => name(&as_object(other.clone()).ok()?),
    }
}

fn required_name(arguments: &Value) -> Result<String, CallError> {
    name_in(arguments).ok_or_else(|| OpenApiError::MissingParameter("name".to_owned()).into())
}
