//! Translates a system, and the selections of its runs, into a network.
//!
//! Each part offers a vector for each class of events that it treats alike. Interleaving takes all
//! vectors of its members, and a parallel composition joins one of each member that has the event.
//! A marker is written by one more part, in a vector that tests the predicate.

use std::rc::Rc;
use std::sync::Arc;

use ifpc_budget::Exhausted;
use ifpc_ir::*;
use ifpc_nfa::{Event, Label, Nfa, NfaBuilder, RowBuilder, Rows, StateId, bits, copy_row};
use itertools::Itertools;
use rustc_hash::FxHashMap;

use crate::condition::Sources;
use crate::extended::{Extended, Slot, for_each_choice};
use crate::unfold::{Valuations, unfold};
use crate::*;

/// A system as a network. Its parts and then its variables have numbers in a row, by position.
#[derive(Clone)]
pub struct Translated<'a> {
    ir: &'a Ir,
    first: usize,
    variables: Vec<(VariableId, Option<Position>)>,
    part_count: usize,
    /// Each part as it is declared. In `frame`, a condition may have changed where it starts or ends.
    declared: Vec<Arc<Nfa>>,
    pub(crate) frame: Frame,
    pub(crate) vectors: Vec<Vector>,
    /// What the parts stand for, if their variables were unfolded.
    pub(crate) valuations: Option<Rc<Valuations>>,
}

/// The predicates of a system whose first part is at this position.
struct Scope<'a> {
    first: usize,
    sources: Rc<Sources>,
    known: FxHashMap<(PredicateId, bool), Condition>,
    system: &'a Translated<'a>,
}

/// An automaton whose states are `0..count`, and which starts in 0.
fn control(count: usize, transitions: &[(u32, u32, u32)], last: u32) -> Part {
    let mut builder = NfaBuilder::with_states(count);
    for &(from, label, to) in transitions {
        builder.add(StateId(from), Label::Event(Event(label)), StateId(to));
    }
    builder.set_initial(StateId(0));
    builder.set_final(StateId(last));
    Part::plain(builder.build())
}

impl<'a> Translator<'a> {
    /// The vectors of `part` alone. They have no empty move unless it has one.
    pub(crate) fn offers(&self, id: PartId, part: &Part) -> Result<Vec<Vector>, Exhausted> {
        let all = part.nfa.rows().all();
        self.budget.spend(8 + all.len() / 4)?;
        let mut labels = all.letter_events().into_iter().map(Label::Event).collect_vec();
        let (letters, mut has_epsilons) = (labels.len(), !all.epsilons.is_empty());
        labels.extend(all.sets.iter().map(|set| &set.0).unique().cloned().map(Label::Set));
        match &part.kind {
            Kind::Plain => {}
            Kind::Complement(_) => {
                labels.push(Label::Set(ifpc_nfa::EventSet::universe()));
                has_epsilons = false;
            }
            Kind::Extended(own) => {
                let all = own.extension.transitions();
                labels.extend(all.iter().map(|it| it.label.clone()).unique());
                // A label that is computed stands for each of its events in other states.
                for computed in
                    all.iter().filter(|it| it.event.is_some()).map(|it| &it.label).unique()
                {
                    self.budget.spend(computed.events().len())?;
                    labels.extend(computed.events().iter().map(Label::Event));
                }
                has_epsilons =
                    all.iter().any(|it| it.event.is_some() || it.label == Label::Epsilon);
            }
        }
        if labels.len() > letters {
            labels = Label::minterms(&labels, self.budget)?.into_iter().map(|it| it.0).collect();
        }
        let vector = |output: Label| Vector {
            action: Action::of(id, output.first().unwrap_or(EPSILON)),
            output,
        };
        Ok(labels.into_iter().chain(has_epsilons.then_some(Label::Epsilon)).map(vector).collect())
    }

