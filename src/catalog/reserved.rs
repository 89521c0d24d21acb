//! The names that an undeclared argument may not take, in any spelling that a server reads as one.

use std::collections::HashSet;

use super::{ExtractedOperation, METHOD_OVERRIDES};
use crate::api::SecuritySchemeKind;

/// It would replace the configured token (RFC 6750, section 2.3).
const TOKEN: &str = "access_token";

pub(crate) struct Reserved {
    /// Pins, credentials, hidden parameters and method overrides.
    fixed: HashSet<String>,
    /// A second spelling of one of these would pass by its schema.
    declared: HashSet<String>,
}

impl Reserved {
    pub fn of(operation: &ExtractedOperation) -> Self {
        let (shared, signature) = (&operation.shared, operation.signature());
        let keys = shared.api.schemes.iter().filter_map(|scheme| match &scheme.kind {
            SecuritySchemeKind::ApiKey { name, .. } => Some(name),
            _ => None,
        });
        let pins = shared.exposure.field_pins().map(|(name, _)| name);
        let fixed = signature.fixed.iter().map(|(_, name)| name).chain(keys);
        let fixed = fixed.map(String::as_str).chain(pins).chain([TOKEN]).chain(METHOD_OVERRIDES);
        let declared = signature.arguments.iter().map(|argument| &argument.parameter.name);
        Self {
            fixed: fixed.flat_map(spellings).collect(),
            declared: declared.map(|name| folded(name)).collect(),
        }
    }

    pub fn is_fixed(&self, name: &str) -> bool {
        spellings(name).iter().any(|spelling| self.fixed.contains(spelling))
    }

    /// Whether a query may not have this name.
    pub fn forbids_in_query(&self, name: &str) -> bool {
        let [whole, stem] = spellings(name);
        stem.is_empty()
            || name.contains(char::is_control)
            || self.is_fixed(name)
            || self.declared.contains(&whole)
            || self.declared.contains(&stem)
    }
}

fn spellings(name: &str) -> [String; 2] {
    [folded(name), folded(first_step(name))]
}

/// The name that a path sets: `org[id]` and `[org]` both set `org`.
pub(crate) fn first_step(name: &str) -> &str {
    name.split(['[', ']', '.']).find(|step| !step.trim().is_empty()).unwrap_or_default()
}

/// Servers ignore case, and PHP drops leading spaces and reads other signs as `_`.
fn folded(name: &str) -> String {
    name.trim().to_lowercase().replace(|c: char| !c.is_alphanumeric(), "_")
}
