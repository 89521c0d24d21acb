//! Turns a redirect into the next request (RFC 9110, section 15.4).

use http::{
    HeaderMap, Method, StatusCode,
    header::{ACCEPT, ACCEPT_LANGUAGE, CONTENT_ENCODING, CONTENT_TYPE, LOCATION, RANGE},
};
use url::Url;

use super::{fault::Fault, guard::Refusal, redaction::Secrets, transport::Trust};
use crate::{api::is_read, request::Request};

const MAX_REDIRECTS: u32 = 10;

/// The request to send now, and the redirects that led to it.
pub(crate) struct Hop {
    /// Without credentials or configured headers: each try adds them anew, if `trust` allows.
    pub request: Request,
    pub trust: Trust,
    pub redirects: u32,
    /// Where a write has been sent before this hop.
    written_to: Vec<Url>,
}

impl Hop {
    pub fn new(request: Request, trust: Trust) -> Self {
        Self { request, trust, redirects: 0, written_to: Vec::new() }
    }

    /// The method and `Location` to go on with, if the response is a redirect to follow.
    pub fn redirect<'a>(
        &self,
        status: StatusCode,
        headers: &'a HeaderMap,
    ) -> Option<(Method, &'a [u8])> {
        let method = &self.request.method;
        let next = match status.as_u16() {
            303 if method != Method::HEAD => Method::GET,
            // Servers mean by it both "send it there" and "get the result there". The first would
            // repeat a finished request, and the second would drop the body of one that has moved.
            302 if !is_read(method) => return None,
            301 | 302 | 303 | 307 | 308 => method.clone(),
            _ => return None,
        };
        Some((next, headers.get(LOCATION)?.as_bytes()))
    }

    /// The URL that a `Location` means.
    pub fn resolve(&self, location: &[u8]) -> Result<Url, Fault> {
        let mut url =
            self.request.url.join(&String::from_utf8_lossy(location)).map_err(|error| {
                Fault::Other(format!("the redirect's Location is not a URL: {error}"))
            })?;
        url.set_fragment(None);
        Ok(url)
    }

    /// Moves on to `url`. Once it has left its first origin, a request stays foreign.
    pub fn follow(&mut self, method: Method, mut url: Url, secrets: &Secrets) -> Result<(), Fault> {
        self.redirects += 1;
        if self.redirects > MAX_REDIRECTS {
            return Err(Fault::Other(format!("gave up after {MAX_REDIRECTS} redirects")));
        }
        let request = &mut self.request;
        if url.origin() != request.url.origin() {
            self.trust = Trust::Foreign;
            // Any other header may be a key that the document declares as a plain parameter.
            let kept = [ACCEPT, ACCEPT_LANGUAGE, CONTENT_TYPE, CONTENT_ENCODING, RANGE];
            let entry = |name| request.headers.get(&name).cloned().map(|value| (name, value));
            request.headers = kept.into_iter().filter_map(entry).collect();
            drop_secrets(&mut url, secrets)?;
        }
        if !is_read(&method) {
            self.written_to.push(request.url.clone());
            if self.written_to.contains(&url) {
                return Err(Fault::Other("the write is sent back to where it has been".into()));
            }
        }
        if method != request.method {
            request.body = None;
            request.headers.remove(CONTENT_TYPE);
            request.headers.remove(CONTENT_ENCODING);
        }
        (request.method, request.url) = (method, url);
        Ok(())
    }
}

/// Servers often copy the whole query into `Location`, a key included.
fn drop_secrets(url: &mut Url, secrets: &Secrets) -> Result<(), Refusal> {
    if let Some(query) = url.query().filter(|query| secrets.occur_in(query)) {
        let kept: Vec<_> = query.split('&').filter(|pair| !secrets.occur_in(pair)).collect();
        let kept = kept.join("&");
        url.set_query(Some(kept.as_str()).filter(|kept| !kept.is_empty()));
    }
    if secrets.occur_in(&url[url::Position::BeforePath..]) {
        return Err(Refusal("the redirect would carry a secret to another origin".into()));
    }
    Ok(())
}
