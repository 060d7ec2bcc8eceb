"""Nested cross-validation: an honest score for a model's whole recipe."""

import warnings
from collections.abc import Generator, Hashable, Iterator, Mapping, Sequence
from contextlib import closing
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from joblib import Parallel, delayed, effective_n_jobs
from joblib.parallel import get_active_backend
from sklearn.base import clone
from sklearn.pipeline import Pipeline

from mistic_lab.assessment import rivals
from mistic_lab.assessment.cohort import Cohort
from mistic_lab.assessment.outer_folds import FoldResult, OuterFolds
from mistic_lab.assessment.predicting import split_pipeline
from mistic_lab.assessment.provenance import Fingerprint, Refitted
from mistic_lab.assessment.result import Assessment, Source
from mistic_lab.assessment.stability import stability_table
from mistic_lab.checks import check_count, check_number
from mistic_lab.estimators.base import MisticEstimator
from mistic_lab.estimators.dataset import Dataset, read_dataset
from mistic_lab.estimators.planning import draw_seed, make_plan
from mistic_lab.estimators.settings import comparable_settings, usable_params
from mistic_lab.estimators.splits import make_splits
from mistic_lab.events import Assessed
from mistic_lab.kernels import get_kernel
from mistic_lab.runs import Run
from mistic_lab.tables.frames import as_frame
from mistic_lab.tables.notices import Finding, announce, in_words, quote
from mistic_lab.tables.reading import read_training
from mistic_lab.tasks.held_out import HeldOut
from mistic_lab.tasks.threshold import check_threshold, positive_position


