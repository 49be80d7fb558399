"""What the benchmarks share: running the release build, and printing tables."""

import json
import os
import subprocess
import time
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryFile
from typing import Any

ROOT = Path(__file__).resolve().parent.parent
IFPC = Path(os.environ.get("IFPC", ROOT / "target" / "release" / "ifpc"))


@dataclass(frozen=True)
class Run:
    """One finished process."""

    seconds: float
    megabytes: float
    status: int
    output: str

    def results(self) -> list[dict[str, Any]]:
        """The results of `ifpc verify --format json`."""
        results: list[dict[str, Any]] = json.loads(self.output)["results"]
        return results


def run(command: Sequence[str | Path]) -> Run:
    """Runs a command once, for its wall time and peak resident memory."""
    with TemporaryFile() as output:
        start = time.perf_counter()
        process = subprocess.Popen(command, stdout=output, stderr=subprocess.DEVNULL)
        _, status, usage = os.wait4(process.pid, 0)
        seconds = time.perf_counter() - start
        process.returncode = os.waitstatus_to_exitcode(status)
        output.seek(0)
        return Run(seconds, usage.ru_maxrss / 1024, process.returncode, output.read().decode())


def repeated(command: Sequence[str | Path], times: int = 5, patience: float = 2.0) -> list[Run]:
    """Runs a command up to `times` times, stopping once `patience` seconds are spent."""
    runs = [run(command)]
    while len(runs) < times and sum(done.seconds for done in runs) < patience:
        runs.append(run(command))
    return runs


def ifpc(*arguments: str | Path) -> Run:
    """The fastest of a few runs of the release build. An error in the input is fatal."""
    best = min(repeated([IFPC, *arguments]), key=lambda done: done.seconds)
    if best.status not in (0, 1, 3):
        raise SystemExit(f"ifpc {' '.join(map(str, arguments))} ended with {best.status}")
    return best


def duration(seconds: float) -> str:
    """Three significant digits, in a unit that suits them."""
    for unit, size in (("s", 1.0), ("ms", 1e-3)):
        if seconds >= size * 0.9995:
            return f"{seconds / size:.3g} {unit}"
    return f"{seconds / 1e-6:.3g} µs"


def table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Prints a Markdown table, each row as soon as it is known."""
    print("| " + " | ".join(header) + " |")
    print("|" + "---|" * len(header))
    for row in rows:
        print("| " + " | ".join(map(str, row)) + " |", flush=True)
