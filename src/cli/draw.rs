//! `ifpc draw`.

use std::path::PathBuf;

use crate::draw;
use crate::source::Disk;
use crate::verify::{ProgramPicture, View, ViewError};

use super::options::{Format, Subject, one_of};
use super::{Failure, Status, files, interrupt, output};

const PICTURES: &[(&str, ProgramPicture, &str)] = &[
    (
        "dependences",
        ProgramPicture::Dependences,
        "The dependence graph, with the path of a leak or an alarm",
    ),
    (
        "critical-executions",
        ProgramPicture::CriticalExecutions,
        "The automaton that accepts the executions that may leak",
    ),
];

/// Picture an automaton, a language, a transducer or a program
#[derive(clap::Args)]
#[command(after_help = "Examples:
  ifpc draw model.ifp System -o system.svg
  ifpc draw plant.fsm G --secret 'G.{3, 7}' -o plant.dot")]
pub(super) struct Arguments {
    #[command(flatten)]
    subject: Subject,

    /// The file to write: .svg, .tikz for LaTeX, or .dot for Graphviz
    #[arg(short, long, value_name = "OUT", value_parser = files::destination(&["svg", "tikz", "dot", "gv"]))]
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

    /// Show at most this many states [default: 100, or 100000 in DOT]
    #[arg(long, value_name = "N")]
    max_states: Option<std::num::NonZero<usize>>,

    /// Draw an automaton with variables as it is written, with its guards and updates [default:
    /// each state with its values]
    #[arg(long)]
    guards: bool,

    /// What to draw of a program [default: dependences]
    #[arg(long, value_name = "KIND", value_parser = one_of(PICTURES))]
    picture: Option<ProgramPicture>,
}

pub(super) fn run(arguments: Arguments) -> Result<Status, Failure> {
    let Arguments { subject, output: path, secret, observer, around, max_states, guards, picture } =
        arguments;
    let Subject { file, expression, model: loading } = &subject;
    let format = draw::Format::of(&path).unwrap_or(draw::Format::Dot);
    let options = draw::Options { format, title: Some(expression.clone()), max_states };
    if let Err(error) = options.limit() {
        return Err(Failure::Message(format!("{error}; write a .dot file for Graphviz instead")));
    }
    let model = loading.evaluate(file, expression, Format::Text)?;
    files::spare(&path, model.sources())?;
    let (view, budget) =
        (View { secret, observer, around, guards, program: picture }, model.budget());
    let draw::Picture { text, shown, total } = model
        .draw(&Disk, &view, &options, &budget)
        .map_err(|error| failure(error, expression, view))?;
    interrupt::catch_ctrl_c();
    files::write(&path, text, &budget)?;
    if shown < total {
        let advice = "choose others with --around and --max-states";
        output::note(&format!("the picture shows {shown} of {total} states; {advice}"));
    }
    Ok(Status::Success)
}

/// Words `error` in terms of the command's options.
fn failure(error: ViewError, subject: &str, view: View) -> Failure {
    let no_states = |option: &str, given: Option<String>| {
        let given = given.unwrap_or_default();
        format!(
            "{option} takes states of the automaton that is drawn, and `{given}` is none of `{subject}`"
        )
    };
    Failure::Message(match error {
        ViewError::Expression(report) => return output::reject(Format::Text, &[report]),
        ViewError::NoPicture => format!(
            "`{subject}` is no automaton, language, transducer or program, so it has no picture"
        ),
        ViewError::IsProgram => {
            format!(
                "`{subject}` is a program, so it takes no --secret, --observer, --around or --guards"
            )
        }
        ViewError::NoProgram => format!("`{subject}` is no program, so it takes no --picture"),
        ViewError::NoGuards => format!(
            "--guards takes one declared automaton, and `{subject}` is none; draw one of its parts"
        ),
        ViewError::Secret => no_states("--secret", view.secret),
        ViewError::Around => no_states("--around", view.around),
        ViewError::Observer => {
            let given = view.observer.unwrap_or_default();
            format!("--observer takes a transducer or an alphabet, and `{given}` is neither")
        }
        ViewError::TooManyStates => format!(
            "cannot draw `{subject}`: {error}; draw one of its parts, or a smaller instance with -D"
        ),
        _ => format!("cannot draw `{subject}`: {error}"),
    })
}
