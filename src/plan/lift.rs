//! Lifts a word back through every image, product and reduction, to the run behind it.

use std::rc::Rc;
use std::sync::Arc;

use super::composite::Selection;
use super::term::Term;
use super::{Move, Undecided};
use crate::automata::{
    Event, EventSet, Explore, Fst, Lazy, Movers, Path, Product, StateId, find_path, has_path,
};
use crate::budget::Budget;
use crate::ir::{LanguageId, Position, Runs};

/// One step of a [`Trail`].
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Stride {
    /// What happens at the bottom of the term.
    pub event: Option<Event>,
    /// What comes out at its top.
    pub seen: Option<Event>,
    pub moves: Vec<Move>,
}

/// What lies behind one word of a term. The events that are seen spell that word.
#[derive(Clone, Debug, Default)]
pub struct Trail {
    /// The node at the bottom.
    pub origin: Option<LanguageId>,
    /// If that is a system, where its parts start.
    pub start: Vec<(Position, StateId)>,
    pub strides: Vec<Stride>,
}

impl Trail {
    /// The events at the bottom.
    pub fn trace(&self) -> Vec<Event> {
        self.strides.iter().filter_map(|stride| stride.event).collect()
    }

    fn spelling(word: &[Event], is_trace: bool) -> Self {
        let stride = |&event| Stride {
            event: is_trace.then_some(event),
            seen: Some(event),
            moves: Vec::new(),
        };
        Self { strides: word.iter().map(stride).collect(), ..Self::default() }
    }
}

fn path(machine: &mut impl Explore, word: &[Event], budget: &Budget) -> Result<Path, Undecided> {
    find_path(machine, word, budget)?.ok_or(Undecided::Unconfirmed)
}

/// The trail behind `word`, which `term` accepts.
pub fn lift(term: &Term, word: &[Event], budget: &Budget) -> Result<Trail, Undecided> {
    match term {
        Term::Plain(nfa, _) if !has_path(&mut &**nfa, word, budget)? => Err(Undecided::Unconfirmed),
        Term::Plain(_, origin) => Ok(Trail { origin: *origin, ..Trail::spelling(word, true) }),
        Term::Filter(_) | Term::Complement(_) => Ok(Trail::spelling(word, false)),
        Term::Given(_, trail) => Ok(trail.clone()),
        Term::Reduced(_, inner) => lift(inner, word, budget),
        Term::Runs(selection, origin, first) => {
            let trail = lift_runs(selection.clone(), *first, word, budget)?;
            Ok(Trail { origin: Some(*origin), ..trail })
        }
        Term::Product(left, right, shared, _) => lift_product([left, right], shared, word, budget),
        Term::Image(source, fst) => lift_image(source, Arc::clone(fst), word, budget),
        Term::Settled(source, demand) => lift_image(source, demand.fst(), word, budget),
        Term::Union(members) => {
            for member in members {
                if has_path(&mut member.machine(budget)?, word, budget)? {
                    return lift(member, word, budget);
                }
            }
            Err(Undecided::Unconfirmed)
        }
    }
}

fn lift_runs(
    selection: Selection,
    first: Position,
    word: &[Event],
    budget: &Budget,
) -> Result<Trail, Undecided> {
    // Each step is the system's, or else a marker's.
    let (mut system, start, steps): (_, _, Vec<_>) = if selection.runs == Runs::Accepted {
        let mut system = selection.system;
        let Path { start, steps } = path(&mut system, word, budget)?;
        (system, start, steps.into_iter().map(|step| (step, true)).collect())
    } else {
        let mut lazy = Lazy::new(selection);
        let Path { start, steps } = path(&mut lazy, word, budget)?;
        let steps = steps.into_iter().map(|(from, event, to)| {
            let (from, to) = (lazy.pair(from), lazy.pair(to));
            ((from.0, event, to.0), from.1 <= to.1)
        });
        let (start, steps) = (lazy.pair(start).0, steps.collect());
        (lazy.into_construction().system, start, steps)
    };
    let positions = (first.0..).map(Position);
    let mut trail =
        Trail { start: positions.zip(system.tuple(start)).collect(), ..Trail::default() };
    for (step, is_move) in steps {
        let mut stride = Stride { event: step.1, seen: step.1, moves: Vec::new() };
        if is_move {
            system.explain(step, first, &mut stride.moves, budget)?;
        }
        trail.strides.push(stride);
    }
    Ok(trail)
}

/// Moves the strides that come before the next one that is seen, and returns that one.
fn next_seen(from: &mut impl Iterator<Item = Stride>, to: &mut Vec<Stride>) -> Option<Stride> {
    for stride in from {
        if stride.seen.is_some() {
            return Some(stride);
        }
        to.push(stride);
    }
    None
}

fn lift_image(
    source: &Term,
    fst: Arc<Fst>,
    word: &[Event],
    budget: &Budget,
) -> Result<Trail, Undecided> {
    let mut lazy = source.image(fst, budget)?;
    let mut alignment = Vec::new();
    for (from, written, to) in path(&mut lazy, word, budget)?.steps {
        let step = (lazy.pair(from), written, lazy.pair(to));
        alignment.push((lazy.construction_mut().input(step, budget)?, written));
    }
    drop(lazy);
    let input: Vec<_> = alignment.iter().filter_map(|&(read, _)| read).collect();
    let mut trail = lift(source, &input, budget)?;
    let mut inner = std::mem::take(&mut trail.strides).into_iter();
    for (read, seen) in alignment {
        let stride = match (read, seen) {
            (None, None) => continue,
            (None, Some(_)) => Stride::default(),
            _ => next_seen(&mut inner, &mut trail.strides).ok_or(Undecided::Unconfirmed)?,
        };
        trail.strides.push(Stride { seen, ..stride });
    }
    trail.strides.extend(inner);
    Ok(trail)
}

fn lift_product(
    [left, right]: [&Rc<Term>; 2],
    shared: &EventSet,
    word: &[Event],
    budget: &Budget,
) -> Result<Trail, Undecided> {
    let mut movers = vec![Movers::Both; word.len()];
    if word.iter().any(|&event| !shared.contains(event)) {
        let product = Product::new(left.machine(budget)?, right.machine(budget)?, shared.clone());
        let mut lazy = Lazy::new(product);
        let steps = path(&mut lazy, word, budget)?.steps.into_iter().filter(|s| s.1.is_some());
        for (who, (from, event, to)) in movers.iter_mut().zip(steps) {
            let step = (lazy.pair(from), event, lazy.pair(to));
            *who = lazy.construction_mut().movers(step, budget)?;
        }
    }
    let share = |other| -> Vec<_> {
        word.iter().zip(&movers).filter(|(_, who)| **who != other).map(|(&on, _)| on).collect()
    };
    let mut first = lift(left, &share(Movers::Right), budget)?;
    let second = lift(right, &share(Movers::Left), budget)?;
    let mut sides = [first.strides.into_iter(), second.strides.into_iter()];
    let mut strides = Vec::new();
    for who in movers {
        let mut joint = Stride::default();
        for (side, other) in sides.iter_mut().zip([Movers::Right, Movers::Left]) {
            if who != other {
                let mut own = next_seen(side, &mut strides).ok_or(Undecided::Unconfirmed)?;
                joint.moves.append(&mut own.moves);
                joint = Stride { event: joint.event.or(own.event), seen: own.seen, ..joint };
            }
        }
        strides.push(joint);
    }
    strides.extend(sides.into_iter().flatten());
    first.start.extend(second.start);
    Ok(Trail { origin: first.origin.or(second.origin), start: first.start, strides })
}
