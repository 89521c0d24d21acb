//! Joins several pages into one body.

use std::borrow::Cow;

use indexmap::IndexMap;
use quick_xml::{Reader, events::Event};

use super::{names, page::Format};
use crate::reply::{
    Note,
    json::{
        self, Json, begin_member,
        envelope::{Envelope, LEVELS, MAX_NAME_BYTES, plain},
    },
    note::Notice,
};

/// A longer value that differs from page to page is content, not a request id or a timing.
const MAX_ASIDE_BYTES: usize = 100;
/// Merging takes many times a member's size. Objects with more, on all pages, are not merged.
const MAX_MEMBERS: usize = 100_000;

/// Arrays become one array, and envelopes one envelope. Objects without a list become the items
/// of an array. XML gets one root, CSV one header row, and other text is put end to end.
/// `list` and `next` are the paths of a page's list and of a route's `next`, where they are known.
pub(super) fn join(
    pages: &[String],
    format: Format,
    list: Option<&str>,
    next: Option<&str>,
    notes: &mut Vec<Note>,
) -> String {
    let joined = match format {
        Format::Json => join_json(pages, Merger { list, next, ..Merger::default() }, notes),
        Format::Xml => join_xml(pages).inspect(|_| notes.push(Notice::XmlPagesJoined.into())),
        _ => None,
    };
    joined.unwrap_or_else(|| {
        let header = pages.first().filter(|_| format == Format::Csv).map(|it| split_row(it).0);
        let rows = pages.iter().enumerate().map(|(at, page)| match split_row(page) {
            (first, rest) if at > 0 && Some(first) == header => rest,
            _ => page,
        });
        let end = |rows: &str| if rows.is_empty() || rows.ends_with('\n') { "" } else { "\n" };
        rows.flat_map(|rows| [rows, end(rows)]).collect()
    })
}

/// The first row of CSV, and the others. A quoted field may hold line breaks.
pub(super) fn split_row(text: &str) -> (&str, &str) {
    let mut is_quoted = false;
    let ends_row = |character| {
        is_quoted ^= character == '"';
        character == '\n' && !is_quoted
    };
    let (first, rest) = text.split_once(ends_row).unwrap_or((text, ""));
    (first.trim_end(), rest)
}

/// The name of an XML document's root, the text up to the root's content, and that content.
pub(super) fn split_xml(text: &str) -> Option<(String, &str, &str)> {
    let mut reader = Reader::from_str(text);
    let name = loop {
        match reader.read_event().ok()? {
            Event::Start(root) | Event::Empty(root) => break root.name().into_inner().to_owned(),
            Event::Eof => return None,
            _ => {}
        }
    };
    let (start, rest) = text.split_at_checked(reader.buffer_position().try_into().ok()?)?;
    let end = if start.ends_with("/>") { 0 } else { rest.rfind(&format!("</{name}"))? };
    Some((name, start, rest.get(..end)?))
}

fn join_xml(pages: &[String]) -> Option<String> {
    let pages: Vec<_> = pages.iter().map(|page| split_xml(page)).collect::<Option<_>>()?;
    let (name, start, _) = pages.iter().find(|(_, start, _)| !start.ends_with("/>"))?;
    let ((.., last), earlier) = pages.split_last()?;
    let earlier = earlier.iter().map(|&(_, _, it)| without_pointers(it).unwrap_or(it.to_owned()));
    Some(format!("{start}{}{last}</{name}>", earlier.collect::<String>()))
}

/// XML elements without the links, tokens and flags that lead to the next page.
fn without_pointers(text: &str) -> Option<String> {
    let (mut reader, mut out, mut kept) = (Reader::from_str(text), String::new(), 0);
    reader.config_mut().expand_empty_elements = true;
    let has_flag = text.contains("IsTruncated>");
    loop {
        let start = reader.buffer_position() as usize;
        let (name, tag) = match reader.read_event().ok()? {
            Event::Start(tag) => (plain(tag.local_name().into_inner()), tag),
            Event::Eof => return Some(out + text.get(kept..)?),
            _ => continue,
        };
        // Only a wrapper such as `ListUsersResult` is looked into.
        if name.strip_suffix("result").is_none_or(str::is_empty) {
            reader.read_to_end(tag.name()).ok()?;
        }
        let is_link = name == "link" && matches!(tag.try_get_attribute("rel"), Ok(Some(_)));
        if is_link
            || name == "marker" && has_flag
            || names::is_next(&name)
            || names::is_has_more(&name)
        {
            out.push_str(text.get(kept..start)?);
            kept = reader.buffer_position() as usize;
        }
    }
}

fn join_json(pages: &[String], mut merger: Merger, notes: &mut Vec<Note>) -> Option<String> {
    let compact: Vec<Cow<str>> = pages.iter().map(|it| json::compact(it)).collect::<Option<_>>()?;
    let pages: Vec<Json> = compact.iter().map(|page| Json(page)).collect();
    for page in &pages {
        let envelope = Envelope::of(*page);
        let lists = envelope.arrays().filter(|it| merger.list.is_none_or(|list| list == it.path));
        merger.lengths.push(lists.map(|it| it.value.items().count()).max());
    }
    if merger.list.is_some() || merger.lengths.iter().any(Option::is_some) {
        merger.out.reserve(pages.iter().map(|page| page.0.len()).sum());
        merger.value(&pages.iter().copied().enumerate().collect::<Vec<_>>(), "", "", 0, true);
        if merger.members_read <= MAX_MEMBERS {
            let Merger { replaced, gathered, .. } = &merger;
            notes.extend((!replaced.is_empty()).then(|| Notice::LastPageWins(replaced).into()));
            notes.extend((!gathered.is_empty()).then(|| Notice::ValuePerPage(gathered).into()));
            return Some(merger.out);
        }
    }
    notes.push(Notice::OneItemPerPage.into());
    merger.out.clear();
    push_array(&mut merger.out, pages.iter().map(|page| page.0));
    Some(merger.out)
}

