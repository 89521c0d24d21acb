//! The guard on real connections. Its ranges are tested as a pure function, beside the table.

use std::sync::atomic::{AtomicUsize, Ordering};

use turbomcp_openapi::OpenApiError;

use super::*;

fn at(url: &str, network: Network) -> OpenApiProvider {
    load(&document(json!([]))).with_base_url(url).unwrap().with_network(network)
}

#[tokio::test]
async fn loopback_is_refused_by_default_in_every_spelling() {
    let api = RecordingApi::start([]).await;
    for host in ["127.0.0.1", "2130706433", "0x7f.1", "[::ffff:127.0.0.1]", "localhost", "api.test"]
    {
        let url = format!("http://{host}:{}", api.port());
        let failure = failure(at(&url, Network::new().with_resolver(to_loopback)), "create").await;
        assert!(matches!(failure.error, OpenApiError::SsrfBlocked(_)), "{host}: {failure:?}");
        assert_says(&failure.message, &["POST /things", "loopback", "--allow-host", "not carried"]);
    }
    assert!(api.requests().is_empty());
}

#[tokio::test]
async fn an_allowed_port_opens_no_other_port_of_the_name() {
    let closed = RecordingApi::start([]).await;
    let elsewhere = format!("http://api.test:{}/", closed.port());
    let open = RecordingApi::start([redirect(302, &elsewhere)]).await;
    for host in ["api.test", "127.0.0.1"] {
        let network = Network::new().with_allowed_host(&format!("{host}:{}", open.port())).unwrap();
        let url = format!("http://api.test:{}", open.port());
        let failure = failure(at(&url, network.with_resolver(to_loopback)), "read").await;
        assert!(matches!(failure.error, OpenApiError::SsrfBlocked(_)), "{failure:?}");
    }
    assert_eq!((open.requests().len(), closed.requests().len()), (2, 0));
}

#[tokio::test]
async fn localhost_is_reached_through_its_name_or_its_address_without_dns() {
    let api = RecordingApi::start([]).await;
    for entry in ["api.localhost", "127.0.0.1", "127.0.0.0/8"] {
        let network = Network::new().with_allowed_host(entry).unwrap();
        let network = network.with_resolver(|_| ready(Err(io::Error::other("asked"))));
        let provider = at(&format!("http://api.localhost:{}", api.port()), network);
        provider.call("read", json!({})).await.unwrap();
    }
    assert_eq!(api.requests().len(), 3);
}

/// The allowed API and a closed twin: the same port on another loopback address.
#[cfg(target_os = "linux")]
async fn twins(answer: Answer) -> (RecordingApi, std::net::TcpListener) {
    loop {
        let api = RecordingApi::start([answer.clone()]).await;
        if let Ok(twin) = std::net::TcpListener::bind(("127.0.0.2", api.port())) {
            twin.set_nonblocking(true).unwrap();
            return (api, twin);
        }
    }
}

#[cfg(target_os = "linux")]
#[tokio::test]
async fn the_connection_goes_to_the_address_that_was_judged() {
    let (api, twin) = twins(ok().with_header("Connection", "close")).await;
    let lookups = AtomicUsize::new(0);
    let changing = move |_| {
        let last = if lookups.fetch_add(1, Ordering::Relaxed) == 0 { 1 } else { 2 };
        ready(Ok(vec![IpAddr::from([127, 0, 0, last])]))
    };
    let url = format!("http://api.test:{}", api.port());
    let handler = at(&url, allowing(&[&api]).with_resolver(changing)).into_handler();

    call(&handler, "read").await.unwrap();
    assert_says(&call(&handler, "read").await.unwrap_err().message, &["blocked", "127.0.0.2"]);
    assert_eq!(api.requests().len(), 1);
    assert!(twin.accept().is_err());
}

#[cfg(target_os = "linux")]
#[tokio::test]
async fn a_name_with_one_closed_address_is_refused() {
    let (api, twin) = twins(ok()).await;
    let both = |_| ready(Ok(vec![IpAddr::from([127, 0, 0, 1]), IpAddr::from([127, 0, 0, 2])]));
    let url = format!("http://api.test:{}", api.port());
    let failure = failure(at(&url, allowing(&[&api]).with_resolver(both)), "read").await;
    assert_says(&failure.message, &["api.test resolves to 127.0.0.2"]);
    assert!(api.requests().is_empty() && twin.accept().is_err());
}

#[tokio::test]
async fn a_url_with_a_password_is_refused_and_not_shown() {
    let api = RecordingApi::start([]).await;
    api.script([redirect(302, &format!("http://user:hunter2@{}/", api.host()))]);
    let failure = failure(unsecured(&api), "read").await;
    assert_says(&failure.message, &["user name or password"]);
    assert!(!format!("{failure:?}").contains("hunter2"));
    assert_eq!(api.requests().len(), 1);
}

#[tokio::test]
async fn an_operations_own_server_gets_credentials_only_when_it_is_named() {
    let home = RecordingApi::start([]).await;
    let other = RecordingApi::start([Answer::status(401), ok()]).await;
    let mut document = document(json!([{"header": []}]));
    document["servers"] = json!([{"url": home.origin()}]);
    document["paths"]["/things"]["servers"] = json!([{"url": other.origin()}]);
    let allowing =
        |entry: &str| with_secrets(load(&document).with_allowed_host(entry).unwrap(), &["header"]);

    let refused = failure(allowing("127.0.0.0/8"), "read").await;
    assert_says(&refused.message, &["401", &format!("--allow-host {}", other.host())]);
    allowing(&other.host()).call("read", json!({})).await.unwrap();
    assert_eq!(sent(&other, "X-Key"), ["-", SECRET]);
}

#[tokio::test]
async fn a_document_cannot_choose_another_site_with_the_host_header() {
    let api = RecordingApi::start([]).await;
    let mut document = document(json!([]));
    let schema = json!({"type": "string", "default": "other.test"});
    document["paths"]["/open"]["parameters"] =
        json!([{"in": "header", "name": "Host", "required": true, "schema": schema}]);
    document["components"]["securitySchemes"]["header"]["name"] = "Host".into();
    let provider = load(&document).with_base_url(&api.origin()).unwrap();
    let provider = provider.with_network(allowing(&[&api]));

    provider.call("open", json!({})).await.unwrap();
    assert_eq!(sent(&api, "Host"), [api.host()]);
    assert!(provider.with_credential("header", Credential::secret(SECRET)).is_err());
}
