//! Sends a request to the API, with credentials, retries and redirects.

mod response;

use std::{mem, pin::pin, sync::Arc};

use http::{
    HeaderMap, HeaderValue, Method, StatusCode,
    header::{ACCEPT_ENCODING, RANGE},
};

use self::response::OpenReply;
use super::{Call, Reading, Response, TokenWatch, Upstream, set_empty_body_length};
use crate::{
    auth::Grant,
    base::error::CallError,
    catalog::Effect,
    net::{Fault, Hop, Retries, Secrets, Trust},
    reply::Note,
    request::Request,
};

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
    Permit,
    Signer,
    Api,
}

struct RequestSender<'a> {
    upstream: &'a Upstream,
    call: Call<'a>,
    /// `METHOD /path` of the first request.
    label: String,
    hop: Hop,
    /// Of the current hop. A write becomes a read when a redirect turns it into a GET.
    effect: Effect,
    grants: Vec<Grant<'a>>,
    /// The header values that an interceptor or the signer marked as sensitive.
    marked: Vec<HeaderValue>,
    secrets: Option<Arc<Secrets>>,
    write: Write,
    waiting: Waiting,
    /// Of the response being read.
    status: Option<StatusCode>,
    /// The response being read, if a part of it would do. It outlasts a timeout here.
    open: Option<OpenReply>,
    notes: Vec<Note>,
}

impl Upstream {
    /// Makes one call. An error's message starts with `METHOD /path`.
    pub async fn send(&self, mut request: Request, call: Call<'_>) -> Result<Response, CallError> {
        if let Some(traceparent) = call.traceparent.and_then(well_formed) {
            request.headers.insert("traceparent", traceparent);
        }
        let mut sender = RequestSender::new(self, request, call);
        // Pinned here, or `bound` would hold this large future twice.
        let outcome = sender.call.deadline.bound(pin!(sender.send())).await;
        let outcome = match outcome {
            Err(fault) => sender.keep_part(fault).await,
            whole => whole,
        };
        match outcome {
            Ok(response) => Ok(sender.deliver(response).await),
            Err(fault) => Err(sender.explain(fault)),
        }
    }
}

impl<'a> RequestSender<'a> {
    fn new(upstream: &'a Upstream, request: Request, call: Call<'a>) -> Self {
        let trust = upstream.credentials.trust(&request.url);
        Self {
            upstream,
            label: [request.method.as_str(), request.url.path()].join(" "),
            write: if call.effect == Effect::Read { Write::None } else { Write::Undone },
            marked: sensitive(&request.headers).cloned().collect(),
            hop: Hop::new(request, trust),
            effect: call.effect,
            call,
            grants: Vec::new(),
            secrets: None,
            waiting: Waiting::Api,
            status: None,
            open: None,
            notes: Vec::new(),
        }
    }

