//! A proof of inclusion by a simulation game, solved locally from the initial states without
//! building a subset (Liu and Smolka, "Simple linear-time algorithms for minimal fixed points",
//! 1998).
//!
//! Spoiler makes a move of the smaller side, a *challenge*. Duplicator meets it with one move of
//! the bigger side, and with the next if that one loses. If Duplicator wins, the positions form a
//! simulation, which implies inclusion. Most inclusions between an automaton and a more liberal
//! version of it are of this kind. A lost game proves nothing.

use super::certificate::Partners;
use super::{Certificate, Method, NONE, slot};
use crate::{Event, Explore, Groups, Marks, Numbering, StateId};
use ifpc_budget::{Budget, Exhausted};

/// A state's signature has a bit for each event that it can read, by hash, and these two.
type Abilities = u64;
const CAN_END: Abilities = 1 << 62;
const IS_KNOWN: Abilities = 1 << 63;

fn abilities(letters: &[(Event, StateId)], is_final: bool) -> Abilities {
    let own = IS_KNOWN | if is_final { CAN_END } else { 0 };
    letters.iter().fold(own, |bits, letter| bits | 1 << (letter.0.0 % 62))
}

/// The bigger side, with its empty moves taken out where the game looks.
struct Duplicator<M> {
    automaton: M,
    /// For each state, its abilities and where its moves lie.
    states: Vec<(Abilities, u32, u32)>,
    moves: Vec<(Event, StateId)>,
    marks: Marks,
    pending: Vec<StateId>,
}

impl<M: Explore> Duplicator<M> {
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
        moves[start..].sort_unstable_by_key(|step| u64::from(step.0.0) << 32 | u64::from(step.1.0));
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

/// Stands for a position before the first, in which the moves are the initial states.
const START: u32 = NONE;

#[derive(Clone, Copy, PartialEq, Eq)]
enum Status {
    /// Its challenges have not been made, since nothing that matters relies on it.
    Idle,
    /// Its challenges have been met so far, or are about to be made.
    Open,
    Lost,
}

/// What is known of a *weak* state of the smaller side, and a *strong* one that may simulate it.
#[derive(Clone, Copy)]
struct Position {
    status: Status,
    /// The latest of the positions that rely on it.
    reliant: u32,
}

/// What is known of a state of the smaller side.
#[derive(Clone, Copy)]
struct SpoilerState {
    needs: Abilities,
    /// The strong state and the number of the position that it was last in, which is likely to come
    /// up again.
    last: (u32, u32),
}

/// Set labels are not understood: one on the smaller side loses, and the bigger's go unused.
pub(super) struct Game<S, M = S> {
    smaller: S,
    bigger: Duplicator<M>,
    /// The initial states of the smaller side that are still to be met, and those of the bigger.
    initial: [Vec<StateId>; 2],
    /// Whether both sides are parts of one automaton, so that a state may meet itself.
    is_joint: bool,
    spoiler_states: Vec<SpoilerState>,
    pairs: Numbering<[StateId; 2]>,
    positions: Vec<Position>,
    /// Linked lists of the positions that rely on a position. [`START`] is among them.
    reliance: Vec<(u32, u32)>,
    /// Positions whose responses to the moves into a state have lost. They come first, to cut lost
    /// lines of play short.
    unmet: Vec<(u32, StateId)>,
    unplayed: Vec<u32>,
    /// The moves of the position that is being played. An empty one has no event.
    challenges: Vec<(Option<Event>, StateId)>,
    steps: usize,
}

impl<S: Explore, M: Explore> Game<S, M> {
    pub fn new(
        mut smaller: S,
        mut bigger: M,
        is_joint: bool,
        budget: &Budget,
    ) -> Result<Self, Exhausted> {
        let mut initial = [smaller.initial(budget)?, bigger.initial(budget)?];
        initial[1].sort_unstable();
        Ok(Self {
            initial,
            smaller,
            bigger: Duplicator {
                automaton: bigger,
                states: Vec::new(),
                moves: Vec::new(),
                marks: Marks::default(),
                pending: Vec::new(),
            },
            is_joint,
            spoiler_states: Vec::new(),
            pairs: Numbering::default(),
            positions: Vec::new(),
            reliance: Vec::new(),
            unmet: Vec::new(),
            unplayed: Vec::new(),
            challenges: Vec::new(),
            steps: 0,
        })
    }

