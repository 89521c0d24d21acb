//! Fetches a document through the guard.

use std::time::Duration;

use http::{HeaderMap, HeaderValue, Method, StatusCode, header::ACCEPT};
use url::Url;

use super::{
    body::{Progress, read_body},
    deadline::Deadline,
    fault::Fault,
    guard::Refusal,
    header::Header,
    network::Network,
    redaction::Secrets,
    redirect::Hop,
    retry::Retries,
    transport::Trust,
};
use crate::{
    base::{
        error::{OpenApiError, Result},
        setting::Setting,
    },
    request::Request,
};

impl Network {
    /// Reads `url` with a guarded GET, within 30 seconds and the cap on replies. A status other
    /// than success is an error.
    pub async fn fetch(&self, url: &str) -> Result<Vec<u8>> {
        let deadline = Deadline::after(Duration::from_secs(30));
        let (url, max_bytes): (Url, _) = (url.parse()?, self.max_reply_bytes);
        let fetch = Fetch { network: self, headers: &[], max_bytes, deadline, progress: None };
        let fetched = fetch.response(url.clone(), FetchOptions::default()).await?;
        fetch.require_success(&url, &fetched).map(|()| fetched.body)
    }
}

pub(crate) struct Fetch<'a> {
    pub network: &'a Network,
    pub headers: &'a [Header],
    pub max_bytes: usize,
    pub deadline: Deadline,
    pub progress: Option<Progress<'a>>,
}

/// How one fetch differs from a plain one.
#[derive(Clone, Copy, Default)]
pub(crate) struct FetchOptions<'a> {
    /// `If-None-Match` and its like, with the URL that they hold for. A redirect that now leads
    /// elsewhere must not get them.
    pub conditions: Option<(&'a Url, &'a HeaderMap)>,
    pub never_retries: bool,
    /// A redirect to another origin is the response, and is not followed.
    pub stays_on_origin: bool,
}

/// The last response of a fetch. Only a success has a body.
pub(crate) struct Fetched {
    pub url: Url,
    pub status: StatusCode,
    pub headers: HeaderMap,
    pub body: Vec<u8>,
}

impl Fetch<'_> {
    /// The response, whatever its status, within the deadline.
    pub async fn response(&self, url: Url, options: FetchOptions<'_>) -> Result<Fetched> {
        let outcome = self.deadline.bound(self.follow(url.clone(), options)).await;
        outcome.map_err(|fault| self.error(&url, fault))
    }

    pub fn require_success(&self, asked: &Url, fetched: &Fetched) -> Result<()> {
        refuse_failure(fetched.status).map_err(|fault| self.error(asked, fault))
    }

    /// The headers that the user gave, as they are sent.
    pub fn own_headers(&self) -> HeaderMap {
        let mut all = HeaderMap::new();
        self.headers.iter().for_each(|header| header.apply(&mut all));
        all
    }

    pub(crate) async fn follow(
        &self,
        url: Url,
        options: FetchOptions<'_>,
    ) -> Result<Fetched, Fault> {
        let accept = HeaderValue::from_static("application/json, application/yaml, */*;q=0.8");
        let headers = HeaderMap::from_iter([(ACCEPT, accept)]);
        let request = Request { method: Method::GET, url, headers, body: None };
        let mut hop = Hop::new(request, Trust::Own);
        let allowed = if options.never_retries { 0 } else { self.network.retries };
        let mut retries = Retries::new(allowed, self.deadline);
        loop {
            let outcome = self.try_once(&hop, options).await;
            let head = outcome.as_ref().map(|fetched| (fetched.status, &fetched.headers));
            if let Some(wait) = retries.take(head) {
                tokio::time::sleep(wait).await;
                continue;
            }
            let fetched = outcome?;
            let Some((method, location)) = hop.redirect(fetched.status, &fetched.headers) else {
                return Ok(fetched);
            };
            let next = hop.resolve(location)?;
            if options.stays_on_origin && next.origin() != fetched.url.origin() {
                return Ok(fetched);
            }
            hop.follow(method, next, &self.secrets())?;
            // What is fetched decides where credentials go and whose tokens are trusted.
            if fetched.url.scheme() == "https" && hop.request.url.scheme() == "http" {
                return Err(Refusal("the redirect leads from https to plain http".into()).into());
            }
        }
    }

    async fn try_once(&self, hop: &Hop, options: FetchOptions<'_>) -> Result<Fetched, Fault> {
        let mut request = hop.request.clone();
        if let Some((_, conditions)) =
            options.conditions.filter(|(url, _)| **url == without_credentials(&request.url))
        {
            request.headers.extend(conditions.clone());
        }
        if hop.trust == Trust::Own {
            self.headers.iter().for_each(|header| header.apply(&mut request.headers));
        }
        let mut head =
            self.network.check_destination(request, hop.trust, self.deadline).await?.send().await?;
        let mut body = Vec::new();
        if head.status().is_success() {
            body = read_body(None, &mut head, self.max_bytes, None, self.progress).await?.into();
            let echoes = Secrets::unmistakable(self.headers.iter().flat_map(Header::secrets));
            body = echoes.hide(&body).unwrap_or(body);
        }
        let headers = std::mem::take(head.headers_mut());
        Ok(Fetched { url: head.url().clone(), status: head.status(), headers, body })
    }

    fn secrets(&self) -> Secrets {
        Secrets::new(self.headers.iter().flat_map(Header::secrets))
    }

    fn error(&self, url: &Url, fault: Fault) -> OpenApiError {
        let (shown, secrets) = (without_credentials(url), self.secrets());
        let hide = |text| secrets.hide_text(text);
        let reason = match &fault {
            Fault::TooLarge(limit) => format!("it is larger than the limit of {limit} bytes"),
            fault => fault.describe(&shown),
        };
        let message = hide(format!("cannot fetch {shown}: {reason}"));
        match fault.into_error(&message, self.deadline.connect_timeout(), hide) {
            OpenApiError::FetchError(error) => error.with_url(shown).into(),
            error => error,
        }
    }
}

/// A URL without the parts that may hold a secret.
pub(crate) fn without_credentials(url: &Url) -> Url {
    let mut url = url.clone();
    let _ = (url.set_username(""), url.set_password(None));
    url.set_query(None);
    url.set_fragment(None);
    url
}

pub(crate) fn refuse_failure(status: StatusCode) -> Result<(), Fault> {
    let advice = match status.as_u16() {
        200..300 => return Ok(()),
        401 | 403 => format!("; a protected document needs {}", Setting::SpecHeader),
        _ => String::new(),
    };
    Err(Fault::Other(format!("the server answered {status}{advice}")))
}
