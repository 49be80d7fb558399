//! Evaluates a claim with three values, and keeps what each part of it came to.

use std::ptr;
use std::sync::Arc;

use itertools::Itertools;
use rustc_hash::{FxHashMap, FxHashSet};

use super::Context;
use crate::budget::{Budget, Exhausted};
use crate::claim::{Claim, Form, Leaf, Member, Shortage};
use crate::ir::{Fault, LanguageId, TransducerId};
use crate::outcome::Verdict;
use crate::plan::{Ambiguity, Answer, FaultyRun, Leak, Undecided};
use crate::program::{self, Program, evidence::Answer as ProgramAnswer};
use crate::synthesis::{Failure, Obstacle, blocking, synthesise};
use crate::workflow::evidence::{Answer as WorkflowAnswer, Warning};
use crate::workflow::{self, Question, Workflow};

/// The steps that each leaf of a compound claim gets in a first pass, so that an easy operand
/// decides `and` or `or` even when it stands behind one that would use up the budget.
const FIRST_PASS_STEPS: u64 = 1 << 20;

/// The steps that go into looking for a fault before a claim is decided. A violation does not wait
/// for the rest of that search.
const EARLY_FAULT_STEPS: u64 = 1 << 21;

/// The steps that go into looking for a violation in a net that is known to be unbounded.
const UNBOUNDED_STEPS: u64 = 1 << 24;

/// What the trace and the observation of a witness take in a report, for each step.
const BYTES_PER_SPELLED_STEP: usize = 256;

/// What a leaf came to.
pub(crate) enum Evidence {
    /// It holds, or is a condition that is false.
    Plain(bool),
    /// A word that one side has and the other lacks.
    Leak(Box<Counterexample>),
    /// An observation, and the few values that it leaves possible.
    Certainty(Box<Counterexample>, Vec<i64>),
    /// A run, and why it leaves no repair.
    Obstacle(Box<Counterexample>, Obstacle),
    /// An input with two outputs.
    Ambiguity(Ambiguity),
    Program(Arc<Program>, ProgramAnswer),
    Workflow(Arc<Workflow>, Question, WorkflowAnswer, Vec<Warning>),
    /// There is no answer.
    Undecided(Undecided),
    /// It could not be built.
    Unbuilt(Shortage),
}

/// A witness against one inclusion.
pub(crate) struct Counterexample {
    pub leak: Leak,
    /// The language that has the word.
    pub smaller: LanguageId,
    /// Whether that is the right side of an equality.
    pub is_on_right: bool,
}

impl Evidence {
    pub fn verdict(&self) -> Verdict {
        match self {
            Evidence::Plain(true) => Verdict::Holds,
            Evidence::Plain(false)
            | Evidence::Leak(_)
            | Evidence::Certainty(..)
            | Evidence::Obstacle(..)
            | Evidence::Ambiguity(_) => Verdict::Violated,
            Evidence::Program(_, answer) => answer.verdict(),
            Evidence::Workflow(_, _, answer, _) => answer.verdict(),
            Evidence::Undecided(_) | Evidence::Unbuilt(_) => Verdict::Unknown,
        }
    }

    /// Whether it is about a program or a workflow, and so has words of its own for any verdict.
    pub fn is_analysis(&self) -> bool {
        matches!(self, Evidence::Program(..) | Evidence::Workflow(..))
    }

    /// Whether it shows an error in the model.
    pub fn is_error(&self) -> bool {
        match self {
            Evidence::Program(_, answer) => matches!(answer, ProgramAnswer::Faults(_)),
            Evidence::Workflow(_, _, answer, _) => matches!(answer, WorkflowAnswer::Disagrees(_)),
            _ => false,
        }
    }

    /// Whether it is a proof that, by its own account, compares or asserts nothing.
    pub fn is_vacuous(&self) -> bool {
        match self {
            Evidence::Program(_, answer) => {
                matches!(answer, ProgramAnswer::Holds(proof) if proof.is_vacuous)
            }
            Evidence::Workflow(_, _, answer, _) => {
                matches!(answer, WorkflowAnswer::Holds(proof) if proof.is_vacuous)
            }
            _ => false,
        }
    }
}

/// Decides the claims of one property within one budget.
pub(crate) struct Decider<'a> {
    pub context: Context<'a>,
    pub budget: &'a Budget,
    /// Whether `not empty(L)` needs a trace of L to show, which is dearer than to know of one.
    pub shows_traces: bool,
    /// A run that faults, or why it is not known that there is none, if that has left the claim
    /// without a verdict.
    pub fault: Result<Option<FaultyRun>, Exhausted>,
    /// Whether the kernel has confirmed the answer of every leaf that was looked at.
    pub is_checked: bool,
    verdicts: FxHashMap<*const Claim, Verdict>,
    evidence: FxHashMap<*const Claim, Evidence>,
    proved: FxHashSet<(LanguageId, LanguageId)>,
}

impl<'a> Decider<'a> {
    pub fn new(context: Context<'a>, budget: &'a Budget) -> Self {
        let (verdicts, evidence, proved) = Default::default();
        Self {
            context,
            budget,
            shows_traces: true,
            fault: Ok(None),
            is_checked: true,
            verdicts,
            evidence,
            proved,
        }
    }

