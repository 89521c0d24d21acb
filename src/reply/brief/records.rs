//! Writes records without their empty values, their links to the API and the columns that go, and
//! with their nested entities and long strings shortened.

use std::{collections::VecDeque, mem};

use serde_json::Value;

use super::{
    columns::{Columns, Kind, Loss},
    links::{ApiLinks, without_scheme},
    names::Role,
    trim::trim,
};
use crate::{
    base::mark::{self, Cut},
    reply::json::{Json, Member, begin_member, separate},
};

/// Records past this many bytes are not measured. They lose what those before them lose.
const MEASURED_BYTES: usize = 1 << 20;
/// The least that a long string keeps.
const MIN_CHARACTERS: usize = 150;
/// A cut that saves less than its mark takes is not made.
const MARK_BYTES: usize = 40;
/// A link or an id of up to this size is never cut.
const REFERENCE_BYTES: usize = 2000;
/// What is deeper or wider is kept or left out whole. Each level reads its text again.
const MAX_DEPTH: usize = 8;
const MAX_MEMBERS: usize = 2000;
const USUAL_MEMBERS: usize = 20;
/// The most members of a record that only wraps another, and of an object that is only a link.
const WRAPPER_MEMBERS: usize = 5;

/// What an object is in its record.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Place {
    Record,
    Payload,
    Nested,
}

/// A member that is not empty.
#[derive(Clone, Copy)]
struct Field<'a> {
    member: Member<'a>,
    column: usize,
    role: Role,
}

impl Field<'_> {
    fn is_scalar(&self) -> bool {
        !self.member.value.is_object() && !self.member.value.is_array()
    }
}

pub(super) struct Writer<'a> {
    links: &'a ApiLinks,
    columns: Columns<'a>,
    out: String,
    measured: Vec<Json<'a>>,
    /// The objects of those records in their order, with their fields, so that none is read twice.
    objects: VecDeque<(Json<'a>, Vec<Field<'a>>)>,
    /// The column and the size of each long string that was measured.
    long_strings: Vec<(usize, usize)>,
    /// What each long string may keep. `None` while measuring.
    string_bytes: Option<usize>,
    /// Whether the record that is being written has an id.
    has_id: bool,
}

impl<'a> Writer<'a> {
    pub fn new(links: &'a ApiLinks) -> Self {
        Self {
            links,
            columns: Columns::new(),
            out: String::new(),
            measured: Vec::new(),
            objects: VecDeque::new(),
            long_strings: Vec::new(),
            string_bytes: None,
            has_id: false,
        }
    }

    /// Decides what the records lose, and tells whether that makes them smaller.
    pub fn measure(&mut self, records: Json<'a>) -> bool {
        let mut whole_bytes = 0;
        for record in records.items() {
            self.out.clear();
            self.record(record);
            self.columns.all[Columns::ROOT].bytes += self.out.len();
            self.measured.push(record);
            whole_bytes += record.0.len();
            if whole_bytes > MEASURED_BYTES {
                break;
            }
        }
        trim(&mut self.columns, self.measured.len());
        self.columns.bytes() < whole_bytes
    }

    /// Adds the brief list to `out`. Its long strings share `bytes`.
    pub fn write(mut self, records: Json<'a>, bytes: usize, out: String) -> (String, Columns<'a>) {
        let shown = self.long_strings.iter().filter(|(column, _)| self.columns.is_shown(*column));
        self.string_bytes = Some(share(shown.map(|(_, size)| *size).collect(), bytes));
        self.out = out + "[";
        let (measured, has_more) =
            (mem::take(&mut self.measured), records.0.len() > MEASURED_BYTES);
        let others = has_more.then(|| records.items().skip(measured.len()));
        for record in measured.into_iter().chain(others.into_iter().flatten()) {
            separate(&mut self.out);
            self.record(record);
        }
        (self.out + "]", self.columns)
    }

    fn record(&mut self, record: Json<'a>) {
        self.has_id = false;
        match record.is_object().then(|| self.fields(record, Columns::ROOT)).flatten() {
            Some(fields) => self.object(record, fields, Columns::ROOT, Place::Record, 0),
            None => self.copy(record),
        };
    }

    /// Writes a value, and tells whether it is worth keeping.
    fn value(&mut self, value: Json<'a>, column: usize, place: Place, depth: usize) -> bool {
        match value.0.as_bytes().first() {
            Some(b'"') => self.string(value, column),
            Some(b'{') if depth < MAX_DEPTH => match self.fields(value, column) {
                Some(fields) => self.object(value, fields, column, place, depth + 1),
                None => self.copy(value),
            },
            Some(b'[') if depth < MAX_DEPTH => self.array(value, column, depth + 1),
            _ => self.copy(value),
        }
    }

