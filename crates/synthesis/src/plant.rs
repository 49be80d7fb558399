//! An explicit automaton whose transitions say what the attacker sees of them, and whose states
//! say whether they are secret: the product of a system, its observer and a secret language.

use fixedbitset::FixedBitSet;
use smallvec::SmallVec;

use ifpc_automata::{Event, EventSet, Explore, Label, Nfa, Numbering, RowBuilder, Rows, StateId};
use ifpc_budget::{Budget, Exhausted};
use ifpc_ir::{PredicateId, SystemId};
use ifpc_plan::Undecided;

use crate::machines;
use crate::observer::Mealy;
use crate::{Checker, Secret};

/// In place of an event: an empty move, or nothing to see.
pub const NOTHING: Event = Event(u32::MAX);

/// The state of a secret language's automaton once it has rejected.
const REJECTED: StateId = StateId(u32::MAX);

/// Some states, in order.
pub type Subset = SmallVec<[StateId; 4]>;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Edge {
    pub event: Event,
    pub seen: Event,
    pub to: StateId,
}

/// Its states are all reachable, and the initial ones come first.
#[derive(Debug, Default)]
pub struct Plant {
    /// Where the edges of each state end.
    ends: Vec<u32>,
    edges: Vec<Edge>,
    pub initial: usize,
    pub secret: FixedBitSet,
    pub marked: FixedBitSet,
}

/// One number in the order of the two, which is quicker to sort by.
#[inline(always)]
pub fn sort_key(event: Event, to: StateId) -> u64 {
    u64::from(event.0) << 32 | u64::from(to.0)
}

/// The `state` of each of `items`. Most subsets are short, and collecting those is slower.
#[inline(always)]
pub fn subset<T>(items: &[T], state: impl Fn(&T) -> StateId) -> Subset {
    let mut subset = Subset::new();
    items.iter().for_each(|item| subset.push(state(item)));
    subset
}

impl Plant {
    /// The states that can be reached from `initial`, with what each stands for. `expand` calls its
    /// second argument with the event, the sight and the target of each transition.
    pub fn explore<const N: usize, E: From<Exhausted>>(
        initial: impl IntoIterator<Item = [StateId; N]>,
        budget: &Budget,
        mut expand: impl FnMut(
            [StateId; N],
            &mut dyn FnMut(Event, Event, [StateId; N]),
        ) -> Result<(), E>,
    ) -> Result<(Self, Numbering<[StateId; N]>), E> {
        let mut states = Numbering::default();
        initial.into_iter().for_each(|state| _ = states.number(state));
        let mut plant = Self { initial: states.len(), ..Self::default() };
        while plant.len() < states.len() {
            expand(states[StateId::new(plant.len())], &mut |event, seen, to| {
                plant.edges.push(Edge { event, seen, to: states.number(to) });
            })?;
            plant.end_state(budget)?;
        }
        Ok((plant, states))
    }

