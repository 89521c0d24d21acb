//! Pages in; where the next one is, and all of them as one, out.

mod join;
mod numbers;
mod route;
mod signs;

pub(crate) use join::{join, joinable};
pub(crate) use numbers::Asked;
pub(crate) use route::{Identity, Route};
pub(crate) use signs::{Next, Signs};
