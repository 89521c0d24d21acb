//! `serve`: a plan in, a running MCP server out.

use std::io::{self, IsTerminal};

use turbomcp_openapi::OpenApiProvider;

use super::{
    block_on, block_on_all_cores,
    failure::{Failure, Result},
    load::Loaded,
    logging::{self, LogFormat},
    reload,
    settings::{Plan, ProcessSettings, Source, secrets},
    terminal::count,
};
use crate::mcp::official::{HttpServer, HttpSettings, Served, serve_stdio};

#[derive(clap::Args)]
#[group(skip)]
pub struct Args {
    #[command(flatten)]
    source: Source,
    #[command(flatten)]
    process: ProcessSettings,
    #[command(flatten)]
    http: HttpSettings,
}

pub fn run(args: Args) -> Result<()> {
    let mut plan = args.source.plan()?;
    if args.http != HttpSettings::default() && args.http.http.is_none() && plan.http.http.is_none()
    {
        return Err(Failure::usage(
            "the flags of the HTTP service do nothing on stdio; add --http ADDR",
        ));
    }
    plan.http = args.http.or(plan.http);
    plan.process = args.process.or(plan.process);
    if plan.http.http.is_some() {
        logging::start(plan.process.log_format.unwrap_or(LogFormat::Json));
        block_on_all_cores(over_http(&plan))
    } else {
        logging::start(plan.process.log_format.unwrap_or(LogFormat::Text));
        block_on(on_stdio(&plan)).map(drop)
    }
}

/// Serves until stdin closes, and says whether a client ever spoke.
pub async fn on_stdio(plan: &Plan) -> Result<bool> {
    let loaded = Loaded::callable(plan).await?;
    let served = Served::new(loaded.handler.clone());
    reload::start(plan, &served)?;
    tracing::info!("serving MCP on stdio with {}", summary(&loaded));
    // A reload must be able to free the first document.
    drop(loaded);
    if io::stdin().is_terminal() {
        tracing::info!("waiting for an MCP client; `config` attaches one, and `call` needs none");
    }
    serve_stdio(served).await.map_err(Failure::work)
}

/// Serves until a signal ends it.
async fn over_http(plan: &Plan) -> Result<()> {
    bind(plan).await?.run().await.map_err(Failure::work)
}

pub async fn bind(plan: &Plan) -> Result<HttpServer> {
    let loaded = Loaded::callable(plan).await?;
    let served = Served::new(loaded.handler.clone());
    let apis = loaded.by_prefix();
    let server = HttpServer::bind(&plan.http, served.clone(), &apis, plan.shared.connections()?)
        .await
        .map_err(Failure::usage)?;
    reload::start(plan, &served)?;
    tracing::info!("serving MCP at {} with {}", server.url(), summary(&loaded));
    Ok(server)
}

/// What is exposed, in which mode and for which base URL.
pub fn summary(loaded: &Loaded) -> String {
    let operations = count(loaded.handler.operations().count(), "operation");
    let mode = loaded.handler.mode();
    let apis: Vec<_> = loaded.apis.iter().map(|(_, api)| destination(api)).collect();
    format!("{operations} in {mode} mode, for {}", apis.join(" and "))
}

fn destination(api: &OpenApiProvider) -> String {
    let place = api.base_url().map(|url| secrets::shown(url.as_str()));
    format!("{} at {}", api.title(), place.as_deref().unwrap_or("each operation's own server"))
}
