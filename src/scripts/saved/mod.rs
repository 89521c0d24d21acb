//! Saved tools: scripts that an API's owner has written, each listed as a tool.

mod input;
mod operations;
mod output;

use std::{sync::Arc, time::Duration};

use serde_json::Value;

use self::{input::Input, output::Output};
use super::{
    code::{self, Shared},
    limits,
    permit::{Operations, Permit, PermitPolicy},
    run::{Script, run},
};
use crate::{
    CallError, Effect, ExtractedOperation, OpenApiError, OpenApiHandler, Reply, Result, Tool,
    ToolCall, ToolDefinition, base::blocking, catalog::Roles, engine::NamedTool, scripts::Scripts,
};

/// What every model API accepts.
const MAX_NAME_LENGTH: usize = 64;

/// A script that is listed as a tool. Add it with [`OpenApiHandler::with_saved_tool`].
///
/// It runs as a model's script does, with the checked arguments as `input`, and can call only its
/// own operations. Its effect is the worst of theirs.
///
/// ```no_run
/// use serde_json::json;
/// use turbomcp_openapi::{OpenApiProvider, scripts::{self, SavedTool, Scripts}};
///
/// fn main() -> Result<(), Box<dyn std::error::Error>> {
///     scripts::run_if_child();
///     let code = r#"(await call("listPets", {tag: input.tag, _pages: 100})).length"#;
///     let tool = SavedTool::new("count_pets", "Counts the pets that have a tag.", code)
///         .with_operations(["listPets"])
///         .with_input(json!({"properties": {"tag": {"type": "string"}}}));
///     let handler = OpenApiProvider::from_file("openapi.yaml".as_ref())?.into_handler();
///     let handler = handler.with_saved_tool(tool, &Scripts::in_this_program()?)?;
///     // Serve the handler.
///     Ok(())
/// }
/// ```
#[derive(Debug, Clone)]
pub struct SavedTool {
    name: String,
    description: String,
    code: String,
    shared: Vec<Shared>,
    operations: Vec<String>,
    input: Option<Value>,
    output: Option<Value>,
    roles: Vec<Roles>,
}

impl SavedTool {
    /// A tool that takes no arguments and may call nothing. `code` is the body of an async function.
    pub fn new(name: &str, description: &str, code: &str) -> Self {
        let (name, description, code) = (name.into(), description.trim().into(), code.into());
        Self {
            name,
            description,
            code,
            shared: Vec::new(),
            operations: Vec::new(),
            input: None,
            output: None,
            roles: Vec::new(),
        }
    }

    /// Adds code that runs before its own, such as functions that several tools use. Errors call
    /// it `name`. Its own code then gives its result with `return`.
    #[must_use]
    pub fn with_shared_code(mut self, name: &str, code: &str) -> Self {
        self.shared.push(Shared { name: name.into(), code: code.into() });
        self
    }

    /// Sets the operations that it may call, reads too: each by its name, or by an `operationId`
    /// that only one operation has. The script calls them as they are written here.
    #[must_use]
    pub fn with_operations(self, names: impl IntoIterator<Item = impl Into<String>>) -> Self {
        Self { operations: names.into_iter().map(Into::into).collect(), ..self }
    }

    /// Sets the JSON Schema of its arguments, which are an object. They are converted and checked
    /// as an operation's are, and one that is absent gets its `default`.
    #[must_use]
    pub fn with_input(self, schema: Value) -> Self {
        Self { input: Some(schema), ..self }
    }

    /// Sets the JSON Schema of its result, which is then an object that clients also get as
    /// structured content. A result that does not fit is an error.
    #[must_use]
    pub fn with_output(self, schema: Value) -> Self {
        Self { output: Some(schema), ..self }
    }

    /// Keeps it to [callers](OpenApiHandler::for_roles) who have one of these roles. They need the
    /// roles of its operations too.
    #[must_use]
    pub fn with_roles(mut self, roles: impl IntoIterator<Item = impl Into<String>>) -> Self {
        self.roles.push(Roles::new(roles));
        self
    }

    fn check_name(&self, handler: &OpenApiHandler) -> Result<()> {
        let name = self.name.as_str();
        let is_plain = name.bytes().all(|it| it.is_ascii_alphanumeric() || b"_-".contains(&it));
        let reason = if !is_plain || !(1..=MAX_NAME_LENGTH).contains(&name.len()) {
            format!("a name has 1 to {MAX_NAME_LENGTH} letters, digits, `_` or `-`")
        } else if handler.tool_names().any(|other| other == name)
            || operations::callable(handler).any(|other| other.name() == name)
        {
            "an operation or another tool has this name; choose another".to_owned()
        } else {
            return Ok(());
        };
        Err(OpenApiError::invalid("name", reason))
    }

