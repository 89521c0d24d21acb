//! A value and a schema in; the value as the schema means it, and every fault, out.
//!
//! The walk follows the value, so only the schemas that it touches are read and compiled. One
//! validator for a whole operation would compile thousands of schemas in the largest APIs.

mod conditional;
mod findings;
mod object;
mod retype;
mod tags;
mod union;

use serde_json::Value;

use findings::{Edit, Step};
pub(crate) use findings::{Findings, Problem};
use retype::Typed;

use super::{Id, Schema, Schemas, shorten};

/// Branches that nest can multiply the work. Past this many steps within them, beyond what the
/// value's size explains, they are left for the API to judge.
const SPARE_STEPS: usize = 50_000;
const STEPS_PER_VALUE: usize = 32;
const MAX_DEPTH: usize = 160;
/// A hint compares a name with every known one, and a message shows only so many.
const MAX_HINTS: usize = 100;

/// What a value's destination allows beyond its schema.
#[derive(Debug, Clone, Copy, Default)]
pub(crate) struct Leniency {
    /// It is sent as text, so a number may stay in a string that holds all its digits.
    pub textual: bool,
    /// `null` means something there, as in a merge patch, and is never left out.
    pub keeps_null: bool,
}

impl Schemas {
    /// Rewrites `value` into the types that the schema wants, and says what is still wrong.
    pub fn conform(&self, id: Id, name: &str, value: &mut Value, leniency: Leniency) -> Findings {
        let mut walk = Walk {
            schemas: self,
            leniency,
            name,
            path: Vec::new(),
            steps_left: SPARE_STEPS + STEPS_PER_VALUE * count(value),
            hints_left: MAX_HINTS,
            depth: 0,
            branches_open: 0,
            made_list_at: None,
        };
        let mut findings = Findings::default();
        walk.visit(id, value, &mut findings);
        findings.apply_edits(value);
        if walk.has_given_up() {
            findings.unchecked.push(name.to_owned());
        }
        findings
    }
}

fn count(value: &Value) -> usize {
    1 + match value {
        Value::Array(items) => items.iter().map(count).sum(),
        Value::Object(members) => members.values().map(count).sum(),
        _ => 0,
    }
}

struct Walk<'a> {
    schemas: &'a Schemas,
    leniency: Leniency,
    name: &'a str,
    path: Vec<Step>,
    steps_left: usize,
    hints_left: usize,
    depth: usize,
    branches_open: usize,
    /// The length of the path to the items of a list that this walk made out of a lone value.
    made_list_at: Option<usize>,
}

/// The schemas that have been applied to the value in hand: its own and the chosen branches.
type Scope<'a> = Vec<&'a Schema>;

/// The value in hand in another type, if it needed one.
type Reading = Option<Value>;

impl<'a> Walk<'a> {
    fn visit(&mut self, id: Id, value: &Value, out: &mut Findings) {
        let mut scope = Scope::new();
        let reading = self.apply(id, value, &mut scope, out);
        if let Value::Object(members) = reading.as_ref().unwrap_or(value) {
            self.note_undeclared(members, &scope, out);
        }
    }

    fn visit_at(&mut self, step: Step, id: Id, value: &Value, out: &mut Findings) {
        self.path.push(step);
        self.visit(id, value, out);
        self.path.pop();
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
        if is_applied || (value.is_null() && schema.nullable) || !self.may_step() {
            return None;
        }
        scope.push(schema);
        let reading = match self.retype(schema, value) {
            Typed::AsItIs => None,
            Typed::As(reading) => Some(reading),
            Typed::Unchecked => return None,
            Typed::Wrong(reason) => {
                out.mismatch(self.path.len(), self.place(), reason);
                return None;
            }
        };
        let outer_list = self.made_list_at;
        if let Some(reading) = &reading {
            out.edit(self.path.clone(), Edit::Set(reading.clone()));
            self.made_list_at = reading.is_array().then_some(self.path.len() + 1).or(outer_list);
        }
        self.depth += 1;
        let branch_reading = self.descend(id, reading.as_ref().unwrap_or(value), scope, out);
        self.depth -= 1;
        self.made_list_at = outer_list;
        branch_reading.or(reading)
    }

    /// Outside branches each value is visited once, so only steps within them are counted.
    fn may_step(&mut self) -> bool {
        if self.depth > MAX_DEPTH {
            self.steps_left = 0;
            return false;
        }
        if self.branches_open > 0 {
            self.steps_left = self.steps_left.saturating_sub(1);
        }
        self.branches_open == 0 || !self.has_given_up()
    }

    fn has_given_up(&self) -> bool {
        self.steps_left == 0
    }

    fn may_hint(&mut self) -> bool {
        self.hints_left = self.hints_left.saturating_sub(1);
        self.hints_left > 0
    }

    fn descend(
        &mut self,
        id: Id,
        given: &Value,
        scope: &mut Scope<'a>,
        out: &mut Findings,
    ) -> Reading {
        let schema = self.schemas.get(id);
        let first_edit = out.edit_count();
        match given {
            Value::Object(members) => self.fields(schema, members, scope, out),
            Value::Array(items) => self.items(schema, items, out),
            _ => {}
        }
        let (mut reading, depth) = (None, self.path.len());
        // Whatever follows must see the value as it will be sent.
        for union in &schema.unions {
            reading = self
                .choose(schema, union, &out.edited_since(first_edit, depth, given), scope, out)
                .or(reading);
        }
        if schema.is_conditional() {
            self.conditionals(schema, &out.edited_since(first_edit, depth, given), scope, out);
        }
        if self.schemas.asserts(id) {
            self.assert(id, &out.edited_since(first_edit, depth, given), out);
        }
        if let Value::Object(members) = given {
            self.refuse_undeclared(schema, members, scope, out);
        }
        reading
    }

    fn items(&mut self, schema: &Schema, items: &[Value], out: &mut Findings) {
        for (index, item) in items.iter().enumerate() {
            if let Some(id) = schema.prefix_items.get(index).copied().or(schema.items) {
                self.visit_at(Step::Index(index), id, item, out);
            }
        }
    }

    fn assert(&mut self, id: Id, value: &Value, out: &mut Findings) {
        if self.schemas.satisfies(id, value) {
            return;
        }
        let is_constant = self.schemas.get(id).choices().len() == 1;
        for reason in self.schemas.objections(id, value, self.may_hint()) {
            if is_constant {
                out.mismatch(self.path.len(), self.place(), reason);
            } else {
                out.fault(self.place(), reason);
            }
        }
    }

    /// The value in hand, as a message names it: `body.items[0].price`.
    fn place(&self) -> String {
        self.path.iter().fold(self.name.to_owned(), |place, step| match step {
            Step::Key(key) => place + "." + &shorten(key, 80),
            Step::Index(index) => format!("{place}[{index}]"),
        })
    }

    fn place_of(&self, field: &str) -> String {
        format!("{}.{}", self.place(), shorten(field, 80))
    }
}