    /// Makes the challenges of a position, unless all that rely on it have lost.
    fn play(&mut self, number: u32, budget: &Budget) -> Result<(), Exhausted> {
        let mut at = self.positions[number as usize].reliant;
        while let Some(&(_, next)) =
            self.reliance.get(at as usize).filter(|link| self.is_lost(link.0))
        {
            at = next;
        }
        let position = &mut self.positions[number as usize];
        position.reliant = at;
        if at == NONE {
            position.status = Status::Idle;
            return Ok(());
        }
        self.challenge(number, None, budget)
    }

    fn is_lost(&self, number: u32) -> bool {
        self.positions.get(number as usize).is_some_and(|position| position.status == Status::Lost)
    }

    /// Finds a response to each move of a position, or to those `into` one state, or loses it.
    #[inline(always)]
    fn challenge(
        &mut self,
        number: u32,
        into: Option<StateId>,
        budget: &Budget,
    ) -> Result<(), Exhausted> {
        let [weak, strong] = self.pairs[StateId(number)];
        let row = self.smaller.row(weak, budget)?;
        self.steps += row.len() / 4;
        self.challenges.clear();
        self.challenges.extend(row.letters.iter().map(|&(event, target)| (Some(event), target)));
        self.challenges.extend(row.epsilons.iter().map(|&target| (None, target)));
        let (mut is_met, mut next) = (row.sets.is_empty(), 0);
        while is_met && let Some(&(event, target)) = self.challenges.get(next) {
            next += 1;
            is_met = match event {
                _ if into.is_some_and(|state| state != target) => true,
                Some(event) => self.meet(number, (weak, strong), (event, target), budget)?,
                None => {
                    self.is_joint && target == strong
                        || self.respond(number, target, strong, budget)?
                }
            };
        }
        if !is_met {
            self.positions[number as usize].status = Status::Lost;
            let mut at = self.positions[number as usize].reliant;
            while let Some(&(reliant, next)) = self.reliance.get(at as usize) {
                self.unmet.push((reliant, weak));
                at = next;
            }
        }
        Ok(())
    }

    /// Meets a move of `weak` on `event` to `target`, if any response has not lost.
    #[inline(always)]
    fn meet(
        &mut self,
        number: u32,
        (weak, strong): (StateId, StateId),
        (event, target): (Event, StateId),
        budget: &Budget,
    ) -> Result<bool, Exhausted> {
        let moves = self.bigger.moves_on(strong, event);
        if (self.is_joint || weak == strong)
            && self.bigger.moves[moves.clone()].binary_search(&(event, target)).is_ok()
            && self.mirror(number, target, budget)?
        {
            return Ok(true);
        }
        for at in moves {
            let (on, response) = self.bigger.moves[at];
            if on != event {
                break;
            } else if self.respond(number, target, response, budget)? {
                return Ok(true);
            }
        }
        Ok(false)
    }

    fn meet_initial(&mut self, target: StateId, budget: &Budget) -> Result<bool, Exhausted> {
        if self.initial[1].binary_search(&target).is_ok() && self.mirror(START, target, budget)? {
            return Ok(true);
        }
        for at in 0..self.initial[1].len() {
            if self.respond(START, target, self.initial[1][at], budget)? {
                return Ok(true);
            }
        }
        Ok(false)
    }

    /// Responds with the state of the same number. Two sides that were made from one automaton
    /// often share their numbering, so this is tried first.
    fn mirror(&mut self, reliant: u32, state: StateId, budget: &Budget) -> Result<bool, Exhausted> {
        self.steps += 1;
        Ok(self.is_joint || self.respond(reliant, state, state, budget)?)
    }

