//! Converts YAML text to JSON text.
//!
//! This reads the events of `granit-parser`. Serde layers on it were rejected because they hand
//! over numbers, not their spelling (`version: 1.10` would become 1.1), and replay an alias event
//! by event where copying the finished text will do.

use std::borrow::Cow;
use std::collections::{HashMap, HashSet};

use granit_parser::{Event, Marker, Parser, ScalarStyle, ScanError, Tag};
use serde_json::value::RawValue;

use super::limits::{
    self, ALIAS_VALUES, ALIAS_VALUES_PER_BYTE, BYTES_PER_VALUE, MAX_ALIAS_BYTES, MAX_NESTING,
};
use super::outline::Level;
use super::tree::{Cursor, Tree};

const MERGE_KEY: &str = "<<";
/// Text copied from a web page has these, and no editor shows them.
const NO_BREAK_SPACE: &str = "a no-break space (U+00A0) in place of a space";
/// The parser refuses control characters, which published descriptions do hold. They pass through
/// it as the private-use characters from here on.
const STAND_INS: u32 = 0x10_FF00;

/// How many values aliases may still copy. Files share one, or many small ones would add up.
pub(super) struct AliasAllowance(usize);

impl AliasAllowance {
    pub fn new() -> Self {
        Self(ALIAS_VALUES)
    }
}

pub(super) fn to_json(yaml: &str, aliases: &mut AliasAllowance) -> Result<String, String> {
    let has_controls = yaml.contains(is_refused_control);
    let yaml: Cow<'_, str> =
        if has_controls { yaml.chars().map(to_stand_in).collect() } else { yaml.into() };
    let values_left = aliases.0 + yaml.len() * ALIAS_VALUES_PER_BYTE;
    let mut writer = Writer { has_controls, values_left, ..Writer::default() };
    let options = granit_parser::options! { bom_inside_document_as_content: true };
    for event in Parser::new_from_str_with_options(&yaml, options) {
        let (event, span) = event.map_err(|error| invalid(&yaml, &error))?;
        let written = writer.event(event);
        aliases.0 = writer.values_left;
        written.map_err(|message| placed(&message, &span.start))?;
    }
    String::from_utf8(writer.json).map_err(|error| error.to_string())
}

fn invalid(yaml: &str, error: &ScanError) -> String {
    let message = placed(&format!("invalid YAML: {}", error.kind()), error.marker());
    // The parser notices such a space only on the next line.
    let mut near = yaml.lines().zip(1..).skip(error.marker().line().saturating_sub(2)).take(2);
    match near.find(|(line, _)| line.contains(":\u{a0}")) {
        Some((_, number)) => format!("{message}; line {number} has {NO_BREAK_SPACE}"),
        None => message,
    }
}

fn placed(message: &str, place: &Marker) -> String {
    format!("{message} at line {} column {}", place.line(), place.col() + 1)
}

fn is_refused_control(character: char) -> bool {
    character.is_control() && !matches!(character, '\0' | '\t' | '\n' | '\r' | '\u{85}')
}

fn to_stand_in(character: char) -> char {
    let stand_in = char::from_u32(STAND_INS + u32::from(character));
    stand_in.filter(|_| is_refused_control(character)).unwrap_or(character)
}

fn from_stand_in(character: char) -> char {
    let original = u32::from(character).checked_sub(STAND_INS).and_then(char::from_u32);
    original.filter(|original| is_refused_control(*original)).unwrap_or(character)
}

/// How much has been written.
#[derive(Clone, Copy)]
struct Position {
    bytes: usize,
    values: usize,
}

/// A mapping or a sequence that is being written.
struct Open {
    start: Position,
    anchor: usize,
    is_mapping: bool,
    /// How many nodes it has so far. In a mapping, keys and values both count.
    nodes: usize,
    merges: bool,
}

impl Open {
    fn awaits_key(&self) -> bool {
        self.is_mapping && self.nodes.is_multiple_of(2)
    }
}

