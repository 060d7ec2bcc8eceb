"""Which class is positive, and from which probability a row is called so."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from numbers import Real
from typing import Any

import numpy as np
from scipy.special import logit, ndtr, ndtri, stdtrit

from mistic_lab.arrays import AnyArray, FloatArray, IntArray
from mistic_lab.rows import effective_rows, weighted_quantiles
from mistic_lab.svm.machine import Calibration, Machine
from mistic_lab.svm.problem import Problem, Split
from mistic_lab.tables.notices import listing, quote
from mistic_lab.tasks.base import Machines, Target, Task, validation_rows

# Quantiles are kept at these normal scores, which are dense in the tails, where targets lie.
_KNOTS = np.linspace(-4, 4, 161)
_MOST_ROWS = 10_000
# Among so many subjects with one set of values, none has much say in its own output.
_LEAST_TIED = 10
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


def held_out_quantiles(
    target: Target,
    problem: Problem,
    splits: Sequence[Split],
    members: Sequence[Machines],
    final: Machines,
) -> list[list[float]] | None:
    """Sum up the outputs on each of a threshold's two sides, from folds that did not see the row.

    That is all that a threshold needs, so a saved model can move its own without a training row.
    """
    if (sides := target.sides(problem.rows.weights)) is None:
        return None
    tied = _tied_outputs(problem, final[0])
    rows, folds = validation_rows(splits)
    quantiles = []
    for weights in sides[:, rows]:
        own = np.flatnonzero(weights)
        if not len(own):
            return None
        own = own[:: 1 + len(own) // _MOST_ROWS]
        values = [
            machine.decision(problem.X[rows[own[folds[own] == number]]])
            for number, (machine,) in enumerate(members)
        ]
        units = rows[own] if problem.rows.subjects is None else problem.rows.subjects[rows[own]]
        uneven = weights[own] if np.ptp(weights[own]) else None
        outputs = np.where(np.isnan(tied[rows[own]]), np.concatenate(values), tied[rows[own]])
        found = for_new_rows(outputs, units, uneven)
        quantiles.append(found.tolist())
    return quantiles


def _tied_outputs(problem: Problem, final: Machine) -> FloatArray:
    """Return the final model's output where many subjects share a row's panel values; else NaN.

    No threshold can part such rows, though each fold's model scores them a little differently.
    """
    marks = (problem.X[:, final.columns] * np.cos(np.arange(len(final.columns)))).sum(axis=1)
    _, first, tie = np.unique(marks, return_index=True, return_inverse=True)
    subjects = problem.rows.subjects
    ties = tie if subjects is None else np.unique(subjects * len(first) + tie) % len(first)
    large, outputs = np.bincount(ties) >= _LEAST_TIED, np.full(len(first), np.nan)
    outputs[large] = final.decision(problem.X[first[large]])
    return outputs[tie]


def for_new_rows(
    values: FloatArray, units: IntArray, weights: FloatArray | None = None
) -> FloatArray:
    """Return the quantiles that new rows will have, from the values of these subjects."""
    cases = _effective_cases(values, units)
    if weights is not None:
        cases = max(1.0, cases * effective_rows(weights) / len(weights))
    # A new case falls below the kth of n with chance k / (n + 1). Beyond, the tail is Student's.
    shares = np.clip(ndtr(_KNOTS), 1 / (cases + 1), cases / (cases + 1))
    inner = weighted_quantiles(values, (shares * (cases + 1) - 0.5) / cases, weights)
    wanted, reached = stdtrit(max(cases - 1, 2), [ndtr(_KNOTS), shares])
    return np.asarray(inner + max(values.std(), 1e-6) * (wanted - reached))


def _effective_cases(values: FloatArray, units: IntArray) -> float:
    """Count a patient's like rows about once, and the varied rows of a whole site many times."""
    unit_of = np.unique(units, return_inverse=True)[1]
    sums, sizes = np.bincount(unit_of, values - values.mean()), np.bincount(unit_of)
    partners, variance = float(sizes @ (sizes - 1) / len(values)), values.var() + 1e-12
    likeness = np.clip((sums @ sums / len(values) / variance - 1) / max(partners, 1e-12), 0, 1)
    # Rows that are correlated by r fall in the tail together with a correlation nearer to r².
    return float(max(len(values) / (1 + partners * likeness**2), len(sizes)))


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
        first, second = (ndtr(np.interp(cuts, own, _KNOTS)) for own in quantiles)
        return float(np.median(cuts[first - second >= (first - second).max() - 1e-12]))
    ((aim, level),) = rule.items()
    caught = int(bool(positive) == (aim == "sensitivity"))
    return _cut_keeping(level, -1 if caught else 1, quantiles[caught], quantiles[1 - caught])


def _cut_keeping(share: float, toward: int, own: list[float], other: list[float]) -> float:
    """Return the cut that keeps this share of one side's rows, or more where their scores tie.

    ``toward`` is the sign of a move that keeps more of them.
    """
    kept = toward * np.array(own)[::toward]
    edge = kept[min(int(_KNOTS.searchsorted(ndtri(share))), len(kept) - 1)]
    if np.count_nonzero(np.abs(kept - edge) < _TIE) == 1:
        return toward * float(np.interp(ndtri(share), _KNOTS, kept))
    both = toward * np.append(own, other)
    return toward * float(edge + both[both >= edge + _TIE].min(initial=edge + 1)) / 2


def cut_at(machine: Machine, log_odds: float) -> Machine:
    """Move a calibrated machine's zero to these log-odds. Its probabilities stay as they were."""
    assert machine.calibration is not None
    intercept = machine.intercept + machine.calibration.offset - log_odds
    return replace(machine, intercept=intercept, calibration=Calibration(offset=log_odds))
