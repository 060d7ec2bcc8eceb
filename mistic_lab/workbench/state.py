"""How an svmSet starts a run, and takes on its result in one step."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import clone

from mistic_lab.arrays import IntArray
from mistic_lab.doors import Door, fitted_from, recipe_of
from mistic_lab.model.fitted import Fitted, Training
from mistic_lab.selection.groups import Normalisation
from mistic_lab.selection.knee import NO_SCORE
from mistic_lab.selection.outcome import Selection
from mistic_lab.selection.path import Path, consensus
from mistic_lab.selection.search import Search, Stepping, open_search
from mistic_lab.selection.study import Study
from mistic_lab.svm.calibration import best_f1_cutoff
from mistic_lab.svm.fit import Ensemble, out_of_fold
from mistic_lab.svm.gram import memory_budget
from mistic_lab.workbench import arguments, attributes, libsvm
from mistic_lab.workbench.candidates import Scene, ViewScorer, engine_ranker, engine_scorer
from mistic_lab.workbench.cvset import cvSet
from mistic_lab.workbench.explaining import Explaining
from mistic_lab.workbench.inference import NotTunedError
from mistic_lab.workbench.members import Members
from mistic_lab.workbench.utility import kernelWrapper, paramSet

Grid = Iterable[paramSet]

_SETTINGS = (
    "kernel",
    "probability",
    "separate_feature_sets",
    "separate_parameters",
    "perturbation_sets",
    "perturbation_normalization",
)


@dataclass(frozen=True, eq=False)
class State:
    """``unified_size`` is a size that `find_knee` chose since, for `fit_unified_model`."""

    scene: Scene
    selection: Selection
    unified_size: int | None = None


class Fitting(Explaining, Door):
    """The part of an svmSet that its searches are built on."""

    SVM: Any
    cv: cvSet
    score_method: Any
    kernel: kernelWrapper
    features: Any
    probability: bool
    separate_feature_sets: bool
    separate_parameters: bool
    perturbation_sets: list[list[int]]
    perturbation_normalization: Normalisation
    n_jobs: int | None
    memory_limit: float | None
    _state: State | None = None

    @property
    def _current(self) -> State:
        if self._state is None:
            raise NotTunedError
        return self._state

    @property
    def fitted_(self) -> Fitted:
        selection, members = self._current.selection, self._fitted
        cv, rows = members.cv, np.arange(len(members.cv.X))
        index = pd.Index(rows if cv.row_labels is None else cv.row_labels)
        table = pd.DataFrame(cv.X, index, list(members.whole_space.names))
        training = Training(table, index, rows, cv.y, cv.groups, members.whole_space, cv.X)
        return fitted_from(selection, members.predictor, training, recipe_of(selection.study))

    def _scene(self, parameter_grid: Grid) -> Scene:
        """Freeze the data, splits and settings as they are now."""
        settings = {"SVM": clone(self.SVM), **{name: getattr(self, name) for name in _SETTINGS}}
        memory_budget(len(self.cv.X), self.memory_limit, libsvm.BYTES_PER_CELL)
        scene = Scene(settings, self.cv.frozen())
        problem = arguments.as_problem(self.SVM, scene.cv, self.kernel, self.probability)
        scene.study = Study(
            problem,
            scene.cv.splits(),
            arguments.as_groups(scene.cv, self.perturbation_sets, self.perturbation_normalization),
            arguments.as_grid(parameter_grid, problem),
            engine_scorer(self.score_method, problem.task, scene),
            self.separate_feature_sets,
            self.separate_parameters,
            n_jobs=self.n_jobs,
            memory_limit=self.memory_limit,
        )
        return scene

    @contextmanager
    def _running(
        self, kind: str, scene: Scene, ranker: Any = None, **options: Any
    ) -> Iterator[Search]:
        assert scene.study is not None
        chosen = Stepping(ranker=engine_ranker(ranker, scene), **options)
        with self._channel.run(kind) as run, open_search(scene.study, run, chosen) as search:
            yield search

    def _standing(self, search: Search) -> tuple[Ensemble, Sequence[IntArray], Path | None]:
        """Tune on ``features``, which a user may have assigned; add the rankings and path."""
        study = search.study
        if self._state is not None:
            rankings = self._rankings(study)
            return search.tune(*self._panels(study)), rankings, self._state.selection.path
        ensemble = search.tune(*self._panels(study))
        ranked = [np.append(order, study.groups.outside(order)) for order in search.rank(ensemble)]
        return ensemble, ranked, None

    def _panels(self, study: Study) -> Sequence[IntArray]:
        """Return ``features`` as one panel for all, or one for each team."""
        panels = arguments.as_panels(self.features, study.groups)
        if len(panels) == len(study.teams):
            return panels
        if all(np.array_equal(panel, panels[0]) for panel in panels):
            return panels[:1]
        if self._state is not None:
            # Members that the splits no longer have hand on their unified panel.
            old = self._state.selection
            own = old.study.panels(old.ensemble)
            if len(own) == len(panels) and all(map(np.array_equal, own, panels)):
                return [old.panel]
        raise ValueError(
            f"features has {len(panels)} lists of columns. Give one list, or with "
            "separate_feature_sets=True one for each split."
        )

    def _rankings(self, study: Study) -> Sequence[IntArray]:
        """Return a ranking for each team, even if the cvSet now has another number of splits."""
        old = self._current.selection
        if not np.array_equal(old.study.groups.owner, study.groups.owner):
            raise ValueError(
                "The columns or groups changed since the last fit; start a new search."
            )
        if len(old.rankings) == len(study.teams):
            return old.rankings
        return [consensus(old.rankings)] * len(study.teams)

    def _unified_attributes(self, scene: Scene, selection: Selection) -> dict[str, Any]:
        study, fits = selection.study, selection.ensemble.members
        rows = np.arange(len(study.problem.X))
        model, fit = libsvm.refit(scene.settings["SVM"], study.problem, selection.unified, rows)
        return {
            "_state": State(scene, replace(selection, unified=fit)),
            "_members": Members(scene.cv, study, fits, fit),
            "unified_model_": model,
            "unified_parameters_": attributes.as_param_set(fit.candidate),
            "unified_prediction_features_": fit.columns.copy(),
        }

    def _commit(self, search: Search, scene: Scene, selection: Selection, **more: Any) -> None:
        """Refit the kept models with libsvm, then replace every fitted attribute at once."""
        study, ensemble = selection.study, selection.ensemble
        # One at a time, as the memory limit assumes.
        kept = [
            libsvm.refit(scene.settings["SVM"], study.problem, fit, split.train)
            for fit, split in zip(ensemble.members, study.splits, strict=True)
        ]
        ensemble = search.tuner.rescore(replace(ensemble, members=tuple(fit for _, fit in kept)))
        if np.isnan(ensemble.score):
            raise ValueError(f"No candidate has a score, so none can be chosen. {NO_SCORE}")
        fits, scorer = ensemble.members, study.scorer
        metrics: list[Mapping[str, Any]] = [fit.metrics for fit in fits]
        if isinstance(scorer, ViewScorer):
            metrics = [scorer.metrics(scene.view(fits), member) for member in range(len(fits))]
        fitted = {
            **self._unified_attributes(scene, replace(selection, ensemble=ensemble)),
            **attributes.of_members(study, fits),
            **attributes.of_rankings(selection),
            "models": [model for model, _ in kept],
            "performance_": attributes.performance(study, fits, metrics),
            "decision_value_cutoff_": f1_cutoff(study, ensemble),
            **more,
        }
        search.run.check()
        vars(self).update(fitted)


def f1_cutoff(study: Study, ensemble: Ensemble) -> float:
    """Return the cutoff with the best F1 on out-of-fold values; 0 unless classifying."""
    if not study.problem.task.calibrated:
        return 0.0
    rows, values = out_of_fold([fit.decision for fit in ensemble.members], study.splits)
    return best_f1_cutoff(values[0], study.problem.targets[0, rows] > 0)
