"""Training a grid of candidates on several training sets, each from a neighbour's solution."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.special import expit

from mistic_lab.arrays import FloatArray, IntArray
from mistic_lab.svm.batches import add_offsets, offset_variance
from mistic_lab.svm.calibration import fit_sigmoids
from mistic_lab.svm.dual import Chain, Solutions
from mistic_lab.svm.fit import Fit
from mistic_lab.svm.folds import folds_within
from mistic_lab.svm.gram import Grams
from mistic_lab.svm.machine import Calibration
from mistic_lab.svm.problem import Candidate, Problem, Split
from mistic_lab.svm.smo import Single
from mistic_lab.svm.workers import Workers


@dataclass(frozen=True, eq=False)
class TrainedGrid:
    """Every candidate, trained on one training set.

    ``solved[family][fold][output]`` holds the solutions of the candidates in one of ``families``,
    which share kernel parameters. Fold 0 is the whole training set; the rest are ``folds``.
    """

    problem: Problem
    columns: IntArray
    candidates: Sequence[Candidate]
    families: list[list[int]]
    folds: list[Split]
    solved: list[list[list[Solutions]]]

    def _decision(self, fold: int) -> FloatArray:
        decision = np.empty((len(self.candidates), *self.problem.targets.shape))
        for family, solved in zip(self.families, self.solved, strict=True):
            for output, each in enumerate(solved[fold]):
                decision[family, output] = each.decisions
        return decision

    @cached_property
    def decision(self) -> FloatArray:
        """Decision values, with shape (candidates, outputs, rows)."""
        return self._decision(0)

    @cached_property
    def _sigmoids(self) -> FloatArray:
        """Slopes and offsets, with shape (2, candidates, outputs)."""
        held_out = [self._decision(k + 1)[..., fold.test] for k, fold in enumerate(self.folds)]
        values = np.concatenate(held_out, axis=-1)
        rows = np.concatenate([fold.test for fold in self.folds])
        weights, truths = self.problem.weights_of(rows), self.problem.targets[:, rows]
        fitted = [fit_sigmoids(values[:, k], truth > 0, weights) for k, truth in enumerate(truths)]
        return np.stack(fitted, axis=-1)

    def probability(self, rows: IntArray) -> FloatArray | None:
        if not self.folds:
            return None
        slope, offset = self._sigmoids[..., None]
        probability: FloatArray = expit(slope * self.decision[..., rows] + offset)
        return probability

    def fit(self, index: int, metrics: Mapping[str, float] | None = None) -> Fit:
        """Return one candidate's fit."""
        family = next(k for k, members in enumerate(self.families) if index in members)
        position, solved = self.families[family].index(index), self.solved[family][0]
        coef, at_bound = zip(*(each.coefficients(position) for each in solved), strict=True)
        sigmoids = self._sigmoids[:, index].T.tolist() if self.folds else []
        return Fit(
            columns=self.columns,
            candidate=self.candidates[index],
            coef=np.array(coef),
            at_bound=np.array(at_bound),
            intercepts=np.array([each.intercepts[position] for each in solved]),
            decision=self.decision[index].copy(),
            calibrations=tuple(Calibration(*pair) for pair in sigmoids),
            metrics=metrics or {},
        )


class Trainer:
    """Trains on fixed training sets, and remembers its last solutions as warm starts.

    ``floor`` is the tightest tolerance that it solves to, whatever the candidates ask.
    """

    def __init__(
        self,
        problem: Problem,
        sets: Sequence[IntArray],
        floor: float,
        grams: Grams,
        workers: Workers,
    ) -> None:
        self._problem, self._floor, self._grams, self._workers = problem, floor, grams, workers
        sets = [train[problem.learnable[train]] for train in sets]
        if not all(map(len, sets)):
            raise ValueError("A split has no inliers (+1) to train on.")
        self._folds = [folds_within(problem, t, 5) if problem.probability else [] for t in sets]
        if problem.probability and not all(self._folds):
            raise ValueError(
                "Probabilities need at least two training rows (or groups) of each class in each "
                "split."
            )
        self._sets = [
            [train, *(fold.train for fold in folds)]
            for train, folds in zip(sets, self._folds, strict=True)
        ]
        self._chains: dict[tuple[int, int, int, str], Chain] = {}
        self._starts: dict[tuple[Chain, int], Solutions] = {}
        self.unfinished = 0

    def forget(self) -> None:
        """Drop the warm starts, before a panel that does not resemble the last."""
        self._starts.clear()

    def train(
        self, which: Sequence[int], columns: IntArray, candidates: Sequence[Candidate]
    ) -> list[TrainedGrid]:
        """Train every candidate on ``columns``, once for each training set in ``which``."""
        problem = self._problem
        by_kernel: dict[object, list[int]] = {}
        for index, candidate in enumerate(candidates):
            # A rounded hinge may have more variables than a plain one, and a chain shares them.
            key = candidate.kernel, candidate.model.get("rounding")
            by_kernel.setdefault(key, []).append(index)
        families = list(by_kernel.values())
        settings = [problem.kernel.resolve(candidates[f[0]].kernel, len(columns)) for f in families]
        chains = [self._chains_of(which, [candidates[k] for k in family]) for family in families]

        def solve(task: tuple[Chain, int, Single]) -> None:
            chain, family, gram = task
            start = self._starts.get((chain, family))
            self._starts[chain, family] = chain.solve(gram, self._workers.run.stop_flag, start)

        needed = np.bincount(np.concatenate([self._sets[k][0] for k in which])).nonzero()[0]
        for wave in self._grams.waves(problem.X.take(columns, axis=1), settings, needed):
            if (batches := problem.offset_batches) is not None:
                for gram in wave.values():
                    add_offsets(gram, needed, batches, offset_variance(problem, len(columns)))
            tasks = [
                (chain, family, gram)
                for family, gram in wave.items()
                for folds in chains[family]
                for outputs in folds
                for chain in outputs
            ]
            self._workers.map(solve, tasks)
            self.unfinished += sum(self._starts[task[:2]].unfinished for task in tasks)

        def collect(position: int) -> list[list[list[Solutions]]]:
            return [
                [[self._starts[chain, family] for chain in outputs] for outputs in each[position]]
                for family, each in enumerate(chains)
            ]

        return [
            TrainedGrid(problem, columns, candidates, families, self._folds[k], collect(position))
            for position, k in enumerate(which)
        ]

    def _chains_of(self, which: Sequence[int], family: list[Candidate]) -> list[list[list[Chain]]]:
        """Return a family's chain for each training set, fold and output."""
        models = [candidate.model for candidate in family]
        name = repr(models)

        def chain(k: int, fold: int, output: int) -> Chain:
            key = k, fold, output, name
            if key not in self._chains:
                train = self._sets[k][fold]
                self._chains[key] = Chain(self._problem, train, output, models, self._floor)
            return self._chains[key]

        outputs = range(len(self._problem.targets))
        return [
            [[chain(k, fold, output) for output in outputs] for fold in range(len(self._sets[k]))]
            for k in which
        ]
