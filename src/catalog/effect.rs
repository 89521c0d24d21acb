//! What an operation does to the API: read, write or delete.

use http::Method;
use serde::{Deserialize, Serialize};

use super::{Exposure, route::Route};
use crate::api::is_read;

/// What an operation does to the API. A later variant is the more cautious.
///
/// It follows from the method, unless the `operationId` names something worse or the user says
/// otherwise.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Effect {
    /// It changes nothing, so it may be repeated.
    Read,
    /// It creates or changes something.
    Write,
    /// It removes something.
    Delete,
}

impl Effect {
    pub(crate) fn of_method(method: &Method) -> Self {
        match method {
            _ if is_read(method) => Self::Read,
            &Method::DELETE => Self::Delete,
            _ => Self::Write,
        }
    }
}

impl Exposure {
    /// The effect of an operation before any edit.
    pub(super) fn effect(&self, route: &Route, _id: Option<&str>) -> Effect {
        Effect::of_method(&route.operation.method)
    }
}