    async fn send(&mut self) -> Result<Response, Fault> {
        let Upstream { network, credentials, .. } = self.upstream;
        // No program is run, no token asked for and no permit used for a call that cannot leave.
        network.guard.check_url(&self.hop.request.url)?;
        if self.hop.trust == Trust::Own {
            self.grants = credentials.choose(self.call.security, self.call.own_credentials);
        }
        if !self.grants.is_empty() {
            self.fetch_tokens(None).await?;
        }
        let mut retries = Retries::new(network.retries, self.call.deadline);
        let mut may_renew = true;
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
            let refused = self.grants.iter().any(|grant| grant.renews_after(response.status));
            if refused && self.hop.trust == Trust::Own && mem::take(&mut may_renew) {
                if self.renew(response.status).await {
                    continue;
                }
            } else if self.follow(&response)? {
                continue;
            }
            self.report_refusal(response.status);
            return Ok(response);
        }
    }

    async fn fetch_tokens(&mut self, refusal: Option<StatusCode>) -> Result<bool, Fault> {
        self.waiting = Waiting::Token;
        let renewed = self
            .upstream
            .credentials
            .fetch_tokens(&mut self.grants, self.call.subject_token, refusal, self.call.deadline)
            .await;
        self.secrets = None;
        // Taken now, so that the tokens are known before anything can echo them.
        self.secrets();
        renewed
    }

    /// Only the caller can renew a token of their own.
    fn report_refusal(&mut self, status: StatusCode) {
        let sent_own = self.hop.trust == Trust::Own && self.grants.iter().any(Grant::is_own);
        if let Some(watch) = self.call.token_watch
            && status == StatusCode::UNAUTHORIZED
            && sent_own
        {
            self.undo_write();
            watch.record_refusal();
        }
    }

    /// After a refusal: whether there is a fresh token to try with.
    async fn renew(&mut self, refusal: StatusCode) -> bool {
        self.undo_write();
        self.fetch_tokens(Some(refusal)).await.unwrap_or_else(|fault| {
            let words = self.secrets().hide_text(fault.describe(&self.hop.request.url));
            self.notes.push(Note::Credential(words));
            false
        })
    }

    /// Sends the current hop once, and reads its response unless that is a redirect to follow.
    async fn try_once(&mut self) -> Result<Response, Fault> {
        let Upstream { network, limits, .. } = self.upstream;
        (self.waiting, self.status) = (Waiting::Permit, None);
        let _permit = limits.acquire().await;
        // After the wait, since a signature may hold the time.
        let request = self.signed_request().await?;
        let (writes, has_body) = (self.effect != Effect::Read, request.method != Method::HEAD);
        self.waiting = Waiting::Api;
        let checked =
            network.check_destination(request, self.hop.trust, self.call.deadline).await?;
        if writes {
            self.set_write(Write::Sent);
            // Asked after the write is counted, so that the call cannot be abandoned in between.
            if self.call.token_watch.is_some_and(TokenWatch::is_abandoned) {
                self.undo_write();
                return Err(Fault::Other("the API has refused the caller's token".into()));
            }
        }
        let sent = checked.send().await;
        if writes {
            self.set_write(match &sent {
                Ok(head) => Write::Answered(head.status()),
                // The user's own client may have failed on a redirect's second leg.
                Err(fault) if fault.is_before_sending() && network.own_client.is_none() => {
                    Write::Undone
                }
                Err(_) => Write::Sent,
            });
        }
        let mut head = sent?;
        let status = *self.status.insert(head.status());
        let (url, is_redirected) = self.answered_from(&head)?;
        let (headers, body, notes, unmasked) = Default::default();
        let mut response = Response { status, headers, url, is_redirected, body, notes, unmasked };
        if has_body && self.redirect(status, head.headers()).is_none() {
            response.body = self.read_body(&mut head, &response).await?;
        }
        response.headers = mem::take(head.headers_mut());
        Ok(response)
    }

    async fn signed_request(&mut self) -> Result<Request, Fault> {
        let mut request = self.hop.request.clone();
        set_empty_body_length(&mut request);
        let is_own = self.hop.trust == Trust::Own;
        if is_own {
            self.upstream.credentials.apply(&mut request, &self.grants);
        }
        // A range of compressed bytes cannot be decoded, and a compressor holds back the latest
        // events of a stream.
        if request.headers.contains_key(RANGE) || matches!(self.call.reading, Reading::For(_)) {
            request.headers.entry(ACCEPT_ENCODING).or_insert(HeaderValue::from_static("identity"));
        }
        let Some(signer) = self.upstream.credentials.signer.as_ref().filter(|_| is_own) else {
            return Ok(request);
        };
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

    /// The API has said that it did not act on the current hop.
    fn undo_write(&mut self) {
        if self.effect != Effect::Read {
            self.set_write(Write::Undone);
        }
    }

    /// Records what is known of the write, also for a caller that tracks it.
    fn set_write(&mut self, write: Write) {
        let is_sent = |write| matches!(write, Write::Sent | Write::Answered(_));
        self.call.write_tracker.inspect(|it| it.record(is_sent(self.write), is_sent(write)));
        self.call.token_watch.inspect(|it| it.record_write(is_sent(self.write), is_sent(write)));
        self.write = write;
    }

    fn secrets(&mut self) -> Arc<Secrets> {
        let find = || {
            let marked = self.marked.iter().filter_map(|value| value.to_str().ok());
            self.upstream.credentials.secrets(&self.grants, self.call.own_credentials, marked)
        };
        self.secrets.get_or_insert_with(find).clone()
    }
}

fn sensitive(headers: &HeaderMap) -> impl Iterator<Item = &HeaderValue> {
    headers.values().filter(|value| value.is_sensitive())
}

/// `version-trace-parent-flags` in lower-case hexadecimal (W3C Trace Context, section 3.2).
fn well_formed(traceparent: &str) -> Option<HeaderValue> {
    let fields: Vec<_> = traceparent.split('-').collect();
    let [version, trace, parent, _flags] = fields[..] else { return None };
    let valid = fields.iter().map(|field| field.len()).eq([2, 32, 16, 2])
        && traceparent.bytes().all(|byte| matches!(byte, b'0'..=b'9' | b'a'..=b'f' | b'-'))
        && version != "ff"
        && [trace, parent].iter().all(|id| id.bytes().any(|digit| digit != b'0'));
    HeaderValue::try_from(traceparent).ok().filter(|_| valid)
}