    /// `None` if it writes to an API that is only read.
    fn bind(self, handler: &OpenApiHandler, scripts: &Scripts) -> Result<Option<NamedTool>> {
        let handler = handler.with_internal_operations();
        self.check_name(handler)?;
        let code = code::join(&self.shared, &self.code)?;
        let input = Input::new(self.input, handler)?;
        let output = self.output.map(Output::new).transpose()?;
        let Some(found) = operations::find(handler, &self.operations)? else { return Ok(None) };
        let effect = found.iter().map(|it| it.effect()).max().unwrap_or(Effect::Read);
        if scripts.is_read_only && effect != Effect::Read {
            return Ok(None);
        }
        let mut definition = ToolDefinition::new(&self.name, &self.description, input.listed());
        definition.destructive = found.iter().copied().any(ExtractedOperation::is_destructive);
        definition.output_schema = output.as_ref().map(Output::listed);
        let names: Vec<_> = found.iter().map(|it| it.name().to_owned()).collect();
        let by_written = self.operations.into_iter().zip(names.clone()).collect();
        let mut tool = NamedTool::new(BoundTool {
            definition: if effect == Effect::Read { definition.read_only() } else { definition },
            scripts: scripts.clone(),
            code,
            shared: self.shared,
            operations: Arc::new(Operations { by_written, effect }),
            input: Arc::new(input),
            output: output.map(Arc::new),
        });
        (tool.takes_exact_numbers, tool.saved) = (true, Some((effect, names)));
        tool.roles = self.roles;
        Ok(Some(tool))
    }
}

impl OpenApiHandler {
    /// Lists a saved tool, in any mode, and lets search find it. It needs no
    /// [`with_scripts`](Self::with_scripts). One that writes is left out if its API's filter, or
    /// `scripts`, is read-only.
    ///
    /// # Errors
    ///
    /// [`InvalidParameter`](OpenApiError::InvalidParameter), named for the part that is wrong: a
    /// `name` that is taken, a `script` or shared `script[N]` with a syntax error, `operations[N]`
    /// that is unknown or left out,
    /// or an `input` or `output` that is no schema of an object.
    pub fn with_saved_tool(self, tool: SavedTool, scripts: &Scripts) -> Result<Self> {
        let is_first = self.saved_tools().next().is_none();
        Ok(match tool.bind(&self, scripts)? {
            Some(tool) if is_first => self.with_interceptor(PermitPolicy).with_named_tool(tool),
            Some(tool) => self.with_named_tool(tool),
            None => self,
        })
    }
}

/// A saved tool whose parts have been checked against a handler.
struct BoundTool {
    definition: ToolDefinition,
    scripts: Scripts,
    /// With the shared parts before it.
    code: String,
    shared: Vec<Shared>,
    operations: Arc<Operations>,
    input: Arc<Input>,
    output: Option<Arc<Output>>,
}

impl Tool for BoundTool {
    fn definition(&self) -> ToolDefinition {
        self.definition.clone()
    }

    fn time_limit(&self) -> Option<Duration> {
        Some(self.scripts.timeout.saturating_add(limits::GRACE))
    }

    async fn call(&self, arguments: Value, call: ToolCall<'_>) -> Result<Reply, CallError> {
        let call = call.with_internal_operations();
        let names: Vec<_> = self.operations.by_written.values().map(String::as_str).collect();
        // A caller who lacks a scope must learn that now: clients sign in again, and then repeat
        // the whole call.
        for name in &names {
            call.check_access(name).await?;
        }
        let (schema, writes) = (Arc::clone(&self.input), !self.definition.read_only);
        let weight = blocking::weight(&arguments);
        let input = call.workers().run(weight, move || schema.check(arguments, writes)).await?;
        let context = call.ask(&names, &format!("{} {input}", self.definition.name)).await?;
        let context = context.with_extension(Permit::Only(Arc::clone(&self.operations)));
        let script = Script { code: &self.code, shared: &self.shared, input: &input };
        let reply = run(&self.scripts, script, call, context).await?;
        let Some(output) = self.output.clone() else { return Ok(reply) };
        call.workers().run(reply.text().map_or(0, str::len), move || output.check(reply)).await
    }
}
