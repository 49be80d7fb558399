//! Sets of states. They name parts by identity, and get positions only when they meet a system.

use std::rc::Rc;

use fixedbitset::FixedBitSet;
use indexmap::IndexMap;
use itertools::Itertools;
use rustc_hash::{FxBuildHasher, FxHashMap};

use super::claims::Extent;
use super::context::{Eval, Lowering};
use super::generate::Indices;
use super::tuples::{Tuple, Tuples};
use super::value::ConditionId;
use crate::automata::StateId;
use crate::check::cite;
use crate::diagnostic::{Diagnostic, nearest};
use crate::formats::{MARKED, Names};
use crate::ir::{Position, Predicate, PredicateId, System, SystemId};
use crate::syntax::ast::{Ast, Expr, ExprId, Junction};
use crate::syntax::quote;

/// The most names that an error lists, and that are searched for a near one.
const LISTED: usize = 8;
const SEARCHED: usize = 10_000;

#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) enum Test {
    In(FixedBitSet),
    Initial,
    Final,
}

#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) enum Condition {
    /// All or any of the copies of a part pass the test. A system must hold exactly so many.
    Part {
        part: SystemId,
        copies: usize,
        needs_all: bool,
        test: Test,
    },
    /// The condition, as it was written after this automaton and a dot.
    Of(SystemId, ConditionId),
    Not(ConditionId),
    /// All of them, or any.
    Junction(bool, Vec<ConditionId>),
}

/// The positions of each part of a system.
type Positions = IndexMap<SystemId, Vec<Position>, FxBuildHasher>;

#[derive(Default)]
pub(super) struct Conditions {
    all: IndexMap<Condition, Extent, FxBuildHasher>,
    positions: FxHashMap<SystemId, Rc<Positions>>,
    bound: FxHashMap<(ConditionId, SystemId), PredicateId>,
}

impl std::ops::Index<ConditionId> for Conditions {
    type Output = Condition;

    fn index(&self, id: ConditionId) -> &Condition {
        self.all.get_index(id.index()).expect("ids come from this table").0
    }
}

impl Condition {
    fn operands(&self) -> &[ConditionId] {
        match self {
            Condition::Part { .. } => &[],
            Condition::Of(_, one) | Condition::Not(one) => std::slice::from_ref(one),
            Condition::Junction(_, all) => all,
        }
    }
}

/// The name of a state, a family or a label, with its indices evaluated.
#[derive(Clone)]
pub(super) struct Selection {
    pub state: ExprId,
    pub indices: Indices,
}

/// The names that one machine knows.
pub(super) struct StateTable<'t> {
    pub names: &'t Names,
    pub labels: &'t [(String, FixedBitSet)],
    /// Its states with indices, by their symbols in this tree.
    pub indexed: Option<(&'t Ast, &'t Tuples<StateId>)>,
}

impl StateTable<'_> {
    fn family(&self, name: &str) -> Option<(u32, &Tuples<StateId>)> {
        self.indexed.and_then(|(ast, states)| Some((ast.symbol(name)?.0, states)))
    }

    fn label(&self, name: &str) -> Option<&FixedBitSet> {
        self.labels.iter().find(|label| label.0 == name).map(|label| &label.1)
    }
}

