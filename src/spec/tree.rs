//! Holds one file's JSON text, and scans each level of it on first use.

use std::{borrow::Cow, thread};

use super::{
    limits::{self, MAX_DOCUMENT_BYTES, MAX_NESTING},
    outline::{Child, Children, Level, Piece, Span, outline, unquote},
    pointer,
};
use crate::base::json::string_length;

/// Valid JSON within the limits. The default has no content.
#[derive(Default)]
pub(super) struct Tree {
    text: String,
    root: Piece,
}

impl Tree {
    pub fn new(json: String, level: Level) -> Result<Self, String> {
        if json.len() > MAX_DOCUMENT_BYTES {
            return Err(limits::too_large());
        }
        let (root, may_be_deep) = check_in_parallel(&json, MAX_NESTING, || outline(&json, level));
        let root = root.map_err(|error| invalid(&json, &error))?;
        let tree = Self { text: json, root };
        match may_be_deep.then(|| tree.root().deeper_than(MAX_NESTING)).flatten() {
            None => Ok(tree),
            Some(place) => match tree.trail(place.span().start()).pointer().as_str() {
                "" => Err(limits::too_deep()),
                pointer => Err(format!("{}, under {pointer}", limits::too_deep())),
            },
        }
    }

    pub fn text(&self) -> &str {
        &self.text
    }

    pub fn root(&self) -> Cursor<'_> {
        Cursor { text: &self.text, piece: &self.root }
    }

    /// The path from the root to the value that starts at `offset`.
    pub fn trail(&self, offset: usize) -> Trail<'_> {
        let mut trail = Trail { keys: Vec::new(), parent: self.root(), end: self.root() };
        while trail.end.span().start() < offset {
            let parent = trail.end;
            let children = parent.children();
            let position = children.partition_point(|child| child.piece.span.end() <= offset);
            let Some(child) = children.get(position) else { break };
            let index = parent.is_array().then(|| position.to_string().into());
            trail.keys.push(index.unwrap_or(child.key(&self.text).into()));
            (trail.parent, trail.end) = (parent, parent.to(child));
        }
        trail
    }
}

/// A syntax error, with advice for the typos of people who edit JSON by hand.
fn invalid(json: &str, error: &serde_json::Error) -> String {
    let lines_before = json.split_inclusive('\n').take(error.line().saturating_sub(1));
    let end = lines_before.map(str::len).sum::<usize>() + error.column();
    let advice = match json.as_bytes().get(..end).unwrap_or_default() {
        _ if error.is_eof() => "; the text is cut short, or a bracket is not closed",
        [.., b'N' | b'I'] => "; JSON has no NaN or Infinity, and text needs quotes",
        [.., b'/' | b'#'] => "; JSON allows no comments",
        [before @ .., b'}' | b']'] if before.trim_ascii_end().ends_with(b",") => {
            "; remove the comma before this bracket"
        }
        _ => "",
    };
    format!("invalid JSON: {error}{advice}")
}

pub(super) struct Trail<'a> {
    pub keys: Vec<Cow<'a, str>>,
    pub parent: Cursor<'a>,
    pub end: Cursor<'a>,
}

impl Trail<'_> {
    pub fn pointer(&self) -> String {
        let mut pointer = String::new();
        self.keys.iter().for_each(|key| pointer::push(&mut pointer, key));
        pointer
    }
}

/// A value in a [`Tree`]. Each level is scanned at most once, however often it is read.
#[derive(Clone, Copy)]
pub(super) struct Cursor<'a> {
    text: &'a str,
    piece: &'a Piece,
}

impl<'a> Cursor<'a> {
    pub fn span(self) -> Span {
        self.piece.span
    }

