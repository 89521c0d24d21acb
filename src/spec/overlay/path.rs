//! Selects nodes by JSONPath (RFC 9535), within a limit on the work.
//!
//! The standard keeps duplicates, so each `..` or union multiplies the nodes of a path. An overlay
//! changes a node once, so here `serde_json_path` runs one segment at a time, and duplicates are
//! dropped in between.

use std::collections::{BTreeMap, HashSet};

use serde_json::Value;

use crate::spec::{limits::MAX_ADDRESS_BYTES, pointer};

/// The JSONPath parser recurses, and its time doubles with each filter inside a filter.
const MAX_PATH_NESTING: usize = 8;
/// What it counts as to keep a selected node.
const SELECTION_STEPS: usize = 8;

/// The selected nodes, by their pointers.
pub(super) type Selection<'a> = BTreeMap<String, &'a Value>;

#[derive(Debug)]
pub(super) struct JsonPath {
    segments: Vec<Segment>,
}

#[derive(Debug)]
struct Segment {
    is_descendant: bool,
    /// As a child segment: `.name` or `[…]`.
    written: String,
    selectors: serde_json_path::JsonPath,
    cost: Cost,
}

impl JsonPath {
    pub fn parse(written: &str) -> Result<Self, String> {
        let segments = split(written.trim())?;
        let parse = |path: &str| {
            serde_json_path::JsonPath::parse(path).map_err(|error| {
                format!(
                    "`{written}` is no JSONPath (RFC 9535): {error}; \
                     a key with `/` or `-` needs brackets, as in $.paths['/pets']"
                )
            })
        };
        parse(written.trim())?;
        let segment = |(text, syntax): (String, String)| {
            let is_descendant = text.starts_with("..");
            let child = text.trim_start_matches('.').trim_ascii_end();
            let written = format!("{}{child}", if child.starts_with('[') { "" } else { "." });
            let cost = Cost::of(syntax.trim_start_matches('.'));
            Ok(Segment { is_descendant, selectors: parse(&format!("${written}"))?, written, cost })
        };
        Ok(Self { segments: segments.into_iter().map(segment).collect::<Result<_, String>>()? })
    }

    pub fn select<'a>(&self, root: &'a Value, steps: &mut Steps) -> Result<Selection<'a>, String> {
        let mut selection = Selection::from([(String::new(), root)]);
        for segment in &self.segments {
            let starts = selection.values().map(|node| address(node)).collect();
            let mut walk = Walk { segment, root, starts, steps, found: Selection::new() };
            for (mut place, node) in selection {
                walk.visit(node, &mut place)?;
            }
            selection = walk.found;
        }
        Ok(selection)
    }
}

/// The text of each segment, with and without its string literals.
fn split(path: &str) -> Result<Vec<(String, String)>, String> {
    let mut segments: Vec<(String, String)> = Vec::new();
    let (mut depth, mut quote, mut is_escaped, mut previous) = (0_usize, None, false, '$');
    for character in path.chars() {
        let is_syntax = quote.is_none();
        if is_syntax && depth == 0 && matches!(character, '.' | '[') && previous != '.' {
            segments.push(Default::default());
        }
        match (quote, character) {
            (Some(_), _) if is_escaped => is_escaped = false,
            (Some(_), '\\') => is_escaped = true,
            (Some(open), _) => quote = quote.filter(|_| open != character),
            (None, '\'' | '"') => quote = Some(character),
            (None, '[' | '(') if depth == MAX_PATH_NESTING => {
                return Err(format!("its JSONPath nests more than {MAX_PATH_NESTING} brackets"));
            }
            (None, '[' | '(') => depth += 1,
            (None, ']' | ')') => depth = depth.saturating_sub(1),
            (None, _) => {}
        }
        if let Some((text, syntax)) = segments.last_mut() {
            text.push(character);
            syntax.extend(is_syntax.then_some(character));
        }
        previous = character;
    }
    Ok(segments)
}

fn address(node: &Value) -> usize {
    std::ptr::from_ref(node).addr()
}

/// One segment's pass over the nodes that the segments before it selected.
struct Walk<'a, 'w> {
    segment: &'w Segment,
    root: &'a Value,
    /// The addresses of those nodes. Each gets its own visit, so a descent stops at them.
    starts: HashSet<usize>,
    steps: &'w mut Steps,
    found: Selection<'a>,
}

