"""The learning curve: what a recipe scores with fewer rows, and what it may score with more."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass, replace
from html import escape
from itertools import combinations
from typing import Any

import numpy as np
import pandas as pd
from joblib import delayed
from sklearn.pipeline import Pipeline

from mistic_lab.arrays import FloatArray, IntArray
from mistic_lab.assessment.inheriting import FEW_SITES
from mistic_lab.assessment.intervals import Bootstrap, check_confidence
from mistic_lab.assessment.outer_folds import FoldResult, OuterFolds, joined, lowest
from mistic_lab.assessment.parallel import run_tasks
from mistic_lab.assessment.preparing import prepare
from mistic_lab.assessment.projection import FURTHEST, project
from mistic_lab.assessment.provenance import Refitted
from mistic_lab.checks import check_count, listed
from mistic_lab.estimators.base import MisticEstimator
from mistic_lab.estimators.dataset import Dataset
from mistic_lab.interface import MisticModel
from mistic_lab.pipelines import split_pipeline
from mistic_lab.plot_method import PlotMethod
from mistic_lab.svm.problem import Split
from mistic_lab.tables.notices import notify
from mistic_lab.wording import as_html

# Multiples of the table's rows. Below a quarter, a curve says little about its far end.
_MEASURED, _PROJECTED = (0.25, 0.4, 0.6, 0.8), (1.5, 2, 3)
# A slope needs two points, and a third to show that it is one.
_FEWEST_SIZES = 3


@dataclass(frozen=True, eq=False, repr=False)
class LearningCurve:
    """The result of `learning_curve`.

    Attributes
    ----------
    metric : str
        The headline metric, as `assess` names it.
    confidence : float
        The level of the intervals.
    folds : int
        How many outer folds each size was scored in.
    origin : Refitted
        For views: what was scored.
    """

    metric: str
    confidence: float
    folds: int
    origin: Refitted
    _table: pd.DataFrame

    @property
    def table(self) -> pd.DataFrame:
        """By the study's rows: ``estimate``, ``low``, ``high``, and whether they are ``projected``.

        Measured sizes also have the folds' mean ``num_features``, and their panels' ``stability``:
        the share of two panels' features that both hold.
        """
        return self._table.copy()

    @property
    def description(self) -> str:
        """How it was made, in words."""
        rows = self.origin.table.rows
        text = (
            f"Each size up to {rows:,} rows was measured: in each of {self.folds} outer folds, the "
            "whole fit was repeated on that share of the training rows, and scored on all the "
            "held-out ones."
        )
        if not self._table["projected"].any():
            return text
        return (
            f"{text} Larger sizes are projected, and not measured. They assume more rows of the "
            "same kind, and miss any marker that is too weak to show in these."
        )

    def mismatch(self, model: MisticModel, steps: tuple[str, ...] = ()) -> str:
        """Say why this may not be a fitted model's curve, as `Assessment.mismatch` does."""
        return self.origin.mismatch(model, steps)

    plot = PlotMethod("learning_curve_plot")
    """Draw the score against the number of rows, with the projection dashed."""

    def __repr__(self) -> str:
        return f"Learning curve of {self.metric}\n{self._table.round(3)}"

    def _repr_html_(self) -> str:
        table = self._table.to_html(border=0, float_format="{:.3g}".format, na_rep="")
        heading = f"Learning curve of {self.metric}, with {100 * self.confidence:g}% intervals"
        return as_html(f"<p><b>{escape(heading)}</b></p><p>{self.description}</p>{table}")


