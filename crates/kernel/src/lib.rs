//! The trusted core: it gives the IR its meaning, and nothing else can make a [`Proof`].
//!
//! The planner derives a proof one rule at a time. It picks the rules and supplies what is hard to
//! find, and each rule checks its own side conditions. A faulty planner or search can therefore
//! waste time, and cannot get a false claim proved.
//!
//! # The normal form
//!
//! A language is a union of [`Network`]s: automata that move together as a list of synchronisation
//! vectors says (Arnold, "Finite transition systems", 1994). `translate` and `system` bring the IR
//! into that form, and `semantics` says which steps a network takes. A [`Goal`] is an inclusion
//! between two such unions.
//!
//! # The rules
//!
//! | Rule | Does | Is sound because |
//! |---|---|---|
//! | [`Goal::split`] | makes a network one for each case of an `or` | a run meets the `or` exactly if it meets a case |
//! | [`Goal::replace`] | puts one [`Equivalent`] automaton in the place of some parts | the rest sees only the words at their interface |
//! | [`Goal::weaken`], [`Goal::strengthen`] | leave out parts on the left, or networks on the right | the left side grows, and the right shrinks |
//! | [`Goal::reverse`] | reads both sides from the end | reversal keeps inclusion |
//! | [`Goal::compare`] | proves one network part by part | composition is monotone |
//! | [`Goal::by_identity`] | sees that the right side is the left with no fewer vectors | each run of the left is one of the right |
//! | [`Exploration::induct`] | checks an inductive invariant: an antichain, or a simulation | of an induction on the length of a word |
//! | [`Reachability::exhaust`] | sees that the left side reaches no final state | it then has no word |
//! | [`Estimates`] | runs one subset construction on the states that both sides share | it meets every word of the left side |
//! | [`Symbolic::finish`] | sees that the pairs of a subset construction on decision diagrams are such an invariant | of the same induction |
//! | [`Goal::refute`] | replays a run of the left side whose word the right side lacks | that is a counterexample |
//!
//! Regular operations are no networks. Each is written out as a [`Lemma`], which then is one part.
//!
//! # What it trusts
//!
//! The IR with its interval analysis, and the data structures of `ifpc_nfa`. A proof or a lemma
//! speaks of the IR that it was made from.

mod compare;
mod condition;
mod encoding;
mod equivalent;
mod estimates;
mod exploration;
mod extended;
mod goal;
mod lemma;
mod member;
mod network;
mod semantics;
mod space;
mod subsets;
mod symbolic;
mod system;
mod translate;
mod unfold;

pub use compare::{Choice, Comparison};
pub use condition::Condition;
pub use encoding::{Direction, Encoded};
pub use equivalent::{Equivalent, Reducer, Rewrite};
pub use estimates::{Estimates, Finding};
pub use exploration::{Exploration, Invariant, Machine, Reachability, count_pairs};
pub use goal::{Claim, Goal, Outline, Proof, Run, RunStep, Side};
pub use lemma::{Lemma, Lemmas};
pub use network::{Action, EPSILON, Frame, Kind, Move, Network, Part, PartId, Replacement, Vector};
pub use semantics::{Semantics, Successor};
pub use space::{Explorer, StateSpace};
pub use subsets::Determinized;
pub use symbolic::{Pair, Status, Symbolic};
pub use system::Translated;
pub use translate::{Relation, Symbol, Translator};
pub use unfold::Valuations;
