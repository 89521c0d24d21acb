//! Runs `call`: calls one operation, and prints the body on stdout and the notes on stderr.

use std::{
    fs,
    io::{self, IsTerminal, Read, Write},
    path::Path,
};

use serde_json::{Map, Value, json};
use turbomcp_openapi::{
    CallContext, CallError, Content, OpenApiError, OpenApiHandler, Reply, Request, decode_text,
    parse_arguments,
};

use super::{
    block_on, drain,
    failure::{Failure, Result},
    load::{self, Loaded},
    logging::{self, LogFormat},
    settings::{Plan, Source, is_url},
    terminal::{self, sanitize},
};

const DRY_RUN: &str = "_dry_run";
const SCRIPT_TOOLS: [&str; 2] = ["run_read_script", "run_write_script"];

#[derive(clap::Args)]
#[group(skip)]
pub struct Args {
    /// Print the request with its secrets masked, and send nothing
    #[arg(long)]
    dry_run: bool,
    #[command(flatten)]
    source: Source,
    /// The operation, as `list` names it, or a resource's openapi:// URI
    name: Option<String>,
    /// Its arguments: a JSON object, `@FILE` to read one, or `-` for stdin. For run_read_script,
    /// the code alone will do
    json: Option<String>,
}

pub fn run(args: Args) -> Result<()> {
    logging::start(LogFormat::Text);
    let (mut plan, words) = args.source.plan_with(args.name.into_iter().chain(args.json))?;
    let (name, mut arguments) = match words.as_slice() {
        [] => return Err(Failure::usage("name the operation to call; `list` shows them")),
        [name] => (name, Map::new().into()),
        [name, json] if json.contains('{') || !Path::new(name).is_file() => {
            (name, arguments(name, json)?)
        }
        _ => return Err(Failure::usage("the config file names the document; leave SPEC out")),
    };
    for api in &mut plan.apis {
        // The budget protects a model's context, and a pipe has none.
        api.settings.max_result_bytes.get_or_insert(0);
        // Whoever types the call has approved it.
        api.settings.ask = None;
    }
    let outcome = block_on(async {
        let loaded = Loaded::new(&plan).await?;
        let (handler, failure) = (&loaded.handler, |failed| failure(failed, &plan, &loaded));
        if args.dry_run {
            match handler.dry_run(name, arguments.clone()) {
                Err(refusal) if is_edit(&refusal, handler, name, &arguments) => {
                    arguments[DRY_RUN] = true.into();
                }
                request => return print_request(&request.map_err(failure)?),
            }
        }
        loaded.verify()?;
        let handler = plan.audit.attach(plan.shared.audit_log.as_deref(), handler.clone())?;
        let call = async |context: &CallContext| {
            let context = &context.clone().with_temporary_downloads();
            let reply = if is_url(name) && words.len() == 1 {
                handler.read_with(name, context).await
            } else {
                handler.call_with(name, arguments, context).await
            };
            reply.map_err(failure)
        };
        drain::run(call, print_reply).await
    });
    outcome.and(plan.audit.flush())
}

/// An edit has no request until its record is read, so its dry run is a call with `_dry_run`. If a
/// parameter has that name, the call would write.
fn is_edit(refusal: &CallError, handler: &OpenApiHandler, name: &str, arguments: &Value) -> bool {
    let parameters = handler.operation_for_call(name, arguments).map(|it| it.parameters());
    matches!(&refusal.error, OpenApiError::InvalidParameter(name, _) if name == "_edit")
        && parameters.is_some_and(|all| all.iter().all(|it| it.argument != DRY_RUN))
}

fn arguments(name: &str, given: &str) -> Result<Value> {
    let text = match given.strip_prefix('@') {
        Some(path) => {
            fs::read(path).and_then(decode_text).map_err(|error| Failure::usage(error).within(path))
        }
        None if given == "-" => read_stdin().map_err(Failure::usage),
        None => Ok(given.to_owned()),
    };
    let text = text.map_err(|failure| failure.within("cannot read the arguments"))?;
    let text = text.trim_start_matches('\u{feff}');
    if text.trim_start().starts_with("```") {
        return Err(Failure::usage(
            "the arguments start with a Markdown code fence; remove the ``` lines",
        ));
    }
    let fault = match parse_arguments(text.as_bytes()) {
        Ok(object @ Value::Object(_)) => return Ok(object),
        _ if SCRIPT_TOOLS.contains(&name) => return Ok(json!({ "code": text })),
        Ok(_) => String::new(),
        Err(error) => format!(" ({error})"),
    };
    Err(Failure::usage(format!(
        "the arguments are not a JSON object{fault}; write them as in '{{\"id\": 7}}', with a \
         request body under \"body\""
    )))
}

