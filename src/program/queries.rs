//! What the analyses ask of a checked program, and the edges of its control-flow graph.

use itertools::Itertools;

use super::model::*;
use crate::logic::Operator;
use crate::source::Span;

/// The most characters of source text that a label quotes.
const MAX_EXCERPT: usize = 60;

/// The name under which the outputs stand among the results. No variable can have it.
pub const SEQUENCE: &str = "output sequence";

impl Program {
    pub(crate) fn body(&self) -> Block {
        Block { start: StatementId(0), end: StatementId::new(self.statements.len()) }
    }

    /// A statement with all that is inside it.
    pub(crate) fn extent(&self, id: StatementId) -> Block {
        Block { start: id, end: self[id].end }
    }

    /// What an `if` or a `while` runs when its guard has the value `truth`.
    pub(super) fn branch(&self, id: StatementId, truth: bool) -> Block {
        let end = self[id].end;
        let middle =
            if let Action::If { otherwise, .. } = self[id].action { otherwise } else { end };
        if truth {
            Block { start: id.following(), end: middle }
        } else {
            Block { start: middle, end }
        }
    }

    /// The outermost statements of `block`.
    pub(super) fn steps(&self, block: Block) -> impl Iterator<Item = StatementId> {
        let inside = move |id: StatementId| (id < block.end).then_some(id);
        std::iter::successors(inside(block.start), move |&id| inside(self[id].end))
    }

    /// The subexpressions of `root`, each after its operands.
    pub(super) fn parts(&self, root: ExprId) -> impl DoubleEndedIterator<Item = ExprId> + use<> {
        (self[root].first.0..root.0 + 1).map(ExprId)
    }

    /// The operands of the `and`s at the top of `guard`, from right to left.
    pub(super) fn conjuncts(&self, guard: ExprId) -> Vec<ExprId> {
        let (mut pending, mut conjuncts) = (vec![guard], Vec::new());
        while let Some(part) = pending.pop() {
            match self[part].operation {
                Operation::Binary(Operator::And, _, a, b) => pending.extend([a, b]),
                _ => conjuncts.push(part),
            }
        }
        conjuncts
    }

    pub(super) fn reads(&self, root: ExprId) -> impl Iterator<Item = VariableId> {
        self.parts(root).filter_map(|part| self[part].operation.variable())
    }

    /// The variables that `block` may assign, in order.
    pub(super) fn writes(&self, block: Block) -> Vec<VariableId> {
        let targets = block.all().filter_map(|id| match self[id].action {
            Action::Assign { target, .. } => Some(target),
            _ => None,
        });
        targets.sorted_unstable().dedup().collect()
    }

    /// The variables that occur in `block`, in order.
    pub(super) fn mentions(&self, block: Block) -> Vec<VariableId> {
        let of = |action: Action| {
            action.expressions().flat_map(|root| self.reads(root)).chain(action.variable())
        };
        block.all().flat_map(|id| of(self[id].action)).sorted_unstable().dedup().collect()
    }

    pub(super) fn variable_ids(&self) -> impl Iterator<Item = VariableId> + use<> {
        (0..self.variables.len()).map(VariableId::new)
    }

    pub(super) fn ids_with_role(&self, role: Visibility) -> impl Iterator<Item = VariableId> {
        self.variable_ids().filter(move |&id| self[id].role == role)
    }

    /// The variables with `role`, in the order of their declarations.
    pub fn with_role(&self, role: Visibility) -> impl Iterator<Item = &Variable> {
        self.ids_with_role(role).map(|id| &self[id])
    }

    /// The memory at the start, with zero for each input that is not fixed.
    pub(crate) fn initial_memory(&self) -> Vec<u64> {
        let cells = self.variables.iter().flat_map(|variable| {
            variable.cells.clone().map(|cell| variable.initial(cell).unwrap_or(0))
        });
        cells.collect()
    }

    pub(super) fn owner_id(&self, cell: usize) -> VariableId {
        VariableId::new(self.variables.partition_point(|variable| variable.cells.end <= cell))
    }

    pub(crate) fn owner(&self, cell: usize) -> &Variable {
        &self[self.owner_id(cell)]
    }

    /// The public variable or the log whose final value `id` shows, if it is one of the last statements.
    pub(crate) fn result(&self, id: StatementId) -> Option<&Variable> {
        let variable = &self[self[id].action.variable()?];
        (self[id].action.relation().is_some() && variable.span == self[id].span).then_some(variable)
    }

    /// The value that `id` outputs, with its type, if it is an `output`.
    pub(crate) fn emission(&self, id: StatementId) -> Option<(ExprId, Type)> {
        let Action::Assign { value: Some(root), .. } = self[id].action else { return None };
        let Operation::Append(_, value, element) = self[root].operation else { return None };
        Some((value, element))
    }

