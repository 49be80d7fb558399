"""The objects of the command's JSON, whose fields are read as attributes."""

import json
from collections.abc import Iterator, KeysView
from typing import Any


class Record:
    """An object of the JSON. A field is `record.name` or `record["name"]`.

    It is no `dict`, whose methods would hide fields such as a witness's `values`.
    """

    def __init__(self, fields: dict[str, Any]) -> None:
        self._fields = fields

    def __getattr__(self, name: str) -> Any:
        # While it is unpickled it has no fields yet.
        fields = vars(self).get("_fields", {})
        if name in fields:
            return fields[name]
        raise AttributeError(f"there is no field {name!r}; the fields are {', '.join(fields)}")

    def __getitem__(self, name: str) -> Any:
        return self._fields[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self._fields)

    def __len__(self) -> int:
        return len(self._fields)

    def __dir__(self) -> list[str]:
        return [*super().__dir__(), *self._fields]

    def __eq__(self, other: object) -> bool:
        return self._fields == (other._fields if isinstance(other, Record) else other)

    def __repr__(self) -> str:
        return repr(self._fields)

    def keys(self) -> KeysView[str]:
        """The names of the fields that it has."""
        return self._fields.keys()

    def to_dict(self) -> dict[str, Any]:
        """The same as plain dictionaries and lists, all the way down."""
        plain: dict[str, Any] = json.loads(json.dumps(self, default=lambda it: it._fields))
        return plain


parse = json.JSONDecoder(object_hook=Record).decode
