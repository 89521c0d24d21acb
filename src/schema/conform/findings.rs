//! What a walk finds: faults, remarks, and the edits that make the value fit.

use std::borrow::Cow;

use serde_json::Value;

/// One thing that is wrong with the arguments of a call.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub(crate) struct Problem {
    /// The argument, or the field within it: `body.items[0].price`.
    pub place: String,
    pub reason: String,
    pub is_missing: bool,
}

#[derive(Debug, Clone)]
pub(super) enum Step {
    Key(String),
    Index(usize),
}

#[derive(Debug, Default)]
pub(crate) struct Findings {
    pub problems: Vec<Problem>,
    /// Fields that the schema allows but does not declare, each with the nearest declared name.
    pub undeclared: Vec<(String, Option<String>)>,
    /// Optional fields that were `null`, which their schemas refuse.
    pub left_out: Vec<String>,
    /// The places whose value is of another kind altogether: a wrong type, or a wrong constant.
    pub(super) mismatches: Vec<String>,
    /// A new value for each path, or none to remove the field.
    edits: Vec<(Vec<Step>, Option<Value>)>,
}

impl Findings {
    pub(super) fn fault(&mut self, place: String, reason: String) {
        self.problems.push(Problem { place, reason, is_missing: false });
    }

    pub(super) fn mismatch(&mut self, place: String, reason: String) {
        self.wrong_choice(place, reason, true);
    }

    pub(super) fn wrong_choice(&mut self, place: String, reason: String, is_constant: bool) {
        if is_constant {
            self.mismatches.push(place.clone());
        }
        self.fault(place, reason);
    }

    pub(super) fn edit(&mut self, path: Vec<Step>, value: Option<Value>) {
        self.edits.push((path, value));
    }

    pub(super) fn edit_count(&self) -> usize {
        self.edits.len()
    }

    pub(super) fn absorb(&mut self, other: Self) {
        self.problems.extend(other.problems);
        self.undeclared.extend(other.undeclared);
        self.left_out.extend(other.left_out);
        self.mismatches.extend(other.mismatches);
        self.edits.extend(other.edits);
    }

    /// `value`, which lies `depth` steps down, after the edits from the `first` on.
    pub(super) fn edited_since<'v>(
        &self,
        first: usize,
        depth: usize,
        value: &'v Value,
    ) -> Cow<'v, Value> {
        let mut edited = Cow::Borrowed(value);
        for (path, new) in self.edits.iter().skip(first) {
            apply(edited.to_mut(), path.get(depth..).unwrap_or_default(), new.clone());
        }
        edited
    }

    pub(super) fn apply_edits(&mut self, value: &mut Value) {
        for (path, new) in self.edits.drain(..) {
            apply(value, &path, new);
        }
    }
}

fn apply(value: &mut Value, path: &[Step], new: Option<Value>) {
    match (path, new) {
        ([], Some(new)) => *value = new,
        ([Step::Key(key)], None) => drop(value.as_object_mut().and_then(|o| o.shift_remove(key))),
        ([step, rest @ ..], new) => {
            let inner = match step {
                Step::Key(key) => value.get_mut(key),
                Step::Index(index) => value.get_mut(index),
            };
            if let Some(inner) = inner {
                apply(inner, rest, new);
            }
        }
        ([], None) => {}
    }
}
