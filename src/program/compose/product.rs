//! The product program: symbolic execution of two runs in lockstep, with state merging.
//!
//! Both runs go through every statement, each under its own path condition, and the branches of an
//! `if` are merged after it. Without loops the terms are thus exact. The runs share the terms of
//! their public inputs, so whatever they compute alike is one term. Other terms are merged once the
//! solver proves them equal, as in SAT sweeping.

use itertools::Itertools;
use rustc_hash::{FxHashMap, FxHashSet};

use super::Leak;
use super::candidates::Candidate;
use super::congruence::Executions;
use super::coupling::Masks;
use super::effort::Lapses;
use super::outputs::Emission;
use super::settings::{Settings, Tactic};
use crate::budget::{Budget, Exhausted};
use crate::logic::{Operator, Prover, Sort, Term, Terms};
use crate::program::dependence::Graph;
use crate::program::interpreter::Run;
use crate::program::model::{
    Action, Block, Channel, ExprId, Goal, Program, StatementId, Variable, VariableId, Visibility,
};
use crate::program::symbolic::{self, Memory, Store};

/// The most inputs that one attempt proposes for the interpreter.
const MAX_PROPOSALS: usize = 6;

/// A term for each run.
pub type Pair = [Term; 2];

/// The formulas that the verification condition is made of, as far as the runs have got.
#[derive(Clone, Copy)]
pub struct Encoding {
    /// The run has come out of every loop.
    pub ends: Pair,
    /// The runs have met the assumptions.
    pub assumed: Term,
    /// They have failed an assertion.
    pub failed: Term,
    /// They have failed in a way that counts whatever they do afterwards: they have parted at a
    /// guard that they must take alike, or broken a [`Goal`] that speaks of single runs.
    pub misaligned: Term,
    /// The run was cut off in a loop.
    pub cut: Pair,
    /// How many of [`Product::executions`] are of these runs, and not of a pass that was given up.
    pub executions: usize,
}

/// One execution of `x := ?`.
pub struct Choice {
    pub path: Pair,
    pub value: Pair,
}

pub struct Product<'a> {
    pub program: &'a Program,
    pub graph: &'a Graph,
    pub budget: &'a Budget,
    pub settings: Settings,
    pub prover: Prover,
    pub memory: Store<Pair>,
    /// When each run is at the present statement. Elsewhere its values mean nothing.
    pub path: Pair,
    pub encoding: Encoding,
    pub initial: Vec<Pair>,
    pub choices: Vec<Choice>,
    pub masks: Masks,
    /// The position at which the sequences of outputs, and abstract arrays, are compared.
    pub watched: Term,
    /// Whether outputs have different types, so that equal words may be printed differently.
    pub mixes_outputs: bool,
    pub emissions: Vec<Emission>,
    pub lapses: Lapses,
    /// The invariants that have not been refuted, for each loop that has been summarised.
    pub candidates: FxHashMap<StatementId, Vec<Candidate>>,
    /// The loops that unrolling did not finish.
    pub long_loops: FxHashSet<StatementId>,
    pub executions: Executions,
    /// The numbers of rounds of the summarised loops.
    pub rounds: Vec<Term>,
    /// Inputs from models of the abstraction. They may be spurious, so the interpreter replays them.
    pub proposed_leaks: Vec<Leak>,
    /// Whether this pass only looks at how a loop's body moves its variables.
    pub is_probing: bool,
    pub has_choice: bool,
    pub is_possibilistic: bool,
    /// The steps that are left for proving the runs' terms equal on the way.
    merging_steps: u64,
}

struct View<'a> {
    memory: &'a Store<Pair>,
    settings: Settings,
    run: usize,
}

impl Memory for View<'_> {
    fn cell(&self, cell: usize, is_primed: bool) -> Term {
        self.memory[cell][self.run ^ usize::from(is_primed)]
    }

    fn element(
        &self,
        array: &Variable,
        index: Term,
        is_primed: bool,
        terms: &mut Terms,
    ) -> Option<Term> {
        let whole =
            self.settings.abstracts(array).then(|| self.cell(array.cells.start, is_primed))?;
        Some(terms.select(whole, index, array.element.sort()))
    }
}

