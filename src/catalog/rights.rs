//! Decides whether a caller's roles are enough for an operation.

use std::{collections::HashSet, sync::Arc};

use super::{ExtractedOperation, Roles};

/// What a caller may run.
#[derive(Clone)]
pub(crate) struct Rights {
    pub held: Arc<HashSet<String>>,
    pub write_role: Option<Roles>,
}

impl Rights {
    /// The first requirement of the operation that is not met.
    pub fn unmet<'a>(&'a self, operation: &'a ExtractedOperation) -> Option<&'a Roles> {
        let to_write = self.write_role.as_ref().filter(|_| !operation.is_read_only());
        operation.roles().iter().chain(to_write).find(|roles| !roles.is_met_by(&self.held))
    }
}
