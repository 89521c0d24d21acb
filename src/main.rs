//! The `turbomcp-openapi` command. It uses only the library's public API.

mod mcp {
    pub mod official;
}

fn main() {}
