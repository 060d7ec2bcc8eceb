"""The MISTIC API's ensemble: its settings, and the calls that swap in a new state."""

import warnings
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from typing import Any, Literal, Self

import numpy as np

from mistic_lab import plugins
from mistic_lab.checks import check_share
from mistic_lab.events import StepCompleted
from mistic_lab.interface import MisticModel
from mistic_lab.kernels import KernelPlugin
from mistic_lab.model.fitted import Fitted
from mistic_lab.selection.annealing.loop import Schedule
from mistic_lab.selection.annealing.pooled_moves import Diversity, PooledMoves
from mistic_lab.selection.annealing.ranked_moves import RankedMoves
from mistic_lab.selection.groups import Normalisation
from mistic_lab.selection.knee import best_point, knee_point, mean_height
from mistic_lab.selection.path import choose, find_step
from mistic_lab.selection.recording import PathRecorder
from mistic_lab.selection.search import Stepping, open_search
from mistic_lab.workbench import arguments, attributes, cvset
from mistic_lab.workbench.call import Call, f1_cutoff
from mistic_lab.workbench.candidates import (
    Snapshot,
    ViewScorer,
    engine_ranker,
    engine_scorer,
    name_of,
)
from mistic_lab.workbench.libsvm import task_of
from mistic_lab.workbench.members import Members
from mistic_lab.workbench.reader import Reader
from mistic_lab.workbench.state import Attribute, GreedyRun, Learned, NotTunedError
from mistic_lab.workbench.utility import dotdict, kernelWrapper, paramSet


