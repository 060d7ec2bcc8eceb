"""Which of a report's rows the model has seen, as far as anyone can tell."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from pandas.util import hash_pandas_object

from mistic_lab.arrays import BoolArray, FloatArray
from mistic_lab.model.fitted import Training
from mistic_lab.model.identity import training_positions
from mistic_lab.reporting.topic import Topic
from mistic_lab.tables.copies import find_copies
from mistic_lab.tables.frames import locate
from mistic_lab.tables.space import FeatureSpace
from mistic_lab.views.labels import count_of

HELD_OUT, TRAINING, UNKNOWN = "Held-out", "Training", "These rows"
_OPTIMISTIC = "These scores are optimistic."
_SUBJECTS = "Other samples of a training subject would go unnoticed."
_NEW_GROUPS = "None is of a group that the model was trained on."
# Real tables hold the odd pair of equal rows. Up to this share, that casts no doubt on the rest.
_STRAY_TWINS = 0.02


@dataclass(frozen=True, eq=False)
class Part:
    """Some of the rows, under a heading that is true of them, and the ``grounds`` for it."""

    heading: str
    rows: BoolArray
    grounds: str


def parts_of(topic: Topic, held_out: bool | None) -> list[Part]:
    """Divide the rows by what is known of them. ``held_out`` settles only what is not."""
    fitted, everything = topic.model.fitted_, np.ones(len(topic.frame), bool)
    if held_out is False:
        said = "The author says that the model saw them."
        return [Part(TRAINING, everything, f"{said} {_OPTIMISTIC}")]
    if (training := fitted.training) is None:
        doubt = "A saved or compact model does not know its training rows"
        if count := _support_among(topic):
            seen = f"{doubt}, but it rests on {count:,} of these, and may have seen more."
            return [Part(UNKNOWN, everything, f"{seen} {_OPTIMISTIC}")]
        return [_vouched(everything, doubt, held_out)]

    new = training_positions(fitted, topic.X) < 0
    alike, related = int((_equal(topic, training) & new).sum()), None
    if training.rows.groups is not None and isinstance(topic.groups, np.ndarray):
        related = int(pd.Index(topic.groups[new]).isin(pd.unique(training.rows.groups)).sum())
    twins = f"Training rows have the values of {count_of(alike, 'row')}, which can be chance"
    if related:
        rest = _vouched(
            new, f"The model was trained on the groups of {count_of(related, 'row')}", held_out
        )
    elif alike > _STRAY_TWINS * new.sum():
        rest = _vouched(new, twins, held_out)
    else:
        grounds = f"{twins}." if alike else "None of them equals a training row."
        rest = Part(HELD_OUT, new, f"{grounds} {_SUBJECTS if related is None else _NEW_GROUPS}")
    parts = [rest, Part(TRAINING, ~new, f"Each of them is a training row. {_OPTIMISTIC}")]
    return [part for part in parts if part.rows.any()]


def _vouched(rows: BoolArray, doubt: str, held_out: bool | None) -> Part:
    if held_out:
        return Part(HELD_OUT, rows, f"The author says that they were held out. {doubt}.")
    return Part(UNKNOWN, rows, f"It is not known whether they were held out. {doubt}.")


def _equal(topic: Topic, training: Training) -> BoolArray:
    """Mark the rows that equal a training row in every feature that both tables have."""
    space, known = training.space, training.encoded
    if topic.named and space.named:
        shared = np.flatnonzero(locate(space.names, topic.frame.columns.tolist()) >= 0)
        space, known = space.subset(shared), known[:, np.isin(space.owner, shared)]
    rows = space.encode(space.read(topic.X))
    keys = [
        hash_pandas_object(pd.DataFrame(_cells(space, own)), index=False) for own in (rows, known)
    ]
    return np.isin(*keys)


def _support_among(topic: Topic) -> int:
    """Count the rows that equal a support vector, where chance does not explain it."""
    space, machines = topic.predictor.space, topic.predictor.machines
    known = np.unique(np.vstack([machine.support for machine in machines]), axis=0)
    cells = _cells(space, np.vstack([known, space.encode(topic.cells)])).astype(float)
    copies = find_copies(cells, np.arange(cells.shape[1]))
    return 0 if copies is None else int(np.isin(copies[len(known) :], copies[: len(known)]).sum())


def _cells(space: FeatureSpace, encoded: FloatArray) -> FloatArray:
    """Give each feature one number. In single precision, a trip through CSV changes nothing."""
    weighted = encoded * (1 + np.concatenate([np.arange(each.width) for each in space.features]))
    return np.asarray(space.sum_by_feature(weighted).astype(np.float32) + 0)