def learning_curve(
    model: MisticEstimator | Pipeline,
    X: Any,
    y: Any = None,
    groups: Any = None,
    *,
    batches: Any = None,
    sample_weight: Any = None,
    sizes: Sequence[int] | None = None,
    cv: Any = 5,
    positive: Hashable = None,
    unit: str = "row",
    confidence: float = 0.95,
    n_jobs: int | None = None,
    random_state: Any = 0,
) -> LearningCurve:
    """Measure the nested score at several numbers of rows, and project it to a larger study.

    At the table's own size it is the score that `assess` gives. The model is not fitted or
    changed. Its subscribers get the progress, and its ``stop()`` ends the run.

    Parameters
    ----------
    model, X, y, groups, batches, sample_weight
        As for `assess`. Smaller studies keep groups whole, and each class's share.
    sizes : list of int, optional
        Numbers of rows, beside the table's own. Larger ones are projected, up to three times it.
        By default four smaller sizes are measured, and three larger ones projected.
    cv, positive, unit, confidence, n_jobs, random_state
        As for `assess`.

    Examples
    --------
    >>> from sklearn.datasets import load_diabetes
    >>> from mistic_lab import MisticRegressor
    >>> X, y = load_diabetes(return_X_y=True, as_frame=True)
    >>> model = MisticRegressor(search="none")
    >>> curve = learning_curve(model, X[:120], y[:120], sizes=[40, 80, 240], cv=3)
    >>> curve.table["projected"].to_dict()
    {40: False, 80: False, 120: False, 240: True}
    """
    check_confidence(confidence)
    design = {"groups": groups, "batches": batches, "sample_weight": sample_weight}
    job, splits, origin, place = prepare(
        "learning_curve", model, X, y, design, cv, positive, unit, n_jobs, random_state
    )
    count = len(job.data.rows)
    smaller, larger = _sizes(sizes, count)
    with split_pipeline(model)[1].running("assess") as run:
        job = replace(job, run=run)
        tasks = [
            delayed(_fold_at)(job, size, number, split)
            for size in (count, *smaller)
            for number, split in enumerate(splits)
        ]
        folds = _complete(run_tasks(tasks, run, "learning curve", n_jobs), bool(larger))
        kind = lowest(job.scores(folds[count]))
        held = {size: joined(own, kind) for size, own in folds.items()}
        bootstrap = Bootstrap(
            metrics=job.data.task.metrics,
            units=job.cohort.units(held[count]),
            positive=place,
            confidence=confidence,
            refitted=True,
            threshold_chosen=False,
            seed=job.seed,
        )
        lines = {}
        for size, own in held.items():
            run.check()
            scores = bootstrap.table(own)
            metric = str(scores.index[0])
            panels = [fold.attempts[kind].panel for fold in folds[size]]
            lines[size] = {
                **scores.loc[metric],
                "projected": False,
                "num_features": np.mean(list(map(len, panels))),
                "stability": _overlap(panels),
            }
        table = pd.DataFrame.from_dict(lines, "index")
        if larger:
            trained = np.mean([len(split.train) for split in splits]) / count
            limits = bootstrap.metrics.limits(metric)
            ahead = project(table, larger, trained, limits)
            table = pd.concat([table, ahead.assign(projected=True)])
        return LearningCurve(metric, confidence, len(splits), origin, table.rename_axis("rows"))


def _sizes(given: Any, count: int) -> tuple[list[int], list[int]]:
    """Return the numbers of rows to measure below the table's own, and those to project to."""
    if given is None:
        sizes = {round(count * multiple) for multiple in (*_MEASURED, *_PROJECTED)}
    else:
        sizes = {check_count("Each of sizes", size, 2, FURTHEST * count) for size in listed(given)}
    smaller = sorted(size for size in sizes if size < count)
    larger = sorted(size for size in sizes if size > count)
    if larger and len(smaller) < _FEWEST_SIZES - 1:
        smaller = sorted({*smaller, *_sizes(None, count)[0]})
    return smaller, larger


def _fold_at(
    job: OuterFolds, size: int, number: int, split: Split
) -> tuple[int, FoldResult | ValueError]:
    """Run an outer fold as a study of ``size`` rows would, but score all its held-out rows."""
    share = size / len(job.data.rows)
    if share == 1:
        return size, job.fold(number, split)
    places = _places(job.data, split.train, np.random.default_rng([job.seed, number]))
    try:
        return size, job.fold(number, Split(split.train[places < share], split.test))
    except ValueError as error:
        return size, error


def _places(data: Dataset, train: IntArray, rng: np.random.Generator) -> FloatArray:
    """Give rows random places from 0 to 1, so that those below any share make a smaller study.

    Each class of each batch is spread evenly. A subject's rows share a place, but a site's do not.
    """
    rows, strata = data.rows.take(train), data.target.strata
    sites = rows.groups is not None and len(pd.unique(data.rows.groups)) <= FEW_SITES
    units = np.arange(len(train)) if rows.subjects is None or sites else rows.subjects
    kinds = [
        None if strata is None else strata[train],
        rows.batches,
        rows.groups if sites else None,
    ]
    first = np.unique(units, return_index=True)[1]
    cells = [pd.factorize(own[first])[0] for own in kinds if own is not None]
    alike = pd.Series(rng.random(len(first))).groupby(cells or np.zeros(len(first)))
    places = (alike.rank() - rng.random(len(first))) / alike.transform("size")
    return np.asarray(places.to_numpy()[units])


def _complete(
    pieces: list[tuple[int, FoldResult | ValueError]], projecting: bool
) -> dict[int, list[FoldResult]]:
    """Sort folds by size, and leave out the sizes at which one could not be fitted."""
    failed = {size: piece for size, piece in pieces if isinstance(piece, ValueError)}
    folds: dict[int, list[FoldResult]] = {}
    for size, piece in sorted(pieces, key=lambda pair: pair[0]):
        if isinstance(piece, FoldResult) and size not in failed:
            folds.setdefault(size, []).append(piece)
    if failed:
        most = max(failed)
        reason = f"A study of {most:,} rows is too small for this model. {failed[most]}"
        if len(folds) < (_FEWEST_SIZES if projecting else 2):
            raise ValueError(f"Too few sizes are left for a learning curve. {reason}")
        notify(f"The learning curve leaves out {len(failed)} of its sizes. {reason}")
    return {size: sorted(own, key=lambda fold: fold.number) for size, own in folds.items()}


def _overlap(panels: Sequence[Sequence[Hashable]]) -> float:
    """Return the mean Jaccard index of all pairs of panels."""
    shares = [len(a & b) / len(a | b) for a, b in combinations(map(set, panels), 2)]
    return float(np.mean(shares)) if shares else np.nan
