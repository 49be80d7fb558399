//! Inclusions that are still to be shown, the rules that change them, and proofs.

use std::rc::Rc;
use std::sync::Arc;

use ifpc_budget::{Budget, Exhausted};
use ifpc_ir::{Language, LanguageId, PredicateId, SystemId, Transducer};
use ifpc_nfa::{Event, EventSet, Label, Nfa, StateId, reverse};
use itertools::Itertools;
use rustc_hash::{FxHashMap, FxHashSet};

use crate::*;

/// What a [`Proof`] shows.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Claim {
    /// Every word of the first language is in the second.
    Included(LanguageId, LanguageId),
    /// That inclusion fails: the first has this word, and the second lacks it.
    Separated(LanguageId, LanguageId, Vec<Event>),
    /// The word is not on the right side of that inclusion.
    Lacks(LanguageId, LanguageId, Vec<Event>),
    /// The language has no word.
    Empty(LanguageId),
    /// No run of the system faults, and none ends where one of the predicates does.
    NoFault(SystemId, Vec<PredicateId>),
    /// The inclusion that a [`Comparison`] asks of these parts of its right side.
    Piece(Identity, Vec<PartId>),
}

/// Equal only to its copies.
#[derive(Clone, Debug, Default)]
pub struct Identity(Arc<()>);

impl PartialEq for Identity {
    fn eq(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.0, &other.0)
    }
}

impl Eq for Identity {}

/// How often each rule was used.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[allow(missing_docs, reason = "as the rules are named")]
pub struct Outline {
    pub splits: usize,
    pub replacements: usize,
    pub weakenings: usize,
    pub comparisons: usize,
    pub invariants: usize,
    /// The pairs in those invariants, and the states that were exhausted.
    pub states: usize,
}

/// A claim that has been derived by the rules.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Proof {
    pub(crate) claim: Claim,
    pub(crate) outline: Outline,
}

/// One side of a [`Goal`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Side {
    /// The smaller.
    Left,
    /// The bigger.
    Right,
}

/// An inclusion between two unions of networks, which implies a claim.
#[derive(Clone, Debug)]
pub struct Goal {
    pub(crate) proof: Proof,
    pub(crate) sides: [Vec<Rc<Network>>; 2],
    /// For each side, whether it still has exactly the words that it had.
    is_exact: [bool; 2],
    pub(crate) is_reversed: bool,
}

/// A run of a network.
#[derive(Clone, Debug, Default)]
pub struct Run {
    /// The state in which each part and variable starts.
    pub start: FxHashMap<PartId, StateId>,
    /// Its steps.
    pub steps: Vec<RunStep>,
}

/// One step of a [`Run`].
#[derive(Clone, Debug, Default)]
pub struct RunStep {
    /// The place of its vector.
    pub vector: usize,
    /// The event that it writes.
    pub event: Option<Event>,
    /// The new states of parts and variables.
    pub changes: Vec<(PartId, StateId)>,
}

impl Proof {
    pub(crate) fn new(claim: Claim) -> Self {
        Self { claim, outline: Outline::default() }
    }

    /// What it shows.
    pub fn claim(&self) -> &Claim {
        &self.claim
    }

    /// How it was derived.
    pub fn outline(&self) -> Outline {
        self.outline
    }
}