impl<'a> Product<'a> {
    /// Both runs at their start.
    pub fn new(
        program: &'a Program,
        graph: &'a Graph,
        settings: Settings,
        budget: &'a Budget,
    ) -> Result<Self, Exhausted> {
        let mut prover = Prover::default();
        prover.abstracts = settings.inducts;
        let mut initial = Vec::with_capacity(program.cells);
        for variable in &program.variables {
            let (terms, sort) = (&mut prover.terms, settings.sort(variable));
            initial.extend(variable.cells.clone().map(|cell| match variable.initial(cell) {
                _ if !settings.cells(variable).contains(&cell) => [Term::FALSE; 2],
                _ if let Some((_, words)) = settings.case.filter(|case| case.0 == cell) => {
                    words.map(|word| terms.constant(sort, word))
                }
                Some(word) => [terms.constant(sort, word); 2],
                None if variable.role == Visibility::Secret => {
                    [terms.input(sort), terms.input(sort)]
                }
                None => [terms.input(sort); 2],
            }));
            terms.pay(budget)?;
        }
        let (always, never) = (Term::TRUE, Term::FALSE);
        Ok(Self {
            memory: Store::new(initial.clone()),
            path: [always; 2],
            encoding: Encoding {
                ends: [always; 2],
                assumed: always,
                failed: never,
                misaligned: never,
                cut: [never; 2],
                executions: 0,
            },
            choices: Vec::new(),
            masks: Masks::default(),
            watched: prover.terms.input(Sort::unsigned(64)),
            mixes_outputs: !program
                .body()
                .all()
                .filter_map(|id| Some(program.emission(id)?.1))
                .all_equal(),
            emissions: Vec::new(),
            lapses: Lapses::new(),
            candidates: FxHashMap::default(),
            long_loops: FxHashSet::default(),
            executions: Executions::default(),
            rounds: Vec::new(),
            proposed_leaks: Vec::new(),
            is_probing: false,
            has_choice: program.choice().is_some(),
            is_possibilistic: program.is_possibilistic(),
            merging_steps: settings.steps / 6,
            program,
            graph,
            budget,
            settings,
            prover,
            initial,
        })
    }

    /// Whether each run has its own choices and its own terms. Otherwise the second repeats the
    /// choices of the first, which can prove a program with `?` but never refute it.
    pub fn chooses_freely(&self) -> bool {
        self.is_possibilistic && !self.settings.inducts
    }

    /// Whether the runs must take the guard of `id` alike.
    pub fn is_aligned(&self, id: StatementId) -> bool {
        !self.chooses_freely() && self.graph.is_observed(id)
    }

    /// The cells of `variables` that are in use.
    pub fn cells(&self, variables: impl IntoIterator<Item = VariableId>) -> Vec<usize> {
        variables.into_iter().flat_map(|it| self.settings.cells(&self.program[it])).collect()
    }

    /// The condition that the runs have got here and met the assumptions.
    pub fn known(&mut self) -> Term {
        let Encoding { ends, assumed, .. } = self.encoding;
        self.prover.terms.all([ends[0], ends[1], assumed])
    }

    /// The condition that the runs are a counterexample.
    pub fn failure(&mut self) -> Term {
        let known = self.known();
        let fails = self.prover.terms.and(known, self.encoding.failed);
        self.prover.terms.or(fails, self.encoding.misaligned)
    }

    /// Whether no run was cut off.
    pub fn is_complete(&mut self) -> Result<bool, Exhausted> {
        let cut = self.prover.terms.or(self.encoding.cut[0], self.encoding.cut[1]);
        Ok(!self.prover.is_satisfiable(&[cut], self.budget)?)
    }

    /// The two runs of the last model.
    pub fn inputs(&mut self) -> Leak {
        let model = self.prover.model();
        [0, 1].map(|run| {
            let made = self.choices.iter().filter(|choice| model[choice.path[run].index()] == 1);
            let choices = made.map(|choice| model[choice.value[run].index()]).collect();
            let mut memory = self.initial.iter().map(|pair| model[pair[run].index()]).collect_vec();
            let abstracted = self.program.variables.iter().filter(|it| self.settings.abstracts(it));
            abstracted.for_each(|array| memory[array.cells.start] = 0);
            Run { choices, ..Run::new(memory) }
        })
    }

    /// Adds a model of `query` to the proposed leaks, if it has one with `rounds` few enough to run.
    pub fn propose_leak(&mut self, query: &[Term], rounds: &[Term]) -> Result<bool, Exhausted> {
        for most in [1 << 10, 1 << 16, 1 << 22] {
            if self.proposed_leaks.len() == MAX_PROPOSALS || self.is_possibilistic {
                break;
            }
            let (mut query, terms) = (query.to_vec(), &mut self.prover.terms);
            for &count in rounds {
                let most = terms.constant(terms.sort(count), most);
                query.push(terms.binary(Operator::Less, count, most));
            }
            if self.prover.decide(&query, self.settings.query_steps(), self.budget)? == Some(true) {
                let proposal = self.inputs();
                self.proposed_leaks.push(proposal);
                return Ok(true);
            }
        }
        Ok(false)
    }

