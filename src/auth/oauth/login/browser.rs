//! Runs the authorization code flow of a native app (RFC 8252).

use std::{collections::HashMap, io, time::Duration};

use aws_lc_rs::constant_time::verify_slices_are_equal;
use oauth2::{CsrfToken, PkceCodeChallenge};
use tokio::{
    io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader},
    net::{TcpListener, TcpStream},
    task::JoinSet,
    time::{sleep, timeout},
};
use url::Url;

use super::{Login, SignedIn, login_failed, not_found};
use crate::{
    auth::{
        oauth::{discovery::Server, loopback_address, response::QUOTED_CHARACTERS},
        tokens::NoToken,
    },
    base::{error::Result, setting::Setting},
    net::authority,
};

const REDIRECT_TIMEOUT: Duration = Duration::from_secs(600);
const DEFAULT_URL: &str = "http://127.0.0.1/callback";
/// Browsers send every cookie that any program on this host has set.
const MAX_HEAD_BYTES: u64 = 256 << 10;
const HEAD_TIMEOUT: Duration = Duration::from_secs(30);
const ACCEPT_PAUSE: Duration = Duration::from_millis(100);

impl Login {
    /// Runs the authorization code flow with PKCE. `show` is given the URL for the user to open.
    /// The redirect is awaited for ten minutes at `http://127.0.0.1:PORT/callback`; without a
    /// `port`, a free one is taken.
    pub async fn with_browser(
        &self,
        port: Option<u16>,
        show: impl FnOnce(&Url),
    ) -> Result<SignedIn> {
        let server = self.prepare().await?;
        let missing = || not_found("authorization endpoint", format!("try {}", Setting::Device));
        let endpoint = server.authorization.clone().ok_or_else(missing)?;
        self.tokens.bound.check_with_dns(&endpoint).await?;
        let listener = Listener::bind(self.tokens.bound.client.redirect.as_ref(), port).await?;
        let (challenge, verifier) = PkceCodeChallenge::new_random_sha256();
        let (bound, state) = (&self.tokens.bound, CsrfToken::new_random());
        let scopes = self.scopes_for(&server);
        show(&bound.authorization_url(endpoint, &scopes, &listener.url, state.clone(), challenge));

        let callback = timeout(REDIRECT_TIMEOUT, listener.receive(state.secret())).await;
        let callback = callback.map_err(|_| no_redirect(&listener.url))?;
        let response = &callback.parameters;
        let outcome = self.fetch_tokens(response, verifier.secret(), &listener.url, &server).await;
        callback.answer(outcome.as_ref().err()).await;
        Ok(outcome?)
    }

    async fn fetch_tokens(
        &self,
        response: &HashMap<String, String>,
        verifier: &str,
        redirect: &Url,
        server: &Server,
    ) -> Result<SignedIn, NoToken> {
        let code = code_in(response, server)?;
        let mut exchange = self.tokens.bound.exchange(&server.token, server.auth_method);
        let mut outcome = exchange.exchange_code(code, verifier, redirect).await;
        let is_bad_code = outcome.as_ref().is_err_and(|error| error.code() == "invalid_grant");
        if !is_bad_code && exchange.fall_back_to_form(&outcome) {
            outcome = exchange.exchange_code(code, verifier, redirect).await;
        }
        let granted = outcome.map_err(|error| error.at(&server.token))?;
        self.store_tokens(&granted, server, exchange.auth_method).await
    }
}

/// RFC 6749, section 4.1.2.
fn code_in<'a>(response: &'a HashMap<String, String>, server: &Server) -> Result<&'a str, NoToken> {
    let quoted = |name| -> String {
        response.get(name).into_iter().flat_map(|it| it.chars()).take(QUOTED_CHARACTERS).collect()
    };
    if response.contains_key("error") {
        let words = format!("{} {}", quoted("error"), quoted("error_description"));
        let host = server.authorization.as_ref().map(authority).unwrap_or_default();
        let advice = if words.contains("consent") || words.contains("admin") {
            let setting = Setting::OauthParam.with("SCHEME=prompt=");
            format!("; if an admin has consented for you, do not force consent: add {setting}")
        } else {
            String::new()
        };
        return Err(login_failed(&format!("{host} refused the login: {}{advice}", words.trim())));
    }
    if !server.may_have_sent(response.get("iss").map(String::as_str)) {
        let why = format!("the redirect names the issuer {:?}, not the one asked", quoted("iss"));
        return Err(NoToken::Failed(format!("{why}; check {}", Setting::OauthIssuer)));
    }
    Ok(response.get("code").ok_or_else(|| login_failed("the redirect has no `code`"))?)
}

