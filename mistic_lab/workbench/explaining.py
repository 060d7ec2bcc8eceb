"""The svmSet calls that explain: gradients, attributions, counterfactuals, support vectors."""

from collections.abc import Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from mistic_lab.arrays import FloatArray
from mistic_lab.explain import BoundaryCounterfactualResult, IntegratedGradientsResult
from mistic_lab.explain.attribution.attributing import (
    attribute,
    read_output,
    report_failures,
    stacked,
)
from mistic_lab.explain.attribution.explainers import IntegratedGradients, Shapley
from mistic_lab.explain.counterfactual.aims import read_aim
from mistic_lab.explain.counterfactual.crossings import Crossings, find_crossings
from mistic_lab.explain.counterfactual.limits import read_constraints
from mistic_lab.explain.counterfactual.result import statuses
from mistic_lab.explain.outputs import narrowed
from mistic_lab.explain.records import per_row
from mistic_lab.model.predictor import Predictor
from mistic_lab.selection.groups import union
from mistic_lab.workbench.inference import Inference, Mode

Names = Sequence[Hashable] | None
_BACKGROUND_ROWS = 100


@dataclass(frozen=True)
class _Question:
    """Rows, and the models that are asked about them."""

    rows: FloatArray
    models: list[Predictor]
    names: tuple[Hashable, ...]
    facts: dict[str, Any]

    def crossings(self, found: Sequence[Crossings]) -> BoundaryCounterfactualResult:
        points = np.repeat(self.rows[None], len(found), axis=0)
        before, after = [], []
        for own, model, crossing in zip(points, self.models, found, strict=True):
            own[:, model.space.positions] = crossing.points
            before.append(model.predict(self.rows[:, model.space.positions]))
            after.append(model.labels(crossing.decisions[:, None]))
        success = np.array([crossing.found for crossing in found])
        return BoundaryCounterfactualResult(
            values=points,
            inputs=self.rows,
            feature_names=self.names,
            decision_values=np.array([crossing.decisions for crossing in found]),
            optimization_success=success,
            status=statuses(success, (points != self.rows).any(axis=2)),
            predictions=np.array(before),
            new_predictions=np.array(after),
            **self.facts,
        )


