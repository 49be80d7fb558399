//! Compositional minimisation: replaces the parts of a network, two at a time, by their minimal
//! product (Graf and Steffen, "Compositional minimization of finite state systems", 1990).
//!
//! An event is hidden as soon as one part holds all who share it, and identical interleaved parts
//! fold into counters. The kernel makes each replacement, so this only chooses their order. What the
//! steps do not reach stays a lazy product.

use std::cmp::Reverse;

use ifpc_automata::Label;
use ifpc_budget::Exhausted;
use ifpc_kernel::{Kind, Network, PartId, Side};
use indexmap::IndexMap;
use itertools::Itertools;
use rustc_hash::FxBuildHasher;

use super::job::Job;
use super::lemmas::fewest_states;
use super::problem::Problem;

/// A part's neighbours are sought among this many of its vectors, and among the first few parts of
/// each, so that a merge costs no more among thousands of parts.
const HORIZON: usize = 256;
const WIDE: usize = 16;

/// A part that writes markers is merged with those that it tests if they are no more than this.
const FEW_PARTS: usize = 4;

/// No side is split into more networks than this.
const MAX_CASES: usize = 2048;

/// The reduction of both sides of a problem, which can be paused.
pub struct Reduction {
    /// For each network of each side.
    schedules: [Vec<Schedule>; 2],
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Phase {
    /// A part that writes markers unseen, with all that it talks to. It takes part in every step.
    Markers,
    /// Each part alone.
    Alone,
    /// The small parts of an observer with each other.
    Observers,
    /// Parts that share a hidden event.
    Hidden,
    /// Parts that share a visible event, or write the same.
    Visible,
    Done,
}

#[derive(Clone)]
struct Schedule {
    phase: Phase,
    /// The parts that the phase has still to look at, the next one last.
    waiting: Vec<PartId>,
}

fn system_parts(network: &Network) -> impl Iterator<Item = PartId> {
    network.frame().parts.iter().filter(|it| it.1.is_system && !it.1.is_extended()).map(|it| *it.0)
}

/// Whether a lazy product of the system's parts is in `network`, or a row of observers.
fn is_composite(network: &Network) -> bool {
    let parts = network.frame().parts.values().filter(|part| !part.is_extended());
    let (system, others): (Vec<_>, Vec<_>) = parts.partition(|part| part.is_system);
    system.len() > 1
        || others.len() > 1
        || others.iter().any(|part| !matches!(part.kind, Kind::Plain))
}

impl Schedule {
    fn new(network: &Network, phase: Phase) -> Self {
        let (parts, is_wide) = (&network.frame().parts, system_parts(network).nth(1).is_some());
        let observers = parts.iter().filter(|it| !it.1.is_system).map(|it| *it.0);
        let mut waiting = match phase {
            Phase::Alone => {
                let complements = observers.filter(|id| !matches!(parts[id].kind, Kind::Plain));
                complements.chain(system_parts(network).filter(|_| is_wide)).collect_vec()
            }
            Phase::Observers => observers.collect(),
            Phase::Markers => observers.filter(|_| is_wide).collect(),
            // A scheduler or a shared resource rules out most interleavings of the others, so the
            // best connected part comes first.
            Phase::Hidden | Phase::Visible => {
                let links = |&id: &PartId| {
                    network
                        .touching(&[id])
                        .filter(|it| it.1.action.parts().nth(1).is_some())
                        .count()
                };
                system_parts(network)
                    .filter(|_| is_wide)
                    .sorted_by_cached_key(|id| Reverse(links(id)))
                    .collect()
            }
            Phase::Done => Vec::new(),
        };
        waiting.reverse();
        Self { phase, waiting }
    }

