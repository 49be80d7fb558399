//! Incremental SAT solving for a circuit's wires, within a budget: Tseitin's encoding on demand,
//! for the CDCL solver `batsat`.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use batsat::{Callbacks, Lit, SolverInterface, SolverOpts, Theory, TheoryArg, lbool};
use rustc_hash::{FxHashMap, FxHashSet};

use super::difference::{Difference, Graph};
use super::{Bit, Circuit, Gate, Values};
use ifpc_budget::{Budget, Exhausted};

/// Steps charged for turning one gate into clauses.
const GATE_COST: usize = 16;

/// Steps charged for a conflict, beside the assignments that it undoes.
const CONFLICT_COST: usize = 200;

/// A solver for the wires of one [`Circuit`], which may grow between calls. Only the gates that
/// a clause or an assumption depends on reach it. One step is about one assignment.
pub struct Solver {
    sat: batsat::Solver<Stop>,
    literals: FxHashMap<usize, Lit>,
    /// Clauses that wait for the next call, which has the circuit and the budget at hand.
    pending: Vec<Vec<Bit>>,
    asserted: FxHashSet<Bit>,
    core: Vec<Bit>,
    scratch: Vec<Lit>,
}

impl Default for Solver {
    fn default() -> Self {
        let options = SolverOpts { min_learnts_lim: 2000, ..SolverOpts::default() };
        Self {
            sat: batsat::Solver::new(options, Stop::default()),
            literals: FxHashMap::default(),
            pending: Vec::new(),
            asserted: FxHashSet::default(),
            core: Vec::new(),
            scratch: Vec::new(),
        }
    }
}

impl Solver {
    /// Requires `bit` from now on.
    pub fn assert(&mut self, bit: Bit) {
        self.add_clause([bit]);
    }

    /// Requires one of `bits` from now on. For a clause that can be withdrawn, include the
    /// negation of a fresh input, assume that input while it counts, and assert its negation after.
    pub fn add_clause(&mut self, bits: impl IntoIterator<Item = Bit>) {
        self.pending.push(bits.into_iter().collect());
    }

    /// Whether the clauses and `assumptions` can all be true. The solver stays usable after the
    /// budget has run out.
    pub fn solve(
        &mut self,
        circuit: &Circuit,
        assumptions: &[Bit],
        budget: &Budget,
    ) -> Result<bool, Exhausted> {
        self.search(circuit, assumptions, &mut Graph::default(), budget)
    }

    /// Values of the unknowns with which the clauses are true, if each of `atoms` is an input that
    /// stands for a constraint. The solver is of no use for other atoms afterwards.
    pub(super) fn solve_differences(
        &mut self,
        circuit: &Circuit,
        atoms: impl Iterator<Item = (Bit, Difference)>,
        budget: &Budget,
    ) -> Result<Option<Vec<i128>>, Exhausted> {
        let mut graph = Graph::default();
        for (bit, meaning) in atoms {
            graph.define(self.encode(circuit, bit, budget)?, meaning);
        }
        Ok(self.search(circuit, &[], &mut graph, budget)?.then_some(graph.solution))
    }

    fn search(
        &mut self,
        circuit: &Circuit,
        assumptions: &[Bit],
        graph: &mut Graph,
        budget: &Budget,
    ) -> Result<bool, Exhausted> {
        self.flush(circuit, budget)?;
        let assumed = self.encode_all(circuit, assumptions, budget)?;
        let stop = Arc::clone(&self.sat.cb().0);
        stop.store(false, Relaxed);
        let assigned = self.sat.proved_at_lvl_0().len();
        let mut meter =
            Meter { budget, stop, graph, levels: Vec::new(), assigned, owed: 0, error: None };
        let answer = self.sat.solve_limited_th(&mut meter, &assumed);
        self.core.clear();
        if answer == lbool::FALSE {
            // batsat reports the negations of the assumptions that failed.
            let failed = assumptions.iter().zip(assumed);
            let failed = failed.filter(|&(_, literal)| self.sat.unsat_core_contains_lit(!literal));
            self.core.extend(failed.map(|(&bit, _)| bit));
        } else if answer != lbool::TRUE {
            return Err(meter.error.unwrap_or(Exhausted::Steps));
        }
        budget.spend(assumptions.len() + 1)?;
        Ok(answer == lbool::TRUE)
    }

    /// After a satisfiable call: the value of `bit`, or `None` if nothing depended on it.
    pub fn value(&self, bit: Bit) -> Option<bool> {
        bit.constant().or_else(|| {
            let value = self.sat.value_lit(self.literal(bit)?);
            (value != lbool::UNDEF).then_some(value == lbool::TRUE)
        })
    }

