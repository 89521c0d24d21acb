//! `_until`.

use std::time::Duration;

use tokio::task::JoinSet;
use turbomcp_openapi::{Credential, Network};

use super::*;

fn state(state: &str) -> Answer {
    Answer::json(&json!({ "state": state }))
}

fn until_done(seconds: f64) -> Value {
    json!({"_until": {"state": ["done"]}, "_wait": seconds})
}

#[tokio::test]
async fn each_read_is_observed_and_reported_as_progress() {
    let busy = Answer::status(429).with_header("Retry-After", "0");
    let answers =
        [Answer::status(202), busy.clone(), busy.clone(), busy, state("run"), state("done")];
    let (api, log, steps) = (RecordingApi::start(answers).await, Log::default(), Log::default());
    let listener = steps.clone();
    let listen =
        move |done, words: &str| listener.0.lock().unwrap().push(format!("{done} {words}"));
    let handler = provider(&api).into_handler().with_observer(log.clone());
    let context = CallContext::new().with_step_listener(listen);
    let reply = handler.call_with("getJob", until_done(60.0), &context).await.unwrap();

    assert_eq!((all_text(&reply).as_str(), reply.is_unmet()), (r#"{"state":"done"}"#, false));
    let statuses = ["getJob ok 202", "getJob api_error 429", "getJob ok 200", "getJob ok 200"];
    assert_eq!(log.lines(), statuses);
    assert_eq!(steps.lines()[2], r#"3 waiting: `state` has "run""#);
}

#[tokio::test]
async fn out_of_time_it_gives_the_last_reply_and_says_what_is_missing() {
    let api = RecordingApi::start([state("new"), state("run")]).await;
    let arguments = json!({"_until": {"state": "done", "a.b": 1}, "_wait": 1});
    let handler = provider(&api).into_handler();
    let reply = handler.call("getJob", arguments.clone()).await.unwrap();
    assert!(reply.is_unmet() && reply.text().unwrap().contains("state"));
    assert_says(&all_text(&reply), "is not met");
    assert_says(&all_text(&reply), "the reply has no `a.b`");
    assert!(
        !handler.execute("getJob", arguments, &CallContext::new()).await.unwrap().is_complete()
    );
}

#[tokio::test]
async fn a_retry_after_past_the_limit_and_a_read_that_hangs_end_the_wait() {
    let later = state("run").with_header("Retry-After", "3600");
    for answers in [vec![later], vec![state("run"), state("done").after(Duration::from_secs(3600))]]
    {
        let (most, api) = (answers.len(), RecordingApi::start(answers).await);
        let reply = call(provider(&api), "getJob", until_done(0.5)).await.unwrap();
        assert!(reply.is_unmet() && api.requests().len() <= most);
    }
}

#[tokio::test]
async fn an_error_ends_the_wait_and_so_does_dropping_the_call() {
    let api = RecordingApi::start([state("run"), Answer::status(404)]).await;
    let failure = call(provider(&api), "getJob", until_done(600.0)).await.unwrap_err();
    assert_eq!((failure.status, api.requests().len()), (Some(404), 2));

    let (api, log) = (RecordingApi::start([state("run")]).await, Log::default());
    let handler = provider(&api).into_handler().with_observer(log.clone());
    let has_read = async {
        while log.lines().is_empty() {
            tokio::time::sleep(Duration::from_millis(5)).await;
        }
    };
    tokio::select! {
        _ = handler.call("getJob", until_done(600.0)) => panic!("it stopped waiting"),
        () = has_read => assert_eq!(log.lines().last().unwrap(), "getJob cancelled 0"),
    }
}

#[tokio::test]
async fn a_wrong_condition_sends_nothing() {
    let api = RecordingApi::start([]).await;
    for (arguments, words) in [
        (json!({"_until": {}}), "expected paths"),
        (json!({"_until": "done"}), "expected paths"),
        (json!({"_until": {"a": {"b": 1}}}), "expected paths"),
        (json!({"_until": {"a": []}}), "1 to 100 values"),
        (json!({"_until": {"a": "REDACTED_BY_TURBOMCP"}}), "masked"),
        (until_done(601.0), "at most 600"),
        (until_done(0.0), "above 0"),
        (json!({"_wait": 60}), "at most 30"),
    ] {
        assert_says(&call(provider(&api), "getJob", arguments).await.unwrap_err().message, words);
    }
    assert!(api.requests().is_empty());
}

#[tokio::test]
async fn a_secret_cannot_be_guessed_at() {
    let api = RecordingApi::start([state("key-abcdef123456")]).await;
    let provider = provider(&api).with_credential("key", Credential::secret("key-abcdef123456"));
    let arguments = json!({"_until": {"state[:5]": "key-a"}, "_wait": 0.01});
    assert!(call(provider.unwrap(), "getJob", arguments).await.unwrap().is_unmet());
}

#[tokio::test]
async fn waiting_calls_hold_up_no_other_and_their_number_has_a_limit() {
    let api = RecordingApi::start([state("run").with_header("Retry-After", "500")]).await;
    let one_at_once = Network::new().with_max_in_flight(1);
    let (handler, mut waits) =
        (provider(&api).with_network(one_at_once).into_handler(), JoinSet::new());
    for handler in vec![handler.clone(); 1025] {
        waits.spawn(async move { handler.call("getJob", until_done(600.0)).await });
    }
    let refusal = waits.join_next().await.unwrap().unwrap().unwrap_err();
    assert_says(&refusal.to_string(), "too many calls are waiting");
    assert!(handler.call("getJob", json!({})).await.is_ok());
    assert!(waits.try_join_next().is_none());
}

#[tokio::test]
async fn neither_a_retry_nor_the_first_read_outlasts_the_wait() {
    let api = RecordingApi::start([Answer::status(429).with_header("Retry-After", "4")]).await;
    let failure = call(provider(&api), "getJob", until_done(1.0)).await.unwrap_err();
    assert_eq!((failure.status, api.requests().len()), (Some(429), 1));

    let api = RecordingApi::start([state("done").after(Duration::from_secs(3600))]).await;
    let failure = call(provider(&api), "getJob", until_done(0.01)).await.unwrap_err();
    assert_says(&failure.message, "is not met");
}

#[tokio::test]
async fn a_member_of_a_records_parts_does_not_stand_in_for_its_own() {
    let api = RecordingApi::start([Answer::json(&json!({"steps": [{"state": "done"}]}))]).await;
    assert!(call(provider(&api), "getJob", until_done(0.01)).await.unwrap().is_unmet());
}

#[test]
fn it_is_listed_for_a_status_that_a_reply_inherits_but_not_for_a_nested_one() {
    let named = |name: &str| json!({"$ref": format!("#/components/schemas/{name}")});
    let schemas = json!({
        "Base": {"properties": {"jobStatus": {}}},
        "Job": {"allOf": [{"properties": {"id": {}}}, named("Base")]},
        "Loop": {"allOf": [named("Loop"), named("Loop"), named("Missing")]},
    });
    for (schema, is_listed) in [
        (named("Job"), true),
        (json!({"allOf": [named("Loop"), named("Base")]}), true),
        (json!({"properties": {"job": named("Job")}}), false),
        (named("Loop"), false),
    ] {
        let responses = json!({"200": {"content": {"application/json": {"schema": schema}}}});
        let paths = json!({"/job": {"get": {"responses": responses}}});
        let document =
            json!({"openapi": "3.1.0", "paths": paths, "components": {"schemas": schemas}});
        let provider = OpenApiProvider::from_string(&document.to_string()).unwrap();
        let inputs = provider.operations()[0].input_schema();
        assert_eq!(inputs["properties"].get("_until").is_some(), is_listed, "{schema}");
    }
}
