//! OpenAPI schemas in, JSON Schema 2020-12 out, in two profiles; and values checked against them.
//!
//! A schema is read once, on first use, into a [`Schema`] whose references stay links. Both
//! profiles and the validator work from that one reading, so they cannot disagree about it.

mod coerce;
mod conform;
mod discriminator;
mod explain;
mod faithful;
mod files;
mod keywords;
mod merge;
mod node;
mod outline;
mod portable;
mod read;
mod store;

pub(crate) use conform::{Findings, Leniency, Problem};
pub(crate) use explain::{nearest, unknown};
pub(crate) use node::{Id, Schema, Types};
pub(crate) use portable::shorten;
pub(crate) use store::Schemas;

/// Which way a value travels. Each direction leaves out the properties meant for the other.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Direction {
    Input,
    Output,
}
