"""Choosing each member's best candidate."""

import warnings
from collections import deque
from collections.abc import Sequence
from dataclasses import replace
from functools import cache

import numpy as np
from sklearn.exceptions import ConvergenceWarning

from mistic_lab.arrays import FloatArray, IntArray
from mistic_lab.svm.comparing import first_best, first_unless_beaten, mean_of_known
from mistic_lab.svm.dual import SEARCH_TOLERANCE
from mistic_lab.svm.fit import Ensemble, Fit
from mistic_lab.svm.gram import Grams
from mistic_lab.svm.problem import Candidate, Problem, Split
from mistic_lab.svm.scoring import Scorer, Trial, evaluate_members, score_fit
from mistic_lab.svm.training import TrainedGrid, Trainer
from mistic_lab.svm.workers import Workers

_FINAL_TOLERANCE = 1e-8
# An annealed search changes one member at a time and often goes back.
_REMEMBERED_PANELS = 3

Request = tuple[IntArray, Sequence[Candidate]]


class Tuner:
    """Tunes an ensemble again and again during one run."""

    def __init__(
        self,
        problem: Problem,
        splits: Sequence[Split],
        scorer: Scorer,
        grams: Grams,
        workers: Workers,
        pooled: bool = False,
    ) -> None:
        self._pooled = pooled
        self._problem, self._splits, self._scorer, self._workers = problem, splits, scorer, workers
        self._grams = grams
        sets = [split.train for split in splits]
        self.trainer = Trainer(problem, sets, SEARCH_TOLERANCE, self._grams, workers)
        self._recent: list[deque[TrainedGrid]] = [deque(maxlen=_REMEMBERED_PANELS) for _ in splits]
        self._warned = False

    def tune(
        self, requests: Sequence[Request], separately: bool, margin: float = 0.0
    ) -> tuple[Ensemble, FloatArray]:
        """Try each member's candidates on its columns; return the winners and the mean scores.

        The first candidate wins, unless the best lowers its error by the share ``margin``.
        """
        grids = self._train(requests)

        @cache
        def fits(index: int) -> tuple[Fit, ...]:
            return tuple(grid.fit(index) for grid in grids)

        def trial(member: int) -> Trial:
            grid, test = grids[member], self._splits[member].test
            decision, probability = grid.decision[..., test], grid.probability(test)
            return Trial.of(self._problem, test, decision, probability, member, fits)

        trials = list(map(trial, range(len(grids))))
        metrics = evaluate_members(self._scorer, trials, self._pooled, self._workers.run.check)
        means = mean_of_known(np.array([each["score"] for each in metrics]))
        best = first_unless_beaten(means, margin) if margin else first_best(means)
        members = []
        for grid, each in zip(grids, metrics, strict=True):
            winner = first_best(each["score"]) if separately else best
            won = {name: float(values[winner]) for name, values in each.items()}
            members.append(grid.fit(winner, won))
        return Ensemble(tuple(members), grids[0].candidates[best]), means

    def rescore(self, ensemble: Ensemble, rows: IntArray | None = None) -> Ensemble:
        """Score finished members on their validation rows, or all of them on ``rows``."""
        fits = ensemble.members
        tests = [split.test if rows is None else rows for split in self._splits]
        scored = (
            replace(fits[k], metrics=score_fit(self._scorer, self._problem, fits, k, test))
            for k, test in enumerate(tests)
        )
        return replace(ensemble, members=tuple(scored))

    def train_final(self, rows: IntArray, columns: IntArray, candidate: Candidate) -> Fit:
        """Train one candidate on ``rows``, to the tolerance that it asks for."""
        problem = self._problem.robust(columns)
        trainer = Trainer(problem, [rows], _FINAL_TOLERANCE, self._grams, self._workers)
        fit = trainer.train([0], columns, [candidate])[0].fit(0)
        self._warn_if_unfinished(trainer)
        return fit

    def _train(self, requests: Sequence[Request]) -> list[TrainedGrid]:
        """Train what is not remembered. Members that ask for the same share their kernels."""

        def answers(grid: TrainedGrid, request: Request) -> bool:
            return _same((grid.columns, grid.candidates), request)

        found: dict[int, TrainedGrid] = {}
        for member, recent in enumerate(self._recent):
            if known := [grid for grid in recent if answers(grid, requests[member])]:
                found[member] = known[0]
                recent.remove(known[0])
        batches: list[list[int]] = []
        for member in sorted(set(range(len(requests))) - set(found)):
            alike = (batch for batch in batches if _same(requests[batch[0]], requests[member]))
            if (batch := next(alike, None)) is None:
                batches.append(batch := [])
            batch.append(member)

        def train(batch: list[int]) -> None:
            found.update(zip(batch, self.trainer.train(batch, *requests[batch[0]]), strict=True))

        spread = len(batches) > 1 and self._grams.side_by_side
        list(self._workers.map(train, batches) if spread else map(train, batches))
        for member, recent in enumerate(self._recent):
            recent.append(found[member])
        self._warn_if_unfinished(self.trainer)
        return [found[member] for member in range(len(requests))]

    def _warn_if_unfinished(self, trainer: Trainer) -> None:
        if trainer.unfinished and not self._warned:
            self._warned = True
            warnings.warn(
                "The solver hit its iteration limit, so some scores are approximate. "
                "Scale the columns, lower C or raise max_iter.",
                ConvergenceWarning,
                stacklevel=2,
            )


def _same(one: Request, other: Request) -> bool:
    return np.array_equal(one[0], other[0]) and one[1] == other[1]
