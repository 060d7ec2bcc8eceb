"""The features that a fitted model reads, in the user's units and in the kernel's."""

from collections.abc import Hashable
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from typing import Any

import numpy as np
import pandas as pd

from mistic_lab.arrays import FloatArray, IntArray
from mistic_lab.tables.features import Feature


@dataclass(frozen=True, eq=False)
class FeatureSpace:
    """Some of a table's columns, and their encoding.

    Attributes
    ----------
    features : tuple
        In table order.
    positions : ndarray of int
        Each feature's position in the training table.
    table_width : int
        How many columns the training table had.
    named : bool
        Whether they had names. If not, tables are read by position.
    """

    features: tuple[Feature, ...]
    positions: IntArray
    table_width: int
    named: bool

    @cached_property
    def names(self) -> tuple[Hashable, ...]:
        return tuple(feature.name for feature in self.features)

    @cached_property
    def spans(self) -> tuple[slice, ...]:
        """Each feature's encoded columns."""
        edges = np.cumsum([0, *(feature.width for feature in self.features)]).tolist()
        return tuple(slice(*edge) for edge in pairwise(edges))

    def read(self, X: Any) -> pd.DataFrame:
        """Return a user's table as these features alone: checked, in real units, gaps kept."""
        table = pd.DataFrame(X)
        table = table[list(self.names)] if self.named else table.iloc[:, self.positions]
        return table.set_axis(list(self.names), axis=1)

    def encode(self, table: pd.DataFrame) -> FloatArray:
        """Turn a table from `read` into the matrix that machines take."""
        return np.hstack([item.encode(table[item.name].to_numpy()) for item in self.features])

    def decode(self, encoded: FloatArray) -> pd.DataFrame:
        """Turn an encoded matrix back into real units and categories."""
        pairs = zip(self.features, self.spans, strict=True)
        return pd.DataFrame({item.name: item.decode(encoded[:, span]) for item, span in pairs})

    def sum_by_feature(self, values: FloatArray) -> FloatArray:
        """Add up the last axis, which runs over encoded columns, within each feature."""
        return np.add.reduceat(values, [span.start for span in self.spans], axis=-1)
