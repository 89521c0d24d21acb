//! Collects what a walk finds: faults, remarks, and the edits that make the value fit.

use std::{collections::HashSet, rc::Rc};

use serde_json::Value;

use super::KEY_BYTES;
use crate::{base::text::shorten, schema::Alphabet};

const MAX_NAMED: usize = 10;
/// A message shows fewer. Further ones are only counted.
pub(super) const MAX_KEPT: usize = 100;

/// One thing that is wrong with the arguments of a call.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub(crate) struct Problem {
    /// The argument, or the field within it: `body.items[0].price`.
    pub place: String,
    pub reason: String,
    pub is_missing: bool,
}

/// The first few of a kind of finding, and how many there are in all.
#[derive(Debug)]
pub(crate) struct Sample<T> {
    pub kept: Vec<T>,
    pub count: usize,
}

impl<T> Default for Sample<T> {
    fn default() -> Self {
        Self { kept: Vec::new(), count: 0 }
    }
}

impl<T> Sample<T> {
    pub fn is_empty(&self) -> bool {
        self.count == 0
    }

    pub(super) fn is_full(&self) -> bool {
        self.kept.len() >= MAX_KEPT
    }

    pub(super) fn add(&mut self, make: impl FnOnce() -> T) {
        self.count += 1;
        if !self.is_full() {
            self.kept.push(make());
        }
    }

    fn absorb(&mut self, other: Self) {
        if !other.is_empty() {
            self.count += other.count;
            self.kept.extend(other.kept.into_iter().take(MAX_KEPT - self.kept.len()));
        }
    }

    fn note(&self, lead: &str, show: impl Fn(&T) -> String) -> Option<String> {
        if self.is_empty() {
            return None;
        }
        let mut names: Vec<_> = self.kept.iter().take(MAX_NAMED).map(show).collect();
        if self.count > MAX_NAMED {
            names.push(format!("and {} more", self.count - MAX_NAMED));
        }
        Some(format!("{lead}: {}.", names.join(", ")))
    }
}

#[derive(Debug, Default)]
pub(crate) struct Findings {
    pub problems: Sample<Problem>,
    /// Fields that the schema allows but does not declare, each with the nearest declared name.
    pub undeclared: Sample<(String, Option<String>)>,
    pub(super) read_only: Sample<String>,
    /// Optional fields that were `null`, which their schemas refuse.
    pub(super) left_out: Sample<String>,
    /// Optional fields that were `""`, which their schemas refuse.
    pub(super) blank: Sample<String>,
    /// Arguments of which a part was left for the API to check.
    pub(super) unchecked: Sample<String>,
    /// How many objects or lists became JSON text, since their schemas take only strings.
    pub made_json: usize,
    /// How many values are of another kind altogether: a wrong type or constant.
    pub(super) mismatches: usize,
    pub(super) shallowest_mismatch: Option<usize>,
    /// After the walk, only those that mark a file.
    pub(super) edits: Vec<Edit>,
    /// With those that are nested in `edits`.
    pub(super) edit_count: usize,
}

impl Findings {
    /// `describe` gives the place and the reason.
    pub fn fault(&mut self, describe: impl FnOnce() -> (String, String)) {
        self.problems.add(|| {
            let (place, reason) = describe();
            Problem { place, reason, is_missing: false }
        });
    }

    pub(super) fn mismatch(&mut self, depth: usize, describe: impl FnOnce() -> (String, String)) {
        self.mismatches += 1;
        self.shallowest_mismatch = self.shallowest_mismatch.into_iter().chain([depth]).min();
        self.fault(describe);
    }

    pub(super) fn edit(&mut self, edit: Edit) {
        self.edit_count += 1;
        self.edits.push(edit);
    }

    /// How many findings have been given a message.
    pub(super) fn message_count(&self) -> usize {
        let remarks = self.undeclared.kept.len() + self.read_only.kept.len();
        self.problems.kept.len() + self.left_out.kept.len() + self.blank.kept.len() + remarks
    }

    pub fn absorb(&mut self, other: Self) {
        self.problems.absorb(other.problems);
        self.undeclared.absorb(other.undeclared);
        self.read_only.absorb(other.read_only);
        self.left_out.absorb(other.left_out);
        self.blank.absorb(other.blank);
        self.unchecked.absorb(other.unchecked);
        self.made_json += other.made_json;
        self.mismatches += other.mismatches;
        self.shallowest_mismatch =
            self.shallowest_mismatch.into_iter().chain(other.shallowest_mismatch).min();
        self.edits.extend(other.edits);
        self.edit_count += other.edit_count;
    }