#[derive(Default)]
struct Writer {
    json: Vec<u8>,
    open: Vec<Open>,
    /// The JSON of each anchor, and the number of values in it.
    anchors: HashMap<usize, (Vec<u8>, usize)>,
    values: usize,
    values_left: usize,
    copied: usize,
    has_controls: bool,
}

impl Writer {
    fn event(&mut self, event: Event<'_>) -> Result<(), String> {
        match event {
            // A stray `---` before or after the document makes an empty one.
            Event::Scalar { value, .. } if self.open.is_empty() && is_null(&value) => Ok(()),
            Event::Scalar { value, style, anchor_id, tag, .. } => {
                let start = self.begin()?;
                self.scalar(&value, is_typed(style, tag.as_deref()))?;
                self.end(start, anchor_id)
            }
            Event::Alias { anchor_id, .. } => {
                let start = self.begin()?;
                let copy = self.anchors.get(&anchor_id);
                let (copy, values) =
                    copy.ok_or("a YAML alias lies inside its own anchor; use `$ref`")?;
                let left = self.values_left.checked_sub(values + copy.len() / BYTES_PER_VALUE);
                self.values_left = left.ok_or_else(limits::too_many_aliased_values)?;
                self.values += values - 1;
                self.json.extend_from_slice(copy);
                self.charge(start.bytes)?;
                self.end(start, 0)
            }
            Event::MappingStart { anchor_id, .. } => self.enter(true, anchor_id),
            Event::SequenceStart { anchor_id, .. } => self.enter(false, anchor_id),
            Event::MappingEnd { .. } | Event::SequenceEnd { .. } => self.leave(),
            _ => Ok(()),
        }
    }

    /// Writes what comes before a node, and gives the position of the node itself.
    fn begin(&mut self) -> Result<Position, String> {
        match self.open.last() {
            None if self.json.is_empty() => {}
            None => return Err("the file must hold one YAML document, but a second starts".into()),
            Some(parent) if parent.nodes == 0 => {}
            Some(parent) if parent.is_mapping && !parent.awaits_key() => self.json.push(b':'),
            Some(_) => self.json.push(b','),
        }
        self.values += 1;
        Ok(Position { bytes: self.json.len(), values: self.values - 1 })
    }

    fn end(&mut self, position: Position, anchor: usize) -> Result<(), String> {
        let start = position.bytes;
        if anchor != 0 {
            self.charge(start)?;
            let json = self.json.get(start..).unwrap_or_default().to_vec();
            self.anchors.insert(anchor, (json, self.values - position.values));
        }
        // JSON has only strings as keys. An unquoted `{{name}}` is a mapping with a mapping as key.
        if self.open.last().is_some_and(Open::awaits_key) && self.json.get(start) != Some(&b'"') {
            let key = self.json.split_off(start);
            self.string(&String::from_utf8_lossy(&key))?;
            self.charge(start)?;
        }
        if let Some(parent) = self.open.last_mut() {
            parent.nodes += 1;
        }
        Ok(())
    }

    /// Counts the text from `start` on as a copy.
    fn charge(&mut self, start: usize) -> Result<(), String> {
        self.copied += self.json.len() - start;
        if self.copied > MAX_ALIAS_BYTES {
            let limit = MAX_ALIAS_BYTES >> 20;
            return Err(format!("its YAML aliases expand past the limit of {limit} MiB"));
        }
        Ok(())
    }

    fn enter(&mut self, is_mapping: bool, anchor: usize) -> Result<(), String> {
        if self.open.len() == MAX_NESTING {
            return Err(limits::too_deep());
        }
        let start = self.begin()?;
        self.json.push(if is_mapping { b'{' } else { b'[' });
        self.open.push(Open { start, anchor, is_mapping, nodes: 0, merges: false });
        Ok(())
    }

