//! Answers questions about the IR: picks the rules by which the kernel is to prove a claim, or
//! lifts a witness back through them. Knows no syntax and prints nothing.
//!
//! `inclusion` gives turns to the strategies: a proof `by_parts` with a `guided` search from its
//! failures, an `abstraction` of the left side, `subsets` of states and `symbolic` ones, and a
//! `solver` of the whole, which takes turns at `reduction` and `search`. Each works on a `problem`
//! whose `common_parts` are minimised, and `witness` tells a run in the model's terms.

mod abstraction;
mod alphabet;
mod answer;
mod by_parts;
mod cache;
mod common_parts;
mod emptiness;
mod estimate;
mod faults;
mod guided;
mod inclusion;
mod job;
mod lemmas;
mod matching;
mod predicate;
mod problem;
mod reach;
mod reduction;
mod search;
mod solver;
mod stall;
mod subsets;
mod symbolic;
#[cfg(test)]
mod tests;
mod uncertain;
mod witness;

use std::sync::Arc;

pub use answer::*;
use cache::{Cache, Memo};
use emptiness::Emptiness;
use job::{Job, Tuning};
pub use predicate::CompiledPredicate;
use problem::Problem;
use solver::Outcome;

use ifpc_automata::{Event, EventSet, Fst, Nfa, materialize, simplify, trim};
use ifpc_budget::{Budget, Exhausted};
use ifpc_ir::{
    Ir, Language, LanguageId, Node, Predicate, PredicateId, System, SystemId, TransducerId,
};
pub use ifpc_kernel::Machine;
use ifpc_kernel::{Equivalent, Goal};

/// Keeps what was built for one [`Ir`], which may grow between calls. It is charged for each node
/// once.
#[derive(Debug, Default)]
pub struct Planner {
    cache: Arc<Cache>,
    paid: Memo<Node, ()>,
    /// The proofs that no run of a system faults.
    fault_free: Memo<SystemId, Proof>,
    tuning: Tuning,
}

impl Planner {
    /// A planner that shares what is built with this one, and has paid for none of it. Its steps and
    /// its answers are the same whatever the others do.
    pub fn fork(&self) -> Self {
        Self { cache: Arc::clone(&self.cache), tuning: self.tuning, ..Self::default() }
    }

    fn ask<T>(&self, ir: &Ir, budget: &Budget, question: impl FnOnce(&Job) -> T) -> T {
        if budget.is_crowded() {
            self.forget(budget);
        }
        question(&Job::new(ir, self, budget))
    }

    /// Frees all that it has built. It may then be asked about another IR.
    pub fn forget(&self, budget: &Budget) {
        let (host, before) = (budget.host(), budget.host().heap_in_use());
        self.cache.clear();
        self.paid.clear();
        self.fault_free.clear();
        if host.heap_in_use() < before - before / 4 {
            host.trim_heap();
        }
    }

    /// Decides `smaller <= bigger`.
    pub fn inclusion(
        &self,
        ir: &Ir,
        smaller: LanguageId,
        bigger: LanguageId,
        budget: &Budget,
    ) -> Result<Answer, Undecided> {
        self.ask(ir, budget, |job| witness::decide(job, [smaller, bigger]))
    }

    /// A run that faults, of a system that is one of `roots` or whose runs they use. Every other
    /// answer leaves out the steps that fault, and so is right only if there is none.
    pub fn fault(
        &self,
        ir: &Ir,
        roots: &[Node],
        budget: &Budget,
    ) -> Result<Option<FaultyRun>, Exhausted> {
        self.ask(ir, budget, |job| faults::find(job, roots))
    }

    /// How much of `system` is reachable, as far as `steps` and the budget allow to count, or a
    /// fault that is met on the way.
    pub fn size(
        &self,
        ir: &Ir,
        system: SystemId,
        steps: u64,
        budget: &Budget,
    ) -> Result<Result<Size, FaultyRun>, Exhausted> {
        self.ask(ir, budget, |job| faults::count(job, system, steps))
    }

