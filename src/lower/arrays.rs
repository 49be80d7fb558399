//! Declares variables, and indexes arrays, tables and families of events by terms.

use std::sync::Arc;

use itertools::Itertools;

use super::context::{Eval, Lowering};
use super::generate::range_size;
use super::limits::{MAX_CHOICES, MAX_VALUES, MAX_VARIABLES};
use super::terms::{Sort, Term};
use super::tuples::Tuple;
use super::value::{Data, TableId, Value};
use crate::budget::typed_index;
use crate::check::{DefKind, DefinitionId, Meaning};
use crate::diagnostic::Diagnostic;
use crate::ir::{self, Index, Scope, Select, VariableId};
use crate::source::Span;
use crate::syntax::ast::*;
use crate::variables::{Declared, Place};

typed_index! {
    /// An [`Array`].
    pub(super) struct ArrayId;
}

/// The variables of one declaration. One with no index is an array of one.
pub(super) struct Array {
    pub name: String,
    pub axes: Vec<Axis>,
    pub sort: Sort,
    /// The others follow it, with the last index varying fastest.
    pub first: VariableId,
}

/// The values of `sort` from `low` to `high`.
#[derive(Clone, Copy)]
pub(super) struct Axis {
    sort: Sort,
    low: i64,
    high: i64,
}

impl Axis {
    fn len(self) -> u64 {
        range_size(self.low, self.high)
    }
}

/// Each choice of one value on every axis. The last varies fastest.
fn points(axes: &[Axis]) -> impl Iterator<Item = Vec<i64>> + use<> {
    axes.iter().map(|axis| axis.low..=axis.high).collect_vec().into_iter().multi_cartesian_product()
}

fn volume(axes: &[Axis]) -> u64 {
    axes.iter().map(|axis| axis.len()).fold(1, u64::saturating_mul)
}

