//! The child process: confines itself, then reads one script and runs it.

#[cfg(all(
    target_os = "linux",
    any(target_arch = "x86_64", target_arch = "aarch64", target_arch = "riscv64")
))]
mod confine;
mod engine;
mod numbers;
mod source;

/// Elsewhere only the engine confines a script, as docs/security.md says.
#[cfg(not(all(
    target_os = "linux",
    any(target_arch = "x86_64", target_arch = "aarch64", target_arch = "riscv64")
)))]
mod confine {
    pub const IS_CONFINED: bool = false;

    pub fn lower_priority() {}

    pub fn confine(_processor_seconds: u64) -> std::io::Result<()> {
        Ok(())
    }
}

use std::{
    convert::Infallible,
    env,
    io::{self, Write},
    process,
    sync::mpsc::{self, Receiver},
    thread,
};

pub(super) use self::{confine::IS_CONFINED, source::check_syntax};
use super::protocol::{Frame, Message, SUBCOMMAND, VERSION, frame_start, read_from_server};

/// If this process was started to run a script, runs it and exits. Otherwise it returns at once.
///
/// Call it first in `main`, before any thread is started and any secret is read.
pub fn run_if_child() {
    let mut arguments = env::args_os().skip(1);
    if arguments.next().is_none_or(|first| first != SUBCOMMAND) {
        return;
    }
    let is_understood = arguments.next().is_some_and(|version| version == VERSION);
    let seconds = arguments.next().and_then(|seconds| seconds.to_str()?.parse().ok());
    let Err(error) = match seconds.filter(|_| is_understood) {
        Some(seconds) => run_confined(seconds, engine::run),
        None => Err(io::Error::other("its program is of another release than the server")),
    };
    fail(&format!("it was not run, since {error}"));
}

/// Runs `work` on the server's frames, in a thread of its own. This thread reads them, so it
/// notices that the server is gone even while a script is in an endless loop.
fn run_confined(
    processor_seconds: u64,
    work: impl FnOnce(Receiver<Frame>) + Send + 'static,
) -> io::Result<Infallible> {
    confine::lower_priority();
    let ((frames, inbox), (started, has_started)) = (mpsc::channel(), mpsc::channel::<()>());
    thread::Builder::new().stack_size(source::THREAD_STACK_BYTES).spawn(move || {
        drop(started);
        // The server must not wait for an engine that has panicked.
        let outcome = std::panic::catch_unwind(std::panic::AssertUnwindSafe(|| work(inbox)));
        process::exit(outcome.is_err().into());
    })?;
    // Starting a thread takes system calls that are about to be refused.
    let _ = has_started.recv();
    confine::confine(processor_seconds)
        .map_err(|error| io::Error::other(format!("its process cannot be confined: {error}")))?;
    let mut input = io::stdin().lock();
    while let Ok(frame) = read_from_server(&mut input) {
        let _ = frames.send(frame);
    }
    process::exit(0)
}

/// Sends the server one frame, or exits if it no longer listens.
fn send(head: &[u8], payload: &[u8]) {
    let write = || {
        let mut output = io::stdout().lock();
        output.write_all(&[&frame_start(head, payload)?, payload].concat())?;
        output.flush()
    };
    if write().is_err() {
        process::exit(1);
    }
}

fn end(message: &Message, text: &str) -> ! {
    send(&serde_json::to_vec(message).unwrap_or_default(), text.as_bytes());
    process::exit(1)
}

fn fail(text: &str) -> ! {
    end(&Message::Failed { line: None }, text)
}
