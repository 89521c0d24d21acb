//! Refuses a document whose operations repeat too much through references and inheritance.
//!
//! Each operation gets its own copy of the words, parameters, media types and security that it
//! shares with others, so a small document could expand to gigabytes. Schemas are not counted here,
//! since they are read once.

use std::collections::HashMap;

use memchr::memmem::Finder;

use super::document::Document;
use super::limits::{self, BYTES_PER_VALUE};
use super::node::Node;
use super::outline::next_token;
use crate::base::json::string_length;

const REFERENCE_KEY: &str = "\"$ref\"";
/// What an operation takes from the root unless it has its own.
const INHERITED: [&str; 3] = ["security", "consumes", "produces"];
/// The deepest thing that is read of an operation, a form field's media type, lies above this.
const MAX_LEVELS: usize = 8;
/// A path item with no more operations than the standard methods repeats its fields only so often.
const STANDARD_METHODS: usize = 9;
/// How much larger a list of short values is in memory than as text.
const DATA_FACTOR: usize = 8;

/// The estimate passes over references into these, which hold nothing that operations copy.
const READ_ONCE: [&str; 3] = ["#/components/schemas/", "#/definitions/", "#/components/examples/"];

/// How the members of an object are read.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Shape {
    /// By their keys, as in an operation or a parameter.
    Fields,
    /// All alike, since the author chose the keys.
    Table,
    /// Only those for a success.
    Responses,
    /// As fields, responses or media types, whichever its keys look like.
    Unknown,
    /// As a whole, with no reference followed.
    Data,
}

impl Shape {
    /// The shape of a member, if it is read at all.
    fn of_member(self, key: &str) -> Option<Self> {
        match (self, key) {
            (Self::Table, _) | (Self::Responses, "default") => Some(Self::Fields),
            (Self::Responses, _) => key.starts_with('2').then_some(Self::Fields),
            (Self::Unknown, _) if key.starts_with('2') || key.contains('/') => Some(Self::Fields),
            (_, "responses") => Some(Self::Responses),
            (_, "content" | "encoding" | "variables") => Some(Self::Table),
            (_, "security" | "tags" | "consumes" | "produces" | "schemes")
            | (_, "example" | "enum" | "default") => Some(Self::Data),
            (_, "operationId" | "summary" | "description" | "servers" | "url" | "parameters")
            | (_, "name" | "in" | "style" | "collectionFormat" | "type" | "requestBody")
            | (_, "prefixEncoding" | "itemEncoding" | "contentType") => Some(Self::Fields),
            _ => None,
        }
    }
}

/// Loading leaves operations unscanned, so they are scanned only if an estimate is over the limit.
pub(super) fn check(document: &Document) -> Result<(), String> {
    let limit = limits::repeated_bytes(document.bytes());
    let fits = |is_estimate| Counter::new(document, is_estimate).fits(limit);
    if fits(true) || fits(false) { Ok(()) } else { Err(limits::too_repetitive(limit)) }
}

/// The string literal that `json` starts with.
fn string_at(json: &str) -> Option<&str> {
    json.get(..string_length(json.as_bytes()).filter(|_| json.starts_with('"'))?)
}

fn key_cost(key: &str) -> usize {
    BYTES_PER_VALUE + key.len()
}

struct Counter<'a> {
    document: &'a Document,
    is_estimate: bool,
    inherited: [usize; INHERITED.len()],
    each_operation: usize,
    /// The cost of each reference's target, by the address of its text.
    targets: HashMap<(usize, Shape, usize), usize>,
    /// The estimate for each reference, by the address of its file and its text.
    written: HashMap<(usize, &'a str), usize>,
    reference_key: Finder<'static>,
    /// An escape could spell a letter of that key.
    escape: Finder<'static>,
}

impl<'a> Counter<'a> {
    fn new(document: &'a Document, is_estimate: bool) -> Self {
        Self {
            document,
            is_estimate,
            inherited: Default::default(),
            each_operation: 0,
            targets: HashMap::new(),
            written: HashMap::new(),
            reference_key: Finder::new(REFERENCE_KEY),
            escape: Finder::new(r"\u00"),
        }
    }

