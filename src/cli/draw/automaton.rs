//! Turns an automaton or a transducer into a graph.

use std::collections::BTreeMap;

use fixedbitset::FixedBitSet;
use itertools::Itertools;

use crate::automata::{EventSet, Label};
use crate::budget::{Budget, Exhausted};
use crate::claim::Events;
use crate::draw::{Edge, Excerpt, Graph, Line, Node, nearest};
use crate::formats::MARKED;
use crate::verify::Diagram;

/// The most events of one label that are spelled out.
const LISTED: usize = 100;

const EPSILON: &str = "ε";

/// How the states and events look.
pub(super) struct Style<'a> {
    pub events: &'a Events,
    pub secret: FixedBitSet,
    pub unseen: EventSet,
    /// Whether to mark the final states even if all are.
    pub is_language: bool,
}

impl Style<'_> {
    /// The `limit` states of `diagram` that are nearest to `centre`. Only those are spelled out.
    pub fn excerpt(
        &self,
        diagram: &Diagram,
        centre: &[usize],
        limit: usize,
        budget: &Budget,
    ) -> Result<Excerpt, Exhausted> {
        let pairs = || diagram.arcs().map(|(from, .., to)| (from.index(), to.index()));
        let total = diagram.names.len();
        let kept = nearest(total, pairs, centre, limit, budget)?;
        // As in source, an automaton whose states are all final does not say so. If it has a
        // marking, that gets the double outline, as in the tool that it came from.
        let marked = diagram.labels.iter().find(|label| label.0 == MARKED).map(|label| &label.1);
        let doubled = if diagram.is_all_final() && !self.is_language {
            marked
        } else {
            Some(&diagram.finals)
        };
        let node = |&state: &usize| Node {
            label: diagram.names.get(state).into_owned(),
            is_final: doubled.is_some_and(|states| states.contains(state)),
            is_secret: self.secret.contains(state),
            ..Node::default()
        };
        let mut graph = Graph { nodes: kept.iter().map(node).collect(), ..Graph::default() };
        let initial = diagram.initial.iter().filter_map(|state| kept.get_index_of(&state.index()));
        initial.for_each(|node| graph.nodes[node].is_initial = true);
        graph.caption = match (graph.nodes.is_empty(), diagram.finals.is_clear()) {
            (true, _) => "no states".to_owned(),
            (false, true) => "no state is final".to_owned(),
            (false, false) => String::new(),
        };

        for (from, arcs) in &diagram.arcs().chunk_by(|arc| arc.0) {
            budget.spend(1)?;
            let Some(from) = kept.get_index_of(&from.index()) else { continue };
            let mut parallel = BTreeMap::<_, BTreeMap<_, Vec<_>>>::new();
            for (_, input, output, to) in arcs {
                budget.spend(1)?;
                match kept.get_index_of(&to.index()) {
                    Some(to) => {
                        parallel.entry(to).or_default().entry(output).or_default().push(input)
                    }
                    None => graph.nodes[from].has_more = true,
                }
            }
            for (to, by_output) in parallel {
                let labels = by_output
                    .into_iter()
                    .flat_map(|(output, inputs)| self.labels(inputs, output.as_ref()));
                let (unseen, seen): (Vec<_>, Vec<_>) =
                    labels.partition(|label| label.0 == Line::Dashed);
                for labels in [seen, unseen].into_iter().filter(|labels| !labels.is_empty()) {
                    let (line, label) =
                        (labels[0].0, labels.into_iter().map(|label| label.1).join(", "));
                    graph.edges.push(Edge { from, to, label, line, is_highlighted: false });
                }
            }
        }
        let centre = centre.iter().filter_map(|state| kept.get_index_of(state)).collect();
        Ok(Excerpt { graph, centre, total })
    }

    /// The words for the transitions between two states that read `inputs` and write `output`.
    fn labels(&self, inputs: Vec<Label>, output: Option<&Label>) -> Vec<(Line, String)> {
        let reads_nothing = inputs.contains(&Label::Epsilon);
        let read = Label::union_of(inputs);
        let Some(output) = output else {
            let sets = [
                (Line::Solid, read.difference(&self.unseen)),
                (Line::Dashed, read.intersection(&self.unseen)),
            ];
            let sets = sets
                .into_iter()
                .filter(|set| !set.1.is_empty())
                .map(|(line, set)| (line, self.list(&set)));
            return sets.chain(reads_nothing.then(|| (Line::Dashed, EPSILON.to_owned()))).collect();
        };
        let line = if *output == Label::Epsilon { Line::Dashed } else { Line::Solid };
        let sides = [(!read.is_empty()).then_some(read), reads_nothing.then(EventSet::default)];
        let pair = |read: EventSet| {
            (line, format!("{}:{}", self.operand(&read), self.operand(&output.events())))
        };
        sides.into_iter().flatten().map(pair).collect()
    }

    fn list(&self, set: &EventSet) -> String {
        let (declared, names) = (self.events.declared(), |set: &EventSet| {
            let more = set.len().saturating_sub(LISTED);
            let names = set.iter().take(LISTED).map(|event| self.events.name(event).into_owned());
            names.chain((more > 0).then(|| format!("and {more} more"))).join(", ")
        });
        let others = declared.difference(set);
        match others.len() {
            _ if set.len() < 6 || !set.is_subset(&declared) => names(set),
            0 => "any".to_owned(),
            count if 3 * count < set.len() => format!("any - {{{}}}", names(&others)),
            _ => names(set),
        }
    }

    /// `set` as one side of `X:Y`.
    fn operand(&self, set: &EventSet) -> String {
        match set.len() {
            0 => EPSILON.to_owned(),
            1 => self.list(set),
            _ => format!("{{{}}}", self.list(set)),
        }
    }
}
