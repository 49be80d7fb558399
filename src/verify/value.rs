//! Sums up the value of an expression that is no property.

use itertools::Itertools;

use super::Model;
use super::parts::Parts;
use crate::automata::{EventSet, Label, Nfa};
use crate::budget::{Budget, Exhausted};
use crate::ir::{System, SystemId};
use crate::lower::Evaluated;
use crate::outcome::Summary;

/// The traces of a language that are listed.
const LISTED_TRACES: usize = 10;

impl Model {
    /// The value of the expression that it was loaded with; `None` if that is a property.
    pub fn summary(&self) -> Result<Option<Summary>, Exhausted> {
        let (ir, planner, budget) = (&self.lowered.ir, &self.planner, &self.budget());
        let name = |event| self.lowered.events.name(event).into_owned();
        Ok(Some(match self.value {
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
        }))
    }

    fn size(&self, system: SystemId, budget: &Budget) -> Result<Summary, Exhausted> {
        let ir = &self.lowered.ir;
        let nfa = match ir[system] {
            System::Part(machine) => ir[machine].nfa.clone(),
            _ => self.planner.expand(ir, system, budget)?.nfa.into(),
        };
        let (states, transitions) = (nfa.state_count(), single_transitions(&nfa));
        Ok(Summary::Automaton { states, transitions, events: ir.alphabet(system).len() })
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
