//! Keeps `-h` to the flags that most users need. `--help` has all.

use clap::{Arg, Command};

/// The settings that each subcommand's `-h` shows, beside its own flags.
fn common_settings(subcommand: &str) -> &'static [&'static str] {
    match subcommand {
        "serve" => &["auth", "allow-host", "base-url", "read-only", "ask", "scripts", "http"],
        "call" => &["auth", "header", "allow-host", "base-url", "files"],
        "config" => &["auth", "allow-host", "base-url", "read-only", "ask"],
        "login" | "logout" => &["oauth-user", "oauth-issuer", "allow-host"],
        "demo" => &["http"],
        _ => &["auth", "allow-host", "spec-header", "include", "exclude", "tag", "read-only"],
    }
}

/// Moves the common settings under one heading, and hides the other settings from `-h`.
pub fn with_short_help(command: Command) -> Command {
    command.mut_subcommands(|subcommand| {
        let common = common_settings(subcommand.get_name());
        subcommand.mut_args(|arg: Arg| match arg.get_long() {
            Some(name) if common.contains(&name) => arg.help_heading("Common settings"),
            _ => {
                let is_setting = arg.get_help_heading().is_some();
                arg.hide_short_help(is_setting)
            }
        })
    })
}
