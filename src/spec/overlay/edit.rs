//! The changes that an overlay's actions make, by the rules of Overlay 1.1's Action Object.

use std::collections::{BTreeMap, BTreeSet, HashSet};

use serde_json::Value;

use super::path::{JsonPath, Steps, width};
use crate::{
    base::json::Size,
    spec::{
        limits::{self, BYTES_PER_VALUE, MAX_NESTING},
        pointer::{self, child},
    },
};

/// What happens when an update gives a property a value of another kind than it has.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum OnClash {
    /// Overlay 1.0 does not say, and its users rely on this.
    Replace,
    /// Overlay 1.1 calls it an error.
    Refuse,
}

pub(super) struct Editor<'a> {
    document: &'a mut Value,
    on_clash: OnClash,
    written: usize,
    most_written: usize,
    steps: Steps,
}

impl<'a> Editor<'a> {
    pub fn new(document: &'a mut Value, on_clash: OnClash) -> Self {
        let (values, _) = measure(document);
        let steps = Steps::new(limits::overlay_steps(values));
        Self { document, on_clash, written: 0, most_written: limits::overlay_values(values), steps }
    }

    /// The pointers of the nodes that a path selects, each once.
    pub fn select(&mut self, path: &JsonPath) -> Result<BTreeSet<String>, String> {
        Ok(path.select(self.document, &mut self.steps)?.into_keys().collect())
    }

    pub fn remove(&mut self, places: &BTreeSet<String>) -> Result<(), String> {
        let mut by_parent = BTreeMap::<&str, HashSet<_>>::new();
        for place in places {
            let (parent, _) = place.rsplit_once('/').ok_or("it would remove the whole document")?;
            let key = pointer::keys(place).and_then(Iterator::last);
            by_parent.entry(parent).or_default().extend(key);
        }
        // Children go before their parents, whose removal would shift the items of an array.
        for (parent, keys) in by_parent.into_iter().rev() {
            self.steps.take(self.document.pointer(parent).map_or(0, width))?;
            match self.document.pointer_mut(parent) {
                Some(Value::Object(members)) => {
                    members.retain(|key, _| !keys.contains(key.as_str()))
                }
                Some(Value::Array(items)) => {
                    let mut is_kept = (0..).map(|index| !keys.contains(index.to_string().as_str()));
                    items.retain(|_| is_kept.next() == Some(true));
                }
                _ => {}
            }
        }
        Ok(())
    }

    pub fn copy(&mut self, places: &BTreeSet<String>, source: &JsonPath) -> Result<(), String> {
        let found = source.select(self.document, &mut self.steps)?;
        let Some(value) = found.values().next().filter(|_| found.len() == 1) else {
            return Err(format!("`copy` must select one node, but it selects {}", found.len()));
        };
        self.update(places, &Value::clone(value))
    }

    pub fn update(&mut self, places: &BTreeSet<String>, update: &Value) -> Result<(), String> {
        let (values, depth) = measure(update);
        self.written = self.written.saturating_add(values.saturating_mul(places.len()));
        if self.written > self.most_written {
            return Err(format!("it writes more than the limit of {} values", self.most_written));
        }
        for place in places {
            if place.matches('/').count() + depth > MAX_NESTING {
                return Err(limits::too_deep());
            }
            match self.document.pointer_mut(place) {
                Some(Value::Array(items)) if !update.is_array() => items.push(update.clone()),
                Some(target) if target.is_object() && !update.is_object() && !update.is_null() => {
                    return Err(clash(target, update, place));
                }
                Some(target) => merge(target, update, place, self.on_clash)?,
                None => {}
            }
        }
        Ok(())
    }
}

fn merge(target: &mut Value, update: &Value, place: &str, on_clash: OnClash) -> Result<(), String> {
    match (target, update) {
        (Value::Object(members), Value::Object(updates)) => {
            for (key, update) in updates {
                let member = members.entry(key).or_insert(Value::Null);
                merge(member, update, &child(place, key), on_clash)?;
            }
        }
        (Value::Array(items), Value::Array(more)) => items.extend_from_slice(more),
        // The standard's own example leaves `components:` empty to mean no change.
        (Value::Object(_) | Value::Array(_), Value::Null) => {}
        (target, _) => {
            if on_clash == OnClash::Refuse && !target.is_null() && kind(target) != kind(update) {
                return Err(clash(target, update, place));
            }
            *target = update.clone();
        }
    }
    Ok(())
}

fn clash(target: &Value, update: &Value, place: &str) -> String {
    let (target, update) = (kind(target), kind(update));
    format!("cannot merge {update} into {target} at `{place}`; remove it in an earlier action")
}

fn kind(value: &Value) -> &'static str {
    match value {
        Value::Object(_) => "an object",
        Value::Array(_) => "an array",
        _ => "a single value",
    }
}

/// How many values a value counts as, and how deep it is.
fn measure(value: &Value) -> (usize, usize) {
    let size = Size::of(value);
    (size.in_values(BYTES_PER_VALUE), size.depth)
}
