//! Audits finished calls. A line holds nothing of the arguments or the reply, and none is dropped.

use std::{
    fmt,
    fs::{File, OpenOptions},
    io::{self, Read, Seek, SeekFrom, Write},
    net::IpAddr,
    path::{Path, PathBuf},
    sync::{Arc, Condvar, Mutex, MutexGuard, PoisonError},
    thread,
    time::{Duration, SystemTime},
};

use chrono::{DateTime, SecondsFormat, Utc};
use serde::Serialize;

use crate::{
    CallContext, CallError, CallErrorKind, ExtractedOperation, FinishedCall, Interceptor, Observer,
    OpenApiError, OpenApiHandler, Outcome, Via, base::setting::Setting,
};

/// Stands for a name that a caller made up, which belongs in no log or label.
const UNKNOWN: &str = "(unknown)";
/// With this much unwritten, about 4,000 lines, no further call is sent.
const MAX_BACKLOG_BYTES: usize = 1 << 20;
const RETRY_AFTER: Duration = Duration::from_millis(250);

/// The peer's address, which may be a proxy's. Stored in a call's context.
#[derive(Clone)]
#[cfg_attr(not(feature = "http"), allow(dead_code))]
pub(super) struct CallerAddress(pub Option<IpAddr>);

#[derive(Serialize)]
pub(super) struct AuditLine<'a> {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub caller: Option<&'a str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub client: Option<&'a str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub address: Option<IpAddr>,
    pub via: &'static str,
    pub operation: &'a str,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub effect: Option<&'static str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub method: Option<&'a str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub path: Option<&'a str>,
    pub outcome: &'static str,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub reason: Option<&'a str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub status: Option<u16>,
    pub duration_ms: f64,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub trace_id: Option<&'a str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub run_id: Option<&'a str>,
}

impl<'a> AuditLine<'a> {
    pub fn of(call: &FinishedCall<'a>) -> Self {
        Self {
            caller: call.context.caller(),
            client: call.context.client(),
            address: call.context.extension::<CallerAddress>().and_then(|address| address.0),
            via: match call.via {
                Via::Tool => "tools/call",
                Via::Resource => "resources/read",
                Via::Execute => "execute",
            },
            operation: operation_name(call),
            effect: call.effect.map(|effect| effect.as_str()),
            method: call.operation.map(|operation| operation.method.as_str()),
            path: call.operation.map(|operation| operation.path.as_str()),
            outcome: call.outcome.as_str(),
            reason: call.reason,
            status: call.status,
            duration_ms: call.duration.as_micros() as f64 / 1e3,
            trace_id: call.context.traceparent().and_then(trace_id),
            run_id: call.context.run_id(),
        }
    }
}

/// The name to log. An invalid call that matched no operation is logged as [`UNKNOWN`].
pub(super) fn operation_name<'a>(call: &FinishedCall<'a>) -> &'a str {
    use CallErrorKind::{Invalid, NotFound};
    let is_wrong = matches!(call.outcome, Outcome::Failed(Invalid | NotFound));
    match call.operation {
        Some(operation) => operation.name(),
        None => call.name.filter(|_| !is_wrong).unwrap_or(UNKNOWN),
    }
}

fn trace_id(traceparent: &str) -> Option<&str> {
    let id = traceparent.split('-').nth(1)?;
    (id.len() == 32 && id.bytes().all(|byte| byte.is_ascii_hexdigit())).then_some(id)
}

/// A file that gets one line of JSON for each call. Clones share it.
///
/// A line is written before its call is answered. If the file is a pipe, or the disk is full, lines
/// wait in memory instead. Once they come to 1 MiB, calls are refused until the file has caught up.
#[derive(Clone)]
pub struct AuditFile(Arc<Shared>);

struct Shared {
    path: PathBuf,
    /// Whether it is a regular file. A write to a pipe may block.
    is_regular: bool,
    state: Mutex<State>,
    caught_up: Condvar,
}

struct State {
    file: Arc<File>,
    /// The lines that the background thread has not taken yet.
    queued: Vec<u8>,
    /// The bytes that are not written, queued or taken. The thread runs while there are any.
    backlog: usize,
}

impl AuditFile {
    /// Opens it for appending. A new file is readable by its owner alone.
    ///
    /// # Errors
    ///
    /// If it cannot be opened.
    pub fn open(path: &Path) -> io::Result<Self> {
        let file = Arc::new(append_to(path)?);
        let is_regular = file.metadata()?.is_file();
        let state = Mutex::new(State { file, queued: Vec::new(), backlog: 0 });
        let shared = Shared { path: path.into(), is_regular, state, caught_up: Condvar::new() };
        let opened = Self(Arc::new(shared));
        // A full disk may have cut the last line short, and the next must not be joined to it.
        if is_regular && last_byte(path).is_ok_and(|byte| byte != b'\n') {
            opened.append(b"\n");
        }
        Ok(opened)
    }

