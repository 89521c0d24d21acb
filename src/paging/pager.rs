//! Keeps the pages of one call: says which to read next, joins them, and notes what remains.

use bytes::Bytes;
use http::{
    HeaderMap, HeaderName,
    header::{CONTENT_LENGTH, CONTENT_RANGE, CONTENT_TYPE, WARNING},
};

use super::{
    asked::Asked,
    join::join,
    later::FirstPage,
    list::{List, PAGES},
    names,
    page::{Format, HEADERS, Page, Searched, short_name},
    step::{Basis, Next, doubt},
    walk::{self, Walk},
};
use crate::{
    catalog::Effect,
    reply::{
        ApiResponse, Note, Pages,
        body::Body,
        excerpt,
        json::envelope::plain,
        note::{Notice, Offset, Stop},
        shape::describe_refusal,
    },
    request::Request,
    upstream::Response,
};

/// No further page is asked for once those of a call have this many bytes.
const MAX_TOTAL_BYTES: usize = 32 << 20;
/// The most that a note quotes of a later page's failure.
const FAILURE_BYTES: usize = 600;
/// The most warnings that are kept of a later page.
const MAX_WARNINGS: usize = 10;

impl From<Response> for ApiResponse {
    fn from(Response { status, headers, url, body, notes, .. }: Response) -> Self {
        let mut response = Self::new(status.as_u16(), headers, body);
        (response.notes, response.url) = (notes, Some(url));
        response
    }
}

/// The pages read so far.
pub(crate) struct Pager {
    first: Response,
    /// Of the first page, without its text, which is in `texts`.
    body: Body,
    texts: Vec<String>,
    format: Format,
    /// Of the list in a page.
    path: Option<String>,
    /// Whether the first page has one.
    has_array: bool,
    offset: Option<Offset>,
    asked: Asked,
    walk: Walk,
    next: Next,
    /// Why the next page is not read, though it is known.
    stop: Option<Stop>,
}

impl Pager {
    pub fn start(list: List, mut first: Response) -> Self {
        let mut body = Body::read(&first.headers, first.body.clone());
        let (format, paging) = (Format::of(&body), list.operation().paging());
        let text = body.text.as_deref().unwrap_or_default();
        let searched = Searched::of(&first.headers, text, format, paging.is_some());
        let path = paging.and_then(|it| it.items.as_deref());
        let mut page = Page::read(&searched, path);
        let is_list = !body.data.is_empty() && (list.is_expected() || is_list(&list, &page));
        if !is_list && !page.has_array {
            // A lone record's `next` or `total` is its own data.
            page.own.retain(|entry| entry.parent == HEADERS);
            page.foreign.clear();
        }
        let (mut asked, mut walk) = (Asked::first(list, first.url.clone()), Walk::default());
        asked.read = (is_list && asked.is_at_start()).then_some(0);
        let next = walk.advance(&page, &mut asked, is_list);
        let offset = next.as_ref().ok().and_then(|step| walk::offset(&page, &asked, step));
        // `total` beside an array may be a price, so it counts only in a list that has pages.
        let has_pages = next.is_ok() || !matches!(next, Err(Stop::End)) && is_paged(&asked.list);
        let is_header = page.own.iter().any(|it| it.parent == HEADERS && names::is_total(&it.name));
        first.notes.extend(asked.total.filter(|_| has_pages || is_header).map(Note::TotalCount));
        let Page { path, has_array, .. } = page;
        let texts = Vec::from_iter(body.text.take());
        Self { first, body, texts, format, path, has_array, offset, asked, walk, next, stop: None }
    }

    /// The request for the next page, unless the call has read all that it may.
    pub fn request(&mut self) -> Option<Request> {
        let step = self.next.as_ref().ok().filter(|_| self.stop.is_none())?;
        self.stop = Some(if self.read() >= self.asked.list.asked.unwrap_or(1) {
            Stop::Count
        } else if self.texts.first().is_none_or(String::is_empty) {
            Stop::Failure("the first has no text to join it to".to_owned())
        } else if self.bytes() - self.asked.list.body_bytes() >= MAX_TOTAL_BYTES {
            Stop::Size(MAX_TOTAL_BYTES)
        } else {
            return Some(step.request.clone());
        });
        None
    }

    pub fn fail(&mut self, why: &str) {
        self.stop = Some(Stop::Failure(excerpt(why, 2 * FAILURE_BYTES)));
    }

    /// `why` is what the link does, such as "leads to an operation that deletes".
    pub fn refuse(&mut self, why: &str) {
        self.next = Err(Stop::CannotFollow(format!("its link {why}")));
    }

