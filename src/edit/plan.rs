//! Builds the write for an edit, and checks the API's reply to it.

use std::collections::HashSet;

use bytes::Bytes;
use serde_json::Value;

use super::{
    apply::Editor,
    body::{self, Delta, Format, Kind},
    difference::{self, Change},
    expected::{Expected, is_blank},
    shape::{Rules, Shape},
    step::{Pointer, Step},
    tree::{Node, View},
};
use crate::{
    base::number::{
        self,
        text::{Token, tokens},
    },
    catalog::ExtractedOperation,
    net::Secrets,
    reply::json::{Json, compact},
    request::allows_unchecked,
};

/// With the notes, a result stays under 2 KB.
const RESULT_BYTES: usize = 1700;
const CHANGES_BYTES: usize = 1400;
/// Names under which a reply wraps a record.
const ENVELOPES: [&str; 2] = ["data", "result"];
const MAX_NAMED: usize = 5;
/// Limits on the masked values that are searched for in the API's error response.
const MAX_SECRETS: usize = 1000;
const MAX_SECRET_BYTES: usize = 1000;

/// The inputs of a [`Plan`].
pub(crate) struct Edit<'a> {
    pub write: &'a ExtractedOperation,
    pub read: &'a ExtractedOperation,
    pub format: &'a Format,
    pub steps: &'a [Step],
    pub validates: bool,
}

#[derive(Default)]
pub(crate) struct Plan {
    /// `None` if the record would stay as it is.
    pub body: Option<Bytes>,
    /// The record as it was read, secrets included.
    pub record: String,
    /// It removes a nested member by leaving it out, which an API that merges does not notice.
    pub removes_by_omission: bool,
    /// The record as the caller may see it.
    shown: String,
    changes: Vec<Change>,
    /// The member of the record that holds every change, if there is one.
    scope: Option<String>,
    expected: Expected,
}

impl Edit<'_> {
    /// `record` and `shown` are compact JSON, before and after masking.
    pub fn plan(&self, record: String, shown: String) -> Result<Plan, String> {
        let Format { kind, schema, .. } = *self.format;
        let shape =
            Shape { schemas: self.write.schemas(), write: schema, read: self.read.response_id() };
        let mut rules = Rules::new(shape, self.validates, kind);
        rules.check_envelope(Json(&shown));
        let old = Node::new(Json(&record), Some(Json(&shown)));
        let mut editor = Editor::new(old.clone(), &mut rules);
        for (index, step) in self.steps.iter().enumerate() {
            editor.apply(step).map_err(|reason| format!("step {}: {reason}", index + 1))?;
        }
        let (Editor { record: new, changes, .. }, mut deltas) = (editor, Vec::new());
        let whole = Delta { path: Pointer::default(), old: Some(old), new: Some(new.clone()) };
        body::compare(whole, &mut deltas)?;
        if deltas.is_empty() {
            return Ok(Plan { record, shown, ..Plan::default() });
        }
        deltas.iter().for_each(|delta| rules.check_path(&delta.path));
        let body =
            self.with_pinned_fields(rules.as_sent(&[], body::write(kind, &new, &deltas)?))?;
        rules.check_required(Json(&body), self.steps);
        if !rules.faults.is_empty() {
            let hint = "\nIf the document is wrong, add `_unchecked: true` to the call.";
            return Err(
                rules.faults.join("\n") + if allows_unchecked(self.write) { hint } else { "" }
            );
        }
        let removes_by_omission = kind == Kind::ChangedMembers
            && deltas.iter().any(|delta| delta.new.is_none() && delta.path.0.len() > 1);
        let mut members = deltas.iter().map(|delta| delta.path.0.first());
        let scope =
            members.next().filter(|first| members.all(|it| it == *first)).flatten().cloned();
        let (body, expected) = (Some(body.into()), Expected::new(deltas, self.steps, shape));
        Ok(Plan { body, record, removes_by_omission, shown, changes, scope, expected })
    }

    fn with_pinned_fields(&self, body: String) -> Result<String, String> {
        let pinned = self.write.signature().body.as_ref().map_or(&[][..], |it| &it.pinned);
        let is_absent = |name: &str| Json(&body).is_object() && Json(&body).get(name).is_none();
        let absent: Vec<_> = pinned.iter().filter(|field| is_absent(&field.name)).collect();
        let mut body = Node::plain(body);
        for field in absent {
            body.add(std::slice::from_ref(&field.name), Node::plain(number::to_json(&field.json)))?;
        }
        Ok(body.text(View::Real).into_owned())
    }
}

