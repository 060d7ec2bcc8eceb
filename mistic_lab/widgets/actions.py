"""The runs that a trace's buttons offer for each door."""

from collections.abc import Callable
from functools import partial
from typing import Any

import mistic_lab
from mistic_lab.estimators.base import MisticEstimator
from mistic_lab.runs import Observable


def default_actions(
    model: Observable, X: Any, y: Any, groups: Any, parameter_grid: Any
) -> dict[str, Callable[[], object]]:
    """Return, by button label, what can be run with the arguments at hand."""
    if isinstance(model, mistic_lab.svmSet):
        if parameter_grid is not None:
            grid = list(parameter_grid)
        elif X is not None and not hasattr(model, "fitted_"):
            costs = [{"C": cost} for cost in (0.25, 1, 4, 16)]
            grid = [
                mistic_lab.paramSet(each, {})
                for each in (costs if hasattr(model.SVM, "C") else [{}])
            ]
        else:
            return {}
        return {
            "Select backward": partial(model.greedy_backward_selection, grid),
            "Select forward": partial(model.greedy_forward_selection, grid),
        }
    if not isinstance(model, MisticEstimator) or X is None:
        return {}
    actions: dict[str, Callable[[], object]] = {"Fit": partial(model.fit, X, y, groups=groups)}
    if y is not None:
        actions["Assess"] = lambda: mistic_lab.assess(model, X, y, groups=groups)
    return actions
