"""Times loading a random automaton in each format. Usage: readers.py [TRANSITIONS...]"""

import json
import random
import sys
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

from harness import duration, ifpc, table

DEGREE = 4
EVENTS = [f"event{number}" for number in range(20)]


@dataclass(frozen=True)
class Model:
    """Each state has `DEGREE` transitions on distinct events to random targets."""

    names: list[str]

    def rows(self) -> Iterator[tuple[int, list[tuple[int, int]]]]:
        """Each state with its events and targets, the same at every call."""
        generator = random.Random(1)
        count = len(self.names)
        for state in range(count):
            events = [(state + 5 * step) % len(EVENTS) for step in range(DEGREE)]
            yield state, [(event, int(generator.random() * count)) for event in events]

    def numbered(self) -> Iterator[tuple[int, int, int]]:
        """Source, event and target of each transition."""
        return ((state, event, to) for state, row in self.rows() for event, to in row)

    def named(self) -> Iterator[tuple[str, str, str]]:
        """The same, by name."""
        return ((self.names[a], EVENTS[event], self.names[b]) for a, event, b in self.numbered())


def fsm(model: Model) -> Iterator[str]:
    yield f"{len(model.names)}\n"
    for state, row in model.rows():
        yield f"\n{model.names[state]}\t0\t{DEGREE}\n"
        yield from (f"{EVENTS[event]}\t{model.names[to]}\tc\to\n" for event, to in row)


def gen(model: Model) -> Iterator[str]:
    yield f"<Generator>\n<Alphabet> {' '.join(EVENTS)} </Alphabet>\n<States>\n"
    yield from (f"{name}\n" for name in model.names)
    yield "</States>\n<TransRel>\n"
    yield from (f"{a} {event} {b}\n" for a, event, b in model.named())
    yield f"</TransRel>\n<InitStates> {model.names[0]} </InitStates>\n</Generator>\n"


def xml(model: Model) -> Iterator[str]:
    yield '<Automata><Automaton name="G" type="Plant">\n<Events>\n'
    yield from (f'<Event id="{number}" label="{name}"/>\n' for number, name in enumerate(EVENTS))
    yield "</Events>\n<States>\n"
    for number, name in enumerate(model.names):
        yield f'<State id="{number}" name="{name}" initial="{str(number == 0).lower()}"/>\n'
    yield "</States>\n<Transitions>\n"
    for a, event, b in model.numbered():
        yield f'<Transition source="{a}" dest="{b}" event="{event}"/>\n'
    yield "</Transitions>\n</Automaton></Automata>\n"


def aut(model: Model) -> Iterator[str]:
    yield f"des (0, {DEGREE * len(model.names)}, {len(model.names)})\n"
    yield from (f'({a}, "{EVENTS[event]}", {b})\n' for a, event, b in model.numbered())


def mata(model: Model) -> Iterator[str]:
    yield f"@NFA-explicit\n%Initial {model.names[0]}\n%Final {model.names[0]}\n"
    yield from (f"{a} {event} {b}\n" for a, event, b in model.named())


def att(model: Model) -> Iterator[str]:
    yield from (f"{a}\t{b}\t{EVENTS[event]}\n" for a, event, b in model.numbered())
    yield "0\n"


def counted(state: int) -> str:
    return f"q{state}"


def tupled(state: int) -> str:
    """As a tool names the states of a product. These names have to be hashed."""
    return f"s{state % 100}_idle_{state // 100}x"


Writer = Callable[[Model], Iterator[str]]
CASES: list[tuple[Writer, Callable[[int], str]]] = [
    (aut, str),
    (att, str),
    (mata, counted),
    (mata, tupled),
    (fsm, counted),
    (fsm, tupled),
    (gen, counted),
    (gen, tupled),
    (xml, counted),
]


def rows(sizes: list[int], folder: Path) -> Iterator[list[object]]:
    for size in sizes:
        for writer, namer in CASES:
            model = Model([namer(state) for state in range(size // DEGREE)])
            path = folder / f"model.{writer.__name__}"
            with path.open("w") as file:
                file.writelines(writer(model))
            done = ifpc("eval", path, "G", "--format", "json")
            transitions = json.loads(done.output)["value"]["transitions"]
            if transitions != DEGREE * len(model.names):
                raise SystemExit(f"{path.name}: {transitions} transitions were read")
            megabytes = f"{path.stat().st_size / 1e6:.0f} MB"
            seconds, memory = duration(done.seconds), f"{done.megabytes:.0f} MB"
            yield [f"`{path.suffix}`", f"`{namer(4711)}`", f"{size:,}", megabytes, seconds, memory]
            path.unlink()


def main() -> None:
    sizes = [int(size) for size in sys.argv[1:]] or [1_000_000, 10_000_000]
    header = ["Format", "States like", "Transitions", "File", "`ifpc eval FILE G`", "Memory"]
    with TemporaryDirectory() as folder:
        table(header, rows(sizes, Path(folder)))


if __name__ == "__main__":
    main()
