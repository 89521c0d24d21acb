//! Finds the link or the token by which a page points to the next.

use http::{StatusCode, header::LINK};
use url::Url;

use super::{
    asked::Asked,
    input::Input,
    list::List,
    names,
    page::{Page, is_blank, lookup},
    step::{Basis, Next, Step, cannot_follow},
};
use crate::reply::{
    header,
    json::{
        Json,
        envelope::{Entry, plain},
    },
    note::Stop,
};

/// The rank of `continue` for `continue`, which may only echo the request.
const SAME_NAME: usize = 4;

/// What the page itself says of the next one.
pub(super) fn next(page: &Page, asked: &Asked) -> Option<Next> {
    if let Some((target, parameters)) = header::link_with_parameters(page.headers, "next") {
        // Some APIs always link on, and mark the link past the end.
        let is_empty = header::parameter(&parameters, "results").is_some_and(|it| it == "false");
        return Some(if is_empty { Err(Stop::End) } else { follow(page, asked, &target) });
    } else if page.has_more() == Some(false) {
        return Some(Err(Stop::End));
    }
    let link = page.entries().find_map(|entry| url(page, entry));
    (link.map(|link| follow(page, asked, &link)))
        .or_else(|| token(page, asked))
        .or_else(|| id_of_an_item(page, asked))
}

fn url(page: &Page, entry: &Entry) -> Option<String> {
    let parent = || lookup(page.body, entry.path.rsplit_once('.').map_or("", |it| it.0));
    let of_relation = |link: Json| {
        // XML has attributes where JSON has members.
        let get = |name| link.get(name).or_else(|| link.get(&format!("@{name}")));
        Some(get("href").filter(|_| get("rel") == Some(Json("\"next\"")))?.string()?.into_owned())
    };
    let text = match entry.name.as_str() {
        "links" | "link" if entry.value.is_array() => entry.value.items().find_map(of_relation)?,
        "href" if entry.parent == "link" => of_relation(parent()?)?,
        "href" | "url" | "uri" | "link" if is_in_next(entry) => entry.value.string()?.into_owned(),
        name if names::is_next_url(name) => entry.value.string()?.into_owned(),
        _ => return None,
    };
    // A token in base64 may begin with a slash, but it has no `?`, and a path has no `=` or `+`.
    let is_path = text.starts_with('/') && !text.contains(['=', '+']);
    let is_url = text.starts_with("http://") || text.starts_with("https://") || text.contains('?');
    (is_path || is_url).then_some(text)
}

/// A path may be relative to a `base` that the page gives, unless it begins with that already.
pub(super) fn follow(page: &Page, asked: &Asked, link: &str) -> Next {
    let base = page.own.iter().find(|entry| entry.name == "base" && link.starts_with('/'));
    let base = base.and_then(|entry| Url::parse(&entry.value.string()?).ok());
    let path = base.as_ref().map_or("", |base| base.path().trim_end_matches('/'));
    let path = if link.starts_with(&format!("{path}/")) { "" } else { path };
    Step::by_link(&asked.list, &[path, link].concat(), &asked.answered)
}

/// The input for the token that a member may hold, and a rank: the lower, the surer.
fn input_for<'a>(
    list: &'a List,
    parent: &str,
    name: &str,
    is_number: bool,
) -> Option<(usize, &'a Input)> {
    let stem = name.strip_prefix("next").filter(|_| !names::is_for_changes(name));
    let (is_next, stem) = (stem.is_some(), stem.unwrap_or_default());
    let is_in_next = matches!(parent, "next" | "nextpage") && !names::LIMITS.contains(&name);
    let rules: [(bool, &[&str]); SAME_NAME + 1] = [
        // `nextPageToken` for `pageToken` or for itself; `paging.next.after` for `after`.
        (is_next || is_in_next, &[stem, name, stem.trim_start_matches("page")]),
        (names::is_token(name), names::TOKEN_INPUTS),
        (is_number && name == "next", &["page", "pagenumber"]),
        (!is_number && names::PLACES.contains(&name), &[name]),
        (names::TOKEN_INPUTS.contains(&name) && !parent.starts_with("prev"), &[name]),
    ];
    let mut applying = rules.iter().enumerate().filter(|(_, (applies, _))| *applies);
    applying.find_map(|(rank, (_, names))| Some((rank, list.input(names)?)))
}

