//! `_fields`: keeps the named paths of compact JSON.

use super::{Json, MAX_DEPTH, begin_member, envelope::Envelope, separate};

/// What is left of a value.
pub(in crate::reply) struct Selection {
    pub text: String,
    /// The paths that the value does not have.
    pub unmatched: Vec<String>,
    /// The envelope's list, if paths were looked up in its items.
    pub inside: Option<String>,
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
    let unmatched = |found: &[bool]| -> Vec<String> {
        let pairs = paths.iter().zip(found);
        pairs.filter(|(_, found)| !**found).map(|(path, _)| path.clone()).collect()
    };
    let mut wanted: Vec<Wanted> = paths.iter().map(String::as_str).enumerate().collect();
    let outer = Selector::run(root, &wanted, paths.len());

    if outer.found.contains(&false)
        && let Some(list) = Envelope::of(root).list()
    {
        let inner: Vec<_> = paths.iter().map(|path| format!("{}.{path}", list.path)).collect();
        wanted.extend(inner.iter().map(String::as_str).enumerate());
        let both = Selector::run(root, &wanted, paths.len());
        if both.found != outer.found {
            let inside = Some(list.path.clone());
            return Selection { unmatched: unmatched(&both.found), text: both.out, inside };
        }
    }
    Selection { unmatched: unmatched(&outer.found), text: outer.out, inside: None }
}

/// A path's position in the argument, and the part of it that is still to be matched.
type Wanted<'a> = (usize, &'a str);

struct Selector {
    out: String,
    found: Vec<bool>,
}

impl Selector {
    fn run(root: Json, wanted: &[Wanted], count: usize) -> Self {
        let mut selector = Self { out: String::new(), found: vec![false; count] };
        selector.value(root, wanted, 0);
        selector
    }

    fn value(&mut self, value: Json, wanted: &[Wanted], depth: usize) {
        if value.is_null() || value.0 == "[]" || depth == MAX_DEPTH {
            // These cannot show that a path is wrong.
            self.mark(wanted);
            self.out.push_str(value.0);
        } else if value.is_array() {
            self.out.push('[');
            for item in value.items() {
                separate(&mut self.out);
                self.value(item, wanted, depth + 1);
            }
            self.out.push(']');
        } else if value.is_object() {
            self.object(value, wanted, depth);
        } else {
            self.out.push_str(value.0);
        }
    }

    fn object(&mut self, object: Json, wanted: &[Wanted], depth: usize) {
        self.out.push('{');
        for member in object.members() {
            let (name, value) = (member.name(), member.value);
            let (ending, deeper): (Vec<Wanted>, Vec<Wanted>) = wanted
                .iter()
                .filter_map(|&(index, path)| Some((index, after(path, &name)?)))
                .partition(|(_, rest)| rest.is_empty());
            if !ending.is_empty() {
                self.mark(&ending);
                self.mark(&deeper);
                begin_member(&mut self.out, member.key);
                self.out.push_str(value.0);
            } else if !deeper.is_empty()
                && (value.is_object() || value.is_array() || value.is_null())
            {
                begin_member(&mut self.out, member.key);
                self.value(value, &deeper, depth + 1);
            }
        }
        self.out.push('}');
    }

    fn mark(&mut self, wanted: &[Wanted]) {
        for (index, _) in wanted {
            if let Some(found) = self.found.get_mut(*index) {
                *found = true;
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
