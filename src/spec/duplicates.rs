//! Joins or drops keys that are written twice in the first levels of a document.
//!
//! People paste a second `/pets` or a second `components` and expect both to count, so tables above
//! the operations are joined. Anywhere else the last value wins, as in other JSON readers.

use indexmap::IndexMap;
use serde_json::Value;

use super::flaw::Flaws;
use super::outline::Level;
use super::pointer::child;
use super::tree::{Cursor, Tree};

pub(super) const LAST_WINS: &str = "this key is written more than once; only the last one counts";

/// The document with each key of its outline written once.
pub(super) fn deduplicate(tree: Tree, flaws: &Flaws) -> Result<Tree, String> {
    if !has_any(tree.root(), Level::Root) {
        return Ok(tree);
    }
    let mut writer = Writer { json: String::with_capacity(tree.text().len()), flaws };
    writer.join(&[tree.root()], Level::Root, "");
    Tree::new(writer.json, Level::Root)
}

fn has_any(object: Cursor<'_>, level: Level) -> bool {
    object.repeats_a_key()
        || object.members().any(|(key, value)| level.below(key).is_some_and(|l| has_any(value, l)))
}

struct Writer<'a> {
    json: String,
    flaws: &'a Flaws,
}

impl Writer<'_> {
    fn join(&mut self, objects: &[Cursor<'_>], level: Level, pointer: &str) {
        let mut members = IndexMap::<&str, Vec<Cursor<'_>>>::new();
        for (key, value) in objects.iter().flat_map(|object| object.members()) {
            members.entry(key).or_default().push(value);
        }
        self.json.push('{');
        for (position, (key, values)) in members.into_iter().enumerate() {
            if position > 0 {
                self.json.push(',');
            }
            self.json.push_str(&Value::from(key).to_string());
            self.json.push(':');
            self.member(key, &values, level, &child(pointer, key));
        }
        self.json.push('}');
    }

    fn member(&mut self, key: &str, values: &[Cursor<'_>], parent: Level, pointer: &str) {
        let Some((last, earlier)) = values.split_last() else { return };
        let level = parent.below(key);
        if let Some(table) = level.filter(|level| *level != Level::Flat)
            && values.iter().any(|value| value.is_object())
        {
            return self.join(values, table, pointer);
        }
        if let Some(lost) = earlier.iter().find(|value| value.json() != last.json()) {
            let is_operation =
                parent == Level::PathItem && lost.is_object() && !key.starts_with("x-");
            self.flaws.add(pointer, LAST_WINS, is_operation);
        }
        match level {
            Some(level) if last.is_object() => self.join(&[*last], level, pointer),
            _ => self.json.push_str(last.json()),
        }
    }
}
