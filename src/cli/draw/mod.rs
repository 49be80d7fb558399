//! `ifpc draw`.

mod automaton;

use std::path::PathBuf;

use fixedbitset::FixedBitSet;
use itertools::Itertools;

use super::options::{Format, Subject};
use super::{Failure, Status, files, interrupt, output};
use crate::automata::EventSet;
use crate::budget::{Budget, Exhausted};
use crate::draw::{Excerpt, MAX_NODES};
use crate::lower::Evaluated;
use crate::program::{self, Picture};
use crate::source::Disk;
use crate::verify::{Diagram, Model};

/// The most steps that building what is to be drawn may take: a few million states.
const MAX_STEPS: u64 = 30_000_000;

/// How many states an SVG picture and a DOT file show, unless told otherwise.
const SVG_STATES: usize = 100;
const DOT_STATES: usize = 100_000;

/// Picture an automaton, a language, a transducer or a program
#[derive(clap::Args)]
#[command(after_help = "Examples:
  ifpc draw model.ifp System -o system.svg
  ifpc draw plant.fsm G --secret 'G.{3, 7}' -o plant.dot")]
pub(super) struct Arguments {
    #[command(flatten)]
    subject: Subject,

    /// The file to write: .svg, or .dot for Graphviz
    #[arg(short, long, value_name = "OUT", value_parser = files::destination(&["svg", "dot", "gv"]))]
    output: PathBuf,

    /// Shade these states [default: those with the label `secret`]
    #[arg(long, value_name = "STATES")]
    secret: Option<String>,

    /// Dash the events that this transducer hides, or that are not in this alphabet [default: a
    /// file's unobservable events]
    #[arg(long, value_name = "EXPR")]
    observer: Option<String>,

    /// Of a large automaton, show the states nearest to these [default: the initial ones]
    #[arg(long, value_name = "STATES")]
    around: Option<String>,

    /// Show at most this many states [default: 100 in SVG, 100000 in DOT]
    #[arg(long, value_name = "N")]
    max_states: Option<std::num::NonZero<usize>>,

    /// What to draw of a program [default: dependences]
    #[arg(long, value_enum, value_name = "KIND")]
    picture: Option<Picture>,
}

pub(super) fn run(arguments: Arguments) -> Result<Status, Failure> {
    let path = &arguments.output;
    let is_svg = files::ends_in(path, "svg");
    let limit =
        arguments.max_states.map_or(if is_svg { SVG_STATES } else { DOT_STATES }, usize::from);
    if is_svg && limit > MAX_NODES {
        let message = format!(
            "an SVG picture shows at most {MAX_NODES} states; write a .dot file for Graphviz instead"
        );
        return Err(Failure::Message(message));
    }
    let Subject { file, expression, model: options } = &arguments.subject;
    let model = options.evaluate(file, expression, Format::Text)?;
    files::spare(path, model.sources())?;
    let budget = model.budget();
    let mut excerpt = arguments.excerpt(&model, limit, &budget)?;
    excerpt.graph.title.clone_from(expression);
    interrupt::catch_ctrl_c();
    if is_svg {
        let text = excerpt.svg(&budget).map_err(|cause| arguments.refusal(cause))?;
        files::write(path, text, &budget)?;
    } else {
        files::write(path, excerpt.dot(), &budget)?;
    }
    let (shown, total) = (excerpt.graph.nodes.len(), excerpt.total);
    if shown < total {
        let advice = "choose others with --around and --max-states";
        output::note(&format!("the picture shows {shown} of {total} states; {advice}"));
    }
    Ok(Status::Success)
}