    /// The parts to replace next, unless the schedule is done.
    fn group(&mut self, network: &Network, small: usize) -> Option<Vec<PartId>> {
        let parts = &network.frame().parts;
        loop {
            let Some(&part) = self.waiting.last() else {
                let phases =
                    [Phase::Alone, Phase::Observers, Phase::Hidden, Phase::Visible, Phase::Done];
                *self = Self::new(network, phases.into_iter().find(|&next| next > self.phase)?);
                continue;
            };
            let states = |id: &PartId| parts[id].nfa.state_count();
            let others = match self.phase {
                _ if !parts.contains_key(&part) => None,
                Phase::Alone => Some(Vec::new()),
                Phase::Observers => {
                    let is_cheap = |other: &PartId| {
                        let (here, there) = (states(&part), states(other));
                        !parts[other].is_system
                            && here.saturating_mul(there) <= small.max(here).max(there)
                    };
                    neighbour(network, part, false, is_cheap).map(|it| vec![it])
                }
                Phase::Markers => writes_unseen(network, part)
                    .then(|| {
                        let tests =
                            network.touching(&[part]).filter(|it| !it.1.action.tests.is_empty());
                        tests.flat_map(|it| it.1.action.parts()).unique().collect_vec()
                    })
                    .filter(|all| {
                        all.iter().filter(|id| parts.get(id).is_none_or(|it| it.is_system)).count()
                            <= FEW_PARTS
                    }),
                _ => {
                    let is_system = |id: &PartId| parts[id].is_system && !parts[id].is_extended();
                    let next = neighbour(network, part, self.phase == Phase::Hidden, is_system);
                    let sibling =
                        || (self.phase == Phase::Visible).then(|| sibling(network, part))?;
                    next.or_else(sibling).map(|it| vec![it])
                }
            };
            match others {
                Some(others) => {
                    return Some(others.into_iter().chain([part]).sorted().dedup().collect());
                }
                None => _ = self.waiting.pop(),
            }
        }
    }
}

/// Whether `part` is no part of the system, and tests one in a step that nobody sees.
fn writes_unseen(network: &Network, part: PartId) -> bool {
    network.touching(&[part]).any(|(_, it)| {
        !it.action.tests.is_empty() && it.action.moves.len() == 1 && it.output == Label::Epsilon
    })
}

/// The part among those that `allows` accepts which comes nearest to closing most links of `part`.
/// With `must_hide`, there is none unless some hidden link is among them.
fn neighbour(
    network: &Network,
    part: PartId,
    must_hide: bool,
    allows: impl Fn(&PartId) -> bool,
) -> Option<PartId> {
    const WHOLE: usize = 1 << 20;
    let (mut scores, mut hides) = (IndexMap::<PartId, usize, FxBuildHasher>::default(), false);
    let allows = |id: &PartId| network.frame().parts.contains_key(id) && allows(id);
    let links =
        network.touching(&[part]).map(|it| it.1).filter(|it| it.action.parts().nth(1).is_some());
    let (hidden, seen): (Vec<_>, Vec<_>) = links.partition(|it| it.output == Label::Epsilon);
    for vector in hidden.into_iter().take(HORIZON).chain(seen.into_iter().take(HORIZON)) {
        let (owners, is_hidden) = (
            vector.action.moves.len() + vector.action.tests.len(),
            vector.output == Label::Epsilon,
        );
        let others = vector.action.parts().filter(|&other| other != part).take(WIDE);
        hides = hides || is_hidden && others.clone().all(|other| allows(&other));
        for other in others {
            *scores.entry(other).or_default() +=
                (1 + usize::from(is_hidden)) * WHOLE / (owners.max(2) - 1);
        }
    }
    let best = scores
        .into_iter()
        .filter(|it| allows(&it.0))
        .max_by_key(|&(other, score)| (score, Reverse(other)));
    best.filter(|_| hides || !must_hide).map(|(other, _)| other)
}

/// Another part of the system that writes an event which `part` writes. Where none does and they
/// share no step, their product has nothing to merge.
fn sibling(network: &Network, part: PartId) -> Option<PartId> {
    let written = |id| Label::union_of(network.touching(&[id]).map(|it| it.1.output.clone()));
    let own = written(part);
    system_parts(network)
        .filter(|&it| it != part)
        .take(HORIZON)
        .find(|&it| !written(it).is_disjoint(&own))
}

/// Adds to `group` the parts that a condition or a test ties to it. `Err` is the place of a
/// condition that has too many, or `None` for such a test.
pub fn close(
    network: &Network,
    group: &mut Vec<PartId>,
    limit: usize,
) -> Result<(), Option<[usize; 2]>> {
    loop {
        let conditions = network.frame().conditions.iter().enumerate();
        let conditions = conditions.flat_map(|(end, all)| {
            all.iter().enumerate().map(move |(at, it)| (Some([end, at]), it))
        });
        let tests = network.touching(group).flat_map(|it| &it.1.action.tests).map(|it| (None, it));
        let straddles = |parts: &[PartId]| {
            let inside = group.iter().filter(|id| parts.binary_search(id).is_ok()).count();
            0 < inside && inside < parts.len()
        };
        match conditions.chain(tests).find(|it| it.1.parts().len() > 1 && straddles(it.1.parts())) {
            None => return Ok(()),
            Some((place, wide)) if wide.parts().len() > limit => return Err(place),
            Some((_, narrow)) => {
                *group = group.iter().merge(narrow.parts()).copied().dedup().collect()
            }
        }
    }
}

impl Reduction {
    /// `None` if no network of `problem` has anything to reduce.
    pub fn new(problem: &Problem) -> Option<Self> {
        let sides = [Side::Left, Side::Right].map(|side| problem.side(side));
        let schedule = |it: &Network| {
            Schedule::new(it, if is_composite(it) { Phase::Markers } else { Phase::Done })
        };
        let schedules = sides.map(|all| all.iter().map(|it| schedule(it)).collect_vec());
        schedules.iter().flatten().any(|it| it.phase != Phase::Done).then_some(Self { schedules })
    }

