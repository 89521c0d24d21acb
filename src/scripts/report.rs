//! Records what a script did, and writes the notes of its result.

use std::{collections::BTreeMap, fmt::Display};

use futures_util::future::AbortHandle;
use http::{StatusCode, header::LOCATION};
use indexmap::IndexMap;

use super::{
    failure::Failure,
    limits,
    unread::{Fingerprint, UnreadPages},
};
use crate::{
    ApiResponse, CallError, Note, OpenApiError, WriteTracker,
    base::mark::cut_text,
    reply::{
        excerpt,
        head::{self, Wanted},
    },
};

/// For the arguments of the writes that are listed.
const WRITES_BYTES: usize = 16_000;
/// How many distinct notes of single calls are passed on, and their total size.
const MAX_REMARKS: usize = 8;
const REMARKS_BYTES: usize = 4000;
const FAILURE_BYTES: usize = 300;

/// What a script gave at its end.
pub struct Returned {
    pub text: String,
    pub has_value: bool,
    /// The calls that the child had not passed on yet, as it says.
    pub unsent: u32,
}

#[derive(Default)]
pub struct Report {
    /// The caller of a saved tool cannot change the arguments of its calls.
    is_saved: bool,
    started: u32,
    finished: u32,
    /// Of `readFile` and `writeFile`, which share the limit of calls.
    file_calls: u32,
    running: BTreeMap<u32, Running>,
    writes: Vec<Write>,
    /// By operation: how many calls failed with no response and no write, and why the first did.
    failed: IndexMap<String, (usize, String)>,
    unread: UnreadPages,
    pub notes: CallNotes,
    log: Vec<u8>,
}

struct Running {
    operation: String,
    label: String,
    tracker: WriteTracker,
    abort: AbortHandle,
}

struct Write {
    operation: String,
    label: String,
    /// `None` if the outcome is unknown.
    status: Option<u16>,
}

impl Report {
    pub fn new(is_saved: bool) -> Self {
        Self { is_saved, ..Self::default() }
    }

    pub fn log(&mut self, line: &[u8]) -> Result<(), Failure> {
        // The child stops at the limit too, but counts UTF-16 units, of up to three bytes each.
        if self.log.len() + line.len() > 4 * limits::LOG_BYTES {
            return Err(Failure::Garbled);
        }
        self.log.extend(line.iter().chain(b"\n"));
        Ok(())
    }

    /// The number of the new call.
    pub fn start_call(
        &mut self,
        operation: &str,
        tracker: WriteTracker,
        abort: AbortHandle,
    ) -> Result<u32, Failure> {
        if self.started + self.file_calls >= limits::CALLS {
            return Err(Failure::TooManyCalls);
        }
        self.started += 1;
        let call = Running { operation: operation.into(), label: String::new(), tracker, abort };
        self.running.insert(self.started, call);
        Ok(self.started)
    }

    pub fn count_file_call(&mut self) -> Result<(), Failure> {
        self.file_calls += 1;
        (self.started + self.file_calls <= limits::CALLS).then_some(()).ok_or(Failure::TooManyCalls)
    }

    /// Sets the label by which a write is listed.
    pub fn label_call(&mut self, number: u32, label: String) {
        self.running.entry(number).and_modify(|call| call.label = label);
    }

    /// How many calls have now finished.
    pub fn finish_call(
        &mut self,
        number: u32,
        arguments: &Fingerprint,
        result: &Result<ApiResponse, CallError>,
    ) -> u32 {
        self.finished += 1;
        if let Some(Running { operation, label, tracker, .. }) = self.running.remove(&number) {
            let response = result.as_ref().ok();
            if let Some(response) = response {
                self.add_notes(&operation, arguments, response);
            }
            if tracker.may_have_written() {
                let is_unknown =
                    |note: &Note| matches!(note, Note::OutcomeUnknown | Note::ReadAfterWriteFailed);
                let status =
                    response.filter(|it| !it.notes.iter().any(is_unknown)).map(|it| it.status);
                // A reply that could not be saved had come all the same.
                let unsaved =
                    result.as_ref().err().filter(|it| matches!(it.error, OpenApiError::IoError(_)));
                let status = status.or(unsaved.and_then(|error| error.status));
                self.writes.push(Write { operation, label, status });
            } else if let Err(error) = result {
                let first = || (0, excerpt(&error.message, FAILURE_BYTES));
                self.failed.entry(operation).or_insert_with(first).0 += 1;
            }
        }
        self.finished
    }

