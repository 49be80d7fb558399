"""Reading and deciding, with the command as the reference."""

import re
import warnings
from pathlib import Path
from typing import Any

import pytest
from support import LEAK, ROOT, command, command_json, plant, with_plant

import ifpc

EXAMPLES = sorted(path.relative_to(ROOT) for path in (ROOT / "examples").rglob("*.ifp"))
CONSTANTS = """
enum Side { left, right }
const N = 1
const B = false
const S = left
"""


def timeless(result: dict[str, Any]) -> dict[str, Any]:
    return result | {"seconds": 0}


@pytest.mark.filterwarnings("ignore::ifpc.ModelWarning")
@pytest.mark.parametrize("path", EXAMPLES, ids=str)
def test_an_example_has_the_commands_results(path: Path) -> None:
    expected = command_json("verify", path)["results"]
    found = [result.to_dict() for result in ifpc.load(path).verify()]
    for result in (*expected, *found):
        if result["verdict"] == "unknown":
            del result["explanation"]  # Its advice names options or keywords.
    assert [*map(timeless, found)] == [*map(timeless, expected)] != []


def test_results_print_as_the_command_prints_them() -> None:
    printed = command("verify", "examples/repair.ifp").stdout
    assert str(ifpc.load("examples/repair.ifp").verify()) == printed.rsplit("\n\n", 1)[0]


def test_a_result_declares_each_field_of_the_manual() -> None:
    table = (ROOT / "docs" / "cli.md").read_text("utf-8").split("| Field of a result")[1]
    cells = re.findall(r"^\| (.*?) \|", table.split("\n\n")[0], re.MULTILINE)
    assert set(re.findall(r"`(\w+)`", " ".join(cells))) == set(ifpc.Result.__annotations__)


def test_a_missing_field_is_none_and_a_misspelt_one_an_error() -> None:
    result = with_plant().eval("a <= a")
    assert (result.witness, result.reason, result.checked) == (None, None, True)
    with pytest.raises(AttributeError, match="no field 'verdit'; the fields are name, "):
        _ = result.verdit


def test_a_field_is_not_hidden_by_a_method_of_dictionaries() -> None:
    witness = ifpc.Record({"values": ["1"], "items": ifpc.Record({"keys": 2})})
    assert (witness.values, witness.items["keys"]) == (["1"], 2)
    assert witness.to_dict() == {"values": ["1"], "items": {"keys": 2}}


def test_results_have_no_truth_value() -> None:
    results = with_plant("a <= a").verify()
    for answer in (results, results[0]):
        with pytest.raises(TypeError, match="no truth value"):
            bool(answer)


def test_defines_take_numbers_truth_values_and_names() -> None:
    model = ifpc.loads(CONSTANTS, defines={"N": -8, "B": True, "S": "right"})
    assert [model.eval(name).data for name in "NBS"] == ["-8", "true", "right"]


@pytest.mark.parametrize(("defines", "code"), [({"M": 1}, "E0321"), ({"N": True}, "E0320")])
def test_a_wrong_define_is_found_on_reading(defines: dict[str, int], code: str) -> None:
    with pytest.raises(ifpc.ModelError, match=rf"(?s){code}.*see `defines`"):
        ifpc.loads(CONSTANTS, defines=defines)


def test_only_picks_properties() -> None:
    model = ifpc.load("examples/repair.ifp")
    assert [result.name for result in model.verify(only="culprit")] == ["culprit"]
    assert len(model.verify(only=iter(["culprit", "repaired"]))) == 2
    with pytest.raises(ifpc.ModelError, match="did you mean `culprit`"):
        model.verify(only=["culprt"])


def test_an_error_has_the_commands_text_and_diagnostics() -> None:
    Path("bad.ifp").write_text("alphabet A { open }\nopne <= A\nA <= shut\n")
    with pytest.raises(ifpc.ModelError) as raised:
        ifpc.load("bad.ifp")
    assert str(raised.value) == command("check", "bad.ifp").stderr.rstrip()
    assert raised.value.diagnostics == command_json("check", "bad.ifp")["diagnostics"]


def test_a_fault_is_an_error_that_keeps_its_run() -> None:
    counter = "automaton C { var n: 0..1 = 0; initial s; s -[up then n := n + 1]-> s }"
    with pytest.raises(ifpc.ModelError, match="E0704") as raised:
        ifpc.loads(f"alphabet A {{ up }}\n{counter}\nC <= up*").verify()
    witness = raised.value.results[0].witness
    assert witness and witness.trace == ["up", "up"]


def test_a_model_warns_once_and_at_the_callers_line() -> None:
    model = with_plant("import std.opacity\ncurrent_state_opaque(G, G.secret and not G.2, a)")
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        assert [model.verify()[0].vacuous for _ in range(2)] == [True, True]
    assert [(one.category, one.filename) for one in caught] == [(ifpc.ModelWarning, __file__)]


def test_a_model_outlives_its_files(monkeypatch: pytest.MonkeyPatch) -> None:
    model = ifpc.load("examples/claims.ifp")
    Path("examples/claims.pnml").unlink()
    monkeypatch.chdir("examples/programs")
    assert model.verify(only="two_claims")[0].verdict == "violated"
    assert model.eval("two_claims").verdict == "violated"


