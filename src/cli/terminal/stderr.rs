//! Writes lines to stderr. In a server a thread does that, so that a full pipe holds up no call.

use std::{
    io::{self, Write},
    mem,
    sync::{Condvar, Mutex, MutexGuard, PoisonError},
    thread,
    time::Duration,
};

/// Lines that would make the queue longer are dropped and counted.
const MAX_QUEUED_BYTES: usize = 1 << 20;
/// Written at once. It is small, so that a slow reader can be told from one that has stopped.
const BATCH_BYTES: usize = 4 << 10;
/// How long the exit waits for a reader that takes nothing.
const EXIT_TIMEOUT: Duration = Duration::from_secs(2);

static QUEUE: Mutex<Queue> =
    Mutex::new(Queue { is_in_use: false, lines: Vec::new(), unwritten: 0, dropped: 0 });
static QUEUED: Condvar = Condvar::new();
static WRITTEN: Condvar = Condvar::new();

struct Queue {
    is_in_use: bool,
    lines: Vec<u8>,
    /// The bytes of `lines`, and those that the thread has taken but not yet written.
    unwritten: usize,
    dropped: usize,
}

/// Each write must hold whole lines. Styles are removed where stderr does not show them.
pub struct Stderr;

impl Write for Stderr {
    fn write(&mut self, line: &[u8]) -> io::Result<usize> {
        let mut queue = lock();
        if !queue.is_in_use {
            drop(queue);
            write_now(line);
        } else if queue.unwritten > 0 && queue.unwritten + line.len() > MAX_QUEUED_BYTES {
            queue.dropped += 1;
        } else {
            if queue.unwritten == 0 {
                QUEUED.notify_one();
            }
            queue.lines.extend_from_slice(line);
            queue.unwritten += line.len();
        }
        Ok(line.len())
    }

    /// Waits for the queue to empty, for as long as its reader keeps reading.
    fn flush(&mut self) -> io::Result<()> {
        let mut queue = lock();
        while queue.unwritten > 0 || queue.dropped > 0 {
            let woken = WRITTEN.wait_timeout(queue, EXIT_TIMEOUT);
            let (relocked, wait) = woken.unwrap_or_else(PoisonError::into_inner);
            if wait.timed_out() {
                return Err(io::ErrorKind::TimedOut.into());
            }
            queue = relocked;
        }
        Ok(())
    }
}

/// Keeps the last lines from being lost at the exit, also after a panic.
pub struct FlushOnDrop;

impl Drop for FlushOnDrop {
    fn drop(&mut self) {
        // If nobody reads the rest, there is nobody to tell of that.
        let _ = Stderr.flush();
    }
}

impl Stderr {
    /// From here on a write never waits for a reader. A file has none, so it needs no queue.
    pub fn stop_blocking() {
        let start = || thread::Builder::new().name("stderr".to_owned()).spawn(write_queue);
        if !is_file() && start().is_ok() {
            lock().is_in_use = true;
        }
    }
}

fn write_queue() {
    loop {
        let woken = QUEUED.wait_while(lock(), |queue| queue.lines.is_empty());
        let lines = mem::take(&mut woken.unwrap_or_else(PoisonError::into_inner).lines);
        let mut rest = lines.as_slice();
        while !rest.is_empty() {
            let beyond = rest.get(BATCH_BYTES..).and_then(|beyond| memchr::memchr(b'\n', beyond));
            let batch;
            (batch, rest) = rest.split_at(beyond.map_or(rest.len(), |end| BATCH_BYTES + end + 1));
            write_now(batch);
            lock().unwritten -= batch.len();
            WRITTEN.notify_all();
        }
        let dropped = lock().dropped;
        if dropped > 0 {
            tracing::warn!(dropped, "log lines were dropped, since nobody was reading them");
            lock().dropped -= dropped;
            WRITTEN.notify_all();
        }
    }
}

fn write_now(lines: &[u8]) {
    // With stderr closed there is nobody left to tell.
    let _ = anstream::stderr().write_all(lines);
}

fn lock() -> MutexGuard<'static, Queue> {
    QUEUE.lock().unwrap_or_else(PoisonError::into_inner)
}

#[cfg(unix)]
fn is_file() -> bool {
    use std::{fs::File, os::fd::AsFd};
    let file = io::stderr().as_fd().try_clone_to_owned().map(File::from);
    file.and_then(|file| file.metadata()).is_ok_and(|metadata| metadata.is_file())
}

#[cfg(not(unix))]
fn is_file() -> bool {
    false
}
