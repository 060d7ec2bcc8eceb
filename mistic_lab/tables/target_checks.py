"""What is doubtful in a regression's target: codes, strays and skew."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from mistic_lab.arrays import BoolArray, FloatArray
from mistic_lab.tables.cells import parse_column
from mistic_lab.tables.notices import Finding
from mistic_lab.tables.strays import Far, are_real, far_in, looks_like_code
from mistic_lab.tables.targets import describe
from mistic_lab.wording import in_digits, listing

# A target needs its logarithm if its top twentieth lies this many times as far from the median as
# its bottom twentieth, as with a log-normal σ of 1.4, and the logarithm brings that under 3.
_TOO_SKEWED, _MILDLY_SKEWED = 10.0, 3.0
_ENOUGH_ROWS = 20


def _far(quantity: FloatArray) -> Far:
    return far_in(np.where(np.isinf(quantity), np.nan, quantity))


def coded_rows(y: pd.Series) -> BoolArray:
    """Mark the rows whose quantity is a code. A fixed fee or a dose of 0 is none, however far."""
    quantity = parse_column(y)
    return np.isin(quantity, [code for code in _far(quantity).codes if looks_like_code(code)])


def without_strays(quantity: FloatArray, values: FloatArray) -> FloatArray:
    """Move the far values that no column of ``values`` explains to the nearest ordinary one."""
    far = _far(quantity)._replace(codes=())
    rows = far.marks(quantity)
    if not are_real(rows, values, None):
        return quantity.clip(far.low, far.high)
    # A real subgroup may have a stray of its own.
    learned = quantity.copy()
    learned[rows] = without_strays(quantity[rows], values[rows])
    return learned


def code_findings(y: pd.Series, coded: BoolArray) -> Iterator[Finding]:
    if coded.any():
        codes = in_digits(parse_column(y)[coded])
        message = (
            f"{describe('y', y)} is {codes} in {coded.sum():,} rows, far "
            "from all its other values. That is taken for a code for a missing value, and those "
            f"rows are left out: {listing(y.index[coded])}."
        )
        yield Finding("warning", "target code", (), message)


def quantity_findings(y: pd.Series, values: FloatArray) -> Iterator[Finding]:
    """Point out a target's strays, and a skew that no model of its raw values copes with."""
    quantity = parse_column(y)
    if not np.isfinite(quantity).all():
        return
    learned = without_strays(quantity, values)
    if (strays := learned != quantity).any():
        message = (
            f"{describe('y', y)} is {in_digits(quantity[strays])} in row(s) "
            f"{listing(y.index[strays])}, far from its other values ({learned.min():g} to "
            f"{learned.max():g}), and no column explains that. Such a value is learned as the "
            "nearest of those. Correct it, or drop the row."
        )
        yield Finding("warning", "stray target", (), message)
    positive = learned[learned > 0]
    if learned.min() >= 0 and len(positive) >= _ENOUGH_ROWS:
        ends = np.quantile(positive, [0.05, 0.5, 0.95])
        (low, high), (log_low, log_high) = np.diff(ends), np.diff(np.log(ends))
        if high > _TOO_SKEWED * low and log_high < _MILDLY_SKEWED * log_low:
            logarithm = "np.log(y)" if learned.min() > 0 else "np.log1p(y)"
            message = (
                f"{describe('y', y)} is so skewed that its few largest values decide the fit and "
                f"its scores: the median is {ends[1]:.3g} and the largest {learned.max():.3g}. "
                f"Take its logarithm first, and fit on {logarithm}."
            )
            yield Finding("warning", "skewed target", (), message)
