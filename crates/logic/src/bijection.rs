//! A change of variables that takes secrets out of terms, where masks hide them.
//!
//! If `r` occurs only in `r ^ t` or `r + t`, then that sum is as arbitrary as `r` and can take its
//! place. This is the optimistic sampling of Barthe, Belaïd, Dupressoir, Fouque, Grégoire and Strub,
//! "Verified proofs of higher-order masking", 2015. Each step is invertible whatever the other
//! variables are, so the whole is too.

use indexmap::IndexMap;
use itertools::Itertools;
use rustc_hash::{FxBuildHasher, FxHashMap, FxHashSet};

use super::polynomial::inverse;
use super::term::Kind;
use super::{Operator, Prover, Sort, Term, Terms};
use ifpc_budget::{Budget, Exhausted};

/// Two maps of the masks that undo each other, for any values of the other inputs.
pub struct Bijection {
    /// For each mask, its new value in terms of the old ones.
    pub forward: FxHashMap<Term, Term>,
    /// And its old value in terms of the new ones.
    pub backward: FxHashMap<Term, Term>,
}

/// A sum or an exclusive or, and the mask among its operands that is to stand for it.
type Step = (Term, Term);

impl Prover {
    /// Whether `term` takes each value once as the inputs `masks` vary, whatever the others are.
    pub fn is_bijection(
        &mut self,
        term: Term,
        masks: &[Term],
        budget: &Budget,
    ) -> Result<bool, Exhausted> {
        let (sort, terms) = (self.terms.sort(term), &mut self.terms);
        if masks.iter().map(|&it| usize::from(terms.sort(it).width)).sum::<usize>()
            != sort.width.into()
        {
            return Ok(false);
        }
        let (frontier, others) =
            (terms.frontier(), masks.iter().map(|&it| (it, terms.input(terms.sort(it)))));
        let others = others.collect_vec();
        let other = terms.substitute(term, &mut others.iter().copied().collect(), budget)?;
        // A solver is slow to see that multiplying by an odd number loses nothing.
        if let [(_, mask)] = others[..] {
            let one = terms.constant(terms.sort(mask), 1);
            let following = terms.binary(Operator::Add, mask, one);
            let next = terms.replace(other, mask, following, budget)?;
            let slope = terms.binary(Operator::Subtract, next, other);
            if !terms.depends_since(slope, frontier) {
                let is_odd = terms.cast(slope, Sort::BOOL);
                let is_even = terms.not(is_odd);
                return Ok(!self.is_satisfiable(&[is_even], budget)?);
            }
        }
        let same = terms.all_equal(Term::TRUE, others);
        let collision = [terms.equal(term, other), terms.not(same)];
        Ok(!self.is_satisfiable(&collision, budget)?)
    }
}

impl Terms {
    /// A bijection of the inputs `masks`, after which `roots` mention the inputs `secrets` less.
    pub fn unmask(
        &mut self,
        mut roots: Vec<Term>,
        masks: &[Term],
        secrets: &FxHashSet<Term>,
        budget: &Budget,
    ) -> Result<Bijection, Exhausted> {
        let mut forward: FxHashMap<Term, Term> = masks.iter().map(|&mask| (mask, mask)).collect();
        let (mut backward, mut moved) = (forward.clone(), FxHashSet::default());
        loop {
            let steps = self.next_steps(&roots, &forward, secrets, &mut moved, budget)?;
            if steps.is_empty() {
                return Ok(Bijection { forward, backward });
            }
            budget.spend(masks.len())?;
            let (mut old, mut renamed) =
                (forward.clone(), FxHashMap::from_iter(steps.iter().copied()));
            let mut solved = renamed.clone();
            for &(sum, mask) in &steps {
                forward.insert(mask, self.substitute(sum, &mut old, budget)?);
                let node = self.node(sum).clone();
                let place = node.operands.iter().position(|&it| it == mask);
                let factor = place.and_then(|at| node.coefficients.get(at));
                let rest = match factor {
                    Some(&by) => self.add_scaled(sum, by.wrapping_neg(), mask),
                    None => self.xor(sum, mask),
                };
                let rest = self.substitute(rest, &mut renamed, budget)?;
                let value = match factor {
                    Some(&by) => {
                        let zero = self.constant(node.sort, 0);
                        let scaled = self.add_scaled(mask, u64::MAX, rest);
                        self.add_scaled(zero, inverse(by), scaled)
                    }
                    None => self.xor(mask, rest),
                };
                solved.insert(mask, value);
            }
            for term in roots.iter_mut().chain(backward.values_mut()) {
                *term = self.substitute(*term, &mut solved, budget)?;
            }
        }
    }

    /// Every mask that occurs only once, and in a sum. Failing that, one that has not been `moved`
    /// yet and is added to a secret.
    fn next_steps(
        &self,
        roots: &[Term],
        masks: &FxHashMap<Term, Term>,
        secrets: &FxHashSet<Term>,
        moved: &mut FxHashSet<Term>,
        budget: &Budget,
    ) -> Result<Vec<Step>, Exhausted> {
        let (mut tainted, mut uses) =
            (FxHashSet::default(), IndexMap::<Term, usize, FxBuildHasher>::default());
        let mut sums = Vec::new();
        for term in self.cone(roots, budget)? {
            let node = self.node(term);
            if secrets.contains(&term)
                || node.operands.iter().any(|operand| tainted.contains(operand))
            {
                tainted.insert(term);
            }
            for (at, &mask) in
                node.operands.iter().enumerate().filter(|it| masks.contains_key(it.1))
            {
                *uses.entry(mask).or_default() += 1;
                if node.kind == Kind::Xor
                    || node.kind == Kind::Sum && node.coefficients[at] % 2 == 1
                {
                    sums.push((term, mask));
                }
            }
        }
        if !roots.iter().any(|root| tainted.contains(root)) {
            return Ok(Vec::new());
        }
        roots.iter().for_each(|root| _ = uses.get_mut(root).map(|count| *count += 1));
        let single = sums
            .iter()
            .copied()
            .filter(|step| uses[&step.1] == 1)
            .unique_by(|step| step.0)
            .collect_vec();
        if !single.is_empty() {
            return Ok(single);
        }
        for (sum, mask) in sums.into_iter().filter(|step| tainted.contains(&step.0)) {
            let others =
                self.node(sum).operands.iter().copied().filter(|&it| it != mask).collect_vec();
            if !moved.contains(&mask) && !self.cone(&others, budget)?.contains(&mask) {
                moved.insert(mask);
                return Ok(vec![(sum, mask)]);
            }
        }
        Ok(Vec::new())
    }
}
