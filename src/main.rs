//! The `turbomcp-openapi` command. It uses only the library's public API.

mod cli;

/// Unlike the system's, it gives back the memory of a document that a reload has replaced.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() -> std::process::ExitCode {
    // First, so that a script's child starts at once and never sees a setting.
    turbomcp_openapi::scripts::run_if_child();
    cli::run()
}
