//! Counts the work of an overlay against its limit.

use serde_json::Value;

/// What it counts as to parse a path, or to compile the pattern of `match` or `search`.
pub(super) const PARSING_STEPS: usize = 256;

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
pub(super) struct Cost {
    /// The steps for each child, or for the node if its selectors only look children up.
    steps: usize,
    reads_each_child: bool,
    /// How many absolute queries its filters have.
    pub absolute: u32,
    /// If a filter has a query that can select many nodes: how often it may descend, and how much
    /// its unions may multiply.
    broad: Option<(u32, usize)>,
}

impl Cost {
    /// `syntax` is a child segment without its string literals.
    pub fn of(syntax: &str) -> Self {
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

    pub fn charge(&self, node: &Value, root: &Value, steps: &mut Steps) -> Result<(), String> {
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
