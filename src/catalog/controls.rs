//! Lists the arguments that control a call and are not sent, such as `_fields` and `_pages`.

use super::ExtractedOperation;
use crate::schema::{Id, Schemas};

pub(crate) const FIELDS: &str = "_fields";
pub(crate) const PAGES: &str = "_pages";

/// The controls that this operation needs, each with its schema. It runs while the signature is
/// built, so it cannot ask for that.
pub(super) fn listed(operation: &ExtractedOperation) -> Vec<(&'static str, Id)> {
    let described = |schema, words| operation.schemas().described(schema, Some(words));
    let mut listed = vec![(FIELDS, described(Schemas::TEXTS, "Reply fields to keep, as a.b"))];
    if operation.is_read_only() {
        listed.push((PAGES, described(Schemas::INTEGER, "Pages to join")));
    }
    listed
}
