//! Gathers the files that a document refers to, and theirs in turn.
//!
//! It reads local files itself and hands remote addresses to its caller, so that one algorithm
//! serves loading with and without a network.

use std::collections::{HashMap, HashSet, VecDeque};

use indexmap::IndexMap;
use url::Url;

use super::{
    document::{Document, File, Scopes, anchor, split},
    files::RefRoot,
    flaw::Flaws,
    keywords::{self, Keyword, Kind},
    limits::{self, MAX_ADDRESS_BYTES, MAX_DOCUMENT_BYTES, MAX_FILES},
    outline::Level,
    pointer::{FILES, child},
    text,
    tree::Tree,
    yaml::AliasAllowance,
};
use crate::base::setting::Setting;

/// A reference to another file.
struct Link {
    /// The position of the file that has it among the others, or `None` for the main one.
    from: Option<usize>,
    keyword: Keyword,
    /// The addresses not yet tried, the likeliest last.
    untried: Vec<Url>,
    failure: Option<String>,
}

pub(super) struct Linker {
    document: Document,
    root: Option<RefRoot>,
    waiting: VecDeque<Link>,
    /// Links whose next address is remote. They wait until no file is left to read, since one of
    /// those may declare that address as its `$id`.
    remote: VecDeque<Link>,
    given_up: Vec<Link>,
    failures: HashMap<Url, String>,
    asked: HashSet<Url>,
    /// All that has been read, also of files that were not kept.
    bytes: usize,
    aliases: AliasAllowance,
}

impl Linker {
    pub fn new(tree: Tree, url: Url, root: Option<RefRoot>, flaws: Flaws) -> Self {
        let bytes = tree.text().len();
        let mut addresses = HashMap::new();
        let (main, references) = index(tree, url, String::new(), &mut addresses);
        let mut linker = Self {
            document: Document { main, others: IndexMap::new(), addresses, flaws, bytes },
            root,
            waiting: VecDeque::new(),
            remote: VecDeque::new(),
            given_up: Vec::new(),
            failures: HashMap::new(),
            asked: HashSet::new(),
            bytes,
            aliases: AliasAllowance::new(),
        };
        linker.enqueue(None, references);
        linker
    }

    /// Reads every local file that is due, then gives up to `most` remote addresses. Each must be
    /// answered through [`Self::supply`]. None means that the work is done.
    pub fn wanted(&mut self, most: usize) -> Vec<Url> {
        let mut wanted = Vec::new();
        while wanted.is_empty() && !(self.waiting.is_empty() && self.remote.is_empty()) {
            while let Some(link) = self.waiting.pop_front() {
                self.advance(link);
            }
            while wanted.len() < most
                && let Some(link) = self.remote.pop_front()
            {
                let address = link.untried.last().filter(|_| !self.is_resolved(&link));
                wanted.extend(address.filter(|address| self.may_read(address)).cloned());
                self.waiting.push_back(link);
            }
        }
        wanted
    }

    /// Takes the answer for an address: where it led and its content, or why it failed.
    pub fn supply(&mut self, address: Url, answer: Result<(Url, Vec<u8>), String>) {
        if let Err(reason) = answer.and_then(|(real, bytes)| self.mount(&address, real, bytes)) {
            self.failures.insert(address, reason);
        }
    }

    pub fn finish(self) -> Document {
        for link in self.given_up.iter().filter(|link| !link.keyword.is_in_prose) {
            if !self.is_resolved(link) {
                let Keyword { value, pointer, .. } = &link.keyword;
                let reason = link.failure.as_deref().unwrap_or("it is no valid address");
                self.document.report(pointer, format!("cannot load `{value}`: {reason}"));
            }
        }
        self.document
    }

    fn file(&self, position: Option<usize>) -> &File {
        let other = position.and_then(|position| self.document.others.get_index(position));
        other.map_or(&self.document.main, |(_, file)| file)
    }

    fn is_resolved(&self, link: &Link) -> bool {
        let Keyword { value, owner, .. } = &link.keyword;
        self.document.locate(self.file(link.from), value, owner.start()).is_ok()
    }

    fn enqueue(&mut self, from: Option<usize>, references: Vec<Keyword>) {
        for keyword in references {
            let (target, _) = split(&keyword.value);
            let untried = self.file(from).addresses(target, keyword.owner.start()).collect();
            self.waiting.push_back(Link { from, keyword, untried, failure: None });
        }
    }

