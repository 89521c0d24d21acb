//! The limits of a script. The child observes them, and the parent enforces them.

use std::time::Duration;

pub const TIMEOUT: Duration = Duration::from_secs(50);
/// How long a script that has ended waits for the answers to writes that it has sent.
pub const GRACE: Duration = Duration::from_secs(2);

/// The children of one handler, across reloads. Further scripts wait, within their timeout.
pub const CHILDREN: usize = 16;
pub const MEMORY_BYTES: usize = 256 << 20;

pub const CALLS: u32 = 2000;
pub const CALLS_AT_ONCE: u32 = 16;
/// The names in `operations`.
pub const OPERATIONS: usize = 200;

pub const CODE_BYTES: usize = 256 << 10;
/// A call's arguments, or the value that a script returns, as JSON.
pub const MESSAGE_BYTES: usize = 32 << 20;
/// The memory that the arguments of a script's running calls may take in the parent, once parsed.
pub const ARGUMENT_MEMORY_BYTES: usize = 64 << 20;
pub const LOG_BYTES: usize = 8000;

/// A file that a script reads or writes itself.
pub const FILE_BYTES: usize = MESSAGE_BYTES;
/// The files that it makes, by `_save` too, and their bytes together.
pub const NEW_FILES: usize = 100;
pub const NEW_FILE_BYTES: usize = 256 << 20;
