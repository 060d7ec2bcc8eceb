"""Rankers: how useful each group is to one member."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Protocol

import numpy as np
from numpy.typing import ArrayLike

from mistic_lab import plugins
from mistic_lab.arrays import FloatArray, IntArray, compiled
from mistic_lab.selection.needs import Needs
from mistic_lab.selection.perturbation import Measures, Perturber, first_order_importance
from mistic_lab.selection.study import Study
from mistic_lab.svm.fit import Fit
from mistic_lab.svm.problem import Candidate
from mistic_lab.svm.rough import RoughTrainer
from mistic_lab.svm.scoring import Trial, evaluate
from mistic_lab.svm.training import Trainer
from mistic_lab.svm.workers import Workers

ROW_SETS = ("train", "test", "sample")
# In a larger panel no one column moves the kernel far, so a first-order importance will do.
_EXACT_UP_TO = 5
# In a panel of up to so many groups, a column is a copy if a better one leaves it less than this
# share of its variance. Above a correlation of 0.84, two measurements add little to one.
_COPIES_UP_TO, _COPY_LEAVES = 30, 0.3
# The C of the machine that ranks. Few rows need a softer margin still, in step with their number.
_SOFT_COST, _ROWS_A_COST = 0.35, 300


def rank_items(score: ArrayLike, descending: bool = False) -> IntArray:
    """Give each value its place in sorted order, from 0. Equal values keep their order.

    Examples
    --------
    >>> rank_items([0.3, 0.1, 0.3]).tolist()
    [1, 0, 2]
    >>> rank_items([0.3, 0.1, 0.3], descending=True).tolist()
    [0, 2, 1]
    """
    values = np.asarray(score, dtype=np.float64)
    return np.argsort(np.argsort(-values if descending else values, kind="stable"))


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


class Ranker(Protocol):
    """Orders groups for one member."""

    def __call__(self, probe: Probe, /) -> ArrayLike:
        """Return a number for each of ``probe.groups``; larger is more useful."""


@dataclass(frozen=True)
class ImportanceRanker:
    """Signed importance alone."""

    def __call__(self, probe: Probe, /) -> FloatArray:
        return probe.importance()


def soft_margin_machine(study: Study, size: int, start: Candidate) -> Candidate:
    """Return the machine to rank by. It takes from ``start`` what it does not set itself."""
    kernel = {**start.kernel, **study.problem.kernel.grid(size)[-1]}
    cost = study.problem.task.ranking_cost * min(_SOFT_COST, len(study.problem.X) / _ROWS_A_COST)
    cost /= study.problem.kernel.magnitude(size)
    # Without balance, so soft a margin would give up on a rare class. No risk is wanted of it,
    # and the plain hinge ranked a little better on real tables.
    model = {**start.model, "C": cost, "class_weight": "balanced", "rounding": 0.0}
    return Candidate(model, kernel)


@Needs(scores=False, one_thread=False, machine=soft_margin_machine)
@dataclass(frozen=True)
class SoftMarginRanker:
    """Signed importance in a soft-margin machine with the narrowest kernel of the usual grid.

    The tuned machine is a poor guide. Among many noise columns tuning favours a nearly linear
    kernel, which is blind to interactions, or a hard margin, which a few rows decide. The columns
    must be standardised. In a large panel no one column moves the kernel far, so there the
    importance is taken to first order.
    """

    def __call__(self, probe: Probe, /) -> FloatArray:
        worth = self._importance(probe)
        return (
            worth if probe.adding or len(worth) > _COPIES_UP_TO else _less_for_copies(probe, worth)
        )

    def _importance(self, probe: Probe) -> FloatArray:
        study, groups = probe.study, probe.study.groups
        size = groups.size(probe.panel)
        machine = soft_margin_machine(study, size, study.grid(size)[0])
        exact = probe.adding or size <= _EXACT_UP_TO
        if probe.rough and not probe.adding:
            columns = groups.columns(probe.panel)
            owner = groups.owner[columns]
            worth = probe.rough[probe.member].importance(columns, owner, machine, exact)
            return np.bincount(owner, worth)[probe.panel] / groups.divisors[probe.panel]
        soft = probe.with_parameters(machine)
        if exact:
            return soft.importance()
        return first_order_importance(study, soft.fits[probe.member])[probe.groups]


def _less_for_copies(probe: Probe, worth: FloatArray) -> FloatArray:
    """Discount a group that repeats a better one. With frozen coefficients, both look needed."""
    study, columns = probe.study, probe.study.groups.columns(probe.panel)
    places = probe.panel.searchsorted(study.groups.owner[columns])
    cells = study.problem.X.take(columns, axis=1)[study.splits[probe.member].train]
    return np.asarray(worth.min() + (worth - worth.min()) * _own_shares(cells, places, worth) ** 2)


@compiled
def _own_shares(cells: FloatArray, places: IntArray, worth: FloatArray) -> FloatArray:
    """Return each group's factor: that of its column which repeats a better group's least."""
    sums, products = np.dot(np.ones(len(cells)), cells), np.dot(cells.T, cells)
    for i in range(len(sums)):
        for j in range(len(sums)):
            products[i, j] -= sums[i] * sums[j] / len(cells)
    shares = np.zeros(len(worth))
    for i, place in enumerate(places):
        share = 1.0
        for j, other in enumerate(places):
            if (worth[other], -j) > (worth[place], -i) and other != place:
                left = 1 - products[i, j] ** 2 / (products[i, i] * products[j, j] + 1e-12)
                share = min(share, left / _COPY_LEAVES)
        shares[place] = max(shares[place], share)
    return shares


@dataclass(frozen=True)
class ValidationRanker:
    """The change in the member's validation score, with its coefficients frozen.

    A one-class machine never sees an outlier, so only its validation rows can say which
    features expose one.
    """

    def __call__(self, probe: Probe, /) -> FloatArray:
        study, fit = probe.study, probe.fits[probe.member]
        test = study.splits[probe.member].test
        changes = Perturber(study, [fit], probe.groups, probe.adding).changes(study.problem.X[test])
        decision = fit.decision[:, test] - changes
        probability = fit.probability(decision) if fit.calibrations else None
        trial = Trial.of(study.problem, test, decision, probability, probe.member)
        scores = np.nan_to_num(evaluate(study.scorer, trial)["score"])
        return scores if probe.adding else -scores


@dataclass(frozen=True)
class BlendRanker:
    """The rank of ``weight`` parts contribution rank and ``1 - weight`` parts importance rank."""

    weight: float = 0.75
    num_samples: int = 100
    seed: int | None = 0

    def __call__(self, probe: Probe, /) -> IntArray:
        measures = probe.measures(self.num_samples, self.seed)
        contribution = rank_items(measures.contribution)
        problem = probe.study.problem
        if problem.task.one_class and probe.adding:
            nu = problem.settings(probe.fits[probe.member].candidate.model)["nu"]
            covers = measures.inside >= 1 - nu - 1e-12
            contribution = rank_items(contribution + len(contribution) * covers)
        importance = rank_items(measures.importance)
        return rank_items(self.weight * contribution + (1 - self.weight) * importance)


def best_first(ranker: Ranker, probes: Sequence[Probe]) -> IntArray:
    """Order the groups of members that share a panel, by the sum of their ranks."""
    groups = probes[0].groups
    if len(groups) < 2:
        return groups
    answers = [np.asarray(ranker(probe), dtype=np.float64) for probe in probes]
    for answer in answers:
        if answer.shape != groups.shape or np.isnan(answer).any():
            raise ValueError(
                f"The ranker must return {len(groups)} numbers, one for each group, and no NaN; "
                f"it returned shape {answer.shape}."
            )
    if len(answers) == 1:
        return probes[0].study.groups.best_first(groups, answers[0])
    # Equal values share a rank, and raw values break ties, so that the table's order does not.
    ranks = [np.sort(answer).searchsorted(answer) for answer in answers]
    return probes[0].study.groups.best_first(groups, np.sum(ranks, 0), np.sum(answers, 0))


DEFAULT_RANKER: Ranker = plugins.register("ranker", "importance", ImportanceRanker())
plugins.register("ranker", "soft_margin", SoftMarginRanker())
plugins.register("ranker", "validation", ValidationRanker())
plugins.register("ranker", "contribution", BlendRanker(weight=1.0))
plugins.register("ranker", "combined", BlendRanker())