    /// The product of `system` with `observer`, and with the secret if that is a language.
    pub fn product(
        Checker { ir, planner, budget, .. }: &Checker,
        (system, secret, marked): (SystemId, Secret, Option<PredicateId>),
        observer: &Mealy,
    ) -> Result<Self, Undecided> {
        let traces = match secret {
            Secret::Traces(language) => {
                Some(machines::minimal(planner.automaton(ir, language, budget)?, budget)?)
            }
            Secret::States(_) => None,
        };
        let follow = |state: StateId, event| match traces.as_deref() {
            Some(dfa) if state != REJECTED => dfa.row(state).on(event).next().unwrap_or(REJECTED),
            _ => state,
        };
        let mut space = planner.state_space(ir, system, budget)?;
        let initial = space.initial(budget)?.into_iter().map(|it| [it, StateId(0), StateId(0)]);
        let (mut plant, states) =
            Self::explore(initial, budget, |[state, watcher, past], emit| {
                let row = space.row(state, budget)?;
                budget.spend(row.sets.iter().map(|set| set.0.len()).sum())?;
                row.epsilons.iter().for_each(|&to| emit(NOTHING, NOTHING, [to, watcher, past]));
                let of_sets =
                    row.sets.iter().flat_map(|(set, to)| set.iter().map(|event| (event, *to)));
                for (event, to) in row.letters.iter().copied().chain(of_sets) {
                    let (seen, next) =
                        observer.step(watcher, event).ok_or(Undecided::Unconfirmed)?;
                    emit(event, seen, [to, next, follow(past, event)]);
                }
                Ok::<_, Undecided>(())
            })?;
        let satisfying = |predicate| -> Result<FixedBitSet, Exhausted> {
            let condition = planner.condition(ir, (system, predicate), budget)?;
            budget.spend(states.len() * ir.part_count(system))?;
            Ok(states.select(|state| condition.holds(&space.tuple(state[0]))))
        };
        let is_accepted =
            |past| past != REJECTED && traces.as_deref().is_some_and(|it| it.is_final(past));
        plant.secret = match secret {
            Secret::States(predicate) => satisfying(predicate)?,
            Secret::Traces(_) => states.select(|state| is_accepted(state[2])),
        };
        plant.marked = marked.map(satisfying).transpose()?.unwrap_or_default();
        Ok(plant)
    }

    /// Its runs that `supervisor` allows, which is deterministic and moves on the events in `sensed`.
    pub fn under(
        &self,
        supervisor: &Plant,
        sensed: &EventSet,
        budget: &Budget,
    ) -> Result<(Self, Numbering<[StateId; 2]>), Exhausted> {
        let initial = (0..self.initial).map(|state| [StateId::new(state), StateId(0)]);
        Self::explore(initial, budget, |[state, control], emit| {
            for edge in self.edges(state) {
                let next = match sensed.contains(edge.event) {
                    true => supervisor.successor(control, edge.event),
                    false => Some(control),
                };
                next.into_iter().for_each(|next| emit(edge.event, edge.seen, [edge.to, next]));
            }
            budget.spend(self.edges(state).len())
        })
    }

    /// The subset construction. `view` gives each edge the event by which it is told from others,
    /// and what is seen of it. `None` if the events of a run do not determine what is seen.
    ///
    /// A subset is secret if all its states are.
    pub fn determinize(
        &self,
        view: impl Fn(Edge) -> (Event, Event),
        budget: &Budget,
    ) -> Result<Option<(Self, Numbering<Subset>)>, Exhausted> {
        let is_silent = |edge: Edge| view(edge).0 == NOTHING;
        if self.has_edge(|edge| is_silent(edge) && view(edge).1 != NOTHING) {
            return Ok(None);
        }
        let has_silence = self.has_edge(is_silent);
        let mut inside = FixedBitSet::with_capacity(self.len());
        let mut closed = |mut subset: Subset| {
            if has_silence {
                self.close(&mut subset, &mut inside, is_silent, budget)?;
            }
            Ok(subset)
        };
        let mut subsets = Numbering::default();
        subsets.number(closed((0..self.initial).map(StateId::new).collect())?);
        let (mut dfa, mut moves) = (Self { initial: 1, ..Self::default() }, Vec::new());
        while dfa.len() < subsets.len() {
            let sources = &subsets[StateId::new(dfa.len())];
            moves.clear();
            for &edge in sources.iter().flat_map(|&state| self.edges(state)) {
                if let (event, seen) = view(edge)
                    && event != NOTHING
                {
                    moves.push(Edge { event, seen, to: edge.to });
                }
            }
            budget.spend(sources.len() + moves.len())?;
            moves.sort_unstable_by_key(|edge| sort_key(edge.event, edge.to));
            moves.dedup();
            for alike in moves.chunk_by(|one, other| one.event == other.event) {
                if alike.iter().any(|edge| edge.seen != alike[0].seen) {
                    return Ok(None);
                }
                let target = closed(subset(alike, |edge| edge.to))?;
                dfa.edges.push(Edge { to: subsets.number(target), ..alike[0] });
            }
            dfa.end_state(budget)?;
        }
        dfa.secret = subsets.select(|subset| self.gives_away(subset));
        Ok(Some((dfa, subsets)))
    }

