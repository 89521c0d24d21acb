//! Finds the next page as a route's `paging` says.

use serde_json::Value;

use super::{
    asked::Asked,
    input::Input,
    page::{Page, is_blank, lookup},
    pointers,
    step::{Basis, Next, Step, doubt},
};
use crate::{
    catalog::Paging,
    reply::{json::Json, note::Stop},
};

/// `None` for an operation that lacks the argument, or has it pinned.
pub(super) fn next(paging: &Paging, page: &Page, asked: &Asked) -> Option<Next> {
    let input = asked.list.routed();
    if input.is_none() && paging.input().is_some() {
        return None;
    }
    let is_first = asked.basis.is_none();
    let has_other = |path| lookup(page.body, path).is_some_and(|it| !is_blank(it));
    if is_first
        && let Some(path) = page.path.as_deref().filter(|_| page.list.is_none())
        && (page.has_array || page.has_error() || has_other(path))
    {
        return Some(doubt("the reply has no array at the route's `items`"));
    }
    let Some(path) = &paging.next else { return Some(count_on(paging, page, asked, input?)) };
    let goes_on =
        || pointers::says_more(page, asked) || matches!(pointers::next(page, asked), Some(Ok(_)));
    Some(match (value(page, path).filter(|next| !is_blank(Json(next))), input) {
        (None, _) if page.body.0.is_empty() && page.is_partial || is_first && goes_on() => {
            doubt("nothing is at the route's `next`")
        }
        (None, _) => Err(Stop::End),
        (Some(token), Some(input)) => Step::by_value(&asked.list, input, token, Basis::Token),
        (Some(link), None) => match Json(&link).string() {
            Some(link) => pointers::follow(page, asked, &link),
            None => doubt("the route's `next` holds no URL, and it has no `argument`"),
        },
    })
}

fn count_on(paging: &Paging, page: &Page, asked: &Asked, input: &Input) -> Next {
    let Some(length) = page.length() else { return doubt("the items cannot be counted") };
    let start = asked.start(input).unwrap_or(paging.offset.is_none().into());
    let at = asked.number(input).unwrap_or(start);
    let next = at.saturating_add(if paging.offset.is_some() { length } else { 1 });
    let read = paging.offset.as_ref().map(|_| next.saturating_sub(start)).or(asked.read);
    match asked.total.zip(read) {
        Some((total, read)) if read >= total => Err(Stop::End),
        Some(_) if length == 0 => doubt("a page is empty before the total"),
        Some(_) => Step::by_value(&asked.list, input, next, Basis::Count),
        None if length == 0 => Err(Stop::End),
        None => Step::by_value(&asked.list, input, next, Basis::FullPage),
    }
}

pub(super) fn total(paging: &Paging, page: &Page) -> Option<u64> {
    Json(&value(page, paging.total.as_ref()?)?).string_or_number()?.parse().ok()
}

/// The JSON at a path, or that of `header:NAME`.
fn value(page: &Page, path: &str) -> Option<String> {
    match path.strip_prefix("header:") {
        Some(name) => Some(Value::from(page.headers.get(name)?.to_str().ok()?).to_string()),
        None => Some(lookup(page.body, path)?.0.to_owned()),
    }
}
