//! How people write things in other notations, and how they are written here.

use super::Lexeme;
use super::Token::{self, *};

/// The tokens round a syntax error, as the lexer gives them.
pub(super) struct Around<'a> {
    /// The earlier tokens of the line.
    pub line: &'a [Lexeme],
    /// Those of them that follow the last `;` or `{`.
    pub item: &'a [Lexeme],
    pub found: Token,
    pub next: Token,
}

impl Around<'_> {
    /// What to write instead, if the error comes from a known habit. `expects` says whether a
    /// terminal could have stood there.
    pub fn habit(&self, expects: impl Fn(&str) -> bool) -> Option<&'static str> {
        let tokens = |lexemes: &[Lexeme]| lexemes.iter().map(|one| one.token).collect::<Vec<_>>();
        let (line, item) = (tokens(self.line), tokens(self.item));
        Some(match (&line[..], &item[..], self.found) {
            ([Automaton | Transducer, .., Equals, LeftBrace], _, Initial) => {
                "states and transitions follow the name with no `=`: `automaton G { ... }`"
            }
            (_, [], States) if expects("initial") && self.next != ArrowTail => {
                "states need no declaration: each exists once it is initial or on a transition"
            }
            (_, [Initial | Final], Colon | Equals | LeftBrace) => {
                "the states follow at once, as in `initial a, b`"
            }
            (_, [Label, ..], _) if expects(":") => "a label is written `label name: a, b`",
            (_, [Name], Name | Integer | Colon | Equals) if expects("-[") => {
                "to name a set of states, write `label name: a, b`"
            }
            (_, [For, ..], LeftParen | Equals | Less | Colon) => {
                "a loop is written `for i in 0..N - 1 { ... }`; its range includes both ends"
            }
            (_, [.., ArrowTail], RightBracket) => "a move with no event is written `-[eps]->`",
            (_, [.., ArrowTail, _], Comma) => "for any of several events, write `-[a | b]->`",
            (_, [.., ArrowHead, _], Comma) => {
                "each transition has a line of its own, or ends in `;`"
            }
            (_, [.., ArrowHead, _], Plus | Minus) => {
                "a state that is computed takes an index, as in `s[i + 1]`"
            }
            (_, [.., Name | Eps], Slash | ArrowHead) if matches!(self.next, Name | Eps) => {
                "an input and its output are written `a:b`"
            }
            ([.., Opaque, LeftBrace], _, Integer) => {
                "states are named after their automaton, as in `G.{1, 2}`"
            }
            ([Opaque, ..] | [Property, _, Equals, Opaque, ..], _, Under | End)
                if expects("in") || expects("under") =>
            {
                "opacity is written `opaque Secret in System under Observer`"
            }
            ([Property, Name], _, _) if expects("=") => {
                "write `property name = ...`, or let the property stand alone with no name"
            }
            ([Import, _, Dot], _, Star) => "import each module by name, as `import std.opacity`",
            ([.., Name, LeftParen], _, Integer) if expects("eps") => {
                "numbers go in square brackets, as in `f[2]` or `k_step_opaque[2](G, S, V)`"
            }
            ([.., Name | RightParen, LeftBrace], _, Integer)
                if expects("eps") && line[0] != Alphabet =>
            {
                "for a number of repetitions, write `repeat[low, high](X)`"
            }
            ([.., Integer], _, Dot) if self.next == Integer => "all numbers are integers",
            (_, _, Dot) if expects("any") => "any one event is `any`, and any trace is `any*`",
            (_, _, LeftBracket) if expects("eps") => {
                "group with `( )`; one of several events is `{ a, b }`"
            }
            (_, _, Implies) if expects("or") => "for an implication, write `not P or Q`",
            _ => return None,
        })
    }
}
