"""What fitted members can be asked: predictions, and the effect of each group."""

from typing import Any, Literal

import numpy as np
import pandas as pd
from sklearn.exceptions import NotFittedError

from mistic_lab.arrays import AnyArray, FloatArray
from mistic_lab.checks import check_count
from mistic_lab.model.predictor import Predictor
from mistic_lab.runs import Run
from mistic_lab.selection.perturbation import Perturber
from mistic_lab.svm.machine import Calibration, Machine
from mistic_lab.svm.workers import open_workers
from mistic_lab.workbench.inputs import as_matrix
from mistic_lab.workbench.members import Members

Mode = Literal["unified", "set"]


class NotTunedError(NotFittedError, RuntimeError):  # type: ignore[misc]
    """An svmSet was asked for results before it had any."""

    def __init__(self, message: str = "Call tune_models() or a feature selection first.") -> None:
        super().__init__(f"This svmSet is not fitted yet. {message}")


class Inference:
    """The part of an svmSet that only reads."""

    _members: Members | None = None
    decision_value_cutoff_ = 0.0

    @property
    def _fitted(self) -> Members:
        if self._members is None:
            raise NotTunedError
        return self._members

    @property
    def predictor_(self) -> Predictor:
        """The unified model, in the form that widgets and reports take."""
        return self._fitted.predictor

    @property
    def classes_(self) -> AnyArray | None:
        """The sorted labels; decision values point toward the second. None for regression."""
        return self._fitted.classes

    def decision_function(
        self, X: Any, model_index: int | None = None, prediction_mode: Mode = "unified"
    ) -> FloatArray:
        """Return decision values, or a regression's predictions.

        Parameters
        ----------
        X : array-like or DataFrame
            With every column of the training table. A DataFrame is matched by name.
        model_index : int, optional
            Ask one member.
        prediction_mode : {"unified", "set"}
            Otherwise ask the unified model, or average the members.
        """
        mean: FloatArray = self._decisions(X, model_index, prediction_mode).mean(axis=0)
        return mean

    def predict(
        self,
        X: Any,
        model_index: int | None = None,
        use_voting: bool = False,
        prediction_mode: Mode = "unified",
    ) -> AnyArray:
        """Return classes or regression values; the arguments are those of `decision_function`.

        The members' mean is compared with ``decision_value_cutoff_``. With ``use_voting`` the
        members vote instead, and that mean breaks a tie.
        """
        self._machines(model_index, prediction_mode)
        mode: Mode = "set" if use_voting else prediction_mode
        decisions, classes = self._decisions(X, model_index, mode), self._fitted.classes
        mean: FloatArray = decisions.mean(axis=0)
        if classes is None:
            return mean
        positive = mean > (
            self.decision_value_cutoff_ if mode == "set" and model_index is None else 0
        )
        if use_voting:
            lead = np.where(decisions > 0, 1, -1).sum(axis=0)
            positive = np.where(lead == 0, positive, lead > 0)
        return classes[positive.astype(np.intp)]

    def predict_proba(
        self, X: Any, model_index: int | None = None, prediction_mode: Mode = "unified"
    ) -> FloatArray:
        """Return a probability for each of ``classes_``; see `decision_function` for arguments."""
        calibrations = list(map(self._calibration, self._machines(model_index, prediction_mode)))
        pairs = zip(calibrations, self._decisions(X, model_index, prediction_mode), strict=True)
        positive = np.mean([calibration(values) for calibration, values in pairs], axis=0)
        return np.column_stack([1 - positive, positive])

    def active_groups(self, model_index: int) -> list[list[int]]:
        """List the columns of each group that the perturbation methods report on, in order.

        These are the member's own groups; for a ranker in a forward step, those that it lacks.
        """
        fitted = self._fitted
        groups = fitted.groups(self._member(model_index))
        return [fitted.study.groups.members[group].tolist() for group in groups]

    def feature_importance_(self, model_index: int) -> FloatArray:
        """Return how much each of `active_groups` adds to a member's frozen dual objective."""
        study = self._fitted.study
        with open_workers(Run(), study.n_jobs) as workers:
            return self._perturber(model_index).importance(workers)

    def decision_perturbation_(self, model_index: int, X: Any) -> FloatArray:
        """Return a member's output minus its output with each of `active_groups` toggled.

        The result has a row for each of ``X`` and is divided by the group normalisation.
        """
        return self._perturber(model_index).contributions(self._rows(X))[:, 0].T

    def probability_perturbation_(self, model_index: int, X: Any) -> FloatArray:
        """Return `decision_perturbation_` for the positive class's probability, exactly."""
        perturber, rows = self._perturber(model_index), self._rows(X)
        machine = self._fitted.machines[model_index]
        calibration, decision = self._calibration(machine), machine.decision(rows)
        change = calibration(decision) - calibration(decision - perturber.changes(rows)[:, 0])
        return change.T / perturber.divisors

    def _perturber(self, model_index: int) -> Perturber:
        fitted, member = self._fitted, self._member(model_index)
        return Perturber(fitted.study, [fitted.fits[member]], fitted.groups(member), fitted.adding)

    def _member(self, model_index: int) -> int:
        return check_count("model_index", model_index, 0, len(self._fitted.fits) - 1)

    def _machines(self, model_index: int | None, mode: Mode) -> tuple[Machine, ...]:
        """Return the machines whose mean answers a call."""
        if mode not in ("unified", "set"):
            raise ValueError(f"prediction_mode must be 'unified' or 'set', not {mode!r}.")
        if model_index is not None:
            return (self._fitted.machines[self._member(model_index)],)
        return self._fitted.machines if mode == "set" else (self._fitted.unified,)

    def _decisions(self, X: Any, model_index: int | None, mode: Mode) -> FloatArray:
        machines, rows = self._machines(model_index, mode), self._rows(X)
        return np.array([machine.decision(rows) for machine in machines])

    def _rows(self, X: Any, name: str = "X") -> FloatArray:
        """Return a user's rows as float64, with the training table's columns in its order."""
        cv = self._fitted.cv
        if isinstance(X, pd.Series):
            X = X.to_frame().T
        named = isinstance(X, pd.DataFrame) and cv.feature_names is not None
        if named and tuple(X.columns) != cv.feature_names:
            try:
                X = self._fitted.whole_space.read(X)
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

    @staticmethod
    def _calibration(machine: Machine) -> Calibration:
        if machine.calibration is None:
            raise ValueError("Probabilities need an SVC, and svmSet(..., probability=True).")
        return machine.calibration
