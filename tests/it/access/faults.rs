//! Retries, timeouts and limits. `suites/test_faults.py` mixes them at random.

use std::time::Duration;

use futures_util::future::try_join_all;
use tokio::net::{TcpListener, TcpSocket};
use turbomcp_openapi::OpenApiError;

use super::*;

const NEVER: Duration = Duration::from_secs(3600);
const BRIEF: Duration = Duration::from_millis(900);

fn busy(status: u16, retry_after: &str) -> Answer {
    Answer::status(status).with_header("Retry-After", retry_after)
}

fn truncated(status: u16) -> Answer {
    ok().with_status(status).with_header("Content-Length", "999")
}

fn limited(api: &RecordingApi, limit: impl Fn(Network) -> Network) -> OpenApiProvider {
    unsecured(api).with_network(limit(allowing(&[api])))
}

async fn arrival(api: &RecordingApi) {
    while api.requests().is_empty() {
        tokio::time::sleep(Duration::from_millis(5)).await;
    }
}

#[tokio::test]
async fn a_read_is_retried_after_each_passing_fault() {
    let faults = [429, 502, 503, 504].map(Answer::status).into_iter();
    let retried = faults.chain([Answer::hang_up(), truncated(200)]).map(|fault| async {
        let api = RecordingApi::start([fault, ok()]).await;
        unsecured(&api).call("read", json!({})).await.map(|_| api.requests().len())
    });
    assert_eq!(try_join_all(retried).await.unwrap(), [2; 6]);
}

#[tokio::test]
async fn retries_end_and_other_statuses_get_none() {
    for (status, retries, tries) in [(503, 2, 3), (503, 0, 1), (500, 2, 1), (404, 2, 1)] {
        let api = RecordingApi::start([busy(status, "0")]).await;
        let failure = failure(limited(&api, |network| network.with_retries(retries)), "read").await;
        assert_eq!((failure.status, api.requests().len()), (Some(status), tries));
    }
}

#[tokio::test]
async fn retry_after_is_waited_for_as_seconds_and_as_a_date() {
    let dated = busy(503, "Sun, 06 Nov 1994 08:49:38 GMT");
    let dated = dated.with_header("Date", "Sun, 06 Nov 1994 08:49:37 GMT");
    let gaps = [busy(429, "1"), dated].map(|answer| async {
        let api = RecordingApi::start([answer, ok()]).await;
        let reply = unsecured(&api).call("read", json!({})).await;
        reply.map(|_| api.requests()[1].at - api.requests()[0].at)
    });
    assert!(try_join_all(gaps).await.unwrap().iter().all(|gap| gap.as_secs() >= 1));
}

#[tokio::test]
async fn a_wait_past_the_timeout_is_reported_instead() {
    let api = RecordingApi::start([busy(429, "3600")]).await;
    assert_says(&failure(unsecured(&api), "read").await.message, &["429", "3600"]);
    assert_eq!(api.requests().len(), 1);
}

#[tokio::test]
async fn a_write_is_never_repeated_even_on_a_reused_connection() {
    for (fault, unknown) in [
        (busy(429, "0"), false),
        (busy(503, "0"), false),
        (Answer::status(504), true),
        (Answer::hang_up(), true),
        (truncated(201), true),
    ] {
        let api = RecordingApi::start([ok(), fault, ok()]).await;
        let handler = unsecured(&api).into_handler();
        call(&handler, "read").await.unwrap();
        let message = call(&handler, "remove").await.unwrap_err().message;
        assert_eq!(message.contains("unknown"), unknown, "{message}");
        assert_eq!(api.requests().len(), 2);
    }
}

#[tokio::test]
async fn the_timeout_covers_silence_and_a_dripping_body() {
    let dripping = Answer::typed("text/plain", [b'x'; 9999]).dripping(Duration::from_millis(20));
    let api = RecordingApi::answering(move |request| match &*request.method {
        "GET" => dripping.clone(),
        _ => ok().after(NEVER),
    })
    .await;
    let handler = unsecured(&api).with_timeout(BRIEF).into_handler();
    let (read, write) = tokio::join!(call(&handler, "read"), call(&handler, "create"));
    for (failure, unknown) in [(read.unwrap_err(), false), (write.unwrap_err(), true)] {
        assert!(matches!(failure.error, OpenApiError::Timeout(1)), "{failure:?}");
        assert_eq!(failure.message.contains("unknown"), unknown, "{}", failure.message);
    }
}

