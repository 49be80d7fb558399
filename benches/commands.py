"""Times every command on a small input, a large one and one ten times larger.

The sizes count transitions, or statements for a program. The language server has its own
benchmark, editor.py.
"""

import random
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

from harness import duration, ifpc, table

SIZES = (100, 30_000, 300_000)
FORMATS = ("fsm", "gen", "aut", "mata", "att")

Command = tuple[str, list[str | Path]]


def plant(transitions: int) -> str:
    """A random deterministic machine with a hidden copy of its first step, and two claims."""
    chance, states = random.Random(1), transitions // 3
    lines = ["import std.opacity", "alphabet Seen { e[0..19] }", "alphabet Unseen { h }"]
    lines += ["automaton G {", "  initial 0", "  label secret: spy", "  0 -[h]-> spy -[e[0]]-> 1"]
    for state in range(states):
        lines.append(f"  {state} -[e[0]]-> {(state + 1) % states}")
        for event in chance.sample(range(1, 20), 2):
            lines.append(f"  {state} -[e[{event}]]-> {chance.randrange(states)}")
    lines += ["}", "infinite_step_opaque(G, G.secret, Seen)"]
    lines += [f"current_state_opaque(G, G.{states // 2}, Seen)"]
    return "\n".join(lines) + "\n"


def composition(transitions: int) -> str:
    """Rings of 20 states side by side, each with a detour that looks like the direct way."""
    return f"""import std.opacity
        const N = {transitions // 30}
        alphabet Seen {{ step[1..N] }}
        alphabet Unseen {{ detour[1..N] }}
        automaton Ring[r] {{
          initial at[0]
          for i in 0..9 {{
            at[i] -[step[r]]-> at[(i + 1) % 10]
            at[i] -[detour[r]]-> off[i] -[step[r]]-> at[(i + 1) % 10]
          }}
        }}
        infinite_step_opaque(parallel(Ring[r] for r in 1..N), Ring[2].off, Seen)
    """


def program(statements: int) -> str:
    """Public and secret counters that are updated in turn and never meet."""
    lines = ["program P {", "  secret h: u16", "  public l: u16"]
    for step in range(statements // 2):
        lines += [f"  if h > {step % 999} {{ h := h - l }}", f"  l := l * 3 + {step % 7}"]
    return "\n".join([*lines, "}", "noninterferent(P)", ""])


def commands(folder: Path, size: int) -> Iterator[Command]:
    model, code = folder / "model.ifp", folder / "code.ifp"
    model.write_text(plant(size))
    code.write_text(program(size))
    yield "`check`", ["check", model]
    for output in ("text", "json", "sarif"):
        yield f"`verify --format {output}`", ["verify", model, "--format", output]
    yield "`verify --report`", ["verify", model, "--report", folder / "report.html"]
    yield "`eval`, a language", ["eval", model, "G under project(Seen)"]
    yield "`draw`", ["draw", model, "G", "-o", folder / "picture.svg"]
    yield "`fmt --check`", ["fmt", "--check", model]
    for extension in FORMATS:
        file, reader = folder / f"g.{extension}", folder / f"{extension}.ifp"
        yield f"`export` to `.{extension}`", ["export", model, "G", "-o", file]
        claim = 'noninterference(G, any - "h")'
        reader.write_text(f'import std.noninterference\nautomaton G from "{file.name}"\n{claim}\n')
        yield f"`verify`, from `.{extension}`", ["verify", reader]
    rings = folder / "rings.ifp"
    rings.write_text(composition(size))
    yield "`verify`, a composition", ["verify", rings]
    yield "`verify`, a program", ["verify", code]
    yield "`monitor`", ["monitor", code, "P", "h=500", "l=1"]


def main() -> None:
    times: dict[str, list[float]] = {}
    for size in SIZES:
        with TemporaryDirectory() as folder:
            for name, arguments in commands(Path(folder), size):
                times.setdefault(name, []).append(ifpc(*arguments).seconds)
    rows = ([name, *map(duration, row), f"{row[2] / row[1]:.0f}×"] for name, row in times.items())
    table(["Command", *(f"{size:,}" for size in SIZES), "Growth"], rows)


if __name__ == "__main__":
    main()
