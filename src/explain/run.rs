//! The words for a run: its table, its estimates and its path through the source.

use itertools::Itertools;

use crate::outcome::{Estimate, Move, Run, Step, Table};
use crate::printable::counted;
use crate::source::Span;

/// With more parts than this, a table names the parts that moved instead of giving each a column.
const MAX_PART_COLUMNS: usize = 4;

/// The characters up to which an estimate lists its states instead of counting them.
const MAX_ESTIMATE_WIDTH: usize = 26;

/// The characters after which a table names no further part that moved.
const MAX_MOVES_WIDTH: usize = 20_000;

/// The characters after which a table names no further variable that changed.
const MAX_CHANGES_WIDTH: usize = 60;

impl Estimate {
    /// What follows the list of its states, such as `, 2 secret`.
    pub fn secrecy(&self) -> String {
        match self.secret {
            0 => String::new(),
            secret if secret == self.count => ", all secret".to_owned(),
            secret if self.is_unavoidable => format!(", {secret} secret; every run passes one"),
            secret => format!(", {secret} secret"),
        }
    }
}

impl std::fmt::Display for Estimate {
    fn fmt(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
        let listed = self.states.join(", ");
        if self.states.len() == self.count && listed.chars().count() <= MAX_ESTIMATE_WIDTH {
            write!(formatter, "{{{listed}}}")?;
        } else {
            formatter.write_str(&counted(self.count, "state"))?;
        }
        formatter.write_str(&self.secrecy())
    }
}

impl Run {
    /// What [`Step::seen`] is called.
    pub fn seen_title(&self) -> &'static str {
        if self.perturbed { "becomes" } else { "seen" }
    }

    /// What the estimates that are [shown](Self::shown_estimate) are called.
    pub fn estimate_title(&self) -> &'static str {
        if self.has_hindsight { "estimate with hindsight" } else { "observer's estimate" }
    }

    /// The estimate of `step` that bears out the explanation.
    pub fn shown_estimate<'a>(&self, step: &'a Step) -> Option<&'a Estimate> {
        if self.has_hindsight { step.hindsight.as_ref() } else { step.estimate.as_ref() }
    }

    /// Whether any step has an estimate to show.
    pub fn has_estimates(&self) -> bool {
        self.steps.iter().any(|step| self.shown_estimate(step).is_some())
    }

    /// The transitions that it takes, as a path through the source.
    pub fn flow(&self) -> Vec<(Span, String)> {
        let place = |(step, taken): (&Step, &Move)| {
            let part = &self.parts[taken.part];
            let (from, to) = (part.states.get(taken.from), part.states.get(taken.to));
            let event = step.event.as_deref().unwrap_or("eps");
            Some((taken.span?, format!("{}: {from} -[{event}]-> {to}", part.name)))
        };
        let moves =
            self.steps.iter().flat_map(|step| step.moves.iter().map(move |one| (step, one)));
        moves.filter_map(place).collect()
    }

    /// The run as a table with one row for each step.
    pub fn table(&self) -> Table {
        self.table_of(0..self.steps.len())
    }

    /// The column of the table that lists the parts which move, if they are too many for one each.
    pub(crate) fn moves_column(&self) -> Option<usize> {
        (self.parts.len() > MAX_PART_COLUMNS).then_some(2 + usize::from(self.observed))
    }

    /// The rows of [`table`](Self::table) for some of the steps.
    pub fn table_of(&self, steps: impl IntoIterator<Item = usize>) -> Table {
        let has_estimates = self.has_estimates();
        let has_marks = self.steps.iter().any(|step| step.marked);
        let in_columns = self.moves_column().is_none();

        let mut header = vec!["step".to_owned(), "event".to_owned()];
        header.extend(self.observed.then(|| self.seen_title().to_owned()));
        if in_columns {
            header.extend(self.parts.iter().map(|part| part.name.clone()));
        } else {
            header.push("moves".to_owned());
        }
        header.extend((!self.variables.is_empty()).then(|| "variables".to_owned()));
        header.extend(has_estimates.then(|| self.estimate_title().to_owned()));
        header.extend(has_marks.then(String::new));

        let row = |number: usize| {
            let step = &self.steps[number];
            let or_blank = |text: &str| if number == 0 { String::new() } else { text.to_owned() };
            let silent = if step.moves.is_empty() { "" } else { "ε" };
            let mut cells = vec![or_blank(&number.to_string())];
            cells.push(step.event.clone().unwrap_or_else(|| or_blank(silent)));
            if self.observed {
                cells.push(if step.seen.is_empty() { or_blank("·") } else { step.seen.join(" ") });
            }
            if in_columns {
                cells.extend((0..self.parts.len()).map(|part| self.arrival(number, part)));
            } else {
                cells.push(self.movers(step));
            }
            cells.extend((!self.variables.is_empty()).then(|| self.changes(step)));
            if has_estimates {
                cells.push(self.shown_estimate(step).map(Estimate::to_string).unwrap_or_default());
            }
            if has_marks {
                cells.push(if step.marked { "◀ here" } else { "" }.to_owned());
            }
            (cells, step.moves.iter().filter_map(|taken| taken.span).collect())
        };
        Table { header, rows: steps.into_iter().map(row).collect() }
    }

    /// The state that `part` enters at step `number`; blank if it does not move.
    fn arrival(&self, number: usize, part: usize) -> String {
        let taken = self.steps[number].moves.iter().find(|taken| taken.part == part);
        let state = if number == 0 { Some(0) } else { taken.map(|t| t.to) };
        state.map(|state| self.parts[part].states.get(state).into_owned()).unwrap_or_default()
    }

    /// The first few variables that change in `step`, with their values.
    fn changes(&self, step: &Step) -> String {
        let change =
            |(variable, value): &(usize, String)| format!("{}={value}", self.variables[*variable]);
        first_few(step.changes.iter().map(change), MAX_CHANGES_WIDTH)
    }

    /// The parts that enter another state in `step`, and then those that take a loop.
    fn movers(&self, step: &Step) -> String {
        let change = |taken: &Move| match &self.parts[taken.part] {
            part if taken.from == taken.to => part.name.clone(),
            part => format!("{} → {}", part.name, part.states.get(taken.to)),
        };
        first_few(
            step.moves.iter().sorted_by_key(|it| it.from == it.to).map(change),
            MAX_MOVES_WIDTH,
        )
    }
}

/// `items` until they take `width` characters, and the number of the rest.
fn first_few(mut items: impl Iterator<Item = String>, width: usize) -> String {
    let (mut named, mut used) = (Vec::new(), 0);
    while used < width
        && let Some(item) = items.next()
    {
        used += item.chars().count();
        named.push(item);
    }
    match items.count() {
        0 => named.join(", "),
        more => format!("{}, {more} more", named.join(", ")),
    }
}
