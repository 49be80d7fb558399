"""Times every property of the library, as whole processes, on systems of growing size.

    python3 benches/library.py [NAME...]    # only the rows whose names contain a NAME

The independent systems have a low and a high half that ignore each other, so that most properties
hold and the search has to be complete. The random one is nondeterministic.
"""

import random
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

from harness import duration, ifpc, table

TIMEOUT = "10"
MODULES = ("observers", "opacity", "noninterference", "bsp", "anonymity")
IMPORTS = "".join(f"import std.{module}\n" for module in MODULES)
EVENTS = """
alphabet V { v[0..3] }
alphabet C { c[0..1] }
alphabet N { n[0..1] }
alphabet Down { d[0..1] }
"""

VIEW = "G, V, C"
PROMPT = f"{VIEW}, V, N, C"
STATE = "G, S, V"
SECRET = "containing(c[0]), G"
CLAIMS = [
    *(f"{name}_opaque({STATE})" for name in ("current_state", "initial_state")),
    "initial_final_state_opaque(G, S, S, V)",
    *(
        f"{name}({STATE})"
        for name in (
            "k_step_opaque[5]",
            "k_step_opaque[100]",
            "k_step_opaque_any[5]",
            "strongly_k_step_opaque[5]",
            "strongly_k_step_opaque[100]",
            "strongly_k_step_opaque_all[5]",
            "infinite_step_opaque",
            "infinite_step_opaque_any",
            "strongly_infinite_step_opaque",
            "strongly_infinite_step_opaque_all",
        )
    ),
    *(
        f"opaque containing(c[0]) in G under {observer}"
        for observer in (
            "project(V)",
            "lossy(V)",
            "noisy(V, v[0]:v[1])",
            "after(v[0], V)",
            "first[5](V)",
            "last[5](V)",
            "delayed[5](V)",
            "sampling[5](V)",
            "counting[5](V, v[0])",
            "stuttering(V)",
        )
    ),
    f"secrecy({SECRET}, project(V))",
    f"empty(disclosing({SECRET}, project(V)))",
    f"G <= largest_opaque({SECRET}, project(V))",
    f"G <= largest_prefix_closed_opaque({SECRET}, project(V))",
    "noninterference(G, V)",
    "intransitive_noninterference(G, V, Down)",
    "selective_noninterference(G, V, d[0]:c[0] | d[1]:c[1])",
    *(f"{name}({VIEW})" for name in ("R", "D", "I", "BSD", "BSI", "SR", "SD", "SI")),
    *(f"{name}({VIEW}, V | C)" for name in ("IA", "BSIA", "SIA")),
    *(f"{name}({PROMPT})" for name in ("FCD", "FCI")),
    f"FCIA({PROMPT}, V | C)",
    *(f"{name}(G, V, C | v[0])" for name in ("GNI", "IBGNI", "FC", "GNF", "NDO")),
    *(f"{name}(G, V)" for name in ("NF", "SEP", "PSP")),
    "strongly_anonymous(G, C)",
    "weakly_anonymous(G, C)",
    "conditionally_strongly_anonymous(G, d[0]:c[0] | d[1]:c[1])",
    "conditionally_weakly_anonymous(G, d[0]:c[0] | d[1]:c[1])",
]


def low_moves(rng: random.Random, states: int) -> list[tuple[int, str, int]]:
    """A connected, partial, deterministic automaton over V."""
    ring = [(state, "v[0]", (state + 1) % states) for state in range(states)]
    return ring + [
        (state, f"v[{event}]", rng.randrange(states))
        for state in range(states)
        for event in (1, 2, 3)
        if rng.random() < 0.6
    ]


def high_moves(rng: random.Random, states: int) -> list[tuple[int, str, int]]:
    """A deterministic automaton that always offers C, and offers N only in even states."""
    moves = [(state, "C", (state + 2) % states) for state in range(states)]
    moves += [(state, "N", rng.randrange(states)) for state in range(0, states, 2)]
    return [*moves, (0, "Down", 0)]


def automaton(name: str, initial: str, moves: list[tuple[int, str, int]]) -> str:
    """The declaration of an automaton."""
    body = "".join(f"  {source} -[{label}]-> {target}\n" for source, label, target in moves)
    return f"automaton {name} {{\n  initial {initial}\n{body}}}\n"


def independent(low: int, high: int) -> str:
    """The two halves, written out as one automaton."""
    rng = random.Random(low)
    lows, highs = low_moves(rng, low), high_moves(rng, high)
    moves = [(s * high + h, e, t * high + h) for s, e, t in lows for h in range(high)]
    moves += [(s * high + h, e, s * high + t) for h, e, t in highs for s in range(low)]
    secret = ", ".join(str(state * high + 2) for state in range(low))
    return automaton("G", "0, 2", moves) + f"states S = G.{{{secret}}}\n"


