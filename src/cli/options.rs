//! The options that several commands share.

use std::num::NonZero;
use std::path::{Path, PathBuf};
use std::time::Duration;

use crate::budget::Limits;
use crate::diagnostic::Remedy;
use crate::formats::Dialect;
use crate::memory;
use crate::source::Disk;
use crate::verify::{Model, Options};
use clap::builder::{PossibleValue, PossibleValuesParser, TypedValueParser};

use super::interrupt::INTERRUPT;
use super::{Failure, output};

/// How a model is read, and what may be spent on it.
#[derive(Default, clap::Args)]
pub(super) struct ModelOptions {
    /// Give a constant another value
    #[arg(short = 'D', long = "define", value_name = "NAME=VALUE", value_parser = assignment)]
    pub defines: Vec<(String, String)>,

    #[command(flatten)]
    reading: ReadingOptions,

    /// Give up after this long, on each property or each stage of the work
    #[arg(long, value_name = "SECONDS", value_parser = seconds)]
    timeout: Option<Duration>,

    /// Give up after this many steps on each property; unlike a timeout, it is the same everywhere
    #[arg(long, value_name = "N")]
    step_limit: Option<NonZero<u64>>,

    /// Give up past this much memory, such as 500M or 2G [default: half of what is allowed]
    #[arg(long, value_name = "SIZE", value_parser = size)]
    memory_limit: Option<usize>,
}

/// How a file in another tool's format is read.
#[derive(Default, clap::Args)]
pub(super) struct ReadingOptions {
    /// Whose .att file FILE is: foma, pyfoma, hfst or openfst
    #[arg(long, value_name = "TOOL")]
    pub dialect: Option<Dialect>,
}

impl ModelOptions {
    /// The limits that the options set.
    pub fn limits(&self) -> Limits {
        Limits {
            timeout: self.timeout,
            steps: self.step_limit.map(NonZero::get),
            memory: Some(self.memory_limit.unwrap_or_else(memory::default_limit)),
            interrupt: INTERRUPT.clone(),
            ..Limits::default()
        }
    }

    /// The options for loading a model.
    pub fn options(&self) -> Options {
        let (defines, dialect) = (self.defines.clone(), self.reading.dialect);
        Options { defines, dialect, limits: self.limits(), advice, ..Options::default() }
    }

    /// Loads `file` and evaluates `expression` in its scope. Errors are printed in `format`, and
    /// warnings too unless that is one for programs.
    pub fn evaluate(
        &self,
        file: &Path,
        expression: &str,
        format: Format,
    ) -> Result<Model, Failure> {
        let loaded = Model::evaluate(&Disk, file, expression, &self.options());
        let model = loaded.map_err(|report| output::reject(format, &[report]))?;
        output::warn(format, model.sources(), model.warnings());
        Ok(model)
    }
}

/// How `remedy` is applied on the command line.
pub(super) fn advice(remedy: Remedy) -> Option<&'static str> {
    Some(match remedy {
        Remedy::MoreTime => {
            "Raise `--timeout`, or make the model smaller with `-D`; `--stats` shows what was built."
        }
        Remedy::MoreSteps => {
            "Raise `--step-limit`, or make the model smaller with `-D`; `--stats` shows what was built."
        }
        Remedy::MoreMemory => {
            "Raise `--memory-limit`, or make the model smaller with `-D`; `--stats` shows what was built."
        }
        Remedy::SmallerModel => "Make the model smaller; `--stats` shows what was built.",
        Remedy::SetTimeout => "With `--timeout`, the search goes on for that long.",
        Remedy::OtherMethods => "Without `--method` the others are tried too.",
        Remedy::OtherMonitor => "or `--untaken intervals`",
        Remedy::OtherSelection => "see `--only`",
        Remedy::OtherOverride => "see `-D`",
        Remedy::NameDialect => "or `--dialect foma` on the command line",
        _ => return None,
    })
}

/// An expression, and the file in whose scope it is read.
#[derive(clap::Args)]
pub(super) struct Subject {
    /// An .ifp file, or an automaton in another format, which is then called G
    pub file: PathBuf,

    /// An expression over the file's names and the whole library
    #[arg(value_name = "EXPR")]
    pub expression: String,

    #[command(flatten)]
    pub model: ModelOptions,
}

/// How results and diagnostics are printed.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, clap::ValueEnum)]
pub(super) enum Format {
    /// For people, with excerpts and witnesses
    #[default]
    Text,
    /// One line for each result or diagnostic
    Short,
    /// One JSON object
    Json,
    /// SARIF 2.1.0, for code scanning
    Sarif,
}

/// Reads one of a library's values, each of which `table` lists between its name and its help.
pub(super) fn one_of<T: Copy + Send + Sync>(
    table: &'static [(&str, T, &str)],
) -> impl TypedValueParser<Value = T> {
    let names = table.iter().map(|&(name, _, help)| PossibleValue::new(name).help(help));
    PossibleValuesParser::new(names).try_map(|name| {
        table.iter().find(|row| row.0 == name).map(|row| row.1).ok_or("it is not in the list")
    })
}

/// Reads `NAME=VALUE`.
pub(super) fn assignment(text: &str) -> Result<(String, String), String> {
    match text.split_once('=').map(|(name, value)| (name.trim(), value.trim())) {
        Some((name, value)) if !name.is_empty() && !value.is_empty() => {
            Ok((name.to_owned(), value.to_owned()))
        }
        _ => Err("write it as NAME=VALUE".to_owned()),
    }
}

fn seconds(text: &str) -> Result<Duration, String> {
    let duration = text.parse().ok().and_then(|number| Duration::try_from_secs_f64(number).ok());
    duration
        .filter(|duration| !duration.is_zero())
        .ok_or_else(|| "write a positive number of seconds, such as 30 or 0.5".to_owned())
}

fn size(text: &str) -> Result<usize, String> {
    memory::parse_limit(text)
        .ok_or_else(|| "write a size of at least 1M with its unit, such as 500M or 2G".to_owned())
}
