//! Sums up the value of an expression that is no property.

use itertools::Itertools;

use super::Model;
use super::parts::Parts;
use crate::automata::{EventSet, Label, Nfa};
use crate::budget::{Budget, Exhausted};
use crate::explain::{faults, unknown};
use crate::ir::{Node, System, SystemId};
use crate::lower::Evaluated;
use crate::outcome::Summary;
use crate::plan::{FaultyRun, Size};
use crate::source::Span;

/// The steps that go into counting the states of a system, unless the limits say how long to go on.
const COUNTING_STEPS: u64 = 1 << 28;

/// The traces of a language that are listed.
const LISTED_TRACES: usize = 10;

impl Model {
    /// The value of the expression that it was loaded with; `None` if that is a property.
    pub fn summary(&self) -> Result<Option<Summary>, Exhausted> {
        let (ir, planner, budget) = (&self.lowered.ir, &self.planner, &self.budget());
        let name = |event| self.lowered.events.name(event).into_owned();
        let value = match self.value {
            Some(Evaluated::Data(ref data)) => Summary::Data { data: data.clone() },
            Some(Evaluated::Alphabet(ref set)) => {
                Summary::Alphabet { events: set.iter().map(name).collect() }
            }
            Some(Evaluated::Automaton(system)) => self.size(system, budget)?,
            Some(Evaluated::Language(language)) => {
                let traces = planner.shortest_traces(ir, language, LISTED_TRACES + 1, budget)?;
                let spelled = traces.iter().map(|trace| trace.iter().copied().map(name).collect());
                let complete = traces.len() <= LISTED_TRACES;
                Summary::Language { traces: spelled.take(LISTED_TRACES).collect(), complete }
            }
            Some(Evaluated::Transducer(transducer)) => {
                let fst = planner.transducer(ir, transducer, budget)?;
                let functional = planner.ambiguity(ir, transducer, budget)?.is_none();
                let (states, transitions) = (fst.state_count(), fst.transitions().count());
                Summary::Transducer { states, transitions, functional }
            }
            Some(Evaluated::States(system, predicate)) => {
                let tuples = planner.expand(ir, system, budget)?.tuples;
                let (parts, mut states) = (Parts::of(self.context(), system, budget), Vec::new());
                let condition = planner.condition(ir, (system, predicate), budget)?;
                for tuple in &tuples {
                    budget.spend(tuple.len())?;
                    if condition.holds(tuple) {
                        states.push(parts.tuple_name(tuple));
                    }
                }
                Summary::States { states, of: tuples.len() }
            }
            Some(Evaluated::Program(_)) => Summary::Other { kind: "program" },
            Some(Evaluated::Workflow) => Summary::Other { kind: "workflow" },
            Some(Evaluated::Property) | None => return Ok(None),
        };
        Ok(Some(match self.cost(budget)? {
            Some(cost) => Summary::Repair { value: value.into(), cost },
            None => value,
        }))
    }

    /// Looks for a fault in the value that it was loaded with. An automaton is counted on the way.
    pub(super) fn examine_value(&mut self) {
        let budget = &self.budget();
        let root: Node = match self.value {
            Some(Evaluated::Automaton(system)) => system.into(),
            Some(Evaluated::Language(language)) => language.into(),
            Some(Evaluated::Transducer(transducer)) => transducer.into(),
            Some(Evaluated::States(system, predicate)) => {
                self.lowered.ir.ending(system, predicate).into()
            }
            _ => return,
        };
        let ir = &self.lowered.ir;
        if !ir.shape(root).has_expressions {
            return;
        }
        let found = match root {
            Node::System(system) => {
                let inner: Vec<_> =
                    ir.parts(system).into_iter().flat_map(|it| ir[it].operands()).collect();
                self.planner.fault(ir, &inner, budget).and_then(|found| match found {
                    None => {
                        Ok(self.count(system, budget)?.map(|size| self.size = Some(size)).err())
                    }
                    found => Ok(found),
                })
            }
            _ => self.planner.fault(ir, &[root], budget),
        };
        self.warnings.extend(match found {
            Ok(run) => run.map(|run| faults::error(self.context(), &run)),
            Err(cause) => {
                Some(unknown::error(cause.into(), "checking that no run faults", Span::default()))
            }
        });
    }

    fn count(
        &self,
        system: SystemId,
        budget: &Budget,
    ) -> Result<Result<Size, FaultyRun>, Exhausted> {
        let steps = if self.options.limits.is_bounded() { u64::MAX } else { COUNTING_STEPS };
        self.planner.size(&self.lowered.ir, system, steps, budget)
    }

    fn size(&self, system: SystemId, budget: &Budget) -> Result<Summary, Exhausted> {
        let ir = &self.lowered.ir;
        let size = match (self.size, &ir[system]) {
            (Some(size), _) => size,
            (_, &System::Part(machine)) => {
                let nfa = &ir[machine].nfa;
                let transitions = single_transitions(nfa) as u64;
                Size { states: nfa.state_count(), transitions, is_complete: true }
            }
            _ => self.count(system, budget)?.expect("only what has expressions can fault"),
        };
        let (states, events) = (size.states, ir.alphabet(system).len());
        if size.is_complete {
            return Ok(Summary::Automaton {
                states,
                transitions: size.transitions as usize,
                events,
            });
        }
        let name = |part| self.lowered.part_name(part).to_owned();
        let parts = ir.parts(system).into_iter().map(name).collect();
        Ok(Summary::Large { parts, events, more_than: states.saturating_sub(1) })
    }
}

/// The number of distinct transitions if each were on one event or on none.
fn single_transitions(nfa: &Nfa) -> usize {
    let count = |state| {
        let row = nfa.row(state);
        if row.sets.is_empty() {
            return row.len();
        }
        let labelled = row.iter().filter_map(|(label, to)| match label {
            Label::Epsilon => None,
            Label::Event(event) => Some((to, EventSet::single(event))),
            Label::Set(set) => Some((to, set)),
        });
        let by_target = labelled.into_group_map();
        row.epsilons.len()
            + by_target.values().map(|sets| EventSet::union_of(sets).len()).sum::<usize>()
    };
    nfa.states().map(count).sum()
}
