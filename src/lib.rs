//! Point it at an OpenAPI document and an AI agent can use that REST API over MCP.

#![forbid(unsafe_code)]
#![warn(missing_docs)]

mod api;
mod catalog;
mod engine;
mod error;
mod reply;
mod request;
mod spec;
mod upstream;

pub use api::{Location, SecurityRequirement, SecurityScheme, SecuritySchemeKind};
pub use engine::CallContext;
pub use error::{CallError, OpenApiError, Result};
pub use reply::*;
pub use request::Request;
pub use spec::*;
pub use upstream::*;
pub use {openapiv3, reqwest};
