//! Applies the branch of a union or a condition. `oneOf` counts as `anyOf`, since real ones overlap.

use indexmap::IndexSet;
use serde_json::Value;

use super::{Findings, Reading, Scope, Walk, assertions::not_a_choice, tags::UnknownTag};
use crate::{
    base::text::shorten,
    schema::{Id, Schema, node::Union, query::quote},
};

const MAX_FORMS_BYTES: usize = 600;
/// Formatting a finding takes as long as this many steps.
const STEPS_PER_FINDING: usize = 2;

struct Trial<'a> {
    branch: Id,
    findings: Findings,
    scope: Scope<'a>,
    reading: Reading,
    distance: Distance,
}

/// How far a value is from a branch. Lower is better, and earlier fields weigh more.
#[derive(Default, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Distance {
    fails: bool,
    is_other_kind: bool,
    /// A value that fits as it was given is never rewritten.
    needs_edits: bool,
    is_retyped: bool,
    mismatches: usize,
    undeclared: usize,
    problems: usize,
    edits: usize,
}

impl<'a> Walk<'a> {
    /// Applies the branch that fits `value` best.
    pub(super) fn choose(
        &mut self,
        owner: &Schema,
        union: &Union,
        value: &Value,
        scope: &mut Scope<'a>,
        out: &mut Findings,
    ) -> Reading {
        if self.budget.is_spent() {
            return None;
        }
        let narrowed = value.as_object().map(|members| self.candidates(owner, union, members));
        let candidates = match narrowed {
            Some(Ok(candidates)) => candidates,
            Some(Err(UnknownTag { field, given, known })) => {
                let reason = || not_a_choice(given, &known, self.budget);
                out.mismatch(self.level + 1, || (self.place_of(field), reason()));
                return None;
            }
            None => union.branches.clone(),
        };
        let mut trials = self.trials(&candidates, value, scope).into_iter();
        // A trial that was cut short would pass for a fit.
        let mut best = trials.next().filter(|_| !self.budget.is_spent())?;
        if best.distance.is_other_kind {
            out.mismatch(self.level, || {
                let forms = candidates.iter().map(|id| self.schemas.expectation(*id)).collect();
                let reason = format!("expected {}, got {}", joined(forms, " or "), quote(value));
                (self.place.clone(), reason)
            });
            return None;
        }
        let others: Vec<_> = trials.collect();
        if best.distance.fails {
            self.name_equal_branches(&others, &mut best);
        } else {
            // A field is declared if any branch that fits declares it.
            let fitting = others.into_iter().filter(|other| !other.distance.fails);
            best.scope.extend(fitting.flat_map(|other| other.scope.into_iter().skip(scope.len())));
        }
        *scope = best.scope;
        out.absorb(best.findings);
        best.reading
    }

    /// Tries the branches until one is perfect, and gives the trials, the best first.
    fn trials(&mut self, branches: &[Id], value: &Value, scope: &Scope<'a>) -> Vec<Trial<'a>> {
        let mut trials = Vec::new();
        for branch in branches {
            let trial = self.try_branch(*branch, value, scope);
            let is_perfect = trial.distance == Distance::default();
            trials.push(trial);
            if is_perfect || self.budget.is_spent() {
                break;
            }
        }
        trials.sort_by_key(|trial| trial.distance);
        trials
    }

    fn try_branch(&mut self, branch: Id, value: &Value, outer: &Scope<'a>) -> Trial<'a> {
        let (mut scope, mut findings) = (outer.clone(), Findings::default());
        let reading = self.apply_branch(branch, value, &mut scope, &mut findings);
        let members = reading.as_deref().unwrap_or(value).as_object();
        // The item of a list that was made out of the value is the value itself.
        let own_depth = self.level + usize::from(reading.as_deref().is_some_and(Value::is_array));
        self.budget.spend(STEPS_PER_FINDING * findings.message_count());
        let fails = !findings.problems.is_empty();
        let distance = Distance {
            fails,
            is_other_kind: findings.shallowest_mismatch.is_some_and(|depth| depth <= own_depth),
            needs_edits: !fails && findings.edit_count > 0,
            is_retyped: reading.is_some(),
            mismatches: findings.mismatches,
            undeclared: members.map_or(0, |members| self.undeclared_names(members, &scope).len()),
            problems: findings.problems.count,
            edits: findings.edit_count,
        };
        Trial { branch, findings, scope, reading, distance }
    }

    /// Where other branches are as close as the best, the message must not hide them.
    fn name_equal_branches(&self, others: &[Trial], best: &mut Trial) {
        let equals = others.iter().filter(|other| other.distance == best.distance);
        let Some(first) = best.findings.problems.kept.first_mut() else { return };
        let reason = |other: &Trial| match other.findings.problems.kept.first() {
            Some(problem) if problem.place == first.place => problem.reason.clone(),
            _ => format!("give {}", self.schemas.expectation(other.branch)),
        };
        let reasons: IndexSet<_> =
            equals.map(reason).filter(|reason| *reason != first.reason).collect();
        if !reasons.is_empty() {
            first.reason += &format!(" (or: {})", joined(reasons, "; or: "));
        }
    }

    pub(super) fn conditionals(
        &mut self,
        schema: &Schema,
        value: &Value,
        scope: &mut Scope<'a>,
        out: &mut Findings,
    ) {
        let consequence = schema.condition("if").and_then(|test| {
            schema.condition(if self.holds(test, value)? { "then" } else { "else" })
        });
        let dependent = schema.dependent.iter().filter(|(name, _)| value.get(name).is_some());
        for id in consequence.iter().chain(dependent.map(|(_, id)| id)).chain(&schema.residue) {
            self.apply_branch(*id, value, scope, out);
        }
    }

    /// Whether the value satisfies a schema as it stands, without any coercion, if that is known.
    fn holds(&mut self, id: Id, value: &Value) -> Option<bool> {
        let (mut trial, undecided) = (Findings::default(), self.undecided.get());
        // An `if` that asks for a field must not hold for a patch that lacks it.
        let is_partial = std::mem::take(&mut self.leniency.is_partial);
        self.apply_branch(id, value, &mut Scope::new(), &mut trial);
        self.leniency.is_partial = is_partial;
        self.budget.spend(trial.message_count());
        let holds = trial.problems.is_empty() && trial.edits.is_empty();
        (self.undecided.get() == undecided).then_some(holds)
    }
}

fn joined(texts: IndexSet<String>, between: &str) -> String {
    shorten(&texts.into_iter().collect::<Vec<_>>().join(between), MAX_FORMS_BYTES).into_owned()
}
