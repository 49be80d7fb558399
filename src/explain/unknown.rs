//! The finding or the error when the planner has no answer.

use bytesize::ByteSize;

use crate::budget::{Budget, Exhausted, Limits};
use crate::diagnostic::{Diagnostic, Remedy};
use crate::outcome::{Finding, Reason, duration};
use crate::plan::Undecided;
use crate::printable::grouped;
use crate::source::Span;

/// `doing`, with how far it got.
pub fn after(doing: &str, budget: &Budget) -> String {
    format!("{doing}, after {} steps", grouped(budget.spent()))
}

/// The error for the expression at `span`, which has no value since the planner stopped.
pub fn error(why: Undecided, doing: &str, span: Span) -> Diagnostic {
    let mut error = Diagnostic::error("E0314", span, format!("{why} while {doing}"));
    if let Undecided::Exhausted(cause) = why {
        error.exhausted = Some(cause);
    }
    error
}

/// The finding when the planner stopped while `doing` something.
pub fn finding(why: Undecided, doing: &str, limits: &Limits) -> Finding {
    let Undecided::Exhausted(cause) = why else {
        let plea = "This is a fault in ifpc; please report it with this model.";
        return Finding::unknown(
            Reason::Fault,
            format!("An answer failed its check while {doing}. {plea}"),
        );
    };
    let (event, remedy) = match cause {
        Exhausted::Time => {
            let timeout = duration(limits.timeout.unwrap_or_default().as_secs_f64());
            (format!("The timeout of {timeout} passed"), Some(Remedy::MoreTime))
        }
        Exhausted::Memory => {
            let limit = ByteSize(limits.memory.unwrap_or_default() as u64).display().si();
            (format!("The memory limit of {limit} was reached"), Some(Remedy::MoreMemory))
        }
        Exhausted::Steps if let Some(steps) = limits.steps => {
            (format!("The limit of {} steps was reached", grouped(steps)), Some(Remedy::MoreSteps))
        }
        Exhausted::Steps => (
            "A limit on the size of a construction was reached".to_owned(),
            Some(Remedy::SmallerModel),
        ),
        Exhausted::Interrupted => ("The check was interrupted".to_owned(), None),
    };
    Finding { remedy, ..Finding::unknown(cause.into(), format!("{event} while {doing}.")) }
}
