//! Keeps the pages of one call: says which to read next, joins them, and notes what remains.

use std::mem::take;

use bytes::Bytes;
use http::header::{CONTENT_LENGTH, CONTENT_TYPE};
use url::Url;

use super::{ApiResponse, PreparedCall, Target, render::describe_refusal};
use crate::{
    catalog::{Effect, controls::PAGES},
    reply::{
        body::Body,
        excerpt, head,
        paging::{Asked, Identity, Next, PagingHints, Route, join, joinable},
    },
    upstream::{Note, Pages, Response, Stop},
};

/// No further page is asked for once those of a call have this many bytes.
const MAX_TOTAL_BYTES: usize = 32 << 20;
/// The most that a note quotes of a later page's failure.
const FAILURE_BYTES: usize = 600;
/// Arguments longer than this are not worth their place in a note.
const MAX_ARGUMENT_BYTES: usize = 2000;

/// The list that a call asks for.
pub(super) struct List {
    target: Target,
    url: Url,
    effect: Effect,
    asked: u32,
}

/// Why no further page was read, and the URL of the first that is left, if it is known.
pub(super) struct Unread(Stop, Option<Url>);

/// The pages read so far.
pub(super) struct Pager {
    list: List,
    first: Response,
    /// Of the first page, without its text, which is in `texts`.
    body: Body,
    texts: Vec<String>,
    seen: Vec<Identity>,
    /// Those of the later pages.
    notes: Vec<Note>,
}

impl Unread {
    pub fn failed(url: Url, why: &str) -> Self {
        Self(Stop::Failure(excerpt(why, 2 * FAILURE_BYTES)), Some(url))
    }

    pub fn barred(why: &str) -> Self {
        Self(Stop::CannotFollow(why.replacen("it", "its link", 1)), None)
    }
}

impl List {
    pub fn of(call: &PreparedCall, asked: u32) -> Self {
        Self {
            target: call.target.clone(),
            url: call.request.url.clone(),
            effect: call.effect(),
            asked,
        }
    }

    /// Runs `job` with the URLs that the list's pages may have.
    fn with_route<T>(&self, job: impl FnOnce(Route) -> T) -> T {
        let open = self.target.operation().signature().free_in(&self.url);
        let is_free = self.target.service.catalog.withholds_no_read;
        let free_under = self.target.base().ok().filter(|_| is_free);
        job(Route { first: &self.url, open: &open, free_under })
    }
}

impl Pager {
    /// Takes the first page, and gives the URL of the one to read next.
    pub fn start(list: List, mut first: Response) -> (Result<Url, Unread>, Self) {
        let mut body = Body::read(&first.headers, first.body.clone());
        let text = body.text.as_deref().unwrap_or_default();
        let hints = PagingHints::read(&first.headers, text, list.asked > 1);
        let asked = Asked { url: &list.url, is_callers: true };
        let next = list.with_route(|route| hints.next(route.open, asked));
        let is_followed = next.is_some() && list.effect == Effect::Read;
        // `total` beside an array may be a price, so it counts only in a list that has pages.
        let total = if is_followed { hints.total() } else { hints.total_in_headers() };
        first.notes.extend(total.map(Note::TotalCount));

        let (texts, seen, notes) = (Vec::from_iter(body.text.take()), Vec::new(), Vec::new());
        let mut pager = Self { list, first, body, texts, seen, notes };
        let onward = match next {
            None => Err(Unread(Stop::End, None)),
            Some(_) if !is_followed => Err(Unread(Stop::Write, None)),
            Some(next) => {
                pager.seen.push(Route::identity(&pager.list.url));
                pager.onward(&next, &pager.list.url, &pager.first.url)
            }
        };
        (onward, pager)
    }

