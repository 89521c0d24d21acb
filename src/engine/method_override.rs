//! Finds the methods that a request asks the server to use in place of its own.

use http::{Method, header::CONTENT_TYPE};
use memchr::memmem;
use url::form_urlencoded;

use crate::{catalog::METHOD_OVERRIDES, request::Request};

const METHODS: [Method; 6] =
    [Method::GET, Method::HEAD, Method::POST, Method::PUT, Method::PATCH, Method::DELETE];

/// How far from a field's name its value is looked for.
const MAX_GAP_BYTES: usize = 256;

/// Each method other than its own that a header, the query or a field of the body names.
pub(super) fn overriding_methods(request: &Request) -> Vec<Method> {
    let mut found = Vec::new();
    let mut add = |value: &[u8]| {
        let is_new = |method: &Method| *method != request.method && !found.contains(method);
        if let Some(method) = method_in(value).filter(is_new) {
            found.push(method);
        }
    };
    for (_, value) in request.headers.iter().filter(|(name, _)| is_override(name.as_str())) {
        add(value.as_bytes());
    }
    in_form(request.url.query().unwrap_or_default().as_bytes(), &mut add);
    if let Some(body) = &request.body {
        let media_type = request.headers.get(CONTENT_TYPE).map(|it| it.as_bytes());
        let media_type = String::from_utf8_lossy(media_type.unwrap_or_default()).to_lowercase();
        in_body(body, &media_type, &mut add);
    }
    found
}

fn is_override(name: &str) -> bool {
    let name = name.trim();
    METHOD_OVERRIDES.iter().any(|it| it.eq_ignore_ascii_case(name))
}

fn in_form(form: &[u8], add: &mut impl FnMut(&[u8])) {
    for (_, value) in form_urlencoded::parse(form).filter(|(name, _)| is_override(name)) {
        add(value.as_bytes());
    }
}

/// Only a field counts. In a file or a text, `_method` is data.
fn in_body(body: &[u8], media_type: &str, add: &mut impl FnMut(&[u8])) {
    let after = |name: &'static str| {
        let rests = memmem::find_iter(body, name).filter_map(move |at| body.get(at + name.len()..));
        rests.map(|rest| rest.get(..MAX_GAP_BYTES).unwrap_or(rest))
    };
    // Rack reads a body without a type as a form.
    if media_type.is_empty() || media_type.contains("urlencoded") {
        in_form(body, add);
    }
    if media_type.contains("multipart") {
        let parts = after("name=\"_method\"").chain(after("name=_method"));
        for rest in parts.filter(|rest| matches!(rest.first(), Some(b'\r' | b';'))) {
            memmem::find(rest, b"\r\n\r\n").and_then(|at| rest.get(at..)).map(&mut *add);
        }
    } else if media_type.contains("json") || body.trim_ascii_start().starts_with(b"{") {
        // Inside a string, its quotes would be escaped.
        let keys = after("\"_method\"");
        keys.filter_map(|rest| rest.trim_ascii_start().strip_prefix(b":")).for_each(add);
    } else if media_type.contains("xml") {
        after("<_method>").for_each(add);
    }
}

/// The method that is the first word of `value`.
fn method_in(value: &[u8]) -> Option<Method> {
    let mut words = value.split(|byte| !byte.is_ascii_alphanumeric() && *byte != b'_');
    let word = words.find(|word| !word.is_empty())?;
    METHODS.into_iter().find(|method| word.eq_ignore_ascii_case(method.as_str().as_bytes()))
}
