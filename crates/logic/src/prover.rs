//! Satisfiability of quantifier-free bit-vector formulas (QF_BV).
//!
//! A query is first evaluated under cached models, which can only show it satisfiable. Otherwise it
//! is simplified to an equivalent one, perhaps tried as differences of integers, and at last
//! bit-blasted and given to the SAT solver.

use std::collections::VecDeque;

use indexmap::IndexMap;
use rustc_hash::{FxHashMap, FxHashSet};
use smallvec::SmallVec;

use super::blast::Blaster;
use super::order::Abstraction;
use super::term::{Cone, Kind};
use super::universal::Universals;
use super::{Operator, Solver, Sort, Term, Terms};
use ifpc_budget::{Budget, Exhausted};

/// How many assignments are tried on a query before the solver is.
const SAMPLES: usize = 6;

/// The most cases into which [`Prover::by_cases`] splits a term.
const MAX_CASES: usize = 300;

/// The most terms of a query that is abstracted to differences. Unlike gates, that starts anew each
/// time.
const MAX_ABSTRACTED: usize = 2000;

/// The steps that algebra may take to show that an equation always holds.
const IDENTITY_STEPS: u64 = 8000;

type Application = (Sort, SmallVec<[u64; 3]>);

/// An assignment to the inputs, as the value of each term so far.
struct Sample {
    values: Vec<u64>,
    /// The values that the solver gave to reads and writes of arrays, by those of their operands.
    applications: FxHashMap<Application, u64>,
    random: fastrand::Rng,
}

impl Sample {
    fn new(seed: u64) -> Self {
        Self {
            values: Vec::new(),
            applications: FxHashMap::default(),
            random: fastrand::Rng::with_seed(seed),
        }
    }

    fn satisfies(&self, conjuncts: &[Term]) -> bool {
        conjuncts.iter().all(|term| self.values[term.index()] == 1)
    }

    /// Evaluates the terms that are new. An input without a `given` value gets a random one, which
    /// is small half of the time.
    fn extend(&mut self, terms: &Terms, given: impl Fn(Term) -> Option<u64>) {
        for term in (self.values.len()..terms.frontier().index()).map(Term::new) {
            let node = terms.node(term);
            let operand = |index: usize| self.values[node.operands[index].index()];
            let value = match node.kind {
                Kind::Input => given(term).unwrap_or_else(|| {
                    let limit = if self.random.bool() { 7 } else { u64::MAX };
                    self.random.u64(..=limit) & node.sort.mask()
                }),
                Kind::Uninterpreted => {
                    let key = (node.sort, (0..node.operands.len()).map(operand).collect());
                    self.applications
                        .get(&key)
                        .copied()
                        .unwrap_or_else(|| terms.apply(term, operand))
                }
                _ => terms.apply(term, operand),
            };
            self.values.push(value);
        }
    }
}

/// Decides conjunctions of truth values. It keeps its latest models, since a query is often
/// answered by the model of an earlier one.
pub struct Prover {
    /// What it reasons about.
    pub terms: Terms,
    /// Whether a query is first abstracted to differences of integers.
    pub abstracts: bool,
    blaster: Blaster,
    solver: Solver,
    /// The equations that algebra could not prove.
    contingent: FxHashSet<Term>,
    /// The model of the last satisfiable query comes first.
    samples: VecDeque<Sample>,
    universals: Universals,
}

impl Default for Prover {
    fn default() -> Self {
        Self {
            terms: Terms::default(),
            abstracts: false,
            blaster: Blaster::default(),
            solver: Solver::default(),
            contingent: FxHashSet::default(),
            samples: (0..2).map(Sample::new).collect(),
            universals: Universals::default(),
        }
    }
}

impl Prover {
    /// That `body` holds for every value of the input `bound`. A query uses the instances that
    /// speak of the elements that it reads, so this is for assuming, and not for proving.
    pub fn forall(&mut self, bound: Term, body: Term, budget: &Budget) -> Result<Term, Exhausted> {
        self.universals.add(&mut self.terms, bound, body, budget)
    }

    /// Whether `conjuncts` can all be true. If so, [`value`](Self::value) tells how, unless
    /// that takes particular elements of arrays.
    pub fn is_satisfiable(
        &mut self,
        conjuncts: &[Term],
        budget: &Budget,
    ) -> Result<bool, Exhausted> {
        self.terms.pay(budget)?;
        if conjuncts.contains(&Term::FALSE) {
            return Ok(false);
        }
        let conjuncts = &self.universals.instantiate(&mut self.terms, conjuncts, budget)?[..];
        for index in 0..self.samples.len() {
            let sample = &mut self.samples[index];
            budget.spend(1 + self.terms.frontier().index() - sample.values.len())?;
            sample.extend(&self.terms, |_| None);
            if sample.satisfies(conjuncts) {
                self.samples.swap(0, index);
                return Ok(true);
            }
        }
        let cone = self.terms.cone(conjuncts, budget)?;
        let mut simpler = self.simplified(&cone, conjuncts, budget)?;
        if simpler.contains(&Term::FALSE) {
            return Ok(false);
        }
        let cone = if simpler == conjuncts { cone } else { self.terms.cone(&simpler, budget)? };
        simpler.extend(self.terms.functional_consistency(&cone, budget)?);
        if self.abstracts && cone.len() <= MAX_ABSTRACTED {
            let whole = self.terms.cone(&simpler, budget)?;
            let solve = || Abstraction::solve(&self.terms, &whole, &simpler, budget);
            match budget.capped(budget.remaining() / 2, solve)? {
                Some(None) => return Ok(false),
                Some(Some(guess)) => {
                    let sample = self.sample(&cone, |term| guess.get(&term).copied(), budget)?;
                    if sample.satisfies(conjuncts) {
                        self.remember(sample);
                        return Ok(true);
                    }
                }
                None => {}
            }
        }
        let mut assumptions = Vec::with_capacity(conjuncts.len());
        for term in simpler {
            assumptions.push(self.blaster.blast(&self.terms, term, budget)?[0]);
        }
        if assumptions.iter().any(|bit| bit.constant() == Some(false)) {
            return Ok(false);
        }
        for lemma in cone.iter().filter_map(|term| self.blaster.lemmas.get(term)).flatten() {
            if cone.contains(&lemma.0) {
                self.solver.assert(lemma.1);
            }
        }
        if !self.solver.solve(&self.blaster.circuit, &assumptions, budget)? {
            return Ok(false);
        }
        self.remember(self.sample(&cone, |term| self.solved(term), budget)?);
        Ok(true)
    }

