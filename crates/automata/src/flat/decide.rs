//! Language inclusion of explicit automata, by a portfolio: no direction or order wins everywhere.
//!
//! Most checks end within a few passes' worth of steps, so the first phase runs an antichain search
//! and a simulation game from either end, with next to no set-up. A check that outlasts it is
//! reduced by bisimulation, and its two directions run in parallel. Reversing both automata
//! preserves inclusion, so either direction's answer is right.

use std::sync::Arc;

use super::game::{Game, ResumableGame};
use super::joint::{Side, SideBySide};
use super::orders::{self, unless_out_of_memory};
use super::plain::{Backward, Forward, is_plain};
use super::powerset::Powerset;
use super::race::race;
use super::search::Search;
use super::strategy::{Order, Resumable};
use super::{Inclusion, Method, reverse};
use crate::{Explore, Nfa};
use ifpc_budget::{Budget, Exhausted};

/// The first phase gets the steps of this many passes over both automata, and [`ALLOWANCE`]
/// more: about what reducing them and starting a thread cost.
const PASSES: u64 = 24;
const ALLOWANCE: u64 = 1 << 15;

/// The shortest turn.
const TURN: u64 = 512;

/// The less promising direction or method still gets one step for this many of the other's.
const MAX_ODDS: u64 = 16;

/// A game is favoured until it has taken this many passes. Most that are won take fewer.
const GAME_PASSES: u64 = 6;

/// The steps that may go into finding a shortest witness once some witness is known.
const SHORTENING: u64 = 1 << 23;

/// How [`decide`] came to its answer. It leaves this as a [note](Budget::note).
#[derive(Clone, Copy, Debug)]
pub struct Decided {
    /// Whether it read the words from their ends.
    pub backward: bool,
    /// The states of both sides after their bisimulation quotient, if that was taken.
    pub quotient: Option<usize>,
    /// What found the answer.
    pub method: Method,
}

/// Decides inclusion. A witness does not depend on the timing of threads, and is a shortest one
/// unless finding that out takes more than 2^23 further steps.
pub fn decide(smaller: &Nfa, bigger: &Nfa, budget: &Budget) -> Result<Inclusion, Exhausted> {
    let mut directions = [false, true].map(|backward| Direction::new(smaller, bigger, backward));
    if let Some(Some(answer)) = unless_out_of_memory(decide_directly(&mut directions, budget))? {
        return Ok(answer);
    }
    decide_hard(smaller, bigger, directions.map(|direction| direction.set_size), budget)
}

/// Gives turns to the two directions, and more to the one whose sets are smaller.
fn decide_directly(
    directions: &mut [Direction<'_>; 2],
    budget: &Budget,
) -> Result<Option<Inclusion>, Exhausted> {
    let until = budget.spent() + PASSES * directions[0].size() + ALLOWANCE;
    while budget.spent() < until {
        let weights =
            directions.each_ref().map(|direction| u128::from(direction.set_size + 1).pow(2));
        let weight = |at: usize| weights[at].min(u128::from(MAX_ODDS) * weights[1 - at]);
        let weighted_steps = |at: usize| u128::from(directions[at].spent) * weight(at);
        if let Some(answer) =
            directions[usize::from(weighted_steps(1) < weighted_steps(0))].take_turn(budget)?
        {
            return Ok(Some(answer));
        }
    }
    Ok(None)
}

/// The first phase in one direction.
struct Direction<'a> {
    smaller: &'a Nfa,
    bigger: &'a Nfa,
    backward: bool,
    provers: Option<Provers<'a>>,
    /// The steps that it has had, with an estimate for its start.
    spent: u64,
    searched: u64,
    played: u64,
    /// The mean size of its sets, which predicts well which direction is the better.
    set_size: u64,
}

impl<'a> Direction<'a> {
    fn new(smaller: &'a Nfa, bigger: &'a Nfa, backward: bool) -> Self {
        let (set_size, reversal) = match backward {
            false => (bigger.initial().len(), 0),
            true => (bigger.finals().count_ones(..), smaller.size() + bigger.size()),
        };
        let first_step =
            set_size as u64 * bigger.size() as u64 / bigger.state_count().max(1) as u64;
        let (spent, set_size) = (reversal as u64 + first_step, set_size as u64);
        Self { smaller, bigger, backward, provers: None, spent, searched: 0, played: 0, set_size }
    }

