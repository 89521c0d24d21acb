//! Adds the recommended flags, where the user has neither chosen nor declined it.

use turbomcp_openapi::{Ask, scripts::Scripts};

use super::Client;
use crate::cli::{
    settings::{Plan, Source},
    terminal,
};

/// The recommended flags that the user does not want.
#[derive(clap::Args)]
#[group(skip)]
pub struct Declined {
    /// Do not add `--ask deletes`
    #[arg(long, conflicts_with = "ask")]
    no_ask: bool,
    /// Do not add `--scripts`
    #[arg(long, conflicts_with = "scripts")]
    no_scripts: bool,
}

impl Client {
    /// Whether it shows its user the form of an MCP elicitation.
    fn can_ask(self) -> bool {
        matches!(self, Self::ClaudeCode | Self::Cursor | Self::Vscode | Self::Codex)
    }

    /// Adds the recommended flags to `source`, and returns notes on them. With a config file it
    /// only names the keys, since a flag would override whatever the file says later.
    pub(super) fn add_recommended(
        self,
        declined: &Declined,
        plan: &Plan,
        source: &mut Source,
    ) -> Vec<String> {
        let writing = || plan.apis.iter().map(|api| &api.settings).filter(|it| !it.read_only);
        if !self.can_ask() && writing().any(|settings| settings.ask.is_some()) {
            terminal::warning(
                "this client cannot ask its user, so each call that --ask covers will be refused; \
                 leave --ask out and use the client's own approval of tools, or give --read-only",
            );
        }
        let has_file = source.config.is_some();
        let note = |flag: &str, key: &str, reason: &str, decline: &str| match has_file {
            true => format!("add `{key}` at the top of the config file, so that {reason}"),
            false => format!("added {flag}, so that {reason}; {decline} leaves it out"),
        };
        let mut notes = Vec::new();
        if self.can_ask() && !declined.no_ask && writing().any(|settings| settings.ask.is_none()) {
            let reason = "you approve each call that deletes";
            notes.push(note("--ask deletes", "ask = \"deletes\"", reason, "--no-ask"));
            if !has_file {
                source.settings.ask = Some(Ask::Deletes);
            }
        }
        if Scripts::are_confined() && !declined.no_scripts && !plan.shared.scripts {
            let reason = "a job of many calls takes one step";
            notes.push(note("--scripts", "scripts = true", reason, "--no-scripts"));
            source.settings.scripts = !has_file;
        }
        notes
    }
}
