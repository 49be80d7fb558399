//! Conditions on the states of a network's parts, with negations pushed down to the atoms.

use std::cell::Cell;
use std::hash::{Hash, Hasher};
use std::rc::Rc;

use fixedbitset::FixedBitSet;
use ifpc_ir::{Evaluated, Expr, Valuation, VariableId};
use ifpc_nfa::StateId;
use indexmap::IndexMap;
use itertools::Itertools;
use rustc_hash::{FxBuildHasher, FxHashMap};

use crate::PartId;

/// The value of a shared operand is remembered if it has more nodes than this, written as a tree.
const LARGE: usize = 64;

/// A condition. Two are equal only if they are copies of one.
#[derive(Clone, Debug)]
pub struct Condition(Rc<Node>);

#[derive(Debug)]
struct Node {
    form: Form,
    parts: Vec<PartId>,
    size: usize,
}

#[derive(Debug)]
enum Form {
    In(PartId, FixedBitSet),
    /// Whether an expression with these atoms is not 0 equals the flag.
    Where(Expr, Vec<Condition>, Rc<Sources>, bool),
    /// `and` if the flag is set, and else `or`.
    Junction(bool, Vec<Condition>),
}

/// For each variable: whose state holds it, and its least value or else its value in each state.
pub(crate) type Sources = FxHashMap<VariableId, (PartId, Result<i64, Rc<[i64]>>)>;

/// `None` if it depends on a state that is not known.
type Value = Option<Evaluated>;

impl PartialEq for Condition {
    fn eq(&self, other: &Self) -> bool {
        Rc::ptr_eq(&self.0, &other.0)
    }
}

impl Eq for Condition {}

impl Hash for Condition {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.0.parts.first().hash(state);
    }
}

impl Condition {
    fn new(form: Form, own: Vec<PartId>, operands: &[Self]) -> Self {
        let parts = operands.iter().flat_map(Self::parts).copied().chain(own);
        let size = operands.iter().map(|one| one.0.size).fold(1, usize::saturating_add);
        Self(Rc::new(Node { form, parts: parts.sorted_unstable().dedup().collect(), size }))
    }

    /// That `part` is in one of `states`, which has a bit for each of its states.
    pub(crate) fn within(part: PartId, states: FixedBitSet) -> Self {
        if states.is_clear() || states.is_full() {
            return Self::junction(!states.is_clear(), Vec::new());
        }
        Self::new(Form::In(part, states), vec![part], &[])
    }

    /// That `expr` is not 0, or unless `sign` is set, that it is.
    pub(crate) fn formula(expr: &Expr, atoms: &[Self], sources: &Rc<Sources>, sign: bool) -> Self {
        let mut read = Vec::new();
        expr.variables(&mut |variable| read.push(sources[&variable].0));
        let mut used = Vec::new();
        expr.leaves(&mut |leaf| {
            if let Expr::Atom(place) = leaf {
                used.push(atoms[*place as usize].clone());
            }
        });
        Self::new(Form::Where(expr.clone(), atoms.to_vec(), Rc::clone(sources), sign), read, &used)
    }

    /// The `and` or the `or` of `operands`, in which the atoms about one part are joined.
    pub(crate) fn junction(is_and: bool, operands: Vec<Self>) -> Self {
        let (mut atoms, mut others) = (IndexMap::<_, _, FxBuildHasher>::default(), Vec::new());
        for one in operands.iter().flat_map(|one| one.operands(is_and)).unique() {
            match &one.0.form {
                Form::In(part, states) => {
                    let all: &mut FixedBitSet =
                        atoms.entry(*part).or_insert_with(|| states.clone());
                    if is_and { *all &= states } else { *all |= states }
                }
                _ => others.push(one.clone()),
            }
        }
        others.splice(..0, atoms.into_iter().map(|(part, states)| Self::within(part, states)));
        match others.iter().find(|one| others.len() == 1 || one.operands(!is_and).is_empty()) {
            Some(decisive) => decisive.clone(),
            None => Self::new(Form::Junction(is_and, others.clone()), Vec::new(), &others),
        }
    }

