//! An example of why opacity holds: a shortest secret trace, and an innocent one that looks the same.

use super::Context;
use crate::budget::Budget;
use crate::claim::{Model, StateSecret};
use crate::ir::{Language, LanguageId};
use crate::plan::{Leak, Planner, Undecided};

/// A run of each side of `smaller <= bigger`, which holds, with one observation. `None` if the left
/// side is empty.
pub(crate) fn find(
    Context { model: Model { ir, .. }, .. }: Context,
    [mut smaller, bigger]: [LanguageId; 2],
    secret: Option<StateSecret>,
    budget: &Budget,
) -> Result<Option<[Leak; 2]>, Undecided> {
    // The nodes that are added here are not for the model's own planner.
    let (ir, planner) = (&mut ir.clone(), Planner::default());
    let nothing = ir.nothing();
    if let Language::Image(mut traces, observer) = ir[smaller] {
        // A strong notion asks for a cover of every run, and only those that meet the secret are news.
        if let Some(StateSecret { system, states, .. }) = secret
            && traces == ir.generated(system)
        {
            traces = ir.ending(system, states);
        }
        let Some(shortest) = planner.inclusion(ir, traces, nothing, budget)?.leak() else {
            return Ok(None);
        };
        let word = ir.word(&shortest.observation);
        let only = ir.filtered(traces, word);
        smaller = ir.image(only, observer);
    }
    let Some(secret) = planner.inclusion(ir, smaller, nothing, budget)?.leak() else {
        return Ok(None);
    };
    let word = ir.word(&secret.observation);
    let alike = ir.filtered(bigger, word);
    let innocent =
        planner.inclusion(ir, alike, nothing, budget)?.leak().ok_or(Undecided::Unconfirmed)?;
    Ok(Some([secret, innocent]))
}
