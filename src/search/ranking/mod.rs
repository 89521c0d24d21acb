//! Searches the operations of an API by a query in plain words.
//!
//! [`words`] cuts text into words and [`vocabulary`] numbers them. [`outline`] says what each
//! operation does, [`sentence`] reads the same from a query, and [`query`] finds the terms that
//! each of its words may stand for. [`rank`] weighs the two against each other, on top of the BM25F
//! of [`postings`].
//!
//! A rule belongs here only if `bench/evaluate.py` loses a point without it.

mod copies;
mod english;
mod exact;
mod outline;
mod postings;
mod query;
mod rank;
mod sentence;
mod synonyms;
mod tools;
mod twins;
mod vocabulary;
mod words;

use std::{borrow::Cow, sync::mpsc, thread};

use copies::Copies;
pub(super) use copies::asks_for_prefix;
use outline::Outline;
use postings::Postings;
use query::Query;
pub(super) use tools::rank_tools;
pub(super) use twins::are_equivalent;
use vocabulary::Vocabulary;

use crate::{base::text::leading, catalog::ExtractedOperation};

/// The rest of a longer query is likely data. The limit also bounds the work of a search.
const MAX_QUERY_BYTES: usize = 2_000;
const MAX_TITLE_BYTES: usize = 200;
/// How many operations the reading thread hands over at once, so that this costs next to nothing.
const BATCH: usize = 256;

fn bounded(query: &str) -> &str {
    leading(query.trim(), MAX_QUERY_BYTES)
}

/// The summary or, without one, the first sentence of the description.
fn title(operation: &ExtractedOperation) -> Cow<'_, str> {
    if let Some(summary) = operation.summary.as_deref().filter(|it| !it.trim().is_empty()) {
        return leading(summary, MAX_TITLE_BYTES).into();
    }
    let description = operation.description.as_deref().unwrap_or_default();
    let text: String = words::prose(leading(description, 2 * MAX_TITLE_BYTES)).collect();
    let line = text.trim_start().split(['\n', '。']).next().unwrap_or_default();
    leading(line.split(". ").next().unwrap_or(line), MAX_TITLE_BYTES).to_owned().into()
}

/// An operation that a query found.
pub(super) struct Match {
    /// Among the operations.
    pub position: usize,
    pub fit: Fit,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Fit {
    /// The query is its name or its path.
    Exact,
    Good,
    /// It has little of the query.
    Weak,
}

/// The operations of an API, ready to be searched.
pub(super) struct Index {
    vocabulary: Vocabulary,
    postings: Postings,
    outlines: Vec<Outline>,
    copies: Copies,
}

impl Index {
    /// Reading the names of the inputs takes as long as indexing, so a second thread reads ahead.
    pub fn new(operations: &[&ExtractedOperation]) -> Self {
        let inputs = |batch: &[&ExtractedOperation]| -> Vec<_> {
            batch.iter().map(|operation| operation.input_names()).collect()
        };
        let batches = || operations.chunks(BATCH).map(inputs);
        thread::scope(|scope| {
            let (sender, received) = mpsc::sync_channel(4);
            let read = move || batches().try_for_each(|batch| sender.send(batch).ok());
            if operations.len() > BATCH && thread::Builder::new().spawn_scoped(scope, read).is_ok()
            {
                Self::build(operations, received.into_iter().flatten())
            } else {
                Self::build(operations, batches().flatten())
            }
        })
    }

    fn build(
        operations: &[&ExtractedOperation],
        inputs: impl Iterator<Item = Vec<String>>,
    ) -> Self {
        let mut vocabulary = vocabulary::Builder::default();
        let mut postings = postings::Builder::default();
        let mut outlines = Vec::new();
        for (operation, inputs) in operations.iter().zip(inputs) {
            let title = title(operation);
            postings.add(operation, &title, &inputs, &mut vocabulary);
            outlines.push(Outline::new(operation, &title, &mut vocabulary));
        }
        let copies = Copies::new(operations);
        Self { vocabulary: vocabulary.finish(), postings: postings.finish(), outlines, copies }
    }

    /// The positions of an operation under all its path prefixes. None if it has only one.
    pub fn copies(&self, position: usize) -> &[usize] {
        self.copies.of(position)
    }

    /// The words of `query`, as it spells them, that no operation has in any form.
    pub fn unknown_words(&self, query: &str) -> Vec<String> {
        Query::new(bounded(query), &self.vocabulary).unknown_words
    }

    /// The operations that `query` names, then all that share a word with it, best first. Ties keep
    /// their order. `operations` are those that it was built from.
    pub fn search(
        &self,
        query: &str,
        operations: &[&ExtractedOperation],
    ) -> impl Iterator<Item = Match> + use<> {
        let text = bounded(query);
        let named = exact::find(operations, text).into_iter();
        let query = Query::new(text, &self.vocabulary);
        let ranked = rank::best(&query, &self.postings, &self.outlines);
        named.map(|position| Match { position, fit: Fit::Exact }).chain(ranked)
    }
}
