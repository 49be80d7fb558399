//! Finds the properties that hold only because they ask nothing, and warns of them.
//!
//! A warning is about one part of a claim. The whole is vacuous only if every part that it rests on
//! is: `P and Q` still says something if Q does.

use std::ptr;

use itertools::Itertools;
use rustc_hash::{FxHashMap, FxHashSet};

use super::Context;
use super::decide::{Decider, Evidence};
use super::parts::Parts;
use crate::budget::{Budget, Exhausted};
use crate::claim::{Claim, Form, Leaf, Member, Opaque, Property};
use crate::explain::{self, vacuity::Cause};
use crate::ir::{Language, LanguageId, Node, SystemId};
use crate::outcome::{Finding, Verdict};
use crate::source::Span;

/// The steps that looking for vacuity may take beyond a share of those that deciding took.
const STEPS: u64 = 1 << 16;

/// What deciding counts as having taken if that depends on threads, since a warning must not.
const ASSUMED_STEPS: u64 = 1 << 23;

/// The steps of those that go into finding a part that never moves.
const STALL_STEPS: u64 = 1 << 14;

/// Adds to the `finding` of a decided property whether it is vacuous, and the warnings.
pub(super) fn examine(decider: &Decider, property: &Property, finding: &mut Finding) {
    if finding.verdict != Verdict::Holds {
        return;
    }
    let (context, parts) = (decider.context, property.claim.parts());
    let leaves = parts.iter().filter_map(|&claim| match &claim.form {
        Form::Leaf(leaf) => Some((leaf, claim)),
        _ => None,
    });
    let says_so = |claim: &&Claim| decider.evidence(claim).is_some_and(Evidence::is_vacuous);
    let vacuous = parts.iter().copied().filter(says_so).map(ptr::from_ref).collect();
    let budget = &context.options.budget();
    let mut search =
        Search { context, budget, leaves: leaves.collect(), vacuous, causes: Vec::new() };
    let is_vacuous = |search: &Search| {
        let (vacuous, known) = (&search.vacuous, FxHashMap::default());
        Vacuity { decider, vacuous, known }.gives(&property.claim, Verdict::Holds)
    };
    // One automaton soon shows a trace unless it has none, but a composition is reduced first.
    let is_composed = search.leaves.iter().any(|leaf| search.composition(leaf.0).is_some());
    let spent = decider.budget.repeatable_steps().unwrap_or(ASSUMED_STEPS);
    let share = if is_composed { spent / 4 } else { 8 * spent };
    // Running out of steps only means that there is no warning.
    _ = budget.capped(STEPS + share, || {
        budget.capped(STALL_STEPS, || search.stalls())?;
        search.opacity()?;
        // One reason is enough, and those above say most.
        if search.causes.is_empty() || !is_vacuous(&search) {
            search.expectations(decider, property);
        }
        if search.causes.is_empty() || !is_vacuous(&search) {
            search.premises(property.span)?;
        }
        Ok(())
    });
    finding.is_vacuous = is_vacuous(&search);
    let causes = search.causes.into_iter().unique_by(|(span, _)| *span);
    finding.warnings.extend(causes.map(|(span, cause)| explain::vacuity::warning(span, cause)));
}

/// Carries vacuity up through the connectives.
struct Vacuity<'a> {
    decider: &'a Decider<'a>,
    vacuous: &'a FxHashSet<*const Claim>,
    /// The answers so far, since a named claim may be shared many times over.
    known: FxHashMap<(*const Claim, bool), bool>,
}

impl Vacuity<'_> {
    /// Whether `claim` has `verdict` through its vacuous parts alone.
    fn gives(&mut self, claim: &Claim, verdict: Verdict) -> bool {
        let key @ (address, holds) = (ptr::from_ref(claim), verdict == Verdict::Holds);
        if let Some(&known) = self.known.get(&key) {
            return known;
        }
        let answer = match &claim.form {
            _ if holds && self.vacuous.contains(&address) => true,
            Form::Leaf(_) => false,
            Form::Not(inner) => self.gives(inner, !verdict),
            Form::Otherwise(inner, _) | Form::WarnUnless(inner, _) | Form::Concealing(inner, _) => {
                self.gives(inner, verdict)
            }
            Form::Marked(marked) => self.gives(&marked.accepted, verdict),
            Form::All(members) | Form::Any(members) => {
                let (decider, needs_each) =
                    (self.decider, holds == matches!(claim.form, Form::All(_)));
                // An alternative that was never decided might have given the verdict in earnest.
                let counts =
                    |one: &&Member| needs_each || decider.verdict(&one.claim) != Some(!verdict);
                let mut members = members.iter().filter(counts).peekable();
                (needs_each || members.peek().is_some())
                    && members.all(|member| self.gives(&member.claim, verdict))
            }
        };
        self.known.insert(key, answer);
        answer
    }
}

struct Search<'a> {
    context: Context<'a>,
    budget: &'a Budget,
    leaves: Vec<(&'a Leaf, &'a Claim)>,
    /// The parts of the claim that were found to ask nothing.
    vacuous: FxHashSet<*const Claim>,
    causes: Vec<(Span, Cause)>,
}

