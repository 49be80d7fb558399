//! Blocks against the steps that they join. Houdini's invariants are certified on the blocks alone.

use fastrand::Rng;
use itertools::Itertools;

use super::{parse, questions};
use crate::budget::Budget;
use crate::workflow::Question;
use crate::workflow::blocks::Blocks;
use crate::workflow::compose::Composition;
use crate::workflow::formula::{Formula, RelationId};
use crate::workflow::structure::{Structure, Universe};
use crate::workflow::system::{Edge, System};

/// A formula in the first `scope` variables, which often binds more and repeats an argument.
fn formula(random: &mut Rng, scope: usize, depth: usize) -> String {
    match random.u8(..6) {
        0..3 if depth > 0 => {
            let word = ["exists", "forall"][random.usize(..2)];
            format!("({word} x{scope}: {})", formula(random, scope + 1, depth - 1))
        }
        3 if depth > 0 => {
            let [left, right] = [(); 2].map(|()| formula(random, scope, depth - 1));
            format!("({left} {} {right})", ["and", "or", "<=>"][random.usize(..3)])
        }
        _ => {
            let arity = if scope == 0 { 0 } else { random.usize(..4) };
            let arguments = (0..arity).map(|_| format!("x{}", random.usize(..scope))).join(", ");
            format!("{}R{arity}({arguments})", if random.bool() { "not " } else { "" })
        }
    }
}

/// A row of updates that pass their values through relations of no to three places.
fn chain(seed: u64) -> String {
    let random = &mut Rng::with_seed(seed);
    let mut update = |_| {
        let arity = random.usize(..4);
        let parameters = (0..arity).map(|at| format!("x{at}")).join(", ");
        format!("R{arity}({parameters}) := {}", formula(random, arity, 2))
    };
    let updates = (0..8).map(&mut update).join("\n");
    format!(
        "workflow W {{
          hidden relation R0(), R1(Agent), R2(Agent, Agent), R3(Agent, Agent, Agent)
          loop {{
            {updates}
            assert {}
          }}
        }}",
        formula(random, 0, 3)
    )
}

/// Any state, reachable or not, with a value for each input.
fn state(system: &System, random: &mut Rng) -> Structure {
    let workflow = system.workflow;
    let universe = Universe::of_sizes(workflow.sorts.iter().map(|_| 2));
    let facts = (0..workflow.vocabulary())
        .map(RelationId::new)
        .flat_map(|id| universe.tuples(workflow.sorts_of(id)).map(move |tuple| (id, tuple)));
    Structure { facts: facts.filter(|_| random.bool()).collect(), universe }
}

/// Takes random steps from the cut point `from` to the next. Some block must do what they do, and
/// the sink must be reached for just the goals that they violate. False if they end the workflow.
fn walk(system: &System, blocks: &Blocks, from: usize, random: &mut Rng, text: &str) -> bool {
    let (workflow, budget) = (system.workflow, &Budget::unlimited());
    let start = state(system, random);
    let holds =
        |state: &Structure, formula: &Formula| state.satisfies(formula, &[], budget).unwrap();
    let after = |edge: &Edge, before: &Structure| {
        let mut after = edge.apply(workflow, before, budget).unwrap();
        after.facts.extend(start.facts.iter().filter(|fact| workflow.is_input(fact.0)).cloned());
        after
    };
    let own = || blocks.system.outgoing[from].iter().map(|&at| (at, &blocks.system.edges[at]));
    let (mut node, mut now, mut passes) = (from, start.clone(), true);
    let (mut steps, mut inputs) = (Vec::new(), Vec::new());
    loop {
        for goal in system.goals_at(node) {
            let steps = steps.iter().copied().chain(goal.claim.step()).collect_vec();
            let sinks = own().any(|(at, block)| {
                blocks.claims.get(&at) == Some(&goal.claim)
                    && block.steps == steps
                    && holds(&start, &block.guard)
            });
            assert_eq!(sinks, passes && holds(&now, &goal.bad), "{steps:?} in {text}");
        }
        let Some(&next) = random.choice(&system.outgoing[node]) else { return false };
        let edge = &system.edges[next];
        passes &= holds(&now, &edge.assumed) && holds(&now, &edge.guard);
        (node, now) = (edge.to, after(edge, &now));
        steps.extend(&edge.steps);
        inputs.extend(workflow.inputs(edge.formulas()));
        // One value for each input will do only if no two steps read it.
        assert!(steps.iter().all_unique() && inputs.iter().all_unique(), "{steps:?} in {text}");
        if let Some((_, block)) = own().find(|(_, it)| it.to == node && it.steps == steps) {
            assert_eq!(holds(&start, &block.guard), passes, "{steps:?} in {text}");
            assert_eq!(after(block, &start), now, "{steps:?} in {text}");
            return true;
        }
    }
}

#[test]
fn a_block_does_what_its_steps_do() {
    let (random, mut compared) = (&mut Rng::with_seed(0), 0);
    for (text, question) in (0..300).map(|seed| (chain(seed), Question::Safe)).chain(questions(60))
    {
        let (workflow, budget) = (parse(&text), Budget::unlimited());
        let composition = Composition::new(&workflow, question, &budget).unwrap();
        let system = composition.system(composition.goals(), &[]);
        let blocks = Blocks::new(&system, &budget).unwrap();
        let cuts = blocks.system.outgoing.iter().positions(|edges| !edges.is_empty());
        for (from, _) in cuts.cartesian_product(0..8) {
            compared += usize::from(walk(&system, &blocks, from, random, &text));
        }
    }
    assert!(compared >= 4000, "{compared}");
}