impl Lowering<'_> {
    pub fn condition(&mut self, expr: ExprId, condition: Condition) -> Eval<ConditionId> {
        let extents =
            condition.operands().iter().map(|operand| self.conditions.all[operand.index()]);
        let extent = self.extent_over(expr, extents.collect())?;
        Ok(ConditionId::new(self.conditions.all.insert_full(condition, extent).0))
    }

    pub fn junction(
        &mut self,
        expr: ExprId,
        needs_all: bool,
        operands: Vec<ConditionId>,
    ) -> Eval<ConditionId> {
        self.condition(
            expr,
            Condition::Junction(needs_all, operands.into_iter().unique().collect()),
        )
    }

    pub fn selection(&mut self, state: ExprId) -> Eval<Selection> {
        let indices = match self.ast[state] {
            Expr::Reference(reference) => self.indices(state, reference.indices)?,
            _ => Indices::One(Tuple::new()),
        };
        Ok(Selection { state, indices })
    }

    /// The states of each of `tables` that `selection` means. What it spells out must be in one.
    pub fn select(
        &self,
        tables: &[StateTable],
        selection: &Selection,
        owner: &str,
    ) -> Result<Vec<Vec<StateId>>, Diagnostic> {
        let Selection { state, indices } = selection;
        let name: &str = match self.ast[*state] {
            Expr::Integer(number) => &number.to_string(),
            Expr::Reference(reference) => &self.ast[reference.name],
            _ => "",
        };
        let missing = |spelled: &str| self.no_such_state(tables, *state, spelled, owner);
        let mut found = vec![Vec::new(); tables.len()];
        for tuple in indices.tuples() {
            let (spelled, mut exists) = (self.spell_indexed(name, &tuple), false);
            for (table, found) in tables.iter().zip(&mut found) {
                let before = found.len();
                match (indices.wildcards(), table.family(name)) {
                    (Some(fixed), Some((head, states))) => {
                        found.extend(states.fitting(head, fixed, &tuple))
                    }
                    (Some(_), None) => {}
                    (None, family) => {
                        found.extend(table.names.find(&spelled).map(StateId::new));
                        let whole = family.filter(|_| tuple.is_empty());
                        found.extend(
                            whole.into_iter().flat_map(|(head, states)| states.family(head)),
                        );
                    }
                }
                if let Some(label) =
                    table.label(name).filter(|_| tuple.is_empty() && indices.wildcards().is_none())
                {
                    if found.len() > before {
                        let message = format!("`{name}` is both a label and a state of {owner}");
                        let error = Diagnostic::error("E0312", self.ast.span(*state), message);
                        return Err(error.with_help("rename the state in its file"));
                    }
                    found.extend(label.ones().map(StateId::new));
                    exists = true;
                }
                exists |= found.len() > before;
            }
            if !exists && indices.wildcards().is_none() {
                return Err(missing(&spelled));
            }
        }
        if indices.wildcards().is_some() && indices.count() > 0 && found.iter().all(Vec::is_empty) {
            return Err(missing(self.ast.source(*state)));
        }
        Ok(found)
    }

    #[cold]
    fn no_such_state(
        &self,
        tables: &[StateTable],
        state: ExprId,
        spelled: &str,
        owner: &str,
    ) -> Diagnostic {
        let has_labels =
            tables.iter().any(|table| !table.labels.is_empty()) && !spelled.ends_with(']');
        let what = if has_labels { "state or label" } else { "state" };
        let span = self.ast.span(state);
        let error = Diagnostic::error("E0312", span, format!("{owner} has no {what} `{spelled}`"));
        let labels =
            tables.iter().flat_map(|table| table.labels).map(|label| label.0.as_str().into());
        let states = tables.iter().flat_map(|table| table.names.iter());
        let known: Vec<std::borrow::Cow<str>> = labels.chain(states).take(SEARCHED).collect();
        let stem = |name: &'_ str| name.split('[').next().unwrap_or_default().to_owned();
        let stems: Vec<_> = known.iter().map(|name| stem(name)).unique().collect();
        let family = known.iter().filter(|name| stem(name) == stem(spelled)).collect_vec();
        let near = nearest(&stem(spelled), stems.iter().map(String::as_str))
            .filter(|_| !spelled.starts_with(char::is_numeric));
        let list = |mut names: Vec<String>| {
            let more = if names.len() > LISTED { " and more" } else { "" };
            names.truncate(LISTED);
            format!("it has `{}`{more}", names.join("`, `"))
        };
        match near {
            _ if known.is_empty() => {
                error.with_help("`minimize` keeps no names; only `.initial` and `.final` are left")
            }
            _ if !family.is_empty() => {
                error.with_help(list(family.into_iter().map(|name| name.to_string()).collect()))
            }
            Some(near) => error.with_fix(
                format!("did you mean `{}`?", quote(near)),
                self.ast.name_span(state),
                quote(near),
            ),
            None => error.with_help(list(stems)),
        }
    }

    fn positions(&mut self, system: SystemId) -> Rc<Positions> {
        Rc::clone(self.conditions.positions.entry(system).or_insert_with(|| {
            let mut positions = Positions::default();
            for (at, part) in self.model.ir.parts(system).into_iter().enumerate() {
                positions.entry(part).or_default().push(Position::new(at));
            }
            positions.into()
        }))
    }

    /// `automaton.member`.
    pub fn member(&mut self, automaton: ExprId, member: ExprId) -> Eval<ConditionId> {
        let system = self.automaton(automaton)?;
        let (ast, positions) = (self.ast, self.positions(system));
        self.spend(positions.len())?;
        let everywhere = |test| (true, vec![Some(test); positions.len()]);
        let (needs_all, tests) = match ast[member] {
            Expr::Initial => everywhere(Test::Initial),
            Expr::Final => everywhere(Test::Final),
            Expr::Set(states) => (false, self.tests(automaton, &positions, ast.list(states))?),
            named => {
                // A file's own composition is marked where all its automata are.
                let is_marking =
                    matches!(named, Expr::Reference(label) if &ast[label.name] == MARKED);
                (
                    is_marking && self.is_one_file(&positions),
                    self.tests(automaton, &positions, &[member])?,
                )
            }
        };
        let mut atoms = Vec::new();
        for ((&part, places), test) in positions.iter().zip(tests) {
            let test = test.or_else(|| needs_all.then(|| Test::In(FixedBitSet::new())));
            if let Some(test) = test {
                atoms.push(self.condition(
                    member,
                    Condition::Part { part, copies: places.len(), needs_all, test },
                )?);
            }
        }
        let junction = self.junction(member, needs_all, atoms)?;
        self.condition(member, Condition::Of(system, junction))
    }

    fn is_one_file(&self, positions: &Positions) -> bool {
        positions.len() > 1
            && self.file_parts.values().any(|parts| parts.iter().eq(positions.keys()))
    }

    /// For each part, the test for being in one of `states`, unless it has none of them.
    fn tests(
        &mut self,
        automaton: ExprId,
        parts: &Positions,
        states: &[ExprId],
    ) -> Eval<Vec<Option<Test>>> {
        let selections = self.items(states, Self::selection)?;
        let (ir, no_names) = (&self.model.ir, Names::default());
        let table = |&part: &SystemId| match ir[part] {
            System::Part(machine) => StateTable {
                names: ir[machine].state_names().unwrap_or(&no_names),
                labels: ir[machine].labels(),
                indexed: self.indexed_states.get(&machine).map(|(ast, states)| (*ast, states)),
            },
            _ => StateTable { names: &no_names, labels: &[], indexed: None },
        };
        let tables: Vec<_> = parts.keys().map(table).collect();
        let owner = match self.site {
            Some(_) => "the automaton".to_owned(),
            None => cite(self.ast.source(automaton)),
        };
        let mut tests = vec![None; tables.len()];
        for selection in &selections {
            let found = match self.select(&tables, selection, &owner) {
                Ok(found) => found,
                Err(error) => return self.fail(error),
            };
            for ((test, table), found) in
                tests.iter_mut().zip(&tables).zip(found).filter(|(_, found)| !found.is_empty())
            {
                let bits =
                    test.get_or_insert_with(|| FixedBitSet::with_capacity(table.names.len()));
                bits.extend(found.into_iter().map(StateId::index));
            }
        }
        Ok(tests.into_iter().map(|bits| bits.map(Test::In)).collect())
    }

    /// `condition`, the value of `expr`, as a predicate on the positions of `system`.
    pub fn bind(
        &mut self,
        condition: ConditionId,
        system: SystemId,
        expr: ExprId,
    ) -> Eval<PredicateId> {
        if let Some(&known) = self.conditions.bound.get(&(condition, system)) {
            return Ok(known);
        }
        self.spend(1)?;
        let predicate = match self.conditions[condition].clone() {
            Condition::Of(_, inner) => self.bind(inner, system, expr)?,
            Condition::Not(inner) => {
                self.bind(inner, system, expr).map(|inner| self.negated(inner))?
            }
            Condition::Junction(needs_all, operands) => {
                let operands = operands
                    .into_iter()
                    .map(|operand| self.bind(operand, system, expr))
                    .try_collect()?;
                self.joined(needs_all, operands)
            }
            Condition::Part { part, copies, needs_all, test } => {
                let positions = self.positions(system);
                let places = positions.get(&part).map_or(&[][..], Vec::as_slice);
                if places.len() != copies {
                    return self.foreign_part(expr, part, system, places.len());
                }
                let ir = &mut self.model.ir;
                let atom = |&position: &Position| match &test {
                    Test::In(states) => ir.predicate(Predicate::In(position, states.clone())),
                    Test::Initial => ir.predicate(Predicate::Initial(position)),
                    Test::Final => ir.predicate(Predicate::Final(position)),
                };
                let atoms = places.iter().map(atom).collect();
                self.joined(needs_all, atoms)
            }
        };
        self.conditions.bound.insert((condition, system), predicate);
        Ok(predicate)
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

    pub fn negated(&mut self, predicate: PredicateId) -> PredicateId {
        match self.model.ir[predicate] {
            Predicate::Not(inner) => inner,
            _ => self.model.ir.predicate(Predicate::Not(predicate)),
        }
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
        // `S or not S` is how the library says "anywhere".
        let node = match (&operands[..], &flat[..]) {
            (&[one, other], _) if ir[other] == Predicate::Not(one) && !needs_all => {
                return self.always();
            }
            (_, &[only]) => return only,
            _ if needs_all => Predicate::And(flat),
            _ => Predicate::Or(flat),
        };
        self.model.ir.predicate(node)
    }

    /// The automata after which `condition` was written, composed, without those inside others.
    pub fn subject(&mut self, condition: ConditionId, expr: ExprId) -> Eval<SystemId> {
        let (mut pending, mut systems) = (vec![condition], indexmap::IndexSet::new());
        while let Some(next) = pending.pop() {
            match &self.conditions[next] {
                Condition::Of(system, _) => _ = systems.insert(*system),
                other => pending.extend(other.operands().iter().rev()),
            }
        }
        systems.sort_by_key(|&system| std::cmp::Reverse(self.model.ir.part_count(system)));
        let mut covered = rustc_hash::FxHashSet::default();
        let is_new = |&system: &SystemId| {
            self.model.ir.parts(system).into_iter().filter(|&part| covered.insert(part)).count() > 0
        };
        let members = systems.into_iter().filter(is_new).collect();
        self.product(self.ast.span(expr), Junction::Parallel, members)
    }
}
