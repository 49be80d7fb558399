//! From files to models: checks, lowers, selects, and meets the obligations.

use std::borrow::Borrow;
use std::path::Path;
use std::time::Duration;

use itertools::Itertools;

use super::obligations::{self, Obligations, Requirements};
use super::{Model, Options, schedule};
use crate::budget::{Budget, Limits};
use crate::check::{self, Checked, Extras};
use crate::diagnostic::{Diagnostic, Remedy, nearest};
use crate::formats::Format;
use crate::lower::{self, Lowered};
use crate::outcome::{Report, duration};
use crate::plan::Planner;
use crate::source::{FileId, Span, World};
use crate::syntax::collapsed;

/// The most property names that an error lists.
const LISTED: usize = 6;

/// The steps that [`check`] spends on running a model's loops and calls.
const CHECK_STEPS: u64 = 1 << 24;

/// The steps that [`check`] spends on each question that comes up, such as a `requires` clause.
const CHECK_QUESTION_STEPS: u64 = 1 << 16;

/// The time and the steps that a model may take to be read, however low the limits.
const MIN_READING_TIME: Duration = Duration::from_secs(1);
const MIN_READING_STEPS: u64 = 1 << 24;

impl Model {
    /// Reads the model at `path` and all that it imports. `Err` holds the diagnostics.
    pub fn load(world: &dyn World, path: &Path, options: &Options) -> Result<Self, Report> {
        only(load(world, &[path], &[], options))
    }

    /// Reads several models, of which either all are returned or none. A constant or property that
    /// the options name need only be in one of them.
    pub fn load_all(
        world: &dyn World,
        paths: &[impl AsRef<Path>],
        options: &Options,
    ) -> Result<Vec<Self>, Vec<Report>> {
        load(world, &paths.iter().map(AsRef::as_ref).collect_vec(), &[], options)
    }

    /// Reads the model at `path`, and evaluates `expression` in its scope with the whole library
    /// imported. If that is a property, it is the one that [`verify`](Self::verify) decides. The
    /// file may be an automaton in another format, which is then called `G`.
    pub fn evaluate(
        world: &dyn World,
        path: &Path,
        expression: &str,
        options: &Options,
    ) -> Result<Self, Report> {
        Self::evaluate_all(world, path, &[expression], options)
    }

    /// The same with more expressions, which speak of the first. The runs of that one are then not
    /// searched for faults.
    pub(super) fn evaluate_all(
        world: &dyn World,
        path: &Path,
        expressions: &[&str],
        options: &Options,
    ) -> Result<Self, Report> {
        only(load(world, &[path], expressions, options))
    }

    /// Lowers `checked`. The result may have errors among its warnings, which [`load`] looks for.
    fn lower(checked: &Checked, defines: &[(String, String)], options: &Options) -> Self {
        let planner = Planner::default();
        let backend =
            Requirements { sources: &checked.sources, planner: &planner, options, cap: u64::MAX };
        let Lowered { model, properties, values, diagnostics, stats } = if checked.has_errors() {
            Lowered::default()
        } else {
            lower::lower(checked, defines, &backend, &reading_budget(options))
        };
        Self {
            warnings: [checked.diagnostics.clone(), diagnostics].concat(),
            sources: checked.sources.clone(),
            lowered: model,
            properties: properties.into_iter().map(|one| (one, Obligations::default())).collect(),
            value: values.first().cloned(),
            further: values.into_iter().skip(1).collect(),
            size: None,
            planner,
            options: options.clone(),
            stats,
        }
    }

    fn has_errors(&self) -> bool {
        self.warnings.iter().any(Diagnostic::is_error)
    }

    fn meet_obligations(&mut self) {
        let pending =
            self.properties.iter().positions(|(property, _)| obligations::exist(property));
        let (pending, mut results) = (pending.collect_vec(), Vec::new());
        let task = |&at: &usize| obligations::check(self.context(), &self.properties[at].0);
        schedule::in_order(&pending, &self.options, task, |result| results.push(result));
        for (at, result) in pending.into_iter().zip(results) {
            match result {
                Ok(checked) => self.properties[at].1 = checked,
                Err(error) if self.warnings.contains(&error) => {}
                Err(error) => self.warnings.push(error),
            }
        }
    }
}

/// The errors and warnings in the model at `path`, without deciding its properties.
///
/// Some errors, such as an index that names no event, show only when loops and calls are run. That
/// is done too, as far as a fixed number of steps allows.
pub fn check(world: &dyn World, path: &Path, options: &Options) -> Report {
    problems(&read(world, path, &[], None, options), CHECK_STEPS, options)
}

/// The errors and warnings of `checked`, with those that `steps` of its loops and calls reveal.
pub(super) fn problems(checked: &Checked, steps: u64, options: &Options) -> Report {
    let (sources, planner, budget) =
        (&checked.sources, &Planner::default(), reading_budget(options));
    let backend = Requirements { sources, planner, options, cap: CHECK_QUESTION_STEPS.min(steps) };
    let lower = || Ok(lower::lower(checked, &options.defines, &backend, &budget).diagnostics);
    let found = (!checked.has_errors()).then(|| budget.capped(steps, lower));
    let mut diagnostics = checked.diagnostics.clone();
    diagnostics.extend(found.into_iter().flatten().flatten().flatten());
    finish(&mut diagnostics, options);
    Report { sources: sources.clone(), diagnostics, outcomes: Vec::new() }
}

