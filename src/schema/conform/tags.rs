//! Narrows a union by a field that tells its branches apart, before any branch is walked.

use std::{cell::RefCell, collections::HashMap, ptr, rc::Rc};

use indexmap::IndexSet;
use serde_json::{Map, Value};

use super::Walk;
use crate::{
    base::number,
    schema::{
        Id, Schema, Types, coerce,
        node::{Union, UnionKind},
    },
};

/// Looking at this many branches, or values of theirs, takes as long as one step of the walk.
const LOOKUPS_PER_STEP: usize = 8;

/// The values of a discriminator's tag, for an owner and a branch. Each takes a pass over the
/// mapping, which would otherwise be repeated for every object in a list.
pub(super) type Cache = RefCell<HashMap<[*const Schema; 2], Rc<[Value]>>>;

/// The values that a branch allows for a field. None means any.
enum Allowed<'a> {
    Own(&'a [Value]),
    Tags(Rc<[Value]>),
}

impl Allowed<'_> {
    fn values(&self) -> &[Value] {
        match self {
            Self::Own(values) => values,
            Self::Tags(values) => values,
        }
    }

    fn has(&self, given: &Value) -> bool {
        self.values().iter().any(|value| is_same(value, given))
    }

    fn is_any(&self) -> bool {
        self.values().is_empty()
    }
}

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
                self.allowed(owner, branch, field).has(given)
                    || (!has_own_values && branch.implicit_tag().as_deref() == given.as_str())
            };
            let meant: Vec<_> = union.branches.iter().copied().filter(is_meant).collect();
            self.budget.spend(union.branches.len() / LOOKUPS_PER_STEP);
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
            let allowed = |id: &Id| self.allowed(owner, self.schemas.merged(*id), field);
            let values: Vec<_> = left.iter().map(allowed).collect();
            let lookups: usize =
                values.iter().map(|it| 1 + it.values().len() / LOOKUPS_PER_STEP).sum();
            self.budget.spend(lookups.div_ceil(LOOKUPS_PER_STEP));
            if self.budget.is_spent() {
                break;
            }
            if values.iter().filter(|allowed| !allowed.is_any()).count() < 2 {
                continue;
            }
            let admits = |allowed: &Allowed| allowed.is_any() || allowed.has(given);
            if !values.iter().any(admits) {
                let known: IndexSet<_> = values.iter().flat_map(Allowed::values).collect();
                self.budget.spend(known.len() / LOOKUPS_PER_STEP);
                let known = known.into_iter().cloned().collect();
                return Err(UnknownTag { field, given, known });
            }
            let admitting = left.iter().zip(&values).filter(|(_, values)| admits(values));
            left = admitting.map(|(id, _)| *id).collect();
        }
        Ok(left)
    }

    fn own_values(&self, branch: &Schema, field: &str) -> &[Value] {
        let Some(id) = branch.properties.get(field) else { return &[] };
        self.schemas.merged(*id).choices()
    }

    fn allowed(&self, owner: &Schema, branch: &Schema, field: &str) -> Allowed<'_> {
        let own = self.own_values(branch, field);
        if owner.tag_property() != Some(field) {
            return Allowed::Own(own);
        }
        let tags = || {
            let mapped = owner.tags_of(branch);
            // Branches often inherit one `enum` of all tags, which the mapping then divides.
            if own.is_empty() || own.iter().any(|value| mapped.iter().any(|tag| value == tag)) {
                mapped.into_iter().map(Value::from).collect()
            } else {
                own.into()
            }
        };
        let key = [owner, branch].map(ptr::from_ref);
        Allowed::Tags(Rc::clone(self.tag_values.borrow_mut().entry(key).or_insert_with(tags)))
    }
}

fn is_same(choice: &Value, given: &Value) -> bool {
    let types = Types::of(choice);
    choice == given
        || (choice.is_number()
            && choice.as_f64() == number::nearest(given).and_then(|it| it.as_f64()))
        || (!types.admits(given) && coerce::other_scalar(given, types).as_ref() == Some(choice))
}
