//! Gathers the faults of a call, so that a model can fix them all in one try.

use indexmap::IndexSet;

use super::unchecked::UNCHECKED;
use crate::{
    CallError, OpenApiError,
    base::{setting::Setting, text::shorten},
    schema::Problem,
};

pub(super) const FIXED: &str = "the server's settings fix this value; leave it out";

pub(super) const MAX_SHOWN: usize = 25;
/// Enough to tell a fault that is found twice. Further ones are only counted.
const MAX_KEPT: usize = 100;

#[derive(Default)]
pub(crate) struct Faults {
    kept: IndexSet<Problem>,
    more: usize,
    /// The settings that would let the call through, unless it has a fault that none waives.
    waived_by: Vec<Setting>,
    is_final: bool,
    /// Whether the caller may give `_unchecked`, and whether some fault would remain even then.
    offers_unchecked: bool,
    fails_unchecked: bool,
    advice: Option<String>,
}

impl Faults {
    /// With `offers_unchecked` the message names `_unchecked`, if that would waive every fault.
    pub(super) fn new(offers_unchecked: bool) -> Self {
        Self { offers_unchecked, ..Self::default() }
    }

    pub fn invalid(&mut self, place: &str, reason: impl Into<String>) {
        let place = shorten(place, 200).into_owned();
        self.add(Problem { place, reason: reason.into(), is_missing: false });
    }

    pub fn missing(&mut self, place: &str, expected: &str) {
        let reason = format!("missing required argument; expected {expected}");
        self.add(Problem { place: place.to_owned(), reason, is_missing: true });
    }

    /// Adds the `first` of `count` faults.
    pub fn extend(&mut self, first: Vec<Problem>, count: usize) {
        self.more += count.saturating_sub(first.len());
        first.into_iter().for_each(|problem| self.add(problem));
    }

    /// Adds faults that would be none with this setting.
    pub(super) fn unless(&mut self, setting: Setting, add: impl FnOnce(&mut Self)) {
        let was_final = self.is_final;
        if setting == Setting::NoValidate {
            self.unless_unchecked(add);
        } else {
            add(self);
        }
        self.is_final = was_final;
        if !self.waived_by.contains(&setting) {
            self.waived_by.push(setting);
        }
    }

    /// Adds faults that would be none with `_unchecked`.
    pub(super) fn unless_unchecked(&mut self, add: impl FnOnce(&mut Self)) {
        let failed = self.fails_unchecked;
        add(self);
        self.fails_unchecked = failed;
    }

    /// Sets a sentence that follows the faults.
    pub(super) fn advise(&mut self, advice: String) {
        self.advice = Some(advice);
    }

    fn add(&mut self, problem: Problem) {
        (self.is_final, self.fails_unchecked) = (true, true);
        if self.kept.len() < MAX_KEPT {
            self.kept.insert(problem);
        } else {
            self.more += 1;
        }
    }

    pub fn count(&self) -> usize {
        self.kept.len() + self.more
    }

    /// An error that names the faults, if there are any.
    pub fn finish(&self) -> Result<(), CallError> {
        let Some(first) = self.kept.first() else { return Ok(()) };
        let shown = self.kept.len().min(MAX_SHOWN);
        let others = self.kept.iter().take(shown).skip(1);
        let mut reasons = first.reason.clone();
        reasons.extend(others.map(|other| format!("\n`{}`: {}", other.place, other.reason)));
        if self.count() > shown {
            reasons += &format!("\nand {} more", self.count() - shown);
        }
        let mut message = format!(
            "Nothing was sent. Fix the arguments and call again:\n`{}`: {reasons}",
            first.place
        );
        message.extend(self.advice.iter().flat_map(|advice| ["\n", advice]));
        let mut ways = Vec::new();
        if self.offers_unchecked && !self.fails_unchecked {
            ways.push(format!("add `{}: true` to the call", UNCHECKED.usage.name));
        }
        if !self.is_final && self.count() == shown {
            let settings: Vec<_> = self.waived_by.iter().map(Setting::to_string).collect();
            ways.push(format!("the user can allow this with {}", settings.join(" and ")));
        }
        if !ways.is_empty() {
            message += &format!("\nIf the document is wrong, {}.", ways.join(", or "));
        }
        let error = if self.kept.iter().all(|problem| problem.is_missing) {
            OpenApiError::MissingParameter(first.place.clone())
        } else {
            OpenApiError::InvalidParameter(first.place.clone(), reasons)
        };
        Err(CallError::new(error, message))
    }
}