def composed(parts: int) -> str:
    """A low part of 20 states beside many high parts of 4."""
    rng = random.Random(parts)
    text = automaton("Low", "0", low_moves(rng, 20))
    text += "".join(automaton(f"High{at}", "0, 2", high_moves(rng, 4)) for at in range(parts))
    highs = ", ".join(f"High{at}" for at in range(parts))
    return text + f"automaton G = Low || interleave({highs})\nstates S = High0.2\n"


def leaky(states: int) -> str:
    """A random nondeterministic automaton."""
    rng = random.Random(states)
    events = [f"v[{at}]" for at in range(4)] * 3 + ["c[0]", "c[1]", "n[0]", "n[1]", "d[0]"]
    moves = [(state, rng.choice(events), (state + 1) % states) for state in range(states)]
    moves += [
        (rng.randrange(states), rng.choice(events), rng.randrange(states))
        for _ in range(2 * states)
    ]
    secret = ", ".join(map(str, range(1, states, 10)))
    return automaton("G", "0, 1", moves) + f"states S = G.{{{secret}}}\n"


def forum(agents: int) -> str:
    """Five states for each agent. Posting twice in a row shows, but not who does it."""
    return f"""
alphabet Events {{ post[1..{agents}], name[1..{agents}], tick }}
transducer reveals = union(name[p]:post[p] for p in 1..{agents})
automaton G {{
  initial s[1..{agents}, 0]
  for p in 1..{agents}, k in 0..4 {{
    if k != 3 {{ s[p, k] -[post[p]]-> s[p, (k + 1) % 5] }}
    if k != 1 {{ s[p, k] -[tick]-> s[p, (2 * k + 1) % 5] }}
    if k == 4 {{ s[p, k] -[name[p]]-> s[p, 0] }}
    for q in 1..{agents} if q != p {{ s[p, k] -[post[q]]-> s[q, (k + 2) % 5] }}
  }}
}}
"""


def archive(releases: int, each: int) -> str:
    """100 states. Each declassifying event releases `each` hidden ones, and refills their quota."""
    rng = random.Random(releases)
    moves = [(s * 10 + q, e, t * 10 + q) for s, e, t in low_moves(rng, 10) for q in range(10)]
    moves += [(s * 10 + q, "h", s * 10 + q + 1) for s in range(10) for q in range(9)]
    for state in range(10):
        for event in rng.sample(range(releases), releases // 2):
            target = rng.randrange(10) * 10
            moves += [(state * 10 + quota, f"d[{event}]", target) for quota in range(10)]
    return f"""
alphabet V {{ v[0..3] }}
alphabet Others {{ h[0..{releases * each - 1}], d[0..{releases - 1}] }}
transducer releases = union(
  d[i]:h[(i + k * k) % {releases} + k * {releases}] | d[i]:h[(i + k) % {releases}]
  for i in 0..{releases - 1}, k in 0..{each - 1}
)
{automaton("G", "0", moves)}"""


def timed(folder: Path, model: str, claim: str) -> str:
    """The time of a whole process that decides one claim, with its verdict unless that holds."""
    path = folder / "model.ifp"
    path.write_text(f"{IMPORTS}{model}{claim}\n", encoding="utf-8")
    done = ifpc("verify", path, "--format", "json", "--timeout", TIMEOUT, "--memory-limit", "2G")
    verdict = done.results()[0]["verdict"]
    return duration(done.seconds) + ("" if verdict == "holds" else f" ({verdict})")


def compare(title: str, systems: dict[str, str], claims: list[str]) -> None:
    """Prints one table, with a column for each system."""
    wanted = [claim for claim in claims if any(name in claim for name in sys.argv[1:] or [""])]
    if not wanted:
        return
    with TemporaryDirectory() as folder:
        rows = (
            ["`" + claim.replace("|", "\\|") + "`"]
            + [timed(Path(folder), model, claim) for model in systems.values()]
            for claim in wanted
        )
        table([title, *systems], rows)
    print()


def main() -> None:
    """Prints the three tables."""
    systems = {
        "100 independent": independent(10, 10),
        "10,000 independent": independent(1000, 10),
        "20 x 4^12 composed": composed(12),
        "100 random": leaky(100),
    }
    compare("States", {name: EVENTS + text for name, text in systems.items()}, CLAIMS)
    compare(
        "Anonymous events",
        {f"{agents} ({5 * agents} states)": forum(agents) for agents in (10, 20, 40)},
        [
            "weakly_anonymous(G - containing(name), post)",
            "conditionally_weakly_anonymous(G, reveals)",
            "conditionally_strongly_anonymous(G, reveals)",
        ],
    )
    compare(
        "Declassifying events, 100 states",
        {"5": archive(5, 1), "10": archive(10, 1), "10, overlapping": archive(10, 3)},
        [
            "selective_noninterference(G, V, releases)",
            "opaque changed_by(selective(V, releases)) in G under selective(V, releases)",
        ],
    )


if __name__ == "__main__":
    main()
