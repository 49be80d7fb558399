//! Dovetailing: strategies for one question take turns, which triple in length every round.
//!
//! Nobody can tell beforehand which strategy will end first. This way the others cost only a fixed
//! multiple of it, even if each has to start afresh at every turn (Levin, "Universal sequential
//! search problems", 1973). Turns are counted in steps, so the winner is the same on every run.

use crate::Exhausted;

/// What a strategy may spend before the next one goes on.
#[derive(Clone, Copy, Debug)]
pub struct Turn {
    /// The length of a turn in this round. A strategy may take a fixed share or multiple of it.
    pub steps: u64,
    /// Whether all the others have given up, so that there is no need to pause.
    pub is_alone: bool,
}

/// How a turn ends.
#[derive(Debug, PartialEq, Eq)]
pub enum Progress<T> {
    /// With the answer.
    Answered(T),
    /// The strategy wants another turn.
    Paused,
    /// More steps would not help it.
    GaveUp,
}

impl<T> From<Option<T>> for Progress<T> {
    fn from(answer: Option<T>) -> Self {
        answer.map_or(Self::Paused, Self::Answered)
    }
}

/// The strategies that have not given up, and whose turn it is.
pub struct Portfolio<S> {
    waiting: Vec<S>,
    next: usize,
    steps: u64,
    has_lacked_memory: bool,
}

impl<S> Portfolio<S> {
    /// The turns of its first round have `steps`.
    pub fn new(steps: u64, strategies: impl IntoIterator<Item = S>) -> Self {
        Self { waiting: Vec::from_iter(strategies), next: 0, steps, has_lacked_memory: false }
    }

    /// Calls `advance` on one strategy after the other, for up to `turns`, until one answers.
    ///
    /// A strategy that runs out of memory is dropped, since the others may do with what it gives
    /// back. That is the error only if all the others give up.
    pub fn run<T, E: From<Exhausted> + PartialEq>(
        &mut self,
        turns: usize,
        mut advance: impl FnMut(&mut S, Turn) -> Result<Progress<T>, E>,
    ) -> Result<Option<T>, E> {
        let Self { waiting, next, steps, has_lacked_memory } = self;
        for _ in 0..turns {
            if waiting.is_empty() {
                return if *has_lacked_memory { Err(Exhausted::Memory.into()) } else { Ok(None) };
            } else if *next == waiting.len() {
                (*next, *steps) = (0, steps.saturating_mul(3));
            }
            let turn = Turn { steps: *steps, is_alone: waiting.len() == 1 };
            match advance(&mut waiting[*next], turn) {
                Ok(Progress::Answered(answer)) => return Ok(Some(answer)),
                Ok(Progress::Paused) => *next += 1,
                Ok(Progress::GaveUp) => drop(waiting.remove(*next)),
                Err(error) if error == Exhausted::Memory.into() => {
                    waiting.remove(*next);
                    *has_lacked_memory = true;
                }
                Err(error) => return Err(error),
            }
        }
        Ok(None)
    }
}

/// Runs a [`Portfolio`] to its end. It is `None` if all give up.
pub fn portfolio<S, T, E: From<Exhausted> + PartialEq>(
    steps: u64,
    strategies: impl IntoIterator<Item = S>,
    advance: impl FnMut(&mut S, Turn) -> Result<Progress<T>, E>,
) -> Result<Option<T>, E> {
    Portfolio::new(steps, strategies).run(usize::MAX, advance)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn turns_triple_until_a_strategy_answers() {
        let mut turns = Vec::new();
        let answer = portfolio(10, ['a', 'b', 'c'], |&mut name, Turn { steps, is_alone }| {
            turns.push((name, steps, is_alone));
            match (name, steps) {
                ('a', _) => Err(Exhausted::Memory),
                ('b', 30) => Ok(Progress::GaveUp),
                _ => Ok((steps == 90).then_some(name).into()),
            }
        });
        assert_eq!(answer, Ok(Some('c')));
        let shared = [('a', 10), ('b', 10), ('c', 10), ('b', 30)].map(|t| (t.0, t.1, false));
        assert_eq!(turns, [&shared[..], &[('c', 30, true), ('c', 90, true)]].concat());
    }

    #[test]
    fn without_an_answer_a_lack_of_memory_is_remembered() {
        let run = |errors: [Option<Exhausted>; 2]| {
            portfolio(1, errors, |error, _| error.map_or(Ok(Progress::<()>::GaveUp), Err))
        };
        assert_eq!(run([None, None]), Ok(None));
        assert_eq!(run([Some(Exhausted::Memory), None]), Err(Exhausted::Memory));
        assert_eq!(run([Some(Exhausted::Memory), Some(Exhausted::Time)]), Err(Exhausted::Time));
    }
}
