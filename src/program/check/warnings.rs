//! Programs that hold for want of something, which is seldom what their author meant.

use crate::diagnostic::Diagnostic;
use crate::program::model::{Action, Channel, Program, StatementId, VariableId, Visibility};

/// Warns of a program in which nothing could reach the observer.
pub fn triviality(program: &Program) -> Option<Diagnostic> {
    let asserts = |id: StatementId| matches!(program[id].action, Action::Assert(_));
    if program.body().all().any(|id| asserts(id) && program.result(id).is_none()) {
        return None;
    }
    let has = |role| program.with_role(role).next().is_some();
    let is_public = |&id: &VariableId| program[id].role == Visibility::Public;
    let (lack, help) = if !has(Visibility::Secret) {
        ("has no secret", "declare its secret inputs with `secret`")
    } else if program.log.is_some() || program.channel != Channel::Results {
        return None;
    } else if !has(Visibility::Public) {
        ("shows nothing", "declare what is seen with `public`, or add an `output` or an `assert`")
    } else if !program.writes(program.body()).iter().any(is_public) {
        ("assigns no public variable", "a `var` is not seen; declare the results with `public`")
    } else {
        return None;
    };
    let message = format!("`{}` {lack}, so it cannot leak", program.name);
    Some(Diagnostic::warning("W0501", program.span, message).with_help(help))
}

/// Warns of each loop that assigns something, but nothing that its guard reads. A loop that assigns
/// nothing is taken to rule out its runs on purpose.
pub(super) fn endless_loops(program: &Program) -> Vec<Diagnostic> {
    let (end, mut found) = (program.body().end, Vec::new());
    // The next assignment in the text, to each variable and to any.
    let (mut next, mut next_of_all) = (vec![end; program.variables.len()], end);
    for id in program.body().all().rev() {
        let is_inside = |assignment| assignment < program[id].end;
        match program[id].action {
            Action::Assign { target, .. } => (next[target.index()], next_of_all) = (id, id),
            Action::While { guard }
                if is_inside(next_of_all)
                    && program.reads(guard).next().is_some()
                    && !program.reads(guard).any(|read| is_inside(next[read.index()])) =>
            {
                let message = "this loop assigns nothing that its guard reads";
                let help = "a run that enters it never ends, and so has no final values to compare";
                found.push(Diagnostic::warning("W0505", program[id].span, message).with_help(help));
            }
            _ => {}
        }
    }
    found
}
