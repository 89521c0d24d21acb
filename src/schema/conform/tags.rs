//! Narrowing a union by a field that tells its branches apart, before any branch is walked.

use indexmap::IndexSet;
use serde_json::{Map, Value};

use super::Walk;
use crate::schema::{
    Id, Schema, Types, coerce,
    node::{Union, UnionKind},
};

/// A tag whose value no branch has, with the values that they do have.
pub(super) struct UnknownTag<'v> {
    pub field: &'v str,
    pub given: &'v Value,
    pub known: Vec<Value>,
}

impl Walk<'_> {
    /// The branches of `owner`'s union that an object can mean.
    pub(super) fn candidates<'v>(
        &self,
        owner: &Schema,
        union: &Union,
        members: &'v Map<String, Value>,
    ) -> Result<Vec<Id>, UnknownTag<'v>> {
        let named = owner.tag_property().and_then(|name| members.get_key_value(name));
        if let Some((field, given)) = named {
            let is_meant = |id: &Id| {
                let branch = self.schemas.merged(*id);
                let has_own_values = !self.own_values(branch, field).is_empty();
                self.values(owner, branch, field).iter().any(|value| is_same(value, given))
                    || (!has_own_values && branch.implicit_tag().as_deref() == given.as_str())
            };
            let meant: Vec<_> = union.branches.iter().copied().filter(is_meant).collect();
            if !meant.is_empty() {
                return Ok(meant);
            }
        }
        // The base itself is an instance too.
        if union.kind == UnionKind::Subtypes {
            return Ok(Vec::new());
        }
        let mut left = union.branches.clone();
        let is_scalar = |value: &Value| !value.is_array() && !value.is_object() && !value.is_null();
        for (field, given) in members.iter().filter(|(_, value)| is_scalar(value)) {
            let values: Vec<_> =
                left.iter().map(|id| self.values(owner, self.schemas.merged(*id), field)).collect();
            if values.iter().filter(|values| !values.is_empty()).count() < 2 {
                continue;
            }
            let admits = |values: &Vec<Value>| {
                values.is_empty() || values.iter().any(|value| is_same(value, given))
            };
            if !values.iter().any(admits) {
                let known: IndexSet<_> = values.into_iter().flatten().collect();
                return Err(UnknownTag { field, given, known: known.into_iter().collect() });
            }
            left = left
                .iter()
                .zip(&values)
                .filter(|(_, values)| admits(values))
                .map(|(id, _)| *id)
                .collect();
        }
        Ok(left)
    }

    fn own_values(&self, branch: &Schema, field: &str) -> &[Value] {
        branch
            .properties
            .get(field)
            .map(|id| self.schemas.merged(*id).choices())
            .unwrap_or_default()
    }

    /// The values that a branch allows for a field. None means any.
    fn values(&self, owner: &Schema, branch: &Schema, field: &str) -> Vec<Value> {
        let mapped =
            if owner.tag_property() == Some(field) { owner.tags_of(branch) } else { Vec::new() };
        match self.own_values(branch, field) {
            [] => mapped.into_iter().map(Value::from).collect(),
            // Branches often inherit one `enum` of all tags, which the mapping then divides.
            own if own.iter().any(|value| mapped.iter().any(|tag| value == tag)) => {
                mapped.into_iter().map(Value::from).collect()
            }
            own => own.to_vec(),
        }
    }
}

fn is_same(choice: &Value, given: &Value) -> bool {
    choice == given
        || (choice.is_number() && choice.as_f64() == given.as_f64())
        || coerce::scalar(given.clone(), Types::of(choice)).as_ref() == Some(choice)
}
