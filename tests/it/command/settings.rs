//! Flags reach the library, and a wrong one is refused in words that fix it.

use serde_json::json;

use super::shell::{Ran, Shell, TOKEN, assert_says, at, notes};
use crate::recording_api::{Answer, RecordingApi};

#[tokio::test]
async fn filters_choose_what_is_exposed() {
    let shell = Shell::new();
    assert_eq!(shell.names("notes.json --tag admin").await, ["getStatus"]);
    let flags = r"notes.json --include ^/notes --exclude '\{id' --read-only";
    assert_eq!(shell.names(flags).await, ["listNotes"]);
}

#[tokio::test]
async fn a_filter_that_leaves_nothing_says_so() {
    let ran = Shell::new().run("list notes.json --include ^/absent").await;
    assert_says(&ran.stderr(), &["leave out all of its 4 operations", "--include"]);
}

#[tokio::test]
async fn a_wrong_setting_is_status_2_and_names_its_flag() {
    let shell = Shell::new();
    for (flags, says) in [
        ("--tag note", "did you mean `notes`?"),
        ("--tag billing", "admin"),
        ("--include (", "regex"),
        ("--pin absent=1", "absent"),
        ("--pin team", "NAME=VALUE"),
        ("--allow-slashes absent", "absent"),
        ("--base-url notes", "URL"),
        ("--timeout 0", "seconds"),
        ("--timeout 1e300", "seconds"),
        ("--rate-limit 0", "rate"),
        ("--files absent", "absent"),
        ("--ref-root absent", "absent"),
        ("--overlay absent.yaml", "absent.yaml"),
        ("--ca-cert notes.json", "PEM"),
        ("--client-key notes.json", "--client-cert"),
        ("--proxy ftp://localhost", "http://"),
        ("--auth bearerAuth=NOT_SET", "NOT_SET is not set"),
        ("--auth bearer=API_TOKEN", "bearerAuth"),
        ("--oauth-client bearerAuth=API_TOKEN", "client_id:client_secret"),
        ("--auth bearerAuth=API_TOKEN --auth-command bearerAuth=true", "keep one"),
        ("--header 'X-Key: ${NOT_SET}'", "NOT_SET"),
    ] {
        let flag = flags.split(' ').next().unwrap();
        shell
            .run(&format!("list notes.json {flags}"))
            .await
            .failed(2, &[flag, says])
            .never_shows(TOKEN);
    }
}

#[tokio::test]
async fn a_secret_in_the_wrong_place_is_not_repeated() {
    let shell = Shell::new();
    for (flags, secret) in [
        ("--auth bearerAuth=ghp_16C7e42F292c6912E77", "ghp_16C7"),
        ("--auth bearerAuth=QX7TB2MW9RK4ZP8HD5NV", "QX7TB2"),
        ("--auth ghp_16C7e42F292c6912E77", "ghp_16C7"),
        ("--auth c2VjcmV0IQ==", "c2VjcmV0"),
        ("--oauth-client bearerAuth=id:hunter2", "hunter2"),
        ("--header 'Bearer hunter2'", "hunter2"),
        ("--header 'X Key: ${API_TOKEN}'", TOKEN),
    ] {
        for subcommand in ["list", "config cursor"] {
            let ran = shell.run(&format!("{subcommand} notes.json {flags}")).await;
            ran.failed(2, &[flags.split(' ').next().unwrap()]).never_shows(secret);
        }
    }
}

#[tokio::test]
async fn an_unreadable_document_is_status_1() {
    let shell = Shell::new();
    shell.write("broken.json", "{\n\"openapi\": oops\n}");
    shell.run("list broken.json").await.failed(1, &["line 2"]);
    shell.run("list absent.yaml").await.failed(1, &["absent.yaml"]);
    shell.run("list localhost:8000/openapi.json").await.failed(1, &["http://"]);
    shell.run("list").await.failed(2, &["no document"]);

    let api = RecordingApi::start([Answer::status(404), Answer::hang_up()]).await;
    let line = format!("list {} --allow-host {} --retries 0", api.origin(), api.host());
    shell.run(&line).await.failed(1, &["404", "/openapi.json"]);
    shell.run(&line).await.failed(1, &["server is up"]);
}

#[tokio::test]
async fn a_base_url_does_not_allow_its_host_for_the_document() {
    let (shell, api) = (Shell::new(), RecordingApi::start([Answer::json(&notes())]).await);
    let line = format!("list {0}/openapi.json --base-url {0}", api.origin());
    shell.run(&line).await.failed(2, &["--allow-host"]);
    assert!(api.requests().is_empty());
}

#[tokio::test]
async fn the_document_and_the_calls_each_get_their_own_headers() {
    let api = RecordingApi::start([Answer::json(&notes())]).await;
    let line = format!(
        "call {}/openapi.json listNotes {} --pin team=red \
         --spec-header 'X-Docs: ${{API_TOKEN}}' --header 'X-Tenant: {{env:TENANT_ID}}'",
        api.origin(),
        at(&api)
    );
    Shell::new().run(&line).await.text();
    assert_eq!(api.targets(), ["/openapi.json", "/notes?team=red"]);
    let requests = api.requests();
    let headers = requests.iter().map(|sent| (sent.header("x-docs"), sent.header("x-tenant")));
    assert_eq!(Vec::from_iter(headers), [(Some(TOKEN), None), (None, Some("tenant-7"))]);
}

#[tokio::test]
async fn limits_apply() {
    let (shell, api) = (Shell::new(), RecordingApi::start([Answer::status(503)]).await);
    let list = format!("call notes.json listNotes {}", at(&api));
    shell.run(&format!("{list} --retries 0")).await.failed(1, &["503"]);
    let large = json!({"team": "x".repeat(100)});
    shell.run(&format!("{list} '{large}' --max-argument-bytes 50")).await.failed(2, &["50"]);
    assert_eq!(api.requests().len(), 1);

    api.script([Answer::json(&large)]);
    shell.run(&format!("{list} --max-reply-bytes 50")).await.failed(1, &["--max-reply-bytes"]);
}

#[tokio::test]
async fn proxy_variables_count_only_when_asked_for() {
    let (api, proxy) = (RecordingApi::start([]).await, RecordingApi::start([]).await);
    let shell = Shell::new();
    for flag in ["", "--proxy env"] {
        let mut command = shell.command(&format!("call notes.json listNotes {} {flag}", at(&api)));
        Ran::of(command.env_clear().env("HTTP_PROXY", proxy.origin())).await.text();
    }
    assert_eq!(api.targets(), ["/notes"]);
    assert_eq!(proxy.targets(), [format!("{}/notes", api.origin())]);
}
