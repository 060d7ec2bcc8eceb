"""Each task's metrics of held-out predictions, under any weighting of the rows."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from functools import partial
from typing import Generic, TypeVar

import numpy as np
from scipy.sparse import csr_array

from mistic_lab.arrays import FloatArray, IntArray
from mistic_lab.tasks.held_out import HeldOut, Values, ratio, unlike_pairs
from mistic_lab.tasks.share_intervals import Span, ratio_interval, share_interval

# Each defined metric's value and standard error.
Estimates = dict[str, tuple[float, float]]

Held = TypeVar("Held", bound=HeldOut)
# A variance under this share of the mean square is rounding error.
_ROUNDING = 1e-12
_RATES = "sensitivity", "specificity"


class Metrics(ABC, Generic[Held]):
    """A task's metrics, by scikit-learn's scorer names where it has them.

    A task supplies `headline` and `measure` for the rows of one batch. Everything else asks
    `score` and `over_batches`, which average them.

    Attributes
    ----------
    averages_truth : bool
        Whether rows that differ in their truth can share one prediction.
    """

    averages_truth = False

    @abstractmethod
    def headline(self, held: Held, weights: FloatArray) -> Values:
        """Return the one metric that folds and permutations are scored by."""

    @abstractmethod
    def measure(self, held: Held, weights: FloatArray, positive: int | None) -> Values:
        """Return every metric, the headline first. ``positive`` is a position in the classes."""

    def over_batches(
        self, held: Held, weights: FloatArray, positive: int | None, prevalence: float | None
    ) -> Values:
        """Return every metric's mean over the batches, with predictive values at a prevalence."""
        return held.averaged(partial(self.measure, positive=positive), weights)

    def limits(self, name: str) -> Span:
        """Return the values that a metric can take."""
        return -np.inf, 0 if name.startswith("neg_") else 1

    def follows_threshold(self, name: str) -> bool:
        """Whether a metric moves with the threshold."""
        return False

    def better_intervals(
        self, held: Held, units: IntArray, positive: int | None, found: Estimates, z: float
    ) -> dict[str, Span]:
        """Return intervals for the metrics whose resamples alone would mislead."""
        return {}

    def intervals_at(self, prevalence: float, spans: dict[str, Span]) -> dict[str, Span]:
        """Return the intervals that change where the prevalence is given, and not estimated."""
        return {}

    def notes(self, held: Held, units: IntArray, folds: int) -> Iterator[str]:
        """Yield what a reader of these scores must know, as sentences."""
        yield from ()

    def methods(self, held: Held, positive: int | None) -> str:
        """Name the measures, for a report's methods."""
        return ""

    def score(self, held: Held) -> tuple[str, float]:
        """Return the headline's name and value."""
        ((name, values),) = held.averaged(self.headline, held.weights[None]).items()
        return name, float(values[0])


class QuantityMetrics(Metrics[HeldOut]):
    averages_truth = True

    def headline(self, held: HeldOut, weights: FloatArray) -> Values:
        return {"r2": self.measure(held, weights, None)["r2"]}

    def measure(self, held: HeldOut, weights: FloatArray, positive: int | None) -> Values:
        errors, centred = held.predicted - held.observed, held.observed - held.observed.mean()
        terms = np.column_stack([errors**2, np.abs(errors), centred, centred**2])
        squared, absolute, mean, spread = (weights @ terms).T / weights.sum(axis=1)
        variance = spread - mean**2
        return {
            "r2": 1 - ratio(squared, np.where(variance > _ROUNDING * spread, variance, 0)),
            "neg_root_mean_squared_error": -np.sqrt(squared),
            "neg_mean_absolute_error": -absolute,
        }


