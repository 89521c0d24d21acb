//! Checks the fields of an object: declared, missing, and undeclared.
//!
//! A typo is refused, so this is stricter than the hint of `nearest`: a record that is written back
//! holds an `id`, which is no typo for `milestone_id`.

use std::{cell::Cell, collections::HashSet};

use serde_json::{Map, Value};

use super::{Destination, Edit, Findings, Leniency, Problem, Scope, Step, Walk};
use crate::{
    base::text::{nearest, shorten, unknown},
    schema::{Direction, Id, Schema, Schemas, is_blank},
};

type Members = Map<String, Value>;

impl Walk<'_> {
    /// Applies `schema`, the last of `scope`, to the fields.
    pub(super) fn fields(
        &mut self,
        schema: &Schema,
        members: &Members,
        scope: &Scope,
        out: &mut Findings,
    ) {
        let earlier = scope.split_last().map(|(_, earlier)| earlier).unwrap_or_default();
        let rest = schema.additional.filter(|id| !self.schemas.merged(*id).never);
        let mut left_out = HashSet::new();
        for (name, value) in members {
            let Some(id) = self.declared(schema, name).or(rest) else { continue };
            // A branch that inherits from its union's owner would walk each level twice.
            let is_done = earlier.iter().any(|schema| schema.properties.get(name) == Some(&id));
            if is_done || self.is_read_only(name, scope) {
                continue;
            }
            if self.leaves_out(schema, name, id, value, out) {
                left_out.insert(name.clone());
            }
        }
        if !left_out.is_empty() {
            out.edit(Edit::Remove(left_out));
        }
        if self.leniency.is_partial {
            return;
        }
        let missing = schema.required.iter().filter(|name| !members.contains_key(*name));
        for name in missing.filter(|name| !self.is_read_only(name, scope)) {
            out.problems.add(|| self.missing(name, scope));
        }
    }

    /// Checks one field, and tells whether it is left out: models give `null` or `""` to mean that.
    fn leaves_out(
        &mut self,
        owner: &Schema,
        name: &String,
        id: Id,
        value: &Value,
        out: &mut Findings,
    ) -> bool {
        let Leniency { is_partial, is_unchecked, refuses_blanks, destination, .. } = self.leniency;
        let is_optional = || is_partial || !owner.required.contains(name);
        let is_null_allowed =
            || destination == Destination::Json && self.schemas.prose(id).allows_null;
        if value.is_null() && (is_partial || is_unchecked || is_null_allowed()) {
            return false;
        }
        let is_null = value.is_null();
        if !(is_null || !is_unchecked && is_blank(self.schemas, id, value)) || !is_optional() {
            self.visit_at(Step::Key(name), id, value, out);
            return false;
        }
        if is_null && self.admits_null(name, id) {
            return false;
        }
        if refuses_blanks || !is_null && self.leniency.refuses_empty_strings {
            let reason = || {
                let wanted = self.schemas.expectation(id);
                format!("expected {wanted}, got {value}; to set no value, leave the field out")
            };
            out.fault(|| (self.place_of(name), reason()));
            return false;
        }
        let remarks = if is_null { &mut out.left_out } else { &mut out.blank };
        remarks.add(|| self.place_of(name));
        true
    }

    fn missing(&self, name: &str, scope: &Scope) -> Problem {
        let property = scope.iter().rev().find_map(|schema| schema.properties.get(name));
        let wanted = property.map(|id| format!("; expected {}", self.schemas.expectation(*id)));
        let reason = format!("missing required field{}", wanted.unwrap_or_default());
        Problem { place: self.place_of(name), reason, is_missing: true }
    }

    fn admits_null(&mut self, name: &str, id: Id) -> bool {
        let mut trial = Findings::default();
        self.visit_at(Step::Key(name), id, &Value::Null, &mut trial);
        trial.problems.is_empty()
    }

    fn is_read_only(&self, name: &str, scope: &Scope) -> bool {
        let mut properties = scope.iter().filter_map(|schema| schema.properties.get(name));
        properties.any(|id| self.schemas.merged(*id).is_hidden(Direction::Input))
    }

    fn declared(&self, schema: &Schema, name: &str) -> Option<Id> {
        schema.properties.get(name).copied().or_else(|| {
            schema.pattern_properties.iter().find_map(|pattern| {
                match self.matches(pattern.name, name) {
                    Some(matches) => matches.then_some(pattern.value),
                    None => Some(Schemas::OPEN),
                }
            })
        })
    }

    /// The names in `members` that no schema of `scope` declares.
    pub(super) fn undeclared_names<'m>(
        &self,
        members: &'m Members,
        scope: &Scope,
    ) -> Vec<&'m String> {
        let is_known = |name: &String| {
            scope.iter().any(|s| self.declared(s, name).is_some() || s.required.contains(name))
        };
        members.keys().filter(|name| !is_known(name)).collect()
    }

    /// The names that a hint may offer, while the budget allows one.
    fn known_names<'s>(&self, scope: &Scope<'s>) -> Option<impl Iterator<Item = &'s str>> {
        let count = scope.iter().map(|schema| schema.properties.len()).sum();
        let names = scope.iter().flat_map(|schema| schema.properties.keys());
        let names = names.filter(|name| !self.is_read_only(name, scope)).map(String::as_str);
        self.budget.allows_hint(count).then_some(names)
    }

    pub(super) fn refuse_undeclared(
        &mut self,
        schema: &Schema,
        members: &Members,
        scope: &Scope,
        out: &mut Findings,
    ) {
        let rest = schema.additional.or(schema.condition("unevaluatedProperties"));
        if self.budget.is_spent() || !rest.is_some_and(|id| self.schemas.merged(id).never) {
            return;
        }
        for name in self.undeclared_names(members, scope) {
            let reason = || match self.known_names(scope) {
                Some(known) => unknown("field", name, &known.collect::<Vec<_>>()),
                None => "unknown field".to_owned(),
            };
            out.fault(|| (self.place_of(name), reason()));
        }
    }

    /// An object that declares fields, and gives others no type, may have been given a typo.
    pub(super) fn note_undeclared(&mut self, members: &Members, scope: &Scope, out: &mut Findings) {
        if self.is_exhausted() {
            return;
        }
        let read_only = members.keys().filter(|name| self.is_read_only(name, scope));
        read_only.for_each(|name| out.read_only.add(|| self.place_of(name)));
        let declares_fields = scope.iter().any(|schema| !schema.properties.is_empty());
        let others = || scope.iter().filter_map(|schema| schema.additional);
        let is_open = |id| !self.schemas.merged(id).never && self.schemas.is_untyped(id);
        if !declares_fields || self.budget.is_spent() || !others().all(is_open) {
            return;
        }
        for name in self.undeclared_names(members, scope) {
            if let Some(meant) = self.typo_for(name, members, scope) {
                let reason = || format!("unknown field; did you mean `{}`?", shorten(meant, 200));
                out.fault(|| (self.place_of(name), reason()));
            } else if others().next().is_none() {
                let near = || nearest(name, self.known_names(scope)?).map(str::to_owned);
                out.undeclared.add(|| (self.place_of(name), near()));
            }
        }
    }

    /// The optional field that `name` would leave unset. A required one is refused as missing.
    fn typo_for<'s>(&self, name: &str, members: &Members, scope: &Scope<'s>) -> Option<&'s str> {
        if !self.leniency.refuses_typos {
            return None;
        }
        let declared = scope.iter().flat_map(|schema| schema.properties.keys());
        // Some clients give `null` for each field that they do not set.
        let is_unset = |known: &str, value: &Value| {
            let mut ids = scope.iter().filter_map(|schema| schema.properties.get(known));
            let forbids = |schema: &Schema| !schema.nullable && !schema.types.admits(value);
            value.is_null() && ids.any(|id| forbids(self.schemas.merged(*id)))
        };
        let is_absent = |known: &str| {
            members.get(known).is_none_or(|value| is_unset(known, value))
                && !self.is_read_only(known, scope)
        };
        let meant = self.typos.meant_by(name, declared.map(String::as_str), is_absent)?;
        let is_required = |schema: &&Schema| schema.required.iter().any(|known| known == meant);
        (self.leniency.is_partial || !scope.iter().any(is_required)).then_some(meant)
    }
}

