"""Reading, checking and expanding `.ifp` files of several shapes, with nothing hard to decide."""

import random
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

from harness import duration, ifpc, table

EVENTS = "alphabet Events { a, b, c }\n"


def grid(width: int) -> Iterator[str]:
    """Loops with a condition, over a family of events."""
    yield f"const W = {width}\n"
    yield """
        alphabet Masts { mast[0..W / 2 - 1, 0..W / 2 - 1] }
        automaton Walker {
          initial at[0..W - 1, 0..W - 1]
          for x in 0..W - 1, y in 0..W - 1, dx in -1..1, dy in -1..1
            if abs[dx] + abs[dy] <= 1 and x + dx >= 0 and x + dx < W
              and y + dy >= 0 and y + dy < W {
            at[x, y] -[mast[(x + dx) / 2, (y + dy) / 2]]-> at[x + dx, y + dy]
          }
        }
    """


def transitions(count: int) -> Iterator[str]:
    """One automaton, written out line by line."""
    choose = random.Random(1)
    yield EVENTS + "automaton G {\n  initial q0\n"
    for number in range(count):
        yield f"  q{number // 10} -[{choose.choice('abc')}]-> q{choose.randrange(count // 10)}\n"
    yield "}\n"


def words(count: int) -> Iterator[str]:
    """One long union."""
    choose = random.Random(1)
    yield EVENTS + "language L = eps\n"
    for _ in range(count):
        yield f"  | {' '.join(choose.choices('abc', k=12))}\n"


def definitions(count: int) -> Iterator[str]:
    """A chain in which each definition needs the next."""
    yield EVENTS + f"language L{count} = a\n"
    for number in range(count):
        yield f"language L{number} = L{number + 1}\n"


MODELS: dict[str, Callable[[], Iterator[str]]] = {
    "4 x 4 grid, from loops": partial(grid, 4),
    "256 x 256 grid, from loops": partial(grid, 256),
    "1024 x 1024 grid, from loops": partial(grid, 1024),
    "100,000 transitions, written out": partial(transitions, 100_000),
    "1,000,000 transitions, written out": partial(transitions, 1_000_000),
    "10,000,000 transitions, written out": partial(transitions, 10_000_000),
    "a union of 100,000 words": partial(words, 100_000),
    "a chain of 100,000 definitions": partial(definitions, 100_000),
}


def rows(path: Path) -> Iterator[tuple[str, str, str]]:
    """The time and memory of the whole process for each model."""
    for name, model in MODELS.items():
        with path.open("w") as file:
            file.writelines(model())
            file.write("holds[true]\n")
        best = ifpc("verify", path)
        yield name, duration(best.seconds), f"{best.megabytes:.0f} MB"


if __name__ == "__main__":
    with TemporaryDirectory() as folder:
        table(["Model", "Time", "Memory"], rows(Path(folder) / "model.ifp"))
