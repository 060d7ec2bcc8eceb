"""Machines over a few centres that give nearly the outputs of others.

A centre is the mean of five parts, each a weighted mean of different subjects' rows. Nobody then
makes up more than a fifth of it. The weights are tuned, the coefficients follow by least squares,
and the centres are doubled until the outputs agree.
"""

import warnings
from dataclasses import replace

import numpy as np
import pandas as pd
from scipy.optimize import minimize
from scipy.special import softmax
from sklearn.metrics.pairwise import euclidean_distances

from mistic_lab.arrays import FloatArray, IntArray
from mistic_lab.model.predictor import Predictor
from mistic_lab.svm.centres import LEAST_ROWS
from mistic_lab.tables.features import Numeric
from mistic_lab.tasks.base import Machines

_FEWEST, _MOST = 6, 300
_ROWS, _PROBES, _CHECKS = 1500, 12_000, 500
_ROWS_A_PART, _NEIGHBOURS = 30, 20
_STEPS, _LAST_STEPS = 60, 150
_RIDGE = 1e-8


def shown(predictor: Predictor, decision: FloatArray) -> FloatArray:
    """Return what deviations are measured in: probabilities, or else the outputs."""
    return predictor.probabilities(decision) if predictor.has_probability else decision


def imitate(
    original: Predictor, rows: FloatArray, subjects: IntArray, tolerance: float
) -> tuple[Machines, float]:
    """Return new machines, and their largest deviation on made-up rows that they never saw.

    ``rows`` are encoded training rows in random order, and ``subjects`` says whose they are.
    """
    if original.machines[0].kernel.linear:
        return tuple(machine.folded(len(rows)) for machine in original.machines), 0.0
    imitator = _Imitator(original, rows[:_ROWS], subjects[:_ROWS])
    unseen = imitator.look_alikes(_CHECKS)
    checks = np.vstack([unseen, imitator.rows])
    wanted = shown(original, original.decision(checks))
    allowed = tolerance * (1.0 if original.has_probability else wanted.std())
    most, count, tried = min(_MOST, len(rows)), _FEWEST, []
    while True:
        machines = imitator.machines(min(count, most), _STEPS if count < most else _LAST_STEPS)
        gaps = np.abs(
            shown(original, replace(original, machines=machines).decision(checks)) - wanted
        )
        if gaps.max() <= allowed:
            return machines, float(gaps.max())
        tried.append((float(gaps.max()), machines))
        if count >= most:
            break
        # A large gap will not close in one doubling.
        count *= 4 if gaps.max() > 8 * allowed else 2
    # A tall table's own centres are means of five rows, but may all be of one subject.
    if original.has_centres and len(np.unique(subjects)) == len(subjects):
        return original.machines, 0.0
    deviation, machines = min(tried, key=lambda each: each[0])
    warnings.warn(
        f"The compact model strays from the original by up to {deviation:.2g}, where "
        f"{allowed:.2g} was wanted. The original follows single rows or subjects, which its "
        "centres must hide. Validate it before you publish it, or fit fewer features.",
        stacklevel=5,
    )
    return machines, deviation


