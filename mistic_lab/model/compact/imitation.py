"""Machines over a few centres that give nearly the outputs of others."""

import itertools
from collections.abc import Callable, Iterator
from dataclasses import replace

import numpy as np
from sklearn.metrics.pairwise import euclidean_distances

from mistic_lab.arrays import FloatArray, IntArray
from mistic_lab.model.compact.centres import Blends, Regression
from mistic_lab.model.machines import JointOutputs
from mistic_lab.model.predictor import Predictor
from mistic_lab.tasks.base import Machines

# The original's outputs, at rows that are encoded as its copy encodes them.
Teacher = Callable[[FloatArray], FloatArray]

_FEWEST, _MOST = 6, 300
# At most so many training rows take part, and so many made-up rows check the result.
_ROWS, _CHECKS = 1000, 1000
# The fit is made at the training rows and at so many made-up ones, and more for each centre.
_FEWEST_PROBES, _PROBES_A_CENTRE = 1000, 12
# Centres start near so many of the rows, of which the most useful are taken.
_CANDIDATES = 400
# Aiming under the tolerance leaves room for rounding, and for new rows, which stray a little more.
_AIM = 0.7
# Centres are moved, not doubled, if they miss the aim by less than this factor.
_NEAR = 3.0
# They move for a few steps, the largest set for more, and the deviation is checked on the way.
_STEPS, _LAST_STEPS, _STEPS_A_CHECK = 15, 80, 4
# Moving them may take so many multiplications, a few seconds' worth, however wide the model.
_MOST_WORK = 2e10
# A made-up row takes up to this share of its features from one of a few neighbours, a smaller
# share from anybody, and moves by about this share of the way to that neighbour.
_NEIGHBOURS, _FROM_NEIGHBOUR, _FROM_ANYBODY, _JITTER = 20, 0.6, 0.1, 0.25
# Even where a chance is 0 or 1, an error in its log-odds counts this much.
_LEAST_WEIGHT = 0.01


def shown(predictor: Predictor, decision: FloatArray) -> FloatArray:
    """Return what deviations are measured in: probabilities or risks, or else the outputs."""
    return predictor.chances(decision) if predictor.has_chances else decision


def imitate(
    copy: Predictor, teacher: Teacher, rows: FloatArray, subjects: IntArray, allowed: float
) -> tuple[Machines, float]:
    """Return new machines, and their largest deviation on the rows and on made-up ones.

    ``rows`` are encoded training rows in random order, and ``subjects`` says whose they are.
    """
    aim = _AIM * allowed
    best: tuple[Machines, float] = (), np.inf
    for machines, deviation in _Imitator(copy, teacher, rows, subjects, aim).attempts():
        if deviation < best[1]:
            best = machines, deviation
        if deviation <= aim:
            break
    return best


class _Imitator:
    """Fits the original's outputs on its training rows, and on made-up rows among them."""

    def __init__(
        self, copy: Predictor, teacher: Teacher, rows: FloatArray, subjects: IntArray, aim: float
    ) -> None:
        self._copy, self._aim, self._rng = copy, aim, np.random.default_rng(0)
        self._rows, self._subjects = rows[:_ROWS], subjects[:_ROWS]
        self._near = np.argsort(euclidean_distances(self._rows, squared=True), axis=1)
        self._most, first = min(_MOST, len(self._rows)), copy.machines[0]
        self._points = self._rows.take(first.columns, axis=1)
        self._checks = np.vstack([self._made_up_rows(_CHECKS), self._rows])
        self._wanted = shown(copy, teacher(self._checks))

        probes = np.vstack([self._rows, self._made_up_rows(self._made_up_count(self._most))])
        outputs, weights = teacher(probes), np.ones((len(probes), 1))
        if copy.has_chances:
            # An error in the output matters most where the chance is middling.
            chance = shown(copy, outputs)
            weights = (chance * (1 - chance)).max(axis=1, keepdims=True) + _LEAST_WEIGHT
        self._intercepts = np.array([machine.intercept for machine in copy.machines])
        # A novelty detector keeps its intercept: that is its verdict on anything far away.
        self._regression = Regression(
            first,
            probes.take(first.columns, axis=1),
            outputs - self._intercepts,
            weights,
            constant=not copy.task.trusts_far_rows,
        )

    def attempts(self) -> Iterator[tuple[Machines, float]]:
        """Yield ever more centres with their deviation. Moving them is dear, so it comes last."""
        blends = Blends.around(self._near[:_CANDIDATES], self._subjects)
        order = self._sample(0).most_useful(blends.centres(self._points), self._most)
        count = _FEWEST
        while count < self._most:
            some = blends.take(order[:count])
            yield (found := self._tried(some))
            if found[1] < _NEAR * self._aim:
                yield self._tried(self._moved(some, _STEPS))
            count *= 2
        yield self._tried(blends.take(order))
        yield self._tried(self._moved(blends.take(order), _LAST_STEPS))

    def _moved(self, blends: Blends, steps: int) -> Blends:
        taken, count = itertools.count(1), len(blends.members)
        regression = self._sample(count)
        # A step forms the kernel and its gradient, and the normal equations.
        work = count * (2 * regression.probes.size + count * len(regression.probes))

        def enough(moved: Blends) -> bool:
            return next(taken) % _STEPS_A_CHECK == 0 and self._tried(moved)[1] <= self._aim

        return regression.moved(blends, self._points, min(steps, int(_MOST_WORK / work)), enough)

    def _tried(self, blends: Blends) -> tuple[Machines, float]:
        centres, sizes = blends.published(self._points), blends.sizes
        coef = self._sample(len(centres)).solve(centres)[0]
        intercepts = self._intercepts + coef[len(centres) :].sum(axis=0)
        each = zip(self._copy.machines, coef[: len(centres)].T, intercepts.tolist(), strict=True)
        machines = tuple(
            replace(machine.over(centres, own.copy(), sizes), intercept=intercept)
            for machine, own, intercept in each
        )
        found = shown(self._copy, JointOutputs(machines)(self._checks))
        return machines, float(np.abs(found - self._wanted).max())

    def _made_up_count(self, centres: int) -> int:
        return _FEWEST_PROBES + _PROBES_A_CENTRE * centres

    def _sample(self, centres: int) -> Regression:
        """Return the regression on as many probes as so many centres need."""
        return self._regression.first(len(self._rows) + self._made_up_count(centres))

    def _made_up_rows(self, count: int) -> FloatArray:
        """Make up rows: each takes some features from a neighbour, and a few from anybody."""
        rng, rows, space = self._rng, self._rows, self._copy.space
        own, shape = rng.integers(len(rows), size=count), (count, len(space.features))
        near = self._near[own, rng.integers(min(len(rows), _NEIGHBOURS), size=count)]
        mixed = rng.random(shape) < rng.uniform(0, _FROM_NEIGHBOUR, (count, 1))
        donors = np.where(mixed, near[:, None], own[:, None])
        strangers = rng.random(shape) < _FROM_ANYBODY
        donors = np.where(strangers, rng.integers(len(rows), size=shape), donors)
        made = np.take_along_axis(rows, donors[:, space.owner], axis=0)
        jitter = (
            space.numeric[space.owner]
            * rng.normal(0, _JITTER, made.shape)
            * (rows[near] - rows[own])
        )
        return np.asarray(made + jitter)
