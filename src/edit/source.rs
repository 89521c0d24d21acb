//! Lets a call with `_edit` pass its checks without a body, which comes only after the read.

use bytes::Bytes;
use serde_json::{Map, Value};

use crate::{
    catalog::{BODY, EDIT_NAME},
    files::is_set,
    request::{BodyRules, BodySource, Supplied},
};

/// Handles `_edit`, and passes any other call to the inner source.
pub(crate) struct EditOr<S>(pub S);

impl<S: BodySource> BodySource for EditOr<S> {
    /// The body stays empty, and so does its type unless the call or a pin has chosen one.
    fn supply(&self, given: &mut Map<String, Value>, rules: &mut BodyRules) -> Supplied {
        let operation = rules.operation();
        if !operation.is_given_edit(given) {
            return self.0.supply(given, rules);
        }
        let others = operation.exposure().control_usages().filter(|it| it.replaces_body);
        let others = others.map(|it| it.name).filter(|name| *name != EDIT_NAME);
        for name in others.chain([BODY]) {
            if given.swap_remove(name).is_some_and(|it| is_set(&it)) {
                rules.faults.invalid(name, "`_edit` takes its place; give only one");
            }
        }
        let chosen = rules.chosen().map(|(_, media_type)| rules.content_type(&media_type));
        Supplied::Written(chosen.unwrap_or_default(), Bytes::new())
    }
}
