//! Fills each module's namespace.

use std::sync::Arc;

use super::load::Loader;
use super::{DefKind, Definition, DefinitionId, Family, ModuleId};
use crate::diagnostic::Diagnostic;
use crate::formats::{Contents, Role, UnknownDialect};
use crate::source::{Span, normal};
use crate::syntax::ast::*;
use crate::syntax::reserved;

/// The statement that is being declared.
#[derive(Clone, Copy)]
struct Home {
    module: ModuleId,
    statement: Option<usize>,
}

/// The reference in an item of braces that declare events, if the item has the right form.
pub(crate) fn new_event(ast: &Ast, item: ExprId) -> Option<(ExprId, Reference)> {
    match ast[item] {
        Expr::For(item, _) => new_event(ast, item),
        Expr::Reference(reference) if reference.arguments.is_none() => Some((item, reference)),
        _ => None,
    }
}

impl Loader<'_> {
    pub(super) fn declare(&mut self, module: ModuleId, ast: &Ast) {
        let mut defined = Vec::with_capacity(ast.statements.len());
        for (index, (statement, _)) in ast.statements.iter().enumerate() {
            let home = Home { module, statement: Some(index) };
            defined.push(match statement {
                Statement::Declaration(declaration) => {
                    Some(self.declaration(home, ast, declaration))
                }
                Statement::Enum(name, values) => {
                    let kind = DefKind::Enum(values.len() as u32);
                    let id = self.define(home, &ast[name.symbol], name.span, kind);
                    for value in values {
                        self.define(home, &ast[value.symbol], value.span, DefKind::EnumValue(id));
                    }
                    Some(id)
                }
                Statement::Variable(own) => {
                    let kind = DefKind::Variable(own.indices.len());
                    Some(self.define(home, &ast[own.name.symbol], own.name.span, kind))
                }
                Statement::Program(body) => {
                    Some(self.define(home, &body.name, body.name_span, DefKind::Program))
                }
                Statement::Workflow(body) => {
                    Some(self.define(home, &body.name, body.name_span, DefKind::Workflow))
                }
                _ => None,
            });
        }
        self.checked.modules[module.index()].defined = defined;

        for (index, (statement, _)) in ast.statements.iter().enumerate() {
            let Statement::Broken(names) = statement else { continue };
            for name in names {
                if !self.checked[module].names.contains_key(&ast[name.symbol]) {
                    let home = Home { module, statement: Some(index) };
                    self.define(home, &ast[name.symbol], name.span, DefKind::Broken);
                }
            }
        }
    }

    pub(super) fn declare_foreign_root(&mut self, contents: Option<Arc<Contents>>) {
        let home = Home { module: ModuleId(0), statement: None };
        let id = self.add(home, "G", Span::default(), DefKind::Broken);
        self.file_events(home, id, contents);
        // The user did not choose this name, so an event called G is no error.
        self.checked.modules[0].names.insert("G".into(), id);
    }

    /// Declares in the root an automaton that stands in no file.
    pub(super) fn declare_given(&mut self, name: &str, contents: &Arc<Contents>) {
        let home = Home { module: ModuleId(0), statement: None };
        let id = self.define(home, &normal(name), Span::default(), DefKind::Broken);
        self.file_events(home, id, Some(Arc::clone(contents)));
    }

    fn add(&mut self, home: Home, name: &str, span: Span, kind: DefKind) -> DefinitionId {
        let Home { module, statement } = home;
        self.checked.definitions.push(Definition {
            name: name.into(),
            span,
            module,
            statement,
            kind,
        });
        DefinitionId::new(self.checked.definitions.len() - 1)
    }

    fn define(&mut self, home: Home, name: &str, span: Span, kind: DefKind) -> DefinitionId {
        let id = self.add(home, name, span, kind);
        self.bind(home.module, id, span);
        id
    }

    /// Gives `id`, which is declared at `span`, its name in `module`.
    fn bind(&mut self, module: ModuleId, id: DefinitionId, span: Span) {
        let name = self.checked[id].name.clone();
        let first = *self.checked.modules[module.index()].names.entry(name).or_insert(id);
        if first == id {
            return;
        }
        let (first, second) = (&self.checked[first], &self.checked[id]);
        let message = format!("`{}` is declared twice", first.name);
        if span == Span::default() {
            let what = match second.kind {
                DefKind::Event(_) => "an event of a given automaton",
                _ => "a given automaton",
            };
            let error = Diagnostic::error("E0203", first.span, message);
            let help = format!("it is also the name of {what}; rename one of the two");
            return self.checked.diagnostics.push(error.with_help(help));
        }
        // The clash with a foreign file's event is reported in the file that the user can change.
        let (here, there) = match span.file == self.checked.modules[module.index()].ast.file {
            true => (span, first.span),
            false => (first.span, span),
        };
        let error =
            Diagnostic::error("E0203", here, message).with_related(there, "also declared here");
        let help = match (&first.kind, &second.kind) {
            (DefKind::Declaration, DefKind::Event(_)) if here == span => {
                "braces declare new events; to combine existing ones, write `alphabet Name = A | B`"
            }
            _ => "events, enum values and declarations share one namespace; rename one of the two",
        };
        self.checked.diagnostics.push(error.with_help(help));
    }

    fn declaration(&mut self, home: Home, ast: &Ast, declaration: &Declaration) -> DefinitionId {
        let name = declaration.name;
        let id = self.define(home, &ast[name.symbol], name.span, DefKind::Declaration);
        match declaration.content {
            Content::Events(items) => {
                for &item in ast.list(items) {
                    self.item(home, id, ast, item);
                }
            }
            Content::File(file) => {
                let is_automaton = declaration.kind == Kind::Automaton;
                let role = if is_automaton { Role::Automaton } else { Role::Transducer };
                let (path, span) = (self.beside(ast, file.path), file.path.span);
                let dialect = file.dialect.map(|word| {
                    let unknown = |error: UnknownDialect| {
                        Diagnostic::error("E0401", word.span, error.to_string())
                    };
                    ast[word.symbol].parse().map_err(unknown)
                });
                let contents = match dialect.transpose() {
                    Ok(dialect) => self.foreign(&path, role, dialect, span),
                    Err(error) => self.fail(error),
                };
                self.file_events(home, id, contents);
            }
            Content::Expression(_) | Content::Machine(_) => return id,
        }
        if !declaration.is_closed() {
            let message = "a declaration that introduces events takes no indices or parameters";
            let help =
                "declare the events on their own, and select some with `alphabet Name[i] = ...`";
            self.checked
                .diagnostics
                .push(Diagnostic::error("E0204", name.span, message).with_help(help));
        }
        id
    }

    fn file_events(&mut self, home: Home, id: DefinitionId, contents: Option<Arc<Contents>>) {
        self.checked.modules[home.module.index()].is_incomplete |= contents.is_none();
        for event in contents.iter().flat_map(|contents| &contents.events) {
            self.event(home, id, &event.name, event.span, 0);
        }
        self.checked.definitions[id.index()].kind = contents.map_or(DefKind::Broken, DefKind::File);
    }

    fn item(&mut self, home: Home, declarer: DefinitionId, ast: &Ast, item: ExprId) {
        if let Some((expr, reference)) = new_event(ast, item) {
            let (name, span) = (&ast[reference.name], ast.name_span(expr));
            let family = self.event(home, declarer, name, span, ast.list(reference.indices).len());
            if reference.indices.is_none() && expr == item {
                let first = *self.in_braces.entry(family).or_insert(span);
                self.checked
                    .diagnostics
                    .extend((first != span).then(|| declared_twice(name, first, span)));
            }
            return;
        }
        let (span, text) = (ast.span(item), ast.source(item));
        let error =
            Diagnostic::error("E0204", span, "braces after an alphabet's name list new events");
        let error = match ast[item] {
            Expr::Error => return,
            Expr::Join(Junction::Concat, factors) => {
                let factors = ast.list(factors);
                factors.iter().for_each(|&factor| self.item(home, declarer, ast, factor));
                let end = Span { start: ast.span(factors[0]).end, ..ast.span(factors[0]) };
                Diagnostic::error("E0204", ast.span(factors[1]), "a comma is missing before this event")
                    .with_fix("separate events by commas", end, ",")
            }
            Expr::Any | Expr::Eps | Expr::Mark(None) => reserved(span, text),
            Expr::Reference(reference) => {
                self.event(home, declarer, &ast[reference.name], ast.name_span(item), 0);
                error.with_help("an event takes its indices in square brackets, as `lock[1]`, or has quotes")
            }
            _ => error.with_help(
                "to select declared events, write `alphabet Name = ...`; a name such as \"log-in\" needs quotes",
            ),
        };
        self.checked.diagnostics.push(error);
    }

    fn event(
        &mut self,
        home: Home,
        declarer: DefinitionId,
        name: &str,
        span: Span,
        arity: usize,
    ) -> DefinitionId {
        let id = self.families.get(name).copied().unwrap_or_else(|| {
            let id =
                self.add(home, name, span, DefKind::Event(Family { arity, declarers: Vec::new() }));
            self.families.insert(name.into(), id);
            id
        });
        if let Definition { kind: DefKind::Event(family), span: first, .. } =
            &mut self.checked.definitions[id.index()]
        {
            if family.declarers.last() != Some(&declarer) {
                family.declarers.push(declarer);
            }
            if family.arity != arity {
                let message = format!("`{name}` is declared with different numbers of indices");
                let before = format!("{} here", family.arity);
                self.checked.diagnostics.push(match span == Span::default() {
                    true => Diagnostic::error("E0205", *first, message)
                        .with_label(before)
                        .with_help("it is also an event of a given automaton, with no index"),
                    false => Diagnostic::error("E0205", span, message)
                        .with_label(format!("{arity} here"))
                        .with_related(*first, before),
                });
            }
        }
        self.bind(home.module, id, span);
        id
    }
}

/// The error for the event `name`, which is declared at two places, or twice at one.
pub(crate) fn declared_twice(name: &str, first: Span, second: Span) -> Diagnostic {
    let (first, second) = if first.file == second.file {
        (first.min(second), first.max(second))
    } else {
        (first, second)
    };
    let error = Diagnostic::error("E0203", second, format!("the event `{name}` is declared twice"));
    match first == second {
        true => error.with_help("each round of a generator must declare another event"),
        false => error.with_related(first, "first declared here").with_help(
            "braces declare new events; `alphabet Name = { ... }` selects declared ones",
        ),
    }
}
