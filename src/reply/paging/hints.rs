//! Reads what a page says of its list: how long it is, and where the next page is.
//!
//! Names are compared as [`plain`] writes them.

use std::borrow::Cow;

use http::HeaderMap;

use super::Asked;
use crate::reply::{
    header,
    json::{
        Json,
        envelope::{Entry, Envelope, plain, plain_chars},
    },
};

const URL_NAMES: [&str; 11] = [
    "next",
    "nexturl",
    "nexturi",
    "nextlink",
    "nexthref",
    "odatanextlink",
    "nextpage",
    "nextpageurl",
    "nextpageuri",
    "nextpagelink",
    "nextrecordsurl",
];
/// Members that hold a token for the next page, whatever the parameter for it is called.
const TOKEN_NAMES: [&str; 9] = [
    "next",
    "aftercursor",
    "nextcursor",
    "nexttoken",
    "nextpage",
    "nextpagetoken",
    "nextpagecursor",
    "endcursor",
    "continuationtoken",
];
/// Parameters that take a token, likeliest first. A member of the same name holds one.
pub(super) const TOKEN_PARAMETERS: [&str; 17] = [
    "cursor",
    "pagetoken",
    "pagecursor",
    "nexttoken",
    "nextpagetoken",
    "paginationtoken",
    "continuationtoken",
    "continuation",
    "continue",
    "after",
    "pageafter",
    "startingafter",
    "startcursor",
    "skiptoken",
    "marker",
    "bookmark",
    "scrollid",
];
/// Parameters that take the id of the last item read.
const LAST_ID_PARAMETERS: [&str; 3] = ["startingafter", "afterid", "after"];
const MORE_NAMES: [&str; 5] = ["hasmore", "hasnext", "hasnextpage", "more", "istruncated"];
const LAST_NAMES: [&str; 3] = ["last", "islast", "islastpage"];
const TOTAL_HEADERS: [&str; 4] = ["x-total-count", "x-total", "x-wp-total", "total-count"];
const TOTAL_NAMES: [&str; 7] = [
    "total",
    "totalcount",
    "totalitems",
    "totalresults",
    "totalsize",
    "totalelements",
    "odatacount",
];

/// Where a list goes on.
pub(crate) enum Next {
    /// At this URL, which may be relative.
    Url(String),
    /// At the same URL, with this value for a query parameter.
    Token { parameter: String, value: String },
    /// At a value of this query parameter that only the API's documentation can tell.
    Unnumbered(String),
    /// There is more, but the page does not say how to get it.
    Unknown,
}

/// The parts of a page that may speak of other pages.
pub(crate) struct PagingHints<'a> {
    headers: &'a HeaderMap,
    body: Json<'a>,
    envelope: Envelope<'a>,
    expects_list: bool,
}

impl<'a> PagingHints<'a> {
    /// Unless the caller `expects_list`, a body counts only if it holds an array: a lone record's
    /// `next` or `total` is its own data.
    pub fn read(headers: &'a HeaderMap, text: &'a str, expects_list: bool) -> Self {
        let body = Json(text.trim_ascii_start());
        let mut envelope = Envelope::of(body);
        if !expects_list && envelope.arrays().next().is_none() {
            envelope.entries.clear();
        }
        Self { headers, body, envelope, expects_list }
    }

    /// The length of the whole list, if a header gives it.
    pub fn total_in_headers(&self) -> Option<u64> {
        self.header(&TOTAL_HEADERS)
    }

    /// The length of the whole list, if a header or the body gives it.
    pub fn total(&self) -> Option<u64> {
        self.total_in_headers().or_else(|| self.number(&TOTAL_NAMES))
    }

    /// The number of items on this page.
    pub(super) fn length(&self) -> Option<u64> {
        let list = if self.body.is_array() { self.body } else { self.envelope.list()?.value };
        Some(list.items().count() as u64)
    }