impl Translator<'_> {
    /// The goal of `smaller <= bigger`, and the relation behind each network of its left side.
    ///
    /// If both are images under one row of transducers and the goal is to be a `sufficient` one, it
    /// has only the first: what that cannot tell apart, the later ones cannot either.
    pub fn inclusion(
        &mut self,
        [smaller, bigger]: [LanguageId; 2],
        sufficient: bool,
    ) -> Result<Option<(Goal, Vec<Relation>)>, Exhausted> {
        // `A - B <= C` is `A <= B | C`, which needs no complement.
        let (ir, mut kept, mut covers) = (self.ir, smaller, vec![bigger]);
        while let Language::Difference(inner, removed) = ir[kept] {
            covers.push(removed);
            kept = inner;
        }
        let first_stage = match (&ir[kept], &ir[bigger]) {
            _ if !sufficient => None,
            (&Language::Image(left, by), &Language::Image(right, same))
                if let (Transducer::Compose(stages), true) = (&ir[by], by == same) =>
            {
                Some(([left, right], &stages[..1]))
            }
            _ => return Ok(None),
        };
        let mut sides = [Vec::new(), Vec::new()];
        for (side, languages) in [&[kept][..], &covers].into_iter().enumerate() {
            self.restart(side == 1);
            match first_stage {
                _ if covers.contains(&kept) => {}
                Some((sources, stage)) => sides[side] = self.image(sources[side], stage)?,
                None => {
                    sides[side] =
                        languages.iter().map(|&it| self.language(it)).flatten_ok().try_collect()?
                }
            }
            sides[side].retain(|relation| !relation.frame.is_void());
        }
        let networks = sides.each_ref().map(|all| all.iter().map(Relation::network).collect());
        let goal = Goal {
            is_exact: [!sufficient; 2],
            ..Goal::new(Claim::Included(smaller, bigger), networks)
        };
        let [left, _] = sides;
        Ok(Some((goal, left)))
    }

    /// The goal that `language` is empty.
    pub fn emptiness(&mut self, language: LanguageId) -> Result<Goal, Exhausted> {
        let networks = self.language(language)?.iter().map(Relation::network).collect();
        Ok(Goal::new(Claim::Empty(language), [networks, Vec::new()]))
    }

    /// The goal that `system` has no fault, nor have `predicates` where it goes. It has no network
    /// if interval analysis shows that.
    pub fn absence_of_faults(
        &mut self,
        system: SystemId,
        predicates: &[PredicateId],
    ) -> Result<Goal, Exhausted> {
        let (ir, claim) = (self.ir, Claim::NoFault(system, predicates.to_vec()));
        let roots = predicates.iter().map(|&it| it.into()).chain([system.into()]);
        if ir.formulas_may_fault(roots.collect(), self.budget)? {
            self.unfolding = None;
        } else if !ir.steps_may_fault(system, self.budget)? {
            return Ok(Goal::new(claim, Default::default()));
        }
        Ok(Goal::new(claim, [vec![self.system(system, true)?.network(predicates)], Vec::new()]))
    }
}

impl Goal {
    pub(crate) fn new(claim: Claim, sides: [Vec<Network>; 2]) -> Self {
        let sides = sides.map(|all| all.into_iter().map(Rc::new).collect());
        Self { proof: Proof::new(claim), sides, is_exact: [true; 2], is_reversed: false }
    }

    /// A goal whose proof is of no claim about the IR.
    pub fn unrelated(sides: [Vec<Network>; 2]) -> Self {
        Self::new(Claim::Piece(Identity::default(), Vec::new()), sides)
    }

    /// The proof, for a rule that has found an invariant of so many states.
    pub(crate) fn closed(&self, states: usize) -> Proof {
        let Proof { claim, outline } = self.proof.clone();
        Proof {
            claim,
            outline: Outline {
                invariants: outline.invariants + 1,
                states: outline.states + states,
                ..outline
            },
        }
    }

    /// The networks of one side.
    pub fn side(&self, side: Side) -> &[Rc<Network>] {
        &self.sides[side as usize]
    }

    /// The proof, if no network is left on the left.
    pub fn finish(&self) -> Option<Proof> {
        self.sides[0].is_empty().then(|| self.proof.clone())
    }

    /// The proof, if each side is one network with the same plain parts, and the right one has no
    /// condition and every vector of the left.
    pub fn by_identity(&self) -> Option<Proof> {
        let ([left], [right]) = (&self.sides[0][..], &self.sides[1][..]) else { return None };
        let plain = |(id, part): (&PartId, &Part)| {
            matches!(part.kind, Kind::Plain).then(|| (*id, Arc::clone(&part.nfa)))
        };
        let [own, other] = [left, right].map(|it| it.frame().parts.iter().map(plain).collect());
        let vectors: FxHashSet<_> = right.vectors().map(|it| it.1).collect();
        (Option::<Vec<_>>::zip(own, other).is_some_and(|(own, other)| own == other)
            && right.frame().conditions.iter().all(Vec::is_empty)
            && [left, right]
                .iter()
                .all(|it| it.frame().fault.is_none() && it.frame().variables.is_empty())
            && left.vectors().all(|it| vectors.contains(it.1)))
        .then(|| self.proof.clone())
    }

