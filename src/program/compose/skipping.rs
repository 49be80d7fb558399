//! Loop acceleration: takes a run in one step past the rounds in which only its counters move
//! (Kroening, Lewis and Weissenbacher, "Under-approximating loops in C programs for fast
//! counterexample detection", 2013). Both forms here are exact.
//!
//! - A search through an array is *quiet* until it finds something. The first round that is not
//!   quiet is a new unknown, and a universal fact says that all before it are.
//! - A loop that goes on for as long as a `?` says so can get to any round that its guard allows, so
//!   its last round is one choice.

use super::product::{Choice, Product};
use super::shape::{Counter, Loop, State};
use crate::budget::Exhausted;
use crate::logic::{Operator, Term};
use crate::program::model::{Action, ExprId, Goal, StatementId};

impl Product<'_> {
    /// Takes the runs some way into the loop `id`, if it has either form. Tells whether that is to
    /// its end.
    pub fn skip(&mut self, id: StatementId, guard: ExprId) -> Result<bool, Exhausted> {
        let (program, body) = (self.program, self.program.branch(id, true));
        let has = |test: fn(Action) -> bool| body.all().any(|it| test(program[it].action));
        let mentions = program.mentions(program.extent(id));
        if self.is_aligned(id)
            || has(Action::is_loop)
            || program.log.is_some_and(|log| mentions.contains(&log))
            || !matches!(program.goal, Goal::Noninterference | Goal::Lockstep)
        {
            return Ok(false);
        }
        if has(Action::is_choice) {
            return Ok(self.chooses_freely() && self.choose_last_round(id, guard)?);
        }
        if mentions.iter().any(|&it| self.settings.abstracts(&program[it]))
            && let Some(counter) = Counter::expected(program, id)
        {
            let shape = self.shape(id, guard)?;
            self.skip_quiet_rounds(&shape, counter)?;
            self.one_round(id, guard)?;
        }
        Ok(false)
    }

    fn one_round(&mut self, id: StatementId, guard: ExprId) -> Result<(), Exhausted> {
        let guard = self.evaluate(guard)?;
        self.fork(guard, |this, truth| this.block(this.program.branch(id, truth)))
    }

    /// The cells of `run` whose values at the head of the loop can matter to a later round.
    fn live_cells(&mut self, shape: &Loop, run: usize) -> Result<Vec<usize>, Exhausted> {
        let unknown: State = shape.entry.keys().map(|&it| (it, self.placeholder_of(it))).collect();
        let (guard, next) = self.round_from(shape, run, &unknown)?;
        let roots = Vec::from_iter(next.into_values().chain([guard]));
        let cone = self.prover.terms.cone(&roots, self.budget)?;
        Ok(unknown.into_iter().filter(|it| cone.contains(&it.1)).map(|it| it.0).collect())
    }

    fn skip_quiet_rounds(&mut self, shape: &Loop, counter: Counter) -> Result<(), Exhausted> {
        let sort = self.prover.terms.sort(shape.entry[&counter.cell][0]);
        let (any, mut stops) = (self.prover.terms.input(sort), State::new());
        let mut facts = [Term::TRUE; 2];
        let mut reached = shape.entry.clone();
        for run in [0, 1] {
            if self.path[run] == Term::FALSE {
                continue;
            }
            let (live, terms) = (self.live_cells(shape, run)?, &mut self.prover.terms);
            let (start, following) =
                (shape.entry[&counter.cell][run], counter.after(terms, any, 1));
            let [now, then] = [any, following].map(|it| shape.state_at(terms, run, counter, it));
            let (guard, next) = self.round_from(shape, run, &now)?;
            let terms = &mut self.prover.terms;
            let last = counter.last(terms, sort);
            let has_room = terms.binary(Operator::Unequal, any, last);
            let goes_on = terms.and(guard, has_room);
            let kept =
                live.iter().filter(|&&it| it == counter.cell || shape.stride(it, run).is_none());
            let is_quiet = terms.all_equal(goes_on, kept.map(|it| (next[it], then[it])));
            // Runs that search alike stop alike.
            let has_begun = terms.binary(counter.reaches(), start, any);
            let search = terms.implies(has_begun, is_quiet);
            let stop = *stops.entry(search.index()).or_insert_with(|| terms.input(sort));
            let is_passed = terms.binary(counter.precedes(), any, stop);
            let was_quiet = terms.implies(is_passed, search);
            let previous = counter.after(terms, stop, -1);
            let mut at = |term, value| terms.replace(term, any, value, self.budget);
            let (is_ahead, stays_quiet) = (at(has_begun, stop)?, at(is_quiet, stop)?);
            let (began_quiet, ended_quiet) = (at(was_quiet, start)?, at(was_quiet, previous)?);
            let has_stayed = terms.equal(stop, start);
            for (cell, pair) in &mut reached {
                pair[run] = match live.contains(cell) || *cell == counter.cell {
                    true => terms.replace(now[cell], any, stop, self.budget)?,
                    false => {
                        let left = terms.replace(next[cell], any, previous, self.budget)?;
                        terms.ite(has_stayed, pair[run], left)
                    }
                };
            }
            let (ends, all) =
                (terms.not(stays_quiet), self.prover.forall(any, was_quiet, self.budget)?);
            facts[run] = self.prover.terms.all([is_ahead, ends, began_quiet, ended_quiet, all]);
        }
        reached.into_iter().for_each(|(cell, pair)| self.memory.set(cell, pair));
        self.require(facts);
        Ok(())
    }

    /// Runs the loop `id` to its end, if each cell that it writes has a stride or is a plain `?`.
    fn choose_last_round(&mut self, id: StatementId, guard: ExprId) -> Result<bool, Exhausted> {
        let (program, made) = (self.program, self.choices.len());
        let shape = self.shape(id, guard)?;
        self.choices.truncate(made);
        let is_drawn = |cell: usize| {
            let sets =
                |&it: &StatementId| program[it].action.variable() == Some(program.owner_id(cell));
            let last = program.branch(id, true).all().rfind(sets);
            !program.owner(cell).is_array
                && last.is_some_and(|last| {
                    program[last].action.is_choice()
                        && program.steps(program.branch(id, true)).any(|it| it == last)
                })
        };
        let has_stride = |cell| [0, 1].iter().all(|&run| shape.stride(cell, run).is_some());
        let is_simple = shape.entry.keys().all(|&cell| has_stride(cell) || is_drawn(cell));
        let Some(counter) = shape.counter.filter(|_| is_simple) else { return Ok(false) };
        let mut chosen = shape.entry.clone();
        chosen.retain(|&cell, _| cell == counter.cell || !has_stride(cell));
        for pair in chosen.values_mut() {
            *pair = pair.map(|it| self.prover.terms.input(self.prover.terms.sort(it)));
        }
        let (mut jumps, mut reached) = ([Term::FALSE; 2], shape.entry.clone());
        for run in [0, 1] {
            let (start, stop) = (shape.entry[&counter.cell][run], chosen[&counter.cell][run]);
            let sort = self.prover.terms.sort(start);
            let (any, last) =
                (self.prover.terms.input(sort), counter.last(&mut self.prover.terms, sort));
            let mut state = shape.state_at(&mut self.prover.terms, run, counter, any);
            let drawn = chosen.iter().filter(|it| *it.0 != counter.cell);
            state.extend(drawn.map(|(&cell, pair)| (cell, pair[run])));
            let (allows, enters) =
                (self.round_from(&shape, run, &state)?.0, self.evaluate(guard)?[run]);
            self.choices.truncate(made);
            let terms = &mut self.prover.terms;
            let mut at = |term, value| terms.replace(term, any, value, self.budget);
            let (at_stop, at_last) = (at(allows, stop)?, at(allows, last)?);
            for (cell, pair) in &mut reached {
                pair[run] = at(state[cell], stop)?;
            }
            let is_ahead = terms.binary(counter.precedes(), start, stop);
            jumps[run] = terms.all([enters, is_ahead, at_stop]);
            let [has_begun, is_passed] =
                [(start, any), (any, stop)].map(|(a, b)| terms.binary(counter.precedes(), a, b));
            let refuses = terms.not(allows);
            let has_gap = terms.all([jumps[run], has_begun, is_passed, refuses]);
            let starts_last = terms.equal(start, last);
            let wraps_at_once = terms.and(enters, starts_last);
            let may_wrap = terms.or(at_last, wraps_at_once);
            let is_irregular = terms.or(has_gap, may_wrap);
            if self.prover.is_satisfiable(&[self.path[run], is_irregular], self.budget)? {
                return Ok(false);
            }
        }
        self.choices.extend(chosen.into_values().map(|value| Choice { path: self.path, value }));
        for (cell, pair) in reached {
            let value = self.ite(jumps, pair, self.memory[cell]);
            self.memory.set(cell, value);
        }
        self.one_round(id, guard)?;
        // A run that would go on ends as one that chose a later round.
        let goes_on = self.evaluate(guard)?;
        let leaves = self.not(goes_on);
        self.require(leaves);
        Ok(true)
    }
}
