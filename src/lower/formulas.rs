//! `where` and `uncertain`: expressions that read a system from outside.

use itertools::Itertools;
use rustc_hash::{FxHashMap, FxHashSet};

use super::arrays::ArrayId;
use super::context::{Eval, EvalError, Lowering};
use super::generate::Indices;
use super::states::StateFormula;
use super::terms::{Sort, Term};
use super::value::{StateFormulaId, Value};
use crate::claim::{Leaf, StateSecret, Tense, Totality, Uncertain};
use crate::diagnostic::Diagnostic;
use crate::ir::{self, Formula, Predicate, PredicateId, Scope, SystemId};
use crate::syntax::ast::{Expr, ExprId};

/// The most variables that an error lists.
const LISTED: usize = 8;

/// What an expression reads of automata.
#[derive(Clone, Default, PartialEq, Eq, Hash)]
pub(super) struct Atoms {
    /// The sets of states that it uses as booleans.
    pub sets: Vec<StateFormulaId>,
    /// The automata after which it names variables.
    pub owners: Vec<SystemId>,
}

impl Lowering<'_> {
    /// The states in which `expr` is not 0, and its sort. It is an error if another is `wanted`.
    pub fn formula(&mut self, expr: ExprId, wanted: Option<Sort>) -> Eval<(StateFormulaId, Sort)> {
        let outer = (std::mem::take(&mut self.atoms), std::mem::take(&mut self.valuation));
        let in_formula = std::mem::replace(&mut self.in_formula, true);
        let term = match wanted {
            Some(sort) => self.typed(expr, sort),
            None => self.term(expr),
        };
        let atoms = std::mem::take(&mut self.atoms);
        self.in_formula = in_formula;
        (self.atoms, self.valuation) = outer;
        let term = self.unless_read(term)?;
        Ok((self.condition(expr, StateFormula::Where(term.expr, atoms))?, term.sort))
    }

    /// `result`, with an error if it needed a variable's value.
    pub fn unless_read<T>(&mut self, result: Eval<T>) -> Eval<T> {
        if let Err(EvalError::Reads(_)) = result { self.not_constant(self.read_at) } else { result }
    }

    /// `expr`, which is a set of states or names a variable after an automaton.
    pub fn atom(&mut self, expr: ExprId) -> Eval<Term> {
        if let Expr::Dot(owner, member) = self.ast[expr]
            && let Expr::Reference(reference) = self.ast[member]
        {
            let (system, name) = (self.automaton(owner)?, &self.ast[reference.name]);
            let mut indices = self.ast.list(reference.indices);
            let mut found = self.variables_called(system, name);
            // A file's variable may have brackets in its name.
            if found.is_empty()
                && self.model.ir.has_variables(system)
                && let Indices::One(tuple) = self.indices(member, reference.indices)?
            {
                (found, indices) =
                    (self.variables_called(system, &self.spell_indexed(name, &tuple)), &[]);
            }
            match found[..] {
                [] => {}
                [array] => {
                    self.atoms.owners.push(system);
                    return self.element(expr, array, indices);
                }
                _ => {
                    let message = format!(
                        "several parts of {} have a variable `{name}`",
                        self.name_of(system)
                    );
                    let error = Diagnostic::error("E0313", self.ast.span(expr), message);
                    return self.fail(error.with_help("name it after the part that is meant"));
                }
            }
        }
        let errors = self.diagnostics.len();
        let set = self.states(expr).inspect_err(|_| self.offer_variables(expr, errors))?;
        self.atoms.sets.push(set);
        Ok(Term::leaf(ir::Expr::Atom(self.atoms.sets.len() as u32 - 1), Sort::Bool))
    }

    /// Adds the variables of `G` to the error number `error`, if that is about `expr`, which is `G.x`.
    fn offer_variables(&mut self, expr: ExprId, error: usize) {
        let Expr::Dot(owner, member) = self.ast[expr] else { return };
        let span = self.ast.span(member);
        if self.diagnostics.get(error).is_some_and(|error| error.span == span)
            && let Ok(system) = self.automaton(owner)
        {
            let arrays = self
                .model
                .ir
                .variables_of(system)
                .into_iter()
                .map(|it| self.array_of(self.originals.variable(it.0)));
            let names = arrays
                .map(|array| &self.arrays[array.index()].name)
                .unique()
                .take(LISTED)
                .join("`, `");
            if !names.is_empty() {
                self.diagnostics[error].label =
                    Some(format!("nor such a variable; its variables are `{names}`"));
            }
        }
    }

    /// The variables that `name` means after `system` and a dot.
    pub fn variables_called(&mut self, system: SystemId, name: &str) -> Vec<ArrayId> {
        if !self.model.ir.has_variables(system) {
            return Vec::new();
        }
        let parts = self.positions(system);
        let found = parts.keys().filter_map(|&part| self.members.get(&(part, name.to_owned())));
        found.copied().unique().collect()
    }

    /// Lets the variables of `part` follow it and a dot.
    pub fn name_members(&mut self, part: SystemId) {
        for (variable, _) in self.model.ir.variables_of(part) {
            let array = self.array_of(variable);
            self.members.entry((part, self.arrays[array.index()].name.clone())).or_insert(array);
        }
    }

    /// `value`, which `expr` uses, as a predicate on `system`.
    pub fn bind_formula(
        &mut self,
        value: &ir::Expr,
        atoms: &Atoms,
        system: SystemId,
        expr: ExprId,
    ) -> Eval<PredicateId> {
        let atoms: Vec<_> =
            atoms.sets.iter().map(|&set| self.bind(set, system, expr)).try_collect()?;
        let variables = self.model.ir.variables_of(system).into_iter();
        let own = variables.map(|one| (self.originals.variable(one.0), one.0)).collect_vec();
        let (copies, own) = (own.iter().map(|one| one.0).counts(), FxHashMap::from_iter(own));
        self.spend(copies.len())?;
        let (ir, arrays) =
            (&self.model.ir, FxHashSet::from_iter(copies.keys().map(|&it| self.array_of(it))));
        // A member of a shared array that no part touches keeps its value.
        let untouched = |variable: ir::VariableId| {
            let is_idle = ir[variable].scope == Scope::Shared && !copies.contains_key(&variable);
            ir[variable].initial.filter(|_| is_idle && arrays.contains(&self.array_of(variable)))
        };
        let leaf = |leaf: &ir::Expr| match *leaf {
            ir::Expr::Variable(variable) if let Some(value) = untouched(variable) => {
                ir::Expr::Constant(value)
            }
            ir::Expr::Variable(variable) if let Some(&own) = own.get(&variable) => {
                ir::Expr::Variable(own)
            }
            _ => leaf.clone(),
        };
        let (value, mut stray) = (value.map(&leaf, &|site| site), None::<ir::VariableId>);
        value.variables(&mut |variable| {
            let variable = self.originals.variable(variable);
            stray = stray.or((copies.get(&variable) != Some(&1)).then_some(variable));
        });
        let Some(stray) = stray else {
            return Ok(self.model.ir.predicate(Predicate::Where(Formula { expr: value, atoms })));
        };
        let (declared, system) = (&self.model.variables[stray], self.name_of(system));
        let name = &declared.name;
        let (message, help) = match (copies.get(&stray), ir[stray].scope) {
            (Some(copies), _) => (
                format!("{system} has {copies} copies of the variable `{name}`"),
                "tell the copies of its automaton apart by an index, as `Clerk[i]`",
            ),
            (None, Scope::Shared) => (
                format!("no part of {system} uses the variable `{name}`"),
                "a system has the top-level variables that its labels mention; `minimize` forgets them",
            ),
            (None, _) => (
                format!(
                    "the variable `{name}` belongs to an automaton that is no part of {system}"
                ),
                "a part is one declaration with its indices and arguments; `minimize` makes a new one",
            ),
        };
        let error = Diagnostic::error("E0313", self.place(expr), message).with_help(help);
        self.report(error.with_related(declared.span, "declared here"))
    }

    /// That each variable of `part` has the value with which it starts, if it is given one.
    pub fn initial_values(
        &mut self,
        part: SystemId,
        system: SystemId,
        expr: ExprId,
    ) -> Eval<PredicateId> {
        let (site, ir) = (self.site(self.place(expr)), &self.model.ir);
        let equation = |(variable, _): (ir::VariableId, _)| {
            let Some(value) = ir[variable].initial.map(ir::Expr::Constant) else {
                return self.starts.get(&variable).cloned();
            };
            Some(ir::Expr::binary(ir::Operator::Equal, ir::Expr::Variable(variable), value, site))
        };
        let all = ir::Expr::All(ir.variables_of(part).into_iter().filter_map(equation).collect());
        self.bind_formula(&all, &Atoms::default(), system, expr)
    }

    /// `uncertain[K, e](G, O)`.
    pub fn uncertain(
        &mut self,
        call: ExprId,
        indices: &[ExprId],
        arguments: &[ExprId],
    ) -> Eval<Value> {
        let least = self.count(indices[0], "the number of possible values")?;
        let (formula, sort) = self.formula(indices[1], None)?;
        let (system, observer) = (self.automaton(arguments[0])?, self.transducer(arguments[1])?);
        let (written, span) =
            ((self.place(indices[1]), self.values_of(sort)), self.place(arguments[1]));
        let build = |this: &mut Self, operands: &[Value]| {
            let Value::Automaton(system) = operands[0] else { return Err(EvalError::Failed) };
            let value = this.bind(formula, system, indices[1])?;
            let ir = &mut this.model.ir;
            let (traces, states) = (ir.generated(system), ir.predicate(Predicate::Or(Vec::new())));
            let uncertain = Uncertain {
                observed: ir.image(traces, observer),
                value,
                least,
                evaluated: ir.ending(system, value),
                written: written.clone(),
                watched: StateSecret { system, states, tense: Tense::Now, observer },
                totality: Totality::new(ir, span, traces, observer),
            };
            Ok(this.add_leaf(call, Leaf::Uncertain(uncertain.into())))
        };
        let operands = [Value::Automaton(system), Value::States(formula)];
        let traces = self.model.ir.generated(system);
        self.under_both_readings(call, &operands, (traces, arguments[0]), build)
            .map(Value::Property)
    }
}
