//! Converts OpenAPI schemas to JSON Schema 2020-12 in two profiles, and checks values against them.
//!
//! A schema is read once, on first use, into a [`Schema`] whose references stay links. Both
//! profiles and the validator work from that one reading, so they cannot disagree about it.

mod allowance;
mod assertions;
mod coerce;
mod conform;
mod discriminator;
mod faithful;
mod files;
mod keywords;
mod merge;
mod node;
mod outline;
mod portable;
mod read;
mod store;
mod words;

pub(crate) use coerce::first_rounded;
pub(crate) use conform::{Budget, Findings, Leniency, Problem};
pub(crate) use node::{Id, Schema, Types};
pub(crate) use store::Schemas;
pub(crate) use words::{nearest, shorten, unknown};

/// Which way a value travels. Each direction leaves out the properties meant for the other.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Direction {
    Input,
    Output,
}
