//! The choice of a union's branch. `oneOf` counts as `anyOf`, since real branches overlap.

use serde_json::Value;

use super::{Findings, Scope, Walk};
use crate::schema::{Id, explain::quote, node::Union, shorten};

struct Trial<'a> {
    branch: Id,
    findings: Findings,
    scope: Scope<'a>,
    reading: Option<Value>,
    /// Lower is better.
    distance: Distance,
}

#[derive(Default, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Distance {
    fails: bool,
    is_other_kind: bool,
    is_retyped: bool,
    /// Wrong constants in its fields, which is how a discriminator shows.
    mismatches: usize,
    strangers: usize,
    problems: usize,
    edits: usize,
}

impl<'a> Walk<'a> {
    /// Applies the branch that fits `value` best, and gives the value's new reading if it has one.
    pub(super) fn choose(
        &mut self,
        union: &Union,
        value: &Value,
        scope: &mut Scope<'a>,
        out: &mut Findings,
    ) -> Option<Value> {
        let mut trials = Vec::new();
        for branch in &union.branches {
            let trial = self.attempt(*branch, value, scope);
            let is_perfect = trial.distance == Distance::default();
            trials.push(trial);
            if is_perfect {
                break;
            }
        }
        trials.sort_by_key(|trial| trial.distance);
        let mut trials = trials.into_iter();
        let mut best = trials.next()?;
        if best.distance.is_other_kind {
            let reason =
                format!("expected {}, got {}", self.forms(union.branches.iter()), quote(value));
            out.mismatch(self.place(None), reason);
            return None;
        }
        let others: Vec<_> =
            trials.filter(|trial| trial.distance.fails == best.distance.fails).collect();
        if best.distance.fails {
            self.mention(&others, &mut best);
        } else {
            // A field is declared if any branch that fits declares it.
            best.scope.extend(
                others.into_iter().flat_map(|other| other.scope.into_iter().skip(scope.len())),
            );
        }
        *scope = best.scope;
        out.absorb(best.findings);
        best.reading
    }

    fn attempt(&mut self, branch: Id, value: &Value, outer: &Scope<'a>) -> Trial<'a> {
        let (mut scope, mut findings) = (outer.clone(), Findings::default());
        let reading = self.apply(branch, value, &mut scope, &mut findings);
        let members = reading.as_ref().unwrap_or(value).as_object();
        let is_wrapped =
            reading.as_ref().is_some_and(Value::is_array) && !findings.mismatches.is_empty();
        let distance = Distance {
            fails: !findings.problems.is_empty(),
            is_other_kind: !findings.mismatches.is_empty()
                && (is_wrapped || findings.mismatches.contains(&self.place(None))),
            is_retyped: reading.is_some(),
            mismatches: findings.mismatches.len(),
            strangers: members.map_or(0, |members| self.strangers(members, &scope).len()),
            problems: findings.problems.len(),
            edits: findings.edit_count(),
        };
        Trial { branch, findings, scope, reading, distance }
    }

    /// Where other branches are as close as the best, the message must not hide them.
    fn mention(&self, others: &[Trial], best: &mut Trial) {
        let rivals: Vec<_> =
            others.iter().filter(|other| other.distance == best.distance).collect();
        let Some(first) = best.findings.problems.first_mut() else { return };
        let mut reasons: Vec<String> = Vec::new();
        for rival in rivals {
            let reason = match rival.findings.problems.first() {
                Some(problem) if problem.place == first.place => problem.reason.clone(),
                _ => format!("give {}", self.schemas.expectation(rival.branch)),
            };
            if reason != first.reason && !reasons.contains(&reason) {
                reasons.push(reason);
            }
        }
        if !reasons.is_empty() {
            first.reason += &format!(" (or: {})", shorten(&reasons.join("; or: "), 600));
        }
    }

    fn forms<'i>(&self, branches: impl Iterator<Item = &'i Id>) -> String {
        let forms: indexmap::IndexSet<_> =
            branches.map(|id| self.schemas.expectation(*id)).collect();
        shorten(&forms.into_iter().collect::<Vec<_>>().join(" or "), 600).into_owned()
    }
}
