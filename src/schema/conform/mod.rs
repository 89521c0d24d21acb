//! A value and a schema in; the value as the schema means it, and every fault, out.
//!
//! The walk follows the value, so only the schemas that it touches are read and compiled. One
//! validator for a whole operation would compile thousands of schemas in the largest APIs.

mod findings;
mod object;
mod union;

use serde_json::Value;

use findings::Step;
pub(crate) use findings::{Findings, Problem};

use super::{Id, Schema, Schemas, Types, coerce, explain::quote};

/// Unions that nest can multiply the work. Past this many steps beyond what the value's size
/// explains, the rest is left for the API to judge.
const SPARE_STEPS: usize = 200_000;
const STEPS_PER_VALUE: usize = 64;
const MAX_DEPTH: usize = 160;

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
        let steps = SPARE_STEPS + STEPS_PER_VALUE * count(value);
        let mut walk = Walk {
            schemas: self,
            leniency,
            name,
            path: Vec::new(),
            steps,
            depth: 0,
            made_list_at: None,
        };
        let mut findings = Findings::default();
        walk.visit(id, value, &mut findings);
        findings.apply_edits(value);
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
    steps: usize,
    depth: usize,
    /// The length of the path to the items of a list that this walk made out of a lone value.
    made_list_at: Option<usize>,
}

/// The schemas that have been applied to the value in hand: its own and the chosen branches.
type Scope<'a> = Vec<&'a Schema>;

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

    /// Applies one schema to the value in hand, and gives the value's new reading if it has one.
    fn apply(
        &mut self,
        id: Id,
        value: &Value,
        scope: &mut Scope<'a>,
        out: &mut Findings,
    ) -> Option<Value> {
        let id = self.schemas.merged_id(id);
        let schema = self.schemas.get(id);
        self.steps = self.steps.checked_sub(1)?;
        let is_applied = scope.iter().any(|applied| std::ptr::eq(*applied, schema));
        if is_applied || self.depth > MAX_DEPTH || (value.is_null() && schema.nullable) {
            return None;
        }
        scope.push(schema);
        let reading = match self.retype(schema, value) {
            Typed::AsItIs => None,
            Typed::As(reading) => Some(reading),
            Typed::Unchecked => return None,
            Typed::Wrong(reason) => {
                out.mismatch(self.place(None), reason);
                return None;
            }
        };
        if let Some(reading) = &reading {
            out.edit(self.path.clone(), Some(reading.clone()));
        }
        let outer_list = self.made_list_at;
        if reading.as_ref().is_some_and(Value::is_array) {
            self.made_list_at = Some(self.path.len() + 1);
        }
        self.depth += 1;
        let value = reading.as_ref().unwrap_or(value);
        let branch_reading = self.descend(id, value, scope, out);
        self.depth -= 1;
        self.made_list_at = outer_list;
        branch_reading.or(reading)
    }

    fn retype(&self, schema: &Schema, value: &Value) -> Typed {
        let types = schema.likely_types();
        let wants_integer = types.has(Types::INTEGER) && !types.has(Types::NUMBER);
        // A lone value may stand for a list, but not for a list of lists.
        let is_plausible =
            |read: &Value| !read.is_array() || self.made_list_at != Some(self.path.len());
        match value {
            _ if schema.never => Typed::Wrong("no value is allowed here".to_owned()),
            Value::Number(n)
                if coerce::is_rounded(n) && (wants_integer || !types.admits(value)) =>
            {
                Typed::Wrong(
                    "a number this large loses digits in JSON; give it as a string".to_owned(),
                )
            }
            Value::Number(n) if wants_integer && types.admits(value) => {
                coerce::whole(n).map_or(Typed::AsItIs, Typed::As)
            }
            _ if types.admits(value) => Typed::AsItIs,
            Value::Null if schema.choices().contains(value) => Typed::Unchecked,
            _ => match (coerce::reading(value, types).filter(is_plausible), value) {
                (Some(Value::Number(n)), _) if wants_integer => {
                    Typed::As(coerce::whole(&n).unwrap_or(n.into()))
                }
                (Some(reading), _) => Typed::As(reading),
                (None, Value::String(text))
                    if self.leniency.textual && coerce::spells_number(text, types) =>
                {
                    Typed::Unchecked
                }
                _ if schema.types.is_any() => Typed::AsItIs,
                _ => Typed::Wrong(format!(
                    "expected {}, got {}",
                    types.names().join(" or "),
                    quote(value)
                )),
            },
        }
    }

    fn descend(
        &mut self,
        id: Id,
        value: &Value,
        scope: &mut Scope<'a>,
        out: &mut Findings,
    ) -> Option<Value> {
        let schema = self.schemas.get(id);
        let first_edit = out.edit_count();
        match value {
            Value::Object(members) => self.fields(schema, members, out),
            Value::Array(items) => self.items(schema, items, out),
            _ => {}
        }
        let mut reading = None;
        for union in &schema.unions {
            reading = self.choose(union, reading.as_ref().unwrap_or(value), scope, out).or(reading);
        }
        // Assertions such as `uniqueItems` and `if` must see the value as it will be sent.
        let edited = schema.asserts().then(|| out.edited_since(first_edit, self.path.len(), value));
        if let Some(edited) = edited {
            for reason in self.schemas.objections(id, &edited) {
                if schema.choices().is_empty() {
                    out.fault(self.place(None), reason);
                } else {
                    out.wrong_choice(self.place(None), reason, schema.choices().len() == 1);
                }
            }
        }
        if let Value::Object(members) = value {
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

    /// The value in hand, or a field of it, as a message names it: `body.items[0].price`.
    fn place(&self, field: Option<&str>) -> String {
        let place = self.path.iter().fold(self.name.to_owned(), |place, step| match step {
            Step::Key(key) => place + "." + &super::shorten(key, 80),
            Step::Index(index) => format!("{place}[{index}]"),
        });
        field.into_iter().fold(place, |place, field| place + "." + &super::shorten(field, 80))
    }
}

enum Typed {
    AsItIs,
    As(Value),
    /// Right as far as can be told, in a form that the assertions could not read.
    Unchecked,
    Wrong(String),
}
