"""Times models with variables: beside the same models without them, and beside SPIN.

    python3 benches/variables.py [FOLDER]

FOLDER holds office.ifp and cryptographers.ifp, which have no variables. The comparison with SPIN
needs `spin` and a C compiler.
"""

import json
import re
import shutil
import subprocess
import sys
from collections.abc import Iterator
from contextlib import chdir
from pathlib import Path
from tempfile import TemporaryDirectory

from harness import ROOT, duration, ifpc, repeated, table

SIZES = {"office": "N=100", "cryptographers": "N=200"}
TOKENS = 5

Net = dict[str, tuple[list[str], list[str]]]


def kanban() -> Net:
    """The Kanban net of Ciardo and Tilgner: each transition with its input and output places."""
    net = {
        "enter": (["free1"], ["busy1"]),
        "fork": (["done1", "free2", "free3"], ["free1", "busy2", "busy3"]),
        "join": (["done2", "done3", "free4"], ["free2", "free3", "busy4"]),
        "leave": (["done4"], ["free4"]),
    }
    for cell in range(1, 5):
        net[f"reject{cell}"] = ([f"busy{cell}"], [f"faulty{cell}"])
        net[f"redo{cell}"] = ([f"faulty{cell}"], [f"busy{cell}"])
        net[f"accept{cell}"] = ([f"busy{cell}"], [f"done{cell}"])
    return net


def marking(net: Net, tokens: int = TOKENS) -> dict[str, int]:
    places = sorted({place for inputs, _ in net.values() for place in inputs})
    return {place: tokens if place.startswith("free") else 0 for place in places}


def pnml(net: Net, free: int = TOKENS) -> str:
    nodes = [
        f'<place id="{place}"><initialMarking><text>{tokens}</text></initialMarking></place>'
        for place, tokens in marking(net, free).items()
    ]
    for name, (inputs, outputs) in net.items():
        arcs = [(place, name) for place in inputs] + [(name, place) for place in outputs]
        nodes.append(f'<transition id="{name}"/>')
        nodes += [f'<arc id="{a}-{b}" source="{a}" target="{b}"/>' for a, b in arcs]
    kind = "http://www.pnml.org/version-2009/grammar/ptnet"
    return f'<pnml><net id="net" type="{kind}"><page id="all">{"".join(nodes)}</page></net></pnml>'


def promela(net: Net) -> str:
    lines = [f"byte {place} = {tokens};" for place, tokens in marking(net).items()]
    lines.append("active proctype net() { end: do")
    for inputs, outputs in net.values():
        guard = " && ".join(f"{place} > 0" for place in inputs)
        updates = [f"{place}--" for place in inputs] + [f"{place}++" for place in outputs]
        lines.append(f":: d_step {{ {guard} -> {'; '.join(updates)} }}")
    return "\n".join([*lines, "od }\n"])


def row(tool: str, states: int, seconds: float, megabytes: float) -> list[str]:
    return [tool, f"{states:,}", duration(seconds), f"{megabytes * 2**20 / states:.0f}"]


def beside_spin() -> Iterator[list[str]]:
    Path("net.pnml").write_text(pnml(kanban()), "utf-8")
    done = ifpc("eval", "net.pnml", "G", "--format=json")
    yield row("ifpc", json.loads(done.output)["value"]["states"], done.seconds, done.megabytes)
    if not shutil.which("spin"):
        return
    Path("net.pml").write_text(promela(kanban()), "utf-8")
    subprocess.run(["spin", "-a", "net.pml"], check=True, capture_output=True)
    for name, flags in (("depth first", []), ("breadth first", ["-DBFS"])):
        build = ["cc", "-O2", "-w", "-DSAFETY", "-DNOREDUCE", "-DNOFAIR", *flags, "pan.c", "-opan"]
        subprocess.run(build, check=True)
        done = min(repeated(["./pan", "-m3000000", "-w23"]), key=lambda one: one.seconds)
        states = int(re.findall(r"(\d+) states, stored", done.output)[0])
        yield row(f"SPIN, {name}", states, done.seconds, done.megabytes)


def rewritten(folder: Path | None) -> Iterator[list[str]]:
    for name, size in SIZES.items():
        plain = folder / f"{name}.ifp" if folder else None
        own = [ROOT / "benches" / "models" / f"{name}_{kind}.ifp" for kind in ("local", "shared")]
        times = [
            duration(ifpc("verify", model, f"-D{size}").seconds) if model else ""
            for model in (plain, *own)
        ]
        yield [name, size, *times]


def main() -> None:
    folder = Path(sys.argv[1]) if len(sys.argv) > 1 else None
    table(["Model", "Size", "No variables", "Local", "Shared"], rewritten(folder))
    print()
    with TemporaryDirectory() as scratch, chdir(scratch):
        table(["Tool", "Markings", "Process", "Bytes for each"], beside_spin())


if __name__ == "__main__":
    main()
