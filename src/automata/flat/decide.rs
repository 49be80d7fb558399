//! Inclusion of explicit automata, by a portfolio: no direction or order wins everywhere.
//!
//! Most checks are over after a few passes' worth of steps, so those go to plain searches from both
//! ends, with next to no set-up. A check that outlasts them is reduced, and then raced.

use super::Inclusion;
use super::joint::SideBySide;
use super::powerset::Powerset;
use super::race::race;
use super::reversed::Reversed;
use super::search::{Known, Order, Resumable, Search};
use super::tournament::{Tournament, spare};
use crate::automata::Nfa;
use crate::budget::{Budget, Exhausted};

/// The plain searches get as many steps as this many passes over both automata take, and
/// [`ALLOWANCE`] more: about what reducing them and starting a thread cost.
const PASSES: u64 = 24;
const ALLOWANCE: u64 = 1 << 15;

/// The shortest turn of a plain search.
const TURN: u64 = 512;

/// The direction with the larger sets gets no less than one step for this many of the other's.
const MAX_ODDS: u64 = 16;

/// Decides inclusion. A witness does not depend on the timing of threads, and is a shortest one
/// unless finding that out takes more than a fixed number of steps.
pub fn decide(smaller: &Nfa, bigger: &Nfa, budget: &Budget) -> Result<Inclusion, Exhausted> {
    let mut lanes = [false, true].map(|backward| Lane::new(smaller, bigger, backward));
    if let Some(Some(answer)) = spare(take_turns(&mut lanes, smaller, bigger, budget))? {
        return Ok(answer);
    }
    decide_hard(smaller, bigger, lanes.map(|lane| lane.set_size), budget)
}

/// The plain search in one direction.
struct Lane<'a> {
    backward: bool,
    search: Option<Box<dyn Resumable + 'a>>,
    /// The steps that it has had, or before its first turn those that starting will take.
    spent: u64,
    /// The mean size of its sets, which predicts well which direction is the better.
    set_size: u64,
}

impl<'a> Lane<'a> {
    fn new(smaller: &Nfa, bigger: &Nfa, backward: bool) -> Self {
        let (set_size, reversal) = match backward {
            false => (bigger.initial().len(), 0),
            true => (bigger.finals().count_ones(..), smaller.size() + bigger.size()),
        };
        let first_step = set_size * bigger.size() / bigger.state_count().max(1);
        Self {
            backward,
            search: None,
            spent: (reversal + first_step) as u64,
            set_size: set_size as u64,
        }
    }

    fn start(
        &self,
        smaller: &'a Nfa,
        bigger: &'a Nfa,
        budget: &Budget,
    ) -> Result<Box<dyn Resumable + 'a>, Exhausted> {
        let (order, known) = (Order::Breadth, Known::Nothing);
        Ok(if self.backward {
            let (smaller, bigger) =
                (Reversed::new(smaller, budget)?, Reversed::new(bigger, budget)?);
            Box::new(Search::new(smaller, Powerset::new(bigger), order, known))
        } else {
            Box::new(Search::new(smaller, Powerset::new(bigger), order, known))
        })
    }
}

fn take_turns<'a>(
    lanes: &mut [Lane<'a>; 2],
    smaller: &'a Nfa,
    bigger: &'a Nfa,
    budget: &Budget,
) -> Result<Option<Inclusion>, Exhausted> {
    let until = budget.spent() + PASSES * (smaller.size() + bigger.size()) as u64 + ALLOWANCE;
    while budget.spent() < until {
        let weights = lanes.each_ref().map(|lane| u128::from(lane.set_size + 1).pow(2));
        let debt = |at: usize| {
            u128::from(lanes[at].spent) * weights[at].min(u128::from(MAX_ODDS) * weights[1 - at])
        };
        let lane = &mut lanes[usize::from(debt(1) < debt(0))];
        let search = match &mut lane.search {
            Some(search) => search,
            None => lane.search.insert(lane.start(smaller, bigger, budget)?),
        };
        let before = budget.spent();
        let answer = search.advance(TURN + lane.spent / 8, budget)?;
        let (nodes, total_size) = search.extent();
        if let Some(answer) = answer {
            budget.note(|| {
                format!("searched {}, breadth first: {nodes} pairs", direction(lane.backward))
            });
            return Ok(Some(answer.oriented(lane.backward)));
        }
        lane.spent += budget.spent() - before;
        lane.set_size = total_size / nodes.max(1);
    }
    Ok(None)
}

/// Races the two directions, whose sets have been of about `set_sizes` states.
pub(super) fn decide_hard(
    smaller: &Nfa,
    bigger: &Nfa,
    set_sizes: [u64; 2],
    budget: &Budget,
) -> Result<Inclusion, Exhausted> {
    let sides = SideBySide::new(smaller, bigger, budget)?;
    // The likelier winner stays on this thread, which is running already.
    let favourite = set_sizes[1] < set_sizes[0];
    let answer = race(budget, |is_other, budget| {
        let backward = favourite != is_other;
        let joint = sides.merge(backward, budget)?;
        let tournament =
            Tournament::new(&joint, direction(backward), set_sizes[usize::from(backward)]);
        Ok(tournament.run(budget)?.oriented(backward))
    })?;
    Ok(sides.restore(answer))
}

fn direction(backward: bool) -> &'static str {
    if backward { "backward" } else { "forward" }
}