#[tokio::test]
async fn a_write_that_got_no_connection_says_why_and_that_it_was_not_carried_out() {
    // Bound, so that no other test gets the port, but not listening.
    let deaf = TcpSocket::new_v4().unwrap();
    deaf.bind("127.0.0.1:0".parse().unwrap()).unwrap();
    let network = Network::new().with_allowed_host("127.0.0.1").unwrap();
    let network = network.with_resolver(|_| ready(Err(io::Error::other("no such host"))));
    for (url, words) in [
        (
            format!("http://{}", deaf.local_addr().unwrap()),
            ["cannot connect to 127.0.0.1", "refused"],
        ),
        ("http://api.test".to_owned(), ["cannot find api.test", "no such host"]),
    ] {
        let provider = load(&document(json!([]))).with_base_url(&url).unwrap();
        let failure = failure(provider.with_network(network.clone()), "create").await;
        assert!(matches!(failure.error, OpenApiError::FetchError(_)), "{failure:?}");
        assert_says(&failure.message, &[words[0], words[1], "not carried out"]);
    }
}

#[tokio::test]
async fn a_write_whose_tls_handshake_stalls_was_not_carried_out() {
    let mute = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let url = format!("https://{}", mute.local_addr().unwrap());
    let network = Network::new().with_allowed_host("127.0.0.1").unwrap();
    let network =
        network.with_client_builder(|builder| builder.tls_certs_only([]).connect_timeout(BRIEF));
    let provider = load(&document(json!([]))).with_base_url(&url).unwrap().with_network(network);
    assert_says(&failure(provider, "create").await.message, &["timed out", "not carried out"]);
}

#[tokio::test]
async fn the_reply_cap_counts_decompressed_bytes_as_they_come() {
    let text = |length| Answer::typed("text/plain", vec![b'x'; length]);
    let announced = text(1).with_header("Content-Length", "99999999999");
    let api = RecordingApi::start([text(1000).gzipped(), text(1001).gzipped(), announced]).await;
    let handler = limited(&api, |network| network.with_max_reply_bytes(1000)).into_handler();
    assert_eq!(call(&handler, "read").await.unwrap().text().unwrap().len(), 1000);
    for _ in 0..2 {
        assert_says(&call(&handler, "read").await.unwrap_err().message, &["--max-reply-bytes"]);
    }
    assert_eq!(api.requests().len(), 3);
}

#[tokio::test]
async fn an_empty_reply_that_claims_to_be_compressed_is_empty() {
    for status in [200, 204] {
        let api =
            RecordingApi::start([Answer::status(status).with_header("Content-Encoding", "gzip")])
                .await;
        assert_eq!(unsecured(&api).call("remove", json!({})).await.unwrap().status, Some(status));
    }
}

#[tokio::test]
async fn a_slow_call_holds_up_no_other() {
    let api = RecordingApi::start([ok().after(NEVER), ok()]).await;
    let handler = unsecured(&api).into_handler();
    tokio::select! {
        _ = call(&handler, "read") => panic!("the slow call ended"),
        quick = async { arrival(&api).await; call(&handler, "read").await } => drop(quick.unwrap()),
    }
}

#[tokio::test]
async fn calls_past_the_cap_wait_until_one_is_dropped() {
    let api = RecordingApi::start([ok().after(NEVER), ok()]).await;
    let handler = limited(&api, |network| network.with_max_in_flight(1)).into_handler();
    let mut slow = Box::pin(call(&handler, "read"));
    tokio::select! {
        _ = &mut slow => panic!("the slow call ended"),
        () = arrival(&api) => {}
    }
    let mut waiting = Box::pin(call(&handler, "create"));
    assert!(tokio::time::timeout(Duration::from_millis(200), &mut waiting).await.is_err());
    assert_eq!(api.requests().len(), 1);
    drop(slow);
    waiting.await.unwrap();
}

#[tokio::test]
async fn a_write_that_the_rate_limit_keeps_back_was_not_carried_out() {
    let api = RecordingApi::start([]).await;
    let provider = limited(&api, |network| network.with_rate_limit(0.001).unwrap());
    let handler = provider.with_timeout(2 * BRIEF).into_handler();
    call(&handler, "read").await.unwrap();
    let message = call(&handler, "create").await.unwrap_err().message;
    assert_says(&message, &["timed out", "--rate-limit", "not carried out"]);
    assert_eq!(api.requests().len(), 1);
}