/// Each of `runs` is any number of items, with commas between them.
fn push_array<'a>(out: &mut String, runs: impl Iterator<Item = &'a str>) {
    out.push('[');
    for (at, run) in runs.filter(|run| !run.is_empty()).enumerate() {
        out.extend([if at == 0 { "" } else { "," }, run]);
    }
    out.push(']');
}

/// Whether a member belongs to its page alone. `is_own` is as for [`Merger::value`].
fn is_pointer(name: &str, value: Json, is_own: bool) -> bool {
    let is_url =
        |text: Cow<str>| (text.starts_with("http") || text.starts_with('/')) && text.contains('?');
    if value.is_array() {
        // An array called `tokens` is data, and so are `links` without a relation.
        name == "links" && value.items().all(|link| link.get("rel").is_some())
    } else if value.is_object() {
        let is_group = matches!(name, "links" | "cursors" | "prev" | "previous");
        is_own && (is_group || names::is_token(name) || names::KEYS.contains(&name))
    } else {
        let is_next = names::is_token(name) || names::is_next_url(name);
        is_next || is_own && (names::is_positional(name) || value.string().is_some_and(is_url))
    }
}

/// A page's number, and what it has at one place.
type Version<'a> = (usize, Json<'a>);

#[derive(Default)]
struct Merger<'a> {
    out: String,
    list: Option<&'a str>,
    next: Option<&'a str>,
    /// Of each page's list, or of its longest array.
    lengths: Vec<Option<usize>>,
    /// The paths where a later page's value took the place of another.
    replaced: Vec<String>,
    /// The paths that now hold an array of each page's value.
    gathered: Vec<String>,
    members_read: usize,
}

impl Merger<'_> {
    /// `is_own` says whether the value belongs to the envelope, and not to data that it carries.
    fn value(&mut self, versions: &[Version], path: &str, name: &str, depth: usize, is_own: bool) {
        let Some((_, latest)) = versions.last() else { return };
        let values = || versions.iter().map(|(_, value)| *value).filter(|value| !value.is_null());
        let is_constant = versions.iter().all(|(_, value)| value == latest);
        let is_shallow = depth < LEVELS && path.len() <= MAX_NAME_BYTES;
        if values().next().is_none() {
            self.out.push_str(latest.0);
        } else if values().all(Json::is_object) && (is_shallow || self.leads_to_list(path)) {
            self.object(versions, path, depth, is_own);
        } else if values().all(Json::is_array)
            && (!is_constant || self.leads_to_list(path) || self.is_series(name, versions))
        {
            push_array(&mut self.out, values().map(Json::inside));
        } else if is_constant {
            self.out.push_str(latest.0);
        } else if values().any(|value| value.0.len() > MAX_ASIDE_BYTES) {
            push_array(&mut self.out, versions.iter().map(|(_, value)| value.0));
            self.gathered.push(path.to_owned());
        } else {
            self.out.push_str(latest.0);
            self.replaced.push(path.to_owned());
        }
    }

    fn object(&mut self, objects: &[Version], path: &str, depth: usize, is_own: bool) {
        let mut members: IndexMap<&str, Vec<Version>> = IndexMap::new();
        for (page, object) in objects {
            for member in object.members().take(MAX_MEMBERS + 1) {
                self.members_read += 1;
                members.entry(member.key).or_default().push((*page, member.value));
            }
            if self.members_read > MAX_MEMBERS {
                return;
            }
        }
        self.out.push('{');
        for (key, mut versions) in members {
            let written = Json(key).string().unwrap_or_default();
            let (path, name) =
                ([path, if depth == 0 { "" } else { "." }, &written].concat(), plain(&written));
            let points =
                |(_, value): &Version| value.is_null() || is_pointer(&name, *value, is_own);
            let leads_to_list = self.leads_to_list(&path);
            if self.next == Some(&path) || !leads_to_list && versions.iter().all(points) {
                versions.retain(|(page, _)| page + 1 == self.lengths.len());
            }
            if !versions.is_empty() {
                begin_member(&mut self.out, key);
                let is_own = leads_to_list || is_own && names::is_paging_object(&name);
                self.value(&versions, &path, &name, depth + 1, is_own);
            }
        }
        self.out.push('}');
    }

    /// Whether an array that each page repeats has one value for each item, unlike column names.
    fn is_series(&self, name: &str, versions: &[Version]) -> bool {
        let fits =
            |(page, it): &Version| self.lengths.get(*page) == Some(&Some(it.items().count()));
        !["column", "field", "header"].iter().any(|word| name.contains(word))
            && versions.iter().all(fits)
    }

    fn leads_to_list(&self, path: &str) -> bool {
        let rest = self.list.and_then(|list| list.strip_prefix(path));
        rest.is_some_and(|rest| rest.is_empty() || rest.starts_with('.'))
    }
}
