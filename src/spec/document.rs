//! A loaded document: its files, its flaws, and the targets of its references.

use std::collections::HashMap;

use indexmap::IndexMap;
use percent_encoding::percent_decode_str;
use url::Url;

use super::{
    flaw::{Flaw, Flaws},
    outline::Span,
    pointer::{self, FILES, child},
    tree::Tree,
};

/// How many references one pointer may pass through. Real chains have two or three.
pub(crate) const MAX_HOPS: usize = 32;

/// An OpenAPI document and the files that it refers to, under one space of JSON pointers.
pub(crate) struct Document {
    pub(super) main: File,
    /// The other files, by their names relative to the main one.
    pub(super) others: IndexMap<String, File>,
    /// The pointer for each known address: of a file, an `$id`, a `$self` or an anchor.
    pub(super) addresses: HashMap<Url, String>,
    pub(super) flaws: Flaws,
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

    /// Whether something is written at this very pointer.
    pub(super) fn holds(&self, pointer: &str) -> bool {
        self.file_at(pointer).is_some_and(|(file, within)| file.tree.root().at(within).is_some())
    }

    pub(super) fn file_at<'p>(&self, pointer: &'p str) -> Option<(&File, &'p str)> {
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

    /// The pointer for a reference at `offset` in `file`. If its file is not loaded, the error is a
    /// pointer that names that file and leads nowhere.
    pub(super) fn locate(
        &self,
        file: &File,
        written: &str,
        offset: usize,
    ) -> Result<String, String> {
        let (target, fragment) = split(written);
        if target.is_empty() {
            // Under an `$id`, `#` is that schema. Many authors mean the file all the same.
            let scoped = file.scopes.around(offset);
            let scoped = scoped.map(|scope| self.within(&scope.pointer, &scope.base, fragment));
            let scoped = scoped.filter(|pointer| self.holds(pointer));
            return Ok(scoped.unwrap_or_else(|| self.within(&file.mount, &file.url, fragment)));
        }
        let mut name = None;
        for address in file.addresses(target, offset) {
            if let Some(pointer) = self.addresses.get(&address) {
                return Ok(self.within(pointer, &address, fragment));
            }
            name = Some(self.name_of(&address));
        }
        self.without_hash(file, written).ok_or_else(|| {
            let missing = child(FILES, name.as_deref().unwrap_or(target));
            self.within(&missing, &file.url, fragment.strip_prefix('/').map_or("", |_| fragment))
        })
    }

    /// The pointer for a fragment of the resource that has this pointer and address.
    fn within(&self, resource: &str, address: &Url, fragment: &str) -> String {
        let fragment = if fragment == "/" { "" } else { fragment };
        let is_pointer = fragment.is_empty() || fragment.starts_with('/');
        if !is_pointer && let Some(pointer) = self.addresses.get(&anchor(address, fragment)) {
            return pointer.clone();
        }
        let slash = if is_pointer { "" } else { "/" };
        let written = [resource, slash, fragment].concat();
        if !fragment.contains('%') {
            return written;
        }
        let decoded = [resource, slash, &percent_decode_str(fragment).decode_utf8_lossy()].concat();
        if !self.holds(&decoded) && self.holds(&written) { written } else { decoded }
    }

    /// Reads `components/schemas/Pet`, or a bare `Pet` as early Swagger tools wrote it.
    fn without_hash(&self, file: &File, written: &str) -> Option<String> {
        let tables: &[&str] =
            if written.contains('/') { &[""] } else { &["/definitions", "/components/schemas"] };
        let path = written.trim_start_matches('/');
        let mut pointers = tables.iter().map(|table| format!("{}{table}/{path}", file.mount));
        pointers.find(|pointer| self.holds(pointer))
    }

    /// What to call a file: its path from the main one, so that no local folder shows.
    pub(super) fn name_of(&self, address: &Url) -> String {
        let relative = self.main.url.make_relative(address);
        let name = relative.as_deref().unwrap_or(address.as_str());
        percent_decode_str(name).decode_utf8_lossy().into_owned()
    }
}

/// A part of a file that has its own base address, from `$id` or `$self`.
pub(super) struct Scope {
    span: Span,
    pub base: Url,
    pointer: String,
    parent: Option<usize>,
}

/// The scopes of one file, ordered by where they start.
#[derive(Default)]
pub(super) struct Scopes(Vec<Scope>);

impl Scopes {
    /// Adds a scope that starts after all the others.
    pub fn push(&mut self, span: Span, base: Url, pointer: String) {
        self.0.push(Scope { span, base, pointer, parent: self.position(span.start()) });
    }

    /// The innermost scope around an offset.
    pub fn around(&self, offset: usize) -> Option<&Scope> {
        self.0.get(self.position(offset)?)
    }

    fn position(&self, offset: usize) -> Option<usize> {
        let mut position =
            self.0.partition_point(|scope| scope.span.start() <= offset).checked_sub(1)?;
        while let Some(ended) = self.0.get(position).filter(|scope| scope.span.end() <= offset) {
            position = ended.parent?;
        }
        Some(position)
    }
}

impl File {
    /// The addresses that a reference may mean. The standard reads it against the nearest `$id` or
    /// `$self`, but files that declare such an address mostly still lie side by side.
    pub(super) fn addresses(&self, target: &str, offset: usize) -> impl Iterator<Item = Url> {
        let declared = self.scopes.around(offset).map(|scope| &scope.base);
        declared.into_iter().chain([&self.url]).filter_map(move |base| base.join(target).ok())
    }
}

/// The part of a reference before its `#`, and the part after.
pub(super) fn split(reference: &str) -> (&str, &str) {
    let reference = reference.trim_ascii_start().trim_end_matches('\n');
    reference.split_once('#').unwrap_or((reference, ""))
}

/// The address of an anchor in the resource at `base`.
pub(super) fn anchor(base: &Url, name: &str) -> Url {
    let mut address = base.clone();
    address.set_fragment(Some(name));
    address
}
