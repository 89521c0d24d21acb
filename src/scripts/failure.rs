//! The ways in which a script can fail, and their messages.

use std::{io, process::ExitStatus};

use regex::Regex;

use super::{Scripts, limits};
use crate::{
    CallError, OpenApiError,
    base::{mark::cut_text, setting::Setting},
    reply::excerpt,
};

/// The limit on a thrown error's text. A failed call's message fits.
const THROWN_BYTES: usize = 4000;
const LINE_BYTES: usize = 200;
/// A line that has a type annotation, a cast or a type's declaration.
const TYPED: &str = r"\b(const|let|var) \w+ *:|[(,] *\w+\??: *\w+(\[\])? *[,)]|\): *\w| as \w|^\s*(interface|type) \w";

pub enum Failure {
    /// The time ran out before a child could start.
    Busy,
    NotStarted(io::Error),
    Thrown {
        text: Vec<u8>,
        line: Option<usize>,
    },
    Timeout,
    OutOfMemory,
    TooManyCalls,
    /// The child broke the protocol.
    Garbled,
    /// The child exited without a message.
    Ended(Option<ExitStatus>),
}

impl Failure {
    pub fn of_pipe(error: io::Error) -> Self {
        if error.kind() == io::ErrorKind::InvalidData { Self::Garbled } else { Self::Ended(None) }
    }

    pub fn into_error(self, scripts: &Scripts, code: &str) -> CallError {
        let message = self.describe(scripts, code);
        let error = match self {
            Self::Busy | Self::Timeout => {
                OpenApiError::Timeout(scripts.timeout.as_secs_f64().ceil() as u64)
            }
            _ => OpenApiError::ApiError(message.clone()),
        };
        CallError::new(error, message)
    }

    fn describe(&self, scripts: &Scripts, code: &str) -> String {
        let (seconds, setting) = (scripts.timeout.as_secs_f32(), Setting::ScriptTimeout);
        let program = scripts.program.display();
        match self {
            Self::Busy => format!(
                "The script did not start within {seconds} s (the limit is {setting}), since {} \
                 others were running. Try again later.",
                limits::CHILDREN
            ),
            Self::NotStarted(error) => {
                format!("The script did not start, since {program} cannot be run: {error}")
            }
            Self::Thrown { text, line } => describe_thrown(text, *line, code),
            Self::Timeout => format!(
                "The script was stopped after {seconds} s (the limit is {setting}). Do the job in \
                 parts, or make its calls in parallel."
            ),
            Self::OutOfMemory => format!(
                "The script ran out of its {} MB of memory. Keep only what it needs of each reply.",
                limits::MEMORY_BYTES >> 20
            ),
            Self::TooManyCalls => format!(
                "The script was stopped at its limit of {} calls. Do the job in parts, or ask for \
                 larger pages.",
                limits::CALLS
            ),
            Self::Garbled => {
                format!("The script was stopped, since its process ({program}) broke the protocol.")
            }
            Self::Ended(exit) => format!(
                "The script's process ended without an answer{}. It may have run out of memory.",
                exit.map(|exit| format!(" ({exit})")).unwrap_or_default()
            ),
        }
    }
}

fn describe_thrown(text: &[u8], line: Option<usize>, code: &str) -> String {
    let text = cut_text(&String::from_utf8_lossy(text), THROWN_BYTES).into_owned();
    let Some(line) = line else { return format!("The script failed: {text}") };
    // What the code leaves open is noticed only after its last line.
    let lines = code.lines().count().max(1);
    let line = line.clamp(1, lines);
    let source = code.lines().nth(line - 1);
    let is_typed = |line| Regex::new(TYPED).is_ok_and(|it| it.is_match(line));
    let is_typescript = text.starts_with("SyntaxError") && source.is_some_and(is_typed);
    let advice = if is_typescript {
        "\nA script is JavaScript, not TypeScript; drop the types."
    } else {
        ""
    };
    let source = source.filter(|_| lines > 1);
    let source = source.map(|it| format!("\nLine {line}: {}", excerpt(it.trim(), LINE_BYTES)));
    format!("The script failed at line {line}: {text}{}{advice}", source.unwrap_or_default())
}
