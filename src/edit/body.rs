//! Writes an edited record in the form that its write takes.

use std::collections::HashSet;

use http::{HeaderValue, Method};
use indexmap::IndexMap;

use super::{
    step::{MAX_DEPTH, Pointer},
    tree::{Node, View},
};
use crate::{
    api::{MediaKind, MediaType},
    catalog::{BodyFormat, ExtractedOperation},
    reply::json::{Json, begin_member, separate},
    schema::Id,
};

/// What a body holds. Of several that a write takes, the earliest here is used.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Kind {
    Record,
    ChangedMembers,
    /// It comes before a merge patch, since its tests find a change by another client.
    JsonPatch,
    MergePatch,
    /// A vendor's variant, which may merge arrays.
    OtherMergePatch,
}

pub(crate) struct Format {
    media_type: MediaType,
    pub(super) kind: Kind,
    /// Of the record, if the write has one.
    pub(super) schema: Option<Id>,
}

impl Format {
    /// The format that the call has `chosen`, or else the best that `operation` takes.
    pub fn of(operation: &ExtractedOperation, chosen: Option<MediaType>) -> Option<Self> {
        let formats = &operation.signature().body.as_ref()?.formats;
        let mut json = formats.iter().filter(|it| it.media_type.kind == MediaKind::Json);
        let Some(chosen) = chosen else {
            let all = json.map(|it| Self::new(operation, it, it.media_type.clone()));
            return all.min_by_key(|it| it.kind);
        };
        let declared = json.clone().find(|it| it.media_type.covers(&chosen.mime));
        let format = declared.or_else(|| json.next()).filter(|_| chosen.kind == MediaKind::Json)?;
        Some(Self::new(operation, format, chosen))
    }

    /// The body is UTF-8, whichever charset the document names.
    pub fn content_type(&self) -> HeaderValue {
        let mime = &self.media_type.mime;
        let has_charset = mime.get_param(mime::CHARSET).is_some_and(|it| it != mime::UTF_8);
        let text = if has_charset { mime.essence_str() } else { mime.as_ref() };
        HeaderValue::try_from(text).unwrap_or(HeaderValue::from_static("application/json"))
    }

    fn new(operation: &ExtractedOperation, format: &BodyFormat, media_type: MediaType) -> Self {
        let schemas = operation.schemas();
        let declared = schemas.merged(format.declared);
        let lists_steps = declared.items.is_some_and(|item| {
            ["op", "path"].iter().all(|name| schemas.property(item, name).is_some())
        });
        let is_put = operation.http_method() == Method::PUT;
        // Some frameworks declare a JSON Patch for every JSON body.
        let is_patch = media_type.is_json_patch() && !is_put && declared.properties.is_empty();
        let kind = match media_type.mime.essence_str() {
            _ if lists_steps || is_patch => Kind::JsonPatch,
            _ if is_put => Kind::Record,
            "application/merge-patch+json" => Kind::MergePatch,
            _ if media_type.is_merge_patch() => Kind::OtherMergePatch,
            _ => Kind::ChangedMembers,
        };
        Self { media_type, kind, schema: (kind != Kind::JsonPatch).then_some(format.declared) }
    }
}

/// A value that differs between two records. An array differs as a whole.
pub(super) struct Delta {
    pub path: Pointer,
    pub old: Option<Node>,
    pub new: Option<Node>,
}