class _Imitator:
    """Fits the original's outputs on its training rows, and on made-up rows among them."""

    def __init__(self, original: Predictor, rows: FloatArray, subjects: IntArray) -> None:
        self._original, self._first, self.rows = original, original.machines[0], rows
        self._subjects, self._rng = subjects, np.random.default_rng(0)
        self._near = np.argsort(euclidean_distances(rows, squared=True), axis=1, kind="stable")
        probes = np.vstack([rows, self.look_alikes(_PROBES - len(rows))])
        outputs, self._weight = original.decision(probes), np.ones((len(probes), 1))
        if original.has_probability:
            # An error in the log-odds matters most where the probability is middling.
            chance = original.probabilities(outputs)
            self._weight = (chance * (1 - chance)).max(axis=1, keepdims=True) + 0.01
        # A novelty detector keeps its intercept: that is its verdict on anything far away.
        self._constant = not original.task.one_class
        self._intercepts = np.array([machine.intercept for machine in original.machines])
        self._wanted = (outputs - self._intercepts) * self._weight
        self._points = rows.take(self._first.columns, axis=1)
        self._probes = probes.take(self._first.columns, axis=1)
        self._starts = self._most_useful(min(_MOST, len(rows)))

    def look_alikes(self, count: int) -> FloatArray:
        """Make up rows: each takes some features from a neighbour, and a few from anybody."""
        rng, rows, space = self._rng, self.rows, self._original.space
        own, shape = rng.integers(len(rows), size=count), (count, len(space.features))
        near = self._near[own, rng.integers(min(len(rows), _NEIGHBOURS), size=count)]
        mixed = rng.random(shape) < rng.uniform(0, 0.6, (count, 1))
        donors = np.where(mixed, near[:, None], own[:, None])
        donors = np.where(rng.random(shape) < 0.1, rng.integers(len(rows), size=shape), donors)
        made = np.take_along_axis(rows, donors[:, space.owner], axis=0)
        numeric = np.array([isinstance(item, Numeric) for item in space.features])[space.owner]
        jitter = numeric * rng.normal(0, 0.25, made.shape) * (rows[near] - rows[own])
        return np.asarray(made + jitter)

    def machines(self, count: int, steps: int) -> Machines:
        """Return the best machines found over ``count`` centres."""
        depth = min(len(self.rows) // LEAST_ROWS, _ROWS_A_PART)
        parts = self._points[self._members(self._starts[:count], depth)] / LEAST_ROWS

        def placed(logits: FloatArray) -> tuple[FloatArray, FloatArray]:
            shares = softmax(logits.reshape(parts.shape[:3]), axis=1)
            return shares, np.einsum("cdp,cdpj->cj", shares, parts)

        def objective(logits: FloatArray) -> tuple[float, FloatArray]:
            shares, centres = placed(logits)
            coef, errors = self._solved(centres)
            loss = float((errors**2).sum() + _RIDGE * (coef**2).sum()) + 1e-300
            kernel, params, moves = self._first.kernel, self._first.params, np.zeros(centres.shape)
            for own, pulls in zip(coef[:count].T, (errors * self._weight).T, strict=True):
                gradient = kernel.value_and_gradient(centres, self._probes, pulls, **params)[1]
                moves += own[:, None] * gradient
            gains = np.einsum("cj,cdpj->cdp", moves, parts) * (-2 / loss)
            slopes = shares * (gains - (shares * gains).sum(axis=1, keepdims=True))
            return np.log(loss), slopes.ravel()

        # Each centre starts near the mean of five neighbours.
        start = np.broadcast_to(-2 * np.log1p(np.arange(depth))[:, None], parts.shape[:3]).ravel()
        found = minimize(objective, start, jac=True, method="L-BFGS-B", options={"maxfun": steps})
        shares, centres = placed(found.x)
        centres = centres.round(2)
        coef = self._solved(centres)[0]
        intercepts = self._intercepts + coef[count:].sum(axis=0)
        sizes = np.round(LEAST_ROWS**2 / (shares**2).sum(axis=(1, 2))).astype(np.intp)
        each = zip(self._original.machines, coef[:count].T, intercepts, strict=True)
        return tuple(
            replace(machine.over(centres, own.copy(), sizes), intercept=float(b))
            for machine, own, b in each
        )

    def _members(self, starts: IntArray, depth: int) -> IntArray:
        """Return each start's nearest rows, as (starts, depth, parts). A subject has one part."""
        members = np.empty((len(starts), depth, LEAST_ROWS), np.intp)
        for own, near in zip(members, self._near[starts], strict=True):
            part_of = pd.factorize(self._subjects[near])[0] % LEAST_ROWS
            for part in range(LEAST_ROWS):
                own[:, part] = np.resize(near[part_of == part], depth)
        return members

    def _design(self, centres: FloatArray) -> FloatArray:
        values = self._first.kernel.values(self._probes, centres, **self._first.params)
        design = np.ones((len(values), len(centres) + self._constant))
        design[:, : len(centres)] = values
        design *= self._weight
        return design

    def _solved(self, centres: FloatArray) -> tuple[FloatArray, FloatArray]:
        """Return the best coefficients over these centres, and the weighted errors."""
        design = self._design(centres)
        gram = design.T @ design
        ridge = (_RIDGE + 1e-13 * gram.diagonal().max()) * np.eye(len(gram))
        coef = np.linalg.solve(gram + ridge, design.T @ self._wanted).astype(np.float64)
        return coef, self._wanted - design @ coef

    def _most_useful(self, count: int) -> IntArray:
        """Choose rows one at a time, by how much their neighbourhood's mean lowers the error."""
        rows = min(len(self.rows), 3 * _MOST)
        design = self._design(self._points[self._members(np.arange(rows), 1)[:, 0]].mean(axis=1))
        gram, score, chosen = design.T @ design, design.T @ self._wanted, list[int]()
        floor = 1e-10 * gram.diagonal() + 1e-300
        while len(chosen) < count + self._constant:
            gains = (score**2).sum(axis=1) / (np.abs(gram.diagonal()) + floor)
            gains[chosen] = -1
            best = rows if self._constant and not chosen else int(gains.argmax())
            share = gram[best] / (abs(gram[best, best]) + floor[best])
            score, gram = score - np.outer(share, score[best]), gram - np.outer(share, gram[best])
            chosen.append(best)
        return np.array(chosen[self._constant :])
