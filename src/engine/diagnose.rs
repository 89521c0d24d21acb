//! Finds the failures that come with a status under 400, so that every caller gets an error.

use http::header::{ACCEPT, CONTENT_DISPOSITION, LOCATION};
use memchr::memmem;

use super::PreparedCall;
use crate::{
    CallError, CallErrorKind, Effect,
    api::{MediaKind, MediaType},
    base::setting::Setting,
    reply::{
        Note, body::Body, excerpt, head, html, note::Notice, render::save_failure,
        shape::describe_refusal,
    },
    upstream::Response,
};

/// The most that a message quotes of a page that may be for signing in.
const PAGE_CHARS: usize = 200;
/// Enough of a body to tell a web page, and usually to reach its title.
const SNIFFED_BYTES: usize = 16 << 10;
/// The most of a web page that is searched for a password field.
const SEARCHED_BYTES: usize = 256 << 10;
/// The most that a message quotes of a redirect's location or body.
const REDIRECT_BYTES: usize = 2000;

/// Fails if a success status hides a failure. Otherwise it may add a note on what may have gone wrong.
pub(super) async fn diagnose(
    call: &PreparedCall,
    response: &mut Response,
) -> Result<(), CallError> {
    match response.status.as_u16() {
        200..300 => {
            reject_web_page(call, response)?;
            reject_reported_failure(call, response).await?;
        }
        // Not Modified is an answer, and points nowhere.
        304 => {}
        300..400 => reject_redirect(call, response)?,
        404 => response.notes.extend(base_path_note(call)),
        _ => {}
    }
    Ok(())
}

fn base_path_note(call: &PreparedCall) -> Option<Note> {
    let service = &call.target.service;
    let Some(base) = service.settings.base_url.as_ref() else {
        // Without a placeholder, the path cannot name a record that is missing.
        let is_fixed = !call.operation().path.contains('{');
        let is_root = call.target.base().is_ok_and(|base| base.path() == "/");
        return (is_fixed && is_root).then(|| Notice::BaseUrlMayLackPath.into());
    };
    let path = match &call.operation().detail().server {
        Some(own) => Some(own.path().trim_end_matches('/').to_owned())
            .filter(|path| !base.path().trim_end_matches('/').ends_with(path)),
        None => service.api.base_path_missing_from(base),
    };
    Some(Notice::BasePathMissing(&path?).into())
}

/// A redirect that was not followed is a success only where it is the operation's answer.
fn reject_redirect(call: &PreparedCall, response: &Response) -> Result<(), CallError> {
    let is_answer = match response.status.as_u16() {
        303 if call.effect() != Effect::Read => true,
        // These ask for the request again, so it has not been carried out.
        307 | 308 => false,
        _ => call.operation().declared_headers().has_status(response.status),
    };
    if is_answer {
        return Ok(());
    }
    let quote = |bytes| excerpt(&String::from_utf8_lossy(bytes), REDIRECT_BYTES);
    let detail = match response.headers.get(LOCATION) {
        Some(location) => format!("Location: {}", quote(location.as_bytes())),
        None if response.body.is_empty() => "It names no location.".to_owned(),
        None => format!("It names no location: {}", quote(&response.body)),
    };
    let message = format!(
        "{} was answered with {}, a redirect that is not followed.{} If the API has moved, \
         change {}; if it wants a sign-in, check the credentials ({}).\n{detail}",
        call.label(),
        head::status_line(response.status),
        outcome(call),
        Setting::BaseUrl,
        Setting::Auth,
    );
    Err(CallError::of_status(response.status.as_u16(), message))
}

