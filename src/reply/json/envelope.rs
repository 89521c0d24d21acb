//! Reads the object that an API wraps around a list: where the list is, and what is beside it.

use super::Json;

/// Envelopes are shallow and narrow. The limits keep the cost of looking at other objects low.
pub(crate) const LEVELS: usize = 3;
const MEMBERS_PER_OBJECT: usize = 64;
const OUTER_MEMBERS: usize = 256;
const MAX_ENTRIES: usize = 1024;
/// A path repeats the names above it, so a member with a longer name is passed over.
pub(crate) const MAX_NAME_BYTES: usize = 256;

/// Names that APIs give the list itself.
pub(crate) const LIST_NAMES: [&str; 12] = [
    "data", "items", "results", "result", "value", "values", "records", "entries", "content",
    "hits", "edges", "rows",
];
/// Names of arrays that accompany the list.
const ASIDE_NAMES: [&str; 3] = ["errors", "warnings", "included"];

/// A member of an envelope, or of an object in it, that is not itself an object.
pub(crate) struct Entry<'a> {
    /// Dotted, as `_fields` takes it.
    pub path: String,
    /// Its own name and its parent's, as [`plain`] writes them.
    pub name: String,
    pub parent: String,
    pub depth: usize,
    pub value: Json<'a>,
}

impl Entry<'_> {
    /// `messages` and `links` are also what some APIs list, and then their items have ids.
    pub fn is_aside(&self) -> bool {
        let is_record = |item: Json| item.get("id").is_some() && item.get("rel").is_none();
        match self.name.as_str() {
            "links" | "messages" => !self.value.items().next().is_some_and(is_record),
            name => ASIDE_NAMES.contains(&name),
        }
    }
}

/// The entries of a reply's outer object, shallowest first. Any other value has none.
pub(crate) struct Envelope<'a> {
    pub entries: Vec<Entry<'a>>,
    /// Whether the limits left out members of the outer object, or whole objects.
    pub is_partial: bool,
}

impl<'a> Envelope<'a> {
    pub fn of(root: Json<'a>) -> Self {
        let (mut entries, mut is_partial) = (Vec::new(), false);
        let mut objects = vec![(String::new(), String::new(), root)];
        for depth in 0..LEVELS {
            for (prefix, parent, object) in std::mem::take(&mut objects) {
                let capacity = MAX_ENTRIES.saturating_sub(entries.len() + objects.len());
                let most = if depth == 0 { OUTER_MEMBERS } else { MEMBERS_PER_OBJECT };
                let mut members = object.members();
                let taken = members.by_ref().take(capacity.min(most));
                for member in taken.filter(|member| member.key.len() <= MAX_NAME_BYTES) {
                    let (name, value) = (member.name(), member.value);
                    let (path, name) = ([&prefix, &*name].concat(), plain(&name));
                    if value.is_object() {
                        objects.push((path + ".", name, value));
                    } else {
                        entries.push(Entry { path, name, parent: parent.clone(), depth, value });
                    }
                }
                is_partial |= (depth == 0 || capacity < most) && members.next().is_some();
            }
        }
        Self { entries, is_partial }
    }

    pub fn arrays(&self) -> impl Iterator<Item = &Entry<'a>> {
        self.entries.iter().filter(|entry| entry.value.is_array())
    }

    /// The list, when only one array can be it.
    pub fn list(&self) -> Option<&Entry<'a>> {
        let shallowest = self.arrays().next()?.depth;
        let is_main = |entry: &Entry| !entry.is_aside();
        let has_objects = |entry: &Entry| entry.value.0.starts_with("[{");
        let tests: [&dyn Fn(&Entry) -> bool; 5] = [
            &|_| true,
            &is_main,
            &|entry| entry.depth == shallowest && LIST_NAMES.contains(&entry.name.as_str()),
            &|entry| is_main(entry) && has_objects(entry),
            &has_objects,
        ];
        tests.iter().find_map(|test| {
            let mut passing = self.arrays().filter(|entry| test(entry));
            passing.next().filter(|_| passing.next().is_none())
        })
    }
}

/// A name in lower case without punctuation, so that `next_page` and `nextPage` are one.
pub(crate) fn plain(name: &str) -> String {
    let mut plain = name.to_ascii_lowercase();
    if !name.bytes().all(|byte| byte.is_ascii_alphanumeric()) {
        plain.retain(|c| c.is_ascii_alphanumeric());
    }
    plain
}
