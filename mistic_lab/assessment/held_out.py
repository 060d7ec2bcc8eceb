"""Predictions for rows that their model never saw, and metrics that take a weight for each."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, fields
from functools import cached_property
from typing import Any, Self

import numpy as np

from mistic_lab.arrays import AnyArray, BoolArray, FloatArray, IntArray
from mistic_lab.model.predictor import Predictor
from mistic_lab.tables.notices import listing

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
    def predict(cls, predictor: Predictor, X: Any, y: AnyArray) -> Self:
        """Return one fold: a model's answers for ``X``, whose true labels or values are ``y``."""
        decision, classes = predictor.decision(predictor.encode(X)), predictor.classes
        observed, predicted, scores = y, predictor.labels(decision), np.empty((len(y), 0))
        chances = predictor.probabilities(decision) if predictor.has_probability else scores
        if classes is not None:
            observed, predicted = _positions(observed, classes), _positions(predicted, classes)
            scores = np.hstack([-decision, decision]) if len(classes) == 2 else chances
        rows = np.arange(len(y))
        return cls(rows, np.zeros_like(rows), observed, predicted, scores, chances)

    @classmethod
    def joined(cls, parts: Sequence[Self]) -> Self:
        """Put folds together, in the table's order."""
        whole = [np.concatenate([getattr(p, item.name) for p in parts]) for item in fields(cls)]
        order = np.lexsort((whole[1], whole[0]))
        return cls(*(array[order] for array in whole))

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

    def headline(self, weights: FloatArray | None = None) -> FloatArray:
        """Return R², the AUC, or its mean over three or more classes."""
        weights = np.ones((1, len(self.rows))) if weights is None else weights
        count = self.scores.shape[1]
        if not count:
            return self._regression(weights)["r2"]
        labels = [1] if count == 2 else np.unique(self.observed).tolist()
        return np.asarray(np.mean([self.auc(label, weights) for label in labels], axis=0))

    def measure(self, weights: FloatArray, positive: int | None) -> Values:
        """Return each metric under each row of ``weights``, by scikit-learn's scorer names."""
        count = self.scores.shape[1]
        if not count:
            return self._regression(weights)
        total, classes = weights.sum(axis=1), np.arange(count)
        actual, called = (
            weights @ (a[:, None] == classes) for a in (self.observed, self.predicted)
        )
        correct = (self.observed == self.predicted)[:, None] & (self.observed[:, None] == classes)
        hits = weights @ correct
        recall, f1 = _ratio(hits, actual), _ratio(2 * hits, actual + called)
        present = np.unique(self.observed)
        values = {
            "roc_auc" if count == 2 else "roc_auc_ovr": self.headline(weights),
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
                "average_precision": self._average_precision(positive, weights),
            }
        if count > 2:
            values["f1_macro"] = f1[:, present].mean(axis=1)
        agreement = hits.sum(axis=1) * total - (actual * called).sum(axis=1)
        spreads = (total**2 - (actual**2).sum(axis=1)) * (total**2 - (called**2).sum(axis=1))
        values["matthews_corrcoef"] = np.nan_to_num(_ratio(agreement, np.sqrt(spreads)))
        if self.probabilities.size:
            truth = self.observed[:, None] == classes
            squares = ((self.probabilities - truth) ** 2).sum(axis=1) / (2 if count == 2 else 1)
            likelihood = np.maximum(self.probabilities[truth], np.finfo(float).eps)
            values["neg_log_loss"] = weights @ np.log(likelihood) / total
            values["neg_brier_score"] = -weights @ squares / total
        return values

    def _average_precision(self, label: int, weights: FloatArray) -> FloatArray:
        above, below = _by_score(self.scores[:, label], self.observed == label, weights)
        precision = np.nan_to_num(_ratio(above.cumsum(axis=1), (above + below).cumsum(axis=1)))
        return _ratio((above * precision).sum(axis=1), above.sum(axis=1))

    def _regression(self, weights: FloatArray) -> Values:
        shares = weights / weights.sum(axis=1, keepdims=True)
        errors, centred = self.predicted - self.observed, self.observed - self.observed.mean()
        squared, variance = shares @ errors**2, shares @ centred**2 - (shares @ centred) ** 2
        return {
            "r2": 1 - _ratio(squared, variance),
            "neg_root_mean_squared_error": -np.sqrt(squared),
            "neg_mean_absolute_error": -shares @ np.abs(errors),
        }


def _positions(labels: AnyArray, classes: AnyArray) -> IntArray:
    place = {label: position for position, label in enumerate(classes.tolist())}
    if unknown := [label for label in dict.fromkeys(labels.tolist()) if label not in place]:
        raise ValueError(f"y has {listing(unknown)}, but the model knows only {listing(classes)}.")
    return np.array([place[label] for label in labels.tolist()])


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
