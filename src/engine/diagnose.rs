//! Notices a response that suggests that the request did not reach the API's operation.

use http::{
    StatusCode,
    header::{ACCEPT, CONTENT_DISPOSITION},
};

use super::PreparedCall;
use crate::{
    CallError, Effect,
    api::MediaKind,
    reply::{body::Body, excerpt, html},
    setting::Setting,
    upstream::{Note, Response},
};

/// The most that a message quotes of a page that may be for signing in.
const PAGE_CHARS: usize = 200;
/// Enough of a body to tell a web page, and usually to reach its title.
const SNIFFED_BYTES: usize = 16 << 10;

impl PreparedCall {
    /// Adds a note on what may have gone wrong, or fails if a success is none.
    pub(super) fn diagnose(&self, response: &mut Response) -> Result<(), CallError> {
        if response.status == StatusCode::NOT_FOUND {
            response.notes.extend(self.on_base_path());
        }
        let Some(words) = self.unexpected_page(response) else { return Ok(()) };
        let declared = &self.operation().detail().response;
        // A Swagger document without `produces` declares its JSON by the schema alone.
        if declared.offered.is_empty() && declared.schema.is_none() {
            let doubt = "The redirect led to a web page. It may be a sign-in page, and then the API did nothing.";
            let note = response.is_redirected.then(|| Note::Other(doubt.to_owned()));
            response.notes.extend(note);
            return Ok(());
        }
        if response.is_redirected {
            return Err(self.sign_in_error(response, &words));
        }
        response.notes.push(Note::Other(format!(
            "The reply is a web page, where the document declares only JSON. It may not come from \
             the API: check {} and the credentials.",
            Setting::BaseUrl
        )));
        Ok(())
    }

    fn on_base_path(&self) -> Option<Note> {
        let service = &self.target.service;
        let base = service.settings.base_url.as_ref()?;
        let path = match &self.operation().detail().server {
            Some(own) => Some(own.path().trim_end_matches('/').to_owned())
                .filter(|path| !base.path().trim_end_matches('/').ends_with(path)),
            None => service.api.base_path_missing_from(base),
        };
        Some(Note::Other(format!(
            "The document's base path is {}, which {} lacks. If other calls get a 404 too, add it \
             there.",
            excerpt(&path?, 200),
            Setting::BaseUrl
        )))
    }

    /// The first words of a web page that came as a success where nothing but JSON is declared.
    fn unexpected_page(&self, Response { status, headers, body, .. }: &Response) -> Option<String> {
        let offered = &self.operation().detail().response.offered;
        let is_json = offered.iter().all(|it| it.kind == MediaKind::Json);
        if !is_json || !status.is_success() || matches!(body.first(), None | Some(b'{' | b'[')) {
            return None;
        }
        let accept = self.request.headers.get(ACCEPT).and_then(|value| value.to_str().ok());
        let disposition = headers.get(CONTENT_DISPOSITION);
        let is_file = disposition.is_some_and(|it| !it.as_bytes().eq_ignore_ascii_case(b"inline"));
        if accept.is_some_and(|it| it.contains("html")) || is_file {
            return None;
        }
        let beginning = Body::read(headers, body.slice(..body.len().min(SNIFFED_BYTES)));
        html::page(&beginning).map(|page| html::words(page, PAGE_CHARS))
    }

    fn sign_in_error(&self, response: &Response, words: &str) -> CallError {
        let (method, path) = (&self.request.method, self.request.url.path());
        let place = response.url.origin().ascii_serialization() + response.url.path();
        let outcome = match self.effect() {
            Effect::Read => "",
            _ => " The write may or may not have been carried out; check before you send it again.",
        };
        let message = format!(
            "{method} {path} was redirected to a web page, where the document declares only JSON. \
             It may be a sign-in page: check the credentials ({}).{outcome}\n{}: {words}",
            Setting::Auth,
            excerpt(&place, 300),
        );
        CallError::of_status(response.status.as_u16(), message)
    }
}
