//! Variables: their declarations, and what a name refers to.

use std::ops::RangeInclusive;

use rustc_hash::FxHashMap;

use super::operands::Inferred;
use super::{BodySymbol, Checker, Constant, Outer};
use crate::budget::Budget;
use crate::diagnostic::{Diagnostic, nearest};
use crate::logic::Sort;
use crate::program::interpreter::Interpreter;
use crate::program::model::{Expr, ExprId, Program, Type, Variable, VariableId, Visibility};
use crate::source::Span;
use crate::syntax::program::{Declarator, Expression, ExpressionId, Form, ItemId, Name, Shape};
use crate::syntax::{Lexer, LocalKind, MAX_ERRORS, Token, is_identifier};

/// The most elements of an array.
const MAX_ARRAY_LENGTH: usize = 1 << 16;

/// The most scalars and array elements of a program together.
const MAX_CELLS: usize = 1 << 20;

/// What a name in an expression stands for.
#[derive(Clone)]
pub(super) enum Meaning {
    Variable(VariableId),
    /// The counter of a `for`, the type as which it is read, and its values if they are constants.
    Counter(VariableId, Inferred, Option<RangeInclusive<i128>>),
    /// With its value, if that is known yet.
    Constant(Option<Constant>),
    /// An error has been reported, and any use is let pass.
    Unknown,
}

/// Names, each with its place among the symbols if it has one.
pub(super) type Scope<'a> = FxHashMap<&'a str, (Meaning, Option<usize>)>;

/// A declaration, from which any number of variables can be made.
#[derive(Clone, Copy)]
pub(super) struct Declared {
    pub name: Name,
    pub role: Visibility,
    /// `None` if the declaration has an error.
    pub element: Option<Type>,
    /// For an array, its length if that is known.
    pub length: Option<Option<usize>>,
    pub symbol: Option<usize>,
}

pub(super) fn parse_type(name: &str) -> Option<Type> {
    let sized = |prefix: char, least: u8| {
        let digits = name.strip_prefix(prefix).filter(|digits| !digits.starts_with('0'))?;
        let width = digits.parse().ok().filter(|width| (least..=64).contains(width))?;
        Some(Type::Integer(Sort { width, signed: prefix == 'i' }))
    };
    (name == "bool").then_some(Type::Bool).or(sized('u', 1)).or(sized('i', 2))
}

impl<'a> Checker<'a> {
    /// Declares every variable of the program, wherever its declaration stands. Names that a
    /// `skipped` statement seems to declare are accepted with any use.
    pub(super) fn declare_all(&mut self, skipped: &[Span]) {
        let mut all = Vec::new();
        for (role, declarators) in self.declarations(&self.ast.body) {
            for declared in self.declarators(role, declarators) {
                let meaning =
                    self.instantiate(declared).map_or(Meaning::Unknown, Meaning::Variable);
                self.globals
                    .entry(self.text.get(declared.name))
                    .or_insert((meaning, declared.symbol));
                all.push(declared);
            }
        }
        self.refuse_repeated(&all);
        for &span in skipped {
            let text = self.text.get(span);
            let names = Lexer::new(text).filter(|lexeme| lexeme.token == Token::Name);
            let words = names.map(|name| &text[name.range()]);
            let declares = text.split(":=").next().is_some_and(|head| head.contains(':'));
            for name in words
                .skip_while(|word| !declares && !["secret", "public", "var", "fn"].contains(word))
            {
                self.globals.entry(name).or_insert((Meaning::Unknown, None));
            }
        }
    }

    /// The declarations in `block`. One inside an inner block is an error, which is reported
    /// there, and still counts.
    pub(super) fn declarations(&self, block: &[ItemId]) -> Vec<(Visibility, &'a [Declarator])> {
        let (ast, mut found) = (self.ast, Vec::new());
        let mut pending: Vec<ItemId> = block.iter().rev().copied().collect();
        while let Some(id) = pending.pop() {
            match &ast[id].form {
                Form::Declare(role, declarators) => found.push((*role, &declarators[..])),
                Form::If(_, then, otherwise) => pending.extend(then.iter().chain(otherwise).rev()),
                Form::While(_, body) | Form::For(_, _, body) => pending.extend(body.iter().rev()),
                _ => {}
            }
        }
        found
    }

