"""Nested cross-validation: an honest score for a model's whole recipe."""

import warnings
from collections.abc import Hashable, Iterator, Sequence
from typing import Any

import numpy as np
import pandas as pd
from joblib import Parallel, delayed, effective_n_jobs
from sklearn.base import clone

from mistic_lab import plugins
from mistic_lab.assessment.outer_folds import FoldResult, OuterFolds
from mistic_lab.assessment.result import Assessment
from mistic_lab.assessment.stability import stability_table
from mistic_lab.checks import check_count, check_number
from mistic_lab.estimators.base import MisticEstimator
from mistic_lab.estimators.dataset import read_dataset
from mistic_lab.estimators.planning import draw_seed, make_plan
from mistic_lab.estimators.settings import comparable_settings, usable_params
from mistic_lab.estimators.splits import make_splits
from mistic_lab.runs import Run
from mistic_lab.tasks.metrics import HeldOut
from mistic_lab.tasks.threshold import positive_position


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
    params, seed = usable_params(model), draw_seed(random_state)
    if positive is not None and "positive" in params:
        params["positive"] = positive
    data = read_dataset(model.task, params, X, y, groups)
    # Faulty parameters are refused here, in their own words, before any worker starts.
    settings = comparable_settings(params, make_plan(params, data).recipe.kernel)
    if not data.target.labelled:
        raise ValueError("A novelty detector can be assessed only against known outliers in y.")
    place = positive_position(data.task, data.target.classes, params.get("positive", positive))
    cv = list(cv) if isinstance(cv, Iterator) else cv
    splits = make_splits(cv, data, seed)
    classes = None if data.target.classes is None else tuple(data.target.classes.tolist())

    with model.running("assess") as run:
        template = _portable(model, seed, parallel=effective_n_jobs(n_jobs) > 1)
        if "positive" in params:
            template.set_params(positive=params["positive"])
        job = OuterFolds(template, data, cv, seed, run)
        tasks = [delayed(job.fold)(*numbered, baseline) for numbered in enumerate(splits)]
        folds = sorted(_spread(tasks, run, "folds", n_jobs), key=lambda f: f.event.fold)
        tasks = [delayed(job.permutation)(number) for number in range(permutations)]
        shuffled = sorted(_spread(tasks, run, "permutations", n_jobs))
        held, panels = HeldOut.joined([f.held_out for f in folds]), [f.panel for f in folds]
        return Assessment(
            task=data.task.name,
            classes=classes,
            positive=None if classes is None or place is None else classes[place],
            confidence=confidence,
            stability=stability_table(data, panels),
            permutation_scores=np.array([score for _, score in shuffled]),
            num_rows=len(data.rows),
            num_groups=None if data.subjects is None else int(data.subjects.max()) + 1,
            settings=settings,
            held_out=held,
            _full=HeldOut.joined([f.baseline for f in folds if f.baseline]) if baseline else None,
            _positions=pd.Series(data.rows, data.index[data.rows]).iloc[held.rows],
            _units=held.rows if data.subjects is None else data.subjects[held.rows],
            _panels=panels,
            _seed=seed,
        )


def _portable(model: MisticEstimator, seed: int, parallel: bool) -> MisticEstimator:
    """Return a clone that fits alike in any process."""
    copy: MisticEstimator = clone(model)
    params, changes = copy.get_params(deep=False), dict[str, Any]()
    # Another process knows nothing of the names that were registered in this one.
    for kind in ("kernel", "search", "scorer", "ranker"):
        name = "scoring" if kind == "scorer" else kind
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


def _spread(tasks: Sequence[Any], run: Run, stage: str, n_jobs: int | None) -> list[Any]:
    """Return results in the order in which they finish, with progress. A stop cancels the rest."""
    if not tasks:
        return []
    run.progress(0, len(tasks), stage)
    finished, results = [], Parallel(n_jobs, return_as="generator_unordered", batch_size=1)(tasks)
    try:
        for result in results:
            finished.append(result)
            if isinstance(result, FoldResult):
                run.emit(result.event)
            run.progress(len(finished), len(tasks), stage)
            run.check()
    finally:
        # joblib takes cancelled tasks for a mistake, and warns.
        with warnings.catch_warnings(action="ignore", category=UserWarning):
            results.close()
    return finished
