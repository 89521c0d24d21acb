//! Refuses a write that holds a value which was cut, made brief or masked on its way to the model.

use serde_json::{Map, Value};

use super::Faults;
use crate::{
    CallError,
    base::{
        mark::{self, Mark},
        setting::Setting,
        text::shorten,
    },
    catalog::{BODY, EDIT_NAME, ExtractedOperation},
    schema::Budget,
};

/// One is enough to refuse the call. A few show the pattern.
const MAX_NAMED: usize = 5;

/// Comes before every other check, since no setting and no other fix lets a mark through.
pub(super) fn reject_marks(
    operation: &ExtractedOperation,
    arguments: &Map<String, Value>,
) -> Result<(), CallError> {
    if operation.is_read_only() {
        return Ok(());
    }
    let (mut faults, budget) = (Faults::default(), Budget::default());
    // An edit checks its own steps, whose `old` may hold a mark.
    let is_edit = operation.is_given_edit(arguments);
    for (name, value) in arguments.iter().filter(|(name, _)| !is_edit || *name != EDIT_NAME) {
        // JSON in a string is searched as a value too, which tells where its mark is.
        let parsed = value.as_str().and_then(|text| budget.parse(text).ok()?);
        let before = faults.count();
        parsed.inspect(|parsed| search(parsed, &Place::Argument(name), &mut faults));
        if faults.count() == before {
            search_member(name, value, &Place::Argument(name), &mut faults);
        }
    }
    if faults.count() > 0 && operation.is_editable() && !is_edit {
        faults.advise(format!(
            "Or give `{EDIT_NAME}` in place of `{BODY}`, as in [{{\"op\": \"replace_text\", \"path\": \"/text\", \
             \"old\": \"a\", \"new\": \"b\"}}] or any JSON Patch. It keeps all that it does not name."
        ));
    }
    faults.finish()
}

/// A download is saved whole, but with its secrets masked.
pub(super) fn reject_masked_file(
    operation: &ExtractedOperation,
    content: Vec<u8>,
) -> Result<Vec<u8>, String> {
    let is_refused = !operation.is_read_only() && mark::has_mask(&content);
    if is_refused { Err(reason(Mark::Mask)) } else { Ok(content) }
}

/// Searches a part of a body that came from a file.
pub(super) fn search_value(
    operation: &ExtractedOperation,
    place: &str,
    value: &Value,
    faults: &mut Faults,
) {
    if !operation.is_read_only() {
        search(value, &Place::Argument(place), faults);
    }
}

/// Searches a file that is the body: a text for any mark, and other bytes for the mask.
pub(super) fn search_bytes(
    operation: &ExtractedOperation,
    bytes: &[u8],
    is_text: bool,
    faults: &mut Faults,
) {
    let mark = match str::from_utf8(bytes).ok().filter(|_| is_text) {
        _ if operation.is_read_only() => None,
        Some(text) => Mark::find(text),
        None => mark::has_mask(bytes).then_some(Mark::Mask),
    };
    Place::Argument(BODY).report(mark, faults);
}

/// The path to a value. It is written out only for one that has a mark.
enum Place<'a> {
    Argument(&'a str),
    Member(&'a Place<'a>, &'a str),
    Item(&'a Place<'a>, usize),
}

impl Place<'_> {
    fn path(&self) -> String {
        match self {
            Self::Argument(name) => shorten(name, 80).into_owned(),
            Self::Member(object, mark::KEY) => object.path(),
            Self::Member(object, name) => format!("{}.{}", object.path(), shorten(name, 80)),
            Self::Item(array, index) => format!("{}[{index}]", array.path()),
        }
    }

    fn report(&self, mark: Option<Mark>, faults: &mut Faults) {
        if let Some(mark) = mark.filter(|_| faults.count() < MAX_NAMED) {
            faults.invalid(&self.path(), reason(mark));
        }
    }
}

fn search(value: &Value, place: &Place, faults: &mut Faults) {
    match value {
        Value::String(text) => place.report(Mark::find(text), faults),
        Value::Array(items) => {
            for (index, item) in items.iter().enumerate() {
                search(item, &Place::Item(place, index), faults);
            }
        }
        Value::Object(members) => {
            for (name, value) in members {
                search_member(name, value, &Place::Member(place, name), faults);
            }
        }
        _ => {}
    }
}

fn search_member(name: &str, value: &Value, place: &Place, faults: &mut Faults) {
    let is_brief = name == mark::KEY && value == mark::BRIEF;
    place.report(is_brief.then_some(Mark::Brief).or_else(|| Mark::find(name)), faults);
    search(value, place, faults);
}

fn reason(mark: Mark) -> String {
    match mark {
        Mark::Cut => format!(
            "it holds the mark `[cut: …]`, so it is only part of a value, and writing it would \
             lose the rest. Do not just remove the mark. Leave the value out, if the API keeps \
             what is not sent. To get it whole, repeat the read with the `_fields` that its note \
             gave for the rest, such as [\"text[40000:]\"], and join the parts. Or read it as a \
             resource or in a script, or have the user raise {}",
            Setting::MaxResultBytes
        ),
        Mark::Brief => format!(
            "it holds the mark `\"{}\": \"{}\"`, so it is only part of a record, and writing it \
             would lose the rest. Do not just remove the mark. Get the whole record by reading it \
             alone, or with `_fields: [\"*\"]`",
            mark::KEY,
            mark::BRIEF
        ),
        Mark::Mask => format!(
            "it holds the mask {}, and writing it would replace the secret that it stands for. No \
             call shows that secret. Leave the value out, if the API keeps what is not sent, or \
             ask the user to make this change",
            mark::MASK
        ),
    }
}
