//! Runs `config`: prints the snippet that makes a client start `serve` with the given flags.

mod snippet;

use std::{collections::BTreeSet, env, path::Path};

use clap::builder::NonEmptyStringValueParser;
use turbomcp_openapi::reqwest::Url;

use super::{
    block_on,
    failure::{Failure, Result},
    load::Loaded,
    settings::{Plan, Source, is_url},
    terminal,
};
pub use snippet::{Client, Launch};

#[derive(clap::Args)]
#[group(skip)]
pub struct Args {
    /// The client whose settings the snippet is for
    client: Client,
    /// The server's name in the client [default: from the document's title or host]
    #[arg(long, value_parser = NonEmptyStringValueParser::new())]
    name: Option<String>,
    #[command(flatten)]
    source: Source,
}

pub fn run(Args { client, name, mut source }: Args) -> Result<()> {
    // A client starts its servers in a folder of its own choosing.
    let here = env::current_dir().map_err(Failure::work)?;
    source.anchor_paths(&here);
    for (header, variable) in source.settings.move_secrets_to_variables() {
        terminal::note(&format!("the value of `{header}` is left out; {variable} must hold it"));
    }
    if client.expands_arguments() {
        source.settings.shield_variables();
    }
    let plan = source.clone().plan()?;
    if plan.http.http.is_some() {
        return Err(Failure::usage(
            "the config file sets `http`, so a client does not start this server; run `serve` \
             yourself, and give the client the URL that it prints",
        ));
    }
    let variables = variables(&plan)?;
    let title = rehearse(plan)?;
    let name = name.unwrap_or_else(|| server_name(title, &source));
    let launch = Launch { name, command: this_program()?, args: serve_args(&source)?, variables };

    terminal::print(&terminal::inert(&client.snippet(&launch)?))?;
    terminal::note(&format!("merge this into {}", client.settings_file()));
    if !launch.variables.is_empty() {
        terminal::note(&client.advice_on(&Vec::from_iter(launch.variables).join(", ")));
    }
    Ok(())
}

pub fn this_program() -> Result<String> {
    utf8(&env::current_exe().map_err(Failure::work)?)
}

fn variables(plan: &Plan) -> Result<BTreeSet<String>> {
    let mut variables = BTreeSet::new();
    for api in &plan.apis {
        let mut settings = api.settings.clone();
        settings.spec = Some(api.spec.clone());
        settings.refuse_written_secrets()?;
        variables.extend(settings.variables()?);
    }
    Ok(variables)
}

/// Loads as `serve` will, since a client shows little of why a server did not start. Gives the
/// title of a lone API. A document at a URL is not fetched: its server may not be up yet.
fn rehearse(mut plan: Plan) -> Result<Option<String>> {
    if plan.apis.iter().any(|api| is_url(&api.spec)) {
        return Ok(None);
    }
    for api in &mut plan.apis {
        api.rehearse();
    }
    let loaded = block_on(Loaded::new(&plan))?;
    if let Err(refusal) = loaded.verify() {
        terminal::warning(&format!("this server will refuse to start: {refusal}"));
    }
    Ok((loaded.apis.len() == 1).then(|| loaded.handler.title().to_owned()))
}

/// Lower-case words joined by `-`, which every client accepts. Clients put it before each tool's
/// name, so it is kept short.
fn server_name(title: Option<String>, source: &Source) -> String {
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

fn utf8(path: &Path) -> Result<String> {
    let refusal = || format!("a client's settings cannot hold {}: it is not UTF-8", path.display());
    path.to_str().map(str::to_owned).ok_or_else(|| Failure::work(refusal()))
}
