"""Whatever a user passes as X, as a DataFrame; and finding columns in it by name."""

from collections.abc import Hashable, Mapping, Sequence
from typing import Any
from unicodedata import normalize

import numpy as np
import pandas as pd
from scipy.sparse import issparse

from mistic_lab.arrays import IntArray
from mistic_lab.tables.notices import listing, quote


def as_frame(X: Any) -> tuple[pd.DataFrame, bool]:
    """Return a table as a DataFrame, and whether it came with column names.

    Columns without names are called x0, x1, ...
    """
    if issparse(X):
        raise TypeError("X is sparse, and only dense tables are supported: pass X.toarray().")
    if isinstance(X, Mapping):
        X = pd.DataFrame(X if any(map(pd.api.types.is_list_like, X.values())) else [X])
    elif isinstance(X, list) and X and isinstance(X[0], Mapping):
        X = pd.DataFrame(X)
    elif hasattr(X, "columns") and not isinstance(X, pd.DataFrame):
        X = pd.DataFrame({name: np.asarray(X[name]) for name in X.columns})
    named = isinstance(X, pd.DataFrame)
    frame = X if named else _from_array(X)
    for count, noun in zip(frame.shape, ("sample", "feature"), strict=True):
        if not count:
            raise ValueError(
                f"X has 0 {noun}(s) (shape={frame.shape}) while a minimum of 1 is required."
            )
    return frame, named


def _from_array(X: Any) -> pd.DataFrame:
    try:
        array = np.asarray(X)
    except ValueError as error:
        raise ValueError("The rows of X differ in length.") from error
    if array.ndim != 2:
        raise ValueError(
            f"X must be a table of rows and columns, but it has {array.ndim} dimension(s). "
            "Reshape your data: X.reshape(1, -1) is one row and X.reshape(-1, 1) one column."
        )
    if array.dtype.kind in "US":
        # NumPy turns every cell of a mixed list into text, gaps and numbers included.
        array = np.asarray(X, dtype=object)
    names = [f"x{position}" for position in range(array.shape[1])]
    cells = X if np.ma.isMaskedArray(X) else array
    return pd.DataFrame(cells, columns=names, dtype=object if array.dtype == object else None)


def loose(value: object) -> str:
    """Return the form in which names and categories are compared.

    Examples
    --------
    >>> loose(" Ｍale.")
    'male'
    """
    return " ".join(normalize("NFKC", str(value)).split()).casefold().rstrip(".")


def locate(wanted: Sequence[Hashable], available: Sequence[Hashable]) -> IntArray:
    """Return the position of each wanted name, or -1. An exact match beats a loose one.

    Examples
    --------
    >>> locate(["age", "bmi", "sex"], ["BMI ", "age"]).tolist()
    [1, 0, -1]
    """
    exact: dict[Hashable, list[int]] = {}
    for position, name in enumerate(available):
        exact.setdefault(name, []).append(position)
    similar: dict[str, list[int]] = {}
    if not all(name in exact for name in wanted):
        for position, name in enumerate(available):
            similar.setdefault(loose(name), []).append(position)
    found = [exact.get(name) or similar.get(loose(name), [-1]) for name in wanted]
    for name, positions in zip(wanted, found, strict=True):
        if len(positions) > 1:
            twins = listing(available[position] for position in positions)
            raise ValueError(f"More than one column could be {quote(name)}: {twins}. Rename them.")
    return np.array([positions[0] for positions in found], dtype=np.intp)
