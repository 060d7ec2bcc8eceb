"""The rows that were passed to `assess` or `validate`, and who they belong to."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import pandas as pd

from mistic_lab.arrays import AnyArray, IntArray
from mistic_lab.checks import check_number
from mistic_lab.estimators.batches import require_contrast
from mistic_lab.rows import Rows
from mistic_lab.tables.reading import Reading
from mistic_lab.tasks import Task
from mistic_lab.tasks.held_out import HeldOut
from mistic_lab.wording import listing, quote


@dataclass(frozen=True, eq=False)
class Cohort:
    """The rows that were scored. `HeldOut.rows` are places in ``rows``, which skips empty ones.

    Attributes
    ----------
    index : pandas.Index
        The labels of all rows that were passed.
    rows : Rows
        Those that hold anything, without their cells. Subjects are kept whole and resampled.
    unit : {"row", "group"}
        What gets one prediction.
    """

    index: pd.Index
    rows: Rows[None]
    unit: str

    @classmethod
    def of(cls, read: Reading, unit: str) -> Self:
        return cls(read.index, read.rows.with_cells(None, truth=None), unit)

    def checked(self, task: Task, observed: AnyArray) -> Self:
        """Refuse a ``unit`` that these rows, with this truth, cannot have."""
        if self.unit not in ("row", "group"):
            raise ValueError(f'unit must be "row" or "group", not {quote(self.unit)}.')
        if self.unit == "group" and self.rows.groups is None:
            raise ValueError('unit="group" needs groups=, to say whose each row is.')
        if not task.metrics.averages_truth:
            self.require_alike("y", observed.astype(object))
        if self.rows.batches is not None:
            self.require_alike("batches", self.rows.batches)
            require_contrast(observed, self.rows.batches)
        return self

    def require_alike(self, argument: str, values: AnyArray) -> None:
        """Refuse values that differ among the rows that share one prediction."""
        if self.unit == "group":
            kinds = pd.Series(pd.factorize(values)[0]).groupby(self.rows.groups).nunique()
            if len(mixed := kinds.index[kinds > 1]):
                raise ValueError(
                    f'unit="group" gives each group one prediction, but {argument} differs within '
                    f"{listing(mixed)}. Leave unit out, to score rows."
                )

    def in_units(self, held: HeldOut) -> HeldOut:
        """Return one prediction for each unit, with its weight and its batch."""
        if self.rows.weights is not None:
            held = replace(held, weights=self.rows.weights[held.rows])
        if self.rows.batches is not None:
            held = replace(held, batches=pd.factorize(self.rows.batches)[0][held.rows])
        return held.by_group(self._codes) if self.unit == "group" else held

    def labels(self, held: HeldOut) -> pd.Index:
        """Return each entry's row label, or its group's."""
        if self.unit == "group" and self.rows.groups is not None:
            return pd.Index(self.rows.groups[held.rows], name="group")
        return self.index[self.rows.positions[held.rows]]

    def counts(self, held: HeldOut, positive: int | None) -> dict[str, int]:
        """Count the "rows" or "groups" that were scored, and their "positives" or "events"."""
        counts = {f"{self.unit}s": len(np.unique(held.rows))}
        marked = held.counted(positive)
        return counts | {name: len(np.unique(held.rows[own])) for name, own in marked.items()}

    def positions_of(self, rows: IntArray) -> IntArray:
        """Return where the rows behind some predictions lie in the table that was passed."""
        codes = self._codes if self.unit == "group" else np.arange(len(self.rows))
        return self.rows.positions[np.isin(codes, codes[rows])]

    def units(self, held: HeldOut) -> IntArray:
        """Return what is resampled, for each entry. A lone group can only resample its rows."""
        units = self.rows.units[held.rows]
        return units if np.ptp(units) else held.rows

    @property
    def _codes(self) -> IntArray:
        return np.asarray(pd.factorize(self.rows.groups)[0])


def check_prevalence(prevalence: object, positive: int | None) -> float | None:
    """Return the share that the positive class has where a model will be used."""
    if prevalence is None:
        return None
    share = check_number("prevalence", prevalence, 0, 1)
    if share in (0, 1):
        raise ValueError(f"prevalence must lie strictly between 0 and 1, not be {prevalence}.")
    if positive is None:
        raise ValueError(
            "prevalence is the share of the positive class, and there is none. For a model with "
            "classes, name it with positive=."
        )
    return share
