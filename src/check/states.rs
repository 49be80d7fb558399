//! What the names of a body's states give away before its loops are run. States are declared by
//! use, so a misspelt one is a new state, and a model with one tends to hold for no good reason.

use std::borrow::Cow;

use indexmap::IndexMap;
use rustc_hash::FxBuildHasher;

use crate::diagnostic::{Diagnostic, nearest};
use crate::syntax::ast::*;
use crate::syntax::quote;

/// The most unknown states that are reported for one body.
const REPORTED: usize = 5;

/// Bodies with more names than this are generated, and are not searched for misspellings.
const HANDWRITTEN: usize = 300;

/// A state or a family of states.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum StateName {
    Word(Symbol),
    Number(i64),
}

impl StateName {
    pub fn of(ast: &Ast, state: ExprId) -> Option<Self> {
        match ast[state] {
            Expr::Reference(reference) if ast.source(state).starts_with('"') => {
                Some(Self::word(ast, reference.name))
            }
            Expr::Reference(reference) => Some(Self::Word(reference.name)),
            Expr::Integer(number) => Some(Self::Number(number)),
            _ => None,
        }
    }

    /// `"1"` and `1` are one state.
    pub fn word(ast: &Ast, word: Symbol) -> Self {
        let number = ast[word].parse().ok().filter(|number: &i64| number.to_string() == ast[word]);
        number.map_or(Self::Word(word), Self::Number)
    }

    pub fn text(self, ast: &Ast) -> Cow<'_, str> {
        match self {
            Self::Word(word) => ast[word].into(),
            Self::Number(number) => number.to_string().into(),
        }
    }
}

/// How one name is used.
pub(super) struct Usage {
    /// Its first mention in `initial` or on a transition.
    pub first: ExprId,
    mentions: u32,
    is_entered: bool,
    is_left: bool,
}

/// The names in one body.
#[derive(Default)]
pub(super) struct Census {
    pub states: IndexMap<StateName, Usage, FxBuildHasher>,
    pub labels: Vec<Word>,
    /// The states in `final` and `label`.
    listed: Vec<ExprId>,
    has_initial: bool,
    has_error: bool,
}

impl Census {
    pub fn of(ast: &Ast, block: &Block) -> Self {
        let mut census = Self::default();
        walk(block, &mut |item| match item {
            Item::Initial(states) => {
                census.has_initial = true;
                ast.list(*states).iter().for_each(|&state| census.count(ast, state, true, false));
            }
            Item::Chain(chain) => {
                let chain = ast.list(*chain);
                for (at, &state) in chain.iter().enumerate().step_by(2) {
                    census.count(ast, state, at > 0, at + 1 < chain.len());
                }
            }
            Item::Final(states) => census.listed.extend(ast.list(*states)),
            Item::Label(name, states) => {
                census.labels.push(**name);
                census.listed.extend(ast.list(*states));
            }
            Item::Error => census.has_error = true,
            Item::For(..) | Item::If(_) => {}
        });
        census
    }

    #[inline]
    fn count(&mut self, ast: &Ast, state: ExprId, is_entered: bool, is_left: bool) {
        let Some(name) = StateName::of(ast, state) else { return self.has_error = true };
        let new = Usage { first: state, mentions: 0, is_entered, is_left };
        let usage = self.states.entry(name).or_insert(new);
        usage.mentions += 1;
        usage.is_entered |= is_entered;
        usage.is_left |= is_left;
    }

    /// Adds the offer to rename `state` to the nearest of the names that `fits`.
    fn suggest(
        &self,
        ast: &Ast,
        diagnostic: Diagnostic,
        state: ExprId,
        fits: impl Fn(&Usage) -> bool,
    ) -> Diagnostic {
        let Some(StateName::Word(word)) = StateName::of(ast, state) else { return diagnostic };
        let others = self.states.iter().filter_map(|(name, usage)| match *name {
            StateName::Word(other) if fits(usage) => Some(&ast[other]),
            _ => None,
        });
        match nearest(&ast[word], others.filter(|other| !are_siblings(other, &ast[word]))) {
            Some(near) => diagnostic.with_fix(
                format!("did you mean `{}`?", quote(near)),
                ast.name_span(state),
                quote(near),
            ),
            None => diagnostic,
        }
    }
}