    /// Whether the value as a whole is of a kind that the schema does not take.
    pub fn is_other_kind(&self) -> bool {
        self.shallowest_mismatch == Some(0)
    }

    /// Whether a file was given for a string of base64.
    pub fn has_files(&self) -> bool {
        !self.edits.is_empty()
    }

    /// Replaces each such file in `value`, whose place is `name`, by what `encode` makes of it.
    pub fn encode_files(&mut self, name: &str, value: &mut Value, encode: Encode) {
        let mut place = name.to_owned();
        self.edits.drain(..).for_each(|edit| edit.encode_files(&mut place, value, encode));
    }

    /// Drops the faults at a place that is reported in another way.
    pub fn forget(&mut self, place: &str) {
        let before = self.problems.kept.len();
        self.problems.kept.retain(|problem| problem.place != place);
        self.problems.count -= before - self.problems.kept.len();
    }

    /// Takes out the faults. A missing field's names the undeclared one that may be a typo for it.
    pub fn take_problems(&mut self) -> Sample<Problem> {
        let mut problems = std::mem::take(&mut self.problems);
        for (place, near) in &self.undeclared.kept {
            let (Some((parent, typo)), Some(near)) = (place.rsplit_once('.'), near) else {
                continue;
            };
            let meant = format!("{parent}.{near}");
            let is_meant = |problem: &&mut Problem| problem.is_missing && problem.place == meant;
            if let Some(problem) = problems.kept.iter_mut().find(is_meant) {
                problem.reason += &format!("; is `{typo}` a typo for it?");
            }
        }
        problems
    }

    /// What a caller should know of the way that its arguments were read.
    pub fn notes(&self) -> Vec<String> {
        let quoted = |place: &String| format!("`{place}`");
        let hinted = |(place, near): &(String, Option<String>)| match near {
            Some(near) => format!("`{place}` (did you mean `{near}`?)"),
            None => quoted(place),
        };
        let notes = [
            self.undeclared.note("Sent, though the API does not declare it", hinted),
            self.read_only.note("Sent, though the API calls it read-only", quoted),
            self.left_out.note("Left out, since it cannot be null", quoted),
            self.blank.note("Left out, since it cannot be empty", quoted),
            self.unchecked.note("Too intricate to check in full", quoted),
        ];
        notes.into_iter().flatten().collect()
    }
}

/// Gives the base64 of the file object at a place.
pub(super) type Encode<'a> = &'a mut dyn FnMut(&str, &Value, Alphabet) -> Value;

/// A change to the current value, recorded so that a branch can be tried and dropped.
/// Changes nest as values do: a path for each would repeat a long key for every leaf under it.
#[derive(Debug)]
pub(super) enum Edit {
    Set(Rc<Value>),
    /// Takes these fields out of an object.
    Remove(HashSet<String>),
    /// Marks a file object that stands for its base64. Files are read only once the walk is over,
    /// so that trying a branch reads none.
    File(Alphabet),
    Field(String, Vec<Edit>),
    Item(usize, Vec<Edit>),
}

impl Edit {
    pub fn apply(&self, value: &mut Value) {
        let (target, edits) = match self {
            Self::Set(new) => return value.clone_from(new),
            Self::Remove(names) => {
                if let Value::Object(members) = value {
                    members.retain(|name, _| !names.contains(name));
                }
                return;
            }
            Self::File(_) => return,
            Self::Field(name, edits) => (value.get_mut(name), edits),
            Self::Item(index, edits) => (value.get_mut(index), edits),
        };
        if let Some(target) = target {
            edits.iter().for_each(|edit| edit.apply(target));
        }
    }

    /// Drops all within it but the marks of files, and tells whether it holds one.
    pub fn keep_files(&mut self) -> bool {
        match self {
            Self::File(_) => true,
            Self::Field(_, edits) | Self::Item(_, edits) => {
                edits.retain_mut(Self::keep_files);
                !edits.is_empty()
            }
            Self::Set(_) | Self::Remove(_) => false,
        }
    }

    pub fn encode_files(&self, place: &mut String, value: &mut Value, encode: Encode) {
        let (target, edits, step) = match self {
            // Two schemas may have marked it.
            Self::File(alphabet) if value.is_object() => {
                *value = encode(place, value, *alphabet);
                return;
            }
            Self::Field(name, edits) => {
                (value.get_mut(name), edits, format!(".{}", shorten(name, KEY_BYTES)))
            }
            Self::Item(index, edits) => (value.get_mut(index), edits, format!("[{index}]")),
            _ => return,
        };
        let (outer, Some(target)) = (place.len(), target) else { return };
        place.push_str(&step);
        edits.iter().for_each(|edit| edit.encode_files(place, target, encode));
        place.truncate(outer);
    }
}
