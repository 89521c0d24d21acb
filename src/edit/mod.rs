//! Declares `_edit`, and turns a record and a patch into the body of a write. Nothing here does I/O.
//!
//! A JSON Patch crate would parse the record, which changes the spelling of its numbers and strings,
//! and would not know which values are masked. Here only what a step passes through is taken apart.

mod apply;
mod body;
mod difference;
mod expected;
mod plan;
mod shape;
mod source;
mod step;
mod tree;

use std::sync::Arc;

pub(crate) use self::{
    body::Format,
    plan::{Edit, Plan},
    source::EditOr,
    step::Step,
};
use crate::{
    catalog::{Control, EDIT_NAME, ExtractedOperation, Usage},
    schema::Schemas,
};

const DESCRIPTION: &str = r#"In place of body: a JSON Patch of the record, which is read first. Also {"op":"replace_text","path":"/a","old":"x","new":"y"}"#;

pub(crate) const EDIT: Control<Arc<[Step]>> = Control {
    usage: Usage {
        is_refused_in_body: true,
        replaces_body: true,
        ..Usage::listed(EDIT_NAME, Schemas::OBJECTS, DESCRIPTION, ExtractedOperation::is_editable)
    },
    parse: |given| match given.operation.is_editable() {
        true => step::parse(given.value).map(Arc::from),
        false => Err("it needs a PUT or PATCH that takes JSON, on a path with an exposed GET; \
                      give `body` instead"
            .to_owned()),
    },
};
