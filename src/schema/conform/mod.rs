//! Converts a value to the types that its schema wants, and finds every fault in it.
//!
//! The walk follows the value, so only the schemas that it touches are read and compiled. One
//! validator for a whole operation would compile thousands of schemas in the largest APIs.

mod assertions;
mod budget;
mod findings;
mod leniency;
mod object;
mod substitute;
mod tags;
mod union;

use std::{borrow::Cow, cell::Cell, fmt::Write, rc::Rc};

use serde_json::Value;

use assertions::assertions;
pub(crate) use budget::Budget;
use budget::{BYTES_PER_VALUE, weight};
use findings::Edit;
pub(crate) use findings::{Findings, Problem};
pub(crate) use leniency::{Destination, Leniency};
use substitute::{Substitute, Typed};
pub(crate) use substitute::{is_blank, json_text_types};

use super::{Id, Schema, Schemas};
use crate::base::text::shorten;

/// A placeholder for a value that is present, but is checked separately.
pub(crate) const APART: &str = "\u{fdd0}apart";

const MAX_DEPTH: usize = 160;
/// As much of a key as a message shows.
const KEY_BYTES: usize = 80;

/// A pin's text in the type that its schema wants, whatever its faults.
pub(crate) fn coerced(schemas: &Schemas, id: Id, text: &str, destination: Destination) -> Value {
    let (mut value, leniency) =
        (text.into(), Leniency { is_unchecked: true, ..Leniency::to(destination) });
    conform(schemas, &Budget::default(), id, "", &mut value, leniency);
    value
}

/// Rewrites `value` into the types that the schema wants, and says what is still wrong.
pub(crate) fn conform(
    schemas: &Schemas,
    budget: &Budget,
    id: Id,
    name: &str,
    value: &mut Value,
    leniency: Leniency,
) -> Findings {
    budget.grant(value);
    let mut walk = Walk {
        schemas,
        budget,
        leniency,
        place: name.to_owned(),
        level: 0,
        objects: 0,
        is_in_json: false,
        container: None,
        depth: 0,
        branches_open: 0,
        made_list_at: None,
        undecided: Cell::new(0),
        tag_values: Default::default(),
        typos: Default::default(),
    };
    let mut findings = Findings::default();
    walk.visit(id, value, &mut findings);
    findings.edits.iter().for_each(|edit| edit.apply(value));
    findings.edits.retain_mut(Edit::keep_files);
    if budget.is_spent() || walk.undecided.get() > 0 || walk.typos.is_spent() {
        findings.unchecked.add(|| name.to_owned());
    }
    findings
}

struct Walk<'a> {
    schemas: &'a Schemas,
    budget: &'a Budget,
    leniency: Leniency,
    /// The current value, as a message names it: `body.items[0].price`.
    place: String,
    /// How many lists and objects are around it.
    level: usize,
    /// How many of those are objects.
    objects: usize,
    /// Whether it lies in a value that the basic profile takes as JSON text.
    is_in_json: bool,
    /// The schema of the list or object that holds it.
    container: Option<Id>,
    /// How many schemas are being applied, to it and to those around it.
    depth: usize,
    branches_open: usize,
    /// The level of the items of a list that this walk made out of a lone value.
    made_list_at: Option<usize>,
    /// How many patterns were too costly to run.
    undecided: Cell<usize>,
    tag_values: tags::Cache,
    typos: object::Typos,
}

/// The schemas that have been applied to the current value: its own and the chosen branches.
type Scope<'a> = Vec<&'a Schema>;

/// The current value in another type, if it needed one.
type Reading = Option<Rc<Value>>;

#[derive(Clone, Copy)]
enum Step<'k> {
    Key(&'k str),
    Index(usize),
}

/// The current value as it will be sent. It is copied only if it has been edited.
struct Edited<'v> {
    value: Cow<'v, Value>,
    /// The first of the findings' edits that `value` lacks.
    next_edit: usize,
}

impl<'a> Walk<'a> {
    fn visit(&mut self, id: Id, value: &Value, out: &mut Findings) {
        if self.leniency.has_parts_apart && value == APART {
            return;
        }
        let was_in_json = self.is_in_json;
        let meant = match self.substitute(id, value, out) {
            Substitute::None => None,
            Substitute::For(meant) => Some(Rc::new(meant)),
            Substitute::Done => return,
        };
        meant.iter().for_each(|meant| out.edit(Edit::Set(Rc::clone(meant))));
        let value = meant.as_deref().unwrap_or(value);
        let mut scope = Scope::new();
        let outer = self.container.replace(id);
        let reading = self.apply(id, value, &mut scope, out);
        self.container = outer;
        if let Value::Object(members) = reading.as_deref().unwrap_or(value) {
            self.note_undeclared(members, &scope, out);
        }
        self.is_in_json = was_in_json;
    }

    fn visit_at(&mut self, step: Step, id: Id, value: &Value, out: &mut Findings) {
        let (outer, first_edit) = (self.place.len(), out.edits.len());
        // Writing to a string cannot fail.
        let _ = match step {
            Step::Key(key) => write!(self.place, ".{}", shorten(key, KEY_BYTES)),
            Step::Index(index) => write!(self.place, "[{index}]"),
        };
        let objects = usize::from(matches!(step, Step::Key(_)));
        (self.level, self.objects) = (self.level + 1, self.objects + objects);
        self.visit(id, value, out);
        (self.level, self.objects) = (self.level - 1, self.objects - objects);
        self.place.truncate(outer);
        if out.edits.len() > first_edit {
            let edits = out.edits.drain(first_edit..).collect();
            out.edits.push(match step {
                Step::Key(key) => Edit::Field(key.to_owned(), edits),
                Step::Index(index) => Edit::Item(index, edits),
            });
        }
    }

