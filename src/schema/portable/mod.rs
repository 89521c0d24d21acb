//! The portable profile: what every model API accepts, within a budget.
//!
//! A plan decides, breadth first, which schemas are opened, so that what is cut lies deepest.

mod keywords;

use std::{collections::VecDeque, ops::Range};

use serde_json::{Value, json};

use super::{Direction, Id, Schema, Schemas, Types, discriminator::show_tag, node::sum_within};
use crate::schema::written::{Object, add_once};

pub(super) use keywords::weight;

/// Descriptions are shortened before fields are dropped.
const PROSE_LIMITS: [ProseLimit; 4] = [
    ProseLimit { argument: 1900, nested: 1900 },
    ProseLimit { argument: 600, nested: 240 },
    ProseLimit { argument: 240, nested: 90 },
    ProseLimit { argument: 60, nested: 40 },
];

/// The schema in the portable profile. Below its top level it takes at most about `share` bytes.
pub(crate) fn portable(schemas: &Schemas, id: Id, direction: Direction, share: usize) -> Object {
    let [full, shorter, short, shortest] = PROSE_LIMITS;
    let plan = |prose| Plan::new(schemas, id, direction, prose, share);
    let whole = [full, shorter].into_iter().map(plan).find(|plan| plan.fits() && !plan.ran_out);
    let plan =
        whole.or_else(|| Some(plan(short)).filter(Plan::fits)).unwrap_or_else(|| plan(shortest));
    plan.steps.first().map(|root| write(&plan, root, root.schema)).unwrap_or_default()
}

fn write(plan: &Plan, step: &Step, parent: &Schema) -> Object {
    let schema = step.schema;
    let is_cut = step.children.is_none() && schema.children().next().is_some();
    let mut out = keywords::write(schema, plan.prose.at(step.depth), is_cut);
    if step.children.is_some() {
        write_children(plan, step, &mut out);
        let is_tagged = matches!(step.slot, Slot::Branch(_)) && parent.tag_property().is_some();
        show_tag(if is_tagged { parent } else { schema }, schema, &mut out);
    }
    if schema.likely_types().has(Types::ARRAY) {
        out.entry("items").or_insert_with(|| json!({}));
    }
    out
}

fn write_children(plan: &Plan, step: &Step, out: &mut Object) {
    let schema = step.schema;
    let (mut properties, mut patterns, mut tuple) = (Object::new(), Object::new(), Vec::new());
    let (mut additional, mut items) = (None, None);
    // The names that an unlisted pattern admits must not fall to `additionalProperties`.
    let mut is_open = false;
    let mut unions = vec![Vec::new(); schema.unions.len()];
    for child in plan.children(step) {
        let written = Value::Object(write(plan, child, schema));
        match child.slot {
            Slot::Property(name) => drop(properties.insert(name.to_owned(), written)),
            Slot::Pattern(pattern) if keywords::is_unportable(pattern) => is_open = true,
            Slot::Pattern(pattern) => drop(patterns.insert(pattern.to_owned(), written)),
            // Google's SDK crashes on a schema that is `false`.
            Slot::Additional if child.schema.never => {}
            Slot::Additional => additional = Some(written),
            Slot::Tuple => tuple.push(written),
            Slot::Items => items = Some(written),
            Slot::Branch(at) => {
                if let Some(branches) = unions.get_mut(at) {
                    branches.push(written);
                }
            }
            Slot::Root => {}
        }
    }
    let is_shown = |n: &&String| properties.contains_key(*n) || !schema.properties.contains_key(*n);
    let required: Vec<_> = schema.required.iter().filter(is_shown).cloned().collect();
    let mut unions = unions.into_iter().map(|branches| {
        let mut branches = Value::Array(branches);
        if schema.nullable {
            add_once(Some(&mut branches), json!({ "type": "null" }));
        }
        branches
    });
    let first_union = unions.next();
    let other_unions: Vec<_> = unions.map(|branches| json!({ "anyOf": branches })).collect();
    let members = [
        ("properties", (!properties.is_empty()).then(|| properties.into())),
        ("required", (!required.is_empty()).then(|| required.into())),
        ("patternProperties", (!patterns.is_empty()).then(|| patterns.into())),
        ("additionalProperties", additional.filter(|_| !is_open)),
        ("prefixItems", (!tuple.is_empty()).then(|| tuple.into())),
        ("items", items),
        ("anyOf", first_union),
        ("allOf", (!other_unions.is_empty()).then(|| other_unions.into())),
    ];
    for (keyword, value) in members {
        out.extend(value.map(|value| (keyword.to_owned(), value)));
    }
}

const BUDGET_BYTES: usize = 16 * 1024;
/// A tool is of no use without its arguments and their own fields, so they get more space.
const ARGUMENT_BYTES: usize = 128 * 1024;
const ARGUMENT_DEPTH: usize = 1;
const MAX_DEPTH: usize = 20;

/// How many bytes of prose a schema may keep.
#[derive(Clone, Copy)]
struct ProseLimit {
    /// For the arguments and their own fields.
    argument: usize,
    nested: usize,
}

