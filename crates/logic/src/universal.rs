//! Universal facts about arrays, instantiated at the indices that a query reads (Bradley, Manna and
//! Sipma, "What's decidable about arrays?", 2006).
//!
//! A fact is a fresh truth value that implies each of its instances. Any choice of instances is
//! sound, and a formula has at least the models that the quantifier gives it.

use rustc_hash::{FxHashMap, FxHashSet};

use super::{Sort, Term, Terms};
use ifpc_budget::{Budget, Exhausted};

/// How many times the reads of instances may call for further instances.
const GENERATIONS: usize = 3;

struct Universal {
    bound: Term,
    body: Term,
    /// Stands for the index of a read.
    index: Term,
    /// Each array that the body reads, with the value of `bound` for which it does so at `index`.
    triggers: Vec<(Term, Term)>,
}

/// The facts, by the truth values that stand for them.
#[derive(Default)]
pub(super) struct Universals {
    facts: FxHashMap<Term, Universal>,
    /// By fact, trigger and index.
    instances: FxHashMap<(Term, Term, Term), Term>,
}

impl Universals {
    pub fn add(
        &mut self,
        terms: &mut Terms,
        bound: Term,
        body: Term,
        budget: &Budget,
    ) -> Result<Term, Exhausted> {
        let (index, mut triggers) = (terms.input(Sort::INDEX), Vec::new());
        for term in terms.cone(&[body], budget)? {
            if let Some([array, pattern]) = terms.as_read(term) {
                let solved = terms.solve_for(pattern, index, |it| it == bound, budget)?;
                triggers.extend(solved.map(|(_, value)| (array, value)));
            }
        }
        let fact = terms.input(Sort::BOOL);
        self.facts.insert(fact, Universal { bound, body, index, triggers });
        Ok(fact)
    }

    /// `query` with the instances that its reads call for.
    pub fn instantiate(
        &mut self,
        terms: &mut Terms,
        query: &[Term],
        budget: &Budget,
    ) -> Result<Vec<Term>, Exhausted> {
        let (mut query, mut added) = (query.to_vec(), FxHashSet::default());
        for _ in 0..if self.facts.is_empty() { 0 } else { GENERATIONS } {
            let (cone, known) = (terms.cone(&query, budget)?, query.len());
            let reads: Vec<_> = cone.iter().filter_map(|&term| terms.as_read(term)).collect();
            for (&fact, own) in cone.iter().filter_map(|term| self.facts.get_key_value(term)) {
                budget.spend(reads.len() * own.triggers.len())?;
                for (&(array, value), &[read, at]) in itertools::iproduct!(&own.triggers, &reads) {
                    let instance = match self.instances.get(&(fact, value, at)) {
                        _ if array != read => continue,
                        Some(&instance) => instance,
                        None => {
                            let value = terms.replace(value, own.index, at, budget)?;
                            let body = terms.replace(own.body, own.bound, value, budget)?;
                            terms.implies(fact, body)
                        }
                    };
                    self.instances.insert((fact, value, at), instance);
                    query.extend(added.insert(instance).then_some(instance));
                }
            }
            if query.len() == known {
                break;
            }
        }
        Ok(query)
    }
}
