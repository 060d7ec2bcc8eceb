"""Nested cross-validation: an honest score for a model's whole recipe."""

from collections.abc import Hashable, Mapping
from dataclasses import replace
from typing import Any

import numpy as np
from joblib import delayed
from sklearn.pipeline import Pipeline

from mistic_lab.assessment.cohort import check_prevalence
from mistic_lab.assessment.intervals import check_confidence
from mistic_lab.assessment.outer_folds import FoldResult, OuterFolds, joined, lowest
from mistic_lab.assessment.parallel import run_tasks
from mistic_lab.assessment.preparing import prepare
from mistic_lab.assessment.provenance import Source
from mistic_lab.assessment.result import Assessment
from mistic_lab.assessment.rivals import (
    Rival,
    check_compare,
    read_rival,
    self_contained,
    with_all_features,
)
from mistic_lab.assessment.stability import stability_table
from mistic_lab.checks import check_count
from mistic_lab.estimators.base import MisticEstimator
from mistic_lab.events import Assessed
from mistic_lab.pipelines import split_pipeline
from mistic_lab.wording import quote


def assess(
    model: MisticEstimator | Pipeline,
    X: Any,
    y: Any = None,
    groups: Any = None,
    *,
    batches: Any = None,
    sample_weight: Any = None,
    prevalence: float | None = None,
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
    ``stop()`` ends the assessment. If its panel was resized, each fold's search is cut to that
    size. If its features were set by hand, that panel is scored too, and the lower result counts.

    Parameters
    ----------
    model : MisticClassifier, MisticRegressor or MisticNoveltyDetector
        Or a Pipeline that ends in one. Its other steps are then fitted inside each fold too.
    X, y
        As for ``fit``.
    groups, batches, sample_weight
        As for ``fit``. No split parts a group, and intervals resample groups. Each metric is
        weighted, computed within batches, and averaged. Each defaults to a fitted model's own,
        and False does without.
    prevalence : float, optional
        The positive class's share where the model will be used, for predictive values and net
        benefit.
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
    arguments = dict(locals())
    if not isinstance(baseline, bool | np.bool_):
        raise ValueError(
            f"baseline must be True or False, not {quote(baseline)}. To score chosen columns or "
            'another model, use compare={"clinical": ["age", "sex"]}.'
        )
    check_count("permutations", permutations, 0)
    check_confidence(confidence)
    design = {"groups": groups, "batches": batches, "sample_weight": sample_weight}
    job, splits, origin, place = prepare(
        "assess", model, X, y, design, cv, positive, unit, n_jobs, random_state
    )
    job.data.target.check_outer_folds(splits)
    prevalence = check_prevalence(prevalence, place)
    data, last = job.data, split_pipeline(model)[1]
    others = _rivals(job, compare, baseline)
    with last.running("assess") as run:
        job = replace(job, rivals=others, run=run)
        # Of two attempts, which one counts is not known until every fold is done.
        undecided = bool(job.edit and job.edit.panel)

        def announce(fold: FoldResult) -> None:
            if not undecided:
                run.emit(fold.attempts["search"].event)

        tasks = [delayed(job.fold)(*numbered) for numbered in enumerate(splits)]
        folds = sorted(
            run_tasks(tasks, run, "folds", n_jobs, announce), key=lambda fold: fold.number
        )
        kind = lowest(scores := job.scores(folds))
        if undecided:
            origin = replace(origin, scores=scores)
            for fold in folds:
                run.emit(fold.attempts[kind].event)
        tasks = [delayed(job.permutation)(number) for number in range(permutations)]
        shuffled = sorted(run_tasks(tasks, run, "permutations", n_jobs))
        held_out, weighted = joined(folds, kind), data.rows.weights is not None
        theirs = {name: held_out.joined([fold.rivals[name] for fold in folds]) for name in others}
        result = Assessment(
            task=data.task.name,
            classes=data.target.labels or None,
            positive_place=place,
            confidence=confidence,
            prevalence=prevalence,
            stability=stability_table(
                data, [fold.attempts["search"].panel for fold in folds], splits
            ),
            permutation_scores=np.array([score for _, score in shuffled]),
            held_out=held_out,
            _full=theirs.pop(None, None),
            rivals=theirs,
            rival_words={name: others[name].described(weighted) for name in theirs},
            cohort=job.cohort,
            origin=origin,
            _panels=tuple(fold.attempts[kind].panel for fold in folds),
            _seed=job.seed,
            _model=Source(last, arguments),
        )
        facts = result.metrics.iloc[0].to_dict()
        facts |= {"metric": result.metric, "rows": result.num_rows, "key": result.key}
        run.emit(Assessed(**facts, confidence=confidence))
        return result


def _rivals(job: OuterFolds, compare: Any, baseline: bool) -> dict[Hashable, Rival]:
    """Return the models to compare, by name. The one with all features is named None."""
    ours, columns = split_pipeline(job.model)[1], list(job.data.table.names)
    others = {
        name: read_rival(name, given, ours, columns)
        for name, given in check_compare(compare).items()
    }
    if baseline:
        others[None] = Rival(with_all_features(job.model))
    return {
        name: replace(rival, model=self_contained(rival.model, job.seed))
        for name, rival in others.items()
    }
