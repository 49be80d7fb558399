"""Runs one check with a peer from PyPI, and prints the verdict and the check's CPU seconds.

    python_peers.py mata SMALLER.mata BIGGER.mata
    python_peers.py faudes WIDTH

A third figure is the seconds from the start of reading to the verdict. It stands for the whole
process, so that a peer is not blamed for starting Python.
"""

# mypy: disable-error-code="import-not-found, import-untyped"

import itertools
import sys
import time
from collections.abc import Callable


def mata(smaller: str, bigger: str) -> Callable[[], Callable[[], bool]]:
    """Mata's antichain inclusion."""
    from libmata import alphabets, parser
    from libmata.nfa import nfa

    def read() -> Callable[[], bool]:
        alphabet = alphabets.OnTheFlyAlphabet()
        sides = [parser.from_mata(path, alphabet) for path in (smaller, bigger)]
        return lambda: bool(nfa.is_included(*sides, alphabet, {"algorithm": "antichains"}))

    return read


def grid(width: int) -> Callable[[], Callable[[], bool]]:
    """Current-state opacity of a corner of the grid: project both sides, then test inclusion."""
    import faudes

    cells = list(itertools.product(range(width), repeat=2))

    def walker(secret: bool) -> faudes.Generator:
        generator = faudes.Generator()
        for x, y in cells:
            generator.InsEvent(f"mast{x // 2}_{y // 2}")
            generator.InsInitState(f"at{x}_{y}")
            if ((x, y) == (0, 0)) == secret:
                generator.SetMarkedState(f"at{x}_{y}")
        for x, y in cells:
            for u, v in ((x, y), (x - 1, y), (x + 1, y), (x, y - 1), (x, y + 1)):
                if 0 <= u < width and 0 <= v < width:
                    generator.SetTransition(f"at{x}_{y}", f"mast{u // 2}_{v // 2}", f"at{u}_{v}")
        return generator

    def check(sides: list[faudes.Generator]) -> bool:
        seen = [faudes.Generator(), faudes.Generator()]
        for side, result in zip(sides, seen, strict=True):
            faudes.Project(side, side.Alphabet(), result)
        return bool(faudes.LanguageInclusion(*seen))

    def read() -> Callable[[], bool]:
        sides = [walker(secret=True), walker(secret=False)]
        return lambda: check(sides)

    return read


def main() -> None:
    """Times the peer that the arguments name."""
    read = mata(*sys.argv[2:]) if sys.argv[1] == "mata" else grid(int(sys.argv[2]))
    start = time.thread_time()
    check = read()
    ready = time.thread_time()
    holds = check()
    end = time.thread_time()
    print("included" if holds else "not-included", end - ready, end - start)


if __name__ == "__main__":
    main()
