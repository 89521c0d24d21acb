//! `rmcp-openapi-stdio DOCUMENT BASE_URL`: the peer's library on stdio, since its own server speaks only HTTP.
//!
//! It gets the runtime and the transport that our command uses, so that the figures compare the bridges alone.

use std::error::Error;

use rmcp::ServiceExt;

#[tokio::main(flavor = "current_thread")]
async fn main() -> Result<(), Box<dyn Error>> {
    let arguments: Vec<String> = std::env::args().skip(1).collect();
    let [document, base_url] = arguments.as_slice() else {
        return Err("usage: rmcp-openapi-stdio DOCUMENT BASE_URL".into());
    };
    let document = serde_json::from_slice(&std::fs::read(document)?)?;
    let mut server = rmcp_openapi::Server::builder().openapi_spec(document).base_url(base_url.parse()?).build();
    server.load_openapi_spec()?;
    server.serve(rmcp::transport::stdio_pipes()).await?.waiting().await?;
    Ok(())
}