    /// After a satisfiable call: the value of every wire. Inputs that did not matter are false.
    pub fn model(&self, circuit: &Circuit) -> Values {
        circuit.evaluate(|input| self.value(input).unwrap_or(false))
    }

    /// After an unsatisfiable call: assumptions that already contradict the clauses, in the order
    /// in which they were given. It need not be minimal.
    pub fn core(&self) -> &[Bit] {
        &self.core
    }

    fn flush(&mut self, circuit: &Circuit, budget: &Budget) -> Result<(), Exhausted> {
        while let Some(clause) = self.pending.pop() {
            if let Err(error) = self.add(circuit, &clause, budget) {
                self.pending.push(clause);
                return Err(error);
            }
        }
        Ok(())
    }

    fn add(&mut self, circuit: &Circuit, clause: &[Bit], budget: &Budget) -> Result<(), Exhausted> {
        budget.spend(clause.len())?;
        // An asserted conjunction needs no variable of its own.
        if let [bit] = *clause
            && let (Gate::And(a, b), None) = (circuit.gate(bit), self.literal(bit))
        {
            if self.asserted.insert(bit) {
                match bit.is_negated() {
                    true => self.pending.push(vec![!a, !b]),
                    false => self.pending.extend([vec![a], vec![b]]),
                }
            }
            return Ok(());
        }
        let mut literals = self.encode_all(circuit, clause, budget)?;
        self.sat.add_clause_reuse(&mut literals);
        Ok(())
    }

    fn literal(&self, bit: Bit) -> Option<Lit> {
        self.literals.get(&bit.gate()).map(|literal| literal.apply_sign(!bit.is_negated()))
    }

    fn encode_all(
        &mut self,
        circuit: &Circuit,
        bits: &[Bit],
        budget: &Budget,
    ) -> Result<Vec<Lit>, Exhausted> {
        bits.iter().map(|&bit| self.encode(circuit, bit, budget)).collect()
    }

    /// Tseitin's encoding of everything that `root` depends on.
    fn encode(&mut self, circuit: &Circuit, root: Bit, budget: &Budget) -> Result<Lit, Exhausted> {
        let mut stack = Vec::new();
        loop {
            let bit = stack.last().copied().unwrap_or(root);
            if let Some(literal) = self.literal(bit) {
                match stack.pop() {
                    Some(_) => continue,
                    None => return Ok(literal),
                }
            }
            let gate = circuit.gate(bit);
            match gate.operands().find(|&operand| self.literal(operand).is_none()) {
                Some(operand) => stack.push(operand),
                None => {
                    budget.spend(GATE_COST)?;
                    let output = self.define(gate);
                    self.literals.insert(bit.gate(), output);
                }
            }
        }
    }

    fn define(&mut self, gate: Gate) -> Lit {
        let out = Lit::new(self.sat.new_var_default(), true);
        let mut operands = [out; 3];
        for (slot, operand) in operands.iter_mut().zip(gate.operands()) {
            *slot = self.literal(operand).expect("operands are encoded first");
        }
        let [a, b, c] = operands;
        let clauses: &[&[Lit]] = match gate {
            Gate::False => &[&[!out]],
            Gate::Input => &[],
            Gate::And(..) => &[&[!out, a], &[!out, b], &[out, !a, !b]],
            Gate::Xor(..) => &[&[!out, a, b], &[!out, !a, !b], &[out, !a, b], &[out, a, !b]],
            Gate::Ite(..) => &[
                &[!out, !a, b],
                &[!out, a, c],
                &[out, !a, !b],
                &[out, a, !c],
                &[!out, b, c],
                &[out, !b, !c],
            ],
        };
        for clause in clauses {
            self.scratch.clear();
            self.scratch.extend_from_slice(clause);
            self.sat.add_clause_reuse(&mut self.scratch);
        }
        out
    }
}

/// The flag by which a [`Meter`] interrupts the search.
#[derive(Default)]
struct Stop(Arc<AtomicBool>);

impl Callbacks for Stop {
    fn stop(&self) -> bool {
        self.0.load(Relaxed)
    }
}

/// Charges the search to a budget, and has `graph` check it. Unlike a callback, a theory is passed
/// to each call and so can borrow the budget.
struct Meter<'a> {
    budget: &'a Budget,
    stop: Arc<AtomicBool>,
    graph: &'a mut Graph,
    /// The length of the trail at the start of each decision level.
    levels: Vec<usize>,
    assigned: usize,
    owed: usize,
    error: Option<Exhausted>,
}

