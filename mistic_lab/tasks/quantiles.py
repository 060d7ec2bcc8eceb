"""Held-out outputs, summed up so that a threshold can be placed without any row."""

from collections.abc import Sequence

import numpy as np
from scipy.special import ndtr, stdtrit

from mistic_lab.arrays import FloatArray, IntArray, stride
from mistic_lab.rows import Rows
from mistic_lab.svm.machine import Machine
from mistic_lab.svm.problem import Problem, Split
from mistic_lab.tasks.base import Machines, Target
from mistic_lab.tasks.member_outputs import validation_rows
from mistic_lab.weights import effective_rows, new_row_quantiles

# Quantiles are kept at these normal scores, which are dense in the tails, where targets lie.
KNOTS = np.linspace(-4, 4, 161)
_MOST_ROWS = 10_000
# Among so many subjects with one set of values, none has much say in its own output.
_LEAST_TIED = 10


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
        own = own[stride(len(own), _MOST_ROWS)]
        values = [
            machine.decision(problem.X[rows[own[folds[own] == number]]])
            for number, (machine,) in enumerate(members)
        ]
        units = problem.rows.units[rows[own]]
        outputs = np.where(np.isnan(tied[rows[own]]), np.concatenate(values), tied[rows[own]])
        quantiles.append(for_new_rows(outputs, units, weights[own]).tolist())
    return quantiles


def quantiles_by_side(rows: Rows[FloatArray], sides: FloatArray) -> list[list[float]] | None:
    """Do the same for one output a row. ``sides`` weighs each row as a control and as a case."""
    if not sides.any(axis=1).all():
        return None
    return [for_new_rows(rows.cells[w > 0], rows.units[w > 0], w[w > 0]).tolist() for w in sides]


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
    if weights is not None and np.ptp(weights):
        cases = max(1.0, cases * effective_rows(weights) / len(weights))
    # Beyond the first and the last case, the tail is Student's.
    shares = np.clip(ndtr(KNOTS), 1 / (cases + 1), cases / (cases + 1))
    inner = new_row_quantiles(values, shares, cases, weights)
    wanted, reached = stdtrit(max(cases - 1, 2), [ndtr(KNOTS), shares])
    return np.asarray(inner + max(values.std(), 1e-6) * (wanted - reached))


def _effective_cases(values: FloatArray, units: IntArray) -> float:
    """Count a patient's like rows about once, and the varied rows of a whole site many times."""
    unit_of = np.unique(units, return_inverse=True)[1]
    sums, sizes = np.bincount(unit_of, values - values.mean()), np.bincount(unit_of)
    partners, variance = float(sizes @ (sizes - 1) / len(values)), values.var() + 1e-12
    likeness = np.clip((sums @ sums / len(values) / variance - 1) / max(partners, 1e-12), 0, 1)
    # Rows that are correlated by r fall in the tail together with a correlation nearer to r².
    return float(max(len(values) / (1 + partners * likeness**2), len(sizes)))