    /// `system` as a network. With `faults`, its only final states are those after a fault.
    pub fn system(&mut self, system: SystemId, faults: bool) -> Result<Translated<'a>, Exhausted> {
        let (ir, part_count) = (self.ir, self.ir.part_count(system));
        self.budget.afford(part_count, 256)?;
        let variables = ir.variables_of(system);
        let first = self.fresh(part_count + variables.len()).index();
        let (declared, frame, vectors, valuations) = Default::default();
        let mut this =
            Translated { ir, first, variables, part_count, declared, frame, vectors, valuations };
        let (mut slots, mut has_copies) = (Vec::new(), false);
        let slot = |entry, id: VariableId| Slot { entry, low: ir[id].low, high: ir[id].high };
        for (&(id, _), entry) in this.variables.iter().zip(first + part_count..) {
            this.frame.variables.insert(PartId::new(entry), ir[id].clone());
            let own = ifpc_nfa::slot(&mut slots, id.index(), Slot::default());
            has_copies |= std::mem::replace(own, slot(entry, id)).entry > 0;
        }
        let common: Rc<[Slot]> = slots.into();
        for (at, part) in ir.parts(system).into_iter().enumerate() {
            let nfa = match ir[part] {
                System::Part(machine) => Arc::clone(&ir[machine].nfa),
                _ => self.lemma(part.into())?.nfa().clone(),
            };
            let kind = ir.extension(part).map_or(Kind::Plain, |extension| {
                let mut slots = Rc::clone(&common);
                for (id, entry) in this.locals(at..at + 1).filter(|_| has_copies) {
                    Rc::make_mut(&mut slots)[id.index()] = slot(entry.index(), id);
                }
                Kind::Extended(Rc::new(Extended { extension: Arc::clone(extension), slots }))
            });
            this.declared.push(Arc::clone(&nfa));
            this.frame.parts.insert(PartId::new(first + at), Part { nfa, kind, is_system: true });
        }
        let mut starting = Vec::new();
        this.vectors = self.synchronise(&this.frame, (system, first), &mut starting)?;
        if faults {
            this.end_anywhere();
            let flag = self.fresh(1);
            this.frame.parts.insert(flag, control(2, &[(0, 0, 1)], 1));
            this.frame.fault = Some(flag);
        }
        if let Some(effort) = self.unfolding.filter(|_| ir.has_variables(system) && part_count > 1)
        {
            unfold(&mut this, effort, self.budget)?;
        }
        for (inner, start, predicate) in starting {
            let condition =
                this.scope(start - first, ir.part_count(inner)).predicate(predicate, true);
            this.frame.require(0, &condition);
        }
        Ok(this)
    }

    /// The vectors of `system`, whose first part is `first`. It lists the `starting` nodes.
    fn synchronise(
        &self,
        frame: &Frame,
        (system, first): (SystemId, usize),
        starting: &mut Vec<(SystemId, usize, PredicateId)>,
    ) -> Result<Vec<Vector>, Exhausted> {
        let (ir, id) = (self.ir, PartId::new(first));
        match ir[system] {
            System::Part(_) | System::Minimized(..) => return self.offers(id, &frame.parts[&id]),
            System::Starting(inner, predicate) => starting.push((inner, first, predicate)),
            _ => {}
        }
        let (members, mut vectors) = (ir[system].members(), Vec::new());
        for (member, positioned) in ir.positioned(members, first).enumerate() {
            let own = self.synchronise(frame, positioned, starting)?;
            vectors.extend(own.into_iter().map(|vector| (member, vector)));
        }
        if !matches!(ir[system], System::Parallel(_)) {
            return Ok(vectors.into_iter().map(|it| it.1).collect());
        }
        let alphabets = members.iter().map(|&member| Label::Set(ir.alphabet(member).clone()));
        let labels = alphabets.chain(vectors.iter().map(|it| it.1.output.clone())).collect_vec();
        let mut joined = Vec::new();
        for (output, places) in Label::minterms(&labels, self.budget)? {
            let (owners, offers) =
                places.split_at(places.partition_point(|&at| at < members.len()));
            let offers = offers.iter().map(|at| &vectors[at - members.len()]).collect_vec();
            let offers = offers.chunk_by(|one, other| one.0 == other.0).collect_vec();
            if offers.iter().map(|own| &own[0].0).eq(owners) {
                let counts = offers.iter().map(|own| own.len() as u64).collect();
                for_each_choice(counts, 128 + 8 * offers.len(), self.budget, |choices| {
                    let chosen =
                        offers.iter().zip(choices).map(|(own, at)| &own[at.index()].1.action);
                    let action = chosen.fold(Action::default(), Action::and);
                    joined.push(Vector { action, output: output.clone() });
                    Ok(())
                })?;
            }
        }
        joined.extend(vectors.into_iter().map(|it| it.1).filter(|it| it.output == Label::Epsilon));
        Ok(joined)
    }

    /// The networks of the runs of `system` that `runs` selects.
    pub(crate) fn runs(
        &mut self,
        system: SystemId,
        runs: Runs,
    ) -> Result<Vec<Translated<'a>>, Exhausted> {
        // The two sides of a goal tend to start with the same system.
        let mut this = match self.first_system.take_if(|it| it.0 == system && self.next == 0) {
            Some((_, known)) => known,
            None => self.system(system, false)?,
        };
        self.next = this.part_ids().end + this.variables.len();
        if this.first == 0 && !self.is_right {
            self.first_system = Some((system, this.clone()));
        }
        let Some(predicate) = runs.predicate() else { return Ok(vec![this]) };
        let mut scope = this.scope(0, this.part_count);
        let holds = scope.predicate(predicate, true);
        let fails = matches!(runs, Runs::Traced(..)).then(|| scope.predicate(predicate, false));
        this.end_anywhere();
        let (Runs::Traced(_, marker) | Runs::Moments(_, marker)) = runs else {
            this.frame.require(1, &holds);
            return Ok(vec![this]);
        };
        // The marker part writes or tests on label 0. In `traced`, each step makes that due again.
        let (id, mut all) = (self.fresh(1), Vec::new());
        if let Some(fails) = &fails {
            all.extend(this.always(fails).filter(|_| self.is_right && this.part_count > 1));
            for vector in &mut this.vectors {
                vector.action.moves.push(Move { part: id, label: Event(1) });
            }
        }
        this.frame.parts.insert(id, control(2, &[(0, 0, 1), (1, 1, 0)], 1));
        for (condition, output) in [(Some(holds), Label::Event(marker)), (fails, Label::Epsilon)] {
            for case in condition.iter().flat_map(|it| it.operands(false)) {
                let action =
                    Action { tests: case.operands(true).to_vec(), ..Action::of(id, Event(0)) };
                this.vectors.push(Vector { action, output: output.clone() });
            }
        }
        all.push(this);
        Ok(all)
    }
}