    fn copy(&mut self, value: Json) -> bool {
        self.out.push_str(value.0);
        true
    }

    /// Every item that stays keeps its position.
    fn array(&mut self, array: Json<'a>, column: usize, depth: usize) -> bool {
        // The arrays in its items have the same column, and are not cut.
        let max_bytes = self.columns.all[column].max_bytes.take();
        let end = self.out.len().saturating_add(max_bytes.unwrap_or(usize::MAX));
        let (mut items, mut has_content) = (array.items(), false);
        self.out.push('[');
        while let Some(item) = items.next() {
            separate(&mut self.out);
            let start = self.out.len();
            has_content |= self.value(item, column, Place::Nested, depth);
            if self.out.len() > end {
                self.out.truncate(start);
                self.out.extend(["\"", &Cut::Items(1 + items.by_ref().count()).to_string(), "\""]);
                has_content = true;
            }
        }
        self.out.push(']');
        self.columns.all[column].max_bytes = max_bytes;
        has_content
    }

    fn object(
        &mut self,
        object: Json<'a>,
        mut fields: Vec<Field<'a>>,
        column: usize,
        place: Place,
        depth: usize,
    ) -> bool {
        let mut payload = None;
        if place != Place::Nested {
            self.has_id |= fields.iter().any(|field| field.role == Role::Id);
            payload = unnamed_payload(&fields).filter(|_| !self.has_id);
        } else if self.is_only_link(&fields) {
            self.copy(object);
            return false;
        }
        let role = self.columns.all[column].meaning.role;
        if place == Place::Nested && role != Role::Section && reduce_entity(&mut fields) {
            self.shorten(column);
        } else if place == Place::Payload || matches!(role, Role::Section | Role::Status) {
            let kind = &mut self.columns.all[column].kind;
            *kind = if *kind == Kind::Array { Kind::Array } else { Kind::Section };
        }
        let (start, mut kept) = (self.out.len(), 0);
        self.out.push('{');
        for field in &fields {
            let is_payload = place != Place::Nested && field.role == Role::Payload
                || payload == Some(field.column);
            let inner = if is_payload { Place::Payload } else { Place::Nested };
            kept += usize::from(self.field(field, inner, depth));
        }
        // A nested object may be written back alone, so it too says when it has lost data.
        let is_whole = match place {
            Place::Nested => kept == fields.len(),
            _ => self.out.get(start..) == object.0.strip_suffix('}'),
        };
        if !is_whole {
            separate(&mut self.out);
            self.out.extend(["\"", mark::KEY, "\":\"", mark::BRIEF, "\""]);
        }
        self.out.push('}');
        kept > 0
    }

