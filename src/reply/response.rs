//! The API's response as data.

use std::fmt;

use bytes::Bytes;
use http::{HeaderMap, HeaderValue, StatusCode, header::CONTENT_TYPE};
use serde::de::DeserializeOwned;
use url::Url;

use super::{Note, body::Body, shape::describe_refusal};
use crate::{CallError, OpenApiError};

/// The most that [`ApiResponse::error_for_status`] quotes of a body.
const ERROR_BYTES: usize = 2000;

/// A response of any status: decompressed, its pages joined, and with secrets already hidden.
#[derive(Clone)]
#[non_exhaustive]
pub struct ApiResponse {
    /// The HTTP status.
    pub status: u16,
    /// The headers. With several pages, those of the first, but the last one's links and tokens.
    pub headers: HeaderMap,
    /// The whole body. `_fields` and the result budget apply only when it is rendered for a model.
    pub body: Bytes,
    /// What the caller should know beside the body.
    pub notes: Vec<Note>,
    /// Where it came from, after redirects.
    pub(crate) url: Option<Url>,
    /// Whether it may be a part of a list, even if no note says so.
    pub(crate) is_in_doubt: bool,
    /// Only for the read of an edit.
    pub(crate) unmasked: Option<Box<Unmasked>>,
    /// The body as it was read for paging, and the `Content-Type` by which it was read.
    decoding: Option<(Body, Option<HeaderValue>)>,
}

/// A response before anything in it was masked. It may go back to the API, and nowhere else.
#[derive(Clone)]
pub(crate) struct Unmasked {
    pub headers: HeaderMap,
    pub body: Bytes,
}

impl fmt::Debug for Unmasked {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Unmasked").finish_non_exhaustive()
    }
}

impl ApiResponse {
    /// A response without notes, as from an interceptor that answers by itself.
    pub fn new(status: u16, headers: HeaderMap, body: Bytes) -> Self {
        Self {
            status,
            headers,
            body,
            notes: Vec::new(),
            url: None,
            is_in_doubt: false,
            unmasked: None,
            decoding: None,
        }
    }

    /// The response itself, if its status is under 400.
    ///
    /// # Errors
    ///
    /// [`ApiError`](OpenApiError::ApiError), with the status, the start of the body and the notes.
    pub fn error_for_status(mut self) -> Result<Self, CallError> {
        let status = self.status_code()?;
        if self.status < 400 {
            return Ok(self);
        }
        let label = self.url.as_ref().map_or("the request", Url::path).to_owned();
        let message =
            describe_refusal(&label, status, self.decode(), self.notes, Some(ERROR_BYTES));
        Err(CallError::of_status(self.status, message))
    }

    /// Whether the body is all there is: false if the reply was still open, if it is a list that
    /// nothing shows to have ended, or if the condition of `_until` is not met.
    pub fn is_complete(&self) -> bool {
        !self.is_in_doubt
            && self.notes.iter().all(|note| match note {
                Note::StillOpen { .. } | Note::ConditionNotMet(_) => false,
                Note::Pages(pages) => !pages.has_more(),
                _ => true,
            })
    }

    /// Parses the body as JSON.
    ///
    /// # Errors
    ///
    /// [`ApiError`](OpenApiError::ApiError) if it is not JSON of this type.
    pub fn json<T: DeserializeOwned>(&self) -> Result<T, CallError> {
        let text = Body::read(&self.headers, self.body.clone()).text.unwrap_or_default();
        serde_json::from_str(&text).map_err(|error| {
            let message = format!("the reply is not the JSON expected: {error}");
            CallError::of_status(self.status, message)
        })
    }

    /// Whether something shows that the body, with so many `records` if it is a list, is only a part.
    pub(crate) fn is_part(&self, records: Option<usize>) -> bool {
        let shows_it = |note: &Note| match note {
            Note::Pages(pages) => pages.has_more(),
            Note::TotalCount(total) => records.is_some_and(|count| (count as u64) < *total),
            note => matches!(note, Note::StillOpen { .. }),
        };
        self.status == 206 || self.notes.iter().any(shows_it)
    }

    pub(crate) fn is_dry_run(&self) -> bool {
        self.notes.iter().any(|note| matches!(note, Note::DryRun))
    }

    pub(super) fn status_code(&self) -> Result<StatusCode, CallError> {
        let wrong = |_| OpenApiError::ApiError(format!("{} is no HTTP status", self.status)).into();
        StatusCode::from_u16(self.status).map_err(wrong)
    }

    pub(crate) fn with_decoding(self, body: Body) -> Self {
        Self { decoding: Some((body, self.headers.get(CONTENT_TYPE).cloned())), ..self }
    }

    pub(crate) fn without_decoding(self) -> Self {
        Self { decoding: None, ..self }
    }

    /// Reads the body as its type says, a second time only if an interceptor has changed either.
    pub(crate) fn decode(&mut self) -> Body {
        let is_current = |(body, media_type): &(Body, Option<HeaderValue>)| {
            std::ptr::eq(&*body.data, &*self.body)
                && media_type.as_ref() == self.headers.get(CONTENT_TYPE)
        };
        match self.decoding.take().filter(is_current) {
            Some((body, _)) => body,
            None => Body::read(&self.headers, self.body.clone()),
        }
    }
}

impl fmt::Debug for ApiResponse {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("ApiResponse")
            .field("status", &self.status)
            .field("headers", &self.headers)
            .field("body", &self.body)
            .field("notes", &self.notes)
            .finish_non_exhaustive()
    }
}
