//! Counts what each path of the records costs, and records which paths go.

use std::{collections::HashMap, iter};

use super::names::{Meaning, Role};
use crate::reply::json::Json;

/// Objects whose keys are data give a new path for each member.
const MAX_COLUMNS: usize = 10_000;

/// What the values of a column are. Where they differ, the greatest counts.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Kind {
    #[default]
    Flag,
    Number,
    /// A date, with or without a time of day.
    Time,
    Scalar,
    Array,
    Object,
    /// An object whose members count as the record's own.
    Section,
}

impl Kind {
    pub fn of(value: Json) -> Self {
        match value.0.as_bytes() {
            [b'{', ..] => Self::Object,
            [b'[', ..] => Self::Array,
            [b't' | b'f', ..] => Self::Flag,
            [b'-' | b'0'..=b'9', ..] => Self::Number,
            [b'"', b'1' | b'2', _, _, _, b'-', b'0' | b'1', _, b'-', ..] => Self::Time,
            _ => Self::Scalar,
        }
    }
}

/// What a column loses.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Loss {
    Part,
    All,
}

/// The values at one path of all records. A path looks through arrays.
#[derive(Default)]
pub(super) struct Column<'a> {
    /// As written, with its quotes.
    key: &'a str,
    pub parent: usize,
    pub children: Vec<usize>,
    pub meaning: Meaning,
    /// Whether it is, or lies in, a group of links.
    pub is_link: bool,
    /// Whether it is, or holds, the link to its record.
    pub is_own_link: bool,
    /// Whether it is, or lies in, a link that people open.
    pub is_web_link: bool,
    /// Whether its record says nothing without it.
    pub is_content: bool,
    pub kind: Kind,
    pub loss: Option<Loss>,
    /// The most that an array keeps of its first items.
    pub max_bytes: Option<usize>,
    /// How many values it has, and their size with their keys.
    pub count: usize,
    pub bytes: usize,
}

impl Column<'_> {
    pub fn is_essential(&self) -> bool {
        self.meaning.is_essential || self.is_content || self.kind == Kind::Time
    }

    pub fn average(&self) -> usize {
        (self.bytes / self.count.max(1)).saturating_sub(self.key.len() + ",:".len())
    }
}

/// A tree of columns. A column is its position, which only this type gives out.
pub(super) struct Columns<'a> {
    pub all: Vec<Column<'a>>,
    by_key: HashMap<(usize, &'a str), usize>,
}

impl<'a> Columns<'a> {
    /// The column of the records themselves.
    pub const ROOT: usize = 0;

    pub fn new() -> Self {
        Self { all: vec![Column::default()], by_key: HashMap::new() }
    }

    /// The column of a member, which is added if it is new. `None` if there are too many.
    /// `previous` is that of the member before it, or else `parent`.
    pub fn child(&mut self, parent: usize, key: &'a str, previous: usize) -> Option<usize> {
        // Records mostly have their members in one order, which saves hashing the key.
        let first = self.all[parent].children.first().filter(|_| previous == parent);
        let next = first.copied().unwrap_or(previous + 1);
        if self.all.get(next).is_some_and(|it| it.parent == parent && it.key == key) {
            return Some(next);
        }
        if let Some(known) = self.by_key.get(&(parent, key)) {
            return Some(*known);
        }
        let new = Some(self.all.len()).filter(|count| *count < MAX_COLUMNS)?;
        let meaning = Meaning::of(key.trim_matches('"'));
        let above = &mut self.all[parent];
        let is_of_record = parent == Self::ROOT || above.meaning.role == Role::Payload;
        let column = Column {
            key,
            parent,
            meaning,
            is_link: above.is_link || meaning.role == Role::Links,
            is_own_link: matches!(meaning.role, Role::OwnLink | Role::Links)
                && (is_of_record || above.is_own_link),
            is_web_link: above.is_web_link || meaning.role == Role::WebLink,
            ..Column::default()
        };
        above.children.push(new);
        self.all.push(column);
        self.by_key.insert((parent, key), new);
        Some(new)
    }

    /// The least that the measured records take.
    pub fn bytes(&self) -> usize {
        self.all[Self::ROOT].bytes
    }

    pub fn leave_out(&mut self, at: usize) {
        self.shrink(at, 0, Loss::All);
    }

    pub fn keep_first_items(&mut self, at: usize, bytes: usize) {
        self.all[at].max_bytes = Some(bytes);
        self.shrink(at, self.all[at].count * bytes, Loss::Part);
    }

    fn shrink(&mut self, mut at: usize, to: usize, loss: Loss) {
        let bytes = std::mem::replace(&mut self.all[at].bytes, to).saturating_sub(to);
        self.all[at].loss = Some(loss);
        while at != Self::ROOT {
            at = self.all[at].parent;
            self.all[at].bytes = self.all[at].bytes.saturating_sub(bytes);
        }
    }

    pub fn is_shown(&self, at: usize) -> bool {
        self.ancestors(at).all(|column| self.all[column].loss != Some(Loss::All))
    }

    /// The outermost paths that have this loss.
    pub fn paths(&self, prefix: &str, loss: Loss) -> impl Iterator<Item = String> {
        let is_outermost = move |at: &usize| {
            self.all[*at].loss == Some(loss)
                && self.ancestors(*at).skip(1).all(|above| self.all[above].loss.is_none())
        };
        (0..self.all.len()).filter(is_outermost).map(move |at| {
            let keys = self.ancestors(at).map(|column| Json(self.all[column].key));
            let mut names: Vec<_> = keys.filter_map(Json::string).collect();
            names.reverse();
            [prefix, &names.join(".")].concat()
        })
    }

    /// `at` and the columns above it.
    fn ancestors(&self, at: usize) -> impl Iterator<Item = usize> {
        iter::successors(Some(at), |at| (*at != Self::ROOT).then(|| self.all[*at].parent))
    }
}