impl Translated<'_> {
    /// The variables of the parts at `positions`, with their numbers.
    pub(crate) fn locals(
        &self,
        positions: std::ops::Range<usize>,
    ) -> impl Iterator<Item = (VariableId, PartId)> {
        let before =
            |end| self.variables.partition_point(|it| it.1.is_some_and(|at| at.index() < end));
        let first = self.first + self.part_count;
        (before(positions.start)..before(positions.end))
            .map(move |at| (self.variables[at].0, PartId::new(first + at)))
    }

    /// The numbers of the system's own parts.
    pub(crate) fn part_ids(&self) -> std::ops::Range<usize> {
        self.first..self.first + self.part_count
    }

    /// Makes every state of every part final.
    pub fn end_anywhere(&mut self) {
        self.frame.end_anywhere();
    }

    /// The runs in which `condition` always holds, if it asks about each part separately.
    fn always(&self, condition: &Condition) -> Option<Self> {
        let mut frame = Frame { is_redundant: true, ..self.frame.clone() };
        for conjunct in condition.operands(true).iter().filter(|_| frame.variables.is_empty()) {
            let (part, allowed) = conjunct.atom()?;
            let nfa = &mut frame.parts.get_mut(&part)?.nfa;
            let (mut rows, mut row) = (Rows::default(), RowBuilder::default());
            for state in nfa.states() {
                copy_row(nfa.row(state), &mut row, |to| allowed[to.index()].then_some(to));
                rows.push(&mut row);
            }
            let initial = nfa.initial().iter().copied().filter(|it| allowed[it.index()]).collect();
            *nfa = Arc::new(Nfa::new(rows, initial, nfa.finals().clone()));
        }
        frame.variables.is_empty().then(|| Self { frame, valuations: None, ..self.clone() })
    }

    fn scope(&self, first: usize, count: usize) -> Scope<'_> {
        let shared = self.variables.iter().zip(self.part_ids().end..).filter(|it| it.0.1.is_none());
        let all =
            self.locals(first..first + count).chain(shared.map(|it| (it.0.0, PartId::new(it.1))));
        let source = |(variable, id): (VariableId, PartId)| {
            let low = self.ir[variable].low;
            let unfolded = self.valuations.as_ref().and_then(|it| it.column(id));
            let values = |(part, column): (_, Vec<StateId>)| {
                (part, Err(column.into_iter().map(|value| low + i64::from(value.0)).collect()))
            };
            (variable, unfolded.map_or((id, Ok(low)), values))
        };
        let sources = Rc::new(all.map(source).collect());
        Scope { first: self.first + first, sources, known: FxHashMap::default(), system: self }
    }

    /// `predicate` as a condition on its tuples.
    pub fn predicate(&self, predicate: PredicateId) -> Condition {
        self.scope(0, self.part_count).predicate(predicate, true)
    }

    /// A `Where` node as a condition that has a [number](Condition::number).
    pub fn formula(&self, Formula { expr, atoms }: &Formula) -> Condition {
        let mut scope = self.scope(0, self.part_count);
        let atoms = atoms.iter().map(|&atom| scope.predicate(atom, true)).collect_vec();
        Condition::formula(expr, &atoms, &scope.sources, true)
    }

    /// The network. If it is one for faults, evaluating each of `predicates` is a step of it too.
    pub fn network(&self, predicates: &[PredicateId]) -> Network {
        let test =
            |&predicate| Action { tests: vec![self.predicate(predicate)], ..Action::default() };
        let tests = predicates.iter().map(|it| Vector { action: test(it), output: Label::Epsilon });
        Network::new(self.frame.clone(), self.vectors.iter().cloned().chain(tests))
    }
}

