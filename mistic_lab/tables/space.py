"""The features that a fitted model reads, in the user's units and in the kernel's."""

from collections.abc import Hashable, Iterable
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import chain, pairwise
from operator import attrgetter
from typing import Any, Self

import numpy as np
import pandas as pd

from mistic_lab.arrays import AnyArray, BoolArray, FloatArray, IntArray, blocks
from mistic_lab.tables import scaling
from mistic_lab.tables.categories import read_categories
from mistic_lab.tables.cells import read_measurements
from mistic_lab.tables.containers import TRANSPOSE, as_frame, as_row
from mistic_lab.tables.features import Categorical, Feature, Numeric
from mistic_lab.tables.frames import locate
from mistic_lab.tables.table import Table
from mistic_lab.wording import listing

_TILE_ROWS = 512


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
    table_names : tuple
        The names of all the training table's columns, where they are known.
    """

    features: tuple[Feature, ...]
    positions: IntArray
    table_width: int
    named: bool
    table_names: tuple[Hashable, ...] = ()

    @cached_property
    def names(self) -> tuple[Hashable, ...]:
        return tuple(feature.name for feature in self.features)

    @cached_property
    def starts(self) -> IntArray:
        """Each feature's first encoded column."""
        return np.searchsorted(self.owner, np.arange(len(self.features)))

    @cached_property
    def spans(self) -> tuple[slice, ...]:
        """Each feature's encoded columns."""
        return tuple(slice(*edge) for edge in pairwise([*self.starts.tolist(), len(self.owner)]))

    @cached_property
    def owner(self) -> IntArray:
        """Each encoded column's position in ``features``."""
        return np.repeat(np.arange(len(self.features)), [item.width for item in self.features])

    @cached_property
    def _categorical(self) -> dict[int, Categorical]:
        return {k: item for k, item in enumerate(self.features) if isinstance(item, Categorical)}

    @cached_property
    def numeric(self) -> BoolArray:
        """Which features are numbers."""
        return np.array([isinstance(item, Numeric) for item in self.features], bool)

    @cached_property
    def _numeric(self) -> IntArray:
        return np.flatnonzero(self.numeric)

    @cached_property
    def _statistics(self) -> FloatArray:
        """The numeric features' fill values, origins, knees, centres, scales and softnesses."""
        numeric = (item for item in self.features if isinstance(item, Numeric))
        rows = map(attrgetter("fill", "origin", "knee", "centre", "scale", "softness"), numeric)
        return np.fromiter(chain.from_iterable(rows), np.float64).reshape(-1, 6).T.copy()

    def subset(self, chosen: IntArray) -> Self:
        """Return the space of the features at some sorted positions."""
        features = tuple(self.features[position] for position in chosen)
        return replace(self, features=features, positions=self.positions[chosen])

    def straightened(self, factor: float) -> Self:
        """Return the space in which far values are pulled in from ``factor`` times as far out."""
        features = tuple(
            replace(item, softness=factor * item.softness) if isinstance(item, Numeric) else item
            for item in self.features
        )
        return replace(self, features=features)

    def columns_of(self, part: Self) -> BoolArray:
        """Mark the encoded columns that a `subset` has."""
        return np.isin(self.positions, part.positions)[self.owner]

    def select(self, X: Any) -> pd.DataFrame:
        """Return these features' columns of a user's table, with their cells untouched."""
        if isinstance(X, pd.Series) and (locate(self.names, X.index.tolist()) >= 0).any():
            X = as_row(X)
        return as_frame(X, self._find)[0]

    def _find(self, columns: pd.Index, named: bool, rows: pd.Index) -> IntArray:
        if named:
            # "ab" cannot stand in for a missing "AB" if the training table had both.
            found = locate(self.names, columns.tolist(), {*self.table_names, *self.names})
            if (found >= 0).all():
                return found
            if self.named:
                missing = [self.names[k] for k in np.flatnonzero(found < 0)]
                hint = f" {TRANSPOSE}" if rows.dtype.kind == "O" and missing[0] in rows else ""
                raise ValueError(
                    f"X lacks {listing(missing)}, which the model needs. "
                    f"Its columns are {listing(columns)}.{hint}"
                )
        if len(columns) != self.table_width:
            hint = " A DataFrame needs only the panel's columns." if self.named else ""
            if len(rows) == self.table_width:
                hint += f" {TRANSPOSE}"
            raise ValueError(
                f"X has {len(columns)} features, but MISTIC is expecting {self.table_width} "
                f"features as input: the columns that it was fitted on, in that order.{hint}"
            )
        return self.positions

    def read(self, X: Any) -> pd.DataFrame:
        """Return a user's table as these features alone: checked, in real units, gaps kept.

        Numeric columns are float64, and a code in one becomes a gap. A Series or a mapping of
        single values is one row.
        """
        raw = self.select(X)
        numeric = [item for item in self.features if isinstance(item, Numeric)]
        numbers = read_measurements(
            raw.iloc[:, self._numeric] if self._categorical else raw, numeric
        )
        cells = raw.iloc[:, list(self._categorical)].to_numpy(object).T
        pairs = zip(self._categorical.values(), cells, strict=True)
        labels = [read_categories(item.name, own, item.categories) for item, own in pairs]
        return self._assemble(numbers, labels).set_axis(raw.index)

    def encode(self, table: pd.DataFrame) -> FloatArray:
        """Turn a table from `read` into the matrix that machines take."""
        if tuple(table.columns) != self.names:
            table = table[list(self.names)]
        numbers = (table.iloc[:, self._numeric] if self._categorical else table).to_numpy(float)
        cells = table.iloc[:, list(self._categorical)].to_numpy(object).T
        return self._encoded(numbers, np.arange(len(self._numeric)), cells)

    def encode_training(self, table: Table) -> FloatArray:
        """Encode rows of the table that this space was learned from, without reading it again."""
        cells = (table.cells(position) for position in self.positions[list(self._categorical)])
        return self._encoded(table.values, self.positions[self._numeric], cells)

    def _encoded(
        self, values: FloatArray, columns: IntArray, cells: Iterable[AnyArray]
    ) -> FloatArray:
        encoded = np.empty((len(values), len(self.owner)))
        places = self.starts[self._numeric]
        # Tiles keep the temporary arrays in the cache, however tall or wide the table is.
        for part in blocks(len(columns), min(len(values), _TILE_ROWS)):
            fill, origin, *scales = self._statistics[:, part]
            for rows in blocks(len(values), 1, _TILE_ROWS):
                tile = values[rows, columns[part]]
                np.copyto(tile, fill, where=np.isnan(tile))
                tile -= origin
                encoded[rows, places[part]] = scaling.to_kernel(tile, *scales)
        for (position, item), own in zip(self._categorical.items(), cells, strict=True):
            start = self.starts[position]
            encoded[:, start : start + item.width] = item.encode(own)
        return encoded

    def decode(self, encoded: FloatArray) -> pd.DataFrame:
        """Turn an encoded matrix back into real units and categories."""
        places = self.starts[self._numeric]
        _, origin, *scales = self._statistics
        numbers = scaling.from_kernel(encoded[:, places], *scales) + origin
        # The way there and back would leave a 0 as 1e-16.
        zeros = scaling.to_kernel(-origin[None], *scales)
        numbers[np.isclose(encoded[:, places], zeros, rtol=1e-14, atol=0)] = 0
        labels = [item.decode(encoded[:, self.spans[k]]) for k, item in self._categorical.items()]
        return self._assemble(numbers, labels)

    def _assemble(self, numbers: FloatArray, labels: list[AnyArray]) -> pd.DataFrame:
        table = pd.DataFrame(numbers, copy=False)
        if labels:
            table = pd.concat([table, pd.DataFrame(np.column_stack(labels), dtype=object)], axis=1)
            table = table.iloc[:, np.argsort([*self._numeric, *self._categorical])]
        return table.set_axis(pd.Index(self.names, tupleize_cols=False), axis=1)

    def sum_by_feature(self, values: FloatArray) -> FloatArray:
        """Add up the last axis, which runs over encoded columns, within each feature."""
        return np.add.reduceat(values, self.starts, axis=-1)
