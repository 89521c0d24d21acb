//! Runs `search`: prints the operations that an agent's search would find, or the groups.

use std::num::NonZeroUsize;

use serde_json::json;
use turbomcp_openapi::{OpenApiError, OpenApiHandler};

use super::{
    block_on,
    failure::{Failure, Result},
    list,
    load::Loaded,
    logging::{self, LogFormat},
    settings::Source,
    terminal,
    toolkit::{Toolkit, needs, required},
};

const DEFAULT_LIMIT: usize = 10;

#[derive(clap::Args)]
#[group(skip)]
pub struct Args {
    /// Show at most this many operations [default: 10, or without a query the whole group]
    #[arg(long, value_name = "N")]
    limit: Option<NonZeroUsize>,
    /// Keep to one group: a tag, or without tags a leading path segment
    #[arg(long, value_name = "NAME")]
    group: Option<String>,
    /// Print JSON
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    source: Source,
    /// Keywords, or a whole request in plain words. Without any, the groups are shown
    query: Vec<String>,
}

pub fn run(args: Args) -> Result<()> {
    logging::start(LogFormat::Text);
    let (plan, words) = args.source.plan_with(args.query)?;
    let query = words.join(" ");
    let handler = block_on(Loaded::new(&plan))?.handler;
    let has_query = !query.trim().is_empty();
    let default_limit = if has_query { DEFAULT_LIMIT } else { usize::MAX };
    let limit = args.limit.map_or(default_limit, NonZeroUsize::get);
    let (mut saved, mut tools) = (Toolkit::of(&handler).saved_tools, Vec::new());
    for tool in handler.search_saved_tools(&query).iter().filter(|_| args.group.is_none()) {
        tools.extend(saved.extract_if(.., |it| it.name == tool.name));
    }
    let hits = match args.group {
        Some(group) => handler.search_group(&group, &query, limit).map_err(unknown_group)?,
        None if has_query => handler.search(&query, limit),
        None => return print_groups(&handler, args.json),
    };
    if args.json {
        let hits: Vec<_> = hits.into_iter().map(list::as_json).collect();
        let mut answer = json!({ "operations": hits });
        if !tools.is_empty() {
            answer["saved_tools"] = json!(tools);
        }
        return terminal::print_json(&answer);
    }
    if hits.is_empty() && tools.is_empty() {
        terminal::note("nothing matches; try other words, or see every operation with `list`");
        return Ok(());
    }
    let rows = hits.into_iter().map(|hit| {
        let needs = needs(&required(hit.input_schema()));
        [hit.name().to_owned(), list::route(hit), needs, list::summary(hit)]
    });
    let rows = tools.iter().map(|tool| tool.as_hit()).chain(rows);
    terminal::print(&terminal::table(["NAME", "REQUEST", "ARGUMENTS", "SUMMARY"], rows))
}

fn print_groups(handler: &OpenApiHandler, as_json: bool) -> Result<()> {
    if as_json {
        return terminal::print_json(&json!({ "tags": list::groups_as_json(handler) }));
    }
    terminal::print(&list::groups_table(&handler.groups()))?;
    terminal::note("say what to search for, as in `search SPEC create an issue`, or give --group");
    Ok(())
}

fn unknown_group(error: OpenApiError) -> Failure {
    match error {
        OpenApiError::InvalidParameter(_, reason) => Failure::usage(format!("--group: {reason}")),
        other => Failure::work(other),
    }
}
