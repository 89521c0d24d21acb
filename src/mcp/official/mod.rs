//! The handler on the official MCP SDK, over stdio and Streamable HTTP.
