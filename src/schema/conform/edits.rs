//! Records the changes that make a value fit its schema, so that a branch can be tried and dropped.

use std::{collections::HashSet, rc::Rc};

use serde_json::Value;

/// A change to the value in hand. Changes nest as values do: a path for each would repeat a long
/// key for every leaf under it.
#[derive(Debug)]
pub(super) enum Edit {
    Set(Rc<Value>),
    /// Takes these fields out of an object.
    Remove(HashSet<String>),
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
            Self::Field(name, edits) => (value.get_mut(name), edits),
            Self::Item(index, edits) => (value.get_mut(index), edits),
        };
        if let Some(target) = target {
            edits.iter().for_each(|edit| edit.apply(target));
        }
    }
}
