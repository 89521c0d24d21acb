//! The course of one call: its tries, its redirects, and what is known of its write.

use std::{mem, sync::Arc};

use bytes::Bytes;
use http::{Method, StatusCode, header::CONTENT_LENGTH};

use super::{
    Call, Deadline, Response, Upstream,
    body::read_body,
    call::state_empty_body,
    credentials::{Grant, OwnCredentials},
    fault::Fault,
    guard::authority,
    redirect::Hop,
    retry::{Retries, retry_after},
    secrets::{MASK, Secrets},
    transport::Trust,
};
use crate::{
    api::{SecurityRequirement, is_read},
    error::CallError,
};

const UNKNOWN: &str = "The outcome is unknown: the API may have carried out the request. Check \
                       before you send it again.";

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
    Api,
}

pub(super) struct Trip<'a> {
    upstream: &'a Upstream,
    /// `METHOD /path` of the first request.
    label: String,
    hop: Hop,
    security: &'a [SecurityRequirement],
    own: OwnCredentials<'a>,
    deadline: Deadline,
    grants: Vec<Grant<'a>>,
    secrets: Option<Arc<Secrets>>,
    write: Write,
    waiting: Waiting,
    /// Of the response being read.
    status: Option<StatusCode>,
    notes: Vec<String>,
}

impl<'a> Trip<'a> {
    pub fn new(upstream: &'a Upstream, call: Call<'a>) -> Self {
        let Call { request, security, own_credentials: own, deadline, .. } = call;
        let trust = upstream.keyring.trust(&request.url, &upstream.network);
        Self {
            upstream,
            label: [request.method.as_str(), request.url.path()].join(" "),
            write: if is_read(&request.method) { Write::None } else { Write::Undone },
            hop: Hop::new(request, trust),
            security,
            own,
            deadline,
            grants: Vec::new(),
            secrets: None,
            waiting: Waiting::Api,
            status: None,
            notes: Vec::new(),
        }
    }

    pub async fn run(mut self) -> Result<Response, CallError> {
        match self.deadline.bound(self.travel()).await {
            Ok(response) => Ok(self.deliver(response)),
            Err(fault) => Err(self.explain(fault)),
        }
    }

