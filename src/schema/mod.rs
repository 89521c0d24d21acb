//! Converts OpenAPI schemas to JSON Schema 2020-12 in three profiles, and checks values against them.
//!
//! A schema is read once, on first use, into a [`Schema`] whose references stay links. The
//! profiles and the validator work from that one reading, so they cannot disagree about it.

mod assertions;
mod basic;
mod coerce;
mod conform;
#[cfg(feature = "scripts")]
mod declared;
mod discriminator;
mod either;
mod faithful;
mod files;
mod keywords;
mod merge;
mod node;
mod outline;
mod portable;
mod prose;
mod query;
mod read;
mod store;
mod written;

pub(crate) use basic::basic;
pub(crate) use coerce::is_meant_as_json;
pub(crate) use conform::{
    APART, Budget, Destination, Findings, Leniency, Problem, coerced, conform, is_blank,
    json_text_types,
};
#[cfg(feature = "scripts")]
pub(crate) use declared::Declared;
pub(crate) use either::{any_of, with_fields_of, without_fields};
pub(crate) use faithful::faithful;
pub(crate) use files::{FileSchemas, FileShape};
pub(crate) use node::{Id, Schema, Types};
pub(crate) use outline::outline;
pub(crate) use portable::portable;
pub(crate) use prose::Alphabet;
pub(crate) use store::Schemas;
pub(crate) use written::{
    MAX_DESCRIPTION, add_remark, drop_required, offer_files, offer_files_in_parts,
};

/// Which way a value travels. Each direction leaves out the properties meant for the other.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Direction {
    Input,
    Output,
}
