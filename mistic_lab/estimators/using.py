"""Using a fitted estimator: whatever needs no search, and so works for a loaded model too."""

from collections.abc import Hashable, Mapping
from dataclasses import asdict
from html import escape
from itertools import chain
from os import PathLike
from pathlib import Path as FilePath
from typing import Any, Self, cast

import numpy as np
import pandas as pd
from sklearn import get_config
from sklearn.base import BaseEstimator, clone
from sklearn.exceptions import NotFittedError
from sklearn.feature_selection import SelectorMixin

from mistic_lab import explain as explanations
from mistic_lab.arrays import AnyArray, BoolArray
from mistic_lab.calculators import export
from mistic_lab.calculators.formula import formula
from mistic_lab.estimators.settings import packed_settings, settled_params
from mistic_lab.estimators.state import State
from mistic_lab.events import Event, RunStarted, by_run
from mistic_lab.explain import BoundaryCounterfactualResult, IntegratedGradientsResult
from mistic_lab.interface import MisticModel
from mistic_lab.model import storage
from mistic_lab.model.adaptation import Adaptation
from mistic_lab.model.adapting import adapt
from mistic_lab.model.compact import compact
from mistic_lab.model.fitted import Fitted
from mistic_lab.model.significance import significance
from mistic_lab.model.trust import checked_outputs
from mistic_lab.runs import Channel
from mistic_lab.tables.containers import row_labels, same_kind
from mistic_lab.tables.targets import require_same_order
from mistic_lab.wording import as_html


