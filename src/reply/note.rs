//! What a caller should know about a response, beside its body.

use std::{fmt, time::Duration};

use http::Method;
use serde_json::Value;

use super::excerpt;
use crate::base::{mark::MASK, setting::Setting};

pub(crate) const SET_PAGING: &str = "`paging` on a route can tell the server how this API pages.";

/// A fact about an [`ApiResponse`](crate::ApiResponse). Its `Display` is a sentence for a model,
/// and holds no secret.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub enum Note {
    /// How an argument was read, where that may surprise.
    Argument(String),
    /// A write was redirected, and this is the response from where it led.
    #[non_exhaustive]
    Redirected {
        /// The status of the redirect.
        status: u16,
        /// The method before it.
        from: Method,
        /// The method after it.
        to: Method,
        /// The path that it led to.
        path: String,
    },
    /// The response is a redirect that was not followed, because of what it does, such as
    /// `leads to an operation that deletes`.
    RedirectNotFollowed(&'static str),
    /// A gateway answered a write, so the API may have carried it out.
    OutcomeUnknown,
    /// A write was answered with a redirect, and it is the GET that followed which failed.
    ReadAfterWriteFailed,
    /// The API asks to wait this long before the next try.
    RetryAfter(Duration),
    /// Which credential was sent or is missing, and how to give it.
    Credential(String),
    /// The body held a secret, which was replaced.
    #[non_exhaustive]
    SecretHidden {
        /// Whether the body is binary data, which the replacement may have broken.
        is_binary: bool,
    },
    /// The reply had not ended, and the body holds its whole events or lines so far.
    #[non_exhaustive]
    StillOpen {
        /// When reading stopped, and by which limit.
        when: String,
        /// The length of the unfinished event or line that was left out.
        unfinished_bytes: usize,
    },
    /// The length of the whole list, of which the body is a part.
    TotalCount(u64),
    /// How many pages were read, and whether more remain.
    Pages(Pages),
    /// The response is the request as text, which was not sent.
    DryRun,
    /// The time for `_until` ran out, and this is the last reply. It says what that has instead.
    ConditionNotMet(String),
    /// The call has `_fields`, but the reply is not JSON.
    FieldsNotApplied,
    /// Anything else, such as an interceptor's own words.
    Other(String),
}

/// A note that no caller needs to match on. It becomes a [`Note::Other`].
pub(crate) enum Notice<'a> {
    /// A read was redirected to a GET, which drops its body.
    ReadRedirected {
        status: u16,
        from: Method,
        to: Method,
        path: String,
    },
    /// The base URL lacks this base path of the document.
    BasePathMissing(&'a str),
    BaseUrlMayLackPath,
    MayBeSignInPage,
    /// This member of a write's reply is `false`.
    FailureFlag(&'a str),
    TotalChanged,
    XmlPagesJoined,
    /// The paths at which a later page's value replaced an earlier one's.
    LastPageWins(&'a [String]),
    /// The paths at which the pages had long values that differ.
    ValuePerPage(&'a [String]),
    OneItemPerPage,
}

/// How far a call read a list that has pages.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub struct Pages {
    /// The pages that the body holds.
    pub read: u32,
    /// The arguments to add to the call for the next page, as an object, if arguments can reach it.
    pub next_arguments: Option<Value>,
    pub(crate) asked: u32,
    pub(crate) stop: Stop,
    /// Whether the only sign of a next page is that the last one was full.
    pub(crate) is_guess: bool,
    /// False when a real parameter has taken the name `_pages`.
    pub(crate) offers_pages: bool,
    pub(crate) offset: Option<Offset>,
    /// Whether the next page begins after items that the caller was not shown.
    pub(crate) is_cut: bool,
}

/// How an argument can point at any item of a list.
#[derive(Debug, Clone, PartialEq)]
pub(crate) struct Offset {
    /// The path of the list in the body.
    pub list: String,
    /// The path of the offset in the arguments.
    pub argument: Vec<String>,
    /// Its value for the first item.
    pub first: u64,
}

/// Why no further page was read.
#[derive(Debug, Clone, PartialEq)]
pub(crate) enum Stop {
    End,
    Count,
    /// Past this many bytes.
    Size(usize),
    Failure(String),
    CannotFollow(String),
    /// There may be more, but for this reason a request for it could skip or repeat items.
    Doubt(String),
    /// Only reads are repeated.
    Write,
    /// The same, for a POST that has paging inputs and whose name suggests a read.
    LikelyRead,
}

impl Pages {
    /// Whether the list goes on, or may, after the pages that were read.
    pub fn has_more(&self) -> bool {
        self.stop != Stop::End
    }

    /// Changes the advice so that it skips nothing. `shown` gives how many items of an array are
    /// left, if the budget dropped the others.
    pub(crate) fn allow_for_cut(&mut self, shown: impl Fn(&str) -> Option<usize>) {
        let mut point_at_cut = || {
            let Offset { list, argument, first } = self.offset.as_ref()?;
            let next = first.saturating_add(shown(list).filter(|it| *it > 0)? as u64);
            let arguments = self.next_arguments.as_mut()?;
            let value = argument.iter().try_fold(arguments, |it, name| it.get_mut(name))?;
            *value = if value.is_string() { next.to_string().into() } else { next.into() };
            Some(())
        };
        self.is_cut = point_at_cut().is_none();
    }
}

impl fmt::Display for Note {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Argument(text)
            | Self::Credential(text)
            | Self::ConditionNotMet(text)
            | Self::Other(text) => f.write_str(text),
            Self::Redirected { status, from, to, path } if from == to => {
                write!(f, "The API redirected the {from} to {path} ({status}).")
            }
            Self::Redirected { status, from, to, path } => {
                let doubt = if *status == 301 { " The write may not have happened." } else { "" };
                write!(
                    f,
                    "The API answered the {from} with {status}; this is the reply to {to} {path}.{doubt}"
                )
            }
            Self::RedirectNotFollowed(why) => {
                write!(f, "The redirect was not followed, since it {why}.")
            }
            Self::OutcomeUnknown => f.write_str(
                "The outcome is unknown: the API may have carried out the request. Check before \
                 you send it again.",
            ),
            Self::ReadAfterWriteFailed => f.write_str(
                "It is the GET that failed. The write before it may well have been carried out, so \
                 check before you send it again.",
            ),
            Self::RetryAfter(wait) => write!(
                f,
                "The API asks to wait {} s before the next try (Retry-After).",
                wait.as_secs_f64().ceil()
            ),
            Self::SecretHidden { is_binary } => {
                let harm = if *is_binary { " As a file, it may no longer open." } else { "" };
                write!(f, "{MASK} stands where the reply held a secret.{harm}")
            }
            Self::StillOpen { when, unfinished_bytes } => {
                write!(f, "The reply was still open {when}. This is what came until then")?;
                match unfinished_bytes {
                    0 => f.write_str("."),
                    bytes => write!(f, ", less {bytes} bytes of a partial event or line."),
                }
            }
            Self::FieldsNotApplied => {
                f.write_str("`_fields` was not applied: the reply is not JSON.")
            }
            Self::DryRun => f.write_str("This was a dry run: nothing was sent."),
            Self::TotalCount(total) => write!(f, "Total count: {total}."),
            Self::Pages(pages) => pages.fmt(f),
        }
    }
}