    /// Whether one capped query shows `condition` to be impossible in runs that get here.
    pub fn excludes(&mut self, condition: Term) -> Result<bool, Exhausted> {
        let query = [self.known(), condition];
        Ok(self.prover.decide(&query, self.settings.query_steps(), self.budget)? == Some(false))
    }

    pub fn both(&mut self, pair: Pair) -> Term {
        self.prover.terms.and(pair[0], pair[1])
    }

    pub fn and(&mut self, a: Pair, b: Pair) -> Pair {
        self.binary(Operator::And, a, b)
    }

    pub fn binary(&mut self, operator: Operator, a: Pair, b: Pair) -> Pair {
        [0, 1].map(|run| self.prover.terms.binary(operator, a[run], b[run]))
    }

    pub fn not(&mut self, pair: Pair) -> Pair {
        pair.map(|term| self.prover.terms.not(term))
    }

    pub fn ite(&mut self, condition: Pair, then: Pair, otherwise: Pair) -> Pair {
        [0, 1].map(|run| self.prover.terms.ite(condition[run], then[run], otherwise[run]))
    }

    /// Records that each run that is here meets its `condition`, or else does not terminate.
    pub fn require(&mut self, condition: Pair) {
        let holds = [0, 1].map(|run| self.prover.terms.implies(self.path[run], condition[run]));
        self.encoding.ends = self.and(self.encoding.ends, holds);
    }

    /// Records that if `condition` and the equations of `premises` hold, so do the `conclusions`.
    pub fn add_lemma(
        &mut self,
        condition: Term,
        premises: impl IntoIterator<Item = (Term, Term)>,
        conclusions: impl IntoIterator<Item = (Term, Term)>,
    ) {
        let terms = &mut self.prover.terms;
        let (premise, conclusion) =
            (terms.all_equal(condition, premises), terms.all_equal(Term::TRUE, conclusions));
        let lemma = terms.implies(premise, conclusion);
        self.encoding.assumed = terms.and(self.encoding.assumed, lemma);
    }

    /// Records that the goal is broken if the first run is here and meets `condition`.
    pub fn forbid(&mut self, condition: Term) {
        let (known, terms) = (self.known(), &mut self.prover.terms);
        let breaks = terms.all([known, self.path[0], condition]);
        self.encoding.misaligned = terms.or(self.encoding.misaligned, breaks);
    }

    /// Records what comes of a run that faults at `id`: it breaks the goal, or is not compared.
    pub fn check_sites(&mut self, id: StatementId) -> Result<(), Exhausted> {
        let program = self.program;
        for site in program.sites(id) {
            let mut faults = [Term::FALSE; 2];
            for run in [0, 1] {
                let view = View { memory: &self.memory, settings: self.settings, run };
                let terms = &mut self.prover.terms;
                let conditions = site.conditions(program, &view, terms, self.budget)?;
                faults[run] = terms.all(conditions);
            }
            if program.goal == Goal::NoFault {
                self.forbid(faults[0]);
            } else {
                let goes_on = self.not(faults);
                self.require(goes_on);
            }
        }
        Ok(())
    }

    pub fn evaluate(&mut self, root: ExprId) -> Result<Pair, Exhausted> {
        let mut value = |run| {
            let view = View { memory: &self.memory, settings: self.settings, run };
            symbolic::evaluate(self.program, root, &view, &mut self.prover.terms, self.budget)
        };
        Ok([value(0)?, value(1)?])
    }

    /// Gives both runs the first one's term if the two are equal. Left to the end, the solver
    /// would have to prove equal all that is computed from them, which it often cannot.
    pub fn merge(&mut self, pair: Pair) -> Result<Pair, Exhausted> {
        if !self.is_worth_merging(pair) || self.merging_steps == 0 || self.path[0] != self.path[1] {
            return Ok(pair);
        }
        let (start, known) = (self.budget.spent(), self.known());
        let differ = self.prover.terms.binary(Operator::Unequal, pair[0], pair[1]);
        let steps = self.merging_steps.min(self.settings.steps / 10);
        let may_differ = self.prover.decide(&[known, self.path[1], differ], steps, self.budget)?;
        self.merging_steps = self.merging_steps.saturating_sub(self.budget.spent() - start);
        Ok(if may_differ == Some(false) { [pair[0]; 2] } else { pair })
    }

    fn is_worth_merging(&self, pair: Pair) -> bool {
        pair[0] != pair[1]
            && !self.settings.is_basic()
            && !self.is_probing
            && !self.chooses_freely()
    }

