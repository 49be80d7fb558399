//! Data flow slicing (Müller-Olm, "Information Flow Control by Program Analysis", 2017): abstract
//! interpretation, with constants and intervals, of the product of the program with the automaton
//! of critical executions (see `picture.rs`). A program without a critical execution is secure, and
//! the analysis can only find too many.
//!
//! The state `Var(v)` is the taint of `v`. Its abstract memory is kept as the few bounds by which
//! it differs from that of all runs, so the product is never built. The state `Ctl(m)` is the taint
//! of the guard `m`, and becomes `Var(w)` for each `w` that `m` may write.

use std::rc::Rc;

use itertools::Itertools;

use super::Graph;
use super::walk::{Domain, Walker};
use crate::budget::{Budget, Exhausted};
use crate::logic::{Bounds, Interval, Term, TermBounds, Terms};
use crate::program::model::{Program, StatementId, VariableId};

/// The most abstract memories of one automaton state. More are joined.
const MAX_CASES: usize = 4;

/// The most cells of a loop whose intervals are kept apart for each automaton state.
const MAX_CONTROLS: usize = 8;

/// The rounds of a fixed point after which it widens, and after which it gives up.
const ITERATIONS: (usize, usize) = (2, 16);

/// The steps that an outermost loop may take before the rest of it is walked roughly: a fixed part,
/// and one for each of its statements. The first attempt gets a tenth of the fixed part.
const LOOP_STEPS: (u64, u64) = (200_000, 1000);

/// A value is joined again at the end of each block around it. So a loop gets this many more steps
/// for each statement and each such block, up to an average number of blocks.
const NESTING_STEPS: (u64, usize) = (300, 24);

/// The analysis is repeated with this many rounds of each loop peeled, until it succeeds.
pub const PEELINGS: [usize; 3] = [0, 8, 1024];

/// The abstract memories in which an automaton state may be; none if it cannot.
type Cases = Rc<[TermBounds]>;

pub struct Slicing {
    pub bounds: Bounds,
    constants: [Cases; 2],
    alarm: Option<StatementId>,
    /// How many rounds of a loop are walked one by one while its guard is certain.
    peeled: usize,
    /// The value of [`Budget::spent`] after which the rest of the outermost loop is walked roughly.
    deadline: Option<u64>,
    /// How many loops are being walked.
    depth: usize,
}

/// An observation that a critical execution may reach.
pub fn alarm(
    program: &Program,
    graph: &Graph,
    budget: &Budget,
) -> Result<Option<StatementId>, Exhausted> {
    let attempt = |peeled| {
        Ok(Walker::new(program, Some(graph), Slicing::new(peeled), budget).walk()?.domain.alarm)
    };
    let mut alarm = attempt(0)?;
    for &peeled in &PEELINGS[1..] {
        if alarm.is_some() && program.has_loop() {
            let steps = 2_000_000 + 300 * program.size();
            alarm = budget.capped(steps, || attempt(peeled))?.unwrap_or(alarm);
        }
    }
    Ok(alarm)
}

impl Slicing {
    pub fn new(peeled: usize) -> Self {
        let constants = [Rc::from([]), Rc::from([TermBounds::default()])];
        Self { bounds: Bounds::default(), constants, alarm: None, peeled, deadline: None, depth: 0 }
    }
}

impl Domain for Slicing {
    type RunSet = Cases;

    fn terms(&mut self) -> &mut Terms {
        &mut self.bounds.terms
    }

    fn pay(&mut self, budget: &Budget) -> Result<(), Exhausted> {
        self.bounds.pay(budget)
    }

    fn constant(&self, truth: bool) -> Cases {
        Rc::clone(&self.constants[usize::from(truth)])
    }

    fn or(&mut self, a: &Cases, b: &Cases) -> Cases {
        let is_covered =
            |facts: &TermBounds, by: &[TermBounds]| by.iter().any(|wider| facts.implies(wider));
        if let Some((wide, _)) = [(a, b), (b, a)]
            .iter()
            .find(|(wide, narrow)| narrow.iter().all(|facts| is_covered(facts, wide)))
        {
            return Rc::clone(wide);
        }
        let mut cases = a.iter().filter(|facts| !is_covered(facts, b)).cloned().collect_vec();
        let others = b.iter().filter(|facts| !is_covered(facts, &cases)).cloned().collect_vec();
        cases.extend(others);
        if cases.len() > MAX_CASES {
            cases = cases.into_iter().reduce(|a, b| self.bounds.join(&a, &b)).into_iter().collect();
        }
        cases.into()
    }

    fn given(&mut self, cases: &Cases, guard: Term) -> Cases {
        match guard {
            _ if cases.is_empty() => self.constant(false),
            Term::FALSE => self.constant(false),
            Term::TRUE => Rc::clone(cases),
            _ => cases.iter().filter_map(|facts| self.bounds.assume(facts, guard)).collect(),
        }
    }

