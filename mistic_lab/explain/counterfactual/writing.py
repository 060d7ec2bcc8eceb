"""The user's own table: finding the features in it, and writing changed cells back."""

from collections.abc import Hashable
from typing import Any

import numpy as np
import pandas as pd
from pandas.api.types import is_numeric_dtype

from mistic_lab.arrays import AnyArray, BoolArray, FloatArray
from mistic_lab.explain.counterfactual.variables import Variables
from mistic_lab.tables.categories import BLANK
from mistic_lab.tables.containers import as_frame, as_row
from mistic_lab.tables.space import FeatureSpace


def written(
    frame: pd.DataFrame,
    places: list[int],
    space: FeatureSpace,
    variables: Variables,
    encoded: FloatArray,
    points: FloatArray,
) -> pd.DataFrame:
    """Return a copy of the user's rows, with each changed cell in real units."""
    table, changed = frame.copy(deep=False), space.sum_by_feature(1.0 * (points != encoded)) > 0

    def write(place: int, rows: BoolArray, values: AnyArray) -> None:
        table.isetitem(place, _with_changes(frame.iloc[:, place], rows, values))

    for at in np.flatnonzero(changed.any(axis=0)):
        rows = changed[:, at]
        write(places[at], rows, variables.limits[at].cells(points[rows, space.spans[at]]))
    for variable in variables:
        present = [name for name in variable.siblings if name is None or name in frame.columns]
        if present and (rows := np.asarray(changed[:, variable.features].any(axis=1))).any():
            inside = [
                variables.limits[at].cells(points[rows, space.spans[at]])
                for at in variable.features
            ]
            vacant = ~np.array(inside, dtype=bool).any(axis=0)
            for rank, name in enumerate(present):
                if name is not None:
                    write(frame.columns.get_loc(name), rows, np.asarray(vacant & (rank == 0)))
    return table


def whole_table(space: FeatureSpace, X: Any) -> tuple[pd.DataFrame, list[int]]:
    """Return all of a user's columns as a frame that `space` reads, and where its features are."""
    space.select(X)
    if isinstance(X, pd.Series):
        X = as_row(X).infer_objects()
    frame, named = as_frame(X)
    if not named and space.named:
        known = dict(zip(space.positions.tolist(), space.names, strict=True))
        known.update(enumerate(space.table_names))
        frame = frame.set_axis([known.get(*item) for item in enumerate(frame.columns)], axis=1)
    numbered = pd.DataFrame(np.arange(frame.shape[1])[None], columns=frame.columns)
    return frame, space.select(numbered).iloc[0].tolist()


def aliases(space: FeatureSpace, frame: pd.DataFrame) -> dict[Hashable, Hashable]:
    """Map each way to name a column of the training table, or of ``frame``, to one name."""
    names: dict[Hashable, Hashable] = {name: name for name in (*frame.columns, *space.table_names)}
    if not space.named:
        names = {**{at: f"x{at}" for at in range(space.table_width)}, **names}
    names.update(zip((*space.names, *space.select(frame).columns), space.names * 2, strict=True))
    return names


def _with_changes(column: pd.Series, rows: BoolArray, values: AnyArray) -> Any:
    """Write values into a copy of a column, which keeps its dtype if that loses nothing."""
    new, dtype = pd.Series([np.nan if cell == BLANK else cell for cell in values]), column.dtype
    if isinstance(dtype, pd.CategoricalDtype):
        column = column.cat.add_categories(new[~new.isin(dtype.categories)].dropna().unique())
    elif new.notna().any() and not _holds(dtype, new.dropna()):
        wide = "Float64" if isinstance(dtype, pd.api.extensions.ExtensionDtype) else np.float64
        column = column.astype(
            wide if is_numeric_dtype(dtype) and is_numeric_dtype(new) else object
        )
    if new.isna().any() and isinstance(column.dtype, np.dtype) and column.dtype.kind in "iub":
        column = column.astype(np.float64 if column.dtype.kind != "b" else object)
    changed = column.array.copy()
    changed[rows] = new.astype(column.dtype).array
    return pd.Series(changed, column.index, column.dtype)


def _holds(dtype: Any, values: pd.Series) -> bool:
    try:
        return bool((values.astype(dtype).astype(values.dtype) == values).all())
    except (TypeError, ValueError, OverflowError):
        return False