    /// The verdict of `claim`. It holds only once no run of its systems can fault.
    pub fn decide(&mut self, claim: &Claim) -> Verdict {
        let (Context { model, planner, .. }, budget) = (self.context, self.budget);
        if model.variables.is_empty() {
            return self.evaluate(claim);
        }
        let roots: Vec<_> = claim.leaves().into_iter().flat_map(Leaf::nodes).collect();
        let search = || planner.fault(&model.ir, &roots, budget);
        let (verdict, fault) = match budget.capped(EARLY_FAULT_STEPS, search) {
            Ok(Some(None)) => (self.evaluate(claim), Ok(None)),
            Ok(Some(Some(run))) => {
                // A replayed witness is as good in an infinite system as in any other.
                let is_unbounded = matches!(run.fault, Fault::Unbounded(..));
                let attempt = || budget.capped(UNBOUNDED_STEPS, || Ok(self.evaluate(claim)));
                match is_unbounded.then(attempt) {
                    Some(Ok(Some(Verdict::Violated))) => (Verdict::Violated, Ok(None)),
                    _ => (Verdict::Unknown, Ok(Some(run))),
                }
            }
            Ok(None) => match self.evaluate(claim) {
                Verdict::Holds => (Verdict::Holds, search()),
                verdict => (verdict, Ok(None)),
            },
            Err(cause) => (Verdict::Unknown, Err(cause)),
        };
        self.fault = fault;
        if self.fault == Ok(None) { verdict } else { Verdict::Unknown }
    }

    /// The verdict of `claim` if nothing faults. Operands that cannot change it are left alone.
    fn evaluate(&mut self, claim: &Claim) -> Verdict {
        if is_compound(claim) {
            match self.pass(claim, FIRST_PASS_STEPS) {
                Verdict::Unknown => self.verdicts.retain(|_, known| *known != Verdict::Unknown),
                verdict => return verdict,
            }
        }
        self.pass(claim, u64::MAX)
    }

    /// The verdict of a part of the claim, if it was looked at.
    pub fn verdict(&self, claim: &Claim) -> Option<Verdict> {
        self.verdicts.get(&ptr::from_ref(claim)).copied()
    }

    /// What a leaf of the claim came to, if it was looked at.
    pub fn evidence(&self, leaf: &Claim) -> Option<&Evidence> {
        self.evidence.get(&ptr::from_ref(leaf))
    }

    /// Whether some leaf is undecided for this reason.
    pub fn was_stopped_by(&self, wanted: Undecided) -> bool {
        let is_wanted = |one: &Evidence| matches!(one, Evidence::Undecided(why) if *why == wanted);
        self.fault.as_ref().is_err_and(|&cause| wanted == cause.into())
            || self.evidence.values().any(is_wanted)
    }

    fn pass(&mut self, claim: &Claim, cap: u64) -> Verdict {
        if let Some(verdict) = self.verdict(claim) {
            return verdict;
        }
        let verdict = match &claim.form {
            Form::Leaf(leaf) => {
                let evidence = self.capped(leaf, cap);
                let verdict = evidence.verdict();
                self.evidence.insert(claim, evidence);
                verdict
            }
            Form::Not(inner) if !self.shows_traces && self.is_inhabited(inner) => Verdict::Holds,
            Form::Not(inner) => !self.pass(inner, cap),
            Form::Otherwise(inner, _) | Form::WarnUnless(inner, _) | Form::Concealing(inner, _) => {
                self.pass(inner, cap)
            }
            Form::Marked(marked) => match self.pass(&marked.accepted, cap) {
                Verdict::Holds if self.pass(&marked.generated, cap) != Verdict::Holds => {
                    Verdict::Unknown
                }
                verdict => verdict,
            },
            Form::All(members) => self.until(Verdict::Violated, members, cap),
            Form::Any(members) => self.until(Verdict::Holds, members, cap),
        };
        self.verdicts.insert(claim, verdict);
        verdict
    }

    /// Whether `claim` is `empty(L)` of an L that is found to have a trace.
    fn is_inhabited(&self, claim: &Claim) -> bool {
        let Form::Leaf(Leaf::Empty(language, _)) = claim.form else { return false };
        self.context.planner.is_empty(&self.context.model.ir, language, self.budget) == Ok(false)
    }

    /// `decisive` as soon as a member is; else unknown if one is; else the opposite.
    fn until(&mut self, decisive: Verdict, members: &[Member], cap: u64) -> Verdict {
        let mut verdict = !decisive;
        for member in members {
            match self.pass(&member.claim, cap) {
                Verdict::Unknown => verdict = Verdict::Unknown,
                known if known == decisive => return decisive,
                _ => {}
            }
        }
        verdict
    }

    fn capped(&mut self, leaf: &Leaf, cap: u64) -> Evidence {
        let budget = self.budget;
        // A leaf that runs out says so in its evidence, which has more to tell than the cap.
        let attempt = || Ok(self.leaf(leaf).unwrap_or_else(Evidence::Undecided));
        let evidence = budget.capped(cap, attempt).ok().flatten();
        evidence.unwrap_or(Evidence::Undecided(Exhausted::Steps.into()))
    }

