//! Why a subcommand ended early, and the exit status that says so.

use std::{error::Error, fmt::Display, iter, process::ExitCode};

use turbomcp_openapi::OpenApiError;

use super::terminal;

pub type Result<T> = std::result::Result<T, Failure>;

#[derive(Debug, thiserror::Error)]
pub enum Failure {
    /// The command line or the settings are wrong.
    #[error("{0}")]
    Usage(String),
    /// The settings were right, but the work could not be done.
    #[error("{0}")]
    Work(String),
    /// The reader of stdout has seen all it wants, as `head` does.
    #[error("stdout is closed")]
    ClosedPipe,
}

impl Failure {
    pub fn usage(message: impl Display) -> Self {
        Self::Usage(message.to_string())
    }

    pub fn work(message: impl Display) -> Self {
        Self::Work(message.to_string())
    }

    /// The same failure, saying first where it happened.
    pub fn within(self, place: impl Display) -> Self {
        match self {
            Self::Usage(message) => Self::Usage(format!("{place}: {message}")),
            Self::Work(message) => Self::Work(format!("{place}: {message}")),
            Self::ClosedPipe => Self::ClosedPipe,
        }
    }

    /// Tells the user, and gives the exit status.
    pub fn report(self) -> ExitCode {
        let (message, status) = match self {
            Self::Usage(message) => (message, 2),
            Self::Work(message) => (message, 1),
            Self::ClosedPipe => return ExitCode::SUCCESS,
        };
        terminal::error(&message);
        ExitCode::from(status)
    }
}

/// Turns the library's refusal of a setting into a failure that names the flag.
pub fn wrong(flag: &str) -> impl Fn(OpenApiError) -> Failure {
    // The library names the setting in words, as `client certificate`, which the flag repeats.
    let repeats_flag = |name: &str| name.contains(' ') || flag.ends_with(name);
    move |error| match error {
        OpenApiError::InvalidParameter(name, reason) if repeats_flag(&name) => {
            Failure::usage(reason).within(flag)
        }
        other => Failure::usage(other).within(flag),
    }
}

/// An error's message, and its first cause if the message leaves that out.
pub fn with_causes(error: &dyn Error) -> String {
    let message = error.to_string();
    let root = iter::successors(error.source(), |&cause| cause.source()).last();
    match root.map(ToString::to_string).filter(|root| !message.contains(root)) {
        Some(root) => format!("{message}: {root}"),
        None => message,
    }
}

/// `; did you mean ...?` with the closest of `known`, if one is close.
pub fn suggestion<'a>(given: &str, known: impl IntoIterator<Item = &'a str>) -> Option<String> {
    let given = given.to_lowercase();
    let likeness = |name: &'a str| (strsim::jaro_winkler(&given, &name.to_lowercase()), name);
    let (score, name) = known.into_iter().map(likeness).max_by(|a, b| a.0.total_cmp(&b.0))?;
    (score > 0.8).then(|| format!("; did you mean `{name}`?"))
}