    /// Like [`merge`](Self::merge), but by splitting each run's term into cases.
    pub fn merge_by_cases(&mut self, pair: Pair) -> Result<Pair, Exhausted> {
        if !self.is_worth_merging(pair) {
            return Ok(pair);
        }
        let (known, budget) = (self.known(), self.budget);
        let mut split = |term| self.prover.by_cases(term, &[known], budget);
        let both =
            budget.capped(budget.remaining() / 3, || Ok([split(pair[0])?, split(pair[1])?]))?;
        Ok(both.filter(|both| both[0] == both[1]).unwrap_or(pair))
    }

    /// The value of the guard of `id`.
    pub fn guard(&mut self, id: StatementId, guard: ExprId) -> Result<Pair, Exhausted> {
        let value = self.evaluate(guard)?;
        let value = self.merge(value)?;
        if !self.is_aligned(id) {
            return Ok(value);
        }
        let differ = self.prover.terms.binary(Operator::Unequal, value[0], value[1]);
        self.forbid(differ);
        Ok([value[0]; 2])
    }

    pub fn block(&mut self, block: Block) -> Result<(), Exhausted> {
        for id in self.program.steps(block) {
            self.check_sites(id)?;
            match self.program[id].action {
                Action::Assign { target, .. }
                    if let Some((value, element)) = self.program.emission(id) =>
                {
                    self.output(target, value, element)?
                }
                Action::Assign { target, index, value } => self.assign(target, index, value)?,
                Action::If { guard, .. } => self.branch(id, guard)?,
                Action::While { guard } => self.repeat(id, guard)?,
                Action::Assume(relation) if !self.is_probing => self.assume(relation)?,
                Action::Assert(relation) if !self.is_probing => {
                    self.couple()?;
                    self.assert(relation)?
                }
                _ => {}
            }
            self.prover.terms.pay(self.budget)?;
        }
        Ok(())
    }

    fn assign(
        &mut self,
        target: VariableId,
        index: Option<ExprId>,
        value: Option<ExprId>,
    ) -> Result<(), Exhausted> {
        let variable = &self.program[target];
        let index = index.map(|index| self.evaluate(index)).transpose()?;
        let value = match value {
            Some(value) => self.evaluate(value).and_then(|value| self.merge(value))?,
            None => {
                let mut value = [(); 2].map(|()| self.prover.terms.input(variable.element.sort()));
                let is_secret = self.program.channel == Channel::Timing;
                if !self.chooses_freely() && !is_secret && self.path[0] == self.path[1] {
                    match self.settings.tactic == Tactic::Couple && !self.is_probing {
                        true => self.masks.open.push(value),
                        false => value[1] = value[0],
                    }
                }
                self.choices.push(Choice { path: self.path, value });
                value
            }
        };
        if index.is_some() {
            self.show(value);
        }
        if let Some(index) = index.filter(|_| self.settings.abstracts(variable)) {
            let (cell, terms) = (variable.cells.start, &mut self.prover.terms);
            self.memory.set(
                cell,
                [0, 1].map(|run| terms.store(self.memory[cell][run], index[run], value[run])),
            );
            return Ok(());
        }
        for run in [0, 1] {
            let terms = &mut self.prover.terms;
            for (cell, is_hit) in symbolic::elements(variable, index.map(|index| index[run]), terms)
            {
                let mut pair = self.memory[cell];
                pair[run] = terms.ite(is_hit, value[run], pair[run]);
                self.memory.set(cell, pair);
            }
        }
        Ok(())
    }

    fn branch(&mut self, id: StatementId, guard: ExprId) -> Result<(), Exhausted> {
        let (guard, program) = (self.guard(id, guard)?, self.program);
        let truths = guard.map(|it| self.prover.terms.value(it));
        if self.settings.tactic == Tactic::Pace
            && !self.is_probing
            && let [Some(first), Some(second)] = truths
            && first != second
        {
            return self.pace_blocks([first, second].map(|it| program.branch(id, it == 1)));
        }
        self.fork(guard, |this, truth| this.block(program.branch(id, truth)))
    }

    /// Has each run do what `act` does for its value of `guard`.
    pub fn fork(
        &mut self,
        guard: Pair,
        mut act: impl FnMut(&mut Self, bool) -> Result<(), Exhausted>,
    ) -> Result<(), Exhausted> {
        let outer = self.path;
        let mut side = |truth| {
            let taken = if truth { guard } else { self.not(guard) };
            self.path = self.and(outer, taken);
            let mark = self.memory.mark();
            if self.path != [Term::FALSE; 2] {
                act(self, truth)?;
            }
            Ok(self.memory.undo(mark))
        };
        let (then, otherwise) = (side(true)?, side(false)?);
        self.path = outer;
        for (cell, then, otherwise) in self.memory.after_either(then, otherwise) {
            let value = self.ite(guard, then, otherwise);
            let value = self.merge(value)?;
            self.memory.set(cell, value);
        }
        Ok(())
    }
}
