"""Kept models: real scikit-learn estimators, which the members' numbers are then read from."""

from dataclasses import replace
from typing import Any

import numpy as np
from sklearn.base import clone
from sklearn.svm import SVC

from mistic_lab.arrays import IntArray
from mistic_lab.svm.dual import iteration_limit
from mistic_lab.svm.fit import Fit
from mistic_lab.svm.problem import Problem
from mistic_lab.tasks import TASKS, Task

# The bytes that libsvm needs for each pair of rows: a float64 kernel, and a copy of part of it.
BYTES_PER_CELL = 16
# A coefficient within this share of its bound is at it.
_ROUNDING = 1e-9


def task_of(prototype: Any) -> Task:
    """Say what a prototype learns, or why it cannot be used."""
    tasks = [task for task in TASKS if isinstance(prototype, task.prototype)]
    if not tasks:
        raise TypeError(f"SVM must be an SVC, SVR or OneClassSVM instance, not {prototype!r}.")
    if prototype.kernel != "precomputed":
        raise ValueError(
            f"SVM has kernel={prototype.kernel!r}. Pass {type(prototype).__name__}"
            "(kernel='precomputed'), and choose the kernel with kernel=kernelWrapper(...)."
        )
    return tasks[0]


def refit(prototype: Any, problem: Problem, fit: Fit, rows: IntArray) -> tuple[Any, Fit]:
    """Train ``fit``'s candidate on ``rows`` with libsvm; return the estimator and its `Fit`."""
    rows = rows[problem.learnable[rows]]
    # Probabilities come from our own calibration, so that switch returns to its default.
    model = clone(prototype).set_params(**{**fit.candidate.model, "kernel": "precomputed"})
    if getattr(model, "probability", None) is True:
        model.set_params(probability=SVC().probability)
    settings = problem.settings(fit.candidate.model)
    model.set_params(max_iter=iteration_limit(settings["max_iter"], len(rows)))
    panel = problem.X[:, fit.columns]
    y = problem.targets[0] if problem.rows.truth is None else problem.rows.truth
    model.fit(problem.kernel.values(panel[rows], panel[rows], **fit.candidate.kernel), y[rows])

    coef, limits = np.zeros(problem.targets.shape), np.ones(len(y))
    np.add.at(coef[0], rows[model.support_], model.dual_coef_[0])
    if "C" in model.get_params():
        limits[rows] = settings["C"] * problem.class_factors(settings["class_weight"], 0, rows)
    at_bound = np.abs(coef) >= limits * (1 - _ROUNDING)
    fit = replace(fit, coef=coef, at_bound=at_bound, intercepts=model.intercept_.copy())
    return model, replace(fit, decision=fit.machines(problem)[0].decision(problem.X)[None])
