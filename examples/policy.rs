//! A policy that denies deletes, adds a header and masks a field. TurboMCP serves it, and each
//! caller reaches the API with their own credential.

mod support;

use std::{collections::HashMap, error::Error};

use serde_json::{Value, json};
use turbomcp_openapi::{
    ApiResponse, CallContext, CallError, GetAs, Interceptor, Next, PreparedCall,
    mcp::TurboMcpHandler, reqwest::header::HeaderValue,
};
use turbomcp_server::{McpHandlerExt, RequestContext};

struct Policy;

impl Interceptor for Policy {
    async fn intercept(
        &self,
        mut call: PreparedCall,
        next: Next<'_>,
    ) -> Result<ApiResponse, CallError> {
        if call.operation().method == "DELETE" {
            return Err(CallError::denied("agents may not delete; ask a person"));
        }
        call.request_mut().headers.insert("x-reason", HeaderValue::from_static("support"));

        let mut response = next.run(call).await?;
        if let Ok(mut body) = response.json::<Value>()
            && let Some(card) = body.get_mut("card")
        {
            *card = "(masked)".into();
            response.body = body.to_string().into();
        }
        Ok(response)
    }
}

#[tokio::main]
async fn main() -> Result<(), Box<dyn Error>> {
    let provider = support::shop().await?.with_get(GetAs::Tool);
    let provider = provider.with_caller_credential("bearerAuth")?.with_interceptor(Policy);

    // TurboMCP's sign-in says who is calling, and your store has their token for the API.
    let tokens = HashMap::from([("ada", "token-of-ada"), ("linus", "token-of-linus")]);
    let server = TurboMcpHandler::new(provider.into_handler(), move |request| {
        match request.user_id.as_deref().and_then(|user| tokens.get(user)) {
            Some(token) => CallContext::new().with_credential("bearerAuth", token),
            None => CallContext::new(),
        }
    });

    // `ServerBuilder::new(server)` would serve it on a transport. Here requests are handed in.
    let call = async |user: &str, tool: &str| {
        let params = json!({"name": tool, "arguments": {"id": "7"}});
        let request = json!({"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": params});
        let answer = server.handle_request(request, RequestContext::http().with_user_id(user));
        let text = answer.await?["result"]["content"][0]["text"].take();
        let text = text.as_str().ok_or("the result has no text")?.to_owned();
        println!("{user} calls {tool}: {text}");
        Ok::<_, Box<dyn Error>>(text)
    };
    for user in ["ada", "linus"] {
        let customer: Value = serde_json::from_str(&call(user, "getCustomer").await?)?;
        assert_eq!(customer["asked_by"], user);
        assert_eq!(customer["reason"], "support");
        assert_eq!(customer["card"], "(masked)");
    }
    assert_eq!(call("ada", "deleteCustomer").await?, "agents may not delete; ask a person");
    Ok(())
}
