"""Whether a row is a training row: the one answer that `validate`, the report and views share."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from mistic_lab.arrays import AnyArray, BoolArray, FloatArray, IntArray, stride
from mistic_lab.model.cell_codes import cell_codes, coarse
from mistic_lab.model.fitted import Fitted, Training
from mistic_lab.model.machines import shared_support
from mistic_lab.model.remeasured import remeasured
from mistic_lab.tables.containers import as_frame
from mistic_lab.tables.copies import find_copies
from mistic_lab.tables.frames import locate
from mistic_lab.tables.notices import quietly
from mistic_lab.tables.targets import label_codes

# The panel is always compared. This many other features tell rows apart, however wide the table.
_OTHER_COLUMNS = 32
# The panel is enough if it leaves so few matches to chance. Correlated columns leave more than
# the estimate says, hence the margin.
_NEGLIGIBLE_MATCHES = 1e-6
# Real tables hold the odd pair of equal rows. Up to this share, they are not taken for copies.
_STRAY_TWINS = 0.02
_FORGOTTEN = "A saved or compact model cannot tell which rows it was trained on"


@dataclass(frozen=True, eq=False)
class Recognition:
    """What a model knows of some rows.

    Attributes
    ----------
    positions : ndarray of int
        Each row's position in the table that was passed to ``fit``, or -1.
    learned : ndarray of bool
        The rows that it learned from: those with a position, their copies under other labels, and
        those whose outcomes adapted it.
    doubt : str
        Why the other rows may not be new either, as a sentence without its full stop; or "".
    """

    positions: IntArray
    learned: BoolArray
    doubt: str = ""


def recognise(fitted: Fitted, X: object, groups: AnyArray | None = None) -> Recognition:
    """Say which rows a model has learned from.

    A row is a training row if it has the cells of one, and either its label too or cells that
    chance could not match. ``groups`` may show that other rows are of the same subjects.
    """
    space = fitted.predictor.space
    if fitted.training is None:
        learned = _support_vectors_among(fitted, X)
        known = Recognition(np.full(len(learned), -1), learned, _FORGOTTEN)
    else:
        known = _among(fitted.training, space.positions, X, groups)
    for rows in fitted.adapted_on:
        panel = X if space.named and as_frame(X)[1] else space.select(X).to_numpy()
        also = _among(rows, rows.space.positions, panel, groups)
        known = Recognition(
            known.positions, known.learned | also.learned, known.doubt or also.doubt
        )
    if any(move.moved for each in fitted.summary.adaptations for move in each.moves):
        known = replace(known, learned=known.learned | _in_other_units(fitted, X))
    return known


def _in_other_units(fitted: Fitted, X: object) -> BoolArray:
    """Mark the rows that an adapted model learned from before their units changed."""
    index, predictor = as_frame(X)[0].index, fitted.predictor
    found = np.zeros(len(index), bool)
    with quietly():
        if (given := _encoded(fitted, X)) is None:
            return found
    seen = [(rows.encoded, rows.table.index) for rows in fitted.adapted_on]
    if (training := fitted.training) is not None:
        panel = training.space.columns_of(predictor.space)
        seen.append((training.encoded[:, panel], training.table.index))
    for encoded, labels in seen:
        found |= remeasured(encoded, labels, given, index)
    return found


def _among(training: Training, panel: IntArray, X: object, groups: AnyArray | None) -> Recognition:
    index, cells = as_frame(X)[0].index, _shared_cells(training, panel, X)
    patterns = pd.DataFrame(cells).groupby(list(range(cells.shape[1]))).ngroup().to_numpy()
    known, given = np.split(patterns, [len(training.rows)])
    if len(given) == len(training.index) and (given[training.rows.positions] == known).all():
        return Recognition(np.arange(len(given)), np.ones(len(given), bool))

    found, labels_tell = _by_label(training.table.index, known, index, given)
    twins, copies = np.isin(given, known) & (found < 0), np.zeros(len(given), bool)
    if twins.sum() > _STRAY_TWINS * (found < 0).sum():
        copies = twins & _copied(cells, len(known))
    if not labels_tell:
        found = np.where(copies, _pair(known, given), found)
    learned = (found >= 0) | copies
    doubt = _doubt(training, twins[~learned], None if groups is None else groups[~learned])
    return Recognition(np.where(found < 0, -1, training.rows.positions[found]), learned, doubt)


def training_positions(fitted: Fitted, X: object) -> IntArray:
    """Return each row's position in the table that was passed to ``fit``, or -1."""
    return recognise(fitted, X).positions


