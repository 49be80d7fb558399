"""Times `ifpc verify` beside merc, Mata and libFAUDES, and checks that the verdicts agree.

Run setup.sh once. CORPUS is a folder of NAME-lhs.mata and NAME-rhs.mata files, perhaps with an
expected.tsv that has the columns `name` and `verdict`. families.py writes such a folder.

A peer's check is timed in CPU time and ifpc's in wall time, so a busy machine favours the peers.
"""

import argparse
import csv
import json
import signal
import statistics
import sys
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

HERE = Path(__file__).resolve().parent
sys.path.insert(0, str(HERE.parent))

from corpus import noninterference, records  # noqa: E402
from harness import IFPC, duration, repeated, table  # noqa: E402

MERC = HERE / "installed" / "merc" / "release" / "merc-runner"
PYTHON = [HERE / "installed" / "python" / "bin" / "python", HERE / "python_peers.py"]
VERDICTS = {"holds": "included", "violated": "not-included"}

Command = Sequence[str | Path]


@dataclass(frozen=True)
class Timing:
    """The best of a few runs. Without a verdict, the times are the cap: a lower bound."""

    verdict: str | None
    check: float
    process: float

    def __str__(self) -> str:
        return ("" if self.verdict else "> ") + duration(self.check)


@dataclass(frozen=True)
class Pair:
    """Every tool's timing on one check."""

    name: str
    ifpc: Timing
    peers: dict[str, Timing]

    def best(self, prefix: str = "") -> Timing:
        """The quickest of the peers whose names start with `prefix`."""
        chosen = (timing for name, timing in self.peers.items() if name.startswith(prefix))
        return min(chosen, key=lambda timing: timing.check)

    def best_process(self) -> float:
        """The quickest peer's time with reading included."""
        return min(timing.process for timing in self.peers.values())


def capped(command: Command, cap: int) -> Command:
    """The command, killed after `cap` seconds of CPU time."""
    return ["prlimit", f"--cpu={cap}", *command]


def time_peer(command: Command, cap: int) -> Timing:
    """Runs a peer that prints its verdict, its check time and perhaps its whole time."""
    timings = []
    for run in repeated(capped(command, cap), patience=1.0):
        if run.status == 0:
            verdict, check, *whole = run.output.split()
            timings.append(Timing(verdict, float(check), float(whole[0]) if whole else run.seconds))
        elif run.status != -signal.SIGKILL:
            raise SystemExit(f"{' '.join(map(str, command))} ended with {run.status}")
    return fastest(timings, cap)


def time_ifpc(arguments: Command, cap: int) -> Timing:
    """Runs `ifpc verify` on a model with one property."""
    timings = []
    for run in repeated(capped([IFPC, "verify", "--format", "json", *arguments], cap)):
        if run.status in (0, 1):
            [result] = run.results()
            timings.append(Timing(VERDICTS[result["verdict"]], result["seconds"], run.seconds))
        elif run.status not in (3, -signal.SIGKILL):
            raise SystemExit(f"ifpc ended with {run.status}: {run.output}")
    return fastest(timings, cap)


def fastest(timings: list[Timing], cap: int) -> Timing:
    """The least of each time."""
    if not timings:
        return Timing(None, cap, cap)
    check, process = min(one.check for one in timings), min(one.process for one in timings)
    return Timing(timings[0].verdict, check, process)


def agreed(pair: Pair, expected: str | None) -> Pair:
    """Stops the benchmark if two verdicts differ."""
    verdicts = {name: timing.verdict for name, timing in pair.peers.items()}
    verdicts |= {"ifpc": pair.ifpc.verdict, "expected": expected}
    if len(set(verdicts.values()) - {None}) > 1:
        raise SystemExit(f"the verdicts on {pair.name} differ: {verdicts}")
    return pair


def measure(corpus: Path, pattern: str, cap: int) -> Iterator[Pair]:
    """Runs every tool on each pair of the corpus."""
    expected = {}
    if (corpus / "expected.tsv").exists():
        lines = (corpus / "expected.tsv").read_text().splitlines()
        expected = {row["name"]: row["verdict"] for row in csv.DictReader(lines, delimiter="\t")}
    for smaller in sorted(corpus.resolve().glob(f"{pattern}-lhs.mata")):
        name = smaller.name.removesuffix("-lhs.mata")
        files = [smaller, smaller.with_name(f"{name}-rhs.mata")]
        with TemporaryDirectory() as folder:
            model = Path(folder) / "pair.ifp"
            left, right = (json.dumps(str(file), ensure_ascii=False) for file in files)
            model.write_text(f"automaton A from {left}\nautomaton B from {right}\nA <= B\n")
            ifpc = time_ifpc([model], cap)
        peers = {
            "merc bfs": time_peer([MERC, "bfs", "reduce", "inclusion", *files], cap),
            "merc dfs": time_peer([MERC, "dfs", "reduce", "inclusion", *files], cap),
            "Mata": time_peer([*PYTHON, "mata", *files], cap),
        }
        yield agreed(Pair(name, ifpc, peers), expected.get(name))


