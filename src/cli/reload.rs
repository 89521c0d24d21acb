//! Loads the documents again, on SIGHUP or at an interval, while the old ones go on serving.

use std::{future::pending, io, time::Duration};

use tokio::runtime::Handle;

use super::{
    failure::{Failure, Result},
    load::Loaded,
    serve::summary,
    settings::Plan,
};
use crate::mcp::official::Served;

/// Starts to wait for reasons to reload. From here on SIGHUP no longer ends the process.
pub fn start(plan: &Plan, served: &Served) -> Result<()> {
    let mut hangups = Hangups::listen().map_err(Failure::work)?;
    let (plan, served) = (plan.clone(), served.clone());
    tokio::spawn(async move {
        loop {
            tokio::select! {
                () = hangups.next() => {}
                () = sleep(plan.process.reload_interval.map(|seconds| seconds.0)) => {}
            }
            match load_aside(plan.clone()).await {
                Ok(loaded) => {
                    served.replace(loaded.handler.clone());
                    tracing::info!("reloaded: {}", summary(&loaded));
                }
                Err(cause) => tracing::error!("cannot reload, so the old document stays: {cause}"),
            }
        }
    });
    Ok(())
}

/// Loads on a thread of its own, since parsing a large document would hold up the calls.
async fn load_aside(plan: Plan) -> Result<Loaded> {
    let runtime = Handle::current();
    let load = move || {
        let loaded = runtime.block_on(Loaded::callable(&plan))?;
        // A file caught half written can be a valid document with nothing in it yet.
        if loaded.apis.iter().any(|(_, api)| api.operations().is_empty()) {
            return Err(Failure::work("the new one exposes no operation"));
        }
        if plan.http.http.is_some() {
            plan.http.fit(&loaded.by_prefix()).map_err(Failure::work)?;
        }
        // The listing is computed on first use, which should not fall to a client's request.
        loaded.handler.tool_definitions();
        Ok(loaded)
    };
    tokio::task::spawn_blocking(load).await.map_err(Failure::work)?
}

async fn sleep(interval: Option<Duration>) {
    match interval {
        Some(interval) => tokio::time::sleep(interval).await,
        None => pending().await,
    }
}

#[cfg(unix)]
struct Hangups(tokio::signal::unix::Signal);

#[cfg(unix)]
impl Hangups {
    fn listen() -> io::Result<Self> {
        tokio::signal::unix::signal(tokio::signal::unix::SignalKind::hangup()).map(Self)
    }

    async fn next(&mut self) {
        if self.0.recv().await.is_none() {
            pending().await
        }
    }
}

#[cfg(not(unix))]
struct Hangups;

#[cfg(not(unix))]
impl Hangups {
    fn listen() -> io::Result<Self> {
        Ok(Self)
    }

    async fn next(&mut self) {
        pending().await
    }
}
