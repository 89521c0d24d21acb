//! Over HTTP, each call of a script is the caller's own.

use serde_json::{Value, json};

use super::assert_says;
use crate::http::{
    api::Api,
    issuer::Issuer,
    protocol::stateless,
    server::{Server, body, result, status, text},
};

fn code(code: &str) -> Value {
    json!({"code": code})
}

#[tokio::test]
async fn each_call_has_the_callers_credential_and_an_audit_line() {
    let (api, issuer) = (Api::start().await, Issuer::start().await);
    let flags = issuer.flags(&["--scripts", "--user-credential", "user=X-Api-Token"]);
    let server = Server::start(&api, &flags).await;
    let script = code("await call('getPet', {id: '7'}); await call('deletePet', {id: '7'})");
    let request = server.call("run_read_script", script).bearer_auth(issuer.token(json!({})));
    result(request.header("X-Api-Token", "their-own")).await;

    let [received] = &api.received()[..] else { panic!("{:?}", api.lines()) };
    assert_eq!(received.headers["authorization"], "Bearer their-own");
    let brief = |line: &Value| json!([line["caller"], line["operation"], line["outcome"]]);
    let expected = [("getPet", "ok"), ("deletePet", "denied"), ("run_read_script", "failed")];
    let expected = expected.map(|(name, outcome)| json!(["user-1", name, outcome]));
    assert_eq!(server.audit(3).await.iter().map(brief).collect::<Vec<_>>(), expected);
}

#[tokio::test]
async fn without_the_write_scope_a_write_script_does_not_start() {
    let (api, issuer) = (Api::start().await, Issuer::start().await);
    let server = Server::start(&api, &issuer.flags(&["--scripts", "--write-scope", "w"])).await;
    let script = json!({"code": "await call('listPets'); await call('createPet')", "operations": ["createPet"]});
    let call =
        |claims| server.call("run_write_script", script.clone()).bearer_auth(issuer.token(claims));
    assert_eq!(status(call(json!({}))).await, 403);
    assert!(api.lines().is_empty());
    assert_eq!(result(call(json!({"scope": "w"}))).await["isError"], false);
    assert_eq!(api.lines(), ["GET /pets", "POST /pets"]);
}

#[tokio::test]
async fn calls_count_toward_the_callers_rate() {
    let api = Api::start().await;
    let server = Server::start(&api, &["--scripts", "--caller-rate", "0.001"]).await;
    let script = code("for (;;) await call('listPets')");
    assert_says(text(&result(server.call("run_read_script", script)).await), &["--caller-rate"]);
    assert_eq!(api.lines().len(), 10);
    assert_eq!(status(server.get_pet()).await, 429);
}

#[tokio::test]
async fn past_the_rate_a_call_waits_and_does_not_fail() {
    let api = Api::start().await;
    let server = Server::start(&api, &["--scripts", "--caller-rate", "10"]).await;
    let script =
        code("(await Promise.all(Array.from({length: 16}, () => call('listPets')))).length");
    assert_eq!(text(&result(server.call("run_read_script", script)).await), "16");
}

#[tokio::test]
async fn a_client_with_a_progress_token_hears_of_each_call() {
    let api = Api::start().await;
    let server = Server::start(&api, &["--scripts"]).await;
    let script = code("await call('listPets', {_pages: 3}); await call('getPet', {id: '7'})");
    let params =
        json!({"name": "run_read_script", "arguments": script, "_meta": {"progressToken": "p"}});
    let events = server.request("tools/call", params).send().await.unwrap().text().await.unwrap();
    let messages = events.lines().filter_map(|line| line.strip_prefix("data:"));
    let messages = messages.filter_map(|data| serde_json::from_str::<Value>(data).ok());
    let progress: Vec<_> = messages.filter_map(|it| it["params"]["progress"].as_f64()).collect();
    assert_eq!(progress, [1.0, 2.0], "{events}");
}

#[tokio::test]
async fn a_stateless_client_approves_exactly_the_code_that_then_runs_once() {
    let api = Api::start().await;
    let server = Server::start(&api, &["--scripts", "--ask", "deletes"]).await;
    let ask = async |code: &str, question: &Value| {
        let arguments = json!({"code": code, "operations": ["createPet", "deletePet"]});
        let mut params = stateless(json!({"name": "run_write_script", "arguments": arguments}));
        params["_meta"]["io.modelcontextprotocol/clientCapabilities"] = json!({"elicitation": {}});
        if let Some(asked) = question["inputRequests"].as_object() {
            let accept = |key: &String| (key.clone(), json!({"action": "accept", "content": {}}));
            params["inputResponses"] = asked.keys().map(accept).collect();
            params["requestState"] = question["requestState"].clone();
        }
        let request = server.request("tools/call", params).header("Mcp-Method", "tools/call");
        let request = request.header("Mcp-Name", "run_write_script");
        body(request.header("MCP-Protocol-Version", "2026-07-28").send().await.unwrap()).await
    };
    let code = "await call('createPet'); await call('deletePet', {id: '7'}); return 'done'";
    let question = ask(code, &Value::Null).await["result"].take();
    assert_says(&question["inputRequests"].to_string(), &[code, "createPet", "deletePet"]);

    ask(&code.replace('7', "8"), &question).await;
    assert!(api.lines().is_empty());
    assert_eq!(text(&ask(code, &question).await["result"]), "done");
    assert_eq!(api.lines(), ["POST /pets", "DELETE /pets/7"]);
}

#[cfg(unix)]
#[tokio::test]
async fn a_server_that_is_stopping_lets_a_script_outlast_the_timeout_of_a_call() {
    let api = Api::start().await;
    let flags = ["--scripts", "--timeout", "1", "--read-timeout", "1"];
    let mut server = Server::start(&api, &flags).await;
    let script = code("await call('listPets').catch(() => {}); await sleep(4000); return 'done'");
    let (answer, ()) = tokio::join!(result(server.call("run_read_script", script)), async {
        server.audit(1).await;
        server.signal("TERM").await;
    });
    assert_eq!(text(&answer), "done");
    assert!(server.ended().await.success());
}