    fn observe(&mut self, sink: StatementId, context: &Cases, taint: &Cases) {
        let mut pairs = taint.iter().cartesian_product(context.iter());
        if self.alarm.is_none() && pairs.any(|(a, b)| self.bounds.meet(a, b).is_some()) {
            self.alarm = Some(sink);
        }
    }

    fn repeat(walker: &mut Walker<Self>, id: StatementId) -> Result<bool, Exhausted> {
        let outer = walker.domain.deadline;
        walker.domain.deadline = outer.or_else(|| Some(walker.budget.spent() + walker.share(id)));
        walker.domain.depth += 1;
        let goes_on = walker.peel(id);
        walker.domain.depth -= 1;
        walker.domain.deadline = outer;
        goes_on
    }
}

/// What holds at the head of a loop in any round.
#[derive(Clone, PartialEq)]
struct Head {
    /// For each cell that the loop writes.
    values: Vec<Interval>,
    /// For each variable that the loop writes, if it may be tainted.
    states: Vec<Option<Carried>>,
}

/// The abstract memory of one automaton state at the head of a loop.
#[derive(Clone, PartialEq)]
struct Carried {
    /// The facts about terms from before the loop.
    outer: TermBounds,
    /// For each of [`Loop::controls`].
    controls: Vec<Interval>,
}

struct Loop {
    written: Vec<VariableId>,
    cells: Vec<usize>,
    /// The cells among those that guards read.
    controls: Vec<usize>,
    /// The first term that was made inside the loop.
    frontier: Term,
}