    fn leaf(&mut self, leaf: &Leaf) -> Result<Evidence, Undecided> {
        let options = self.context.options;
        let until_exhausted = options.limits.is_bounded();
        self.is_checked &= matches!(
            leaf,
            Leaf::Truth(_)
                | Leaf::Inclusion(..)
                | Leaf::Empty(..)
                | Leaf::Opaque(_)
                | Leaf::Equality(..)
        );
        let counter = match *leaf {
            Leaf::Truth(truth) => return Ok(Evidence::Plain(truth)),
            Leaf::Unbuilt(ref shortage) => return Ok(Evidence::Unbuilt(shortage.clone())),
            Leaf::Noninterferent(ref program) => {
                let how = program::Options { method: options.method, until_exhausted };
                return Ok(Evidence::Program(
                    program.clone(),
                    program::verify(program, how, self.budget),
                ));
            }
            Leaf::Workflow(ref workflow, question) => {
                let how = workflow::Options { invariant: options.invariants, until_exhausted };
                let (answer, warnings) = workflow::verify(workflow, question, how, self.budget);
                return Ok(Evidence::Workflow(workflow.clone(), question, answer, warnings));
            }
            Leaf::Inclusion(smaller, bigger) | Leaf::Empty(smaller, bigger) => {
                self.inclusion(smaller, bigger, false)?
            }
            Leaf::Opaque(opaque) => self.inclusion(opaque.smaller, opaque.bigger, false)?,
            Leaf::Uncertain(ref own) => {
                let Context { model, planner, .. } = self.context;
                let (smaller, value) = (own.observed, (own.value, own.least));
                planner.certainty(&model.ir, smaller, value, self.budget)?.map(|(leak, values)| {
                    Evidence::Certainty(
                        Counterexample { leak, smaller, is_on_right: false }.into(),
                        values,
                    )
                })
            }
            Leaf::Nonblocking { system, marked, runs: smaller } => {
                let run = blocking(&self.context.model.ir, (system, marked), self.budget)?;
                run.map(|leak| {
                    Evidence::Leak(Counterexample { leak, smaller, is_on_right: false }.into())
                })
            }
            Leaf::Repairable(ref problem, smaller) => {
                match synthesise(&self.context.model.ir, problem, self.budget) {
                    Ok(_) => None,
                    Err(Failure::Impossible(obstacle, leak)) => {
                        let counter = Counterexample { leak: *leak, smaller, is_on_right: false };
                        Some(Evidence::Obstacle(counter.into(), obstacle))
                    }
                    Err(Failure::Undecided(why)) => return Err(why),
                    // Lowering has refused the problems that have no method.
                    Err(_) => return Err(Undecided::Unconfirmed),
                }
            }
            Leaf::Equality(left, right) => self.equality(left, right)?,
            Leaf::Functional(transducer) => self.functional(transducer)?,
            Leaf::SameFunction(same) => match self.equality(same.domains[0], same.domains[1])? {
                None => self.functional(same.union)?,
                counter => counter,
            },
        };
        Ok(counter.unwrap_or(Evidence::Plain(true)))
    }

    fn inclusion(
        &mut self,
        smaller: LanguageId,
        bigger: LanguageId,
        is_on_right: bool,
    ) -> Result<Option<Evidence>, Undecided> {
        if [&self.proved, &self.context.model.proved]
            .iter()
            .any(|it| it.contains(&(smaller, bigger)))
        {
            return Ok(None);
        }
        let Context { model, planner, .. } = self.context;
        let answer = planner.inclusion(&model.ir, smaller, bigger, self.budget)?;
        self.budget.note(|| answer.techniques().to_vec());
        if let Answer::Holds(proof, _) = &answer {
            self.budget.note(|| proof.outline());
        }
        let leak = answer.leak();
        match &leak {
            Some(leak) => self.budget.reserve(BYTES_PER_SPELLED_STEP * leak.steps.len())?,
            None => _ = self.proved.insert((smaller, bigger)),
        }
        Ok(leak.map(|leak| Evidence::Leak(Box::new(Counterexample { leak, smaller, is_on_right }))))
    }

    /// A word in either direction refutes an equality, even if the other direction is undecided.
    fn equality(
        &mut self,
        left: LanguageId,
        right: LanguageId,
    ) -> Result<Option<Evidence>, Undecided> {
        match self.inclusion(left, right, false) {
            Ok(Some(counter)) => Ok(Some(counter)),
            forward => match self.inclusion(right, left, true)? {
                None => forward,
                counter => Ok(counter),
            },
        }
    }

    fn functional(&self, transducer: TransducerId) -> Result<Option<Evidence>, Undecided> {
        let Context { model, planner, .. } = self.context;
        Ok(planner.ambiguity(&model.ir, transducer, self.budget)?.map(Evidence::Ambiguity))
    }
}

/// Whether more than one leaf may have to be decided.
fn is_compound(claim: &Claim) -> bool {
    claim.operands().at_most_one().map_or(true, |only| only.is_some_and(is_compound))
}