    fn leave(&mut self) -> Result<(), String> {
        let Some(closed) = self.open.pop() else { return Ok(()) };
        self.json.push(if closed.is_mapping { b'}' } else { b']' });
        if closed.merges {
            self.charge(closed.start.bytes)?;
            let written =
                String::from_utf8_lossy(&self.json.split_off(closed.start.bytes)).into_owned();
            self.merged(Tree::new(written, Level::Flat)?.root())?;
        }
        self.end(closed.start, closed.anchor)
    }

    /// Writes a mapping with `<<` replaced by the members that it brings. The mapping's own keys
    /// win, then those of the earlier source.
    fn merged(&mut self, mapping: Cursor<'_>) -> Result<(), String> {
        let mut taken: HashSet<&str> = mapping.members().map(|(key, _)| key).collect();
        let mut members = Vec::new();
        for (key, value) in mapping.members() {
            if key == MERGE_KEY && (value.is_object() || value.is_array()) {
                let brought = value.items().chain([value]).flat_map(Cursor::members);
                members.extend(brought.filter(|(key, _)| taken.insert(key)));
            } else {
                members.push((key, value));
            }
        }
        self.json.push(b'{');
        for (position, (key, value)) in members.into_iter().enumerate() {
            if position > 0 {
                self.json.push(b',');
            }
            self.string(key)?;
            self.json.push(b':');
            self.json.extend_from_slice(value.json().as_bytes());
        }
        self.json.push(b'}');
        Ok(())
    }

    fn scalar(&mut self, text: &str, is_typed: bool) -> Result<(), String> {
        if let Some(mapping) = self.open.last_mut().filter(|parent| parent.awaits_key()) {
            if is_typed && text.starts_with('\u{a0}') {
                return Err(format!("a key is indented with {NO_BREAK_SPACE},"));
            }
            mapping.merges |= is_typed && text == MERGE_KEY;
        } else if let Some(literal) = is_typed.then(|| literal(text)).flatten() {
            self.json.extend_from_slice(literal.as_bytes());
            return Ok(());
        }
        if self.has_controls {
            self.string(&text.chars().map(from_stand_in).collect::<String>())
        } else {
            self.string(text)
        }
    }

    fn string(&mut self, text: &str) -> Result<(), String> {
        serde_json::to_writer(&mut self.json, text).map_err(|error| error.to_string())
    }
}

/// Whether a scalar may be something other than a string.
fn is_typed(style: ScalarStyle, tag: Option<&Tag>) -> bool {
    match tag.and_then(Tag::core_suffix) {
        Some(core) => core != "str",
        None => matches!(style, ScalarStyle::Plain { .. }),
    }
}

fn is_null(text: &str) -> bool {
    matches!(text, "" | "~" | "null" | "Null" | "NULL")
}

/// The JSON for a scalar that YAML 1.2's core schema does not read as a string. `NO`, dates and
/// `1_000` are strings there. So are `.inf` and `.nan` here, since JSON lacks them, and `007` and
/// `+1`, which are codes far more often than quantities.
fn literal(text: &str) -> Option<Cow<'_, str>> {
    match text {
        _ if is_null(text) => Some("null".into()),
        "true" | "True" | "TRUE" => Some("true".into()),
        "false" | "False" | "FALSE" => Some("false".into()),
        _ if text.starts_with(|first| matches!(first, '0'..='9' | '-' | '+' | '.')) => number(text),
        _ => None,
    }
}

fn number(text: &str) -> Option<Cow<'_, str>> {
    if serde_json::from_str::<&RawValue>(text).is_ok() {
        return Some(text.into());
    }
    for (prefix, radix) in [("0x", 16), ("0o", 8)] {
        if let Some(digits) = text.strip_prefix(prefix) {
            return Some(u128::from_str_radix(digits, radix).ok()?.to_string().into());
        }
    }
    if !text.contains(['.', 'e', 'E']) {
        return None;
    }
    Some(serde_json::Number::from_f64(text.parse().ok()?)?.to_string().into())
}
