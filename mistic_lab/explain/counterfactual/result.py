"""The result of a counterfactual search."""

from collections.abc import Hashable
from dataclasses import KW_ONLY, dataclass

import numpy as np
import pandas as pd

from mistic_lab.arrays import AnyArray, BoolArray, FloatArray, IntArray
from mistic_lab.explain.records import Record, per_row, require_shape
from mistic_lab.plot_method import PlotMethod

FOUND, ALREADY, NOT_FOUND = "found", "already there", "not found"


def statuses(found: BoolArray, moved: BoolArray) -> AnyArray:
    return np.array([NOT_FOUND, ALREADY, FOUND], dtype=object)[found * (1 + moved)]


@dataclass(frozen=True, eq=False, repr=False)
class BoundaryCounterfactualResult(Record):
    """For each model and row, the nearest point at which the prediction changes.

    A failed search leaves its row as it was, with NaN in `deltas` and `distances`.

    Attributes
    ----------
    values : ndarray of shape (models, rows, features)
        The points, in real units. The dtype is object if a feature is categorical.
    inputs : ndarray of shape (rows, features)
        The observed rows, likewise.
    feature_names : tuple
    model_indices : tuple of int
        The ensemble members along the first axis. Empty for a final model, which has one entry.
    decision_values : ndarray of shape (models, rows)
        The output at each point. With three or more classes, the lead of the class in question
        over its best rival.
    optimization_success : ndarray of bool, shape (models, rows)
        Whether the model, evaluated at the point, confirmed it.
    target : ndarray or None
        Your own labels for the rows, kept for plots.
    status : ndarray of str, shape (models, rows)
        "found", "not found", or "already there" for a row that needed no change.
    reasons : ndarray of str, shape (rows,), or None
        Why an estimator found no answer; "" where it found one.
    positions, alternatives : ndarray of int, shape (rows,)
        Each answer's row in the table that was passed, and its rank among that row's answers,
        from 0. With several answers to a row, "rows" above counts answers.
    predictions, new_predictions : ndarray of shape (models, rows), or None
        What the model predicts for the observed rows, and for the points.
    horizon, risks, new_risks : float, ndarray of shape (rows,), or None
        For survival, the time that risks refer to, and the risks of the rows and of the points.
    scaled_deltas : ndarray of shape (models, rows, features)
        `deltas` on the scale that the kernel sees, where features can be compared.
    row_labels, model, categories
        The rows' index, the model in words, and each categorical feature's categories.
    """

    values: AnyArray
    inputs: AnyArray
    feature_names: tuple[Hashable, ...]
    model_indices: tuple[int, ...]
    decision_values: FloatArray
    optimization_success: BoolArray
    target: AnyArray | None = None
    _: KW_ONLY
    status: AnyArray = None  # type: ignore[assignment]
    reasons: AnyArray | None = None
    positions: IntArray = None  # type: ignore[assignment]
    alternatives: IntArray = None  # type: ignore[assignment]
    predictions: AnyArray | None = None
    new_predictions: AnyArray | None = None
    horizon: float | None = None
    risks: FloatArray | None = None
    new_risks: FloatArray | None = None
    scaled_deltas: FloatArray = None  # type: ignore[assignment]
    _table: pd.DataFrame | None = None

    def __post_init__(self) -> None:
        models, rows = max(1, len(self.model_indices)), len(self.inputs)
        success = np.asarray(self.optimization_success, dtype=bool)
        require_shape("inputs", self.inputs, (rows, len(self.feature_names)))
        require_shape("values", self.values, (models, *np.shape(self.inputs)))
        require_shape("decision_values", self.decision_values, (models, rows))
        require_shape("optimization_success", success, (models, rows))
        self._freeze(
            rows,
            values=np.asarray(self.values),
            inputs=np.asarray(self.inputs),
            feature_names=tuple(self.feature_names),
            model_indices=tuple(self.model_indices),
            decision_values=np.asarray(self.decision_values),
            optimization_success=success,
            target=per_row("target", self.target, rows),
            status=np.where(success, FOUND, NOT_FOUND) if self.status is None else self.status,
        )
        if self.positions is None:
            self._store(positions=np.arange(rows), alternatives=np.zeros(rows, dtype=np.intp))
        if self.scaled_deltas is None:
            self._store(scaled_deltas=self.deltas)

    @property
    def found(self) -> BoolArray:
        """For each row, whether every model's search succeeded."""
        return np.asarray(self.optimization_success.all(axis=0))

    @property
    def deltas(self) -> FloatArray:
        """Each point minus its observed row. A category counts 1 if it changed, and else 0."""
        after = self._coded(self.values, self.feature_names)
        before = self._coded(self.inputs, self.feature_names)
        deltas = np.where(np.isnan(after) & np.isnan(before), 0.0, after - before)
        categorical = [name in self.categories for name in self.feature_names]
        deltas[..., categorical] = deltas[..., categorical] != 0
        deltas[~self.optimization_success] = np.nan
        return deltas

    @property
    def distances(self) -> FloatArray:
        """The Euclidean length of each move on the kernel's scale, with shape (models, rows)."""
        return np.asarray(np.linalg.norm(self.scaled_deltas, axis=-1))

    def over_models(self, array: AnyArray, model_index: int | None = None) -> AnyArray:
        """Reduce an array like ``values`` to one member, or to the mean of those that succeeded."""
        if model_index is not None:
            if model_index not in self.model_indices:
                held = list(self.model_indices) or "only a final model"
                raise KeyError(f"This result has no model {model_index!r}; it holds {held}.")
            return np.asarray(array[self.model_indices.index(model_index)])
        if len(array) == 1:
            return np.asarray(array[0])
        counted = self.optimization_success | ~self.optimization_success.any(axis=0)
        counted = counted.reshape(counted.shape + (1,) * (array.ndim - 2))
        # Averaging offsets from one member keeps a value on which all agree exact.
        first = np.take_along_axis(array, counted.argmax(axis=0)[None], axis=0)[0]
        return np.asarray(first + np.mean(array - first, axis=0, where=counted))

    def to_frame(self, model_index: int | None = None) -> pd.DataFrame:
        """Return the points of one member, or the members' mean, laid out like the input."""
        points = self.over_models(self.values, model_index)
        if self._table is not None:
            return self._table.copy()
        return self._frame(points, self.feature_names)

    def changes(self, model_index: int | None = None) -> pd.DataFrame:
        """List each changed cell: its row, its feature, and its value before and after.

        With three or more classes, the row's ``prediction`` and what it ``becomes`` follow.
        """
        rows, columns = np.nonzero(np.nan_to_num(self.over_models(self.deltas, model_index)))
        cells = {
            "feature": [self.feature_names[column] for column in columns],
            "observed": self.inputs[rows, columns],
            "counterfactual": self.over_models(self.values, model_index)[rows, columns],
        }
        if self.many_classes and self.predictions is not None and self.new_predictions is not None:
            cells["prediction"] = self.predictions[0, rows]
            cells["becomes"] = self.new_predictions[0, rows]
        if self.alternatives.any():
            cells = {"alternative": self.alternatives[rows], **cells}
        return pd.DataFrame(cells, index=self.row_labels[rows])

    summary_plot = PlotMethod("counterfactual_summary_plot")
    """Draw how far each feature moves on average. See `plots.counterfactual_summary_plot`."""
    sample_plot = PlotMethod("counterfactual_sample_plot")
    """Draw one row beside its counterfactual. See `plots.counterfactual_sample_plot`."""

    def _heading(self) -> str:
        found = self.found[self.alternatives == 0]
        return f"Counterfactuals of {self.model}: found for {found.sum():,} of {len(found):,} rows"

    def _summary(self) -> pd.DataFrame:
        worst = self.optimization_success.argmin(axis=0)
        columns = {"status": self.status[worst, np.arange(len(worst))]}
        if len(self.values) == 1 and self.predictions is not None:
            columns["prediction"] = self.predictions[0]
        if len(self.values) == 1 and self.new_predictions is not None:
            columns["becomes"] = self.new_predictions[0]
        if self.risks is not None and self.new_risks is not None:
            del columns["prediction"], columns["becomes"]
            columns |= {f"risk by {self.horizon:g}": self.risks, "becomes": self.new_risks}
        columns["distance"] = self.over_models(self.distances)
        moves = np.nan_to_num(self.over_models(self.scaled_deltas))
        columns["changes"] = np.count_nonzero(moves, axis=1)
        names = np.array([*map(str, self.feature_names), ""], dtype=object)
        columns["largest"] = names[np.where(moves.any(axis=1), np.abs(moves).argmax(axis=1), -1)]
        if self.reasons is not None and self.reasons.any():
            columns["reason"] = self.reasons
        if self.alternatives.any():
            columns = {"alternative": self.alternatives, **columns}
        return pd.DataFrame(columns, index=self.row_labels)
