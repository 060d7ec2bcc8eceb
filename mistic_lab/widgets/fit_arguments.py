"""The rows that a view was given, and those that its model was fitted on."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from mistic_lab.arrays import IntArray
from mistic_lab.assessment.inheriting import DESIGN, Design, inherited
from mistic_lab.estimators.base import MisticEstimator
from mistic_lab.interface import MisticModel
from mistic_lab.tables.containers import as_frame
from mistic_lab.tables.outcomes import as_table, as_truth
from mistic_lab.wording import count_of


@dataclass(frozen=True, eq=False)
class FitArguments:
    """The arguments of ``fit``."""

    X: Any
    y: Any = None
    groups: Any = None
    batches: Any = None
    sample_weight: Any = None

    @property
    def design(self) -> Design:
        return {name: getattr(self, name) for name in DESIGN}

    def inheriting(self, model: MisticEstimator) -> "FitArguments":
        """Fill in the groups, batches and weights that a fitted model has for these rows."""
        return replace(self, **inherited(getattr(model, "fitted_", None), self.X, self.design))


def own_rows(model: MisticEstimator) -> FitArguments:
    """Return what the model was fitted on, with every row in its old position."""
    fitted = model.fitted_
    if (training := fitted.training) is None:
        raise ValueError("A saved model does not hold its training table. Fit the model again.")

    observed = as_table(training.observed)
    if (inlier := getattr(model, "inlier_label", None)) is not None:
        observed = observed.astype(object).map({1: inlier}).fillna(f"not {inlier}")
    y = None if fitted.summary.recipe.synthetic_outliers else training.as_passed(observed)
    table = training.as_passed(training.table)
    return FitArguments(table if training.space.named else table.to_numpy(), y).inheriting(model)


def relabelling(model: MisticModel, shown: FitArguments, positions: IntArray) -> str:
    """Say how the ``y`` shown differs from what a model learned of those rows; "" if it does not.

    ``positions`` are the rows' places in the training table, or -1.
    """
    training = model.fitted_.training
    if shown.y is None or training is None or model.fitted_.summary.recipe.synthetic_outliers:
        return ""
    places = pd.Index(training.rows.positions).get_indexer(positions)
    known = np.flatnonzero(places >= 0)
    if not len(known):
        return ""
    try:
        truth = model.read_truth(as_truth(shown.y, as_frame(shown.X)[0].index).iloc[known])
    except ValueError:
        return "The y shown here is not the one that the model was fitted on."
    if count := int((truth != training.observed[places[known]]).sum()):
        return f"The y shown here differs in {count_of(count, 'row')} from the one that was fitted."
    return ""
