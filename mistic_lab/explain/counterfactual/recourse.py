"""Feasible counterfactuals for the rows of a user's table."""

from collections.abc import Callable, Hashable, Iterable, Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from pandas.api.types import is_numeric_dtype

from mistic_lab.arrays import AnyArray, BoolArray, FloatArray, IntArray
from mistic_lab.checks import check_count
from mistic_lab.explain.counterfactual.aims import read_aim
from mistic_lab.explain.counterfactual.crossings import shown_decisions
from mistic_lab.explain.counterfactual.limits import read_constraints
from mistic_lab.explain.counterfactual.result import BoundaryCounterfactualResult, statuses
from mistic_lab.explain.counterfactual.sparse import find_answers
from mistic_lab.explain.counterfactual.variables import Variables
from mistic_lab.explain.outputs import narrowed
from mistic_lab.explain.records import categories_of
from mistic_lab.model.predictor import Predictor
from mistic_lab.model.region import Region
from mistic_lab.tables.cells import BLANK
from mistic_lab.tables.frames import as_frame
from mistic_lab.tables.notices import quietly
from mistic_lab.tables.space import FeatureSpace

IMPLAUSIBLE = "only rows unlike the training data reach the target"
OUT_OF_REACH = "no allowed change reaches the target"


def counterfactuals(
    predictor: Predictor,
    X: Any,
    immutable: Hashable | Iterable[Hashable] = (),
    bounds: Mapping[Hashable, Any] | None = None,
    max_changes: int | None = None,
    target: Any = None,
    *,
    plausible: bool = True,
    alternatives: int = 1,
) -> BoundaryCounterfactualResult:
    """Find, for each row, the fewest and smallest changes that alter its prediction.

    A changed cell holds a real category, or a round number inside the training range. Missing
    cells never change, and nor do columns outside the panel, but to keep a set of dummies whole.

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
        "increase" or "decrease" lets a number, or a yes/no column, move only that way, and
        ``(low, high, "decrease")`` asks for both.
    max_changes : int, optional
        The most features of one row that may change. A set of dummy columns counts once.
    target : optional
        By default, any other prediction. Otherwise a class; a float, for that probability of the
        positive class, or else the second; ``{class: probability}``, for at least that much; or
        the value that a regression should reach. Classes and values may be given for each row.
    plausible : bool
        Whether an answer must lie among the training rows, correlations included.
    alternatives : int
        The most answers for one row. Each leaves alone something that every earlier one changed.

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

    variables = Variables(predictor, constraints, realistic=True)
    if plausible not in (True, False):
        raise ValueError(f"plausible must be True or False, not {plausible!r}.")
    alternatives = check_count("alternatives", alternatives, 1)

    observed = space.read(frame)
    encoded = space.encode(observed)
    before = predictor.decision(encoded)
    aim, missing = read_aim(predictor, before, target), observed.isna().to_numpy()[:, space.owner]

    def search(rows: IntArray, region: Region | None, taken: BoolArray) -> Any:
        return find_answers(
            predictor, variables, encoded[rows], missing[rows], aim[rows], region, taken
        )

    region = _region(predictor) if plausible else None
    rows, ranks, points, found = _answers(search, variables, encoded, region, alternatives)
    reasons = np.where(found, "", OUT_OF_REACH).astype(object)
    if region is not None and not found.all():
        nothing = np.zeros((int(np.sum(~found)), 0, len(variables)), dtype=bool)
        reasons[np.flatnonzero(~found)[search(rows[~found], None, nothing)[1]]] = IMPLAUSIBLE
    frame, observed, encoded = frame.iloc[rows], observed.iloc[rows], encoded[rows]
    before, aim = before[rows], aim[rows]

    # The verdict is taken from the very table that the user gets.
    while True:
        table = _written(frame, places, space, variables, encoded, points)
        with quietly():
            proposed = space.read(table)
        moved = space.encode(proposed)
        after = predictor.decision(moved)
        broken = [own.broken_by(proposed.iloc[:, at]) for at, own in enumerate(variables.limits)]
        refuted = found & (~aim.met(predictor, after) | np.any(broken, axis=0))
        if not refuted.any():
            break
        points[refuted], found[refuted], reasons[refuted] = encoded[refuted], False, OUT_OF_REACH

    moves = moved - encoded
    lengths = np.sqrt(space.sum_by_feature(moves * moves))
    signs = np.where([item.width > 1 for item in space.features], 1, space.sum_by_feature(moves))
    return BoundaryCounterfactualResult(
        proposed.to_numpy()[None],
        observed.to_numpy(),
        space.names,
        (),
        shown_decisions(predictor, after, aim)[None],
        found[None],
        status=statuses(found, np.asarray(moves.any(axis=1)))[None],
        reasons=reasons,
        positions=rows,
        alternatives=ranks,
        predictions=predictor.labels(before)[None],
        new_predictions=predictor.labels(after)[None],
        **predictor.readout.risk_changes(before, after),
        scaled_deltas=np.where(found[:, None], np.copysign(lengths, signs), np.nan)[None],
        row_labels=frame.index,
        categories=categories_of(space),
        stamp=predictor.stamp,
        _table=table,
    )


def _region(predictor: Predictor) -> Region | None:
    """Return where answers may lie. A version-1 file knows only its support vectors."""
    if predictor.region is not None:
        return predictor.region
    region = Region.of(np.unique(np.vstack([own.support for own in predictor.machines]), axis=0))
    # These crowd the boundary, so that ordinary rows can lie well beyond them.
    return None if region is None else replace(region, rare=region.far)


def _answers(
    search: Callable[..., Any],
    variables: Variables,
    encoded: FloatArray,
    region: Region | None,
    most: int,
) -> tuple[IntArray, IntArray, FloatArray, BoolArray]:
    """Search again for each alternative. Returns each answer's row, rank, point and success."""
    rows, taken = np.arange(len(encoded)), np.zeros((len(encoded), 0, len(variables)), dtype=bool)
    parts = []
    for rank in range(most):
        points, found = search(rows, region, taken)
        kept = found | (rank == 0)
        parts.append((rows[kept], np.full(kept.sum(), rank), points[kept], found[kept]))
        moved = variables.any(points != encoded[rows])
        going = moved.any(axis=1)
        rows, taken = rows[going], np.concatenate([taken, moved[:, None]], axis=1)[going]
        if not len(rows):
            break
    rows, ranks, points, found = map(np.concatenate, zip(*parts, strict=True))
    order = np.argsort(rows, kind="stable")
    return rows[order], ranks[order], points[order], found[order]


def _written(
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
        present = [name for name in variable.siblings if name in frame.columns]
        if present and (rows := np.asarray(changed[:, variable.features].any(axis=1))).any():
            inside = [
                variables.limits[at].cells(points[rows, space.spans[at]])
                for at in variable.features
            ]
            vacant = ~np.array(inside, dtype=bool).any(axis=0)
            for rank, name in enumerate(present):
                write(frame.columns.get_loc(name), rows, np.asarray(vacant & (rank == 0)))
    return table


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
