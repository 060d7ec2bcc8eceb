"""Labels and settings as plain JSON, and back, without running anything."""

import datetime
import math
from collections.abc import Callable, Mapping, Set
from dataclasses import dataclass
from decimal import Decimal
from typing import Any

import numpy as np
import pandas as pd

from mistic_lab.wording import quote


@dataclass(frozen=True, repr=False)
class Unsaved:
    """Stands where a loaded model's parameter was an object, which a file cannot hold."""

    description: str

    def __repr__(self) -> str:
        return f"<{self.description}, not saved>"


Builders = Mapping[str, Callable[..., Any]]
Packer = Callable[[Any], Any]
# The key that marks an object as a record of the schema, and names it.
RECORD = "record"

# With the records, the only things that a file can have built, beyond JSON's own types.
_BUILDERS: Builders = {
    "tuple": lambda *parts: parts,
    "set": lambda *parts: set(parts),
    "mapping": lambda *pairs: dict(pairs),
    "float": float,
    "bytes": bytes.fromhex,
    "decimal": Decimal,
    "timestamp": pd.Timestamp,
    "date": datetime.date.fromisoformat,
    "interval": pd.Interval,
    "frame": lambda name, labels, columns: pd.DataFrame(
        columns, pd.Index(labels, name=name, tupleize_cols=False)
    ),
    "unsaved": Unsaved,
}


def pack(value: Any, first: Packer = lambda value: None) -> Any:
    """Return strict JSON from which `unpack` rebuilds an equal value of the same type.

    ``first`` is asked about each part, and answers None to leave it to these rules.

    Examples
    --------
    >>> pack([1, ("a", float("nan"))])
    [1, {'tuple': ['a', {'float': ['nan']}]}]
    """
    if (packed := first(value)) is not None:
        return packed
    if isinstance(value, np.ndarray | np.number | np.bool_):
        value = value.tolist()
    match value:
        case float() if not math.isfinite(value):
            return {"float": [str(value)]}
        case None | str() | int() | float():
            return value
        case list() | range() | pd.Index():
            return [pack(item, first) for item in value]
        case tuple():
            return {"tuple": pack(list(value), first)}
        case Set():
            return {"set": pack(sorted(value, key=repr), first)}
        case Mapping():
            return {"mapping": [pack([key, item], first) for key, item in value.items()]}
        case bytes():
            return {"bytes": [value.hex()]}
        case Decimal():
            return {"decimal": [str(value)]}
        case datetime.date():
            kind = "timestamp" if isinstance(value, datetime.datetime) else "date"
            return {kind: [value.isoformat()]}
        case pd.Interval():
            return {"interval": pack([value.left, value.right, value.closed])}
        case pd.DataFrame():
            return {"frame": pack([value.index.name, value.index, value.to_dict("list")])}
        case Unsaved():
            return {"unsaved": [value.description]}
    raise TypeError(
        f"{quote(value)} is a {type(value).__name__}, which a saved model cannot hold. Use text "
        "or numbers for names, labels, categories and kernel parameters."
    )


def unpack(content: Any, more: Builders = _BUILDERS) -> Any:
    """Undo `pack`. ``more`` builds what its ``first`` packed."""
    if isinstance(content, list):
        return [unpack(item, more) for item in content]
    if isinstance(content, dict) and RECORD in content:
        values = {key: unpack(value, more) for key, value in content.items() if key != RECORD}
        return more[RECORD](content[RECORD], values)
    if isinstance(content, dict):
        ((kind, parts),) = content.items()
        return (_BUILDERS.get(kind) or more[kind])(*unpack(parts, more))
    return content
