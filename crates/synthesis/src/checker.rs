//! Puts questions about a problem to the planner, in a copy of the IR.

use ifpc_automata::{Event, EventSet};
use ifpc_budget::{Budget, STACK_SIZE, StepLimit};
use ifpc_ir::{Ir, LanguageId, SystemId, Transducer, TransducerId};
use ifpc_plan::{Answer, Leak, Planner, Undecided};

use crate::observer::{Mealy, RealTime};
use crate::{Failure, Obstacle, Problem, Secret};

/// With more than this on the heap, the memory of two checks at once counts for more than their time.
const SIDE_BY_SIDE_BYTES: usize = 256 << 20;

pub struct Checker<'a> {
    pub ir: Ir,
    /// One of its own, since the caller's IR may give the same numbers to other nodes.
    pub planner: Planner,
    pub plant: SystemId,
    pub secret: Secret,
    pub budget: &'a Budget,
}

impl<'a> Checker<'a> {
    pub fn new(ir: &Ir, &Problem { plant, secret, .. }: &Problem, budget: &'a Budget) -> Self {
        Self { ir: ir.clone(), planner: Planner::default(), plant, secret, budget }
    }

    pub fn alphabet(&self) -> EventSet {
        self.ir.alphabet(self.plant).clone()
    }

    pub fn mealy(&self, observer: TransducerId) -> Result<Mealy, Failure> {
        let fst = self.planner.transducer(&self.ir, observer, self.budget)?;
        Ok(RealTime::of(&fst, self.budget)??.mealy(&self.alphabet(), self.budget)??)
    }

    /// A witness against `smaller <= bigger`.
    pub fn inclusion(
        &self,
        smaller: LanguageId,
        bigger: LanguageId,
    ) -> Result<Option<Leak>, Undecided> {
        Ok(self.planner.inclusion(&self.ir, smaller, bigger, self.budget)?.leak())
    }

    /// The same for two inclusions, on two threads if one is free.
    pub fn both(&self, [one, other]: [[LanguageId; 2]; 2]) -> [Result<Option<Leak>, Undecided>; 2] {
        let (ir, planner) = (&self.ir, self.planner.fork());
        let (fork, mut first, mut second) =
            (self.budget.fork(&StepLimit::new(u64::MAX)), Ok(None), (Ok(None), 0));
        let mut here = || first = self.inclusion(one[0], one[1]);
        let answer = &mut second;
        let mut there = move || {
            *answer =
                (planner.inclusion(ir, other[0], other[1], &fork).map(Answer::leak), fork.spent())
        };
        let has_room = self.budget.host().heap_in_use() < SIDE_BY_SIDE_BYTES
            && self.budget.reserve(4 * SIDE_BY_SIDE_BYTES).is_ok();
        if !(has_room && self.budget.join(STACK_SIZE, &mut here, &mut there)) {
            here();
            there();
        }
        [first, self.budget.spend(second.1 as usize).map_err(Undecided::from).and(second.0)]
    }

    /// Fails unless `smaller <= bigger`, which follows from how a repair was built.
    pub fn confirm(&self, smaller: LanguageId, bigger: LanguageId) -> Result<(), Undecided> {
        self.inclusion(smaller, bigger)?.map_or(Ok(()), |_| Err(Undecided::Unconfirmed))
    }

    /// The secret and the innocent traces of the plant.
    pub fn sides(&mut self) -> [LanguageId; 2] {
        self.secret.sides(&mut self.ir, self.plant)
    }

    /// A witness against the opacity of the first of `sides`, the secret traces, among the innocent ones.
    pub fn leak(
        &mut self,
        sides: [LanguageId; 2],
        observer: TransducerId,
    ) -> Result<Option<Leak>, Undecided> {
        let [secret, innocent] = sides.map(|side| self.ir.image(side, observer));
        self.inclusion(secret, innocent)
    }

    /// The traces that `observer` turns into `observation`.
    pub fn preimage(&mut self, observation: &[Event], observer: TransducerId) -> LanguageId {
        let (word, inverse) =
            (self.ir.word(observation), self.ir.transducer(Transducer::Inverse(observer)));
        self.ir.image(word, inverse)
    }

    /// The failure that a run of `traces` shows, of which there must be one.
    pub fn impossible(
        &mut self,
        obstacle: Obstacle,
        traces: LanguageId,
        observer: TransducerId,
    ) -> Failure {
        let (observed, nothing) = (self.ir.image(traces, observer), self.ir.nothing());
        match self.inclusion(observed, nothing) {
            Ok(Some(run)) => Failure::Impossible(obstacle, run.into()),
            Ok(None) => Undecided::Unconfirmed.into(),
            Err(why) => why.into(),
        }
    }
}