    pub(super) fn declarators(&mut self, role: Visibility, all: &[Declarator]) -> Vec<Declared> {
        let mut found = Vec::new();
        // In `a, b: u8` both names have the one type.
        for group in all.split_inclusive(|declarator| declarator.annotation.is_some()) {
            let Declarator { name: last, annotation } = group[group.len() - 1];
            if annotation.is_none() {
                let name = self.text.get(last);
                let help = format!("give it one, as in `{name}: u32`");
                self.error("E0503", last, format!("`{name}` has no type"), &help);
            }
            let element = annotation.and_then(|annotation| self.named_type(annotation.name));
            let written = annotation.and_then(|annotation| annotation.length);
            let length = written.map(|length| self.length(length));
            let brackets = written.map(|it| format!("[{}]", self.program.quote(self.ast[it].span)));
            for &Declarator { name, .. } in group {
                let symbol = element.map(|element| {
                    let brackets = brackets.as_deref().unwrap_or_default();
                    let detail = format!("{role} {}: {element}{brackets}", self.text.get(name));
                    self.add_symbol(name, LocalKind::Variable, detail)
                });
                found.push(Declared { name, role, element, length, symbol });
            }
        }
        found
    }

    pub(super) fn refuse_repeated(&mut self, declarations: &[Declared]) {
        let mut seen = FxHashMap::default();
        for &Declared { name, .. } in declarations {
            let first = *seen.entry(self.text.get(name)).or_insert(name);
            if first != name {
                self.declared_twice(name, first);
            }
        }
    }

    pub(super) fn declared_twice(&mut self, again: Name, first: Name) {
        let message = format!("`{}` is declared twice", self.text.get(again));
        self.report(Diagnostic::error("E0504", again, message).with_related(first, "first here"));
    }

    pub(super) fn add_symbol(
        &mut self,
        definition: Name,
        kind: LocalKind,
        detail: String,
    ) -> usize {
        let name = self.text.get(definition).to_owned();
        self.symbols.push(BodySymbol { name, kind, definition, detail, references: Vec::new() });
        self.symbols.len() - 1
    }

    /// A new variable as `declared`, unless that has an error.
    pub(super) fn instantiate(&mut self, declared: Declared) -> Option<VariableId> {
        let Declared { name, role, element, length, .. } = declared;
        let id = self.add_variable(name, element?, length.map(|length| length.unwrap_or(1)));
        self.program.variables[id.index()].role = role;
        self.unsized_arrays.extend((length == Some(None)).then_some(id));
        Some(id)
    }

    /// A new `var`, which is named by the text at `span`.
    pub(super) fn add_variable(
        &mut self,
        span: Span,
        element: Type,
        length: Option<usize>,
    ) -> VariableId {
        let (text, start) = (self.text.get(span), self.program.cells);
        let name = if is_identifier(text) { text.to_owned() } else { self.program.quote(span) };
        let cells = start..start + length.unwrap_or(1);
        if cells.contains(&MAX_CELLS) {
            let message =
                format!("with `{name}` the variables pass the limit of {MAX_CELLS} words");
            self.error("E0505", span, message, "use shorter arrays");
            self.inlines = false;
        }
        self.program.cells = cells.end;
        self.program.variables.push(Variable {
            name,
            span,
            role: Visibility::Local,
            element,
            is_array: length.is_some(),
            cells,
            fixed: None,
            is_implicit: false,
        });
        VariableId::new(self.program.variables.len() - 1)
    }

    /// The array that holds the table `name`, whose `entries` have the type `element`.
    pub(super) fn table(&mut self, name: Name, entries: &[i64], element: Type) -> VariableId {
        let key = (self.text.get(name), element);
        if let Some(&known) = self.tables.get(&key) {
            return known;
        }
        let (sort, numbers) = (element.sort(), entries.iter().map(|&entry| i128::from(entry)));
        if let Some(entry) = numbers.clone().find(|&entry| !sort.holds(entry)) {
            self.refuse_literal(entry, element, name);
        }
        let length = self.allowed_length(entries.len() as i128, name);
        let id = self.add_variable(name, element, length.or(Some(1)));
        let words = length.map(|_| numbers.map(|entry| sort.wrap(entry)).collect());
        self.program.variables[id.index()].fixed = words;
        self.tables.insert(key, id);
        id
    }

    pub(super) fn named_type(&mut self, span: Name) -> Option<Type> {
        let name = self.text.get(span);
        let found = parse_type(name);
        if found.is_none() {
            let error = Diagnostic::error("E0503", span, format!("`{name}` is not a type"));
            let types = "the types are `bool`, `u1` to `u64` and `i2` to `i64`";
            let lower = name.to_lowercase();
            // As in `uint8_t` and `int32`.
            let spelled =
                lower.trim_end_matches("_t").replacen("uint", "u", 1).replacen("int", "i", 1);
            let meant = match lower.as_str() {
                "int" | "integer" => Some("i32"),
                "byte" | "char" => Some("u8"),
                "bool" | "boolean" => Some("bool"),
                "long" | "isize" => Some("i64"),
                "uint" | "unsigned" => Some("u32"),
                "usize" | "size_t" => Some("u64"),
                _ => parse_type(&spelled).map(|_| spelled.as_str()),
            };
            self.report(match meant {
                Some(meant) => error.with_fix(format!("write `{meant}`; {types}"), span, meant),
                None => error.with_help(types),
            });
        }
        found
    }