    fn fits(mut self, limit: usize) -> bool {
        let root = self.document.root();
        let components = root.get("components").map(Node::resolved);
        let schemes =
            [components.and_then(|c| c.get("securitySchemes")), root.get("securityDefinitions")];
        let mut total = 0_usize;
        for table in schemes.into_iter().flatten() {
            total = total.saturating_add(self.cost(table, Shape::Table, false, 0));
            self.each_operation += table.resolved().keys().map(key_cost).sum::<usize>();
        }
        self.inherited = INHERITED
            .map(|key| root.get(key).map_or(0, |node| self.cost(node, Shape::Data, true, 0)));
        let tables = ["paths", "x-ms-paths"].map(|key| root.get(key).map(Node::resolved));
        let mut items = tables.into_iter().flatten().flat_map(Node::entries);
        total <= limit
            && items.all(|(_, item)| {
                total = total.saturating_add(self.path_item(item));
                total <= limit
            })
    }

    fn path_item(&mut self, item: Node<'a>) -> usize {
        let (mut operations, mut total) = (0, 0_usize);
        let layers = [(Some(item), false), (item.target(), true)];
        for (layer, is_repeated) in layers {
            for (key, member) in layer.into_iter().flat_map(Node::entries) {
                if key.starts_with("x-") || Shape::Fields.of_member(key).is_some() {
                    continue;
                }
                let is_table = key == "additionalOperations";
                let table = is_table.then_some(member);
                let listed = table.into_iter().flat_map(Node::entries).map(|(_, node)| node);
                for operation in listed.chain([member]).filter(|node| node.is_object()) {
                    operations += 1;
                    total = total.saturating_add(self.operation(operation, is_repeated));
                }
            }
        }
        let fields = self.cost(item, Shape::Fields, operations > STANDARD_METHODS, 0);
        total.saturating_add(fields.saturating_mul(operations.max(1)))
    }

    fn operation(&mut self, operation: Node<'a>, is_repeated: bool) -> usize {
        let inherited = INHERITED.iter().zip(self.inherited);
        let taken = inherited.filter(|(key, cost)| *cost > 0 && operation.get(key).is_none());
        let from_root = taken.fold(self.each_operation, |sum, (_, cost)| sum.saturating_add(cost));
        from_root.saturating_add(self.cost(operation, Shape::Fields, is_repeated, 0))
    }

    /// About how many bytes reading `node` once more takes. Unless it `is_repeated`, only what it
    /// refers to counts.
    fn cost(&mut self, node: Node<'a>, shape: Shape, is_repeated: bool, level: usize) -> usize {
        let json = node.json();
        let has_members = level < MAX_LEVELS && (node.is_object() || node.is_array());
        if !has_members {
            return if is_repeated { key_cost(json) } else { 0 };
        }
        let has_escape = || self.escape.find(json.as_bytes()).is_some();
        if self.is_estimate && !is_repeated && level > 0 && !has_escape() {
            return self.estimate(node);
        }
        let mut total = node.target().map_or(0, |target| self.shared(target, shape, level));
        if shape == Shape::Data {
            return total.saturating_add(if is_repeated { json.len() * DATA_FACTOR } else { 0 });
        }
        for item in node.items() {
            total = total.saturating_add(self.cost(item, shape, is_repeated, level + 1));
        }
        for (key, member) in node.entries() {
            let cost = shape.of_member(key).map(|of| self.cost(member, of, is_repeated, level + 1));
            let own = if is_repeated { key_cost(key) } else { 0 };
            total = total.saturating_add(own).saturating_add(cost.unwrap_or(0));
        }
        total
    }

    /// The cost of all that `node` refers to, wherever in its text the reference stands.
    fn estimate(&mut self, node: Node<'a>) -> usize {
        let (mut rest, mut total) = (node.json(), 0_usize);
        while let Some(start) = self.reference_key.find(rest.as_bytes()) {
            rest = rest.get(start + REFERENCE_KEY.len()..).unwrap_or_default();
            let Some(literal) = string_at(rest.get(next_token(rest, 0)..).unwrap_or_default())
            else {
                continue;
            };
            if READ_ONCE.iter().any(|table| literal.trim_start_matches('"').starts_with(table)) {
                continue;
            }
            let key = (node.file_address(), literal);
            let cost = self.written.get(&key).copied().unwrap_or_else(|| {
                let target = node.locate(literal).and_then(|pointer| self.document.at(&pointer));
                let cost = target.map_or(0, |at| self.shared(at.resolved(), Shape::Unknown, 1));
                self.written.insert(key, cost);
                cost
            });
            total = total.saturating_add(cost);
        }
        total
    }

    fn shared(&mut self, target: Node<'a>, shape: Shape, level: usize) -> usize {
        let key = (target.json().as_ptr().addr(), shape, level);
        if let Some(cost) = self.targets.get(&key) {
            return *cost;
        }
        let cost = self.cost(target, shape, true, level);
        self.targets.insert(key, cost);
        cost
    }
}