impl Plan {
    /// The JSON of each change, in about `bytes` together.
    pub fn changes(&self, bytes: usize) -> Vec<String> {
        difference::lines(&self.changes, bytes)
    }

    /// The result of the call, with what fits of the reply's [`news`](Self::news).
    pub fn difference(&self, news: Option<&str>) -> String {
        let changes = self.changes(CHANGES_BYTES).join(",");
        let news = news.map(|it| difference::cut(it, RESULT_BYTES.saturating_sub(changes.len())));
        let reply = news.map(|news| format!(r#","reply":{news}"#)).unwrap_or_default();
        format!(r#"{{"changes":[{changes}]{reply}}}"#)
    }

    /// The part of the write's `reply` that a later read would not give, as JSON: the whole reply
    /// if it is not the record, such as a job's id, or else its errors.
    pub fn news(&self, reply: &str) -> Option<String> {
        let json = compact(reply).unwrap_or_else(|| Value::from(reply.trim()).to_string().into());
        let (record, reply) = (Json(&self.shown), Json(&json));
        if !is_same_record(record, reply) {
            return (!is_blank(reply.0)).then(|| reply.0.to_owned());
        }
        let errors = ["error", "errors"].into_iter().filter_map(|name| {
            let value = reply.get(name).filter(|it| !is_blank(it.0))?;
            let is_new = record.get(name).is_none_or(|old| !old.equals(value));
            is_new.then(|| format!(r#""{name}":{}"#, value.0))
        });
        let errors = errors.collect::<Vec<_>>().join(",");
        (!errors.is_empty()).then(|| format!("{{{errors}}}"))
    }

    /// What `reply` shows of the record that the API has kept, in the form that the read gave.
    /// Either of the two may have an envelope, or parts of one, that the other lacks.
    pub fn kept_in(&self, reply: &str) -> Option<String> {
        let reply = compact(reply)?;
        let (record, reply) = (Json(&self.shown), Json(&reply));
        let mut wholes = [reply].into_iter().chain(ENVELOPES.iter().filter_map(|it| reply.get(it)));
        if let Some(whole) = wholes.find(|it| is_same_record(record, *it)) {
            return Some(whole.0.to_owned());
        }
        let name = self.scope.as_deref()?;
        let part = reply.get(name).or(ENVELOPES.contains(&name).then_some(reply))?;
        is_same_record(record.get(name)?, part)
            .then(|| format!("{{{}:{}}}", Value::from(name), part.0))
    }

    /// Names the edited values that are unchanged in what the API has [`kept`](Self::kept_in).
    pub fn ignored(&self, kept: String) -> Option<String> {
        let mut names = self.expected.ignored(kept);
        names.truncate(MAX_NAMED + 1);
        names.iter_mut().skip(MAX_NAMED).for_each(|last| "and more".clone_into(last));
        (!names.is_empty()).then(|| names.join(", "))
    }

    /// The masked values that were sent back, which a refusal may quote in any place.
    pub fn secrets(&self) -> Secrets {
        let mut masked = Vec::new();
        Node::new(Json(&self.record), Some(Json(&self.shown))).collect_masked(0, &mut masked);
        let masked: Vec<_> = masked.iter().map(|it| it.text(View::Real)).collect();
        let values = masked.iter().flat_map(|json| {
            let values = tokens(json.as_bytes()).filter(|it| !matches!(it.1, Token::Name(_)));
            values.filter_map(|(place, _)| Json(json.get(place)?).string_or_number())
        });
        let values: Vec<_> =
            values.filter(|it| it.len() <= MAX_SECRET_BYTES).take(MAX_SECRETS).collect();
        Secrets::new(values.iter().map(|value| &**value))
    }
}

/// A reply that has few of the record's members is a status or a job, whose `state` is its own.
fn is_same_record(record: Json, reply: Json) -> bool {
    let names: HashSet<_> = record.members().map(|member| member.name()).collect();
    let shared = reply.members().filter(|member| names.contains(&member.name())).count();
    2 * shared > names.len() || record.is_array() && reply.is_array()
}
