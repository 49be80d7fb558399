//! Algorithms that see an automaton as plain states and transitions: reductions and inclusion.
