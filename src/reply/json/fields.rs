//! `_fields`: keeps the named paths of compact JSON.

use super::{Json, MAX_DEPTH, begin_member, envelope::Envelope, separate};
use crate::{OpenApiError, Result};

/// What is left of a value.
pub(in crate::reply) struct Selection {
    pub text: String,
    /// The paths that the value does not have.
    pub unmatched: Vec<String>,
    /// The envelope's list, if paths were looked up in its items.
    pub inside: Option<String>,
}

/// Each member of a reply is compared with each path, so their number is bounded.
const MAX_PATHS: usize = 500;

/// Refuses an argument with more paths than any reply is worth.
pub(crate) fn check_fields(fields: &[String]) -> Result<()> {
    match paths(fields).len() {
        0..=MAX_PATHS => Ok(()),
        count => Err(OpenApiError::InvalidParameter(
            "_fields".to_owned(),
            format!("{count} paths are over the limit of {MAX_PATHS}"),
        )),
    }
}

/// The paths in the argument. Models also write `a,b`, `items[].id` and `$.items[*].id`.
pub(in crate::reply) fn paths(fields: &[String]) -> Vec<String> {
    let pieces = fields.iter().flat_map(|field| field.split(','));
    pieces
        .map(|piece| {
            let path = piece.trim().replace("[*]", "").replace("[]", "");
            path.strip_prefix("$.").unwrap_or(&path).trim_start_matches('.').to_owned()
        })
        .filter(|path| !path.is_empty())
        .collect()
}

/// Keeps `paths` of `root`. Where the outer object lacks a path that its list's items have, the
/// paths are applied to those items too.
pub(in crate::reply) fn select(root: Json, paths: &[String]) -> Selection {
    let mut wanted: Vec<Wanted> = paths.iter().map(String::as_str).enumerate().collect();
    let outer = Selector::run(root, &wanted, paths);
    if outer.unmatched.is_empty() {
        return outer;
    }
    let envelope = Envelope::of(root);
    let Some(list) = envelope.list() else { return outer };
    let inner: Vec<_> = paths.iter().map(|path| format!("{}.{path}", list.path)).collect();
    wanted.extend(inner.iter().map(String::as_str).enumerate());
    let both = Selector::run(root, &wanted, paths);
    if list.value.0 == "[]" {
        // No results, or a record with an empty array and a misspelt path. Both are shown.
        Selection { text: both.text, ..outer }
    } else if both.unmatched == outer.unmatched {
        outer
    } else {
        Selection { inside: Some(list.path.clone()), ..both }
    }
}

/// A path's position in the argument, and the part of it that is still to be matched.
type Wanted<'a> = (usize, &'a str);

/// How far a path got, in members passed.
#[derive(Clone, Copy, Default)]
struct Progress {
    is_found: bool,
    /// The furthest `null` or empty array that stopped it. These cannot show that it is wrong.
    blank: Option<usize>,
    /// The furthest object that it was looked for in.
    object: Option<usize>,
}

struct Selector {
    out: String,
    progress: Vec<Progress>,
}

impl Selector {
    fn run(root: Json, wanted: &[Wanted], paths: &[String]) -> Selection {
        let progress = vec![Progress::default(); paths.len()];
        let mut selector = Self { out: String::new(), progress };
        selector.value(root, wanted, 0, 0);
        let unmatched = (paths.iter().zip(selector.progress))
            .filter(|(_, got)| !got.is_found && got.object >= got.blank)
            .map(|(path, _)| path.clone());
        Selection { unmatched: unmatched.collect(), text: selector.out, inside: None }
    }

    /// `depth` counts the arrays and objects around `value`, and `passed` the objects alone.
    fn value(&mut self, value: Json, wanted: &[Wanted], depth: usize, passed: usize) {
        if value.is_null() || value.0 == "[]" || depth == MAX_DEPTH {
            self.record(wanted, |got| got.blank = got.blank.max(Some(passed)));
            self.out.push_str(value.0);
        } else if value.is_array() {
            self.out.push('[');
            for item in value.items() {
                separate(&mut self.out);
                self.value(item, wanted, depth + 1, passed);
            }
            self.out.push(']');
        } else if value.is_object() {
            self.record(wanted, |got| got.object = got.object.max(Some(passed)));
            self.object(value, wanted, depth, passed);
        } else {
            self.out.push_str(value.0);
        }
    }

    fn object(&mut self, object: Json, wanted: &[Wanted], depth: usize, passed: usize) {
        self.out.push('{');
        for member in object.members() {
            let (name, value) = (member.name(), member.value);
            let onward = wanted.iter().filter_map(|&(at, path)| Some((at, after(path, &name)?)));
            let onward: Vec<Wanted> = onward.collect();
            let may_hold_more = value.is_object() || value.is_array() || value.is_null();
            if onward.iter().any(|(_, rest)| rest.is_empty()) {
                self.record(&onward, |got| got.is_found = true);
                begin_member(&mut self.out, member.key);
                self.out.push_str(value.0);
            } else if !onward.is_empty() && may_hold_more {
                begin_member(&mut self.out, member.key);
                self.value(value, &onward, depth + 1, passed + 1);
            }
        }
        self.out.push('}');
    }

    fn record(&mut self, wanted: &[Wanted], change: impl Fn(&mut Progress)) {
        for (at, _) in wanted {
            if let Some(progress) = self.progress.get_mut(*at) {
                change(progress);
            }
        }
    }
}

/// The rest of `path`, if it begins with the member `name` or with `*`. Paths are not split
/// beforehand, since names such as `@odata.count` hold dots.
fn after<'a>(path: &'a str, name: &str) -> Option<&'a str> {
    let rest = path.strip_prefix(name).or_else(|| path.strip_prefix('*'))?;
    if rest.is_empty() { Some(rest) } else { rest.strip_prefix('.') }
}