/// Whether two names differ as `q1` and `q2` or `after_a` and `after_b` do, on purpose.
fn are_siblings(first: &str, second: &str) -> bool {
    fn stem(name: &str) -> String {
        let name = name
            .rsplit_once('_')
            .filter(|(_, tail)| tail.len() <= 1)
            .map_or(name, |(stem, _)| stem);
        let name = name.trim_end_matches(|last: char| {
            last.is_uppercase() && name.starts_with(char::is_lowercase)
        });
        name.replace(|digit: char| digit.is_ascii_digit(), "")
    }
    stem(first) == stem(second)
}

/// The errors and warnings about the states of the machine called `name`.
pub(super) fn review(ast: &Ast, name: Word, block: &Block) -> Vec<Diagnostic> {
    let (mut census, machine) = (Census::of(ast, block), &ast[name.symbol]);
    if census.has_error {
        return Vec::new();
    }
    let mut found = Vec::new();
    if !census.has_initial {
        let error =
            Diagnostic::error("E0219", name.span, format!("`{machine}` has no initial state"));
        let first = census.states.values().next().map_or("start", |usage| ast.source(usage.first));
        found.push(error.with_help(format!("add a line such as `initial {first}`")));
    }
    for label in &census.labels {
        if let Some(usage) = census.states.get(&StateName::word(ast, label.symbol)) {
            let message = format!("`{}` is both a label and a state", &ast[label.symbol]);
            found.push(
                Diagnostic::error("E0203", label.span, message)
                    .with_related(ast.span(usage.first), "the state"),
            );
        }
    }
    for state in std::mem::take(&mut census.listed) {
        let Some(name) = StateName::of(ast, state) else { continue };
        if let Some(usage) = census.states.get_mut(&name) {
            usage.mentions += 1;
        } else if found.len() < REPORTED {
            let message = format!("`{machine}` has no state `{}`", name.text(ast));
            let error = Diagnostic::error("E0220", ast.name_span(state), message)
                .with_help("a state exists once it is initial or on a transition");
            found.push(census.suggest(ast, error, state, |_| true));
        }
    }
    if found.is_empty() {
        found.extend(never_entered(ast, &census).or_else(|| misspelt_target(ast, &census)));
    }
    found
}

fn never_entered(ast: &Ast, census: &Census) -> Option<Diagnostic> {
    let mut orphans = census.states.iter().filter(|(_, usage)| !usage.is_entered);
    let (name, usage) = orphans.next()?;
    let others = match orphans.count() {
        0 => String::new(),
        1 => ", nor to one other".to_owned(),
        more => format!(", nor to {more} others"),
    };
    let message = format!("nothing leads to the state `{}`{others}", name.text(ast));
    let warning = Diagnostic::warning("W0201", ast.name_span(usage.first), message)
        .with_label("its transitions can never happen");
    Some(census.suggest(ast, warning, usage.first, |other| other.is_entered))
}

/// A dead end that is named once, one slip of the finger away from a state that goes on.
fn misspelt_target(ast: &Ast, census: &Census) -> Option<Diagnostic> {
    let words = || {
        census.states.iter().filter_map(|(name, usage)| match *name {
            StateName::Word(word) if ast[word].len() >= 4 => Some((&ast[word], usage)),
            _ => None,
        })
    };
    let is_suspect =
        |usage: &Usage| usage.mentions == 1 && !usage.is_left && census.states.len() <= HANDWRITTEN;
    words().filter(|(_, usage)| is_suspect(usage)).find_map(|(name, usage)| {
        // A changed letter makes other words too, such as `send` and `sent`.
        let is_slip = |other: &str| {
            let swaps_a_letter =
                strsim::hamming(name, other) == Ok(1) && !name.eq_ignore_ascii_case(other);
            let is_inflected =
                name.strip_prefix(other).is_some_and(|ending| matches!(ending, "d" | "s"));
            strsim::osa_distance(name, other) == 1
                && !swaps_a_letter
                && !is_inflected
                && !are_siblings(name, other)
        };
        let (near, _) = words().find(|(other, usage)| usage.is_left && is_slip(other))?;
        let (span, message) =
            (ast.name_span(usage.first), format!("the state `{name}` is named only here"));
        let warning =
            Diagnostic::warning("W0202", span, message).with_label("every run stops here");
        Some(warning.with_fix(format!("did you mean `{}`?", quote(near)), span, quote(near)))
    })
}
