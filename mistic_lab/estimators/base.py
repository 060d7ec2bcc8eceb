"""What the three estimators share."""

from collections.abc import Hashable, Mapping
from dataclasses import asdict, dataclass
from os import PathLike
from typing import Any, ClassVar, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator
from sklearn.exceptions import NotFittedError
from sklearn.feature_selection import SelectorMixin

from mistic_lab import explain as explanations
from mistic_lab.arrays import AnyArray, BoolArray, FloatArray, blocks
from mistic_lab.doors import Door
from mistic_lab.estimators.dataset import read_dataset
from mistic_lab.estimators.plan import Plan, make_plan
from mistic_lab.estimators.settings import packed_settings, settled_params, usable_params
from mistic_lab.events import StepCompleted
from mistic_lab.explain import BoundaryCounterfactualResult, IntegratedGradientsResult
from mistic_lab.model import storage
from mistic_lab.model.fitted import Fitted
from mistic_lab.selection import outcome
from mistic_lab.selection.annealing.ranked_moves import refine
from mistic_lab.selection.following import Follower
from mistic_lab.selection.outcome import Selection
from mistic_lab.selection.path import Path, find_step
from mistic_lab.selection.search import open_search
from mistic_lab.tables.notices import listing
from mistic_lab.tables.targets import require_same_order
from mistic_lab.tasks import Task

_CELLS_AT_ONCE = 1 << 20


@dataclass(frozen=True, eq=False)
class State:
    """A fitted model, with the search that found it. A loaded model has no ``search``."""

    fitted: Fitted
    search: tuple[Plan, Selection] | None = None

    @classmethod
    def of(cls, plan: Plan, selection: Selection) -> Self:
        return cls(plan.present(selection), (plan, selection))


