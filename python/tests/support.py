"""What several tests use."""

import json
import subprocess
import sys
from pathlib import Path
from typing import Any

import ifpc

ROOT = Path(__file__).resolve().parents[2]
COMMAND = Path(sys.executable).with_name("ifpc")

# The shortest trace of `Late` is as long as the least common multiple of 100 to 120.
EXPLODING = """
alphabet A { a, b }
language Late = intersection(repeat[n, n](a)+ for n in 100..120)
property small = a <= A
property huge = empty(Late)
"""
LEAK = "current_state_opaque(G, G.secret, a | b)"


def command(*arguments: str | Path) -> subprocess.CompletedProcess[str]:
    return subprocess.run([COMMAND, *arguments], capture_output=True, text=True, check=False)


def command_json(*arguments: str | Path) -> Any:
    return json.loads(command(*arguments, "--format", "json").stdout)


def plant() -> ifpc.Automaton:
    """Whoever sees `a` knows that `h` has happened."""
    transitions = [(0, "b", 3), (0, "h", 1), (1, "a", 2)]
    return ifpc.Automaton(initial=[0], transitions=transitions, labels={"secret": [2]})


def with_plant(text: str = "") -> ifpc.Model:
    return ifpc.loads(text, automata={"G": plant()})
