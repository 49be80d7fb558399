//! Guards against a marker in the traces of a system. Markers are outside `any`, so whatever is
//! written with `any` would overlook such a trace, and its leak with it.

use super::context::{Eval, Lowering};
use super::events::FINDING_EVENTS;
use crate::automata::{EventSet, Label, Output};
use crate::explain::errors;
use crate::ir::{LanguageId, Regular, Transducer};
use crate::plan::Leak;
use crate::syntax::ast::ExprId;

impl Lowering<'_> {
    /// Fails if a trace of `system`, the value of `expr`, has a marker.
    pub fn refuse_markers(&mut self, system: LanguageId, expr: ExprId) -> Eval<()> {
        if self.suspect_markers(system).is_none() {
            return Ok(());
        }
        let everything = self.everything()?;
        self.outside(system, everything, expr)?.map_or(Ok(()), |leak| {
            self.report(errors::marker_in_system(&self.model.events, self.blamed(expr), &leak))
        })
    }

    /// Fails if `secret`, the value of `expr`, is written with `any*`, and a trace of `system` is
    /// outside it only because of some markers. That trace would pass as innocent.
    pub fn refuse_marked_secrets(
        &mut self,
        (secret, expr): (LanguageId, ExprId),
        system: LanguageId,
    ) -> Eval<()> {
        let Some(markers) = self.suspect_markers(system) else { return Ok(()) };
        let (any, everything, ir) = (self.any()?, self.everything()?, &mut self.model.ir);
        if !ir.is_built_from(secret, everything) {
            return Ok(());
        }
        let copied = ir.pair(Label::Set(any.union(&markers)), &Output::Copy);
        let inserted = ir.pair(Label::Epsilon, &Output::Write(Label::Set(markers)));
        let step = ir.transducer(Transducer::Regular(Regular::Union(vec![copied, inserted])));
        let inserting = ir.transducer(Transducer::Regular(Regular::Repeat(step, 0, None)));
        let marked = ir.image(secret, inserting);
        let meant = ir.filtered(system, marked);
        self.outside(meant, secret, expr)?.map_or(Ok(()), |leak| {
            self.report(errors::marker_in_secret(&self.model.events, self.blamed(expr), &leak))
        })
    }

    /// The markers, unless the expression of `system` shows that it has none.
    fn suspect_markers(&self, system: LanguageId) -> Option<EventSet> {
        let markers = self.model.events.markers();
        (!markers.is_empty() && self.model.ir.may_have(system, &markers)).then_some(markers)
    }

    /// A trace of `smaller` that `bigger` lacks.
    fn outside(
        &mut self,
        smaller: LanguageId,
        bigger: LanguageId,
        expr: ExprId,
    ) -> Eval<Option<Leak>> {
        let (planner, budget) = self.backend.planner();
        let answer = planner.inclusion(&self.model.ir, smaller, bigger, &budget);
        Ok(answer.map_err(|why| self.gave_up(why, (FINDING_EVENTS, expr)))?.leak())
    }
}