def _doubt(training: Training, twins: BoolArray, groups: AnyArray | None) -> str:
    known = [] if training.rows.groups is None else pd.unique(training.rows.groups)
    if groups is not None and (related := pd.Index(groups).isin(known).sum()):
        return f"The model was trained on the groups of {related:,} of these rows"
    if twins.sum() > _STRAY_TWINS * len(twins):
        return (
            f"Training rows have the values of {twins.sum():,} of these rows, which can be chance"
        )
    return ""


def _by_label(
    known_labels: pd.Index, known: IntArray, given_labels: pd.Index, given: IntArray
) -> tuple[IntArray, bool]:
    """Pair rows that agree in label and cells, and say whether the labels can be believed.

    They cannot if they were lost or renumbered, and then nothing is paired.
    """
    (own, theirs), count = label_codes(known_labels, given_labels), len(known) + len(given)
    found = _pair(own * count + known, theirs * count + given)
    contradicted = (np.isin(theirs, own) & (found < 0)).any()
    if contradicted or (given_labels.equals(pd.RangeIndex(len(given))) and (found < 0).any()):
        return np.full(len(given), -1), False
    return found, True


def _pair(known: IntArray, given: IntArray) -> IntArray:
    """Find each of ``given`` in ``known``. Repeats pair off in order."""

    def numbered(keys: IntArray) -> pd.MultiIndex:
        return pd.MultiIndex.from_arrays([keys, pd.Series(keys).groupby(keys).cumcount()])

    return np.asarray(numbered(known).get_indexer(numbered(given)))


def _copied(cells: FloatArray, known: int) -> BoolArray:
    """Mark the rows after the first ``known`` that equal one of those, beyond chance."""
    copies = find_copies(cells, np.arange(cells.shape[1]))
    if copies is None:
        return np.zeros(len(cells) - known, bool)
    return np.isin(copies[known:], copies[:known])


def _shared_cells(training: Training, panel: IntArray, X: object) -> FloatArray:
    """Stack the training rows on those of ``X``, with a code for each cell that is compared."""
    (frame, named), table = as_frame(X), training.table
    features = training.space.positions
    others = features[stride(len(features), _OTHER_COLUMNS)]
    columns = np.append(panel, np.setdiff1d(others, panel))
    if named and training.space.named:
        places = locate(table.columns[columns].tolist(), frame.columns.tolist())
    elif frame.shape[1] == table.shape[1]:
        places = columns
    else:
        places = np.full(len(columns), -1)
    stacked, matches = [], float(len(table) * len(frame))
    for column, place in zip(columns[places >= 0], places[places >= 0], strict=True):
        if column not in panel and matches < _NEGLIGIBLE_MATCHES:
            break
        stacked.append(codes := cell_codes(table.iloc[:, column], frame.iloc[:, place]))
        matches *= np.square(np.bincount(codes[: len(table)]) / len(table)).sum()
    # With no column in common, no two rows are alike.
    return np.column_stack(stacked or [np.arange(len(table) + len(frame))]).astype(float)


def _support_vectors_among(fitted: Fitted, X: object) -> BoolArray:
    """Mark the rows that a model without its table still rests on."""
    predictor = fitted.predictor
    space = predictor.space
    if (given := _encoded(fitted, X)) is None:
        return np.zeros(len(as_frame(X)[0]), bool)
    known = shared_support(predictor.machines)[0]
    # A category's columns are not independent, so they become one number.
    places = 1 + np.concatenate([np.arange(feature.width) for feature in space.features])
    return _copied(coarse(space.sum_by_feature(np.vstack([known, given]) * places)), len(known))


def _encoded(fitted: Fitted, X: object) -> FloatArray | None:
    """Return None for rows that the model cannot even read, and so has not learned from."""
    try:
        return fitted.predictor.encode(X)
    except ValueError:
        return None
