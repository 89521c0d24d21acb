//! Fetches a document through the guard.

use http::{HeaderMap, HeaderValue, Method, StatusCode, header::ACCEPT};
use url::Url;

use super::{
    Deadline, Header, Network,
    body::{Progress, read_body},
    fault::Fault,
    guard::Refusal,
    redirect::Hop,
    retry::Retries,
    secrets::Secrets,
    transport::Trust,
};
use crate::{
    error::{OpenApiError, Result},
    request::Request,
    setting::Setting,
};

/// A guarded GET, which gives the final URL and the body. `headers` go only to `url`'s origin.
pub(crate) async fn fetch_document(
    network: &Network,
    url: Url,
    headers: &[Header],
    max_bytes: usize,
    deadline: Deadline,
    progress: Option<&(dyn Fn(u64, Option<u64>) + Send + Sync)>,
) -> Result<(Url, Vec<u8>)> {
    let mut shown = url.clone();
    shown.set_query(None);
    let fetch = Fetch { network, headers, max_bytes, deadline, progress };
    let secrets = Secrets::new(headers.iter().flat_map(Header::secrets));
    deadline.bound(fetch.get(url, &secrets)).await.map_err(|fault| {
        let hide = |text| secrets.hide_text(text);
        let reason = match &fault {
            Fault::TooLarge(limit) => format!("it is larger than the limit of {limit} bytes"),
            fault => fault.describe(&shown),
        };
        let message = hide(format!("cannot fetch {shown}: {reason}"));
        match fault.into_error(&message, deadline.connect_timeout(), hide) {
            OpenApiError::FetchError(error) => error.with_url(shown).into(),
            error => error,
        }
    })
}

pub(super) struct Fetch<'a> {
    pub network: &'a Network,
    pub headers: &'a [Header],
    pub max_bytes: usize,
    pub deadline: Deadline,
    pub progress: Option<Progress<'a>>,
}

impl Fetch<'_> {
    pub async fn get(&self, url: Url, secrets: &Secrets) -> Result<(Url, Vec<u8>), Fault> {
        let accept = HeaderValue::from_static("application/json, application/yaml, */*;q=0.8");
        let headers = HeaderMap::from_iter([(ACCEPT, accept)]);
        let request = Request { method: Method::GET, url, headers, body: None };
        let mut hop = Hop::new(request, Trust::Own);
        let mut retries = Retries::new(self.network.retries, self.deadline);
        loop {
            let outcome = self.try_once(&hop).await;
            let head = outcome.as_ref().map(|(head, _)| (head.status(), head.headers()));
            if let Some(wait) = retries.take(head) {
                tokio::time::sleep(wait).await;
                continue;
            }
            let (head, body) = outcome?;
            if head.status().is_success() {
                let echoes = Secrets::unmistakable(self.headers.iter().flat_map(Header::secrets));
                return Ok((head.url().clone(), echoes.hide(&body).unwrap_or(body)));
            }
            let Some((method, location)) = hop.redirect(head.status(), head.headers()) else {
                return Err(Fault::Other(refused(head.status())));
            };
            hop.follow(method, hop.resolve(location)?, secrets)?;
            // What is fetched decides where credentials go and whose tokens are believed.
            if head.url().scheme() == "https" && hop.request.url.scheme() == "http" {
                return Err(Refusal("the redirect leads from https to plain http".into()).into());
            }
        }
    }

    async fn try_once(&self, hop: &Hop) -> Result<(reqwest::Response, Vec<u8>), Fault> {
        let mut request = hop.request.clone();
        if hop.trust == Trust::Own {
            self.headers.iter().for_each(|header| header.apply(&mut request.headers));
        }
        let mut head = self.network.clear(request, hop.trust, self.deadline).await?.send().await?;
        if !head.status().is_success() {
            return Ok((head, Vec::new()));
        }
        let body = read_body(&mut head, self.max_bytes, None, self.progress).await?;
        Ok((head, body.into()))
    }
}

fn refused(status: StatusCode) -> String {
    let advice = match status.as_u16() {
        401 | 403 => format!("; a protected document needs {}", Setting::SpecHeader),
        _ => String::new(),
    };
    format!("the server answered {status}{advice}")
}
