"""The groups, batches and weights that scores take over from a fitted model."""

from collections.abc import Hashable
from typing import Any

import numpy as np
import pandas as pd

from mistic_lab.arrays import AnyArray, IntArray
from mistic_lab.model.fitted import Fitted, Training
from mistic_lab.model.identity import training_positions
from mistic_lab.tables.frames import annotation, as_frame, locate
from mistic_lab.tables.reading import Reading

# The arguments of ``fit`` that have a value for each row, beside X and y.
DESIGN = ("groups", "batches", "sample_weight")
# Up to this many groups are taken for sites, and new rows may well all be from one.
FEW_SITES = 10

Design = dict[str, Any]


def inherited(fitted: Fitted | None, X: Any, given: Design, as_read: Any = None) -> Design:
    """Fill in the arguments that are None as the model had them, where ``X`` allows it.

    That is by the column's name, or else row by row if these are training rows. ``as_read`` is
    ``X`` after a pipeline's steps.
    """
    if fitted is None:
        return given
    found = {
        argument: name
        for argument, name in fitted.summary.recipe.design_columns.items()
        if _has_column(X, name)
    }
    if (training := fitted.training) is not None:
        own = _as_passed(training)
        wanted = [name for name in own if given[name] is None and name not in found]
        if wanted or training.independent:
            positions = _positions(fitted, X if as_read is None else as_read)
            if positions is not None:
                found = {name: own[name][positions] for name in wanted} | found
                found |= {"groups": False} if training.independent else {}
    return {name: found.get(name) if value is None else value for name, value in given.items()}


def require_subjects(fitted: Fitted, given: Design, read: Reading) -> None:
    """Refuse to take rows for independent where the model's own were repeats of subjects."""
    recipe = fitted.summary.recipe
    unknown = given["groups"] is None and read.rows.groups is None and len(read.rows) > 1
    if unknown and FEW_SITES < (recipe.groups or 0) < recipe.rows:
        name = recipe.design_columns.get("groups")
        lacking = "" if name is None else f", and X has no column {name!r}"
        raise ValueError(
            f"The model was fitted on {recipe.rows:,} rows in {recipe.groups:,} groups{lacking}. "
            "Repeats of a subject would make the scores look surer than they are. Pass groups= "
            "to say whose each row is, or groups=False if each is another subject's."
        )


def _has_column(X: Any, name: Hashable) -> bool:
    try:
        if annotation(X, name) is not name:
            return True
    except ValueError:
        return False
    frame, named = as_frame(X)
    return named and bool(locate([name], frame.columns.tolist())[0] >= 0)


def _as_passed(training: Training) -> dict[str, AnyArray]:
    """Return the arguments that ``fit`` had values for, with one for each row that it was given."""
    rows, found = training.rows, {}
    for name, labels in {"groups": rows.groups, "batches": rows.batches}.items():
        if labels is not None:
            found[name] = training.as_passed(pd.Series(labels, dtype=object)).to_numpy()
    if rows.weights is not None or len(rows) < len(training.index):
        found["sample_weight"] = np.zeros(len(training.index))
        found["sample_weight"][rows.positions] = 1 if rows.weights is None else rows.weights
    return found


def _positions(fitted: Fitted, X: Any) -> IntArray | None:
    """Return each row's training position, if all but the empty rows have one."""
    positions = training_positions(fitted, X)
    others = as_frame(X)[0][positions < 0]
    return positions if others.isna().all(axis=None) else None
