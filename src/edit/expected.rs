//! Finds the changes that the API has ignored, in the record that it gives after a write.
//!
//! APIs also normalise, reorder and fill in values, so only what is still as it was counts.

use std::{
    borrow::Cow,
    collections::{HashMap, HashSet},
};

use indexmap::IndexMap;

use super::{
    body::Delta,
    shape::Shape,
    step::{Action, MAX_DEPTH, Pointer, Step},
    tree::{Node, View, comparable},
};
use crate::reply::json::Json;

/// Stands for every index of an array.
const EACH: &str = "*";

/// What the record should show after the write. All JSON in it is masked.
#[derive(Default)]
pub(super) struct Expected {
    values: Vec<(Pointer, Check)>,
    targets: Vec<Target>,
    /// A mask is the same for an old value and a new one.
    masks: HashSet<String>,
}

enum Check {
    Added,
    /// It no longer has this value.
    Changed(String),
    Array {
        old: String,
        new: String,
        is_masked: bool,
    },
}

/// A place that a step writes to.
struct Target {
    path: Pointer,
    /// Whether it takes the place of a value, where another step would insert or remove an item.
    replaces: bool,
}

impl Expected {
    pub fn new(deltas: Vec<Delta>, steps: &[Step], shape: Shape) -> Self {
        let mut expected = Self::default();
        for Delta { path, old, new } in deltas {
            let new = new.map(|it| it.text(View::Shown).into_owned());
            let check = match old {
                Some(old) => expected.check_of_change(old, new),
                // Many APIs leave such a value out of their replies.
                None if new.is_none_or(|it| is_blank(&it)) || shape.is_write_only(&path.0) => None,
                None => Some(Check::Added),
            };
            expected.values.extend(check.map(|check| (path, check)));
        }
        for Step { path, action } in steps {
            let replaces = matches!(action, Action::Replace(_) | Action::ReplaceText { .. });
            let is_seen = match action {
                Action::Test(_) => false,
                Action::Remove => true,
                _ => replaces || !shape.is_write_only(&path.0),
            };
            let from = if let Action::Move(from) = action { Some(from) } else { None };
            let paths = from.into_iter().chain(is_seen.then_some(path));
            expected.targets.extend(paths.map(|path| Target { path: path.clone(), replaces }));
        }
        expected
    }

    fn check_of_change(&mut self, old: Node, new: Option<String>) -> Option<Check> {
        let (text, is_masked) = (old.text(View::Shown).into_owned(), old.is_masked());
        let Some(new) = new.filter(|new| Json(new).is_array() && Json(&text).is_array()) else {
            return (!is_masked).then_some(Check::Changed(text));
        };
        let mut masked = Vec::new();
        old.collect_masked(0, &mut masked);
        self.masks.extend(masked.iter().map(|it| it.text(View::Shown).into_owned()));
        Some(Check::Array { old: text, new, is_masked })
    }

    /// The places that are unchanged in `record`, as a message names them.
    pub fn ignored(&self, record: String) -> Vec<String> {
        let (mut record, mut found) = (Node::plain(record), Vec::new());
        for (path, check) in &self.values {
            let parent = path.0.split_last().map_or(&[][..], |(_, parent)| parent);
            let kept = record.find(&path.0).map(|it| it.text(View::Real).into_owned());
            let is_old = match (kept.as_deref().map(Json), check) {
                (Ok(kept), Check::Added) => matches!(kept.0, "null" | "[]"),
                (Err(_), Check::Added) => matches!(record.find(parent), Ok(Node::Object(_))),
                (Err(_), _) => false,
                (Ok(kept), Check::Changed(old)) => kept.equals(Json(old)),
                (Ok(kept), Check::Array { old, new, is_masked }) => {
                    let is_old = !is_masked && kept.equals(Json(old));
                    if !is_old && !has_sent_items(Json(old), Json(new), kept) {
                        let column = Column([Json(old), Json(new), kept].map(|it| vec![it]));
                        self.search_array(&column, path, &mut found);
                    }
                    is_old
                }
            };
            found.extend(is_old.then(|| path.to_string()));
        }
        found
    }

    fn search_array(&self, column: &Column, path: &Pointer, found: &mut Vec<String>) {
        let is_related = |it: &&Target| it.path.0.iter().zip(&path.0).all(|(a, b)| a == b);
        let targets: Vec<_> = self.targets.iter().filter(is_related).collect();
        self.search(column, &path.0, &targets, found);
    }

