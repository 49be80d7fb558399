//! What must be true before a verdict means anything: `requires` clauses, that observers are total,
//! that transducers which are compared are functions, and that a workflow's guards leak nothing.

use std::time::Duration;

use rustc_hash::FxHashSet;

use super::decide::Decider;
use super::parts::Parts;
use super::{Context, Options, automaton};
use crate::automata::Nfa;
use crate::automaton::Automaton;
use crate::budget::{Budget, Exhausted, StepLimit};
use crate::claim::{self, Claim, Leaf, Property, Totality};
use crate::diagnostic::Diagnostic;
use crate::explain::workflow::Names;
use crate::explain::{self, errors, faults, stats, unknown};
use crate::ir::{Ir, LanguageId, SystemId};
use crate::lower::{Backend, ClauseVerdict};
use crate::outcome::{Finding, Verdict, duration};
use crate::plan::{Answer, Expansion, FaultyRun, Planner, Undecided};
use crate::source::Sources;
use crate::workflow;

/// What came of a property's obligations, none of which is unmet.
#[derive(Debug, Default)]
pub(super) struct Obligations {
    /// The property's finding, if one could not be decided.
    pub undecided: Option<Finding>,
    /// The time that they took, which counts as the property's.
    pub time: Duration,
    pub stats: Vec<String>,
}

/// Answers the questions of lowering.
pub(super) struct Requirements<'a> {
    pub sources: &'a Sources,
    pub planner: &'a Planner,
    pub options: &'a Options,
    /// The most steps for one question.
    pub cap: u64,
}

impl Requirements<'_> {
    fn context<'a>(&'a self, model: &'a claim::Model) -> Context<'a> {
        let Self { sources, planner, options, .. } = *self;
        Context { sources, model, planner, options }
    }

    fn budget(&self) -> Budget {
        self.options.budget().fork(&StepLimit::new(self.cap))
    }
}

impl Backend for Requirements<'_> {
    fn planner(&self) -> (&Planner, Budget) {
        (self.planner, self.budget())
    }

    fn fault(
        &self,
        model: &claim::Model,
        language: LanguageId,
    ) -> Result<Option<Diagnostic>, Exhausted> {
        let run = self.planner.fault(&model.ir, &[language.into()], &self.budget())?;
        Ok(run.map(|run| faults::error(self.context(model), &run)))
    }

    fn unfold(&self, ir: &Ir, system: SystemId) -> Result<Result<Nfa, FaultyRun>, Exhausted> {
        let budget = &self.budget();
        match self.planner.fault(ir, &[system.into()], budget)? {
            Some(run) => Ok(Err(run)),
            None => Ok(Ok(self.planner.expand(ir, system, budget)?.nfa)),
        }
    }

    fn expand(
        &self,
        model: &claim::Model,
        system: SystemId,
    ) -> Result<(Expansion, Automaton), Exhausted> {
        let budget = &self.budget();
        let whole = self.planner.expand(&model.ir, system, budget)?;
        let parts = Parts::of(self.context(model), system, budget);
        automaton::named(&parts, &whole.tuples, budget).map(|names| (whole, names))
    }

    fn decide(&self, model: &claim::Model, claim: &Claim) -> ClauseVerdict {
        let (context, budget) = (self.context(model), self.budget());
        match meet(context, claim, &budget) {
            Ok(None) => {}
            Ok(Some((why, _))) => return ClauseVerdict::Undecided(why),
            Err(error) => return ClauseVerdict::Unmet(error),
        }
        let mut decider = Decider::new(context, &budget);
        let verdict = decider.decide(claim);
        if let Some(failed) = explain::failure(&decider, claim) {
            return ClauseVerdict::Unmet(failed.error.expect("a failure has its error"));
        }
        match verdict {
            Verdict::Holds => ClauseVerdict::Holds,
            Verdict::Violated => {
                ClauseVerdict::Violated(explain::finding(&decider, claim).explanation)
            }
            Verdict::Unknown => {
                let causes = [Exhausted::Interrupted, Exhausted::Time, Exhausted::Memory];
                let mut causes =
                    causes.map(Undecided::from).into_iter().chain([Undecided::Unconfirmed]);
                let cause = causes.find(|&cause| decider.was_stopped_by(cause));
                ClauseVerdict::Undecided(cause.unwrap_or(Exhausted::Steps.into()))
            }
        }
    }

    fn forget(&self) {
        self.planner.forget(&self.budget());
    }
}