    /// Puts a network for each case of one of the conditions on the start (0) or the end (1) in the
    /// place of the network `at`. Cases that plainly have no run are left out.
    pub fn split(&mut self, (side, at): (Side, usize), end: usize, condition: usize) {
        let mut rest = Network::clone(&self.sides[side as usize][at]);
        let condition = rest.frame_mut().conditions[end].remove(condition);
        let cases = condition.operands(false).iter().filter_map(|case| {
            let mut network = rest.clone();
            network.frame_mut().require(end, case);
            (!network.frame().is_void()).then(|| Rc::new(network))
        });
        self.sides[side as usize].splice(at..=at, cases);
        self.proof.outline.splits += 1;
    }

    /// As [`split`](Self::split) on the right, but the cases come before the network, which stays.
    pub fn add_cases(&mut self, at: usize, end: usize, condition: usize) {
        let (whole, count) = (Rc::clone(&self.sides[1][at]), self.sides[1].len());
        self.split((Side::Right, at), end, condition);
        let cases = at..at + self.sides[1].len() + 1 - count;
        self.sides[1][cases.clone()]
            .iter_mut()
            .for_each(|it| Rc::make_mut(it).frame_mut().is_redundant = true);
        self.sides[1].insert(cases.end, whole);
    }

    /// Puts one automaton in the place of the parts of `group`, which are in order: their product,
    /// after `reducer`. If it has no word, the network is removed.
    ///
    /// Nothing changes, and the result is `None`, if the group has variables, or a condition or a
    /// test speaks of parts both inside and outside it.
    pub fn replace(
        &mut self,
        (side, at): (Side, usize),
        group: &[PartId],
        reducer: Reducer,
        budget: &Budget,
    ) -> Result<Option<Replacement>, Exhausted> {
        let networks = &mut self.sides[side as usize];
        let replaced = Rc::make_mut(&mut networks[at]).replace(group, reducer, budget)?;
        Ok(replaced.map(|(replacement, is_void)| {
            if is_void {
                networks.remove(at);
            }
            self.proof.outline.replacements += 1;
            replacement
        }))
    }

    /// Keeps only the parts of `group` in the left network `at`. It is false if they have some of
    /// the variables and not all.
    pub fn weaken(&mut self, at: usize, group: &[PartId]) -> bool {
        let Some(network) = self.sides[0][at].weakened(group) else { return false };
        (self.sides[0][at], self.is_exact[0]) = (Rc::new(network), false);
        self.proof.outline.weakenings += 1;
        true
    }

    /// Keeps only those networks on the right that `keep` accepts.
    pub fn strengthen(&mut self, mut keep: impl FnMut(&Network) -> bool) {
        self.sides[1].retain(|network| {
            let is_kept = keep(network);
            self.is_exact[1] &= is_kept || network.frame().is_redundant;
            is_kept
        });
    }

    /// Reads both sides from the end; `None` if there are variables, or a lazy complement.
    pub fn reverse(&self, budget: &Budget) -> Result<Option<Self>, Exhausted> {
        let mut goal = Self { is_reversed: !self.is_reversed, ..self.clone() };
        for network in goal.sides.iter_mut().flatten() {
            let frame = Rc::make_mut(network).frame_mut();
            if frame.fault.is_some() || frame.parts.values().any(Part::is_extended) {
                return Ok(None);
            }
            frame.conditions.reverse();
            for part in frame.parts.values_mut() {
                *part = match &part.kind {
                    Kind::Complement(own) => match own.borrow().machine().explicit() {
                        Some(nfa) => Part::complement(reverse(nfa, budget)?.into()),
                        None => return Ok(None),
                    },
                    _ => Part { nfa: reverse(&part.nfa, budget)?.into(), ..part.clone() },
                };
            }
        }
        Ok(Some(goal))
    }

