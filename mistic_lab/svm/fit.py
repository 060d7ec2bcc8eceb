"""A trained member, held compactly in terms of the training table."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np

from mistic_lab.arrays import BoolArray, FloatArray, IntArray
from mistic_lab.svm.comparing import (
    mean_of_known,
)
from mistic_lab.svm.machine import Calibration, Machine
from mistic_lab.svm.problem import Candidate, Problem, Split


@dataclass(frozen=True, eq=False)
class Fit:
    """A machine for each output, all on the same columns with the same parameters.

    ``coef``, ``at_bound`` and ``decision`` have shape (outputs, rows of the table).
    """

    columns: IntArray
    candidate: Candidate
    coef: FloatArray
    at_bound: BoolArray
    intercepts: FloatArray
    decision: FloatArray
    calibrations: tuple[Calibration, ...] = ()
    metrics: Mapping[str, float] = field(default_factory=dict)

    @property
    def mass(self) -> float:
        """The sum of the dual's variables, which a one-class machine's outputs grow with."""
        return float(self.coef.sum())

    def machines(self, problem: Problem) -> tuple[Machine, ...]:
        """Return machines that stand alone, with their own copy of the support vectors."""
        params = problem.kernel.resolve(self.candidate.kernel, len(self.columns))
        supports = [np.flatnonzero(coef) for coef in self.coef]
        return tuple(
            Machine(
                kernel=problem.kernel,
                params=params,
                columns=self.columns,
                support=problem.X[np.ix_(rows, self.columns)],
                coef=self.coef[output, rows],
                intercept=float(self.intercepts[output]),
                rows=rows,
                at_bound=self.at_bound[output, rows],
                calibration=self.calibrations[output] if self.calibrations else None,
            )
            for output, rows in enumerate(supports)
        )

    def probability(self, decision: FloatArray) -> FloatArray:
        """Calibrate decision values whose last two axes are outputs and rows."""
        parts = [each(decision[..., k, :]) for k, each in enumerate(self.calibrations)]
        return np.stack(parts, axis=-2)


@dataclass(frozen=True, eq=False)
class Ensemble:
    """A fit for each split. ``consensus`` is the candidate with the best mean score."""

    members: tuple[Fit, ...]
    consensus: Candidate

    @property
    def scores(self) -> tuple[float, ...]:
        return tuple(member.metrics["score"] for member in self.members)

    @property
    def score(self) -> float:
        return float(mean_of_known(np.array(self.scores)))


def out_of_fold(
    values: Sequence[FloatArray], splits: Sequence[Split]
) -> tuple[IntArray, FloatArray]:
    """Average each member's (outputs, rows) ``values`` over the members that held a row out.

    Returns the rows that any member held out, and their means.
    """
    total, count = np.zeros(values[0].shape), np.zeros(values[0].shape[1])
    for each, split in zip(values, splits, strict=True):
        total[:, split.test] += each[:, split.test]
        count[split.test] += 1
    rows = np.flatnonzero(count)
    return rows, total[:, rows] / count[rows]