impl Theory for Meter<'_> {
    fn final_check(&mut self, _: &mut TheoryArg) {}

    fn partial_check(&mut self, state: &mut TheoryArg) {
        let assigned = state.model().len();
        if let Err(clause) = self.graph.follow(state.model(), &mut self.owed) {
            state.raise_conflict(&clause, false);
        }
        let steps = std::mem::take(&mut self.owed) + assigned.saturating_sub(self.assigned);
        self.assigned = assigned;
        if let Err(error) = self.budget.spend(steps) {
            self.error = Some(error);
            self.stop.store(true, Relaxed);
        }
    }

    fn create_level(&mut self) {
        self.levels.push(self.assigned);
    }

    fn pop_levels(&mut self, count: usize) {
        let kept = self.levels.len() - count;
        if let Some(&start) = self.levels.get(kept) {
            self.owed += CONFLICT_COST + self.assigned.saturating_sub(start);
            self.assigned = start;
            self.graph.truncate(start);
        }
        self.levels.truncate(kept);
    }

    fn n_levels(&self) -> usize {
        self.levels.len()
    }

    fn explain_propagation(&mut self, _: Lit) -> &[Lit] {
        &[]
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Random wires over five inputs, each with its truth table.
    fn random_wires(circuit: &mut Circuit, random: &mut fastrand::Rng) -> Vec<(Bit, u32)> {
        let tables = [0xaaaa_aaaa, 0xcccc_cccc, 0xf0f0_f0f0, 0xff00_ff00, 0xffff_0000];
        let mut wires = Vec::from(tables.map(|table| (circuit.input(), table)));
        wires.push((Bit::FALSE, 0));
        for _ in 0..40 {
            let [(a, x), (b, y), (c, z)] = std::array::from_fn(|_| {
                let (bit, table) = wires[random.usize(..wires.len())];
                if random.bool() { (bit, table) } else { (!bit, !table) }
            });
            wires.push(match random.u8(..3) {
                0 => (circuit.and(a, b), x & y),
                1 => (circuit.xor(a, b), x ^ y),
                _ => (circuit.ite(a, b, c), x & y | !x & z),
            });
        }
        wires
    }

    #[test]
    fn answers_models_and_cores_agree_with_truth_tables() {
        let (mut random, budget) = (fastrand::Rng::with_seed(1), Budget::unlimited());
        for _ in 0..300 {
            let (mut circuit, mut solver) = (Circuit::default(), Solver::default());
            let wires = random_wires(&mut circuit, &mut random);
            let tables: FxHashMap<Bit, u32> = wires.iter().copied().collect();
            let meet = |from, bits: &[Bit]| bits.iter().fold(from, |all, bit| all & tables[bit]);
            let mut required = u32::MAX;
            for round in 0..8 {
                let [a, b, c, d] = std::array::from_fn(|_| wires[random.usize(..wires.len())].0);
                if round % 4 == 3 {
                    solver.assert(d);
                    required &= tables[&d];
                }
                let satisfiable = solver.solve(&circuit, &[a, b, c], &budget).unwrap();
                assert_eq!(satisfiable, meet(required, &[a, b, c]) != 0);
                if satisfiable {
                    let model = solver.model(&circuit);
                    let row: u32 = (0..5).map(|i| u32::from(model.get(wires[i].0)) << i).sum();
                    assert_eq!(meet(required, &[a, b, c]) >> row & 1, 1);
                    assert!(wires.iter().all(|&(bit, t)| model.get(bit) == (t >> row & 1 == 1)));
                } else {
                    assert_eq!(meet(required, solver.core()), 0);
                }
            }
        }
    }

    #[test]
    fn a_hard_query_stops_at_its_cap_and_the_solver_goes_on() {
        let (mut circuit, mut solver) = (Circuit::default(), Solver::default());
        let crowded = circuit.input();
        let pigeons: Vec<[Bit; 13]> =
            (0..14).map(|_| std::array::from_fn(|_| circuit.input())).collect();
        for (index, pigeon) in pigeons.iter().enumerate() {
            solver.add_clause(pigeon.iter().copied().chain([!crowded]));
            for other in &pigeons[..index] {
                pigeon.iter().zip(other).for_each(|(&a, &b)| solver.add_clause([!a, !b]));
            }
        }
        let budget = Budget::unlimited();
        assert_eq!(
            budget.capped(100_000, || solver.solve(&circuit, &[crowded], &budget)),
            Ok(None)
        );
        assert_eq!(solver.solve(&circuit, &[!crowded], &budget), Ok(true));
    }
}
