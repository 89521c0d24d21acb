//! Runs `config`: prints the snippet that makes a client start `serve` with the given flags,
//! or a skill that runs the other subcommands with them.

mod needs;
mod recommended;
mod skill;
mod snippet;

use std::{collections::BTreeSet, env};

use clap::{
    ValueEnum,
    builder::{NonEmptyStringValueParser, PossibleValue, PossibleValuesParser, TypedValueParser},
};
use turbomcp_openapi::{SchemaProfile, reqwest::Url};

use super::{
    block_on,
    failure::{Failure, Result},
    load::Loaded,
    logging,
    program::{this_program, utf8},
    settings::{Api, Plan, Source, is_url},
    terminal,
};
use recommended::Declined;
use skill::Skill;
pub use snippet::{Client, Launch};

#[derive(clap::Args)]
#[group(skip)]
pub struct Args {
    /// The client whose settings the snippet is for, or `skill` for a SKILL.md
    #[arg(value_parser = audience())]
    client: Audience,
    /// The server's name in the client [default: from the document's title or host]
    #[arg(long, value_parser = NonEmptyStringValueParser::new())]
    name: Option<String>,
    #[command(flatten)]
    declined: Declined,
    #[command(flatten)]
    source: Source,
}

#[derive(Clone, Copy)]
enum Audience {
    Client(Client),
    /// An agent that has a shell.
    Shell,
}

fn audience() -> impl TypedValueParser<Value = Audience> {
    let clients = Client::value_variants().iter().filter_map(Client::to_possible_value);
    PossibleValuesParser::new(clients.chain([PossibleValue::new("skill")]))
        .map(|name| Client::from_str(&name, false).map_or(Audience::Shell, Audience::Client))
}

pub fn run(Args { client, name, declined, mut source }: Args) -> Result<()> {
    logging::start_for_loader();
    let Audience::Client(client) = client else { return print_skill(name, source) };
    let added = client.add_recommended(&declined, &source.clone().plan()?, &mut source);
    let plan = prepare(client, &mut source)?;
    let mut variables = variables(&plan)?;
    let loaded = trial_load(plan.clone())?;
    let name = name.unwrap_or_else(|| server_name(loaded.as_ref(), &source));
    if plan.apis.iter().all(|api| api.settings.max_name_length.is_none()) {
        let handler = loaded.as_ref().map(|loaded| &loaded.handler);
        source.settings.max_name_length = client.name_length(&name, handler);
    }

    source.settings.locate_programs();
    let mut launch = Launch::new(name, [this_program()?, serve_args(&source)?].concat());
    launch.programs.extend(plan.apis.iter().flat_map(|api| api.settings.programs()));
    variables.extend(client.proxy_variables(&plan));
    launch.variables = variables;
    terminal::print(&terminal::sanitize(&client.snippet(&launch)?))?;
    added.iter().for_each(|note| terminal::note(note));
    advise(client, &launch, &plan)
}

fn print_skill(name: Option<String>, mut source: Source) -> Result<()> {
    make_portable(&mut source)?;
    let mut plan = source.clone().plan()?;
    if plan.apis.iter().any(|api| api.settings.ask.is_some()) {
        terminal::warning(
            "`call` asks nobody, whatever --ask says; the agent's own approval applies",
        );
    }
    let variables = variables(&plan)?;
    plan.apis.iter_mut().for_each(Api::use_placeholder_secrets);
    let loaded = block_on(Loaded::new(&plan))?;
    let name = name.unwrap_or_else(|| server_name(Some(&loaded), &source));
    let skill = Skill {
        name: &name,
        handler: &loaded.handler,
        program: this_program()?,
        arguments: serve_args(&source)?.split_off(1),
        has_result_budget: plan.apis.iter().any(|api| api.settings.max_result_bytes.is_some()),
        variables,
    };
    terminal::print(&terminal::sanitize(&skill.write()?))?;
    terminal::note(&format!("save this as {name}/SKILL.md in your agent's folder of skills"));
    Ok(())
}

/// Rewrites `source` to work from any folder, and to hold no secret.
fn make_portable(source: &mut Source) -> Result<()> {
    source.anchor_paths(&env::current_dir().map_err(Failure::work)?);
    for (header, variable) in source.settings.move_secrets_to_variables() {
        terminal::note(&format!("the value of `{header}` is left out; {variable} must hold it"));
    }
    Ok(())
}

