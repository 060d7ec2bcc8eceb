"""Feasible counterfactuals for the rows of a user's table."""

from collections.abc import Hashable, Iterable, Mapping
from typing import Any

import numpy as np
import pandas as pd
from pandas.api.types import is_numeric_dtype

from mistic_lab.arrays import AnyArray, BoolArray
from mistic_lab.explain.counterfactual.aims import read_aim
from mistic_lab.explain.counterfactual.crossings import find_crossings, shown_decisions
from mistic_lab.explain.counterfactual.limits import read_constraints
from mistic_lab.explain.counterfactual.result import BoundaryCounterfactualResult, statuses
from mistic_lab.explain.outputs import narrowed
from mistic_lab.explain.records import categories_of
from mistic_lab.model.predictor import Predictor
from mistic_lab.tables.frames import as_frame
from mistic_lab.tables.notices import quietly
from mistic_lab.tables.space import FeatureSpace


def counterfactuals(
    predictor: Predictor,
    X: Any,
    immutable: Hashable | Iterable[Hashable] = (),
    bounds: Mapping[Hashable, Any] | None = None,
    max_changes: int | None = None,
    target: Any = None,
) -> BoundaryCounterfactualResult:
    """Find, for each row, the smallest feasible change that alters its prediction.

    A changed cell holds a real category, or a number inside the training range that is whole if
    the column's were. Missing cells, and columns outside the panel, never change.

    Parameters
    ----------
    predictor : Predictor
        A fitted model's ``predictor_``.
    X : DataFrame or array-like
        The rows, in real units.
    immutable : column name, or several
        Columns that must not change.
    bounds : mapping, optional
        For a column, ``(low, high)`` in place of the training range, or a list of categories.
        None keeps that end, and infinity lifts it. An observed value outside has to move.
    max_changes : int, optional
        The most cells of one row that may change.
    target : optional
        By default, any other prediction. Otherwise a class; a float, for that probability of the
        second of two classes; ``{class: probability}``, for at least that much; or the value that
        a regression should reach. Classes and regression values may be given for each row.

    Examples
    --------
    >>> from mistic_lab import MisticClassifier
    >>> X = pd.DataFrame(np.random.default_rng(0).normal(size=(60, 2)), columns=["a", "b"])
    >>> model = MisticClassifier(search="none", random_state=0).fit(X, X.a + X.b > 0)
    >>> result = counterfactuals(model.predictor_, X[:3], immutable=["b"])
    >>> result.changes().feature.tolist(), result.found.tolist()
    (['a', 'a', 'a'], [True, True, True])
    """
    predictor = narrowed(predictor)
    space = predictor.space
    frame, places = whole_table(space, X)
    constraints = read_constraints(immutable, bounds, max_changes, aliases(space, frame))

    observed = space.read(frame)
    encoded = space.encode(observed)
    before = predictor.decision(encoded)
    aim = read_aim(predictor, before, target)
    points = find_crossings(predictor, encoded, aim, constraints, True, observed.isna().to_numpy())
    changed = space.sum_by_feature(1.0 * (points.points != encoded)) > 0
    limits = map(constraints.limit, space.features)
    cells = [own.cells(points.points[:, at]) for own, at in zip(limits, space.spans, strict=True)]

    # The verdict is taken from the very table that the user gets.
    while True:
        table = frame.copy()
        for place, rows, column in zip(places, changed.T, cells, strict=True):
            table.isetitem(place, _with_changes(frame.iloc[:, place], rows, column[rows]))
        with quietly():
            proposed = space.read(table)
        moved = space.encode(proposed)
        after = predictor.decision(moved)
        found = points.found & aim.met(predictor, after)
        if not changed[~found].any():
            break
        changed[~found] = False

    moves = moved - encoded
    lengths = np.sqrt(space.sum_by_feature(moves * moves))
    signs = np.where([item.width > 1 for item in space.features], 1, space.sum_by_feature(moves))
    return BoundaryCounterfactualResult(
        *(proposed.to_numpy()[None], observed.to_numpy(), space.names, ()),
        *(shown_decisions(predictor, after, aim)[None], found[None]),
        status=statuses(found, np.asarray(changed.any(axis=1)))[None],
        predictions=predictor.labels(before)[None],
        new_predictions=predictor.labels(after)[None],
        scaled_deltas=np.where(found[:, None], np.copysign(lengths, signs), np.nan)[None],
        row_labels=frame.index,
        categories=categories_of(space),
        _table=table,
    )


def whole_table(space: FeatureSpace, X: Any) -> tuple[pd.DataFrame, list[int]]:
    """Return all of a user's columns as a frame that `space` reads, and where its features are."""
    space.select(X)
    if isinstance(X, pd.Series):
        X = X.to_frame(0 if X.name is None else X.name).T.infer_objects()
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
    new, dtype = pd.Series(values), column.dtype
    if isinstance(dtype, pd.CategoricalDtype):
        column = column.cat.add_categories(new[~new.isin(dtype.categories)].unique())
    elif len(new) and not _holds(dtype, new):
        wide = "Float64" if isinstance(dtype, pd.api.extensions.ExtensionDtype) else np.float64
        column = column.astype(
            wide if is_numeric_dtype(dtype) and is_numeric_dtype(new) else object
        )
    changed = column.array.copy()
    changed[rows] = new.astype(column.dtype).array
    return pd.Series(changed, column.index, column.dtype)


def _holds(dtype: Any, values: pd.Series) -> bool:
    try:
        return bool((values.astype(dtype).astype(values.dtype) == values).all())
    except (TypeError, ValueError, OverflowError):
        return False
