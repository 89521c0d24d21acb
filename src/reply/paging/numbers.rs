//! Works out the next page of a list that is paged by an offset or a page number.

use url::Url;

use super::{
    Next,
    hints::{PagingHints, Parameters, TOKEN_PARAMETERS},
};
use crate::reply::json::envelope::plain;

/// Offsets that count from 0 in every API, so that a request without one is at 0.
const OFFSETS_FROM_ZERO: [&str; 3] = ["offset", "startat", "skip"];
const OFFSETS: [&str; 5] = ["offset", "startat", "skip", "start", "startindex"];
const PAGES: [&str; 5] = ["page", "currentpage", "pagenumber", "pageno", "number"];
const PAGE_PARAMETERS: [&str; 4] = ["page", "pagenumber", "pageno", "currentpage"];
const PAGE_COUNTS: [&str; 5] = ["totalpages", "pages", "lastpage", "pagecount", "nbpages"];
const PAGE_SIZES: [&str; 4] = ["perpage", "pagesize", "limit", "size"];

/// Whether a member tells where its page lies in the list.
pub(super) fn is_position(name: &str) -> bool {
    OFFSETS.contains(&name) || PAGES.contains(&name)
}

/// The request that a page answers.
#[derive(Clone, Copy)]
pub(crate) struct Asked<'a> {
    pub url: &'a Url,
    /// Whether the caller made it, as opposed to `_pages`.
    pub is_callers: bool,
}

impl Asked<'_> {
    fn number(self, name: &str) -> Option<u64> {
        self.url.query_pairs().find(|(given, _)| given == name)?.1.parse().ok()
    }

    /// Whether it asks for the beginning of the list.
    fn is_start(self) -> bool {
        let skips = |name: &str| is_position(name) || TOKEN_PARAMETERS.contains(&name);
        self.is_callers && !self.url.query_pairs().any(|(name, _)| skips(&plain(&name)))
    }
}

impl PagingHints<'_> {
    /// The number after this page's, where the counts or `has_more` show that it is not the last.
    pub(super) fn next_number(
        &self,
        parameters: Parameters,
        asked: Asked,
        has_more: bool,
    ) -> Option<Next> {
        let by_offset = parameters.find(&OFFSETS).and_then(|parameter| {
            let value = self.next_offset(&parameter, asked, has_more)?.to_string();
            Some(Next::Token { parameter, value })
        });
        by_offset.or_else(|| self.next_page(parameters.find(&PAGE_PARAMETERS)?, asked, has_more))
    }

    fn next_offset(&self, parameter: &str, asked: Asked, has_more: bool) -> Option<u64> {
        let total = self.total().or(has_more.then_some(u64::MAX))?;
        let offset = self.number(&OFFSETS).or_else(|| {
            let given = asked.number(parameter).or(asked.is_start().then_some(0));
            given.filter(|_| OFFSETS_FROM_ZERO.contains(&plain(parameter).as_str()))
        })?;
        // SCIM's `startIndex` counts from 1.
        let first = u64::from(plain(parameter) == "startindex" && offset > 0);
        let next = offset.checked_add(self.length().filter(|length| *length > 0)?)?;
        (has_more || next - first < total).then_some(next)
    }

    fn next_page(&self, parameter: String, asked: Asked, has_more: bool) -> Option<Next> {
        let count =
            self.number(&PAGE_COUNTS).or(self.header(&["x-total-pages", "x-wp-totalpages"]));
        let by_total = || Some(self.total()?.div_ceil(self.number(&PAGE_SIZES)?.max(1)));
        let count = count.or_else(by_total);
        let given = asked.number(&parameter);
        let Some(page) = self.number(&PAGES).or(self.header(&["x-page"])).or(given) else {
            // Some APIs count pages from 0 and others from 1, so the second has no known number.
            let is_partial = || Some(self.total()? > self.length()?);
            let goes_on =
                has_more || asked.is_start() && (count > Some(1) || is_partial() == Some(true));
            return goes_on.then_some(Next::Unnumbered(parameter));
        };
        let goes_on = (has_more || count > Some(page.max(1))) && self.length() != Some(0);
        let value = page.checked_add(1)?.to_string();
        goes_on.then_some(Next::Token { parameter, value })
    }
}
