//! Point it at an OpenAPI document and an AI agent can use that REST API over MCP.

#![forbid(unsafe_code)]
#![warn(missing_docs)]

mod api;
mod catalog;
mod engine;
mod error;
mod mcp {
    mod turbo;
}
mod provider;
mod reply;
mod request;
mod schema;
mod spec;
mod upstream;

pub use api::{Location, SecurityRequirement, SecurityScheme, SecuritySchemeKind};
pub use catalog::{
    ExtractedOperation, Filter, GetAs, McpType, Mode, Parameter, ResourceDefinition, RouteMapping,
    RouteRule, SchemaProfile, ToolDefinition,
};
pub use engine::CallContext;
pub use error::{CallError, OpenApiError, Result};
pub use provider::{Loader, OpenApiHandler, OpenApiProvider};
pub use reply::{Content, Reply};
pub use request::Request;
pub use spec::Flaw;
pub use upstream::{Credential, CredentialSource, Header, Network, Token};
pub use {openapiv3, reqwest};
