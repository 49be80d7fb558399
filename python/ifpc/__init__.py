"""Checks whether someone who watches a system can learn its secret.

>>> import ifpc
>>> plant = ifpc.Automaton(initial=[0], transitions=[(0, "h", 1), (1, "a", 2)])
>>> model = ifpc.loads("", automata={"G": plant})
>>> model.eval("current_state_opaque(G, G.2, a)").witness.trace
['h', 'a']
"""

from typing import Any

from _ifpc import native as _native

from ._automaton import Automaton, State, Transducer
from ._errors import LimitError, ModelError, ModelWarning
from ._model import Model, Options, load, loads
from ._record import Record
from ._result import Result, Results, Value

__all__ = [
    "Automaton",
    "LimitError",
    "Model",
    "ModelError",
    "ModelWarning",
    "Options",
    "Record",
    "Result",
    "Results",
    "State",
    "Transducer",
    "Value",
    "load",
    "loads",
]
__version__ = _native.VERSION

# Tracebacks and pickles then use the public names.
for _public in map(globals().get, __all__):
    if getattr(_public, "__module__", "").startswith("ifpc."):
        _public.__module__ = __name__


def load_ipython_extension(shell: Any) -> None:
    """Adds the cell `%%ifp` to IPython, which calls this for `%load_ext ifpc`."""
    from ._magic import register

    register(shell)
