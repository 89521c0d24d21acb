//! Lists the fields of a JSON value, as the paths that `_fields` takes.

use indexmap::IndexSet;

use super::{
    Json,
    path::{Step, steps},
};
use crate::{
    base::{mark, text::nearest},
    reply::excerpt,
};

const LEVELS: usize = 4;
const ITEMS_SAMPLED: usize = 20;
const MAX_VALUES_PER_LEVEL: usize = 4000;
const MAX_PATH_BYTES: usize = 120;

/// The paths found in the leading items of each array, shallowest first.
pub(in crate::reply) struct Outline(IndexSet<String>);

impl Outline {
    pub fn of(root: Json) -> Self {
        let mut paths = IndexSet::new();
        let mut level = vec![(String::new(), root)];
        for _ in 0..LEVELS {
            let found = level.iter().flat_map(|(prefix, value)| {
                let objects = value.items().take(ITEMS_SAMPLED).chain([*value]);
                let members = objects.flat_map(Json::members);
                members.filter(|it| it.name() != mark::KEY).map(move |member| {
                    (excerpt(&[prefix, &*member.name()].concat(), MAX_PATH_BYTES), member.value)
                })
            });
            let mut next = Vec::new();
            for (path, value) in found.take(MAX_VALUES_PER_LEVEL) {
                if value.is_object() || value.is_array() {
                    next.push((format!("{path}."), value));
                }
                paths.insert(path);
            }
            level = next;
        }
        Self(paths)
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// As many paths as fit in `bytes`, and a word on the rest.
    pub fn list(&self, bytes: usize) -> String {
        let mut used = 0;
        let fitting = self.0.iter().take_while(|path| {
            let is_first = used == 0;
            used += path.len() + 2;
            is_first || used <= bytes
        });
        let shown: Vec<&str> = fitting.map(String::as_str).collect();
        let rest = if shown.len() < self.0.len() { ", and more" } else { "" };
        shown.join(", ") + rest
    }

    /// The path that `wrong` most likely stands for, with or without its first step. Its ranges
    /// play no part.
    pub fn nearest(&self, wrong: &str) -> Option<&str> {
        let names = steps(wrong).filter(|step| matches!(step, Step::Name(_)));
        let wrong: String = names.map(|name| name.to_string()).collect();
        let spellings = self.0.iter().flat_map(|path| {
            let inner = path.split_once('.').map(|(_, inner)| inner);
            [Some(path.as_str()), inner].into_iter().flatten().map(move |it| (it, path.as_str()))
        });
        let near = nearest(&wrong, spellings.clone().map(|(spelling, _)| spelling))?;
        spellings.into_iter().find(|(spelling, _)| *spelling == near).map(|(_, path)| path)
    }
}
