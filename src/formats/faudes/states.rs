//! A generator's states. Each has an index and may have a name, and goes by either.

use super::name;
use crate::automata::StateId;
use crate::diagnostic::Diagnostic;
use crate::formats::Names;
use crate::formats::input::{Input, number, quote, without_leading_zeros};
use crate::formats::markup::Item;

/// A mention of a state.
#[derive(Clone, Copy)]
pub(super) enum Mention<'a> {
    Index(&'a str),
    Name(&'a str),
}

impl<'a> Mention<'a> {
    /// A bare number is an index; in quotes it is a name.
    #[inline]
    pub fn of(item: Item<'a>) -> Self {
        match item {
            Item::Bare(text) if number(text).is_some() => Mention::Index(text),
            _ => Mention::Name(item.text()),
        }
    }
}

pub(super) struct States<'a> {
    input: Input<'a>,
    /// The index of every state, in decimal.
    indices: Names,
    names: Names,
    /// The state that has each of `names`.
    named: Vec<StateId>,
    /// The total length of the ranges so far.
    covered: usize,
}

impl<'a> States<'a> {
    pub fn new(input: Input<'a>) -> Self {
        Self {
            input,
            indices: Names::default(),
            names: Names::default(),
            named: Vec::new(),
            covered: 0,
        }
    }

    pub fn is_empty(&self) -> bool {
        self.indices.is_empty()
    }

    /// Adds the state that `token` declares. Without an index it takes its position, from 1.
    pub fn add(
        &mut self,
        token: &str,
        index: Option<&str>,
        spelled: Option<&str>,
    ) -> Result<StateId, Diagnostic> {
        let state = self.indices.len();
        let index = match index {
            Some(index) if number(index).is_none() => {
                return Err(self.input.expected(index, "an index"));
            }
            Some(index) => self.indices.intern(without_leading_zeros(index)),
            None => self.indices.intern(&(state + 1).to_string()),
        };
        if let Some(spelled) = spelled {
            if spelled.is_empty() {
                return Err(self.input.expected(spelled, "a name"));
            }
            if self.names.intern(&name(spelled)) < self.named.len() {
                return Err(self.input.listed_twice(spelled, "state"));
            }
            self.named.push(StateId::new(state));
        }
        if index < state {
            let message = format!("two states have the index {}", self.indices.get(index));
            return Err(self.input.inconsistent(token, message));
        }
        Ok(StateId::new(state))
    }

    /// Adds the state that a word of `<States>` declares: `7`, `idle` or `idle#7`.
    pub fn declare(&mut self, mention: Mention) -> Result<StateId, Diagnostic> {
        match mention {
            Mention::Index(index) => self.add(index, Some(index), None),
            Mention::Name(token) => match token.rsplit_once('#') {
                Some((name, index)) if number(index).is_some() => {
                    self.add(token, Some(index), Some(name))
                }
                _ => self.add(token, None, Some(token)),
            },
        }
    }

    /// The states whose indices go from `first` to `last`, which are added if they `are_new`.
    pub fn range(
        &mut self,
        first: &str,
        last: &str,
        are_new: bool,
    ) -> Result<Vec<StateId>, Diagnostic> {
        let input = self.input;
        let bound = |text| number(text).ok_or_else(|| input.expected(text, "an index"));
        let range = bound(first)?..=bound(last)?;
        let length = range.end().saturating_sub(*range.start());
        // A state is in at most three ranges: of all states, the initial and the marked ones.
        self.covered = self.covered.saturating_add(length);
        input.check_state_count(last, length.max(self.covered / 3))?;
        let state = |index: usize| {
            input.spend(last)?;
            let index = index.to_string();
            match self.indices.find(&index) {
                _ if are_new => self.add(last, Some(&index), None),
                Some(state) => Ok(StateId::new(state)),
                None => Err(input.inconsistent(last, format!("there is no state {index}"))),
            }
        };
        range.map(state).collect()
    }

    /// See [`Names::prefetch`].
    pub fn prefetch(&self, mentions: impl Iterator<Item = Mention<'a>>) {
        self.names.prefetch(mentions.map(|(Mention::Index(token) | Mention::Name(token))| token));
    }

    #[inline]
    fn find(&self, mention: Mention) -> Option<StateId> {
        match mention {
            Mention::Index(index) => {
                self.indices.find(without_leading_zeros(index)).map(StateId::new)
            }
            // Where all states have names, a look at `named` would only be a cache miss.
            Mention::Name(token) if self.named.len() == self.indices.len() => {
                self.names.find(&name(token)).map(StateId::new)
            }
            Mention::Name(token) => self.names.find(&name(token)).map(|at| self.named[at]),
        }
    }

    /// The state that is mentioned, which is added if the states `are_inferred`.
    #[inline]
    pub fn resolve(&mut self, mention: Mention, are_inferred: bool) -> Result<StateId, Diagnostic> {
        let (Mention::Index(token) | Mention::Name(token)) = mention;
        let is_mixed = match mention {
            Mention::Index(_) => !self.named.is_empty(),
            Mention::Name(_) => self.named.len() < self.indices.len(),
        };
        if are_inferred && is_mixed {
            return Err(self
                .input
                .malformed(
                    token,
                    "without `<States>`, the states must all be names or all be indices",
                )
                .with_help("put the numbers in quotes to make names of them"));
        }
        match self.find(mention) {
            Some(state) => Ok(state),
            None if are_inferred => self.declare(mention),
            None => {
                Err(self.input.inconsistent(token, format!("there is no state {}", quote(token))))
            }
        }
    }

    /// What each state is called: its name, or else its index.
    pub fn into_names(self) -> Names {
        if self.named.is_empty() {
            return self.indices;
        } else if self.named.len() == self.indices.len() {
            return self.names;
        }
        let mut merged = Names::default();
        let mut names = self.named.iter().zip(self.names.iter()).peekable();
        for (state, mut index) in self.indices.iter().enumerate() {
            // Another state may be named like this one's index.
            while self.names.find(&index).is_some() {
                index = format!("#{index}").into();
            }
            merged.intern(
                &names.next_if(|name| name.0.index() == state).map_or(index, |name| name.1),
            );
        }
        merged
    }
}
