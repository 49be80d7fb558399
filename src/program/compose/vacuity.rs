//! Vacuity detection: finds programs that hold because their loops and assumptions leave no runs to
//! compare.
//!
//! The product admits every real pair of runs, so what it excludes cannot happen. It may miss a
//! vacuity.

use super::product::Product;
use super::settings::{Settings, Templates};
use super::testing;
use crate::budget::{Budget, Exhausted};
use crate::logic::Term;
use crate::program::dependence::Graph;
use crate::program::interpreter::Run;
use crate::program::model::{Action, Block, Channel, Program, StatementId, Visibility};

const SETTINGS: Settings = Settings::induction(Templates::Basic, 400_000);

/// What the runs that terminate and meet the assumptions have in common.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Vacuity {
    /// There are none.
    NoRun,
    /// Any two with the same public inputs have the same secrets.
    OneSecret,
}

/// The vacuity of `program`, if a short search shows one.
pub fn vacuity(
    program: &Program,
    graph: &Graph,
    budget: &Budget,
) -> Result<Option<Vacuity>, Exhausted> {
    if !(program.has_loop() || program.is_annotated())
        || testing::finds_comparable_runs(program, graph, budget)?
    {
        return Ok(None);
    }
    let found = budget.capped(SETTINGS.steps, || {
        let mut product = Product::new(program, graph, SETTINGS, budget)?;
        // Where runs are compared whether or not they end, only what precedes a loop can exclude all.
        let counts_endless = program.log.is_some() || program.channel != Channel::Results;
        let may_not_end =
            |&id: &StatementId| program.extent(id).all().any(|it| program[it].may_not_end());
        let end = program.steps(program.body()).find(may_not_end).filter(|_| counts_endless);
        product.block(Block { end: end.unwrap_or(program.body().end), ..program.body() })?;
        let (known, secrets) = (product.known(), graph.inputs(program, Visibility::Secret));
        let (misaligned, prover) = (product.encoding.misaligned, &mut product.prover);
        let pairs = secrets.iter().map(|&(cell, _)| product.initial[cell].into());
        let same = prover.terms.all_equal(Term::TRUE, pairs);
        let differ = prover.terms.not(same);
        let mut is_possible = |condition| {
            let comparable = prover.terms.and(known, condition);
            let possible = prover.terms.or(comparable, misaligned);
            prover.is_satisfiable(&[possible], budget)
        };
        Ok(if !is_possible(Term::TRUE)? {
            Some(Vacuity::NoRun)
        } else {
            (!secrets.is_empty()
                && !program.body().all().any(|id| program.draws_secret(id))
                && !is_possible(differ)?)
            .then_some(Vacuity::OneSecret)
        })
    })?;
    Ok(found.flatten())
}

/// Whether invariants show that the run from `start` stays in a loop, if it does not fault.
pub fn never_ends(program: &Program, start: &Run, budget: &Budget) -> Result<bool, Exhausted> {
    let mut alone = program.clone();
    alone
        .variables
        .iter_mut()
        .for_each(|it| it.fixed = Some(start.memory[it.cells.clone()].to_vec()));
    for statement in alone.statements.iter_mut().filter(|it| it.action.relation().is_some()) {
        statement.action = Action::Skip;
    }
    alone.sites.clear();
    let (graph, steps) = (Graph::new(&alone, budget)?, 5 * SETTINGS.steps);
    let settings = Settings { rounds: 70, templates: Templates::All, steps, ..SETTINGS };
    let ends = budget.capped(steps, || {
        let mut product = Product::new(&alone, &graph, settings, budget)?;
        product.block(alone.body())?;
        let known = product.known();
        product.prover.is_satisfiable(&[known], budget)
    })?;
    Ok(ends == Some(false))
}
