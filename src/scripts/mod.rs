//! Lets a model do a job of many calls as one tool call, by writing JavaScript.
//!
//! Each script runs in a child process that holds no secret, and on Linux can open no file or
//! socket. Its calls come back to the handler, and take the path of any other call. The child may
//! be your own program:
//!
//! ```no_run
//! use turbomcp_openapi::{OpenApiProvider, scripts};
//!
//! fn main() -> Result<(), Box<dyn std::error::Error>> {
//!     scripts::run_if_child();
//!     let provider = OpenApiProvider::from_file("openapi.yaml".as_ref())?;
//!     let handler = provider.into_handler().with_scripts(scripts::Scripts::in_this_program()?);
//!     // Serve the handler.
//!     Ok(())
//! }
//! ```

mod binary;
mod call;
mod child;
mod code;
mod doubt;
mod failure;
mod files;
mod json;
mod limits;
mod permit;
mod process;
mod protocol;
mod report;
mod run;
mod saved;
mod tools;
mod unread;

use std::{env, io, path::PathBuf, time::Duration};

pub use self::{child::run_if_child, saved::SavedTool};
use self::{permit::PermitPolicy, tools::ScriptTool};
use crate::OpenApiHandler;

/// How scripts are run. Give it to [`OpenApiHandler::with_scripts`] or
/// [`with_saved_tool`](OpenApiHandler::with_saved_tool).
#[derive(Debug, Clone)]
pub struct Scripts {
    program: PathBuf,
    timeout: Duration,
    is_read_only: bool,
}

impl Scripts {
    /// Runs each script in `program`: the `turbomcp-openapi` command, or any program whose `main`
    /// begins with [`run_if_child`]. Give its path, since the child has no `PATH`.
    pub fn new(program: impl Into<PathBuf>) -> Self {
        Self { program: program.into(), timeout: limits::TIMEOUT, is_read_only: false }
    }

    /// Runs each script in this program, whose `main` must begin with [`run_if_child`].
    ///
    /// # Errors
    ///
    /// If the system does not say where this program is.
    pub fn in_this_program() -> io::Result<Self> {
        let path = env::current_exe()?;
        // The link still leads to this very program after an upgrade has replaced its file.
        Ok(Self::new(if cfg!(target_os = "linux") { "/proc/self/exe".into() } else { path }))
    }

    /// The time for one script, with all its calls. It is 50 seconds by default, since many
    /// clients give up after 60.
    #[must_use]
    pub fn with_timeout(self, timeout: Duration) -> Self {
        Self { timeout, ..self }
    }

    /// Whether this system keeps a script's process from opening files and sockets. Elsewhere only
    /// the JavaScript engine does, and [`OpenApiHandler::with_scripts`] logs a warning.
    pub const fn are_confined() -> bool {
        child::IS_CONFINED
    }

    /// Leaves out `run_write_script`, and the saved tools that write.
    #[must_use]
    pub fn read_only(self) -> Self {
        Self { is_read_only: true, ..self }
    }
}

impl OpenApiHandler {
    /// Adds the tools `run_read_script` and `run_write_script`, in any mode.
    #[must_use]
    pub fn with_scripts(self, scripts: Scripts) -> Self {
        if !Scripts::are_confined() {
            tracing::warn!(
                "this system cannot confine scripts: one that exploits a bug in QuickJS could do \
                 whatever your user can. Run the server in a Linux container, or without scripts"
            );
        }
        let has_folder = self.services().any(|service| service.settings.folder.is_some());
        let tool = |may_write| ScriptTool { scripts: scripts.clone(), may_write, has_folder };
        let handler = self.with_interceptor(PermitPolicy).with_tool(tool(false));
        if scripts.is_read_only { handler } else { handler.with_tool(tool(true)) }
    }
}
