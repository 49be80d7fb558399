//! Reads the root and all that it imports, each file once.

use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use itertools::Itertools;
use rustc_hash::FxHashMap;

use super::{Checked, DefinitionId, LIBRARY, Module, ModuleId, library};
use crate::budget::Budget;
use crate::diagnostic::{Diagnostic, nearest};
use crate::formats::{self, Contents, Dialect, Format, Role};
use crate::source::{FileId, MAX_FILE_SIZE, Span, World};
use crate::syntax::ast::{Ast, Statement, Word};
use crate::syntax::{self, quote};

/// The longest chain of files that import one another.
const MAX_IMPORT_DEPTH: usize = 200;

/// Each reading of a file in another tool's format; `None` if it failed.
pub(super) type Foreign = FxHashMap<(PathBuf, Role, Option<Dialect>), Option<Arc<Contents>>>;

pub(super) struct Loader<'a> {
    pub checked: Checked,
    /// The events of all files, by name.
    pub families: FxHashMap<Box<str>, DefinitionId>,
    /// Where each plain event was declared in braces.
    pub in_braces: FxHashMap<DefinitionId, Span>,
    world: &'a dyn World,
    earlier: Option<&'a Checked>,
    budget: &'a Budget,
    by_path: FxHashMap<PathBuf, ModuleId>,
    library: [Option<ModuleId>; LIBRARY.len()],
    /// The modules whose imports are being loaded.
    importing: Vec<ModuleId>,
}

impl<'a> Loader<'a> {
    pub fn new(world: &'a dyn World, earlier: Option<&'a Checked>, budget: &'a Budget) -> Self {
        let (checked, families, in_braces, by_path, library, importing) = Default::default();
        Self { checked, families, in_braces, world, earlier, budget, by_path, library, importing }
    }

    pub fn finish(self) -> Checked {
        self.checked
    }

    pub fn root(&mut self, path: &Path, dialect: Option<Dialect>) {
        let span = Span::default();
        if !formats::is_model(path) || dialect.is_some() {
            let contents = self.foreign(path, Role::Either, dialect, span);
            self.add_empty_root(path);
            self.declare_foreign_root(contents);
        } else if self.file(path, span).is_none() {
            self.add_empty_root(path);
            self.checked.modules[0].is_incomplete = true;
        }
    }

    /// Makes sure that there is a first file, and adds a first module with no statement.
    fn add_empty_root(&mut self, path: &Path) {
        if self.checked.sources.iter().next().is_none() {
            self.checked.sources.add(path.to_owned(), "".into(), false);
        }
        self.checked.modules.push(Module::default());
    }

    pub fn expressions(&mut self, texts: &[&str]) {
        let text = texts.join("\n");
        let library = (0..LIBRARY.len()).map(|index| (self.library(index), Span::default()));
        let imports = library.collect();
        let file = self.checked.sources.add("<expression>".into(), text.as_str().into(), false);
        let (mut ast, errors) = self.parse(file);
        match &ast.statements[..] {
            all if all.len() == texts.len()
                && all.iter().all(|it| matches!(it.0, Statement::Claim(_))) => {}
            _ => {
                let (span, message) =
                    (Span::new(file, 0..text.len()), "this is not one expression");
                let error = Diagnostic::error("E0115", span, message)
                    .with_help("declarations and imports go in the file");
                self.checked.diagnostics.extend((errors == 0).then_some(error));
                ast.statements.clear();
            }
        }
        let defined = vec![None; ast.statements.len()];
        self.checked.expression = Some(ModuleId::new(self.checked.modules.len()));
        self.checked.modules.push(Module {
            ast: ast.into(),
            imports,
            defined,
            ..Module::default()
        });
    }

    pub fn library(&mut self, index: usize) -> ModuleId {
        if let Some(module) = self.library[index] {
            return module;
        }
        let (name, sources) = (LIBRARY[index].0, &mut self.checked.sources);
        let ast = library::parsed(index, sources.next_id());
        sources.add(format!("std.{name}").into(), Arc::clone(&ast.text), true);
        self.library[index] = Some(ModuleId::new(self.checked.modules.len()));
        self.module(ast, name.to_owned())
    }

    /// The `.ifp` file at `path`, which is asked for at `span`.
    fn file(&mut self, path: &Path, span: Span) -> Option<ModuleId> {
        let canonical = self.world.canonical(path);
        if let Some(&module) = self.by_path.get(&canonical) {
            let Some(start) = self.importing.iter().position(|&open| open == module) else {
                return Some(module);
            };
            let name =
                |&open: &ModuleId| self.checked.sources[self.checked[open].ast.file].path.display();
            let cycle = self.importing[start..].iter().chain([&module]).map(name).join(" imports ");
            let error = Diagnostic::error("E0202", span, "this import closes a cycle")
                .with_label(cycle)
                .with_help("move what the files share into a file of its own");
            return self.fail(error);
        }
        if self.importing.len() >= MAX_IMPORT_DEPTH {
            let message = format!("imports are nested more than {MAX_IMPORT_DEPTH} files deep");
            return self.fail(Diagnostic::error("E0202", span, message));
        }
        let file = self.read(path, span)?;
        let id = ModuleId::new(self.checked.modules.len());
        self.by_path.insert(canonical, id);
        let ast = match self.earlier {
            Some(earlier) => Arc::clone(&earlier[id].ast),
            None => self.parse(file).0.into(),
        };
        Some(self.module(ast, path.file_stem().unwrap_or_default().to_string_lossy().into()))
    }

    pub fn fail<T>(&mut self, error: Diagnostic) -> Option<T> {
        self.checked.diagnostics.push(error);
        None
    }

