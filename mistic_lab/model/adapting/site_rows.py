"""The rows that a model is adapted on: read, with copies merged, and enough of them."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from mistic_lab.arrays import AnyArray
from mistic_lab.model.predictor import Predictor
from mistic_lab.rows import Rows
from mistic_lab.tables.containers import as_frame
from mistic_lab.tables.copies import distinct_rows
from mistic_lab.tables.features import Numeric
from mistic_lab.tables.frames import locate
from mistic_lab.tables.reading import Reading
from mistic_lab.tables.space import FeatureSpace
from mistic_lab.tables.targets import require_same_order
from mistic_lab.tasks.recalibration import FEWEST_ROWS
from mistic_lab.weights import relative_weights


def merged_copies(read: Reading, read_truth: Callable[[Any], AnyArray]) -> Rows[Any]:
    """Return each row once, with the weight of all its copies, which add no evidence."""
    rows = read.rows.with_cells(read.table.as_given)
    rows = rows if rows.truth is None else replace(rows, truth=read_truth(rows.truth))
    if rows.copies is None:
        return rows
    truths = [None] * len(rows) if rows.truth is None else rows.truth.tolist()
    same = pd.factorize(pd.Series(zip(rows.copies, truths, strict=True)))[0]
    weights = np.bincount(same, relative_weights(rows.weights, len(rows))).astype(np.float64)
    merged = rows.take(np.unique(same, return_index=True)[1])
    return replace(merged, weights=weights if np.ptp(weights) else None)


def require_enough(predictor: Predictor, read: Reading, cells: pd.DataFrame) -> None:
    """Refuse too few rows. ``cells`` are those that were read of the panel, once for each row."""
    count = int(cells.notna().any(axis=1).sum())
    # A handful of rows is too few for `find_copies`, but training shows how varied rows should be.
    distinct = len(distinct_rows(read.table.values[:, read.table.all_but(read.suspects)]))
    if 2 * distinct <= min(
        _most_values(predictor, cells.columns[cells.notna().any()]), FEWEST_ROWS
    ):
        count = min(count, distinct)
    if count < FEWEST_ROWS:
        copies = " if the copies of a row count once" if distinct < len(read.rows) else ""
        raise ValueError(
            f"adapt needs {FEWEST_ROWS} rows or more with values in the panel's columns, and X has "
            f"{count:,}{copies}. Fewer would add more error than they remove."
        )


def _most_values(predictor: Predictor, names: pd.Index) -> int:
    """Return how many values the most varied of some features has in the training marginals."""
    space, marginals = predictor.space, predictor.marginals
    if marginals is None:
        return 0
    columns = space.starts[[space.names.index(name) for name in names]]
    return max((len(np.unique(values)) for values in marginals.points.T[columns]), default=0)


def read_cells(space: FeatureSpace, table: Any, can_choose: bool) -> pd.DataFrame:
    """Read a table. If it lacks features that ``features=`` could leave out, the error says so."""
    try:
        return space.read(table)
    except ValueError as error:
        if not (can_choose and space.named):
            raise
        found = locate(space.names, as_frame(table)[0].columns.tolist()) >= 0
        held = space.subset(np.flatnonzero(found)).features
        names = [each.name for each in held if isinstance(each, Numeric)]
        if found.all() or not names:
            raise
        raise ValueError(
            f"{error} If only some columns were measured anew, name them: features={names!r}."
        ) from error


def first_measurements(space: FeatureSpace, paired: Any, index: pd.Index) -> pd.DataFrame:
    """Read ``paired``, which has the rows of ``index``."""
    require_same_order("paired", paired, index)
    try:
        old = read_cells(space, paired, can_choose=True)
    except (ValueError, TypeError) as error:
        raise ValueError(f"paired could not be read as X would be. {error}") from error
    if len(old) != len(index):
        raise ValueError(
            f"X has {len(index):,} rows, but paired has {len(old):,}. They must be the same "
            "samples in the same order."
        )
    return old
