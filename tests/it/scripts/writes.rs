//! However a script ends, no further call starts, and the result tells of each write that left.

use std::time::Duration;

use serde_json::json;
use turbomcp_openapi::{CallErrorKind, Network};

use super::{assert_says, failure, handler, scripts, success, write};
use crate::{
    extending::pets,
    http::eventually,
    recording_api::{Answer, RecordingApi},
};

const NEVER: Duration = Duration::from_secs(3600);

/// Pet 404 is missing, 502 is behind a broken gateway, and 0 is never answered for.
async fn shelter() -> RecordingApi {
    RecordingApi::answering(|request| match request.target.trim_start_matches("/pets/").parse() {
        Ok(0) => Answer::status(204).after(NEVER),
        Ok(status @ (404 | 502)) => Answer::status(status),
        _ => Answer::status(204),
    })
    .await
}

#[tokio::test]
async fn a_success_counts_its_writes_and_names_those_that_went_wrong() {
    let api = shelter().await;
    let code =
        "for (const id of [1, 2, 404, 502, 'wrong']) await call('deletePet', {id}).catch(() => {});
                await call('getPet', {id: 1});
                return 'done'";
    let text = success(write(&handler(&api), code).await);
    let lines = [
        "done",
        "Made 6 calls.",
        r#"Sent 1 call of `deletePet`, outcome unknown, so check before sending again: {"id":502}."#,
        r#"Sent 1 call of `deletePet`, answered 404: {"id":404}."#,
        "Sent 2 calls of `deletePet`, answered 204.",
    ];
    assert_eq!(text.lines().take(lines.len()).collect::<Vec<_>>(), lines);
    assert_says(&text, &["1 call of `deletePet` failed."]);
}

#[tokio::test]
async fn a_failure_names_each_write_by_its_arguments() {
    let api = shelter().await;
    let code = "await call('deletePet', {id: 1}); await call('deletePet', {id: 2}); null.x";
    let text = failure(write(&handler(&api), code).await);
    assert_says(&text, &[r#"answered 204: {"id":1}, {"id":2}."#]);
}

#[tokio::test]
async fn a_write_that_never_left_is_not_listed() {
    let api = RecordingApi::start([]).await;
    let blocked = turbomcp_openapi::OpenApiProvider::from_string(
        "{openapi: 3.0.0, paths: {/pets: {post: {operationId: createPet}, delete: {operationId: deletePet}}}}",
    );
    let blocked = blocked.unwrap().with_base_url(&api.origin()).unwrap().into_handler();
    let text = failure(write(&blocked.with_scripts(scripts()), "await call('createPet')").await);
    assert!(text.contains("blocked") && text.contains("No write was sent."), "{text}");

    let text = success(write(&handler(&api), "await call('createPet', {_dry_run: true})").await);
    assert!(text.contains("POST") && !text.contains("Sent"), "{text}");
    assert!(api.requests().is_empty());
}

#[tokio::test]
async fn calls_that_were_not_awaited_are_not_sent() {
    let api = shelter().await;
    let code = "[1, 2, 3].forEach((id) => call('deletePet', {id})); return 'done'";
    assert_says(&success(write(&handler(&api), code).await), &["3 more calls", "`await`"]);
    assert!(api.requests().is_empty());
}

#[tokio::test]
async fn after_a_failure_the_result_lists_exactly_the_writes_that_arrived() {
    let api = shelter().await;
    let network = Network::new().with_allowed_host(&api.host()).unwrap().with_rate_limit(0.01);
    let slow = pets(&api).with_network(network.unwrap()).into_handler().with_scripts(scripts());
    // One call gets its turn, 15 wait for theirs here, and the rest wait in the child.
    let code = "await Promise.all(Array.from({length: 40}, () => call('deletePet', {id: 404})))";
    let text = failure(write(&slow, code).await);
    assert_says(&text, &["Made 1 call.", "Sent 1 call of `deletePet`, answered 404"]);
    assert_eq!(api.targets(), ["/pets/404"]);
}

#[tokio::test]
async fn a_write_that_is_not_answered_at_the_end_has_an_unknown_outcome() {
    let mut is_held = false;
    let api = RecordingApi::answering(move |request| {
        is_held |= request.method == "DELETE";
        let answer = Answer::json(&json!(is_held));
        if request.method == "DELETE" { answer.after(NEVER) } else { answer }
    });
    let api = api.await;
    let code =
        "call('deletePet', {id: 0}); while (!await call('listPets')) await sleep(20); return 1";
    assert_says(&success(write(&handler(&api), code).await), &["outcome unknown", r#"{"id":0}"#]);
}

#[tokio::test]
async fn a_timeout_keeps_the_log_and_the_writes() {
    let api = shelter().await;
    let handler = pets(&api).with_timeout(NEVER).into_handler().with_scripts(scripts());
    let code =
        "console.log('begun'); await call('deletePet', {id: 1}); await call('deletePet', {id: 0})";
    let (result, ()) = tokio::join!(write(&handler, code), async {
        eventually("both writes", || (api.requests().len() == 2).then_some(())).await;
        tokio::time::pause();
        tokio::time::advance(Duration::from_secs(50)).await;
        tokio::time::resume();
    });
    let error = result.unwrap_err();
    assert_eq!(error.kind(), CallErrorKind::Timeout);
    let unknown = r#"check before sending again: {"id":0}"#;
    assert_says(&error.message, &["after 50 s", "begun", unknown, r#"answered 204: {"id":1}"#]);
}

#[tokio::test]
async fn a_number_that_would_change_on_its_way_sends_nothing() {
    let api = shelter().await;
    for (code, words) in [
        ("await call('deletePet', {id: 1234567890123456789})", "`id` is past 2^53"),
        ("await call('createPet', {body: {age: Number('old')}})", "`age` is not a finite"),
        ("await call('createPet', {body: {born: new Date('never')}})", "`born` is not a finite"),
    ] {
        assert_says(&failure(write(&handler(&api), code).await), &[words, "No write was sent."]);
    }
    assert!(api.requests().is_empty());
}

#[tokio::test]
async fn a_refusal_that_the_script_never_saw_is_noted() {
    let api = shelter().await;
    let code = "let left = 2;
                [1, 2].forEach((idd) => call('deletePet', {idd}).finally(() => left--));
                while (left) await sleep(5);
                return 'done'";
    let text = success(write(&handler(&api), code).await);
    assert_says(&text, &["2 calls of `deletePet` failed.", "did you mean `id`?"]);
    assert!(api.requests().is_empty());
}
