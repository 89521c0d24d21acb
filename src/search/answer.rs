//! Answers `search_operations`: the hits of a query, the names in a group, or the groups.

use serde_json::{Map, Value, json};

use super::{
    found::{self, Found},
    given::Given,
    groups::Groups,
    hit, instructions,
    ranking::Fit,
    saved,
};
use crate::{CallError, OpenApiHandler, base::number};

pub(super) const DEFAULT_HITS: usize = 8;
const MAX_HITS: usize = 50;
/// The hits and the names in `more`, together.
const CANDIDATES: usize = 40;
/// Unless a `limit` is given, the last hits become names in `more` until the answer is this small.
const ANSWER_BYTES: usize = 3_400;
const MIN_HITS: usize = 3;
const MAX_UNKNOWN_WORDS: usize = 8;
/// For a list of groups or of names.
const MAX_LIST_BYTES: usize = 16_000;

pub(super) fn search(handler: &OpenApiHandler, mut given: Given) -> Result<Value, CallError> {
    let (query, tag) = (given.text("query"), given.text("tag"));
    let is_blank = |limit: &Value| limit.as_str().is_some_and(|text| text.trim().is_empty());
    let limit = given.members.shift_remove("limit").filter(|limit| !is_blank(limit));
    let limit = limit.map(|limit| {
        let number = number::nearest(&limit)
            .map_or_else(|| limit.as_str()?.trim().parse().ok(), |it| it.as_f64());
        number.filter(|number| *number >= 1.0).map(|number| number as usize)
    });
    if limit == Some(None) {
        let expected = format!("expected a number from 1 to {MAX_HITS}: the hits of `query`");
        given.faults.invalid("limit", expected);
    }
    given.finish(&["query", "tag", "limit"])?;
    let groups = || Groups::of(handler);
    Ok(match (query, tag) {
        (Some(query), tag) => {
            let group = tag.map(|tag| groups().members(&tag)).transpose()?;
            hits(handler, &query, group, limit.flatten())
        }
        (None, Some(tag)) => names(handler, &groups(), &tag)?,
        (None, None) => overview(&groups()),
    })
}

fn hits(
    handler: &OpenApiHandler,
    query: &str,
    group: Option<Vec<usize>>,
    limit: Option<usize>,
) -> Value {
    let is_narrowed = group.is_some();
    let mut found = found::all(handler, Some(query), group);
    let mut hits = found::take(&mut found, limit.unwrap_or(DEFAULT_HITS).min(MAX_HITS));
    let mut more = found::take(found, CANDIDATES.saturating_sub(hits.len()));
    // A path that names an operation may hold values.
    let is_named = hits.iter().any(|hit| hit.fit == Fit::Exact);
    let mut unknown = found::unknown_words(handler, query);
    let mut tools = saved::find(handler, query, &mut unknown);
    tools.retain(|tool| !is_narrowed && (!is_named || tool.name == query));
    let note = advice(handler, &hits, is_narrowed, limit).filter(|_| tools.is_empty());
    if let Some(limit) = limit {
        tools.truncate(limit);
        let crowded_out = hits.split_off(hits.len().min(limit - tools.len()));
        more.splice(..0, crowded_out);
    }
    unknown.truncate(if is_named { 0 } else { MAX_UNKNOWN_WORDS });
    let mut shown: Vec<_> =
        tools.into_iter().map(saved::hit).chain(hits.iter().map(hit::of)).collect();
    loop {
        let names: Vec<_> = more.iter().map(|found| found.operation.name()).collect();
        let answer = object([
            ("operations", Some(shown.clone().into())),
            ("more", (!names.is_empty()).then(|| names.into())),
            ("wordsNotInApi", (!unknown.is_empty()).then(|| unknown.clone().into())),
            ("note", note.as_deref().map(Value::from)),
        ]);
        let may_shrink = limit.is_none() && hits.len() > MIN_HITS;
        if !may_shrink || answer.to_string().len() <= ANSWER_BYTES {
            return answer;
        }
        shown.pop();
        more = found::take(hits.pop().into_iter().chain(more), CANDIDATES);
    }
}

fn advice(
    handler: &OpenApiHandler,
    hits: &[Found],
    is_narrowed: bool,
    limit: Option<usize>,
) -> Option<String> {
    const REPHRASE: &str = "search again in the API's own words, or browse a `tag`";
    Some(match hits.len() {
        0 if is_narrowed => {
            "Nothing in this group matches; try other words, or leave out `tag` or `query`.".into()
        }
        0 => format!("Nothing matches; {REPHRASE}. {}", instructions::areas(handler)),
        MAX_HITS if limit > Some(MAX_HITS) => {
            format!("A search gives at most {MAX_HITS} operations.")
        }
        _ if hits.iter().all(|hit| hit.fit == Fit::Weak) => {
            format!("These match little of the query. If none fits, {REPHRASE}.")
        }
        _ => return None,
    })
}

fn names(handler: &OpenApiHandler, groups: &Groups, tag: &str) -> Result<Value, CallError> {
    let all = found::take(found::all(handler, None, Some(groups.members(tag)?)), usize::MAX);
    let names = all.iter().map(|found| found.operation.name());
    let shown = fitting(names.clone(), |name| name);
    let left = all.len() - shown.len();
    let parts = groups.within(tag);
    Ok(if left == 0 {
        json!({ "names": shown })
    } else if parts.len() > 1 {
        let note = "Too many to list. Add a `query`, or give one of these as `tag`.";
        json!({ "tags": tags(parts), "note": note })
    } else {
        json!({ "names": shown, "note": format!("{left} more; add a `query` to find them.") })
    })
}

fn overview(groups: &Groups) -> Value {
    let sizes = groups.sizes();
    let (all, shown) = (sizes.len(), tags(sizes));
    let note = match all - shown.len() {
        0 => "Give one as `tag` for its operations, or give a `query`.".to_owned(),
        left => format!("{left} smaller groups are left out. Give a `tag` or a `query`."),
    };
    json!({ "tags": shown, "note": note })
}

fn tags(sizes: Vec<(&str, usize)>) -> Map<String, Value> {
    let shown = fitting(sizes.into_iter(), |(name, _)| name);
    shown.into_iter().map(|(name, size)| (name.to_owned(), size.into())).collect()
}

/// As many items as fit in a list.
fn fitting<T>(items: impl Iterator<Item = T>, name: impl Fn(&T) -> &str) -> Vec<T> {
    let mut capacity = MAX_LIST_BYTES;
    let fits =
        |item: &T| capacity.checked_sub(name(item).len() + 6).map(|left| capacity = left).is_some();
    items.filter(fits).collect()
}

fn object<const N: usize>(members: [(&str, Option<Value>); N]) -> Value {
    members.into_iter().filter_map(|(key, value)| Some((key, value?))).collect()
}