    fn size(&self) -> u64 {
        (self.smaller.size() + self.bigger.size()) as u64
    }

    fn take_turn(&mut self, budget: &Budget) -> Result<Option<Inclusion>, Exhausted> {
        let (size, backward) = (self.size(), self.backward);
        let note = |method| budget.note(|| Decided { backward, quotient: None, method });
        let Provers { search, game } = match &mut self.provers {
            Some(provers) => provers,
            None => {
                self.provers.insert(Provers::new(self.smaller, self.bigger, self.backward, budget)?)
            }
        };
        let start = budget.spent();
        let answer = search.advance(TURN + self.searched / 8, budget)?;
        let extent = search.extent();
        if let Some(answer) = answer {
            let (pairs, order) = (extent.nodes, Order::Breadth);
            note(Method::Antichains { pairs, order, is_dense: false, has_simulation: false });
            return Ok(Some(answer.oriented(self.backward)));
        }
        let paused = budget.spent();
        self.searched += paused - start;
        self.set_size = extent.members / extent.nodes.max(1);

        // A game follows the same moves as the search, and saves only the work on sets.
        let overhead =
            self.searched.saturating_sub(extent.moves) as f64 / extent.moves.max(1) as f64;
        let earned = (self.searched as f64 * overhead.powi(2).min(MAX_ODDS as f64)) as u64;
        // The game also gets steps when the search visits the same states many times.
        let earned = earned.max(self.searched.saturating_sub(2 * size));
        let due = earned.min(GAME_PASSES * size + self.searched / 4).saturating_sub(self.played);
        match game.as_mut().map(|game| Ok((game.advance(due, budget)?, game))).transpose()? {
            Some((Some(true), game)) => {
                note(game.method());
                return Ok(Some(Inclusion::Holds(game.certificate()).oriented(backward)));
            }
            Some((Some(false), _)) => *game = None,
            _ => {}
        }
        self.played += budget.spent() - paused;
        self.spent += budget.spent() - start;
        Ok(None)
    }
}

/// A breadth-first search, and a game until it is lost.
pub(super) struct Provers<'a> {
    pub search: Box<dyn Resumable + 'a>,
    pub game: Option<Box<dyn ResumableGame + 'a>>,
}

impl<'a> Provers<'a> {
    pub fn new(
        smaller: &'a Nfa,
        bigger: &'a Nfa,
        backward: bool,
        budget: &Budget,
    ) -> Result<Self, Exhausted> {
        let (sides, has_game) = ([smaller, bigger], smaller.rows().all().sets.is_empty());
        match (backward, is_plain(smaller) && is_plain(bigger)) {
            (false, true) => Self::on(sides.map(|nfa| Ok(Forward(nfa))), has_game, budget),
            (true, true) => Self::on(sides.map(|nfa| Backward::new(nfa, budget)), has_game, budget),
            (false, false) => Self::on(
                sides.map(|nfa| Ok(Side { nfa, initial: nfa.initial() })),
                has_game,
                budget,
            ),
            (true, false) => {
                Self::on(sides.map(|nfa| reverse(nfa, budget).map(Arc::new)), has_game, budget)
            }
        }
    }

    fn on<M: Explore + Clone + 'a>(
        [smaller, bigger]: [Result<M, Exhausted>; 2],
        has_game: bool,
        budget: &Budget,
    ) -> Result<Self, Exhausted> {
        let (smaller, bigger) = (smaller?, bigger?);
        let game = has_game
            .then(|| Game::new(smaller.clone(), bigger.clone(), false, budget))
            .transpose()?;
        Ok(Self {
            search: Box::new(Search::new(smaller, Powerset::new(bigger), Order::Breadth, None)),
            game: game.map(|game| Box::new(game) as _),
        })
    }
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
    let (answer, note) = race(budget, |is_other, budget| {
        let backward = favourite != is_other;
        let joint = sides.merge(backward, budget)?;
        let set_size = set_sizes[usize::from(backward)];
        let (answer, method) = orders::decide(&joint, set_size, SHORTENING, budget)?;
        let quotient = Some(joint.nfa.state_count());
        Ok((answer.before(joint.merges).oriented(backward), Decided { backward, quotient, method }))
    })?;
    budget.note(|| note);
    Ok(sides.restore(answer))
}
