//! The functions that the language provides without an import.

use super::Type::{self, *};

/// What the checker and the manual know of a [`Builtin`].
#[derive(Debug)]
pub struct BuiltinEntry {
    /// Which one it is.
    pub builtin: Builtin,
    /// How it is called, in the form of a declaration's head.
    pub signature: &'static str,
    /// What it does.
    pub documentation: &'static str,
    /// The number of its indices.
    pub indices: usize,
    /// The types of its arguments, or of each of them if it is variadic.
    pub parameters: &'static [Type],
    /// The type of its result, at its widest.
    pub result: Type,
}

impl BuiltinEntry {
    /// Its name.
    pub fn name(&self) -> &'static str {
        self.signature.split([' ', '[', '(']).nth(1).unwrap_or_default()
    }

    /// Whether it takes any number of arguments, or one with a generator.
    pub fn is_variadic(&self) -> bool {
        self.signature.ends_with("...)")
    }
}

impl Builtin {
    /// The built-in called `name`, in the library or outside it.
    pub fn named(name: &str, in_library: bool) -> Option<Self> {
        let entry = BUILTINS.iter().find(|entry| entry.name() == name);
        entry.filter(|_| in_library || !name.starts_with('_')).map(|entry| entry.builtin)
    }

    /// Those that a model can use.
    pub fn public() -> impl Iterator<Item = &'static BuiltinEntry> {
        BUILTINS.iter().filter(|entry| !entry.name().starts_with('_'))
    }

    /// Its entry in [`BUILTINS`].
    pub fn entry(self) -> &'static BuiltinEntry {
        &BUILTINS[self as usize]
    }
}

/// Declares [`Builtin`] and its table from one list.
macro_rules! builtins {
    ($($builtin:ident[$indices:literal]($($parameter:ident),*) -> $result:ident:
       $signature:literal, $documentation:literal;)*) => {
        /// A built-in function.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        pub enum Builtin {
            $($builtin),*
        }

        /// Every built-in, in the order of [`Builtin`].
        static BUILTINS: &[BuiltinEntry] = &[$(BuiltinEntry {
            builtin: Builtin::$builtin,
            signature: $signature,
            documentation: $documentation,
            indices: $indices,
            parameters: &[$($parameter),*],
            result: $result,
        }),*];
    };
}

