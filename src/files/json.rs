//! Checks a JSON file as a body and writes it, one piece at a time.
//!
//! As a tree, JSON takes many times its size. So a large list is checked item by item, and a large
//! object with [`APART`] in place of the members that do not fit, which are checked after it.

use std::collections::HashSet;

use serde_json::{Map, Value};

use super::parts::Expected;
use crate::{
    api::MediaType,
    base::{
        mark,
        number::{
            self, Exact,
            text::{Token, tokens},
        },
        text::shorten,
    },
    catalog::{BODY, BodyFormat},
    reply::json::{Json, Member},
    request::{BodyRules, Piece, Position},
    schema::{APART, Budget, Schemas, Types},
};

/// The most text that is parsed into one tree. Only a long string may exceed it.
const PIECE_BYTES: usize = 256 << 10;
/// As deep as `serde_json` parses.
const MAX_DEPTH: usize = 128;
/// A message shows fewer, so the rest of the file is not looked at.
const MAX_FAULTS: usize = 100;
/// These make an object a step of a JSON Patch, or mark it, so they are never checked apart.
const STRUCTURAL_NAMES: [&str; 5] = ["op", "path", "from", "value", mark::KEY];

/// The body for `text`, which is valid JSON. Violations are added to `rules.faults`.
pub(super) fn write<'a>(
    rules: &mut BodyRules<'a, '_>,
    format: &'a BodyFormat,
    media_type: MediaType,
    text: &str,
) -> Result<Vec<u8>, String> {
    let root = Json(text.trim_ascii());
    let expected = Expected::of(rules.json_schema(format, &media_type, root.is_array()));
    let (schemas, out) = (rules.operation().schemas(), Vec::with_capacity(text.len() + 1024));
    let mut writer = Writer { rules, schemas, format, media_type, out, is_loose: false };
    let place = Place { path: BODY.to_owned(), depth: 0, at: Position::Body };
    writer.value(root, &expected, &place)?;
    if writer.is_loose {
        writer.rules.note_unchecked();
    }
    Ok(writer.out)
}

/// Parses all of `text`, which is valid JSON, if the tree fits the budget.
pub(super) fn parse(text: &str, budget: &Budget) -> Result<Value, String> {
    let parsed = budget.parse(text)?.ok_or("expected the file to hold an object or a list")?;
    reject_duplicate_names(text, parsed)
}

fn parse_piece(Json(text): Json) -> Result<Value, String> {
    let parsed = number::parse_arguments(text.as_bytes());
    let parsed = parsed.map_err(|error| format!("the JSON cannot be read: {error} of it"))?;
    reject_duplicate_names(text, parsed)
}

/// Parsing keeps only the last value of a repeated name, and would lose the others in silence.
fn reject_duplicate_names(text: &str, parsed: Value) -> Result<Value, String> {
    fn members(value: &Value) -> usize {
        match value {
            Value::Array(items) => items.iter().map(members).sum(),
            Value::Object(all) => all.len() + all.values().map(members).sum::<usize>(),
            _ => 0,
        }
    }
    let names = tokens(text.as_bytes()).filter(|(_, token)| matches!(token, Token::Name(_)));
    if names.count() == members(&parsed) { Ok(parsed) } else { Err(REPEATED.to_owned()) }
}

const REPEATED: &str = "an object has the same name twice; keep one";

struct Place {
    /// As a message names it: `body.items[3]`.
    path: String,
    depth: usize,
    at: Position,
}

impl Place {
    fn item(&self, index: usize) -> Self {
        let at = if self.at == Position::Body { Position::Item } else { Position::Deeper };
        Self { path: format!("{}[{index}]", self.path), depth: self.depth + 1, at }
    }

    fn member(&self, name: &str) -> Self {
        let path = format!("{}.{}", self.path, shorten(name, 80));
        Self { path, depth: self.depth + 1, at: Position::Deeper }
    }

    fn fault(&self, reason: impl AsRef<str>) -> String {
        format!("in `{}`, {}", shorten(&self.path, 200), reason.as_ref())
    }
}

struct Writer<'r, 'a, 'b> {
    rules: &'r mut BodyRules<'a, 'b>,
    schemas: &'a Schemas,
    format: &'a BodyFormat,
    media_type: MediaType,
    out: Vec<u8>,
    /// Whether something that the document asks was left for the API to check.
    is_loose: bool,
}

