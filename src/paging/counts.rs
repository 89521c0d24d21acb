//! Judges a page that points nowhere: by its counts, its length and the operation's inputs.

use super::{
    asked::Asked,
    input::Input,
    names,
    page::{Page, is_blank},
    pointers,
    step::{Basis, Next, Step, cannot_follow, doubt},
};
use crate::reply::note::Stop;

const NO_INPUT: &str = "the reply does not say which argument gets them";

/// The offset or the page number by which a list goes on.
struct Counter<'a> {
    input: &'a Input,
    /// Its value for the next page.
    next: u64,
    /// How many items end with this page, at least.
    read: Option<u64>,
}

/// An error if the reply is not where the request asked it to be.
type Found<'a> = Result<Option<Counter<'a>>, Stop>;

pub(super) fn next(page: &Page, asked: &Asked) -> Next {
    let has_more = pointers::says_more(page, asked);
    let was_pointed_to = matches!(asked.basis, Some(Basis::Link | Basis::Token));
    if !has_more && (pointers::marks_end(page) || was_pointed_to && !page.is_partial) {
        return Err(Stop::End);
    } else if !has_more && page.is_partial {
        return doubt("the reply is too long or malformed, so it was not searched for a next page");
    }
    let number = page_number(page, asked);
    let counter = match asked.list.input(names::PAGE_INPUTS).zip(number) {
        Some((input, number)) if asked.given(names::OFFSETS).is_none() => {
            by_page(page, asked, input, number)
        }
        _ => by_offset(page, asked),
    };
    // Page 0 is the first of a count, but comes before a last page of 1.
    let least = page.number(&["lastpage"]).is_none().into();
    let at = number.or(asked.is_unpositioned().then_some(1));
    let by_pages = page.number(names::PAGE_COUNTS).zip(at).map(|(count, at)| count > at.max(least));
    let read = asked.read.or_else(|| counter.as_ref().ok()?.as_ref()?.read);
    let by_total = asked.total.zip(read).map(|(total, read)| read < total);
    match page.has_more().or(by_pages.max(by_total)) {
        Some(false) | None if has_more => cannot_follow(NO_INPUT),
        Some(false) => Err(Stop::End),
        None => by_length(page, asked, counter),
        _ if !has_more && !by_pages.unwrap_or(page.length() != Some(0)) => falls_short(asked),
        _ => match (counter?, asked.list.input(names::PAGE_INPUTS)) {
            (Some(it), _) => Step::by_value(&asked.list, it.input, it.next, Basis::Count),
            // Some APIs count pages from 0 and others from 1.
            (_, Some(it)) => cannot_follow(&format!("the reply has no page number. Set `{it}`")),
            _ if has_more || by_pages.is_some() => cannot_follow(NO_INPUT),
            _ => falls_short(asked),
        },
    }
}

pub(super) fn falls_short(asked: &Asked) -> Next {
    let total = asked.total.unwrap_or_default();
    doubt(&format!("the reply counts {total} items, but does not say how to get more"))
}

/// With no sign and no count, a short page is the last, and a full one leads on.
fn by_length(page: &Page, asked: &Asked, counter: Found) -> Next {
    let (list, length) = (&asked.list, page.length());
    let (size, is_evidence) = size_and_evidence(page, asked).unzip();
    let cannot_page = !list.has_paging_input() && (!list.has_option() || page.body.is_array());
    let is_full = length.is_some() && (length == size || length == asked.limit());
    let mut names = page.own.iter().filter(|it| !is_blank(it.value)).map(|it| &*it.name);
    let has_next = names.any(|it| names::is_next_url(it) || names::TOKEN_INPUTS.contains(&it));
    let least = size.filter(|_| is_evidence == Some(true)).unwrap_or(1).max(1);
    let is_short = length.is_some_and(|length| length < least);
    if !has_next && (is_short || cannot_page || !is_full && pointers::is_declared(asked)) {
        return Err(Stop::End);
    }
    let may_go_on = is_full || is_evidence == Some(false) && list.asked > Some(1);
    match counter?.filter(|_| may_go_on && asked.basis != Some(Basis::Count)) {
        Some(it) => Step::by_value(list, it.input, it.next, Basis::FullPage),
        None => doubt("the reply does not say whether the list ends here"),
    }
}

/// The length of a full page. The request's own limit is no evidence, since APIs cap it.
pub(super) fn size(page: &Page, asked: &Asked) -> Option<u64> {
    size_and_evidence(page, asked).map(|(size, _)| size)
}

/// [`size`], and whether a shorter page is the last. A declared default alone does not show that.
fn size_and_evidence(page: &Page, asked: &Asked) -> Option<(u64, bool)> {
    let shown = page.number(names::PAGE_SIZES).or(asked.longest);
    shown.map(|size| (size, true)).or_else(|| asked.declared_size())
}

fn page_number(page: &Page, asked: &Asked) -> Option<u64> {
    let given = asked.given(names::PAGE_INPUTS).and_then(|input| asked.number(input));
    let input = || asked.list.input(names::PAGE_INPUTS).filter(|_| asked.is_unpositioned());
    given.or_else(|| page.number(names::PAGE_NUMBERS)).or_else(|| asked.start(input()?))
}

fn by_page<'a>(page: &Page, asked: &Asked, input: &'a Input, number: u64) -> Found<'a> {
    // A reply may count from 0 where requests count from 1.
    if let Some(told) = page.number(names::PAGE_NUMBERS).filter(|it| it.abs_diff(number) > 1) {
        return Err(mismatch(input, told, number));
    }
    let read = page.length().map(|length| {
        let at = |size: u64| size.saturating_mul(number.saturating_sub(1)).saturating_add(length);
        let is_kept = |limit: &u64| length == 0 || Some(at(*limit)) == asked.total;
        at(size(page, asked).or(asked.limit().filter(is_kept)).unwrap_or(length))
    });
    Ok(Some(Counter { input, next: number.saturating_add(1), read }))
}

fn by_offset<'a>(page: &Page, asked: &'a Asked) -> Found<'a> {
    let Some((input, length)) = asked.offset().zip(page.length()) else { return Ok(None) };
    let own = page.number_where(|name| input.is_named(name));
    let told = own.or_else(|| page.number(names::OFFSETS));
    // A reply that counts from 0 knows better than the document.
    let start = asked.start(input).filter(|_| told != Some(0)).unwrap_or(0);
    let at = asked.number(input).or_else(|| asked.is_unpositioned().then_some(start));
    let is_index = input.is_named("startindex");
    let is_next = |told, at: u64| told > at && (page.has_more().is_some() || told - at == length);
    let after = |offset: u64| offset.saturating_add(length);
    let next = match (told, at) {
        (Some(told), _) if at.is_none_or(|at| at == told) => after(told),
        // The API counts from 1, as SCIM does.
        (Some(1), Some(0)) if length > 1 || is_index => after(1),
        (Some(told), Some(at)) if own.is_some() && is_next(told, at) => told,
        (Some(told), Some(at)) if own.is_some() => return Err(mismatch(input, told, at)),
        // `start` may be a time.
        (_, Some(at)) if !is_index && !input.is_named("start") => after(at),
        _ => return Ok(None),
    };
    let read = Some(next.saturating_sub(start.max(is_index.into())));
    Ok(Some(Counter { input, next, read }))
}

fn mismatch(input: &Input, told: u64, asked: u64) -> Stop {
    Stop::Doubt(format!("the reply has {told} for `{input}`, where {asked} was asked for"))
}
