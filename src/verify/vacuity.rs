//! Warns of properties that hold only because they ask nothing.

use itertools::Itertools;

use super::Context;
use super::decide::Decider;
use super::parts::Parts;
use crate::budget::{Budget, Exhausted};
use crate::claim::{Leaf, Opaque, Property};
use crate::diagnostic::Diagnostic;
use crate::ir::Node;
use crate::outcome::Verdict;
use crate::source::Span;

/// The steps that looking for vacuity may take beyond half of those that deciding took.
const STEPS: u64 = 1 << 16;

/// The warnings about a decided property.
pub(super) fn warnings(decider: &Decider, property: &Property) -> Vec<Diagnostic> {
    if decider.verdict(&property.claim) != Some(Verdict::Holds) {
        return Vec::new();
    }
    let context = decider.context;
    let budget = Budget::new(&context.options.limits);
    let is_empty = |language| context.planner.is_empty(&context.model.ir, language, &budget);
    let leaves = property.claim.leaves();
    let mut warnings = Vec::new();

    // Running out of steps only means that there is no warning.
    _ = budget.capped(STEPS + decider.budget.spent() / 2, || {
        for &(leaf, span) in &leaves {
            warnings.extend(stalemate(context, leaf, span, &budget)?);
        }
        for &(leaf, span) in &leaves {
            if let Leaf::Opaque(opaque) = leaf
                && is_empty(opaque.secret)?
            {
                let message = "the secret never happens, so that it is hidden from any observer";
                let help = "check that the system can reach the secret";
                warnings.push(Diagnostic::warning("W0701", span, message).with_help(help));
            }
        }
        if !warnings.is_empty() {
            return Ok(());
        }
        for (leaf, _) in &leaves {
            match **leaf {
                Leaf::Inclusion(smaller, _) if is_empty(smaller)? => {}
                _ => return Ok(()),
            }
        }
        let (reason, help) = if leaves.is_empty() {
            (
                "it has no instance",
                "check the range of its generator, or the alphabets that it is given",
            )
        } else {
            (
                "no trace meets its premise",
                "check that the system can do what the property speaks of",
            )
        };
        let message = format!("this property holds only because {reason}");
        warnings.push(Diagnostic::warning("W0702", property.span, message).with_help(help));
        Ok(())
    });
    warnings.into_iter().unique_by(|warning| warning.span).collect()
}

/// Warns if the system on the left of `leaf` is a composition that cannot take its first step.
fn stalemate(
    context: Context,
    leaf: &Leaf,
    span: Span,
    budget: &Budget,
) -> Result<Option<Diagnostic>, Exhausted> {
    let (&Leaf::Inclusion(mut language, _) | &Leaf::Opaque(Opaque { smaller: mut language, .. })) =
        leaf
    else {
        return Ok(None);
    };
    let ir = &context.model.ir;
    let system = loop {
        let mut operands = ir[language].operands().into_iter();
        match operands.find(|&operand| ir.shape(operand).has_composite) {
            Some(Node::Language(inner)) => language = inner,
            Some(Node::System(system)) => break system,
            _ => return Ok(None),
        }
    };
    Ok(context.planner.stalemate(ir, system, budget)?.map(|(event, part)| {
        let part = &Parts::of(context, system, budget).all[part.index()].name;
        let event = context.model.events.name(event);
        let help =
            format!("`{part}` has `{event}` in its alphabet, and does not offer it at the start");
        let message = "the system can never take a step, so this says nothing about it";
        Diagnostic::warning("W0703", span, message).with_help(help)
    }))
}