class Explaining(Inference):
    """Explanations concern the members unless ``prediction_mode="unified"``."""

    def decision_gradient_(self, model_index: int, X: Any) -> FloatArray:
        """Return a member's gradient at each row, with a column for each feature that it uses."""
        return self._fitted.machines[self._member(model_index)].gradient(self._rows(X))

    def probability_gradient_(self, model_index: int, X: Any) -> FloatArray:
        """Return `decision_gradient_` for the probability of the second class."""
        machine, rows = self._fitted.machines[self._member(model_index)], self._rows(X)
        rate = self._calibration(machine).derivative(machine.decision(rows))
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
        question = self._question(X, None, None, model_index, prediction_mode)
        explainer = IntegratedGradients(num_steps)
        return self._attribute(question, None, reference_point, explainer, output).values.copy()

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
        question = self._question(X, feature_names, target, model_index, prediction_mode)
        explainer = IntegratedGradients(num_steps)
        return self._attribute(question, feature_names, reference_point, explainer, output)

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
        question = self._question(X, feature_names, target, model_index, prediction_mode)
        if background is None:
            problem = self._fitted.study.problem
            training = problem.X[problem.learnable]
            background = training[:: -(-len(training) // _BACKGROUND_ROWS)]
        return self._attribute(question, feature_names, background, Shapley(), "decision")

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
        question = self._question(X, feature_names, target, model_index, prediction_mode)
        known = self._fitted.whole_space.names
        if feature_names is not None and len(feature_names) != len(known):
            raise ValueError(
                f"feature_names has {len(feature_names)} names for {len(known)} columns."
            )
        columns: dict[Hashable, Hashable] = dict(enumerate(known))
        columns.update(zip((*known, *question.names), known * 2, strict=True))
        constraints = read_constraints(immutable, bounds, max_changes, columns)
        binding = constraints.immutable or constraints.bounds or constraints.max_changes
        found = []
        for model in question.models:
            rows = question.rows[:, model.space.positions]
            aim = read_aim(model, model.decision(rows), target_output, "target_output")
            found.append(find_crossings(model, rows, aim, constraints if binding else None))
        return question.crossings(found)

    def _question(
        self, X: Any, names: Names, target: Any, model_index: int | None, mode: Mode
    ) -> _Question:
        X = X.to_frame().T if isinstance(X, pd.Series) else X
        fitted, machines, rows = self._fitted, self._machines(model_index, mode), self._rows(X)
        space, task = fitted.whole_space, fitted.task
        models = [narrowed(Predictor(task, space, (each,), fitted.classes)) for each in machines]
        if model_index is not None:
            indices, words = [int(model_index)], f"member {model_index}"
        elif mode == "set":
            indices, words = list(range(len(models))), "the member set"
        else:
            indices, words = [], "the unified model"
        table = X if isinstance(X, pd.DataFrame) else None
        if names is None or len(names) != rows.shape[1]:
            names = space.names if space.named or table is None else table.columns
        facts = {
            "model_indices": tuple(indices),
            "model": words,
            "target": per_row("target", target, len(rows)),
            "row_labels": None if table is None else table.index,
        }
        return _Question(rows, models, tuple(names), facts)

    def _attribute(
        self,
        question: _Question,
        names: Names,
        reference: Any,
        explainer: IntegratedGradients | Shapley,
        output: str,
    ) -> IntegratedGradientsResult:
        rows, models, classes = question.rows, question.models, self._fitted.classes
        used, kind = union([model.space.positions for model in models]), read_output(output)
        if names is None or len(names) == rows.shape[1]:
            names = [question.names[column] for column in used]
        if len(names) != len(used):
            raise ValueError(
                f"feature_names has {len(names)} names, but there are {rows.shape[1]} columns, "
                f"of which {len(used)} are in use."
            )
        background = isinstance(explainer, Shapley)
        references = None
        if reference is not None:
            single = np.ndim(reference) == 1 and not isinstance(reference, pd.Series)
            argument = "background" if background else "reference_point"
            given = self._rows([reference] if single else reference, argument)
            references = stacked(given, len(rows), background)
        elif classes is None:
            raise ValueError("A regression model has no boundary, so it needs a reference_point.")

        values, answers = np.zeros((len(rows), len(used))), []
        toward = np.ones(len(rows), dtype=np.intp)
        for model in models:
            own = model.space.positions
            starts = None if references is None else references[:, :, own]
            answers.append(attribute(model, rows[:, own], starts, explainer, kind, toward))
            values[:, np.searchsorted(used, own)] += answers[-1].values / len(models)
        values[np.isnan(values).any(axis=1)] = np.nan
        base_values = np.mean([answer.base_values for answer in answers], axis=0)

        boundary = None
        if references is None:
            boundary = question.crossings([each.boundary for each in answers if each.boundary])
            success = boundary.optimization_success[..., None]
            points = np.where(success, boundary.values[..., used], np.nan)
        else:
            points = given[:, used] if background else np.broadcast_to(given[:, used], values.shape)
        return IntegratedGradientsResult(
            *(values, rows[:, used], used, tuple(names), points),
            num_steps=getattr(explainer, "num_steps", 0),
            counterfactuals=boundary,
            outputs=np.mean([answer.outputs for answer in answers], axis=0),
            base_values=base_values,
            method=explainer.name,
            output="prediction" if classes is None else output,
            task=models[0].task.name,
            toward=None if classes is None else classes[toward],
            status=report_failures(values, base_values, "reference_point"),
            **question.facts,
        )


def svc_dec2(
    x: Any, svmSet: Inference, model_index: int, n_to_opt: Any = None, xref: Any = None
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