    /// An observation after which a value has fewer than `least` possibilities, and those. `value`
    /// is a `Where` node on the system, and `observed` the image of all its runs.
    pub fn certainty(
        &self,
        ir: &Ir,
        observed: LanguageId,
        (value, least): (PredicateId, u64),
        budget: &Budget,
    ) -> Result<Option<(Leak, Vec<i64>)>, Undecided> {
        let Language::Image(runs, observer) = ir[observed] else { unreachable!("an image") };
        let Language::Runs(system, _) = ir[runs] else { unreachable!("the runs of a system") };
        let Predicate::Where(value) = &ir[value] else { unreachable!("a formula") };
        self.ask(ir, budget, |job| {
            let found = uncertain::search(job, (system, value), observer, least)?;
            let Some((word, values)) = found else { return Ok(None) };
            let relations = job.translator().language(observed)?;
            let goal =
                Goal::unrelated([relations.iter().map(|it| it.network()).collect(), Vec::new()]);
            let lifted = Problem::new(goal).lift_word(&word, budget)?;
            let leak = witness::leak(job, &relations[lifted.network], &lifted.run)?;
            Ok(Some((Leak { shortest: true, ..leak }, values)))
        })
    }

    /// Whether `language` has no trace.
    pub fn is_empty(
        &self,
        ir: &Ir,
        language: LanguageId,
        budget: &Budget,
    ) -> Result<bool, Exhausted> {
        self.ask(ir, budget, |job| {
            let goal = job.unfolding_translator().emptiness(language)?;
            let outcome = Undecided::apart(Emptiness::new(goal, true).decide(job))?;
            Ok(matches!(outcome.map_err(|_| Exhausted::Steps)?, Outcome::Holds(_)))
        })
    }

    /// The events that occur in the traces of `language`.
    pub fn events(
        &self,
        ir: &Ir,
        language: LanguageId,
        budget: &Budget,
    ) -> Result<EventSet, Exhausted> {
        if let Language::Letters(events) = &ir[language] {
            return Ok(events.clone());
        }
        self.ask(ir, budget, |job| Ok(trim(&*job.language(language)?, budget)?.events()))
    }

    /// The alphabet of an automaton that is made from `language`: the events that occur in it, and
    /// those of the automata that it was cut from, so that it blocks what was cut away.
    pub fn alphabet(
        &self,
        ir: &Ir,
        language: LanguageId,
        budget: &Budget,
    ) -> Result<EventSet, Exhausted> {
        let known = &mut Default::default();
        let inherited = self.ask(ir, budget, |job| alphabet::inherited(job, language, known))?;
        Ok(inherited.union(&self.events(ir, language, budget)?))
    }

    /// An input for which `transducer` has two outputs, or `None` if it is a function.
    pub fn ambiguity(
        &self,
        ir: &Ir,
        transducer: TransducerId,
        budget: &Budget,
    ) -> Result<Option<Ambiguity>, Exhausted> {
        ifpc_automata::ambiguity(&*self.transducer(ir, transducer, budget)?, budget)
    }

    /// A small trimmed automaton for `language`: the minimal deterministic one, unless that is
    /// much larger.
    pub fn automaton(
        &self,
        ir: &Ir,
        language: LanguageId,
        budget: &Budget,
    ) -> Result<Arc<Nfa>, Exhausted> {
        let nfa = self.ask(ir, budget, |job| job.language(language))?;
        Ok(Arc::clone(simplify(Equivalent::new(nfa), budget)?.nfa()))
    }