impl<'a> Walk<'a, '_> {
    fn visit(&mut self, node: &'a Value, place: &mut String) -> Result<(), String> {
        self.select(node, place)?;
        if !self.segment.is_descendant {
            return Ok(());
        }
        self.steps.take(width(node))?;
        for (key, member) in node.as_object().into_iter().flatten() {
            self.descend(member, place, key)?;
        }
        for (index, item) in node.as_array().into_iter().flatten().enumerate() {
            self.descend(item, place, &index.to_string())?;
        }
        Ok(())
    }

    fn descend(&mut self, child: &'a Value, place: &mut String, key: &str) -> Result<(), String> {
        if width(child) == 0 || self.starts.contains(&address(child)) {
            return Ok(());
        }
        let length = place.len();
        pointer::push(place, key);
        self.visit(child, place)?;
        place.truncate(length);
        Ok(())
    }

    fn select(&mut self, node: &'a Value, place: &str) -> Result<(), String> {
        self.segment.cost.charge(node, self.root, self.steps)?;
        let found = if self.segment.cost.absolute == 0 {
            self.segment.selectors.query_located(node)
        } else {
            // The library takes the value that it is given for `$`, so it must start at the root.
            self.steps.take(PARSING_STEPS + place.len() + self.segment.written.len())?;
            let path = path_to(self.root, place) + &self.segment.written;
            serde_json_path::JsonPath::parse(&path)
                .map_err(|error| error.to_string())?
                .query_located(self.root)
        };
        for child in found {
            let Some(step) = child.location().last() else { continue };
            let place = match step.as_name() {
                Some(name) => pointer::child(place, name),
                None => format!("{place}/{}", step.as_index().unwrap_or_default()),
            };
            if place.len() > MAX_ADDRESS_BYTES {
                let limit = MAX_ADDRESS_BYTES;
                return Err(format!(
                    "a target's pointer is longer than the limit of {limit} bytes"
                ));
            }
            self.steps.take(SELECTION_STEPS + place.len() / 8)?;
            self.found.insert(place, child.node());
        }
        Ok(())
    }
}

/// The JSONPath of the node at a pointer.
fn path_to(root: &Value, place: &str) -> String {
    let (mut path, mut node) = ("$".to_owned(), root);
    for key in pointer::keys(place).into_iter().flatten() {
        let index = key.parse::<usize>().ok().filter(|_| node.is_array());
        let step = index.map_or_else(|| Value::from(key.as_ref()), Value::from);
        path += &format!("[{step}]");
        let child = index.map_or_else(|| node.get(key.as_ref()), |index| node.get(index));
        node = child.unwrap_or(&Value::Null);
    }
    path
}

/// What it counts as to parse a path, or to compile the pattern of `match` or `search`.
const PARSING_STEPS: usize = 256;

/// The work that an overlay may still do. A step is about one look at a node.
pub(super) struct Steps {
    limit: usize,
    taken: usize,
}

impl Steps {
    pub fn new(limit: usize) -> Self {
        Self { limit, taken: 0 }
    }

    pub fn take(&mut self, steps: usize) -> Result<(), String> {
        self.taken = self.taken.saturating_add(steps);
        if self.taken > self.limit {
            let limit = self.limit;
            return Err(format!(
                "it takes more than the limit of {limit} steps; narrow its target"
            ));
        }
        Ok(())
    }
}

/// An upper estimate of the work of a segment, since the library's own cannot be interrupted.
#[derive(Debug)]
struct Cost {
    /// The steps for each child, or for the node if its selectors only look children up.
    steps: usize,
    reads_each_child: bool,
    /// How many absolute queries its filters have.
    absolute: u32,
    /// If a filter has a query that can select many nodes: how often it may descend, and how much
    /// its unions may multiply.
    broad: Option<(u32, usize)>,
}

impl Cost {
    /// `syntax` is a child segment without its string literals.
    fn of(syntax: &str) -> Self {
        let count = |text: &str, sign: &str| text.matches(sign).count();
        let filters = syntax.split_once('?').map_or("", |(_, filters)| filters);
        let patterns = count(filters, "match(") + count(filters, "search(");
        let is_broad = ["..", "*", "?", ":"].iter().any(|sign| filters.contains(sign));
        let in_brackets = filters.split('[').skip(1).filter_map(|rest| rest.split(']').next());
        let unions =
            in_brackets.fold(1, |all: usize, list| all.saturating_mul(1 + count(list, ",")));
        Self {
            steps: 1 + count(syntax, ",") + count(filters, "@") + patterns * PARSING_STEPS,
            reads_each_child: syntax.contains(['*', '?', ':']),
            absolute: count(filters, "$") as u32,
            broad: (is_broad || unions > 1).then(|| (count(filters, "..") as u32, unions)),
        }
    }

    fn charge(&self, node: &Value, root: &Value, steps: &mut Steps) -> Result<(), String> {
        let looks = if self.reads_each_child { 1 + width(node) } else { 1 };
        let Some((descents, unions)) = self.broad else {
            return steps.take(looks.saturating_mul(self.steps));
        };
        // Each descent after the first meets a node once for each of its ancestors.
        let visits = |node| visits(node, 1, descents.saturating_sub(1));
        let from_root = if self.absolute > 0 { visits(root) } else { 1 };
        let factors = [from_root.saturating_pow(self.absolute), unions, self.steps];
        steps.take(factors.into_iter().fold(visits(node), usize::saturating_mul))
    }
}

pub(super) fn width(node: &Value) -> usize {
    node.as_array().map(Vec::len).or(node.as_object().map(|members| members.len())).unwrap_or(0)
}

/// The sum of `depth` to the `power` over a node and all that lies under it.
fn visits(node: &Value, depth: usize, power: u32) -> usize {
    let members = node.as_object().into_iter().flat_map(|members| members.values());
    let children = members.chain(node.as_array().into_iter().flatten());
    let below = children.map(|child| visits(child, depth + 1, power));
    below.fold(depth.saturating_pow(power), usize::saturating_add)
}
