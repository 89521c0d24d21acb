//! Loads a document: parses JSON or YAML, applies overlays and resolves references to other files.
//!
//! A document stays JSON text. Loading outlines its first levels as byte ranges, and every deeper
//! part is scanned when someone first asks for it, so an operation that is never used costs little.

mod document;
mod duplicates;
mod expansion;
mod files;
mod flaw;
mod keywords;
mod limits;
mod linker;
mod load;
mod node;
mod outline;
mod overlay;
mod pointer;
mod recognise;
mod text;
mod tree;
mod value;
mod yaml;

pub(crate) use document::{Document, MAX_HOPS};
pub use flaw::Flaw;
pub(crate) use flaw::printable;
pub(crate) use limits::{BYTES_PER_VALUE, MAX_ADDRESS_BYTES, MAX_DOCUMENT_BYTES};
pub(crate) use load::{Options, Source, load, load_with};
pub(crate) use node::Node;
pub(crate) use overlay::Overlay;
pub(crate) use pointer::{child, shown, unescape};
pub(crate) use recognise::{is_data, is_meant_as_document};
pub(crate) use text::decode;

#[cfg(test)]
mod tests;
