//! Runs `search`: prints the operations that an agent's search would find, best first.

use std::num::NonZeroUsize;

use serde_json::{Value, json};
use turbomcp_openapi::ExtractedOperation;

use super::{
    block_on,
    failure::{Failure, Result},
    list,
    load::Loaded,
    logging::{self, LogFormat},
    settings::Source,
    terminal,
};

#[derive(clap::Args)]
#[group(skip)]
pub struct Args {
    /// Show at most this many operations
    #[arg(long, value_name = "N", default_value = "10")]
    limit: NonZeroUsize,
    /// Print JSON
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    source: Source,
    /// Keywords, or a whole request in plain words
    query: Vec<String>,
}

pub fn run(args: Args) -> Result<()> {
    logging::start(LogFormat::Text);
    let (plan, words) = args.source.plan_with(args.query)?;
    let query = words.join(" ");
    if query.trim().is_empty() {
        return Err(Failure::usage("say what to search for, as in `search SPEC create an issue`"));
    }
    let handler = block_on(Loaded::new(&plan))?.handler;
    let hits = handler.search(&query, args.limit.get());
    if args.json {
        let hits: Vec<_> = hits.into_iter().map(list::as_json).collect();
        return terminal::print_json(&json!({ "operations": hits }));
    }
    if hits.is_empty() {
        terminal::note("nothing matches; try other words, or see every operation with `list`");
        return Ok(());
    }
    let rows = hits
        .into_iter()
        .map(|hit| [hit.name().to_owned(), list::route(hit), required(hit), list::summary(hit)]);
    terminal::print(&terminal::table(["NAME", "REQUEST", "ARGUMENTS", "SUMMARY"], rows))
}

fn required(operation: &ExtractedOperation) -> String {
    let names = operation.input_schema().get("required").and_then(Value::as_array);
    let names: Vec<_> = names.into_iter().flatten().filter_map(Value::as_str).collect();
    if names.is_empty() { String::new() } else { format!("needs {}", names.join(", ")) }
}
