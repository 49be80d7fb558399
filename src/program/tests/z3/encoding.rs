//! Two runs of a program as SMT-LIB bit-vectors, with the meaning that `interpreter` and `pair`
//! give them. It uses neither the terms and circuits of the prover nor its list of fault sites.

use std::collections::BTreeMap;

use indexmap::IndexMap;
use itertools::Itertools;

use crate::logic::{Operator, Sort};
use crate::program::compose::candidates::{Atom, Candidate, Quantity};
use crate::program::model::{
    Action, Block, Channel, ExprId, Goal, Hint, Operation, Program, Relation, StatementId, Subject,
    Type, VariableId, Visibility,
};
use crate::verify::z3::all;

/// Past this many terms, loops are cut off at once.
const MAX_TERMS: usize = 2000;

const WIDE: Sort = Sort::unsigned(64);

/// The conjuncts of each loop's invariant.
pub type Invariants = BTreeMap<StatementId, Vec<Candidate>>;

/// What becomes of loops.
#[derive(Clone, Copy)]
pub enum Loops<'a> {
    Unrolled(usize),
    Summarised(&'a Invariants),
}

/// A term for each run.
type Pair = [String; 2];

/// Its formulas are the negations of obligations.
pub struct Encoding<'a> {
    program: &'a Program,
    loops: Loops<'a>,
    /// The sort of each input `i0`, `i1` and so on, and whether it is a `?` of the second run.
    inputs: Vec<(String, bool)>,
    /// The terms `t0`, `t1` and so on, each with its sort.
    terms: IndexMap<String, String>,
    memory: Vec<Pair>,
    /// When each run is at the present statement.
    path: Pair,
    /// The runs have got this far and met the assumptions.
    known: String,
    /// They have failed an assertion, which counts if they go on to the end.
    failed: Vec<String>,
    /// A run has faulted, or the two have parted around an annotation.
    broken: Vec<String>,
    /// A run has more rounds than were unrolled.
    cut: Vec<String>,
    /// A conjunct of an invariant is false at the start of its loop, or after a round.
    pub lapses: Vec<(StatementId, Candidate, String)>,
}

fn bits(sort: Sort) -> String {
    format!("(_ BitVec {})", sort.width)
}

fn word(sort: Sort, value: u64) -> String {
    format!("(_ bv{value} {})", sort.width)
}

fn any(parts: &[String]) -> String {
    format!("(or false {})", parts.join(" "))
}

fn equal([a, b]: &Pair) -> String {
    format!("(= {a} {b})")
}

fn binary(operator: Operator, sort: Sort, a: &str, b: &str) -> String {
    let by_sign = |signed, unsigned| if sort.signed { signed } else { unsigned };
    let less = by_sign("bvslt", "bvult");
    let name = match operator {
        Operator::Min => return format!("(ite ({less} {a} {b}) {a} {b})"),
        Operator::Max => return format!("(ite ({less} {a} {b}) {b} {a})"),
        Operator::Add => "bvadd",
        Operator::Subtract => "bvsub",
        Operator::Multiply => "bvmul",
        Operator::Divide => by_sign("bvsdiv", "bvudiv"),
        Operator::Remainder => by_sign("bvsrem", "bvurem"),
        Operator::And => "bvand",
        Operator::Or => "bvor",
        Operator::Xor => "bvxor",
        Operator::ShiftLeft => "bvshl",
        Operator::ShiftRight => by_sign("bvashr", "bvlshr"),
        Operator::Equal => "=",
        Operator::Unequal => "distinct",
        Operator::Less => less,
        Operator::AtMost => by_sign("bvsle", "bvule"),
        Operator::Greater => by_sign("bvsgt", "bvugt"),
        Operator::AtLeast => by_sign("bvsge", "bvuge"),
    };
    let term = format!("({name} {a} {b})");
    if operator.compares() { format!("(ite {term} #b1 #b0)") } else { term }
}

