"""The groups, batches and weights that scores take over from a fitted model."""

from collections.abc import Hashable
from typing import Any

import numpy as np
import pandas as pd

from mistic_lab.model.fitted import Fitted, Training
from mistic_lab.model.identity import training_positions
from mistic_lab.tables.containers import annotation, as_frame
from mistic_lab.tables.frames import locate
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
    columns = fitted.summary.recipe.design_columns
    found: Design = {argument: name for argument, name in columns.items() if _has_column(X, name)}
    if found.pop("subjects", None) is not None:
        found["groups"] = None  # They were found in that column unasked, and will be again.
    wanted = [name for name in given if given[name] is None and name not in found]
    if fitted.training is not None and (own := _as_passed(fitted.training, wanted)):
        found |= _row_by_row(fitted, own, X if as_read is None else as_read)
    return {name: found.get(name) if value is None else value for name, value in given.items()}


def lacking(fitted: Fitted, X: Any, design: Design) -> list[str]:
    """Name the arguments that the model was fitted with, and that nothing supplies for ``X``."""
    recipe, rows = fitted.summary.recipe, fitted.training.rows if fitted.training else None
    subjects = recipe.design_columns.get("subjects")
    had = {name: rows is not None and rows.design[name] is not None for name in DESIGN}
    had["groups"] = recipe.groups is not None and not (subjects and _has_column(X, subjects))
    return [
        name
        for name in DESIGN
        if design[name] is None and (had[name] or name in recipe.design_columns)
    ]


def require_subjects(fitted: Fitted, given: Design, read: Reading) -> None:
    """Refuse to take rows for independent where the model's own were repeats of subjects."""
    recipe = fitted.summary.recipe
    unknown = read.rows.groups is None and len(read.rows) > 1
    unknown = unknown and "groups" in lacking(fitted, read.table.frame, given)
    if unknown and FEW_SITES < (recipe.groups or 0) < recipe.rows:
        name = recipe.design_columns.get("groups") or recipe.design_columns.get("subjects")
        absent = "" if name is None else f", and X has no column {name!r}"
        raise ValueError(
            f"The model was fitted on {recipe.rows:,} rows in {recipe.groups:,} groups{absent}. "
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


def _as_passed(training: Training, wanted: list[str]) -> Design:
    """Return the arguments that ``fit`` had, with a value for each row that it was given."""
    rows, found = training.rows, dict[str, Any]()
    for name, labels in {"groups": rows.groups, "batches": rows.batches}.items():
        if labels is not None:
            found[name] = training.as_passed(pd.Series(labels, dtype=object)).to_numpy()
    if training.independent:
        found["groups"] = False
    if rows.weights is not None or len(rows) < len(training.index):
        found["sample_weight"] = np.zeros(len(training.index))
        found["sample_weight"][rows.positions] = 1 if rows.weights is None else rows.weights
    return {name: values for name, values in found.items() if name in wanted}


def _row_by_row(fitted: Fitted, own: Design, X: Any) -> Design:
    """Look each row of ``X`` up in the training table. Unless all are there, nothing is found."""
    positions, frame = training_positions(fitted, X), as_frame(X)[0]
    if not frame[positions < 0].isna().all(axis=None):
        return {}
    found = {name: own[name] if own[name] is False else own[name][positions] for name in own}
    if (weights := found.get("sample_weight")) is not None:
        # Empty rows are skipped in any case, so their zeros say nothing.
        skipped = weights == 0
        if not np.ptp(weights[~skipped]) and frame[skipped].isna().all(axis=None):
            del found["sample_weight"]
    return found