def report(pairs: Iterator[Pair]) -> None:
    """Prints the table of pairs, then the summary."""
    done: list[Pair] = []

    def row(pair: Pair) -> list[object]:
        done.append(pair)
        checks = [pair.ifpc, *pair.peers.values(), f"{pair.best().check / pair.ifpc.check:.3g}"]
        whole = [duration(pair.ifpc.process), duration(pair.best_process())]
        return [pair.name, pair.ifpc.verdict or "unknown", *checks, *whole]

    header = ["Pair", "Verdict", "ifpc", "merc bfs", "merc dfs", "Mata", "Best peer / ifpc"]
    table([*header, "ifpc, whole process", "Best peer, whole process"], map(row, pairs))

    def mean(peer: str, least: float) -> list[object]:
        times = [(pair.best(peer).check, pair.ifpc.check) for pair in done]
        ratios = [theirs / ours for theirs, ours in times if theirs >= least]
        ratio = f"{statistics.geometric_mean(ratios):.3g}" if ratios else "-"
        return [f"{peer or 'the best peer'} needs {duration(least)} or more", len(ratios), ratio]

    print()
    means = [mean("", 0.05), mean("", 0.001), mean("merc", 0.05)]
    table(["Pairs where", "Count", "Times faster, geometric mean"], means)
    slower = [pair.name for pair in done if pair.ifpc.process > pair.best_process() + 0.005]
    print("\nA peer that passed the cap counts as taking the cap.")
    print(f"Over 5 ms slower than the best peer as a whole process: {', '.join(slower) or 'none'}.")


def compare_grid(model: Path, width: int, cap: int) -> None:
    """Prints libFAUDES beside ifpc on the property `now` of the grid model."""
    ifpc = time_ifpc([model, "-D", f"W={width}", "--only", "now"], cap)
    faudes = time_peer([*PYTHON, "faudes", str(width)], cap)
    agreed(Pair("the grid", ifpc, {"libFAUDES": faudes}), None)
    row = [width, ifpc, duration(ifpc.process), faudes, f"{faudes.check / ifpc.check:.3g}"]
    table(["Grid width", "ifpc", "ifpc, whole process", "libFAUDES", "libFAUDES / ifpc"], [row])


def compare_systems(folder: Path, cap: int) -> None:
    """Prints merc, with and without its reduction, beside ifpc on noninterference.tsv."""
    modes = [(order, reduce) for order in ("bfs", "dfs") for reduce in ("reduce", "plain")]

    def row(check: dict[str, str]) -> list[object]:
        system, high = folder.resolve() / check["file"], check["high_regex"]
        with TemporaryDirectory() as scratch:
            model = Path(scratch) / "check.ifp"
            model.write_text(noninterference(system, high))
            ifpc = time_ifpc([model], cap)
        question: Command = ["noninterference", system, check["silent"], high]
        peers = {" ".join(mode): time_peer([MERC, *mode, *question], cap) for mode in modes}
        pair = agreed(Pair(check["file"], ifpc, peers), check["verdict"])
        shown = "`" + high.replace("|", "\\|") + "`"
        return [pair.name, shown, ifpc, pair.best(), f"{pair.best().check / ifpc.check:.3g}"]

    header = ["System", "High events", "ifpc", "merc, best of four modes", "merc / ifpc"]
    table(header, map(row, records(folder / "noninterference.tsv")))


def main() -> None:
    """Runs the comparisons that the arguments ask for."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", type=Path, nargs="?", metavar="CORPUS")
    parser.add_argument("--only", default="*", metavar="GLOB", help="the names of the pairs to run")
    parser.add_argument("--cap", type=int, default=5, help="CPU seconds for each run on a pair")
    parser.add_argument("--grid", type=Path, metavar="GRID.ifp", help="also run libFAUDES")
    parser.add_argument("--width", type=int, default=48, help="the width of the grid")
    parser.add_argument("--systems", type=Path, metavar="FOLDER", help="also run its .aut checks")
    arguments = parser.parse_args()
    if not (arguments.corpus or arguments.grid or arguments.systems):
        parser.error("give a corpus, --grid or --systems")
    if arguments.corpus:
        report(measure(arguments.corpus, arguments.only, arguments.cap))
    if arguments.systems:
        print()
        compare_systems(arguments.systems, arguments.cap)
    if arguments.grid:
        print()
        compare_grid(arguments.grid, arguments.width, cap=300)


if __name__ == "__main__":
    main()
