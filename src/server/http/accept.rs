//! Negotiates content for clients that accept only JSON or only SSE. The SDK demands both.

use axum::{body::Body, response::Response};
use bytes::Bytes;
use futures_util::{StreamExt, stream};
use http::{
    HeaderMap, HeaderValue, Method, StatusCode,
    header::{ACCEPT, CONTENT_LENGTH, CONTENT_TYPE},
    request::Parts,
};

use crate::mcp::rmcp::adapter::ResultOnly;

const JSON: &str = "application/json";
const EVENTS: &str = "text/event-stream";

/// The response types that a client accepts.
#[derive(Clone, Copy)]
pub struct Accepted {
    json: bool,
    events: bool,
}

impl Accepted {
    /// Reads the request's `Accept`, and rewrites it for the SDK. A client that takes neither form
    /// is left to the SDK's 406.
    pub fn negotiate(head: &mut Parts) -> Self {
        let json = accepts(&head.headers, [JSON, "application/*", "*/*"]);
        let events = accepts(&head.headers, [EVENTS, "text/*", "*/*"]);
        if head.method == Method::POST && (json || events) {
            let both = HeaderValue::from_static("application/json, text/event-stream");
            head.headers.insert(ACCEPT, both);
        }
        if !events {
            head.extensions.insert(ResultOnly);
        }
        Self { json, events }
    }

    /// Wraps a JSON result in one SSE event, for a client that accepts only events.
    pub fn convert(self, response: Response) -> Response {
        let is_json = || response.headers().get(CONTENT_TYPE).is_some_and(|it| it == JSON);
        if self.json || !self.events || response.status() != StatusCode::OK || !is_json() {
            return response;
        }
        let (mut head, body) = response.into_parts();
        head.headers.insert(CONTENT_TYPE, HeaderValue::from_static(EVENTS));
        head.headers.remove(CONTENT_LENGTH);
        // The SDK writes JSON on one line.
        let text = |text: &'static str| stream::iter([Ok(Bytes::from(text))]);
        let event = text("data: ").chain(body.into_data_stream()).chain(text("\n\n"));
        Response::from_parts(head, Body::from_stream(event))
    }
}

/// The first of `ranges` that the header names decides. Without the header, every type is accepted
/// (RFC 9110, section 12.5.1).
fn accepts(headers: &HeaderMap, ranges: [&str; 3]) -> bool {
    let lines = || headers.get_all(ACCEPT).iter().filter_map(|line| line.to_str().ok());
    let entries = || lines().flat_map(|line| line.split(',')).filter(|it| !it.trim().is_empty());
    let is_zero = |parameter: &str| {
        parameter.split_once('=').is_some_and(|(name, weight)| {
            name.eq_ignore_ascii_case("q") && weight.parse() == Ok(0.0_f32)
        })
    };
    let verdict = |range: &str| {
        entries().find_map(|entry| {
            let mut parts = entry.split(';').map(str::trim);
            parts.next()?.eq_ignore_ascii_case(range).then(|| !parts.any(is_zero))
        })
    };
    ranges.into_iter().find_map(verdict).unwrap_or_else(|| entries().next().is_none())
}
