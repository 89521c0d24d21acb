//! Decides which nested values of the records go, and what is kept of them.

use std::{cmp::Reverse, mem};

use super::{
    columns::{Column, Columns, Kind, Loss},
    names::{Ending, Role},
};

/// Nested values go while the average record is larger.
const RECORD_BYTES: usize = 300;
/// A nested value of up to this size stays.
const SMALL_BYTES: usize = 100;
/// The same, for one with an essential name, such as `labels`.
const SMALL_ESSENTIAL_BYTES: usize = 250;
/// The same, for any other in a section, which holds many such settings.
const SMALL_SETTING_BYTES: usize = 64;
/// In a record that has less than this beside its large values, the largest is its main part.
const THIN_RECORD_BYTES: usize = 150;
/// The most that a summary keeps of a nested value.
const SUMMARY_BYTES: usize = 400;
/// What the records share for a value without which they would say nothing, and the least of one.
const CONTENT_BYTES: usize = 16_000;
const MIN_CONTENT_BYTES: usize = 800;
/// A summary keeps an object's numbers, whatever their names, if together they are no larger.
const NUMBERS_BYTES: usize = 160;
/// A longer id is mostly a digest, which no call takes.
const ID_BYTES: usize = 50;

/// Shortens the largest nested values, until the records are small or have no large one left.
pub(super) fn trim(columns: &mut Columns, records: usize) {
    let own = own_members(columns);
    let has = |test: fn(&Column) -> bool| own.iter().any(|at| test(&columns.all[*at]));
    let has_sections = has(|it| it.kind == Kind::Section);
    let has_words = has(|it| {
        it.kind == Kind::Scalar && matches!(it.meaning.ending, Ending::Name | Ending::Text)
    });
    let is_wrapper = !has_words && !has(|it| it.meaning.role == Role::Id);
    if !has_words {
        mark_content(columns, Columns::ROOT);
    }
    let may_go = |at: &usize| columns.all[*at].kind != Kind::Section && is_large(columns, *at);
    let mut large: Vec<_> = own.into_iter().filter(may_go).collect();
    large.sort_by_key(|at| Reverse(columns.all[*at].bytes));
    let nested: usize = large.iter().map(|at| columns.all[*at].bytes).sum();
    let mut has_main = !has_sections && columns.bytes() < nested + records * THIN_RECORD_BYTES;
    for at in large {
        let others = columns.bytes().saturating_sub(columns.all[at].bytes);
        // A record keeps the one value that it has.
        if columns.bytes() > records * RECORD_BYTES && others >= records * r#""id":1"#.len() {
            let is_main = mem::take(&mut has_main);
            let column = &mut columns.all[at];
            column.is_content |= column.meaning.role == Role::Series || is_main && is_wrapper;
            let bytes = summary_bytes(columns, at, records);
            summarize(columns, at, is_main, bytes);
        }
    }
}

/// Content needs no more space than other values if its text is a member of its own.
fn summary_bytes(columns: &Columns, at: usize, records: usize) -> usize {
    let column = &columns.all[at];
    if column.is_content && !column.children.iter().any(|child| is_text(&columns.all[*child])) {
        (CONTENT_BYTES / records).max(MIN_CONTENT_BYTES)
    } else {
        SUMMARY_BYTES
    }
}

/// The members of the records and of their sections.
fn own_members(columns: &Columns) -> Vec<usize> {
    let (mut sections, mut own) = (vec![Columns::ROOT], Vec::new());
    while let Some(section) = sections.pop() {
        let children = &columns.all[section].children;
        sections.extend(children.iter().filter(|at| columns.all[**at].kind == Kind::Section));
        own.extend(children);
    }
    own
}

/// Marks the columns that hold a text, as the nodes of a rich text do.
fn mark_content(columns: &mut Columns, at: usize) -> bool {
    let mut is_content = is_text(&columns.all[at]);
    for child in columns.all[at].children.clone() {
        is_content |= mark_content(columns, child);
    }
    columns.all[at].is_content = is_content;
    is_content
}

fn is_text(column: &Column) -> bool {
    column.kind == Kind::Scalar && column.meaning.ending == Ending::Text
}

fn is_large(columns: &Columns, at: usize) -> bool {
    let column = &columns.all[at];
    let small = match columns.all[column.parent].meaning.role {
        _ if column.meaning.is_essential => SMALL_ESSENTIAL_BYTES,
        Role::Section => SMALL_SETTING_BYTES,
        _ => SMALL_BYTES,
    };
    column.kind >= Kind::Array && column.average() > small
}

/// Keeps of a nested value what is essential, and of the record's main one all, within `bytes`.
fn summarize(columns: &mut Columns, at: usize, is_main: bool, bytes: usize) {
    let Column { kind, parent, .. } = columns.all[at];
    let is_detail = kind == Kind::Array || columns.all[parent].meaning.role == Role::Section;
    if is_detail && !is_main && !columns.all[at].is_essential() {
        return columns.leave_out(at);
    }
    let mut children = Vec::new();
    for (child, worth) in rated_children(columns, at) {
        if worth == Worth::Little && !is_main {
            columns.leave_out(child);
        } else if is_large(columns, child) {
            let bytes = if columns.all[child].is_content { bytes } else { SUMMARY_BYTES };
            summarize(columns, child, false, bytes);
        }
        children.extend((columns.all[child].bytes > 0).then_some((child, worth)));
    }
    children.sort_by_key(|(child, worth)| (Reverse(*worth), columns.all[*child].bytes));
    // An array's items keep their essentials, even if not all of them fit then.
    while columns.all[at].average() > bytes
        && let Some((last, _)) = children.pop_if(|it| kind != Kind::Array || it.1 < Worth::Much)
    {
        columns.leave_out(last);
    }
    let column = &columns.all[at];
    let is_emptied = children.is_empty() && !column.children.is_empty();
    if column.average() > bytes && kind == Kind::Array && column.is_essential() && !is_emptied {
        columns.keep_first_items(at, bytes);
    } else if column.average() > bytes || is_emptied {
        columns.leave_out(at);
    } else if column.children.iter().any(|child| columns.all[*child].loss.is_some()) {
        columns.all[at].loss = Some(Loss::Part);
    }
}

/// What a member is worth to a summary of its object.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Worth {
    Little,
    /// It stays while there is space.
    Some,
    /// The same, but it may be the only way to name its object in a call.
    Id,
    Much,
}

fn rated_children(columns: &Columns, at: usize) -> Vec<(usize, Worth)> {
    let Column { ref children, count, .. } = columns.all[at];
    let all = || children.iter().map(|child| &columns.all[*child]);
    let has_id = all().any(|it| it.meaning.role == Role::Id);
    let numbers: usize = all().filter(|it| it.kind == Kind::Number).map(|it| it.bytes).sum();
    let worth = |child: usize| match &columns.all[child] {
        it if it.is_essential() => Worth::Much,
        it if it.meaning.ending == Ending::Id && !has_id && it.average() <= ID_BYTES => Worth::Id,
        it if it.kind == Kind::Number && numbers <= count * NUMBERS_BYTES => Worth::Some,
        _ if !is_large(columns, child) && holds_essential(columns, child) => Worth::Some,
        _ => Worth::Little,
    };
    children.iter().map(|child| (*child, worth(*child))).collect()
}

fn holds_essential(columns: &Columns, at: usize) -> bool {
    columns.all[at].children.iter().any(|child| match &columns.all[*child] {
        it if it.bytes == 0 || it.kind == Kind::Flag => false,
        it => it.is_essential() || holds_essential(columns, *child),
    })
}