    /// Its conjuncts, or its disjuncts.
    pub fn operands(&self, is_and: bool) -> &[Self] {
        match &self.0.form {
            Form::Junction(own, operands) if *own == is_and => operands,
            _ => std::slice::from_ref(self),
        }
    }

    /// The part and its states, if it says no more than that.
    pub fn atom(&self) -> Option<(PartId, &FixedBitSet)> {
        if let Form::In(part, states) = &self.0.form { Some((*part, states)) } else { None }
    }

    /// The parts and variables that it may read, in order.
    pub fn parts(&self) -> &[PartId] {
        &self.0.parts
    }

    /// About the steps that evaluating it takes.
    pub(crate) fn cost(&self) -> usize {
        self.0.size.min(LARGE * LARGE).max(self.0.parts.len()) / 16
    }

    /// Its truth as 0 or 1, by Kleene's rules: a false conjunct decides, even beside a fault. It is
    /// `None` if that depends on a state that is not `known`.
    pub fn truth(&self, known: &impl Fn(PartId) -> Option<StateId>) -> Value {
        self.evaluate(known, &mut FxHashMap::default())
    }

    /// The value of its expression as an integer, if it is a formula.
    pub fn number(&self, known: &impl Fn(PartId) -> Option<StateId>) -> Value {
        let Form::Where(expr, atoms, sources, _) = &self.0.form else { return self.truth(known) };
        let reading = Reading { atoms, sources, known, obstacle: Cell::new(None) };
        let value = expr.evaluate(&reading);
        reading.obstacle.into_inner().unwrap_or(Some(value))
    }

    fn evaluate(
        &self,
        known: &impl Fn(PartId) -> Option<StateId>,
        memo: &mut FxHashMap<*const Node, Value>,
    ) -> Value {
        let (is_and, operands) = match &self.0.form {
            Form::In(part, states) => return Some(Ok(states[known(*part)?.index()].into())),
            Form::Where(.., sign) => {
                return Some(self.number(known)?.map(|value| ((value != 0) == *sign).into()));
            }
            Form::Junction(is_and, operands) => (i64::from(*is_and), operands),
        };
        let is_remembered = self.0.size > LARGE && Rc::strong_count(&self.0) > 1;
        if is_remembered && let Some(value) = memo.get(&Rc::as_ptr(&self.0)) {
            return value.clone();
        }
        let mut value = Some(Ok(is_and));
        for operand in operands {
            let own = match operand.atom() {
                Some((part, states)) => known(part).map(|it| Ok(states[it.index()].into())),
                None => operand.evaluate(known, memo),
            };
            match own {
                Some(Ok(own)) if own == is_and => {}
                Some(Ok(own)) => {
                    value = Some(Ok(own));
                    break;
                }
                open if value == Some(Ok(is_and)) => value = open,
                _ => {}
            }
        }
        if is_remembered {
            memo.insert(Rc::as_ptr(&self.0), value.clone());
        }
        value
    }
}

/// What an expression reads, and the first thing among that which has no value.
struct Reading<'a, F> {
    atoms: &'a [Condition],
    sources: &'a Sources,
    known: &'a F,
    obstacle: Cell<Option<Value>>,
}

impl<F> Reading<'_, F> {
    fn get(&self, value: Value) -> i64 {
        let Some(Ok(value)) = value else {
            self.obstacle.set(self.obstacle.take().or(Some(value)));
            return 0;
        };
        value
    }
}

impl<F: Fn(PartId) -> Option<StateId>> Valuation for Reading<'_, F> {
    fn value(&self, variable: VariableId) -> i64 {
        let (part, values) = &self.sources[&variable];
        self.get((self.known)(*part).map(|state| match values {
            Ok(low) => Ok(low + i64::from(state.0)),
            Err(table) => Ok(table[state.index()]),
        }))
    }

    fn atom(&self, place: u32) -> bool {
        self.get(self.atoms[place as usize].truth(self.known)) != 0
    }
}
