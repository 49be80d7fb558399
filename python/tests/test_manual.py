"""Runs the code of docs/python.md as it is written there."""

import doctest
import re
import subprocess
import sys
from pathlib import Path

from support import ROOT

PAGE = (ROOT / "docs" / "python.md").read_text("utf-8")


def fences(opening: str) -> list[str]:
    return re.findall(f"^```{opening}\n(.*?)^```", PAGE, re.MULTILINE | re.DOTALL)


def test_the_sessions() -> None:
    session = doctest.DocTestParser().get_doctest("\n".join(fences("pycon")), {}, "page", None, 0)
    failed, attempted = doctest.DocTestRunner(optionflags=doctest.ELLIPSIS).run(session)
    assert failed == 0 < attempted


def test_the_sweep_on_a_local_cluster() -> None:
    [script], [session] = fences("python file=sweep.py"), fences("console")
    Path("sweep.py").write_text(script, "utf-8")
    printed = subprocess.check_output([sys.executable, "sweep.py"], text=True, timeout=600)
    assert f"$ python sweep.py\n{printed}" == session


def test_a_users_script_gets_the_types_of_the_installed_package() -> None:
    Path("user.py").write_text("import ifpc\nifpc.loads('').verify(timeot=1)[0].line + ''\n")
    call = [sys.executable, "-m", "mypy", "--strict", "user.py"]
    errors = subprocess.run(call, capture_output=True, text=True, check=False).stdout
    assert re.findall(r"error: .*\[(.*)\]$", errors, re.MULTILINE) == ["call-arg", "operator"]
