//! Checks `uniqueItems` in linear time.
//!
//! The hash that `jsonschema` uses leaves out where lists begin and end, and rounds integers. Items
//! such as `[[],[]]` and `[[[]]]` all collide there, and each is then compared with every other.

use std::{
    collections::HashSet,
    hash::{BuildHasher, Hash, Hasher, RandomState},
    mem::discriminant,
    sync::LazyLock,
};

use jsonschema::{Draft, Keyword, ValidationError, ValidationOptions, json::cmp};
use serde_json::Value;

/// The keyword, with its value.
pub(super) struct UniqueItems(pub bool);

impl<'i> Keyword<'i> for UniqueItems {
    fn validate(&self, value: &'i Value) -> Result<(), ValidationError<'i>> {
        let is_valid = self.is_valid(value);
        is_valid.then_some(()).ok_or(ValidationError::custom("a list has non-unique elements"))
    }

    fn is_valid(&self, value: &'i Value) -> bool {
        let Some(items) = value.as_array().filter(|items| self.0 && items.len() > 1) else {
            return true;
        };
        let mut seen = HashSet::with_capacity(items.len());
        items.iter().all(|item| seen.insert(Item(item)))
    }
}

/// Equal as JSON Schema has it: `1` is `1.0`, and the order of members does not count.
struct Item<'a>(&'a Value);

impl PartialEq for Item<'_> {
    fn eq(&self, other: &Self) -> bool {
        cmp::equal(self.0, other.0)
    }
}

impl Eq for Item<'_> {}

impl Hash for Item<'_> {
    fn hash<H: Hasher>(&self, state: &mut H) {
        static MEMBERS: LazyLock<RandomState> = LazyLock::new(RandomState::new);
        discriminant(self.0).hash(state);
        match self.0 {
            Value::Number(number) => {
                let float = number.as_f64().unwrap_or_default();
                let is_whole = float.fract() == 0.0 && float.abs() < 1e20;
                let whole = number.as_i128().or(is_whole.then_some(float as i128));
                whole.ok_or(float.to_bits()).hash(state);
            }
            Value::Array(items) => {
                items.len().hash(state);
                items.iter().for_each(|item| Self(item).hash(state));
            }
            Value::Object(members) => {
                let each = members.iter().map(|(key, item)| MEMBERS.hash_one((key, Self(item))));
                each.fold(0, u64::wrapping_add).hash(state);
            }
            other => other.hash(state),
        }
    }
}

/// The options of every validator, with this `uniqueItems` in place of the crate's.
pub(super) fn options() -> ValidationOptions<'static> {
    jsonschema::options()
        .with_draft(Draft::Draft202012)
        .should_validate_formats(false)
        .with_keyword("uniqueItems", |_, value, _| Ok(Box::new(UniqueItems(*value == true))))
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn items_are_equal_by_value_however_they_are_written() {
        for twins in [json!([1, 1.0]), json!([0, -0.0]), json!([{"a":1,"b":2}, {"b":2.0,"a":1}])] {
            assert!(!UniqueItems(true).is_valid(&twins), "{twins}");
            assert!(UniqueItems(false).is_valid(&twins));
        }
        assert!(UniqueItems(true).is_valid(&json!([1, "1", [1], 1.5, {"1": 1}])));
    }

    #[test]
    fn items_that_differ_only_in_brackets_or_last_digits_do_not_collide() {
        let nested = |bits: u64| -> Value {
            (0..10).map(|bit| if bits >> bit & 1 == 1 { json!([[]]) } else { json!([]) }).collect()
        };
        let items = (0..1000).flat_map(|n| [nested(n), json!(u64::MAX - n)]);
        let hasher = RandomState::new();
        let hashes: HashSet<_> = items.map(|item| hasher.hash_one(Item(&item))).collect();
        assert_eq!(hashes.len(), 2000);
    }
}
