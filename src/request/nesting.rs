//! Decides how an object goes into a query or a form, where the document declares no style for it.

use std::borrow::Cow;

use serde_json::Value;

use super::style::is_container;
use crate::{
    api::{Serialization, Style},
    base::number,
    catalog::{ExtractedOperation, Nested},
    schema::{Id, Schemas},
};

/// The default leaves every value to its style.
#[derive(Clone, Copy, Default)]
pub(super) struct Nesting<'a> {
    setting: Option<Nested>,
    /// None for a value that the document does not declare.
    schema: Option<(&'a Schemas, Id)>,
}

impl<'a> Nesting<'a> {
    /// For a value of this schema.
    pub fn of(operation: &'a ExtractedOperation, schema: Id) -> Self {
        Self { schema: Some((operation.schemas(), schema)), ..Self::undeclared(operation) }
    }

    pub fn undeclared(operation: &ExtractedOperation) -> Self {
        Self { setting: operation.exposure().nested, schema: None }
    }

    /// For a field of the form that this is for.
    pub fn of_field(self, name: &str) -> Self {
        let field =
            self.schema.and_then(|(schemas, form)| Some((schemas, schemas.property(form, name)?)));
        Self { schema: field, ..self }
    }

    /// The value to write, and its style.
    pub fn apply(self, value: &Value, how: Serialization) -> (Cow<'_, Value>, Serialization) {
        let items = value.as_array().filter(|items| items.iter().any(is_container));
        if how.is_declared || !(value.is_object() || items.is_some()) {
            return (Cow::Borrowed(value), how);
        }
        let json = |value: &Value| {
            if is_container(value) { number::to_json(value).into() } else { value.clone() }
        };
        let is_untyped = self.schema.is_some_and(|(schemas, id)| schemas.is_untyped(id));
        let has_untyped_items = self.schema.is_some_and(|(all, id)| all.has_untyped_items(id));
        let styled = |style| (Cow::Borrowed(value), Serialization { style, ..how });
        match (items, self.setting) {
            _ if is_untyped => (Cow::Owned(json(value)), how),
            (Some(items), _) if has_untyped_items => (
                Cow::Owned(items.iter().map(json).collect()),
                Serialization { explode: true, ..how },
            ),
            (_, Some(Nested::Json)) => (Cow::Owned(json(value)), how),
            (_, Some(Nested::Brackets)) => styled(Style::DeepObject),
            (_, Some(Nested::Dots)) => styled(Style::Dotted),
            (_, None) => (Cow::Borrowed(value), how),
        }
    }
}
