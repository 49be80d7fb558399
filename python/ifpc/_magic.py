"""The cell `%%ifp` of IPython and Jupyter."""

import argparse
import shlex
from typing import Any, NoReturn

from IPython.core.error import UsageError

from ._errors import ModelError
from ._model import loads
from ._result import Results

# The error of a file that states no property.
NOTHING_TO_VERIFY = "E0002"


class Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise UsageError(f"{message}\n{self.format_usage()}")


def assignment(text: str) -> tuple[str, str]:
    name, sign, value = text.partition("=")
    if not (name and sign and value):
        raise argparse.ArgumentTypeError("write it as NAME=VALUE")
    return name, value


def parser() -> Parser:
    line = Parser(prog="%%ifp", add_help=False, description="Verify the model in this cell.")
    pairs: dict[str, Any] = {"type": assignment, "action": "append", "default": []}
    line.add_argument("variable", nargs="?", help="keep the model in this variable")
    line.add_argument("-D", "--define", metavar="NAME=VALUE", help="override a constant", **pairs)
    line.add_argument(
        "-A", "--automaton", metavar="NAME=VARIABLE", help="add an ifpc.Automaton", **pairs
    )
    line.add_argument("--only", action="append", metavar="NAME", help="decide only this property")
    line.add_argument("--timeout", type=float, metavar="SECONDS", help="for each property")
    line.add_argument("--step-limit", type=int, metavar="N", help="for each property")
    line.add_argument("--memory-limit", metavar="SIZE", help="such as 500M or 2G")
    return line


def run(line: str, cell: str, variables: dict[str, Any]) -> Results | None:
    """Verifies `cell`, or only reads it if it states no property."""
    options = vars(parser().parse_args(shlex.split(line)))
    variable, defines, given = (options.pop(key) for key in ("variable", "define", "automaton"))
    if variable is not None and not variable.isidentifier():
        raise UsageError(f"{variable!r} is no name for a variable")
    if missing := [value for _, value in given if value not in variables]:
        raise UsageError(f"there is no variable {missing[0]!r}")
    automata = {name: variables[value] for name, value in given}
    try:
        # The cell's first line is that of `%%ifp`.
        model = loads("\n" + cell, name="<cell>", defines=dict(defines), automata=automata)
        if variable is not None:
            variables[variable] = model
        return model.verify(**options)
    except ModelError as error:
        if error.diagnostics[0].code == NOTHING_TO_VERIFY:
            return None
        # The error is in the cell, so IPython is told to show none of the frames of this module.
        vars(error)["_render_traceback_"] = str(error).splitlines
        raise


def register(shell: Any) -> None:
    def ifp(line: str, cell: str) -> Results | None:
        return run(line, cell, shell.user_ns)

    ifp.__doc__ = parser().format_help()
    shell.register_magic_function(ifp, "cell")
