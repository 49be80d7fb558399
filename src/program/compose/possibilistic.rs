//! Possibilistic noninterference of an unrolled program: has one run a result that *no* choices
//! give the other?
//!
//! That ∃∀ formula is decided by counterexample-guided quantifier instantiation, as in Janota and
//! Marques-Silva, "Abstraction-based algorithm for 2QBF", 2011. The solver proposes inputs and a
//! result. If some choices of the second run reach that result, they become an instance that the
//! next proposal must defeat. Every instance follows from the ∀, so an unsatisfiable query is a
//! proof. Constants would need one instance for each value of a mask, so the outputs are also
//! solved for the choices, which gives a Skolem function. Where they cannot be, as in a product of
//! shares, a bijection between the choices of the two runs may give one.

use itertools::Itertools;
use rustc_hash::FxHashMap;

use super::product::Product;
use super::settings::Tactic;
use super::{Answer, Proof};
use crate::budget::Exhausted;
use crate::logic::{Bijection, Term};
use crate::program::model::Visibility;

/// A term for each choice of the second run.
type Instance = FxHashMap<Term, Term>;

pub fn decide(product: &mut Product) -> Result<Option<Answer>, Exhausted> {
    let (budget, encoding) = (product.budget, product.encoding);
    let terms = &mut product.prover.terms;
    let agrees = terms.not(encoding.failed);
    let finishes_alike = terms.and(encoding.ends[1], agrees);
    // A run that was cut off might yet have given the result.
    let matches = terms.or(finishes_alike, encoding.cut[1]);
    let chosen = product.choices.iter().map(|choice| choice.value[0]);
    let given: Vec<Term> = product.initial.iter().flatten().copied().chain(chosen).collect();
    let mut query = vec![encoding.ends[0], encoding.ends[1], encoding.assumed, encoding.failed];
    let mut instances =
        vec![product.choices.iter().map(|choice| (choice.value[1], choice.value[0])).collect()];
    loop {
        for mut instance in instances {
            let succeeds = product.prover.terms.substitute(matches, &mut instance, budget)?;
            query.push(product.prover.terms.not(succeeds));
        }
        if !product.prover.is_satisfiable(&query, budget)? {
            return Ok(product.is_complete()?.then_some(Answer::Secure(Proof::Unrolling)));
        }
        let mut instance = correspond(product)?;
        let succeeds = product.prover.terms.substitute(matches, &mut instance, budget)?;
        if product.prover.value(succeeds) == 1 {
            instances = vec![instance];
            continue;
        }
        let (leak, mut reply) = (product.inputs(), vec![matches]);
        for &input in &given {
            let value = constant(product, input);
            reply.push(product.prover.terms.equal(input, value));
        }
        if !product.prover.is_satisfiable(&reply, budget)? {
            // The choice of a last round is none that the interpreter could replay.
            return Ok((product.settings.tactic != Tactic::Skip).then_some(Answer::Leaks(leak)));
        }
        let open: Vec<Term> = product.choices.iter().map(|choice| choice.value[1]).collect();
        let plain: Instance =
            open.into_iter().map(|choice| (choice, constant(product, choice))).collect();
        instances = vec![generalise(product, &plain)?, plain];
    }
}

/// The choices with which the second run gives its masked values those of the first, along the
/// branches of the last model.
fn correspond(product: &mut Product) -> Result<Instance, Exhausted> {
    let (budget, program) = (product.budget, product.program);
    let cells = program.with_role(Visibility::Public).flat_map(|variable| variable.cells.clone());
    let shown =
        cells.map(|cell| product.memory[cell]).chain(product.emissions.iter().map(|it| it.word));
    let roots = product.prover.specialise(&shown.map(|pair| pair[1]).collect_vec(), budget)?;
    let secrets = product.initial.iter().filter(|pair| pair[0] != pair[1]);
    let choices = product.choices.iter().map(|choice| &choice.value);
    let masks = choices.clone().map(|pair| pair[1]).collect_vec();
    let terms = &mut product.prover.terms;
    let Bijection { mut forward, mut backward } =
        terms.unmask(roots, &masks, &secrets.clone().map(|pair| pair[1]).collect(), budget)?;
    let mut in_first: Instance = secrets.chain(choices).map(|pair| (pair[1], pair[0])).collect();
    for value in forward.values_mut() {
        *value = terms.substitute(*value, &mut in_first, budget)?;
    }
    for value in backward.values_mut() {
        *value = terms.substitute(*value, &mut forward, budget)?;
    }
    Ok(backward)
}

/// The value of `term` in the last model, as a term.
fn constant(product: &mut Product, term: Term) -> Term {
    let (word, sort) = (product.prover.value(term), product.prover.terms.sort(term));
    product.prover.terms.constant(sort, word)
}

/// Any instance is sound. This one solves each output for a choice, along the branches of the last
/// model, and leaves the other choices as in `plain`.
fn generalise(product: &mut Product, plain: &Instance) -> Result<Instance, Exhausted> {
    let (budget, prover) = (product.budget, &mut product.prover);
    let mut solved: Vec<(Term, Term)> = Vec::new();
    let public = product.program.with_role(Visibility::Public).flat_map(|it| it.cells.clone());
    let (wanted, outputs): (Vec<Term>, Vec<Term>) =
        public.map(|cell| product.memory[cell]).map(<(_, _)>::from).unzip();
    for (wanted, mut output) in wanted.into_iter().zip(prover.specialise(&outputs, budget)?) {
        for &step in &solved {
            output = prover.terms.replace(output, step.0, step.1, budget)?;
        }
        let is_open = |term| plain.contains_key(&term) && solved.iter().all(|step| step.0 != term);
        let step = prover.terms.solve_for(output, wanted, is_open, budget)?;
        solved.extend(step);
    }
    let mut instance = plain.clone();
    for (choice, value) in solved.into_iter().rev() {
        let value = prover.terms.substitute(value, &mut instance.clone(), budget)?;
        instance.insert(choice, value);
    }
    Ok(instance)
}