    /// Opens its path again, as is needed after the file has been rotated.
    ///
    /// # Errors
    ///
    /// If it cannot be opened. The old file stays in use.
    pub fn reopen(&self) -> io::Result<()> {
        if self.0.is_regular {
            let file = append_to(&self.0.path)?;
            self.0.state().file = Arc::new(file);
        }
        Ok(())
    }

    /// Blocks until no line is waiting, as before the process ends.
    ///
    /// # Errors
    ///
    /// [`TimedOut`](io::ErrorKind::TimedOut) if some still are after `timeout`.
    pub fn flush(&self, timeout: Duration) -> io::Result<()> {
        let waited =
            self.0.caught_up.wait_timeout_while(self.0.state(), timeout, |it| it.backlog > 0);
        match waited.unwrap_or_else(PoisonError::into_inner).0.backlog {
            0 => Ok(()),
            bytes => {
                Err(io::Error::new(io::ErrorKind::TimedOut, format!("{bytes} bytes are unwritten")))
            }
        }
    }

    fn append(&self, mut line: &[u8]) {
        let mut state = self.0.state();
        let is_idle = state.backlog == 0;
        if is_idle && self.0.is_regular && write(&state.file, &mut line).is_ok() {
            return;
        }
        state.queued.extend_from_slice(line);
        state.backlog += line.len();
        drop(state);
        if is_idle {
            let (shared, builder) = (Arc::clone(&self.0), thread::Builder::new());
            if builder.name("audit log".to_owned()).spawn(move || shared.catch_up()).is_err() {
                self.0.catch_up();
            }
        }
    }
}

impl Shared {
    fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn catch_up(&self) {
        let mut has_logged = false;
        loop {
            let taken = std::mem::take(&mut self.state().queued);
            let mut rest = taken.as_slice();
            // Looked up for each try, since reopening may be what fixes it.
            let file = || Arc::clone(&self.state().file);
            while let Err(error) = write(&file(), &mut rest) {
                if !std::mem::replace(&mut has_logged, true) {
                    tracing::error!(
                        "cannot write to {}; its lines wait: {error}",
                        self.path.display()
                    );
                }
                thread::sleep(RETRY_AFTER);
            }
            let mut state = self.state();
            state.backlog -= taken.len();
            if state.backlog == 0 {
                return self.caught_up.notify_all();
            }
        }
    }
}

/// Like `write_all`, but after an error `rest` holds the unwritten bytes.
fn write(mut file: &File, rest: &mut &[u8]) -> io::Result<()> {
    while !rest.is_empty() {
        match file.write(rest)? {
            0 => return Err(io::ErrorKind::WriteZero.into()),
            written => *rest = rest.get(written..).unwrap_or_default(),
        }
    }
    Ok(())
}

fn last_byte(path: &Path) -> io::Result<u8> {
    let (mut file, mut byte) = (File::open(path)?, [0]);
    file.seek(SeekFrom::End(-1))?;
    file.read_exact(&mut byte)?;
    Ok(u8::from_ne_bytes(byte))
}

fn append_to(path: &Path) -> io::Result<File> {
    let mut options = OpenOptions::new();
    #[cfg(unix)]
    std::os::unix::fs::OpenOptionsExt::mode(&mut options, 0o600);
    options.append(true).create(true).open(path)
}

impl fmt::Debug for AuditFile {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("AuditFile").field(&self.0.path).finish()
    }
}

impl OpenApiHandler {
    /// Appends the audit line of each call to `file`, however the call came and ended.
    #[must_use]
    pub fn with_audit_file(self, file: &AuditFile) -> Self {
        self.with_observer(Auditor(file.clone())).with_interceptor(Auditor(file.clone()))
    }
}

struct Auditor(AuditFile);

impl Observer for Auditor {
    fn finished(&self, call: &FinishedCall<'_>) {
        #[derive(Serialize)]
        struct Dated<'a> {
            timestamp: String,
            #[serde(flatten)]
            line: AuditLine<'a>,
        }
        let now = DateTime::<Utc>::from(SystemTime::now());
        let timestamp = now.to_rfc3339_opts(SecondsFormat::Micros, true);
        // Strings and numbers always serialize.
        let line = serde_json::to_string(&Dated { timestamp, line: AuditLine::of(call) });
        self.0.append((line.unwrap_or_default() + "\n").as_bytes());
    }
}

impl Interceptor for Auditor {
    fn admit(&self, _: &ExtractedOperation, _: &CallContext) -> Result<(), CallError> {
        if self.0.0.state().backlog <= MAX_BACKLOG_BYTES {
            return Ok(());
        }
        let reason = format!(
            "the audit log ({}) cannot be written at present, so nothing was sent; try again later",
            Setting::AuditLog
        );
        Err(OpenApiError::IoError(io::Error::other(reason)).into())
    }
}
