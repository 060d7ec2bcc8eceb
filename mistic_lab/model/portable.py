"""Labels, settings and events as plain JSON, and back, without running anything."""

import datetime
import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass, fields
from decimal import Decimal
from typing import Any

import numpy as np
import pandas as pd

from mistic_lab import events
from mistic_lab.events import Event
from mistic_lab.tables.notices import quote


@dataclass(frozen=True, repr=False)
class Unsaved:
    """Stands where a loaded model's parameter was an object, which a file cannot hold."""

    description: str

    def __repr__(self) -> str:
        return f"<{self.description}, not saved>"


# The only things that a file can have built, beyond JSON's own types.
_BUILDERS: dict[str, Callable[[list[Any]], Any]] = {
    "tuple": tuple,
    "mapping": dict,
    "float": lambda parts: float(*parts),
    "bytes": lambda parts: bytes.fromhex(*parts),
    "decimal": lambda parts: Decimal(*parts),
    "timestamp": lambda parts: pd.Timestamp(*parts),
    "date": lambda parts: datetime.date.fromisoformat(*parts),
    "interval": lambda parts: pd.Interval(*parts),
    "unsaved": lambda parts: Unsaved(*parts),
}


def pack(value: Any) -> Any:
    """Return strict JSON from which `unpack` rebuilds an equal value of the same type.

    Examples
    --------
    >>> pack([1, ("a", float("nan"))])
    [1, {'tuple': ['a', {'float': ['nan']}]}]
    """
    if isinstance(value, np.ndarray | np.number | np.bool_):
        value = value.tolist()
    match value:
        case float() if not math.isfinite(value):
            return {"float": [str(value)]}
        case None | str() | int() | float():
            return value
        case list() | range() | pd.Index():
            return [pack(item) for item in value]
        case tuple():
            return {"tuple": pack(list(value))}
        case Mapping():
            return {"mapping": [pack([key, item]) for key, item in value.items()]}
        case bytes():
            return {"bytes": [value.hex()]}
        case Decimal():
            return {"decimal": [str(value)]}
        case datetime.date():
            kind = "timestamp" if isinstance(value, datetime.datetime) else "date"
            return {kind: [value.isoformat()]}
        case pd.Interval():
            return {"interval": pack([value.left, value.right, value.closed])}
        case Unsaved():
            return {"unsaved": [value.description]}
    raise TypeError(
        f"{quote(value)} is a {type(value).__name__}, which a saved model cannot hold. Use text "
        "or numbers for names, labels, categories and kernel parameters."
    )


def unpack(content: Any) -> Any:
    """Undo `pack`."""
    if isinstance(content, list):
        return [unpack(item) for item in content]
    if isinstance(content, dict):
        ((kind, parts),) = content.items()
        return _BUILDERS[kind](unpack(parts))
    return content


def pack_event(event: Event) -> dict[str, Any]:
    values = {item.name: pack(getattr(event, item.name)) for item in fields(event)}
    return {"type": type(event).__name__, **values}


def unpack_event(content: dict[str, Any]) -> Event:
    kinds = {
        name: kind
        for name, kind in vars(events).items()
        if isinstance(kind, type) and issubclass(kind, Event)
    }
    return kinds[content["type"]](**{k: unpack(v) for k, v in content.items() if k != "type"})


def in_words(value: object) -> str:
    """Name a setting, whether it was given as a name, a function or an object."""
    if isinstance(value, str):
        return value
    if type(value).__module__.startswith("sklearn."):
        return " ".join(repr(value).split())
    return str(getattr(value, "__name__", type(value).__name__))
