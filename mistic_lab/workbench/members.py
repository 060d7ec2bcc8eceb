"""The fitted members that an svmSet, or a view of a candidate, answers from."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Literal, cast

import numpy as np
import pandas as pd

from mistic_lab.arrays import AnyArray, FloatArray, IntArray
from mistic_lab.checks import check_count
from mistic_lab.model.predictor import Predictor
from mistic_lab.selection.groups import union
from mistic_lab.selection.perturbation import Perturber
from mistic_lab.selection.study import Study
from mistic_lab.svm.fit import Fit
from mistic_lab.svm.machine import Machine
from mistic_lab.tables.containers import as_row
from mistic_lab.tables.features import Numeric
from mistic_lab.tables.space import FeatureSpace
from mistic_lab.tasks import Task
from mistic_lab.workbench.cvset import cvSet
from mistic_lab.workbench.inputs import as_matrix

Mode = Literal["unified", "set"]


def column_names(cv: cvSet) -> tuple[str, ...]:
    names = cv.feature_names or (f"x{column}" for column in range(cv.X.shape[1]))
    return tuple(map(str, names))


@dataclass(frozen=True, eq=False)
class Members:
    """Machines that read whole rows of ``cv.X``.

    Attributes
    ----------
    cv : cvSet
        A frozen copy, from the moment that they were fitted.
    unified_fit : Fit or None
        None during a search.
    adding : bool
        Whether perturbations add the groups outside a member's panel, as in a forward step.
    """

    cv: cvSet
    study: Study
    fits: Sequence[Fit]
    unified_fit: Fit | None = None
    adding: bool = False

    @property
    def task(self) -> Task:
        return cast(Task, self.study.problem.task)

    @cached_property
    def machines(self) -> tuple[Machine, ...]:
        return tuple(fit.machines(self.study.problem)[0] for fit in self.fits)

    @cached_property
    def unified(self) -> Machine:
        if self.unified_fit is None:
            raise ValueError(
                "There is no unified model during a search; pass model_index, or "
                "prediction_mode='set'."
            )
        return self.unified_fit.machines(self.study.problem)[0]

    @cached_property
    def classes(self) -> AnyArray | None:
        problem = self.study.problem
        if problem.task.one_class:
            return np.array([-1, 1])
        return None if problem.rows.truth is None else np.unique(problem.rows.truth)

    @cached_property
    def whole_space(self) -> FeatureSpace:
        return self.space(np.arange(self.cv.X.shape[1]))

    def space(self, columns: IntArray) -> FeatureSpace:
        """Describe some columns, unscaled."""
        values, names = self.cv.X[:, columns], self.cv.feature_names or column_names(self.cv)
        facts = np.median(values, axis=0), values.min(axis=0), values.max(axis=0)
        features = tuple(
            Numeric(names[column], *each)
            for column, each in zip(columns.tolist(), np.transpose(facts).tolist(), strict=True)
        )
        return FeatureSpace(
            features, columns, len(names), self.cv.feature_names is not None, tuple(names)
        )

    @cached_property
    def predictor(self) -> Predictor:
        columns = union([machine.columns for machine in (self.unified, *self.machines)])
        return Predictor(
            self.task,
            self.space(columns),
            (self.unified.within(columns),),
            self.classes,
            tuple((machine.within(columns),) for machine in self.machines),
            default_reference="boundary",
        )

    def groups(self, member: int) -> IntArray:
        """Return the groups that a member's perturbations toggle."""
        panel = self.study.groups.panel(self.fits[member].columns)
        return self.study.groups.outside(panel) if self.adding else panel

    def perturber(self, model_index: int) -> Perturber:
        member = self.index(model_index)
        return Perturber(self.study, [self.fits[member]], self.groups(member), self.adding)

    def index(self, model_index: int) -> int:
        return check_count("model_index", model_index, 0, len(self.fits) - 1)

    def machine(self, model_index: int) -> Machine:
        return self.machines[self.index(model_index)]

    def asked(self, model_index: int | None, mode: Mode) -> tuple[Machine, ...]:
        """Return the machines whose mean answers a call."""
        if mode not in ("unified", "set"):
            raise ValueError(f"prediction_mode must be 'unified' or 'set', not {mode!r}.")
        if model_index is not None:
            return (self.machine(model_index),)
        return self.machines if mode == "set" else (self.unified,)

    def decisions(self, X: Any, model_index: int | None, mode: Mode) -> FloatArray:
        machines, rows = self.asked(model_index, mode), self.read(X)
        return np.array([machine.decision(rows) for machine in machines])

    def read(self, X: Any, name: str = "X") -> FloatArray:
        """Return a user's rows as float64, with the training table's columns in its order."""
        cv = self.cv
        X = as_row(X) if isinstance(X, pd.Series) else X
        named = isinstance(X, pd.DataFrame) and cv.feature_names is not None
        if named and tuple(X.columns) != cv.feature_names:
            try:
                X = self.whole_space.read(X)
            except ValueError as error:
                if name == "X":
                    raise
                raise ValueError(f"{name} must be laid out like X. {error}") from error
        rows = as_matrix(X, name)
        if rows.shape[1] != cv.X.shape[1]:
            raise ValueError(
                f"{name} has {rows.shape[1]} columns, but the model was fitted on {cv.X.shape[1]}."
            )
        return rows