impl<'a> Encoding<'a> {
    pub fn new(program: &'a Program, loops: Loops<'a>) -> Self {
        let (inputs, terms, memory, failed, broken, cut, lapses) = Default::default();
        let (path, known) = (["true", "true"].map(String::from), "true".to_owned());
        let mut this = Self {
            program,
            loops,
            inputs,
            terms,
            memory,
            path,
            known,
            failed,
            broken,
            cut,
            lapses,
        };
        this.input(WIDE);
        for cell in 0..program.cells {
            let (variable, sort) = (program.owner(cell), this.sort(cell));
            let mut start =
                || variable.initial(cell).map_or_else(|| this.input(sort), |it| word(sort, it));
            let first = start();
            let second = if variable.role == Visibility::Secret { start() } else { first.clone() };
            this.memory.push([first, second]);
        }
        this.block(program.body());
        this
    }

    /// That the runs leak or fault.
    pub fn violation(&self) -> String {
        format!("(or {} (and {} {}))", any(&self.broken), self.known, any(&self.failed))
    }

    /// That some run was cut off.
    pub fn incompleteness(&self) -> String {
        any(&self.cut)
    }

    /// The script that asks for a model of each of `formulas`.
    pub fn script(&self, formulas: &[String]) -> String {
        let inputs = self.inputs.iter().enumerate();
        let terms = self.terms.iter().enumerate();
        let mut script = inputs
            .clone()
            .map(|(at, (sort, _))| format!("(declare-const i{at} {sort})\n"))
            .join("");
        let answers =
            inputs.filter(|it| it.1.1).map(|(at, it)| format!("(i{at} {})", it.0)).join("");
        if answers.is_empty() {
            script.extend(
                terms.map(|(at, (term, sort))| format!("(define-const t{at} {sort} {term})\n")),
            );
            let ask = |it| format!("(push) (assert {it}) (check-sat-using qfbv) (pop)\n");
            return script + &formulas.iter().map(ask).join("");
        }
        // With `?`, a leak is a first run that no choices of the second can match.
        let lets = terms.map(|(at, (term, _))| format!("(let ((t{at} {term}))\n")).join("");
        let end = ")".repeat(self.terms.len());
        let ask = |it| {
            format!(
                "(push) (assert (forall ({answers}) {lets} {it} {end})) (check-sat-using bv) (pop)\n"
            )
        };
        script + &formulas.iter().map(ask).join("")
    }

    fn sort(&self, cell: usize) -> Sort {
        self.program.owner(cell).element.sort()
    }

    fn input(&mut self, sort: Sort) -> String {
        self.inputs.push((bits(sort), false));
        format!("i{}", self.inputs.len() - 1)
    }

    fn name(&mut self, sort: String, term: String) -> String {
        format!("t{}", self.terms.insert_full(term, sort).0)
    }

    fn ite(&mut self, sort: Sort, condition: &str, a: &str, b: &str) -> String {
        if a == b {
            a.to_owned()
        } else {
            self.name(bits(sort), format!("(ite {condition} {a} {b})"))
        }
    }

    fn suppose(&mut self, condition: String) {
        self.known = self.name("Bool".to_owned(), format!("(and {} {condition})", self.known));
    }

    /// That the first run gets here and meets `condition`.
    fn here(&self, condition: String) -> String {
        format!("(and {} {} {condition})", self.known, self.path[0])
    }

    /// The cells of `array` that `index` can select, each with the condition on which it does.
    fn hits(&mut self, array: VariableId, index: ExprId, run: usize) -> Vec<(usize, String)> {
        let (sort, value) = (self.program[index].sort, self.value(index, run));
        let cells = self.program[array].cells.clone().zip(0..=sort.max());
        cells.map(|(cell, at)| (cell, format!("(= {value} {})", word(sort, at as u64)))).collect()
    }

