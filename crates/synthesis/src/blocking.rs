//! Deadlock and blocking (Ramadge and Wonham, 1987), on the reachable states of a system.
//!
//! A deadlock is found by breadth-first search. A state blocks if the search backwards from the
//! marked states misses it. Nothing is reduced first, since the planner's reductions keep traces and
//! not what a state can still do.

use fixedbitset::FixedBitSet;

use ifpc_automata::{Event, Explore, StateId, materialize, reverse};
use ifpc_budget::{Budget, Exhausted};
use ifpc_ir::{Ir, Position, PredicateId, SystemId};
use ifpc_plan::{CompiledPredicate, Leak, Machine, Move, Planner, Step, Undecided};

/// A state that the search has met, with the visit and the event that led to it.
type Visit = (StateId, Option<(u32, Option<Event>)>);

/// A run of `system` to a state from which no `marked` one can be reached. With no marking, a run to
/// a state that has no transition.
pub fn blocking(
    ir: &Ir,
    (system, marked): (SystemId, Option<PredicateId>),
    budget: &Budget,
) -> Result<Option<Leak>, Undecided> {
    let planner = Planner::default();
    let marked = marked.map(|it| planner.condition(ir, (system, it), budget)).transpose()?;
    let (mut space, mut visits) = (planner.state_space(ir, system, budget)?, Vec::new());
    let Some(last) = search(&mut space, marked.as_ref(), &mut visits, budget)? else {
        return Ok(None);
    };
    let before = |visit: &Visit| Some(visits[visit.1?.0 as usize]);
    let mut path: Vec<_> = std::iter::successors(Some(visits[last]), before).collect();
    path.reverse();
    let trace: Vec<_> = path.iter().filter_map(|visit| visit.1?.1).collect();

    // The planner finds the parts' moves, and replays them.
    let (ir, end) = (&mut ir.clone(), space.tuple(visits[last].0));
    let at_end = ir.state(system, &end);
    let [runs, trace] = [ir.ending(system, at_end), ir.word(&trace)];
    let [runs, nothing] = [ir.filtered(runs, trace), ir.nothing()];
    let mut run =
        planner.inclusion(ir, runs, nothing, budget)?.leak().ok_or(Undecided::Unconfirmed)?;
    let mut reached = run.start.clone().unwrap_or_default().1;
    run.steps.iter().flat_map(|step| &step.moves).for_each(|it| reached[it.part.index()] = it.to);
    if reached[..] != end[..] {
        // No predicate tells the variables of two copies of a part apart.
        run.start = Some((system, space.tuple(path[0].0)));
        run.steps = path.windows(2).map(|ends| changes(&space, ends[0].0, ends[1])).collect();
    }
    // A dead end may lie beyond the first state that blocks, and empty moves count as steps here.
    Ok(Some(Leak { shortest: marked.is_none() && run.source.len() + 1 == path.len(), ..run }))
}

/// The step from the state `from` to `visit`, with the entries that it changes.
fn changes(space: &Machine, from: StateId, (to, cause): Visit) -> Step {
    let ([from, to], event) =
        ([from, to].map(|state| space.tuple(state)), cause.and_then(|it| it.1));
    let moves = (0..from.len()).filter(|&at| from[at] != to[at]);
    let moves =
        moves.map(|at| Move { part: Position::new(at), from: from[at], to: to[at] }).collect();
    Step { event, seen: Vec::from_iter(event), moves, sites: Vec::new() }
}

/// The place in `visits` of a state that blocks. A dead end ends the search at once.
fn search(
    space: &mut Machine,
    marked: Option<&CompiledPredicate>,
    visits: &mut Vec<Visit>,
    budget: &Budget,
) -> Result<Option<usize>, Exhausted> {
    visits.extend(space.initial(budget)?.into_iter().map(|state| (state, None)));
    let mut seen: FixedBitSet = visits.iter().map(|visit| visit.0.index()).collect();
    let (mut next, mut goals) = (0, Vec::new());
    while let Some(&(state, _)) = visits.get(next) {
        let is_marked = marked.is_some_and(|marked| marked.holds(&space.tuple(state)));
        let row = space.row(state, budget)?;
        budget.spend(1 + row.len())?;
        if is_marked {
            goals.push(state);
        } else if row.is_empty() {
            return Ok(Some(next));
        }
        for (label, to) in row.iter() {
            if !seen.contains(to.index()) {
                seen.grow_and_insert(to.index());
                visits.push((to, Some((next as u32, label.first()))));
            }
        }
        next += 1;
    }
    if marked.is_none() || visits.is_empty() {
        return Ok(None);
    }
    let backward = reverse(&materialize(space, budget)?, budget)?;
    while let Some(state) = goals.pop() {
        if seen.contains(state.index()) {
            seen.remove(state.index());
            budget.spend(1 + backward.row(state).len())?;
            goals.extend(backward.row(state).targets());
        }
    }
    Ok(visits.iter().position(|visit| seen.contains(visit.0.index())))
}
