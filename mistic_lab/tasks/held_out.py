"""Predictions for rows that their model never saw, as arrays."""

from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, ClassVar, Self

import numpy as np
import pandas as pd
from scipy.special import expit, softmax

from mistic_lab.arrays import TINY, AnyArray, BoolArray, FloatArray, IntArray
from mistic_lab.svm.areas import Ranking
from mistic_lab.tasks.logistic import logistic_fit

EVEN_ODDS = 0.5
# Past these log-odds, a probability is 0 or 1 in double precision.
_SUREST = 36
# Where no batch has two classes, this weighs each by its size.
_LEAST_WEIGHT = 1e-12

Values = dict[str, FloatArray]


@dataclass(frozen=True, eq=False)
class HeldOut:
    """One entry for each row of each fold.

    Methods that take ``weights`` want the shape (resamples, entries), with the sampling weights
    multiplied in. They know nothing of batches: `averaged` hands them one batch at a time.

    Attributes
    ----------
    observed, predicted : ndarray
        Positions in ``classes``, or numbers.
    scores : ndarray of shape (entries, classes)
        The highest is predicted. Regression has no columns.
    probabilities : ndarray of shape (entries, classes)
        Only classifiers have columns.
    weights, batches : ndarray
        Each entry's sampling weight, and the number of its batch. By default all are alike.
    horizon : float or None
        The time that ``probabilities`` refer to, if they refer to one.
    """

    rows: IntArray
    folds: IntArray
    observed: AnyArray
    predicted: AnyArray
    scores: FloatArray
    probabilities: FloatArray
    classes: tuple[Hashable, ...] = ()
    weights: FloatArray = field(default_factory=lambda: np.empty(0))
    batches: IntArray = field(default_factory=lambda: np.empty(0, np.intp))
    horizon: float | None = field(default=None, kw_only=True)
    _found: dict[object, Any] = field(default_factory=dict, init=False)

    by_entry: ClassVar[tuple[str, ...]] = (
        "rows", "folds", "observed", "predicted", "scores", "probabilities", "weights", "batches"
    )  # fmt: skip

    def __post_init__(self) -> None:
        if not len(self.weights):
            object.__setattr__(self, "weights", np.ones(len(self.rows)))
        if not len(self.batches):
            object.__setattr__(self, "batches", np.zeros(len(self.rows), np.intp))

    @classmethod
    def joined(cls, parts: Sequence[Self]) -> Self:
        """Put folds together, in the table's order."""
        arrays: dict[str, Any] = {
            name: np.concatenate([getattr(p, name) for p in parts]) for name in parts[0].by_entry
        }
        return replace(parts[0], **arrays).take(np.lexsort((arrays["folds"], arrays["rows"])))

    def take(self, entries: AnyArray) -> Self:
        """Return some of the entries."""
        return replace(self, **{name: getattr(self, name)[entries] for name in self.by_entry})

    def by_group(self, groups: IntArray) -> Self:
        """Average the outputs of each group's rows, under its first row. ``groups`` is by row."""
        keys = groups[self.rows] * (self.folds.max() + 1) + self.folds

        def mean(values: AnyArray) -> FloatArray:
            return np.asarray(pd.DataFrame(values).groupby(keys, sort=False).mean(), float)

        first = self.take(~pd.Index(keys).duplicated())
        return self._merged(replace(first, weights=mean(self.weights)[:, 0]), mean)

    def _merged(self, first: Self, mean: Callable[[AnyArray], FloatArray]) -> Self:
        """Give each group's ``first`` entry the ``mean`` outputs of all of them."""
        if not self.classes:
            observed, predicted = mean(np.column_stack([self.observed, self.predicted])).T
            return replace(first, observed=observed, predicted=predicted)
        scores, chances = mean(self.scores), first.probabilities
        if chances.size:
            chances = softmax(mean(np.log(self.probabilities + TINY)), axis=1)
            scores = scores if len(self.classes) == 2 else chances
        return replace(first, predicted=scores.argmax(axis=1), scores=scores, probabilities=chances)

    def columns(self) -> dict[str, Any]:
        """Return what was observed and predicted, in the user's terms."""
        found = {"observed": self.observed, "predicted": self.predicted}
        if not self.classes:
            return found
        return {name: pd.Index(self.classes)[places] for name, places in found.items()}

    def counted(self, positive: int | None) -> dict[str, BoolArray]:
        """Mark the entries whose number is given beside that of the rows."""
        return {} if positive is None else {"positives": self.observed == positive}

    def as_classes(self) -> "HeldOut":
        """Return the entries as a ROC curve takes them."""
        return self

    @property
    def by_horizon(self) -> str:
        """The words that follow any mention of a probability."""
        return ""

    def case_column(self, positive: int | None) -> int | None:
        """Return the column of ``probabilities`` that a decision to treat rests on, if any."""
        return positive

    def cut_values(self, label: int) -> FloatArray:
        """Return what a threshold is set on: a class's probability, or else its score."""
        return (self.probabilities if self.probabilities.size else self.scores)[:, label]

    def fold_threshold(self, positive: int | None, moved: bool) -> float | None:
        """Return the probability at which the score is 0, if there is one.

        Of several folds it is their median. ``moved`` says that a threshold was set.
        """
        if positive is None or self.probabilities.shape[1] != 2:
            return None
        if not moved:
            return EVEN_ODDS
        return round(float(expit(np.median(self.log_odds(positive) - self.scores[:, positive]))), 9)

    def reaching(
        self, label: int, thresholds: FloatArray, weights: AnyArray
    ) -> tuple[AnyArray, AnyArray]:
        """Add up the weights of the class's rows, and of the others, that reach each threshold."""
        values, truth = self.cut_values(label), self.observed == label

        def among(own: BoolArray) -> AnyArray:
            order = np.argsort(values[own])
            from_here_on = np.append(np.cumsum(weights[own][order][::-1])[::-1], 0)
            return from_here_on[np.searchsorted(values[own][order], thresholds)]

        return among(truth), among(~truth)

    def treated(
        self, label: int, thresholds: FloatArray, prevalence: float | None
    ) -> tuple[FloatArray, FloatArray]:
        """Return the shares of all rows that each threshold treats rightly, and wrongly."""
        return self.reaching(label, thresholds, self.shares(label, prevalence))

    def frequencies(self, label: int, bins: IntArray) -> FloatArray:
        """Return how often what one column of ``probabilities`` is about came true, in each bin."""
        came_true = np.bincount(bins, (self.observed == label) * self.weights)
        return came_true / np.bincount(bins, self.weights)

    @cached_property
    def scored_batches(self) -> list[tuple[IntArray, Self]]:
        """The batches that scores are averaged over: each one's entries, and those by themselves.

        Where a batch has only one outcome, a model is right or wrong on all of it by the batch
        effect alone. So it is left out, unless no batch has more.
        """
        if not np.ptp(self.batches):
            return [(np.arange(len(self.rows)), self)]
        members = [np.flatnonzero(self.batches == batch) for batch in np.unique(self.batches)]
        varied = [own for own in members if (self.observed[own] != self.observed[own[0]]).any()]
        return [(own, self.take(own)) for own in varied or members]

    def batch_weight(self, weights: FloatArray) -> FloatArray:
        """Return how much these entries count, as a batch, in a mean over batches.

        With classes that is Mantel and Haenszel's weight, their unlike pairs over their size: by
        size alone, the one case of a large batch would decide the sensitivity.
        """
        total: FloatArray = weights.sum(axis=1)
        if not self.classes:
            return total
        unlike = unlike_pairs(weights @ np.eye(len(self.classes))[self.observed])
        return np.asarray(np.nan_to_num(ratio(unlike, total)) + _LEAST_WEIGHT * total)

    def averaged(
        self, measure: Callable[[Self, FloatArray], Values], weights: FloatArray
    ) -> Values:
        """Measure each batch, and average by `batch_weight` those where a value is defined."""
        if not np.ptp(self.batches):
            return measure(self, weights)
        found, sizes = [], []
        for entries, batch in self.scored_batches:
            own = weights.take(entries, axis=1)
            # A resample may miss a whole batch.
            with np.errstate(invalid="ignore", divide="ignore"):
                found.append(measure(batch, own))
            sizes.append(batch.batch_weight(own))
        means = {}
        for name in found[0]:
            values = np.array([each[name] for each in found])
            shares = np.where(np.isfinite(values), sizes, 0)
            total = (shares * np.where(shares > 0, values, 0)).sum(axis=0)
            means[name] = ratio(total, shares.sum(axis=0))
        return means

    def shares(self, label: int, prevalence: float | None = None) -> FloatArray:
        """Return each entry's share of a population in which a class has this prevalence.

        It has that prevalence in every batch, so that rates come out as means over the batches.
        By default it is the class's share of the rows.
        """
        truth, shares = self.observed == label, np.zeros(len(self.rows))
        for entries, batch in self.scored_batches:
            own = truth[entries].astype(np.intp)
            of_class = np.bincount(own, batch.weights)[own]
            shares[entries] = batch.weights / of_class * batch.batch_weight(batch.weights[None])
        if prevalence is None:
            prevalence = self.prevalence(label, self.weights[None]).item()
        for own, wanted in ((truth, prevalence), (~truth, 1 - prevalence)):
            shares[own] *= wanted / max(shares[own].sum(), TINY)
        return shares

    def prevalence(self, label: int, weights: FloatArray) -> FloatArray:
        """Return a class's share of the batches that are scored."""
        entries = np.concatenate([own for own, _ in self.scored_batches])
        weights = weights.take(entries, axis=1)
        return ratio(weights @ (self.observed[entries] == label), weights.sum(axis=1))

    @cached_property
    def pooled(self) -> bool:
        """Whether folds are too alike within, as in leave-one-out, to be ranked one by one."""
        counts = np.zeros((self.folds.max() + 1, len(self.classes)))
        np.add.at(counts, (self.folds, self.observed), 1)
        counts = counts[:, counts.any(axis=0)]
        sizes, compared = counts.sum(axis=0), counts[(counts > 0).sum(axis=1) > 1].sum(axis=0)
        return not compared.all() or bool(2 * compared[sizes.argmin()] < sizes.min())

    @property
    def ranked_within(self) -> IntArray:
        """The sets of entries whose scores are compared: folds, unless they must be pooled.

        Each fold's model has its own offset, which runs against its held-out classes, so that
        pooled scores put pure noise well below 0.5.
        """
        return np.zeros_like(self.folds) if self.pooled else self.folds

    def auc(self, label: int, weights: FloatArray) -> FloatArray:
        """Return the share of pairs, one row of the class and one not, that are in order."""
        return np.asarray(self._ranking(label, within=True).auc(weights)[0])

    def average_precision(self, label: int, weights: FloatArray) -> FloatArray:
        """Return the mean precision at the class's rows, over all folds together."""
        return np.asarray(self._ranking(label, within=False).average_precision(weights)[0])

    def log_odds(self, label: int) -> FloatArray:
        """Return the log-odds of one class against the rest."""
        rest = np.delete(self.probabilities, label, axis=1).sum(axis=1)
        odds = np.log(self.probabilities[:, label] + TINY) - np.log(rest + TINY)
        return np.asarray(np.clip(odds, -_SUREST, _SUREST))

    def calibration(self, label: int, weights: FloatArray) -> tuple[FloatArray, FloatArray]:
        """Return the slope of the outcome on the log-odds, and the intercept at a slope of 1.

        Both are logistic fits to all entries, which ``weights`` move by one Newton step.
        """
        if label not in self._found:
            odds, truth = self.log_odds(label), self.observed == label
            both = np.column_stack([odds - odds.mean(), np.ones(len(odds))])
            own = self.weights / self.weights.mean()
            free = logistic_fit(both, 0, truth, own)
            level_only = logistic_fit(both[:, 1:], odds, truth, own)
            self._found[label] = (*free, *level_only)
        two, pulls, bends, one, pull, bend = self._found[label]
        (a, b, _, c), (slope, level) = (weights @ bends).T, (weights @ pulls).T
        step = ratio(c * slope - b * level, a * c - b * b)
        return two[0] + step, one[0] + ratio(weights @ pull, weights @ bend)[:, 0]

    def _ranking(self, label: int, within: bool) -> Ranking:
        if (key := (label, within)) not in self._found:
            sets = self.ranked_within if within else None
            self._found[key] = Ranking.of(self.scores[None, :, label], self.observed == label, sets)
        ranking: Ranking = self._found[key]
        return ranking


def ratio(top: FloatArray, bottom: FloatArray) -> FloatArray:
    """Divide, with NaN for a share of nothing."""
    return top / np.where(bottom > 0, bottom, np.nan)


def unlike_pairs(counts: FloatArray) -> FloatArray:
    """Return the weight of the ordered pairs that differ in class: exactly 0 with one class."""
    return np.asarray((counts * (counts.sum(axis=1, keepdims=True) - counts)).sum(axis=1))


def net_benefit(hits: Any, alarms: Any, threshold: Any) -> FloatArray:
    """Return true positives less false ones, which count at the threshold's odds."""
    return np.asarray(hits - alarms * threshold / (1 - threshold))
