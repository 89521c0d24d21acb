//! Masks the fields that routes redact, in each response as it arrives.

use std::{
    collections::BTreeSet,
    sync::{Mutex, PoisonError},
};

use bytes::Bytes;
use http::{
    HeaderValue, Method,
    header::{CONTENT_LENGTH, CONTENT_RANGE, CONTENT_TYPE},
};
use url::Url;

use super::{PreparedCall, method_override::overriding_methods};
use crate::{
    CallError, CallErrorKind, Effect,
    base::mark::MASK,
    reply::{
        Note,
        body::Body,
        head, html,
        json::mask::{Masks, is_json},
    },
    upstream::Response,
};

const WITHHELD: &str = "The reply's body is withheld: this server masks fields of it, and can do \
                        so only in whole JSON.";

/// The fields of each operation that a call has passed. They hold for the rest of it, since a
/// redirect or a next page may give that operation's data under any path.
#[derive(Default)]
pub(super) struct Redacted(Mutex<BTreeSet<String>>);

impl Redacted {
    /// Adds those of a request that `call` is about to send.
    pub fn add(&self, call: &PreparedCall, method: &Method, url: &Url) {
        let catalog = &call.target.service.catalog;
        if catalog.redacts() {
            let mut methods = overriding_methods(&call.request);
            methods.push(method.clone());
            let base = call.target.base().unwrap_or(url);
            let fields = catalog.redacted(call.operation(), &methods, url, base);
            self.0.lock().unwrap_or_else(PoisonError::into_inner).extend(fields.cloned());
        }
    }

    fn masks(&self) -> Option<Masks> {
        let fields = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        (!fields.is_empty()).then(|| Masks::new(&Vec::from_iter(fields.iter().cloned())))
    }

    /// Masks them in a response of `call`.
    pub async fn apply(
        &self,
        call: &PreparedCall,
        mut response: Response,
    ) -> Result<Response, CallError> {
        let Some(masks) = self.masks().filter(|_| !response.body.is_empty()) else {
            return Ok(response);
        };
        let masks = masks.for_error(response.status.as_u16() >= 400);
        let (label, is_read) = (call.label(), call.effect() == Effect::Read);
        call.target
            .workers()
            .run(response.body.len(), move || {
                let body = Body::read(&response.headers, response.body.clone());
                let is_declared = body.media_type.as_deref().is_some_and(|it| it.contains("json"));
                match body
                    .text
                    .as_deref()
                    .filter(|text| is_whole(&response) && is_json(text, is_declared))
                {
                    Some(text) => mask(&mut response, &body, masks.apply(text)),
                    None if response.status.is_success()
                        && (is_read || html::page(&body).is_some()) =>
                    {
                        return Err(withheld(&label, &response, &body, is_read));
                    }
                    // An error in plain words is worth having, if it speaks of no such field.
                    None if response.status.as_u16() >= 400 && names_none(&body, &masks) => {}
                    None => replace_body(&mut response, Bytes::new(), WITHHELD.to_owned()),
                }
                Ok(response)
            })
            .await
    }
}

/// Whether a body is text without the name of a field, even if its charset is not the declared one.
/// UTF-16 that is read as UTF-8 has NULs between its letters.
fn names_none(body: &Body, masks: &Masks) -> bool {
    body.text.as_deref().is_some_and(|text| !text.contains('\0') && !masks.is_named_in(text))
        && !masks.is_named_in(&String::from_utf8_lossy(&body.data).replace('\0', ""))
}

/// A range of bytes may be JSON by itself, without the names that lead to it.
fn is_whole(response: &Response) -> bool {
    let unit = response.headers.get(CONTENT_RANGE).and_then(|it| it.as_bytes().get(..5));
    response.status != 206 || !unit.is_some_and(|unit| unit.eq_ignore_ascii_case(b"bytes"))
}

fn mask(response: &mut Response, body: &Body, masked: Option<String>) {
    let Some(masked) = masked else { return };
    // The text is UTF-8 now, whatever the charset was.
    match body.media_type.as_deref().map(HeaderValue::try_from) {
        Some(Ok(media_type)) => response.headers.insert(CONTENT_TYPE, media_type),
        _ => response.headers.remove(CONTENT_TYPE),
    };
    let mut note = format!("{MASK} stands for a field that this server does not show.");
    if body.is_lossy {
        note += " Bytes that are not valid in the reply's charset became \u{FFFD}.";
    }
    replace_body(response, masked.into(), note);
}

fn replace_body(response: &mut Response, body: Bytes, note: String) {
    response.body = body;
    response.headers.remove(CONTENT_LENGTH);
    response.notes.push(Note::Other(note));
}

/// A web page in answer to a write may be a sign-in form, so it is no evidence of success.
fn withheld(label: &str, response: &Response, body: &Body, is_read: bool) -> CallError {
    let next = match is_read {
        true => "Ask for JSON.",
        false => "The outcome is unknown: check before you send the write again.",
    };
    let (status, body) = (head::status_line(response.status), body.describe());
    let message = format!("{label} was answered with {status} and {body}. {WITHHELD} {next}");
    let failure = CallError::of_status(response.status.as_u16(), message);
    CallError { stated_kind: Some(CallErrorKind::Api), ..failure }
}
