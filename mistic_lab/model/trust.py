"""Which rows a model should not be trusted on, and why."""

import math
from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np
import pandas as pd

from mistic_lab.arrays import FloatArray, blocks
from mistic_lab.model.predictor import Predictor
from mistic_lab.model.region import usual_range
from mistic_lab.tables.cells import BLANK
from mistic_lab.tables.features import Categorical, Numeric
from mistic_lab.tables.notices import is_quiet, listing, notify, quietly, quote
from mistic_lab.tables.scaling import to_axis

NO_VALUE, FAR, UNSEEN = "no panel value", "far outside the training data", "unseen category"
# A row with a larger share of its panel missing is little more than the training medians.
_MOST_MISSING = 0.8
_CELLS_AT_ONCE = 1 << 20


def check(predictor: Predictor, X: Any) -> pd.DataFrame:
    """Say of each row of a user's table whether it is ``trusted``, and if not, the ``reason``."""
    with quietly():
        table = predictor.space.read(X)
    reasons = np.full(len(table), "", dtype=object)
    for rows, part, encoded in _in_blocks(predictor, table):
        found = doubts(predictor, part, encoded)
        reasons[rows][list(found)] = list(found.values())
    return pd.DataFrame({"trusted": reasons == "", "reason": reasons}, index=table.index)


def checked_outputs(predictor: Predictor, X: Any) -> FloatArray:
    """Return the machines' outputs for a user's table, and warn of rows not to be trusted."""
    table, found = predictor.space.read(X), {}
    outputs = np.empty((len(table), len(predictor.machines)))
    with np.errstate(over="ignore", invalid="ignore"):
        for rows, part, encoded in _in_blocks(predictor, table):
            outputs[rows] = predictor.decision(encoded)
            own = {} if is_quiet() else doubts(predictor, part, encoded)
            found.update({rows.start + row: reason for row, reason in own.items()})
    if (faulty := np.any(~np.isfinite(outputs), axis=1)).any():
        raise ValueError(
            f"The kernel overflows in row(s) {listing(table.index[faulty])}: the values are "
            "too far from the training rows. Check their units."
        )
    _warn_of(found, table.index)
    return outputs


def _in_blocks(
    predictor: Predictor, table: pd.DataFrame
) -> Iterator[tuple[slice, pd.DataFrame, FloatArray]]:
    for rows in blocks(len(table), len(predictor.space.owner), _CELLS_AT_ONCE):
        yield rows, (part := table.iloc[rows]), predictor.space.encode(part)


def doubts(predictor: Predictor, table: pd.DataFrame, encoded: FloatArray) -> dict[int, str]:
    """Give the reasons, by position, for rows that `FeatureSpace` has read and encoded."""
    space, panel, cells = predictor.space, predictor.panel, table.to_numpy()
    if len(panel) < len(space.features):
        cells, encoded = cells[:, panel], encoded[:, np.isin(space.owner, panel)]
        space = space.subset(panel)
    missing, (unseen, blank) = pd.isna(cells), np.zeros((2, *cells.shape), dtype=bool)
    numbers: dict[int, Numeric] = {}
    for at, feature in enumerate(space.features):
        if isinstance(feature, Categorical):
            unseen[:, at] = ~encoded[:, space.spans[at]].any(axis=1)
            blank[:, at] = BLANK in feature.categories and cells[:, at] == BLANK
        else:
            numbers[at] = feature

    found: dict[int, str] = {}
    # To a novelty detector a far row is no trouble: it is what the model is there to find.
    if not predictor.task.one_class:
        if (region := predictor.region) is not None:
            with np.errstate(all="ignore"):
                odd = np.flatnonzero(region.distances(encoded) > region.far)
                filled = region.completed(encoded[odd], missing[odd][:, space.owner])
                odd = odd[region.distances(filled) > region.far]
            found.update(dict.fromkeys(odd.tolist(), f"{FAR}: an unlikely mix of values"))
        # Real values, because an encoding's soft bound hides how far out they are.
        values, features = cells[:, list(numbers)].astype(np.float64), list(numbers.values())
        codes = region.codes if region else {}
        facts = [(f.knee, codes.get(f.name, np.nan), *usual_range(f, region)) for f in features]
        knee, code, *ends = np.reshape(facts, (-1, 4)).T
        places, (low, high) = to_axis(values, knee), to_axis(ends, knee)
        leeway = _leeway(region.count if region else 0, len(space.features))
        beyond = np.maximum(low - places, places - high) > leeway * (high - low)
        beyond &= values != code
        for row in np.flatnonzero(beyond.any(axis=1)).tolist():
            at = beyond[row].argmax()
            found[row] = f"{FAR}: {quote(features[at].name)} is {values[row, at]:g}"
    for row in np.flatnonzero(unseen.any(axis=1)).tolist():
        at = unseen[row].argmax()
        found[row] = f"{UNSEEN}: {quote(space.names[at])} is {quote(cells[row, at])}"
    for row in np.flatnonzero(missing.mean(axis=1) > _MOST_MISSING).tolist():
        found[row] = f"almost {NO_VALUE}: {np.sum(~missing[row])} of {missing.shape[1]}"
    # A blank says "no" in a yes/no column, unless the whole row is blank.
    empty = missing.any(axis=1) & (missing | blank).all(axis=1)
    found.update(dict.fromkeys(np.flatnonzero(empty).tolist(), NO_VALUE))
    return found


def _leeway(rows: int, features: int) -> float:
    """Say how far a number may lie beyond the training range, in widths of that range.

    Few rows understate a range. Among hundreds of features one is always far out, and matters
    little.
    """
    return max(0.3, 5 / math.sqrt(max(rows, 25))) + max(0, features / 25 - 1)


def _warn_of(found: Mapping[int, str], labels: pd.Index) -> None:
    """Warn of doubtful rows. Reading the table has warned of unseen categories already."""
    rows = sorted(row for row, reason in found.items() if not reason.startswith(UNSEEN))
    if rows:
        notify(
            f"Do not trust the prediction for row(s) {listing(labels[rows])}. "
            f"Row {listing(labels[rows[:1]])}: {found[rows[0]]}. check(X) gives each row's reason."
        )
