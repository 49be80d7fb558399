"""The command that comes with the wheel."""

import os
import subprocess
import sys
from pathlib import Path

import pytest
from support import COMMAND, command

import ifpc


@pytest.mark.parametrize(
    ("line", "status"),
    [
        ("verify examples/leak.ifp", 0),
        ("verify examples/repair.ifp", 1),
        ("verify missing.ifp", 2),
        ("verify --no-such-option", 2),
        ("verify examples/leak.ifp --step-limit 1", 3),
        ("check examples/leak.ifp", 0),
        ("simulate examples/hindsight.ifp Line north", 1),
        ("draw examples/hindsight.ifp Line -o line.svg", 0),
        ("fmt --check examples/leak.ifp", 0),
        ("doc supervisor", 0),
        ("completions bash", 0),
    ],
)
def test_exit_status(line: str, status: int) -> None:
    assert command(*line.split()).returncode == status


def test_the_module_is_the_command_too() -> None:
    assert command("--version").stdout == f"ifpc {ifpc.__version__}\n"
    usage = subprocess.check_output([sys.executable, "-m", "ifpc", "verify", "--help"], text=True)
    assert "Usage: ifpc verify" in usage


def test_a_path_need_not_be_text() -> None:
    path = Path("examples/leak.ifp").rename(os.fsdecode(b"\xff.ifp"))
    assert command("verify", path).returncode == 0
    assert ifpc.load(path).verify()[0].verdict == "holds"


def test_it_starts_without_importing_the_package() -> None:
    call: list[str | Path] = [sys.executable, "-X", "importtime", COMMAND, "--version"]
    lines = subprocess.run(call, capture_output=True, text=True, check=True).stderr.splitlines()
    imported = {line.split()[-1] for line in lines}
    assert "_ifpc.native" in imported and "ifpc" not in imported
