//! Candidate invariants for Houdini, from templates over a loop's variables and constants.
//!
//! A candidate may well be false: `induction.rs` keeps only those that it proves.

use itertools::{Itertools, iproduct};

use super::arrays::{Claim, Segment};
use super::settings::Templates;
use super::shape::Counter;
use crate::logic::{Operator, Sort};
use crate::program::model::{ExprId, Operation, Program, StatementId};

/// The most cells and constants from which the richer guesses are combined.
const MAX_INGREDIENTS: usize = 8;

/// A quantity of one run.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Quantity {
    Atom(Atom),
    Combined(Operator, Atom, Atom),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Atom {
    Cell(usize),
    /// A cell as it was before the loop.
    Entry(usize),
    Constant(Sort, u64),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Candidate {
    /// The runs agree on the guard, and so leave the loop together. Without this, only what holds
    /// of each run alone is kept, and the runs may be in different rounds.
    Lockstep,
    /// The runs agree on a quantity.
    Agree(Quantity),
    /// In each run a quantity is what it was before the loop.
    Keep(Quantity),
    /// In each run the first is at most the second.
    AtMost(Atom, Atom),
    /// The runs agree on a cell if this condition has this value in both.
    AgreeIf(ExprId, bool, usize),
    /// A cell is in each run the negative of what it is in the other.
    Opposed(usize),
    /// Each of two cells is in each run what the other is in the other.
    Crossed(usize, usize),
    Segment(Segment),
    /// The one at this place in [`Program::hints`]. If it relates the runs and they are not in
    /// lockstep, it holds while one that has left the loop waits for the other.
    Hint {
        index: usize,
        is_relational: bool,
    },
}

impl Candidate {
    /// Whether it is one of the few on which most proofs rest, and so worth a long query.
    pub fn is_central(self) -> bool {
        matches!(
            self,
            Self::Lockstep | Self::Agree(Quantity::Atom(_)) | Self::Segment(_) | Self::Hint { .. }
        )
    }

    pub fn is_relational(self) -> bool {
        matches!(
            self,
            Self::Lockstep
                | Self::Agree(_)
                | Self::AgreeIf(..)
                | Self::Opposed(_)
                | Self::Crossed(..)
                | Self::Segment(Segment { claim: Claim::Agreed, .. })
                | Self::Hint { is_relational: true, .. }
        )
    }
}

/// The guesses for the loop `id`, which writes `cells`.
pub fn guess(
    program: &Program,
    id: StatementId,
    cells: &[usize],
    templates: Templates,
) -> Vec<Candidate> {
    let mut guesses = vec![Candidate::Lockstep];
    guesses.extend(program.hints_of(id).map(|index| {
        let is_relational = program.is_relational(program.hints[index].relation);
        Candidate::Hint { index, is_relational }
    }));
    guesses.extend(plain(cells));
    let short = ingredients(program, cells);
    if templates >= Templates::Equations {
        guess_equations(program, &short, &mut guesses);
    }
    if templates == Templates::All {
        guess_bounds(program, id, &short, &mut guesses);
        guesses.extend(symmetries(program, &short));
        let guards = program.extent(id).all().filter_map(|it| program[it].action.guard());
        let conditions = iproduct!(guards.take(MAX_INGREDIENTS / 2), [true, false], &short);
        guesses
            .extend(conditions.map(|(test, truth, &cell)| Candidate::AgreeIf(test, truth, cell)));
    }
    guesses
}

/// The guesses for the rounds that two runs make together, which write `cells`.
pub fn guess_joint(program: &Program, cells: &[usize], counter: Option<Counter>) -> Vec<Candidate> {
    let (mut guesses, short) = (vec![Candidate::Lockstep], ingredients(program, cells));
    guesses.extend(plain(cells).chain(symmetries(program, &short)));
    guess_equations(program, &short, &mut guesses);
    if let Some(Counter { cell, .. }) = counter {
        let (now, start, own) = (Atom::Cell(cell), Atom::Entry(cell), sort(program, cell));
        let low_bits = Quantity::Combined(Operator::And, now, Atom::Constant(own, 3 & own.mask()));
        guesses.extend([
            Candidate::AtMost(start, now),
            Candidate::AtMost(now, start),
            Candidate::Keep(low_bits),
        ]);
    }
    guesses
}

fn plain(cells: &[usize]) -> impl Iterator<Item = Candidate> {
    let cells = cells.iter().map(|&cell| Quantity::Atom(Atom::Cell(cell)));
    cells.flat_map(|cell| [Candidate::Agree(cell), Candidate::Keep(cell)])
}

fn ingredients(program: &Program, cells: &[usize]) -> Vec<usize> {
    let is_short = |&cell: &usize| program.owner(cell).cells.len() <= MAX_INGREDIENTS / 2;
    cells.iter().copied().filter(is_short).take(MAX_INGREDIENTS).collect()
}

/// The guesses for runs that mirror each other, as when one has its arguments swapped.
fn symmetries(program: &Program, cells: &[usize]) -> Vec<Candidate> {
    let cells = cells.iter().copied();
    let pairs =
        cells.clone().array_combinations().filter(|&[a, b]| sort(program, a) == sort(program, b));
    let opposed = cells.filter(|&cell| sort(program, cell).signed).map(Candidate::Opposed);
    opposed.chain(pairs.map(|[a, b]| Candidate::Crossed(a, b))).collect()
}

fn sort(program: &Program, cell: usize) -> Sort {
    program.owner(cell).element.sort()
}

fn guess_equations(program: &Program, cells: &[usize], guesses: &mut Vec<Candidate>) {
    use Operator::{Add, And, Subtract, Xor};
    for (position, &cell) in cells.iter().enumerate() {
        let (own, now) = (sort(program, cell), Atom::Cell(cell));
        let moves =
            [Subtract, Xor].map(|operator| Quantity::Combined(operator, now, Atom::Entry(cell)));
        guesses.extend(moves.map(Candidate::Agree));
        guesses.push(Candidate::Keep(Quantity::Combined(And, now, Atom::Constant(own, 1))));
        let others = cells[..position].iter().filter(|&&other| sort(program, other) == own);
        for (&other, operator) in iproduct!(others, [Subtract, Add, Xor]) {
            let pair = Quantity::Combined(operator, now, Atom::Cell(other));
            guesses.extend([Candidate::Agree(pair), Candidate::Keep(pair)]);
        }
    }
}

/// The expressions in the loop `id`, those of its guard first.
fn parts(program: &Program, id: StatementId) -> impl Iterator<Item = ExprId> {
    let roots = program.extent(id).all().flat_map(|id| program[id].action.expressions());
    roots.flat_map(|root| program.parts(root)).unique_by(|&part| program[part].class)
}

fn guess_bounds(program: &Program, id: StatementId, cells: &[usize], guesses: &mut Vec<Candidate>) {
    let atom = |part: ExprId| match program[part].operation {
        Operation::Constant(word) => {
            Some((program[part].sort, Atom::Constant(program[part].sort, word)))
        }
        Operation::Read(_, cell) => Some((program[part].sort, Atom::Cell(cell as usize))),
        _ => None,
    };
    let atoms = parts(program, id).filter_map(atom).take(MAX_INGREDIENTS).collect_vec();
    for &cell in cells {
        let now = Atom::Cell(cell);
        let limits = atoms
            .iter()
            .filter(|&&(own, atom)| own == sort(program, cell) && own.width > 1 && atom != now);
        for limit in limits.map(|limit| limit.1).chain([Atom::Entry(cell)]) {
            guesses.extend([Candidate::AtMost(now, limit), Candidate::AtMost(limit, now)]);
        }
    }
}