/// The pairs of names that the check of one value may compare.
const MAX_COMPARISONS: usize = 100_000;
/// An edit distance takes quadratic time.
const MAX_LETTERS: usize = 48;

#[derive(Default)]
pub(super) struct Typos {
    comparisons: Cell<usize>,
}

impl Typos {
    /// Whether some name went unchecked.
    pub fn is_spent(&self) -> bool {
        self.comparisons.get() > MAX_COMPARISONS
    }

    /// The absent name among `declared` that `name` is most likely a typo for.
    pub fn meant_by<'a>(
        &self,
        name: &str,
        declared: impl Iterator<Item = &'a str>,
        is_absent: impl Fn(&str) -> bool,
    ) -> Option<&'a str> {
        let given = letters(name);
        let has_capacity = |_: &&str| {
            self.comparisons.update(|count| count + 1);
            !self.is_spent()
        };
        let is_meant = |known: &&str| is_absent(known) && is_close(&given, &letters(known));
        let close: Vec<_> = declared.take_while(has_capacity).filter(is_meant).collect();
        let first = *close.first()?;
        Some(nearest(name, close.into_iter().take(8)).unwrap_or(first))
    }
}

/// `dueDate` and `due_date` have the same.
fn letters(name: &str) -> Vec<char> {
    let kept = name.chars().take(4 * MAX_LETTERS).filter(|c| c.is_alphanumeric());
    kept.flat_map(char::to_lowercase).collect()
}

fn is_close(a: &[char], b: &[char]) -> bool {
    let (short, long) = if a.len() <= b.len() { (a, b) } else { (b, a) };
    if short == long {
        return !short.is_empty();
    }
    // `line2` is a sibling of `line1`.
    let without_digits = |name: &[char]| -> String {
        name.iter().filter(|letter| !letter.is_ascii_digit()).collect()
    };
    let added = long.len() - short.len();
    let extends = (long.starts_with(short) && (short.len() >= 3 || added == 1 && short.len() == 2))
        || (long.ends_with(short) && short.len() >= 4);
    let edits = match long.len() {
        4..8 => 1,
        8..=MAX_LETTERS => 2,
        _ => 0,
    };
    if !extends && (edits == 0 || added > edits) {
        return false;
    }
    let (short, long) = (without_digits(short), without_digits(long));
    short != long && (extends || strsim::osa_distance(&short, &long) <= edits)
}
