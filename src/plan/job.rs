//! One question's view of the IR, its budget and what has been built before.

use std::cell::{Cell, RefCell};
use std::hash::Hash;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use rustc_hash::FxHashMap;

use super::demand::Demand;
use crate::automata::{EventSet, Fst, Nfa};
use crate::budget::{Budget, Exhausted};
use crate::ir::{Ir, LanguageId, SystemId, TransducerId};

/// Steps for each strategy at first. Tests start lower, so that small models need many rounds.
pub const FIRST_ROUND: u64 = if cfg!(test) { 16 } else { 1 << 13 };

/// A table that threads share. Two of them may build one entry at once, and get equal values.
#[derive(Debug)]
pub struct Memo<K, V>(Mutex<FxHashMap<K, V>>);

impl<K, V> Default for Memo<K, V> {
    fn default() -> Self {
        Self(Mutex::default())
    }
}

impl<K: Hash + Eq + Clone, V: Clone> Memo<K, V> {
    fn lock(&self) -> MutexGuard<'_, FxHashMap<K, V>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// The entry for `key`, built now if there is none.
    pub fn get_or_build(
        &self,
        key: &K,
        build: impl FnOnce() -> Result<V, Exhausted>,
    ) -> Result<V, Exhausted> {
        if let Some(known) = self.lock().get(key) {
            return Ok(known.clone());
        }
        let value = build()?;
        self.lock().insert(key.clone(), value.clone());
        Ok(value)
    }
}

/// A reduction, known by the contents of its operands, so that identical parts share it.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Recipe {
    pub first: Arc<Nfa>,
    /// Another automaton, and the events on which the two move together.
    pub second: Option<(Arc<Nfa>, EventSet)>,
    pub demand: Demand,
}

/// What all questions about one IR share.
#[derive(Debug, Default)]
pub struct Cache {
    pub languages: Memo<LanguageId, Arc<Nfa>>,
    pub transducers: Memo<TransducerId, Arc<Fst>>,
    pub minimized: Memo<SystemId, Arc<Nfa>>,
    /// Each with the steps that it took.
    reductions: Memo<Recipe, (Arc<Nfa>, u64)>,
}

impl Cache {
    /// Forgets everything.
    pub fn clear(&self) {
        self.languages.lock().clear();
        self.transducers.lock().clear();
        self.minimized.lock().clear();
        self.reductions.lock().clear();
    }
}

/// The context of one question.
pub struct Job<'a> {
    pub ir: &'a Ir,
    pub cache: &'a Cache,
    pub budget: &'a Budget,
    /// Steps for writing out a composite that a concatenation starts with. It stays lazy otherwise.
    pub patience: Cell<u64>,
    /// Whether one has stayed lazy.
    pub was_hasty: Cell<bool>,
    paid: RefCell<FxHashMap<Recipe, Arc<Nfa>>>,
}

impl<'a> Job<'a> {
    pub fn new(ir: &'a Ir, cache: &'a Cache, budget: &'a Budget) -> Self {
        let (patience, was_hasty) = (Cell::new(u64::MAX), Cell::new(false));
        Self { ir, cache, budget, patience, was_hasty, paid: RefCell::default() }
    }

    /// The result of `recipe`. A job is charged for it once, even if another job did the work:
    /// which strategy wins, and so which witness is shown, then does not depend on who came first.
    pub fn reduction(
        &self,
        recipe: Recipe,
        build: impl FnOnce() -> Result<Nfa, Exhausted>,
    ) -> Result<Arc<Nfa>, Exhausted> {
        let hashed = recipe.first.size() + recipe.second.as_ref().map_or(0, |other| other.0.size());
        self.budget.spend(1 + hashed / 16)?;
        if let Some(known) = self.paid.borrow().get(&recipe) {
            return Ok(Arc::clone(known));
        }
        let before = self.budget.spent();
        let (nfa, cost) = self.cache.reductions.get_or_build(&recipe, || {
            let nfa = build()?;
            Ok((Arc::new(nfa), self.budget.spent() - before))
        })?;
        self.budget.spend((cost - (self.budget.spent() - before).min(cost)) as usize)?;
        self.paid.borrow_mut().insert(recipe, Arc::clone(&nfa));
        Ok(nfa)
    }

    /// Whether `language` can be written out within the job's patience.
    pub fn writes_out(&self, language: LanguageId) -> Result<bool, Exhausted> {
        let patience = self.patience.get();
        if !self.was_hasty.get() {
            match self.budget.capped(patience, || self.language(language)) {
                Ok(Some(_)) => return Ok(true),
                Ok(None) | Err(Exhausted::Memory) => self.was_hasty.set(true),
                Err(other) => return Err(other),
            }
        }
        Ok(false)
    }

    /// Frees the reductions made so far.
    pub fn forget_reductions(&self) {
        self.paid.take();
        self.cache.reductions.lock().clear();
    }
}

/// The steps that each strategy gets in one round after another. Nobody can tell beforehand which
/// strategy will end first, and this way the losers cost a fixed multiple of the winner.
pub fn rounds() -> impl Iterator<Item = u64> {
    std::iter::successors(Some(FIRST_ROUND), |steps: &u64| Some(steps.saturating_mul(3)))
}

/// Calls `attempt` with the steps of each round until it has an answer.
pub fn escalate<T>(
    mut attempt: impl FnMut(u64) -> Result<Option<T>, Exhausted>,
) -> Result<T, Exhausted> {
    rounds().find_map(|steps| attempt(steps).transpose()).unwrap_or(Err(Exhausted::Steps))
}
