//! Partial ε-removal: contracts cycles of empty moves, and empty moves that are the only way out of
//! a state or into one. The language stays the same and no transition is added. The other empty
//! moves are closed on demand.

use ifpc_budget::{Budget, Exhausted};
use ifpc_kernel::{Equivalent, Rewrite};

use crate::{NONE, Nfa, StateId, rewritten};

/// `automaton` trimmed and without a cycle of empty moves, and the rewrites that made it so.
pub fn contractions(
    automaton: Equivalent,
    budget: &Budget,
) -> Result<(Equivalent, Vec<Rewrite>), Exhausted> {
    let (mut automaton, mut rewrites) =
        (rewritten(automaton, &Rewrite::Trim, budget)?, vec![Rewrite::Trim]);
    for rule in [cycles, only_exits, only_entries] {
        let nfa = automaton.nfa();
        if nfa.rows().all().epsilons.is_empty() {
            break;
        }
        budget.spend(nfa.state_count() + nfa.rows().all().epsilons.len())?;
        let centres = rule(nfa);
        let changes = |state: StateId| {
            centres[state.index()] != state.0 || nfa.row(state).epsilons.contains(&state)
        };
        if nfa.states().any(changes) {
            rewrites.push(Rewrite::Contract(centres));
            automaton = rewritten(automaton, &rewrites[rewrites.len() - 1], budget)?;
        }
    }
    Ok((automaton, rewrites))
}

/// The strongly connected components of the empty moves, by Tarjan's algorithm.
fn cycles(nfa: &Nfa) -> Vec<u32> {
    let mut component = vec![NONE; nfa.state_count()];
    // A state's place on `open` serves as its index, and then as its low link.
    let mut low = vec![NONE; nfa.state_count()];
    let (mut open, mut path) = (Vec::new(), Vec::new());
    for root in nfa.states() {
        let mut entering = Some(root).filter(|root| low[root.index()] == NONE);
        loop {
            if let Some(state) = entering.take() {
                low[state.index()] = open.len() as u32;
                path.push((state, open.len(), nfa.row(state).epsilons));
                open.push(state);
            }
            let Some((state, place, rest)) = path.last_mut() else { break };
            match rest.split_first() {
                Some((&to, _)) if low[to.index()] == NONE => entering = Some(to),
                Some((&to, others)) => {
                    if component[to.index()] == NONE {
                        low[state.index()] = low[state.index()].min(low[to.index()]);
                    }
                    *rest = others;
                }
                None => {
                    if low[state.index()] as usize == *place {
                        open.drain(*place..).for_each(|member| component[member.index()] = state.0);
                    }
                    path.pop();
                }
            }
        }
    }
    component
}

/// Merges a state that can do nothing but take one empty move with that move's target.
fn only_exits(nfa: &Nfa) -> Vec<u32> {
    let parent = |state| match (nfa.row(state).len(), nfa.row(state).epsilons) {
        (1, &[to]) if nfa.is_final(to) || !nfa.is_final(state) => to.0,
        _ => state.0,
    };
    roots(nfa.states().map(parent).collect())
}

/// Merges a state that is entered by one empty move alone with that move's source.
fn only_entries(nfa: &Nfa) -> Vec<u32> {
    let mut entries = vec![0_u8; nfa.state_count()];
    for to in nfa.rows().all().targets().chain(nfa.initial().iter().copied()) {
        entries[to.index()] = entries[to.index()].saturating_add(1);
    }
    let mut parents: Vec<u32> = nfa.states().map(|state| state.0).collect();
    for from in nfa.states() {
        let alone = |to: &&StateId| entries[to.index()] == 1;
        nfa.row(from).epsilons.iter().filter(alone).for_each(|to| parents[to.index()] = from.0);
    }
    roots(parents)
}

/// Points each node of a forest at its root, which is its own parent.
fn roots(mut parents: Vec<u32>) -> Vec<u32> {
    let mut path = Vec::new();
    for mut node in 0..parents.len() {
        while parents[node] as usize != node {
            path.push(node);
            node = parents[node] as usize;
        }
        path.drain(..).for_each(|below| parents[below] = node as u32);
    }
    parents
}
