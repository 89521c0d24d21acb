//! The roles that an operation or a tool requires.

use std::{collections::HashSet, sync::Arc};

use crate::CallError;

/// One requirement: a caller needs one of these roles. With none, nobody meets it.
#[derive(Debug, Clone)]
pub(crate) struct Roles(Arc<[String]>);

impl Roles {
    pub fn new(names: impl IntoIterator<Item = impl Into<String>>) -> Self {
        Self(names.into_iter().map(Into::into).collect())
    }

    pub fn is_met_by(&self, held: &HashSet<String>) -> bool {
        self.0.iter().any(|role| held.contains(role))
    }

    /// It names no operation, since a path value or a URI may have led to one that is hidden.
    pub fn denial(&self) -> CallError {
        let needed = match &*self.0 {
            [] => "a role that nobody has".to_owned(),
            names => format!("the role `{}`", names.join("` or `")),
        };
        let denial = CallError::denied(&format!(
            "this needs {needed}, which the user lacks, so nothing was sent; an administrator can \
             grant it"
        ));
        CallError { hides_operation: true, ..denial }
    }
}