    /// The length of an array, if it is known and allowed.
    pub(super) fn length(&mut self, written: ExpressionId) -> Option<usize> {
        let (span, has_call) = (self.ast[written].span, self.ast[written].has_call());
        let root = (!has_call).then(|| self.integer_expression(written));
        let Some((Some(length), is_exact)) =
            root.map(|(root, is_exact)| (self.take_value(root), is_exact))
        else {
            let message = "the length of an array cannot depend on a variable or a call";
            self.error("E0505", span, message, "use a number or a `const`");
            return None;
        };
        self.allowed_length(is_exact.then_some(length)?, span)
    }

    fn allowed_length(&mut self, length: i128, span: Span) -> Option<usize> {
        let allowed =
            usize::try_from(length).ok().filter(|length| (1..=MAX_ARRAY_LENGTH).contains(length));
        if allowed.is_none() {
            let help = format!("an array has from 1 to {MAX_ARRAY_LENGTH} elements");
            self.error("E0505", span, format!("an array cannot have {length} elements"), &help);
        }
        allowed
    }

    /// Removes `root`, which is the last expression, and gives its value if it reads no variable.
    pub(super) fn take_value(&mut self, root: ExprId) -> Option<i128> {
        let value = self.value(root);
        self.program.expressions.truncate(self.program[root].first.index());
        value
    }

    /// The value of `root`, if it reads no variable.
    pub(super) fn value(&self, root: ExprId) -> Option<i128> {
        if self.program.reads(root).next().is_some() {
            return None;
        }
        // An interpreter of the whole program would cost as much as the program is long.
        let first = self.program[root].first;
        let shift = |id: ExprId| ExprId(id.0 - first.0);
        let parts = self.program.parts(root).map(|id| self.program[id]);
        let shifted = parts.map(|it| Expr {
            operation: it.operation.map(shift),
            first: shift(it.first),
            ..it
        });
        let alone = Program { expressions: shifted.collect(), ..Program::default() };
        let word = Interpreter::new(&alone, &Budget::unlimited()).evaluate(shift(root), &[]);
        Some(self.program[root].sort.integer(word))
    }

    /// What the program itself declares `name` to be.
    pub(super) fn binding(&self, name: &str) -> Option<&(Meaning, Option<usize>)> {
        self.frame.locals.get(name).or_else(|| self.globals.get(name))
    }

    /// The variable that `written` names, if it is nothing but a name.
    pub(super) fn whole_variable(&mut self, written: ExpressionId) -> Option<VariableId> {
        let Expression { shape: Shape::Name(name), is_primed: false, .. } = self.ast[written]
        else {
            return None;
        };
        let &(Meaning::Variable(variable), _) = self.binding(self.text.get(name))? else {
            return None;
        };
        self.meaning(name);
        Some(variable)
    }

    pub(super) fn meaning(&mut self, span: Name) -> Meaning {
        let name = self.text.get(span);
        if let Some((meaning, symbol)) = self.binding(name).cloned() {
            symbol.inspect(|&symbol| self.symbols[symbol].references.push(span));
            return meaning;
        }
        if self.functions.contains_key(name) {
            self.error(
                "E0502",
                span,
                format!("`{name}` is a function"),
                &format!("call it: `{name}(...)`"),
            );
            return Meaning::Unknown;
        }
        match (self.resolve)(name, span) {
            Ok(value) => return Meaning::Constant(value),
            Err(Outer::Constant) => {}
            Err(Outer::Other(kind)) => {
                let help = "a program can use its own variables, and constants without indices";
                self.error("E0502", span, format!("`{name}` is {kind}"), help);
            }
            Err(Outer::Missing { nearest: outer }) => {
                let searches = self.diagnostics.len() < MAX_ERRORS;
                let names = self.frame.locals.keys().chain(self.globals.keys()).copied();
                let own = searches.then(|| nearest(name, names.chain(["true", "false"]))).flatten();
                let error = Diagnostic::error("E0502", span, format!("`{name}` is not declared"));
                self.report(match own.or(outer.as_deref()) {
                    Some(meant) => error.with_suggestion(span, meant),
                    None => error.with_help(format!(
                        "declare it with `secret`, `public` or `var`, as in `var {name}: u32`"
                    )),
                });
            }
        }
        Meaning::Unknown
    }
}