/// Rewrites `source` as the client must give it, and gives its plan.
fn prepare(client: Client, source: &mut Source) -> Result<Plan> {
    make_portable(source)?;
    if client.expands_arguments() {
        source.settings.escape_variables();
    }
    let plan = source.clone().plan()?;
    if plan.http.http.is_some() {
        return Err(Failure::usage(
            "the config file sets `http`, so a client does not start this server; run `serve` \
             yourself, and give the client the URL that it prints",
        ));
    }
    let settings = || plan.apis.iter().map(|api| &api.settings);
    if settings().any(|it| !it.login_schemes().is_empty())
        && settings().all(|it| it.token_store.is_none())
    {
        source.settings.pin_token_store();
    }
    if client == Client::Gemini && settings().all(|it| it.schemas.is_none()) {
        source.settings.schemas = Some(SchemaProfile::Basic);
    }
    source.clone().plan()
}

fn advise(client: Client, launch: &Launch, plan: &Plan) -> Result<()> {
    terminal::note(&format!("merge this into {}", client.settings_file()));
    if !launch.variables.is_empty() {
        terminal::note(&client.advice_on(&Vec::from_iter(launch.variables.clone()).join(", ")));
    }
    if let Some(word) = launch.line.iter().find(|word| client.may_expand(word)) {
        terminal::warning(&format!(
            "the client may take the `$` in `{word}` for a variable; move that setting to a config file"
        ));
    }
    for api in plan.apis.iter().filter(|api| !api.settings.login_schemes().is_empty()) {
        terminal::note(&format!("sign in once with: {}", api.login_command()?));
    }
    Ok(())
}

fn variables(plan: &Plan) -> Result<BTreeSet<String>> {
    let mut variables = plan.variables.clone();
    for api in &plan.apis {
        let mut settings = api.settings.clone();
        settings.spec = Some(api.spec.clone());
        settings.refuse_written_secrets()?;
        variables.extend(settings.variables()?);
    }
    Ok(variables)
}

/// Loads as `serve` will, since a client shows little of why a server did not start. A document at
/// a URL that does not load is only a warning: its server may not be up yet.
fn trial_load(mut plan: Plan) -> Result<Option<Loaded>> {
    plan.apis.iter_mut().for_each(Api::use_placeholder_secrets);
    block_on(async {
        let failure = match Loaded::new(&plan).await {
            Ok(loaded) => {
                if let Err(refusal) = loaded.verify() {
                    terminal::warning(&format!("this server will refuse to start: {refusal}"));
                }
                return Ok(Some(loaded));
            }
            Err(failure) => failure,
        };
        for api in plan.apis.iter().filter(|api| is_url(&api.spec)) {
            // A wrong setting may be the document's host, or something that has nothing to do with it.
            if matches!(failure, Failure::Work(_)) || api.document().await.is_err() {
                terminal::warning(&format!(
                    "the document does not load now, so the settings are unchecked: {failure}"
                ));
                return Ok(None);
            }
        }
        Err(failure)
    })
}

/// Lower-case words joined by `-`, which every client accepts. Clients put it before each tool's
/// name, so it is kept short.
fn server_name(loaded: Option<&Loaded>, source: &Source) -> String {
    let title = loaded
        .filter(|it| it.apis.len() == 1 || it.is_named)
        .map(|it| it.handler.title().to_owned());
    let host = || Some(Url::parse(source.spec.as_ref()?).ok()?.domain()?.to_owned());
    let file = || Some(source.config.as_ref()?.file_stem()?.to_string_lossy().into_owned());
    let text = title.or_else(host).or_else(file).unwrap_or_default().to_lowercase();
    let words = text.split(|c: char| !c.is_ascii_alphanumeric());
    let words = words.filter(|word| word.len() > 1 && !["api", "rest"].contains(word));
    let name = words.take(2).collect::<Vec<_>>().join("-");
    if name.is_empty() { "openapi".to_owned() } else { name }
}

fn serve_args(source: &Source) -> Result<Vec<String>> {
    let mut args = vec!["serve".to_owned()];
    args.extend(source.spec.clone());
    if let Some(path) = &source.config {
        args.extend(["--config".to_owned(), utf8(path)?]);
    }
    args.extend(source.settings.to_flags()?);
    Ok(args)
}