    /// Works on each side for about `steps`. Says whether `problem` has changed, and whether more
    /// steps would change it no further.
    pub fn advance(
        &mut self,
        problem: &mut Problem,
        steps: u64,
        job: &Job,
    ) -> Result<(bool, bool), Exhausted> {
        let mut has_changed = false;
        for side in [Side::Left, Side::Right] {
            let (mut until, mut at) = (job.budget.spent().saturating_add(steps), 0);
            while let Some(schedule) = self.schedules[side as usize].get_mut(at) {
                let Some(group) =
                    schedule.group(&problem.side(side)[at], job.planner.tuning.small_observer)
                else {
                    at += 1;
                    continue;
                };
                // Single parts are cheap, and their empty moves would multiply with the others'.
                let (is_alone, before) = (schedule.phase <= Phase::Alone, job.budget.spent());
                let allowed = if is_alone { steps } else { until.saturating_sub(before) };
                match job
                    .budget
                    .capped(allowed, || self.replace(problem, (side, at), group, job))?
                {
                    Some(is_replaced) => has_changed |= is_replaced,
                    None => at += 1,
                }
                // While merges stay cheap, the reduction is likely to be what ends the work.
                if is_alone || job.budget.spent() - before < steps / 8 {
                    until = until.saturating_add(job.budget.spent() - before);
                }
            }
        }
        Ok((has_changed, self.schedules.iter().flatten().all(|it| it.phase == Phase::Done)))
    }

    fn replace(
        &mut self,
        problem: &mut Problem,
        place @ (side, at): (Side, usize),
        mut group: Vec<PartId>,
        job: &Job,
    ) -> Result<bool, Exhausted> {
        let (schedules, count) = (&mut self.schedules[side as usize], problem.side(side).len());
        let (network, phase) = (&problem.side(side)[at], schedules[at].phase);
        job.budget.spend(group.len())?;
        let is_replaced = match close(network, &mut group, job.planner.tuning.few_parts) {
            Ok(()) => {
                let is_system = group
                    .iter()
                    .any(|id| network.frame().parts.get(id).is_some_and(|it| it.is_system));
                let reducer = &mut |nfa| match is_system {
                    true => job.simplified(nfa),
                    false => fewest_states(nfa, job.budget),
                };
                problem.replace(place, &group, reducer, job.budget)?
            }
            Err(Some([end, condition]))
                if let cases = network.frame().conditions[end][condition].operands(false).len()
                    && cases > 1
                    && count + cases <= MAX_CASES =>
            {
                job.budget.afford(cases * network.places(), 128)?;
                problem.apply(place, |goal| goal.split(place, end, condition));
                schedules.splice(
                    at..=at,
                    vec![schedules[at].clone(); problem.side(side).len() + 1 - count],
                );
                return Ok(true);
            }
            Err(_) => false,
        };
        if problem.side(side).len() < count {
            schedules.remove(at);
            return Ok(true);
        }
        let waiting = &mut schedules[at].waiting;
        waiting.pop();
        waiting.extend(group.first().filter(|_| is_replaced && phase > Phase::Alone));
        Ok(is_replaced)
    }
}
