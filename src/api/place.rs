//! A cursor into the document that follows references and knows its own pointer.

use crate::spec::{self, Document, MAX_HOPS, Node};

#[derive(Clone)]
pub(crate) struct Place<'a> {
    pub document: &'a Document,
    pub node: Node<'a>,
    pub pointer: String,
}

impl<'a> Place<'a> {
    pub fn root(document: &'a Document) -> Self {
        Self { document, node: document.root(), pointer: String::new() }
    }

    pub fn at(document: &'a Document, pointer: &str) -> Option<Self> {
        Some(Self { document, node: document.at(pointer)?, pointer: pointer.to_owned() })
    }

    fn child(&self, key: &str, node: Node<'a>) -> Self {
        Self { document: self.document, node, pointer: spec::child(&self.pointer, key) }
    }

    /// A member as written: it may be a reference.
    pub fn member(&self, key: &str) -> Option<Self> {
        Some(self.child(key, self.node.get(key)?))
    }

    /// A member, with references followed. A broken one is reported.
    pub fn get(&self, key: &str) -> Option<Self> {
        self.member(key)?.followed()
    }

    pub fn members(&self) -> impl Iterator<Item = (String, Self)> {
        self.node.members().into_iter().map(|(key, node)| {
            let child = self.child(&key, node);
            (key.into_owned(), child)
        })
    }

    /// The items of the list at `key`, as written.
    pub fn list(&self, key: &str) -> Vec<Self> {
        self.get(key).map(|list| list.items()).unwrap_or_default()
    }

    pub fn items(&self) -> Vec<Self> {
        let items = self.node.items().enumerate();
        items.map(|(index, node)| self.child(&index.to_string(), node)).collect()
    }

    /// The text at `key`, unless it is blank.
    pub fn text(&self, key: &str) -> Option<String> {
        let node = self.node.get(key)?;
        let text = node.text().or_else(|| self.document.at(&node.reference()?)?.text())?;
        (!text.trim().is_empty()).then(|| text.into_owned())
    }

    /// The texts of the list at `key`. A lone text counts as a list of one.
    pub fn texts(&self, key: &str) -> Vec<String> {
        let Some(list) = self.node.get(key) else { return Vec::new() };
        let items = if list.is_array() { list.items().collect() } else { vec![list] };
        items.into_iter().filter_map(|item| Some(item.text()?.into_owned())).collect()
    }

    pub fn flag(&self, key: &str) -> Option<bool> {
        self.node.get(key)?.flag()
    }

    /// Its own example, or the first of its named ones that takes at most `max_named_bytes`.
    pub(super) fn example(&self, max_named_bytes: usize) -> Option<Node<'a>> {
        const MAX_COMPARED: usize = 4;
        let named = || {
            let examples = self.member("examples")?.resolve().ok()?;
            let mut values = examples.members().take(MAX_COMPARED).filter_map(|(_, example)| {
                let node = example.resolve().ok()?.node;
                node.get("dataValue").or_else(|| node.get("value"))
            });
            values.find(|value| value.json().len() <= max_named_bytes)
        };
        self.node.get("example").or_else(|| self.node.get("x-example")).or_else(named)
    }

    /// The end of this place's chain of references, or what is wrong with the chain.
    pub fn resolve(&self) -> Result<Self, String> {
        let mut place = self.clone();
        for _ in 0..MAX_HOPS {
            let Some(pointer) = place.node.reference() else { return Ok(place) };
            place = Self::at(self.document, &pointer).ok_or_else(|| {
                let written = place.text("$ref").unwrap_or_default();
                format!("the reference `{written}` points to nothing")
            })?;
        }
        Err("its references go round in a loop".to_owned())
    }

    /// Like [`resolve`](Self::resolve), but reports a broken chain.
    pub fn followed(&self) -> Option<Self> {
        self.resolve().map_err(|flaw| self.report(format!("{flaw}; it is ignored"))).ok()
    }

    pub fn report(&self, message: impl Into<String>) {
        self.document.report(&self.pointer, message);
    }

    pub fn report_lost(&self, message: impl Into<String>) {
        self.document.report_lost(&self.pointer, message);
    }
}
