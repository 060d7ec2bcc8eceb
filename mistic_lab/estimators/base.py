"""What the estimators share."""

from collections.abc import Callable, Hashable, Iterable, Mapping
from dataclasses import asdict, dataclass, replace
from functools import partial
from html import escape
from itertools import chain
from os import PathLike
from pathlib import Path as FilePath
from typing import Any, ClassVar, Self, cast

import numpy as np
import pandas as pd
from sklearn import get_config
from sklearn.base import BaseEstimator, clone
from sklearn.exceptions import NotFittedError
from sklearn.feature_selection import SelectorMixin

from mistic_lab import explain as explanations
from mistic_lab.arrays import AnyArray, BoolArray, IntArray, between_blocks
from mistic_lab.calculators import export
from mistic_lab.calculators.formula import formula
from mistic_lab.checks import check_count
from mistic_lab.estimators.chance import chance_scores
from mistic_lab.estimators.dataset import read_dataset
from mistic_lab.estimators.plan import Plan
from mistic_lab.estimators.planning import make_plan
from mistic_lab.estimators.settings import packed_settings, settled_params, usable_params
from mistic_lab.events import ChanceScored, Event, RunStarted, StepCompleted, by_run
from mistic_lab.explain import BoundaryCounterfactualResult, IntegratedGradientsResult
from mistic_lab.interface import MisticModel
from mistic_lab.model import storage
from mistic_lab.model.adaptation import Adaptation
from mistic_lab.model.adapting import adapt
from mistic_lab.model.compact import compact
from mistic_lab.model.fitted import Fitted
from mistic_lab.model.significance import significance
from mistic_lab.model.trust import checked_outputs
from mistic_lab.runs import Channel, Run
from mistic_lab.selection import outcome
from mistic_lab.selection.outcome import Selection
from mistic_lab.selection.path import Path, best_path, find_step
from mistic_lab.selection.search import Search, open_search
from mistic_lab.selection.substitutes import substitutes
from mistic_lab.tables.frames import row_labels, same_kind
from mistic_lab.tables.notices import as_html, listing
from mistic_lab.tables.targets import require_same_order
from mistic_lab.tasks import Task
from mistic_lab.tasks.threshold import check_threshold, positive_position

Finish = Callable[[Search], Selection]


@dataclass(frozen=True, eq=False)
class Searched:
    """A plan, and the steps that its search finished."""

    plan: Plan
    paths: tuple[Path, ...]

    def path_to(self, size: int) -> Path:
        """Return the path that is best for panels of this size."""
        return best_path([path for path in self.paths if path.steps], size, self.plan.margin)

    def finishing(self, panel: IntArray) -> tuple[Path, Finish]:
        """Say how to finish on a panel: alike, however a user came to it."""
        best = self.path_to(self.plan.groups.size(panel))
        for path in (best, *self.paths):
            for step in path.steps:
                if np.array_equal(step.panels[0], panel):
                    return path, partial(outcome.adopt, path=path, step=step)
        return best, partial(outcome.impose, path=best, panel=panel)


@dataclass(frozen=True, eq=False)
class State:
    """A fitted model, with its search and that search's choice. A loaded model has neither."""

    fitted: Fitted
    search: tuple[Searched, Selection] | None = None


