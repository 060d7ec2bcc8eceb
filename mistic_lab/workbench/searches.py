"""The svmSet calls that tune members and choose a panel."""

from dataclasses import replace
from typing import Any, Self

from mistic_lab import plugins
from mistic_lab.checks import check_share
from mistic_lab.events import StepCompleted
from mistic_lab.selection import outcome
from mistic_lab.selection.following import Follower
from mistic_lab.selection.knee import best_point, knee_point
from mistic_lab.selection.path import Path, consensus, find_step
from mistic_lab.selection.search import Strategy
from mistic_lab.workbench import arguments, attributes
from mistic_lab.workbench.candidates import Scene
from mistic_lab.workbench.state import Fitting, Grid


class Searches(Fitting):
    """Each call reads the cvSet as it is then, and changes nothing unless it ends well."""

    # The search that the model came from, and the latest one, which may have been stopped.
    _kept_path: tuple[Scene, Path] | None = None
    _last_path: tuple[Scene, Path] | None = None

    def tune_models(self, parameter_grid: Grid) -> None:
        """Try every paramSet on ``features``, which you may assign, and keep the first best."""
        scene = self._scene(parameter_grid)
        with self._running("tune", scene) as search:
            self._commit(search, scene, outcome.settle(search, *self._standing(search)))

    def greedy_backward_selection(
        self,
        parameter_grid: Grid,
        reduction_factor: float = 0.1,
        feature_ranker: Any = None,
        set_for_rank: str = "train",
        tune_models_each_step: bool = True,
        post_find_knee: bool = True,
    ) -> None:
        """Start from all features, drop the least useful step by step, and keep the knee.

        Parameters
        ----------
        parameter_grid : iterable of paramSet
        reduction_factor : float
            The share of the remaining groups that a step drops; at least one goes.
        feature_ranker : callable or str, optional
            ``ranker(svm_set, model_index, set_for_rank)``, such as ``combined_rank().compute``,
            or a plugin's name. The default is signed importance.
        set_for_rank : {"train", "test", "sample"}
            The rows that contributions are measured on.
        tune_models_each_step : bool
            If False, later steps reuse the first step's winner with gamma scaled by the ratio of
            panel sizes, and only the chosen panel sees the grid again.
        post_find_knee : bool
            If False, keep the best-scoring panel instead of the knee.
        """
        self._search(
            "backward",
            parameter_grid,
            post_find_knee,
            ranker=feature_ranker,
            row_set=set_for_rank,
            factor=check_share("reduction_factor", reduction_factor),
            retune=tune_models_each_step,
        )

    def greedy_forward_selection(
        self,
        parameter_grid: Grid,
        addition_factor: float = 0.1,
        feature_ranker: Any = None,
        set_for_rank: str = "train",
        tune_models_each_step: bool = True,
        max_features: int | None = None,
        post_find_knee: bool = True,
    ) -> None:
        """Start from the best single group, add the most useful step by step, and keep the knee.

        ``addition_factor`` is the share of the unused groups that a step adds; at least one
        comes. The search stops at ``max_features`` columns, then scores all features once for
        comparison only. Other arguments are those of `greedy_backward_selection`.
        """
        self._search(
            "forward",
            parameter_grid,
            post_find_knee,
            ranker=feature_ranker,
            row_set=set_for_rank,
            factor=check_share("addition_factor", addition_factor),
            retune=tune_models_each_step,
            max_features=max_features,
        )

    def set_num_features(self, num_features: int, parameter_grid: Grid) -> None:
        """Retune on the best-ranked whole groups that fit in ``num_features`` columns."""
        path, scene = self._current.selection.path, self._scene(parameter_grid)
        with self._running("resize", scene) as search:
            resized = outcome.resize(search, self._rankings(search.study), path, num_features)
            self._commit(search, scene, resized)

    def adopt(self, step: StepCompleted) -> None:
        """Take on the panel of one step of the latest greedy search, even a stopped one."""
        known = [each for each in (self._kept_path, self._last_path) if each]
        path, found = find_step(step, [path for _, path in known])
        scene = next(scene for scene, each in known if each is path)
        with self._running("resize", scene) as search:
            changed = {} if self._kept_path == (scene, path) else self._of_path(scene, path, None)
            self._commit(search, scene, outcome.adopt(search, path, found), **changed)

    def fit_unified_model(self, parameter_grid: Grid) -> Self:
        """Tune the unified model again and fit it on every row, leaving the members as they are.

        Its panel is the one that the last search, `set_num_features` or `find_knee` chose.
        """
        state = self._current
        old, study = state.selection, state.selection.study
        panel = old.panel
        if (size := state.unified_size) and size != study.groups.size(panel):
            order = consensus(old.rankings)
            panel = study.groups.leading(order[study.groups.sizes[order] <= size], size)
        grid = arguments.as_grid(parameter_grid, study.problem)
        with self._running("tune", replace(state.scene, study=replace(study, grid=grid))) as search:
            tuned = outcome.finish(search, search.tune(panel), old.rankings, old.path, panel)
            selection = replace(old, panel=panel, shared=tuned.shared, unified=tuned.unified)
            vars(self).update(self._unified_attributes(state.scene, selection))
        return self

    def _search(self, name: str, parameter_grid: Grid, knee: bool, **options: Any) -> None:
        scene = self._scene(parameter_grid)
        strategy: Strategy = plugins.get("search", name)
        options["medoids"] = lambda: scene.cv.feature_medoids_
        with self._running(name, scene, **options) as search:
            follower = Follower(search, strategy)
            try:
                path = follower.follow()
            finally:
                self._last_path = scene, follower.path()
            step = path.choose(knee_point if knee else best_point)
            results = self._of_path(scene, path, step.event.num_features if knee else None)
            self._commit(search, scene, outcome.adopt(search, path, step), **results)

    @staticmethod
    def _of_path(scene: Scene, path: Path, knee: int | None) -> dict[str, Any]:
        return {
            "_kept_path": (scene, path),
            "feature_performance_": attributes.curve(path),
            "knee_num_features_": knee,
            "stochastic_performance_": [],
            "ensemble_stochastic_performance_": [],
            "stochastic_best_score_": None,
            "ensemble_stochastic_best_score_": None,
        }