    /// `None` for an object that is too wide to look into.
    fn fields(&mut self, object: Json<'a>, parent: usize) -> Option<Vec<Field<'a>>> {
        if self.string_bytes.is_none() {
            let fields = self.read_fields(object, parent)?;
            self.objects.push_back((object, fields.clone()));
            return Some(fields);
        }
        let start = |object: Json| object.0.as_ptr();
        let passed = self.objects.iter().take_while(|(it, _)| start(*it) <= start(object)).count();
        let known = self.objects.drain(..passed).next_back();
        let known = known.filter(|(it, _)| start(*it) == start(object));
        known.map(|(_, fields)| fields).or_else(|| self.read_fields(object, parent))
    }

    fn read_fields(&mut self, object: Json<'a>, parent: usize) -> Option<Vec<Field<'a>>> {
        let (mut fields, mut column) = (Vec::with_capacity(USUAL_MEMBERS), parent);
        for member in object.members().filter(|member| !is_empty(member)) {
            column = self.columns.child(parent, member.key, column)?;
            fields.push(Field { member, column, role: self.columns.all[column].meaning.role });
            if fields.len() > MAX_MEMBERS {
                return None;
            }
        }
        Some(fields)
    }

    /// Writes a member, unless it goes, and tells whether it did.
    fn field(&mut self, field: &Field<'a>, place: Place, depth: usize) -> bool {
        let (Member { key, value }, start) = (&field.member, self.out.len());
        let column = &mut self.columns.all[field.column];
        // Where only some records have a large value, the others keep their number or word.
        if column.loss == Some(Loss::All) && !(column.kind >= Kind::Array && field.is_scalar()) {
            return false;
        }
        column.kind = column.kind.max(Kind::of(*value));
        begin_member(&mut self.out, key);
        let is_kept =
            self.value(*value, field.column, place, depth) || matches!(value.0, "{}" | "[]");
        if is_kept {
            let column = &mut self.columns.all[field.column];
            column.count += 1;
            column.bytes += self.out.len() - start;
        } else {
            self.out.truncate(start);
        }
        is_kept
    }

    fn string(&mut self, value: Json, column: usize) -> bool {
        let keeps = self.string_bytes.unwrap_or(0);
        if self.is_needless_link(value, column) {
            self.copy(value);
            return false;
        }
        if value.0.len() <= keeps.max(MIN_CHARACTERS) + MARK_BYTES {
            return self.copy(value);
        }
        let Some(text) = value.string() else { return self.copy(value) };
        let is_reference =
            self.columns.all[column].meaning.is_reference || without_scheme(&text).is_some();
        let least = match text.get(..MIN_CHARACTERS) {
            Some(start) if start.is_ascii() => MIN_CHARACTERS,
            _ => text.char_indices().nth(MIN_CHARACTERS).map_or(text.len(), |(at, _)| at),
        };
        let bytes = keeps.max(least);
        if is_reference && text.len() <= REFERENCE_BYTES && !text.contains([' ', '\n'])
            || text.len() <= bytes + MARK_BYTES
        {
            return self.copy(value);
        }
        match self.string_bytes {
            Some(_) => self.shorten(column),
            None => self.long_strings.push((column, text.len())),
        }
        self.out.push_str(&Value::from(mark::cut_text(&text, bytes)).to_string());
        true
    }

    fn shorten(&mut self, column: usize) {
        self.columns.all[column].loss.get_or_insert(Loss::Part);
    }

    fn is_needless_link(&self, value: Json, column: usize) -> bool {
        let column = &self.columns.all[column];
        let is_needed = column.is_web_link
            || column.meaning.role == Role::Id
            || column.is_own_link && !self.has_id;
        // Elsewhere a path may be that of a file, or of a request in a log.
        let is_link = value.0.starts_with("\"http") || column.is_link && value.0.starts_with("\"/");
        is_link && !is_needed && value.string().is_some_and(|text| self.links.contains(&text))
    }

    /// Whether an object only describes a needless link, as `{"rel": …, "href": …}` does.
    fn is_only_link(&self, fields: &[Field]) -> bool {
        let is_href = |field: &Field| {
            field.member.key == r#""href""#
                && self.is_needless_link(field.member.value, field.column)
        };
        let describes = |field: &Field| {
            matches!(field.member.key, r#""href""# | r#""rel""# | r#""method""# | r#""type""#)
        };
        fields.iter().any(is_href) && fields.iter().all(describes)
    }
}

/// A key such as `80/tcp` is data, whatever its value.
fn is_empty(member: &Member) -> bool {
    matches!(member.value.0, "null" | r#""""# | "[]" | "{}") && !member.key.contains('/')
}

/// The column of the one object in a record that has little else, and no id or name of its own.
fn unnamed_payload(fields: &[Field]) -> Option<usize> {
    let identifies = |field: &Field| matches!(field.role, Role::Id | Role::Handle | Role::Name);
    if fields.len() > WRAPPER_MEMBERS || fields.iter().any(identifies) {
        return None;
    }
    let mut objects =
        fields.iter().filter(|it| it.member.value.is_object() && it.role != Role::Links);
    objects.next().filter(|_| objects.next().is_none()).map(|field| field.column)
}

/// If `fields` have an id and a name, keeps only those, and amounts. Tells whether any went.
fn reduce_entity(fields: &mut Vec<Field>) -> bool {
    let first =
        |role| fields.iter().find(|it| it.role == role && it.is_scalar()).map(|it| it.column);
    let kept = [Role::Id, Role::Handle, Role::Name].map(first);
    let count = fields.len();
    if let [Some(_), Some(_), _] | [Some(_), _, Some(_)] = kept {
        fields.retain(|field| field.role == Role::Amount || kept.contains(&Some(field.column)));
    }
    fields.len() < count
}

/// The size to which the longest of these strings must shrink for all to fit in `bytes`.
fn share(mut sizes: Vec<usize>, bytes: usize) -> usize {
    sizes.sort_unstable();
    let mut left = bytes;
    for (size, sharers) in sizes.iter().zip((1..=sizes.len()).rev()) {
        if size * sharers > left {
            return left / sharers;
        }
        left -= size;
    }
    bytes
}
