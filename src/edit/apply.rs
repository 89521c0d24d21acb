//! Applies the steps of an edit to a record.

use serde_json::Value;

use super::{
    difference::Change,
    shape::Rules,
    step::{Action, Pointer, Step},
    tree::{Node, View},
};
use crate::{
    base::{mark::cut_text, number},
    reply::{excerpt, json::Json},
};

/// The most that the steps may copy, move, test and search together. Each copy can double a record.
const MAX_WORK_BYTES: usize = 128 << 20;
const QUOTED_BYTES: usize = 200;

pub(super) struct Editor<'a, 'r> {
    pub record: Node,
    pub changes: Vec<Change>,
    rules: &'r mut Rules<'a>,
    work: usize,
}

impl<'a, 'r> Editor<'a, 'r> {
    pub fn new(record: Node, rules: &'r mut Rules<'a>) -> Self {
        Self { record, changes: Vec::new(), rules, work: 0 }
    }

    pub fn apply(&mut self, Step { path, action }: &Step) -> Result<(), String> {
        match action {
            Action::Add(value) => {
                let value = self.rules.conform(path, value.clone());
                self.add(path, value)
            }
            Action::Remove => self.remove(path),
            Action::Replace(value) => {
                let value = self.rules.conform(path, value.clone());
                self.replace(path, value)
            }
            Action::ReplaceText { old, new } => {
                let text = self.replaced_text(path, old, new)?;
                let json = text.to_string();
                self.rules.conform(path, text);
                self.replace(path, json)
            }
            Action::Move(from) if from != path && path.0.starts_with(&from.0) => {
                Err(format!("{from} cannot move into itself"))
            }
            Action::Move(from) => {
                let value = self.read(from, "moved")?;
                if from == path {
                    return Ok(());
                }
                self.remove(from)?;
                let value = self.rules.conform_moved(from, path, value);
                self.add(path, value)
            }
            Action::Copy(from) => {
                let value = self.read(from, "copied")?;
                let value = self.rules.conform_moved(from, path, value);
                self.add(path, value)
            }
            Action::Test(wanted) => match self.read(path, "tested")? {
                value if Json(&value).equals(Json(&number::to_json(wanted))) => Ok(()),
                value => {
                    Err(format!("the test fails: {path} is {}", excerpt(&value, QUOTED_BYTES)))
                }
            },
        }
    }

    /// The JSON at `path`. A move, copy or test could reveal it, so it must hold no secret.
    fn read(&mut self, path: &Pointer, verb: &str) -> Result<String, String> {
        let node = self.record.find(&path.0)?;
        if node.is_masked() {
            return Err(format!(
                "{path} holds a masked value, which cannot be {verb}; it can only be left as it \
                 is, removed, or replaced as a whole"
            ));
        }
        let json = node.text(View::Real).into_owned();
        self.work += json.len();
        if self.work > MAX_WORK_BYTES {
            return Err(format!("the steps read over the limit of {} MiB", MAX_WORK_BYTES >> 20));
        }
        Ok(json)
    }

    fn replaced_text(&mut self, path: &Pointer, old: &str, new: &str) -> Result<Value, String> {
        let json = self.read(path, "matched")?;
        let text = Json(&json).string().ok_or_else(|| format!("{path} is no string"))?;
        let quoted = Value::from(cut_text(old, QUOTED_BYTES));
        let Some((before, after)) = text.split_once(old) else {
            let has_crlf = text.contains("\r\n") && old.contains('\n') && !old.contains('\r');
            let hint = if has_crlf { r", whose lines end in \r\n" } else { "" };
            return Err(format!("{quoted} does not occur in {path}{hint}"));
        };
        // A second occurrence may overlap the first.
        if text.rfind(old) != Some(before.len()) {
            return Err(format!(
                "{quoted} occurs more than once in {path}; give more of the text around it"
            ));
        }
        Ok([before, new, after].concat().into())
    }

    fn add(&mut self, path: &Pointer, json: String) -> Result<(), String> {
        let old = self.record.add(&path.0, Node::plain(json.clone()))?;
        self.record_change(path, old, Some(json));
        Ok(())
    }

    fn remove(&mut self, path: &Pointer) -> Result<(), String> {
        let old = self.record.remove(&path.0)?;
        self.record_change(path, Some(old), None);
        Ok(())
    }

    fn replace(&mut self, path: &Pointer, json: String) -> Result<(), String> {
        let old = std::mem::replace(self.record.find(&path.0)?, Node::plain(json.clone()));
        self.record_change(path, Some(old), Some(json));
        Ok(())
    }

    /// Compares the masked view, so that guessing a secret correctly still counts as a change.
    fn record_change(&mut self, path: &Pointer, old: Option<Node>, new: Option<String>) {
        let old = old.map(|old| old.text(View::Shown).into_owned());
        if let (Some(old), Some(new)) = (&old, &new) {
            if Json(old).equals(Json(new)) {
                return;
            }
            self.rules.check_replacement(path, Json(old), Json(new));
        }
        self.rules.check_path(path);
        let [old, new] = [old, new].map(|it| it.map(|json| self.rules.as_sent(&path.0, json)));
        self.changes.push(Change::new(path, old, new));
    }
}