impl ProseLimit {
    fn at(self, depth: usize) -> usize {
        if depth <= ARGUMENT_DEPTH + 1 { self.argument } else { self.nested }
    }
}

struct Plan<'a> {
    schemas: &'a Schemas,
    direction: Direction,
    prose: ProseLimit,
    /// The root first.
    steps: Vec<Step<'a>>,
    bytes: usize,
    /// This schema's part of the limit on a whole listing.
    share: usize,
    /// What `bytes` leaves out: required names, hidden fields, and schemas that did not fit.
    work: usize,
    /// Whether a schema was cut for lack of space.
    ran_out: bool,
}

struct Step<'a> {
    schema: &'a Schema,
    slot: Slot<'a>,
    depth: usize,
    /// Their positions in the plan, if it is opened.
    children: Option<Range<usize>>,
    parent: Option<usize>,
}

/// Where a schema stands in its parent.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Slot<'a> {
    Root,
    Property(&'a str),
    Pattern(&'a str),
    Additional,
    Tuple,
    Items,
    /// In the parent's union of this index.
    Branch(usize),
}

impl<'a> Plan<'a> {
    fn new(
        schemas: &'a Schemas,
        id: Id,
        direction: Direction,
        prose: ProseLimit,
        share: usize,
    ) -> Self {
        let schema = schemas.merged(id);
        let root = Step { schema, slot: Slot::Root, depth: 0, children: None, parent: None };
        let mut plan = Self {
            schemas,
            direction,
            prose,
            steps: vec![root],
            bytes: 0,
            share,
            work: 0,
            ran_out: false,
        };
        let mut queue = VecDeque::from([0]);
        while let Some(index) = queue.pop_front() {
            for child in plan.open(index).unwrap_or_default() {
                // A list says nothing without its items, so it does not wait for the next level.
                match plan.steps.get(child) {
                    Some(step) if step.schema.items.is_some() => queue.push_front(child),
                    _ => queue.push_back(child),
                }
            }
        }
        plan
    }

    fn fits(&self) -> bool {
        self.bytes <= BUDGET_BYTES
    }

    fn children(&self, step: &Step) -> &[Step<'a>] {
        step.children.clone().and_then(|range| self.steps.get(range)).unwrap_or_default()
    }

    /// Opens a step if it is no cycle and fits, and gives its children.
    fn open(&mut self, index: usize) -> Option<Range<usize>> {
        let &Step { schema, slot, depth, .. } = self.steps.get(index)?;
        if depth >= MAX_DEPTH || self.is_cycle(index) {
            return None;
        }
        let is_argument = depth <= ARGUMENT_DEPTH + usize::from(slot == Slot::Items);
        let ceiling = match depth {
            0 => usize::MAX,
            _ if is_argument => ARGUMENT_BYTES.min(self.share),
            _ => BUDGET_BYTES.min(self.share),
        };
        let most_work = if depth == 0 { usize::MAX } else { self.share };
        let (mut bytes, mut children, parent) = (self.bytes, Vec::new(), Some(index));
        for (slot, id) in slots(schema) {
            self.work += if let Slot::Pattern(pattern) = slot { pattern.len() + 1 } else { 1 };
            if self.work > most_work {
                self.ran_out = true;
                return None;
            }
            let child = self.schemas.merged(id);
            if let Slot::Property(name) = slot {
                if child.never || child.is_hidden(self.direction) {
                    continue;
                }
                bytes += name.len();
            }
            bytes += weight(child, self.prose.at(depth + 1));
            if bytes > ceiling {
                self.ran_out = true;
                return None;
            }
            children.push(Step { schema: child, slot, depth: depth + 1, children: None, parent });
        }
        self.work += sum_within(
            schema.required.iter().map(|name| name.len() + 3),
            most_work.saturating_sub(self.work),
        );
        if self.work > most_work && !schema.required.is_empty() {
            self.ran_out = true;
            return None;
        }
        let range = self.steps.len()..self.steps.len() + children.len();
        self.bytes = bytes;
        self.steps.extend(children);
        self.steps.get_mut(index)?.children = Some(range.clone());
        Some(range)
    }

    fn is_cycle(&self, index: usize) -> bool {
        let mut line = std::iter::successors(self.steps.get(index), |s| self.steps.get(s.parent?));
        let Some(own) = line.next().map(|step| step.schema) else { return false };
        line.any(|above| {
            std::ptr::eq(above.schema, own)
                || (own.origin.is_some() && above.schema.origin == own.origin)
        })
    }
}

fn slots(schema: &Schema) -> impl Iterator<Item = (Slot<'_>, Id)> {
    let unions = schema.unions.iter().enumerate();
    let branches =
        unions.flat_map(|(at, it)| it.branches.iter().map(move |id| (Slot::Branch(at), *id)));
    (schema.properties.iter().map(|(name, id)| (Slot::Property(name), *id)))
        .chain(schema.pattern_properties.iter().map(|p| (Slot::Pattern(&p.pattern), p.value)))
        .chain(schema.additional.map(|id| (Slot::Additional, id)))
        .chain(schema.prefix_items.iter().map(|id| (Slot::Tuple, *id)))
        .chain(schema.items.map(|id| (Slot::Items, id)))
        .chain(branches)
}
