//! The notions of opacity for states, on automata with no cycle, whose runs can all be listed.

use super::*;

const STATES: usize = 6;

/// What is seen of a run, and its states between one observation and the next.
#[derive(Clone)]
struct Run {
    seen: String,
    stretches: Vec<Vec<usize>>,
}

impl Run {
    fn first(&self) -> usize {
        self.stretches[0][0]
    }

    fn last(&self) -> usize {
        *self.stretches.last().unwrap().last().unwrap()
    }

    fn then(mut self, letter: char, state: usize) -> Self {
        if "ab".contains(letter) {
            self.seen.push(letter);
            self.stretches.push(Vec::new());
        }
        self.stretches.last_mut().unwrap().push(state);
        self
    }
}

fn runs(initial: &[usize], transitions: &Transitions) -> Vec<Run> {
    let start = |&state: &usize| Run { seen: String::new(), stretches: vec![vec![state]] };
    let (mut runs, mut pending) = (Vec::new(), initial.iter().map(start).collect_vec());
    while let Some(run) = pending.pop() {
        let onward = transitions.iter().filter(|transition| transition.0 == run.last());
        pending.extend(onward.map(|&(_, letter, to)| run.clone().then(letter, to)));
        runs.push(run);
    }
    runs
}

/// Whether every observation has a run that is innocent.
fn is_covered(runs: &[Run], is_innocent: impl Fn(&Run) -> bool) -> bool {
    runs.iter().all(|run| runs.iter().any(|other| other.seen == run.seen && is_innocent(other)))
}

#[test]
fn every_notion_meets_its_definition() {
    let (mut rng, mut exam) = (Rng::with_seed(10), Exam::default());
    for at in 0..80 {
        let mut edges = transitions(&mut rng, STATES, "aabh_", 7);
        edges.retain(|(from, _, to)| from < to);
        let initial = [&[0][..], &[0, 1], &[0, 1, 2]][rng.usize(0..3)];
        let [secret, start] = [(); 2].map(|()| rng.choose_multiple(0..STATES, 1 + at % 2));
        exam.declarations += &automaton(&format!("G{at}"), STATES, initial, &edges);
        let runs = runs(initial, &edges);

        let set = |states: &[usize]| format!("G{at}.{{{}}}", states.iter().join(", "));
        let call = |name: &str| format!("{name}(G{at}, {}, a | b)", set(&secret));
        exam.ask(
            call("current_state_opaque"),
            is_covered(&runs, |run| !secret.contains(&run.last())),
        );
        exam.ask(
            call("initial_state_opaque"),
            is_covered(&runs, |run| !secret.contains(&run.first())),
        );
        exam.ask(
            format!("initial_final_state_opaque(G{at}, {}, {}, a | b)", set(&start), set(&secret)),
            is_covered(&runs, |run| {
                !(start.contains(&run.first()) && secret.contains(&run.last()))
            }),
        );

        let k = rng.usize(0..3);
        for (name, depth, index) in
            [("k", k, format!("[{k}]")), ("infinite", STATES, String::new())]
        {
            for (weak, strong, any_counts) in [("", "_all", false), ("_any", "", true)] {
                // Whether the stretch so many observations ago is not secret, or was never there.
                let is_clear = |run: &Run, ago: usize| {
                    run.stretches.iter().rev().nth(ago).is_none_or(|stretch| match any_counts {
                        true => !stretch.iter().any(|state| secret.contains(state)),
                        false => !stretch.iter().all(|state| secret.contains(state)),
                    })
                };
                let each = (0..=depth).all(|ago| is_covered(&runs, |run| is_clear(run, ago)));
                exam.ask(call(&format!("{name}_step_opaque{weak}{index}")), each);
                let all = is_covered(&runs, |run| (0..=depth).all(|ago| is_clear(run, ago)));
                exam.ask(call(&format!("strongly_{name}_step_opaque{strong}{index}")), all);
            }
        }
    }
    exam.finish("abh");
}
