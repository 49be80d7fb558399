//! Builds the lemmas that the kernel asks for, and makes each as small as is cheap.

use std::sync::Arc;

use ifpc_automata::{Fst, Nfa, minimize, quotient, rewritten, simplify};
use ifpc_budget::{Budget, Exhausted};
use ifpc_ir::{LanguageId, Node, System, SystemId, TransducerId};
use ifpc_kernel::{
    Equivalent, Explorer, Lemma, Lemmas, Reducer, Rewrite, StateSpace, Translated, Translator,
};

use super::job::Job;
use super::problem::Problem;
use super::reduction::Reduction;

/// Up to this many states, an observer is also reduced from its end. A larger one, such as a
/// counter, would save a state or two and guess at every step.
const FEW_STATES: usize = 4;

/// An observer's states multiply the system's, so fewer are worth more than determinism.
pub fn fewest_states(nfa: Arc<Nfa>, budget: &Budget) -> Result<Equivalent, Exhausted> {
    if nfa.is_free() {
        return Ok(Equivalent::new(nfa));
    }
    let states = |one: &Equivalent| one.nfa().state_count();
    let merged = quotient(Equivalent::new(nfa), budget)?;
    let mut best = simplify(merged.clone(), budget)?;
    if states(&merged) < states(&best) && merged.nfa().rows().all().epsilons.is_empty() {
        best = merged;
    }
    // One that lets later events decide about earlier ones is simplest when read backwards.
    if (3..=FEW_STATES).contains(&states(&best)) {
        let backward = simplify(rewritten(best.clone(), &Rewrite::Reverse, budget)?, budget)?;
        if states(&backward) < states(&best) {
            best = rewritten(backward, &Rewrite::Reverse, budget)?;
        }
    }
    Ok(best)
}

/// The lemma of a language that is a union of networks.
fn write_out(job: &Job, language: LanguageId, reducer: Reducer) -> Result<Lemma, Exhausted> {
    let mut problem = Problem::new(job.unfolding_translator().emptiness(language)?);
    let mut reduction = Reduction::new(&problem);
    job.escalate(|steps| {
        let is_done = reduction
            .as_mut()
            .map_or(Ok((false, true)), |it| it.advance(&mut problem, steps, job))?
            .1;
        let define = || problem.goal().define(reducer, job.budget);
        Ok(job.budget.capped(if is_done { u64::MAX } else { steps }, define)?.flatten())
    })
}

impl Lemmas for Job<'_> {
    fn lemma(&self, node: Node) -> Result<Lemma, Exhausted> {
        self.cached(node, |job| {
            let budget = job.budget;
            let reducer = &mut |nfa| match node {
                Node::Transducer(_) => fewest_states(nfa, budget),
                Node::System(_) => minimize(nfa, budget),
                _ => simplify(Equivalent::new(nfa), budget),
            };
            match (job.translator().define(node, reducer)?, node) {
                (Some(lemma), _) => Ok(lemma),
                (None, Node::Language(language)) => write_out(job, language, reducer),
                // Only a refused rewrite leaves a minimised part nondeterministic.
                (None, _) => Err(Exhausted::Steps),
            }
        })
    }

    fn stays_lazy(&self, head: LanguageId) -> Result<bool, Exhausted> {
        let shape = self.ir.shape(head);
        if !shape.has_composite && !shape.has_image {
            return Ok(false);
        }
        // After one failure, no more steps go into trying.
        if !self.has_lazy_operand.get() {
            match self.budget.capped(self.lemma_effort.get(), || self.lemma(head.into())) {
                Ok(None) | Err(Exhausted::Memory) => self.has_lazy_operand.set(true),
                other => _ = other?,
            }
        }
        Ok(self.has_lazy_operand.get())
    }
}

impl Job<'_> {
    /// A translator that leaves variables as they are.
    pub fn translator(&self) -> Translator<'_> {
        Translator::new(self.ir, self, self.budget)
    }

    /// The same for one that unfolds them where it can.
    pub fn unfolding_translator(&self) -> Translator<'_> {
        let mut translator = self.translator();
        translator.unfolding =
            Some(self.lemma_effort.get().min(self.planner.tuning.most_unfolding));
        translator
    }

    /// `system` as it is written. Its tuples have an entry for each position.
    pub fn system(&self, system: SystemId) -> Result<Translated<'_>, Exhausted> {
        self.translator().system(system, false)
    }

    /// The lazy product of `system`. If its runs may `end_anywhere`, every state is final.
    pub fn explorer(&self, system: SystemId, end_anywhere: bool) -> Result<Explorer, Exhausted> {
        let mut system = self.system(system)?;
        if end_anywhere {
            system.end_anywhere();
        }
        Ok(Explorer::new(StateSpace::new(&[system.network(&[]).into()], false, self.budget)?))
    }

    /// The automaton of each part of `system`. Of a part with variables, that has only its locations.
    pub fn parts(&self, system: SystemId) -> Result<Vec<Arc<Nfa>>, Exhausted> {
        self.budget.afford(self.ir.part_count(system), 64)?;
        let automaton = |part: SystemId| match self.ir[part] {
            System::Part(machine) => Ok(Arc::clone(&self.ir[machine].nfa)),
            _ => Ok(Arc::clone(self.lemma(part.into())?.nfa())),
        };
        self.ir.parts(system).into_iter().map(automaton).collect()
    }

    /// An explicit automaton for `id`.
    pub fn language(&self, id: LanguageId) -> Result<Arc<Nfa>, Exhausted> {
        Ok(Arc::clone(self.lemma(id.into())?.nfa()))
    }

    /// An explicit transducer for `id`.
    pub fn transducer(&self, id: TransducerId) -> Result<Arc<Fst>, Exhausted> {
        let lemma = self.lemma(id.into())?;
        self.budget.spend(lemma.nfa().size())?;
        Ok(Arc::new(Fst::new(lemma.nfa(), lemma.symbols())))
    }
}
