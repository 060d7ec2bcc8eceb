"""Tuning one panel's reduced-set machine, and training it on every row."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.special import expit

from mistic_lab.arrays import FloatArray, IntArray
from mistic_lab.selection.outcome import Selection
from mistic_lab.selection.study import Study
from mistic_lab.svm.calibration import fit_sigmoids
from mistic_lab.svm.centres import cluster
from mistic_lab.svm.comparing import first_unless_beaten
from mistic_lab.svm.fit import Ensemble, Fit
from mistic_lab.svm.problem import Candidate, Split
from mistic_lab.svm.reduced import Basis, Hinges, ReducedFit
from mistic_lab.svm.scoring import Trial, evaluate
from mistic_lab.svm.workers import Workers

CENTRES = 500
_ROWS_A_CENTRE = 30
# What the default grid's values are multiplied by, for as long as that gains enough.
_MOVES = {"gamma": (1 / 3, 3.0), "C": (8.0, 1 / 8)}
_MOST_MOVES = 4


@dataclass(frozen=True, eq=False)
class Tall:
    """A table too tall for the exact solver.

    Attributes
    ----------
    study : Study
        Of all its rows.
    rows : ndarray of int
        A large sample in random order, which tunes the machine and trains the members.
    margin : float
        The share by which a rival must lower the error to win.
    free : bool
        Whether tuning may leave the grid: the default one is meant for small tables.
    widens : bool
        Whether the panel may grow beyond the search's choice.
    """

    study: Study
    rows: IntArray
    margin: float
    free: bool
    widens: bool

    def sampled(self, number: int) -> Split:
        """Return the rows of one split that are in the sample."""
        return Split(*(self.rows[np.isin(self.rows, side)] for side in self.study.splits[number]))


class Tuned(NamedTuple):
    """A candidate, solved on the first split and scored on its validation rows."""

    candidate: Candidate
    basis: Basis
    solution: FloatArray
    score: float


def train(tall: Tall, selection: Selection, workers: Workers) -> tuple[Ensemble, list[Fit]]:
    """Return the members that calibrate; then the machine of all rows, and its own members."""
    groups, progress = tall.study.groups, workers.run.progress
    progress(0, 2, "training")
    trainer = PanelTrainer(tall, selection.panel, workers, CENTRES)
    tuned = trainer.tune(selection.unified.candidate)
    progress(1, 2, "training")
    sets = [tall.sampled(number).train for number in range(len(tall.study.splits))]
    whole, *members = trainer.fits(tuned, [np.arange(len(tall.study.problem.X)), *sets])
    held_out = list(members)
    for number, member in enumerate(selection.ensemble.members):
        # After per-fold runs, a member calibrates on the panel that its own rows chose.
        if not np.array_equal(member.columns, trainer.columns):
            own = PanelTrainer(tall, groups.panel(member.columns), workers, CENTRES)
            (held_out[number],) = own.fits(own.attempt(tuned.candidate), [sets[number]])
    progress(2, 2, "training")
    return Ensemble(tuple(held_out), tuned.candidate), [whole, *members]


class PanelTrainer:
    """Trains machines on one panel's columns, over one set of centres."""

    def __init__(self, tall: Tall, panel: IntArray, workers: Workers, count: int) -> None:
        self._tall, self._workers = tall, workers
        self._size, self.columns = tall.study.groups.size(panel), tall.study.groups.columns(panel)
        self._problem = tall.study.problem.robust(self.columns)
        self._X = self._problem.X.take(self.columns, axis=1)
        train, self._test = tall.sampled(0)
        self.train = self._learnable(train)
        rows = self._learnable(tall.rows)[: count * _ROWS_A_CENTRE]
        self._centres = cluster(self._X[rows], count, workers.run)

    def tune(self, usual: Candidate) -> Tuned:
        """Start from the ``usual`` candidate, and take any that clearly beats it."""
        best, grid = self.attempt(usual), self._tall.study.grid(self._size)
        # Without a cost there are only outliers to score by, of which the search had most.
        if "C" not in usual.model and self._tall.free:
            return best
        if not self._tall.free:
            for candidate in (each for each in grid if each != usual):
                best = self.better(best, self.attempt(candidate, best))
            return best
        tried = {usual}
        for name in ["C", *(name for name in _MOVES if usual.parameters.get(name))]:
            best = self._climbed(best, name, tried)
        return best

    def _climbed(self, start: Tuned, name: str, tried: set[Candidate]) -> Tuned:
        """Move one parameter in the first direction that gains, for as long as it does."""
        best = start
        for factor in _MOVES[name]:
            for _ in range(_MOST_MOVES):
                if (candidate := _scaled(best.candidate, name, factor)) in tried:
                    break
                tried.add(candidate)
                rival = self.attempt(candidate, best)
                if (best := self.better(best, rival)) is not rival:
                    break
            if best is not start:
                break
        return best

    def attempt(self, candidate: Candidate, near: Tuned | None = None) -> Tuned:
        """Solve and score a candidate, from the solution of a ``near`` one if that helps."""
        problem, test = self._problem, self._test
        if near and near.candidate.kernel == candidate.kernel:
            basis, start = near.basis, near.solution
        else:
            basis = Basis(problem, self._X, self._centres, candidate.kernel, self._workers)
            start = None
        solution = basis.solve(Hinges(problem, self.train, candidate.model), start)
        decision, truth = basis.decision([solution], test), problem.targets[:, test]
        probability = None
        if problem.probability:
            sigmoids = [
                fit_sigmoids(decision[:, k], own > 0, problem.weights_of(test))
                for k, own in enumerate(truth)
            ]
            slope, offset = np.swapaxes(sigmoids, 0, 1)
            probability = expit(slope * decision + offset)
        metrics = evaluate(self._tall.study.scorer, Trial.of(problem, test, decision, probability))
        return Tuned(candidate, basis, solution, float(metrics["score"][0]))

    def better(self, usual: Tuned, rival: Tuned) -> Tuned:
        scores = np.array([usual.score, rival.score])
        beaten = np.isfinite(scores).all() and first_unless_beaten(scores, self._tall.margin)
        return rival if beaten else usual

    def fits(self, tuned: Tuned, sets: Sequence[IntArray]) -> list[ReducedFit]:
        """Train a tuned candidate on each set of rows."""
        candidate, basis, start, _ = tuned
        everything, solutions, totals = np.arange(len(self._X)), [], []
        for rows in sets:
            hinges = Hinges(self._problem, self._learnable(rows), candidate.model)
            # A one-class machine's outputs grow with the number of its rows.
            growth = len(hinges.rows) / len(self.train) if hinges.total else 1.0
            solutions.append(basis.solve(hinges, start * growth))
            totals.append(hinges.total)
        count = len(self._centres.points)
        return [
            ReducedFit(
                columns=self.columns,
                candidate=candidate,
                coef=weights[:, :count],
                at_bound=np.zeros((len(weights), count), bool),
                intercepts=weights[:, -1],
                decision=decision,
                centres=self._centres,
                total=total,
            )
            for weights, decision, total in zip(
                map(basis.weights, solutions),
                basis.decision(solutions, everything),
                totals,
                strict=True,
            )
        ]

    def _learnable(self, rows: IntArray) -> IntArray:
        return rows[self._problem.learnable[rows]]


def _scaled(candidate: Candidate, name: str, factor: float) -> Candidate:
    sides = candidate.model, candidate.kernel
    return Candidate(*({k: v * factor if k == name else v for k, v in s.items()} for s in sides))