    /// Takes the page that was asked for at `url`, and gives the URL of the one to read next.
    pub fn add(&mut self, url: Url, mut page: Response) -> Result<Url, Unread> {
        let body = Body::read(&page.headers, take(&mut page.body));
        if page.status.as_u16() >= 400 {
            let label = format!("{} {}", self.list.target.operation().method, self.list.url.path());
            let why = describe_refusal(&label, page.status, body, &page.notes, Some(FAILURE_BYTES));
            return Err(Unread::failed(url, &why));
        }
        if !page.status.is_success() {
            return Err(Unread::failed(url, &head::status_line(page.status)));
        }
        let fits = |text| self.texts.first().is_some_and(|first| joinable(first, text));
        if !body.data.is_empty() && !body.text.as_deref().is_some_and(fits) {
            return Err(Unread::failed(url, "it is not of the same form as the first"));
        }
        let hints =
            PagingHints::read(&page.headers, body.text.as_deref().unwrap_or_default(), true);
        let asked = Asked { url: &url, is_callers: false };
        let next = self.list.with_route(|route| hints.next(route.open, asked));
        self.seen.push(Route::identity(&url));
        self.body.is_lossy |= body.is_lossy;
        self.notes.append(&mut page.notes);
        self.texts.extend(body.text.filter(|text| !text.is_empty()));
        self.onward(&next.ok_or(Unread(Stop::End, None))?, &url, &page.url)
    }

    pub fn read(&self) -> u32 {
        self.seen.len().max(1) as u32
    }

    pub fn bytes(&self) -> usize {
        self.texts.iter().map(String::len).sum()
    }

    /// The URL of the page after the one that was `asked` for and came from `answered`.
    fn onward(&self, next: &Next, asked: &Url, answered: &Url) -> Result<Url, Unread> {
        let url = self.list.with_route(|route| route.follow(next, asked, answered));
        let url = url.map_err(|why| Unread(Stop::CannotFollow(why), None))?;
        if self.seen.contains(&Route::identity(&url)) {
            Err(Unread(Stop::Loop, None))
        } else if self.read() >= self.list.asked {
            Err(Unread(Stop::Count, Some(url)))
        } else if self.texts.first().is_none_or(String::is_empty) {
            Err(Unread::failed(url, "the first has no text to join it to"))
        } else if self.bytes() >= MAX_TOTAL_BYTES {
            Err(Unread(Stop::Size(MAX_TOTAL_BYTES), Some(url)))
        } else {
            Ok(url)
        }
    }

    /// The first page's response, with the body of all.
    pub fn finish(self, Unread(stop, url): Unread) -> ApiResponse {
        let read = self.read();
        let Self { list, mut first, mut body, mut texts, notes, .. } = self;
        if stop != Stop::End || list.asked > 1 {
            let arguments = url.and_then(|url| list.with_route(|route| route.arguments(&url)));
            let arguments = arguments.filter(|text| text.len() <= MAX_ARGUMENT_BYTES);
            first.notes.push(Note::Pages(Pages {
                read,
                next_arguments: arguments.and_then(|text| serde_json::from_str(&text).ok()),
                asked: list.asked,
                stop,
                offers_pages: list.target.operation().signature().is_control(PAGES),
            }));
        }
        let mut remarks = Vec::new();
        body.text = if texts.len() > 1 { Some(join(&texts, &mut remarks)) } else { texts.pop() };
        if let Some(joined) = body.text.as_ref().filter(|_| texts.len() > 1) {
            body.data = Bytes::from(joined.clone());
            first.body = body.data.clone();
            first.headers.remove(CONTENT_LENGTH);
            // Without its charset, since the joined text is UTF-8 whatever the pages were.
            if let Some(media_type) = body.media_type.as_ref().and_then(|it| it.parse().ok()) {
                first.headers.insert(CONTENT_TYPE, media_type);
            }
        }
        for note in remarks.into_iter().map(Note::Other).chain(notes) {
            if !first.notes.contains(&note) {
                first.notes.push(note);
            }
        }
        ApiResponse::from(first).with_decoding(body)
    }
}