/// Reads and checks the model at `path`, with `expressions` in its scope.
pub(super) fn read(
    world: &dyn World,
    path: &Path,
    expressions: &[&str],
    earlier: Option<&Checked>,
    options: &Options,
) -> Checked {
    let extras =
        Extras { dialect: options.dialect, automata: &options.automata, expressions, earlier };
    check::check(world, path, extras, &reading_budget(options))
}

/// Adds the caller's advice to `diagnostics`, and puts them in order of place.
fn finish(diagnostics: &mut [Diagnostic], options: &Options) {
    diagnostics.iter_mut().for_each(|diagnostic| diagnostic.advise(options.advice));
    diagnostics.sort_by_key(|diagnostic| (diagnostic.span.file, diagnostic.span.start));
}

fn reading_budget(options: &Options) -> Budget {
    let timeout = options.limits.timeout.map(|one| one.max(MIN_READING_TIME));
    let steps = options.limits.steps.map(|one| one.max(MIN_READING_STEPS));
    Budget::new(&Limits { timeout, steps, ..options.limits() }, options.host)
}

pub(super) fn only(loaded: Result<Vec<Model>, Vec<Report>>) -> Result<Model, Report> {
    loaded.map(|mut models| models.remove(0)).map_err(|mut reports| reports.remove(0))
}

fn load(
    world: &dyn World,
    paths: &[&Path],
    expressions: &[&str],
    options: &Options,
) -> Result<Vec<Model>, Vec<Report>> {
    let timed = |path: &&Path| options.timed(|| read(world, path, expressions, None, options));
    expand(paths.iter().map(timed).collect(), options)
}

/// The models of `files`, each of which comes with the time that reading it took.
pub(super) fn expand(
    files: Vec<(impl Borrow<Checked>, Duration)>,
    options: &Options,
) -> Result<Vec<Model>, Vec<Report>> {
    let all = || files.iter().map(|file| file.0.borrow());
    // A name that no file has stays with the first, whose lowering reports it.
    let is_stray = |name: &str| all().all(|one| !one.has_errors() && one.constant(name).is_none());
    let defines = all().enumerate().map(|(at, checked)| {
        let is_kept = |name: &str| checked.constant(name).is_some() || at == 0 && is_stray(name);
        options.defines.iter().filter(|(name, _)| is_kept(name)).cloned().collect_vec()
    });
    let defines = defines.collect_vec();

    let mut models = Vec::new();
    for ((checked, reading), defines) in files.into_iter().zip(defines) {
        let checked: &Checked = checked.borrow();
        let (mut model, lowering) = options.timed(|| Model::lower(checked, &defines, options));
        if options.limits.stats {
            let [reading, lowering] = [reading, lowering].map(|time| duration(time.as_secs_f64()));
            model.stats.push(format!("read and checked in {reading}, expanded in {lowering}"));
        }
        if checked.expression.is_none() && model.properties.is_empty() && !model.has_errors() {
            model.warnings.push(nothing_to_verify(&checked.sources[FileId::default()].path));
        }
        models.push(model);
    }

    if !models.iter().any(Model::has_errors) {
        select(&mut models, &options.only);
    }
    if !models.iter().any(Model::has_errors) {
        models.iter_mut().for_each(Model::meet_obligations);
        models.iter_mut().filter(|model| model.further.is_empty()).for_each(Model::examine_value);
    }
    for model in &mut models {
        finish(&mut model.warnings, options);
    }
    if models.iter().any(Model::has_errors) {
        return Err(models.iter().map(Model::report).collect());
    }
    Ok(models)
}

fn nothing_to_verify(path: &Path) -> Diagnostic {
    let help = match Format::of(path) {
        Some(_) => {
            "it holds only an automaton, which `ifpc eval` calls G: \
             ifpc eval FILE 'current_state_opaque(G, G.{3, 7}, observable(G))'"
        }
        None => {
            "state a property, such as `opaque Secret in System under Observer`; \
             one that takes parameters is decided only where it is called"
        }
    };
    Diagnostic::error("E0002", Span::default(), "this file has nothing to verify")
        .with_help(help)
        .with_remedy(Remedy::StateProperty)
}

/// Keeps the properties that `only` names, if it names any.
fn select(models: &mut [Model], only: &[String]) {
    let wanted = only.iter().map(|name| collapsed(name)).collect_vec();
    if wanted.is_empty() || models.is_empty() {
        return;
    }
    let names = models.iter().flat_map(Model::property_names).collect_vec();
    let unmatched = wanted.iter().filter(|name| !names.contains(&name.as_str()));
    let errors = unmatched.map(|name| no_such_property(name, &names)).collect_vec();
    models[0].warnings.extend(errors);
    for model in models {
        model.properties.retain(|(property, _)| wanted.contains(&property.name));
    }
}

fn no_such_property(name: &str, names: &[&str]) -> Diagnostic {
    let help = match nearest(name, names.iter().copied()) {
        Some(near) => format!("did you mean `{near}`?"),
        None => {
            let listed = names.iter().take(LISTED).map(|name| format!("`{name}`")).join(", ");
            format!("the properties are {listed}{}", if names.len() > LISTED { ", …" } else { "" })
        }
    };
    let message = format!("no property is called `{name}`");
    Diagnostic::error("E0003", Span::default(), message)
        .with_help(help)
        .with_remedy(Remedy::OtherSelection)
}
