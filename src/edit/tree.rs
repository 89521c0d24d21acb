//! Holds a record both as the API sent it and as a caller may see it.
//!
//! A value stays text until a path leads into it, so all else is written back byte for byte.

use std::{borrow::Cow, collections::HashMap};

use indexmap::IndexMap;
use serde_json::Value;

use super::step::{MAX_DEPTH, Pointer};
use crate::{
    base::text::{nearest, shorten},
    reply::json::{Json, begin_member, separate},
};

/// The most items or members that one value is taken apart into.
const MAX_CHILDREN: usize = 1_000_000;

#[derive(Clone)]
pub(super) enum Node {
    /// Compact JSON.
    Text {
        real: String,
        shown: Shown,
    },
    Array(Vec<Node>),
    /// By name: each member's key as it was written, and its value.
    Object(IndexMap<String, (String, Node)>),
}

/// What a caller sees of a value.
#[derive(Clone)]
pub(super) enum Shown {
    Whole,
    Masked(String),
    /// Not even its name.
    Nothing,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum View {
    Real,
    Shown,
}

impl Node {
    pub fn plain(real: String) -> Self {
        Self::Text { real, shown: Shown::Whole }
    }

    /// Wherever the two differ, the value is masked, whoever changed it.
    pub fn new(real: Json, shown: Option<Json>) -> Self {
        let shown = match shown {
            Some(shown) if shown.equals(real) => Shown::Whole,
            Some(shown) => Shown::Masked(shown.0.to_owned()),
            None => Shown::Nothing,
        };
        Self::Text { real: real.0.to_owned(), shown }
    }

    pub fn is_visible(&self) -> bool {
        !matches!(self, Self::Text { shown: Shown::Nothing, .. })
    }

    /// Whether it is masked, or holds a value that is.
    pub fn is_masked(&self) -> bool {
        match self {
            Self::Text { shown, .. } => !matches!(shown, Shown::Whole),
            Self::Array(items) => items.iter().any(Self::is_masked),
            Self::Object(members) => members.values().any(|(_, value)| value.is_masked()),
        }
    }

    pub fn text(&self, view: View) -> Cow<'_, str> {
        let is_written = |node: &Self| view == View::Real || node.is_visible();
        let mut out = String::new();
        match self {
            Self::Text { shown: Shown::Masked(shown), .. } if view == View::Shown => {
                return shown.into();
            }
            Self::Text { real, .. } => {
                return if is_written(self) { real.as_str() } else { "null" }.into();
            }
            Self::Array(items) => {
                out.push('[');
                for item in items {
                    separate(&mut out);
                    out.push_str(&item.text(view));
                }
                out.push(']');
            }
            Self::Object(members) => {
                out.push('{');
                for (key, value) in members.values().filter(|(_, value)| is_written(value)) {
                    begin_member(&mut out, key);
                    out.push_str(&value.text(view));
                }
                out.push('}');
            }
        }
        out.into()
    }

    /// Takes an array or an object apart, unless it is masked as a whole.
    pub fn open(&mut self) -> Result<&mut Self, String> {
        let Self::Text { real, shown } = self else { return Ok(self) };
        let (real, shown) = match shown {
            Shown::Whole => (Json(real), Json(real)),
            Shown::Masked(shown) => (Json(real), Json(shown)),
            Shown::Nothing => return Ok(self),
        };
        if shown.items().nth(MAX_CHILDREN).is_some() || shown.members().nth(MAX_CHILDREN).is_some()
        {
            return Err(format!("a value has more parts than the limit of {MAX_CHILDREN}"));
        }
        if real.is_array() && shown.is_array() && real.items().count() == shown.items().count() {
            let pairs = real.items().zip(shown.items());
            *self = Self::Array(pairs.map(|(real, shown)| Self::new(real, Some(shown))).collect());
        } else if real.is_object() && shown.is_object() {
            let visible: HashMap<_, _> = shown.members().map(|it| (it.name(), it.value)).collect();
            let mut members = IndexMap::new();
            for member in real.members() {
                let name = member.name();
                let value = Self::new(member.value, visible.get(&name).copied());
                if members.insert(name.into_owned(), (member.key.to_owned(), value)).is_some() {
                    return Err("an object of the record has two members of one name".to_owned());
                }
            }
            *self = Self::Object(members);
        }
        Ok(self)
    }

