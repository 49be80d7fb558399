"""Times the playground in Chromium beside the command, at a usual size and at ten times that.

    playground/build && python3 benches/playground.py [FEATURE...]

The browser's time runs from the press of Verify until every result is on the page. The command is
`ifpc verify --report`, which does the same work. The two take turns, and the best run of each
counts. The first run in a new browser is shown too, since much of its code is not optimised yet.
"""

import json
import re
import subprocess
import sys
from collections.abc import Callable, Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

import programs
import variables
from enforcement import BUILDING, GRID
from harness import IFPC, ROOT, duration, run, table

ROUNDS = 5
MODELS = ROOT / "benches" / "models"

Writer = Callable[[Path, int], list[Path]]
"""Writes a model of some size into a folder, and gives it with the files that it reads."""


def sized(source: Path, constant: str, change: Callable[[str], str] = str) -> Writer:
    """The model in `source`, with the size as the value of `constant`."""

    def write(folder: Path, size: int) -> list[Path]:
        text = change(source.read_text("utf-8"))
        text = re.sub(rf"const {constant} = \d+", f"const {constant} = {size}", text)
        (folder / "model.ifp").write_text(text, "utf-8")
        return [folder / "model.ifp"]

    return write


def instead_of_guard(ending: str) -> Callable[[str], str]:
    """Replaces a model's supervisor, and all that follows it."""
    return lambda text: text.split("automaton Guard")[0] + ending


EDITOR = """transducer Editor = insertion(Walker, Walker.secret, Masts)
opaque Walker.secret in Walker under Editor
"""
MASK = """alphabet Shown = most_visible(Building, Building.vault, any)
current_state_opaque(Building, Building.vault, Shown)
"""


def net(folder: Path, tokens: int) -> list[Path]:
    """The Kanban net, all of whose markings are searched for a deadlock."""
    (folder / "net.pnml").write_text(variables.pnml(variables.kanban(), tokens), "utf-8")
    (folder / "model.ifp").write_text('automaton G from "net.pnml"\ndeadlock_free(G)\n', "utf-8")
    return [folder / "model.ifp", folder / "net.pnml"]


def program(folder: Path, statements: int) -> list[Path]:
    return [programs.write(folder / "model.ifp", *programs.go_left(statements))]


# Each has what its size counts, and two sizes. A grid's width and a net's tokens grow by less than
# ten, so that the cells and the markings grow by about ten.
FEATURES: dict[str, tuple[Writer, str, tuple[int, int]]] = {
    "variables": (sized(MODELS / "cryptographers_local.ifp", "N"), "{} diners", (20, 200)),
    "Petri nets": (net, "{} tokens", (3, 4)),
    "compositions": (sized(MODELS / "office_local.ifp", "N"), "{} people", (10, 100)),
    "supervisor": (sized(GRID, "W"), "width {}", (80, 256)),
    "editor": (sized(GRID, "W", instead_of_guard(EDITOR)), "width {}", (10, 32)),
    "mask": (sized(BUILDING, "N", instead_of_guard(MASK)), "{} people", (2, 20)),
    "programs": (program, "{} statements", (1_000, 10_000)),
}


def compare(files: list[Path]) -> list[str]:
    """The command's best time, the browser's first and best, and the ratio of the best."""
    report = files[0].with_name("report.html")
    command: list[str | Path] = [IFPC, "verify", files[0], "--format=json", "--report", report]
    timer: list[str | Path] = ["node", ROOT / "playground" / "scripts" / "time.js", *files]
    native, browser = [], []
    with subprocess.Popen(timer, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as page:
        assert page.stdin and page.stdout
        page.stdout.readline()
        for _ in range(ROUNDS):
            done = run(command)
            print(file=page.stdin, flush=True)
            shown = json.loads(page.stdout.readline())
            verdicts = [result["verdict"] for result in done.results()]
            if not verdicts or "unknown" in verdicts or verdicts != shown["verdicts"]:
                raise SystemExit(f"the command says {verdicts}, and the page {shown['verdicts']}")
            native.append(done.seconds)
            browser.append(shown["seconds"])
    times = map(duration, (min(native), browser[0], min(browser)))
    return [*times, f"{min(browser) / min(native):.1f}"]


def rows(names: list[str]) -> Iterator[list[str]]:
    for name in names:
        write, unit, sizes = FEATURES[name]
        for size in sizes:
            with TemporaryDirectory() as folder:
                yield [name, unit.format(f"{size:,}"), *compare(write(Path(folder), size))]


if __name__ == "__main__":
    header = ["Feature", "Size", "Command", "Browser, first run", "Browser", "Ratio"]
    table(header, rows(sys.argv[1:] or list(FEATURES)))
