//! List, call and read, in the project's own types.

mod context;
mod exchange;
mod folder;

pub use context::CallContext;
