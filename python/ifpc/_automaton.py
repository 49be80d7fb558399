"""Automata and transducers as Python's data."""

import os
import warnings
from collections.abc import Iterable, Mapping
from typing import Any, Generic, TypeAlias, TypeVar

from _ifpc import native

from ._errors import ModelWarning
from ._result import Value

State: TypeAlias = int | str

Transition = TypeVar("Transition")


class Machine(Generic[Transition]):
    """What automata and transducers share. Neither can be changed: each list is a new copy."""

    summary: Value | None = None
    """What `ifpc eval` says of it, such as what a repair forbids, if `Model.eval` made it."""

    def __init__(
        self,
        initial: Iterable[State],
        transitions: Iterable[Transition],
        *,
        labels: Mapping[str, Iterable[State]] | None = None,
        final: Iterable[State] | None = None,
        states: Iterable[State] = (),
        alphabet: Iterable[str] = (),
        unobservable: Iterable[str] = (),
        uncontrollable: Iterable[str] = (),
    ) -> None:
        """All states are final unless `final` lists some.

        `states` and `alphabet` add states and events that are on no transition.
        """
        lists = {
            "initial": initial,
            "transitions": transitions,
            "packed": None,
            "labels": items("labels", labels),
            "final": final,
            "states": states,
            "alphabet": alphabet,
            "unobservable": unobservable,
            "uncontrollable": uncontrollable,
        }
        self._native = native.Automaton(lists, isinstance(self, Transducer))

    @property
    def states(self) -> list[State]:
        """All states. A name that is a number is given as an `int`."""
        return self._native.states()

    @property
    def initial(self) -> list[State]:
        """The initial states."""
        return self._native.initial()

    @property
    def final(self) -> list[State]:
        """The final states."""
        return self._native.finals()

    @property
    def transitions(self) -> list[Transition]:
        """The transitions, each on one event, or on `None` if it is an empty move."""
        return self._native.transitions()

    @property
    def labels(self) -> dict[str, list[State]]:
        """The named sets of states, such as `secret` and `marked`."""
        return dict(self._native.labels())

    @property
    def alphabet(self) -> list[str]:
        """The events that it reads, writes or blocks."""
        return self._native.alphabet()

    @property
    def unobservable(self) -> list[str]:
        """The events that are not in `observable(G)`."""
        return self._native.unobservable()

    @property
    def uncontrollable(self) -> list[str]:
        """The events that are not in `controllable(G)`."""
        return self._native.uncontrollable()

    def save(self, path: str | os.PathLike[str]) -> None:
        """Writes a file for another tool, or a picture, whole or not at all.

        The extension is .ifp, .fsm, .gen, .aut, .mata, .att, .svg, .tikz or .dot. Whatever the
        format has no place for gives a `ModelWarning`.
        """
        for note in self._native.save(path):
            warnings.warn(ModelWarning(note), stacklevel=2)

    def _lists(self) -> dict[str, Any]:
        """What the compiled part takes to make it again."""
        names = ("states", "alphabet", "initial", "final", "unobservable", "uncontrollable")
        lists = {name: getattr(self, name) for name in names}
        packed, labels = self._native.packed(), self._native.labels()
        return lists | {"transitions": (), "packed": packed, "labels": labels}

    def __getstate__(self) -> tuple[dict[str, Any], Value | None]:
        return self._lists(), self.summary

    def __setstate__(self, state: tuple[dict[str, Any], Value | None]) -> None:
        lists, self.summary = state
        self._native = native.Automaton(lists, isinstance(self, Transducer))

    def __eq__(self, other: object) -> bool:
        """Whether both list the same in the same order. `==` in a model compares languages."""
        if not isinstance(other, Machine):
            return NotImplemented
        is_same_kind = self._native.is_transducer() == other._native.is_transducer()
        return is_same_kind and self._lists() == other._lists()

    def __hash__(self) -> int:
        return hash(self._native.size())

    def __repr__(self) -> str:
        states, transitions, events = self._native.size()
        return f"<{type(self).__name__} {states=} {transitions=} {events=}>"

    def _repr_svg_(self) -> str:
        return self._native.svg()


class Automaton(Machine[tuple[State, str | None, State]]):
    """A finite automaton, whose transitions are `(source, event, target)`."""


class Transducer(Machine[tuple[State, str | None, str | None, State]]):
    """A finite transducer, whose transitions are `(source, input, output, target)`."""


def wrapped(made: native.Automaton, summary: Value | None) -> Automaton | Transducer:
    """The public form of what a model has built."""
    machine = object.__new__(Transducer) if made.is_transducer() else object.__new__(Automaton)
    machine._native, machine.summary = made, summary
    return machine


def items(argument: str, mapping: Mapping[str, Any] | None) -> list[tuple[str, Any]]:
    """The pairs of an optional dictionary whose keys are names."""
    if mapping is None:
        return []
    if not isinstance(mapping, Mapping) or not all(isinstance(key, str) for key in mapping):
        raise TypeError(f"{argument} must be a dict whose keys are str")
    return list(mapping.items())
