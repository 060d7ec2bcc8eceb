"""Centres that hide their rows, chosen and moved so that a kernel over them fits given outputs.

A centre is the mean of five parts, each a weighted mean of different subjects' rows. Nobody then
makes up more than a fifth of it. The coefficients follow from the centres by least squares.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np
from scipy.linalg import cho_factor, cho_solve
from scipy.optimize import minimize
from scipy.special import softmax

from mistic_lab.arrays import FloatArray, IntArray, compiled
from mistic_lab.svm.centres import LEAST_ROWS
from mistic_lab.svm.machine import Machine

# How many of its nearest rows each part of a centre may draw on.
_ROWS_A_PART = 30
# A part starts with most of its weight on one row: the weights fall as this power of the rank.
_FALL = 2.0
# Keeps the coefficients of nearly equal centres finite, absolutely and against the largest square.
_RIDGE, _RELATIVE_RIDGE = 1e-8, 1e-13
_DECIMALS = 2


@dataclass(frozen=True, eq=False)
class Blends:
    """Each centre's rows and their log weights, both of shape (centres, rows a part, parts)."""

    members: IntArray
    logits: FloatArray

    @classmethod
    def around(cls, nearest: IntArray, subjects: IntArray) -> "Blends":
        """Start a centre near each row of ``nearest``, which lists all rows by their distance."""
        depth = min(nearest.shape[1] // LEAST_ROWS, _ROWS_A_PART)
        members = _dealt(nearest, np.unique(subjects, return_inverse=True)[1], depth)
        logits = -_FALL * np.log1p(np.arange(depth))[:, None]
        return cls(members, np.broadcast_to(logits, members.shape))

    def take(self, centres: IntArray) -> "Blends":
        return Blends(self.members[centres], self.logits[centres])

    @property
    def shares(self) -> FloatArray:
        return np.asarray(softmax(self.logits, axis=1) / LEAST_ROWS)

    @property
    def sizes(self) -> IntArray:
        """How many rows of equal weight would hide one as well."""
        return np.asarray(np.round(1 / (self.shares**2).sum(axis=(1, 2))), np.intp)

    def centres(self, points: FloatArray) -> FloatArray:
        return _means(points, self.members, self.shares)

    def published(self, points: FloatArray) -> FloatArray:
        return self.centres(points).round(_DECIMALS)


@dataclass(frozen=True, eq=False)
class Regression:
    """A weighted least-squares fit of ``outputs`` at ``probes``, by the kernel of ``machine``.

    ``constant`` says whether the intercept is fitted too. It is then the last coefficient.
    """

    machine: Machine
    probes: FloatArray
    outputs: FloatArray
    weights: FloatArray
    constant: bool

    def first(self, count: int) -> "Regression":
        probes, outputs, weights = self.probes[:count], self.outputs[:count], self.weights[:count]
        return replace(self, probes=probes, outputs=outputs, weights=weights)

    def solve(self, centres: FloatArray) -> tuple[FloatArray, FloatArray]:
        """Return the best coefficients over these centres, and the weighted errors."""
        design, wanted = self._design(centres), self.outputs * self.weights
        gram = design @ design.T
        gram[np.diag_indices_from(gram)] += _RIDGE + _RELATIVE_RIDGE * gram.diagonal().max()
        coef = cho_solve(cho_factor(gram, check_finite=False), design @ wanted, check_finite=False)
        return coef, wanted - design.T @ coef

    def most_useful(self, centres: FloatArray, count: int) -> IntArray:
        """Order some centres, each by how much it lowers the error that those before it leave."""
        design = self._design(centres)
        gram, fits = design @ design.T, design @ (self.outputs * self.weights)
        return _forward_selection(gram, fits, count + self.constant, self.constant)[self.constant :]

    def moved(
        self, blends: Blends, points: FloatArray, steps: int, enough: Callable[[Blends], bool]
    ) -> Blends:
        """Tune the centres' weights for so many steps, or until they are good ``enough``."""
        kernel, params = self.machine.kernel, self.machine.params

        def blended(logits: FloatArray) -> Blends:
            return Blends(blends.members, logits.reshape(blends.members.shape))

        def objective(logits: FloatArray) -> tuple[float, FloatArray]:
            shares = blended(logits).shares
            centres = _means(points, blends.members, shares)
            coef, errors = self.solve(centres)
            loss = float((errors**2).sum() + _RIDGE * (coef**2).sum()) + np.finfo(float).tiny
            pulls = coef[: len(centres)] @ (errors * self.weights).T
            moves = kernel.pair_gradient(centres, self.probes, pulls, params) * (-2 / loss)
            gains = (moves @ points.T)[np.arange(len(centres))[:, None, None], blends.members]
            usual = LEAST_ROWS * (shares * gains).sum(axis=1, keepdims=True)
            return np.log(loss), (shares * (gains - usual)).ravel()

        def stop_when_enough(logits: FloatArray) -> None:
            if enough(blended(logits)):
                raise StopIteration

        found = minimize(
            objective,
            blends.logits.ravel(),
            jac=True,
            method="L-BFGS-B",
            callback=stop_when_enough,
            options={"maxfun": steps, "maxcor": 5},
        )
        return blended(found.x)

    def _design(self, centres: FloatArray) -> FloatArray:
        """Return the weighted kernel values, with a row for each centre and for the constant."""
        design = np.zeros((len(centres) + self.constant, len(self.probes)))
        for weight, kernel, params in self.machine.kernel.parts(self.machine.params):
            design[: len(centres)] += weight * kernel.values(centres, self.probes, **params)
        design[len(centres) :] = 1
        design *= self.weights.T
        return design


@compiled
def _dealt(nearest: IntArray, subjects: IntArray, depth: int) -> IntArray:
    """Deal subjects to the parts as they come, nearest first. A short part repeats its rows."""
    members = np.empty((len(nearest), depth, LEAST_ROWS), np.intp)
    for centre in range(len(nearest)):
        part_of, held = np.full(len(subjects), -1), np.zeros(LEAST_ROWS, np.intp)
        met = 0
        for row in nearest[centre]:
            if part_of[subjects[row]] < 0:
                part_of[subjects[row]], met = met % LEAST_ROWS, met + 1
            part = part_of[subjects[row]]
            if held[part] < depth:
                members[centre, held[part], part] = row
                held[part] += 1
        for part in range(LEAST_ROWS):
            for place in range(held[part], depth):
                members[centre, place, part] = members[centre, place % held[part], part]
    return members


@compiled
def _means(points: FloatArray, members: IntArray, shares: FloatArray) -> FloatArray:
    centres = np.zeros((len(members), points.shape[1]))
    for centre, place, part in np.ndindex(members.shape):
        share, row = shares[centre, place, part], members[centre, place, part]
        for column in range(points.shape[1]):
            centres[centre, column] += share * points[row, column]
    return centres


def _forward_selection(
    gram: FloatArray, fits: FloatArray, count: int, last_first: bool
) -> IntArray:
    """Choose regressors one at a time, by a Cholesky factorisation that pivots on the gain."""
    left, factor = gram.diagonal().copy(), np.zeros((count, len(gram)))
    floor, chosen = 1e-10 * left + np.finfo(float).tiny, np.empty(count, np.intp)
    for step in range(count):
        gains = (fits**2).sum(axis=1) / (np.abs(left) + floor)
        gains[chosen[:step]] = -1
        best = chosen[step] = len(gram) - 1 if last_first and not step else gains.argmax()
        length = np.sqrt(abs(left[best]) + floor[best])
        factor[step] = (gram[best] - factor[:step, best] @ factor[:step]) / length
        fits = fits - np.outer(factor[step], fits[best] / length)
        left -= factor[step] ** 2
    return chosen
