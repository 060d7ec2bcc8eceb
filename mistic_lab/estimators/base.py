"""Fitting an estimator, and going back to its search for another panel."""

from collections.abc import Hashable, Iterable
from dataclasses import replace
from functools import partial
from typing import Any, ClassVar, Self

import pandas as pd

from mistic_lab.arrays import between_blocks
from mistic_lab.checks import check_count
from mistic_lab.estimators.chance import chance_scores
from mistic_lab.estimators.dataset import read_dataset
from mistic_lab.estimators.final_model import final_model
from mistic_lab.estimators.plan import Plan
from mistic_lab.estimators.planning import make_plan
from mistic_lab.estimators.settings import settled_params, usable_params
from mistic_lab.estimators.state import Finish, Searched, State
from mistic_lab.estimators.using import FittedEstimator
from mistic_lab.events import ChanceScored, RunStarted, StepCompleted
from mistic_lab.runs import Run
from mistic_lab.selection import outcome
from mistic_lab.selection.outcome import Selection
from mistic_lab.selection.path import Path, find_step
from mistic_lab.selection.search import open_search
from mistic_lab.selection.substitutes import substitutes
from mistic_lab.tasks import Task
from mistic_lab.tasks.threshold import check_threshold, positive_position
from mistic_lab.wording import listing


class MisticEstimator(FittedEstimator):
    """How every estimator is fitted, and how its panel is changed."""

    task: ClassVar[Task]
    # Groups that reach a pipeline or a search are wanted here: without them, scores mislead.
    __metadata_request__fit: ClassVar[dict[str, bool]] = {
        "groups": True,
        "batches": True,
        "sample_weight": True,
    }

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

    def _state_of(
        self, searched: Searched, selection: Selection, run: Run, edited: str = ""
    ) -> State:
        with between_blocks(run.check):
            fitted = final_model(searched.plan, selection, run)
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

    def __sklearn_clone__(self) -> Any:
        settled_params(self)
        return super().__sklearn_clone__()

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.sparse = True
        return tags