    fn read(&mut self, path: &Path, span: Span) -> Option<FileId> {
        // For a moment the bytes and the text are both in memory.
        let size = Some(self.world.size(path)).filter(|&size| size <= MAX_FILE_SIZE);
        let room = self.budget.reserve(2 * size.unwrap_or(0) as usize);
        let cause = match room.map_err(io::Error::other).and_then(|()| self.world.read(path)) {
            Ok(text) if memchr::memchr(0, text.as_bytes()).is_none() => {
                return Some(self.checked.sources.add(path.to_owned(), text, false));
            }
            Ok(_) => {
                "it holds zero bytes, so it is binary, or UTF-16 with no byte order mark".into()
            }
            Err(error) => match error.kind() {
                io::ErrorKind::NotFound => "there is no such file".to_owned(),
                io::ErrorKind::IsADirectory => "it is a folder".to_owned(),
                io::ErrorKind::PermissionDenied => "permission is denied".to_owned(),
                _ => error.to_string(),
            },
        };
        self.fail(Diagnostic::error(
            "E0001",
            span,
            format!("cannot read {}: {cause}", path.display()),
        ))
    }

    /// The file at `path` in another tool's format.
    pub fn foreign(
        &mut self,
        path: &Path,
        role: Role,
        dialect: Option<Dialect>,
        span: Span,
    ) -> Option<Arc<Contents>> {
        if dialect.is_some() && Format::of(path) != Some(Format::Att) {
            let error = Diagnostic::error("E0401", span, "only an `.att` file has a dialect");
            return self
                .fail(error.with_help("a model gives it as in `from \"words.att\" as foma`"));
        }
        let key = (self.world.canonical(path), role, dialect);
        if let Some(known) = self.checked.foreign.get(&key) {
            return known.clone();
        }
        let file = self.read(path, span)?;
        let text = &self.checked.sources[file].text;
        let earlier = self.earlier.and_then(|earlier| earlier.foreign.get(&key)?.clone());
        let read = || formats::read(path, text, file, role, dialect, self.budget).map(Arc::new);
        let contents = match earlier.map_or_else(read, Ok) {
            Ok(contents) => {
                self.checked.diagnostics.extend_from_slice(&contents.warnings);
                Some(contents)
            }
            Err(mut error) => {
                // A file of the wrong kind is the fault of the declaration.
                if error.is_wrong_kind && span != Span::default() {
                    error.span = span;
                }
                self.fail(error)
            }
        };
        self.checked.foreign.insert(key, contents.clone());
        contents
    }

    /// The tree of `file`, and how many errors it has.
    fn parse(&mut self, file: FileId) -> (Ast, usize) {
        let (ast, errors) = syntax::parse(file, &self.checked.sources[file].text, self.budget);
        let count = errors.len();
        self.checked.diagnostics.extend(errors);
        (ast, count)
    }

    /// The path that `word` means in the file of `ast`.
    pub fn beside(&self, ast: &Ast, word: Word) -> PathBuf {
        let folder = self.checked.sources[ast.file].path.parent().unwrap_or(Path::new(""));
        folder.join(&ast[word.symbol])
    }

    fn module(&mut self, ast: Arc<Ast>, name: String) -> ModuleId {
        let id = ModuleId::new(self.checked.modules.len());
        let is_library = self.checked.sources[ast.file].is_library;
        let module = Module { name, is_library, ast: Arc::clone(&ast), ..Module::default() };
        self.checked.modules.push(module);

        self.importing.push(id);
        for (statement, span) in &ast.statements {
            let (imported, span) = match *statement {
                Statement::ImportLibrary(std, name) => {
                    (self.import_library(&ast, std, name), name.span)
                }
                Statement::ImportFile(path) => (self.import_file(&ast, path, *span), path.span),
                Statement::BrokenImport => (None, *span),
                _ => continue,
            };
            let module = &mut self.checked.modules[id.index()];
            module.imports.extend(imported.map(|imported| (imported, span)));
            module.is_incomplete |= imported.is_none();
        }
        self.importing.pop();

        self.declare(id, &ast);
        id
    }

    fn import_library(&mut self, ast: &Ast, std: Word, name: Word) -> Option<ModuleId> {
        let (prefix, wanted) = (&ast[std.symbol], &ast[name.symbol]);
        if prefix != "std" {
            let (span, quoted) = (std.span.to(name.span), format!("\"{prefix}.{wanted}\""));
            let error = Diagnostic::error("E0201", span, "only the library is imported by name");
            return self.fail(error.with_fix(
                format!("a file is imported in quotes: {quoted}"),
                span,
                quoted,
            ));
        }
        let mut modules = LIBRARY.iter().map(|module| module.0);
        if let Some(index) = modules.clone().position(|module| module == wanted) {
            return Some(self.library(index));
        }
        let error =
            Diagnostic::error("E0201", name.span, format!("the library has no module `{wanted}`"));
        self.fail(match nearest(wanted, modules.clone()) {
            Some(near) => error.with_suggestion(name.span, near),
            None => error.with_help(format!("its modules are {}", modules.join(", "))),
        })
    }

    fn import_file(&mut self, ast: &Ast, word: Word, statement: Span) -> Option<ModuleId> {
        let path = self.beside(ast, word);
        if Format::of(&path).is_none() {
            return self.file(&path, word.span);
        }
        let declaration = format!("automaton G from {}", quote(&ast[word.symbol]));
        let error = Diagnostic::error("E0201", word.span, "only `.ifp` files can be imported");
        self.fail(error.with_fix(format!("write `{declaration}`"), statement, declaration))
    }
}
