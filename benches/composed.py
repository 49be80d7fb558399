"""Times composed models at sizes that no explicit product could reach.

    python3 benches/composed.py [FOLDER]

FOLDER holds grid.ifp, office.ifp, window.ifp, cryptographers.ifp and raptors.ifp. Without it, only
the families in benches/models are run.
"""

import sys
from collections.abc import Iterator
from pathlib import Path

from harness import ROOT, duration, ifpc, table

OUTSIDE = [
    ("grid", "W=48"),
    ("grid", "W=256"),
    ("grid", "W=256 K=1000"),
    ("office", "N=100"),
    ("window", "N=100000"),
    ("cryptographers", "N=200"),
    ("raptors", "Goats=20 Raptors=5"),
]
OWN = [
    ("pipeline", "N=200"),
    ("printer", "N=100"),
    ("ring", "N=200"),
    ("lockers", "N=100 D=20"),
]


def rows(folder: Path, sizes: list[tuple[str, str]]) -> Iterator[list[str]]:
    for name, size in sizes:
        model = folder / f"{name}.ifp"
        defines = [f"-D{define}" for define in size.split()]
        done = ifpc("verify", model, *defines, "--format=json", "--timeout=60")
        results = done.results()
        expected = model.read_text("utf-8").splitlines()[0].split()[2:]
        if [result["verdict"] for result in results] != expected:
            raise SystemExit(f"{name} at {size} did not get the verdicts {expected}")
        each = ", ".join(f"`{one['name']}` {duration(one['seconds'])}" for one in results)
        yield [name, size, duration(done.seconds), f"{done.megabytes:.0f} MB", each]


def main() -> None:
    outside = rows(Path(sys.argv[1]), OUTSIDE) if len(sys.argv) > 1 else iter([])
    own = rows(ROOT / "benches" / "models", OWN)
    header = ["Model", "Size", "Process", "Memory", "Each property"]
    table(header, (row for part in (outside, own) for row in part))


if __name__ == "__main__":
    main()
