//! A proof of inclusion by one simulation, found from the initial states without building a subset
//! (Liu and Smolka, "Simple linear-time algorithms for minimal fixed points", 1998).
//!
//! Each move of the smaller side is a *challenge*, which the bigger side meets with one move of its
//! own, and with the next if that one loses. Inclusions that hold for a plain reason, as between an
//! automaton and a more liberal version of it, are mostly of this kind. A lost game proves nothing.

use rustc_hash::FxHashMap;

use super::store::Marks;
use super::{NONE, slot};
use crate::automata::{Event, Explore, StateId};
use crate::budget::{Budget, Exhausted};

/// What a state can do at once, as bits: one for each event by hash, and these two.
type Abilities = u64;
const CAN_END: Abilities = 1 << 62;
const IS_KNOWN: Abilities = 1 << 63;

fn abilities(letters: &[(Event, StateId)], is_final: bool) -> Abilities {
    let own = IS_KNOWN | if is_final { CAN_END } else { 0 };
    letters.iter().fold(own, |bits, letter| bits | 1 << (letter.0.0 % 62))
}

/// The bigger side, with its empty moves taken out where the game looks.
struct Defender<M> {
    automaton: M,
    /// For each state, its abilities and where its moves lie.
    states: Vec<(Abilities, u32, u32)>,
    moves: Vec<(Event, StateId)>,
    marks: Marks,
    pending: Vec<StateId>,
}

impl<M: Explore> Defender<M> {
    #[inline(always)]
    fn abilities(&mut self, state: StateId, budget: &Budget) -> Result<Abilities, Exhausted> {
        match slot(&mut self.states, state.index(), (0, 0, 0)).0 {
            0 => self.learn(state, budget),
            known => Ok(known),
        }
    }

    fn learn(&mut self, state: StateId, budget: &Budget) -> Result<Abilities, Exhausted> {
        let Self { automaton, moves, marks, pending, .. } = self;
        let (start, mut is_final, mut next) = (moves.len(), false, Some(state));
        marks.clear();
        while let Some(reached) = next {
            is_final |= automaton.is_final(reached);
            let row = automaton.row(reached, budget)?;
            budget.spend(1 + row.len())?;
            moves.extend_from_slice(row.letters);
            pending.extend(row.epsilons.iter().filter(|&&to| marks.insert(to)));
            next = pending.pop();
        }
        moves[start..].sort_unstable_by_key(|step| step.0);
        let known = abilities(&moves[start..], is_final);
        self.states[state.index()] = (known, start as u32, moves.len() as u32);
        Ok(known)
    }

