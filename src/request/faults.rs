//! Every fault of a call, gathered so that a model can mend them in one try.

use indexmap::IndexSet;

use crate::{
    CallError, OpenApiError,
    schema::{Problem, shorten},
};

const MAX_SHOWN: usize = 25;

#[derive(Default)]
pub(crate) struct Faults(IndexSet<Problem>);

impl Faults {
    pub fn invalid(&mut self, place: &str, reason: impl Into<String>) {
        let place = shorten(place, 200).into_owned();
        self.0.insert(Problem { place, reason: reason.into(), is_missing: false });
    }

    pub fn missing(&mut self, place: &str, expected: &str) {
        let reason = format!("missing required argument; expected {expected}");
        self.0.insert(Problem { place: place.to_owned(), reason, is_missing: true });
    }

    pub fn extend(&mut self, problems: Vec<Problem>) {
        self.0.extend(problems);
    }

    pub fn count(&self) -> usize {
        self.0.len()
    }

    /// An error that names the faults, if there are any.
    pub fn finish(&self) -> Result<(), CallError> {
        let Some(first) = self.0.first() else { return Ok(()) };
        let others = self.0.iter().take(MAX_SHOWN).skip(1);
        let mut reasons = first.reason.clone();
        reasons.extend(others.map(|other| format!("\n`{}`: {}", other.place, other.reason)));
        if self.0.len() > MAX_SHOWN {
            reasons += &format!("\nand {} more", self.0.len() - MAX_SHOWN);
        }
        let message = format!(
            "Nothing was sent. Mend the arguments and call again:\n`{}`: {reasons}",
            first.place
        );
        let error = if self.0.iter().all(|problem| problem.is_missing) {
            OpenApiError::MissingParameter(first.place.clone())
        } else {
            OpenApiError::InvalidParameter(first.place.clone(), reasons)
        };
        Err(CallError::new(error, message))
    }
}
