//! Cuts compact JSON down to a size, so that it stays JSON, and marks each place that lost data.

use std::{cmp::Reverse, collections::BinaryHeap};

use super::{
    Json, MAX_DEPTH, begin_member, level::Child, long_strings::LongStrings, separate, string,
};
use crate::base::mark::{self, Cut};

/// The fewest bytes in which any value can be written: as nothing but its mark.
pub(super) const MIN_BYTES: usize = 48;
/// An object with more large members than this is a map of records, and is cut like a list.
const MAX_SHARERS: usize = 8;

/// A value that lost its end.
pub(in crate::reply) struct Gap<'a> {
    /// The way to it from the root.
    pub(super) route: Vec<Child<'a>>,
    pub(super) value: Json<'a>,
    /// In items, members or characters.
    pub kept: usize,
    pub total: usize,
}

impl Gap<'_> {
    pub fn unit(&self) -> &'static str {
        match self.value {
            value if value.is_array() => "items",
            value if value.is_object() => "members",
            _ => "characters",
        }
    }

    pub fn is_container(&self) -> bool {
        self.value.is_array() || self.value.is_object()
    }

    pub fn depth(&self) -> usize {
        self.route.len()
    }

    /// That of the root's member or item in which it lies.
    pub fn outer_position(&self) -> Option<usize> {
        self.route.first().map(|child| child.position)
    }

    /// The dotted path of an array that is in no other, as an envelope's list is.
    pub fn list_path(&self) -> Option<String> {
        let names = self.route.iter().map(|child| Some(child.member()?.name()));
        Some(names.collect::<Option<Vec<_>>>().filter(|_| self.value.is_array())?.join("."))
    }
}

/// `root` in at most `budget` bytes (or [`MIN_BYTES`]), and its gaps in the order of their marks.
/// Strings of over `long` bytes are cut before anything is dropped.
pub(in crate::reply) fn cut(root: Json<'_>, budget: usize, long: usize) -> (String, Vec<Gap<'_>>) {
    let budget = budget.max(MIN_BYTES);
    let strings = LongStrings::of(root, long, budget);
    let mut cutter = Cutter { strings, out: String::new(), route: Vec::new(), gaps: Vec::new() };
    cutter.value(root, budget);
    (cutter.out, cutter.gaps)
}

struct Cutter<'a> {
    strings: LongStrings,
    out: String,
    /// The way to the value that is being written.
    route: Vec<Child<'a>>,
    gaps: Vec<Gap<'a>>,
}

impl<'a> Cutter<'a> {
    fn value(&mut self, value: Json<'a>, budget: usize) {
        if value.0.len() <= budget {
            self.out.push_str(value.0);
        } else if value.is_array() {
            self.array(value, budget);
        } else if value.is_object() {
            self.object(value, budget);
        } else {
            self.string(value, budget);
        }
    }

    fn can_descend(&self) -> bool {
        self.route.len() < MAX_DEPTH
    }

    /// The bytes that the value being written, or a child of it, needs so as to drop nothing.
    fn size(&self, value: Json) -> usize {
        if self.can_descend() { self.strings.size(value) } else { value.0.len() }
    }

    /// Keeps the leading items. Only a first item that is too large alone loses items or members.
    fn array(&mut self, array: Json<'a>, budget: usize) {
        let lost_before = array.inside().rsplit(',').next().and_then(mark::items_cut);
        let most_lost = array.0.len() + lost_before.unwrap_or(0);
        let mark = if self.size(array) > budget { last_item(most_lost).len() + 1 } else { 0 };
        let end = self.out.len() + budget - mark - "]".len();
        self.out.push('[');
        let (mut items, mut read, mut kept) = (Child::all(array), 0, 0);
        for item in items.by_ref() {
            read += 1;
            let left = end.saturating_sub(self.out.len() + usize::from(kept > 0));
            let fits = self.size(item.value) <= left;
            kept += usize::from(self.child(item, left, kept == 0));
            if !fits {
                break;
            }
        }
        let mut total = read + items.count();
        if let Some(lost) = lost_before.filter(|_| kept < total) {
            total = total - 1 + lost;
        }
        self.close(array, kept, total);
    }

