//! Turns network failures into messages.

use std::{error::Error, iter::successors, time::Duration};

use url::Url;

use super::guard::{Refusal, authority};
use crate::base::{error::OpenApiError, setting::Setting};

/// Why a request brought no usable response.
#[derive(Debug)]
pub(crate) enum Fault {
    Blocked(Refusal),
    /// Holds no URL, since a key may travel in the query.
    Transport(reqwest::Error),
    Timeout(Duration),
    /// The time that `_wait` gave the body is up.
    WaitOver(Duration),
    TooLarge(usize),
    Other(String),
}

impl From<Refusal> for Fault {
    fn from(refusal: Refusal) -> Self {
        Self::Blocked(refusal)
    }
}

impl From<reqwest::Error> for Fault {
    fn from(error: reqwest::Error) -> Self {
        let refusal = chain(&error).find_map(|cause| cause.downcast_ref::<Refusal>()).cloned();
        refusal.map_or_else(|| Self::Transport(error.without_url()), Self::Blocked)
    }
}

impl Fault {
    /// Whether no connection was made, so that the server cannot have seen the request.
    pub fn is_before_sending(&self) -> bool {
        matches!(self, Self::Blocked(_))
            || matches!(self, Self::Transport(error) if error.is_connect() || error.is_builder())
    }

    /// Whether a retry might succeed.
    pub fn is_transient(&self) -> bool {
        matches!(self, Self::Transport(error)
            if !error.is_builder() && !error.is_redirect() && tls_advice(&causes(error)).is_none())
    }

    /// The cause and its remedy, for a request to `url`.
    pub fn describe(&self, url: &Url) -> String {
        match self {
            Self::Blocked(refusal) => format!("blocked: {refusal}"),
            Self::Transport(error) => describe_transport(error, &authority(url)),
            Self::Timeout(timeout) => {
                let seconds = timeout.as_secs_f32();
                format!("timed out after {seconds} s (the limit is {})", Setting::Timeout)
            }
            Self::WaitOver(wait) => format!(
                "the reply was unfinished after the {} s of `_wait`, and is no stream of events \
                 or lines; wait longer, or leave `_wait` out",
                wait.as_secs_f32()
            ),
            Self::TooLarge(limit) => format!(
                "the reply is larger than {limit} bytes; ask for less, or raise {}",
                Setting::MaxReplyBytes
            ),
            Self::Other(reason) => reason.clone(),
        }
    }

    /// The public error. `message` is for a variant that has no message of its own, and `hide`
    /// removes secrets from the others.
    pub fn into_error(
        self,
        message: &str,
        connect_timeout: Duration,
        hide: impl Fn(String) -> String,
    ) -> OpenApiError {
        let seconds = |time: Duration| time.as_secs() + u64::from(time.subsec_nanos() > 0);
        match self {
            Self::Blocked(refusal) => OpenApiError::SsrfBlocked(hide(refusal.0)),
            Self::Timeout(time) | Self::WaitOver(time) => OpenApiError::Timeout(seconds(time)),
            Self::Transport(error) if error.is_connect() && error.is_timeout() => {
                OpenApiError::Timeout(seconds(connect_timeout))
            }
            Self::Transport(error) => OpenApiError::FetchError(error),
            Self::TooLarge(_) | Self::Other(_) => OpenApiError::ApiError(message.to_owned()),
        }
    }
}

fn describe_transport(error: &reqwest::Error, host: &str) -> String {
    let causes = causes(error);
    let (what, advice) = if error.is_builder() {
        ("cannot make a request to", None)
    } else if error.is_connect() && is_of_proxy(&causes) {
        let advice =
            format!("check that the proxy of {} is up and allows this host", Setting::Proxy);
        ("cannot connect through the proxy to", Some(advice))
    } else if error.is_dns() {
        let advice = format!("check the host's name and the network, or use {}", Setting::Proxy);
        ("cannot find", Some(advice))
    } else if error.is_connect() {
        ("cannot connect to", Some("check that the server is up and that its URL is right".into()))
    } else if error.is_decode() || error.is_body() {
        ("cannot read the whole reply of", None)
    } else {
        ("no reply from", None)
    };
    let timed_out = if error.is_timeout() { " (timed out)" } else { "" };
    let advice = tls_advice(&causes).or(advice).map(|advice| format!("; {advice}"));
    format!("{what} {host}{timed_out}: {causes}{}", advice.unwrap_or_default())
}

/// Matches the messages of reqwest and hyper, which do not export these error types.
fn is_of_proxy(causes: &str) -> bool {
    ["socks proxy", "tunnel error"].into_iter().any(|words| causes.contains(words))
}

/// Matches rustls's messages: reqwest does not export its error types.
fn tls_advice(causes: &str) -> Option<String> {
    let says = |words: &str| causes.contains(words);
    let (authority, identity) = (Setting::CaCert, Setting::ClientCert);
    Some(if says("UnknownIssuer") || says("CaUsedAsEndEntity") {
        format!(
            "if the server's certificate is self-signed or from a private CA, give it or that CA's with {authority}"
        )
    } else if says("No CA certificates") {
        format!("install the system's CA certificates, or give {authority}")
    } else if says("invalid peer certificate") {
        "the server's certificate must be fixed".to_owned()
    } else if ["CertificateRequired", "BadCertificate", "UnknownCA"].into_iter().any(says) {
        format!("the server wants a client certificate that it trusts ({identity})")
    } else if says("InvalidContentType") {
        "the server does not speak TLS on this port; try http://".to_owned()
    } else {
        return None;
    })
}

/// What lies under an error. reqwest's and hyper's own layers say only that a request failed.
pub(super) fn causes(error: &reqwest::Error) -> String {
    let mut causes: Vec<String> = chain(error)
        .filter(|cause| !cause.is::<reqwest::Error>())
        .map(ToString::to_string)
        .filter(|cause| !cause.starts_with("client error"))
        .collect();
    causes.dedup();
    if causes.is_empty() { error.to_string() } else { causes.join(": ") }
}

fn chain(error: &reqwest::Error) -> impl Iterator<Item = &(dyn Error + 'static)> {
    successors(Some(error as &dyn Error), |&error| error.source())
}
