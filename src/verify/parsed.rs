//! A model that is read once and asked many questions.

use std::path::Path;
use std::time::Duration;

use super::load::{expand, only, problems, read};
use super::{Model, Options, Snapshot};
use crate::check::Checked;
use crate::outcome::Report;
use crate::source::{FileId, World};

/// The steps that reading spends on a model's loops and calls. They are few, as each question runs
/// those again within its own limits.
const TRIAL_STEPS: u64 = 1 << 12;

/// A model whose syntax, names and kinds are right. It never looks at its files again.
///
/// ```
/// use ifpc::source::InMemory;
/// use ifpc::verify::{Options, Parsed};
///
/// let world = InMemory::with(&[("m.ifp", "alphabet A { a }\na <= a*")]);
/// let options = Options::default();
/// let (parsed, _warnings) = Parsed::read(&world, "m.ifp".as_ref(), &options).unwrap();
/// assert!(parsed.model(&options).unwrap().property_names().eq(["a <= a*"]));
/// assert!(parsed.evaluate("a | a a", &options).unwrap().summary().unwrap().is_some());
/// ```
#[derive(Debug)]
pub struct Parsed {
    checked: Checked,
    files: Snapshot,
    /// The options that it was read with, whose dialect and automata stay.
    options: Options,
    reading: Duration,
}

impl Parsed {
    /// Reads the model at `path` and all that it imports, and gives it with its warnings.
    pub fn read(
        world: &dyn World,
        path: &Path,
        options: &Options,
    ) -> Result<(Self, Report), Report> {
        let record = || Snapshot::during(world, |world| read(world, path, &[], None, options));
        let ((checked, files), reading) = options.timed(record);
        let report = problems(&checked, TRIAL_STEPS, options);
        if report.has_errors() {
            return Err(report);
        }
        Ok((Self { checked, files, options: options.clone(), reading }, report))
    }

    /// The path of its root.
    pub fn path(&self) -> &Path {
        &self.checked.sources[FileId::default()].path
    }

    /// The files that it was read from.
    pub fn files(&self) -> &Snapshot {
        &self.files
    }

    /// What [`Model::load`] gives.
    pub fn model(&self, options: &Options) -> Result<Model, Report> {
        only(expand(vec![(&self.checked, self.reading)], &self.fitted(options)))
    }

    /// What [`Model::evaluate`] gives.
    pub fn evaluate(&self, expression: &str, options: &Options) -> Result<Model, Report> {
        let (options, earlier) = (&self.fitted(options), Some(&self.checked));
        let file =
            options.timed(|| read(&self.files, self.path(), &[expression], earlier, options));
        only(expand(vec![file], options))
    }

    fn fitted(&self, options: &Options) -> Options {
        let Options { dialect, automata, .. } = &self.options;
        Options { dialect: *dialect, automata: automata.clone(), ..options.clone() }
    }
}
