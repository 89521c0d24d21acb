//! Prints for people. Text from a document or an API passes [`sanitize`] first.

mod download;
mod stderr;
mod table;
mod wrap;

use std::{
    fmt::Write as _,
    io::{self, Write},
};

use anstyle::{AnsiColor, Style};
use console::Term;
use serde::Serialize;

use super::failure::{Failure, Result};
pub use download::Download;
pub use stderr::{FlushOnDrop, Stderr};
pub use table::table;
use wrap::{width_of, wrap};

pub const BOLD: Style = Style::new().bold();
pub const FAINT: Style = Style::new().dimmed();
pub const ERROR: Style = AnsiColor::Red.on_default().bold();
pub const WARNING: Style = AnsiColor::Yellow.on_default().bold();

/// Escapes control and bidirectional characters, except line feeds and tabs. The escapes are
/// JSON's, so JSON keeps its meaning.
pub fn sanitize(text: &str) -> String {
    let mut shown = String::with_capacity(text.len());
    for c in text.replace("\r\n", "\n").chars() {
        let reorders = matches!(c, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}');
        if reorders || (c.is_control() && !matches!(c, '\n' | '\t')) {
            let _ = write!(shown, "\\u{:04x}", u32::from(c));
        } else {
            shown.push(c);
        }
    }
    shown
}

/// [`sanitize`], on one line.
pub fn one_line(text: &str) -> String {
    sanitize(&text.split_whitespace().collect::<Vec<_>>().join(" "))
}

/// `1 tool`, `2 tools`.
pub fn count(number: usize, noun: &str) -> String {
    format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
}

/// Prints a line, with its styles where the terminal and `NO_COLOR` allow them.
pub fn print(styled: &str) -> Result<()> {
    written(anstream::stdout().write_all(format!("{styled}\n").as_bytes()))
}

/// [`print`] for sentences, which are wrapped. Data and snippets must not be.
pub fn print_wrapped(styled: &str) -> Result<()> {
    print(&wrap(styled, width_of(&Term::stdout())))
}

pub fn print_json(value: &impl Serialize) -> Result<()> {
    let json = serde_json::to_string_pretty(value).map_err(Failure::work)?;
    print_bytes((sanitize(&json) + "\n").as_bytes())
}

/// Prints exactly these bytes.
pub fn print_bytes(bytes: &[u8]) -> Result<()> {
    let mut stdout = io::stdout().lock();
    written(stdout.write_all(bytes).and_then(|()| stdout.flush()))
}

fn written(outcome: io::Result<()>) -> Result<()> {
    outcome.map_err(|error| match error.kind() {
        io::ErrorKind::BrokenPipe => Failure::ClosedPipe,
        _ => Failure::work(error).within("cannot write the output"),
    })
}

pub fn error(message: &str) {
    print_labelled(ERROR, "error", message);
}

pub fn warning(message: &str) {
    print_labelled(WARNING, "warning", message);
}

pub fn note(message: &str) {
    print_labelled(BOLD, "note", message);
}

fn print_labelled(style: Style, label: &str, message: &str) {
    let line = format!("{style}{label}:{style:#} {}\n", sanitize(message));
    let _ = Stderr.write_all(wrap(&line, width_of(&Term::stderr())).as_bytes());
}