    /// Keeps every member if a few large ones can share the budget, and else the leading ones.
    fn object(&mut self, object: Json<'a>, budget: usize) {
        let (mut first_members, mut largest, mut total) = (Vec::new(), BinaryHeap::new(), 0);
        for member in Child::all(object) {
            total += 1;
            largest.push(Reverse(self.size(member.value)));
            if largest.len() > MAX_SHARERS + 1 {
                largest.pop();
            }
            // No more than this fit, and reading them again would double the cost of each level.
            if total <= budget / r#""":1"#.len() {
                first_members.push(member);
            }
        }
        let sizes: Vec<usize> = largest.into_sorted_vec().iter().map(|size| size.0).collect();
        let share = share(&sizes, self.size(object), budget).filter(|_| self.can_descend());
        let end = self.out.len() + budget - last_member(total).len() - ",}".len();
        let mut kept = 0;
        self.out.push('{');
        for member in first_members {
            let key = member.key.unwrap_or_default();
            let before_value = self.out.len() + usize::from(kept > 0) + key.len() + 1;
            let left = share.unwrap_or(end.saturating_sub(before_value));
            let is_last = share.is_none() && self.size(member.value) > left;
            kept += usize::from(self.child(member, left, share.is_some() || kept == 0));
            if is_last {
                break;
            }
        }
        self.close(object, kept, total);
    }

    /// Writes it if it fits in `left` bytes, or may be made to. Returns whether it was written.
    fn child(&mut self, child: Child<'a>, left: usize, may_shrink: bool) -> bool {
        let size = self.size(child.value);
        if size > left && !(may_shrink && left >= MIN_BYTES && self.can_descend()) {
            return false;
        }
        match child.key {
            Some(key) => begin_member(&mut self.out, key),
            None => separate(&mut self.out),
        }
        self.route.push(child);
        self.value(child.value, size.min(left));
        self.route.pop();
        true
    }

    /// A number that is too long becomes a string, which can hold the mark.
    fn string(&mut self, value: Json<'a>, budget: usize) {
        let (written, lost_before) = mark::split_cut(value.written().unwrap_or(value.0));
        let most_lost = lost_before.saturating_add(written.len());
        let reserved = Cut::Characters(most_lost).to_string().len() + r#""""#.len();
        let (text, lost) = string::cut(written, budget.saturating_sub(reserved));
        let (kept, lost) = (string::characters(text), lost + lost_before);
        self.out.extend(["\"", text, &Cut::Characters(lost).to_string(), "\""]);
        self.gaps.push(Gap { route: self.route.clone(), value, kept, total: kept + lost });
    }

    /// Ends an array or an object, with its mark if it lost anything.
    fn close(&mut self, value: Json<'a>, kept: usize, total: usize) {
        if kept < total {
            let mark = if value.is_array() { last_item } else { last_member };
            separate(&mut self.out);
            self.out.push_str(&mark(total - kept));
            self.gaps.push(Gap { route: self.route.clone(), value, kept, total });
        }
        self.out.push(if value.is_array() { ']' } else { '}' });
    }
}

fn last_item(lost: usize) -> String {
    format!(r#""{}""#, Cut::Items(lost))
}

fn last_member(lost: usize) -> String {
    format!(r#""{}":"{}""#, mark::KEY, Cut::Members(lost))
}

/// The size to which the largest values of an object must shrink for all its members to fit.
/// `sizes` are theirs, the largest first.
fn share(sizes: &[usize], mut rest: usize, budget: usize) -> Option<usize> {
    if rest <= budget {
        return Some(budget);
    }
    for (sharers, size) in (1..=MAX_SHARERS).zip(sizes) {
        rest -= size;
        let share = budget.saturating_sub(rest) / sharers;
        if share >= sizes.get(sharers).copied().unwrap_or(0).max(MIN_BYTES) {
            return Some(share);
        }
    }
    None
}
