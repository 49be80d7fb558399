//! The bodies of automata and transducers.

use super::lookup::Lookup;
use super::resolve::Resolver;
use super::types::cite;
use super::{Meaning, Type, states};
use crate::diagnostic::Diagnostic;
use crate::syntax::ast::*;

impl Resolver<'_> {
    pub fn machine(&mut self, declaration: &Declaration, block: &Block) {
        let errors = self.out.diagnostics.len();
        self.block(block, declaration.kind);
        if self.out.diagnostics.len() == errors && self.has_room() {
            for diagnostic in states::review(self.ast, declaration.name, block) {
                self.report(diagnostic);
            }
        }
    }

    fn block(&mut self, block: &Block, kind: Kind) {
        for item in block {
            match item {
                Item::Initial(states) | Item::Final(states) | Item::Label(_, states) => {
                    self.states(*states)
                }
                Item::Chain(chain) => {
                    for (at, &link) in self.ast.list(*chain).iter().enumerate() {
                        match (at % 2, kind) {
                            (0, _) => self.state(link),
                            (_, Kind::Automaton) => self.label(link),
                            _ => drop(self.expect(link, Type::Transducer)),
                        }
                    }
                }
                Item::For(generator, body) => {
                    self.generate(*generator, body.1, |this| this.block(&body.0, kind))
                }
                Item::If(branches) => {
                    for (condition, block) in branches {
                        condition.map(|condition| self.expect(condition, Type::Scalar));
                        self.block(block, kind);
                    }
                }
                Item::Error => {}
            }
        }
    }

    fn label(&mut self, label: ExprId) {
        self.in_label = true;
        let found = self.expr(label);
        self.in_label = false;
        if found.fits(Type::Step) {
            return;
        }
        let help = match found {
            Type::Transducer => "a label with `:` belongs in a `transducer`",
            Type::Language | Type::Automaton => {
                "give each step a transition: `1 -[a]-> 2 -[b]-> 3`"
            }
            _ => return drop(self.mismatch(label, found, Type::Alphabet)),
        };
        let (span, text) = (self.ast.span(label), cite(self.ast.source(label)));
        let message = format!(
            "{text} is {}, but an automaton's transition takes one step",
            found.described()
        );
        let error = Diagnostic::error("E0214", span, message)
            .with_label("not an alphabet, `eps` or their union");
        self.report(error.with_help(help));
    }

    pub fn states(&mut self, states: List) {
        self.ast.list(states).iter().for_each(|&state| self.state(state));
    }

    /// The name of a state, in a body or after a dot.
    #[inline]
    pub fn state(&mut self, state: ExprId) {
        let Expr::Reference(Reference { name, indices, arguments }) = self.ast[state] else {
            return;
        };
        self.selectors(indices, true);
        let (span, text) = (self.ast.span(state), &self.ast[name]);
        if arguments.is_some() {
            let message = "a state takes its indices in square brackets";
            self.report(Diagnostic::error("E0218", span, message));
        } else if indices.is_none() {
            let what = match self.lookup(name) {
                Lookup::Found(Meaning::Variable(_)) => "variable",
                Lookup::Found(Meaning::Definition(id))
                    if self.checked.is_plain_constant(id)
                        && self.checked.own(self.module, text).is_some() =>
                {
                    "constant"
                }
                _ => return,
            };
            let message = format!("the {what} `{text}` cannot be the name of a state");
            let help = format!("for one state for each of its values, write `s[{text}]`");
            self.report(Diagnostic::error("E0218", span, message).with_fix(
                help,
                span,
                format!("s[{text}]"),
            ));
        }
    }
}