    /// Where the moves on `event` start, if a learnt `state` has any, and where all its moves end.
    #[inline(always)]
    fn moves_on(&self, state: StateId, event: Event) -> std::ops::Range<usize> {
        let (_, start, end) = self.states[state.index()];
        let (start, end) = (start as usize, end as usize);
        start + self.moves[start..end].partition_point(|step| step.0 < event)..end
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Status {
    /// Its challenges have not been made, since nothing that matters relies on it.
    Idle,
    /// Its challenges have been met so far, or are about to be made.
    Open,
    Lost,
}

/// A state of each side, of which `strong` is hoped to simulate `weak`.
#[derive(Clone, Copy)]
struct Position {
    weak: StateId,
    strong: StateId,
    status: Status,
    /// The latest of the challenges that rely on it.
    reliant: u32,
}

/// A move of the weak state of `position`, by its place among the letters and then the empty moves.
/// With no position, it is the choice of an initial state.
#[derive(Clone, Copy)]
struct Challenge {
    position: u32,
    choice: u32,
}

/// Set labels are not understood: the smaller side must have none, and the bigger's go unused.
pub(super) struct Game<M> {
    smaller: M,
    bigger: Defender<M>,
    initial: [Vec<StateId>; 2],
    /// Whether both sides are parts of one automaton, so that a state may meet itself.
    is_joint: bool,
    needs: Vec<Abilities>,
    numbers: FxHashMap<u64, u32>,
    positions: Vec<Position>,
    /// Linked lists of the challenges that rely on a position.
    reliance: Vec<(Challenge, u32)>,
    /// Challenges whose responses have lost. They come first, to cut lost lines of play short.
    unmet: Vec<Challenge>,
    unplayed: Vec<u32>,
    /// How many initial states of the smaller side have been challenged.
    started: usize,
    steps: usize,
}

impl<M: Explore> Game<M> {
    pub fn new(
        mut smaller: M,
        mut bigger: M,
        is_joint: bool,
        budget: &Budget,
    ) -> Result<Self, Exhausted> {
        Ok(Self {
            initial: [smaller.initial(budget)?, bigger.initial(budget)?],
            smaller,
            bigger: Defender {
                automaton: bigger,
                states: Vec::new(),
                moves: Vec::new(),
                marks: Marks::default(),
                pending: Vec::new(),
            },
            is_joint,
            needs: Vec::new(),
            numbers: FxHashMap::default(),
            positions: Vec::new(),
            reliance: Vec::new(),
            unmet: Vec::new(),
            unplayed: Vec::new(),
            started: 0,
            steps: 0,
        })
    }

    /// Makes the challenges of a position, unless all that rely on it have lost.
    fn play(&mut self, number: u32, budget: &Budget) -> Result<(), Exhausted> {
        let mut at = self.positions[number as usize].reliant;
        while let Some(&(_, next)) =
            self.reliance.get(at as usize).filter(|link| self.is_moot(link.0))
        {
            at = next;
        }
        let position = &mut self.positions[number as usize];
        position.reliant = at;
        if at == NONE {
            position.status = Status::Idle;
            return Ok(());
        }
        let Position { weak, strong, .. } = *position;
        for choice in 0..self.smaller.row(weak, budget)?.len() as u32 {
            if !self.meet(Challenge { position: number, choice }, weak, strong, budget)? {
                self.lose(number);
                break;
            }
        }
        Ok(())
    }

    fn is_moot(&self, challenge: Challenge) -> bool {
        self.positions
            .get(challenge.position as usize)
            .is_some_and(|position| position.status == Status::Lost)
    }

    fn lose(&mut self, number: u32) {
        self.positions[number as usize].status = Status::Lost;
        let mut at = self.positions[number as usize].reliant;
        while let Some(&(challenge, next)) = self.reliance.get(at as usize) {
            self.unmet.push(challenge);
            at = next;
        }
    }

    /// Meets a challenge in the position of `weak` and `strong`, if any response has not lost.
    #[inline(always)]
    fn meet(
        &mut self,
        challenge: Challenge,
        weak: StateId,
        strong: StateId,
        budget: &Budget,
    ) -> Result<bool, Exhausted> {
        let (row, choice) = (self.smaller.row(weak, budget)?, challenge.choice as usize);
        let Some(&(event, target)) = row.letters.get(choice) else {
            let target = row.epsilons[choice - row.letters.len()];
            return Ok(self.is_joint && target == strong
                || self.respond(challenge, target, strong, budget)?);
        };
        let moves = self.bigger.moves_on(strong, event);
        if self.is_joint {
            let mut responses =
                self.bigger.moves[moves.clone()].iter().take_while(|step| step.0 == event);
            if responses.any(|step| {
                self.steps += 1;
                step.1 == target
            }) {
                return Ok(true);
            }
        }
        for at in moves {
            let (on, response) = self.bigger.moves[at];
            if on != event {
                break;
            } else if self.respond(challenge, target, response, budget)? {
                return Ok(true);
            }
        }
        Ok(false)
    }

    fn meet_initial(&mut self, challenge: Challenge, budget: &Budget) -> Result<bool, Exhausted> {
        let target = self.initial[0][challenge.choice as usize];
        self.steps += self.initial[1].len() / 16;
        let mut is_met = self.is_joint && self.initial[1].contains(&target);
        for at in 0..self.initial[1].len() {
            if is_met {
                break;
            }
            is_met = self.respond(challenge, target, self.initial[1][at], budget)?;
        }
        Ok(is_met)
    }

    /// Lets `challenge` rely on the position of `weak` and `strong`, unless that is lost.
    #[inline(always)]
    fn respond(
        &mut self,
        challenge: Challenge,
        weak: StateId,
        strong: StateId,
        budget: &Budget,
    ) -> Result<bool, Exhausted> {
        self.steps += 1;
        let needs = slot(&mut self.needs, weak.index(), 0);
        if *needs == 0 {
            let is_final = self.smaller.is_final(weak);
            *needs = abilities(self.smaller.row(weak, budget)?.letters, is_final);
        }
        if *needs & !self.bigger.abilities(strong, budget)? != 0 {
            return Ok(false);
        }
        self.steps += 1;
        let key = u64::from(weak.0) << 32 | u64::from(strong.0);
        let number = *self.numbers.entry(key).or_insert_with(|| {
            self.positions.push(Position { weak, strong, status: Status::Idle, reliant: NONE });
            self.positions.len() as u32 - 1
        });
        let position = &mut self.positions[number as usize];
        match position.status {
            Status::Lost => return Ok(false),
            Status::Idle => self.unplayed.push(number),
            Status::Open => {}
        }
        position.status = Status::Open;
        let next = std::mem::replace(&mut position.reliant, self.reliance.len() as u32);
        self.reliance.push((challenge, next));
        Ok(true)
    }
}

/// A game that can be paused. An error ends it.
pub(super) trait Playable {
    /// Plays for about `steps`. Once the game is over, says whether the bigger side has won.
    fn advance(&mut self, steps: u64, budget: &Budget) -> Result<Option<bool>, Exhausted>;

    /// How it was won, for the statistics.
    fn method(&self) -> String;
}

impl<M: Explore> Playable for Game<M> {
    fn advance(&mut self, steps: u64, budget: &Budget) -> Result<Option<bool>, Exhausted> {
        let until = budget.spent().saturating_add(steps);
        while budget.spent() < until {
            if let Some(challenge) = self.unmet.pop() {
                match self.positions.get(challenge.position as usize).copied() {
                    None if !self.meet_initial(challenge, budget)? => return Ok(Some(false)),
                    Some(Position { weak, strong, status: Status::Open, .. })
                        if !self.meet(challenge, weak, strong, budget)? =>
                    {
                        self.lose(challenge.position);
                    }
                    _ => {}
                }
            } else if let Some(number) = self.unplayed.pop() {
                self.play(number, budget)?;
            } else if self.started < self.initial[0].len() {
                self.unmet.push(Challenge { position: NONE, choice: self.started as u32 });
                self.started += 1;
            } else {
                return Ok(Some(true));
            }
            budget.spend(1 + std::mem::take(&mut self.steps))?;
        }
        Ok(None)
    }

    fn method(&self) -> String {
        format!("a simulation game of {} positions", self.positions.len())
    }
}