    /// `system` as one automaton.
    pub fn expand(
        &self,
        ir: &Ir,
        system: SystemId,
        budget: &Budget,
    ) -> Result<Expansion, Exhausted> {
        self.ask(ir, budget, |job| {
            if let Some(part) = lone_part(ir, system) {
                let nfa = Nfa::clone(&job.parts(part)?[0]);
                return Ok(Expansion {
                    tuples: nfa.states().map(|state| vec![state]).collect(),
                    nfa,
                });
            }
            let mut explorer = job.explorer(system, false)?;
            let nfa = materialize(&mut explorer, budget)?;
            let tuple =
                |state| budget.spend(ir.part_count(system)).map(|()| explorer.space().tuple(state));
            Ok(Expansion { tuples: nfa.states().map(tuple).collect::<Result<_, _>>()?, nfa })
        })
    }

    /// `system` as it is written, for searches outside the planner. Its tuples have the states of the
    /// parts, and then the values of the variables.
    pub fn state_space(
        &self,
        ir: &Ir,
        system: SystemId,
        budget: &Budget,
    ) -> Result<Machine, Exhausted> {
        self.ask(ir, budget, |job| {
            let alone = lone_part(ir, system).map(|part| job.parts(part)).transpose()?;
            // An empty loop is no step of a product, so a part that may have one is explored too.
            Ok(match alone.and_then(|mut parts| parts.pop()) {
                Some(nfa) if nfa.rows().all().epsilons.is_empty() => nfa.into(),
                _ => job.explorer(system, false)?.into(),
            })
        })
    }

    /// A part of `system` that has moves of its own, and that the others never let take one.
    pub fn stall(
        &self,
        ir: &Ir,
        system: SystemId,
        budget: &Budget,
    ) -> Result<Option<Stall>, Exhausted> {
        self.ask(ir, budget, |job| stall::find(job, system))
    }

    /// `transducer` as states and one-step transitions.
    pub fn transducer(
        &self,
        ir: &Ir,
        transducer: TransducerId,
        budget: &Budget,
    ) -> Result<Arc<Fst>, Exhausted> {
        self.ask(ir, budget, |job| job.transducer(transducer))
    }

    /// `predicate` on the states of `system`, ready to be evaluated.
    pub fn condition(
        &self,
        ir: &Ir,
        (system, predicate): (SystemId, PredicateId),
        budget: &Budget,
    ) -> Result<CompiledPredicate, Exhausted> {
        self.ask(ir, budget, |job| Ok(CompiledPredicate(job.system(system)?.predicate(predicate))))
    }

    /// The `count` shortest traces of `language`, or all if it has fewer.
    pub fn shortest_traces(
        &self,
        ir: &Ir,
        language: LanguageId,
        count: usize,
        budget: &Budget,
    ) -> Result<Vec<Vec<Event>>, Exhausted> {
        let mut nfa = self.ask(ir, budget, |job| job.language(language))?;
        ifpc_automata::shortest_words(&mut nfa, count, budget)
    }

    /// For each prefix of `observation`, from the empty one on, the states in which a run of
    /// `system` can end whose trace `observer` turns into that prefix. The list stops early where
    /// there are too many states to count within a fixed number of steps.
    pub fn estimates(
        &self,
        ir: &Ir,
        (system, secret): (SystemId, PredicateId),
        observer: TransducerId,
        observation: &[Event],
        budget: &Budget,
    ) -> Vec<Estimate> {
        let mut estimates = Vec::new();
        let question = (system, secret, observer);
        // Running out only makes the list shorter.
        let _ = self
            .ask(ir, budget, |job| estimate::follow(job, question, observation, &mut estimates));
        estimates
    }
}

/// The plain part that `system` is, but for its alphabet.
fn lone_part(ir: &Ir, system: SystemId) -> Option<SystemId> {
    match (&ir[system], ir[system].members()) {
        (System::Part(_) | System::Minimized(..), _) => {
            (!ir.has_variables(system)).then_some(system)
        }
        (System::Starting(..), _) => None,
        (_, &[only]) => lone_part(ir, only),
        _ => None,
    }
}
