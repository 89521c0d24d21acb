//! One request in, its reply out: sent, paged, shaped, and saved if it is a download.

mod pages;
mod present;

use std::time::Duration;

use http::{HeaderMap, StatusCode};
use url::Url;

use super::{CallContext, folder::Folder};
use crate::{
    CallError, OpenApiError,
    api::{SecurityRequirement, is_read},
    reply::{Content, Reply, body::Body, check_fields, head, shape::Shape},
    request::Request,
    upstream::{Call, Deadline, Upstream},
};

/// The most pages that one call may ask for.
pub(crate) const MAX_PAGES: u32 = 100;

/// Which of `_fields` and `_pages` a call has. Notes do not advise one whose name a real
/// parameter took.
#[derive(Debug, Clone, Copy)]
pub(crate) struct ShapingNames {
    pub fields: bool,
    pub pages: bool,
}

/// A call, ready to be made.
pub(crate) struct Exchange<'a> {
    pub upstream: &'a Upstream,
    pub request: Request,
    pub security: &'a [SecurityRequirement],
    /// The wire names of those that are declared and not pinned.
    pub query_parameters: &'a [String],
    /// The base URL, if a next page may lie at any path under it.
    pub free_under: Option<&'a Url>,
    pub fields: &'a [String],
    /// 1 for no paging.
    pub pages: u32,
    pub argument_names: ShapingNames,
    pub budget: Option<usize>,
    pub files: Option<&'a Folder>,
    /// For all pages together.
    pub timeout: Duration,
    pub context: &'a CallContext,
    pub api_prefix: &'a str,
    /// From building the request.
    pub notes: Vec<String>,
    /// Gives the body alone: no notes, no budget and no download.
    pub as_resource: bool,
}

/// A response whose status is under 400.
struct Page {
    status: StatusCode,
    headers: HeaderMap,
    /// Where it came from, after redirects.
    url: Url,
    body: Body,
    notes: Vec<String>,
}

impl Exchange<'_> {
    /// A status of 400 or more on the first page is an [`OpenApiError::ApiError`].
    pub async fn run(mut self) -> Result<Reply, CallError> {
        check_fields(self.fields)?;
        let deadline = Deadline::after(self.timeout);
        let mut notes = std::mem::take(&mut self.notes);
        let fetched = self.fetch(self.request.url.clone(), deadline, self.budget).await;
        let mut page = fetched.map_err(|mut failure| {
            // A misspelt body field, say, may be why the API refused.
            failure.message.extend(notes.iter().flat_map(|note| ["\n", note]));
            failure
        })?;
        let status = Some(page.status.as_u16());
        let has_body = !page.body.data.is_empty() || self.asks_for_headers();
        if self.as_resource {
            let (content, media_type) = self.whole(page);
            return Ok(Reply { content: vec![content], status, media_type, has_body });
        }

        notes.append(&mut page.notes);
        notes.extend(head::notes(page.status, &page.headers));
        let has_more = self.read_on(&mut page, deadline, &mut notes).await;
        let (first, media_type) = self.present(page, has_more, &mut notes).await;
        let notes = (!notes.is_empty()).then(|| Content::Text(notes.join("\n")));
        Ok(Reply {
            content: [first].into_iter().chain(notes).collect(),
            status,
            media_type,
            has_body,
        })
    }

    /// Sends the request to `url`. The body of a refusal is cut to `error_budget`.
    async fn fetch(
        &self,
        url: Url,
        deadline: Deadline,
        error_budget: Option<usize>,
    ) -> Result<Page, CallError> {
        let call = Call {
            request: Request { url, ..self.request.clone() },
            security: self.security,
            own_credentials: self.context.credentials.get(self.api_prefix),
            traceparent: self.context.traceparent.as_deref(),
            deadline,
        };
        let response = self.upstream.send(call).await?;
        let page = Page {
            status: response.status,
            body: Body::read(&response.headers, response.body),
            headers: response.headers,
            url: response.url,
            notes: response.notes,
        };
        if page.status.as_u16() < 400 { Ok(page) } else { Err(self.refusal(page, error_budget)) }
    }

    fn refusal(&self, page: Page, budget: Option<usize>) -> CallError {
        let Page { status, body, mut notes, .. } = page;
        let words = match body.text {
            _ if body.data.is_empty() => String::new(),
            Some(text) => {
                let shape =
                    Shape { fields: &[], budget, offers_fields: false, is_repeatable: false };
                format!(": {}", shape.apply(text, &mut notes).text.trim())
            }
            None => format!(": {}", present::describe(&body)),
        };
        let (method, path) = (&self.request.method, self.request.url.path());
        let mut message =
            format!("{method} {path} failed with {}{words}", head::status_line(status));
        message.extend(notes.iter().flat_map(|note| ["\n", note]));
        let error = OpenApiError::ApiError(message.clone());
        CallError { error, status: Some(status.as_u16()), message }
    }

    fn is_read(&self) -> bool {
        is_read(&self.request.method)
    }
}
