"""Writes seeded inclusion problems of several families into a folder, for compare.py."""

import itertools
import sys
from collections.abc import Hashable, Iterable, Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from random import Random

Move = tuple[Hashable, int, Hashable]


@dataclass(frozen=True)
class Nfa:
    """An automaton whose states may have any names."""

    initial: list[Hashable]
    final: list[Hashable]
    moves: list[Move]

    def text(self, random: Random) -> str:
        """The .mata form, shuffled so that no tool gains from the order of construction."""
        ends = (state for source, _, target in self.moves for state in (source, target))
        states = list(dict.fromkeys([*self.initial, *self.final, *ends]))
        random.shuffle(states)
        name = {state: f"q{number}" for number, state in enumerate(states)}
        lines = sorted({f"{name[source]} {on} {name[target]}" for source, on, target in self.moves})
        initial, final = (" ".join(map(name.__getitem__, s)) for s in (self.initial, self.final))
        head = ["@NFA-explicit", "%Alphabet-auto", f"%Initial {initial}", f"%Final {final}"]
        return "\n".join([*head, *lines, ""])


def random_nfa(random: Random, size: int, density: float, final: float, letters: int = 2) -> Nfa:
    """Tabakov and Vardi's model: `density` moves for each state and letter."""
    moves: list[Move] = [(0, on, random.randrange(size)) for on in range(letters)]
    for on, _ in itertools.product(range(letters), range(int(size * density))):
        moves.append((random.randrange(size), on, random.randrange(size)))
    return Nfa([0], [0, *random.sample(range(1, size), int((size - 1) * final))], moves)


def universal(letters: int = 2) -> Nfa:
    """Every word."""
    return Nfa([0], [0], [(0, on, 0) for on in range(letters)])


def window(depth: int, letters: Iterable[int], shorter: bool = False) -> Nfa:
    """One of `letters` is `depth` from the end, or if asked the word is shorter than that."""
    moves: list[Move] = [("wait", on, "wait") for on in (0, 1)]
    initial: list[Hashable] = ["wait"]
    final: list[Hashable] = []
    for chain in letters:
        moves.append(("wait", chain, (chain, 1)))
        moves += [((chain, at), on, (chain, at + 1)) for at in range(1, depth) for on in (0, 1)]
        final.append((chain, depth))
        if shorter:
            initial += [(chain, at) for at in range(1, depth + 1)]
    return Nfa(initial, final, moves)


def mirrored(nfa: Nfa) -> Nfa:
    """The same words, read from the end."""
    return Nfa(nfa.final, nfa.initial, [(target, on, source) for source, on, target in nfa.moves])


def chained(first: Nfa, second: Nfa) -> Nfa:
    """A word of `first`, the letter 2, and a word of `second`."""
    moves: list[Move] = [((0, p), 2, (1, q)) for p in first.final for q in second.initial]
    for side, nfa in enumerate((first, second)):
        moves += [((side, source), on, (side, target)) for source, on, target in nfa.moves]
    return Nfa([(0, p) for p in first.initial], [(1, q) for q in second.final], moves)


def walker(random: Random, width: int, colours: int) -> tuple[Nfa, Nfa]:
    """Opacity of a random cell, for a walker who is seen by the colour of each 2 x 2 block."""
    cells = list(itertools.product(range(width), repeat=2))
    colour = {cell: random.randrange(colours) for cell in cells}
    moves: list[Move] = [
        ((x, y), colour[u // 2, v // 2], (u, v))
        for x, y in cells
        for u, v in ((x, y), (x - 1, y), (x + 1, y), (x, y - 1), (x, y + 1))
        if (u, v) in colour
    ]
    others = [cell for cell in cells if cell != (0, 0)]
    return Nfa([*cells], [(0, 0)], moves), Nfa([*cells], [*others], moves)


def counter(modulus: int, step: int) -> Nfa:
    """Binary numerals whose remainders are multiples of `step`."""
    moves: list[Move] = [(n, on, (2 * n + on) % modulus) for n in range(modulus) for on in (0, 1)]
    return Nfa([0], [*range(0, modulus, step)], moves)


def problems(random: Random) -> Iterator[tuple[str, Nfa, Nfa]]:
    """Each problem's name, smaller side and bigger side."""
    for size, density, final in itertools.product((300, 1000, 2000), (1.6, 2.0), (0.3, 1.0)):
        # With many initial states, a missing word is too long to stumble on.
        bigger = replace(random_nfa(random, size, density, final), initial=[*range(size // 2)])
        yield f"universal-{size}-{density}-{final}", universal(), bigger
    for size, density in itertools.product((100, 300), (1.5, 2.0)):
        bigger = replace(random_nfa(random, size, density, 0.8), initial=[*range(size // 2)])
        yield f"random-{size}-{density}", random_nfa(random, size, 1.25, 0.1), bigger
    for size, letters in ((200, 2), (2000, 2), (5000, 8), (50_000, 4)):
        whole = random_nfa(random, size, 1.5, 0.1, letters)
        part = replace(whole, moves=[move for move in whole.moves if random.random() < 0.95])
        yield f"part-{size}", part, whole
        yield f"whole-{size}", whole, part
    for depth in (12, 18, 200):
        either, short = window(depth, (0, 1)), window(depth, (0, 1), shorter=True)
        yield f"window-{depth}", universal(), short
        yield f"window-deeper-{depth}", either, window(depth + 1, (0, 1))
        both = chained(short, mirrored(short))
        yield f"window-both-ends-{depth}", chained(universal(), universal()), both
    yield "window-long", window(50_000, [0]), window(50_000, (0, 1))
    for width, colours in ((16, 4), (32, 16), (64, 500), (128, 4000)):
        yield f"walker-{width}", *walker(random, width, colours)
    yield "counters", counter(1001, 7), counter(700, 7)
    yield "counter-large", counter(7, 7), counter(140_007, 7)


def main() -> None:
    """Writes the folder that the one argument names."""
    folder, random = Path(sys.argv[1]), Random(1)
    folder.mkdir(parents=True, exist_ok=True)
    for name, smaller, bigger in problems(random):
        (folder / f"{name}-lhs.mata").write_text(smaller.text(random))
        (folder / f"{name}-rhs.mata").write_text(bigger.text(random))


if __name__ == "__main__":
    main()
