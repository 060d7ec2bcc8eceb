"""Finding a DataFrame's columns by name, whatever the case and spacing."""

from collections import defaultdict
from collections.abc import Container, Hashable, Sequence
from typing import Any
from unicodedata import normalize

import numpy as np
import pandas as pd

from mistic_lab.arrays import IntArray
from mistic_lab.checks import listed
from mistic_lab.wording import listing, quote


def loose(value: object) -> str:
    """Return the form in which names and categories are compared.

    Examples
    --------
    >>> loose(" Ｍale.")
    'male'
    """
    return " ".join(normalize("NFKC", str(value)).split()).casefold().rstrip(".")


def require_unique_columns(frame: pd.DataFrame) -> None:
    if frame.columns.has_duplicates:
        twice = listing(frame.columns[frame.columns.duplicated()].unique())
        raise ValueError(f"X has more than one column named {twice}. Rename or drop the copies.")


def locate(
    wanted: Sequence[Hashable], available: Sequence[Hashable], taken: Container[Hashable] = ()
) -> IntArray:
    """Return the position of each wanted name, or -1. Names in ``taken`` match only exactly.

    Examples
    --------
    >>> locate(["age", "bmi", "sex"], ["BMI ", "age"]).tolist()
    [1, 0, -1]
    """
    exact, similar = defaultdict(list), defaultdict[str, list[int]](list)
    for position, name in enumerate(available):
        exact[name].append(position)
    if not all(name in exact for name in wanted):
        for position, name in enumerate(available):
            similar[loose(name)] += [] if name in taken else [position]
    found = [exact[name] or similar[loose(name)] or [-1] for name in wanted]
    for name, positions in zip(wanted, found, strict=True):
        if len(positions) > 1:
            twins = listing(available[position] for position in positions)
            raise ValueError(f"More than one column could be {quote(name)}: {twins}. Rename them.")
    return np.array([positions[0] for positions in found], dtype=np.intp)


def find_columns(argument: str, wanted: Any, names: Sequence[Hashable]) -> list[int]:
    """Return the positions of columns that an argument gives by name, or by position."""
    if wanted is None:
        return []
    items, numbered = listed(wanted), any(isinstance(name, int) for name in names)
    positions = locate(items, names).tolist()
    for k, item in enumerate(items):
        if isinstance(item, bool | np.bool_):  # A mask's cells equal the names 0 and 1.
            positions[k] = positions[k] if names[positions[k]] is bool(item) else -1
        elif positions[k] < 0 and not numbered and isinstance(item, int | np.integer):
            positions[k] = int(item) if item < len(names) else -1
    if unknown := [item for item, position in zip(items, positions, strict=True) if position < 0]:
        raise ValueError(
            f"{argument} names {listing(unknown)}, which X lacks. Its columns are {listing(names)}."
        )
    return list(dict.fromkeys(positions))