    /// Where the evaluation faults, the value is arbitrary.
    fn value(&mut self, id: ExprId, run: usize) -> String {
        let (program, sort) = (self.program, self.program[id].sort);
        let owner = run ^ usize::from(program[id].is_primed);
        let mut value = |part| self.value(part, run);
        let term = match program[id].operation {
            Operation::Constant(value) => return word(sort, value),
            Operation::Read(_, cell) => return self.memory[cell as usize][owner].clone(),
            Operation::Append(..) => unreachable!("`output` has its own encoding"),
            Operation::Element(array, index) => {
                let hits = self.hits(array, index, run).into_iter();
                hits.fold(word(sort, 0), |rest, (cell, hit)| {
                    format!("(ite {hit} {} {rest})", self.memory[cell][owner])
                })
            }
            Operation::Negate(a) => format!("(bvneg {})", value(a)),
            Operation::Not(a) => format!("(bvnot {})", value(a)),
            Operation::Abs(a) if !sort.signed => return value(a),
            Operation::Abs(a) => {
                binary(Operator::Max, sort, &value(a), &format!("(bvneg {})", value(a)))
            }
            Operation::Cast(a) => {
                let extend = if program[a].sort.signed { "sign_extend" } else { "zero_extend" };
                format!("((_ extract {} 0) ((_ {extend} 64) {}))", sort.width - 1, value(a))
            }
            Operation::Binary(operator, sort, a, b) => binary(operator, sort, &value(a), &value(b)),
            Operation::Choose(test, a, b) => {
                format!("(ite (= {} #b1) {} {})", value(test), value(a), value(b))
            }
        };
        self.name(bits(sort), term)
    }

    fn values(&mut self, id: ExprId) -> Pair {
        [0, 1].map(|run| self.value(id, run))
    }

    fn is(&mut self, id: ExprId, truth: bool) -> Pair {
        self.values(id).map(|value| format!("(= {value} #b{})", u8::from(truth)))
    }

    /// Records the faults of the statement `id` itself. The runs are symmetric, so one will do.
    fn faults(&mut self, id: StatementId) {
        let (program, action) = (self.program, self.program[id].action);
        let parts = action.expressions().flat_map(|root| program.parts(root));
        let operands = parts.filter_map(|part| match program[part].operation {
            Operation::Element(array, index) => Some((index, Some(array))),
            Operation::Binary(Operator::Divide | Operator::Remainder, _, _, by) => Some((by, None)),
            _ => None,
        });
        let written = match action {
            Action::Assign { target, index: Some(index), .. } => Some((index, Some(target))),
            _ => None,
        };
        for (operand, array) in operands.chain(written) {
            let mut conditions = vec![match array {
                Some(array) => {
                    all(self.hits(array, operand, 0).iter().map(|it| format!("(not {})", it.1)))
                }
                None => equal(&[self.value(operand, 0), word(program[operand].sort, 0)]),
            }];
            let guards = std::iter::successors(program[operand].guard, |it| program[it.0].guard);
            conditions.extend(guards.map(|(guard, truth)| self.is(guard, truth)[0].clone()));
            self.broken.push(self.here(all(conditions)));
        }
    }

    fn relation(&mut self, relation: Relation) -> String {
        let (condition, subject) = match relation {
            Relation::Both(condition) => return all(self.is(condition, true)),
            Relation::Agree(condition, subject) => (condition, subject),
        };
        let agree = match subject {
            Subject::Value(value) => equal(&self.values(value)),
            Subject::Variable(id) => {
                all(self.memory[self.program[id].cells.clone()].iter().map(equal))
            }
        };
        format!("(=> {} {agree})", all(condition.into_iter().flat_map(|it| self.is(it, true))))
    }

