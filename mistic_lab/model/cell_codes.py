"""Which cells of two columns are equal, though a trip through a file has changed how they look."""

import numpy as np
import pandas as pd

from mistic_lab.arrays import FloatArray, IntArray, single_precision
from mistic_lab.rounding import to_shares_of
from mistic_lab.tables.cells import as_scalars

# So many distinct values show how a column was rounded. Single precision covers further digits.
_FEWEST_VALUES, _ENOUGH_VALUES, _MOST_DIGITS = 10, 100, 7


def cell_codes(known: pd.Series, given: pd.Series) -> IntArray:
    """Number the cells of both columns, end to end, whatever their types and rounding."""
    if known.dtype.kind in "biuf" and given.dtype.kind in "biuf":
        ours, theirs = (own.to_numpy(float, na_value=np.nan) for own in (known, given))
        numbers = _rounded_like(ours, theirs), _rounded_like(theirs, ours)
        return np.asarray(pd.factorize(coarse(np.concatenate(numbers)))[0] + 1)
    codes, values = pd.factorize(
        as_scalars(np.append(known.to_numpy(object), given.to_numpy(object)))
    )
    texts = pd.Series([str(value).strip() for value in values], dtype=object)
    read = coarse(pd.to_numeric(texts, errors="coerce").to_numpy(float))
    merged = pd.factorize(texts.where(np.isnan(read), read))[0] + 1
    return np.asarray(np.append(merged, 0)[codes])


def _rounded_like(numbers: FloatArray, other: FloatArray) -> FloatArray:
    """Round numbers as ``other`` was rounded, to a few decimals or to a few significant digits.

    >>> thirds = np.arange(1, 12) / 3
    >>> _rounded_like(thirds, thirds.round(2))[:2].tolist()
    [0.33, 0.67]
    """
    seen = coarse(pd.unique(other[np.isfinite(other)][:_ENOUGH_VALUES]))
    if len(seen) < _FEWEST_VALUES:
        return numbers
    choices, digits = [], np.arange(_MOST_DIGITS)[:, None]
    for significant in (False, True):
        unchanged = (coarse(_rounded(seen, digits, significant)) == seen).all(axis=1)
        if unchanged.any():
            choices.append(_rounded(numbers, digits[unchanged.argmax()], significant))

    def matches(choice: FloatArray) -> int:
        return len(pd.unique(choice[pd.Index(coarse(choice)).isin(seen)]))

    return max(numbers, *choices, key=matches) if choices else numbers


def _rounded(numbers: FloatArray, digits: IntArray, significant: bool) -> FloatArray:
    with np.errstate(all="ignore"):
        sizes = np.where(numbers, np.abs(numbers), 1) if significant else 1
        return to_shares_of(sizes, numbers, digits)


def coarse(numbers: FloatArray) -> FloatArray:
    """Drop the digits beyond single precision."""
    return single_precision(numbers).astype(np.float64)
