"""Time, memory, Ctrl-C and threads, on a model that no limit is large enough for."""

import itertools
import signal
import subprocess
import sys
import threading
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import pytest
from support import COMMAND, EXPLODING, LEAK, command_json, with_plant

import ifpc

LIMITS = [
    ({"timeout": 0.2}, "time"),
    ({"step_limit": 100_000}, "steps"),
    ({"memory_limit": "30M"}, "memory"),
]


@pytest.mark.parametrize(("limit", "reason"), LIMITS)
def test_a_limit_makes_only_that_property_unknown(limit: dict[str, Any], reason: str) -> None:
    small, huge = ifpc.loads(EXPLODING).verify(**limit)
    assert (small.verdict, huge.verdict, huge.reason) == ("holds", "unknown", reason)
    assert f"Raise `{next(iter(limit))}`" in huge.explanation


@pytest.mark.parametrize(("limit", "reason"), LIMITS)
def test_a_limit_on_what_has_no_verdict_is_an_error(limit: dict[str, Any], reason: str) -> None:
    with pytest.raises(ifpc.LimitError) as raised:
        ifpc.loads(EXPLODING).automaton("Late", **limit)
    assert raised.value.reason == reason


def test_a_composition_that_is_too_large_is_not_built() -> None:
    model = ifpc.load("examples/voting.ifp", defines={"N": 40})
    with pytest.raises(ifpc.LimitError, match="too large to build: an automaton with more than"):
        model.eval("Election", step_limit=1_000_000)


@pytest.mark.parametrize(
    "endless",
    [
        lambda: ifpc.loads(EXPLODING).verify(),
        lambda: ifpc.loads(EXPLODING).automaton("Late"),
        lambda: ifpc.Automaton(itertools.count(), []),
    ],
)
def test_ctrl_c_stops_a_call_and_leaves_the_module_usable(endless: Callable[[], object]) -> None:
    # A timer of the system needs no thread, which would wait for the interpreter's lock.
    before = signal.signal(signal.SIGALRM, signal.default_int_handler)
    try:
        with pytest.raises(KeyboardInterrupt):
            signal.setitimer(signal.ITIMER_REAL, 0.2)
            endless()
    finally:
        signal.signal(signal.SIGALRM, before)
    assert with_plant().eval(LEAK, memory_limit="20M").verdict == "violated"


def test_another_thread_runs_during_a_check() -> None:
    model, started = ifpc.loads(EXPLODING), threading.Event()

    def check() -> ifpc.Results:
        started.set()
        return model.verify(timeout=2)

    with ThreadPoolExecutor(1) as pool:
        slow = pool.submit(check)
        started.wait()
        verdicts = {model.verify(only="small")[0].verdict for _ in range(20)}
        assert (verdicts, slow.done()) == ({"holds"}, False)
        assert slow.result()[1].reason == "time"


def test_the_command_keeps_its_memory_limit() -> None:
    Path("huge.ifp").write_text(EXPLODING)
    assert (
        command_json("verify", "huge.ifp", "--memory-limit=30M")["results"][1]["reason"] == "memory"
    )


def test_the_command_reports_what_it_has_on_ctrl_c() -> None:
    Path("huge.ifp").write_text(EXPLODING)
    call: list[str | Path] = [COMMAND, "verify", "huge.ifp", "--format=short"]
    with subprocess.Popen(call, stdout=subprocess.PIPE, text=True) as process:
        assert process.stdout and "holds: small" in process.stdout.readline()
        process.send_signal(signal.SIGINT)
        assert "interrupted" in process.stdout.read()
    assert process.returncode == 3


def test_ctrl_c_ends_a_command_that_does_not_catch_it() -> None:
    call = [sys.executable, "-m", "ifpc", "lsp"]
    request = b'{"jsonrpc": "2.0", "id": 1, "method": "initialize", "params": {"capabilities": {}}}'
    with subprocess.Popen(call, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as server:
        assert server.stdin and server.stdout
        server.stdin.write(b"Content-Length: %d\r\n\r\n%s" % (len(request), request))
        server.stdin.flush()
        assert server.stdout.readline().startswith(b"Content-Length")
        server.send_signal(signal.SIGINT)
        assert server.wait() == -signal.SIGINT
