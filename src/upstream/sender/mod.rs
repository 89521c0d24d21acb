//! Sends a request to the API, with credentials, retries and redirects.

mod report;

use std::{mem, sync::Arc};

use bytes::Bytes;
use http::{HeaderMap, HeaderValue, Method, StatusCode};
use url::Url;

use super::{
    Call, Deadline, Effect, Note, Reservation, Response, Upstream,
    body::read_body,
    call::{Withholds, state_empty_body},
    credentials::{Grant, OwnCredentials},
    fault::Fault,
    guard::Refusal,
    redirect::Hop,
    retry::Retries,
    secrets::Secrets,
    transport::Trust,
};
use crate::{api::SecurityRequirement, error::CallError, request::Request};

const WITHHELD: &str = "it leads to an operation that this server's settings leave out";

/// What is known of a call's write.
#[derive(Clone, Copy, PartialEq)]
enum Write {
    /// The call only reads.
    None,
    Undone,
    Sent,
    Answered(StatusCode),
}

/// What a call is waiting for, to be named when its time runs out.
#[derive(Clone, Copy)]
enum Waiting {
    Token,
    Turn,
    Signer,
    Api,
}

pub(super) struct RequestSender<'a> {
    upstream: &'a Upstream,
    /// `METHOD /path` of the first request.
    label: String,
    hop: Hop,
    /// Of the current hop. A write becomes a read when a redirect turns it into a GET.
    effect: Effect,
    security: &'a [SecurityRequirement],
    own: OwnCredentials<'a>,
    withholds: Withholds<'a>,
    deadline: Deadline,
    reservation: &'a Reservation,
    grants: Vec<Grant<'a>>,
    /// The header values that an interceptor or the signer marked as sensitive.
    marked: Vec<HeaderValue>,
    secrets: Option<Arc<Secrets>>,
    write: Write,
    waiting: Waiting,
    /// Of the response being read.
    status: Option<StatusCode>,
    notes: Vec<Note>,
}

impl<'a> RequestSender<'a> {
    pub fn new(upstream: &'a Upstream, call: Call<'a>) -> Self {
        let Call { request, effect, security, withholds, deadline, reservation, .. } = call;
        let trust = upstream.credentials.trust(&request.url, &upstream.network);
        Self {
            upstream,
            label: [request.method.as_str(), request.url.path()].join(" "),
            write: if effect == Effect::Read { Write::None } else { Write::Undone },
            marked: sensitive(&request.headers).cloned().collect(),
            hop: Hop::new(request, trust),
            effect,
            security,
            own: call.own_credentials,
            withholds,
            deadline,
            reservation,
            grants: Vec::new(),
            secrets: None,
            waiting: Waiting::Api,
            status: None,
            notes: Vec::new(),
        }
    }

    pub async fn run(mut self) -> Result<Response, CallError> {
        match self.deadline.bound(self.send()).await {
            Ok(response) => Ok(self.deliver(response).await),
            Err(fault) => Err(self.explain(fault)),
        }
    }

    async fn send(&mut self) -> Result<Response, Fault> {
        let Upstream { network, credentials, .. } = self.upstream;
        // No program is run, no token asked for and no turn used for a call that cannot leave.
        network.guard.judge_url(&self.hop.request.url)?;
        if self.hop.trust == Trust::Own {
            self.grants = credentials.choose(self.security, self.own);
        }
        if !self.grants.is_empty() {
            self.redeem().await?;
        }
        let mut retries = Retries::new(network.retries, self.deadline);
        let mut may_renew = self.grants.iter().any(|grant| grant.token().is_some());
        loop {
            let outcome = self.try_once().await;
            tracing::debug!("{}", self.log_line(&outcome));
            let head = outcome.as_ref().map(|response| (response.status, &response.headers));
            if self.effect == Effect::Read
                && let Some(wait) = retries.take(head)
            {
                drop(outcome);
                tokio::time::sleep(wait).await;
                continue;
            }
            let response = outcome?;
            let refused = response.status == StatusCode::UNAUTHORIZED;
            if refused && self.hop.trust == Trust::Own && mem::take(&mut may_renew) {
                if self.renew().await {
                    continue;
                }
            } else if self.follow(&response)? {
                continue;
            }
            return Ok(response);
        }
    }

    async fn redeem(&mut self) -> Result<bool, Fault> {
        let Upstream { network, credentials, .. } = self.upstream;
        self.waiting = Waiting::Token;
        let renewed = credentials.redeem(&mut self.grants, network, self.deadline).await;
        self.secrets = None;
        // Taken now, so that the tokens are known before anything can echo them.
        self.secrets();
        renewed
    }

    /// After a 401: whether there is a fresh token to try with.
    async fn renew(&mut self) -> bool {
        self.undo_write();
        self.redeem().await.unwrap_or_else(|fault| {
            let words = self.secrets().hide_text(fault.describe(&self.hop.request.url));
            self.notes.push(Note::Credential(words));
            false
        })
    }

