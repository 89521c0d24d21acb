//! Listens for the signals that stop the process, and for the one that reloads a server.

use std::{
    fs,
    future::poll_fn,
    io::{self, IsTerminal},
    task::Poll,
};

#[cfg(unix)]
use tokio::signal::unix::{Signal, SignalKind, signal};
#[cfg(windows)]
use tokio::signal::windows::{CtrlC as Signal, ctrl_c};
use tokio::sync::Notify;

use super::failure::{Failure, Result};

/// Signals that no longer end the process.
pub struct Signals(Vec<Signal>);

impl Signals {
    pub fn stops() -> Result<Self> {
        #[cfg(unix)]
        return Self::of([signal(SignalKind::terminate()), signal(SignalKind::interrupt())]);
        #[cfg(windows)]
        return Self::of([ctrl_c()]);
    }

    /// Call it before the first load, since a service manager may ask for a reload as soon as the
    /// process exists.
    pub fn hangups() -> Result<Self> {
        #[cfg(unix)]
        return Self::of([signal(SignalKind::hangup())]);
        #[cfg(windows)]
        return Self::of([]);
    }

    /// For a command that has nothing to reload, so that a closed terminal stops it too.
    pub fn stops_and_hangups() -> Result<Self> {
        let mut signals = Self::stops()?;
        if !ignores_hangups() {
            signals.0.extend(Self::hangups()?.0);
        }
        Ok(signals)
    }

    fn of(signals: impl IntoIterator<Item = io::Result<Signal>>) -> Result<Self> {
        signals.into_iter().collect::<io::Result<_>>().map(Self).map_err(Failure::work)
    }

    pub async fn next(&mut self) {
        poll_fn(|context| {
            let has_come = |signal: &mut Signal| signal.poll_recv(context) == Poll::Ready(Some(()));
            if self.0.iter_mut().any(has_come) { Poll::Ready(()) } else { Poll::Pending }
        })
        .await;
    }

    /// Tells `stop` of the first signal, and ends at the second or when `limit` does, which
    /// starts at the first.
    pub async fn drain(&mut self, stop: &Notify, limit: impl Future<Output = ()>) {
        self.next().await;
        stop.notify_one();
        tokio::select! {
            () = self.next() => {}
            () = limit => {}
        }
    }
}

/// Whether the process runs under `nohup`, which listening would undo. Only Linux tells; elsewhere
/// the sign is that `nohup` leaves stderr on no terminal.
fn ignores_hangups() -> bool {
    const SIGHUP_BIT: u128 = 1;
    let status = fs::read_to_string("/proc/self/status").unwrap_or_default();
    let ignored = status.lines().find_map(|line| line.strip_prefix("SigIgn:"));
    let ignored = ignored.and_then(|mask| u128::from_str_radix(mask.trim(), 16).ok());
    ignored.map_or_else(|| !io::stderr().is_terminal(), |mask| mask & SIGHUP_BIT != 0)
}
