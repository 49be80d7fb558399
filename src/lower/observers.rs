//! Observers that are given as an alphabet or as a transducer.

use super::context::{Eval, Lowering};
use crate::automata::{Event, EventSet};
use crate::check::Builtin;
use crate::explain::{errors, repair};
use crate::ir::{SystemId, Transducer, TransducerId};
use crate::syntax::ast::ExprId;
use crate::synthesis::{Flaw, RealTime, intransitive_purge};

const EXAMINING: &str = "examining an observer";

impl Lowering<'_> {
    /// The value of `expr`, where an alphabet stands for its projection.
    pub fn observer(&mut self, expr: ExprId) -> Eval<TransducerId> {
        let value = self.value(expr)?;
        match value.as_alphabet() {
            Some(visible) => self.projection(visible),
            None => self.cast_transducer(&value, expr),
        }
    }

    fn projection(&mut self, visible: EventSet) -> Eval<TransducerId> {
        let (all, ir) = (self.any()?, &mut self.model.ir);
        let projection = ir.projection(&visible, &all);
        let inverse = ir.transducer(Transducer::Inverse(projection));
        self.occurring.insert(ir.domain(inverse), visible.clone());
        self.projections.insert(projection, visible);
        Ok(projection)
    }

    /// Fails unless `observer`, the value of `expr`, is defined on every run of `system`.
    pub fn require_total(
        &mut self,
        system: SystemId,
        observer: TransducerId,
        expr: ExprId,
    ) -> Eval<()> {
        // A projection reads every declared event, but a system may have markers too.
        if self.projections.contains_key(&observer)
            && self.model.ir.alphabet(system).is_subset(&self.model.events.declared())
        {
            return Ok(());
        }
        let ir = &mut self.model.ir;
        let (traces, domain) = (ir.generated(system), ir.domain(observer));
        let (planner, budget) = self.backend.planner();
        let answer = planner.inclusion(ir, traces, domain, &budget);
        let leak = answer.map_err(|why| self.gave_up(why, (EXAMINING, expr)))?;
        leak.leak().map_or(Ok(()), |leak| {
            self.report(errors::partial_observer(&self.model.events, self.blamed(expr), &leak))
        })
    }

    /// Fails unless `observer`, the value of `expr`, is a function that shows at most one event for
    /// each of `system`, as that happens.
    pub fn require_sequential(
        &mut self,
        system: SystemId,
        observer: TransducerId,
        expr: ExprId,
    ) -> Eval<()> {
        self.require_total(system, observer, expr)?;
        if self.projections.contains_key(&observer) {
            return Ok(());
        }
        let flaw = self.ask((EXAMINING, expr), |planner, ir, budget| {
            match RealTime::of(&*planner.transducer(ir, observer, budget)?, budget)? {
                Ok(real_time) => real_time.flaw(ir.alphabet(system), budget),
                Err(flaw) => Ok(Some(flaw)),
            }
        })?;
        flaw.map_or(Ok(()), |flaw| {
            self.refuse_observer(&flaw, expr, "no repair can be made for this observer")
        })
    }

    /// `_watching(G, O)` or `_marking(G, O)`.
    pub fn watching(
        &mut self,
        builtin: Builtin,
        automaton: ExprId,
        expr: ExprId,
    ) -> Eval<TransducerId> {
        let (system, observer) = (self.automaton(automaton)?, self.transducer(expr)?);
        self.require_total(system, observer, expr)?;
        if builtin == Builtin::Watching {
            return Ok(observer);
        }
        let marker = self.model.events_mut().marker("mark");
        self.refuse_marking(observer, marker, expr)?;
        if let Some(visible) = self.projections.get(&observer) {
            return self.projection(visible.union(&EventSet::single(marker)));
        }
        let real_time = self.ask((EXAMINING, expr), |planner, ir, budget| {
            RealTime::of(&*planner.transducer(ir, observer, budget)?, budget)
        })?;
        match real_time {
            Ok(real_time) => {
                Ok(crate::synthesis::graph(&mut self.model.ir, &real_time.passing(marker)))
            }
            Err(flaw) => self.refuse_observer(
                &flaw,
                expr,
                "this observer's observations do not say when a state was passed",
            ),
        }
    }

    /// Fails if `observer`, the value of `expr`, reads `mark` or writes any marker. It could then
    /// erase or forge the sign of a secret state, or show what `hide(mark)` cannot read.
    fn refuse_marking(&mut self, observer: TransducerId, mark: Event, expr: ExprId) -> Eval<()> {
        let markers = self.model.events.markers();
        let used = match self.projections.get(&observer) {
            Some(visible) => visible.intersection(&markers).first(),
            None => self.ask((EXAMINING, expr), |planner, ir, budget| {
                let fst = planner.transducer(ir, observer, budget)?;
                let written = fst.outputs(&fst.inputs()).intersection(&markers).first();
                Ok(written.or(fst.inputs().contains(mark).then_some(mark)))
            })?,
        };
        used.map_or(Ok(()), |marker| {
            self.report(errors::marking_observer(
                self.blamed(expr),
                &self.model.events.name(marker),
            ))
        })
    }

    /// `_ipurge(U, policy)`.
    pub fn purge(&mut self, call: ExprId, own: ExprId, policy: ExprId) -> Eval<TransducerId> {
        let (own, policy, all) = (self.alphabet(own)?, self.transducer(policy)?, self.any()?);
        let purge = self.ask(("building a purge", call), |planner, ir, budget| {
            intransitive_purge(&own, &*planner.transducer(ir, policy, budget)?, &all, budget)
        })?;
        Ok(crate::synthesis::graph(&mut self.model.ir, &purge))
    }

    fn refuse_observer<T>(&mut self, flaw: &Flaw, expr: ExprId, consequence: &str) -> Eval<T> {
        let span = self.blamed(expr);
        self.report(repair::unfit_observer(&self.model.events, span, flaw, consequence))
    }
}