class FittedEstimator(MisticModel, SelectorMixin, BaseEstimator):  # type: ignore[misc]
    """What every estimator offers once it is fitted or loaded."""

    _state: State | None = None

    def significance(self) -> pd.DataFrame:
        """Test whether each feature of the panel adds more than chance would.

        Each is tested beyond the forced features and those before it, against the best of all
        columns under shuffled targets. The shuffles respect groups, batches and weights. A small
        p-value shows that a feature adds signal, not that it is the cause: a correlated column
        may be.

        Returns
        -------
        DataFrame
            By feature, best first: ``p_value``, and ``beyond_chance``, whether that is 0.05 or
            less. A feature that was not tested has not failed: it has no p-value, and its
            ``note`` says why.
        """
        if (table := significance(self.fitted_)) is None:
            raise ValueError(
                "This model has no p-values. A novelty detector has no target to test against, "
                "and a file of an earlier version holds none: fit such a model again."
            )
        return table

    def predict(self, X: Any) -> AnyArray:
        """Predict each row. Columns are matched by name, and only the panel's are needed."""
        return self.predictor_.labels(checked_outputs(self.predictor_, X))

    def transform(self, X: Any) -> Any:
        """Return the panel's columns of ``X`` as they are, in the training table's order."""
        space = self.predictor_.space
        # Left to scikit-learn, other tables would reach pandas by way of a bare array.
        output = getattr(self, "_sklearn_output_config", {}).get("transform")
        pandas = (output or get_config()["transform_output"]) == "pandas"
        return same_kind(X, space.select(X), space.names, pandas)

    def explain(
        self,
        X: Any,
        reference: Any = None,
        method: Any = None,
        output: str = "decision",
        *,
        toward: Hashable = None,
        target: Any = None,
    ) -> IntegratedGradientsResult:
        """Share out each row's output among the panel's features.

        Parameters
        ----------
        X : DataFrame or array-like
        reference : {"population", "median", "boundary"}, row or table, optional
            What each row is compared with: by default the training population, or the median where
            that cannot be exact. With a ``method`` the default is the nearest point on the
            boundary, or the median for regression. Shapley values also take background rows.
        method : {"shapley", "integrated_gradients"} or explainer plugin, optional
            By default Shapley values against the population, and otherwise integrated gradients.
        output : {"decision", "probability"}
        toward : label, optional
            The class that positive attributions point to: by default ``positive_``, or else
            ``classes_[1]``; with more than two classes, each row's predicted one.
        target : array-like, optional
            The true labels or values, for plots to show.
        """
        for name, values in {"target": target, "toward": toward}.items():
            require_same_order(name, values, row_labels(X))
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
        *,
        plausible: bool = True,
        alternatives: int = 1,
    ) -> BoundaryCounterfactualResult:
        """Find, for each row, the fewest and smallest changes that alter its prediction.

        Parameters
        ----------
        X : DataFrame or array-like
        immutable : list of column names
            Features that must not change.
        bounds : mapping, optional
            ``(low, high)`` by column name, in place of the training range; or "increase",
            "decrease", or a list of categories.
        max_changes : int, optional
            The most features that may change in one row.
        target : label, probability or number, optional
            What to reach; for survival, a risk by the horizon. By default, just the other side of
            the boundary or threshold.
        plausible : bool
            Whether an answer must lie among the training rows, correlations included.
        alternatives : int
            The most answers for one row. They change different features.
        """
        require_same_order("target", target, row_labels(X))
        return explanations.counterfactuals(
            self.predictor_,
            X,
            immutable,
            bounds,
            max_changes,
            target,
            plausible=plausible,
            alternatives=alternatives,
        )

    def save(self, path: str | PathLike[str]) -> None:
        """Write the fitted model to one file, which `mistic_lab.load` reads."""
        storage.write(path, self.fitted_, packed_settings(settled_params(self)), self.history_)

    def compact(self, tolerance: float = 0.03) -> Self:
        """Return a close copy of this model that holds no training row, so it can be published.

        It rests on as few centres as meet ``tolerance``, or else, with a warning, on the set that
        came closest. No row or subject makes up more than a fifth of a centre. See ``deviation_``
        for how close it is.

        Parameters
        ----------
        tolerance : float
            The largest change wanted in a probability. For regression and novelty detection, it
            is a share of the outputs' standard deviation.
        """
        fitted, other = compact(self.fitted_, tolerance), clone(self)
        other._state, other._events = State(fitted), Channel(self.history_)
        return cast(Self, other)

    def adapt(
        self,
        X: Any = None,
        y: Any = None,
        *,
        paired: Any = None,
        features: Any = None,
        prevalence: Any = None,
        groups: Any = None,
        sample_weight: Any = None,
    ) -> Self:
        """Return a new model with the same panel, for another site or assay.

        Parameters
        ----------
        X : DataFrame or array-like, optional
            At least 20 rows from there. Each numeric feature moves to their units and level.
            Without ``y`` or ``paired``, that assumes a mix of patients like the training rows'.
        y : array-like, optional
            Their outcomes, to allow for the case mix, recalibrate, and apply the threshold's rule
            again. These rows then count as training rows.
        paired : DataFrame or array-like, optional
            The same samples as first measured, in the same order. They bridge each feature.
        features : list of column names, optional
            The columns that were measured anew. No others move.
        prevalence : float or mapping, optional
            The share of the positive class, or of each class, that probabilities should assume.
        groups, sample_weight : optional
            As for ``fit``.

        Notes
        -----
        See ``adaptations_`` for what was done, and for how well paired samples agree.
        """
        fitted = adapt(
            self.fitted_,
            X,
            y,
            paired=paired,
            features=features,
            prevalence=prevalence,
            groups=groups,
            sample_weight=sample_weight,
            read_truth=self.read_truth,
        )
        # An assessment of this model says nothing of the new one.
        runs = [run for run in by_run(self.history_).values() if not _is_assessment(run[0])]
        other = clone(self)
        other._state, other._events = State(fitted), Channel(list(chain.from_iterable(runs)))
        return cast(Self, other)

    @property
    def adaptations_(self) -> list[Adaptation]:
        """What each call of `adapt` did, oldest first. Each has a description and a ``table``."""
        return list(self.fitted_.summary.adaptations)

    def formula(self, *, include_rows: bool = False) -> str:
        """Write out a model with ``kernel="linear"`` in the table's own units, to be printed.

        Comments after the equation give the threshold, each range, and what a blank counts as.
        As in `export`, a formula that would give away a few rows' values needs ``include_rows``.
        """
        return formula(self.fitted_, include_rows)

    def export(
        self, path: str | PathLike[str], *, title: str | None = None, include_rows: bool = False
    ) -> FilePath:
        """Write exactly this model as a calculator that needs no Python, and return its path.

        Parameters
        ----------
        path : str or path
            Its suffix says what to write: ".html" for an offline page, ".xlsx" for a workbook of
            live formulas, or ".R" for the function ``predict_panel(data)`` in base R.
        title : str, optional
            What the result is called, such as "Risk of death within five years". The model knows
            neither what your outcome is nor its unit.
        include_rows : bool
            Whether the file may hold training rows. If not, a model that rests on them is
            refused: export its `compact` copy.
        """
        return export(self.fitted_, path, include_rows, title)

    @property
    def deviation_(self) -> float | None:
        """How far a compact model strays from its original, at most; None for any other.

        That is in probability, or else in the output's units, on the training rows and on made-up
        rows like them.
        """
        return self.fitted_.summary.deviation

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

    def _get_support_mask(self) -> BoolArray:
        space = self.predictor_.space
        return np.isin(np.arange(space.table_width), space.positions)

    def __repr__(self, N_CHAR_MAX: int = 700) -> str:
        notes = self.adaptations_ if self._state else []
        return "\n# Adapted: ".join([super().__repr__(N_CHAR_MAX), *map(str, notes)])

    def _repr_mimebundle_(self, **options: Any) -> dict[str, str]:
        bundle: dict[str, str] = super()._repr_mimebundle_(**options)
        if self._state and "text/html" in bundle:
            for each in self.adaptations_:
                bundle["text/html"] += as_html(f"<p><b>Adapted.</b> {escape(each.description)}</p>")
        return bundle

    def __sklearn_is_fitted__(self) -> bool:
        return self._state is not None


def _is_assessment(start: Event) -> bool:
    return isinstance(start, RunStarted) and start.kind == "assess"
