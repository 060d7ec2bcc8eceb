"""Predictions for unseen rows, and each task's metrics of them, under any weighting of the rows."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, fields
from functools import cached_property
from typing import Self

import numpy as np

from mistic_lab.arrays import AnyArray, BoolArray, FloatArray, IntArray

Values = dict[str, FloatArray]


@dataclass(frozen=True, eq=False)
class HeldOut:
    """One entry for each row of each outer fold.

    Attributes
    ----------
    observed, predicted : ndarray
        Positions in the sorted classes, or numbers.
    scores : ndarray of shape (entries, classes)
        Higher means more like that class. Regression has no columns.
    probabilities : ndarray of shape (entries, classes)
        Only classifiers have columns.
    """

    rows: IntArray
    folds: IntArray
    observed: AnyArray
    predicted: AnyArray
    scores: FloatArray
    probabilities: FloatArray

    @classmethod
    def joined(cls, parts: Sequence[Self]) -> Self:
        """Put folds together, in the table's order."""
        whole = cls(*(np.concatenate([vars(p)[f.name] for p in parts]) for f in fields(cls)))
        return whole.take(np.lexsort((whole.folds, whole.rows)))

    def take(self, entries: AnyArray) -> Self:
        """Return some of the entries."""
        return type(self)(*(getattr(self, item.name)[entries] for item in fields(self)))

    @cached_property
    def pooled(self) -> bool:
        """Whether folds are too alike within, as in leave-one-out, to be ranked one by one."""
        mixed = [k for k in np.unique(self.folds) if np.ptp(self.observed[self.folds == k])]
        sizes = np.bincount(self.observed)
        compared = np.bincount(self.observed, np.isin(self.folds, mixed))[sizes > 0]
        sizes = sizes[sizes > 0]
        return not compared.all() or bool(2 * compared[sizes.argmin()] < sizes.min())

    def roc_parts(self, label: int, weights: FloatArray) -> Iterator[tuple[FloatArray, FloatArray]]:
        """Yield each fold's weight of positives and negatives at each score, highest first.

        Rows are compared within a fold only. Each fold's model has its own offset, which runs
        against its held-out classes, so that pooled scores put pure noise well below 0.5.
        """
        folds = np.zeros_like(self.folds) if self.pooled else self.folds
        for fold in np.unique(folds):
            own = np.flatnonzero(folds == fold)
            yield _by_score(self.scores[own, label], self.observed[own] == label, weights[:, own])

    def auc(self, label: int, weights: FloatArray) -> FloatArray:
        """Return the share of pairs, one row of the class and one not, that are in order."""
        wins, pairs = np.zeros((2, len(weights)))
        for above, below in self.roc_parts(label, weights):
            wins += (below * (above.cumsum(axis=1) - above / 2)).sum(axis=1)
            pairs += above.sum(axis=1) * below.sum(axis=1)
        return _ratio(wins, pairs)


class Metrics(ABC):
    """A task's metrics, by scikit-learn's scorer names. ``weights`` is (resamples, entries)."""

    @abstractmethod
    def headline(self, held: HeldOut, weights: FloatArray) -> Values:
        """Return the one metric that folds and permutations are scored by."""

    @abstractmethod
    def measure(self, held: HeldOut, weights: FloatArray, positive: int | None) -> Values:
        """Return every metric, the headline first. ``positive`` is a position in the classes."""

    def score(self, held: HeldOut) -> tuple[str, float]:
        """Return the headline's name and value."""
        ((name, values),) = self.headline(held, np.ones((1, len(held.rows)))).items()
        return name, float(values[0])


class QuantityMetrics(Metrics):
    def headline(self, held: HeldOut, weights: FloatArray) -> Values:
        return {"r2": self.measure(held, weights, None)["r2"]}

    def measure(self, held: HeldOut, weights: FloatArray, positive: int | None) -> Values:
        shares = weights / weights.sum(axis=1, keepdims=True)
        errors, centred = held.predicted - held.observed, held.observed - held.observed.mean()
        squared, variance = shares @ errors**2, shares @ centred**2 - (shares @ centred) ** 2
        return {
            "r2": 1 - _ratio(squared, variance),
            "neg_root_mean_squared_error": -np.sqrt(squared),
            "neg_mean_absolute_error": -shares @ np.abs(errors),
        }


class ClassMetrics(Metrics):
    def headline(self, held: HeldOut, weights: FloatArray) -> Values:
        if held.scores.shape[1] == 2:
            return {"roc_auc": held.auc(1, weights)}
        areas = [held.auc(label, weights) for label in np.unique(held.observed)]
        return {"roc_auc_ovr": np.mean(areas, axis=0)}

    def measure(self, held: HeldOut, weights: FloatArray, positive: int | None) -> Values:
        count = held.scores.shape[1]
        total, classes = weights.sum(axis=1), np.arange(count)
        actual, called = (
            weights @ (a[:, None] == classes) for a in (held.observed, held.predicted)
        )
        correct = (held.observed == held.predicted)[:, None] & (held.observed[:, None] == classes)
        hits = weights @ correct
        recall, f1 = _ratio(hits, actual), _ratio(2 * hits, actual + called)
        present = np.unique(held.observed)
        values = self.headline(held, weights) | {
            "accuracy": hits.sum(axis=1) / total,
            "balanced_accuracy": recall[:, present].mean(axis=1),
        }
        if positive is not None:
            others = total - actual[:, positive]
            false_alarms = called[:, positive] - hits[:, positive]
            values |= {
                "sensitivity": recall[:, positive],
                "specificity": _ratio(others - false_alarms, others),
                "precision": np.nan_to_num(_ratio(hits[:, positive], called[:, positive])),
                "f1": f1[:, positive],
                "average_precision": _average_precision(held, positive, weights),
            }
        if count > 2:
            values["f1_macro"] = f1[:, present].mean(axis=1)
        agreement = hits.sum(axis=1) * total - (actual * called).sum(axis=1)
        spreads = (total**2 - (actual**2).sum(axis=1)) * (total**2 - (called**2).sum(axis=1))
        values["matthews_corrcoef"] = np.nan_to_num(_ratio(agreement, np.sqrt(spreads)))
        if held.probabilities.size:
            truth = held.observed[:, None] == classes
            squares = ((held.probabilities - truth) ** 2).sum(axis=1) / (2 if count == 2 else 1)
            likelihood = np.maximum(held.probabilities[truth], np.finfo(float).eps)
            values["neg_log_loss"] = weights @ np.log(likelihood) / total
            values["neg_brier_score"] = -weights @ squares / total
        return values


def _average_precision(held: HeldOut, label: int, weights: FloatArray) -> FloatArray:
    above, below = _by_score(held.scores[:, label], held.observed == label, weights)
    precision = np.nan_to_num(_ratio(above.cumsum(axis=1), (above + below).cumsum(axis=1)))
    return _ratio((above * precision).sum(axis=1), above.sum(axis=1))


def _by_score(
    scores: FloatArray, positive: BoolArray, weights: FloatArray
) -> tuple[FloatArray, FloatArray]:
    order = np.argsort(-scores, kind="stable")
    starts = np.flatnonzero(np.append(True, np.diff(scores[order]) != 0))
    above, below = (
        np.add.reduceat((weights * side)[:, order], starts, axis=1)
        for side in (positive, ~positive)
    )
    return above, below


def _ratio(top: FloatArray, bottom: FloatArray) -> FloatArray:
    return top / np.where(bottom > 0, bottom, np.nan)
