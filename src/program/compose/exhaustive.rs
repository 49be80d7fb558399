//! Explicit-state model checking: runs every input and every choice, where there are few enough.
//!
//! It is exact whatever the loops do, since a run over a finite memory either ends or repeats a
//! state.

use std::collections::VecDeque;

use indexmap::IndexMap;
use rustc_hash::{FxBuildHasher, FxHashSet};

use super::{Answer, INTERPRETER_SHARE, Leak, Proof};
use crate::budget::{Budget, Exhausted};
use crate::logic::Sort;
use crate::program::dependence::Graph;
use crate::program::interpreter::{Interpreter, Run};
use crate::program::model::{Action, Goal, Program, StatementId, Visibility};
use crate::program::pair::Comparison;

/// Some cells of a memory, read together as one number.
pub struct Inputs(Vec<(usize, Sort)>);

impl Inputs {
    /// The inputs with `role` whose values may matter.
    pub fn new(program: &Program, graph: &Graph, role: Visibility) -> Self {
        Self(graph.inputs(program, role))
    }

    pub fn bits(&self) -> u32 {
        self.0.iter().map(|&(_, sort)| u32::from(sort.width)).sum()
    }

    /// `memory` with each assignment to these cells, which have fewer than 64 bits.
    pub fn all(&self, memory: &[u64]) -> impl Iterator<Item = Vec<u64>> {
        (0..1_u64 << self.bits()).map(move |mut number| {
            let mut memory = memory.to_vec();
            for &(cell, sort) in &self.0 {
                memory[cell] = number & sort.mask();
                number >>= sort.width;
            }
            memory
        })
    }
}

/// The public results of one input, each with choices that lead to it.
type Results = IndexMap<Vec<u64>, Vec<u64>, FxBuildHasher>;

/// Decides the program, if a turn of `steps` is enough. It goes on after the `done` public inputs
/// that earlier turns have found secure.
pub fn decide(
    program: &Program,
    graph: &Graph,
    done: &mut usize,
    steps: u64,
    budget: &Budget,
) -> Result<Option<Answer>, Exhausted> {
    let steps = INTERPRETER_SHARE * steps;
    let [publics, secrets] =
        [Visibility::Public, Visibility::Secret].map(|role| Inputs::new(program, graph, role));
    let chosen = program.statements.iter().filter(|statement| statement.action.is_choice());
    let widest = chosen
        .filter_map(|choice| choice.action.variable())
        .map(|id| program[id].element.sort().width)
        .max();
    if steps.unbounded_shr(publics.bits() + secrets.bits() + u32::from(widest.unwrap_or(0))) < 16 {
        return Ok(None);
    }
    let is_pairwise = match program.goal {
        Goal::Noninterference => program.is_annotated(),
        Goal::Lockstep => true,
        Goal::NoFault | Goal::Termination(..) => false,
    };
    // Pairs of runs are made with no choices, and the search of choices does not notice a cycle.
    if widest.is_some() && (is_pairwise || matches!(program.goal, Goal::Termination(..))) {
        return Ok(None);
    }
    let mut interpreter = Interpreter::new(program, budget);
    budget.capped(steps, || {
        for public in publics.all(&program.initial_memory()).skip(*done) {
            let inputs = secrets.all(&public);
            let leak = match program.goal {
                _ if is_pairwise => interpreter.compare_pairs(inputs)?,
                Goal::Noninterference => interpreter.compare_sets(inputs)?,
                _ => interpreter.breaks_goal(&public)?.map(|run| [run.clone(), run]),
            };
            if let Some(leak) = leak {
                return Ok(Answer::Leaks(leak));
            }
            *done += 1;
        }
        Ok(Answer::Secure(Proof::Enumeration))
    })
}

