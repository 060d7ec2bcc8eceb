"""The MISTIC API's arguments, checked and turned into the engine's values."""

import warnings
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import clone
from sklearn.utils.multiclass import type_of_target

from mistic_lab.arrays import IntArray
from mistic_lab.kernels import get_kernel
from mistic_lab.rows import Rows
from mistic_lab.selection.groups import Groups, Normalisation
from mistic_lab.selection.study import Study
from mistic_lab.svm.gram import memory_budget
from mistic_lab.svm.problem import Candidate, FixedGrid, Problem
from mistic_lab.workbench.candidates import Snapshot, engine_scorer
from mistic_lab.workbench.cvset import cvSet, require_inlier_labels, sorted_classes
from mistic_lab.workbench.inputs import are_positions, as_matrix
from mistic_lab.workbench.libsvm import BYTES_PER_CELL, task_of
from mistic_lab.workbench.members import column_names
from mistic_lab.workbench.utility import kernelWrapper

# The prototype has these too, but on a precomputed kernel they change nothing.
_IDLE = ("gamma", "degree", "coef0", "kernel", "probability")


def as_snapshot(settings: Mapping[str, Any], parameter_grid: Any) -> Snapshot:
    """Freeze an svmSet's data, splits and settings as they are now."""
    memory_budget(len(settings["cv"].X), settings["memory_limit"], BYTES_PER_CELL)
    prototype, cv = clone(settings["SVM"]), settings["cv"].frozen()
    snapshot = Snapshot({**settings, "SVM": prototype}, cv)
    problem = _as_problem(prototype, cv, settings["kernel"], settings["probability"])
    snapshot.study = Study(
        problem,
        cv.splits(),
        as_groups(cv, settings["perturbation_sets"], settings["perturbation_normalization"]),
        as_grid(parameter_grid, problem),
        engine_scorer(settings["score_method"], problem.task, snapshot),
        settings["separate_feature_sets"],
        settings["separate_parameters"],
        n_jobs=settings["n_jobs"],
        memory_limit=settings["memory_limit"],
    )
    return snapshot


def _as_problem(prototype: Any, cv: cvSet, kernel: kernelWrapper, probability: bool) -> Problem:
    """Describe what a prototype is to learn from a frozen cvSet."""
    task, labels = task_of(prototype), None
    if task.calibrated:
        labels, classes = cv.y, sorted_classes(cv.y)[0]
        if len(classes) != 2:
            raise ValueError(
                f"An SVC svmSet needs two classes, and y has {len(classes)}. "
                "MisticClassifier takes more; a continuous y needs an SVR."
            )
        if type_of_target(classes) != "binary":
            raise ValueError(f"Classes must be whole numbers or text; y has {classes.tolist()}.")
        targets = np.where(cv.y == classes[1], 1.0, -1.0)
        for number, test in enumerate(cv.test):
            if not np.ptp(targets[test]):
                raise ValueError(
                    f"The validation rows of split {number} are all of one class, so they cannot "
                    "be scored. Use classification(), or fewer folds."
                )
    else:
        if task.one_class:
            require_inlier_labels(cv.y)
        if probability:
            raise ValueError(f"probability=True needs an SVC, not {type(prototype).__name__}.")
        targets = as_matrix(cv.y[:, None], "y")[:, 0]
    subjects = None if cv.groups is None else pd.factorize(cv.groups)[0]
    return Problem(
        task=task,
        rows=Rows(cv.X, np.arange(len(cv.X)), labels, targets[:, None], subjects=subjects),
        kernel=get_kernel(kernel.type),
        defaults=prototype.get_params(),
        probability=probability,
    )


def as_groups(cv: cvSet, sets: Iterable[Iterable[Any]] | None, rule: Normalisation) -> Groups:
    """Number the given groups in order; each column that they leave out is a group after them."""
    names = column_names(cv)
    positions: dict[Any, int] = {name: k for k, name in enumerate(cv.feature_names or ())}
    positions.update({k: k for k in range(len(names))})
    owner, count = np.full(len(names), -1, dtype=np.intp), 0
    for count, group in enumerate(() if sets is None else sets, start=1):
        where = f"perturbation_sets[{count - 1}]"
        listed = list(group) if isinstance(group, Iterable) and not isinstance(group, str) else []
        if not listed:
            raise ValueError(f"{where} must be a non-empty list of columns, not {group!r}.")
        for column in listed:
            if column not in positions:
                raise ValueError(f"{where} has {column!r}; columns run from 0 to {len(names) - 1}.")
            if owner[positions[column]] >= 0:
                raise ValueError(f"perturbation_sets overlap: column {column!r} is listed twice.")
            owner[positions[column]] = count - 1
    owner[owner < 0] = count + np.arange((owner < 0).sum())
    labels: list[list[str]] = [[] for _ in range(owner.max() + 1)]
    for name, group_number in zip(names, owner.tolist(), strict=True):
        labels[group_number].append(name)
    return Groups(owner, tuple(map(" + ".join, labels)), np.bincount(owner), rule)


def as_panels(features: Any, groups: Groups) -> list[IntArray]:
    """Turn a list of column positions, or several such lists, into panels."""
    listed = list(features) if isinstance(features, Iterable) else []
    panels, last = [], len(groups.owner) - 1
    for columns in map(np.asarray, listed if listed and np.ndim(listed[0]) else [listed]):
        if not are_positions(columns, last + 1):
            raise ValueError(f"features must list one or more column positions from 0 to {last}.")
        panels.append(groups.panel(columns))
        if len(lacking := np.setdiff1d(groups.columns(panels[-1]), columns)):
            raise ValueError(
                f"features must hold whole perturbation_sets; it lacks {lacking.tolist()}."
            )
    return panels


def as_grid(parameter_grid: Any, problem: Problem) -> FixedGrid:
    """Copy a grid of paramSets, and check every value before any work starts."""
    if not isinstance(parameter_grid, Iterable) or isinstance(parameter_grid, Mapping):
        raise TypeError(f"parameter_grid must be a list of paramSet, not {parameter_grid!r}.")
    candidates: Sequence[Any] = list(parameter_grid)
    for entry in candidates:
        if not all(isinstance(getattr(entry, part, None), Mapping) for part in ("model", "kernel")):
            raise TypeError(f"parameter_grid must hold paramSet(model, kernel), not {entry!r}.")
        for name in entry.model:
            if name not in problem.defaults:
                raise ValueError(
                    f"parameter_grid cannot set {name!r} on the SVM. A paramSet takes the SVM's "
                    "parameters first, and the kernel's second."
                )
        problem.settings(entry.model)
        problem.kernel.resolve(entry.kernel, 1)
    if idle := [name for name in _IDLE if any(name in entry.model for entry in candidates)]:
        message = (
            f"parameter_grid sets {idle} on the SVM, where that has no effect. The kernel's "
            "parameters go second in a paramSet, and probability=True goes to svmSet."
        )
        warnings.warn(message, UserWarning, stacklevel=5)
    return FixedGrid(Candidate(entry.model, entry.kernel) for entry in candidates)
