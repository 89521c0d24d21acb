//! A tool of your own that makes two API calls, listed beside the API's tools.

mod support;

use std::error::Error;

use serde::Deserialize;
use serde_json::{Map, Value, json};
use tokio::io::{AsyncBufReadExt, AsyncWriteExt, BufReader};
use turbomcp_openapi::{
    CallError, GetAs, Reply, Tool, ToolCall, ToolDefinition, mcp::rmcp::serve_streams,
};

struct TotalSpent;

#[derive(Deserialize)]
struct Customer {
    name: String,
}

#[derive(Deserialize)]
struct Order {
    cents: u64,
}

impl Tool for TotalSpent {
    fn definition(&self) -> ToolDefinition {
        let schema = Map::from_iter([
            ("properties".to_owned(), json!({"id": {"type": "string"}})),
            ("required".to_owned(), json!(["id"])),
        ]);
        ToolDefinition::new("totalSpent", "What a customer has spent in all.", schema).read_only()
    }

    async fn call(&self, arguments: Value, call: ToolCall<'_>) -> Result<Reply, CallError> {
        let (customer, orders) = tokio::try_join!(
            call.execute("getCustomer", arguments.clone()),
            call.execute("listOrders", arguments),
        )?;
        let Customer { name } = customer.error_for_status()?.json()?;
        let orders: Vec<Order> = orders.error_for_status()?.json()?;
        let cents: u64 = orders.iter().map(|order| order.cents).sum();
        Ok(Reply::from_text(format!("{name} has spent {cents} cents")))
    }
}

#[tokio::main]
async fn main() -> Result<(), Box<dyn Error>> {
    let handler = support::shop().await?.with_get(GetAs::Tool).into_handler().with_tool(TotalSpent);

    // `serve_stdio(handler)` would serve a client that started this program. Here it is its own.
    let (mut requests, input) = tokio::io::duplex(4096);
    let (output, answers) = tokio::io::duplex(4096);
    tokio::spawn(serve_streams(handler, input, output));
    let mut answers = BufReader::new(answers).lines();
    let mut ask = async |method: &str, params: Value| {
        let request = json!({"jsonrpc": "2.0", "id": 1, "method": method, "params": params});
        requests.write_all(format!("{request}\n").as_bytes()).await?;
        let answer = answers.next_line().await?.ok_or("the server has ended")?;
        Ok::<_, Box<dyn Error>>(serde_json::from_str::<Value>(&answer)?["result"].take())
    };
    let client = json!({"name": "example", "version": "1"});
    let hello = json!({"protocolVersion": "2025-11-25", "capabilities": {}, "clientInfo": client});
    ask("initialize", hello).await?;

    let listing = ask("tools/list", json!({})).await?;
    let tools = listing["tools"].as_array().into_iter().flatten();
    let names: Vec<_> = tools.filter_map(|tool| tool["name"].as_str()).collect();
    println!("tools: {}", names.join(", "));
    assert_eq!(names, ["getCustomer", "deleteCustomer", "listOrders", "totalSpent"]);

    let result = ask("tools/call", json!({"name": "totalSpent", "arguments": {"id": "7"}})).await?;
    println!("totalSpent: {}", result["content"][0]["text"]);
    assert_eq!(result["content"][0]["text"], "Grace has spent 1550 cents");
    Ok(())
}