    /// Searches below `column`, which lies at `path`. The `targets` lie above, at or below it.
    fn search(
        &self,
        column: &Column,
        path: &[String],
        targets: &[&Target],
        found: &mut Vec<String>,
    ) {
        let changed = column.children().into_iter().filter(|(_, Column([old, new, _]))| old != new);
        for (name, column) in changed.filter(|_| path.len() < MAX_DEPTH) {
            let is_index = |token: &str| token == "-" || token.parse::<usize>().is_ok();
            let leads_here = |target: &&Target| {
                let token = target.path.0.get(path.len());
                token.is_none_or(|it| name.as_ref().map_or(is_index(it), |name| name == it))
            };
            let mut targets: Vec<_> = targets.iter().copied().filter(leads_here).collect();
            let path = [path, &[name.as_deref().unwrap_or(EACH).to_owned()]].concat();
            let named: Vec<_> = targets.iter().filter(|it| it.path.0.len() == path.len()).collect();
            if targets.iter().any(|it| it.path.0.len() <= path.len())
                && column.is_ignored(!named.is_empty(), name.is_none(), &self.masks)
            {
                found.push(Pointer::quoted(if let [only] = named[..] {
                    &only.path.0
                } else {
                    &path
                }));
                continue;
            }
            // What an item that came or went holds is no change of the other items.
            targets.retain(|it| it.replaces || name.is_some() || it.path.0.len() != path.len());
            if !targets.is_empty() {
                self.search(&column, &path, &targets, found);
            }
        }
    }
}

/// Whether the items that the edit made are all there as they were sent. The API may have changed
/// the others to suit them, as when only one can be the first.
fn has_sent_items(old: Json, new: Json, kept: Json) -> bool {
    let texts = |array| Json::items(array).map(|item| item.0).collect::<Vec<_>>();
    let (old, new, kept) = (texts(old), texts(new), texts(kept));
    let is_as_long = new.len() == kept.len();
    let [old, kept] = [old, kept].map(HashSet::<_>::from_iter);
    let mut made = new.iter().filter(|item| !old.contains(*item)).peekable();
    is_as_long && made.peek().is_some() && made.all(|item| kept.contains(item))
}

/// The values at one path in all items of an array: as they were read, sent and kept. Their order
/// tells nothing, since the API may sort the items.
#[derive(Default)]
struct Column<'a>([Vec<Json<'a>>; 3]);

impl<'a> Column<'a> {
    /// The column of each member by its name, and that of the items.
    fn children(&self) -> IndexMap<Option<Cow<'a, str>>, Self> {
        let mut children = IndexMap::<_, Self>::new();
        for (side, values) in self.0.iter().enumerate() {
            let members = values.iter().flat_map(|it| it.members());
            let items = values.iter().flat_map(|it| it.items()).map(|item| (None, item));
            for (name, value) in members.map(|it| (Some(it.name()), it.value)).chain(items) {
                children.entry(name).or_default().0[side].push(value);
            }
        }
        children
    }

    /// A column that no step `is_named` for lies in a value that was replaced whole. What that left
    /// out, the API may fill in again.
    fn is_ignored(&self, is_named: bool, is_items: bool, masks: &HashSet<String>) -> bool {
        let [old, new, kept] = self.0.each_ref().map(Vec::len);
        let [old_set, new_set, kept_set] =
            self.0.each_ref().map(|values| values.iter().filter(|it| !is_blank(it.0)).count());
        let lacks_addition = new_set > old_set && kept_set == old_set && (is_named || old > 0);
        let keeps_removed = || {
            (is_named || is_items)
                && new < old
                && kept == old
                && self.children().values().any(|it| it.keeps_old_value(masks))
        };
        let is_comparable =
            if is_named { kept <= old.max(new) } else { kept == old && (is_items || new == old) };
        lacks_addition || is_comparable && self.keeps_old_value(masks) || keeps_removed()
    }

    /// Whether a scalar that the edit took away occurs as often as before.
    fn keeps_old_value(&self, masks: &HashSet<String>) -> bool {
        let mut counts = HashMap::<_, [usize; 3]>::new();
        for (side, values) in self.0.iter().enumerate() {
            for value in values.iter().filter(|it| !masks.contains(it.0)) {
                if !value.is_array() && !value.is_object() {
                    counts.entry(comparable(*value)).or_default()[side] += 1;
                }
            }
        }
        // A write may take objects where a read gives their names.
        let has_objects = |values: &[Json]| values.iter().any(|it| it.is_object());
        let [old, new, _] = &self.0;
        (has_objects(old) || !has_objects(new))
            && counts.values().any(|[old, new, kept]| new < old && kept >= old)
    }
}

pub(super) fn is_blank(json: &str) -> bool {
    matches!(json, "null" | "\"\"" | "[]" | "{}" | "false" | "0")
}
