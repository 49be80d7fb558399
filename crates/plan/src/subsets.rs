//! Decides a composition whose two sides have the same states by the kernel's one subset
//! construction. That is the quickest way while the sets are small.

use std::ops::Range;

use ifpc_budget::Progress;
use ifpc_kernel::{Estimates, Goal, Part, PartId, Side};

use super::by_parts::is_wide;
use super::inclusion::Finding;
use super::job::Job;
use super::problem::Problem;
use super::{Technique, Undecided};

/// A product whose states have more bits than this seldom ends, and gets ever fewer steps.
const NARROW: u64 = 64;

/// The steps of a narrow product for every 16 of a turn. With fewer, the textbook algorithm finds
/// some leaks sooner.
const SHARE: u64 = 192;

/// Sets that take fewer steps each than this are small. Decision diagrams do better on larger ones.
const SMALL_SET: u64 = 1 << 15;

/// From this many steps on, large sets get a quarter of the share. Small ones get four times the
/// share until the end of the range, where the textbook algorithm has taken seconds.
const EXTRA_SHARE: Range<u64> = 1 << 21..1 << 25;

pub struct Subsets {
    estimates: Option<Estimates>,
    /// Its steps for every 16 of a turn.
    share: u64,
    /// What each turn is lengthened by, so that one suffices if the product is like its largest part.
    head_start: u64,
    /// The steps that it has been given.
    spent: u64,
}

/// The largest part, unless the others offer far more events than it would take.
fn apart(goal: &Goal) -> Option<PartId> {
    let parts = &goal.side(Side::Left).first()?.frame().parts;
    let (&id, largest) = parts.iter().max_by_key(|it| it.1.nfa.state_count())?;
    let width = |part: &Part| part.nfa.size() / part.nfa.state_count().max(1);
    (parts.values().map(width).sum::<usize>() <= 4 * width(largest)).then_some(id)
}

impl Subsets {
    /// `None` unless it suits `goal`.
    pub fn new(goal: &Goal) -> Option<Self> {
        let network = goal.side(Side::Left).first().filter(|it| is_wide(it))?;
        let parts = network.frame().parts.values();
        let bits =
            parts.clone().map(|it| u64::from(it.nfa.state_count().max(2).ilog2())).sum::<u64>();
        let share = SHARE * NARROW.pow(2) / bits.max(NARROW).pow(2);
        let head_start = 8 * parts.map(|it| it.nfa.size() as u64).max()?;
        (share > 0 && goal.shares_states()).then_some(Self {
            estimates: None,
            share,
            head_start,
            spent: 0,
        })
    }

    /// Works for its share of `steps`.
    pub fn advance(
        &mut self,
        goal: &Goal,
        steps: u64,
        job: &Job,
    ) -> Result<Progress<Finding>, Undecided> {
        let (budget, steps) = (job.budget, steps.saturating_add(self.head_start));
        let sets = self.estimates.as_ref().map_or(0, Estimates::followed) as u64;
        let share = match self.spent {
            spent if spent > EXTRA_SHARE.start.max(SMALL_SET * sets) => self.share.div_ceil(4),
            spent if EXTRA_SHARE.contains(&spent) => 4 * self.share,
            _ => self.share,
        };
        let steps = (steps / 16).saturating_mul(share);
        self.spent = self.spent.saturating_add(steps);
        let search = || match &mut self.estimates {
            Some(begun) => begun.advance(budget),
            none => none.insert(Estimates::new(goal, apart(goal), budget)?).advance(budget),
        };
        let result = match budget.capped(steps, search)? {
            None => return Ok(Progress::Paused),
            Some(Ok(proof)) => Ok(proof),
            Some(Err((word, Some(lacks)))) => {
                Err((Problem::new(goal.clone()).lift_word(&word, budget)?, lacks))
            }
            // A goal that only implies the claim cannot refute it.
            Some(Err(_)) => return Ok(Progress::GaveUp),
        };
        Ok(Progress::Answered((result, Technique::Estimates)))
    }
}
