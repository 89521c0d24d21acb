//! Serves a handler over MCP.

mod turbo;
