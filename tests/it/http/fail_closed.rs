//! Sign-in for a shared credential, and what a stop signal or a reload does to the audit log.

use serde_json::json;

use super::{
    api::{Api, document},
    server::{Server, refusal, refusal_of, result, text},
};

#[tokio::test]
async fn a_shared_credential_needs_sign_in_or_the_waiver_on_loopback_too() {
    let api = Api::start().await;
    for credential in [
        "--auth=robot=ROBOT_KEY",
        "--auth-command=user=echo token",
        "--header=Authorization: Bearer ${ROBOT_KEY}",
        "--header=X-Robot: written-out",
    ] {
        let said = refusal(&api, &[credential, "--http", "0"]).await;
        assert!(said.contains("--token-env") && said.contains("--allow-anonymous"), "{said}");
    }
    for flags in [&["--auth=robot=ROBOT_KEY", "--allow-anonymous"][..], &["--header=X-Tenant: a"]] {
        let server = Server::start(&api, flags).await;
        let answer = result(server.call("getPet", json!({"id": "7"}))).await;
        assert_eq!(text(&answer), r#"{"name":"Rex"}"#);
    }
}

#[tokio::test]
async fn a_credential_in_a_pin_or_a_signed_base_url_needs_sign_in_too() {
    let (api, mut document) = (Api::start().await, document());
    document["paths"]["/pets"]["get"]["parameters"][0] = json!({"name": "api_key", "in": "query"});
    api.describe(&document);
    let said = refusal(&api, &["--pin=api_key=made-up-value", "--http", "0"]).await;
    assert!(said.contains("this server's credential"), "{said}");

    let signed = format!("--base-url={}/?sig=AbCdEf0123456789xyz", api.origin);
    let mut command = api.bare_command();
    command.args(["api.json", &signed, "--allow-host=127.0.0.1", "--http", "0"]);
    let said = refusal_of(&mut command).await;
    assert!(said.contains("this server's credential"), "{said}");
}

#[tokio::test]
async fn an_unexpanded_reference_is_no_token_and_a_pasted_token_is_not_shown() {
    let api = Api::start().await;
    let mut command = api.command(&["--http", "0", "--token-env", "TEAM_TOKEN"]);
    let said = refusal_of(command.env("TEAM_TOKEN", "${TEAM_TOKEN}")).await;
    assert!(said.contains("TEAM_TOKEN is empty or not set"), "{said}");

    let pasted = "9F86D081884C7D659A2FEAA0C55AD015";
    let said = refusal(&api, &["--http", "0", "--token-env", pasted]).await;
    assert!(said.contains("not set") && !said.contains(pasted), "{said}");
}

#[cfg(unix)]
mod signals {
    use std::{fs, process::Stdio};

    use serde_json::Value;
    use tokio::{
        io::{AsyncBufReadExt, AsyncWriteExt, BufReader},
        process::Command,
        time::timeout,
    };

    use super::*;
    use crate::http::{PATIENCE, eventually, protocol::stateless, server::signal};

    fn outcomes(api: &Api, operation: &str) -> Vec<Value> {
        let log = fs::read_to_string(api.folder.path().join("audit")).unwrap_or_default();
        let lines = log.lines().filter_map(|line| serde_json::from_str::<Value>(line).ok());
        lines.filter(|it| it["operation"] == operation).map(|it| it["outcome"].clone()).collect()
    }

    fn request(tool: &str, arguments: Value) -> String {
        let params = stateless(json!({"name": tool, "arguments": arguments}));
        json!({"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": params}).to_string()
            + "\n"
    }

    #[tokio::test]
    async fn a_server_on_stdio_answers_its_write_after_sigterm() {
        let api = Api::start().await;
        let mut command = api.command(&["--audit-log", "audit"]);
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::null());
        let mut process = command.spawn().unwrap();
        let mut input = process.stdin.take().unwrap();
        input.write_all(request("hold", json!({})).as_bytes()).await.unwrap();
        api.holds(1).await;
        signal(&process, "TERM").await;
        api.release();
        let ended = timeout(PATIENCE, process.wait_with_output()).await.unwrap().unwrap();
        assert!(ended.status.success());
        assert!(String::from_utf8_lossy(&ended.stdout).contains("released"));
        assert_eq!(outcomes(&api, "hold"), ["ok"]);
    }

    #[tokio::test]
    async fn call_waits_for_its_write_until_a_second_signal() {
        let code = r#"{"code": "await call('hold'); await call('hold')", "operations": ["hold"]}"#;
        let (plain, script) = (&["hold"][..], &["run_write_script", code, "--scripts"][..]);
        for (call, is_answered, exit, outcome) in
            [(plain, true, 0, "ok"), (plain, false, 1, "cancelled"), (script, true, 1, "ok")]
        {
            let api = Api::start().await;
            let mut command = Command::new(env!("CARGO_BIN_EXE_turbomcp-openapi"));
            command.args(["call", "api.json"]).args(call);
            command.args(["--audit-log=audit", "--allow-host=127.0.0.1"]);
            command.args(["--base-url", &api.origin]).current_dir(&api.folder).kill_on_drop(true);
            let mut process = command.stdout(Stdio::null()).stderr(Stdio::piped()).spawn().unwrap();
            api.holds(1).await;
            signal(&process, "INT").await;
            let mut log = BufReader::new(process.stderr.take().unwrap()).lines();
            while !log.next_line().await.unwrap().unwrap().contains("waiting") {}
            if is_answered {
                api.release();
            } else {
                signal(&process, "INT").await;
            }
            let status = timeout(PATIENCE, process.wait()).await.unwrap().unwrap();
            assert_eq!(status.code(), Some(exit));
            assert_eq!(outcomes(&api, "hold"), [outcome]);
        }
    }

    #[cfg(target_os = "linux")]
    #[tokio::test]
    async fn a_hangup_drains_call_unless_it_is_ignored() {
        let code = r#"{"code": "await call('hold'); await sleep(500)", "operations": ["hold"]}"#;
        for (handling, exit) in [("--default-signal=HUP", 1), ("--ignore-signal=HUP", 0)] {
            let api = Api::start().await;
            let mut command = Command::new("env");
            command.args([handling, env!("CARGO_BIN_EXE_turbomcp-openapi"), "call", "api.json"]);
            command.args(["run_write_script", code, "--scripts", "--audit-log=audit"]);
            command.args(["--allow-host=127.0.0.1", "--base-url", &api.origin]);
            command.current_dir(&api.folder).kill_on_drop(true);
            let mut process = command.stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap();
            api.holds(1).await;
            signal(&process, "HUP").await;
            api.release();
            let status = timeout(PATIENCE, process.wait()).await.unwrap().unwrap();
            assert_eq!(status.code(), Some(exit));
            assert_eq!(outcomes(&api, "hold"), ["ok"]);
        }
    }

    #[tokio::test]
    async fn a_write_that_a_second_signal_cuts_off_has_its_line() {
        let api = Api::start().await;
        let mut server = Server::start(&api, &["--audit-log", "audit"]).await;
        let _call = tokio::spawn(server.call("hold", json!({})).send());
        api.holds(1).await;
        server.signal("TERM").await;
        eventually("the drain", || server.log().contains("stopping").then_some(())).await;
        server.signal("TERM").await;
        assert_eq!(server.ended().await.code(), Some(1));
        assert_eq!(outcomes(&api, "hold"), ["cancelled"]);
    }

    #[tokio::test]
    async fn the_write_of_a_cancelled_script_is_logged_as_it_ends() {
        let api = Api::start().await;
        let server = Server::start(&api, &["--audit-log", "audit", "--scripts"]).await;
        let script = json!({"code": "await call('hold')", "operations": ["hold"]});
        let call = tokio::spawn(server.call("run_write_script", script).send());
        api.holds(1).await;
        call.abort();
        eventually("the script's line", || outcomes(&api, "run_write_script").pop()).await;
        api.release();
        assert_eq!(eventually("the write's line", || outcomes(&api, "hold").pop()).await, "ok");
    }

    #[tokio::test]
    async fn a_reload_in_which_a_filter_matches_nothing_keeps_the_old_document() {
        let api = Api::start().await;
        let server = Server::start(&api, &["--exclude", "held"]).await;
        let paths = json!({"/moved": {"post": {"operationId": "hold"}}});
        api.describe(&json!({"openapi": "3.0.3", "paths": paths}));
        server.signal("HUP").await;
        let is_refused = || server.log().contains("matches no operation").then_some(());
        eventually("the reload", is_refused).await;
        assert_eq!(text(&result(server.get_pet()).await), r#"{"name":"Rex"}"#);
    }

    #[tokio::test]
    async fn the_log_outlives_a_torn_line_and_a_rotation_with_a_bad_document() {
        let api = Api::start().await;
        let log = api.folder.path().join("audit");
        fs::write(&log, r#"{"timestamp":"#).unwrap();
        let server = Server::start(&api, &["--audit-log", "audit"]).await;
        result(server.get_pet()).await;
        assert_eq!(outcomes(&api, "getPet"), ["ok"]);

        fs::remove_file(&log).unwrap();
        api.describe(&json!([]));
        server.signal("HUP").await;
        eventually("the reload", || server.log().contains("cannot reload").then_some(())).await;
        result(server.get_pet()).await;
        assert_eq!(outcomes(&api, "getPet"), ["ok"]);
    }
}
