//! Hearing of every call, however it ends.

use std::time::Duration;

use turbomcp_openapi::{FinishedCall, Observer};

use super::*;

impl Observer for Log {
    fn started(&self, _: &CallContext) {
        self.push("started".into());
    }

    fn finished(&self, call: &FinishedCall<'_>) {
        let (name, outcome) = (call.name.unwrap_or("?"), call.outcome.as_str());
        let status = call.status.map(|status| format!(" {status}")).unwrap_or_default();
        let mut lines = self.0.lock().unwrap();
        let start = lines.iter().rposition(|line| line == "started").unwrap();
        lines[start] = format!("{:?} {name} {outcome}{status}", call.via);
    }
}

#[tokio::test]
async fn it_hears_of_calls_searches_refusals_and_wrong_names() {
    let api = RecordingApi::start([Answer::status(201), Answer::status(404)]).await;
    let log = Log::default();
    let provider = pets(&api).with_mode(Mode::Search).with_interceptor(no_deletes());
    let handler = provider.into_handler().with_observer(log.clone());
    for (tool, arguments) in [
        ("call_write_operation", json!({"name": "createPet"})),
        ("call_read_operation", json!({"name": "listPets"})),
        ("call_read_operation", json!({"name": "createPet"})),
        ("search_operations", json!({"query": "pets"})),
        ("deletePet", json!({"id": 7})),
        ("deletePet", json!({})),
        ("made up", json!({})),
    ] {
        let _ = handler.call(tool, arguments).await;
    }
    handler.read("openapi://get/pets/7").await.unwrap_err();
    handler.read("openapi://get/made/up").await.unwrap_err();
    execute(&handler, "listPets", json!({})).await.unwrap();
    assert_eq!(
        log.take(),
        [
            "Tool createPet ok 201",
            "Tool listPets api_error 404",
            "Tool createPet invalid",
            "Tool search_operations ok",
            "Tool deletePet denied",
            "Tool deletePet invalid",
            "Tool ? invalid",
            "Resource getPet api_error 404",
            "Resource ? invalid",
            "Execute listPets api_error 404",
        ]
    );
}

#[tokio::test]
async fn it_hears_of_a_call_that_is_dropped_or_panics() {
    let api = RecordingApi::start([Answer::status(200).after(Duration::from_secs(60))]).await;
    let log = Log::default();
    let handler = pets(&api).into_handler().with_observer(log.clone());
    let arrived = async {
        while api.requests().is_empty() {
            tokio::time::sleep(Duration::from_millis(5)).await;
        }
    };
    tokio::select! {
        _ = handler.call("createPet", json!({})) => panic!("the call ended"),
        () = arrived => {}
    }
    let handler = handler.with_interceptor(before(|_| panic!("a bug")));
    tokio::spawn(async move { handler.call("createPet", json!({})).await }).await.unwrap_err();
    assert_eq!(log.take(), ["Tool createPet cancelled", "Tool createPet failed"]);
}