/// A gateway, a sign-in form or a site's front page can answer in the API's place.
fn reject_web_page(call: &PreparedCall, response: &mut Response) -> Result<(), CallError> {
    let Some(words) = unrequested_page(call, response) else { return Ok(()) };
    let declared = &call.operation().detail().response;
    let is_html = |it: &MediaType| it.mime.essence_str().contains("html");
    let is_data = |it: &MediaType| it.kind == MediaKind::Json || it.mime.subtype() == "xml";
    let is_bodiless = call.operation().declared_headers().has_only_no_content();
    if !is_bodiless && declared.offered.iter().any(is_html) {
        return Ok(());
    }
    // A Swagger document without `produces` declares its JSON by the schema alone.
    let is_typed = !declared.offered.is_empty() || declared.schema.is_some();
    let is_ruled_out = is_bodiless || is_typed && declared.offered.iter().all(is_data);
    let is_wrong = match (call.effect() != Effect::Read, response.is_redirected) {
        (true, true) => true,
        (false, false) => is_ruled_out,
        _ => is_ruled_out || asks_for_password(&response.body),
    };
    if is_wrong {
        return Err(web_page_error(call, response, &words));
    }
    response.notes.extend(response.is_redirected.then(|| Notice::MayBeSignInPage.into()));
    Ok(())
}

/// The first words of a web page that the caller did not ask for, and that is no attachment.
fn unrequested_page(
    call: &PreparedCall,
    Response { headers, body, .. }: &Response,
) -> Option<String> {
    if matches!(body.first(), None | Some(b'{' | b'[')) {
        return None;
    }
    let default = &call.operation().detail().response.accept;
    let accept = call.request.headers.get(ACCEPT).filter(|accept| accept != default);
    let is_asked = accept.and_then(|it| it.to_str().ok()).is_some_and(|it| it.contains("html"));
    let disposition = headers.get(CONTENT_DISPOSITION);
    let is_file = disposition.is_some_and(|it| is_attachment(it.as_bytes()));
    if is_asked || is_file {
        return None;
    }
    let beginning = Body::read(headers, body.slice(..body.len().min(SNIFFED_BYTES)));
    html::page(&beginning).map(|page| html::words(page, PAGE_CHARS))
}

/// Any type but `inline` counts as one (RFC 6266, 4.2). A file name alone does not.
fn is_attachment(disposition: &[u8]) -> bool {
    let kind = disposition.split(|byte| *byte == b';').next().unwrap_or_default().trim_ascii();
    !kind.is_empty() && !kind.contains(&b'=') && !kind.eq_ignore_ascii_case(b"inline")
}

fn web_page_error(call: &PreparedCall, response: &Response, words: &str) -> CallError {
    let how = if response.is_redirected { "redirected to" } else { "answered with" };
    let next = match call.effect() {
        Effect::Read => " To read the page itself, add `_accept: \"text/html\"`.",
        _ => outcome(call),
    };
    let place = response.url.origin().ascii_serialization() + response.url.path();
    let message = format!(
        "{} was {how} a web page, which the document does not declare. It may be a sign-in \
         page, or not from the API: check the credentials ({}) and {}.{next}\n{}: {words}",
        call.label(),
        Setting::Auth,
        Setting::BaseUrl,
        excerpt(&place, 300),
    );
    CallError::of_status(response.status.as_u16(), message)
}

/// Some APIs answer 200 to everything, and tell of a failed write in the body.
async fn reject_reported_failure(
    call: &PreparedCall,
    response: &Response,
) -> Result<(), CallError> {
    if call.effect() == Effect::Read {
        return Ok(());
    }
    let (headers, data) = (response.headers.clone(), response.body.clone());
    let find = move || Body::read(&headers, data).failure_flag();
    let Some(flag) = call.target.workers().run(response.body.len(), find).await else {
        return Ok(());
    };
    let (rendering, notes) = (call.rendering(), vec![Notice::FailureFlag(flag).into()]);
    let body = Body::read(&response.headers, response.body.clone());
    let message = describe_refusal(&call.label(), response.status, body, notes, rendering.budget);
    let failure = CallError::of_status(response.status.as_u16(), message);
    let failure = CallError { stated_kind: Some(CallErrorKind::Api), ..failure };
    let download = rendering.download_of_failure(&response.headers, &response.body);
    Err(save_failure(failure, download, ()).await)
}

fn outcome(call: &PreparedCall) -> &'static str {
    match call.effect() {
        Effect::Read => "",
        _ => " The outcome is unknown: check before you send the write again.",
    }
}

fn asks_for_password(page: &[u8]) -> bool {
    let page = page.get(..SEARCHED_BYTES).unwrap_or(page).to_ascii_lowercase();
    let fields = ["type=\"password\"", "type='password'", "type=password"];
    fields.iter().any(|field| memmem::find(&page, field.as_bytes()).is_some())
}
