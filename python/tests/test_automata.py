"""Automata on their way in and out."""

import itertools
import random
from pathlib import Path
from typing import Any

import pytest
from support import LEAK, command, plant, with_plant

import ifpc

NAMES: list[ifpc.State] = [0, 7, -3, 2**62, "idle", "007", "(0, 1)", "é", 'a "b"', ""]
EVENTS = ["a", "b", "go[1, hall]", "log-in", "mark", None]


def random_automaton(seed: int) -> ifpc.Automaton:
    chance = random.Random(seed)
    states = chance.sample(NAMES, 5)
    return ifpc.Automaton(
        chance.sample(states, 2),
        [(chance.choice(states), chance.choice(EVENTS), chance.choice(states)) for _ in range(9)],
        states=states,
        final=chance.sample(states, 3),
        labels={"secret": states[:2]},
        alphabet=["blocked"],
        unobservable=["blocked"],
    )


def test_the_attributes_are_the_arguments() -> None:
    arguments: dict[str, Any] = {
        "states": NAMES,
        "alphabet": ["a", "b", "blocked"],
        "initial": [0, "idle"],
        "final": [-3],
        "labels": {"secret": [7, "007"], "none": []},
        "unobservable": ["b"],
        "uncontrollable": ["a", "blocked"],
        "transitions": [(0, "b", "é"), ("", None, 0), (0, "b", "é"), (2**62, "a", 7)],
    }
    automaton = ifpc.Automaton(**arguments)
    assert {name: getattr(automaton, name) for name in arguments} == arguments


def test_any_iterable_will_do_and_a_number_is_its_name() -> None:
    rows: Any = ([str(at), "a", at + 1] for at in range(2))
    automaton = ifpc.Automaton({0}, rows, final=range(3))
    assert automaton == ifpc.Automaton([0], [(0, "a", 1), (1, "a", 2)])
    assert automaton != ifpc.Automaton([0], [(0, "a", 1), (1, "a", 1)], states=range(3))


def test_a_generator_may_fill_one_list_again_and_again() -> None:
    row: list[Any] = [0, "a", 0]

    def rows() -> Any:
        for row[2] in range(200):
            yield row

    assert ifpc.Automaton([0], rows()).transitions == [(0, "a", to) for to in range(200)]


@pytest.mark.filterwarnings("ignore::ifpc.ModelWarning")
@pytest.mark.parametrize("seed", range(20))
def test_an_automaton_means_what_its_file_means(seed: int) -> None:
    automaton = random_automaton(seed)
    automaton.save("saved.ifp")
    filed = ifpc.load("saved.ifp").eval("G")
    model = ifpc.loads("", automata={"Given": automaton, "Filed": filed})
    assert model.eval("Given == Filed").verdict == "holds"
    back = model.eval("Given")
    assert set(back.transitions) == set(automaton.transitions)
    for name in ("states", "initial", "final", "labels", "unobservable"):
        assert getattr(back, name) == getattr(automaton, name)


def test_a_witness_names_the_states_and_cites_no_line() -> None:
    steps = with_plant().eval(LEAK).witness.steps
    assert steps[0].start == {"G": "0"}
    assert steps[2].moves == [{"part": "G", "from": "1", "to": "2"}]


def test_it_shares_events_with_the_model() -> None:
    given = ifpc.Automaton([0], [(0, "go[1]", 1), (1, "stop", 0)])
    text = "alphabet A { go[1..2], stop }\nG <= (go stop)* go?\nG <= (go[2] | stop)*"
    verdicts = [result.verdict for result in ifpc.loads(text, automata={"G": given}).verify()]
    assert verdicts == ["holds", "violated"]


def test_its_attributes_serve_the_model() -> None:
    given = ifpc.Automaton([0], plant().transitions, unobservable=["h"], uncontrollable=["a"])
    model = ifpc.loads("", automata={"G": given})
    assert model.eval("observable(G) - controllable(G)").events == ["a"]
    with pytest.raises(ifpc.ModelError, match="does not say which events are observable"):
        with_plant().eval("observable(G)")


def test_a_supervisor_knows_what_it_controls_and_what_it_costs() -> None:
    repair = with_plant().eval("supervisor(G, G.secret, a | b, h)")
    assert set(repair.uncontrollable) == {"a", "b"}
    assert repair.summary.disabled == [{"after": [], "states": ["0"], "events": ["h"]}]
    with pytest.raises(ifpc.ModelError, match="E0707"):
        with_plant().eval("supervisor(G, G.secret, a | b, b)")


