//! `demo`: the bundled pet store, served to a client or shown to a person.

mod pet_store;
mod tour;

use std::io::{self, IsTerminal};

use super::{
    block_on, block_on_all_cores,
    failure::{Failure, Result},
    logging::{self, LogFormat},
    serve,
    settings::Plan,
    terminal,
};
use crate::mcp::official::HttpSettings;

#[derive(clap::Args)]
#[group(skip)]
pub struct Args {
    #[command(flatten)]
    http: HttpSettings,
}

pub fn run(Args { http }: Args) -> Result<()> {
    logging::start(LogFormat::Text);
    if http.http.is_some() {
        return block_on_all_cores(async {
            let server = serve::bind(&Plan { http, ..start_store().await? }).await?;
            terminal::note(&format!(
                "give a client that URL, as in: claude mcp add --transport http pet-store {}",
                server.url()
            ));
            server.run().await.map_err(Failure::work)
        });
    }
    block_on(async {
        let plan = start_store().await?;
        // A script or a CI job has no terminal either; its stdin ends without a word.
        let served_a_client = !io::stdin().is_terminal() && serve::on_stdio(&plan).await?;
        if served_a_client { Ok(()) } else { tour::give(&plan).await }
    })
}

/// Starts the API, and plans to serve it from its own document as any other would be.
async fn start_store() -> Result<Plan> {
    let address = pet_store::start()
        .await
        .map_err(|error| Failure::work(error).within("cannot start the pet store on loopback"))?;
    Ok(Plan::for_local_api(address, "/openapi.json"))
}
