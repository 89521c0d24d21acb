//! `_pages`: reads on from a first page, and tells what remains.

use url::Url;

use super::{Exchange, MAX_PAGES, Page};
use crate::{
    reply::{
        excerpt, head,
        paging::{Asked, Identity, Next, Route, Signs, join, joinable},
    },
    upstream::Deadline,
};

/// No further page is asked for once those of a call have this many bytes.
const MAX_TOTAL_BYTES: usize = 32 << 20;
/// The most that a note quotes of a later page's failure.
const FAILURE_BYTES: usize = 600;
/// Arguments longer than this are not worth their place in a note.
const MAX_ARGUMENT_BYTES: usize = 2000;

/// Why no further page was read. A URL is that of the first page left unread.
enum Stop {
    End,
    Count(Url),
    Size(Url),
    Failure(Url, String),
    Loop,
    NoWay(String),
}

/// The pages read so far.
struct Walk<'a> {
    route: Route<'a>,
    asked: Url,
    seen: Vec<Identity>,
    texts: Vec<String>,
    /// What is to be said of the later pages.
    notes: Vec<String>,
    is_lossy: bool,
}

impl Walk<'_> {
    /// The URL of the page after the one that came from `answered`.
    fn onward(&self, next: Option<Next>, answered: &Url) -> Result<Url, Stop> {
        let next = next.ok_or(Stop::End)?;
        let url = self.route.follow(&next, &self.asked, answered).map_err(Stop::NoWay)?;
        if self.seen.contains(&Route::identity(&url)) { Err(Stop::Loop) } else { Ok(url) }
    }
}

