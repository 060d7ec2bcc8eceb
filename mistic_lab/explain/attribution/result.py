"""The result of attributing predictions to features."""

from collections.abc import Hashable
from dataclasses import KW_ONLY, dataclass
from typing import Any

import numpy as np
import pandas as pd

from mistic_lab.arrays import AnyArray, BoolArray, FloatArray, IntArray, unit_columns
from mistic_lab.explain.counterfactual.result import BoundaryCounterfactualResult
from mistic_lab.explain.records import Record, per_row, require_shape
from mistic_lab.model.predictor import Predictor
from mistic_lab.plot_method import PlotMethod
from mistic_lab.tasks import task_named

EXPLAINED, NO_BOUNDARY, NOT_CONVERGED = "explained", "no boundary", "not converged"
_REFERENCES = {
    "population": "the training population",
    "median": "the training median",
    "boundary": "each row's nearest boundary point",
    "background": "a background set of rows",
    "given": "the given reference",
}
_METHODS = {"shapley": "exact Shapley values", "integrated_gradients": "integrated gradients"}


@dataclass(frozen=True, eq=False, repr=False)
class IntegratedGradientsResult(Record):
    """Each feature's share of the gap between a row's output and its reference's.

    Shapley values and plugin explainers come in this form too. A row that could not be explained
    holds NaN, and ``status`` says why.

    Attributes
    ----------
    values : ndarray of shape (rows, features)
        The attributions.
    inputs : ndarray of shape (rows, features)
        The rows in real units, gaps kept. The dtype is object if a feature is categorical.
    feature_indices : ndarray of int
        Each feature's position in the training table.
    feature_names : tuple
    reference_points : ndarray or None
        Shape (models, rows, features) for boundary points, (rows, features) for references that
        you gave, and (background rows, features) for a background set. None for the population.
    model_indices : tuple of int
        The ensemble members that were averaged. Empty for a final model.
    num_steps : int
        The node count that numerical integrals started from.
    target : ndarray or None
        Your own labels for the rows, kept for plots.
    counterfactuals : BoundaryCounterfactualResult or None
        The boundary points, when they were the references and no feature is categorical.
    outputs, base_values : ndarray of shape (rows,)
        The explained output at each row, and at its reference.
    method : str
        "integrated_gradients", "shapley", or a plugin's name.
    reference : {"population", "median", "boundary", "background", "given"}
        What the rows are compared with. `reference_words` says it in words.
    note : str
        Why the median stands in for the population, if it does.
    predictor : Predictor or None
        The single model that answered, which lets the heatmap ask it again. It is never pickled.
    output : {"decision", "probability", "prediction", "log relative hazard"}
        What is explained; "prediction" is a regression's, and the last a survival model's.
    task : {"classification", "regression", "novelty"}
    toward : ndarray of shape (rows,), or None
        The class that a positive attribution favours in each row. None for regression.
    status : ndarray of str, shape (rows,)
        "explained", "no boundary" or "not converged".
    row_labels, model, categories
        The rows' index, the model in words, and each categorical feature's categories.
    """

    values: FloatArray
    inputs: AnyArray
    feature_indices: IntArray
    feature_names: tuple[Hashable, ...]
    reference_points: AnyArray | None
    model_indices: tuple[int, ...]
    num_steps: int
    target: AnyArray | None = None
    counterfactuals: BoundaryCounterfactualResult | None = None
    _: KW_ONLY
    outputs: FloatArray = None  # type: ignore[assignment]
    base_values: FloatArray = None  # type: ignore[assignment]
    method: str = "integrated_gradients"
    reference: str = "given"
    note: str = ""
    predictor: Predictor | None = None
    output: str = "decision"
    task: str = "classification"
    toward: AnyArray | None = None
    status: AnyArray = None  # type: ignore[assignment]

    def __post_init__(self) -> None:
        values = np.asarray(self.values, dtype=np.float64)
        rows, references = len(values), self.reference_points
        require_shape("values", values, (rows, len(self.feature_names)))
        require_shape("inputs", self.inputs, values.shape)
        require_shape("feature_indices", self.feature_indices, values.shape[1:])
        base = np.zeros(rows) if self.base_values is None else self.base_values
        outputs = base + values.sum(axis=1) if self.outputs is None else self.outputs
        status = self.status
        if status is None:
            status = np.where(np.isfinite(values).all(axis=1), EXPLAINED, NOT_CONVERGED)
        self._freeze(
            rows,
            values=values,
            inputs=np.asarray(self.inputs),
            feature_indices=np.asarray(self.feature_indices),
            feature_names=tuple(self.feature_names),
            reference_points=None if references is None else np.asarray(references),
            model_indices=tuple(self.model_indices),
            target=per_row("target", self.target, rows),
            outputs=per_row("outputs", outputs, rows),
            base_values=per_row("base_values", base, rows),
            toward=per_row("toward", self.toward, rows),
            status=per_row("status", status, rows),
        )

    def __getstate__(self) -> dict[str, Any]:
        # Support vectors are training rows, which must not travel with a result.
        return {
            name: value for name, value in super().__getstate__().items() if name != "predictor"
        }

    @property
    def reference_words(self) -> str:
        """What the rows are compared with, such as "the training population"."""
        return _REFERENCES[self.reference]

    @property
    def method_words(self) -> str:
        """How the gap is shared out, such as "exact Shapley values"."""
        return _METHODS.get(self.method, self.method)

    @property
    def imputed(self) -> BoolArray:
        """Which cells were gaps, for which the model took the median or commonest category."""
        return np.asarray(pd.isna(self.inputs))

    @property
    def found(self) -> BoolArray:
        """Which rows were explained."""
        return np.asarray(self.status == EXPLAINED)

    @property
    def residuals(self) -> FloatArray:
        """By how much each row's attributions miss ``outputs - base_values``."""
        return np.asarray(self.values.sum(axis=1) - (self.outputs - self.base_values))

    @property
    def importance(self) -> FloatArray:
        """Each feature's mean absolute attribution, over the rows that were explained."""
        if not self.found.any():
            return np.full(len(self.feature_names), np.nan)
        return np.asarray(np.abs(self.values[self.found]).mean(axis=0))

    @property
    def coded_inputs(self) -> FloatArray:
        """``inputs`` as floats: a category is its position in ``categories``, and a gap NaN."""
        return self._coded(self.inputs, self.feature_names)

    @property
    def description(self) -> str:
        """What is explained, in words, such as "probability of sick"."""
        noun = "decision value" if self.output == "decision" else self.output
        if self.output == "probability" and self.predictor:
            noun = self.predictor.readout.chance_name
        if self.toward is None:
            return noun
        classes = pd.unique(self.toward)
        name = (
            task_named(self.task).class_name(classes[0])
            if len(classes) == 1
            else "the predicted class"
        )
        return f"{noun} {'of' if self.output == 'probability' else 'toward'} {name}"

    def to_frame(self) -> pd.DataFrame:
        """Return the attributions, labelled by row and feature.

        With three or more classes, the heading of the columns says which class they point toward.
        """
        frame = self._frame(self.values, self.feature_names)
        if self.many_classes and self.toward is not None:
            classes = pd.unique(self.toward)
            name = classes[0] if len(classes) == 1 else "each row's class in .toward"
            frame.columns.name = f"toward {name}"
        return frame

    def inputs_frame(self) -> pd.DataFrame:
        """Return the explained rows in real units, labelled by row and feature."""
        return self._frame(self.inputs, self.feature_names)

    def to_shap(self) -> Any:
        """Return a ``shap.Explanation``, for that package's plots. Needs ``shap`` installed."""
        import shap

        return shap.Explanation(
            self.values.copy(),
            base_values=self.base_values.copy(),
            data=self.coded_inputs.copy(),
            display_data=self.inputs.copy() if self.categories else None,
            feature_names=[str(name) for name in self.feature_names],
        )

    def interaction_scores(self) -> pd.DataFrame:
        """Score each pair of features, to suggest which dependence plots to look at.

        A straight line in a feature's own value is taken out of its attribution. What is left is
        correlated with the other feature, and the two directions' absolute values are averaged.
        This is a pointer and no statistical test.
        """
        scores = pair_scores(self.coded_inputs[self.found], self.values[self.found])
        names = pd.Index(self.feature_names, tupleize_cols=False)
        return pd.DataFrame(scores, names, names)

    summary_plot = PlotMethod("summary_plot")
    """Draw a strip of points for each feature. See `plots.summary_plot`."""
    heatmap = PlotMethod("heatmap")
    """Draw every attribution as a coloured cell. See `plots.heatmap`."""
    interaction_plot = PlotMethod("interaction_plot")
    """Draw a feature's attribution against its value. See `plots.interaction_plot`."""
    waterfall = PlotMethod("waterfall")
    """Draw one row's steps from its reference to its output. See `plots.waterfall`."""

    def _heading(self) -> str:
        heading = (
            f"Attributions ({self.method_words}) of {self.model}'s {self.description}, against "
            f"{self.reference_words}: {self.found.sum():,} of {len(self.values):,} rows explained"
        )
        if self.found.any():
            heading += f", largest residual {np.abs(self.residuals[self.found]).max():.0e}"
        return f"{heading}. {self.note}" if self.note else heading

    def _summary(self) -> pd.DataFrame:
        names = pd.Index(self.feature_names, tupleize_cols=False)
        table = pd.DataFrame({"mean |attribution|": self.importance}, index=names)
        return table.iloc[np.argsort(-self.importance, kind="stable")]


def pair_scores(inputs: FloatArray, values: FloatArray) -> FloatArray:
    """See `IntegratedGradientsResult.interaction_scores`."""
    inputs, values = unit_columns(inputs), unit_columns(values)
    left = values - inputs * (inputs * values).sum(axis=0)
    # What a perfect line leaves is rounding error, which must not be scaled up.
    left[:, np.linalg.norm(left, axis=0) < 1e-9] = 0
    correlations = np.abs(unit_columns(left).T @ inputs)
    np.fill_diagonal(correlations, 0)
    return np.asarray((correlations + correlations.T) / 2)
