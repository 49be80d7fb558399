"""Each test runs in a folder of its own, with a copy of the examples."""

import shutil
from pathlib import Path

import pytest
from support import ROOT


@pytest.fixture(autouse=True)
def folder(tmp_path: Path, monkeypatch: pytest.MonkeyPatch) -> None:
    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    monkeypatch.chdir(tmp_path)