impl Exchange<'_> {
    /// Joins the further pages that were asked for into `first`. Tells whether a note points on.
    pub(super) async fn read_on(
        &self,
        first: &mut Page,
        deadline: Deadline,
        notes: &mut Vec<String>,
    ) -> bool {
        let is_asked = self.pages > 1;
        if is_asked && !self.is_read() {
            notes.push("`_pages` was not applied: only reads are repeated.".to_owned());
        }
        let signs = signs(first, is_asked);
        let asked = Asked { url: &self.request.url, is_callers: true };
        let next = signs.next(self.query_parameters, asked);
        // A search by POST has pages too, and `_fields` may have left out the member that says so.
        if !self.is_read() && next.is_some() && !self.fields.is_empty() {
            notes.push("More pages remain. The reply without `_fields` tells how to go on.".into());
        }
        let next = next.filter(|_| self.is_read());
        // `total` beside an array may be a price, so it counts only in a list that has pages.
        let total = signs.total_in_headers().or(next.as_ref().and_then(|_| signs.total()));
        notes.extend(total.map(|total| format!("Total count: {total}.")));
        if next.is_none() {
            if is_asked && self.is_read() {
                notes.push("Read 1 page. It names no next one.".to_owned());
                self.report_progress(1);
            }
            return false;
        }

        let mut walk = Walk {
            route: Route {
                first: &self.request.url,
                open: self.query_parameters,
                free_under: self.free_under,
            },
            asked: self.request.url.clone(),
            seen: vec![Route::identity(&self.request.url)],
            texts: Vec::from_iter(first.body.text.take()),
            notes: Vec::new(),
            is_lossy: first.body.is_lossy,
        };
        let onward = walk.onward(next, &first.url);
        let stop = self.walk(&mut walk, onward, deadline).await;
        notes.push(self.note(&walk, &stop));
        first.body.text = match walk.texts.len() {
            0 | 1 => walk.texts.pop(),
            _ => Some(join(&walk.texts, notes)),
        };
        for note in walk.notes {
            if !notes.contains(&note) {
                notes.push(note);
            }
        }
        first.body.is_lossy = walk.is_lossy;

        matches!(stop, Stop::Count(_) | Stop::Size(_) | Stop::Failure(..))
    }

    async fn walk(
        &self,
        walk: &mut Walk<'_>,
        mut onward: Result<Url, Stop>,
        deadline: Deadline,
    ) -> Stop {
        loop {
            self.report_progress(walk.seen.len());
            let url = match onward {
                Ok(url) => url,
                Err(stop) => return stop,
            };
            if walk.seen.len() >= self.pages.min(MAX_PAGES) as usize {
                return Stop::Count(url);
            }
            let Some(first) = walk.texts.first().filter(|text| !text.is_empty()) else {
                return Stop::Failure(url, "the first has no text to join it to".to_owned());
            };
            if walk.texts.iter().map(String::len).sum::<usize>() >= MAX_TOTAL_BYTES {
                return Stop::Size(url);
            }
            let page = match self.further_page(&url, first, deadline).await {
                Ok(page) => page,
                Err(why) => return Stop::Failure(url, why),
            };
            walk.seen.push(Route::identity(&url));
            let asked = Asked { url: &url, is_callers: false };
            let next = signs(&page, true).next(self.query_parameters, asked);
            walk.asked = url;
            onward = walk.onward(next, &page.url);
            walk.is_lossy |= page.body.is_lossy;
            walk.notes.extend(page.notes);
            walk.texts.extend(page.body.text.filter(|text| !text.is_empty()));
        }
    }

    async fn further_page(
        &self,
        url: &Url,
        first: &str,
        deadline: Deadline,
    ) -> Result<Page, String> {
        let fetched = self.fetch(url.clone(), deadline, Some(FAILURE_BYTES)).await;
        let page = fetched.map_err(|failure| excerpt(&failure.message, 2 * FAILURE_BYTES))?;
        match &page.body.text {
            _ if !page.status.is_success() => Err(head::status_line(page.status)),
            _ if page.body.data.is_empty() => Ok(page),
            Some(text) if joinable(first, text) => Ok(page),
            _ => Err("it is not of the same form as the first".to_owned()),
        }
    }

    fn report_progress(&self, read: usize) {
        if let Some(listener) = self.context.progress.as_ref().filter(|_| self.pages > 1) {
            listener(read as u32, self.pages);
        }
    }

    fn note(&self, walk: &Walk, stop: &Stop) -> String {
        let read = walk.seen.len();
        let count = match read {
            _ if self.pages <= 1 => String::new(),
            1 => "Read 1 page. ".to_owned(),
            _ => format!("Read {read} pages. "),
        };
        let how = |url| self.how_to_go_on(&walk.route, url, matches!(stop, Stop::Count(_)));
        let rest = match stop {
            Stop::End => "The last names no next one.".to_owned(),
            Stop::Count(url) => format!("More pages remain.{}", how(url)),
            Stop::Size(url) => {
                let limit = MAX_TOTAL_BYTES >> 20;
                format!("More pages remain, past the {limit} MiB that one call reads.{}", how(url))
            }
            Stop::Failure(url, why) => {
                format!("The result is incomplete: page {} failed ({why}).{}", read + 1, how(url))
            }
            Stop::Loop => "The page named as the next was already read.".to_owned(),
            Stop::NoWay(why) => format!("More pages remain, which `_pages` cannot follow: {why}"),
        };
        count + &rest
    }

    fn how_to_go_on(&self, route: &Route, url: &Url, wants_more_pages: bool) -> String {
        let arguments = route.arguments(url).filter(|text| text.len() <= MAX_ARGUMENT_BYTES);
        let next = arguments.map(|arguments| format!(" For the next, add {arguments}."));
        let several = match self.pages {
            _ if !self.argument_names.pages || !wants_more_pages => "",
            0 | 1 => " `_pages: N` reads and joins N pages.",
            _ if next.is_none() => " A larger `_pages` reads more.",
            _ => "",
        };
        next.unwrap_or_default() + several
    }
}

fn signs(page: &Page, expects_list: bool) -> Signs<'_> {
    Signs::read(&page.headers, page.body.text.as_deref().unwrap_or_default(), expects_list)
}