    /// Takes the response to [`Self::request`].
    pub fn add(&mut self, response: Response) {
        let Ok(step) = &self.next else { return };
        let Response { status, ref headers, url, body, mut notes, .. } = response;
        let (body, list) = (Body::read(headers, body), &self.asked.list);
        if status.as_u16() >= 400 {
            let label = format!("{} {}", step.request.method, list.first.url.path());
            return self.fail(&describe_refusal(&label, status, body, notes, Some(FAILURE_BYTES)));
        }
        let text = body.text.as_deref().unwrap_or_default();
        let searched =
            Searched::of(headers, text, self.format, list.operation().paging().is_some());
        let page = Page::read(&searched, self.path.as_deref());
        let first = FirstPage {
            text: self.texts.first().map_or("", |text| text.trim_ascii_start()),
            media_type: self.body.media_type.as_deref(),
            has_array: self.has_array,
        };
        if let Some(why) = first.flaw(&page, &body, status) {
            return self.fail(&why);
        } else if let Some(why) = self.walk.repeats(&page, step.basis) {
            self.next = doubt(why);
            return;
        }
        let (total, asked) = (self.asked.total, &mut self.asked);
        (asked.later, asked.answered, asked.basis) =
            (Some(step.request.clone()), url, Some(step.basis));
        self.next = self.walk.advance(&page, asked, true);
        if asked.basis == Some(Basis::Count) && total.is_some() && total != asked.total {
            notes.push(Notice::TotalChanged.into());
        }
        notes.retain(|note| !self.first.notes.contains(note));
        self.first.notes.append(&mut notes);
        update_headers(&mut self.first.headers, headers);
        self.path = page.path;
        self.body.is_lossy |= body.is_lossy;
        self.texts.extend(body.text);
    }

    pub fn read(&self) -> u32 {
        self.walk.pages
    }

    /// The size of the pages, and of the request's body that the work on each may copy.
    pub fn bytes(&self) -> usize {
        self.texts.iter().map(String::len).sum::<usize>() + self.asked.list.body_bytes()
    }

    /// The first page's response, with the body of all.
    pub fn finish(self) -> ApiResponse {
        let (read, list) = (self.read(), &self.asked.list);
        let Self { mut first, mut body, mut texts, .. } = self;
        let (stop, step) = match self.next {
            Ok(step) => (self.stop.unwrap_or(Stop::Count), Some(step)),
            Err(stop) => (stop, None),
        };
        let (operation, asked) = (list.operation(), list.asked.unwrap_or(1));
        let (is_in_doubt, is_read) = (matches!(stop, Stop::Doubt(_)), list.effect == Effect::Read);
        let is_told = if is_in_doubt { is_paged(list) } else { stop != Stop::End };
        if is_told || asked > 1 {
            first.notes.push(Note::Pages(Pages {
                read,
                asked,
                stop: match is_read {
                    true => stop,
                    false if is_paged(list) => Stop::LikelyRead,
                    false => Stop::Write,
                },
                is_guess: step.as_ref().is_some_and(|step| step.basis == Basis::FullPage),
                next_arguments: step.and_then(|step| step.arguments).filter(|_| is_read),
                offers_pages: operation.signature().is_control(PAGES.usage.name),
                offset: self.offset,
                is_cut: false,
            }));
        }
        if texts.len() > 1 {
            let next = operation.paging().and_then(|it| it.next.as_deref());
            texts = vec![join(&texts, self.format, self.path.as_deref(), next, &mut first.notes)];
            body.data = Bytes::from(texts.concat());
            first.body = body.data.clone();
            first.headers.remove(CONTENT_LENGTH);
            first.headers.remove(CONTENT_RANGE);
            // The joined text is UTF-8, whatever the pages' charset or an XML declaration says.
            let media_type = body.media_type.as_ref().map(|it| format!("{it}; charset=utf-8"));
            if let Some(media_type) = media_type.and_then(|it| it.parse().ok()) {
                first.headers.insert(CONTENT_TYPE, media_type);
            }
        }
        body.text = texts.pop();
        let mut response = ApiResponse::from(first).with_decoding(body);
        response.is_in_doubt = is_in_doubt && list.may_read();
        response
    }
}

/// Adds a later page's warnings, and puts its links and tokens in place of the earlier ones.
fn update_headers(joined: &mut HeaderMap, later: &HeaderMap) {
    for warning in later.get_all(WARNING).iter().take(MAX_WARNINGS) {
        if joined.get_all(WARNING).iter().all(|known| known != warning) {
            joined.append(WARNING, warning.clone());
        }
    }
    let points = |name: &HeaderName| names::is_positional(&plain(short_name(name)));
    let stale: Vec<_> = joined.keys().filter(|name| points(name)).cloned().collect();
    for name in stale {
        joined.remove(name);
    }
    joined.extend(
        later.iter().filter(|it| points(it.0)).map(|(name, it)| (name.clone(), it.clone())),
    );
}

/// Whether anything says that the reply is a page, so that doubt is worth a note.
fn is_paged(list: &List) -> bool {
    list.may_read() && (list.is_expected() || list.has_paging_input())
}

/// Whether a reply may be a part of a list, though the call does not say so.
fn is_list(list: &List, page: &Page) -> bool {
    let has_id = || page.own.iter().any(|entry| entry.path == "id");
    let is_record = || list.operation().path.ends_with('}') && has_id();
    match page.format {
        Format::Json if page.body.0.is_empty() => true,
        Format::Json if page.has_array => {
            page.has_more().is_some() || !is_record() || list.has_paging_input()
        }
        Format::Json if page.body.members().all(|it| it.value.is_object()) => {
            list.has_paging_input()
        }
        Format::Xml | Format::Csv | Format::Lines => true,
        Format::Json | Format::Other => list.positions().next().is_some(),
    }
}
