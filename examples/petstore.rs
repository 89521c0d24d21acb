//! Loads a pet store's OpenAPI document, lists what an agent would see, then creates and reads a pet.

#[path = "../src/cli/demo/pet_store.rs"]
mod pet_store;

use serde_json::{Value, json};
use turbomcp_core::handler::McpHandler;
use turbomcp_openapi::OpenApiProvider;

#[tokio::main]
async fn main() -> Result<(), Box<dyn std::error::Error>> {
    let address = pet_store::start().await?.to_string();

    // The guard refuses loopback addresses unless they are allowed by name.
    let loader = OpenApiProvider::loader().with_allowed_host(&address)?;
    let provider = loader.load(&format!("http://{address}/openapi.json")).await?;
    println!("{} {}", provider.title(), provider.version());

    // `turbomcp_server::ServerBuilder::new(handler)` would serve it from here.
    let handler = provider.into_handler();
    println!("\nTools:");
    for tool in handler.list_tools() {
        println!("  {:<28}{}", tool.name, tool.description.unwrap_or_default());
    }
    println!("\nResources:");
    for resource in handler.list_resources() {
        println!("  {:<28}{}", resource.uri, resource.description.unwrap_or_default());
    }

    let arguments = json!({ "body": { "name": "Nibbles", "tag": "rabbit" } });
    let created = handler.call("createPet", arguments).await?;
    let pet: Value = serde_json::from_str(created.text().ok_or("the reply is not text")?)?;
    println!("\ncreatePet gave {pet}");

    let uri = format!("openapi://get/pets/{}", pet["id"]);
    println!("{uri} holds {}", handler.read(&uri).await?.text().unwrap_or_default());
    Ok(())
}
