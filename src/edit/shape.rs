//! Checks an edit against what the document says of the record. Untouched values are not checked.

use std::{
    collections::{BTreeSet, HashMap, HashSet},
    ptr,
};

use serde_json::Value;

use super::{
    body::Kind,
    step::{MAX_DEPTH, Pointer, Step},
    tree::comparable,
};
use crate::{
    base::{number, text::unknown},
    catalog::required_members,
    reply::{
        excerpt,
        json::{Json, Member, begin_member, separate},
    },
    schema::{self, Budget, Direction, Id, Leniency, Schema, Schemas, Types},
};

const MAX_FAULTS: usize = 5;
/// A check parses the value, which takes many times its size.
const MAX_MOVED_BYTES: usize = 1 << 20;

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

    /// Writes `value` without its read-only members, at any depth, and adds them to `left_out`.
    fn write_writable<'v>(
        self,
        value: Json<'v>,
        depth: usize,
        out: &mut String,
        left_out: &mut Vec<Member<'v>>,
    ) {
        let is_known = (self.write.is_some() || self.read.is_some()) && depth < MAX_DEPTH;
        if is_known && value.is_object() {
            out.push('{');
            for member in value.members() {
                if self.is_read_only(&member.name()) {
                    left_out.push(member);
                    continue;
                }
                begin_member(out, member.key);
                self.child(&member.name()).write_writable(member.value, depth + 1, out, left_out);
            }
            out.push('}');
        } else if is_known && value.is_array() {
            let shape = self.child("-");
            out.push('[');
            for item in value.items() {
                separate(out);
                shape.write_writable(item, depth + 1, out, left_out);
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
    kind: Kind,
    budget: Budget,
    /// The required members of each schema that has been met.
    required: HashMap<Id, BTreeSet<&'a str>>,
    pub faults: Vec<String>,
    changes_read_only: bool,
}

impl<'a> Rules<'a> {
    pub fn new(shape: Shape<'a>, validates: bool, kind: Kind) -> Self {
        let (budget, required, faults) = Default::default();
        Self { shape, validates, kind, budget, required, faults, changes_read_only: false }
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

    /// [`conform`](Self::conform) for a value of the record that goes to a place of another schema.
    /// Where it fits as it is, it keeps its spelling.
    pub fn conform_moved(&mut self, from: &Pointer, path: &Pointer, json: String) -> String {
        let Shape { schemas, .. } = self.shape;
        let schema =
            |at: &Pointer| self.shape.at(&at.0).write.map(|id| ptr::from_ref(schemas.merged(id)));
        if !self.validates || schema(path).is_none() || schema(from) == schema(path) {
            return json;
        } else if json.len() > MAX_MOVED_BYTES {
            self.fault(format!("{from} is too large to check against the schema of {path}"));
            return json;
        }
        let value = number::parse_arguments(json.as_bytes()).ok();
        let conformed = value.map(|value| self.conform(path, value));
        conformed.filter(|it| !Json(it).equals(Json(&json))).unwrap_or(json)
    }

    /// What the write sends of the value at `path`.
    pub fn as_sent(&self, path: &[String], json: String) -> String {
        if self.kind == Kind::JsonPatch || self.changes_read_only {
            return json;
        }
        let mut sent = String::new();
        self.shape.at(path).write_writable(Json(&json), 0, &mut sent, &mut Vec::new());
        sent
    }

    /// Checks that a replacement has no read-only value that the old one lacks. Items may move.
    pub fn check_replacement(&mut self, path: &Pointer, old: Json, new: Json) {
        let [old, new] = [old, new].map(|value| {
            let mut left_out = Vec::new();
            self.shape.at(&path.0).write_writable(value, 0, &mut String::new(), &mut left_out);
            left_out
        });
        let known: HashSet<_> = old.iter().map(|it| (it.name(), comparable(it.value))).collect();
        if let Some(it) = new.iter().find(|it| !known.contains(&(it.name(), comparable(it.value))))
        {
            self.changes_read_only = true;
            self.fault(format!("`{}` in {path} is read-only", excerpt(&it.name(), 200)));
        }
    }

    /// Checks that the write can change what `path` names.
    pub fn check_path(&mut self, path: &Pointer) {
        let mut shape = self.shape;
        for (depth, token) in path.0.iter().enumerate() {
            let place = || Pointer::quoted(path.0.get(..=depth).unwrap_or_default());
            if shape.is_read_only(token) {
                self.changes_read_only = true;
                return self.fault(format!("{} is read-only", place()));
            } else if let Some(why) = shape.undeclared(token).filter(|_| self.validates) {
                return self.fault(format!("{} cannot be changed: {why}", place()));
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
        if let Some(inner) = inner.filter(|_| self.kind == Kind::Record) {
            let place = Pointer::quoted(&[inner.name().into_owned()]);
            self.fault(format!("the read gives in {place} what the write takes bare; give `body`"));
        }
    }

    /// Checks that a whole record has what the write needs. The read may not give all of it. An
    /// object in it that no step leads into goes back as it came.
    pub fn check_required(&mut self, record: Json, steps: &[Step]) {
        if self.validates && self.kind == Kind::Record {
            let paths = steps.iter().map(|step| step.path.0.as_slice());
            let edited = paths.flat_map(|path| (1..=path.len()).filter_map(|end| path.get(..end)));
            self.check_members(self.shape, record, &mut Vec::new(), &edited.collect());
        }
    }

    fn check_members(
        &mut self,
        shape: Shape<'a>,
        value: Json,
        path: &mut Vec<String>,
        edited: &HashSet<&[String]>,
    ) {
        let is_open = path.len() < MAX_DEPTH && self.faults.len() < MAX_FAULTS;
        let Some(id) = shape.write.filter(|_| is_open) else { return };
        if value.is_object() {
            let names: HashSet<_> = value.members().map(|it| it.name()).collect();
            let required =
                self.required.entry(id).or_insert_with(|| required_members(shape.schemas, id));
            let is_missing = |name: &&str| !names.contains(*name) && !shape.is_read_only(name);
            for name in required.iter().copied().filter(is_missing).collect::<Vec<_>>() {
                let place = Pointer::quoted(&[path.as_slice(), &[name.to_owned()]].concat());
                self.fault(format!("{place} is required"));
            }
        }
        let members = value.members().map(|it| (it.name().into_owned(), it.value));
        let items = value.items().enumerate().map(|(at, item)| (at.to_string(), item));
        for (token, inner) in members.chain(items).filter(|it| it.1.is_object() || it.1.is_array())
        {
            let shape = shape.child(&token);
            path.push(token);
            if edited.contains(path.as_slice()) {
                self.check_members(shape, inner, path, edited);
            }
            path.pop();
        }
    }
}