def test_a_text_imports_files_and_can_be_in_any_format() -> None:
    assert ifpc.loads('import "examples/repair.ifp"\nas_it_is').verify()[0].verdict == "violated"
    foreign = ifpc.loads('des (0, 1, 2)\n(0, "go", 1)\n', name="plant.aut")
    assert foreign.eval("G").transitions == [(0, "go", 1)]


def test_other_values_have_the_commands_fields_and_text() -> None:
    mask = ifpc.load("examples/mask.ifp").eval("Sent")
    assert mask == command_json("eval", "examples/mask.ifp", "Sent")["value"]
    assert str(mask) == command("eval", "examples/mask.ifp", "Sent").stdout.rstrip()


def test_a_language_gives_its_traces_or_its_automaton() -> None:
    model = with_plant()
    assert model.eval("h a | b").traces == [["b"], ["h", "a"]]
    again = ifpc.loads("", automata={"L": model.automaton("h a | b")})
    assert again.eval("L == h a | b").verdict == "holds"


def test_the_keywords_reach_the_checker() -> None:
    assert with_plant().eval(LEAK, stats=True).stats
    assert with_plant().eval("current_state_opaque(G, G.1, a)", why=True).why.trace == ["h"]
    program = ifpc.loads("program P { secret h: u8\npublic l: u8\nl := h - h }")
    verdicts = [program.eval("noninterferent(P)", method=it).verdict for it in ("pdg", None)]
    assert verdicts == ["unknown", "holds"]


def test_the_deepest_nesting_needs_none_of_pythons_stack() -> None:
    model = with_plant("(" * 900 + "a" + ")*" * 900 + " <= a*")
    assert model.verify()[0].verdict == "holds"
    with pytest.raises(ifpc.ModelError, match="1,?000"):
        with_plant("(" * 100_000)


@pytest.mark.parametrize(
    ("keywords", "error", "words"),
    [
        ({"timeout": 0}, ValueError, "positive number of seconds"),
        ({"timeout": float("nan")}, ValueError, "positive number of seconds"),
        ({"timeout": 1e300}, ValueError, "positive number of seconds"),
        ({"timeout": "3"}, TypeError, "seconds, not str"),
        ({"step_limit": -1}, ValueError, "step_limit must be a positive int"),
        ({"step_limit": 2**64}, ValueError, "step_limit must be a positive int"),
        ({"jobs": 0}, ValueError, "jobs must be a positive int"),
        ({"jobs": 1.5}, TypeError, "not float"),
        ({"memory_limit": 512}, ValueError, "at least 1 MB"),
        ({"memory_limit": "lots"}, ValueError, "at least 1 MB"),
        ({"method": "magic"}, ValueError, "one of pdg, "),
        ({"only": []}, ValueError, "names no property"),
        ({"only": [1]}, TypeError, "str"),
        ({"time_out": 1}, TypeError, "time_out"),
    ],
)
def test_a_wrong_keyword(keywords: dict[str, Any], error: type[Exception], words: str) -> None:
    with pytest.raises(error, match=words):
        with_plant("a <= a").verify(**keywords)


@pytest.mark.parametrize(
    ("arguments", "error", "words"),
    [
        ({"text": b"a"}, TypeError, "must be a str, not bytes"),
        ({"text": "\ud800"}, UnicodeError, "surrogate"),
        ({"text": "\0"}, ifpc.ModelError, "zero bytes"),
        ({"defines": {"N": 1.5}}, TypeError, "not float"),
        ({"defines": ["N=1"]}, TypeError, "defines must be a dict"),
        ({"automata": {"G": "g.fsm"}}, TypeError, "must be an Automaton"),
        ({"automata": {"a\nb": plant()}}, ValueError, "line end"),
        ({"automata": {"h": plant()}}, ifpc.ModelError, "an event of a given automaton"),
        ({"text": "const G = 1", "automata": {"G": plant()}}, ifpc.ModelError, "a given automaton"),
        ({"text": "alphabet A { h[1] }", "automata": {"G": plant()}}, ifpc.ModelError, "no index"),
        ({"dialect": "latin"}, ValueError, "not a dialect"),
        ({"name": "plant.txt"}, ifpc.ModelError, "names no format"),
    ],
)
def test_wrong_input(arguments: dict[str, Any], error: type[Exception], words: str) -> None:
    arguments = {"text": ""} | arguments
    with pytest.raises(error, match=words):
        ifpc.loads(**arguments)


def test_a_missing_file_and_a_wrong_expression_are_errors_of_the_model() -> None:
    with pytest.raises(ifpc.ModelError, match="no such file"):
        ifpc.load("missing.ifp")
    for expression in ("", "a\nb", "const N = 1", "G.nowhere"):
        with pytest.raises(ifpc.ModelError):
            with_plant().eval(expression)
    with pytest.raises(ValueError, match="no language or automaton"):
        with_plant().automaton(LEAK)
