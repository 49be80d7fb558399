"""Reading a model, and putting questions to it."""

from __future__ import annotations

import operator
import os
import warnings
from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING, Any, Literal, TypedDict

from _ifpc import native

from ._automaton import Automaton, Machine, Transducer, items, wrapped
from ._errors import ModelError, ModelWarning
from ._record import Record, parse
from ._result import Result, Results, Value

if TYPE_CHECKING:
    from typing_extensions import Unpack

if hasattr(os, "register_at_fork"):
    os.register_at_fork(before=native.end_workers)


class Options(TypedDict, total=False):
    """The keywords of a check. Each means what the command's option of that name does."""

    timeout: float | None
    step_limit: int | None
    memory_limit: int | str | None
    jobs: int | None
    method: Literal["pdg", "paths", "slicing", "self-composition"] | None
    stats: bool
    invariant: bool
    why: bool


class Model:
    """A model that `load` or `loads` has read. Later changes to its files do not touch it."""

    def __init__(
        self,
        path: str | os.PathLike[str],
        source: tuple[str | None, native._Files | None],
        defines: Mapping[str, int | str] | None,
        automata: Mapping[str, Automaton | Transducer] | None,
        dialect: str | None,
    ) -> None:
        self._path, self._dialect = os.fspath(path), dialect
        self._defines = {name: _spelled(name, it) for name, it in items("defines", defines)}
        self._automata = dict(items("automata", automata))
        self._warned: set[str] = set()
        given = [(name, _compiled(name, it)) for name, it in self._automata.items()]
        model, report = native.Model.read(path, source, [*self._defines.items()], given, dialect)
        self._open(report, depth=4)
        assert model is not None
        self._native = model

    def verify(
        self, *, only: str | Iterable[str] | None = None, **options: Unpack[Options]
    ) -> Results:
        """Decides the properties, or those that `only` names.

        `timeout` is in seconds for each property, and `memory_limit` in bytes or as in "2G". A
        property that reaches a limit is `unknown`. `Options` has the other keywords.
        """
        settings = native.Options(**options)
        names = [only] if isinstance(only, str) else [*only] if only is not None else []
        if only is not None and not names:
            raise ValueError("only names no property; leave it out to decide all")
        return self._open(self._native.verify(names, settings))[0]

    def eval(self, expression: str, **options: Unpack[Options]) -> Any:
        """Evaluates an expression in the model's scope, with the whole library imported.

        A property gives a `Result`, an automaton an `Automaton`, a transducer a `Transducer`, and
        anything else a `Value`.
        """
        report = self._native.evaluate(expression, native.Options(**options))
        results, value = self._open(report)
        if value is None:
            return results[0]
        return value if report.automaton is None else wrapped(report.automaton, value)

    def automaton(self, expression: str, **options: Unpack[Options]) -> Automaton:
        """The automaton of an expression that is a language, an alphabet or an automaton."""
        report = self._native.automaton(expression, native.Options(**options))
        self._open(report)
        made = report.automaton and wrapped(report.automaton, None)
        if not isinstance(made, Automaton):
            raise ValueError(f"{expression!r:.100} is no language or automaton; use eval")
        return made

    def _open(self, report: native.Report, depth: int = 3) -> tuple[Results, Value | None]:
        """What `report` holds. Its errors are raised, and its warnings given once for a model."""
        whole: Record = parse(report.json)
        results = Results(Result(dict(it), report, at) for at, it in enumerate(whole.results))
        diagnostics = whole.diagnostics
        if any(one.severity == "error" for one in diagnostics):
            raise ModelError(report.diagnostics_text(range(len(diagnostics))), diagnostics, results)
        for at, one in enumerate(diagnostics):
            if repr(one) not in self._warned:
                warnings.warn(ModelWarning(report.diagnostics_text([at]), [one]), stacklevel=depth)
                self._warned.add(repr(one))
        return results, Value(dict(whole.value), report.value_text) if "value" in whole else None

    def __reduce__(self) -> tuple[object, ...]:
        source = (None, self._native.files())
        return Model, (self._path, source, self._defines, self._automata, self._dialect)

    def __repr__(self) -> str:
        return f"<Model {self._path}>"


def load(
    path: str | os.PathLike[str],
    *,
    defines: Mapping[str, int | str] | None = None,
    automata: Mapping[str, Automaton | Transducer] | None = None,
    dialect: str | None = None,
) -> Model:
    """Reads a model and all that it imports. A file in another tool's format is the automaton `G`.

    `defines` gives constants other values, `automata` adds automata under these names, and
    `dialect` says whose .att file it is.
    """
    return Model(path, (None, None), defines, automata, dialect)


def loads(
    text: str,
    *,
    name: str | os.PathLike[str] = "<string>",
    defines: Mapping[str, int | str] | None = None,
    automata: Mapping[str, Automaton | Transducer] | None = None,
    dialect: str | None = None,
) -> Model:
    """Reads `text` as `load` would if it were the file `name`."""
    if not isinstance(text, str):
        raise TypeError(f"text must be a str, not {type(text).__name__}; load reads a file")
    return Model(name, (text, None), defines, automata, dialect)


def _spelled(name: str, value: Any) -> str:
    """The value of a constant as it is written in a model."""
    if isinstance(value, str):
        return value
    if isinstance(value, bool):
        return str(value).lower()
    try:
        return str(operator.index(value))
    except TypeError:
        kind = type(value).__name__
        raise TypeError(f"defines[{name!r}] must be an int, a bool or a str, not {kind}") from None


def _compiled(name: str, value: object) -> native.Automaton:
    if not isinstance(value, Machine):
        kind = type(value).__name__
        raise TypeError(f"automata[{name!r}] must be an Automaton or a Transducer, not {kind}")
    return value._native