impl Search<'_> {
    fn is_empty(&self, language: LanguageId) -> Result<bool, Exhausted> {
        self.context.planner.is_empty(&self.context.model.ir, language, self.budget)
    }

    /// The left side of `leaf`, and the composition behind it.
    fn composition(&self, leaf: &Leaf) -> Option<(LanguageId, SystemId)> {
        let (&Leaf::Inclusion(left, _) | &Leaf::Opaque(Opaque { smaller: left, .. })) = leaf else {
            return None;
        };
        let (ir, mut language) = (&self.context.model.ir, left);
        loop {
            let mut operands = ir[language].operands().into_iter();
            match operands.find(|&operand| ir.shape(operand).has_composite)? {
                Node::Language(inner) => language = inner,
                Node::System(system) => return Some((left, system)),
                _ => return None,
            }
        }
    }

    /// Compositions in which some part never takes a step.
    fn stalls(&mut self) -> Result<(), Exhausted> {
        let Context { model, planner, .. } = self.context;
        let mut known = FxHashMap::default();
        for &(leaf, claim) in &self.leaves {
            let Some((left, system)) = self.composition(leaf) else { continue };
            let stall = match known.get(&system) {
                Some(&stall) => stall,
                None => planner.stall(&model.ir, system, self.budget)?,
            };
            known.insert(system, stall);
            let Some(stall) = stall else { continue };
            // While other parts move, or other traces come in, the claim still speaks of those.
            let source = model.ir.sources(left).last();
            if stall.is_total && matches!(source, Some(&Language::Runs(own, _)) if own == system) {
                self.vacuous.insert(claim);
            }
            let parts = Parts::of(self.context, system, self.budget).all;
            let [part, blocker] =
                [stall.part, stall.blocker].map(|at| parts[at.index()].name.clone());
            let (event, is_total) = (model.events.name(stall.event).into_owned(), stall.is_total);
            self.causes.push((claim.span, Cause::Blocked { part, blocker, event, is_total }));
        }
        Ok(())
    }

    /// Secrets that never happen, and observers that see nothing.
    fn opacity(&mut self) -> Result<(), Exhausted> {
        for &(leaf, claim) in &self.leaves {
            if matches!(leaf, Leaf::Uncertain(own) if own.least < 2) {
                self.causes.push((claim.span, Cause::OneValue));
                self.vacuous.insert(claim);
            }
            let Leaf::Opaque(opaque) = leaf else { continue };
            if self.is_empty(opaque.secret)? {
                self.causes.push((claim.span, Cause::SecretNeverHappens));
            } else if self.is_empty(opaque.seen)? {
                self.causes.push((opaque.totality.span, Cause::NothingSeen));
            } else {
                continue;
            }
            self.vacuous.insert(claim);
        }
        Ok(())
    }

    /// A property that compares only empty languages, without saying so by a `{}`.
    fn premises(&mut self, span: Span) -> Result<(), Exhausted> {
        let ir = &self.context.model.ir;
        let is_nothing = |side| matches!(&ir[side], Language::Letters(set) if set.is_empty());
        let is_open = |leaf: &&(&Leaf, &Claim)| !self.vacuous.contains(&ptr::from_ref(leaf.1));
        let open = self.leaves.iter().filter(is_open).copied().collect_vec();
        if open.is_empty() && !self.leaves.is_empty() {
            return Ok(());
        }
        for (leaf, _) in &open {
            let is_vacuous = match **leaf {
                Leaf::Inclusion(left, right) => !is_nothing(right) && self.is_empty(left)?,
                Leaf::Equality(left, right) => {
                    // Under a `not` or an `or`, the two sides need not be equal.
                    !is_nothing(left)
                        && !is_nothing(right)
                        && self.is_empty(left)?
                        && self.is_empty(right)?
                }
                _ => false,
            };
            if !is_vacuous {
                return Ok(());
            }
        }
        self.vacuous.extend(open.iter().map(|leaf| ptr::from_ref(leaf.1)));
        let cause = match open[..] {
            [] => Cause::NoInstance,
            [(Leaf::Equality(..), _)] => Cause::BothEmpty,
            _ => Cause::EmptyPremise,
        };
        self.causes.push((span, cause));
        Ok(())
    }

    /// What `warn_unless` expects of the claims that `decider` has found to hold.
    fn expectations(&mut self, decider: &Decider, property: &Property) {
        let mut judge = Decider::new(self.context, self.budget);
        judge.shows_traces = false;
        for claim in property.claim.parts() {
            if let Form::WarnUnless(_, expected) = &claim.form
                && decider.verdict(claim) == Some(Verdict::Holds)
                && self.budget.remaining() > 0
                && judge.decide(expected) == Verdict::Violated
            {
                let sentence = explain::finding(&judge, expected).explanation;
                self.causes.push((claim.span, Cause::Unexpected(sentence)));
                // It asks nothing if it expects traces that there are not. A system that fails
                // some other expectation, such as being prefix-closed, is still put to the test.
                let lacks_traces = |part: &&Claim| {
                    matches!(&part.form, Form::Not(inner) if matches!(inner.form, Form::Leaf(Leaf::Empty(..))))
                        && judge.verdict(part) == Some(Verdict::Violated)
                };
                if expected.parts().iter().any(lacks_traces) {
                    self.vacuous.insert(claim);
                }
            }
        }
    }
}
