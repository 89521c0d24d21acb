//! What a walk finds: faults, remarks, and the edits that make the value fit.

use std::{borrow::Cow, collections::HashSet};

use serde_json::Value;

const MAX_NAMED: usize = 10;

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

#[derive(Debug)]
pub(super) enum Edit {
    Set(Value),
    /// Takes these fields out of an object.
    Remove(HashSet<String>),
}

#[derive(Debug, Default)]
pub(crate) struct Findings {
    pub problems: Vec<Problem>,
    /// Fields that the schema allows but does not declare, each with the nearest declared name.
    pub(super) undeclared: Vec<(String, Option<String>)>,
    pub(super) read_only: Vec<String>,
    /// Optional fields that were `null`, which their schemas refuse.
    pub(super) left_out: Vec<String>,
    /// Arguments on whose branches the walk gave up.
    pub(super) unchecked: Vec<String>,
    /// The depth of each value that is of another kind altogether: a wrong type or constant.
    pub(super) mismatches: Vec<usize>,
    edits: Vec<(Vec<Step>, Edit)>,
}

impl Findings {
    pub(super) fn fault(&mut self, place: String, reason: String) {
        self.problems.push(Problem { place, reason, is_missing: false });
    }

    pub(super) fn mismatch(&mut self, depth: usize, place: String, reason: String) {
        self.mismatches.push(depth);
        self.fault(place, reason);
    }

    pub(super) fn edit(&mut self, path: Vec<Step>, edit: Edit) {
        self.edits.push((path, edit));
    }

    pub(super) fn edit_count(&self) -> usize {
        self.edits.len()
    }

    pub fn absorb(&mut self, other: Self) {
        self.problems.extend(other.problems);
        self.undeclared.extend(other.undeclared);
        self.read_only.extend(other.read_only);
        self.left_out.extend(other.left_out);
        self.unchecked.extend(other.unchecked);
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
        for (path, edit) in self.edits.iter().skip(first) {
            edit.apply(edited.to_mut(), path.get(depth..).unwrap_or_default());
        }
        edited
    }

    pub(super) fn apply_edits(&mut self, value: &mut Value) {
        for (path, edit) in self.edits.drain(..) {
            edit.apply(value, &path);
        }
    }

    /// Takes out the faults. A missing field's names the undeclared one that may be a slip for it.
    pub fn take_problems(&mut self) -> Vec<Problem> {
        let mut problems = std::mem::take(&mut self.problems);
        for (place, near) in &self.undeclared {
            let (Some((parent, slip)), Some(near)) = (place.rsplit_once('.'), near) else {
                continue;
            };
            let meant = format!("{parent}.{near}");
            if let Some(problem) = problems.iter_mut().find(|p| p.is_missing && p.place == meant) {
                problem.reason += &format!("; is `{slip}` a slip for it?");
            }
        }
        problems
    }

    /// What a caller should know of the way that its arguments were read.
    pub fn notes(&self) -> Vec<String> {
        let quoted = |places: &[String]| places.iter().map(|place| format!("`{place}`")).collect();
        let undeclared = self.undeclared.iter().map(|(place, near)| match near {
            Some(near) => format!("`{place}` (did you mean `{near}`?)"),
            None => format!("`{place}`"),
        });
        let kinds: [(&str, Vec<String>); 4] = [
            ("Sent, though the API does not declare it", undeclared.collect()),
            ("Sent, though the API calls it read-only", quoted(&self.read_only)),
            ("Left out, since it cannot be null", quoted(&self.left_out)),
            ("Too intricate to check in full", quoted(&self.unchecked)),
        ];
        let note = |(lead, mut names): (&str, Vec<String>)| {
            if names.len() > MAX_NAMED {
                let more = names.split_off(MAX_NAMED).len();
                names.push(format!("and {more} more"));
            }
            format!("{lead}: {}.", names.join(", "))
        };
        kinds.into_iter().filter(|(_, names)| !names.is_empty()).map(note).collect()
    }
}

impl Edit {
    fn apply(&self, value: &mut Value, path: &[Step]) {
        let target = path.iter().try_fold(value, |value, step| match step {
            Step::Key(key) => value.get_mut(key),
            Step::Index(index) => value.get_mut(index),
        });
        match (self, target) {
            (Self::Set(new), Some(target)) => target.clone_from(new),
            (Self::Remove(names), Some(Value::Object(members))) => {
                members.retain(|name, _| !names.contains(name))
            }
            _ => {}
        }
    }
}
