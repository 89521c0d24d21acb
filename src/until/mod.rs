//! Declares `_until`, which repeats a read until its reply meets a condition. Nothing here does I/O.

mod condition;
mod pace;

use std::{sync::Arc, time::Duration};

pub(crate) use self::{condition::Condition, pace::Pace};
use crate::{
    base::text::words,
    catalog::{Control, ExtractedOperation, Usage},
    schema::Schemas,
};

/// Most clients give up on a call after a minute.
const DEFAULT_SECONDS: u64 = 50;
const MAX_SECONDS: u64 = 600;

const DESCRIPTION: &str = r#"Repeat until each path has one of its values: {"a.b":["done"]}"#;

pub(crate) const UNTIL: Control<Arc<Condition>> = Control {
    usage: Usage::listed("_until", Schemas::OBJECT, DESCRIPTION, reports_state),
    parse: |given| match given.operation.is_read_only() {
        true => Condition::parse(given.value).map(Arc::new),
        false => Err("only a read is repeated; make this call, then wait with a read".to_owned()),
    },
};

/// Beside `_until`, `_wait` is the time for all the reads.
pub(crate) const TIME_LIMIT: Control<TimeLimit> = Control {
    usage: Usage {
        only_beside: Some(UNTIL.usage.name),
        ..Usage::listed("_wait", Schemas::INTEGER, "Seconds for _until (50)", reports_state)
    },
    parse: |given| {
        let seconds = given.number().filter(|it| *it > 0.0 && *it <= MAX_SECONDS as f64);
        let limit = seconds.map(|seconds| TimeLimit(Duration::from_secs_f64(seconds)));
        limit.ok_or_else(|| format!("expected seconds above 0, and at most {MAX_SECONDS}"))
    },
};

#[derive(Clone, Copy)]
pub(crate) struct TimeLimit(pub Duration);

impl Default for TimeLimit {
    fn default() -> Self {
        Self(Duration::from_secs(DEFAULT_SECONDS))
    }
}

/// A guess at whether a read is worth waiting on, by the names of its reply's members.
fn reports_state(operation: &ExtractedOperation) -> bool {
    const SIGNS: [&str; 8] =
        ["status", "state", "phase", "done", "ready", "finished", "completed", "progress"];
    let is_sign = |name: &str| {
        words(name).last().is_some_and(|word| SIGNS.iter().any(|it| it.eq_ignore_ascii_case(word)))
    };
    operation.is_read_only() && operation.response_member_names().any(is_sign)
}
