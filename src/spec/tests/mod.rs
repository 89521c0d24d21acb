//! What the later stages can rely on. `tests/it/documents` has what users see.

mod overlays;
mod references;
mod syntax;

use serde_json::Value;

use super::{Document, Options, Source, load};

fn loaded(text: &str) -> Document {
    load(Source::Text(text), &Options::default()).unwrap()
}

fn value_at(document: &Document, pointer: &str) -> Value {
    document.at(pointer).unwrap_or_else(|| panic!("nothing is at {pointer}")).to_value()
}

fn flaws(document: &Document) -> Vec<String> {
    document.flaws().iter().map(ToString::to_string).collect()
}
