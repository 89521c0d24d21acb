//! The `turbomcp-openapi` command. It uses only the library's public API.

mod cli;
mod mcp {
    pub mod official;
}

fn main() -> std::process::ExitCode {
    cli::run()
}