fn read_stdin() -> io::Result<String> {
    let mut bytes = Vec::new();
    io::stdin().read_to_end(&mut bytes)?;
    decode_text(bytes)
}

/// A call that was refused before anything was sent is wrong usage.
fn failure(failed: CallError, plan: &Plan, loaded: &Loaded) -> Failure {
    match &failed.error {
        OpenApiError::NoBaseUrl => Failure::usage(load::reason(&failed.error)),
        OpenApiError::OperationNotFound(name) if SCRIPT_TOOLS.contains(&name.as_str()) => {
            let unless = if name == "run_write_script" { ", without --read-only" } else { "" };
            Failure::usage(format!("`{name}` needs --scripts{unless}"))
        }
        OpenApiError::OperationNotFound(name) if plan.toolkit.has_tool(name) => {
            Failure::usage(format!("`{name}` writes, so --read-only leaves it out"))
        }
        OpenApiError::OperationNotFound(name) => {
            let mut skipped = loaded.apis.iter().flat_map(|(_, api)| api.skipped());
            if skipped.any(|operation| operation.name() == name) {
                return Failure::usage(format!(
                    "`{name}` is left out by --include, --exclude, --tag, --read-only or a \
                     route rule, or by --operation or --lock"
                ));
            }
            Failure::usage(format!("{failed}\n`list` and `search` show the operations."))
        }
        OpenApiError::MissingParameter(_) | OpenApiError::InvalidParameter(..) => {
            Failure::usage(failed)
        }
        _ => Failure::work(failed),
    }
}

fn print_request(request: &Request) -> Result<()> {
    let mut head = format!("{} {}\n", request.method, request.url);
    for (name, value) in &request.headers {
        head += &format!("{name}: {}\n", String::from_utf8_lossy(value.as_bytes()));
    }
    terminal::print_bytes(sanitize(&head).as_bytes())?;
    let Some(body) = &request.body else { return Ok(()) };
    terminal::print_bytes(b"\n")?;
    match str::from_utf8(body) {
        Ok(text) => print_text(text),
        Err(_) if io::stdout().is_terminal() => {
            let size = terminal::count(body.len(), "byte");
            let advice = "add `> FILE` to keep them";
            terminal::warning(&format!("{size} of binary data are not shown; {advice}"));
            Ok(())
        }
        Err(_) => terminal::print_bytes(body),
    }
}

fn print_reply(reply: &Reply) -> Result<()> {
    for (position, block) in reply.content.iter().enumerate() {
        match block {
            Content::Text(body) if position == 0 && reply.has_body() => print_text(body)?,
            Content::Text(notes) => notes.lines().for_each(terminal::note),
            Content::Image { data, media_type, .. }
            | Content::Audio { data, media_type, .. }
            | Content::Blob { data, media_type, .. } => print_or_save(data, media_type)?,
            _ => terminal::warning("a part of the reply cannot be printed"),
        }
    }
    if reply.is_unmet() { Err(Failure::work("the wait ran out")) } else { Ok(()) }
}

/// A pipe or a file gets the text as it came; a terminal gets control characters escaped.
fn print_text(text: &str) -> Result<()> {
    if !io::stdout().is_terminal() {
        return terminal::print_bytes(text.as_bytes());
    }
    terminal::print(sanitize(text).trim_end_matches('\n'))
}

/// A terminal cannot show binary data, and a write's reply cannot be had again.
fn print_or_save(data: &[u8], kind: &str) -> Result<()> {
    if !io::stdout().is_terminal() {
        return terminal::print_bytes(data);
    }
    let name = format!("{}-{:016x}", env!("CARGO_PKG_NAME"), fastrand::u64(..));
    let (path, mut options) = (std::env::temp_dir().join(name), fs::OpenOptions::new());
    #[cfg(unix)]
    std::os::unix::fs::OpenOptionsExt::mode(&mut options, 0o600);
    let file = options.write(true).create_new(true).open(&path);
    let saved = file.and_then(|mut file| file.write_all(data));
    saved.map_err(|error| {
        Failure::work(error).within("the call worked, but its reply cannot be saved")
    })?;
    let size = terminal::count(data.len(), "byte");
    terminal::note(&format!("Saved {size} of {kind} to {}", path.display()));
    Ok(())
}
