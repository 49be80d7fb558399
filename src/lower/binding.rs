//! Ties a set of states to the positions of one system, which makes it a predicate of the IR.

use fixedbitset::FixedBitSet;
use indexmap::IndexMap;
use itertools::Itertools;
use rustc_hash::{FxBuildHasher, FxHashSet};

use super::context::{Eval, Lowering};
use super::states::{StateFormula, Test};
use super::value::StateFormulaId;
use crate::automata::StateId;
use crate::diagnostic::Diagnostic;
use crate::ir::{Position, Predicate, PredicateId, System, SystemId};
use crate::syntax::ast::ExprId;

impl Lowering<'_> {
    /// The set of states `expr` as a predicate on the positions of `system`.
    pub fn predicate(&mut self, expr: ExprId, system: SystemId) -> Eval<PredicateId> {
        let condition = self.states(expr)?;
        self.bind(condition, system, expr)
    }

    /// `condition`, the value of `expr`, as a predicate on the positions of `system`.
    pub fn bind(
        &mut self,
        condition: StateFormulaId,
        system: SystemId,
        expr: ExprId,
    ) -> Eval<PredicateId> {
        if let Some(&known) = self.conditions.bound.get(&(condition, system)) {
            return Ok(known);
        }
        self.spend(1)?;
        let predicate = match self.conditions[condition].clone() {
            StateFormula::Of(_, inner, _) => self.bind(inner, system, expr)?,
            StateFormula::Where(value, atoms) => self.bind_formula(&value, &atoms, system, expr)?,
            StateFormula::Not(inner) => {
                self.bind(inner, system, expr).map(|inner| self.model.ir.negated(inner))?
            }
            StateFormula::Started(_) => {
                let message =
                    "a pair of states speaks of a whole run, so it is no set of states here";
                let error = Diagnostic::error("E0313", self.place(expr), message);
                return self.report(
                    error.with_help("`initial_final_pairs_opaque` and `opaque` take pairs"),
                );
            }
            // `S or not S` is how the library says "anywhere".
            StateFormula::Junction(false, operands)
                if let [one, other] = operands[..]
                    && self.conditions[other] == StateFormula::Not(one) =>
            {
                self.bind(one, system, expr).map(|_| self.always())?
            }
            StateFormula::Junction(false, operands) => self.bind_any(operands, system, expr)?,
            StateFormula::Junction(true, operands) => {
                let (mut excluded, mut bound) = (Vec::new(), Vec::new());
                for operand in operands {
                    match self.conditions[operand] {
                        StateFormula::Not(inner) => excluded.push(inner),
                        _ => bound.push(self.bind(operand, system, expr)?),
                    }
                }
                if !excluded.is_empty() {
                    let excluded = self.bind_any(excluded, system, expr)?;
                    let alternatives = match &self.model.ir[excluded] {
                        Predicate::Or(alternatives) => alternatives.clone(),
                        _ => vec![excluded],
                    };
                    bound.extend(alternatives.into_iter().map(|one| self.model.ir.negated(one)));
                }
                self.joined(true, bound)
            }
            StateFormula::Part { part, copies, needs_all, test } => {
                self.bind_part((part, copies), needs_all, &test, system, expr)?
            }
        };
        self.conditions.bound.insert((condition, system), predicate);
        Ok(predicate)
    }

    /// The `or` of `conditions`, with all that they list of one part's states merged into one set.
    fn bind_any(
        &mut self,
        mut pending: Vec<StateFormulaId>,
        system: SystemId,
        expr: ExprId,
    ) -> Eval<PredicateId> {
        let mut listed = IndexMap::<_, Vec<StateId>, FxBuildHasher>::default();
        let (mut seen, mut bound) = (FxHashSet::default(), Vec::new());
        pending.reverse();
        while let Some(next) = pending.pop() {
            match &self.conditions[next] {
                _ if !seen.insert(next) => {}
                either @ (StateFormula::Of(..) | StateFormula::Junction(false, _)) => {
                    pending.extend(either.operands().iter().rev());
                }
                &StateFormula::Part {
                    part,
                    copies,
                    needs_all: false,
                    test: Test::In(ref states),
                } => {
                    listed.entry((part, copies)).or_default().extend(states);
                }
                _ => bound.push(self.bind(next, system, expr)?),
            }
        }
        self.spend(seen.len())?;
        for (part, states) in listed {
            bound.push(self.bind_part(part, false, &Test::In(states), system, expr)?);
        }
        Ok(self.joined(false, bound))
    }

    fn bind_part(
        &mut self,
        (part, copies): (SystemId, usize),
        needs_all: bool,
        test: &Test,
        system: SystemId,
        expr: ExprId,
    ) -> Eval<PredicateId> {
        let positions = self.positions(system);
        let places = positions.get(&part).map_or(&[][..], Vec::as_slice);
        if places.len() != copies {
            return self.foreign_part(expr, part, system, places.len());
        }
        let ir = &mut self.model.ir;
        // A part that `starting_in` has copied has other initial states than were declared.
        let declared =
            (*test == Test::Initial && !self.originals.parts.is_empty()).then(|| match ir[part] {
                System::Part(machine) => Test::In(ir[machine].nfa.initial().to_vec()),
                _ => Test::In(vec![StateId(0)]),
            });
        let size =
            if let System::Part(machine) = ir[part] { ir[machine].nfa.state_count() } else { 0 };
        let atom = |&position: &Position| match declared.as_ref().unwrap_or(test) {
            Test::In(states) => {
                let mut bits = FixedBitSet::with_capacity(size);
                bits.extend(states.iter().map(|state| state.index()));
                ir.predicate(Predicate::In(position, bits))
            }
            Test::Initial => ir.predicate(Predicate::Initial(position)),
            Test::Final => ir.predicate(Predicate::Final(position)),
        };
        let mut atoms: Vec<_> = places.iter().map(atom).collect();
        if *test == Test::Initial && self.model.ir.has_variables(part) {
            atoms.push(self.initial_values(part, system, expr)?);
        }
        Ok(self.joined(needs_all, atoms))
    }

    #[cold]
    fn foreign_part<T>(
        &mut self,
        expr: ExprId,
        part: SystemId,
        system: SystemId,
        copies: usize,
    ) -> Eval<T> {
        let (part, system) = (self.name_of(part), self.name_of(system));
        let (message, help) = match copies {
            0 => (
                format!("these states belong to {part}, which is no part of {system}"),
                "a part is one declaration with its indices and arguments; `minimize` makes a new one",
            ),
            _ => (
                format!(
                    "these states belong to {part}, of which {system} has {copies} {}",
                    if copies == 1 { "copy" } else { "copies" }
                ),
                "tell the copies apart by an index, as `Clerk[i]`, or name the state after the whole, which means any copy",
            ),
        };
        self.report(Diagnostic::error("E0313", self.place(expr), message).with_help(help))
    }

    /// The predicate that holds everywhere.
    pub fn always(&mut self) -> PredicateId {
        self.model.ir.predicate(Predicate::And(Vec::new()))
    }

    /// `And` or `Or`, with operands of the same kind spliced in.
    fn joined(&mut self, needs_all: bool, operands: Vec<PredicateId>) -> PredicateId {
        let ir = &self.model.ir;
        let spliced = operands.iter().flat_map(|operand| match (&ir[*operand], needs_all) {
            (Predicate::And(inner), true) | (Predicate::Or(inner), false) => inner,
            _ => std::slice::from_ref(operand),
        });
        let flat: Vec<_> = spliced.copied().unique().collect();
        let node = match flat[..] {
            [only] => return only,
            _ if needs_all => Predicate::And(flat),
            _ => Predicate::Or(flat),
        };
        self.model.ir.predicate(node)
    }
}
