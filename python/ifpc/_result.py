"""What a model answers."""

from dataclasses import dataclass
from typing import Any, Literal, NoReturn

from _ifpc import native

from ._notebook import output
from ._record import Record


@dataclass(frozen=True)
class _Rendered:
    """Stands in for the report of a result that was pickled."""

    as_text: str
    as_html: str

    def text(self, index: int) -> str:
        return self.as_text

    def html(self, index: int) -> str:
        return self.as_html


class Result(Record):
    """A decided property, with the fields of the JSON. Those that it leaves out are `None`.

    `print` shows it as the command does, and a notebook as the HTML report does.
    """

    name: str
    file: str
    line: int
    verdict: Literal["holds", "violated", "unknown"]
    seconds: float
    explanation: str

    vacuous: bool | None = None
    checked: bool | None = None
    instance: str | None = None
    why: Record | None = None
    reason: str | None = None
    repair: str | None = None
    stats: list[str] | None = None
    witness: Record | None = None

    def __init__(
        self, fields: dict[str, Any], report: native.Report | _Rendered, index: int
    ) -> None:
        super().__init__(fields)
        vars(self).update(fields)
        self._report, self._index = report, index

    def __bool__(self) -> NoReturn:
        raise TypeError(
            "a result has no truth value, since it may be unknown; "
            "compare its verdict, as in `result.verdict == 'holds'`"
        )

    def __str__(self) -> str:
        return self._report.text(self._index)

    def __repr__(self) -> str:
        return f"<Result {self.verdict}: {self.name}>"

    def __reduce__(self) -> tuple[object, ...]:
        return Result, (self._fields, _Rendered(str(self), self._markup()), 0)

    def _markup(self) -> str:
        return self._report.html(self._index)

    def _repr_html_(self) -> str:
        return output([self._markup()])

    def _repr_pretty_(self, printer: Any, is_cycle: bool) -> None:
        printer.text(str(self))


class Results(list[Result]):
    """The results of a model's properties, in file order."""

    def __bool__(self) -> NoReturn:
        raise TypeError(
            "results have no truth value, since some may be violated or unknown; "
            "write `all(result.verdict == 'holds' for result in results)`"
        )

    def __str__(self) -> str:
        return "\n".join(text + "\n" * ("\n" in text) for text in map(str, self)).rstrip()

    def _repr_html_(self) -> str:
        return output(result._markup() for result in self)

    def _repr_pretty_(self, printer: Any, is_cycle: bool) -> None:
        printer.text(str(self))


class Value(Record):
    """What `ifpc eval` says of an expression that is no property, with the fields of the JSON."""

    def __init__(self, fields: dict[str, Any], text: str) -> None:
        super().__init__(fields)
        self._text = text

    def __repr__(self) -> str:
        return self._text
