//! The portable profile: what every model API accepts, within a budget.
//!
//! A plan decides, breadth first, which schemas are opened, so that what is cut lies deepest.

use std::{borrow::Cow, collections::VecDeque};

use serde_json::{Map, Value, json};

use super::{Direction, Id, Schema, Schemas, Types, discriminator::show_tag, faithful::add_once};

const BUDGET_BYTES: usize = 16 * 1024;
const MAX_DEPTH: usize = 20;
/// The root and the schemas right under it, which are the arguments, are always opened. So are
/// the items of an argument that is a list.
const ALWAYS_OPEN: usize = 1;

/// The keywords that model APIs know.
const KEPT: [&str; 18] = [
    "format",
    "const",
    "default",
    "deprecated",
    "minimum",
    "maximum",
    "exclusiveMinimum",
    "exclusiveMaximum",
    "multipleOf",
    "minLength",
    "maxLength",
    "pattern",
    "minItems",
    "maxItems",
    "uniqueItems",
    "minProperties",
    "maxProperties",
    "enum",
];

/// How much prose a schema may keep. Words give way before fields do.
#[derive(Clone, Copy)]
struct Wording {
    argument: usize,
    nested: usize,
}

const WORDINGS: [Wording; 4] = [
    Wording { argument: 1900, nested: 1900 },
    Wording { argument: 600, nested: 240 },
    Wording { argument: 240, nested: 90 },
    Wording { argument: 60, nested: 40 },
];

type Object = Map<String, Value>;

impl Schemas {
    /// The schema in the portable profile.
    pub fn portable(&self, id: Id, direction: Direction) -> Object {
        let [full, shorter, short, shortest] = WORDINGS;
        let plan = |wording| Plan::new(self, id, direction, wording);
        let fits = |plan: &Plan| plan.bytes <= BUDGET_BYTES;
        let whole = [full, shorter].into_iter().map(plan).find(|plan| fits(plan) && !plan.ran_out);
        whole.or_else(|| Some(plan(short)).filter(fits)).unwrap_or_else(|| plan(shortest)).write(0)
    }
}

struct Plan<'a> {
    schemas: &'a Schemas,
    direction: Direction,
    wording: Wording,
    steps: Vec<Step<'a>>,
    bytes: usize,
    ran_out: bool,
}

struct Step<'a> {
    schema: &'a Schema,
    parent: Option<usize>,
    depth: usize,
    /// Where its children start in the plan, if it is opened.
    first_child: Option<usize>,
}

impl<'a> Plan<'a> {
    fn new(schemas: &'a Schemas, id: Id, direction: Direction, wording: Wording) -> Self {
        let root = Step { schema: schemas.merged(id), parent: None, depth: 0, first_child: None };
        let mut plan =
            Self { schemas, direction, wording, steps: vec![root], bytes: 0, ran_out: false };
        let mut queue = VecDeque::from([0]);
        while let Some(index) = queue.pop_front() {
            for child in plan.open(index) {
                // A list says nothing without its items, so it does not wait for the next level.
                match plan.steps.get(child) {
                    Some(step) if step.schema.items.is_some() => queue.push_front(child),
                    _ => queue.push_back(child),
                }
            }
        }
        plan
    }

    /// Opens a step if it is no cycle and fits, and gives its children.
    fn open(&mut self, index: usize) -> std::ops::Range<usize> {
        let first = self.steps.len();
        let Some(&Step { schema, parent, depth, .. }) = self.steps.get(index) else {
            return first..first;
        };
        if depth >= MAX_DEPTH || self.is_cycle(index) {
            return first..first;
        }
        let is_item =
            parent.and_then(|at| self.steps.get(at)).is_some_and(|p| p.schema.items.is_some());
        let is_argument = depth <= ALWAYS_OPEN + usize::from(is_item);
        let room = if is_argument { usize::MAX } else { BUDGET_BYTES.saturating_sub(self.bytes) };
        let mut bytes = 0;
        let mut children = Vec::new();
        for (name, child) in self.children(schema) {
            let child = self.schemas.merged(child);
            bytes += name.len() + weight(child, self.limit(depth + 1));
            if bytes > room {
                self.ran_out = true;
                return first..first;
            }
            children.push(Step {
                schema: child,
                parent: Some(index),
                depth: depth + 1,
                first_child: None,
            });
        }
        self.bytes += bytes;
        self.steps.extend(children);
        if let Some(step) = self.steps.get_mut(index) {
            step.first_child = Some(first);
        }
        first..self.steps.len()
    }

