//! Finds the automata whose final states drop runs from a language, and puts those runs back.

use rustc_hash::{FxHashMap, FxHashSet};

use super::*;

/// What an operand is to the language that it stands in.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Role {
    /// The language is cut from it, or is the image or the minimal automaton of that.
    Subject,
    /// More traces in it can only add to the language.
    Adding,
    /// More traces in it can only take from the language.
    Removing,
}

impl Ir {
    /// The automata that give `language` traces, have a state which is not final, and are used as
    /// they are: nobody has said whether the runs that end there count. Subjects come first.
    pub fn marked_in(&self, language: LanguageId) -> Vec<(SystemId, Role)> {
        let (mut marked, mut seen) = (Vec::new(), FxHashSet::default());
        let mut pending = vec![(Node::from(language), Role::Subject)];
        while let Some(next @ (node, role)) = pending.pop() {
            if !seen.insert(next) {
                continue;
            }
            if let Node::Language(id) = node
                && let Language::Runs(system, Runs::Accepted) = self[id]
                && role != Role::Removing
                && self.has_marking(system)
            {
                marked.push((system, role));
            }
            let operands = self.material(node).into_iter().rev();
            pending.extend(operands.map(|operand| (operand, self.role(node, role, operand))));
        }
        marked.sort_by_key(|it| it.1 != Role::Subject);
        let mut listed = FxHashSet::default();
        marked.retain(|it| listed.insert(it.0));
        marked
    }

    fn has_marking(&self, system: SystemId) -> bool {
        let is_marked = |part| matches!(self[part], System::Part(_)) && !self.is_all_final(part);
        !self.is_all_final(system) && self.parts(system).into_iter().any(is_marked)
    }

    /// The operands of `node` in which a marking may drop runs.
    fn material(&self, node: Node) -> Operands {
        match node {
            _ if !self.shape(node).has_system => Operands::new(),
            Node::Language(id) => match self[id] {
                // A transducer that is applied to a system is an observer, and no part of it.
                Language::Image(source, _) if self.shape(source).has_system => {
                    smallvec::smallvec![source.into()]
                }
                Language::Runs(system, runs)
                    if runs == Runs::Accepted || self.is_prefix_closed(id) =>
                {
                    smallvec::smallvec![system.into()]
                }
                // Whoever selects runs by their states, or asks for prefixes, has said which count.
                Language::Runs(..) | Language::Prefixes(_) => Operands::new(),
                _ => self.operands(node),
            },
            Node::Predicate(_) => Operands::new(),
            Node::Transducer(_) | Node::System(_) => self.operands(node),
        }
    }

    /// The role of `operand` of `node`, whose own role is `outer`.
    fn role(&self, node: Node, outer: Role, operand: Node) -> Role {
        let [same, opposite] = match outer {
            Role::Removing => [Role::Removing, Role::Adding],
            _ => [Role::Adding, Role::Removing],
        };
        let Node::Language(id) = node else {
            return if matches!(node, Node::System(_)) { outer } else { same };
        };
        match self[id] {
            Language::Difference(kept, _) if operand != kept.into() => opposite,
            Language::Difference(..) | Language::Runs(_, Runs::Accepted) => outer,
            Language::Image(source, _) if operand == source.into() => outer,
            Language::Intersection(ref all) if operand == all[self.subject(all)].into() => outer,
            _ => same,
        }
    }
}

/// Rewrites languages so that some automata stand for all their runs.
#[derive(Debug)]
pub struct Unmarking<'a> {
    ir: &'a mut Ir,
    automata: FxHashSet<SystemId>,
    languages: FxHashMap<LanguageId, LanguageId>,
    transducers: FxHashMap<TransducerId, TransducerId>,
}

impl<'a> Unmarking<'a> {
    /// The rewriting for `automata`.
    pub fn new(ir: &'a mut Ir, automata: &[SystemId]) -> Self {
        let automata = automata.iter().copied().collect();
        Self { ir, automata, languages: FxHashMap::default(), transducers: FxHashMap::default() }
    }

    /// `language`, rewritten wherever [`Ir::marked_in`] looks.
    pub fn language(&mut self, language: LanguageId) -> LanguageId {
        if let Some(&known) = self.languages.get(&language) {
            return known;
        }
        let (mut node, material) = (self.ir[language].clone(), self.ir.material(language.into()));
        let mut rewrite = |one: &mut LanguageId| *one = self.language(*one);
        let mut is_unmarked = false;
        match &mut node {
            _ if material.is_empty() => return language,
            Language::Letters(_) | Language::Prefixes(_) => {}
            Language::Regular(regular) => regular.operands_mut().iter_mut().for_each(rewrite),
            Language::Intersection(all) => all.iter_mut().for_each(rewrite),
            Language::Difference(kept, removed) => [kept, removed].into_iter().for_each(rewrite),
            Language::Image(_, by) if material.contains(&(*by).into()) => {
                *by = self.transducer(*by);
            }
            Language::Image(source, _) => rewrite(source),
            Language::Domain(of) => *of = self.transducer(*of),
            Language::Runs(system, runs) => {
                is_unmarked = *runs == Runs::Accepted && self.automata.contains(system);
                *system = self.system(*system);
            }
        }
        let rewritten = match node {
            Language::Runs(system, _) if is_unmarked => self.ir.generated(system),
            _ => self.ir.language(node),
        };
        self.languages.insert(language, rewritten);
        rewritten
    }

    fn transducer(&mut self, transducer: TransducerId) -> TransducerId {
        if let Some(&known) = self.transducers.get(&transducer) {
            return known;
        }
        let mut node = self.ir[transducer].clone();
        let mut rewrite = |one: &mut TransducerId| *one = self.transducer(*one);
        match &mut node {
            Transducer::Identity(one) => *one = self.language(*one),
            Transducer::Cross(input, output) => {
                (*input, *output) = (self.language(*input), self.language(*output));
            }
            Transducer::Regular(regular) => regular.operands_mut().iter_mut().for_each(rewrite),
            Transducer::Compose(all) => all.iter_mut().for_each(rewrite),
            Transducer::Inverse(one) => rewrite(one),
            Transducer::Graph(graph) => {
                graph.transitions.iter_mut().for_each(|it| rewrite(&mut it.1));
            }
        }
        let rewritten = self.ir.transducer(node);
        self.transducers.insert(transducer, rewritten);
        rewritten
    }

    /// `system`, with the languages of its minimised parts rewritten.
    pub fn system(&mut self, system: SystemId) -> SystemId {
        let mut node = self.ir[system].clone();
        match &mut node {
            System::Part(_) => return system,
            System::Minimized(language, _) => *language = self.language(*language),
            System::Parallel(all) | System::Interleave(all) => {
                all.iter_mut().for_each(|one| *one = self.system(*one));
            }
            System::Widened(one, _) | System::Starting(one, _) => *one = self.system(*one),
        }
        self.ir.system(node)
    }
}