    pub(super) fn header(&self, names: &[&str]) -> Option<u64> {
        names.iter().find_map(|name| header::value(self.headers, name)?.parse().ok())
    }

    pub(super) fn number(&self, names: &'static [&str]) -> Option<u64> {
        self.named(names).find_map(|entry| entry.value.string_or_number()?.parse().ok())
    }

    /// `parameters` are the query parameters that a token may go to.
    pub fn next(&self, parameters: &[String], asked: Asked) -> Option<Next> {
        if let Some(url) = header::link(self.headers, "next") {
            return Some(Next::Url(url));
        }
        let says = |names, word| self.named(names).any(|entry| entry.value.0 == word);
        let has_more = says(&MORE_NAMES, "true") || says(&LAST_NAMES, "false");
        if !has_more && (says(&MORE_NAMES, "false") || says(&LAST_NAMES, "true")) {
            return None;
        }
        let parameters = Parameters(parameters);
        self.url()
            .or_else(|| self.token(parameters))
            .or_else(|| self.token_in_headers(parameters))
            .or_else(|| has_more.then(|| self.last_id(parameters)).flatten())
            .or_else(|| {
                self.next_number(parameters, asked, has_more)
                    .filter(|_| has_more || !self.marks_end())
            })
            .or_else(|| (has_more || self.has_stray_token()).then_some(Next::Unknown))
    }

    /// An empty `next` outweighs counts, which may include items that the caller cannot see.
    fn marks_end(&self) -> bool {
        let mut nexts = self.named(&URL_NAMES).chain(self.named(&TOKEN_NAMES));
        nexts.any(|entry| token_value(entry.value).is_none())
    }

    fn named(&self, names: &'static [&str]) -> impl Iterator<Item = &Entry<'a>> {
        self.envelope.entries.iter().filter(|entry| names.contains(&entry.name.as_str()))
    }

    fn url(&self) -> Option<Next> {
        let mut candidates =
            self.envelope.entries.iter().filter_map(|entry| match entry.name.as_str() {
                "href" | "url" | "uri" | "link" if is_in_next(entry) => entry.value.string(),
                "links" => {
                    let mut links = entry.value.items();
                    let next = links.find(|link| link.get("rel") == Some(Json("\"next\"")))?;
                    next.get("href")?.string()
                }
                name if URL_NAMES.contains(&name) => entry.value.string(),
                _ => None,
            });
        candidates.find(|text| is_url(text)).map(|url| Next::Url(url.into_owned()))
    }

    /// The best match of a member and a parameter, by rules in falling order of certainty.
    fn token(&self, parameters: Parameters) -> Option<Next> {
        let entries = &self.envelope.entries;
        let by = |rule: fn(&Entry, Parameters) -> Option<String>| {
            entries.iter().find_map(|entry| {
                let value = token_value(entry.value)?.into_owned();
                Some(Next::Token { parameter: rule(entry, parameters)?, value })
            })
        };
        // Beside a member for the next page, even an empty one, `cursor` echoes the request.
        let names_next = entries.iter().any(|entry| entry.name.starts_with("next"));
        by(named_after_parameter)
            .or_else(|| by(known_token))
            .or_else(|| by(page_or_offset))
            .or_else(|| if names_next { None } else { by(same_name) })
    }

    /// Such as `X-Next-Page: 2` or `x-ms-continuationtoken`.
    fn token_in_headers(&self, parameters: Parameters) -> Option<Next> {
        self.headers.iter().find_map(|(name, value)| {
            let name = name.as_str();
            let name = name.strip_prefix("x-").unwrap_or(name);
            let name = name.strip_prefix("ms-").unwrap_or(name);
            if !name.starts_with("next-") && !name.starts_with("continuation") {
                return None;
            }
            let value = value.to_str().ok().filter(|value| !value.is_empty())?.to_owned();
            let name = plain(name);
            let is_token = name != "nextpage" && TOKEN_NAMES.contains(&name.as_str());
            let parameter = parameters
                .find(&[name.trim_start_matches("next"), &name])
                .or_else(|| parameters.find(&TOKEN_PARAMETERS).filter(|_| is_token));
            match parameter {
                Some(parameter) => Some(Next::Token { parameter, value }),
                None => is_token.then_some(Next::Unknown),
            }
        })
    }

    fn last_id(&self, parameters: Parameters) -> Option<Next> {
        let parameter = parameters.find(&LAST_ID_PARAMETERS)?;
        let id = self.envelope.list()?.value.items().last()?.get("id")?;
        Some(Next::Token { parameter, value: id.string_or_number()?.into_owned() })
    }

    /// Whether there is a token that no parameter takes.
    fn has_stray_token(&self) -> bool {
        self.named(&TOKEN_NAMES).any(|entry| {
            let is_sure = match entry.name.as_str() {
                // A last page has one too.
                "endcursor" | "aftercursor" => false,
                // A record may have a `next` of its own.
                "next" => self.expects_list,
                _ => true,
            };
            is_sure && token_value(entry.value).is_some()
        })
    }
}

#[derive(Clone, Copy)]
pub(super) struct Parameters<'a>(&'a [String]);