impl From<Notice<'_>> for Note {
    fn from(notice: Notice<'_>) -> Self {
        Self::Other(match notice {
            Notice::ReadRedirected { status, from, to, path } => format!(
                "The API answered the {from} with {status}; this is the reply to {to} {path}, \
                 which had no body."
            ),
            Notice::BaseUrlMayLackPath => format!(
                "The document names no base path. If other calls get a 404 too, the API may be \
                 under one, such as /api; give it in {}.",
                Setting::BaseUrl
            ),
            Notice::BasePathMissing(path) => format!(
                "The document's base path is {}, which {} lacks. If other calls get a 404 too, add \
                 it there.",
                excerpt(path, 200),
                Setting::BaseUrl
            ),
            Notice::MayBeSignInPage => {
                "The redirect led to a web page, which may be a sign-in page.".into()
            }
            Notice::FailureFlag(flag) => format!(
                "The reply's `{flag}` is false. If that does not mean a refusal here, the write \
                 was carried out, so check before you send it again."
            ),
            Notice::TotalChanged => {
                "The total changed between pages, so an item may be missing or repeated.".into()
            }
            Notice::XmlPagesJoined => "The root holds the elements of each page in turn.".into(),
            Notice::LastPageWins(paths) => {
                let paths = excerpt(&paths.join("`, `"), 400);
                format!("Of `{paths}`, only the last page's value is shown.")
            }
            Notice::ValuePerPage(paths) => {
                let paths = excerpt(&paths.join("`, `"), 400);
                format!("Of `{paths}`, an array gives each page's value.")
            }
            Notice::OneItemPerPage => "Each item of the array is one page.".into(),
        })
    }
}

impl fmt::Display for Pages {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.read {
            _ if self.asked <= 1 => {}
            1 => f.write_str("Read 1 page. ")?,
            read => write!(f, "Read {read} pages. ")?,
        }
        match &self.stop {
            Stop::End if self.read == 1 => f.write_str("It names no next one."),
            Stop::End => f.write_str("The last names no next one."),
            Stop::Count if self.is_guess => f.write_str("More pages may remain."),
            Stop::Doubt(why) => write!(f, "More pages may remain: {why}. {SET_PAGING}"),
            Stop::Count => f.write_str("More pages remain."),
            Stop::Size(bytes) => {
                write!(f, "More pages remain, past the {} MiB that one call reads.", bytes >> 20)
            }
            Stop::Failure(why) => {
                write!(f, "The result is incomplete: page {} failed ({why}).", self.read + 1)
            }
            Stop::CannotFollow(why) => {
                write!(f, "More pages remain, which `_pages` cannot follow: {why}")
            }
            Stop::Write => {
                f.write_str("More pages remain. The reply without `_fields` tells how to go on.")
            }
            Stop::LikelyRead => write!(
                f,
                "More pages may remain. This POST counts as a write, so set its paging arguments \
                 yourself. If it only reads, the user can turn on `_pages` with {}.",
                Setting::Reads
            ),
        }?;
        if self.is_cut && !matches!(self.stop, Stop::End | Stop::Write) {
            f.write_str(
                " First get the rest of what was cut, since the next page begins after it.",
            )?;
        }
        if let Some(arguments) = &self.next_arguments {
            write!(f, " For the next, add {arguments}.")?;
        }
        f.write_str(match self.asked {
            _ if !self.offers_pages || self.stop != Stop::Count => "",
            0 | 1 => " `_pages: N` reads and joins N pages.",
            _ if self.next_arguments.is_none() => " A larger `_pages` reads more.",
            _ => "",
        })
    }
}
