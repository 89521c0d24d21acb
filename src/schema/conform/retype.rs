//! The type of one value, against the types that its schema wants.

use serde_json::{Number, Value};

use super::Walk;
use crate::schema::{Schema, Types, coerce, words::quote};

pub(super) enum Typed {
    AsItIs,
    As(Value),
    /// Right as far as can be told, in a form that the assertions could not read.
    Unchecked,
    Wrong(String),
}

impl Walk<'_> {
    pub(super) fn retype(&self, schema: &Schema, value: &Value) -> Typed {
        let types = schema.likely_types();
        match value {
            _ if schema.never => Typed::Wrong("no value is allowed here".to_owned()),
            Value::Number(number) if self.would_lose_digits(number, types) => Typed::Wrong(
                "a number this large loses digits in JSON; give it as a string".to_owned(),
            ),
            _ if types.admits(value) => as_integer(value, types).map_or(Typed::AsItIs, Typed::As),
            Value::Null if schema.choices().contains(value) => Typed::Unchecked,
            _ => self.reread(schema, types, value),
        }
    }

    fn would_lose_digits(&self, number: &Number, types: Types) -> bool {
        let takes_floats = types.is_any() || types.has(Types::NUMBER);
        coerce::is_rounded(number)
            && (!takes_floats || (self.leniency.textual && coerce::is_long(number)))
    }

    fn reread(&self, schema: &Schema, types: Types, value: &Value) -> Typed {
        // A lone value may stand for a list, but not for a list of lists.
        let is_plausible =
            |read: &Value| !read.is_array() || self.made_list_at != Some(self.path.len());
        if let Some(reading) = coerce::reading(value, types).filter(is_plausible) {
            return Typed::As(as_integer(&reading, types).unwrap_or(reading));
        }
        let text = value.as_str().unwrap_or_default();
        if self.leniency.textual && coerce::spells_number(text, types) {
            return Typed::Unchecked;
        }
        if schema.types.is_any() {
            return Typed::AsItIs;
        }
        let takes_json = types.has(Types::OBJECT) || types.has(Types::ARRAY);
        let got = match serde_json::from_str::<Value>(text) {
            Err(error) if takes_json && coerce::is_meant_as_json(text) => {
                format!("a string of broken JSON ({error})")
            }
            _ => quote(value),
        };
        Typed::Wrong(format!("expected {}, got {got}", types.names().join(" or ")))
    }
}

/// `5.0` as `5`, where only an integer will do.
fn as_integer(value: &Value, types: Types) -> Option<Value> {
    coerce::whole(
        value.as_number().filter(|_| types.has(Types::INTEGER) && !types.has(Types::NUMBER))?,
    )
}
