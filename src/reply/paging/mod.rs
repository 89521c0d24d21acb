//! Finds a list's next page, and joins pages into one body.

mod hints;
mod join;
mod numbers;
mod route;

pub(crate) use hints::{Next, PagingHints};
pub(crate) use join::{join, joinable};
pub(crate) use numbers::Asked;
pub(crate) use route::{Identity, Route};