class MisticEstimator(Door, SelectorMixin, BaseEstimator):  # type: ignore[misc]
    """The methods and attributes of `MisticClassifier`, `MisticRegressor` and the detector."""

    task: ClassVar[Task]
    # Groups that reach a pipeline or a search are wanted here: without them, scores mislead.
    __metadata_request__fit: ClassVar[dict[str, bool]] = {"groups": True}

    _state: State | None = None
    _interrupted: tuple[Plan, Path] | None = None

    def fit(self, X: Any, y: Any = None, groups: Any = None) -> Self:
        """Choose a panel of features, and train the final model on it.

        Parameters
        ----------
        X : DataFrame or array-like of shape (rows, columns)
            In real units. Text, categories, booleans and missing values are read as they are.
        y : array-like of shape (rows,)
            Labels of any type, or the quantity to predict. Optional for novelty detection.
        groups : array-like of shape (rows,) or str, optional
            The patient, site or batch of each row, or the column of ``X`` that holds it. No
            split parts a group.
        """
        params = usable_params(self)
        plan = make_plan(params, read_dataset(self.task, params, X, y, groups))
        with (
            self.running(plan.recipe.search) as run,
            open_search(plan.study, run, plan.options) as search,
        ):
            follower = Follower(search, plan.strategy)
            try:
                path = follower.follow()
                selection = outcome.adopt(search, path, path.choose(plan.size_rule))
                if plan.refinement is not None:
                    selection = refine(search, selection, plan.refinement)
            except BaseException:
                self._interrupted = plan, follower.path()
                raise
            self._state, self._interrupted = State.of(plan, selection), None
        return self

    def set_num_features(self, num_features: int) -> Self:
        """Retrain on the best ``num_features`` features, in whole groups, without a new search."""
        plan, before = self._searched("Resizing the panel")
        with self.running("resize") as run, open_search(plan.study, run) as search:
            selection = outcome.resize(search, before.rankings, before.path, num_features)
            self._state = State.of(plan, selection)
        return self

    def adopt(self, step: StepCompleted) -> Self:
        """Retrain on the panel of one step of the latest search, be it finished or stopped."""
        known = [self._interrupted] if self._interrupted else []
        if not known or (self._state and self._state.search):
            plan, selection = self._searched("Adopting a step")
            known += [(plan, selection.path)] if selection.path else []
        path, chosen = find_step(step, [path for _, path in known])
        plan = next(plan for plan, own in known if own is path)
        with self.running("resize") as run, open_search(plan.study, run) as search:
            self._state = State.of(plan, outcome.adopt(search, path, chosen))
        return self

    def predict(self, X: Any) -> AnyArray:
        """Predict each row. Columns are matched by name, and only the panel's are needed."""
        return self.predictor_.labels(self._outputs(X))

    def transform(self, X: Any) -> Any:
        """Return the panel's columns of ``X`` as they are, in the training table's order."""
        space = self.predictor_.space
        panel = space.select(X)
        if isinstance(X, pd.DataFrame):
            return panel.set_axis(pd.Index(space.names, tupleize_cols=False), axis=1)
        return panel.to_numpy(copy=True)

    def explain(
        self,
        X: Any,
        reference: Any = None,
        method: Any = "integrated_gradients",
        output: str = "decision",
        *,
        toward: Hashable = None,
        target: Any = None,
    ) -> IntegratedGradientsResult:
        """Share out each row's output among the panel's features.

        Parameters
        ----------
        X : DataFrame or array-like
        reference : {"boundary", "median"}, row or table, optional
            What each row is compared with: by default the nearest point on the boundary, or the
            training median for regression. Shapley values also take a table of background rows.
        method : {"integrated_gradients", "shapley"} or explainer plugin
        output : {"decision", "probability"}
        toward : label, optional
            The class that positive attributions point to: by default ``classes_[1]``, or each
            row's predicted class where there are more than two.
        target : array-like, optional
            The true labels or values, for plots to show.
        """
        for name, values in {"target": target, "toward": toward}.items():
            require_same_order(name, values, _row_labels(X))
        return explanations.explain(
            self.predictor_, X, reference, method, output, target=target, toward=toward
        )

    def counterfactuals(
        self,
        X: Any,
        immutable: Any = (),
        bounds: Mapping[Hashable, Any] | None = None,
        max_changes: int | None = None,
        target: Any = None,
    ) -> BoundaryCounterfactualResult:
        """Find, for each row, the nearest feasible row with another prediction.

        Parameters
        ----------
        X : DataFrame or array-like
        immutable : list of column names
            Features that must not change.
        bounds : mapping, optional
            ``(low, high)`` by column name, in place of the training range.
        max_changes : int, optional
            The most features that may change in one row.
        target : label, probability or number, optional
            What to reach. By default, just the other side of the boundary.
        """
        require_same_order("target", target, _row_labels(X))
        return explanations.counterfactuals(
            self.predictor_, X, immutable, bounds, max_changes, target
        )

    def save(self, path: str | PathLike[str]) -> None:
        """Write the fitted model to one file, which `mistic_lab.load` reads."""
        storage.write(path, self.fitted_, packed_settings(settled_params(self)), self.history_)

    @property
    def selected_features_(self) -> list[Hashable]:
        """The panel's column names, best first."""
        return list(self.fitted_.summary.panel)

    @property
    def best_params_(self) -> dict[str, Any]:
        """The final model's point of the grid."""
        return dict(self.fitted_.summary.parameters)

    @property
    def selection_score_(self) -> float:
        """The score that chose the panel. It is optimistic; `assess` gives an honest one."""
        return self.fitted_.summary.score

    @property
    def ignored_features_(self) -> dict[Hashable, str]:
        """The columns that could not be features, each with the reason."""
        return dict(self.fitted_.summary.ignored)

    @property
    def recipe_(self) -> dict[str, Any]:
        """The settings of the last fit, with every "auto" resolved."""
        recipe = asdict(self.fitted_.summary.recipe)
        return {**recipe.pop("machine"), **recipe}

    @property
    def n_features_in_(self) -> int:
        """How many columns the training table had."""
        return self.predictor_.space.table_width

    @property
    def feature_names_in_(self) -> AnyArray:
        """The training table's column names, if they were all text."""
        space = self.predictor_.space
        if not (space.named and all(isinstance(name, str) for name in space.table_names)):
            raise AttributeError("The training table's columns had no names in text.")
        return np.array(space.table_names, dtype=object)

    @property
    def fitted_(self) -> Fitted:
        """The whole fitted state, as one value."""
        if (state := self._state) is None:
            raise NotFittedError(f"This {type(self).__name__} is not fitted yet; call fit first.")
        return state.fitted

    def _searched(self, action: str) -> tuple[Plan, Selection]:
        if self.fitted_.training is None or not (self._state and self._state.search):
            raise ValueError(
                f"{action} needs the training table, which a saved model does not hold. "
                "Fit the model again."
            )
        return self._state.search

    def _outputs(self, X: Any) -> FloatArray:
        predictor = self.predictor_
        space, table = predictor.space, predictor.space.read(X)
        parts = blocks(len(table), len(space.owner), _CELLS_AT_ONCE)
        with np.errstate(over="ignore", invalid="ignore"):
            outputs = np.vstack([predictor.decision(space.encode(table.iloc[k])) for k in parts])
        if (faulty := np.any(~np.isfinite(outputs), axis=1)).any():
            raise ValueError(
                f"The kernel overflows in row(s) {listing(table.index[faulty])}: the values are "
                "too far from the training rows. Check their units."
            )
        return outputs

    def _get_support_mask(self) -> BoolArray:
        space = self.predictor_.space
        return np.isin(np.arange(space.table_width), space.positions)

    def __sklearn_clone__(self) -> Any:
        settled_params(self)
        return super().__sklearn_clone__()

    def __sklearn_is_fitted__(self) -> bool:
        return self._state is not None

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags


def _row_labels(X: Any) -> pd.Index | None:
    return X.index if isinstance(X, pd.DataFrame) else None