impl Writer<'_, '_, '_> {
    fn value(&mut self, json: Json, expected: &Expected, place: &Place) -> Result<(), String> {
        self.is_loose |= expected.is_loose;
        if json.0.len() <= PIECE_BYTES || !(json.is_array() || json.is_object()) {
            let mut value = parse_piece(json).map_err(|why| place.fault(why))?;
            self.check(&mut value, expected, place);
            return self.push(&value);
        }
        if place.depth >= MAX_DEPTH {
            return Err(format!("it is nested deeper than {MAX_DEPTH} levels"));
        }
        let (kind, what) =
            if json.is_array() { (Types::ARRAY, "a list") } else { (Types::OBJECT, "an object") };
        let expected = expected.taking(self.schemas, kind).unwrap_or_else(|| {
            let wanted: Vec<_> =
                expected.ids.iter().map(|it| self.schemas.expectation(*it)).collect();
            self.rules
                .mismatch(&place.path, format!("expected {}, got {what}", wanted.join(" or ")));
            Expected::of(Schemas::OPEN)
        });
        if json.is_array() {
            self.list(json, &expected, place)
        } else {
            self.object(json, &expected, place)
        }
    }

    fn list(&mut self, json: Json, expected: &Expected, place: &Place) -> Result<(), String> {
        self.out.push(b'[');
        let mut count = 0;
        for item in json.items() {
            if self.rules.faults.count() >= MAX_FAULTS {
                return Ok(());
            }
            self.separate();
            self.value(item, &expected.of_item(self.schemas, count), &place.item(count))?;
            count += 1;
        }
        self.out.push(b']');
        let Some(schema) = expected.only(self.schemas, Types::ARRAY) else { return Ok(()) };
        let bound = |keyword| schema.keywords.get(keyword).and_then(Value::as_u64);
        if let Some(most) = bound("maxItems").filter(|most| count as u64 > *most) {
            self.rules.mismatch(&place.path, format!("it has {count} items, more than {most}"));
        } else if let Some(least) = bound("minItems").filter(|least| (count as u64) < *least) {
            self.rules.mismatch(&place.path, format!("it has {count} items, fewer than {least}"));
        }
        self.is_loose |= schema.keywords.get("uniqueItems") == Some(&Value::Bool(true));
        Ok(())
    }

    fn object(&mut self, json: Json, expected: &Expected, place: &Place) -> Result<(), String> {
        let outline = self.outline(json, expected, place)?;
        let names: HashSet<_> = outline.keys().cloned().collect();
        let mut outline = Value::Object(outline);
        self.check(&mut outline, expected, place);
        let Value::Object(mut checked) = outline else {
            return Err(place.fault("an object is not what the operation takes"));
        };
        self.out.push(b'{');
        for member in json.members() {
            let name = member.name();
            if self.rules.faults.count() >= MAX_FAULTS {
                return Ok(());
            }
            match checked.swap_remove(&*name) {
                Some(value) if value != APART => self.member(&name, &value)?,
                Some(_) => self.member_apart(&member, expected, place)?,
                // The check has left it out.
                None if names.contains(&*name) => {}
                None => {
                    // Its name may be a pin's, or hold a mark.
                    let mut lone = Value::from_iter([(&*name, APART)]);
                    self.check(&mut lone, &Expected::of(Schemas::OPEN), place);
                    self.member_apart(&member, expected, place)?;
                }
            }
        }
        // The pins.
        checked.iter().try_for_each(|(name, value)| self.member(name, value))?;
        self.out.push(b'}');
        Ok(())
    }

    /// The members that are declared or that fit, with [`APART`] for a value that does not.
    fn outline(
        &mut self,
        json: Json,
        expected: &Expected,
        place: &Place,
    ) -> Result<Map<String, Value>, String> {
        let (mut outline, mut capacity) = (Map::new(), PIECE_BYTES);
        for member in json.members() {
            let (name, value) = (member.name(), member.value);
            if outline.contains_key(&*name) {
                return Err(place.fault(REPEATED));
            }
            let is_needed =
                STRUCTURAL_NAMES.contains(&&*name) || expected.declares(self.schemas, &name);
            if member.key.len() > capacity && !is_needed {
                capacity = 0;
                let schema = expected.only(self.schemas, Types::OBJECT);
                self.is_loose |= schema.is_some_and(|it| it.keywords.contains_key("maxProperties"));
                continue;
            }
            let is_scalar = !value.is_array() && !value.is_object();
            let parsed = if value.0.len() <= capacity || is_scalar && is_needed {
                capacity = capacity.saturating_sub(value.0.len());
                parse_piece(value).map_err(|why| place.member(&name).fault(why))?
            } else {
                APART.into()
            };
            capacity = capacity.saturating_sub(member.key.len());
            outline.insert(name.into_owned(), parsed);
        }
        Ok(outline)
    }

    fn member(&mut self, name: &str, value: &Value) -> Result<(), String> {
        self.separate();
        self.push(&name.into())?;
        self.out.push(b':');
        self.push(value)
    }

    fn member_apart(
        &mut self,
        member: &Member,
        expected: &Expected,
        place: &Place,
    ) -> Result<(), String> {
        let name = member.name();
        self.separate();
        self.out.extend_from_slice(member.key.as_bytes());
        self.out.push(b':');
        self.value(member.value, &expected.of_member(self.schemas, &name), &place.member(&name))
    }

    fn check(&mut self, value: &mut Value, expected: &Expected, place: &Place) {
        let piece = Piece {
            format: self.format,
            media_type: &self.media_type,
            schemas: &expected.ids,
            place: &place.path,
            position: place.at,
        };
        self.rules.check_piece(&piece, value);
    }

    fn separate(&mut self) {
        if !matches!(self.out.last(), Some(b'[' | b'{')) {
            self.out.push(b',');
        }
    }

    /// A piece grows if it names other files for its strings of base64.
    fn push(&mut self, value: &Value) -> Result<(), String> {
        serde_json::to_writer(&mut self.out, &Exact(value)).map_err(|error| error.to_string())?;
        let max = self.rules.max_bytes();
        if self.out.len() > max { Err(format!("the body is over {max} bytes")) } else { Ok(()) }
    }
}