    /// The claim that the right side lacks `word`, unless it has lost some of its words.
    pub(crate) fn lacks(&self, word: &[Event]) -> Option<Claim> {
        let Claim::Included(smaller, bigger) = self.proof.claim else { return None };
        self.is_exact[1].then(|| Claim::Lacks(smaller, bigger, word.to_vec()))
    }

    /// The goal that the right side lacks `word`: its runs on that word are to be none.
    pub fn lacking(&self, word: &[Event], budget: &Budget) -> Result<Option<Self>, Exhausted> {
        let Some(claim) = self.lacks(word).filter(|_| !self.is_reversed) else { return Ok(None) };
        let mut networks = Vec::new();
        for network in &self.sides[1] {
            let Frame { parts, variables, .. } = network.frame();
            let id =
                PartId(parts.keys().chain(variables.keys()).max().map_or(0, |last| last.0 + 1));
            let events = word.iter().copied().collect::<EventSet>();
            let copy =
                |event| Vector { action: Action::of(id, event), output: Label::Event(event) };
            let frame =
                Frame { parts: [(id, Part::plain(Nfa::word(word)))].into(), ..Frame::default() };
            let reader = Relation::of(&Network::new(frame, events.iter().map(copy)));
            networks.push(Relation::of(network).then(&reader, false, budget)?.network());
        }
        Ok(Some(Self::new(claim, [networks, Vec::new()])))
    }

    /// With every output of the left side hidden, if the right side has no network.
    pub fn hide(&mut self) {
        if self.sides[1].is_empty() {
            self.sides[0].iter_mut().for_each(|network| Rc::make_mut(network).hide());
            self.is_exact[0] = false;
        }
    }

    /// That the inclusion fails, if `run` is one of the left network `at`, and the right side
    /// `lacks` what it writes.
    pub fn refute(
        &self,
        at: usize,
        run: &Run,
        lacks: &Proof,
        budget: &Budget,
    ) -> Result<Option<Proof>, Exhausted> {
        let (network, word) =
            (&self.sides[0][at], run.steps.iter().filter_map(|it| it.event).collect_vec());
        let mut semantics = Semantics::new(Rc::clone(network), false, budget)?;
        let mut tuple = semantics
            .ids()
            .iter()
            .map(|id| run.start.get(id).copied().unwrap_or_default())
            .collect_vec();
        let mut is_run = false;
        semantics.initial(Some(&tuple), budget, |_, _| is_run = true)?;
        for RunStep { vector, event, changes } in &run.steps {
            let (before, mut is_step) = (tuple.clone(), false);
            changes.iter().for_each(|&(id, state)| tuple[semantics.entry(id)] = state);
            is_run &= network.vector(*vector).is_some_and(|it| it.output.admits(*event));
            if is_run {
                semantics.successors(&before, Some((*vector, &tuple)), budget, &mut |next| {
                    let mut after = before.clone();
                    next.changes.iter().for_each(|&(entry, state)| after[entry] = state);
                    is_step |= after == tuple;
                })?;
            }
            is_run &= is_step;
        }
        let is_run = is_run
            && semantics.is_final(|entry| tuple[entry])
            && self.is_exact[0]
            && !self.is_reversed;
        Ok(match self.lacks(&word).filter(|claim| is_run && *claim == lacks.claim) {
            Some(Claim::Lacks(smaller, bigger, word)) => {
                Some(Proof { claim: Claim::Separated(smaller, bigger, word), ..*lacks })
            }
            _ => None,
        })
    }

    /// The lemma of the language whose [emptiness](Translator::emptiness) this is, unless it has
    /// gained or lost words.
    pub fn define(&self, reducer: Reducer, budget: &Budget) -> Result<Option<Lemma>, Exhausted> {
        let (Claim::Empty(language), true) =
            (&self.proof.claim, self.is_exact[0] && !self.is_reversed)
        else {
            return Ok(None);
        };
        let nfa = Machine::new(&self.sides[0], budget)?.written_out(budget)?;
        Lemma::new((*language).into(), nfa, Default::default(), reducer).map(Some)
    }
}