/// Whether `property` has an obligation.
pub(super) fn exist(property: &Property) -> bool {
    let has_one = |leaf: &Leaf| {
        leaf.totality().is_some() || matches!(leaf, Leaf::SameFunction(_) | Leaf::Workflow(..))
    };
    property.claim.leaves().into_iter().any(has_one)
}

/// Decides the obligations of `property`. `Err` is the first that is unmet.
pub(super) fn check(context: Context, property: &Property) -> Result<Obligations, Diagnostic> {
    let (budget, planner) = (context.options.budget(), &context.planner.fork());
    let context = Context { planner, ..context };
    let (undecided, time) = context.options.timed(|| meet(context, &property.claim, &budget));
    let mut stats = stats::lines(&budget);
    if context.options.limits.stats {
        let time = duration(time.as_secs_f64());
        stats.push(format!("observers checked in {time} and {} steps", budget.spent()));
    }
    let undecided = undecided?.map(|(why, question)| {
        let doing = unknown::after(&format!("checking that {question}"), &budget);
        unknown::finding(why, &doing, &context.options.limits)
    });
    Ok(Obligations { undecided, time, stats })
}

/// The most steps for the attempt to show totality without translating the system.
const SHORTCUT_STEPS: u64 = 20_000;

/// Whether a few steps prove `smaller <= bigger`.
fn is_plainly_included(
    context: Context,
    smaller: LanguageId,
    bigger: LanguageId,
    budget: &Budget,
) -> bool {
    let attempt = || match context.planner.inclusion(&context.model.ir, smaller, bigger, budget) {
        Err(Undecided::Exhausted(cause)) => Err(cause),
        answer => Ok(answer),
    };
    matches!(budget.capped(SHORTCUT_STEPS, attempt), Ok(Some(Ok(Answer::Holds(..)))))
}

/// Why an obligation could not be decided, and what it says.
type Open = (Undecided, &'static str);

/// The first obligation of `claim` that stays open. `Err` is the first that is unmet.
fn meet(context: Context, claim: &Claim, budget: &Budget) -> Result<Option<Open>, Diagnostic> {
    let (mut asked, mut undecided) = (FxHashSet::default(), None);
    let mut settle = |question, answer: Result<Option<Diagnostic>, Undecided>| match answer {
        Ok(error) => error.map_or(Ok(()), Err),
        Err(why) => {
            undecided.get_or_insert((why, question));
            Ok(())
        }
    };
    let Context { model: claim::Model { ir, events, .. }, planner, .. } = context;
    for leaf in claim.leaves() {
        match *leaf {
            _ if let Some(Totality { span, traces, domain, bound }) = leaf.totality()
                && asked.insert((traces, domain)) =>
            {
                if bound.is_some_and(|bound| is_plainly_included(context, bound, domain, budget)) {
                    continue;
                }
                let answer = planner.inclusion(ir, traces, domain, budget);
                let error = |leak| errors::partial_observer(events, span, &leak);
                settle(
                    "the observer is defined on every trace",
                    answer.map(|it| it.leak().map(error)),
                )?;
            }
            Leaf::SameFunction(same) => {
                for (side, span) in same.sides {
                    let answer = planner.ambiguity(ir, side, budget).map_err(Undecided::from);
                    let error = |ambiguity| errors::no_function(events, span, &ambiguity);
                    settle("both sides are functions", answer.map(|it| it.map(error)))?;
                }
            }
            Leaf::Workflow(ref workflow, question) => {
                if let Some(disagreement) = workflow::disagreement(workflow, question, budget) {
                    return Err(Names { workflow, question }.error(&disagreement));
                }
            }
            _ => {}
        }
    }
    Ok(undecided)
}
