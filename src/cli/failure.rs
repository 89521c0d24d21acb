//! Describes why a subcommand ended early.

use std::{error::Error, fmt::Display, iter};

use turbomcp_openapi::{OpenApiError, nearest};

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
}

/// Turns the library's refusal of a setting into a failure that names the flag.
pub fn flag_error(flag: &str) -> impl Fn(OpenApiError) -> Failure {
    // The library names the setting in words, as `client certificate`, which the flag repeats.
    let repeats_flag = |name: &str| name.contains(' ') || flag.ends_with(name);
    move |error| match error {
        OpenApiError::InvalidParameter(name, reason) if repeats_flag(&name) => {
            Failure::usage(reason).within(flag)
        }
        other => Failure::usage(other).within(flag),
    }
}

/// Converts the library's error for settings that do not match a document.
pub fn settings_error(error: OpenApiError) -> Failure {
    match error {
        OpenApiError::InvalidParameter(key, reason) => Failure::usage(reason)
            .within(if key == "route" { "[[route]]".to_owned() } else { format!("--{key}") }),
        // A part of the document did not load, which it may at the next try.
        other => Failure::work(other),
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
    nearest(given, known.into_iter()).map(|name| format!("; did you mean `{name}`?"))
}
