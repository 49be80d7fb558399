"""What crosses from one process to another."""

import multiprocessing
import pickle
import shutil
import subprocess
import sys
from concurrent.futures import ProcessPoolExecutor
from typing import TypeVar

import pytest
from support import LEAK, plant, with_plant

import ifpc

T = TypeVar("T")


def sent(value: T) -> T:
    received: T = pickle.loads(pickle.dumps(value))
    return received


def test_automata() -> None:
    repair = with_plant().eval("supervisor(G, G.secret, a | b, h)")
    for machine in (plant(), repair, with_plant().eval("project(a)")):
        assert sent(machine) == machine
    assert str(sent(repair).summary) == str(repair.summary)


def test_a_damaged_automaton_is_refused() -> None:
    one = ifpc.Automaton([0], [(0, "a", 1)])
    pickled, packed = pickle.dumps(one), one._native.packed()
    with pytest.raises(ValueError, match="damaged"):
        pickle.loads(pickled.replace(packed, b"\x07" + packed[1:]))


def test_results_keep_their_fields_their_text_and_their_picture() -> None:
    results = ifpc.load("examples/leak.ifp").verify()
    received = sent(sent(results))
    assert received == results
    assert (str(received), received._repr_html_()) == (str(results), results._repr_html_())
    assert "<svg" in received._repr_html_()


def test_a_model_takes_its_files_defines_and_automata_along() -> None:
    text = 'import "examples/claims.ifp"\nconst N = 1'
    pickled = pickle.dumps(ifpc.loads(text, defines={"N": 5}, automata={"G": plant()}))
    shutil.rmtree("examples")
    model = pickle.loads(pickled)
    assert model.eval("N").data == "5"
    assert [model.eval(claim).verdict for claim in ("at_the_bank", LEAK)] == ["holds", "violated"]


def test_a_fork_right_after_a_check_gives_no_warning_and_a_child_that_can_check() -> None:
    script = """
import os, ifpc
model = ifpc.load("examples/repair.ifp")
model.verify(jobs=2)
if os.fork() == 0:
    os._exit(len(model.verify(jobs=2)))
print(os.waitstatus_to_exitcode(os.wait()[1]))
"""
    call = [sys.executable, "-W", "error", "-c", script]
    done = subprocess.run(call, capture_output=True, text=True, check=True)
    assert (done.stdout, done.stderr) == ("4\n", "")


@pytest.mark.parametrize("start", multiprocessing.get_all_start_methods())
def test_a_pool_gives_results_and_errors(start: str) -> None:
    model = with_plant()
    with ProcessPoolExecutor(1, multiprocessing.get_context(start)) as pool:
        assert pool.submit(model.eval, LEAK).result().witness.trace == ["h", "a"]
        with pytest.raises(ifpc.ModelError, match="`x` is not declared") as wrong:
            pool.submit(model.eval, "x").result()
        with pytest.raises(ifpc.LimitError) as stopped:
            pool.submit(model.automaton, "(a | b)* - G", step_limit=1).result()
    assert (wrong.value.diagnostics[0].code, stopped.value.reason) == ("E0206", "steps")