    /// The first `x := ?`.
    pub fn choice(&self) -> Option<Span> {
        self.statements
            .iter()
            .find(|statement| statement.action.is_choice())
            .map(|found| found.span)
    }

    /// Whether it is judged by its sets of results, so that no pair of runs alone refutes it.
    pub(super) fn is_possibilistic(&self) -> bool {
        self.goal == Goal::Noninterference && self.choice().is_some()
    }

    /// Whether the goal is that the loop `id` ends.
    pub(super) fn must_end(&self, id: StatementId) -> bool {
        matches!(&self.goal, Goal::Termination(loops, _) if loops.binary_search(&id).is_ok())
    }

    /// The places in [`Program::hints`] of those for the loop `id`.
    pub(super) fn hints_of(&self, id: StatementId) -> std::ops::Range<usize> {
        self.hints.partition_point(|hint| hint.head < id)
            ..self.hints.partition_point(|hint| hint.head <= id)
    }

    /// Whether `relation` compares the two runs, and does not speak of each alone.
    pub(super) fn is_relational(&self, relation: Relation) -> bool {
        let Relation::Both(test) = relation else { return true };
        self.parts(test).any(|part| self[part].is_primed)
    }

    /// The expressions of a hint.
    pub(super) fn hinted(&self, hint: &Hint) -> impl Iterator<Item = ExprId> + use<> {
        Action::Assert(hint.relation).expressions().chain(hint.premise)
    }

    /// Whether `id` is a `?` whose value is as secret as an input. To an observer of time it is,
    /// since a branch on a mask reveals what that hides.
    pub(super) fn draws_secret(&self, id: StatementId) -> bool {
        self.channel == Channel::Timing && self[id].action.is_choice()
    }

    pub(crate) fn has_assumption(&self) -> bool {
        self.statements.iter().any(|statement| matches!(statement.action, Action::Assume(_)))
    }

    pub(super) fn has_loop(&self) -> bool {
        self.statements.iter().any(|statement| statement.action.is_loop())
    }

    /// Whether it asks more of two runs than that their public results agree.
    pub(crate) fn is_annotated(&self) -> bool {
        let annotates =
            |id: StatementId| self[id].action.relation().is_some() && self.result(id).is_none();
        self.body().all().any(|id| self[id].is_aligned || annotates(id))
    }

    /// A measure of the work of one pass over it.
    pub(super) fn size(&self) -> u64 {
        (self.statements.len() + self.expressions.len() + self.cells) as u64
    }

    /// The public variables' values in `memory`, and what has been output.
    pub fn outputs(&self, memory: &[u64]) -> serde_json::Map<String, serde_json::Value> {
        let value = |variable: &Variable| (variable.name.clone(), variable.json(memory));
        let sequence = self.log.map(|_| (SEQUENCE.to_owned(), self.sequence(memory).collect()));
        self.with_role(Visibility::Public).map(value).chain(sequence).collect()
    }

    /// Fills in where control goes after each statement.
    pub(super) fn link(&mut self) {
        let mut pending = vec![(self.body(), self.body().end)];
        while let Some((block, after)) = pending.pop() {
            for id in self.steps(block).collect_vec() {
                let next = if self[id].end < block.end { self[id].end } else { after };
                let is_loop = self[id].action.is_loop();
                let sides = [
                    (self.branch(id, false), next),
                    (self.branch(id, true), if is_loop { id } else { next }),
                ];
                let is_empty = |block: Block| block.start == block.end;
                pending.extend(sides.into_iter().filter(|side| !is_empty(side.0)));
                let statement = &mut self.statements[id.index()];
                statement.next = next;
                statement.branches =
                    sides.map(|(block, after)| if is_empty(block) { after } else { block.start });
            }
        }
        self.align(|_, statement| statement.action.relation().is_some());
    }

    /// Requires two runs to take alike the guards of the `marked` statements and those around them.
    pub(super) fn align(&mut self, marked: impl Fn(StatementId, &Statement) -> bool) {
        let mut next_marked = self.body().end;
        for id in self.body().all().rev() {
            if marked(id, &self[id]) {
                next_marked = id;
            }
            let statement = &mut self.statements[id.index()];
            statement.is_aligned |=
                statement.action.guard().is_some() && next_marked < statement.end;
        }
    }

    /// The text at `span`, on one line and cut short.
    pub fn quote(&self, span: Span) -> String {
        let lines = self.text.get(span).lines().map(|line| line.split("//").next().unwrap_or(line));
        let text = lines.flat_map(str::split_whitespace).take(MAX_EXCERPT).join(" ");
        match text.char_indices().nth(MAX_EXCERPT) {
            Some((cut, _)) => format!("{}…", &text[..cut]),
            None => text,
        }
    }
}
