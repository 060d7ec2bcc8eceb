"""A digest of a table, by which a result and a model can tell that they had the same one."""

from collections.abc import Hashable
from dataclasses import dataclass
from functools import reduce
from typing import Any, Self

import numpy as np
import pandas as pd
from pandas.util import hash_array

from mistic_lab.arrays import AnyArray, blocks, single_precision
from mistic_lab.interface import MisticModel
from mistic_lab.rows import Rows
from mistic_lab.tables.cells import as_scalars

_BLOCK_CELLS = 1 << 22


@dataclass(frozen=True)
class Fingerprint:
    """Says whether an assessment and a model had the same table. The order of rows is lost.

    ``columns`` has a digest of each column together with the target, and ``design`` one of the
    groups, batches and weights, where there are any.
    """

    rows: int
    target: int
    columns: dict[Hashable, int]
    design: dict[str, int]

    @classmethod
    def of(cls, table: pd.DataFrame, observed: AnyArray, rows: Rows[Any]) -> Self:
        target, sums = _hashes(observed) | 1, np.zeros(table.shape[1], np.uint64)
        numeric = np.array([dtype.kind in "biuf" for dtype in table.dtypes])
        for part in blocks(table.shape[1], len(table), _BLOCK_CELLS):
            for kind, own in ((float, numeric[part]), (object, ~numeric[part])):
                cells = table.iloc[:, part].iloc[:, own].to_numpy(kind, na_value=np.nan).T
                sums[part][own] = (_hashes(cells) * target).sum(axis=1)
        design = {
            name: _partition(labels, target)
            for name, labels in {"groups": rows.groups, "batches": rows.batches}.items()
            if labels is not None
        }
        if rows.weights is not None:
            design["sample_weight"] = int((_hashes(rows.weights) * target).sum())
        columns = dict(zip(table, sums.tolist(), strict=True))
        return cls(len(table), int(target.sum()), columns, design)

    @classmethod
    def of_model(cls, model: MisticModel) -> Self | None:
        """Return that of the training table, which a loaded model no longer knows."""
        training = model.fitted_.training
        return cls.of(training.table, training.observed, training.rows) if training else None

    def same_table(self, other: Self) -> bool:
        """Whether the targets agree, and most of the columns that both tables have."""
        agree = [other.columns[k] == v for k, v in self.columns.items() if k in other.columns]
        return self.target == other.target and 2 * sum(agree) > len(agree)


def _partition(labels: AnyArray, target: AnyArray) -> int:
    """Digest which targets share a label, whatever the labels are."""
    sums = pd.Series(target).groupby(pd.factorize(labels)[0]).sum()
    return int(hash_array(sums.to_numpy()).sum())


def _hashes(cells: AnyArray) -> AnyArray:
    if cells.dtype.names:
        # Hashing a field again before the next is added keeps the fields apart.
        fields = (_hashes(cells[name]) for name in cells.dtype.names)
        return reduce(lambda joined, field: hash_array(joined) + field, fields)
    numeric = cells.dtype.kind in "biuf"
    plain = single_precision(cells) if numeric else as_scalars(cells.astype(object))
    return np.asarray(hash_array(plain.ravel())).reshape(cells.shape)
