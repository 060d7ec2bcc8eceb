"""Whatever has a value for each row, in one record."""

from dataclasses import dataclass, fields, replace
from typing import Any, Generic, Self, TypeVar, cast

import numpy as np
import pandas as pd
from scipy.sparse import csr_array

from mistic_lab.arrays import AnyArray, FloatArray, IntArray

_Cells = TypeVar("_Cells")
_Other = TypeVar("_Other")


@dataclass(frozen=True, eq=False)
class Rows(Generic[_Cells]):
    """Some of a user's rows. Every field runs over them, and None says that it was not given.

    Attributes
    ----------
    cells : Table, DataFrame or ndarray
        The table as it was read, as it came, or encoded for a kernel.
    positions : ndarray of int
        Where each row stood in the table that was passed.
    truth : Series, ndarray or None
        Each row's label or value.
    targets : ndarray of shape (rows, machines) or None
        What each machine learns, which a task makes of the truth.
    strata : ndarray of int or None
        What folds are balanced by, such as the class.
    weights : ndarray or None
        Positive sampling weights. Only their ratios matter, so equal ones are None.
    groups, batches : ndarray or None
        The label of each row's group, and of its batch.
    copies : ndarray of int or None
        A number that only the copies of a row share.
    subjects : ndarray of int or None
        The sets of rows that no split parts: groups and copies.
    influence : ndarray or None
        A factor on each row's say in a machine, which is low for a far-out row.
    """

    cells: _Cells
    positions: IntArray
    truth: Any = None
    targets: FloatArray | None = None
    strata: IntArray | None = None
    weights: FloatArray | None = None
    groups: AnyArray | None = None
    batches: AnyArray | None = None
    copies: IntArray | None = None
    subjects: IntArray | None = None
    influence: FloatArray | None = None

    def __len__(self) -> int:
        return len(self.positions)

    @property
    def design(self) -> dict[str, AnyArray | None]:
        """The groups, batches and weights, under the names that ``fit`` has for them."""
        return {"groups": self.groups, "batches": self.batches, "sample_weight": self.weights}

    def take(self, rows: IntArray) -> Self:
        """Return the rows at these places. Copies and subjects are numbered from 0 again."""
        taken = {field.name: _take(getattr(self, field.name), rows) for field in fields(self)}
        for name in ("copies", "subjects"):
            if taken[name] is not None:
                taken[name] = pd.factorize(taken[name])[0]
        return replace(self, **taken)

    def weights_within_strata(self) -> FloatArray:
        """Return weights with a mean of 1 in each stratum.

        They are for what does not depend on how common a class is, such as which columns tell it
        from another. The rows of an oversampled class then keep all of their say.
        """
        weights = relative_weights(self.weights, len(self))
        if self.weights is None or self.strata is None:
            return weights
        return np.asarray(weights / set_means(weights, self.strata, np.ones(len(self))))

    def with_cells(self, cells: _Other, **changes: Any) -> "Rows[_Other]":
        """Return the same rows, with their cells in another form."""
        changes["cells"] = cells
        return cast(Rows[_Other], replace(self, **changes))


def relative_weights(weights: FloatArray | None, count: int) -> FloatArray:
    """Return the weights of ``count`` rows with a mean of 1."""
    return np.ones(count) if weights is None else weights / weights.mean()


def effective_rows(weights: FloatArray) -> float:
    """Return how many equally weighted rows would give a mean as precise (Kish's rule)."""
    return float(weights.sum() ** 2 / (weights @ weights))


def weighted_quantiles(
    values: FloatArray, shares: Any, weights: FloatArray | None = None
) -> FloatArray:
    """Return quantiles, with each value standing in the middle of its share of the weight."""
    order, weights = np.argsort(values), relative_weights(weights, len(values))
    middles = (weights[order].cumsum() - weights[order] / 2) / len(values)
    return np.asarray(np.interp(shares, middles, values[order]))


def places_at(shares: FloatArray, levels: Any) -> IntArray:
    """Return where sorted values with these ``shares`` of the weight reach each of the levels."""
    return np.asarray(np.searchsorted(np.cumsum(shares)[:-1], levels))


def set_means(values: AnyArray, sets: IntArray, weights: FloatArray) -> AnyArray:
    """Return, in place of each row of ``values``, the weighted mean of the rows of its set."""
    shares = weights / np.bincount(sets, weights)[sets]
    averaging = csr_array((shares, (sets, np.arange(len(sets)))))
    return np.asarray((averaging @ values)[sets])


def _take(values: Any, rows: IntArray) -> Any:
    if values is None:
        return None
    return values[rows] if isinstance(values, np.ndarray) else values.take(rows)
