"""What a ranker is shown of one member at one step."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from mistic_lab.arrays import FloatArray, IntArray
from mistic_lab.selection.perturbation import Measures, Perturber
from mistic_lab.selection.study import Study
from mistic_lab.svm.fit import Fit
from mistic_lab.svm.problem import Candidate
from mistic_lab.svm.rough import RoughTrainer
from mistic_lab.svm.training import Trainer
from mistic_lab.svm.workers import Workers

ROW_SETS = ("train", "test", "sample")


def check_row_set(name: str) -> None:
    if name not in ROW_SETS:
        raise ValueError(f"set_for_rank must be one of {ROW_SETS}, not {name!r}.")


@dataclass(frozen=True, eq=False)
class Probe:
    """One member at one step, as a ranker sees it.

    Attributes
    ----------
    study : Study
        Has the table (``problem.X``, ``problem.targets``), the ``splits`` and the ``groups``.
    fits : sequence of Fit
    panel : ndarray of int
        The groups that this member's machine reads.
    team : tuple of int
        The members that share this one's panel, and are ranked with it.
    member : int
        The position in ``fits`` and ``study.splits`` of the member to rank for.
    adding : bool
        Whether the groups to rank are outside the panel.
    row_set : {"train", "test", "sample"}
        Where contributions are measured.
    """

    study: Study
    fits: Sequence[Fit]
    panel: IntArray
    team: tuple[int, ...]
    member: int
    adding: bool
    row_set: str
    workers: Workers = field(repr=False)
    trainer: Trainer | None = field(default=None, repr=False)
    rough: Sequence[RoughTrainer] = field(default=(), repr=False)
    # Shared by the probes of a team, because one pass measures all members that are alike.
    measured: dict[object, Measures] = field(default_factory=dict, repr=False)
    retrained: dict[Candidate, "Probe"] = field(default_factory=dict, repr=False)

    @property
    def groups(self) -> IntArray:
        """The groups to rank, in the order that the ranker must answer in."""
        return self.study.groups.outside(self.panel) if self.adding else self.panel

    def with_parameters(self, candidate: Candidate) -> "Probe":
        """Return this probe with its team trained again, on the same panel, with ``candidate``."""
        if all(self.fits[member].candidate == candidate for member in self.team):
            return self
        if candidate not in self.retrained:
            assert self.trainer is not None
            fits = list(self.fits)
            grids = self.trainer.train(self.team, fits[self.member].columns, [candidate])
            for member, grid in zip(self.team, grids, strict=True):
                fits[member] = grid.fit(0)
            self.retrained[candidate] = replace(self, fits=fits, measured={}, retrained={})
        return replace(self.retrained[candidate], member=self.member)

    def importance(self) -> FloatArray:
        """Return each group's effect on the frozen dual objective."""
        return self._measure(None).importance

    def measures(self, num_samples: int = 100, seed: int | None = 0) -> Measures:
        """Return importance and contribution. The arguments shape the ``"sample"`` rows."""
        check_row_set(self.row_set)
        return self._measure((num_samples, seed))

    def _measure(self, sampling: tuple[int, int | None] | None) -> Measures:
        if (self.member, sampling) in self.measured:
            return self.measured[self.member, sampling]
        own, problem = self.fits[self.member], self.study.problem
        alike = [k for k in self.team if self.fits[k].candidate.kernel == own.candidate.kernel]
        table, watched = problem.X, np.zeros((len(alike), len(problem.X)), dtype=bool)
        usable = problem.learnable
        if sampling and self.row_set == "sample":
            source = table[self.study.development[usable[self.study.development]]]
            shape = sampling[0], table.shape[1]
            drawn = np.random.default_rng(sampling[1]).normal(source.mean(0), source.std(0), shape)
            table = np.vstack([table, drawn])
            watched = np.pad(watched, ((0, 0), (0, len(drawn))), constant_values=True)
        elif sampling:
            for position, member in enumerate(alike):
                watched[position, getattr(self.study.splits[member], self.row_set)] = True
            watched &= usable
        perturber = Perturber(self.study, [self.fits[k] for k in alike], self.groups, self.adding)
        results = perturber.measure(table, watched, self.workers)
        self.measured.update({(k, sampling): one for k, one in zip(alike, results, strict=True)})
        return self.measured[self.member, sampling]