    fn block(&mut self, block: Block) {
        for id in self.program.steps(block) {
            let action = self.program[id].action;
            if !action.is_loop() {
                self.faults(id);
            }
            match (action, self.loops) {
                (Action::Skip, _) => {}
                (Action::Assign { target, .. }, _)
                    if let Some((value, element)) = self.program.emission(id) =>
                {
                    (0..2).for_each(|run| self.output(target, value, element, run));
                }
                (Action::Assign { target, index, value }, _) => {
                    (0..2).for_each(|run| self.assign(target, index, value, run));
                }
                (Action::If { guard, .. }, _) => {
                    self.fork(id, guard, |this, truth| this.block(this.program.branch(id, truth)));
                }
                (Action::While { guard }, Loops::Unrolled(rounds)) => {
                    self.unroll(id, guard, rounds)
                }
                (Action::While { guard }, Loops::Summarised(all)) => {
                    self.summarise(id, guard, &all[&id])
                }
                (Action::Assume(relation), _) => {
                    let holds = self.relation(relation);
                    self.suppose(format!("(=> {} {holds})", self.path[0]));
                }
                (Action::Assert(relation), _) => {
                    let holds = self.relation(relation);
                    let fails = self.here(format!("(not {holds})"));
                    let is_final = self.program.goal == Goal::Lockstep;
                    if is_final { &mut self.broken } else { &mut self.failed }.push(fails);
                }
            }
        }
    }

    fn assign(&mut self, to: VariableId, index: Option<ExprId>, value: Option<ExprId>, run: usize) {
        let variable = &self.program[to];
        let sort = variable.element.sort();
        let value = value.map(|value| self.value(value, run)).unwrap_or_else(|| {
            let chosen = self.input(sort);
            self.inputs.last_mut().unwrap().1 = run == 1 && self.program.channel != Channel::Timing;
            chosen
        });
        let Some(index) = index else { return self.memory[variable.cells.start][run] = value };
        for (cell, hit) in self.hits(to, index, run) {
            let old = self.memory[cell][run].clone();
            self.memory[cell][run] = self.ite(sort, &hit, &value, &old);
        }
    }

    /// Counts the output, and keeps it if it stands at the position `i0`. That takes two positions:
    /// one for its bits, and one for how they are printed.
    fn output(&mut self, log: VariableId, value: ExprId, element: Type, run: usize) {
        let (cell, sort, value) =
            (self.program[log].cells.start, element.sort(), self.value(value, run));
        let extend = if sort.signed { "sign_extend" } else { "zero_extend" };
        let wide = format!("((_ {extend} {}) {value})", 64 - sort.width);
        let kind = match element {
            Type::Bool => word(WIDE, 2),
            _ if sort.signed => format!("(bvlshr {wide} {})", word(WIDE, 63)),
            _ => word(WIDE, 0),
        };
        for part in [wide, kind] {
            let [count, kept] = [cell, cell + 1].map(|cell| self.memory[cell][run].clone());
            self.memory[cell + 1][run] = self.ite(WIDE, &format!("(= {count} i0)"), &part, &kept);
            self.memory[cell][run] =
                self.name(bits(WIDE), format!("(bvadd {count} {})", word(WIDE, 1)));
        }
    }

    /// Runs `side` for each value of the guard of `id`, and joins the results.
    fn fork(&mut self, id: StatementId, guard: ExprId, mut side: impl FnMut(&mut Self, bool)) {
        if self.program[id].is_aligned {
            let alike = equal(&self.values(guard));
            self.broken.push(self.here(format!("(not {alike})")));
        }
        let (outer, before, taken) = (self.path.clone(), self.memory.clone(), self.is(guard, true));
        let [then, otherwise] = [true, false].map(|truth| {
            let test = self.is(guard, truth);
            let path = |run: usize| format!("(and {} {})", outer[run], test[run]);
            self.path = [0, 1].map(|run| self.name("Bool".to_owned(), path(run)));
            side(self, truth);
            std::mem::replace(&mut self.memory, before.clone())
        });
        self.path = outer;
        for (cell, run) in (0..before.len()).cartesian_product([0, 1]) {
            self.memory[cell][run] =
                self.ite(self.sort(cell), &taken[run], &then[cell][run], &otherwise[cell][run]);
        }
    }

    fn unroll(&mut self, id: StatementId, guard: ExprId, rounds: usize) {
        self.faults(id);
        self.fork(id, guard, |this, goes_on| {
            if goes_on && rounds > 0 && this.terms.len() < MAX_TERMS {
                this.block(this.program.branch(id, true));
                this.unroll(id, guard, rounds - 1);
            } else if goes_on {
                this.cut.push(format!("(and {} {})", this.known, any(&this.path)));
                this.suppose(format!("(not {})", any(&this.path)));
            }
        });
    }

