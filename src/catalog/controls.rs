//! How a feature declares an argument that controls a call and is not sent, such as `_pages`.

use std::{any::Any, sync::Arc, time::Duration};

use serde_json::Value;

use super::ExtractedOperation;
use crate::{
    base::number,
    schema::{Id, Schemas},
};

/// An `_argument` whose value is a `T`. A real parameter of its name takes precedence.
pub(crate) struct Control<T> {
    pub usage: Usage,
    /// An error says what was expected.
    pub parse: fn(Given) -> Result<T, String>,
}

/// Where a control is listed and accepted.
pub(crate) struct Usage {
    pub name: &'static str,
    pub schema: Id,
    pub description: &'static str,
    /// It works on every operation, but a listing costs tokens, so only the likely ones show it.
    /// This runs while the operation's signature is built, so it cannot ask for that.
    pub is_listed: fn(&ExtractedOperation) -> bool,
    /// Whether a resource's URI may have it in its query.
    pub is_for_resources: bool,
    /// Whether it is an error inside `body`, where it would be sent as an undeclared field.
    pub is_refused_in_body: bool,
    /// Whether it takes the place of `body`, which is then not required where this is listed.
    pub replaces_body: bool,
    /// It counts only in a call that gives this other control, which must come before it.
    pub only_beside: Option<&'static str>,
}

impl Usage {
    pub(super) fn listed_schema(&self, schemas: &Schemas) -> Id {
        schemas.described(self.schema, Some(self.description))
    }

    pub const fn unlisted(name: &'static str) -> Self {
        Self::listed(name, Schemas::OPEN, "", |_| false)
    }

    pub const fn listed(
        name: &'static str,
        schema: Id,
        description: &'static str,
        is_listed: fn(&ExtractedOperation) -> bool,
    ) -> Self {
        Self {
            name,
            schema,
            description,
            is_listed,
            is_for_resources: false,
            is_refused_in_body: false,
            replaces_body: false,
            only_beside: None,
        }
    }
}

/// What a call gave for a control.
pub(crate) struct Given<'a> {
    pub value: Value,
    pub operation: &'a ExtractedOperation,
    pub timeout: Duration,
}

impl Given<'_> {
    pub fn flag(&self) -> Result<bool, String> {
        let from_text = || self.value.as_str()?.trim().to_ascii_lowercase().parse().ok();
        self.value.as_bool().or_else(from_text).ok_or_else(|| "expected true or false".to_owned())
    }

    pub fn number(&self) -> Option<f64> {
        let from_text = || self.value.as_str()?.trim().parse().ok();
        number::nearest(&self.value).map_or_else(from_text, |it| it.as_f64())
    }
}

/// A [`Control`] of any type.
pub(crate) trait AnyControl: Sync {
    fn usage(&self) -> &Usage;
    fn parse(&self, given: Given) -> Result<Arc<dyn Any + Send + Sync>, String>;
}

impl<T: Any + Send + Sync> AnyControl for Control<T> {
    fn usage(&self) -> &Usage {
        &self.usage
    }

    fn parse(&self, given: Given) -> Result<Arc<dyn Any + Send + Sync>, String> {
        Ok(Arc::new((self.parse)(given)?))
    }
}
