//! Decides whether digits that the replies wrote both ways are sent as a number or as a string.

use serde_json::{Map, Value};

use crate::{
    ExtractedOperation,
    catalog::BODY,
    parse_arguments,
    schema::{Id, Schema, Schemas, Types},
};

/// The child writes such digits as an object with this one member.
pub const DIGITS: &str = "\u{fdd0}digits";

fn refusal(digits: &str) -> String {
    format!(
        "{digits} came both as a number and as a string; give BigInt(value) or new String(value)"
    )
}

/// Replaces all such digits in the arguments of `operation`, or refuses those that stay in doubt.
pub fn resolve(
    arguments: &mut Map<String, Value>,
    operation: &ExtractedOperation,
) -> Result<(), String> {
    let (schemas, signature) = (operation.schemas(), operation.signature());
    arguments.iter_mut().try_for_each(|(name, value)| {
        let argument = signature.given().find(|it| it.name == *name || it.parameter.name == *name);
        let place = match argument {
            Some(it) if it.parameter.content.is_none() => Place::Text,
            Some(it) => Place::Json(Some(it.schema)),
            None if name == BODY => Place::Json(signature.body.as_ref().map(|it| it.schema)),
            None => Place::Json(None),
        };
        resolve_in(value, schemas, place)
    })
}

#[derive(Clone, Copy)]
enum Place {
    /// Both ways are written alike.
    Text,
    Json(Option<Id>),
}

fn resolve_in(value: &mut Value, schemas: &Schemas, place: Place) -> Result<(), String> {
    let within = |step: &dyn Fn(Id) -> Option<Id>| match place {
        Place::Text => Place::Text,
        Place::Json(schema) => Place::Json(schema.and_then(step)),
    };
    if let Some(digits) = value.get(DIGITS).and_then(Value::as_str) {
        let types = match place {
            Place::Text => Types::STRING,
            Place::Json(schema) => {
                let forms = schema.into_iter().flat_map(|id| schemas.alternatives(id));
                forms.map(Schema::likely_types).fold(Types::default(), Types::or)
            }
        };
        *value = match (types.has(Types::STRING), types.has(Types::INTEGER)) {
            (true, false) => digits.into(),
            (false, true) => parse_arguments(digits.as_bytes()).map_err(|it| it.to_string())?,
            _ => return Err(refusal(digits)),
        };
    }
    match value {
        Value::Array(items) => {
            let place = within(&|id| schemas.alternatives(id).find_map(|it| it.items));
            items.iter_mut().try_for_each(|item| resolve_in(item, schemas, place))
        }
        Value::Object(members) => members.iter_mut().try_for_each(|(name, member)| {
            let field = |id| schemas.property(id, name).or(schemas.merged(id).additional);
            resolve_in(member, schemas, within(&field))
        }),
        _ => Ok(()),
    }
}