    fn is_cycle(&self, index: usize) -> bool {
        let mut line = std::iter::successors(self.steps.get(index), |s| self.steps.get(s.parent?));
        let Some(own) = line.next().map(|step| step.schema) else { return false };
        line.any(|above| {
            std::ptr::eq(above.schema, own)
                || (own.origin.is_some() && above.schema.origin == own.origin)
        })
    }

    fn shown(&self, schema: &'a Schema) -> impl Iterator<Item = (&'a String, Id)> + use<'a> {
        let (schemas, direction) = (self.schemas, self.direction);
        let properties = schema.properties.iter().map(|(name, id)| (name, *id));
        properties.filter(move |(_, id)| {
            let property = schemas.merged(*id);
            !property.is_hidden(direction) && !property.never
        })
    }

    /// The children that are written, in the order in which [`Self::opened`] takes them.
    fn children(&self, schema: &'a Schema) -> impl Iterator<Item = (&'a str, Id)> + use<'a> {
        let named = self.shown(schema).map(|(name, id)| (name.as_str(), id));
        named.chain(schema.children().skip(schema.properties.len()).map(|id| ("", id)))
    }

    fn limit(&self, depth: usize) -> usize {
        if depth <= ALWAYS_OPEN + 1 { self.wording.argument } else { self.wording.nested }
    }

    fn write(&self, index: usize) -> Object {
        let Some(step) = self.steps.get(index) else { return Object::new() };
        let schema = step.schema;
        let is_cut = step.first_child.is_none() && schema.children().next().is_some();
        let mut out = own_keywords(schema, self.limit(step.depth), is_cut);
        if let Some(first) = step.first_child {
            self.opened(schema, first, &mut out);
            let parent = step.parent.and_then(|at| self.steps.get(at)).map(|parent| parent.schema);
            let is_own_union = |parent: &&Schema| {
                parent.branches().any(|id| std::ptr::eq(self.schemas.merged(id), schema))
            };
            let is_tagged = |parent: &&Schema| parent.keywords.contains_key("discriminator");
            show_tag(
                parent.filter(is_tagged).filter(is_own_union).unwrap_or(schema),
                schema,
                &mut out,
            );
        }
        if schema.likely_types().has(Types::ARRAY) {
            out.entry("items").or_insert_with(|| json!({}));
        }
        out
    }

    fn opened(&self, schema: &'a Schema, first: usize, out: &mut Object) {
        let mut indices = first..;
        let mut next = || Value::Object(self.write(indices.next().unwrap_or(usize::MAX)));
        let mut put = |keyword: &str, value: Value| drop(out.insert(keyword.to_owned(), value));
        let properties: Object =
            self.shown(schema).map(|(name, _)| (name.clone(), next())).collect();
        let is_wanted =
            |n: &&String| properties.contains_key(*n) || !schema.properties.contains_key(*n);
        let required: Vec<_> = schema.required.iter().filter(is_wanted).cloned().collect();
        if !properties.is_empty() {
            put("properties", properties.into());
        }
        if !required.is_empty() {
            put("required", required.into());
        }
        if !schema.pattern_properties.is_empty() {
            let patterns = schema.pattern_properties.iter().map(|p| (p.pattern.clone(), next()));
            put("patternProperties", patterns.collect());
        }
        if let Some(id) = schema.additional {
            let (written, is_closed) = (next(), self.schemas.merged(id).never);
            // Closed to the letter, an object would refuse the properties of its own branches.
            if !is_closed || schema.unions.is_empty() {
                put("additionalProperties", if is_closed { false.into() } else { written });
            }
        }
        if !schema.prefix_items.is_empty() {
            put("prefixItems", schema.prefix_items.iter().map(|_| next()).collect());
        }
        if schema.items.is_some() {
            put("items", next());
        }
        let mut unions = schema.unions.iter().map(|union| {
            let mut branches = union.branches.iter().map(|_| next()).collect();
            if schema.nullable {
                add_once(Some(&mut branches), json!({ "type": "null" }));
            }
            branches
        });
        if let Some(branches) = unions.next() {
            put("anyOf", branches);
        }
        let others: Vec<_> = unions.map(|branches: Value| json!({ "anyOf": branches })).collect();
        if !others.is_empty() {
            put("allOf", others.into());
        }
    }
}