    /// The value at `path`. An error tells only what the caller may see.
    pub fn find(&mut self, path: &[String]) -> Result<&mut Self, String> {
        let mut node = self;
        for (depth, token) in path.iter().enumerate() {
            node = node.open()?;
            let parent = path.get(..depth).unwrap_or_default();
            if node.child(token).is_none() {
                return Err(node.not_found(parent, token));
            }
            node = node.child(token).ok_or_else(String::new)?;
        }
        Ok(node)
    }

    fn child(&mut self, token: &str) -> Option<&mut Self> {
        match self {
            Self::Text { .. } => None,
            Self::Array(items) => items.get_mut(index(token)?),
            Self::Object(members) => {
                Some(&mut members.get_mut(token)?.1).filter(|it| it.is_visible())
            }
        }
    }

    fn not_found(&self, own_path: &[String], token: &str) -> String {
        let (place, token) = (Pointer::quoted(own_path), shorten(token, 80));
        match self {
            Self::Text { shown: Shown::Whole, .. } => format!("{place} is no object and no array"),
            Self::Text { .. } => format!("{place} is masked, so no path leads into it"),
            Self::Array(items) => {
                format!("{place} has no item {token}; its length is {}", items.len())
            }
            Self::Object(members) => {
                let visible = members.iter().filter(|(_, (_, value))| value.is_visible());
                let near = nearest(&token, visible.map(|(name, _)| name.as_str()));
                let hint = near.map(|near| format!("; did you mean `{}`?", shorten(near, 80)));
                format!("{place} has no member `{token}`{}", hint.unwrap_or_default())
            }
        }
    }

    /// Adds a value as RFC 6902 does, and gives the one that it replaces.
    pub fn add(&mut self, path: &[String], value: Self) -> Result<Option<Self>, String> {
        let Some((token, parent)) = path.split_last() else {
            return Ok(Some(std::mem::replace(self, value)));
        };
        let node = self.find(parent)?.open()?;
        match node {
            Self::Object(members) => {
                let key = Value::from(token.as_str()).to_string();
                let old = members.insert(token.clone(), (key, value));
                return Ok(old.map(|(_, old)| old).filter(Self::is_visible));
            }
            Self::Array(items) => {
                let at = if token == "-" { Some(items.len()) } else { index(token) };
                if let Some(at) = at.filter(|at| *at <= items.len()) {
                    items.insert(at, value);
                    return Ok(None);
                }
            }
            Self::Text { .. } => {}
        }
        Err(node.not_found(parent, token))
    }

    pub fn remove(&mut self, path: &[String]) -> Result<Self, String> {
        self.find(path)?;
        let (token, parent) = path.split_last().ok_or("the whole record cannot be removed")?;
        let removed = match self.find(parent)? {
            Self::Object(members) => members.shift_remove(token).map(|(_, value)| value),
            Self::Array(items) => index(token).map(|at| items.remove(at)),
            Self::Text { .. } => None,
        };
        removed.ok_or_else(String::new)
    }

    /// Adds each value in it that is masked.
    pub fn collect_masked(mut self, depth: usize, found: &mut Vec<Self>) {
        if !self.is_masked() {
            return;
        }
        if depth < MAX_DEPTH {
            let _ = self.open();
        }
        let collect = |node: Self| node.collect_masked(depth + 1, found);
        match self {
            Self::Array(items) => items.into_iter().for_each(collect),
            Self::Object(members) => members.into_values().map(|it| it.1).for_each(collect),
            Self::Text { .. } => found.push(self),
        }
    }
}

/// A text that the spellings of one string or number share.
pub(super) fn comparable(value: Json<'_>) -> Cow<'_, str> {
    let float = || value.0.parse::<f64>().ok().filter(|_| value.0.contains(['.', 'e', 'E']));
    value.string().or_else(|| Some(float()?.to_string().into())).unwrap_or(value.0.into())
}

/// RFC 6901 allows no sign and no leading zero.
fn index(token: &str) -> Option<usize> {
    token.parse().ok().filter(|index: &usize| index.to_string() == token)
}