fn token(page: &Page, asked: &Asked) -> Option<Next> {
    let names_next = page.own.iter().any(|entry| entry.name.starts_with("next"));
    let found = page.entries().filter(|entry| !is_blank(entry.value)).filter_map(|entry| {
        let text = entry.value.string_or_number()?;
        let is_number = text.parse::<f64>().is_ok_and(f64::is_finite);
        let (rank, input) = input_for(&asked.list, &entry.parent, &entry.name, is_number)?;
        let is_sent =
            || page.has_more().is_some() && input.value(asked.request()).as_deref() == Some(&text);
        (rank < SAME_NAME || !names_next && !is_sent()).then_some((rank, entry, input))
    });
    let (_, best, input) = found.clone().min_by_key(|(rank, ..)| *rank)?;
    let mut values = vec![(input, best.value)];
    // The members of a `next` object, or markers for a key and its version, are one place.
    for (rank, entry, input) in found.filter(|(_, entry, _)| entry.parent == best.parent) {
        let are_markers = best.name.ends_with("marker") && entry.name.ends_with("marker");
        let is_new = values.iter().all(|(other, _)| other.path != input.path);
        if rank == 0 && (is_in_next(best) || are_markers) && is_new {
            values.push((input, entry.value));
        }
    }
    let is_given = |it: &&Input| it.is_free() && it.value(&asked.list.first).is_some();
    let snapshots = asked.list.named(names::SNAPSHOTS).filter(|_| input.is_named("continue"));
    values.extend(snapshots.filter(is_given).map(|input| (input, Json("null"))));
    Some(Step::by_values(&asked.list, &values, Basis::Token))
}

/// With `has_more`: on after the last item, or before the first if that is how the call began.
fn id_of_an_item(page: &Page, asked: &Asked) -> Option<Next> {
    let mut items = page.list.filter(|_| page.has_more() == Some(true))?.items();
    // Beside an offset or a page number, an id would skip items or replace a filter named `after`.
    let counts = |names: names::Names| {
        asked.given(names).is_some() || asked.list.input(names).and(page.number(names)).is_some()
    };
    let (input, item) = match asked.given(names::BEFORE_ID) {
        _ if counts(names::OFFSETS) || counts(names::PAGE_INPUTS) => return None,
        Some(before) => (before, items.next()?),
        None => (asked.list.input(names::AFTER_ID)?, items.last()?),
    };
    let id = item.get("id").filter(|id| id.string_or_number().is_some())?;
    Some(match asked.given(&["before"]) {
        Some(_) => cannot_follow("`before` may be a filter, or read the list backwards"),
        None => Step::by_value(&asked.list, input, id.0, Basis::Count),
    })
}

/// Whether a page that cannot be followed has a flag or a token for more.
pub(super) fn says_more(page: &Page, asked: &Asked) -> bool {
    let is_key = |name: &str| names::KEYS.contains(&plain(name).as_str());
    let is_token = |entry: &Entry| match entry.name.as_str() {
        // A record may have a `next` of its own.
        "next" => asked.list.asked.is_some() && !entry.value.is_array(),
        name if is_in_next(entry) => names::TOKEN_INPUTS.contains(&name),
        name => names::is_next_token(name) || entry.path.split('.').any(is_key),
    };
    page.has_more() == Some(true) || page.entries().any(|it| !is_blank(it.value) && is_token(it))
}

/// An empty pointer, a token for later changes, or `Link` relations of which none is `next`.
pub(super) fn marks_end(page: &Page) -> bool {
    let is_end = |entry: &Entry| {
        names::is_next(&entry.name) && is_blank(entry.value) || names::is_for_changes(&entry.name)
    };
    let has_link = |relation: &&str| header::link(page.headers, relation).is_some();
    page.own.iter().any(is_end)
        || page.headers.contains_key(LINK)
            && ["prev", "previous", "first", "last"].iter().any(has_link)
}

/// Whether the document declares a link or a token for this reply, so that its absence is a sign.
pub(super) fn is_declared(asked: &Asked) -> bool {
    let (operation, schemas) = (asked.list.operation(), asked.list.operation().schemas());
    let members = |id| schemas.merged(id).properties.iter().map(|(name, id)| (plain(name), *id));
    let points =
        |name: &str| names::is_next_url(name) || input_for(&asked.list, "", name, true).is_some();
    let in_body = operation.response_id().into_iter().flat_map(members).any(|(name, id)| {
        points(&name) || names::is_paging_object(&name) && members(id).any(|it| points(&it.0))
    });
    let is_masked = asked.list.named(names::MASKS).any(|it| it.value(asked.request()).is_some())
        || asked.request().headers.keys().any(|name| name.as_str().ends_with("fieldmask"));
    let headers = || operation.declared_headers().of(StatusCode::OK);
    in_body && !is_masked || headers().iter().any(|name| name.eq_ignore_ascii_case("link"))
}

fn is_in_next(entry: &Entry) -> bool {
    matches!(entry.parent.as_str(), "next" | "nextpage")
}
