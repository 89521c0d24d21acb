//! Reads values and references at any place in a document.

use std::borrow::Cow;

use serde_json::Value;

use super::{
    document::{Document, File, MAX_HOPS},
    duplicates::LAST_WINS,
    limits::MAX_ADDRESS_BYTES,
    outline::unquote,
    pointer::{self, child},
    tree::Cursor,
    value::{self, Context},
};

/// A lazily read piece of a document, at any depth and in any of its files.
#[derive(Clone, Copy)]
pub(crate) struct Node<'a> {
    document: &'a Document,
    file: &'a File,
    cursor: Cursor<'a>,
}

impl Document {
    pub fn root(&self) -> Node<'_> {
        Node { document: self, file: &self.main, cursor: self.main.tree.root() }
    }

    /// The node at a JSON pointer that has no `#` and is not percent-encoded. Other files are at
    /// `/$files/<name>`.
    ///
    /// A pointer may pass through a `$ref`, as `/components/schemas/Pet` does when `schemas` is a
    /// reference to another file.
    pub fn at(&self, pointer: &str) -> Option<Node<'_>> {
        self.follow(pointer, &mut { MAX_HOPS })
    }

    fn follow(&self, pointer: &str, hops: &mut usize) -> Option<Node<'_>> {
        let (file, within) =
            self.file_at(pointer).filter(|_| pointer.len() <= MAX_ADDRESS_BYTES)?;
        let mut node = Node { document: self, file, cursor: file.tree.root() };
        for key in pointer::keys(within)? {
            node = loop {
                if let Some(next) = node.cursor.step(&key) {
                    break node.to(next);
                }
                *hops = hops.checked_sub(1)?;
                node = self.follow(&node.reference()?, hops)?;
            };
        }
        Some(node)
    }
}

impl<'a> Node<'a> {
    pub fn get(self, key: &str) -> Option<Node<'a>> {
        self.cursor.get(key).map(|cursor| self.to(cursor))
    }

    /// An object's members in the order of the document. Of a repeated key, only the last.
    pub fn members(self) -> Vec<(Cow<'a, str>, Node<'a>)> {
        let repeats = self.cursor.repeats_a_key();
        if repeats {
            self.repeated_keys(self.cursor);
        }
        let counts = |(key, value): &(&str, Cursor<'_>)| {
            !repeats
                || self.cursor.get(key).is_some_and(|last| last.span().end() == value.span().end())
        };
        self.cursor.members().filter(counts).map(|(key, at)| (key.into(), self.to(at))).collect()
    }

    /// An object's members as they are written, so a key may come twice.
    pub(super) fn entries(self) -> impl Iterator<Item = (&'a str, Node<'a>)> {
        self.cursor.members().map(move |(key, cursor)| (key, self.to(cursor)))
    }

    /// An object's keys, without the cost of listing them all.
    pub fn keys(self) -> impl Iterator<Item = &'a str> {
        self.entries().map(|(key, _)| key)
    }

    pub fn json(self) -> &'a str {
        self.cursor.json()
    }

    pub fn items(self) -> impl Iterator<Item = Node<'a>> {
        self.cursor.items().map(move |cursor| self.to(cursor))
    }

    pub fn is_object(self) -> bool {
        self.cursor.is_object()
    }

    pub fn is_array(self) -> bool {
        self.cursor.is_array()
    }

    /// A string, or a number or boolean as it is written (`version: 1.10`).
    pub fn text(self) -> Option<Cow<'a, str>> {
        self.cursor.text()
    }

    /// A boolean, quoted or not, also in the words of YAML 1.1.
    pub fn flag(self) -> Option<bool> {
        match self.text()?.to_ascii_lowercase().as_str() {
            "true" | "yes" | "on" => Some(true),
            "false" | "no" | "off" => Some(false),
            _ => None,
        }
    }

    /// This node's own `$ref`, as a pointer for [`Document::at`], which may find nothing there.
    pub fn reference(self) -> Option<String> {
        let value = self.cursor.get("$ref")?;
        let target = self.document.locate(self.file, &value.string()?, value.span().start());
        Some(target.unwrap_or_else(|missing| missing))
    }

    /// The end of the chain of references that starts here, if there is one.
    pub(super) fn target(self) -> Option<Self> {
        let mut pointer = self.reference()?;
        for _ in 0..MAX_HOPS {
            let target = self.document.at(&pointer)?;
            let Some(next) = target.reference() else { return Some(target) };
            pointer = next;
        }
        None
    }

    pub(super) fn resolved(self) -> Self {
        self.target().unwrap_or(self)
    }

    /// The pointer for a reference whose string literal is a slice of [`Self::json`].
    pub(super) fn locate(self, literal: &str) -> Option<String> {
        self.document.locate(self.file, &unquote(literal), self.cursor.offset_of(literal)).ok()
    }

    /// Tells the files of a document apart.
    pub(super) fn file_address(self) -> usize {
        std::ptr::from_ref(self.file).addr()
    }

    /// The node as a value in which each `$ref` is `#` and a pointer for [`Document::at`]. One to
    /// a file that is not loaded stays as it is written.
    pub fn to_value(self) -> Value {
        value::build(self.cursor, &self)
    }

    fn to(self, cursor: Cursor<'a>) -> Self {
        Self { cursor, ..self }
    }
}

impl Context for Node<'_> {
    fn rewrite(&self, written: &str, offset: usize) -> Option<String> {
        let mut pointer = self.document.locate(self.file, written, offset).ok()?;
        pointer.insert(0, '#');
        Some(pointer)
    }

    fn repeated_keys(&self, object: Cursor<'_>) {
        let is_lost = |(key, value): &(&str, Cursor<'_>)| {
            object.get(key).is_some_and(|last| last.json() != value.json())
        };
        for (key, _) in object.members().filter(is_lost) {
            let place =
                self.file.mount.clone() + &self.file.tree.trail(object.span().start()).pointer();
            self.document.report(&child(&place, key), LAST_WINS);
        }
    }
}
