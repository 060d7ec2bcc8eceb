"""Which rows count, in ``fit`` and in ``score``: not the empty, the coded or the weightless."""

from collections.abc import Callable, Iterable
from typing import Any

import numpy as np
import pandas as pd

from mistic_lab.arrays import BoolArray, FloatArray
from mistic_lab.rows import Rows
from mistic_lab.tables.categories import factorise
from mistic_lab.tables.cells import parse_numbers
from mistic_lab.tables.containers import annotation, as_frame
from mistic_lab.tables.design import column_of, read_weights
from mistic_lab.tables.notices import Finding
from mistic_lab.tables.outcomes import columns_of
from mistic_lab.tables.table import Table
from mistic_lab.tables.target_checks import code_findings, coded_rows

Note = Callable[[Iterable[Finding]], None]


def training_rows(
    table: Table, y: Any, quantity: bool, sample_weight: pd.Series | None, note: Note
) -> tuple[Rows[Table], int]:
    """Return the rows that count, and how many more a weight of 0 left out."""
    positions = np.arange(len(table.values))
    if table.survey.present.max() < len(positions):
        positions = positions[~_empty(np.all(np.isnan(table.values), axis=1), y)]
    if not len(positions):
        raise ValueError("X has 0 sample(s) with values: every row is empty.")
    if quantity:
        coded = coded_rows(y.iloc[positions])
        note(code_findings(y.iloc[positions], coded))
        positions = positions[~coded]
    count, weights = len(positions), None
    if sample_weight is not None:
        given = read_weights(sample_weight.iloc[positions])
        positions, given = positions[given > 0], given[given > 0]
        weights = given if np.ptp(given) else None
    truth = None if y is None else y.iloc[positions]
    rows = Rows(table.take(positions).with_flags(), positions, truth, weights=weights)
    return rows, count - len(positions)


def scored_rows(
    X: Any, y: Any, sample_weight: Any, read_y: Callable[..., Any]
) -> tuple[Any, Any, FloatArray | None]:
    """Check that the arguments of ``score`` match, and drop the empty rows."""
    frame, named = as_frame(X)
    y = read_y(annotation(X, y), frame.index, frame.shape[1])
    weights = column_of("sample_weight", sample_weight, X, frame)
    if (empty := _empty(np.ones(len(y), bool), y)).any():
        numbers, texts = parse_numbers(frame[empty])
        empty[empty] = ~np.any([*~np.isnan(numbers.T), *texts.values()], axis=0)
        X, y = frame[~empty] if named else frame[~empty].to_numpy(), y[~empty]
    return X, y.infer_objects(), None if weights is None else read_weights(weights[~empty])


def _empty(among: BoolArray, y: pd.Series | pd.DataFrame | None) -> BoolArray:
    """Keep the marks of the rows without a truth. Spreadsheets leave rows with nothing in them."""
    for column in columns_of(y):
        among[among] = factorise(column[among])[0] < 0
    return among
