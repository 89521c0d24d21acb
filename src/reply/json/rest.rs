//! Works out the `_fields` that get what a cut left out.
//!
//! A gap is a place in what the call's own `_fields` selected. The next call starts from the reply
//! again, so each position is traced back to it, and the call's paths are narrowed to what is left.

use std::ops::Range;

use indexmap::IndexSet;

use super::{
    Json, MAX_DEPTH,
    cut::Gap,
    fields::Selection,
    level::{Child, Cursor, Kept, Level},
    path::{Slice, Step},
    paths::check_limits,
    tree::PathTree,
};

/// A reply, and what the call selected of it.
pub(in crate::reply) struct Source<'a> {
    root: Json<'a>,
    tree: Option<PathTree<'a>>,
    /// Past this, a rest is one path to whole values, in place of the call's many paths.
    max_bytes: usize,
    /// Whether `root` has lost members, so that the others may stand elsewhere in the reply.
    is_brief: bool,
}

/// Where something was left out, and how to get it.
pub(in crate::reply) struct Rest {
    /// The path of the value in the reply. It is empty for the reply itself.
    pub path: String,
    /// Empty if `_fields` cannot reach it.
    pub fields: Vec<String>,
}

/// A value of the reply, and the paths that select from it. With none, it was selected whole.
struct Place<'a> {
    value: Json<'a>,
    wanted: Vec<Cursor>,
    depth: usize,
    path: String,
}

impl<'a> Source<'a> {
    pub fn new(
        root: Json<'a>,
        selection: Option<&'a Selection>,
        max_bytes: usize,
        is_brief: bool,
    ) -> Self {
        Self { root, tree: selection.map(Selection::tree), max_bytes, is_brief }
    }

    /// The name of the outer member that holds `gap`, if that was kept though no path asks for it.
    pub fn unasked(&self, gap: &Gap<'a>) -> Option<String> {
        let (start, name) = (self.start(), gap.route.first()?.member()?.name());
        let (_, level) = self.level(&start)?;
        let child =
            Child::all(self.root).find(|it| it.member().is_some_and(|it| it.name() == name))?;
        (level.visit(child, &mut Vec::new()) == Kept::Unasked).then(|| name.into_owned())
    }

    pub fn rest(&self, gap: &Gap<'a>) -> Rest {
        self.part(&gap.route, gap.kept..Slice::OPEN)
    }

    /// A few ranges that hold all of `gaps`. None holds `earlier`, which comes before them, so each
    /// is less than what the call asked for.
    pub fn around(&self, gaps: &[&Gap<'a>], earlier: &Gap) -> Vec<Rest> {
        let mut ranges: Vec<(&[Child], Range<usize>)> = Vec::new();
        for gap in gaps {
            let pairs = gap.route.iter().zip(&earlier.route);
            let shared = pairs.take_while(|(a, b)| a.position == b.position).count();
            let (route, below) = gap.route.split_at(shared);
            let own =
                below.first().map_or(gap.kept..Slice::OPEN, |it| it.position..it.position + 1);
            match ranges.last_mut() {
                Some((last, range)) if last.len() == shared => range.end = own.end,
                _ => ranges.push((route, own)),
            }
        }
        ranges.into_iter().map(|(route, range)| self.part(route, range)).collect()
    }

    /// The `range` of the selection's value at `route`.
    fn part(&self, route: &[Child<'a>], range: Range<usize>) -> Rest {
        let mut place = self.start();
        for child in route {
            if self.is_brief && child.key.is_some() && !child.step().starts_with('.') {
                return place.whole(&route[place.depth..]);
            }
            place = self.enter(place, *child);
        }
        if self.is_brief && place.value.is_object() {
            return place.whole(&[]);
        }
        let (whole, narrowed) = match self.level(&place) {
            Some((_, level)) if place.value.written().is_some() => {
                let selected = level.characters().unwrap_or(0..Slice::OPEN);
                (place.path_to(selected.start + range.start..selected.end), Vec::new())
            }
            Some((tree, level)) => narrow(tree, &level, &place, range),
            None => (place.path_to(range), Vec::new()),
        };
        let is_short = narrowed.iter().map(String::len).sum::<usize>() <= self.max_bytes;
        let choices = [narrowed, vec![whole]].into_iter().skip(usize::from(!is_short));
        let fields = choices
            .map(|paths| paths.iter().map(|path| without_dot(path)).collect::<Vec<_>>())
            .find(|paths| paths.iter().any(|it| !it.is_empty()) && check_limits(paths).is_ok())
            .filter(|_| place.depth < MAX_DEPTH);
        Rest { path: without_dot(&place.path), fields: fields.unwrap_or_default() }
    }

    fn start(&self) -> Place<'a> {
        let wanted = self.tree.iter().map(|_| Cursor::ROOT).collect();
        Place { value: self.root, wanted, depth: 0, path: String::new() }
    }

    fn level<'p>(&'p self, place: &'p Place) -> Option<(&'p PathTree<'p>, Level<'p>)> {
        let tree = self.tree.as_ref().filter(|_| !place.wanted.is_empty())?;
        Some((tree, Level::new(tree, &place.wanted, place.value, place.depth)))
    }