def assess(
    model: MisticEstimator | Pipeline,
    X: Any,
    y: Any = None,
    groups: Any = None,
    *,
    cv: Any = 5,
    positive: Hashable = None,
    compare: Mapping[Hashable, Any] | None = None,
    unit: str = "row",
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
        Or a Pipeline that ends in one. Its other steps are then fitted inside each fold too.
    X, y, groups
        As for ``fit``. No outer or inner split parts a group, and intervals resample groups.
    cv : int, splitter or iterable of (train, test)
        The outer folds.
    positive : label, optional
        The class for sensitivity and specificity. By default the model's, or the outliers.
    compare : mapping, optional
        Other models by name, scored on the same folds and held to the same ``threshold`` rule.
        A list of columns means this model on just those. A bare estimator gets each fold's
        imputed, scaled and encoded table, and a Pipeline the raw one.
    unit : {"row", "group"}
        "group" averages each group's outputs into one prediction.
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
    steps, last = split_pipeline(model)
    if not isinstance(last, MisticEstimator):
        raise TypeError(
            "assess takes a MisticClassifier, MisticRegressor or MisticNoveltyDetector, or a "
            f"Pipeline that ends in one, not {type(last).__name__}. Other models go in compare=."
        )
    if not isinstance(baseline, bool | np.bool_):
        raise ValueError(
            f"baseline must be True or False, not {quote(baseline)}. To score chosen columns or "
            'another model, use compare={"clinical": ["age", "sex"]}.'
        )
    check_count("permutations", permutations, 0)
    check_number("confidence", confidence, 0.5, 0.999)
    params, seed = usable_params(last), draw_seed(random_state)
    data, raw = _read(steps, last, X, y, groups)
    if not data.target.labelled:
        raise ValueError("A novelty detector can be assessed only against known outliers in y.")
    classes, template = data.target.classes, clone(model)
    positive = params.get("positive") if positive is None else positive
    place, ours = positive_position(data.task, classes, positive), split_pipeline(template)[1]
    if "positive" in params:
        check_threshold(params["threshold"], classes, place)
        ours.set_params(positive=positive)
        params["positive"] = positive
    if effective_n_jobs(n_jobs) > 1 and params["n_jobs"] is None:
        ours.set_params(n_jobs=1)
    others = {
        name: rivals.read_rival(name, given, ours, list(data.table.names))
        for name, given in rivals.check_compare(compare).items()
    }
    if baseline:
        others[None] = rivals.Rival(rivals.with_all_features(template))
    others = {k: replace(v, model=rivals.self_contained(v.model, seed)) for k, v in others.items()}
    cohort = Cohort(data.index, data.rows.positions, data.rows.subjects, data.rows.groups, unit)
    cohort = cohort.checked(None if classes is None else data.target.observed)
    cv = list(cv) if isinstance(cv, Iterator) else cv
    splits = make_splits(cv, data, seed, nested=True)
    origin = Refitted(
        comparable_settings(params, get_kernel(params["kernel"]).name),
        Fingerprint.of(data.table.frame, data.target.observed),
        () if steps is None else tuple(in_words(step) for _, step in steps.steps),
    )

    with last.running("assess") as run:
        job = OuterFolds(
            rivals.self_contained(template, seed), others, data, raw, cohort, cv, seed, run
        )
        tasks = [delayed(job.fold)(*numbered) for numbered in enumerate(splits)]
        folds = sorted(_spread(tasks, run, "folds", n_jobs), key=lambda fold: fold.event.fold)
        tasks = [delayed(job.permutation)(number) for number in range(permutations)]
        shuffled = sorted(_spread(tasks, run, "permutations", n_jobs))
        theirs = {name: HeldOut.joined([fold.rivals[name] for fold in folds]) for name in others}
        panels = tuple(fold.panel for fold in folds)
        result = Assessment(
            task=data.task.name,
            classes=None if classes is None else tuple(classes.tolist()),
            positive_place=place,
            confidence=confidence,
            stability=stability_table(data, panels),
            permutation_scores=np.array([score for _, score in shuffled]),
            held_out=HeldOut.joined([fold.held_out for fold in folds]),
            _full=theirs.pop(None, None),
            rivals=theirs,
            rival_words={name: others[name].words for name in theirs},
            cohort=cohort,
            origin=origin,
            _panels=panels,
            _seed=seed,
            _model=Source(last),
        )
        facts = result.metrics.iloc[0].to_dict()
        facts |= {"metric": result.metric, "rows": result.num_rows, "key": result.key}
        run.emit(Assessed(**facts, confidence=confidence))
        return result


def _read(
    steps: Pipeline | None, model: MisticEstimator, X: Any, y: Any, groups: Any
) -> tuple[Dataset, Any]:
    """Return the table that is split and, if that is not what a pipeline takes, its own rows."""
    params = usable_params(model)
    if steps is None:
        # Faulty parameters are refused here, in their own words, before any worker starts.
        return make_plan(params, read_dataset(model.task, params, X, y, groups)).data, None
    params |= {"keep": None, "exclude": None}
    try:
        return read_dataset(model.task, params, X, y, groups), None
    except ValueError:
        # Cleaning the table may be the very job of the steps. No fold sees this fit of them.
        frame, named = as_frame(X)
        raw = frame if named else frame.to_numpy()
        # The steps may drop an identifier, or hide it among their numbers.
        kept = [name for name in np.ravel(model.get_params()["keep"]).tolist() if name in frame]
        read = read_training(X, y, groups, kept, tell=_about_identifiers)
        if read.rows.groups is not None:
            groups = (
                pd.Series(read.rows.groups, read.rows.positions)
                .reindex(range(len(frame)))
                .to_numpy()
            )
        cleaned = as_frame(clone(steps).fit_transform(raw, y))[0].set_axis(frame.index)
        data = read_dataset(model.task, params, cleaned, y, groups)
        return data, raw.take(data.rows.positions, axis=0)


def _about_identifiers(finding: Finding) -> None:
    if finding.kind in ("groups", "identifier"):
        announce(finding)


def _spread(tasks: Sequence[Any], run: Run, stage: str, n_jobs: int | None) -> list[Any]:
    """Return results in the order in which they finish, with progress. A stop cancels the rest."""
    if not tasks:
        return []
    run.progress(0, len(tasks), stage)
    finished = []
    with closing(_as_finished(tasks, n_jobs)) as results:
        for result in results:
            finished.append(result)
            if isinstance(result, FoldResult):
                run.emit(result.event)
            run.progress(len(finished), len(tasks), stage)
            run.check()
    return finished


def _as_finished(tasks: Sequence[Any], n_jobs: int | None) -> Generator[Any, None, None]:
    if not get_active_backend()[0].supports_return_generator:
        with Parallel(n_jobs, batch_size=1) as parallel:
            for start in range(0, len(tasks), size := effective_n_jobs(n_jobs)):
                yield from parallel(tasks[start : start + size])
        return
    results = Parallel(n_jobs, return_as="generator_unordered", batch_size=1)(tasks)
    try:
        while (result := next(results, None)) is not None:
            yield result
    finally:
        # joblib takes cancelled tasks for a mistake, and warns.
        with warnings.catch_warnings(action="ignore", category=UserWarning):
            results.close()