fn own_keywords(schema: &Schema, limit: usize, is_cut: bool) -> Object {
    let mut out = Object::new();
    out.extend(
        schema.likely_types().keyword(schema.nullable).map(|types| ("type".to_owned(), types)),
    );
    let text = schema.text("description").or(schema.text("title")).unwrap_or_default();
    let mut words = vec![shorten(text, limit).into_owned()];
    for (keyword, value) in &schema.keywords {
        match keyword.as_str() {
            "enum" if is_too_long(keyword, value, limit) => words.push(sample(schema.choices())),
            _ if is_too_long(keyword, value, limit) => {}
            // Some model APIs compile patterns with an engine that lacks these two forms.
            "pattern"
                if value.as_str().is_some_and(|p| {
                    p.contains(r"\p") || p.contains(r"\P") || p.contains("(?<")
                }) => {}
            "const" if schema.nullable => drop(out.insert("enum".to_owned(), json!([value]))),
            "examples" if is_short_example(value) => {
                drop(out.insert(keyword.clone(), value.clone()))
            }
            known if KEPT.contains(&known) => drop(out.insert(keyword.clone(), value.clone())),
            _ => {}
        }
    }
    if schema.nullable {
        add_once(out.get_mut("enum"), Value::Null);
    }
    if is_cut {
        let name = schema.name().map(|name| format!(" `{}`", shorten(&name, 200)));
        words.push(format!("(Schema{} is not shown here.)", name.unwrap_or_default()));
    }
    words.retain(|words| !words.is_empty());
    if !words.is_empty() {
        out.insert("description".to_owned(), shorten(&words.join(" "), 1999).into());
    }
    out
}

/// A long list of choices is worth more than a long description, but not more than the fields.
fn is_too_long(keyword: &str, value: &Value, limit: usize) -> bool {
    size(value) > limit.saturating_mul(if keyword == "enum" { 8 } else { 2 })
}

fn is_short_example(examples: &Value) -> bool {
    let is_plain = |example: &Value| !example.is_object() && !example.is_array();
    size(examples) <= 120 && examples.as_array().is_some_and(|all| all.iter().all(is_plain))
}

fn sample(choices: &[Value]) -> String {
    let first: Vec<_> = choices.iter().take(4).map(Value::to_string).collect();
    format!("One of {} values, such as {}.", choices.len(), shorten(&first.join(", "), 120))
}

/// About how many bytes a schema takes without its children, with its prose cut at `limit`.
pub(super) fn weight(schema: &Schema, limit: usize) -> usize {
    const FRAME: usize = 24;
    const CUT_NOTE: usize = 40;
    let keyword = |(keyword, value): (&String, &Value)| match keyword.as_str() {
        "description" | "title" => keyword.len() + 4 + size(value).min(limit),
        "examples" if limit != usize::MAX && !is_short_example(value) => 0,
        _ if is_too_long(keyword, value, limit) => 0,
        _ => keyword.len() + 4 + size(value),
    };
    let structure = if schema.children().next().is_some() { CUT_NOTE } else { 0 };
    FRAME + structure + schema.keywords.iter().map(keyword).sum::<usize>()
}

fn size(value: &Value) -> usize {
    match value {
        Value::String(text) => text.len() + 2,
        Value::Array(items) => items.iter().map(|item| size(item) + 1).sum(),
        Value::Object(members) => members.iter().map(|(key, v)| key.len() + 4 + size(v)).sum(),
        _ => 5,
    }
}

/// The text if it has at most `limit` bytes, or else its start up to a word's end, and `…`.
pub(crate) fn shorten(text: &str, limit: usize) -> Cow<'_, str> {
    let text = text.trim();
    if text.len() <= limit {
        return text.into();
    }
    let room = limit.saturating_sub('…'.len_utf8());
    let start = (0..=room).rev().find_map(|end| text.get(..end)).unwrap_or_default();
    let words = start.rsplit_once(char::is_whitespace).map(|(words, _)| words);
    format!("{}…", words.filter(|words| words.len() > room / 2).unwrap_or(start).trim_end()).into()
}
