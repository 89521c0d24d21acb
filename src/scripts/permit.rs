//! Says which operations a script may call, and refuses the others.

use std::sync::Arc;

use indexmap::IndexMap;

use crate::{CallContext, CallError, Effect, ExtractedOperation, Interceptor, base::text::listed};

pub const WRITE_TOOL: &str = "run_write_script";

/// What a script may call. Stored in the context of its calls.
#[derive(Clone)]
pub enum Permit {
    Reads,
    /// Reads, and the operations that the script named before it started.
    ReadsAnd(Arc<[String]>),
    /// The operations of a saved tool.
    Only(Arc<Operations>),
}

pub struct Operations {
    /// Each operation's name, by the name that the tool uses for it.
    pub by_written: IndexMap<String, String>,
    /// Their most destructive effect, which the tool is listed with.
    pub effect: Effect,
}

impl Permit {
    pub fn may_write(&self) -> bool {
        match self {
            Self::Reads => false,
            Self::ReadsAnd(_) => true,
            Self::Only(operations) => operations.effect != Effect::Read,
        }
    }

    /// The name of the operation that the script calls `written`, where the two may differ.
    pub fn name_of(&self, written: &str) -> Option<String> {
        let Self::Only(operations) = self else { return None };
        operations.by_written.get(written).cloned()
    }

    fn check(&self, operation: &ExtractedOperation) -> Result<(), String> {
        let name = operation.name();
        let remedy = match self {
            Self::Only(operations) => return operations.check(operation),
            _ if operation.is_read_only() => return Ok(()),
            Self::ReadsAnd(named) if named.iter().any(|it| it == name) => return Ok(()),
            Self::ReadsAnd(_) => "name it in `operations`".to_owned(),
            Self::Reads => format!("use `{WRITE_TOOL}`, and name it in `operations`"),
        };
        Err(format!("`{name}` is no read, so it was not sent; {remedy}"))
    }
}

impl Operations {
    /// A reload can give a name back to an earlier operation, so the effect is checked too.
    fn check(&self, operation: &ExtractedOperation) -> Result<(), String> {
        let name = operation.name();
        if self.by_written.values().any(|it| it == name) && operation.effect() <= self.effect {
            return Ok(());
        }
        let own: Vec<_> = self.by_written.keys().map(String::as_str).collect();
        Err(format!(
            "`{name}` is not among this tool's `operations` [{}], so it was not sent",
            listed(&own)
        ))
    }
}

/// As an interceptor it checks the operation that the engine has found, under whatever name, and
/// observers hear of its refusals.
pub struct PermitPolicy;

impl Interceptor for PermitPolicy {
    fn admit(
        &self,
        operation: &ExtractedOperation,
        context: &CallContext,
    ) -> Result<(), CallError> {
        let checked = context.extension::<Permit>().map_or(Ok(()), |it| it.check(operation));
        checked.map_err(|reason| CallError::denied(&reason))
    }
}
