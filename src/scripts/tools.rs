//! The two script tools: how they are listed, and what they check before a script starts.

use std::time::Duration;

use serde_json::{Map, Value, json};

use super::{
    Scripts, limits,
    permit::{Permit, WRITE_TOOL},
    run::{Script, run},
};
use crate::{
    CallError, Reply, Tool, ToolCall, ToolDefinition,
    base::{blocking, text::unknown},
    request::{Faults, as_object},
};

const READ_TOOL: &str = "run_read_script";

const CODE: &str = "code";
const OPERATIONS: &str = "operations";

/// Reads and writes are apart so that a client can approve reads once and ask about writes.
pub struct ScriptTool {
    pub scripts: Scripts,
    pub may_write: bool,
    pub has_folder: bool,
}

impl ScriptTool {
    fn read_definition(&self) -> ToolDefinition {
        let mut description = format!(
            "Do a job of many reads in one step (filter, count, join, wait) and get only its \
             answer. `code` is JavaScript: the body of an async function that returns a small \
             value. `await call(name, args)` takes an operation's name and usual arguments \
             (`_pages`: N joins pages), gives the whole body (JSON and XML parsed), and throws \
             {{status, body}} from 400 up. `await request(name, args)` gives {{status, headers, \
             body, complete}} for any status. Promise.all runs calls in parallel. There are `await \
             sleep(ms)` and console.log, but no fetch or import. Integers past 2^53 arrive as \
             strings. If unsure of a reply's fields, look at one first. Limits: {} s, {} calls.",
            self.scripts.timeout.as_secs_f32(),
            limits::CALLS,
        );
        if self.has_folder {
            description += &format!(
                " Files: `await readFile(name)` gives text (add \"json\" or \"bytes\" for those); \
                 `await writeFile(name, data)` gives the name used. At most {} new files, {} MiB \
                 each.",
                limits::NEW_FILES,
                limits::FILE_BYTES >> 20,
            );
        }
        let schema = schema([(CODE, json!({"type": "string"}))]);
        ToolDefinition::new(READ_TOOL, &description, schema).read_only()
    }

    fn write_definition() -> ToolDefinition {
        let description = format!(
            "Like {READ_TOOL}, but the script may also call the operations named in `operations`, \
             which change things. The result lists the writes sent; a failure does not undo them."
        );
        let names = json!({"type": "array", "items": {"type": "string"}});
        let schema = schema([(CODE, json!({"type": "string"})), (OPERATIONS, names)]);
        ToolDefinition::new(WRITE_TOOL, &description, schema)
    }
}

impl Tool for ScriptTool {
    fn definition(&self) -> ToolDefinition {
        if self.may_write { Self::write_definition() } else { self.read_definition() }
    }

    fn time_limit(&self) -> Option<Duration> {
        Some(self.scripts.timeout.saturating_add(limits::GRACE))
    }

    async fn call(&self, arguments: Value, call: ToolCall<'_>) -> Result<Reply, CallError> {
        let known: &[_] = if self.may_write { &[CODE, OPERATIONS] } else { &[CODE] };
        let weight = blocking::weight(&arguments);
        let Arguments { code, operations } =
            call.workers().run(weight, move || Arguments::read(arguments, known)).await?;
        // A caller who lacks a scope must learn that now: clients sign in again, and then repeat
        // the whole script.
        let mut names = Vec::new();
        for name in &operations {
            let operation = call.check_access(name).await?;
            names.extend((!operation.is_read_only()).then(|| operation.name()));
        }
        let context = call.ask(&names, &code).await?;
        let named = names.into_iter().map(str::to_owned).collect();
        let permit = if self.may_write { Permit::ReadsAnd(named) } else { Permit::Reads };
        run(
            &self.scripts,
            Script { code: &code, shared: &[], input: "" },
            call,
            context.with_extension(permit),
        )
        .await
    }
}

/// An object that needs all these properties.
fn schema<const N: usize>(properties: [(&str, Value); N]) -> Map<String, Value> {
    let required: Value = properties.iter().map(|(name, _)| *name).collect();
    let members = [("properties", Value::from_iter(properties)), ("required", required)];
    members.into_iter().map(|(key, value)| (key.to_owned(), value)).collect()
}

struct Arguments {
    code: String,
    operations: Vec<String>,
}

impl Arguments {
    fn read(arguments: Value, known: &[&str]) -> Result<Self, CallError> {
        let (mut given, mut faults) = (as_object(arguments)?, Faults::default());
        given.retain(|_, value| !value.is_null());
        let code = code(given.swap_remove(CODE), &mut faults);
        let operations = match known.contains(&OPERATIONS) {
            true => operations(given.swap_remove(OPERATIONS), &mut faults),
            false => Vec::new(),
        };
        for name in given.keys() {
            faults.invalid(name, unknown("argument", name, known));
        }
        faults.finish().map(|()| Self { code, operations })
    }
}

fn code(given: Option<Value>, faults: &mut Faults) -> String {
    match given {
        Some(Value::String(code)) if code.len() <= limits::CODE_BYTES => return code,
        Some(Value::String(_)) => {
            faults.invalid(CODE, format!("expected at most {} bytes", limits::CODE_BYTES));
        }
        Some(_) => faults.invalid(CODE, "expected a string of JavaScript"),
        None => faults.missing(CODE, "a string of JavaScript"),
    }
    String::new()
}

fn operations(given: Option<Value>, faults: &mut Faults) -> Vec<String> {
    const EXPECTED: &str = "a list of the names of the operations that write";
    let names: Option<Vec<String>> = match given {
        // Models send a lone name, or the list as JSON in a string.
        Some(Value::String(text)) => serde_json::from_str(&text).ok().or(Some(vec![text])),
        Some(list) => serde_json::from_value(list).ok(),
        None => {
            faults.missing(OPERATIONS, EXPECTED);
            return Vec::new();
        }
    };
    names.filter(|names| names.len() <= limits::OPERATIONS).unwrap_or_else(|| {
        faults.invalid(OPERATIONS, format!("expected {EXPECTED}, at most {}", limits::OPERATIONS));
        Vec::new()
    })
}
