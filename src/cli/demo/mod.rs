//! Runs `demo`: serves the bundled pet store to a client, or shows it to a person.

mod pet_store;
mod tour;

use std::io::{self, IsTerminal};

use super::{
    block_on, block_on_all_cores,
    failure::{Failure, Result},
    logging::{self, LogFormat},
    serve,
    settings::{HttpSettings, Plan},
    terminal,
};

#[derive(clap::Args)]
#[group(skip)]
pub struct Args {
    #[command(flatten)]
    http: HttpSettings,
}

pub fn run(Args { http }: Args) -> Result<()> {
    logging::start_for_server(LogFormat::Text);
    if let Some(address) = http.http.clone() {
        let advise = |url| {
            terminal::note(&format!(
                "give a client that URL, as in: claude mcp add --transport http pet-store {url}"
            ));
        };
        return block_on_all_cores(async {
            serve::over_http(&Plan { http, ..start_store().await? }, &address, advise).await
        });
    }
    block_on(async {
        let plan = start_store().await?;
        // A script or a CI job has no terminal either; its stdin is empty.
        let served_a_client = !io::stdin().is_terminal() && serve::on_stdio(&plan, drop).await?;
        if served_a_client { Ok(()) } else { tour::run(plan).await }
    })
}

/// Starts the API, and plans to serve it from its own document as any other would be.
async fn start_store() -> Result<Plan> {
    let address = pet_store::start()
        .await
        .map_err(|error| Failure::work(error).within("cannot start the pet store on loopback"))?;
    Ok(Plan::for_local_api(address, "/openapi.json"))
}
