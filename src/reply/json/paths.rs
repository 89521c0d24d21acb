//! Reads the argument `_fields`.

use std::slice;

use memchr::memmem;
use serde_json::Value;

use super::{
    path::{Step, steps},
    tree::PathTree,
};
use crate::{
    base::number,
    catalog::{Control, Usage},
    schema::Schemas,
};

/// Every tool lists it, so it teaches by example.
const DESCRIPTION: &str = "Reply parts to keep: a.b, a[0], a[-9:]";

pub(crate) const FIELDS: Control<Vec<String>> = Control {
    usage: Usage::listed("_fields", Schemas::TEXTS, DESCRIPTION, |_| true),
    parse: |given| {
        let expected = r#"expected a list of names, such as ["id", "user.login"]"#;
        let fields = field_list(given.value).ok_or(expected)?;
        check_limits(&fields).map(|()| fields)
    },
};

const MAX_PATHS: usize = 500;
const MAX_PATH_BYTES: usize = 1000;
/// Each `*` or range is one more branch of the tree that a value may have to be looked up in.
const MAX_SLICES: usize = 50;

/// Each entry may hold several paths, with commas between them.
fn field_list(value: Value) -> Option<Vec<String>> {
    let names: Vec<String> = match value {
        _ if number::find(&value, &|it| number::literal(it).is_some()).is_some() => return None,
        Value::String(text) if text.trim_start().starts_with('[') => {
            serde_json::from_str(&text).ok()?
        }
        Value::String(text) => vec![text],
        list => serde_json::from_value(list).ok()?,
    };
    let has_path = |name: &String| name.contains(|c: char| c != ',' && !c.is_whitespace());
    Some(names.into_iter().filter(has_path).collect())
}

pub(super) fn check_limits(fields: &[String]) -> Result<(), String> {
    let count = pieces(fields).count();
    if count > MAX_PATHS {
        return Err(format!("{count} paths are over the limit of {MAX_PATHS}"));
    }
    if pieces(fields).any(|piece| piece.len() > MAX_PATH_BYTES) {
        return Err(format!("a path is over the limit of {MAX_PATH_BYTES} bytes"));
    }
    let (paths, mut tree) = (paths(fields), PathTree::new());
    for path in &paths {
        tree.extend(PathTree::ROOT, path);
        if tree.slice_count() > MAX_SLICES {
            return Err(format!(
                "`*`, indexes and ranges stand in more places than the limit of {MAX_SLICES}; \
                 use one range, such as [0:100], for many indexes"
            ));
        }
    }
    Ok(())
}

fn pieces(fields: &[String]) -> impl Iterator<Item = &str> {
    fields.iter().flat_map(|field| field.split(',')).map(str::trim).filter(|it| !it.is_empty())
}

/// The paths in the argument. Models also write `a,b`, `items[].id` and `$.items[*].id`.
pub(in crate::reply) fn paths(fields: &[String]) -> Vec<String> {
    let plain = |piece: &str| {
        // Paths look through arrays, so "each item" matters only before another range.
        let path = piece.replace("[*]", "[]").replace("[][", "[:][").replace("[]", "");
        let inner = path.strip_prefix('$').filter(|rest| rest.starts_with(['.', '[']));
        inner.unwrap_or(&path).trim_start_matches('.').to_owned()
    };
    pieces(fields).map(plain).filter(|path| !path.is_empty()).collect()
}

/// [`paths`], but a name such as `Cost, net` stays as it is written if `reply` has such a member.
pub(in crate::reply) fn paths_in(fields: &[String], reply: &str) -> Vec<String> {
    let is_odd_name = |name: &str| {
        name.contains(|c: char| c.is_alphanumeric())
            && paths(&[name.to_owned()]) != [name]
            && memmem::find(reply.as_bytes(), format!("{}:", Value::from(name)).as_bytes())
                .is_some()
    };
    let of_field = |field: &String| {
        let last = field.rsplit('.').next().unwrap_or_default();
        match [field, last].into_iter().any(is_odd_name) {
            true => vec![field.clone()],
            false => paths(slice::from_ref(field)),
        }
    };
    fields.iter().flat_map(of_field).collect()
}

/// Whether a path takes some positions and leaves others.
pub(in crate::reply) fn has_range(paths: &[String]) -> bool {
    paths.iter().flat_map(|path| steps(path)).any(Step::is_range)
}
