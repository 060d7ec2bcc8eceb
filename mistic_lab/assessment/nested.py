"""Nested cross-validation: an honest score for a model's whole recipe."""

import warnings
from collections.abc import Hashable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import numpy as np
from joblib import Parallel, delayed, effective_n_jobs
from sklearn.base import clone

from mistic_lab import plugins
from mistic_lab.assessment.outer_folds import FoldResult, OuterFolds
from mistic_lab.assessment.result import Assessment
from mistic_lab.assessment.tabulating import tabulate
from mistic_lab.checks import check_count, check_number
from mistic_lab.estimators.base import MisticEstimator
from mistic_lab.estimators.dataset import Dataset, read_dataset
from mistic_lab.estimators.plan import draw_seed, make_plan
from mistic_lab.estimators.relay import StopRelay
from mistic_lab.estimators.settings import comparable_settings
from mistic_lab.estimators.splits import make_splits
from mistic_lab.events import FoldCompleted
from mistic_lab.runs import Run
from mistic_lab.tables.notices import listing, quote

_PLUGIN_PARAMETERS: dict[str, plugins.Kind] = {
    "kernel": "kernel",
    "search": "search",
    "scoring": "scorer",
    "ranker": "ranker",
}


def assess(
    model: MisticEstimator,
    X: Any,
    y: Any = None,
    groups: Any = None,
    *,
    cv: Any = 5,
    positive: Hashable = None,
    baseline: bool = True,
    permutations: int = 0,
    confidence: float = 0.95,
    n_jobs: int | None = None,
    random_state: Any = 0,
) -> Assessment:
    """Score a model on unseen rows, by repeating all of its fit inside each outer fold.

    The model itself is not fitted or changed. Its subscribers get the progress, and its
    ``stop()`` ends the assessment.

    Parameters
    ----------
    model : MisticClassifier, MisticRegressor or MisticNoveltyDetector
    X, y, groups
        As for ``fit``. No outer or inner split parts a group, and intervals resample groups.
    cv : int, splitter or iterable of (train, test)
        The outer folds.
    positive : label, optional
        The class for sensitivity and specificity. By default the last of two sorted classes,
        or the outliers.
    baseline : bool
        Whether to assess a model with all features too.
    permutations : int
        How often to repeat everything on a shuffled target, for ``p_value``.
    confidence : float
        The level of the intervals.
    n_jobs : int, optional
        How many folds or permutations joblib runs at once. Results do not depend on it, nor on
        joblib's backend.
    random_state : int, RandomState or None
        Seeds the outer folds, the permutations and the intervals.

    Examples
    --------
    >>> from sklearn.datasets import load_breast_cancer
    >>> from mistic_lab import MisticClassifier
    >>> X, y = load_breast_cancer(return_X_y=True, as_frame=True)
    >>> result = assess(MisticClassifier(max_features=3), X[::4], y[::4], cv=3, positive=0)
    >>> bool(result.metrics.loc["roc_auc", "estimate"] > 0.9)
    True
    """
    if not isinstance(model, MisticEstimator):
        raise TypeError(
            "assess takes a MisticClassifier, MisticRegressor or MisticNoveltyDetector, "
            f"not {type(model).__name__}."
        )
    check_count("permutations", permutations, 0)
    check_number("confidence", confidence, 0.5, 0.999)
    params, seed = model._usable_params(), draw_seed(random_state)
    data = read_dataset(model.task, params, X, y, groups)
    # Faulty parameters are refused here, in their own words, before any worker starts.
    settings = comparable_settings(params, make_plan(params, data).recipe.kernel)
    if not data.target.labelled:
        raise ValueError("A novelty detector can be assessed only against known outliers in y.")
    place = _place_of(positive, data)
    cv = list(cv) if isinstance(cv, Iterator) else cv
    splits = make_splits(cv, data, seed)
    classes = data.target.classes
    metric = "r2" if classes is None else "roc_auc" if len(classes) == 2 else "roc_auc_ovr"

    with model._channel.run("assess") as run:
        template = _portable(model, seed, parallel=effective_n_jobs(n_jobs) > 1)
        model._relay = StopRelay(run)
        job = OuterFolds(template, data, cv, seed, model._relay)
        results: list[FoldResult] = []
        tasks = [delayed(job.fold)(*numbered, baseline) for numbered in enumerate(splits)]
        with _spread(tasks, run, "folds", n_jobs) as finished:
            for result in finished:
                results.append(result)
                run.emit(_announcement(result, metric))
        tasks = [delayed(job.permutation)(number) for number in range(permutations)]
        with _spread(tasks, run, "permutations", n_jobs) as finished:
            shuffled = np.array([score for _, score in sorted(finished)])
        results.sort(key=lambda result: result.number)
        return tabulate(data, results, shuffled, metric, place, confidence, seed, settings)


def _place_of(positive: Hashable, data: Dataset) -> int | None:
    classes = [] if data.target.classes is None else data.target.classes.tolist()
    if positive is None:
        return data.task.default_positive(classes)
    if positive not in classes:
        known = f"one of {listing(classes, 10)}" if classes else "left out for regression"
        raise ValueError(f"positive must be {known}, not {quote(positive)}.")
    return classes.index(positive)


def _portable(model: MisticEstimator, seed: int, parallel: bool) -> MisticEstimator:
    """Return a clone that fits alike in any process."""
    copy: MisticEstimator = clone(model)
    params, changes = copy.get_params(deep=False), dict[str, Any]()
    # Another process knows nothing of the names that were registered in this one.
    for name, kind in _PLUGIN_PARAMETERS.items():
        if isinstance(params[name], str) and params[name] in plugins.names(kind):
            changes[name] = plugins.get(kind, params[name])
    if params["random_state"] is None:
        changes["random_state"] = seed
    if parallel and params["n_jobs"] is None:
        changes["n_jobs"] = 1
    if "inlier_label" in params:
        changes["inlier_label"] = None
    copy.set_params(**changes)
    return copy


@contextmanager
def _spread(
    tasks: Sequence[Any], run: Run, stage: str, n_jobs: int | None
) -> Iterator[Iterable[Any]]:
    """Give results as they finish, with progress. Leaving early cancels the rest."""

    def reported(results: Iterable[Any]) -> Iterator[Any]:
        run.progress(0, len(tasks), stage)
        for done, result in enumerate(results, 1):
            yield result
            run.progress(done, len(tasks), stage)
            run.check()

    if not tasks:
        yield []
        return
    parallel = Parallel(n_jobs, return_as="generator_unordered", batch_size=1)
    results = parallel(tasks)
    try:
        yield reported(results)
    finally:
        # joblib takes cancelled tasks for a mistake, and warns.
        with warnings.catch_warnings(action="ignore", category=UserWarning):
            results.close()


def _announcement(result: FoldResult, metric: str) -> FoldCompleted:
    return FoldCompleted(
        fold=result.number,
        num_features=len(result.panel),
        metric=metric,
        score=float(result.held_out.headline()[0]),
        panel=tuple(map(str, result.panel)),
    )
