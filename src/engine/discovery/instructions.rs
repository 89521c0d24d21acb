//! The server's instructions in search mode: how to use it, and a short map of each API.

use std::cmp::Reverse;

use indexmap::IndexMap;

use crate::{
    catalog::{ExtractedOperation, Mode},
    engine::{Engine, Service},
    schema::shorten,
};

/// For the maps of all APIs together.
const MAP_BYTES: usize = 700;

impl Engine {
    pub fn instructions(&self) -> Option<String> {
        let how = "Find an operation with search_operations, then run it with call_read_operation \
                   or call_write_operation. describe_operation gives its full input and the fields \
                   of its reply.";
        (self.mode() == Mode::Search).then(|| format!("{how}\n{}", self.areas()))
    }

    pub(super) fn areas(&self) -> String {
        let bytes = (MAP_BYTES / self.services.len().max(1)).max(120);
        self.services.iter().map(|service| map(service, bytes)).collect::<Vec<_>>().join("\n")
    }
}

fn map(service: &Service, bytes: usize) -> String {
    let operations = &service.catalog.exposed;
    let mut counts = IndexMap::<&str, usize>::new();
    for area in operations.iter().filter_map(area) {
        *counts.entry(area).or_default() += 1;
    }
    counts.sort_by_cached_key(|_, count| Reverse(*count));
    let mut room = bytes;
    let names = counts.keys().map(|area| shorten(area, 40).replace(char::is_control, " "));
    let fits = |name: &String| room.checked_sub(name.len() + 2).map(|left| room = left).is_some();
    let mut names: Vec<_> = names.take_while(fits).collect();
    if names.len() < counts.len() {
        names.push(format!("and {} more", counts.len() - names.len()));
    }
    let title = shorten(&service.title, 80).replace(char::is_control, " ");
    let about =
        if names.is_empty() { String::new() } else { format!(", on: {}", names.join(", ")) };
    format!(
        "{} has {} operations{about}.",
        if title.is_empty() { "The API" } else { &title },
        operations.len()
    )
}

/// Its first tag up to any dot, or else the first word of its path that names something.
fn area(operation: &ExtractedOperation) -> Option<&str> {
    let is_version =
        |word: &str| word.trim_start_matches('v').starts_with(|c: char| c.is_ascii_digit());
    let mut words = operation.path.split(['/', '?', '#', ':']);
    let from_path =
        || words.find(|w| !w.is_empty() && !w.contains('{') && *w != "api" && !is_version(w));
    operation
        .tags()
        .first()
        .and_then(|tag| tag.split('.').find(|part| !part.is_empty()))
        .or_else(from_path)
}