    async fn travel(&mut self) -> Result<Response, Fault> {
        let Upstream { network, keyring, .. } = self.upstream;
        if self.hop.trust == Trust::Own {
            self.grants = keyring.choose(self.security, self.own);
        }
        if !self.grants.is_empty() {
            // No program is run and no token asked for on behalf of a call that cannot leave.
            network.guard.judge_url(&self.hop.request.url)?;
            self.redeem().await?;
        }
        let mut retries = Retries::new(network.retries, self.deadline);
        let mut may_renew = self.grants.iter().any(|grant| grant.token().is_some());
        loop {
            let outcome = self.try_once().await;
            tracing::debug!("{}", self.log_line(&outcome));
            let head = outcome.as_ref().map(|response| (response.status, &response.headers));
            if is_read(&self.hop.request.method)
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
        let Upstream { network, keyring, .. } = self.upstream;
        self.waiting = Waiting::Token;
        let renewed = keyring.redeem(&mut self.grants, network, self.deadline).await;
        self.secrets = None;
        // Taken now, so that the tokens are known before anything can echo them.
        self.secrets();
        renewed
    }

    /// After a 401: whether there is a fresh token to try with.
    async fn renew(&mut self) -> bool {
        self.undo_write();
        self.redeem().await.unwrap_or_else(|fault| {
            self.notes.push(fault.describe(&self.hop.request.url));
            false
        })
    }

    /// Sends the current hop once, and reads its response unless that is a redirect to follow.
    async fn try_once(&mut self) -> Result<Response, Fault> {
        let Upstream { network, keyring, limits } = self.upstream;
        let mut request = self.hop.request.clone();
        if self.hop.trust == Trust::Own {
            keyring.sign(&mut request, &self.grants);
        }
        state_empty_body(&mut request);
        let (writes, has_body) = (!is_read(&request.method), request.method != Method::HEAD);
        (self.waiting, self.status) = (Waiting::Api, None);
        let cleared = network.clear(request, self.hop.trust, self.deadline).await?;
        self.waiting = Waiting::Turn;
        let _turn = limits.turn().await;
        self.waiting = Waiting::Api;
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
        let mut body = Bytes::new();
        if has_body && self.hop.redirect(status, head.headers()).is_none() {
            body = read_body(&mut head, network.max_reply_bytes, None).await?;
        }
        // The user's own client may have followed redirects by itself.
        let url = if network.own_client.is_some() { head.url() } else { &self.hop.request.url };
        let (url, headers) = (url.clone(), mem::take(head.headers_mut()));
        Ok(Response { status, headers, url, body, notes: Vec::new() })
    }

    /// Whether the response is a redirect, which is then the current hop.
    fn follow(&mut self, response: &Response) -> Result<bool, Fault> {
        let status = response.status;
        let Some((method, location)) = self.hop.redirect(status, &response.headers) else {
            return Ok(false);
        };
        let was = self.hop.request.method.clone();
        if method == was {
            self.undo_write();
        }
        let secrets = self.secrets();
        self.hop.follow(method, location, &secrets)?;
        let now = &self.hop.request;
        if now.method != was {
            let doubt = if status == 301 { " The write may not have happened." } else { "" };
            self.notes.push(format!(
                "The API answered the {was} with {status}; this is the reply to GET {}.{doubt}",
                now.url.path()
            ));
        } else if !is_read(&was) {
            self.notes
                .push(format!("The API redirected the {was} to {} ({status}).", now.url.path()));
        }
        Ok(true)
    }

    /// The API has said that it did not act on the current hop.
    fn undo_write(&mut self) {
        if !is_read(&self.hop.request.method) {
            self.write = Write::Undone;
        }
    }

    fn secrets(&mut self) -> Arc<Secrets> {
        let keyring = &self.upstream.keyring;
        self.secrets.get_or_insert_with(|| keyring.secrets(&self.grants, self.own)).clone()
    }

    fn log_line(&mut self, outcome: &Result<Response, Fault>) -> String {
        let secrets = self.secrets();
        let (method, url) = (&self.hop.request.method, &self.hop.request.url);
        let outcome = match outcome {
            Ok(response) => response.status.to_string(),
            Err(fault) => fault.describe(url),
        };
        secrets.hide_text(format!("{method} {}{}: {outcome}", authority(url), url.path()))
    }

    fn deliver(mut self, mut response: Response) -> Response {
        let secrets = self.secrets();
        self.notes.extend(self.advice(&response));
        if let Some(hidden) = secrets.hide(&response.body) {
            let is_text = str::from_utf8(&response.body).is_ok();
            let harm = if is_text { "" } else { " As a file, it may no longer open." };
            response.body = hidden.into();
            response.headers.remove(CONTENT_LENGTH);
            self.notes.push(format!("{MASK} stands where the reply held a secret.{harm}"));
        }
        secrets.hide_headers(&mut response.headers);
        secrets.hide_url(&mut response.url);
        response.notes = self.notes.into_iter().map(|note| secrets.hide_text(note)).collect();
        response
    }

    fn advice(&self, response: &Response) -> Option<String> {
        let wrote = !is_read(&self.hop.request.method);
        let wait = retry_after(&response.headers).filter(|_| response.status.as_u16() >= 400);
        match (response.status.as_u16(), wait) {
            (502 | 504, _) if wrote => Some(UNKNOWN.to_owned()),
            (400.., _) if !wrote && self.write != Write::None => Some(
                "It is the GET that failed. The write before it may well have been carried out, so \
                 check before you send it again."
                    .to_owned(),
            ),
            (302, _) if wrote => {
                Some("The redirect was not followed, since that could repeat the write.".to_owned())
            }
            (_, Some(wait)) => Some(format!(
                "The API asks to wait {} s before the next try (Retry-After).",
                wait.as_secs_f64().ceil()
            )),
            (401 | 403, _) if self.hop.trust == Trust::Foreign => Some(self.withheld()),
            (401, _) => self.upstream.keyring.advise(self.security, &self.grants, self.own),
            (403, _) if !self.security.is_empty() => {
                self.upstream.keyring.advise(self.security, &self.grants, self.own)
            }
            _ => None,
        }
    }

    fn withheld(&self) -> String {
        let host = authority(&self.hop.request.url);
        if self.hop.redirects > 0 {
            return format!(
                "The call was redirected to {host}, and credentials do not follow a redirect to \
                 another origin. If the API has moved, change --base-url."
            );
        }
        format!(
            "No credential was sent, since {host} is not the API's own origin. To trust it with \
             them, use --allow-host {host}."
        )
    }

    fn explain(mut self, fault: Fault) -> CallError {
        let secrets = self.secrets();
        let hide = |text| secrets.hide_text(text);
        let redirected = if self.hop.redirects > 0 { "after a redirect, " } else { "" };
        let waiting = match (&fault, self.waiting) {
            (Fault::Timeout(_), Waiting::Token) => " while waiting for a token",
            (Fault::Timeout(_), Waiting::Turn) => {
                " while waiting for its turn under --max-in-flight or --rate-limit"
            }
            _ => "",
        };
        let outcome = match (self.write, self.status) {
            (Write::None, None) => String::new(),
            (Write::None, Some(status)) => format!(" The status was {status}."),
            (Write::Undone, _) => " The request was not carried out.".to_owned(),
            (Write::Sent, _) => format!(" {UNKNOWN}"),
            (Write::Answered(status), _) => format!(
                " The API had answered {status}; the rest of the outcome is unknown. Check before \
                 you send the request again."
            ),
        };
        let cause = fault.describe(&self.hop.request.url);
        let message = hide(format!("{}: {redirected}{cause}{waiting}.{outcome}", self.label));
        let error = fault.into_error(&message, self.deadline.connect_timeout(), hide);
        CallError { status: self.status.map(|it| it.as_u16()), ..CallError::new(error, message) }
    }
}