    /// Applies a further schema to a value that another has already been applied to.
    fn apply_branch(
        &mut self,
        id: Id,
        value: &Value,
        scope: &mut Scope<'a>,
        out: &mut Findings,
    ) -> Reading {
        self.branches_open += 1;
        let reading = self.apply(id, value, scope, out);
        self.branches_open -= 1;
        reading
    }

    fn apply(
        &mut self,
        id: Id,
        value: &Value,
        scope: &mut Scope<'a>,
        out: &mut Findings,
    ) -> Reading {
        let id = self.schemas.merged_id(id);
        let schema = self.schemas.get(id);
        let is_applied = scope.iter().any(|applied| std::ptr::eq(*applied, schema));
        if is_applied || (value.is_null() && schema.nullable) || !self.may_step(value) {
            return None;
        }
        scope.push(schema);
        let reading = match self.retype(schema, value) {
            Typed::AsItIs => None,
            Typed::As(_) if self.keeps_type(value) => {
                out.mismatch(self.level, || (self.place.clone(), "of another type".to_owned()));
                return None;
            }
            Typed::As(reading) => Some(Rc::new(reading)),
            Typed::Unchecked => return None,
            Typed::Wrong(reason) => {
                out.mismatch(self.level, || (self.place.clone(), reason));
                return None;
            }
        };
        let outer_list = self.made_list_at;
        if let Some(reading) = &reading {
            if !self.keeps_spelling(schema, value, reading) {
                out.edit(Edit::Set(Rc::clone(reading)));
            }
            self.made_list_at = reading.is_array().then_some(self.level + 1).or(outer_list);
        }
        self.depth += 1;
        let branch_reading = self.descend(id, reading.as_deref().unwrap_or(value), scope, out);
        self.depth -= 1;
        self.made_list_at = outer_list;
        branch_reading.or(reading)
    }

    /// Whether `given` is sent though its schema would convert it. JSON in a string is still read
    /// where a client may have no other way to give it.
    fn keeps_type(&self, given: &Value) -> bool {
        let is_json_text = || {
            given.as_str().is_some_and(|text| text.trim_start().starts_with(['{', '[']))
                && (self.level == 0 || self.leniency.is_basic)
        };
        self.leniency.keeps_types && !self.leniency.is_textual() && !is_json_text()
    }

    /// Outside branches each value is visited once, so only steps within them are counted.
    fn may_step(&self, value: &Value) -> bool {
        if self.depth > MAX_DEPTH {
            self.budget.spend(usize::MAX);
            return false;
        }
        if self.branches_open > 0 && !self.budget.is_spent() {
            let bytes = match value {
                Value::String(text) => text.len(),
                Value::Object(members) => members.keys().map(|key| key.len() + 8).sum(),
                _ => 0,
            };
            self.budget.spend(1 + bytes / BYTES_PER_VALUE);
        }
        !self.is_exhausted()
    }

    fn is_exhausted(&self) -> bool {
        self.branches_open > 0 && self.budget.is_spent()
    }

    fn descend(
        &mut self,
        id: Id,
        given: &Value,
        scope: &mut Scope<'a>,
        out: &mut Findings,
    ) -> Reading {
        let schema = self.schemas.get(id);
        let mut edited = Edited { value: Cow::Borrowed(given), next_edit: out.edits.len() };
        match given {
            Value::Object(members) => self.fields(schema, members, scope, out),
            Value::Array(items) => self.items(schema, items, out),
            _ => {}
        }
        let mut reading = None;
        for union in &schema.unions {
            if let Some(value) = self.as_sent(&mut edited, out) {
                reading = self.choose(schema, union, value, scope, out).or(reading);
            }
        }
        let has_if = schema.condition("if").is_some();
        if (has_if || !schema.dependent.is_empty() || !schema.residue.is_empty())
            && let Some(value) = self.as_sent(&mut edited, out)
        {
            self.conditionals(schema, value, scope, out);
        }
        if let Some(assertions) = assertions(self.schemas, id)
            && let Some(value) = self.as_sent(&mut edited, out)
        {
            self.assert(schema, assertions, value, out);
        }
        if let Value::Object(members) = given {
            self.refuse_undeclared(schema, members, scope, out);
        }
        reading
    }

    /// The value with the edits so far, unless there is no work left to copy it.
    fn as_sent<'v>(&self, edited: &'v mut Edited, out: &Findings) -> Option<&'v Value> {
        let edits = out.edits.get(edited.next_edit..).unwrap_or_default();
        if !edits.is_empty() {
            if self.budget.is_spent() {
                return None;
            }
            edits.iter().for_each(|edit| edit.apply(edited.value.to_mut()));
            edited.next_edit = out.edits.len();
            self.budget.spend(weight(&edited.value));
        }
        Some(&edited.value)
    }

    fn items(&mut self, schema: &Schema, items: &[Value], out: &mut Findings) {
        for (index, item) in items.iter().enumerate() {
            match schema.prefix_items.get(index).copied().or(schema.items) {
                Some(id) if !self.is_exhausted() => {
                    self.visit_at(Step::Index(index), id, item, out)
                }
                _ => break,
            }
        }
    }

    fn place_of(&self, field: &str) -> String {
        format!("{}.{}", self.place, shorten(field, KEY_BYTES))
    }
}
