"""Times the Python module: sweeps, large automata, and each feature beside the command.

    python benches/python.py [sweeps | transfer | start | features]...

The interpreter must have the module, from a release build. Times are the processor's, for all
threads, and the least of a few runs. Sweeps have the clock's too, and features in Python have
only that.
"""

import pickle
import random
import resource
import sys
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

from commands import plant, program
from harness import IFPC, ROOT, duration, run, table
from variables import kanban, pnml

import ifpc

MODELS = ROOT / "benches" / "models"
GRID = ROOT / "tests" / "cases" / "enforcement" / "grid.ifp"
SWEEP = 1000
TRANSITIONS = 1_000_000
NOTIONS = ("current_state", "infinite_step", "strongly_infinite_step")

PLAIN = """
const N = 1
alphabet Seen { a, b }
alphabet Unseen { h }
automaton G {
  initial at[0]
  for i in 0..N { at[i] -[a]-> at[i + 1] }
  at[0] -[h]-> aside -[b]-> spy
}
"""


def least(job: Callable[[], object], clock: Callable[[], float] = time.process_time) -> float:
    """The least time of up to 20 runs, of which there are fewer once they have taken 3 s."""
    times: list[float] = []
    while len(times) < 3 or (len(times) < 20 and sum(times) < 3):
        start = clock()
        job()
        times.append(clock() - start)
    return min(times)


def process(*call: str | Path) -> float:
    def once() -> None:
        if (status := run(call).status) not in (0, 1):
            raise SystemExit(f"{' '.join(map(str, call))} ended with {status}")

    return least(once, lambda: sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]))


def sweeps(folder: Path) -> None:
    def written(text: str) -> Callable[[int], object]:
        return lambda n: ifpc.loads(text, defines={"N": 1 + n % 10}).verify()[0].verdict

    def built(n: int) -> object:
        chain = [(at, "a", at + 1) for at in range(1 + n % 10)]
        given = ifpc.Automaton([0], [*chain, (0, "h", "aside"), ("aside", "b", "spy")])
        model = ifpc.loads("", automata={"G": given})
        return model.eval("current_state_opaque(G, G.spy, a | b)").verdict

    def row(name: str, check: Callable[[int], object]) -> list[str]:
        def sweep() -> None:
            if {check(n) for n in range(SWEEP)} != {"violated"}:
                raise SystemExit(f"{name}: a wrong verdict")

        return [name, duration(least(sweep)), duration(least(sweep, time.perf_counter))]

    checks = {
        "an inclusion": written(f"{PLAIN}G <= a*"),
        "opacity, with `import std.opacity`": written(
            f"import std.opacity\n{PLAIN}current_state_opaque(G, G.spy, Seen)"
        ),
        "the same with three notions": written(
            f"import std.opacity\n{PLAIN}"
            + "".join(f"{notion}_opaque(G, G.spy, Seen)\n" for notion in NOTIONS)
        ),
        "opacity of an `Automaton`, by `eval` with the whole library": built,
    }
    table([f"{SWEEP:,} models", "Processor", "Clock"], (row(*item) for item in checks.items()))


def transfer(folder: Path) -> None:
    def row(name: str, state: Callable[[int], ifpc.State]) -> list[str]:
        chance, file = random.Random(1), folder / "large.fsm"
        states = [state(number) for number in range(TRANSITIONS // 4)]
        transitions = [(at, event, chance.choice(states)) for at in states for event in "abcd"]
        automaton = ifpc.Automaton(states[:1], transitions)
        automaton.save(file)
        times = [
            least(lambda: ifpc.loads("", automata={"G": ifpc.Automaton(states[:1], transitions)})),
            least(lambda: ifpc.load(file)),
            least(lambda: automaton.transitions),
            least(lambda: pickle.loads(pickle.dumps(automaton))),
        ]
        return [name, *map(duration, times)]

    names: dict[str, Callable[[int], ifpc.State]] = {"numbers": int, "words": "s{:x}_idle".format}
    header = [f"{TRANSITIONS:,} transitions", "From a list", "From `.fsm`", "To a list", "Pickled"]
    table(header, (row(f"states are {name}", state) for name, state in names.items()))


def start(folder: Path) -> None:
    small = ["verify", str(ROOT / "examples" / "leak.ifp")]
    calls: dict[str, list[str | Path]] = {
        "the binary, on a small model": [IFPC, *small],
        "the wheel's command, on the same": [Path(sys.executable).with_name("ifpc"), *small],
        "Python, doing nothing": [sys.executable, "-c", "pass"],
        "`import ifpc`": [sys.executable, "-c", "import ifpc"],
    }
    table(["Process", "Time"], ([name, duration(process(*call))] for name, call in calls.items()))


Job = tuple[Path, dict[str, int], str | None]
"""A file, its defines, and the expression to evaluate if it is not to be verified."""


def jobs(folder: Path, is_large: bool) -> Iterator[tuple[str, Job]]:
    """Each feature at a usual size, or at about ten times as many states, parts or statements."""

    def saved(name: str, text: str) -> Path:
        (folder / name).write_text(text, "utf-8")
        return folder / name

    scale = 10 if is_large else 1
    walker = saved("walker.ifp", GRID.read_text("utf-8").split("automaton Guard")[0])
    saved("net.pnml", pnml(kanban(), free=3 if is_large else 2))
    net = 'automaton Net from "net.pnml"\nopaque where[Net.faulty2 > 0] in Net under Shown'
    net = f"import std.observers\ntransducer Shown = project(enter | leave)\n{net}"
    office = MODELS / "guarded_office.ifp"
    yield "variables", (MODELS / "office_local.ifp", {"N": 10 * scale}, None)
    yield "a Petri net", (saved("net.ifp", net), {}, None)
    yield "a composition", (MODELS / "lockers.ifp", {"N": 5 * scale}, None)
    supervisor = "supervisor(Walker, Walker.secret, Masts, Gates)"
    yield "a supervisor", (walker, {"W": 100 if is_large else 32}, supervisor)
    editor = "insertion(Walker, Walker.secret, Masts)"
    yield "an editor", (walker, {"W": 24 if is_large else 8}, editor)
    yield "a mask", (office, {"N": 3 * scale}, "most_visible(Building, Building.vault, any)")
    yield "a program", (saved("code.ifp", program(1000 * scale)), {}, None)
    large = saved("plant.ifp", plant(30_000 * scale))
    yield "a written-out automaton", (large, {}, None)
    yield "the same by `eval`", (large, {}, "infinite_step_opaque(G, G.secret, Seen)")


def side_by_side(file: Path, defines: dict[str, int], expression: str | None) -> list[str]:
    def module() -> object:
        model = ifpc.load(file, defines=defines)
        return model.eval(expression) if expression else model.verify()

    call: list[str | Path] = ["eval", file, expression] if expression else ["verify", file]
    options = [f"-D{name}={value}" for name, value in defines.items()]
    command = process(IFPC, *call, *options, "--format=json")
    # The processor's time of a thread that is still running may be counted late.
    python = least(module, time.perf_counter)
    return [duration(command), duration(python), f"{python / command:.2f}"]


def features(folder: Path) -> None:
    rows = (
        [name, size, *side_by_side(*job)]
        for size in ("usual", "ten times")
        for name, job in jobs(folder, size != "usual")
    )
    table(["Feature", "Size", "Command", "Python", "Ratio"], rows)


def main() -> None:
    parts = {part.__name__: part for part in (sweeps, transfer, start, features)}
    for name in sys.argv[1:] or parts:
        with TemporaryDirectory() as folder:
            parts[name](Path(folder))
        print()


if __name__ == "__main__":
    main()
