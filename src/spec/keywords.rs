//! Finds the keywords that link files and name schemas, without parsing the text around them.

use std::borrow::Cow;

use memchr::memmem;

use super::outline::{Span, next_token};
use super::tree::Tree;

/// Objects whose keys are names that the author chose, so that `example` there is no keyword.
const TABLES: &[&str] = &[
    "$defs",
    "callbacks",
    "content",
    "definitions",
    "dependentSchemas",
    "encoding",
    "headers",
    "mediaTypes",
    "parameters",
    "pathItems",
    "patternProperties",
    "properties",
    "requestBodies",
    "responses",
    "schemas",
    "securitySchemes",
];

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Kind {
    /// A `$ref` that does not start with `#`.
    Reference,
    /// `$id` or `$self`.
    Base,
    Anchor,
}

/// A keyword whose value is a string.
pub(super) struct Keyword {
    pub kind: Kind,
    pub value: String,
    /// The object that has it.
    pub owner: Span,
    pub pointer: String,
    /// It lies in an extension or a description, where a `$ref` may point at prose or sample code.
    pub is_in_prose: bool,
}

/// The keywords of a file, outermost first, but for those in examples and other literal data.
pub(super) fn find(tree: &Tree, is_main: bool) -> Vec<Keyword> {
    let starts = memmem::find_iter(tree.text().as_bytes(), b"\"$");
    let mut found: Vec<_> = starts.filter_map(|start| read(tree, start, is_main)).collect();
    found.sort_by_key(|keyword| (keyword.owner.start(), keyword.kind != Kind::Base));
    found
}

fn read(tree: &Tree, start: usize, is_main: bool) -> Option<Keyword> {
    let text = tree.text();
    let (key, _) = text.get(start + 1..)?.split_once('"')?;
    let kind = match key {
        "$ref" => Kind::Reference,
        "$id" | "$self" => Kind::Base,
        "$anchor" | "$dynamicAnchor" => Kind::Anchor,
        _ => return None,
    };
    let offset = next_token(text, start + key.len() + 2);
    let value = text.get(offset..)?.strip_prefix('"')?;
    if kind == Kind::Reference && value.starts_with('#') {
        return None;
    }
    let mut trail = tree.trail(offset);
    if trail.end.span().start() != offset || trail.keys.pop()? != key {
        return None;
    }
    let mut is_in_prose = false;
    for keyword in keywords_among(&trail.keys, is_main) {
        match keyword {
            "example" | "examples" | "default" | "enum" | "const" => return None,
            other => is_in_prose |= other == "description" || other.starts_with("x-"),
        }
    }
    let value = trail.end.string()?.into_owned();
    Some(Keyword { kind, value, owner: trail.parent.span(), pointer: trail.pointer(), is_in_prose })
}

/// The keys of a path that are not names. Any file but the main one may itself be a table of names.
fn keywords_among<'a>(keys: &'a [Cow<'_, str>], is_main: bool) -> impl Iterator<Item = &'a str> {
    let mut is_name = false;
    keys.iter().map(AsRef::as_ref).enumerate().filter_map(move |(depth, key): (usize, &str)| {
        let is_keyword = !is_name;
        is_name = is_keyword && TABLES.contains(&key);
        (is_keyword && (is_main || depth > 0)).then_some(key)
    })
}