    /// `conjuncts` after what algebra can do for the terms of their `cone`.
    fn simplified(
        &mut self,
        cone: &Cone,
        conjuncts: &[Term],
        budget: &Budget,
    ) -> Result<Vec<Term>, Exhausted> {
        let mut replaced = self.terms.related_divisions(cone.iter().copied());
        for &term in cone {
            let node = self.terms.node(term);
            if let (Kind::Binary(Operator::Equal), &[a, b]) = (node.kind, &node.operands[..])
                && self.samples.iter().all(|sample| sample.values[term.index()] == 1)
                && !self.contingent.contains(&term)
            {
                match budget.capped(IDENTITY_STEPS, || self.terms.are_identical(a, b, budget))? {
                    Some(true) => _ = replaced.insert(term, Term::TRUE),
                    _ => _ = self.contingent.insert(term),
                }
            }
        }
        let oldest = replaced.keys().copied().min().unwrap_or(self.terms.frontier());
        let rewritten = |&term| self.terms.rewrite(term, oldest, &mut replaced, |_| None, budget);
        conjuncts.iter().map(rewritten).collect()
    }

    fn solved(&self, term: Term) -> Option<u64> {
        let bits = self.blaster.wires(term)?;
        let is_set = |&bit| u64::from(self.solver.value(bit) == Some(true));
        Some(bits.iter().rev().fold(0, |word, bit| word << 1 | is_set(bit)))
    }

    /// The assignment in which the inputs, and the reads and writes in `cone`, have these `values`.
    fn sample(
        &self,
        cone: &Cone,
        values: impl Fn(Term) -> Option<u64>,
        budget: &Budget,
    ) -> Result<Sample, Exhausted> {
        budget.spend(self.terms.frontier().index())?;
        let mut sample = Sample::new(budget.spent());
        for (&term, node) in cone.iter().map(|term| (term, self.terms.node(*term))) {
            if node.kind == Kind::Uninterpreted {
                let operands = node.operands.iter().filter_map(|&it| values(it)).collect();
                sample.applications.extend(values(term).map(|it| ((node.sort, operands), it)));
            }
        }
        sample.extend(&self.terms, values);
        Ok(sample)
    }

    fn remember(&mut self, model: Sample) {
        self.samples.push_front(model);
        self.samples.truncate(SAMPLES);
    }

    /// Like [`is_satisfiable`](Self::is_satisfiable), but `None` if `steps` are too few.
    pub fn decide(
        &mut self,
        conjuncts: &[Term],
        steps: u64,
        budget: &Budget,
    ) -> Result<Option<bool>, Exhausted> {
        budget.capped(steps, || self.is_satisfiable(conjuncts, budget))
    }

    /// The value of `term` in the model of the last satisfiable query.
    pub fn value(&mut self, term: Term) -> u64 {
        self.model()[term.index()]
    }

    /// The value of every term in the model of the last satisfiable query.
    pub fn model(&mut self) -> &[u64] {
        self.samples[0].extend(&self.terms, |_| None);
        &self.samples[0].values
    }

    /// `terms` with each choice between words made as in the last model.
    pub fn specialise(&mut self, terms: &[Term], budget: &Budget) -> Result<Vec<Term>, Exhausted> {
        self.model();
        let (values, mut done) = (&self.samples[0].values, FxHashMap::default());
        let decide = |condition: Term| Some(values[condition.index()] == 1);
        terms
            .iter()
            .map(|&term| self.terms.rewrite(term, Term::FALSE, &mut done, decide, budget))
            .collect()
    }

    /// A term that equals `term` wherever `given` holds, with every choice moved to the top and
    /// simplified away in each case. Different paths that do the same sums then end in one term.
    pub fn by_cases(
        &mut self,
        term: Term,
        given: &[Term],
        budget: &Budget,
    ) -> Result<Term, Exhausted> {
        let mut query = given.to_vec();
        let mut cases = IndexMap::<Term, Term>::new();
        while self.is_satisfiable(&query, budget)? {
            if query.len() - given.len() == MAX_CASES {
                return Ok(term);
            }
            let (values, mut decided) = (&self.samples[0].values, FxHashSet::default());
            let decide = |condition: Term| {
                decided.insert(condition);
                Some(values[condition.index()] == 1)
            };
            let result =
                self.terms.rewrite(term, Term::FALSE, &mut FxHashMap::default(), decide, budget)?;
            let mut case = Term::TRUE;
            for condition in decided {
                let holds = values[condition.index()] == 1;
                let literal = if holds { condition } else { self.terms.not(condition) };
                case = self.terms.and(case, literal);
            }
            let known = cases.entry(result).or_insert(Term::FALSE);
            *known = self.terms.or(*known, case);
            query.push(self.terms.not(case));
        }
        let last = cases.pop().map_or(term, |(result, _)| result);
        Ok(cases.into_iter().fold(last, |rest, (result, case)| self.terms.ite(case, result, rest)))
    }
}
