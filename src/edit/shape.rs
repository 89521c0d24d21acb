//! Checks an edit against what the document says of the record. Untouched values are not checked.

use std::collections::HashSet;

use serde_json::Value;

use super::step::{MAX_DEPTH, Pointer};
use crate::{
    base::{number, text::unknown},
    reply::{
        excerpt,
        json::{Json, Member, begin_member, separate},
    },
    schema::{self, Budget, Direction, Id, Leniency, Schema, Schemas, Types},
};

const MAX_FAULTS: usize = 5;

/// The schemas that the write and the read give one value.
#[derive(Clone, Copy)]
pub(super) struct Shape<'a> {
    pub schemas: &'a Schemas,
    pub write: Option<Id>,
    pub read: Option<Id>,
}

impl<'a> Shape<'a> {
    /// A schema, and the branches of its unions.
    fn forms(self, id: Option<Id>) -> impl Iterator<Item = &'a Schema> {
        let own = id.map(|id| self.schemas.merged(id));
        let branches = own.into_iter().flat_map(Schema::branches);
        own.into_iter().chain(branches.map(move |id| self.schemas.merged(id)))
    }

    /// The shape of a member or an item. Where the branches of a union disagree, nothing is known.
    fn child(self, token: &str) -> Self {
        let only = |id| {
            let mut ids = self.forms(id).filter_map(|it| {
                let items = it.items.filter(|_| it.prefix_items.is_empty());
                let others = it.additional.filter(|_| it.pattern_properties.is_empty());
                let others = others.filter(|id| !self.schemas.merged(*id).never);
                it.properties.get(token).copied().or(items).or(others)
            });
            ids.next().filter(|first| ids.all(|other| other == *first))
        };
        Self { write: only(self.write), read: only(self.read), ..self }
    }

    fn at(self, path: &[String]) -> Self {
        path.iter().fold(self, |shape, token| shape.child(token))
    }

    /// Whether each schema that declares a member hides it in `direction`. `None` if none does.
    fn hides(self, id: Option<Id>, name: &str, direction: Direction) -> Option<bool> {
        let declared = self.forms(id).filter_map(|it| it.properties.get(name));
        declared.map(|id| self.schemas.merged(*id).is_hidden(direction)).reduce(|a, b| a && b)
    }

    fn is_read_only(self, name: &str) -> bool {
        let by = |id| self.hides(id, name, Direction::Input);
        by(self.write).or_else(|| by(self.read)).unwrap_or(false)
    }

    /// Whether the document says that no read shows the member at `path`.
    pub fn is_write_only(self, path: &[String]) -> bool {
        let Some((name, parent)) = path.split_last() else { return false };
        let parent = self.at(parent);
        let by = |id| parent.hides(id, name, Direction::Output);
        let lists_others = || parent.forms(parent.read).any(|it| !it.properties.is_empty());
        by(parent.write) == Some(true) || by(parent.read).unwrap_or_else(lists_others)
    }

    /// Why the write has no place for this member or item.
    fn undeclared(self, token: &str) -> Option<String> {
        let is_scalar = |it: &Schema| {
            !it.types.is_any() && !it.types.has(Types::OBJECT) && !it.types.has(Types::ARRAY)
        };
        let takes_it = |it: &Schema| {
            it.properties.contains_key(token)
                || it.items.is_some()
                || !it.pattern_properties.is_empty()
                || it.additional.is_some_and(|id| !self.schemas.merged(id).never)
        };
        let forms = || self.forms(self.write);
        let names: Vec<_> =
            forms().flat_map(|it| it.properties.keys()).map(String::as_str).collect();
        if forms().next().is_some_and(is_scalar) {
            let wanted = self.schemas.expectation(self.write?);
            return Some(format!("the write takes {wanted} in place of what holds it"));
        }
        (!names.is_empty() && !forms().any(takes_it))
            .then(|| format!("to the write it is an {}", unknown("field", token, &names)))
    }

    /// The members that the write needs.
    fn required(self) -> impl Iterator<Item = &'a String> {
        let own = self.forms(self.write).take(1).flat_map(|it| &it.required);
        own.filter(move |name| !self.is_read_only(name))
    }

    /// Writes `value` without its read-only members, at any depth.
    pub fn write_writable(self, value: Json, depth: usize, out: &mut String) {
        let is_known = (self.write.is_some() || self.read.is_some()) && depth < MAX_DEPTH;
        if is_known && value.is_object() {
            out.push('{');
            for member in value.members().filter(|it| !self.is_read_only(&it.name())) {
                begin_member(out, member.key);
                self.child(&member.name()).write_writable(member.value, depth + 1, out);
            }
            out.push('}');
        } else if is_known && value.is_array() {
            let shape = self.child("-");
            out.push('[');
            for item in value.items() {
                separate(out);
                shape.write_writable(item, depth + 1, out);
            }
            out.push(']');
        } else {
            out.push_str(value.0);
        }
    }
}

