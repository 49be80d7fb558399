//! What may stand as an operand, and the errors for what may not.

use std::ops::RangeInclusive;
use std::sync::Arc;

use super::Checker;
use super::declarations::Meaning;
use crate::diagnostic::Diagnostic;
use crate::program::model::{Operation, Type, VariableId};
use crate::source::Span;
use crate::syntax::program::Name;

/// What is known of a type on the way up.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Inferred {
    Known(Type),
    /// Some integer type.
    Literal,
    /// It has an error, or a constant without a value. It fits anywhere.
    Unknown,
}

impl Inferred {
    /// The type, or `default` if nothing has fixed one.
    pub fn or(self, default: Type) -> Type {
        if let Self::Known(known) = self { known } else { default }
    }
}

pub(super) const BOOL: Inferred = Inferred::Known(Type::Bool);

/// A subexpression on its way through the two passes.
#[derive(Clone)]
pub(super) struct Draft {
    pub operation: Operation,
    pub inferred: Inferred,
    /// What its operands have in common.
    pub operands: Inferred,
    pub literal: Option<i128>,
    /// For the counter of a `for` between constants, the values that its type must hold.
    pub range: Option<RangeInclusive<i128>>,
    /// For an element of a table, which becomes an array once its type is known.
    pub table: Option<(Name, Arc<[i64]>)>,
    pub span: Span,
    pub is_compound: bool,
}

impl Draft {
    pub fn new(operation: Operation, inferred: Inferred, span: Span) -> Self {
        let (literal, range, table, is_compound) = Default::default();
        Self { operation, inferred, operands: inferred, literal, range, table, span, is_compound }
    }
}

fn describe(inferred: Inferred) -> String {
    match inferred {
        Inferred::Known(known) => format!("`{known}`"),
        _ => "a number".to_owned(),
    }
}

impl Checker<'_> {
    /// The variable called `name`. Anything else is an error, since it `cannot`.
    pub(super) fn variable(&mut self, name: Name, cannot: &str) -> Option<VariableId> {
        let kind = match self.meaning(name) {
            Meaning::Variable(variable) => return Some(variable),
            Meaning::Counter(..) => "counter",
            Meaning::Constant(_) => "constant",
            Meaning::Unknown => return None,
        };
        let message = format!("the {kind} `{}` {cannot}", self.text.get(name));
        self.error("E0502", name, message, "declare a variable with `var`");
        None
    }

    pub(super) fn is_used_rightly(&mut self, id: VariableId, span: Name, is_indexed: bool) -> bool {
        let variable = &self.program[id];
        let name = &variable.name;
        let error = match (variable.is_array, is_indexed) {
            (true, false) => Diagnostic::error("E0508", span, format!("`{name}` is an array"))
                .with_help(format!("use one element at a time, as in `{name}[0]`")),
            (false, true) => Diagnostic::error("E0508", span, format!("`{name}` is not an array")),
            _ => return true,
        };
        self.report(error.with_related(variable.span, "declared here"));
        false
    }

    pub(super) fn require(&mut self, found: &Draft, expected: Type) {
        let fits = match found.inferred {
            Inferred::Known(known) => known == expected,
            Inferred::Literal => expected != Type::Bool,
            Inferred::Unknown => true,
        };
        if !fits {
            let message =
                format!("expected `{expected}`, but this is {}", describe(found.inferred));
            self.report(self.with_conversion(
                Diagnostic::error("E0506", found.span, message),
                found,
                expected,
            ));
        }
    }

    fn with_conversion(&self, error: Diagnostic, found: &Draft, to: Type) -> Diagnostic {
        let text = self.text.get(found.span);
        let operand = if found.is_compound { format!("({text})") } else { text.to_owned() };
        let (help, replacement) = match (to, found.literal) {
            (Type::Bool, Some(value)) => {
                (format!("write `{}`", value != 0), (value != 0).to_string())
            }
            (Type::Bool, None) => {
                ("compare it with zero: `!= 0`".to_owned(), format!("({operand} != 0)"))
            }
            _ => (format!("convert it with `as {to}`"), format!("{operand} as {to}")),
        };
        // In a long chain every operand holds the one before it, and so would every fix.
        if text.len() > 200 {
            error.with_help(help)
        } else {
            error.with_fix(help, found.span, replacement)
        }
    }

    pub(super) fn integer(&mut self, found: &Draft) -> Inferred {
        if found.inferred != BOOL {
            return found.inferred;
        }
        let message = "expected an integer, but this is `bool`";
        self.error("E0506", found.span, message, "`as u8` gives 0 or 1");
        Inferred::Unknown
    }

    pub(super) fn integers(&mut self, a: &Draft, b: &Draft) -> Inferred {
        let [first, second] = [a, b].map(|operand| self.integer(operand));
        self.unify(
            &Draft { inferred: first, ..a.clone() },
            &Draft { inferred: second, ..b.clone() },
        )
    }

    pub(super) fn unify(&mut self, a: &Draft, b: &Draft) -> Inferred {
        match (a.inferred, b.inferred) {
            (Inferred::Known(x), Inferred::Known(y)) if x != y => {
                let (narrow, wide, to) =
                    if x.sort().width < y.sort().width { (a, b, y) } else { (b, a, x) };
                let error = Diagnostic::error(
                    "E0506",
                    narrow.span,
                    format!("the operands have different types, `{x}` and `{y}`"),
                )
                .with_label(format!("this is {}", describe(narrow.inferred)))
                .with_related(wide.span, format!("this is `{to}`"));
                self.report(self.with_conversion(error, narrow, to));
                Inferred::Unknown
            }
            (Inferred::Known(known), _) | (_, Inferred::Known(known)) => {
                [a, b].into_iter().for_each(|operand| self.require(operand, known));
                Inferred::Known(known)
            }
            (Inferred::Literal, Inferred::Literal) => Inferred::Literal,
            _ => Inferred::Unknown,
        }
    }

    pub(super) fn refuse_literal(&mut self, value: i128, target: Type, span: Span) {
        let help =
            format!("`{target}` runs from {} to {}", target.sort().min(), target.sort().max());
        self.error("E0507", span, format!("{value} does not fit in `{target}`"), &help);
    }
}