class ClassMetrics(Metrics[HeldOut]):
    def headline(self, held: HeldOut, weights: FloatArray) -> Values:
        if len(held.classes) == 2:
            return {"roc_auc": held.auc(1, weights)}
        areas = [held.auc(label, weights) for label in np.unique(held.observed).tolist()]
        return {"roc_auc_ovr": np.mean(areas, axis=0)}

    def measure(self, held: HeldOut, weights: FloatArray, positive: int | None) -> Values:
        count = len(held.classes)
        cells = held.observed * count + held.predicted
        entries = np.arange(len(cells))
        in_cell = csr_array((np.ones(len(cells)), (entries, cells)), (len(cells), count**2))
        confusion = (weights @ in_cell).reshape(-1, count, count)
        actual, called = confusion.sum(axis=2), confusion.sum(axis=1)
        total, hits = actual.sum(axis=1), np.diagonal(confusion, axis1=1, axis2=2)
        recall, f1 = ratio(hits, actual), ratio(2 * hits, actual + called)
        present = np.bincount(held.observed, minlength=count) > 0
        values = self.headline(held, weights) | {
            "accuracy": hits.sum(axis=1) / total,
            "balanced_accuracy": recall[:, present].mean(axis=1),
        }
        if positive is not None:
            others = np.delete(confusion, positive, axis=1).sum(axis=1)
            cleared = np.delete(others, positive, axis=1).sum(axis=1)
            specificity = ratio(cleared, cleared + others[:, positive])
            values |= _diagnostic(recall[:, positive], specificity, actual[:, positive] / total)
            values |= {
                "f1": f1[:, positive],
                "average_precision": held.average_precision(positive, weights),
            }
        if positive is None or count > 2:
            values |= dict(zip(_recall_names(held), recall.T, strict=True))
        if count > 2:
            values["f1_macro"] = f1[:, present].mean(axis=1)
        agreement = hits.sum(axis=1) * total - (actual * called).sum(axis=1)
        spreads = unlike_pairs(actual) * unlike_pairs(called)
        values["matthews_corrcoef"] = np.nan_to_num(ratio(agreement, np.sqrt(spreads)))
        if held.probabilities.size:
            values |= _of_probabilities(held, weights, positive)
        return values

    def over_batches(
        self, held: HeldOut, weights: FloatArray, positive: int | None, prevalence: float | None
    ) -> Values:
        values = super().over_batches(held, weights, positive, prevalence)
        if positive is None:
            return values
        # A mean of the batches' own predictive values would reward calling a whole batch by its
        # commoner class, so they follow from the mean rates.
        share = held.prevalence(positive, weights) if prevalence is None else prevalence
        return values | _diagnostic(values["sensitivity"], values["specificity"], share)

    def limits(self, name: str) -> Span:
        if name in ("calibration_slope", "calibration_intercept"):
            return -np.inf, np.inf
        if name in ("positive_likelihood_ratio", "negative_likelihood_ratio"):
            return 0, np.inf
        if name == "matthews_corrcoef":
            return -1, 1
        return (-np.inf, 0) if name.startswith("neg_") else (0, 1)

    def follows_threshold(self, name: str) -> bool:
        return not name.startswith(("roc_auc", "average_precision", "neg_", "calibration_"))

    def better_intervals(
        self, held: HeldOut, units: IntArray, positive: int | None, found: Estimates, z: float
    ) -> dict[str, Span]:
        """Give each share Wilson's interval, for as many cases as its standard error implies.

        Resamples alone are too sure near the ends: 20 right of 20 are right in each of them.
        """
        sick, called = held.observed == positive, held.predicted == positive
        classes = [held.observed == label for label in range(len(held.classes))]
        judged = {name: [own] for name, own in zip(_recall_names(held), classes, strict=True)}
        judged |= {name: [sick] for name in ("sensitivity", "f1", "average_precision")}
        judged |= {"specificity": [~sick], "precision": [called], "npv": [~called]}
        judged["accuracy"] = [np.ones_like(sick)]
        spans = {}
        for name, (value, error) in found.items():
            floor, ceiling = self.limits(name)
            if not np.isfinite(width := ceiling - floor):
                continue
            parts, share = judged.get(name, classes), (value - floor) / width
            low, high = share_interval(held, units, parts, share, error / width, z)
            spans[name] = floor + width * low, floor + width * high
        if spans.keys() >= set(_RATES):
            caught, cleared = (np.array([found[k][0], *spans[k]]) for k in _RATES)
            spans["positive_likelihood_ratio"] = ratio_interval(caught, 1 - cleared[[0, 2, 1]])
            spans["negative_likelihood_ratio"] = ratio_interval(1 - caught[[0, 2, 1]], cleared)
        return spans

    def intervals_at(self, prevalence: float, spans: dict[str, Span]) -> dict[str, Span]:
        """Carry each likelihood ratio's interval over to its predictive value, by Bayes' rule."""
        if "positive_likelihood_ratio" not in spans:
            return {}
        odds = prevalence / (1 - prevalence)
        if_called = odds * np.array(spans["positive_likelihood_ratio"])
        if_cleared = odds * np.array(spans["negative_likelihood_ratio"])
        return {
            "precision": tuple(1 - 1 / (1 + if_called)),
            "npv": tuple(1 / (1 + if_cleared[::-1])),
        }

    def notes(self, held: HeldOut, units: IntArray, folds: int) -> Iterator[str]:
        if folds > 1 and any(batch.pooled for _, batch in held.scored_batches):
            yield "Folds lacked classes, so the AUC pools them, which understates it."
        elif folds > 1:
            yield "The AUC is computed within each fold, and the other metrics over all folds."

    def methods(self, held: HeldOut, positive: int | None) -> str:
        if positive is None or not held.probabilities.size:
            return ""
        return (
            "Discrimination is measured by the AUC, calibration by its curve, slope and "
            "intercept (at a slope of 1), and usefulness by net benefit."
        )


def _of_probabilities(held: HeldOut, weights: FloatArray, positive: int | None) -> Values:
    """Return the losses, and the calibration."""
    chances, total, two = held.probabilities, weights.sum(axis=1), len(held.classes) == 2
    right = chances[np.arange(len(chances)), held.observed]
    squares = np.einsum("ij,ij->i", chances, chances) - 2 * right + 1
    if two:
        squares /= 2  # Both classes have the same error, and the custom is to count one.
    values = {
        "neg_log_loss": weights @ np.log(right.clip(np.finfo(float).eps)) / total,
        "neg_brier_score": -(weights @ squares) / total,
    }
    # Of two classes either gives the same slope, but the intercept takes a side.
    if positive is not None or two:
        values["calibration_slope"], intercept = held.calibration(positive or 0, weights)
        if positive is not None:
            values["calibration_intercept"] = intercept
    return values


def _diagnostic(
    sensitivity: FloatArray, specificity: FloatArray, prevalence: FloatArray | float
) -> Values:
    """Return a test's two rates, and what follows from them at a prevalence."""
    # A class that has no rows has no rate either, and adds nothing to the calls.
    hits, misses = (
        np.where(prevalence > 0, prevalence * rate, 0) for rate in (sensitivity, 1 - sensitivity)
    )
    cleared, alarms = (
        np.where(prevalence < 1, (1 - prevalence) * rate, 0)
        for rate in (specificity, 1 - specificity)
    )
    return {
        "sensitivity": sensitivity,
        "specificity": specificity,
        "precision": ratio(hits, hits + alarms),
        "npv": ratio(cleared, cleared + misses),
        "positive_likelihood_ratio": ratio(sensitivity, 1 - specificity),
        "negative_likelihood_ratio": ratio(1 - sensitivity, specificity),
    }


def _recall_names(held: HeldOut) -> list[str]:
    return [f"recall_{label}" for label in held.classes]
