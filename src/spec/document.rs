//! A loaded document: its files, the addresses that they answer to, and its flaws.

use std::collections::HashMap;

use indexmap::IndexMap;
use url::Url;

use super::flaw::{Flaw, Flaws};
use super::limits::MAX_ADDRESS_BYTES;
use super::node::Node;
use super::pointer;
use super::references::Scopes;
use super::tree::Tree;

/// How many references one pointer may pass through.
pub(super) const MAX_HOPS: usize = 32;

/// An OpenAPI document and the files that it refers to, under one space of JSON pointers.
pub(crate) struct Document {
    pub(super) main: File,
    /// The other files, by their names relative to the main one.
    pub(super) others: IndexMap<String, File>,
    /// The pointer for each known address: of a file, an `$id`, a `$self` or an anchor.
    pub(super) addresses: HashMap<Url, String>,
    pub(super) flaws: Flaws,
    /// The size of all its files as JSON.
    pub(super) bytes: usize,
}

pub(super) struct File {
    pub tree: Tree,
    /// Where it was read from.
    pub url: Url,
    /// The pointer of its root in the document.
    pub mount: String,
    pub scopes: Scopes,
}

impl Document {
    /// The HTTP(S) URL that the document came from.
    pub fn url(&self) -> Option<&Url> {
        Some(&self.main.url).filter(|url| url.scheme() != "file")
    }

    /// The size of all its files as JSON.
    pub fn bytes(&self) -> usize {
        self.bytes
    }

    pub fn root(&self) -> Node<'_> {
        Node::root_of(&self.main, self)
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
        let mut node = Node::root_of(file, self);
        for key in pointer::keys(within)? {
            node = loop {
                if let Some(next) = node.step(&key) {
                    break next;
                }
                *hops = hops.checked_sub(1)?;
                node = self.follow(&node.reference()?, hops)?;
            };
        }
        Some(node)
    }

    /// Whether something is written at this very pointer.
    pub(super) fn holds(&self, pointer: &str) -> bool {
        self.file_at(pointer).is_some_and(|(file, within)| file.tree.root().at(within).is_some())
    }

    fn file_at<'p>(&self, pointer: &'p str) -> Option<(&File, &'p str)> {
        match pointer::in_file(pointer) {
            Some((name, within)) => Some((self.others.get(name.as_ref())?, within)),
            None => Some((&self.main, pointer)),
        }
    }

    /// Records a flaw, and logs it if it is new.
    pub fn report(&self, pointer: &str, message: impl Into<String>) {
        self.flaws.add(pointer, &message.into(), false);
    }

    /// Records a flaw that costs an operation.
    pub fn report_lost(&self, pointer: &str, message: impl Into<String>) {
        self.flaws.add(pointer, &message.into(), true);
    }

    pub fn flaws(&self) -> Vec<Flaw> {
        self.flaws.all()
    }
}
