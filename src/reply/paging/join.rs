//! Several pages in, one body out.

use std::borrow::Cow;

use indexmap::IndexMap;

use crate::reply::json::{
    self, Json, begin_member,
    envelope::{Envelope, LEVELS, plain},
    separate,
};

/// Pieces of the names of members that point to other pages. Only the last page's are current.
const POINTERS: [&str; 10] = [
    "next",
    "cursor",
    "token",
    "link",
    "paging",
    "pagination",
    "marker",
    "after",
    "offset",
    "continu",
];

/// Whether `page` is of the same kind as `first`: an array, an object or other text.
pub(crate) fn joinable(first: &str, page: &str) -> bool {
    let opener = |text: &str| text.trim_ascii_start().chars().next().filter(|c| "[{".contains(*c));
    opener(first) == opener(page)
}

/// Arrays become one array, and envelopes one envelope. Objects that hold no list become the items
/// of an array, and other text is put end to end.
pub(crate) fn join(pages: &[String]) -> String {
    let compact: Option<Vec<Cow<str>>> = pages.iter().map(|page| json::compact(page)).collect();
    let Some(compact) = compact else {
        return pages
            .iter()
            .flat_map(|page| [page.as_str(), if page.ends_with('\n') { "" } else { "\n" }])
            .collect();
    };
    let pages: Vec<Json> = compact.iter().map(|page| Json(page)).collect();
    let mut out = String::new();
    if pages.iter().all(|page| page.is_array()) {
        push_array(&mut out, pages.iter().flat_map(|page| page.items()));
        return out;
    }
    let mut envelopes = pages.iter().map(|page| Envelope::of(*page));
    match envelopes.find(|envelope| envelope.arrays().next().is_some()) {
        Some(envelope) => {
            let list = envelope.list().map(|list| list.path.as_str());
            let mut merger = Merger { out, list, last_page: pages.len() - 1 };
            merger.objects(&pages.iter().copied().enumerate().collect::<Vec<_>>(), "", 0);
            merger.out
        }
        None => {
            push_array(&mut out, pages.into_iter());
            out
        }
    }
}

fn push_array<'a>(out: &mut String, items: impl Iterator<Item = Json<'a>>) {
    out.push('[');
    for item in items {
        separate(out);
        out.push_str(item.0);
    }
    out.push(']');
}

/// A page's number, and what it has at one place.
type Version<'a> = (usize, Json<'a>);

struct Merger<'a> {
    out: String,
    /// The path of the list, if it is known.
    list: Option<&'a str>,
    last_page: usize,
}

impl Merger<'_> {
    fn objects(&mut self, objects: &[Version], prefix: &str, depth: usize) {
        let mut members: IndexMap<&str, Vec<Version>> = IndexMap::new();
        for (page, object) in objects {
            for member in object.members() {
                members.entry(member.key).or_default().push((*page, member.value));
            }
        }
        self.out.push('{');
        for (key, mut versions) in members {
            let name = Json(key).string().unwrap_or_default();
            let path = [prefix, &name].concat();
            if self.is_pointer(&path, &plain(&name), &versions) {
                versions.retain(|(page, _)| *page == self.last_page);
            }
            if let Some((_, latest)) = versions.last() {
                begin_member(&mut self.out, key);
                self.member(&versions, *latest, &path, depth + 1);
            }
        }
        self.out.push('}');
    }

    fn member(&mut self, versions: &[Version], latest: Json, path: &str, depth: usize) {
        let values = || versions.iter().map(|(_, value)| *value).filter(|value| !value.is_null());
        // What every page repeats, such as the names of columns, is given once.
        let is_constant = !self.leads_to_list(path) && versions.iter().all(|(_, v)| *v == latest);
        if is_constant || values().next().is_none() {
            self.out.push_str(latest.0);
        } else if values().all(Json::is_array) {
            push_array(&mut self.out, values().flat_map(Json::items));
        } else if values().all(Json::is_object) && depth < LEVELS {
            self.objects(versions, &format!("{path}."), depth);
        } else {
            self.out.push_str(latest.0);
        }
    }

    fn leads_to_list(&self, path: &str) -> bool {
        let rest = self.list.and_then(|list| list.strip_prefix(path));
        rest.is_some_and(|rest| rest.is_empty() || rest.starts_with('.'))
    }

    fn is_pointer(&self, path: &str, name: &str, versions: &[Version]) -> bool {
        // An array called `tokens` or `markers` is data.
        let is_data = name != "links" && versions.iter().any(|(_, value)| value.is_array());
        !is_data && !self.leads_to_list(path) && POINTERS.iter().any(|piece| name.contains(piece))
    }
}
