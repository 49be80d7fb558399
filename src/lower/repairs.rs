//! The built-ins behind `std.enforcement`: poses each problem, and makes a value of its repair.

use super::context::{Eval, Lowering};
use super::value::Value;
use crate::check::{Builtin, alphabet_as_secret};
use crate::claim::{Leaf, Machine};
use crate::explain::{repair, stats};
use crate::ir::{Language, Node, System, SystemId};
use crate::plan::Undecided;
use crate::syntax::ast::ExprId;
use crate::synthesis::{Control, Failure, Means, Problem, Repair, Secret, synthesise};

const SYNTHESISING: &str = "looking for a repair";

impl Lowering<'_> {
    pub fn enforcement(
        &mut self,
        call: ExprId,
        builtin: Builtin,
        indices: &[ExprId],
        arguments: &[ExprId],
    ) -> Eval<Value> {
        let plant = self.automaton(arguments[0])?;
        let runs = self.model.ir.generated(plant);
        self.refuse_markers(runs, arguments[0])?;
        let secret = self.value(arguments[1])?;
        let secret = self.secret_of(plant, &secret, arguments[1])?;
        let mut spoken_of = vec![secret.sides(&mut self.model.ir, plant)[0]];
        let mut observed = spoken_of[0];
        let means = if builtin == Builtin::MostVisible {
            Means::Mask(self.alphabet(arguments[2])?)
        } else {
            let observer = self.transducer(arguments[2])?;
            self.require_sequential(plant, observer, arguments[2])?;
            observed = self.model.ir.image(observed, observer);
            if let Builtin::Editor | Builtin::Editable = builtin {
                let is_private = indices.first().map_or(Ok(true), |&flag| self.truth(flag))?;
                let table = self.transducer(arguments[3])?;
                spoken_of.push(self.model.ir.domain(table));
                Means::Edit { observer, table, is_private }
            } else {
                let (controllable, sensed) = (self.alphabet(arguments[3])?, self.any()?);
                let mut control = Control { observer, controllable, sensed, marked: None };
                if builtin == Builtin::Supervisor {
                    control.sensed = self.alphabet(arguments[4])?;
                } else if builtin == Builtin::NonblockingSupervisor {
                    let marked = self.predicate(arguments[4], plant)?;
                    spoken_of.push(self.model.ir.ending(plant, marked));
                    control.marked = Some(marked);
                }
                Means::Control(control)
            }
        };
        let problem = Problem { plant, secret, means };
        if let Builtin::Enforceable | Builtin::Editable = builtin {
            return Ok(self.leaf(call, Leaf::Repairable(problem.into(), observed)));
        }
        for language in spoken_of.into_iter().chain([observed]) {
            self.refuse_faults(language, (SYNTHESISING, call))?;
        }
        self.repair(call, problem)
    }

    /// `secret`, the value of `expr`, as one of `plant`.
    fn secret_of(&mut self, plant: SystemId, secret: &Value, expr: ExprId) -> Eval<Secret> {
        Ok(match secret {
            &Value::States(states) => Secret::States(self.bind(states, plant, expr)?),
            Value::Opposite(inner) => match self.secret_of(plant, inner, expr)? {
                Secret::States(states) => Secret::States(self.model.ir.negated(states)),
                Secret::Traces(traces) => {
                    let all = self.everything()?;
                    Secret::Traces(self.model.ir.language(Language::Difference(all, traces)))
                }
            },
            traces => {
                let traces = self.cast_language(traces, expr)?;
                if matches!(&self.model.ir[traces], Language::Letters(set) if !set.is_empty()) {
                    let span = self.blamed(expr);
                    return self.report(alphabet_as_secret(span, self.checked.sources.text(span)));
                }
                Secret::Traces(traces)
            }
        })
    }

    fn repair(&mut self, call: ExprId, problem: Problem) -> Eval<Value> {
        let repair = match self.model.repairs.get(&problem) {
            Some(known) => known.clone(),
            None => self.synthesised(call, &problem)?,
        };
        let Problem { plant, secret, ref means } = problem;
        let number = self.model.repairs.insert_full(problem.clone(), repair.clone()).0;
        let (node, value): (Node, _) = match repair {
            Repair::Mask(visible) => return Ok(visible.into()),
            Repair::Editor(editor) => {
                let transducer = crate::synthesis::graph(&mut self.model.ir, &editor.fst());
                (transducer.into(), Value::Transducer(transducer))
            }
            Repair::Supervisor(nfa) => {
                let name = format!(
                    "supervisor({})",
                    self.model.names.get(&plant).map_or("…", String::as_str)
                );
                let alphabet = self.model.ir.alphabet(plant).clone();
                let machine = Machine::numbered(name.clone(), self.place(call), alphabet, nfa);
                let (_, system) = self.model.add(machine, None);
                self.model.names.insert(system, name);
                // A model nearly always goes on to claim what has just been verified.
                if let &Means::Control(Control { observer, .. }) = means {
                    let ir = &mut self.model.ir;
                    let closed_loop = ir.system(System::Parallel(vec![plant, system]));
                    let sides = secret.sides(ir, closed_loop).map(|side| ir.image(side, observer));
                    self.model.proved.insert(sides.into());
                }
                (system.into(), Value::Automaton(system))
            }
        };
        self.model.repair_of.insert(node, number);
        Ok(value)
    }

    fn synthesised(&mut self, call: ExprId, problem: &Problem) -> Eval<Repair> {
        let (_, budget) = self.backend.planner();
        let result = synthesise(&self.model.ir, problem, &budget);
        self.stats.extend(stats::of_synthesis(&budget));
        result.or_else(|failure| match failure {
            Failure::Undecided(Undecided::Exhausted(cause)) => {
                Err(self.gave_up(cause, (SYNTHESISING, call)))
            }
            failure => {
                self.report(repair::error(&self.model.events, self.place(call), problem, &failure))
            }
        })
    }
}
