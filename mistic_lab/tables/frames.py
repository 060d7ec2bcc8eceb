"""Whatever a user passes as X, as a DataFrame; and finding columns in it by name."""

from collections import defaultdict
from collections.abc import Container, Hashable, Mapping, Sequence
from typing import Any
from unicodedata import normalize

import narwhals as nw
import numpy as np
import pandas as pd
from scipy.sparse import issparse
from sklearn.utils import check_array

from mistic_lab.arrays import IntArray
from mistic_lab.tables.notices import listing, quote


def as_frame(X: Any) -> tuple[pd.DataFrame, bool]:
    """Return a table as a DataFrame, and whether it came with names: x0, x1, ... if not."""
    if issparse(X):
        raise TypeError("X is sparse, and only dense tables are supported: pass X.toarray().")
    if isinstance(X, Mapping):
        X = pd.DataFrame(X if any(map(pd.api.types.is_list_like, X.values())) else [X])
    elif isinstance(X, list) and X and isinstance(X[0], Mapping):
        X = pd.DataFrame(X)
    elif not isinstance(X, pd.DataFrame) and nw.dependencies.is_into_dataframe(X):
        X = pd.DataFrame({each.name: each.to_numpy() for each in nw.from_native(X).iter_columns()})
    if not isinstance(X, pd.DataFrame):
        return _from_array(X), False
    if X.empty:
        check_array(np.empty(X.shape), input_name="X")
    return X, True


def _from_array(X: Any) -> pd.DataFrame:
    try:
        array = np.asarray(X)
    except ValueError as error:
        raise ValueError("The rows of X differ in length.") from error
    if array.dtype.kind in "US":
        # NumPy turns every cell of a mixed list into text, gaps and numbers included.
        array = np.asarray(X, dtype=object)
    check_array(array, dtype=None, ensure_all_finite=False, input_name="X")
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