    /// The subset construction on `event` of each edge, all of which is seen.
    pub fn subsets(
        &self,
        event: impl Fn(Edge) -> Event,
        budget: &Budget,
    ) -> Result<(Self, Numbering<Subset>), Exhausted> {
        let built = self.determinize(|edge| (event(edge), event(edge)), budget)?;
        Ok(built.expect("an event determines itself"))
    }

    /// Whether someone who holds just `states` possible knows the secret.
    pub fn gives_away(&self, states: &[StateId]) -> bool {
        !states.is_empty() && states.iter().all(|state| self.secret.contains(state.index()))
    }

    /// Adds to `states` those that the edges which `follows` lead to, and sorts them. `inside` is
    /// room to work in, and is empty before and after.
    pub fn close(
        &self,
        states: &mut Subset,
        inside: &mut FixedBitSet,
        follows: impl Fn(Edge) -> bool,
        budget: &Budget,
    ) -> Result<(), Exhausted> {
        states.iter().for_each(|state| inside.insert(state.index()));
        let mut next = 0;
        while let Some(&state) = states.get(next) {
            budget.spend(1 + self.edges(state).len())?;
            let targets =
                self.edges(state).iter().filter(|&&edge| follows(edge)).map(|edge| edge.to);
            states.extend(targets.filter(|to| !inside.put(to.index())));
            next += 1;
        }
        states.iter().for_each(|state| inside.remove(state.index()));
        states.sort_unstable();
        Ok(())
    }

    /// The edges that `keeps`, each turned round.
    pub fn reversed(
        &self,
        keeps: impl Fn(Edge) -> bool,
        budget: &Budget,
    ) -> Result<Self, Exhausted> {
        budget.spend(self.edges.len())?;
        let mut turned = Vec::new();
        for from in self.states() {
            let kept = self.edges(from).iter().filter(|&&edge| keeps(edge));
            turned.extend(kept.map(|&edge| (edge.to, Edge { to: from, ..edge })));
        }
        turned.sort_unstable();
        let mut count = 0;
        let end = |state| {
            count += turned[count..].iter().take_while(|edge| edge.0 == state).count();
            count as u32
        };
        let ends = self.states().map(end).collect();
        Ok(Self { ends, edges: turned.into_iter().map(|edge| edge.1).collect(), ..Self::default() })
    }

    fn end_state(&mut self, budget: &Budget) -> Result<(), Exhausted> {
        let start = self.ends.last().copied().unwrap_or(0);
        self.ends.push(u32::try_from(self.edges.len()).map_err(|_| Exhausted::Memory)?);
        budget.spend(1 + self.edges.len() - start as usize)
    }

    pub fn has_edge(&self, test: impl Fn(Edge) -> bool) -> bool {
        self.edges.iter().any(|&edge| test(edge))
    }

    pub fn len(&self) -> usize {
        self.ends.len()
    }

    pub fn states(&self) -> impl Iterator<Item = StateId> + use<> {
        (0..self.len()).map(StateId::new)
    }

    #[inline]
    pub fn edges(&self, state: StateId) -> &[Edge] {
        let start = state.index().checked_sub(1).map_or(0, |before| self.ends[before]);
        &self.edges[start as usize..self.ends[state.index()] as usize]
    }

    /// Where `event` leads, if the edges of each state are in order and have different events.
    pub fn successor(&self, state: StateId, event: Event) -> Option<StateId> {
        let edges = self.edges(state);
        edges.binary_search_by_key(&event, |edge| edge.event).ok().map(|at| edges[at].to)
    }

    /// Its events and states, of which `finals` are final.
    pub fn nfa(&self, finals: FixedBitSet) -> Nfa {
        let (mut rows, mut row) = (Rows::default(), RowBuilder::default());
        for state in self.states() {
            self.edges(state).iter().for_each(|edge| row.add(Label::Event(edge.event), edge.to));
            rows.push(&mut row);
        }
        Nfa::new(rows, (0..self.initial).map(StateId::new).collect(), finals)
    }
}
