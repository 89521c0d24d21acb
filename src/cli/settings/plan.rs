//! Merges the command line and the config file into one list of APIs.

use std::{
    net::SocketAddr,
    path::{Path, PathBuf},
};

use clap::ValueHint;

use super::{
    Group, HttpSettings, ProcessSettings, Settings, file::ConfigFile, table::Scope,
    toolkit::Toolkit, values, variables::Variables,
};
use crate::cli::{
    audit::Audit,
    failure::{Failure, Result},
};

/// What every subcommand that reads a document takes.
#[derive(Clone, clap::Args)]
pub struct Source {
    /// The OpenAPI document's path or URL, or the URL of the API's root or docs page. Left out
    /// when the config file names it
    #[arg(value_name = "SPEC", value_hint = ValueHint::FilePath)]
    pub spec: Option<String>,

    /// Read settings from this TOML file, for one API or several
    #[arg(long, value_name = "FILE")]
    pub config: Option<PathBuf>,

    #[command(flatten)]
    pub settings: Settings,
}

/// Everything that was asked for.
#[derive(Clone, Default)]
pub struct Plan {
    pub apis: Vec<Api>,
    /// The flags over the top of the config file: what belongs to no API in particular.
    pub shared: Settings,
    /// From the config file's `[server]` table.
    pub http: HttpSettings,
    /// From the same table.
    pub process: ProcessSettings,
    /// The environment variables that the config file's values hold.
    pub variables: Variables,
    pub toolkit: Toolkit,
    pub audit: Audit,
}

#[derive(Clone, Default)]
pub struct Api {
    /// Empty for a lone API that has none.
    pub prefix: String,
    pub spec: String,
    pub settings: Settings,
    /// The settings from its own table, if there are several APIs.
    pub(super) own: Option<Settings>,
    /// Whether its lock may be missing, and leaves nothing out.
    pub updates_lock: bool,
    /// See [`Api::use_placeholder_secrets`].
    pub(super) uses_placeholders: bool,
    /// The command line, if its config file gives this API route rules, which no flag can repeat.
    pub(super) routed_by: Option<Source>,
}

impl Api {
    fn new(prefix: &str, spec: String, settings: Settings) -> Self {
        Self { prefix: prefix.to_owned(), spec, settings, ..Self::default() }
    }
}

impl Plan {
    pub fn prefixes(&self) -> Vec<&str> {
        self.apis.iter().map(|api| api.prefix.as_str()).collect()
    }

    /// The default settings, for an API on this machine that serves its own document.
    pub fn for_local_api(address: SocketAddr, document: &str) -> Self {
        let settings = Settings { allow_host: vec![address.to_string()], ..Settings::default() };
        let spec = format!("http://{address}{document}");
        Self { apis: vec![Api::new("", spec, settings)], ..Self::default() }
    }
}

impl Source {
    /// Makes each relative path start from `folder`.
    pub fn anchor_paths(&mut self, folder: &Path) {
        self.spec = self.spec.take().map(|spec| values::anchored_spec(folder, &spec));
        self.config = self.config.take().map(|path| values::anchored(folder, path));
        self.settings.anchor_paths(folder);
    }

    /// The plan of a subcommand that has no words after SPEC.
    pub fn plan(self) -> Result<Plan> {
        let (plan, words) = self.plan_with([])?;
        if words.is_empty() {
            return Ok(plan);
        }
        Err(Failure::usage("the config file names the document already; leave SPEC out"))
    }

    /// The plan, and the subcommand's own words. The parser cannot know whether the first word is
    /// SPEC, as that depends on what the config file holds.
    pub fn plan_with(
        mut self,
        words: impl IntoIterator<Item = String>,
    ) -> Result<(Plan, Vec<String>)> {
        self.settings.refuse_unexpanded_flags()?;
        self.anchor_paths(Path::new(""));
        let mut words = self.spec.into_iter().chain(words);
        let file = self.config.as_deref().map(ConfigFile::read).transpose()?.unwrap_or_default();
        let shared = file.top.clone().overridden_by(&self.settings);
        let mut apis = if file.apis.is_empty() {
            let spec = shared.spec.clone().or_else(|| words.next()).ok_or_else(no_document)?;
            vec![Api::new("", spec, shared.clone())]
        } else {
            prefixed_apis(&file, &self.settings)?
        };
        let is_spec_typed = file.apis.is_empty() && shared.spec.is_none();
        for api in apis.iter_mut().filter(|api| !api.settings.route.is_empty()) {
            let spec = is_spec_typed.then(|| api.spec.clone());
            let (config, settings) = (self.config.clone(), self.settings.clone());
            api.routed_by = Some(Source { spec, config, settings });
        }
        let ConfigFile { http, process, variables, toolkit, .. } = file;
        let audit = Audit::default();
        Ok((Plan { apis, shared, http, process, variables, toolkit, audit }, words.collect()))
    }
}

fn no_document() -> Failure {
    Failure::usage(
        "no document was given; name its path or URL, or give --config a file that has `spec`",
    )
}

fn prefixed_apis(file: &ConfigFile, flags: &Settings) -> Result<Vec<Api>> {
    refuse_unshareable(&file.top, |key| format!("`{key}` at the top of the config file"))?;
    if file.apis.len() > 1 {
        refuse_unshareable(flags, |key| format!("--{key}"))?;
    }
    let merged = file.apis.iter().map(|(prefix, own)| {
        let settings = file.top.clone().overridden_by(own).overridden_by(flags);
        let spec = settings.spec.clone().ok_or_else(no_document)?;
        let own = (file.apis.len() > 1).then(|| own.clone());
        Ok(Api { own, ..Api::new(prefix, spec, settings) })
    });
    merged.collect()
}

fn refuse_unshareable(settings: &Settings, name: impl Fn(&str) -> String) -> Result<()> {
    match settings.entries()?.iter().find(|(key, _)| Settings::scope_of(key) == Some(Scope::OneApi))
    {
        Some((key, _)) => Err(Failure::usage(format!(
            "{} would apply to every API; set `{key}` in the [api.PREFIX] table of the one it \
             is for",
            name(key)
        ))),
        None => Ok(()),
    }
}
