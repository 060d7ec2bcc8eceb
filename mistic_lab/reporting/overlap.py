"""Which of a report's rows the model has seen, as far as anyone can tell."""

from dataclasses import dataclass

import numpy as np

from mistic_lab.arrays import BoolArray
from mistic_lab.model.identity import recognise
from mistic_lab.reporting.topic import Topic

HELD_OUT, TRAINING, UNKNOWN = "Held-out", "Training", "These rows"
_OPTIMISTIC = "These scores are optimistic."
_SUBJECTS = "Other samples of a training subject would go unnoticed."
_NEW_GROUPS = "None is of a group that the model was trained on."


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
    groups = topic.groups if isinstance(topic.groups, np.ndarray) else None
    known, training = recognise(fitted, topic.X, groups), fitted.training
    if training is None and (count := known.learned.sum()):
        seen = f"{known.doubt}, but it learned from {count:,} of these, and may have seen more."
        return [Part(UNKNOWN, everything, f"{seen} {_OPTIMISTIC}")]
    if known.doubt:
        rest = _vouched(~known.learned, known.doubt, held_out)
    else:
        grouped = groups is not None and fitted.summary.recipe.groups is not None
        grounds = f"None of the rows is a training row. {_NEW_GROUPS if grouped else _SUBJECTS}"
        rest = Part(HELD_OUT, ~known.learned, grounds)
    parts = [rest, Part(TRAINING, known.learned, f"All the rows are training rows. {_OPTIMISTIC}")]
    return [part for part in parts if part.rows.any()]


def _vouched(rows: BoolArray, doubt: str, held_out: bool | None) -> Part:
    if held_out:
        return Part(HELD_OUT, rows, f"The author says that they were held out. {doubt}.")
    return Part(UNKNOWN, rows, f"It is not known whether they were held out. {doubt}.")