impl Parameters<'_> {
    /// The wire name of the first of `names` that is declared.
    pub(super) fn find(self, names: &[&str]) -> Option<String> {
        let mut names = names.iter().filter(|name| !name.is_empty());
        names
            .find_map(|name| self.0.iter().find(|wire| plain_chars(wire).eq(name.chars())))
            .cloned()
    }
}

/// `nextPageToken` for `pageToken` or for itself; `paging.next.after` for `after`.
fn named_after_parameter(entry: &Entry, parameters: Parameters) -> Option<String> {
    match entry.name.strip_prefix("next") {
        Some(stem) => parameters.find(&[stem, &entry.name, stem.trim_start_matches("page")]),
        None if is_in_next(entry) && !is_page_size(entry) => parameters.find(&[&entry.name]),
        None => None,
    }
}

/// `endCursor` for `after`.
fn known_token(entry: &Entry, parameters: Parameters) -> Option<String> {
    TOKEN_NAMES.contains(&entry.name.as_str()).then(|| parameters.find(&TOKEN_PARAMETERS))?
}

/// A number in `next` is a page. One in `offset` is this page's own, but other text is a token.
fn page_or_offset(entry: &Entry, parameters: Parameters) -> Option<String> {
    let is_number = entry.value.string_or_number()?.parse::<u64>().is_ok();
    match entry.name.as_str() {
        "next" | "nextpage" if is_number => parameters.find(&["page", "pagenumber"]),
        "offset" if !is_number => parameters.find(&["offset"]),
        _ => None,
    }
}

/// `continue` for `continue`.
fn same_name(entry: &Entry, parameters: Parameters) -> Option<String> {
    let is_token = TOKEN_PARAMETERS.contains(&entry.name.as_str());
    (is_token && !entry.parent.starts_with("prev")).then(|| parameters.find(&[&entry.name]))?
}

fn is_in_next(entry: &Entry) -> bool {
    matches!(entry.parent.as_str(), "next" | "nextpage")
}

fn is_page_size(entry: &Entry) -> bool {
    matches!(entry.name.as_str(), "limit" | "perpage" | "size" | "pagesize" | "count")
}

/// A token in base64 may begin with a slash, but it has no `?`, and a path has no `=` or `+`.
fn is_url(text: &str) -> bool {
    text.starts_with("http://")
        || text.starts_with("https://")
        || text.contains('?')
        || (text.starts_with('/') && !text.contains(['=', '+']))
}

/// APIs mark the end with `null`, an empty string, 0 or -1.
fn token_value(value: Json<'_>) -> Option<Cow<'_, str>> {
    value.string_or_number().filter(|text| !matches!(&**text, "" | "0" | "-1"))
}
