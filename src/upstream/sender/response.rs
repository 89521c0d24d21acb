//! Turns the API's response into the next hop, a result or an error, with secrets hidden.

use std::time::Duration;

use bytes::Bytes;
use http::{HeaderMap, Method, StatusCode, header::CONTENT_LENGTH};
use tokio::time::timeout;
use url::Url;

use super::{RequestSender, Waiting, Write};
use crate::{
    base::{error::CallError, setting::Setting},
    catalog::Effect,
    net::{
        BUDGET_BYTES, Fault, Refusal, Trust, authority, gunzip_into, read_body, retry_after,
        take_gzip,
    },
    reply::{Note, Unmasked, note::Notice},
    upstream::{Reading, Response, stream::whole_length},
};

/// How long a call whose time may be up still waits for capacity to decompress what it has read.
const CAPACITY_WAIT: Duration = Duration::from_secs(1);

/// A response whose body has not ended.
pub(super) struct OpenReply {
    head: Response,
    so_far: Vec<u8>,
}

impl RequestSender<'_> {
    /// The whole body of `head`, of which `response` has the status and the URL.
    pub(super) async fn read_body(
        &mut self,
        head: &mut reqwest::Response,
        response: &Response,
    ) -> Result<Bytes, Fault> {
        let (max_bytes, budget) =
            (self.upstream.network.max_reply_bytes, Some(self.call.reservation));
        if !self.call.reading.keeps_part_of(head.headers()) {
            return read_body(None, head, max_bytes, budget, None).await;
        }
        // A body that states its length is no stream, and a part of it is no answer.
        self.open = head.content_length().is_none().then(|| {
            let head = Response { headers: head.headers().clone(), ..response.clone() };
            OpenReply { head, so_far: Vec::new() }
        });
        let so_far = self.open.as_mut().map(|open| &mut open.so_far);
        let read = read_body(so_far, head, max_bytes, budget, None);
        let outcome = match self.call.reading {
            Reading::For(wait) => timeout(wait, read).await.unwrap_or(Err(Fault::WaitOver(wait))),
            _ => read.await,
        };
        if !matches!(outcome, Err(Fault::WaitOver(_) | Fault::TooLarge(_))) {
            self.open = None;
        }
        outcome
    }

    /// The whole events or lines that came before `fault`, or else the fault itself.
    pub(super) async fn keep_part(&mut self, fault: Fault) -> Result<Response, Fault> {
        let Some(mut open) = self.open.take() else { return Err(fault) };
        let when = match fault {
            Fault::WaitOver(wait) => format!("after {} s", wait.as_secs_f32()),
            Fault::Timeout(time) => format!(
                "after the {} s of {} (`_wait: SECONDS` stops sooner)",
                time.as_secs_f32(),
                Setting::Timeout
            ),
            Fault::TooLarge(limit) => format!("at the {limit} bytes of {}", Setting::MaxReplyBytes),
            _ => return Err(fault),
        };
        let max_bytes = self.upstream.network.max_reply_bytes;
        let is_gzip = take_gzip(&mut open.head.headers);
        let needed = if is_gzip { max_bytes } else { 0 };
        if timeout(CAPACITY_WAIT, self.call.reservation.grow(needed)).await.is_err() {
            return Err(fault);
        }
        let weight = open.so_far.len().max(needed);
        let cut = move || open.into_whole_part(is_gzip.then_some(max_bytes));
        let (response, unfinished_bytes) = self.call.workers.run(weight, cut).await.ok_or(fault)?;
        self.call.reservation.settle(needed, response.body.len());
        self.notes.push(Note::StillOpen { when, unfinished_bytes });
        Ok(response)
    }

    /// Where a response came from, and whether a redirect led there.
    ///
    /// The user's own client may have followed redirects by itself. That cannot be undone, but what
    /// it found at an operation that is out of reach need not be passed on.
    pub(super) fn answered_from(&self, head: &reqwest::Response) -> Result<(Url, bool), Refusal> {
        let (request, is_redirected) = (&self.hop.request, self.hop.redirects > 0);
        if self.upstream.network.own_client.is_none() {
            return Ok((request.url.clone(), is_redirected));
        }
        let url = head.url();
        let has_moved = url.path() != request.url.path();
        let why = |method| (self.call.off_limits)(method, url);
        if has_moved && let Some(why) = why(&request.method).or_else(|| why(&Method::GET)) {
            return Err(Refusal(format!("the client followed a redirect, and it {why}")));
        }
        Ok((url.clone(), is_redirected || has_moved || url.origin() != request.url.origin()))
    }

    /// The method and `Location` to go on with, if the response is a redirect to follow.
    ///
    /// After a 301 or 302, nothing tells whether a write is done or is still to be sent.
    pub(super) fn redirect<'h>(
        &self,
        status: StatusCode,
        headers: &'h HeaderMap,
    ) -> Option<(Method, &'h [u8])> {
        let is_in_doubt = self.effect != Effect::Read && matches!(status.as_u16(), 301 | 302);
        self.hop.redirect(status, headers).filter(|_| !is_in_doubt)
    }

    /// Whether the response is a redirect, which is then the current hop.
    pub(super) fn follow(&mut self, response: &Response) -> Result<bool, Fault> {
        let status = response.status.as_u16();
        let Some((to, location)) = self.redirect(response.status, &response.headers) else {
            return Ok(false);
        };
        let url = self.hop.resolve(location);
        let (from, writes) = (self.hop.request.method.clone(), self.effect != Effect::Read);
        let path = |url: &Url| url.path().trim_end_matches('/').to_owned();
        let has_moved = url.as_ref().is_ok_and(|url| path(url) == path(&self.hop.request.url));
        // A GET that writes keeps its method when it is sent on to its result.
        let is_done = to != from || status == 303 && !has_moved;
        if !is_done {
            self.undo_write();
        }
        let url = url?;
        if let Some(why) = (self.call.off_limits)(&to, &url) {
            // The GET would only have shown the write's result.
            if writes && is_done {
                self.notes.push(Note::RedirectNotFollowed(why));
                return Ok(false);
            }
            return Err(
                Refusal(format!("the redirect to {} is refused: it {why}", url.path())).into()
            );
        }
        let secrets = self.secrets();
        self.hop.follow(to.clone(), url, &secrets)?;
        if is_done {
            self.effect = Effect::Read;
        }
        if to != from || writes {
            let path = secrets.hide_text(self.hop.request.url.path().to_owned());
            self.notes.push(if writes {
                Note::Redirected { status, from, to, path }
            } else {
                Notice::ReadRedirected { status, from, to, path }.into()
            });
        }
        Ok(true)
    }

    pub(super) fn log_line(&mut self, outcome: &Result<Response, Fault>) -> String {
        let secrets = self.secrets();
        let (method, url) = (&self.hop.request.method, &self.hop.request.url);
        let outcome = match outcome {
            Ok(response) => response.status.to_string(),
            Err(fault) => fault.describe(url),
        };
        secrets.hide_text(format!("{method} {}{}: {outcome}", authority(url), url.path()))
    }

    pub(super) async fn deliver(&mut self, mut response: Response) -> Response {
        let secrets = self.secrets();
        let copy = || Unmasked { headers: response.headers.clone(), body: response.body.clone() };
        response.unmasked = self.call.keeps_unmasked.then(|| Box::new(copy()));
        response.notes = std::mem::take(&mut self.notes);
        response.notes.extend(self.advice(&response).map(|note| match note {
            Note::Credential(words) => Note::Credential(secrets.hide_text(words)),
            note => note,
        }));
        self.call
            .workers
            .run(response.body.len(), move || {
                if let Some(hidden) = secrets.hide(&response.body) {
                    let is_binary = str::from_utf8(&response.body).is_err();
                    response.body = hidden.into();
                    response.headers.remove(CONTENT_LENGTH);
                    response.notes.push(Note::SecretHidden { is_binary });
                }
                secrets.hide_headers(&mut response.headers);
                secrets.hide_url(&mut response.url);
                response
            })
            .await
    }

    fn advice(&self, response: &Response) -> Option<Note> {
        let wrote = self.effect != Effect::Read;
        let wait = retry_after(&response.headers).filter(|_| response.status.as_u16() >= 400);
        let on_credentials = || {
            let advice = self.upstream.credentials.advise(
                self.call.security,
                &self.grants,
                self.call.own_credentials,
            );
            advice.map(Note::Credential)
        };
        match (response.status.as_u16(), wait) {
            (502 | 504, _) if wrote => Some(Note::OutcomeUnknown),
            (400.., _) if !wrote && self.write != Write::None => Some(Note::ReadAfterWriteFailed),
            (_, Some(wait)) => Some(Note::RetryAfter(wait)),
            (401 | 403, _) if self.hop.trust == Trust::Foreign => {
                Some(Note::Credential(self.why_no_credential()))
            }
            (401, _) => on_credentials(),
            (403, _) if !self.call.security.is_empty() => on_credentials(),
            _ => None,
        }
    }

    fn why_no_credential(&self) -> String {
        let host = authority(&self.hop.request.url);
        if self.hop.redirects > 0 {
            return format!(
                "The call was redirected to {host}, and credentials do not follow a redirect to \
                 another origin. If the API has moved, change {}.",
                Setting::BaseUrl
            );
        }
        format!(
            "No credential was sent, since {host} is not the API's own origin. To trust it with \
             them, use {}.",
            Setting::AllowHost.with(&host)
        )
    }

    pub(super) fn explain(mut self, fault: Fault) -> CallError {
        let secrets = self.secrets();
        let hide = |text| secrets.hide_text(text);
        let redirected = if self.hop.redirects > 0 { "after a redirect, " } else { "" };
        let waiting = match self.waiting {
            _ if !matches!(fault, Fault::Timeout(_)) => String::new(),
            Waiting::Token => " while waiting for a token".to_owned(),
            Waiting::Signer => " while the request was being signed".to_owned(),
            Waiting::Permit => format!(
                " while waiting for its turn under {} or {}",
                Setting::MaxInFlight,
                Setting::RateLimit
            ),
            Waiting::Api if self.call.reservation.was_left_waiting() => format!(
                " while waiting for room in the {} MiB that all running calls may hold",
                BUDGET_BYTES >> 20
            ),
            Waiting::Api => String::new(),
        };
        let may_be_stream = matches!(fault, Fault::Timeout(_))
            && self.call.reading == Reading::UpToLimits
            && waiting.is_empty();
        let outcome = match (self.write, self.status) {
            (Write::None, None) => String::new(),
            (Write::None, Some(status)) if may_be_stream => format!(
                " The status was {status}. If the reply stays open, as a watch or a followed log \
                 does, `_wait: SECONDS` gives what has come by then."
            ),
            (Write::None, Some(status)) => format!(" The status was {status}."),
            (Write::Undone, _) => " The request was not carried out.".to_owned(),
            (Write::Sent, _) => format!(" {}", Note::OutcomeUnknown),
            (Write::Answered(status), _) => format!(
                " The API had answered {status}; the rest of the outcome is unknown. Check before \
                 you send the request again."
            ),
        };
        let cause = fault.describe(&self.hop.request.url);
        let message = hide(format!("{}: {redirected}{cause}{waiting}.{outcome}", self.label));
        let error = fault.into_error(&message, self.call.deadline.connect_timeout(), hide);
        CallError { status: self.status.map(|it| it.as_u16()), ..CallError::new(error, message) }
    }
}

impl OpenReply {
    /// The response up to its last whole event or line, and the number of bytes after that.
    fn into_whole_part(self, gunzip_up_to: Option<usize>) -> Option<(Response, usize)> {
        let Self { head, mut so_far } = self;
        if let Some(max_bytes) = gunzip_up_to {
            let packed = std::mem::take(&mut so_far);
            // It has no end yet, so this fails after all that can be read.
            let _ = gunzip_into(&mut so_far, &packed, max_bytes);
        }
        let whole = whole_length(&head.headers, &so_far)?;
        let unfinished = so_far.len() - whole;
        so_far.truncate(whole);
        Some((Response { body: so_far.into(), ..head }, unfinished))
    }
}
