//! A hard check in one direction: searches in several orders take turns, and get better tools as
//! the steps already spent come to justify them.

use std::rc::Rc;

use super::Inclusion;
use super::bits::Matrix;
use super::dense::{Dense, Table};
use super::game::{Game, Playable};
use super::joint::{Joint, Side};
use super::powerset::Powerset;
use super::search::Search;
use super::simulation::Simulation;
use super::strategy::{Known, Order, Resumable};
use crate::budget::{Budget, Exhausted};

/// Each order's share of a round, in eighths.
const SHARES: [(Order, u64); 3] = [(Order::Breadth, 2), (Order::SmallestSet, 8), (Order::Depth, 1)];

/// The game's share, which is large because most games are over soon.
const GAME_SHARE: u64 = 4;

/// The share that goes into computing the greatest simulation.
const SIMULATION_SHARE: u64 = 2;

/// What the searches work with, besides the automaton.
#[derive(Default)]
pub(super) struct Tools {
    pub table: Option<Rc<Table>>,
    pub above: Option<Rc<Matrix>>,
}

impl Tools {
    pub fn search<'a>(&self, joint: &'a Joint, order: Order) -> Box<dyn Resumable + 'a> {
        let side = |initial| Side { nfa: &joint.nfa, initial };
        let (smaller, known) =
            (side(&joint.smaller), Some(self.above.clone().map_or(Known::Identity, Known::Above)));
        match self.table.clone() {
            Some(table) => Box::new(Search::new(smaller, Dense::new(table), order, known)),
            None => {
                Box::new(Search::new(smaller, Powerset::new(side(&joint.bigger)), order, known))
            }
        }
    }
}

struct Entrant<'a> {
    order: Order,
    share: u64,
    search: Box<dyn Resumable + 'a>,
}

enum Progress {
    NotStarted,
    Running(Box<Simulation>),
    Over,
}

pub(super) struct Tournament<'a> {
    joint: &'a Joint,
    game: Option<Game<Side<'a>>>,
    tools: Tools,
    entrants: Vec<Entrant<'a>>,
    simulation: Progress,
    /// The mean size of the sets so far.
    set_size: u64,
}

impl<'a> Tournament<'a> {
    pub fn new(joint: &'a Joint, set_size: u64) -> Self {
        let tools = Tools::default();
        let entrants = SHARES.map(|(order, share)| Entrant {
            order,
            share,
            search: tools.search(joint, order),
        });
        Self {
            joint,
            game: None,
            tools,
            entrants: entrants.into(),
            simulation: Progress::NotStarted,
            set_size,
        }
    }

    /// The answer, and how it was found. Once some witness is known, `patience` more steps may go
    /// into finding a shortest one.
    pub fn run(mut self, patience: u64, budget: &Budget) -> Result<(Inclusion, String), Exhausted> {
        let Joint { nfa, smaller, bigger, .. } = self.joint;
        if nfa.rows().all().sets.is_empty() {
            let side = |initial| Side { nfa, initial };
            self.game = Some(Game::new(side(smaller), side(bigger), true, budget)?);
        }
        let mut round = 1024 + 4 * self.joint.nfa.size() as u64;
        loop {
            if let Some(game) = &mut self.game {
                match spare(game.advance(round * GAME_SHARE / 8, budget))? {
                    Some(None) => {}
                    Some(Some(true)) => {
                        return Ok((Inclusion::Holds, game.method()));
                    }
                    Some(Some(false)) | None => self.game = None,
                }
            }
            let improved = self.improve_tools(round, budget);
            if spare(improved)?.is_none() {
                self.simulation = Progress::Over;
            }
            let mut at = 0;
            while let Some(entrant) = self.entrants.get_mut(at) {
                match spare(entrant.search.advance(round * entrant.share / 8, budget))? {
                    Some(None) => at += 1,
                    Some(Some(answer)) => {
                        let method = self.method(at);
                        return Ok((self.shorten(answer, patience, budget)?, method));
                    }
                    // The others may do with the memory that this one gives back.
                    None => drop(self.entrants.remove(at)),
                }
            }
            let extent = self.entrants.first().ok_or(Exhausted::Memory)?.search.extent();
            self.set_size = extent.members / extent.nodes.max(1);
            round += round / 2;
        }
    }

    /// Builds what a `round` of steps can pay for, and restarts the searches if there is news.
    fn improve_tools(&mut self, round: u64, budget: &Budget) -> Result<(), Exhausted> {
        let (joint, affordable) =
            (self.joint, |cost: Option<u64>| cost.is_some_and(|cost| cost <= round));
        if matches!(self.simulation, Progress::NotStarted)
            && affordable(Simulation::cost(joint).map(|cost| 4 * cost))
        {
            self.simulation = Progress::Running(Box::new(Simulation::new(joint, budget)?));
        }
        let mut is_new = false;
        if let Progress::Running(simulation) = &mut self.simulation
            && simulation.advance(round * SIMULATION_SHARE / 8, budget)?
            && let Progress::Running(done) = std::mem::replace(&mut self.simulation, Progress::Over)
        {
            self.tools = Tools { table: None, above: Some(Rc::new(done.into_relation())) };
            is_new = true;
        }
        if self.tools.table.is_none() && affordable(Table::cost(joint, self.set_size)) {
            let table = spare(Table::new(joint, self.tools.above.as_deref(), budget))?;
            is_new |= table.is_some();
            self.tools.table = table.map(Rc::new);
        }
        if is_new {
            for entrant in &mut self.entrants {
                entrant.search = self.tools.search(joint, entrant.order);
            }
        }
        Ok(())
    }

    fn method(&self, at: usize) -> String {
        let (Entrant { order, search, .. }, tools) = (&self.entrants[at], &self.tools);
        let sets = if tools.table.is_some() { "bit vectors" } else { "arrays" };
        let simulation = if tools.above.is_some() { " under simulation" } else { "" };
        format!("{} pairs, {order}, with {sets}{simulation}", search.extent().nodes)
    }

    /// Goes on breadth first for a while, if a witness may not be a shortest one.
    fn shorten(
        mut self,
        answer: Inclusion,
        patience: u64,
        budget: &Budget,
    ) -> Result<Inclusion, Exhausted> {
        let Inclusion::Fails { witness, shortest: false } = answer else { return Ok(answer) };
        self.entrants.retain(|entrant| entrant.order == Order::Breadth);
        let (mut shortest, until) = (false, budget.spent().saturating_add(patience));
        while let Some(Entrant { search, .. }) = self.entrants.first_mut() {
            shortest = search.depth() >= witness.len();
            if shortest || budget.spent() >= until {
                break;
            }
            match search.advance(1024, budget) {
                Ok(None) => {}
                Ok(Some(answer)) => return Ok(answer),
                // A witness that may be long is better than none.
                Err(Exhausted::Memory | Exhausted::Time) => break,
                Err(why) => return Err(why),
            }
        }
        Ok(Inclusion::Fails { witness, shortest })
    }
}

/// Turns running out of memory into `None`.
pub(super) fn spare<T>(result: Result<T, Exhausted>) -> Result<Option<T>, Exhausted> {
    match result {
        Err(Exhausted::Memory) => Ok(None),
        other => other.map(Some),
    }
}
