"""Which class is positive, and from which probability a row is called so."""

from collections.abc import Mapping
from dataclasses import replace
from numbers import Real
from typing import Any

import numpy as np
from scipy.special import logit, ndtr, ndtri

from mistic_lab.arrays import AnyArray
from mistic_lab.svm.machine import Calibration, Machine
from mistic_lab.tasks.base import Task
from mistic_lab.tasks.quantiles import KNOTS
from mistic_lab.wording import listing, quote

# Outputs that differ by less are one value.
_TIE = 1e-9


def positive_position(task: Task, classes: AnyArray | None, positive: Any) -> int | None:
    """Find the class that a user named, or the one that goes without saying."""
    labels = [] if classes is None else classes.tolist()
    if positive is None:
        return task.default_positive(labels)
    if np.ndim(positive) or positive not in labels:
        known = f"one of {listing(labels, 10)}" if labels else f"left out for {task}"
        raise ValueError(f"positive must be {known}, not {quote(positive)}.")
    return labels.index(positive)


def check_threshold(rule: Any, classes: AnyArray | None, positive: int | None) -> Any:
    """Return a classifier's rule as `plain_threshold` does."""
    if rule is None:
        return None
    if classes is None or len(classes) != 2:
        raise ValueError("threshold needs two classes. Of more, the likeliest is predicted.")
    if (plain := plain_threshold(rule)) != "youden" and positive is None:
        raise ValueError(
            f"threshold={quote(rule)} refers to the positive class. Name it with positive=, as "
            f"one of {listing(classes)}."
        )
    return plain


def plain_threshold(rule: Any) -> Any:
    """Return the rule in plain types: None, a probability, "youden" or a mapping with one aim."""
    if rule is None or (isinstance(rule, str) and rule == "youden"):
        return rule
    aim, level = (None, rule)
    if isinstance(rule, Mapping) and list(rule) in (["sensitivity"], ["specificity"]):
        ((aim, level),) = rule.items()
    if not (isinstance(level, Real) and 0 < float(level) < 1):
        raise ValueError(
            'threshold must be a probability, {"sensitivity": share}, {"specificity": share} or '
            f'"youden", with numbers strictly between 0 and 1; got {quote(rule)}.'
        )
    return float(level) if aim is None else {aim: float(level)}


def boundary(rule: Any, quantiles: list[list[float]] | None, positive: int | None) -> float:
    """Return the log-odds of the second class at which a checked rule puts the boundary."""
    if rule is None or isinstance(rule, float):
        return 0.0 if rule is None else float(logit(rule)) * (1 if positive else -1)
    if quantiles is None:
        raise ValueError(
            f"threshold={quote(rule)} needs held-out predictions of both classes, which this model "
            "lacks: its file is of version 1, or its cv held out one class. Give a probability, "
            "or fit again."
        )
    if rule == "youden":
        values = np.unique(quantiles)
        # Between the values, since a cut on tied scores would leave their side to rounding.
        cuts = (values[1:] + values[:-1])[np.diff(values) >= _TIE] / 2 if np.ptp(values) else values
        first, second = (ndtr(np.interp(cuts, own, KNOTS)) for own in quantiles)
        return float(np.median(cuts[first - second >= (first - second).max() - 1e-12]))
    ((aim, level),) = rule.items()
    caught = int(bool(positive) == (aim == "sensitivity"))
    return _cut_keeping(level, -1 if caught else 1, quantiles[caught], quantiles[1 - caught])


def _cut_keeping(share: float, toward: int, own: list[float], other: list[float]) -> float:
    """Return the cut that keeps this share of one side's rows, or more where their scores tie.

    ``toward`` is the sign of a move that keeps more of them.
    """
    kept = toward * np.array(own)[::toward]
    edge = kept[min(int(KNOTS.searchsorted(ndtri(share))), len(kept) - 1)]
    if np.count_nonzero(np.abs(kept - edge) < _TIE) == 1:
        return toward * float(np.interp(ndtri(share), KNOTS, kept))
    both = toward * np.append(own, other)
    return toward * float(edge + both[both >= edge + _TIE].min(initial=edge + 1)) / 2


def cut_at(machine: Machine, log_odds: float) -> Machine:
    """Move a calibrated machine's zero to these log-odds. Its probabilities stay as they were."""
    assert machine.calibration is not None
    intercept = machine.intercept + machine.calibration.offset - log_odds
    return replace(machine, intercept=intercept, calibration=Calibration(offset=log_odds))