impl Walker<'_, Slicing> {
    /// The steps for the outermost loop `id`.
    fn share(&self, id: StatementId) -> u64 {
        let (program, body) = (self.program, self.program.extent(id).all());
        let fixed = if self.domain.peeled == 0 { LOOP_STEPS.0 / 10 } else { LOOP_STEPS.0 };
        let length = body.len();
        let nesting: usize = body.skip(1).map(|id| program.extent(id).all().len() - 1).sum();
        let nesting = nesting.min(NESTING_STEPS.1 * length);
        fixed + LOOP_STEPS.1 * length as u64 + NESTING_STEPS.0 * nesting as u64
    }

    fn has_steps_left(&self) -> bool {
        self.domain.deadline.is_some_and(|deadline| self.budget.spent() < deadline)
    }

    fn may_be(&mut self, guard: Term) -> bool {
        !self.domain.given(&self.context, guard).is_empty()
    }

    /// Walks the rounds that every run makes one by one, and the others to a fixed point.
    fn peel(&mut self, id: StatementId) -> Result<bool, Exhausted> {
        let mut parted = self.domain.constant(false);
        for round in 0.. {
            let (guard, taint) = self.guard(id)?;
            parted = self.domain.or(&parted, &taint);
            let exit = self.domain.terms().not(guard);
            if !self.may_be(guard) {
                break;
            }
            let is_last =
                round == self.domain.peeled || !self.has_steps_left() || self.may_be(exit);
            let goes_on = if is_last {
                self.iterate(id)?
            } else {
                self.block(self.program.branch(id, true))?
            };
            if !goes_on {
                return Ok(false);
            }
            if is_last {
                break;
            }
        }
        self.taint_writes(id, &parted)?;
        Ok(true)
    }

    fn iterate(&mut self, id: StatementId) -> Result<bool, Exhausted> {
        let (body, mut shape) = (self.program.branch(id, true), self.shape(id)?);
        // The iterations of nested loops multiply, so at first inner loops seek no bounds.
        let skips_bounds = self.domain.peeled == 0 && self.domain.depth > 1;
        shape.controls.retain(|_| !skips_bounds);
        let Some(entry) = self.summarise(&shape, Term::TRUE)? else { return Ok(false) };
        let mut head = entry.clone();
        if skips_bounds {
            let sort = |&cell: &usize| self.program.owner(cell).element.sort();
            head.values = shape.cells.iter().map(sort).map(Interval::full).collect();
        }
        for iteration in 0..ITERATIONS.1 {
            if !self.has_steps_left() {
                break;
            }
            let marks = (self.values.mark(), self.taints.mark());
            self.install(&shape, &head);
            let (guard, parted) = self.guard(id)?;
            let carried =
                if self.under(guard, body)? { self.summarise(&shape, guard)? } else { None };
            self.values.undo(marks.0);
            self.taints.undo(marks.1);
            let next = carried
                .map_or(entry.clone(), |carried| self.merge(&shape, &entry, &carried, false));
            let wider = self.merge(&shape, &head, &next, iteration >= ITERATIONS.0);
            if wider == head {
                // `next` holds too, and has lost less to widening.
                return self.leave(id, &shape, &next, &parted);
            }
            head = wider;
        }
        self.repeat_roughly(id)
    }

    fn leave(
        &mut self,
        id: StatementId,
        shape: &Loop,
        head: &Head,
        parted: &Cases,
    ) -> Result<bool, Exhausted> {
        self.install(shape, head);
        let (guard, _) = self.guard(id)?;
        let exit = self.domain.terms().not(guard);
        let Some(after) = self.summarise(shape, exit)? else { return Ok(false) };
        self.install(shape, &after);
        self.taint_writes(id, &parted.iter().map(|facts| facts.before(shape.frontier)).collect())?;
        Ok(true)
    }

    fn shape(&mut self, id: StatementId) -> Result<Loop, Exhausted> {
        let (program, extent) = (self.program, self.program.extent(id));
        self.budget.spend(extent.all().len())?;
        let written = program.writes(extent);
        let tested = (extent.all().filter_map(|id| program[id].action.guard()))
            .flat_map(|guard| program.reads(guard))
            .filter(|variable| written.binary_search(variable).is_ok());
        // The other written variables come second, since a guard after the loop may read them.
        let controls = tested
            .chain(written.iter().copied())
            .unique()
            .flat_map(|variable| self.cells(variable));
        Ok(Loop {
            controls: controls.take(MAX_CONTROLS).collect(),
            cells: written.iter().flat_map(|&variable| self.cells(variable)).collect(),
            frontier: self.domain.terms().frontier(),
            written,
        })
    }

    fn intervals(&mut self, cells: &[usize], facts: &TermBounds) -> Option<Vec<Interval>> {
        cells.iter().map(|&cell| self.domain.bounds.interval(self.values[cell], facts)).collect()
    }

    /// The present state of the runs in which `guard` is true, if there are any.
    fn summarise(&mut self, shape: &Loop, guard: Term) -> Result<Option<Head>, Exhausted> {
        let context = self.domain.given(&self.context, guard);
        let Some(values) = context.first().and_then(|facts| self.intervals(&shape.cells, facts))
        else {
            return Ok(None);
        };
        let mut states = Vec::with_capacity(shape.written.len());
        for variable in &shape.written {
            let mut state = None;
            for facts in self.domain.given(&self.taints[variable.index()], guard).iter() {
                let controls = self.intervals(&shape.controls, facts);
                let case = controls
                    .map(|controls| Carried { outer: facts.before(shape.frontier), controls });
                state = self.merge_states(shape, &state, &case, false);
            }
            states.push(state);
            self.domain.pay(self.budget)?;
        }
        Ok(Some(Head { values, states }))
    }

    /// Starts a round in which no more than `head` is known.
    fn install(&mut self, shape: &Loop, head: &Head) {
        for (&cell, &interval) in shape.cells.iter().zip(&head.values) {
            let (sort, bounds) =
                (self.domain.bounds.terms.sort(self.values[cell]), &mut self.domain.bounds);
            let input = bounds.terms.input(sort);
            bounds.restrict(input, interval);
            self.values.set(cell, input);
        }
        let always = self.intervals(&shape.controls, &TermBounds::default()).unwrap_or_default();
        for (variable, state) in shape.written.iter().zip(&head.states) {
            let facts = state.as_ref().and_then(|state| {
                let mut facts = state.outer.clone();
                for (&cell, &own, &all) in
                    itertools::izip!(&shape.controls, &state.controls, &always)
                {
                    if !all.is_within(own) {
                        facts.set(self.values[cell], own.meet(all)?);
                    }
                }
                Some(facts)
            });
            self.taints.set(variable.index(), facts.into_iter().collect());
        }
    }

    fn merge_intervals(
        &self,
        cells: &[usize],
        a: &[Interval],
        b: &[Interval],
        widens: bool,
    ) -> Vec<Interval> {
        let merge = |(&cell, &a, &b): (&usize, &Interval, &Interval)| match widens {
            _ if b.is_within(a) => a,
            true => a.widen(b, self.domain.bounds.terms.sort(self.values[cell])),
            false => a.join(b),
        };
        itertools::izip!(cells, a, b).map(merge).collect()
    }

    fn merge_states(
        &mut self,
        shape: &Loop,
        a: &Option<Carried>,
        b: &Option<Carried>,
        widens: bool,
    ) -> Option<Carried> {
        let (Some(a), Some(b)) = (a, b) else { return a.clone().or(b.clone()) };
        let outer = match widens || b.outer.implies(&a.outer) {
            true => a.outer.shared_with(&b.outer),
            false => self.domain.bounds.join(&a.outer, &b.outer),
        };
        Some(Carried {
            outer,
            controls: self.merge_intervals(&shape.controls, &a.controls, &b.controls, widens),
        })
    }

    fn merge(&mut self, shape: &Loop, a: &Head, b: &Head, widens: bool) -> Head {
        let states = a
            .states
            .iter()
            .zip(&b.states)
            .map(|(a, b)| self.merge_states(shape, a, b, widens))
            .collect();
        Head { values: self.merge_intervals(&shape.cells, &a.values, &b.values, widens), states }
    }
}