    /// Sends the current hop once, and reads its response unless that is a redirect to follow.
    async fn try_once(&mut self) -> Result<Response, Fault> {
        let Upstream { network, limits, .. } = self.upstream;
        (self.waiting, self.status) = (Waiting::Turn, None);
        let _turn = limits.turn().await;
        // After the wait, since a signature may hold the time.
        let request = self.signed_request().await?;
        let (writes, has_body) = (self.effect != Effect::Read, request.method != Method::HEAD);
        self.waiting = Waiting::Api;
        let cleared = network.clear(request, self.hop.trust, self.deadline).await?;
        if writes {
            self.write = Write::Sent;
        }
        let sent = cleared.send().await;
        if writes {
            self.write = match &sent {
                Ok(head) => Write::Answered(head.status()),
                Err(fault) if fault.is_before_sending(network) => Write::Undone,
                Err(_) => Write::Sent,
            };
        }
        let mut head = sent?;
        let status = *self.status.insert(head.status());
        let url = self.answered_from(&head)?;
        let mut body = Bytes::new();
        if has_body && self.hop.redirect(status, head.headers()).is_none() {
            body =
                read_body(&mut head, network.max_reply_bytes, Some(self.reservation), None).await?;
        }
        let headers = mem::take(head.headers_mut());
        Ok(Response { status, headers, url, body, notes: Vec::new() })
    }

    async fn signed_request(&mut self) -> Result<Request, Fault> {
        let mut request = self.hop.request.clone();
        state_empty_body(&mut request);
        if self.hop.trust == Trust::Foreign {
            return Ok(request);
        }
        self.upstream.credentials.apply(&mut request, &self.grants);
        let Some(signer) = &self.upstream.signer else { return Ok(request) };
        self.waiting = Waiting::Signer;
        let known: Vec<_> = sensitive(&request.headers).cloned().collect();
        let signed = signer.sign(&mut request).await;
        signed.map_err(|error| Fault::Other(format!("cannot sign the request: {error}")))?;
        for value in sensitive(&request.headers).filter(|value| !known.contains(value)) {
            self.marked.push(value.clone());
            self.secrets = None;
        }
        Ok(request)
    }

    /// The user's own client may have followed redirects by itself. That cannot be undone, but what
    /// it found at an operation that is left out need not be passed on.
    fn answered_from(&self, head: &reqwest::Response) -> Result<Url, Refusal> {
        let Request { method, url: asked, .. } = &self.hop.request;
        if self.upstream.network.own_client.is_none() {
            return Ok(asked.clone());
        }
        let is_withheld = |method| (self.withholds)(method, head.url());
        if head.url().path() != asked.path() && (is_withheld(method) || is_withheld(&Method::GET)) {
            return Err(Refusal(format!("the client followed a redirect, and {WITHHELD}")));
        }
        Ok(head.url().clone())
    }

    /// Whether the response is a redirect, which is then the current hop.
    fn follow(&mut self, response: &Response) -> Result<bool, Fault> {
        let status = response.status;
        let Some((to, location)) = self.hop.redirect(status, &response.headers) else {
            return Ok(false);
        };
        let from = self.hop.request.method.clone();
        if to == from {
            self.undo_write();
        }
        let url = self.hop.resolve(location)?;
        let secrets = self.secrets();
        if (self.withholds)(&to, &url) {
            // The write is done, and the GET would only have shown its result.
            if self.effect != Effect::Read && to != from {
                self.notes.push(Note::RedirectNotFollowed(WITHHELD));
                return Ok(false);
            }
            let path = url.path();
            return Err(Refusal(format!("the redirect to {path} is refused: {WITHHELD}")).into());
        }
        self.hop.follow(to.clone(), url, &secrets)?;
        let is_noted = to != from || self.effect != Effect::Read;
        if to != from {
            self.effect = Effect::Read;
        }
        if is_noted {
            let path = secrets.hide_text(self.hop.request.url.path().to_owned());
            self.notes.push(Note::Redirected { status: status.as_u16(), from, to, path });
        }
        Ok(true)
    }

    /// The API has said that it did not act on the current hop.
    fn undo_write(&mut self) {
        if self.effect != Effect::Read {
            self.write = Write::Undone;
        }
    }

    fn secrets(&mut self) -> Arc<Secrets> {
        let find = || {
            let marked = self.marked.iter().filter_map(|value| value.to_str().ok());
            self.upstream.credentials.secrets(&self.grants, self.own, marked)
        };
        self.secrets.get_or_insert_with(find).clone()
    }
}

fn sensitive(headers: &HeaderMap) -> impl Iterator<Item = &HeaderValue> {
    headers.values().filter(|value| value.is_sensitive())
}
