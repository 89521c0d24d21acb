//! Declares `_unchecked`, which lets one call skip the checks of a document that is wrong.

use crate::catalog::{Control, ExtractedOperation, Usage};

/// It is never listed: each refusal that it would waive names it.
pub(crate) const UNCHECKED: Control<bool> = Control {
    usage: Usage {
        is_for_resources: true,
        is_refused_in_body: true,
        ..Usage::unlisted("_unchecked")
    },
    parse: |given| match given.flag() {
        Ok(true) | Err(_) if !is_allowed(given.operation) => {
            Err("the server's settings do not allow it; leave it out".to_owned())
        }
        flag => flag,
    },
};

pub(crate) fn is_allowed(operation: &ExtractedOperation) -> bool {
    let exposure = operation.exposure();
    // An overlay may be narrowing what a model can send.
    !exposure.is_strict
        && !exposure.has_overlay
        && operation.signature().is_control(UNCHECKED.usage.name)
}