    pub fn json(self) -> &'a str {
        self.span().read(self.text)
    }

    /// Where `part`, a slice of [`Self::json`], starts in the file.
    pub fn offset_of(self, part: &str) -> usize {
        Span::of(part, self.text).start()
    }

    pub fn is_object(self) -> bool {
        self.json().starts_with('{')
    }

    pub fn is_array(self) -> bool {
        self.json().starts_with('[')
    }

    pub fn string(self) -> Option<Cow<'a, str>> {
        self.json().starts_with('"').then(|| unquote(self.json()))
    }

    /// A string, or a number or boolean as it is written.
    pub fn text(self) -> Option<Cow<'a, str>> {
        match self.json().as_bytes().first()? {
            b'{' | b'[' | b'n' => None,
            b'"' => self.string(),
            _ => Some(self.json().into()),
        }
    }

    /// The last member with this key.
    pub fn get(self, key: &str) -> Option<Self> {
        let child = self.is_object().then(|| self.scanned().find(key, self.text))??;
        Some(self.to(child))
    }

    /// The member or item that one token of a pointer names.
    pub fn step(self, key: &str) -> Option<Self> {
        if self.is_array() {
            Some(self.to(self.children().get(key.parse::<usize>().ok()?)?))
        } else {
            self.get(key)
        }
    }

    pub fn at(self, pointer: &str) -> Option<Self> {
        pointer::keys(pointer)?.try_fold(self, |cursor, key| cursor.step(&key))
    }

    /// Every member as it is written, so a key may come twice.
    pub fn members(self) -> impl Iterator<Item = (&'a str, Self)> {
        let children = if self.is_object() { self.children() } else { &[] };
        children.iter().map(move |child| (child.key(self.text), self.to(child)))
    }

    pub fn items(self) -> impl Iterator<Item = Self> {
        let children = if self.is_array() { self.children() } else { &[] };
        children.iter().map(move |child| self.to(child))
    }

    pub fn repeats_a_key(self) -> bool {
        self.is_object() && self.scanned().repeats_a_key
    }

    fn to(self, child: &'a Child) -> Self {
        Self { text: self.text, piece: &child.piece }
    }

    fn children(self) -> &'a [Child] {
        if self.is_object() || self.is_array() { &self.scanned().all } else { &[] }
    }

    fn scanned(self) -> &'a Children {
        self.piece.children.get_or_init(|| Box::new(Children::scan(self.span(), self.text)))
    }

    /// The outlined value under which the nesting passes `levels`.
    fn deeper_than(self, levels: usize) -> Option<Self> {
        let Some(children) = self.piece.children.get() else {
            return nests_deeper_than(self.json().as_bytes(), levels).then_some(self);
        };
        children.all.iter().find_map(|child| self.to(child).deeper_than(levels.saturating_sub(1)))
    }
}

/// Below this, a thread costs more than it saves.
const WORTH_A_THREAD: usize = 1 << 20;

/// Does `work`, and tells whether `json` may nest deeper than `levels`. A large text is measured
/// on a second thread meanwhile.
fn check_in_parallel<T>(json: &str, levels: usize, work: impl FnOnce() -> T) -> (T, bool) {
    if json.len() < WORTH_A_THREAD {
        return (work(), true);
    }
    thread::scope(|scope| {
        let measure = || nests_deeper_than(json.as_bytes(), levels);
        let measuring = thread::Builder::new().spawn_scoped(scope, measure);
        (work(), measuring.ok().and_then(|thread| thread.join().ok()).unwrap_or(true))
    })
}

/// `serde_json` skips raw values without counting their depth.
fn nests_deeper_than(json: &[u8], levels: usize) -> bool {
    // Nearly every value has too few brackets to matter, and counting them is many times faster.
    let count = |bracket| memchr::memchr_iter(bracket, json).count();
    if json.len() <= 2 * levels || count(b'{') + count(b'[') <= levels {
        return false;
    }
    let (mut depth, mut rest) = (0_usize, json);
    loop {
        let quote = memchr::memchr(b'"', rest).unwrap_or(rest.len());
        let (structure, string) = rest.split_at(quote);
        for byte in structure {
            match byte {
                b'{' | b'[' if depth == levels => return true,
                b'{' | b'[' => depth += 1,
                b'}' | b']' => depth = depth.saturating_sub(1),
                _ => {}
            }
        }
        let Some(length) = string_length(string) else { return false };
        rest = string.split_at(length).1;
    }
}