class svmSet(Reader, MisticModel):
    """An SVM for each split of a `cvSet`, and one unified SVM that predicts.

    Each call reads the cvSet as it is then, and changes nothing unless it ends well.

    Parameters
    ----------
    SVM : SVC, SVR or OneClassSVM
        The prototype, with ``kernel="precomputed"``.
    cvSet : cvSet
    score_method : callable or str
        ``score_method(svm_set, model_index)`` returns metrics that include ``"score"``, as
        ``score_svc().score`` does. A plugin's name also works.
    kernel : kernelWrapper, str or KernelPlugin, optional
        rbf by default.
    separate_feature_sets, separate_parameters : bool
        Whether each member picks its own features, and its own parameters.
    perturbation_sets : list of lists, optional
        Columns that move together. A column that is not listed moves alone.
    perturbation_normalization : {"per_feature", "sqrt", "none"}
        Divide a group's importance and contribution by its size, by the root of that, or not.
    probability : bool
        Calibrate an SVC's probabilities. A prototype with ``probability=True`` asks for this too.
    n_jobs : int, optional
        Threads; one for each core by default. Results do not depend on it.
    memory_limit : float, optional
        GiB for kernel matrices; half of the available memory by default.

    Attributes
    ----------
    models : list
        The members, as scikit-learn estimators fitted on precomputed kernels.
    features, feature_rank, sorted_features : ndarray, or a list with one for each member
        The columns in use, each column's rank (0 is best), and all columns from best to worst.
        Assign ``features`` to give `tune_models` or a stochastic search a panel of your own.
    unified_features, unified_sorted_features : ndarray
        The columns that any member uses, and all columns by mean rank.
    parameters_ : paramSet, or a list with one for each member
    performance_ : dotdict, or a list with one for each member
        Validation metrics and parameters. They steered the fit, so they are optimistic.
    feature_performance_ : dict
        For each step of the last greedy search, ``num_features``, the metrics and the parameters.
    knee_num_features_ : int or None
    unified_model_, unified_parameters_, unified_prediction_features_
        The estimator fitted on every row (every inlier), its paramSet, and its columns.
    decision_value_cutoff_ : float
        What the members' mean must exceed to predict the second class.
    stochastic_performance_, ensemble_stochastic_performance_ : list of dotdict
        A row for each proposal of those searches.
    stochastic_best_score_, ensemble_stochastic_best_score_ : float or None
        The score that each ended on.

    Examples
    --------
    >>> from sklearn.svm import SVC
    >>> from mistic_lab import cvSet, paramSet, score_svc
    >>> X = np.random.default_rng(0).normal(size=(100, 8))
    >>> cv = cvSet(X, X[:, 2] + X[:, 5] > 0)
    >>> cv.classification()
    >>> model = svmSet(SVC(kernel="precomputed"), cv, score_svc().score)
    >>> model.greedy_backward_selection([paramSet({"C": 4}, {"gamma": 0.1})])
    >>> model.features.tolist()
    [2, 5]
    """

    num_models = Attribute()
    models = Attribute()
    features = Attribute()
    feature_rank = Attribute()
    sorted_features = Attribute()
    unified_features = Attribute()
    unified_sorted_features = Attribute()
    parameters_ = Attribute()
    performance_ = Attribute()
    feature_performance_ = Attribute()
    knee_num_features_ = Attribute()
    unified_model_ = Attribute()
    unified_parameters_ = Attribute()
    unified_prediction_features_ = Attribute()
    decision_value_cutoff_ = Attribute()
    stochastic_performance_ = Attribute()
    ensemble_stochastic_performance_ = Attribute()
    stochastic_best_score_ = Attribute()
    ensemble_stochastic_best_score_ = Attribute()
    # The latest greedy search, which may have been stopped, and the latest that was not.
    _latest: GreedyRun | None = None
    _finished: GreedyRun | None = None

    def __init__(
        self,
        SVM: Any,
        cvSet: cvset.cvSet,
        score_method: Any,
        kernel: kernelWrapper | KernelPlugin | str | None = None,
        separate_feature_sets: bool = False,
        separate_parameters: bool = False,
        perturbation_sets: Any = None,
        perturbation_normalization: Normalisation = "per_feature",
        probability: bool = False,
        n_jobs: int | None = None,
        memory_limit: float | None = None,
    ) -> None:
        if not isinstance(cvSet, cvset.cvSet):
            raise TypeError(f"cvSet must be a cvSet, not {type(cvSet).__name__}.")
        engine_scorer(score_method, task_of(SVM), Snapshot({}, cvSet))
        groups = arguments.as_groups(cvSet, perturbation_sets, perturbation_normalization)
        self.SVM, self.cv, self.score_method = SVM, cvSet, score_method
        self.kernel = (
            kernel if isinstance(kernel, kernelWrapper) else kernelWrapper(kernel or "rbf")
        )
        self.separate_feature_sets = bool(separate_feature_sets)
        self.separate_parameters = bool(separate_parameters)
        self.perturbation_sets = [columns.tolist() for columns in groups.members]
        self.perturbation_normalization = perturbation_normalization
        self.probability = bool(probability) or getattr(SVM, "probability", None) is True
        self.n_jobs, self.memory_limit = n_jobs, memory_limit

        count, columns = len(cvSet.train), np.arange(cvSet.X.shape[1])
        everything = [columns.copy() for _ in range(max(1, count))]
        self._state = Learned(attributes.of_search({}, None)).showing(
            num_models=count,
            models=[],
            features=everything if separate_feature_sets else everything[0],
            unified_features=columns,
            decision_value_cutoff_=0.0,
        )

    def __repr__(self) -> str:
        panel = self.unified_prediction_features_
        state = "not fitted" if panel is None else f"{len(panel)} of {self.cv.X.shape[1]} features"
        return f"<svmSet of {self.num_models} {type(self.SVM).__name__}, {self.kernel!r}, {state}>"

    @property
    def fitted_(self) -> Fitted:
        """The whole fitted state, as one value."""
        return self._state.tuned.fitted

    @property
    def members_(self) -> Members:
        """The fitted machines that every answer comes from."""
        return self._state.tuned.members

    def tune_models(self, parameter_grid: Iterable[paramSet]) -> None:
        """Try every paramSet on ``features``, which you may assign, and keep the first best."""
        with self._call("tune", self._snapshot(parameter_grid)) as call:
            self._state = call.tune()

    def greedy_backward_selection(
        self,
        parameter_grid: Iterable[paramSet],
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
            feature_ranker,
            row_set=set_for_rank,
            factor=check_share("reduction_factor", reduction_factor),
            retune=tune_models_each_step,
        )

    def greedy_forward_selection(
        self,
        parameter_grid: Iterable[paramSet],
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
            feature_ranker,
            row_set=set_for_rank,
            factor=check_share("addition_factor", addition_factor),
            retune=tune_models_each_step,
            max_features=max_features,
        )

    def set_num_features(self, num_features: int, parameter_grid: Iterable[paramSet]) -> None:
        """Retune on the best-ranked whole groups that fit in ``num_features`` columns."""
        if self._state.model is None:
            raise NotTunedError
        with self._call("resize", self._snapshot(parameter_grid)) as call:
            self._state = call.resize(num_features)

    def adopt(self, step: StepCompleted) -> None:
        """Take on the panel of one step of the latest greedy search, even a stopped one."""
        searches = self._state.searched, self._finished, self._latest
        known = {each.path: each for each in searches if each}
        path, found = find_step(step, list(known))
        with self._call("resize", known[path].snapshot) as call:
            self._state = call.adopt(known[path], found)

    def fit_unified_model(self, parameter_grid: Iterable[paramSet]) -> Self:
        """Tune the unified model again and fit it on every row, leaving the members as they are.

        Its panel is the one that the last search, `set_num_features` or `find_knee` chose.
        """
        model = self._state.tuned
        study = model.selection.study
        study = replace(study, grid=arguments.as_grid(parameter_grid, study.problem))
        with self._call("tune", replace(model.snapshot, study=study)) as call:
            self._state = call.unify()
        return self

    def stochastic_feature_selection(
        self,
        parameter_grid: Iterable[paramSet],
        n_iterations: int = 100,
        feature_ranker: Any = None,
        set_for_rank: str = "train",
        temperature: float = 0.05,
        cooling_rate: float = 0.97,
        add_probability: float = 0.5,
        random_seed: int | None = None,
        update_all_models: bool = False,
        use_ensemble_validation: bool = False,
        expected_changes_per_model: float = 1.0,
        preserve_feature_count: bool = False,
        convergence_patience: int | None = 20,
        convergence_min_delta: float = 0.0,
    ) -> Self:
        """Anneal with moves drawn from the ranker; ``stochastic_performance_`` logs each one.

        It starts from ``features``, and ends on the best state that it accepted.

        Parameters
        ----------
        parameter_grid : iterable of paramSet
            Tried in full on every proposal.
        n_iterations : int
            The most proposals to make.
        feature_ranker, set_for_rank
            As in `greedy_backward_selection`.
        temperature, cooling_rate : float
            A loss d is accepted with probability exp(-d / T). T starts at ``temperature`` and is
            multiplied by ``cooling_rate`` after each proposal.
        add_probability : float
            The chance of adding, when removing is possible too.
        random_seed : int, optional
        update_all_models : bool
            With separate feature sets, move every member in each proposal, not just one.
        use_ensemble_validation : bool
            Judge proposals on the cvSet's holdout. Tuning still uses the splits.
        expected_changes_per_model : float
            A member moves 1 + Poisson(this - 1) groups.
        preserve_feature_count : bool
            Swap groups of equal size instead, in every member.
        convergence_patience : int or None
            End after this many proposals in a row bring no gain over the best.
        convergence_min_delta : float
            Only a larger gain than this counts.
        """
        schedule = Schedule(
            n_iterations,
            temperature,
            cooling_rate,
            add_probability,
            random_seed,
            convergence_patience,
            convergence_min_delta,
        )
        snapshot = self._snapshot(parameter_grid)
        holdout = snapshot.cv.ensemble_validation_indices_ if use_ensemble_validation else None
        if holdout is not None and not len(holdout):
            raise ValueError("use_ensemble_validation needs cvSet(ensemble_validation_size=...).")
        with self._call("stochastic", snapshot, feature_ranker, row_set=set_for_rank) as call:
            moves = RankedMoves(
                call.search,
                preserve_feature_count,
                update_all_models,
                expected_changes_per_model,
                holdout,
            )
            self._state, _ = call.anneal("stochastic", moves, schedule)
        return self

    def ensemble_stochastic_feature_selection(
        self,
        parameter_grid: Iterable[paramSet],
        n_iterations: int = 100,
        temperature: float = 0.05,
        cooling_rate: float = 0.97,
        add_probability: float = 0.5,
        random_seed: int | None = None,
        convergence_patience: int | None = 20,
        convergence_min_delta: float = 0.0,
        preserve_feature_count: bool = False,
        feature_diversity_weight: float = 0.0,
        prediction_diversity_weight: float = 0.0,
        performance_tolerance: float | None = None,
        max_feature_similarity: float | None = None,
    ) -> Self:
        """Anneal on the score of the members' mean out-of-fold prediction.

        All members' moves compete in one pool, ranked by their effect with coefficients frozen.
        ``ensemble_stochastic_performance_`` logs each proposal. A custom ``score_method`` needs
        real members, so with one the score is the members' mean. The first arguments are those
        of `stochastic_feature_selection`.

        Parameters
        ----------
        feature_diversity_weight : float
            Adds this times the mean Jaccard distance between members' panels to the objective.
        prediction_diversity_weight : float
            Adds this times the mean of 1 - |correlation| between members' decision values.
        performance_tolerance : float, optional
            Rejects a proposal that scores more than this below the best score so far.
        max_feature_similarity : float, optional
            Rejects a proposal in which any two panels have a higher Jaccard similarity.
        """
        schedule = Schedule(
            n_iterations,
            temperature,
            cooling_rate,
            add_probability,
            random_seed,
            convergence_patience,
            convergence_min_delta,
        )
        diversity = Diversity(
            feature_diversity_weight,
            prediction_diversity_weight,
            performance_tolerance,
            max_feature_similarity,
        )
        snapshot = self._snapshot(parameter_grid)
        with self._call("ensemble_stochastic", snapshot) as call:
            scorer = call.search.study.scorer
            if isinstance(scorer, ViewScorer):
                scorer = task_of(self.SVM).published_scorer
            moves = PooledMoves(call.search, preserve_feature_count, diversity, scorer)
            self._state, verdict = call.anneal("ensemble_stochastic", moves, schedule)
        if not verdict.admissible:
            message = "No proposal met max_feature_similarity, so the panels are unchanged."
            warnings.warn(message, UserWarning, stacklevel=2)
        return self

    def mean_performance(self) -> dotdict:
        """Return ``performance_``, averaged over the members where it has a row for each."""
        rows = self.performance_
        if rows is None:
            raise NotTunedError
        if isinstance(rows, Mapping):
            return dotdict(rows)
        if not (isinstance(rows, Sequence) and rows and all(isinstance(r, Mapping) for r in rows)):
            raise TypeError(f"performance_ must be a mapping or a list of them, not {rows!r}.")
        return attributes.average(rows)

    def calibrate_decision_value_cutoff(self) -> float:
        """Set and return the cutoff that gives the members' out-of-fold values the best F1."""
        selection = self._state.tuned.selection
        if not selection.study.problem.task.calibrated:
            raise ValueError("Only an SVC svmSet has a cutoff to calibrate.")
        self.decision_value_cutoff_ = cutoff = f1_cutoff(selection.study, selection.ensemble)
        return cutoff

    def find_knee(self, metric: str = "score") -> int:
        """Return the panel size after which ``metric`` gains little; the best one if none is.

        The size is kept in ``knee_num_features_``, and `fit_unified_model` then uses it.
        """
        sizes, values = self._curve(metric, eligible_only=True)
        size = sizes[knee_point(sizes, values)]
        self._state = replace(self._state, unified_size=size).showing(knee_num_features_=size)
        return size

    def enrichment_score(self, metric: str = "score", type: Literal["auc", "max"] = "auc") -> float:
        """Return the curve's mean height over panel sizes (``"auc"``), or its top (``"max"``)."""
        if type not in ("auc", "max"):
            raise ValueError(f"type must be 'auc' or 'max', not {type!r}.")
        sizes, values = self._curve(metric)
        if type == "max":
            return float(values[best_point(sizes, values)])
        return mean_height(sizes, values)

    def plot_performance(self, metric: str = "score") -> None:
        """Draw ``metric`` against panel size on Matplotlib's current axes."""
        from mistic_lab.plots.selection import performance_line

        performance_line(*self._curve(metric), metric)

    def _curve(self, metric: str, eligible_only: bool = False) -> tuple[list[int], list[float]]:
        if not self.feature_performance_:
            raise NotTunedError("It has no selection curve until a greedy search has run.")
        return attributes.curve_points(self.feature_performance_, metric, eligible_only)

    def _snapshot(self, parameter_grid: Iterable[paramSet]) -> Snapshot:
        settings = {name: value for name, value in vars(self).items() if name[0] != "_"}
        return arguments.as_snapshot(settings, parameter_grid)

    @contextmanager
    def _call(
        self, kind: str, snapshot: Snapshot, ranker: Any = None, **options: Any
    ) -> Iterator[Call]:
        assert snapshot.study is not None
        chosen = Stepping(ranker=engine_ranker(ranker, snapshot), **options)
        with self.running(kind) as run, open_search(snapshot.study, run, chosen) as search:
            yield Call(self._state, snapshot, search)

    def _search(
        self, name: str, grid: Iterable[paramSet], knee: bool, ranker: Any, **options: Any
    ) -> None:
        snapshot, rule = self._snapshot(grid), knee_point if knee else best_point
        names = {
            "search": name,
            "ranker": name_of(ranker or "importance"),
            "size_rule": "knee" if knee else "best",
        }
        options["medoids"] = lambda: snapshot.cv.feature_medoids_
        with self._call(name, snapshot, ranker, **options) as call:
            recorder = PathRecorder(call.search, plugins.get("search", name))
            try:
                recorder.record()
            finally:
                self._latest = searched = GreedyRun(snapshot, recorder.path(), names)
            _, step = choose([searched.path], rule)
            self._state = call.adopt(searched, step, step.event.num_features if knee else None)
            self._finished = searched