def test_an_editor_comes_out_and_goes_back_in() -> None:
    editor = with_plant().eval("private_editor(G, G.secret, a | b, any | a:b)")
    assert isinstance(editor, ifpc.Transducer)
    assert ("a", "b") in [transition[1:3] for transition in editor.transitions]
    model = ifpc.loads("", automata={"E": editor})
    assert model.eval("(a under E) == b").verdict == "holds"


def test_a_transducer_is_an_observer() -> None:
    blur = ifpc.Transducer([0], [(0, "a", "b", 0), (0, "b", "b", 0), (0, "h", None, 0)])
    model = ifpc.loads("", automata={"G": plant(), "Blur": blur})
    assert model.eval("current_state_opaque(G, G.secret, Blur)").verdict == "holds"


@pytest.mark.filterwarnings("ignore::ifpc.ModelWarning")
@pytest.mark.parametrize("ending", ["ifp", "fsm", "gen", "aut", "mata", "att"])
def test_it_is_saved_as_the_command_exports_it(ending: str) -> None:
    ifpc.load("examples/hindsight.ifp").eval("Line").save(Path(f"saved.{ending}"))
    command("export", "examples/hindsight.ifp", "Line", "-o", f"exported.{ending}")
    assert Path(f"saved.{ending}").read_text() == Path(f"exported.{ending}").read_text()


def test_saving_says_what_is_lost_and_what_is_wrong() -> None:
    with pytest.warns(ifpc.ModelWarning, match="no place for the label"):
        plant().save("plant.aut")
    plant().save("plant.tikz")
    assert "tikzpicture" in Path("plant.tikz").read_text()
    with pytest.raises(ValueError, match="must end in one of"):
        plant().save("plant.txt")
    with pytest.raises(FileNotFoundError, match="cannot write nowhere"):
        plant().save("nowhere/plant.fsm")
    with pytest.raises(ValueError, match="cannot hold a transducer"):
        ifpc.Transducer([0], []).save("plant.fsm")


def test_an_automaton_with_nothing_can_be_shown_and_checked() -> None:
    empty = ifpc.Automaton([], [])
    assert "no states" in empty._repr_svg_()
    assert ifpc.loads("", automata={"G": empty}).eval("eps <= G").verdict == "violated"


@pytest.mark.parametrize(
    ("arguments", "error", "words"),
    [
        ({"initial": 0}, TypeError, "initial must be a list or another iterable, not int"),
        ({"initial": "idle"}, TypeError, "initial must be a list or another iterable, not str"),
        ({"initial": [True]}, TypeError, "a state must be a str or an int, not bool"),
        ({"initial": [(0, 1)]}, TypeError, "a state must be a str or an int, not tuple"),
        ({"initial": [2**64]}, ValueError, "64 bits"),
        ({"initial": ["a\nb"]}, ValueError, "line end"),
        ({"initial": ["\ud800"]}, ValueError, "surrogate"),
        ({"transitions": [(0, "a", 1), (0, "a")]}, ValueError, "item 1 of transitions: .* 2 items"),
        ({"transitions": [(0, "a", 1)] * 70 + [(0, "a", 1.0)]}, TypeError, "item 70 of .*float"),
        ({"transitions": ["0a1"]}, TypeError, r"\(source, event, target\), not str"),
        ({"transitions": [(0, 1, 2)]}, TypeError, "an event must be a str, not int"),
        ({"transitions": [(0, "", 2)]}, ValueError, "an empty move has None"),
        ({"transitions": [(0, "\nmark", 2)]}, ValueError, "line end"),
        ({"transitions": (1 // 0 for _ in "x")}, ZeroDivisionError, "zero"),
        ({"final": [9]}, ValueError, "of final: the automaton has no state 9"),
        ({"labels": {"secret": ["x"]}}, ValueError, r"labels\['secret'\]: .* no state 'x'"),
        ({"labels": {1: []}}, TypeError, "labels must be a dict whose keys are str"),
        ({"labels": {str(n): [] for n in range(1025)}}, ValueError, "at most 1024 labels"),
        ({"unobservable": ["x"]}, ValueError, "no event 'x'"),
        ({"states": itertools.repeat(0)}, ValueError, "at most 100000000 items in states"),
    ],
)
def test_wrong_input(arguments: dict[str, Any], error: type[Exception], words: str) -> None:
    arguments = {"initial": [0], "transitions": [(0, "a", 1)], **arguments}
    with pytest.raises(error, match=words):
        ifpc.Automaton(**arguments)