impl Interpreter<'_> {
    /// A run from `input` that meets the assumptions, and faults or stays in a loop against the
    /// goal.
    fn breaks_goal(&mut self, input: &[u64]) -> Result<Option<Run>, Exhausted> {
        let mut unended = Vec::new();
        self.results(input, |run, choices| unended.push((run, choices)))?;
        let is_fault = self.program.goal == Goal::NoFault;
        for (end, choices) in unended {
            if self.fault(end.at, &end.memory).is_some() == is_fault {
                return Ok(Some(Run { choices: choices.into(), ..Run::new(input.to_vec()) }));
            }
        }
        Ok(None)
    }

    fn compare_pairs(
        &mut self,
        inputs: impl Iterator<Item = Vec<u64>>,
    ) -> Result<Option<Leak>, Exhausted> {
        let (end, mut terminating) = (self.program.body().end, Vec::new());
        for run in inputs.map(Run::new) {
            self.budget.spend(4 + run.memory.len() / 4)?;
            if self.program.goal != Goal::Lockstep
                && !self.run_until(&mut run.clone(), |at| at == end)?
            {
                continue;
            }
            terminating.push(run.clone());
            for other in &terminating {
                let pair = [other.clone(), run.clone()];
                self.budget.spend(8 + run.memory.len() / 4)?;
                if let Comparison::Fails(_) = self.compare(&mut pair.clone(), |_, _| {})? {
                    return Ok(Some(pair));
                }
            }
        }
        Ok(None)
    }

    fn compare_sets(
        &mut self,
        inputs: impl Iterator<Item = Vec<u64>>,
    ) -> Result<Option<Leak>, Exhausted> {
        let mut first: Option<(Vec<u64>, Results)> = None;
        for input in inputs {
            let results = self.results(&input, |_, _| {})?;
            if results.is_empty() {
                continue;
            }
            let this = (input, results);
            let Some(first) = &first else {
                first = Some(this);
                continue;
            };
            for (one, other) in [(first, &this), (&this, first)] {
                if let Some((_, choices)) =
                    one.1.iter().find(|(result, _)| !other.1.contains_key(*result))
                {
                    let run = |input: &Vec<u64>, choices: &Vec<u64>| Run {
                        choices: choices.clone().into(),
                        ..Run::new(input.clone())
                    };
                    return Ok(Some([run(&one.0, choices), run(&other.0, &other.1[0])]));
                }
            }
        }
        Ok(None)
    }

    /// Searches the states at which a run chooses, breadth first. A run that faults or repeats
    /// itself goes to `unended` with its choices, and one that fails an `assume` is dropped.
    fn results(
        &mut self,
        input: &[u64],
        mut unended: impl FnMut(Run, Vec<u64>),
    ) -> Result<Results, Exhausted> {
        let (program, end) = (self.program, self.program.body().end);
        let (mut results, mut seen) = (Results::default(), FxHashSet::default());
        let mut pending = VecDeque::from([(Run::new(input.to_vec()), Vec::new())]);
        while let Some((mut run, choices)) = pending.pop_front() {
            self.budget.spend(12 + (input.len() + choices.len()) / 2)?;
            let stops = |at: StatementId| {
                at == end
                    || matches!(
                        program[at].action,
                        Action::Assign { value: None, .. } | Action::Assume(_)
                    )
            };
            if !self.run_until(&mut run, stops)? {
                unended(run, choices);
                continue;
            }
            if run.at == end {
                let shown = program
                    .with_role(Visibility::Public)
                    .flat_map(|variable| &run.memory[variable.cells.clone()]);
                results
                    .entry(shown.chain(&run.memory[program.cells..]).copied().collect())
                    .or_insert(choices);
            } else if let Action::Assume(relation) = program[run.at].action {
                if !seen.insert(run.clone()) {
                    unended(run, choices);
                } else if self.relates(relation, [&run.memory; 2]) {
                    self.step(&mut run)?;
                    pending.push_back((run, choices));
                }
            } else if let Action::Assign { target, .. } = program[run.at].action
                && seen.insert(run.clone())
            {
                let values = program[target].element.sort().mask();
                self.budget
                    .spend((values as usize).saturating_mul(4 + input.len() + choices.len()))?;
                for value in 0..=values {
                    let mut next = Run { choices: [value].into(), ..run.clone() };
                    self.step(&mut next)?;
                    pending.push_back((next, [&choices[..], &[value]].concat()));
                }
            }
        }
        Ok(results)
    }
}
