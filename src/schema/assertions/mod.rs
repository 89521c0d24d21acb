//! Compiles the keywords that the `jsonschema` crate checks.

mod backtracking;
mod unique;

use jsonschema::Validator;
use serde_json::{Map, Value};

use self::{backtracking::Backtracking, unique::options};
use super::keywords::OF_ALL_FIELDS;

/// The keywords that read all of a list or an object, and not only its length.
const DEEP: [&str; 6] = ["not", "contains", "propertyNames", "uniqueItems", "enum", "const"];

/// What a merged schema asserts beside its types, fields, items and unions.
pub(super) struct Assertions {
    pub linear: Option<Validator>,
    pub of_all_fields: Option<Validator>,
    pub backtracking: Option<Backtracking>,
    pub are_deep: bool,
}

impl Assertions {
    pub fn compile(assertions: Map<String, Value>) -> Option<Box<Self>> {
        let are_deep = DEEP.iter().any(|keyword| assertions.contains_key(*keyword));
        let (of_all_fields, assertions): (Map<_, _>, Map<_, _>) =
            assertions.into_iter().partition(|(name, _)| OF_ALL_FIELDS.contains(&name.as_str()));
        let (mut costly, assertions): (Map<_, _>, Map<_, _>) =
            assertions.into_iter().partition(|(name, value)| Backtracking::is_needed(name, value));
        let backtracking = (!costly.is_empty()).then(|| {
            // These belong to `contains`, and do nothing without it.
            let counts = assertions.iter().filter(|(name, _)| name.ends_with("Contains"));
            costly.extend(counts.map(|(name, value)| (name.clone(), value.clone())));
            Backtracking::new(costly.into())
        });
        let build = |assertions: &Map<String, Value>| {
            (!assertions.is_empty()).then(|| options().build(&assertions.clone().into()).ok())?
        };
        // The engine lacks a few forms of ECMA-262 patterns.
        let without_pattern = |mut assertions: Map<_, _>| {
            assertions.shift_remove("pattern")?;
            build(&assertions)
        };
        let linear = build(&assertions).or_else(|| without_pattern(assertions));
        let of_all_fields = build(&of_all_fields);
        (linear.is_some() || of_all_fields.is_some() || backtracking.is_some())
            .then(|| Box::new(Self { linear, of_all_fields, backtracking, are_deep }))
    }
}