impl Scope<'_> {
    /// That `predicate` has the truth value `sign`.
    fn predicate(&mut self, predicate: PredicateId, sign: bool) -> Condition {
        if let Some(known) = self.known.get(&(predicate, sign)) {
            return known.clone();
        }
        let Translated { ir, first, declared, valuations, .. } = self.system;
        let atom = |at: &Position, holds: &dyn Fn(&Nfa, StateId) -> bool| {
            let id = PartId::new(self.first + at.index());
            let own = &declared[id.index() - first];
            let unfolded = valuations.as_ref().and_then(|it| it.locations(id));
            let locations = unfolded.unwrap_or_else(|| own.states().collect());
            let states = locations.iter().positions(|&it| holds(own, it) == sign);
            Condition::within(id, bits(locations.len(), states))
        };
        let condition = match &ir[predicate] {
            Predicate::In(at, states) => atom(at, &|_, state| states.contains(state.index())),
            Predicate::Initial(at) => {
                atom(at, &|nfa, state| nfa.initial().binary_search(&state).is_ok())
            }
            Predicate::Final(at) => atom(at, &Nfa::is_final),
            Predicate::Not(operand) => self.predicate(*operand, !sign),
            junction @ (Predicate::And(all) | Predicate::Or(all)) => {
                let operands = all.iter().map(|&one| self.predicate(one, sign)).collect();
                Condition::junction(matches!(junction, Predicate::And(_)) == sign, operands)
            }
            Predicate::Where(Formula { expr, atoms }) => {
                let mut signed =
                    |sign| atoms.iter().map(|&it| self.predicate(it, sign)).collect_vec();
                let atoms = [signed(false), signed(true)];
                self.expr(expr, &atoms, sign)
            }
        };
        self.known.insert((predicate, sign), condition.clone());
        condition
    }

    /// The connectives at the top of `expr` become junctions, and what reads one part an atom.
    fn expr(&self, expr: &Expr, atoms: &[Vec<Condition>; 2], sign: bool) -> Condition {
        let whole = match expr {
            Expr::Atom(place) => return atoms[usize::from(sign)][*place as usize].clone(),
            Expr::Not(operand) => return self.expr(operand, atoms, !sign),
            Expr::Constant(value) => return Condition::junction((*value != 0) == sign, Vec::new()),
            Expr::All(all) | Expr::Any(all) => {
                let operands = all.iter().map(|one| self.expr(one, atoms, sign)).collect();
                return Condition::junction(matches!(expr, Expr::All(_)) == sign, operands);
            }
            _ => Condition::formula(expr, &atoms[1], &self.sources, sign),
        };
        let atom = || {
            let &[id] = whole.parts() else { return None };
            let states = self.system.frame.parts.get(&id)?.nfa.states();
            let truths = states
                .map(|state| whole.truth(&|_| Some(state))?.ok())
                .collect::<Option<Vec<_>>>()?;
            Some(Condition::within(id, bits(truths.len(), truths.iter().positions(|&it| it != 0))))
        };
        atom().unwrap_or(whole)
    }
}
