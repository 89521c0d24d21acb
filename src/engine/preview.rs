//! Shows a request without sending it: to the model as a dry run, or to the user in a question.

use http::{
    HeaderMap, HeaderName, HeaderValue,
    header::{CONTENT_LENGTH, CONTENT_TYPE, COOKIE, USER_AGENT},
};
use serde_json::Value;

use super::{CallContext, PreparedCall, Target};
use crate::{
    CallError,
    api::Location,
    base::mark::{MASK, fit_text},
    catalog::Supply,
    edit::EDIT,
    reply::{ApiResponse, Note},
    request::Request,
};

/// The request of a call that passes its checks, with its secrets masked.
pub(crate) fn preview(target: &Target, arguments: Value) -> Result<Request, CallError> {
    let (call, _) = PreparedCall::new(target.clone(), arguments, CallContext::new(), false)?;
    if call.controls.get(&EDIT).is_some() {
        let reason = "its request is known only once the record is read; use `_dry_run`";
        return Err(CallError::invalid(EDIT.usage.name, reason));
    }
    Ok(target.service.upstream.preview(call.request, target.operation().security()))
}

/// An operation's base URL, with secrets masked, and its path as the document writes it.
pub(super) fn shown_template(target: &Target) -> String {
    let operation = target.operation();
    let Ok(url) = target.base().cloned() else { return operation.path.clone() };
    let (method, headers) = (operation.http_method().clone(), HeaderMap::new());
    let base = target.service.upstream.preview(Request { method, url, headers, body: None }, &[]);
    let (origin, path) = (base.url.origin().ascii_serialization(), base.url.path());
    format!("{origin}{}{}", path.trim_end_matches('/'), operation.path)
}

/// A call's request with files named, and with everything that the settings add masked.
pub(super) fn shown(call: &PreparedCall) -> Request {
    let mut request = call.request.clone();
    let unchanged = call.as_built.as_ref().filter(|it| it.request.body == request.body);
    if let Some(named) = unchanged.and_then(|it| it.with_files_named.clone()) {
        request.body = named.body;
        if let Some(media_type) = named.headers.get(CONTENT_TYPE) {
            request.headers.insert(CONTENT_TYPE, media_type.clone());
        }
    }
    let own = request.headers.clone();
    let mut shown = call.target.service.upstream.preview(request, call.operation().security());
    if !own.contains_key(USER_AGENT) {
        shown.headers.remove(USER_AGENT);
    }
    // A configured header may be a secret though it was not given as one.
    for (name, value) in shown.headers.iter_mut().filter(|(name, _)| *name != CONTENT_LENGTH) {
        let is_own = own.get_all(name).iter().any(|own| own == value && !own.is_sensitive());
        if !is_own || is_pinned(call, name) {
            *value = HeaderValue::from_static(MASK);
        }
    }
    shown
}

fn is_pinned(call: &PreparedCall, header: &HeaderName) -> bool {
    let arguments = call.operation().signature().arguments.iter();
    arguments.filter(|it| matches!(it.supply, Supply::Pinned(_))).any(|pinned| {
        match pinned.parameter.location {
            Location::Header => header.as_str().eq_ignore_ascii_case(&pinned.parameter.name),
            location => location == Location::Cookie && header == COOKIE,
        }
    })
}

/// The request as text, in place of the API's response.
pub(super) async fn dry_run(call: PreparedCall) -> ApiResponse {
    let bytes = call.body_bytes();
    let budget = call.target.service.settings.result_budget.unwrap_or(usize::MAX);
    let workers = call.target.workers().clone();
    let write = move || fit_text(&as_text(&shown(&call)), budget).into_owned();
    let text = workers.run(bytes, write).await;
    let headers = [(CONTENT_TYPE, HeaderValue::from_static("text/plain; charset=utf-8"))];
    let mut response = ApiResponse::new(200, HeaderMap::from_iter(headers), text.into());
    response.notes.push(Note::DryRun);
    response
}

fn as_text(Request { method, url, headers, body }: &Request) -> String {
    let mut text = format!("{method} {url}");
    for (name, value) in headers {
        text += &format!("\n{name}: {}", String::from_utf8_lossy(value.as_bytes()));
    }
    match body.as_deref().map(|body| str::from_utf8(body).map_err(|_| body.len())) {
        Some(Ok(body)) => format!("{text}\n\n{body}"),
        Some(Err(bytes)) => format!("{text}\n\n[{bytes} bytes that are not text]"),
        None => text,
    }
}
