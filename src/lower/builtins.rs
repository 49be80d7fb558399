//! The built-in functions. The checker has counted their indices and arguments.

use super::algebra::Operation;
use super::context::{Eval, EvalError, Lowering};
use super::events::FINDING_EVENTS;
use super::terms::Sort;
use super::value::{Data, Value};
use crate::automata::EventSet;
use crate::check::Builtin;
use crate::claim::Leaf;
use crate::diagnostic::Diagnostic;
use crate::ir::{Ir, Language, Runs, System, Transducer};
use crate::syntax::ast::*;
use crate::workflow::Question;

impl Lowering<'_> {
    pub fn builtin(&mut self, call: ExprId, builtin: Builtin, reference: Reference) -> Eval<Value> {
        let (indices, arguments) =
            (self.ast.list(reference.indices), self.ast.list(reference.arguments));
        match builtin {
            Builtin::Min | Builtin::Max | Builtin::Abs => {
                self.numeric(call, builtin, indices).map(Value::Data)
            }
            Builtin::Sum | Builtin::All | Builtin::Some if !indices.is_empty() => {
                self.constant(call).map(Value::Data)
            }
            Builtin::Size => match self.data(indices[0])? {
                Data::Table(table) => {
                    Ok(Value::Data(Data::Integer(self.tables[table.index()].len() as i64)))
                }
                other => self.unfit(indices[0], &Value::Data(other), "a table"),
            },
            Builtin::Where => {
                self.formula(indices[0], Some(Sort::Bool)).map(|it| Value::States(it.0))
            }
            Builtin::Uncertain => self.uncertain(call, indices, arguments),
            Builtin::Union => self.union(arguments),
            Builtin::Intersection => self.filter(arguments, &[]),
            Builtin::Compose => self.compose(arguments),
            Builtin::Parallel => self.join(call, Junction::Parallel, arguments),
            Builtin::Interleave => self.join(call, Junction::Interleave, arguments),
            Builtin::All | Builtin::Some => self.logic(call, builtin == Builtin::All, arguments),
            Builtin::Repeat => self.repeat_between(indices[0], indices[1], arguments[0]),
            Builtin::Views => self.views(call, arguments),
            Builtin::Starting | Builtin::Ending | Builtin::Traced | Builtin::Moments => {
                self.runs(builtin, arguments[0], arguments[1])
            }
            Builtin::StartingIn => {
                self.starting_in(arguments[0], arguments[1]).map(Value::Automaton)
            }
            Builtin::Estimator => {
                self.estimator(call, arguments[0], arguments[1]).map(Value::Automaton)
            }
            Builtin::DeadlockFree | Builtin::Nonblocking => self.nonblocking(call, arguments),
            Builtin::Watching | Builtin::Marking => {
                self.watching(builtin, arguments[0], arguments[1]).map(Value::Transducer)
            }
            Builtin::Started => self.started_in(call, arguments[0]).map(Value::States),
            Builtin::Ipurge => self.purge(call, arguments[0], arguments[1]).map(Value::Transducer),
            Builtin::Generated | Builtin::Accepted => {
                let system = self.automaton(arguments[0])?;
                let ir = &mut self.model.ir;
                let reading =
                    if builtin == Builtin::Generated { Ir::generated } else { Ir::accepted };
                Ok(Value::Language(reading(ir, system)))
            }
            Builtin::SecretTraces | Builtin::InnocentTraces => {
                let (secret, traces) = (self.value(arguments[0])?, self.language(arguments[1])?);
                let split = self.split((&secret, arguments[0]), (traces, arguments[1]))?;
                let is_secret = builtin == Builtin::SecretTraces;
                Ok(Value::Language(if is_secret { split.secret } else { split.innocent }))
            }
            Builtin::Holds => {
                self.truth(indices[0]).map(|truth| self.leaf(call, Leaf::Truth(truth)))
            }
            Builtin::WarnUnless => self.warn_unless(call, arguments[0], arguments[1]),
            Builtin::PastSecret | Builtin::InitialSecret | Builtin::InitialFinalSecret => {
                self.concealing(call, builtin, arguments)
            }
            Builtin::Noninterferent | Builtin::ConstantTime | Builtin::Safe => {
                self.question(call, builtin, arguments)
            }
            Builtin::Supervisor
            | Builtin::NonblockingSupervisor
            | Builtin::Enforceable
            | Builtin::Editor
            | Builtin::Editable
            | Builtin::MostVisible => self.enforcement(call, builtin, indices, arguments),
            _ => self.unary(call, builtin, arguments[0]),
        }
    }

    fn unary(&mut self, call: ExprId, builtin: Builtin, argument: ExprId) -> Eval<Value> {
        if let (Builtin::Matching, Expr::Reference(glob)) = (builtin, self.ast[argument]) {
            return self.matching(argument, &self.ast[glob.name]);
        }
        let value = self.value(argument)?;
        Ok(match builtin {
            Builtin::Reverse => self.regular(Operation::Reverse, &[(value, argument)])?,
            Builtin::Least => self
                .cast_alphabet(&value, argument)?
                .first()
                .into_iter()
                .collect::<EventSet>()
                .into(),
            Builtin::Observable | Builtin::Controllable => {
                self.attribute(builtin, &value, argument)?
            }
            Builtin::Inverse | Builtin::Domain | Builtin::Range | Builtin::Functional => {
                let transducer = self.cast_transducer(&value, argument)?;
                let ir = &mut self.model.ir;
                match builtin {
                    Builtin::Inverse => {
                        Value::Transducer(ir.transducer(Transducer::Inverse(transducer)))
                    }
                    Builtin::Domain => Value::Language(ir.domain(transducer)),
                    Builtin::Range => {
                        let inverse = ir.transducer(Transducer::Inverse(transducer));
                        Value::Language(ir.domain(inverse))
                    }
                    _ => self.leaf(call, Leaf::Functional(transducer)),
                }
            }
            _ => {
                let language = self.cast_language(&value, argument)?;
                match (builtin, value) {
                    (Builtin::Prefixes, _) if self.model.ir.is_prefix_closed(language) => {
                        Value::Language(language)
                    }
                    (Builtin::Prefixes, _) => {
                        Value::Language(self.model.ir.language(Language::Prefixes(language)))
                    }
                    (Builtin::Events, _) => self.occurring_in(language, argument)?.into(),
                    (Builtin::Minimize, value) => {
                        let alphabet = match value {
                            Value::Automaton(system) => self.model.ir.alphabet(system).clone(),
                            _ => self.ask((FINDING_EVENTS, argument), |planner, ir, budget| {
                                planner.alphabet(ir, language, budget)
                            })?,
                        };
                        Value::Automaton(
                            self.model.ir.system(System::Minimized(language, alphabet)),
                        )
                    }
                    _ => {
                        let nothing = self.model.ir.nothing();
                        self.leaf(call, Leaf::Empty(language, nothing))
                    }
                }
            }
        })
    }

    pub fn count(&mut self, expr: ExprId, what: &str) -> Eval<u64> {
        let count = self.integer(expr)?;
        u64::try_from(count).or_else(|_| {
            let message = format!("{what} cannot be negative, and this is {count}");
            self.fail(Diagnostic::error("E0306", self.ast.span(expr), message))
        })
    }

    fn repeat_between(&mut self, low: ExprId, high: ExprId, body: ExprId) -> Eval<Value> {
        let low = self.count(low, "the least number of repetitions")?;
        match u64::try_from(self.integer(high)?) {
            Ok(high) if low <= high => self.repeat(body, low, Some(high)),
            _ => self.value(body).map(|_| EventSet::default().into()),
        }
    }

    fn runs(&mut self, builtin: Builtin, automaton: ExprId, states: ExprId) -> Eval<Value> {
        let (system, condition) = (self.automaton(automaton)?, self.states(states)?);
        let predicate = self.bind(condition, system, states)?;
        let runs = match builtin {
            Builtin::Starting => {
                if !self
                    .model
                    .ir
                    .parts(system)
                    .iter()
                    .any(|it| self.originals.parts.contains_key(it))
                {
                    self.warn_of_no_start(condition, states);
                }
                return Ok(Value::Automaton(
                    self.model.ir.system(System::Starting(system, predicate)),
                ));
            }
            Builtin::Ending => Runs::Ending(predicate),
            Builtin::Traced => Runs::Traced(predicate, self.model.events_mut().marker("mark")),
            _ => Runs::Moments(predicate, self.model.events_mut().marker("mark")),
        };
        Ok(Value::Language(self.model.ir.language(Language::Runs(system, runs))))
    }

    /// `noninterferent`, `constant_time` or `safe`.
    fn question(&mut self, call: ExprId, builtin: Builtin, arguments: &[ExprId]) -> Eval<Value> {
        let leaf = match self.value(arguments[0])? {
            Value::Program(index) => Leaf::Noninterferent(match (builtin, arguments) {
                (Builtin::ConstantTime, _) => self.programs[index].with_timing().into(),
                (_, [_]) => self.programs[index].clone(),
                _ => self.programs[index].with_termination().into(),
            }),
            Value::Workflow(index) => {
                let question = match arguments.get(1).map(|&agents| self.ast[agents]) {
                    Some(Expr::Reference(agents)) => {
                        match (&self.ast[agents.name], self.ast.list(agents.indices)) {
                            ("stubborn", _) => Question::Stubborn,
                            (_, &[bound]) => {
                                Question::AtMost(self.count(bound, "the number of causal agents")?)
                            }
                            _ => Question::Causal,
                        }
                    }
                    _ => Question::Safe,
                };
                Leaf::Workflow(self.workflows[index].clone(), question)
            }
            _ => return Err(EvalError::Failed),
        };
        Ok(self.leaf(call, leaf))
    }
}