// Those whose names start with `_` are for the library alone, which documents them.
builtins! {
    Min[2]() -> Scalar: "const min[a, b]",
        "The smaller of two integers, or the least item of a generator, which must have one.";
    Max[2]() -> Scalar: "const max[a, b]",
        "The larger of two integers, or the greatest item of a generator, which must have one.";
    Abs[1]() -> Scalar: "const abs[a]", "An integer without its sign.";
    Size[1]() -> Scalar: "const size[table]", "The number of entries of a table.";
    Sum[1]() -> Scalar: "const sum[e for i in ...]", "The sum of integers. Of none, it is 0.";
    Where[1]() -> States: "states where[condition]",
        "The states in which the condition is true. It reads top-level variables, a part's as \
         `G.x`, and sets of states as booleans.";
    Union[0](Transducer) -> Transducer: "language union(X, ...)",
        "The `|` of alphabets, of languages or of transducers. Of none, it is `{}`.";
    Intersection[0](Language) -> Language: "language intersection(L, ...)",
        "The `&` of alphabets or of languages. Of none, it is `any*`.";
    Compose[0](Transducer) -> Transducer: "transducer compose(T, ...)",
        "The `>>` of transducers, from first to last. Of none, it is `any*`.";
    Parallel[0](Automaton) -> Automaton: "automaton parallel(G, ...)",
        "The `||` of automata. Of none, it is one state with no events.";
    Interleave[0](Automaton) -> Automaton: "automaton interleave(G, ...)",
        "The `|||` of automata. Of none, it is one state with no events.";
    All[0](Property) -> Property: "property all(P, ...)",
        "The `and` of properties, or of sets of states. Of none, it holds. With square \
         brackets, it is the `and` of booleans.";
    Some[0](Property) -> Property: "property some(P, ...)",
        "The `or` of properties, or of sets of states. Of none, it is violated. With square \
         brackets, it is the `or` of booleans.";
    Repeat[2](Transducer) -> Transducer: "language repeat[low, high](X)",
        "A language or a transducer, from `low` to `high` times in a row.";
    Reverse[0](Transducer) -> Transducer: "language reverse(X)",
        "A language or a transducer, with every trace read backwards.";
    Prefixes[0](Language) -> Language: "language prefixes(L: language)",
        "The prefixes of the traces of L.";
    Events[0](Language) -> Alphabet: "alphabet events(L: language)",
        "The events that occur in the traces of L.";
    Least[0](Alphabet) -> Alphabet: "alphabet least(X: alphabet)",
        "The event of X that was declared first, or `{}` if X has none.";
    Matching[0](Unknown) -> Alphabet: "alphabet matching(\"glob\")",
        "The declared events whose names fit the glob, in which `*` is any text and `?` any one \
         character. It is an error if there is none.";
    Views[0](Transducer) -> Transducer: "transducer views(T, ...)",
        "The Orwellian observer that is made of these views. It is an error unless each is a \
         function and their domains partition `any*`.";
    Inverse[0](Transducer) -> Transducer: "transducer inverse(T: transducer)",
        "T with its input and its output exchanged.";
    Domain[0](Transducer) -> Language: "language domain(T: transducer)",
        "The traces that T can read.";
    Range[0](Transducer) -> Language: "language range(T: transducer)",
        "The traces that T can write.";
    Minimize[0](Language) -> Automaton: "automaton minimize(L: language)",
        "The minimal deterministic automaton of L. It keeps the alphabets of the automata that L \
         is cut from, so that it blocks what was cut away. Of an empty L it is one state that is \
         not final, whose only run is the empty one.";
    Generated[0](Automaton) -> Language: "language generated(G: automaton)",
        "The traces of all runs, whatever is final.";
    Accepted[0](Automaton) -> Language: "language accepted(G: automaton)",
        "The traces of the runs that end in a final state.";
    Starting[0](Automaton, States) -> Automaton: "automaton starting(G: automaton, S: states)",
        "G with only those initial states that are in S.";
    StartingIn[0](Automaton, States) -> Automaton: "automaton starting_in(G: automaton, S: states)",
        "G with exactly S as its initial states, whether or not G can reach them. The states of G \
         are also those of the result.";
    Estimator[0](Automaton, Observer) -> Automaton: "automaton estimator(G: automaton, O: observer)",
        "The observer automaton. It accepts `G under O`, and each state is named by the states in \
         which G can then be. It has a label of G where all of those do.";
    Ending[0](Automaton, States) -> Language: "language ending(G: automaton, S: states)",
        "The traces of the runs that end in S, whatever is final.";
    Traced[0](Automaton, States) -> Language: "language traced(G: automaton, S: states)",
        "The traces of all runs, with `mark` after every arrival in S, and first if the run \
         starts in S.";
    Moments[0](Automaton, States) -> Language: "language moments(G: automaton, S: states)",
        "The traces of all runs, with exactly one `mark`, at a moment when the run is in S.";
    SecretTraces[0](Secret, Language) -> Language:
        "language secret_traces(phi: secret, L: language)",
        "The traces of L that are in the language phi, or that have a run which ends in the \
         states phi.";
    InnocentTraces[0](Secret, Language) -> Language:
        "language innocent_traces(phi: secret, L: language)",
        "The traces of L that are not in the language phi, or that have a run which ends outside \
         the states phi.";
    Observable[0](Automaton) -> Alphabet: "alphabet observable(G: automaton)",
        "The events that are observable in the discrete-event files from which G comes.";
    Controllable[0](Automaton) -> Alphabet: "alphabet controllable(G: automaton)",
        "The events that are controllable in the files from which G comes, or a `.dot` machine's inputs.";
    Empty[0](Language) -> Property: "property empty(L: language)", "L has no trace.";
    Functional[0](Transducer) -> Property: "property functional(T: transducer)",
        "T gives each trace at most one output.";
    DeadlockFree[0](Automaton) -> Property: "property deadlock_free(G: automaton)",
        "Every state that G can reach has a transition, whatever is final.";
    Nonblocking[0](Automaton, States) -> Property: "property nonblocking(G: automaton, Marked: states)",
        "From every state that G can reach, it can reach one of Marked.";
    Holds[1]() -> Property: "property holds[condition]", "The condition on data is true.";
    Uncertain[2](Automaton, Transducer) -> Property:
        "property uncertain[K, e](G: automaton, O: transducer)",
        "After every observation of a run of G, the expression e still has at least K possible \
         values. It reads what `where` does.";
    WarnUnless[0](Property, Property) -> Property:
        "property warn_unless(Q: property, P: property)",
        "P. If it holds although Q is violated, the explanation of Q is given as a warning.";
    PastSecret[0](Automaton, States, Transducer, Property) -> Property:
        "property past_secret(G: automaton, S: states, O: transducer, P: property)",
        "P, which says that O does not reveal that G was in S. A witness then shows the estimates.";
    InitialSecret[0](Automaton, States, Transducer, Property) -> Property:
        "property initial_secret(G: automaton, S: states, O: transducer, P: property)",
        "As `past_secret`, where the secret is that G started in S.";
    InitialFinalSecret[0](Automaton, States, States, Transducer, Property) -> Property:
        "property initial_final_secret(G: automaton, S: states, T: states, O: transducer, P: property)",
        "As `past_secret`, where the secret is that G started in S and is now in T.";
    Noninterferent[0](Program) -> Property: "property noninterferent(P)",
        "The secrets of a program do not show in its public results. With \
         `noninterferent(P, termination)`, nor in whether it ends. For a workflow W, \
         `noninterferent(W, stubborn)`, `noninterferent(W, causal)` and \
         `noninterferent(W, causal[k])` say how the agents may act on what they see.";
    ConstantTime[0](Program) -> Property: "property constant_time(P)",
        "The secrets of a program decide no branch, no index and no operand of a division.";
    Safe[0](Workflow) -> Property: "property safe(W)",
        "Every `assert` of a workflow holds in every run.";
    Supervisor[0](Automaton, Secret, Transducer, Alphabet, Alphabet) -> Automaton:
        "automaton _supervisor(G, phi, O, Controllable, Sensed)", "";
    NonblockingSupervisor[0](Automaton, Secret, Transducer, Alphabet, States) -> Automaton:
        "automaton _nonblocking_supervisor(G, phi, O, Controllable, Marked)", "";
    Enforceable[0](Automaton, Secret, Transducer, Alphabet) -> Property:
        "property _enforceable(G, phi, O, Controllable)", "";
    Editor[1](Automaton, Secret, Transducer, Transducer) -> Transducer:
        "transducer _editor[is_private](G, phi, O, table)", "";
    Editable[0](Automaton, Secret, Transducer, Transducer) -> Property:
        "property _editable(G, phi, O, table)", "";
    MostVisible[0](Automaton, Secret, Alphabet) -> Alphabet: "alphabet _most_visible(G, phi, V)", "";
    Watching[0](Automaton, Transducer) -> Transducer: "transducer _watching(G, O)",
        "O, which must be defined on every run of G.";
    Marking[0](Automaton, Transducer) -> Transducer: "transducer _marking(G, O)",
        "The same, and it must work in real time. It also copies `mark`.";
    Started[0](States) -> States: "states _started(S)", "The run has started in S.";
    Ipurge[0](Alphabet, Transducer) -> Transducer: "transducer _ipurge(U, policy)", "";
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_entry_is_found_by_its_name() {
        for entry in BUILTINS {
            assert_eq!(
                format!("{:?}", entry.builtin).to_lowercase(),
                entry.name().replace('_', "")
            );
        }
    }
}
