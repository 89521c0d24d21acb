//! The groups in which operations are browsed: tags, or without tags a leading path segment.

use std::cmp::Reverse;

use indexmap::IndexMap;

use crate::{
    CallError,
    base::text::{shorten, unknown},
    catalog::ExtractedOperation,
    engine::{OpenApiHandler, Service},
};

/// Past this many, tags such as `users.message` and `users.event` are shown as one, `users`.
const MAX_UNFOLDED: usize = 200;
/// The group of a path that names nothing, such as `/` or `/{id}`.
const OTHER: &str = "other";

/// Each group has the positions of its operations, in order.
type Members<'a> = IndexMap<&'a str, Vec<usize>>;

pub(super) struct Groups<'a>(Members<'a>);

impl<'a> Groups<'a> {
    pub fn of(handler: &'a OpenApiHandler) -> Self {
        Self::of_apis(handler, handler.services())
    }

    pub fn of_apis(
        handler: &'a OpenApiHandler,
        apis: impl IntoIterator<Item = &'a Service>,
    ) -> Self {
        let mut groups = Members::new();
        let mut positions = 0..;
        for api in apis {
            let operations: Vec<_> = handler.operations_of(api).collect();
            let shared = shared_segments(&operations);
            for (operation, position) in operations.into_iter().zip(&mut positions) {
                let mut tags = tags(operation).peekable();
                let is_untagged = tags.peek().is_none();
                let segment = is_untagged.then(|| segments(operation).nth(shared).unwrap_or(OTHER));
                for name in tags.chain(segment) {
                    let members = groups.entry(name).or_default();
                    members.extend((members.last() != Some(&position)).then_some(position));
                }
            }
        }
        Self(groups)
    }

    /// Each group and its size, the largest first.
    pub fn sizes(&self) -> Vec<(&'a str, usize)> {
        if self.0.len() > MAX_UNFOLDED { sizes(&self.folded()) } else { sizes(&self.0) }
    }

    /// The groups that `name` stands for, such as `users.message` for `users`.
    pub fn within(&self, name: &str) -> Vec<(&'a str, usize)> {
        let is_part = |part: &str| part != name && stem(part).eq_ignore_ascii_case(name);
        sizes(&self.0).into_iter().filter(|(part, _)| is_part(part)).collect()
    }

    /// The positions of a group's operations, in order, or an error that gives the nearest group.
    pub fn members(&self, name: &str) -> Result<Vec<usize>, CallError> {
        let (whole, folded) = (&self.0, &self.folded());
        let choices = if whole.len() > MAX_UNFOLDED { [folded, whole] } else { [whole, folded] };
        let lower = name.to_lowercase();
        let in_any_case = || choices.into_iter().flatten().find(|it| it.0.to_lowercase() == lower);
        let found = choices.iter().find_map(|groups| groups.get(name));
        found.or_else(|| Some(in_any_case()?.1)).cloned().ok_or_else(|| {
            let known: Vec<_> = self.sizes().into_iter().map(|(name, _)| name).collect();
            let reason = unknown(&format!("group `{}`", shorten(name, 80)), name, &known);
            CallError::invalid("tag", reason)
        })
    }

    fn folded(&self) -> Members<'a> {
        let mut folded = Members::new();
        for (name, members) in &self.0 {
            folded.entry(stem(name)).or_default().extend(members);
        }
        for members in folded.values_mut() {
            members.sort_unstable();
            members.dedup();
        }
        folded
    }
}

fn sizes<'a>(groups: &Members<'a>) -> Vec<(&'a str, usize)> {
    let mut sizes: Vec<_> = groups.iter().map(|(name, members)| (*name, members.len())).collect();
    sizes.sort_by_key(|&(_, size)| Reverse(size));
    sizes
}

fn stem(name: &str) -> &str {
    name.split('.').find(|part| !part.is_empty()).unwrap_or(name)
}

fn tags(operation: &ExtractedOperation) -> impl Iterator<Item = &str> {
    operation.tags().iter().map(|tag| tag.trim()).filter(|tag| !tag.is_empty())
}

/// The segments of the path that name something: no placeholder, version or file extension.
fn segments(operation: &ExtractedOperation) -> impl Iterator<Item = &str> {
    let is_version =
        |word: &str| word.trim_start_matches('v').starts_with(|c: char| c.is_ascii_digit());
    let path = operation.path.split(['?', '#']).next().unwrap_or_default();
    let names = path.split('/').filter_map(|segment| segment.split(['{', ':', '.']).next());
    names.filter(move |name| !name.is_empty() && *name != "api" && !is_version(name))
}

/// The number of leading segments that all untagged paths share, such as `/rest/admin`.
fn shared_segments(operations: &[&ExtractedOperation]) -> usize {
    let mut untagged =
        operations.iter().copied().filter(|operation| tags(operation).next().is_none());
    let first: Vec<_> = untagged.next().into_iter().flat_map(segments).collect();
    let shared = |operation| {
        let leading = segments(operation).count().saturating_sub(1);
        segments(operation).take(leading).zip(&first).take_while(|(a, b)| a == *b).count()
    };
    untagged.map(shared).min().unwrap_or(0).min(first.len().saturating_sub(1))
}