    /// The place in the reply of a child in the selection.
    fn enter(&self, place: Place<'a>, selected: Child<'a>) -> Place<'a> {
        let mut wanted = Vec::new();
        let found = self.level(&place).and_then(|(_, level)| {
            let all = Child::all(place.value).map(|it| (it, level.visit(it, &mut wanted)));
            all.filter(|(_, kept)| *kept != Kept::Nothing).nth(selected.position)
        });
        let (child, kept) = found.unwrap_or((selected, Kept::Whole));
        if kept != Kept::Part {
            wanted.clear();
        }
        let path = place.path + &child.step();
        Place { value: child.value, wanted, depth: place.depth + 1, path }
    }
}

impl Place<'_> {
    /// All of this object, as the rest of what lies `below` it.
    fn whole(&self, below: &[Child]) -> Rest {
        let step = |child: &Child| match child.member() {
            Some(member) => Step::Name(&member.name()).to_string(),
            None => child.step(),
        };
        let path = self.path.clone() + &below.iter().map(step).collect::<String>();
        let all = if self.path.is_empty() { "*".to_owned() } else { without_dot(&self.path) };
        Rest { path: without_dot(&path), fields: vec![all] }
    }

    fn path_to(&self, range: Range<usize>) -> String {
        let step = match self.value {
            value if value.is_object() => Step::Members(range.into()),
            value if value.is_array() || value.written().is_some() => Step::Items(range.into()),
            _ => return self.path.clone(),
        };
        format!("{}{step}", self.path)
    }
}

/// The path to the children that stand at `selected` in the selection, and the call's own paths
/// kept to those children.
fn narrow(
    tree: &PathTree,
    level: &Level,
    place: &Place,
    selected: Range<usize>,
) -> (String, Vec<String>) {
    let (mut paths, mut onward) = (IndexSet::new(), Vec::new());
    let all = Child::all(place.value).map(|child| (child, level.visit(child, &mut onward)));
    let left = all.filter(|(_, kept)| *kept != Kept::Nothing).enumerate().skip(selected.start);
    let mut range = Slice::OPEN..Slice::OPEN;
    for (position, (child, kept)) in left {
        if position == selected.end {
            range.end = child.position;
            break;
        }
        range.start = range.start.min(child.position);
        let Some(member) = child.member() else {
            if selected.end == Slice::OPEN {
                break;
            }
            continue;
        };
        let path = || place.path.clone() + &child.step();
        paths.extend((kept == Kept::Unasked).then(path));
        paths.extend(level.named(&member.name()).flat_map(|node| tree.paths_from(node, path())));
    }
    for (span, node) in &level.spans {
        let both = span.start.max(range.start)..span.end.min(range.end);
        if !both.is_empty() {
            paths.extend(tree.paths_from(*node, place.path_to(both)));
        }
    }
    let whole = place.path_to(range);
    for (step, node) in level.passing.iter().flat_map(|it| it.member_steps(tree)) {
        paths.extend(tree.paths_from(node, format!("{whole}{step}")));
    }
    (whole, paths.into_iter().collect())
}

fn without_dot(path: &str) -> String {
    path.strip_prefix('.').unwrap_or(path).to_owned()
}