impl Lowering<'_> {
    fn axis(&mut self, domain: ExprId) -> Eval<Axis> {
        let named = self.ast.unqualified(domain);
        Ok(match (self.ast[domain], self.module.meaning(named)) {
            (Expr::Range(low, high), _) => {
                Axis { sort: Sort::Integer, low: self.integer(low)?, high: self.integer(high)? }
            }
            (_, Meaning::Definition(id)) if let DefKind::Enum(count) = self.checked[id].kind => {
                Axis { sort: Sort::Enum(id), low: 0, high: i64::from(count) - 1 }
            }
            _ => Axis { sort: Sort::Bool, low: 0, high: 1 },
        })
    }

    /// Fails at `span` unless there is room for `count` more variables.
    pub fn reserve_variables(&mut self, count: u64, span: Span) -> Eval<()> {
        if count > (MAX_VARIABLES - self.model.ir.variable_count()) as u64 {
            return self.too_large(span, "this makes", MAX_VARIABLES as u64, "variables");
        }
        self.spend(count as usize)
    }

    pub fn declare(&mut self, own: &Variable, scope: Scope) -> Eval<ArrayId> {
        let axes: Vec<_> = own.indices.iter().map(|index| self.axis(index.1)).try_collect()?;
        let (name, outer) = (&self.ast[own.name.symbol], self.stack.len());
        self.reserve_variables(volume(&axes), own.span)?;
        let is_range = matches!(self.ast[own.domain], Expr::Range(..));
        let sort = if is_range { Sort::Integer } else { self.axis(own.domain)?.sort };
        let mut members = Vec::new();
        for point in points(&axes) {
            let tuple: Tuple =
                axes.iter().zip(point).map(|(axis, at)| axis.sort.decode(at)).collect();
            let binders = own.indices.iter().zip(&tuple);
            self.stack
                .extend(binders.filter_map(|(it, &at)| Some((it.0?.symbol, Value::Data(at)))));
            let member = self.member_of(own, scope);
            self.stack.truncate(outer);
            members.push((member?, self.spell_indexed(name, &tuple)));
        }
        // Only now are they numbered, since a bound may have declared variables of its own.
        self.reserve_variables(members.len() as u64, own.span)?;
        let (first, values) =
            (VariableId::new(self.model.ir.variable_count()), self.values_of(sort));
        for (variable, name) in members {
            self.model.ir.variable(variable);
            let declared = Declared { name, span: own.name.span, values: values.clone() };
            self.model.variables.declared.push(declared);
        }
        self.arrays.push(Array { name: name.to_owned(), axes, sort, first });
        Ok(ArrayId::new(self.arrays.len() - 1))
    }

    /// One variable of `own`, whose binders have their values.
    fn member_of(&mut self, own: &Variable, scope: Scope) -> Eval<ir::Variable> {
        let (domain @ Axis { sort, low, high }, span) =
            (self.axis(own.domain)?, self.ast.span(own.domain));
        if domain.len() == 0 {
            let error = Diagnostic::error("E0318", span, "this type has no value");
            return self.fail(error.with_help(format!("it is `{low}..{high}`")));
        } else if domain.len() > MAX_VALUES {
            return self.too_large(span, "this type has", MAX_VALUES, "values");
        }
        let mut initial = None;
        if let Some(expr) = own.initial {
            let (value, found) = self.data(expr).map(|data| self.encode(data))?;
            if found != sort {
                return self.mistyped(expr, found, sort);
            } else if !(low..=high).contains(&value) {
                let message =
                    format!("the initial value {value} is outside the type `{low}..{high}`");
                return self.fail(Diagnostic::error("E0318", self.ast.span(expr), message));
            }
            initial = Some(value);
        }
        Ok(ir::Variable { low, high, initial, scope })
    }

    /// The array that `variable` belongs to.
    pub fn array_of(&self, variable: VariableId) -> ArrayId {
        ArrayId::new(self.arrays.partition_point(|array| array.first <= variable) - 1)
    }

    /// `array[indices]`, which is `expr`.
    pub fn element(&mut self, expr: ExprId, array: ArrayId, indices: &[ExprId]) -> Eval<Term> {
        let Array { axes, sort, first, .. } = &self.arrays[array.index()];
        let (axes, sort, first) = (axes.clone(), *sort, first.index());
        if axes.len() != indices.len() {
            let (wanted, given) = (axes.len(), indices.len());
            let noun = if wanted == 1 { "index" } else { "indices" };
            let message = format!("this variable takes {wanted} {noun}, but has {given} here");
            return self.fail(Diagnostic::error("E0209", self.ast.span(expr), message));
        }
        let terms =
            indices.iter().zip(&axes).map(|(&at, axis)| self.typed(at, axis.sort)).try_collect()?;
        let item = |this: &Self, point: &[i64]| {
            let offset = axes.iter().zip(point).try_fold(0, |outer, (axis, at)| {
                let is_inside = (axis.low..=axis.high).contains(at);
                is_inside.then(|| outer * axis.len() + at.abs_diff(axis.low))
            })?;
            let variable = VariableId::new(first + offset as usize);
            let assumed = this.valuation.iter().find(|assumed| assumed.0 == variable);
            let value = assumed.map_or(ir::Expr::Variable(variable), |it| ir::Expr::Constant(it.1));
            Some(Term::leaf(value, sort))
        };
        self.pick(expr, terms, sort, |_, at| (axes[at].low, axes[at].high), item)
    }

    /// `table[indices]`, which is `expr`.
    pub fn entry(&mut self, expr: ExprId, table: TableId, indices: &[ExprId]) -> Eval<Term> {
        let terms = self.items(indices, |this, index| this.typed(index, Sort::Integer))?;
        fn row<'t>(this: &'t Lowering, data: Data) -> &'t [Data] {
            if let Data::Table(table) = data { &this.tables[table.index()] } else { &[] }
        }
        let bounds = |this: &Self, depth: usize| {
            let rows = (0..depth).fold(vec![Data::Table(table)], |rows, _| {
                rows.into_iter().flat_map(|one| row(this, one)).copied().unique().collect()
            });
            (0, rows.into_iter().map(|one| row(this, one).len() as i64).max().unwrap_or(0) - 1)
        };
        let item = |this: &Self, point: &[i64]| {
            let inner = |outer, &at: &i64| row(this, outer).get(usize::try_from(at).ok()?).copied();
            point.iter().try_fold(Data::Table(table), inner).map(|entry| this.quoted(entry))
        };
        let first = |outer, _| row(self, outer).first().copied();
        let sample = indices.iter().try_fold(Data::Table(table), first);
        self.pick(expr, terms, sample.map_or(Sort::Integer, |it| self.sort_of(it)), bounds, item)
    }

    /// The event `family[indices]`, which is `expr`.
    pub fn computed_event(
        &mut self,
        expr: ExprId,
        family: DefinitionId,
        indices: &[ExprId],
    ) -> Eval<Term> {
        self.closed(family)?;
        let terms = self.items(indices, Self::term)?;
        let sorts = terms.iter().map(|term| term.sort).collect_vec();
        let bounds = |this: &Self, at: usize| {
            let values = this.declared.indices(family.0).map(|tuple| this.encode(tuple[at]));
            let values = values.filter(|value| value.1 == sorts[at]).map(|value| value.0);
            values.minmax().into_option().unwrap_or((0, -1))
        };
        let item = |this: &Self, point: &[i64]| {
            let tuple = sorts.iter().zip(point).map(|(sort, &at)| sort.decode(at)).collect();
            this.declared.get(&(family.0, tuple)).map(|found| this.quoted(Data::Event(found.0)))
        };
        self.pick(expr, terms, Sort::Event, bounds, item)
    }

    /// The `item` at `indices`, each of which has items only within its `bounds`. If there is none,
    /// the term is of `sort`.
    fn pick(
        &mut self,
        expr: ExprId,
        indices: Vec<Term>,
        sort: Sort,
        bounds: impl Fn(&Self, usize) -> (i64, i64),
        item: impl Fn(&Self, &[i64]) -> Option<Term>,
    ) -> Eval<Term> {
        let known: Option<Vec<_>> = indices.iter().map(Term::known).collect();
        if let Some(item) = known.and_then(|point| item(self, &point)) {
            return Ok(item);
        }
        let axis = |(at, index): (usize, &Term)| {
            let ((low, high), (least, most)) =
                (bounds(self, at), self.model.ir.interval(&index.expr));
            Axis { sort: index.sort, low: low.max(least), high: high.min(most) }
        };
        let (axes, span) =
            (indices.iter().enumerate().map(axis).collect_vec(), self.ast.span(expr));
        if volume(&axes) > MAX_CHOICES {
            return self.too_large(span, "these indices have", MAX_CHOICES, "combinations");
        }
        self.spend(volume(&axes) as usize)?;
        let items = points(&axes).map(|point| item(self, &point)).collect_vec();
        let mut sorts = items.iter().flatten().map(|item| item.sort);
        let sort = sorts.next().unwrap_or(sort);
        if let Some(other) = sorts.find(|&other| other != sort) {
            let (one, other) = (self.sort_name(sort), self.sort_name(other));
            let message = format!("this may be {one} or {other}, but must have one type");
            return self.fail(Diagnostic::error("E0301", span, message));
        }
        let head = self.ast.unqualified(expr);
        let name = self.ast.text[self.ast.name_span(head).range()].to_owned();
        let types = axes.iter().map(|axis| self.values_of(axis.sort)).collect();
        let site = self.model.variables.site(Place::Indexed(span, name, types));
        let items = items.into_iter().map(|item| item.map(|item| item.expr)).collect();
        self.compound(expr, sort, indices, |values| {
            let index = |(value, axis): (_, Axis)| Index {
                value,
                low: axis.low,
                count: axis.len() as usize,
            };
            let indices = values.into_iter().zip(axes).map(index).collect();
            ir::Expr::Select(Arc::new(Select { indices, items, site }))
        })
    }
}
