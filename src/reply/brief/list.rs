//! Finds the records of a reply that is a list. One record with an array in it is no list.

use std::ops::Range;

use super::names::{self, Ending, Meaning, Role};
use crate::{
    base::text::words,
    reply::json::{Json, Member, envelope::plain},
};

/// How deep a list may lie. GraphQL has them at `data.repository.issues.nodes`.
const LEVELS: usize = 5;
/// An object with more members is no envelope.
const MAX_MEMBERS: usize = 64;
/// A smaller array is a part of the envelope, such as its links to other pages.
const MIN_BYTES: usize = 2000;
/// Names that an array has in an envelope, and seldom in a record, unlike `items`.
const LIST_NAMES: [&str; 7] = ["data", "results", "value", "values", "records", "hits", "edges"];

/// An array of two or more objects.
pub(super) struct List<'a> {
    pub records: Json<'a>,
    /// As `_fields` takes it, with a last dot. Empty for the reply itself.
    pub path: String,
}

impl<'a> List<'a> {
    /// The lists of a reply in their order, if together they are most of it. A search has one for
    /// each kind of result, and JSON:API one for what is `included`.
    pub fn all(root: Json<'a>, operation_path: &str) -> Vec<Self> {
        let last_segment = operation_path.rsplit('/').find(|it| !it.is_empty()).unwrap_or_default();
        let mut lists = Vec::new();
        Self::find(root, String::new(), LEVELS, last_segment, &mut lists);
        let bytes: usize = lists.iter().map(|list| list.records.0.len()).sum();
        if bytes * 2 > root.0.len() { lists } else { Vec::new() }
    }

    fn find(value: Json<'a>, path: String, levels: usize, segment: &str, found: &mut Vec<Self>) {
        if value.items().filter(|it| !it.is_null()).take(2).filter(|it| it.is_object()).count() == 2
        {
            return found.push(Self { records: value, path });
        }
        let mut members: Vec<_> = value.members().take(MAX_MEMBERS + 1).collect();
        if levels == 0 || members.len() > MAX_MEMBERS {
            return;
        }
        let has_list = members.iter().any(|it| it.name() == "data" && it.value.is_array());
        members.retain(|member| match &*member.name() {
            "error" | "errors" | "warnings" => false,
            name => has_list || name != "included",
        });
        if is_record(&members, segment) {
            return;
        }
        for member in members.iter().filter(|member| member.value.0.len() >= MIN_BYTES) {
            let path = [&path, &*member.name(), "."].concat();
            Self::find(member.value, path, levels - 1, segment, found);
        }
    }

    /// Where it is in the reply that it was found in.
    pub fn range(&self, root: Json) -> Range<usize> {
        let start = self.records.0.as_ptr().addr() - root.0.as_ptr().addr();
        start..start + self.records.0.len()
    }
}

/// Whether these members are those of one record. `segment` ends the operation's path.
fn is_record(members: &[Member], segment: &str) -> bool {
    let Some(largest) = members.iter().max_by_key(|it| it.value.0.len()) else { return false };
    let name = plain(&largest.name());
    if largest.value.is_array() && name == plain(segment) {
        return false;
    }
    let is_list = LIST_NAMES.contains(&name.as_str());
    // A path that ends in a placeholder mostly names one record. Elsewhere an `orderId` does.
    let names_one = segment.contains('{');
    let is_data = |name: &str| {
        !names::is_of_envelope(name) && (names_one || Meaning::of(name).ending == Ending::Id)
    };
    let mut others = members.iter().filter(|member| member.key != largest.key);
    others.any(|it| identifies(it) || !is_list && is_data(&it.name()))
        && (names_one || !members.iter().any(declares_list))
}

fn identifies(member: &Member) -> bool {
    let is_identifier =
        |it: &Member| matches!(names::role(&it.name()), Role::Id | Role::Handle | Role::Name);
    // A page has a `number` too, but not as a text.
    let is_key = matches!(&*member.name(), "key" | "slug" | "number");
    is_identifier(member)
        || is_key && member.value.written().is_some_and(|it| it.parse::<u64>().is_err())
        || member.name() == "metadata" && member.value.members().any(|it| is_identifier(&it))
}

/// Whether it gives its object a type such as GeoJSON's `FeatureCollection` or FHIR's `Bundle`.
fn declares_list(member: &Member) -> bool {
    let ends_in = |text: &str, endings: &[&str]| {
        words(text)
            .last()
            .is_some_and(|last| endings.iter().any(|it| last.eq_ignore_ascii_case(it)))
    };
    ends_in(&member.name(), &["type", "kind", "object"])
        && member.value.written().is_some_and(|it| ends_in(it, &["list", "collection", "bundle"]))
}