    fn add_notes(&mut self, operation: &str, arguments: &Fingerprint, response: &ApiResponse) {
        self.notes.add_response(operation, response);
        if response.status < 400 {
            let pages = response.notes.iter().find_map(|note| match note {
                Note::Pages(pages) => Some(pages),
                _ => None,
            });
            self.unread.add(operation, arguments, pages);
        }
    }

    /// Drops the running calls, except the writes that have been sent.
    pub fn stop_unsent_calls(&self) {
        let unsent = self.running.values().filter(|call| !call.tracker.may_have_written());
        unsent.for_each(|call| call.abort.abort());
    }

    pub fn has_writes(&self) -> bool {
        !self.writes.is_empty() || self.running.values().any(|it| it.tracker.may_have_written())
    }

    /// `returned` is `None` if the script failed. The notes take only a part of the `budget`.
    pub fn notes(&self, returned: Option<&Returned>, budget: Option<usize>) -> Vec<String> {
        let share = |most: usize| budget.map_or(most, |budget| most.min(budget / 5));
        let dropped = self.running.values().filter(|it| !it.tracker.may_have_written()).count();
        let mut notes = vec![format!("Made {}.", count(self.started as usize - dropped, "call"))];
        if let Some(returned) = returned {
            let dropped = dropped.saturating_add(returned.unsent as usize);
            if dropped > 0 {
                notes.push(format!(
                    "The script ended without waiting for {}, so no write among them was sent. \
                     `await` each call.",
                    count(dropped, "more call")
                ));
            }
            if !returned.has_value {
                notes.push("The script returned nothing. Give its answer with `return`.".into());
            }
        }
        notes.extend(self.write_notes(returned.is_none(), share(WRITES_BYTES)));
        // A script can return though its calls failed, as when they ran in an async callback.
        let failed = self.failed.iter().filter(|_| returned.is_some());
        let failed = failed.map(|(operation, (calls, first))| {
            format!("{} of `{operation}` failed. The first: {first}", count(*calls, "call"))
        });
        let (of_calls, dropped) = self.notes.all(returned.is_some());
        let mut remarks: Vec<_> =
            self.unread.notes(!self.is_saved).chain(failed).chain(of_calls).collect();
        let left_out = dropped + remarks.len().saturating_sub(MAX_REMARKS);
        remarks.truncate(MAX_REMARKS);
        notes.extend(remarks.iter().map(|it| excerpt(it, share(REMARKS_BYTES) / remarks.len())));
        notes.extend((left_out > 0).then(|| format!("Notes that are not shown: {left_out}.")));
        notes.extend(self.log_note(share(limits::LOG_BYTES)));
        notes
    }

    /// A line for each operation and outcome. It gives the arguments too, unless all went well.
    fn write_notes(&self, has_failed: bool, mut capacity: usize) -> Vec<String> {
        let left = self.running.values().filter(|call| call.tracker.may_have_written());
        let unanswered = left.map(|call| (None, &call.operation, &call.label));
        let finished = self.writes.iter().map(|it| (it.status, &it.operation, &it.label));
        let mut groups = IndexMap::<_, Vec<&str>>::new();
        for (status, operation, label) in finished.chain(unanswered) {
            groups.entry((status, operation)).or_default().push(label);
        }
        // The unknown outcomes come first, and are the last to be cut.
        groups.sort_by_key(|(status, _), _| status.map(|status| status < 400));
        let line = |((status, operation), labels): ((Option<u16>, _), Vec<&str>)| {
            let outcome = match status {
                Some(status) => format!("answered {status}"),
                None => "outcome unknown, so check before sending again".to_owned(),
            };
            let sent = format!("Sent {} of `{operation}`, {outcome}", count(labels.len(), "call"));
            match status {
                Some(..400) if !has_failed => sent + ".",
                _ => format!("{sent}: {}.", first_that_fit(&labels, &mut capacity)),
            }
        };
        groups.into_iter().map(line).collect()
    }