    /// Lets position `reliant` rely on that of `weak` and `strong`, unless that is lost.
    #[inline(always)]
    fn respond(
        &mut self,
        reliant: u32,
        weak: StateId,
        strong: StateId,
        budget: &Budget,
    ) -> Result<bool, Exhausted> {
        self.steps += 1;
        let spoiler = slot(
            &mut self.spoiler_states,
            weak.index(),
            SpoilerState { needs: 0, last: (NONE, NONE) },
        );
        if spoiler.last.0 != strong.0 {
            if spoiler.needs == 0 {
                let is_final = self.smaller.is_final(weak);
                spoiler.needs = abilities(self.smaller.row(weak, budget)?.letters, is_final);
            }
            if spoiler.needs & !self.bigger.abilities(strong, budget)? != 0 {
                return Ok(false);
            }
            self.steps += 2;
            spoiler.last = (strong.0, self.pairs.number([weak, strong]).0);
            if self.positions.len() < self.pairs.len() {
                self.positions.push(Position { status: Status::Idle, reliant: NONE });
            }
        }
        let position = &mut self.positions[spoiler.last.1 as usize];
        match position.status {
            Status::Lost => return Ok(false),
            Status::Idle => self.unplayed.push(spoiler.last.1),
            Status::Open => {}
        }
        position.status = Status::Open;
        let next = std::mem::replace(&mut position.reliant, self.reliance.len() as u32);
        self.reliance.push((reliant, next));
        Ok(true)
    }
}

/// A game that can be paused. An error ends it.
pub(super) trait ResumableGame {
    /// Plays for about `steps`. Once the game is over, says whether the bigger side has won.
    fn advance(&mut self, steps: u64, budget: &Budget) -> Result<Option<bool>, Exhausted>;

    /// How it was won, for the statistics.
    fn method(&self) -> Method;

    /// The simulation, once it has been won.
    fn certificate(&self) -> Certificate;
}

impl<S: Explore, M: Explore> ResumableGame for Game<S, M> {
    fn advance(&mut self, steps: u64, budget: &Budget) -> Result<Option<bool>, Exhausted> {
        let until = budget.spent().saturating_add(steps);
        while budget.spent() < until {
            if let Some((number, target)) = self.unmet.pop() {
                if number == START && !self.meet_initial(target, budget)? {
                    return Ok(Some(false));
                } else if number != START && !self.is_lost(number) {
                    self.challenge(number, Some(target), budget)?;
                }
            } else if let Some(number) = self.unplayed.pop() {
                self.play(number, budget)?;
            } else if let Some(state) = self.initial[0].pop() {
                self.unmet.push((START, state));
            } else {
                return Ok(Some(true));
            }
            budget.spend(1 + std::mem::take(&mut self.steps))?;
        }
        Ok(None)
    }

    fn method(&self) -> Method {
        Method::Game { positions: self.positions.len() }
    }

    fn certificate(&self) -> Certificate {
        let open = self.pairs.iter().zip(&self.positions).filter(|it| it.1.status == Status::Open);
        let (pairs, count) =
            (open.map(|([weak, strong], _)| (weak.index(), *strong)), self.spoiler_states.len());
        let mut partners = Groups::new(count, || pairs.clone());
        (0..count).for_each(|state| partners.get_mut(state).sort_unstable());
        Certificate::new(Partners { partners, is_joint: self.is_joint, marked: Default::default() })
    }
}

/// A simulation of `smaller` by `bigger`, if there is one. It builds only the rows that it reaches.
pub fn simulate(
    smaller: impl Explore,
    bigger: impl Explore,
    budget: &Budget,
) -> Result<Option<Certificate>, Exhausted> {
    let mut game = Game::new(smaller, bigger, false, budget)?;
    Ok((game.advance(u64::MAX, budget)? == Some(true)).then(|| game.certificate()))
}
