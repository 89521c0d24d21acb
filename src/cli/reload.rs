//! Loads the documents again, on SIGHUP or at an interval, while the old ones go on serving.

use std::time::Duration;

use tokio::{runtime::Handle, time::sleep};
use turbomcp_openapi::mcp::{http::HttpService, rmcp::ReloadableHandler};

use super::{
    failure::{Failure, Result},
    load::{Loaded, callable},
    settings::Plan,
    signals::Signals,
};

/// What serves the handler that a reload replaces.
#[derive(Clone)]
pub enum Served {
    Stdio(ReloadableHandler),
    Http(HttpService),
}

/// Starts to wait for reasons to reload.
pub fn start(plan: &Plan, mut hangups: Signals, served: Served) {
    let plan = plan.clone();
    tokio::spawn(async move {
        loop {
            tokio::select! {
                () = hangups.next() => {}
                () = sleep(plan.process.reload_interval.map_or(Duration::MAX, |it| it.0)) => {}
            }
            // On a thread of its own, since parsing a large document would hold up the calls.
            let (plan, served, runtime) = (plan.clone(), served.clone(), Handle::current());
            let work = move || runtime.block_on(reload(&plan, &served));
            match tokio::task::spawn_blocking(work).await.map_err(Failure::work).flatten() {
                Ok(summary) => tracing::info!("reloaded: {summary}"),
                Err(cause) => tracing::error!("cannot reload, so the old document stays: {cause}"),
            }
            tokio::spawn(release_memory());
        }
    });
}

async fn reload(plan: &Plan, served: &Served) -> Result<String> {
    plan.audit.reopen();
    let loaded = Loaded::new(plan).await?.callable(plan)?;
    // A file caught half written can be a valid document with nothing in it yet.
    if loaded.apis.iter().any(|(_, api)| callable(api).next().is_none()) {
        return Err(Failure::work("the new one exposes no operation"));
    }
    loaded.warn_of_lost_operations();
    let summary = loaded.summary();
    match served {
        Served::Stdio(handler) => handler.replace(loaded.handler).await,
        Served::Http(service) => service.replace(loaded.handler).await.map_err(Failure::work)?,
    }
    Ok(summary)
}

/// The allocator returns freed memory only as it is used, which an idle server does not do. By
/// now most calls on the old document have ended.
async fn release_memory() {
    sleep(Duration::from_secs(1)).await;
    tokio::task::spawn_blocking(|| mimalloc::collect(true));
}