    /// Tries a link's addresses until one is loaded or needs the network.
    fn advance(&mut self, mut link: Link) {
        while !self.is_resolved(&link) {
            let Some(address) = link.untried.last().cloned() else {
                return self.given_up.push(link);
            };
            let is_from_file = self.file(link.from).url.scheme() == "file";
            let failure = match (self.failures.get(&address), address.scheme(), &self.root) {
                (Some(reason), ..) => reason.clone(),
                (None, "http" | "https", _) if !link.keyword.is_in_prose => {
                    return self.remote.push_back(link);
                }
                (None, "file", Some(_)) if is_from_file => {
                    if self.may_read(&address)
                        && let Some(root) = &self.root
                    {
                        self.supply(address.clone(), root.read(&address));
                    }
                    continue;
                }
                (None, "file", _) => format!(
                    "a document that is not itself a file reads no files, \
                     unless it is given as text and {} names their folder",
                    Setting::RefRoot
                ),
                _ => "no schema has this `$id`, and it is no file or HTTP address".into(),
            };
            link.failure.get_or_insert(failure);
            link.untried.pop();
        }
    }

    /// Whether the address is new and within the limits. Past them, it is marked as failed.
    fn may_read(&mut self, address: &Url) -> bool {
        let refusal = if self.asked.contains(address) {
            return false;
        } else if self.asked.len() == MAX_FILES {
            format!("the document refers to more than the limit of {MAX_FILES} files")
        } else if self.bytes > MAX_DOCUMENT_BYTES {
            too_large_together()
        } else {
            return self.asked.insert(address.clone());
        };
        self.failures.insert(address.clone(), refusal);
        false
    }

    fn mount(&mut self, address: &Url, real: Url, bytes: Vec<u8>) -> Result<(), String> {
        // One file has any number of addresses, and is read for each.
        let size = bytes.len();
        self.bytes += size;
        if let Some(pointer) = self.document.addresses.get(&real).cloned() {
            self.document.addresses.insert(address.clone(), pointer);
            return Ok(());
        }
        let tree = text::parse(text::decode(bytes)?, Level::Flat, &mut self.aliases)?;
        self.bytes += tree.text().len().saturating_sub(size);
        if self.bytes > MAX_DOCUMENT_BYTES {
            return Err(too_large_together());
        }
        self.document.bytes += tree.text().len();
        let mut name = self.document.name_of(address);
        while self.document.others.contains_key(&name) {
            name.push('_');
        }
        let (file, references) =
            index(tree, real, child(FILES, &name), &mut self.document.addresses);
        self.document.addresses.insert(address.clone(), file.mount.clone());
        let (position, _) = self.document.others.insert_full(name, file);
        self.enqueue(Some(position), references);
        Ok(())
    }
}

fn too_large_together() -> String {
    format!("with the document's other files {}", limits::too_large())
}

/// Enters the addresses that a file answers to, and gives its references to other files.
fn index(
    tree: Tree,
    url: Url,
    mount: String,
    addresses: &mut HashMap<Url, String>,
) -> (File, Vec<Keyword>) {
    let mut declare = |address, pointer: &str| {
        addresses.entry(address).or_insert_with(|| pointer.to_owned());
    };
    declare(url.clone(), &mount);
    let (mut scopes, mut references) = (Scopes::default(), Vec::new());
    for mut keyword in keywords::find(&tree, mount.is_empty()) {
        keyword.pointer.insert_str(0, &mount);
        let base = scopes.around(keyword.owner.start()).map_or(&url, |scope| &scope.base);
        match (keyword.kind, split(&keyword.value)) {
            (Kind::Reference, _) => references.push(keyword),
            // Before `$anchor`, an `$id` of the form `#name` did its job.
            (Kind::Anchor, (name, _)) | (Kind::Base, ("", name)) => {
                declare(anchor(base, name), &keyword.pointer);
                declare(anchor(&url, name), &keyword.pointer);
            }
            (Kind::Base, (target, _)) => {
                if let Ok(base) = base.join(target)
                    && base.as_str().len() <= MAX_ADDRESS_BYTES
                {
                    declare(base.clone(), &keyword.pointer);
                    scopes.push(keyword.owner, base, keyword.pointer);
                }
            }
        }
    }
    (File { tree, url, mount, scopes }, references)
}
