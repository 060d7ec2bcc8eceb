"""Which of the rows that a view shows are rows that the model learned from."""

import numpy as np
import pandas as pd

from mistic_lab.arrays import IntArray
from mistic_lab.model.fitted import Fitted
from mistic_lab.tables.frames import as_frame, locate

# The panel is always compared. This many other columns tell rows apart, however wide the table.
_OTHER_COLUMNS = 32
_CHANCE_MATCHES = 0.01


def training_positions(fitted: Fitted, X: object) -> IntArray:
    """Return each row's position in the table that was passed to ``fit``, or -1.

    A row is a training row if it has that row's label and cells. Labels that were lost or
    renumbered say nothing; then the cells decide, unless they could agree by chance.
    """
    frame, training = as_frame(X)[0], fitted.training
    if training is None:
        return np.full(len(frame), -1)
    known, given, chance = _number_rows(fitted, training.table, X)
    if len(given) == len(training.index) and (given[training.rows.positions] == known).all():
        return np.arange(len(given))

    labels = training.table.index.to_flat_index().append(frame.index.to_flat_index())
    own, theirs = np.split(pd.factorize(labels)[0] + 1, [len(known)])
    found = _pair(own * len(labels) + known, theirs * len(labels) + given)
    contradicted = (np.isin(theirs, own) & (found < 0)).any()
    if contradicted or (frame.index.equals(pd.RangeIndex(len(frame))) and (found < 0).any()):
        telling = chance * len(known) * len(given) < _CHANCE_MATCHES
        found = _pair(known, given) if telling else np.full(len(given), -1)
    return np.where(found < 0, -1, training.rows.positions[found])


def _number_rows(
    fitted: Fitted, table: pd.DataFrame, X: object
) -> tuple[IntArray, IntArray, float]:
    """Give equal rows of both tables one number, and say how likely two others are to be equal."""
    (frame, named), space = as_frame(X), fitted.predictor.space
    width = table.shape[1]
    columns = np.union1d(space.positions, np.linspace(0, width - 1, _OTHER_COLUMNS).astype(int))
    places = np.where(frame.shape[1] == width, columns, -1)
    if named and space.named:
        places = locate(table.columns[columns].tolist(), frame.columns.tolist())
    numbers, chance = np.zeros(len(table) + len(frame), np.int64), 1.0
    if (places[np.isin(columns, space.positions)] < 0).any():
        return np.arange(len(table)), np.arange(len(table), len(numbers)), chance
    for column, place in zip(columns[places >= 0], places[places >= 0], strict=True):
        codes = pd.factorize(pd.concat([table.iloc[:, column], frame.iloc[:, place]]))[0] + 1
        numbers = pd.factorize(numbers * (len(codes) + 1) + codes)[0]
        chance *= float(np.square(np.bincount(codes[: len(table)]) / len(table)).sum())
    return numbers[: len(table)], numbers[len(table) :], chance


def _pair(known: IntArray, given: IntArray) -> IntArray:
    """Find each of ``given`` in ``known``. Repeats pair off in order."""

    def numbered(keys: IntArray) -> pd.MultiIndex:
        return pd.MultiIndex.from_arrays([keys, pd.Series(keys).groupby(keys).cumcount()])

    return np.asarray(numbered(known).get_indexer(numbered(given)))
