"""What is raised, and what is warned of."""

from collections.abc import Sequence

from ._record import Record
from ._result import Result, Results


class ModelError(Exception):
    """The model has errors. Its text is what the command prints."""

    diagnostics: list[Record]
    """The errors and warnings, with the fields of the JSON."""

    results: Results
    """All results, if only deciding revealed the error. A fault's witness is the run to it."""

    def __init__(
        self, text: str, diagnostics: Sequence[Record] = (), results: Sequence[Result] = ()
    ) -> None:
        super().__init__(text)
        self.diagnostics, self.results = list(diagnostics), Results(results)


class LimitError(Exception):
    """A limit stopped work that has no verdict to call `unknown`, such as building an automaton."""

    reason: str
    """Which limit: `time`, `memory` or `steps`."""

    def __init__(self, text: str, reason: str = "") -> None:
        super().__init__(text)
        self.reason = reason


class ModelWarning(UserWarning):
    """A warning about a model, or a way in which a saved file differs from its automaton."""

    diagnostics: list[Record]
    """The warning with the fields of the JSON, if it is about a model."""

    def __init__(self, text: str, diagnostics: Sequence[Record] = ()) -> None:
        super().__init__(text)
        self.diagnostics = list(diagnostics)
