//! Goes from each page of a list to the next, and never to one that was read.

use std::hash::{DefaultHasher, Hash, Hasher};

use super::{
    asked::Asked,
    configured, counts,
    page::Page,
    pointers,
    step::{Basis, Next, Step, doubt},
};
use crate::{
    reply::{
        json::Json,
        note::{Offset, Stop},
    },
    request::Request,
};

const REPEATED: &str = "the API gave or named a page that was already read";
const OVERLAPS: &str = "the next page repeats items that were read, so the API may count from 1 or \
                        hide some, or the list has changed";

/// The number of pages read. Hashes of their requests, of the lists read, and of the last one's items.
#[derive(Default)]
pub(super) struct Walk {
    pub pages: u32,
    requests: Vec<u64>,
    lists: Vec<u64>,
    items: Vec<u64>,
}

impl Walk {
    /// Why a page cannot follow those that were read. Only pages that the API links to may be alike.
    pub fn repeats(&self, page: &Page, basis: Basis) -> Option<&'static str> {
        let items = || page.list.into_iter().flat_map(Json::items).map(|item| hash(item.0));
        let first = items().next();
        let from = self.items.iter().rposition(|item| Some(*item) == first);
        let overlaps = |from| self.items.iter().skip(from).zip(items()).all(|(a, b)| *a == b);
        match basis {
            Basis::Link => None,
            _ if fingerprint(page).is_some_and(|it| self.lists.contains(&it)) => Some(REPEATED),
            Basis::Token => None,
            _ => from.is_some_and(overlaps).then_some(OVERLAPS),
        }
    }

    /// Counts a page, and says where the list goes on.
    pub fn advance(&mut self, page: &Page, asked: &mut Asked, is_list: bool) -> Next {
        let paging = asked.list.operation().paging();
        let total = paging.map_or_else(|| page.total(), |it| configured::total(it, page));
        asked.total = total.or(asked.total);
        asked.read = asked.read.zip(page.length()).map(|(before, length)| before + length);
        let next = (paging.and_then(|paging| configured::next(paging, page, asked)))
            .or_else(|| pointers::next(page, asked))
            .unwrap_or_else(|| if is_list { counts::next(page, asked) } else { Err(Stop::End) });
        if asked.list.asked > Some(1) {
            // Scalars may well repeat, unless the page is short, as when the API hides some items.
            let is_short = page.length() < counts::size(page, asked).max(asked.limit());
            let items = page.list.into_iter().flat_map(Json::items);
            self.items =
                items.filter(|it| is_short || it.is_object()).map(|it| hash(it.0)).collect();
            self.lists.extend(fingerprint(page));
        }
        asked.longest = asked.longest.max(page.length());
        self.pages += 1;
        self.requests.extend(next.is_ok().then(|| identity(asked.request())));
        match self.reject_loop(next, page) {
            // Searches stop linking on at their limit of results.
            Err(Stop::End) if page.has_more().is_none() && lacks_items(asked) => {
                counts::falls_short(asked)
            }
            next => next,
        }
    }

    fn reject_loop(&self, next: Next, page: &Page) -> Next {
        let (identity, step) = next.map(|step| (identity(&step.request), step))?;
        // Some APIs end with an empty page that names itself.
        let is_idle = page.length() == Some(0) && page.has_more().is_none();
        if is_idle && step.basis != Basis::Count && self.requests.last() == Some(&identity) {
            return Err(Stop::End);
        }
        if self.requests.contains(&identity) { doubt(REPEATED) } else { Ok(step) }
    }
}

/// Only a known input shows that the call began at the start.
fn lacks_items(asked: &Asked) -> bool {
    asked.read.is_some() && asked.read < asked.total && asked.list.positions().next().is_some()
}

/// The offset of a page's first item, if the list goes on by counting offsets.
pub(super) fn offset(page: &Page, asked: &Asked, step: &Step) -> Option<Offset> {
    let input = match asked.list.operation().paging() {
        _ if matches!(step.basis, Basis::Link | Basis::Token) => None,
        Some(paging) => asked.list.routed().filter(|_| paging.offset.is_some()),
        None => asked.offset(),
    }?;
    let next: u64 = input.value(&step.request)?.parse().ok()?;
    let first = asked.number(input).or(asked.start(input)).unwrap_or(0);
    let list = page.path.clone().filter(|_| next.checked_sub(first) >= page.length())?;
    Some(Offset { list, argument: asked.list.argument(input), first })
}

/// What two pages with the same content have in common. An empty one has nothing.
fn fingerprint(page: &Page) -> Option<u64> {
    let content = page.list.unwrap_or(page.body);
    (page.length() != Some(0) && !content.0.is_empty()).then(|| hash(content.0))
}

/// What two requests for one page have in common, however each query is written.
fn identity(request: &Request) -> u64 {
    let query = request.url.query_pairs().map(hash).fold(0, u64::wrapping_add);
    hash((request.url.path(), query, &request.body))
}

fn hash(value: impl Hash) -> u64 {
    let mut hasher = DefaultHasher::new();
    value.hash(&mut hasher);
    hasher.finish()
}