    fn log_note(&self, capacity: usize) -> Option<String> {
        let text = String::from_utf8_lossy(&self.log);
        (!self.log.is_empty()).then(|| format!("Logged:\n{}", cut_text(text.trim_end(), capacity)))
    }
}

fn first_that_fit(labels: &[&str], capacity: &mut usize) -> String {
    let fits =
        |label: &&str| capacity.checked_sub(label.len() + 2).map(|left| *capacity = left).is_some();
    let shown: Vec<_> = labels.iter().copied().take_while(fits).collect();
    let rest = (shown.len() < labels.len()).then(|| format!("{} more", labels.len() - shown.len()));
    shown.into_iter().chain(rest.as_deref()).collect::<Vec<_>>().join(", ")
}

fn count(number: usize, noun: &str) -> String {
    format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
}

/// Of one response's headers.
const HEADER_BYTES: usize = 4000;
/// Further notes are only counted.
const MAX_KEPT: usize = 100;

/// The order in which notes are kept when space is short.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Rank {
    /// The data that the script worked on may not be what it seems.
    Warning,
    /// Each of many writes has its own, such as a location.
    Detail,
    /// From a response of status 400 or more. If that ended the script, its error shows it already.
    Refusal,
}

#[derive(Default)]
pub struct CallNotes {
    kept: IndexMap<String, Rank>,
    dropped: usize,
}

impl CallNotes {
    pub fn add(&mut self, operation: &str, note: impl Display) {
        self.insert(Rank::Warning, operation, note);
    }

    /// Adds a response's notes, except those on pages, which the script may yet read.
    pub fn add_response(&mut self, operation: &str, response: &ApiResponse) {
        let rank = if response.status < 400 { Rank::Warning } else { Rank::Refusal };
        let is_on_pages = |note: &&Note| matches!(note, Note::Pages(_) | Note::TotalCount(_));
        for note in response.notes.iter().filter(|note| !is_on_pages(note)) {
            self.insert(rank, operation, note);
        }
        let Ok(status) = StatusCode::from_u16(response.status) else { return };
        let on_head = |headers| head::notes(status, headers, &Wanted::default(), HEADER_BYTES);
        let mut unlocated = response.headers.clone();
        unlocated.remove(LOCATION);
        unlocated.remove("operation-location");
        let warnings = on_head(&unlocated);
        for note in on_head(&response.headers) {
            let least = if warnings.contains(&note) { Rank::Warning } else { Rank::Detail };
            self.insert(rank.max(least), operation, note);
        }
    }

    /// The notes, most important first, and how many more there were.
    pub fn all(&self, has_returned: bool) -> (Vec<String>, usize) {
        let is_shown = |(_, rank): &(_, &Rank)| has_returned || **rank != Rank::Refusal;
        let mut notes: Vec<_> = self.kept.iter().filter(is_shown).collect();
        notes.sort_by_key(|(_, rank)| **rank);
        (notes.into_iter().map(|(note, _)| note.clone()).collect(), self.dropped)
    }

    fn insert(&mut self, rank: Rank, operation: &str, note: impl Display) {
        let note = format!("`{operation}`: {note}");
        if self.kept.values().filter(|kept| **kept == rank).count() < MAX_KEPT {
            self.kept.entry(note).or_insert(rank);
        } else if !self.kept.contains_key(&note) {
            self.dropped += 1;
        }
    }
}
