//! Makes a long list brief: the same JSON, with less in each record.
//!
//! The records are written twice. The first time measures what each path costs, so that all
//! records lose the same paths, and the second time gives the result.

mod columns;
mod links;
mod list;
mod names;
mod records;
mod trim;

use url::Url;

use self::{
    columns::{Columns, Loss},
    links::ApiLinks,
    list::List,
    records::Writer,
};
use super::{Note, excerpt, json};
use crate::catalog::ExtractedOperation;

/// A reply of up to this size is given whole.
pub(crate) const MAX_WHOLE_BYTES: usize = 4000;
/// What the long strings of a reply share.
const STRINGS_BYTES: usize = 6000;
/// The most that the note gives to each list of paths.
const NAMED_BYTES: usize = 300;

/// What the rules need to know of the operation that a list comes from.
pub(crate) struct Brief {
    path: String,
    links: ApiLinks,
}

impl Brief {
    /// `None` if the operation's path takes PUT, since its list is then read to be written back.
    /// The API lies under each of `bases`.
    pub fn new<'a>(
        operation: &ExtractedOperation,
        bases: impl Iterator<Item = &'a Url>,
    ) -> Option<Self> {
        let path = &operation.path;
        let is_written_back = operation.declared_headers().path_takes_put;
        (!is_written_back).then(|| Self { path: path.clone(), links: ApiLinks::new(bases, path) })
    }

    /// The brief reply and its note. `None` if `text` is no long list, or nothing is gained.
    pub fn apply(&self, text: &str) -> Option<(String, Note)> {
        let text = json::compact(text).filter(|text| text.len() > MAX_WHOLE_BYTES)?;
        let root = json::Json(&text);
        let lists = List::all(root, &self.path);
        let (mut out, mut copied, mut losses) = (String::new(), 0, Vec::new());
        for list in &lists {
            let mut writer = Writer::new(&self.links);
            if writer.measure(list.records) {
                let range = list.range(root);
                out.push_str(text.get(copied..range.start)?);
                let columns;
                (out, columns) = writer.write(list.records, STRINGS_BYTES / lists.len(), out);
                losses.push((list.path.as_str(), columns));
                copied = range.end;
            }
        }
        let (rest, note) = (text.get(copied..)?, note(&losses));
        let is_smaller = out.len() + rest.len() + note.len() < text.len();
        is_smaller.then(|| (out + rest, Note::Other(note)))
    }
}

/// `lists` are the path of each list that is brief, and its columns.
fn note(lists: &[(&str, Columns)]) -> String {
    let named = |loss| {
        let paths = lists.iter().flat_map(|(list, columns)| columns.paths(list, loss));
        let (mut text, mut paths) = (String::new(), paths.peekable());
        while let Some(path) = paths.next_if(|_| text.len() < NAMED_BYTES) {
            text.extend([", ", &excerpt(&path, 120)]);
        }
        text + if paths.peek().is_some() { ", and more" } else { "" }
    };
    let shortened = named(Loss::Part);
    let shortened = shortened.strip_prefix(", ").map(|paths| format!(" Shortened: {paths}."));
    format!(
        "The records are brief. Left out: empty values, URI templates, links to the API{}.{} \
         `_fields` gets any of it, or [\"*\"] all.",
        named(Loss::All),
        shortened.unwrap_or_default()
    )
}