/// Adds the deltas between two values. It compares the masked views, so they reveal no secret.
pub(super) fn compare(delta: Delta, found: &mut Vec<Delta>) -> Result<(), String> {
    let Delta { path, old: Some(mut old), new: Some(mut new) } = delta else {
        found.push(delta);
        return Ok(());
    };
    let (before, after) = (old.text(View::Shown), new.text(View::Shown));
    if Json(&before).equals(Json(&after)) {
        return Ok(());
    } else if path.0.len() > MAX_DEPTH {
        return Err(format!("a change is deeper than the limit of {MAX_DEPTH} levels"));
    } else if Json(&before).is_object() && Json(&after).is_object() {
        old.open()?;
        new.open()?;
    }
    let (old, mut new) = match (old, new) {
        (Node::Object(old), Node::Object(new)) => (old, new),
        (old, new) => {
            found.push(Delta { path, old: Some(old), new: Some(new) });
            return Ok(());
        }
    };
    let child = |name: String| Pointer(path.0.iter().cloned().chain([name]).collect());
    for (name, (_, old)) in old.into_iter().filter(|(_, (_, old))| old.is_visible()) {
        let new = new.swap_remove(&name).map(|(_, new)| new);
        compare(Delta { path: child(name), old: Some(old), new }, found)?;
    }
    let added = new.into_iter().filter(|(_, (_, new))| new.is_visible());
    for (name, (_, new)) in added {
        found.push(Delta { path: child(name), old: None, new: Some(new) });
    }
    Ok(())
}

/// The body for the edited `record`.
pub(super) fn write(kind: Kind, record: &Node, deltas: &[Delta]) -> Result<String, String> {
    match kind {
        Kind::Record => Ok(record.text(View::Real).into_owned()),
        Kind::JsonPatch => Ok(json_patch(deltas)),
        _ if deltas.iter().any(|delta| delta.path.0.is_empty()) => {
            Err("this write changes the members of an object, and the record is none".to_owned())
        }
        Kind::ChangedMembers => Ok(changed_members(Json(&record.text(View::Real)), deltas)),
        Kind::MergePatch | Kind::OtherMergePatch => merge_patch(deltas),
    }
}

fn changed_members(record: Json, deltas: &[Delta]) -> String {
    let names: HashSet<_> =
        deltas.iter().filter_map(|it| it.path.0.first()).map(String::as_str).collect();
    let mut out = String::from("{");
    for member in record.members().filter(|member| names.contains(&*member.name())) {
        begin_member(&mut out, member.key);
        out.push_str(member.value.0);
    }
    for Delta { path, new, .. } in deltas {
        if let ([name], None) = (&path.0[..], new) {
            begin_member(&mut out, &quote(name));
            out.push_str("null");
        }
    }
    out + "}"
}

/// RFC 7396.
fn merge_patch(deltas: &[Delta]) -> Result<String, String> {
    let empty = || Node::Object(IndexMap::new());
    let mut patch = empty();
    for Delta { path, new, .. } in deltas {
        if new.as_ref().is_some_and(|new| has_null(Json(&new.text(View::Real)), 0)) {
            return Err(format!("a merge patch cannot store null in {path}; use `remove`"));
        }
        let mut node = &mut patch;
        for name in &path.0 {
            let Node::Object(members) = node else { return Err(format!("{path} changes twice")) };
            node = &mut members.entry(name.clone()).or_insert_with(|| (quote(name), empty())).1;
        }
        *node = new.clone().unwrap_or_else(|| Node::plain("null".to_owned()));
    }
    Ok(patch.text(View::Real).into_owned())
}

/// Arrays are not searched: a merge patch stores a null inside one.
fn has_null(value: Json, depth: usize) -> bool {
    value.is_null() || depth < MAX_DEPTH && value.members().any(|it| has_null(it.value, depth + 1))
}

fn json_patch(deltas: &[Delta]) -> String {
    let mut out = String::from("[");
    for Delta { path, old, new } in deltas {
        let path = quote(&Pointer::written(&path.0));
        let op = match (old, new) {
            (None, _) => "add",
            (_, None) => "remove",
            _ => "replace",
        };
        for (op, value) in old.iter().map(|_| ("test", old)).chain([(op, new)]) {
            separate(&mut out);
            out += &format!(r#"{{"op":"{op}","path":{path}"#);
            out.extend(value.iter().map(|it| format!(r#","value":{}"#, it.text(View::Real))));
            out.push('}');
        }
    }
    out + "]"
}

fn quote(text: &str) -> String {
    serde_json::Value::from(text).to_string()
}
