//! The handler on the official MCP SDK, over stdio and Streamable HTTP.

mod adapter;
mod content;
mod http;
mod listing;
mod progress;
mod served;
mod stdio;
mod unreadable;

pub use http::{HttpServer, HttpSettings};
pub use served::Served;
pub use stdio::serve_stdio;