    /// Replaces a loop by any state that meets `invariant`, and records what that rests on.
    fn summarise(&mut self, id: StatementId, guard: ExprId, invariant: &[Candidate]) {
        let (program, entry) = (self.program, self.memory.clone());
        // Conjuncts that relate the runs have a meaning only if both are in the same round.
        assert!(
            invariant.contains(&Candidate::Lockstep)
                || !invariant.iter().any(|it| it.is_relational())
        );
        let claims = |this: &mut Self| {
            invariant.iter().map(|&it| (it, this.claim(it, guard, &entry))).collect_vec()
        };
        let check = |this: &mut Self| {
            for (conjunct, holds) in claims(this) {
                this.lapses.push((id, conjunct, format!("(and {} (not {holds}))", this.known)));
            }
        };
        check(self);
        for cell in
            program.writes(program.extent(id)).iter().flat_map(|&it| program[it].cells.clone())
        {
            self.memory[cell] = [(); 2].map(|()| self.input(self.sort(cell)));
        }
        let holds = all(claims(self).into_iter().map(|claim| claim.1));
        self.suppose(holds);
        self.faults(id);
        let (head, known, failed) = (self.memory.clone(), self.known.clone(), self.failed.len());
        self.fork(id, guard, |this, goes_on| {
            if goes_on {
                this.block(program.branch(id, true));
                check(this);
            }
        });
        // The head now stands for the last round, so a failure in another must count at once.
        self.broken.extend(self.failed.drain(failed..));
        (self.memory, self.known) = (head, known);
        for (run, leaves) in self.is(guard, false).into_iter().enumerate() {
            self.suppose(format!("(=> {} {leaves})", self.path[run]));
        }
    }

    fn quantity(&mut self, quantity: Quantity, entry: &[Pair]) -> Pair {
        let atom = |atom, run: usize| match atom {
            Atom::Cell(cell) => (self.sort(cell), self.memory[cell][run].clone()),
            Atom::Entry(cell) => (self.sort(cell), entry[cell][run].clone()),
            Atom::Constant(sort, value) => (sort, word(sort, value)),
        };
        match quantity {
            Quantity::Atom(a) => [0, 1].map(|run| atom(a, run).1),
            Quantity::Combined(operator, a, b) => {
                [0, 1].map(|run| binary(operator, atom(a, run).0, &atom(a, run).1, &atom(b, run).1))
            }
        }
    }

    /// That `conjunct` holds of the runs that are here, in a loop that began with `entry`.
    fn claim(&mut self, conjunct: Candidate, guard: ExprId, entry: &[Pair]) -> String {
        let both = all(self.path.clone());
        match conjunct {
            Candidate::Lockstep => format!("(=> {both} {})", equal(&self.values(guard))),
            Candidate::Agree(it) => format!("(=> {both} {})", equal(&self.quantity(it, entry))),
            Candidate::Keep(it) => {
                let now = self.quantity(it, entry);
                let memory = std::mem::replace(&mut self.memory, entry.to_vec());
                let before = self.quantity(it, entry);
                self.memory = memory;
                all([0, 1]
                    .map(|run| format!("(=> {} (= {} {}))", self.path[run], now[run], before[run])))
            }
            Candidate::Hint { index, is_relational } => {
                let Hint { premise, relation, .. } = self.program.hints[index];
                let applies = premise.map_or(["true"; 2].map(String::from), |it| self.is(it, true));
                match relation {
                    Relation::Both(test) if !is_relational => {
                        let holds = self.is(test, true);
                        all([0, 1].map(|run| {
                            format!("(=> (and {} {}) {})", self.path[run], applies[run], holds[run])
                        }))
                    }
                    _ => format!("(=> (and {both} {}) {})", all(applies), self.relation(relation)),
                }
            }
            _ => unreachable!("too many to try"),
        }
    }
}
