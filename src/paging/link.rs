//! Decides where a link to a next page may lead.
//!
//! A reply is outside text, and a stranger may have written its `next` member. So where a filter or
//! a pin keeps anything from the model, all that a reply may change is the query: every page goes
//! to the first request's path, with that request's fixed parameters. No page leaves the origin.

use std::{borrow::Cow, collections::HashSet};

use percent_encoding::percent_decode_str;
use serde_json::{Map, Value};
use url::{Url, form_urlencoded};

use super::list::List;
use crate::{api::is_read, base::mark::MASK, reply::excerpt};

/// The HTTP client cannot hold a longer URL.
pub(super) const MAX_BYTES: usize = 65_000;

/// One `name=value` of a query.
struct Pair<'a> {
    written: &'a str,
    name: Cow<'a, str>,
    value: Cow<'a, str>,
}

/// Where the link of a page leads that came from `answered`, or why it is not followed.
///
/// Its path may be an alias that ends alike, as when an API answers `/repos/a/b/issues` with a link
/// to `/repositories/7/issues?page=2`.
pub(super) fn follow(list: &List, reference: &str, answered: &Url) -> Result<Url, String> {
    let refusal = |why: &str| Err(format!("its link {why}: {}", excerpt(reference, 300)));
    if reference.len() > MAX_BYTES {
        return Err(format!("its link is over the limit of {MAX_BYTES} bytes"));
    }
    let (first, is_safe) = (&list.first.url, is_read(&list.first.method));
    let Ok(link) = answered.join(reference) else { return refusal("is no URL") };
    let base = list.base.as_ref().filter(|_| is_safe && list.catalog.exposes_all_reads);
    let rest = base.and_then(|base| link.path().strip_prefix(base.path().trim_end_matches('/')));
    let is_free = rest.is_some_and(|rest| rest.starts_with('/'));
    let ends_alike = [first, answered].map(last_segment).contains(&last_segment(&link));
    if link.origin() != first.origin() {
        return refusal("leads to another origin");
    } else if !(is_free || ends_alike && (link.query().is_some() || link.path() == first.path())) {
        return refusal("leads to another path");
    }
    let open = list.operation().signature().free_in(first);
    let open: HashSet<_> = open.iter().map(String::as_str).collect();
    let query = with_fixed(first, &open, unmasked(first, &open, &link)?);
    let mut url = first.clone();
    url.set_path(if is_free { link.path() } else { first.path() });
    url.set_query(Some(query.as_str()).filter(|query| !query.is_empty()));
    // On a method such as POST, another parameter could turn a read into a write, as `_method` does.
    let sent: HashSet<_> = pairs(first).map(|pair| pair.name).collect();
    let is_new =
        |pair: &Pair| !is_safe && !open.contains(&*pair.name) && !sent.contains(&pair.name);
    if let Some(pair) = pairs(&url).find(is_new) {
        return Err(format!("its link sets `{}`, which is not declared", excerpt(&pair.name, 100)));
    }
    Ok(url)
}

/// The arguments that turn the first request's URL into `url`. `None` if arguments cannot.
pub(super) fn arguments(list: &List, url: &Url) -> Option<Map<String, Value>> {
    let before: HashSet<_> = list.first.url.query_pairs().collect();
    let open = list.operation().signature().free_in(&list.first.url);
    let mut changed = Map::new();
    for (name, value) in url.query_pairs().filter(|pair| !before.contains(pair)) {
        let is_argument = open.iter().any(|open| *open == name);
        if !is_argument || changed.insert(list.query_argument(&name), value.into()).is_some() {
            return None;
        }
    }
    (last_segment(url) == last_segment(&list.first.url)).then_some(changed)
}

/// The link's query, which has been searched for secrets. An argument that held one gets its
/// value back. A credential is left out, since each request is signed anew.
fn unmasked<'a>(
    first: &'a Url,
    open: &HashSet<&str>,
    link: &'a Url,
) -> Result<Vec<Pair<'a>>, String> {
    let masked = pairs(link).filter(|pair| pair.value.contains(MASK));
    let masked: HashSet<_> = masked.map(|pair| pair.name).collect();
    let is_lost =
        |name: &&&str| masked.contains(**name) && pairs(first).all(|it| it.name != **name);
    if let Some(name) = open.iter().find(is_lost) {
        return Err(format!("its link has a secret in `{name}`"));
    }
    let kept = pairs(link).filter(|pair| !masked.contains(&pair.name));
    Ok(kept.chain(pairs(first).filter(|pair| masked.contains(&pair.name))).collect())
}

/// A query of the first request's fixed parameters, and of those proposed that override none.
fn with_fixed(first: &Url, open: &HashSet<&str>, mut proposed: Vec<Pair>) -> String {
    let is_open = |name: &str| open.contains(name) || open.contains(stem(name));
    let fixed: Vec<Pair> = pairs(first).filter(|pair| !is_open(&pair.name)).collect();
    // Many servers read `Org` and `org[]` as `org`.
    let folded = |name: &str| stem(name).to_ascii_lowercase();
    let taken: HashSet<_> = fixed.iter().map(|pair| folded(&pair.name)).collect();
    proposed.retain(|pair| open.contains(&*pair.name) || !taken.contains(&folded(&pair.name)));
    // Some servers also split pairs at `;`.
    let proposed = proposed.iter().map(|pair| pair.written.replace(';', "%3B"));
    fixed.iter().map(|pair| pair.written.to_owned()).chain(proposed).collect::<Vec<_>>().join("&")
}

fn pairs(url: &Url) -> impl Iterator<Item = Pair<'_>> {
    url.query().unwrap_or_default().split('&').filter_map(|written| {
        let (name, value) = form_urlencoded::parse(written.as_bytes()).next()?;
        Some(Pair { written, name, value })
    })
}

/// `page` for `page[size]`.
fn stem(name: &str) -> &str {
    name.split_once('[').map_or(name, |(stem, _)| stem)
}

/// Without an extension, since `/calls` and `/calls.json` are one list.
fn last_segment(url: &Url) -> String {
    let last = url.path().rsplit('/').find(|segment| !segment.is_empty()).unwrap_or_default();
    percent_decode_str(last).decode_utf8_lossy().trim_end_matches(".json").to_lowercase()
}