fn no_redirect(url: &Url) -> NoToken {
    NoToken::Failed(format!(
        "no browser came back within ten minutes; check that the client may redirect to {url} \
         ({} sets another), or, for a browser on another machine, use {}",
        Setting::OauthParam.with("SCHEME=redirect_uri=http://localhost/callback"),
        Setting::Device
    ))
}

/// Receives the browser's redirect on a loopback port (RFC 8252, section 7.3).
struct Listener {
    listener: TcpListener,
    /// The redirect URI.
    url: Url,
}

/// A request with the right `state`. The browser is waiting for its page.
struct Callback {
    parameters: HashMap<String, String>,
    stream: TcpStream,
}

impl Listener {
    /// Without a port here or in `url`, the system picks one.
    async fn bind(url: Option<&Url>, port: Option<u16>) -> Result<Self, NoToken> {
        let port = port.or(url.and_then(Url::port)).unwrap_or(0);
        let bind = async {
            let mut url =
                Url::parse(url.map_or(DEFAULT_URL, Url::as_str)).map_err(io::Error::other)?;
            let address = loopback_address(&url).ok_or(io::ErrorKind::AddrNotAvailable)?;
            let listener = TcpListener::bind((address, port)).await?;
            let _ = url.set_port(Some(listener.local_addr()?.port()));
            Ok(Self { listener, url })
        };
        bind.await.map_err(|error: io::Error| {
            NoToken::Failed(format!(
                "cannot listen on port {port} for the browser's redirect: {error}; end the program \
                 that uses it, or choose another with {}",
                Setting::RedirectPort
            ))
        })
    }

    /// Waits for the request that has this `state`. Any web page or local program can send others,
    /// so they are refused and the wait goes on.
    async fn receive(&self, state: &str) -> Callback {
        // Browsers open connections that they never use, so none may hold up the next.
        let mut connections = JoinSet::new();
        loop {
            tokio::select! {
                accepted = self.listener.accept() => match accepted {
                    Ok((stream, _)) => {
                        let reading = read(stream, self.url.clone(), state.to_owned());
                        connections.spawn(timeout(HEAD_TIMEOUT, reading));
                    }
                    Err(_) => sleep(ACCEPT_PAUSE).await,
                },
                Some(ended) = connections.join_next() => {
                    if let Ok(Ok(Some(callback))) = ended {
                        return callback;
                    }
                }
            }
        }
    }
}

async fn read(mut stream: TcpStream, expected: Url, state: String) -> Option<Callback> {
    let mut lines = BufReader::new((&mut stream).take(MAX_HEAD_BYTES)).split(b'\n');
    let first = String::from_utf8(lines.next_segment().await.ok()??).ok()?;
    // Closing a socket with unread bytes resets it, and the browser would lose the page.
    while !lines.next_segment().await.ok()??.trim_ascii().is_empty() {}

    let target = first.strip_prefix("GET ").and_then(|rest| rest.split(' ').next());
    let url = target.and_then(|target| expected.join(target).ok());
    let Some(url) = url.filter(|url| url.path() == expected.path()) else {
        respond(stream, "404 Not Found", "Not found", "Nothing is here.").await;
        return None;
    };
    let parameters: HashMap<_, _> = url.query_pairs().into_owned().collect();
    let given = parameters.get("state").map_or(&[][..], String::as_bytes);
    if verify_slices_are_equal(given, state.as_bytes()).is_err() {
        let text = "This answer belongs to no login that is waiting here: its state is wrong. \
                    Open the address that the terminal shows.";
        respond(stream, "400 Bad Request", "Not signed in", text).await;
        return None;
    }
    Some(Callback { parameters, stream })
}

impl Callback {
    /// Tells the browser how the login has ended.
    async fn answer(self, failure: Option<&NoToken>) {
        let (status, title, text) = match failure {
            None => ("200 OK", "Signed in", "You can close this tab.".to_owned()),
            Some(failure) => ("400 Bad Request", "Not signed in", failure.to_string()),
        };
        respond(self.stream, status, title, &text).await;
    }
}

async fn respond(mut stream: TcpStream, status: &str, title: &str, text: &str) {
    let text = quick_xml::escape::escape(text);
    let page =
        format!("<!doctype html>\n<title>{title}</title>\n<h1>{title}</h1>\n<p>{text}</p>\n");
    let response = format!(
        "HTTP/1.1 {status}\r\nContent-Type: text/html; charset=utf-8\r\nContent-Length: {}\r\n\
         Content-Security-Policy: default-src 'none'\r\nCache-Control: no-store\r\n\
         Referrer-Policy: no-referrer\r\nConnection: close\r\n\r\n{page}",
        page.len()
    );
    // The tab may be closed already, and the terminal says the same.
    let _ = stream.write_all(response.as_bytes()).await;
}
