//! The fields of an object: declared, missing, and undeclared.

use serde_json::{Map, Value};

use super::{Findings, Problem, Scope, Step, Walk};
use crate::schema::{Direction, Id, Schema, nearest, unknown};

type Members = Map<String, Value>;

/// Finding the nearest name is costly, and a message shows only so many.
const MAX_HINTS: usize = 50;

impl Walk<'_> {
    pub(super) fn fields(&mut self, schema: &Schema, members: &Members, out: &mut Findings) {
        for (name, value) in members {
            let is_open = |id: &Id| !self.schemas.merged(*id).never;
            let Some(id) = self.declared(schema, name).or(schema.additional.filter(is_open)) else {
                continue;
            };
            if value.is_null() && !schema.required.contains(name) {
                self.optional_null(name, id, out);
            } else {
                self.visit_at(Step::Key(name.clone()), id, value, out);
            }
        }
        for name in schema.required.iter().filter(|name| !members.contains_key(*name)) {
            let property = schema.properties.get(name).copied();
            if !property.is_some_and(|id| self.schemas.merged(id).is_hidden(Direction::Input)) {
                let wanted =
                    property.map(|id| format!("; expected {}", self.schemas.expectation(id)));
                let reason = format!("missing required field{}", wanted.unwrap_or_default());
                out.problems.push(Problem {
                    place: self.place(Some(name)),
                    reason,
                    is_missing: true,
                });
            }
        }
    }

    /// Models give `null` for what they mean to leave out.
    fn optional_null(&mut self, name: &str, id: Id, out: &mut Findings) {
        let mut trial = Findings::default();
        self.visit_at(Step::Key(name.to_owned()), id, &Value::Null, &mut trial);
        if !trial.problems.is_empty() && !self.leniency.keeps_null {
            let path = self.path.iter().cloned().chain([Step::Key(name.to_owned())]).collect();
            out.edit(path, None);
            out.left_out.push(self.place(Some(name)));
        }
    }

    fn declared(&self, schema: &Schema, name: &str) -> Option<Id> {
        schema.properties.get(name).copied().or_else(|| {
            let matches = |id| self.schemas.objections(id, &name.into()).is_empty();
            schema.pattern_properties.iter().find(|p| matches(p.name)).map(|p| p.value)
        })
    }

    /// The names in `members` that no schema of `scope` declares.
    pub(super) fn strangers<'m>(&self, members: &'m Members, scope: &[&Schema]) -> Vec<&'m String> {
        let is_known = |name: &String| {
            scope.iter().any(|s| self.declared(s, name).is_some() || s.required.contains(name))
        };
        members.keys().filter(|name| !is_known(name)).collect()
    }

    fn known_names<'s>(&self, scope: &Scope<'s>) -> Vec<&'s str> {
        let properties = scope.iter().flat_map(|schema| &schema.properties);
        let shown =
            properties.filter(|(_, id)| !self.schemas.merged(**id).is_hidden(Direction::Input));
        shown.map(|(name, _)| name.as_str()).collect()
    }

    pub(super) fn refuse_undeclared(
        &self,
        schema: &Schema,
        members: &Members,
        scope: &Scope,
        out: &mut Findings,
    ) {
        let unevaluated =
            schema.conditions.iter().find(|(keyword, _)| *keyword == "unevaluatedProperties");
        let has_hidden_fields =
            !schema.dependent.is_empty() || schema.conditions.iter().any(|(k, _)| *k == "if");
        let rest =
            schema.additional.or(unevaluated.filter(|_| !has_hidden_fields).map(|(_, id)| *id));
        if !rest.is_some_and(|id| self.schemas.merged(id).never) {
            return;
        }
        for name in self.strangers(members, scope) {
            let reason = match out.problems.len() {
                ..MAX_HINTS => unknown("field", name, &self.known_names(scope)),
                _ => "unknown field".to_owned(),
            };
            out.fault(self.place(Some(name)), reason);
        }
    }

    /// An object that declares fields, and says nothing of others, may have been given a slip.
    pub(super) fn note_undeclared(&self, members: &Members, scope: &Scope, out: &mut Findings) {
        let declares_fields = scope.iter().any(|schema| !schema.properties.is_empty());
        if !declares_fields || scope.iter().any(|schema| schema.additional.is_some()) {
            return;
        }
        for name in self.strangers(members, scope) {
            let names = (out.undeclared.len() < MAX_HINTS).then(|| self.known_names(scope));
            let near = nearest(name, names.into_iter().flatten());
            out.undeclared.push((self.place(Some(name)), near.map(str::to_owned)));
        }
    }
}
