//! Lets the second run choose its masks so that it shows what the first does: a coupling (Barthe,
//! Grégoire, Hsu and Strub, "Coupling proofs are probabilistic product programs", 2017).
//!
//! If a value of the second run is a bijection of some of its masks, whatever all else is, then some
//! choice of them gives it the value of the first run. That may be assumed, and needs no inverse. A
//! mask is settled once, after the others in that value, and before a loop makes anything of it.

use itertools::Itertools;
use rustc_hash::FxHashMap;

use super::product::{Pair, Product};
use crate::budget::Exhausted;
use crate::program::model::Visibility;

#[derive(Default)]
pub struct Masks {
    /// The values of `?` that the second run has not settled yet.
    pub open: Vec<Pair>,
    /// What has been output or put in an array since there were any.
    shown: Vec<Pair>,
}

impl Product<'_> {
    /// Notes a value that is output or put in an array.
    pub fn show(&mut self, value: Pair) {
        if !self.masks.open.is_empty() && !self.is_probing {
            self.masks.shown.push(value);
        }
    }

    /// Settles the open masks. Those that hide nothing repeat the choices of the first run.
    pub fn couple(&mut self) -> Result<(), Exhausted> {
        let Masks { mut open, shown } = std::mem::take(&mut self.masks);
        let Some(&[oldest, _]) = open.first() else { return Ok(()) };
        self.budget.spend(self.program.variables.len())?;
        let scalars = self.program.variables.iter().filter(|it| !it.is_array);
        let held = scalars.map(|it| (it.role == Visibility::Public, self.memory[it.cells.start]));
        let mut repeated: FxHashMap<_, _> = open.iter().map(|mask| (mask[1], mask[0])).collect();
        let (mut values, mut equations) = (Vec::new(), Vec::new());
        for (is_seen, value) in shown.into_iter().map(|it| (true, it)).chain(held) {
            let terms = &mut self.prover.terms;
            if terms.depends_since(value[1], oldest)
                && (is_seen || terms.substitute(value[1], &mut repeated, self.budget)? != value[0])
            {
                let cone = terms.cone(&value[1..], self.budget)?;
                self.budget.spend(open.len())?;
                let masks = open.iter().copied().filter(|it| cone.contains(&it[1])).collect_vec();
                values.push((is_seen, masks, value));
            }
        }
        // A value with few masks has little to choose from.
        values.sort_by_key(|(is_seen, masks, _)| (!is_seen, masks.len()));
        for (is_seen, mut masks, value) in values {
            masks.retain(|mask| open.contains(mask));
            let solution = self.solve_masks(value, &masks)?;
            if is_seen || solution.is_some() {
                open.retain(|mask| !masks.contains(mask));
                equations.extend(solution.unwrap_or(masks));
            }
        }
        let pairs = equations.into_iter().chain(open).map(Into::into);
        self.encoding.assumed = self.prover.terms.all_equal(self.encoding.assumed, pairs);
        Ok(())
    }

    /// Equations that some choice of `masks` meets: one for `value`, and one for each mask that is
    /// not needed for it.
    fn solve_masks(&mut self, value: Pair, masks: &[Pair]) -> Result<Option<Vec<Pair>>, Exhausted> {
        let subsets = masks.rchunks(1).chain((masks.len() > 1).then_some(masks));
        // A mask that only protects the steps of a computation drops out of it once it is zero.
        for (repeats, needed) in [true, false].into_iter().cartesian_product(subsets) {
            let terms = &mut self.prover.terms;
            let others = masks.iter().filter(|mask| !needed.contains(mask));
            let fix = |&[first, second]: &Pair| {
                [if repeats { first } else { terms.constant(terms.sort(first), 0) }, second]
            };
            let mut equations = others.map(fix).collect_vec();
            let mut fixed = equations.iter().map(|pair| (pair[1], pair[0])).collect();
            let shown = terms.substitute(value[1], &mut fixed, self.budget)?;
            let needed = needed.iter().map(|mask| mask[1]).collect_vec();
            let check = || self.prover.is_bijection(shown, &needed, self.budget);
            if self.budget.capped(self.settings.query_steps(), check)? == Some(true) {
                equations.push(value);
                return Ok(Some(equations));
            }
        }
        Ok(None)
    }
}