/// Collects the violations of the document's schemas, which `_unchecked` turns off.
pub(super) struct Rules<'a> {
    shape: Shape<'a>,
    validates: bool,
    /// Whether the body is the whole record, so that it must have each required member.
    is_whole: bool,
    budget: Budget,
    pub faults: Vec<String>,
    pub changes_read_only: bool,
}

impl<'a> Rules<'a> {
    pub fn new(shape: Shape<'a>, validates: bool, is_whole: bool) -> Self {
        let (budget, faults) = Default::default();
        Self { shape, validates, is_whole, budget, faults, changes_read_only: false }
    }

    fn fault(&mut self, fault: String) {
        if self.validates && self.faults.len() < MAX_FAULTS && !self.faults.contains(&fault) {
            self.faults.push(fault);
        }
    }

    /// The JSON of a new value, in the types that the write wants at `path`.
    pub fn conform(&mut self, path: &Pointer, mut value: Value) -> String {
        if let Some(id) = self.shape.at(&path.0).write.filter(|_| self.validates) {
            let (schemas, name) = (self.shape.schemas, Pointer::written(&path.0));
            let leniency =
                Leniency { refuses_blanks: true, refuses_typos: true, ..Leniency::default() };
            let mut findings =
                schema::conform(schemas, &self.budget, id, &name, &mut value, leniency);
            for problem in findings.take_problems().kept {
                let place = excerpt(&problem.place, 200);
                self.fault(format!("`{place}`: {}", problem.reason));
            }
        }
        number::to_json(&value)
    }

    /// Checks that the write can change what `path` names.
    pub fn check_path(&mut self, path: &Pointer, is_removed: bool) {
        let mut shape = self.shape;
        for (depth, token) in path.0.iter().enumerate() {
            let place = || Pointer::quoted(path.0.get(..=depth).unwrap_or_default());
            let is_lost = is_removed && self.is_whole && depth + 1 == path.0.len();
            if shape.is_read_only(token) {
                self.changes_read_only = true;
                return self.fault(format!("{} is read-only", place()));
            } else if let Some(why) = shape.undeclared(token).filter(|_| self.validates) {
                return self.fault(format!("{} cannot be changed: {why}", place()));
            } else if is_lost && shape.required().any(|name| name == token) {
                return self.fault(format!("{} is required", place()));
            }
            shape = shape.child(token);
        }
    }

    /// Refuses a read that wraps the record in an envelope. A PUT of that would clear the record.
    pub fn check_envelope(&mut self, record: Json) {
        let shape = self.shape;
        let declares =
            |it: &Member| shape.hides(shape.write, &it.name(), Direction::Input).is_some();
        let declared = |value: Json| value.members().filter(declares).count();
        let outer = declared(record);
        let inner = record.members().find(|it| !declares(it) && declared(it.value) > 2 * outer);
        if let Some(inner) = inner.filter(|_| self.is_whole) {
            let place = Pointer::quoted(&[inner.name().into_owned()]);
            self.fault(format!("the read gives in {place} what the write takes bare; give `body`"));
        }
    }

    /// Checks that a whole record has what the write needs. The read may not give all of it.
    pub fn check_required(&mut self, record: Json) {
        if !self.is_whole || !record.is_object() {
            return;
        }
        let names: HashSet<_> = record.members().map(|it| it.name()).collect();
        for name in self.shape.required().filter(|name| !names.contains(name.as_str())) {
            self.fault(format!("{} is required", Pointer::quoted(std::slice::from_ref(name))));
        }
    }
}
