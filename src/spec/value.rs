//! Builds a `serde_json::Value` from a part of a tree, even where `serde_json` would refuse it.

use std::fmt;

use serde::Deserializer;
use serde::de::{DeserializeSeed, Error, MapAccess, SeqAccess, Visitor};
use serde_json::value::RawValue;
use serde_json::{Map, Value};

use super::outline::unquote;
use super::tree::Cursor;

/// What building a value needs to know of the document around it.
pub(super) trait Context {
    /// What to write for the `$ref` whose value starts at `offset`, if not what is written.
    fn rewrite(&self, _written: &str, _offset: usize) -> Option<String> {
        None
    }

    /// Called for an object that has a key twice.
    fn repeated_keys(&self, _object: Cursor<'_>) {}
}

/// Leaves references as they are written.
pub(super) struct Verbatim;

impl Context for Verbatim {}

/// One pass builds nearly every value. Where that fails, on a repeated key, a number beyond `f64`
/// or half a surrogate pair, the value is taken apart so that only the odd piece is repaired.
pub(super) fn build(cursor: Cursor<'_>, context: &dyn Context) -> Value {
    if let Ok(value) = (Strict { cursor, context }).read(cursor.json()) {
        value
    } else if cursor.is_object() {
        context.repeated_keys(cursor);
        let member = |(key, value): (&str, Cursor<'_>)| match value.string() {
            Some(written) if key == "$ref" => {
                (key.to_owned(), reference(&written, value.span().start(), context))
            }
            _ => (key.to_owned(), build(value, context)),
        };
        cursor.members().map(member).collect()
    } else if cursor.is_array() {
        cursor.items().map(|item| build(item, context)).collect()
    } else if let Some(text) = cursor.string() {
        text.into()
    } else {
        Value::from(if cursor.json().starts_with('-') { f64::MIN } else { f64::MAX })
    }
}

fn reference(written: &str, offset: usize, context: &dyn Context) -> Value {
    context.rewrite(written, offset).unwrap_or_else(|| written.to_owned()).into()
}

#[derive(Clone, Copy)]
struct Strict<'a> {
    cursor: Cursor<'a>,
    context: &'a dyn Context,
}

impl Strict<'_> {
    fn read(self, json: &str) -> serde_json::Result<Value> {
        serde_json::Deserializer::from_str(json).deserialize_any(self)
    }

    fn reference_or_property(self, json: &str) -> serde_json::Result<Value> {
        if json.starts_with('"') {
            Ok(reference(&unquote(json), self.cursor.offset_of(json), self.context))
        } else {
            self.read(json)
        }
    }
}

impl<'de> DeserializeSeed<'de> for Strict<'_> {
    type Value = Value;

    fn deserialize<D: Deserializer<'de>>(self, json: D) -> Result<Value, D::Error> {
        json.deserialize_any(self)
    }
}

impl<'de> Visitor<'de> for Strict<'_> {
    type Value = Value;

    fn expecting(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str("a JSON value")
    }

    fn visit_unit<E>(self) -> Result<Value, E> {
        Ok(Value::Null)
    }

    fn visit_bool<E>(self, value: bool) -> Result<Value, E> {
        Ok(value.into())
    }

    fn visit_i64<E>(self, value: i64) -> Result<Value, E> {
        Ok(value.into())
    }

    fn visit_u64<E>(self, value: u64) -> Result<Value, E> {
        Ok(value.into())
    }

    fn visit_f64<E>(self, value: f64) -> Result<Value, E> {
        Ok(value.into())
    }

    fn visit_str<E>(self, value: &str) -> Result<Value, E> {
        Ok(value.into())
    }

    fn visit_seq<S: SeqAccess<'de>>(self, mut items: S) -> Result<Value, S::Error> {
        let all = std::iter::from_fn(|| items.next_element_seed(self).transpose());
        let mut all = all.collect::<Result<Vec<_>, _>>()?;
        // Examples and enums are kept for as long as the document is.
        all.shrink_to_fit();
        Ok(all.into())
    }

    fn visit_map<M: MapAccess<'de>>(self, mut members: M) -> Result<Value, M::Error> {
        let mut object = Map::new();
        while let Some(key) = members.next_key::<String>()? {
            let value = if key == "$ref" {
                let json = members.next_value::<&RawValue>()?.get();
                self.reference_or_property(json).map_err(M::Error::custom)?
            } else {
                members.next_value_seed(self)?
            };
            if object.insert(key, value).is_some() {
                return Err(M::Error::custom("a key is repeated"));
            }
        }
        Ok(object.into())
    }
}
