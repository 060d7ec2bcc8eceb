"""What an svmSet and a view of a candidate can both be asked. Nothing here changes a model."""

import math
from collections.abc import Hashable, Iterable, Mapping
from typing import Any

import numpy as np

from mistic_lab.arrays import AnyArray, FloatArray
from mistic_lab.explain import BoundaryCounterfactualResult, IntegratedGradientsResult
from mistic_lab.explain.attribution.explainers import IntegratedGradients, Shapley
from mistic_lab.runs import Run
from mistic_lab.svm.machine import Calibration, Machine
from mistic_lab.svm.workers import open_workers
from mistic_lab.workbench.explaining import Names, Question
from mistic_lab.workbench.members import Members, Mode

_BACKGROUND_ROWS = 100


class Reader:
    """Predictions and explanations. The latter concern the members, unless told otherwise."""

    decision_value_cutoff_: Any = 0.0

    @property
    def members_(self) -> Members:
        """The fitted machines that every answer comes from."""
        raise NotImplementedError

    @property
    def classes_(self) -> AnyArray | None:
        """The sorted labels; decision values point toward the second. None for regression."""
        return self.members_.classes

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
        mean: FloatArray = self.members_.decisions(X, model_index, prediction_mode).mean(axis=0)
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
        self.members_.asked(model_index, prediction_mode)
        mode: Mode = "set" if use_voting else prediction_mode
        decisions, classes = self.members_.decisions(X, model_index, mode), self.members_.classes
        mean: FloatArray = decisions.mean(axis=0)
        if classes is None:
            return mean
        cutoff = self.decision_value_cutoff_ if mode == "set" and model_index is None else 0
        positive = mean > cutoff
        if use_voting:
            lead = np.where(decisions > 0, 1, -1).sum(axis=0)
            positive = np.where(lead == 0, positive, lead > 0)
        return classes[positive.astype(np.intp)]

    def predict_proba(
        self, X: Any, model_index: int | None = None, prediction_mode: Mode = "unified"
    ) -> FloatArray:
        """Return a probability for each of ``classes_``; see `decision_function` for arguments."""
        calibrations = list(map(_calibration, self.members_.asked(model_index, prediction_mode)))
        pairs = zip(
            calibrations, self.members_.decisions(X, model_index, prediction_mode), strict=True
        )
        positive = np.mean([calibration(values) for calibration, values in pairs], axis=0)
        return np.column_stack([1 - positive, positive])

    def active_groups(self, model_index: int) -> list[list[int]]:
        """List the columns of each group that the perturbation methods report on, in order.

        These are the member's own groups; for a ranker in a forward step, those that it lacks.
        """
        members = self.members_
        groups = members.groups(members.index(model_index))
        return [members.study.groups.members[group].tolist() for group in groups]

    def feature_importance_(self, model_index: int) -> FloatArray:
        """Return how much each of `active_groups` adds to a member's frozen dual objective."""
        study = self.members_.study
        with open_workers(Run(), study.n_jobs) as workers:
            return self.members_.perturber(model_index).importance(workers)

    def decision_perturbation_(self, model_index: int, X: Any) -> FloatArray:
        """Return a member's output minus its output with each of `active_groups` toggled.

        The result has a row for each of ``X`` and is divided by the group normalisation.
        """
        return self.members_.perturber(model_index).contributions(self.members_.read(X))[:, 0].T

    def probability_perturbation_(self, model_index: int, X: Any) -> FloatArray:
        """Return `decision_perturbation_` for the positive class's probability, exactly."""
        perturber, rows = self.members_.perturber(model_index), self.members_.read(X)
        machine = self.members_.machine(model_index)
        calibration, decision = _calibration(machine), machine.decision(rows)
        change = calibration(decision) - calibration(decision - perturber.changes(rows)[:, 0])
        return change.T / perturber.divisors

    def decision_gradient_(self, model_index: int, X: Any) -> FloatArray:
        """Return a member's gradient at each row, with a column for each feature that it uses."""
        return self.members_.machine(model_index).gradient(self.members_.read(X))

    def probability_gradient_(self, model_index: int, X: Any) -> FloatArray:
        """Return `decision_gradient_` for the probability of the second class."""
        machine, rows = self.members_.machine(model_index), self.members_.read(X)
        rate = _calibration(machine).derivative(machine.decision(rows))
        return rate[:, None] * machine.gradient(rows)

    def integrated_gradient(
        self,
        X: Any,
        model_index: int | None = None,
        num_steps: int = 20,
        reference_point: Any = None,
        *,
        output: str = "decision",
        prediction_mode: Mode = "set",
    ) -> FloatArray:
        """Return only the attribution matrix of `explain_integrated_gradients`."""
        question = Question(self.members_, X, None, None, model_index, prediction_mode)
        explainer = IntegratedGradients(num_steps)
        return question.attribute(reference_point, explainer, output).values.copy()

    def explain_integrated_gradients(
        self,
        X: Any,
        feature_names: Names = None,
        target: Any = None,
        model_index: int | None = None,
        num_steps: int = 20,
        reference_point: Any = None,
        *,
        output: str = "decision",
        prediction_mode: Mode = "set",
    ) -> IntegratedGradientsResult:
        """Share the gap between each row's output and a reference's among the features in use.

        Parameters
        ----------
        X : array-like or DataFrame
            With every column of the training table.
        feature_names : sequence, optional
            Names for all the columns, or just for those in use.
        target : array-like, optional
            Your labels for the rows. They only annotate plots.
        model_index : int, optional
            Explain one member.
        num_steps : int
            The node count that a numerical integral starts from. Exact integrals ignore it.
        reference_point : array-like, optional
            One row, or one for each row of ``X``. By default each model's nearest boundary point,
            which a regression lacks.
        output : {"decision", "probability"}
        prediction_mode : {"set", "unified"}
            Without a ``model_index``: average the members, or explain the unified model.
        """
        question = Question(self.members_, X, feature_names, target, model_index, prediction_mode)
        explainer = IntegratedGradients(num_steps)
        return question.attribute(reference_point, explainer, output)

    def explain_shapley(
        self,
        X: Any,
        background: Any = None,
        feature_names: Names = None,
        target: Any = None,
        model_index: int | None = None,
        prediction_mode: Mode = "set",
    ) -> IntegratedGradientsResult:
        """Return exact Shapley values of the decision value of an rbf, laplacian or linear model.

        ``background`` holds the rows that stand in for absent features: by default at most 100
        evenly spaced training rows. See `explain_integrated_gradients` for the other arguments.
        """
        question = Question(self.members_, X, feature_names, target, model_index, prediction_mode)
        if background is None:
            problem = self.members_.study.problem
            training = problem.X[problem.learnable]
            background = training[:: math.ceil(len(training) / _BACKGROUND_ROWS)]
        return question.attribute(background, Shapley(), "decision")

    def explain_counterfactuals(
        self,
        X: Any,
        feature_names: Names = None,
        target: Any = None,
        model_index: int | None = None,
        *,
        prediction_mode: Mode = "set",
        immutable: Hashable | Iterable[Hashable] = (),
        bounds: Mapping[Hashable, Any] | None = None,
        max_changes: int | None = None,
        target_output: Any = None,
    ) -> BoundaryCounterfactualResult:
        """Find, for each model and row, the nearest point whose decision value is zero.

        Only the constraints that you give apply. The first five arguments are those of
        `explain_integrated_gradients`, except that ``feature_names`` names every column.

        Parameters
        ----------
        immutable : name or position of a column, or several
            Columns that must not change.
        bounds : mapping, optional
            ``(low, high)`` for a column; None leaves an end open.
        max_changes : int, optional
            The most columns of one row that may change.
        target_output : optional
            Aim for a class, a probability or a regression value in place of the boundary; see
            ``target`` in `mistic_lab.explain.counterfactuals`.
        """
        question = Question(self.members_, X, feature_names, target, model_index, prediction_mode)
        return question.counterfactuals(immutable, bounds, max_changes, target_output)


def _calibration(machine: Machine) -> Calibration:
    if machine.calibration is None:
        raise ValueError("Probabilities need an SVC, and svmSet(..., probability=True).")
    return machine.calibration


def svc_dec2(
    x: Any, svmSet: Reader, model_index: int, n_to_opt: Any = None, xref: Any = None
) -> FloatArray:
    """Return a member's squared decision value at one point, for an optimiser of your own.

    ``x`` is the whole point or, with ``n_to_opt``, the values of those columns of ``xref``.
    """
    point = np.array(x, dtype=np.float64).ravel()
    if n_to_opt is not None:
        if xref is None:
            raise ValueError("n_to_opt needs xref, the point that supplies the other columns.")
        values, point = point, np.array(xref, dtype=np.float64).ravel()
        if point[n_to_opt].size != len(values):
            raise ValueError(f"x has {len(values)} values; give one for each of n_to_opt.")
        point[n_to_opt] = values
    return svmSet.decision_function(point[None], model_index) ** 2
