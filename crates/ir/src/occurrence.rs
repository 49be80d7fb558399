//! What occurs in a language, as far as its expression tells.

use ifpc_nfa::EventSet;
use rustc_hash::FxHashSet;

use super::*;

impl Ir {
    /// Whether `piece` is `language`, or an operand of it at any depth.
    pub fn is_built_from(&self, language: LanguageId, piece: LanguageId) -> bool {
        let (mut pending, mut seen) = (vec![Node::from(language)], FxHashSet::default());
        while let Some(node) = pending.pop() {
            if seen.insert(node) {
                pending.extend(self.operands(node));
            }
        }
        seen.contains(&piece.into())
    }

    /// False only if no trace of `language` has one of `events`. It builds no automaton.
    pub fn may_have(&self, language: LanguageId, events: &EventSet) -> bool {
        // Beside a transducer stands whether its output is meant, or else its input.
        let (mut pending, mut seen) = (vec![(Node::from(language), true)], FxHashSet::default());
        while let Some(next @ (node, is_output)) = pending.pop() {
            if !seen.insert(next) {
                continue;
            }
            let source = match node {
                Node::Language(id) => match self[id] {
                    Language::Letters(ref own) if !own.is_disjoint(events) => return true,
                    Language::Runs(_, Runs::Traced(_, marker) | Runs::Moments(_, marker))
                        if events.contains(marker) =>
                    {
                        return true;
                    }
                    Language::Image(_, transducer) => Some((transducer.into(), true)),
                    Language::Domain(transducer) => Some((transducer.into(), false)),
                    _ => self.uncut(id).map(|whole| (whole.into(), true)),
                },
                Node::Transducer(id) => match self[id] {
                    Transducer::Cross(input, output) => {
                        Some((if is_output { output } else { input }.into(), true))
                    }
                    Transducer::Compose(ref all) => {
                        Some((all[if is_output { all.len() - 1 } else { 0 }].into(), is_output))
                    }
                    Transducer::Inverse(inner) => Some((inner.into(), !is_output)),
                    _ => None,
                },
                Node::System(id) if !self.alphabet(id).is_disjoint(events) => return true,
                Node::System(_) | Node::Predicate(_) => continue,
            };
            match source {
                Some(source) => pending.push(source),
                None => pending.extend(self.operands(node).into_iter().map(|it| (it, is_output))),
            }
        }
        false
    }
}

#[test]
fn only_the_side_of_a_transducer_that_is_meant_counts() {
    use ifpc_nfa::Event;

    let ir = &mut Ir::default();
    let [a, b, c] = [0, 1, 2].map(|event| ir.word(&[Event(event)]));
    let stages = [(a, b), (b, c)].map(|it| ir.transducer(Transducer::Cross(it.0, it.1)));
    let both = ir.transducer(Transducer::Compose(stages.into()));
    let inverse = ir.transducer(Transducer::Inverse(both));
    let cases = [
        (ir.image(a, both), 2),
        (ir.domain(both), 0),
        (ir.image(c, inverse), 0),
        (ir.domain(inverse), 2),
        (ir.language(Language::Difference(b, a)), 1),
    ];
    for (language, own) in cases {
        let found = (0..3).filter(|&event| ir.may_have(language, &EventSet::single(Event(event))));
        assert_eq!(Vec::from_iter(found), [own]);
    }
}