impl Arguments {
    /// At most `limit` states of what is to be drawn.
    fn excerpt(&self, model: &Model, limit: usize, budget: &Budget) -> Result<Excerpt, Failure> {
        let expression = &self.subject.expression;
        let misplaced = |options: &str, kind: &str| {
            Err(Failure::Message(format!("`{expression}` is {kind}, so it takes no {options}")))
        };
        match (model.value(), self.picture) {
            (Some(Evaluated::Program(_)), _)
                if [&self.secret, &self.observer, &self.around].iter().any(|it| it.is_some()) =>
            {
                misplaced("--secret, --observer or --around", "a program")
            }
            (Some(Evaluated::Program(program)), picture) => {
                let graph = program::picture(program, picture.unwrap_or_default(), budget)
                    .map_err(|cause| self.refusal(cause))?;
                let centre = graph.nodes.iter().positions(|it| it.is_highlighted || it.is_initial);
                let mut excerpt =
                    Excerpt { centre: centre.collect(), total: graph.nodes.len(), graph };
                excerpt.cut(limit, budget).map_err(|cause| self.refusal(cause))?;
                Ok(excerpt)
            }
            (_, Some(_)) => misplaced("--picture", "no program"),
            (_, None) => self.automaton(model, limit, budget),
        }
    }

    fn automaton(&self, model: &Model, limit: usize, budget: &Budget) -> Result<Excerpt, Failure> {
        let expression = &self.subject.expression;
        let diagram = self.build(budget, || model.diagram(budget))?.ok_or_else(|| {
            Failure::Message(format!("`{expression}` is no automaton, language, transducer or program, so it has no picture"))
        })?;
        let secret = match (&self.secret, model.value()) {
            (Some(secret), _) => Some(self.states(&diagram, "--secret", secret, budget)?),
            (None, Some(Evaluated::States(..))) => model.states_of(&diagram, budget),
            (None, _) => {
                diagram.labels.iter().find(|label| label.0 == "secret").map(|label| label.1.clone())
            }
        };
        let unseen = match &self.observer {
            Some(observer) => self.unseen(model, observer, budget)?,
            None => diagram
                .attributes
                .iter()
                .filter(|(_, event)| !event.observable)
                .map(|(&event, _)| event)
                .collect(),
        };
        let centre: Vec<_> = match &self.around {
            Some(around) => self.states(&diagram, "--around", around, budget)?.ones().collect(),
            None => diagram.initial.iter().map(|state| state.index()).collect(),
        };
        let is_language = matches!(model.value(), Some(Evaluated::Language(_)));
        let style = automaton::Style {
            events: &model.lowered().events,
            secret: secret.unwrap_or_default(),
            unseen,
            is_language,
        };
        style.excerpt(&diagram, &centre, limit, budget).map_err(|cause| self.refusal(cause))
    }

    /// Runs `job` for at most [`MAX_STEPS`].
    fn build<T>(
        &self,
        budget: &Budget,
        job: impl FnOnce() -> Result<T, Exhausted>,
    ) -> Result<T, Failure> {
        budget.capped(MAX_STEPS, job).map_err(|cause| self.refusal(cause))?.ok_or_else(|| {
            self.refusal(
                "it has too many states; draw one of its parts, or a smaller instance with -D",
            )
        })
    }

    fn refusal(&self, cause: impl std::fmt::Display) -> Failure {
        Failure::Message(format!("cannot draw `{}`: {cause}", self.subject.expression))
    }

    /// The model again, with an option's `expression`. Its warnings have been printed.
    fn evaluate(&self, expression: &str) -> Result<Model, Failure> {
        Model::evaluate(&Disk, &self.subject.file, expression, &self.subject.model.options())
            .map_err(|mut report| {
                report.diagnostics.retain(|diagnostic| diagnostic.is_error());
                output::reject(Format::Text, &[report])
            })
    }

    fn states(
        &self,
        diagram: &Diagram,
        option: &str,
        expression: &str,
        budget: &Budget,
    ) -> Result<FixedBitSet, Failure> {
        self.evaluate(expression)?.states_of(diagram, budget).ok_or_else(|| {
            let subject = &self.subject.expression;
            Failure::Message(format!("{option} takes states of the automaton that is drawn, and `{expression}` is none of `{subject}`"))
        })
    }

    fn unseen(&self, model: &Model, observer: &str, budget: &Budget) -> Result<EventSet, Failure> {
        let other = self.evaluate(observer)?;
        let names = self.build(budget, || other.unseen_events(budget))?.ok_or_else(|| {
            Failure::Message(format!(
                "--observer takes a transducer or an alphabet, and `{observer}` is neither"
            ))
        })?;
        Ok(names.iter().filter_map(|name| model.lowered().events.find(name)).collect())
    }
}