class MisticEstimator(MisticModel, SelectorMixin, BaseEstimator):  # type: ignore[misc]
    """The methods and attributes that every estimator has."""

    task: ClassVar[Task]
    # Groups that reach a pipeline or a search are wanted here: without them, scores mislead.
    __metadata_request__fit: ClassVar[dict[str, bool]] = {
        "groups": True,
        "batches": True,
        "sample_weight": True,
    }

    _state: State | None = None
    # The latest finished search, and a later one that was stopped: either's steps can be adopted.
    _finished: Searched | None = None
    _unfinished: Searched | None = None

    def fit(
        self,
        X: Any,
        y: Any = None,
        groups: Any = None,
        *,
        batches: Any = None,
        sample_weight: Any = None,
    ) -> Self:
        """Choose a panel of features, and train the final model on it.

        Parameters
        ----------
        X : DataFrame or array-like of shape (rows, columns)
            In real units. Text, categories, booleans and missing values are read as they are.
        y : array-like of shape (rows,)
            Labels of any type, or the quantity to predict. Optional for novelty detection. For
            survival, two columns: the time and the event.
        groups : array-like of shape (rows,), str or False, optional
            The patient or site of each row, or the column of ``X`` that holds it. No
            split parts a group, or the copies of a row. By default a repeated identifier is the
            groups. False says that all rows are independent.
        batches : array-like of shape (rows,) or str, optional
            The plate, site or study of each row, or the column that holds it. Rows are compared
            within a batch, so that a batch effect earns nothing.
        sample_weight : array-like of shape (rows,) or str, optional
            Sampling weights, for a cohort that was sampled unevenly, or the column that holds
            them. Only their ratios matter, and a row of weight 0 has no say.
        """
        params = usable_params(self)
        with self.running(None) as run:
            with between_blocks(run.check):
                data = read_dataset(self.task, params, X, y, groups, batches, sample_weight)
                plan = make_plan(params, data)
            self._aims(plan)
            run.emit(RunStarted(kind=plan.recipe.search))
            paths: list[Path] = []
            try:
                selection = plan.select(run, paths)
                searched = Searched(plan, tuple(paths))
                self._state = self._state_of(searched, selection, run)
            except BaseException:
                self._unfinished = Searched(plan, tuple(paths))
                raise
            self._finished, self._unfinished = searched, None
        return self

    def as_estimator(self) -> Self:
        return self

    def set_num_features(self, num_features: int) -> Self:
        """Retrain on the best panel found of ``num_features`` features, without a new search.

        Feature groups stay whole, so the panel may be smaller.
        """
        searched = self._searched("Resizing the panel")[0]
        most = searched.plan.recipe.features
        path = searched.path_to(check_count("num_features", num_features, 1, most))
        resize = partial(
            outcome.resize, rankings=path.rankings, path=path, num_features=num_features
        )
        return self._retrain(searched, path, resize, edited="size")

    def set_panel(self, features: Iterable[Hashable]) -> Self:
        """Retrain on exactly these features, which must include ``keep`` and whole groups."""
        searched = self._searched("Setting the panel")[0]
        return self._retrain(searched, *searched.finishing(searched.plan.panel_of(features)))

    def swap(self, feature: Hashable, substitute: Hashable) -> Self:
        """Retrain with one feature, or named feature group, exchanged for another."""
        plan, panel = self._searched("Swapping a feature")[0].plan, self.selected_features_
        leaving, joining = plan.features_of(feature), plan.features_of(substitute)
        if leaving[0] not in panel:
            raise ValueError(f"feature {feature!r} is not in the panel: {listing(panel)}.")
        if joining[0] in panel:
            raise ValueError(f"substitute {substitute!r} is in the panel already.")
        return self.set_panel([*(name for name in panel if name not in leaving), *joining])

    def substitutes(self, count: int = 5) -> pd.DataFrame:
        """List what could replace each feature of the panel, other than those in ``keep``.

        Parameters
        ----------
        count : int
            The most substitutes to try for a feature: those that correlate with it most, and by
            0.3 or more.

        Returns
        -------
        DataFrame
            ``feature``, ``substitute``, their ``correlation`` as the model sees them, and the
            ``score_change`` out of fold if they are swapped; best first within each feature.
        """
        searched, selection = self._searched("Finding substitutes")
        with open_search(selection.study, Run()) as search:
            table = substitutes(search, selection, check_count("count", count, 1))
        names = {side: list(map(searched.plan.name_of, table[side])) for side in table.columns[:2]}
        return table.assign(**names)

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
            less. A feature that was not tested has no p-value, and its ``note`` says why.
        """
        if (table := significance(self.fitted_)) is None:
            raise ValueError(
                "This model has no p-values. A novelty detector has no target to test against, "
                "and a file of an earlier version holds none: fit such a model again."
            )
        return table

    def chance_scores(self, shuffles: int = 19) -> pd.DataFrame:
        """Repeat the search on shuffled targets. The trace then shows their scores as a band.

        Returns
        -------
        DataFrame
            By the panel's size: the ``low`` and ``high`` of the selection score. A score above
            the highest of 19 shuffles comes by chance at most one time in twenty.
        """
        searched = self._searched("Shuffling the target")[0]
        if not searched.plan.data.target.labelled:
            raise ValueError("This detector has no known outliers, so there is nothing to shuffle.")
        check_count("shuffles", shuffles, 1)
        with self.running("chance") as run:
            band = chance_scores(searched.plan, shuffles, run)
            event = ChanceScored(
                search_id=searched.paths[0].run_id,
                sizes=tuple(band.index.tolist()),
                low=tuple(band["low"].tolist()),
                high=tuple(band["high"].tolist()),
            )
            run.emit(event)
        return band

    def adopt(self, step: StepCompleted) -> Self:
        """Retrain on the panel of one step of the latest search, be it finished or stopped."""
        own = self._state.search[0] if self._state and self._state.search else None
        known = [each for each in (self._unfinished, self._finished, own) if each]
        if not known:
            self._searched("Adopting a step")
        owners = {path: each for each in known for path in each.paths}
        path, chosen = find_step(step, owners)
        return self._retrain(owners[path], *owners[path].finishing(chosen.panels[0]))

    def _retrain(
        self, searched: Searched, path: Path, finish: Finish, edited: str = "panel"
    ) -> Self:
        with self.running("resize") as run, open_search(path.study, run) as search:
            selection = finish(search)
            self._state = self._state_of(searched, selection, run, edited)
        return self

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

    def formula(self) -> str:
        """Write out a model with ``kernel="linear"`` in the table's own units, to be printed.

        Comments after the equation give the threshold, each range, and what a blank counts as.
        """
        return formula(self.fitted_)

    def export(self, path: str | PathLike[str], *, include_rows: bool = False) -> FilePath:
        """Write exactly this model as a calculator that needs no Python, and return its path.

        Parameters
        ----------
        path : str or path
            Its suffix says what to write: ".html" for an offline page, ".xlsx" for a workbook of
            live formulas, or ".R" for the function ``predict_panel(data)`` in base R.
        include_rows : bool
            Whether the file may hold training rows. If not, a model that rests on them is
            refused: export its `compact` copy.
        """
        return export(self.fitted_, path, include_rows)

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

    def _state_of(
        self, searched: Searched, selection: Selection, run: Run, edited: str = ""
    ) -> State:
        fitted = searched.plan.present(selection, run)
        positive, rule = self._aims(searched.plan)
        fitted = replace(fitted, predictor=replace(fitted.predictor, positive=positive))
        columns = searched.plan.data.design_columns
        recipe = replace(fitted.summary.recipe, edited=edited, design_columns=columns)
        fitted = replace(fitted, summary=replace(fitted.summary, recipe=recipe))
        return State(fitted.with_threshold(rule), (searched, selection))

    def _aims(self, plan: Plan) -> tuple[int | None, Any]:
        """Check the positive class and the threshold, which only a classifier has."""
        classes = plan.data.target.classes
        positive = positive_position(self.task, classes, getattr(self, "positive", None))
        return positive, check_threshold(getattr(self, "threshold", None), classes, positive)

    def _searched(self, action: str) -> tuple[Searched, Selection]:
        self.fitted_.refuse_if_adapted(action)
        if self.fitted_.training is None or not (self._state and self._state.search):
            raise ValueError(
                f"{action} needs the training table, which a saved or compact model does not hold. "
                "Fit the model again."
            )
        return self._state.search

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

    def __sklearn_clone__(self) -> Any:
        settled_params(self)
        return super().__sklearn_clone__()

    def __sklearn_is_fitted__(self) -> bool:
        return self._state is not None

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.sparse = True
        return tags


def _is_assessment(start: Event) -> bool:
    return isinstance(start, RunStarted) and start.kind == "assess"
