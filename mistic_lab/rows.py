"""Whatever has a value for each row, in one record."""

from dataclasses import dataclass, fields, replace
from typing import Any, Generic, Self, TypeVar, cast

import numpy as np
import pandas as pd

from mistic_lab.arrays import AnyArray, FloatArray, IntArray
from mistic_lab.weights import relative_weights, set_means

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

    @property
    def units(self) -> IntArray:
        """Each row's subject. Without subjects, each row is its own."""
        return np.arange(len(self)) if self.subjects is None else self.subjects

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


def _take(values: Any, rows: IntArray) -> Any:
    if values is None:
        return None
    return values[rows] if isinstance(values, np.ndarray) else values.take(rows)
