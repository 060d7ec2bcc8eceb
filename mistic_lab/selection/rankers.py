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
from mistic_lab.svm.rough import RoughTrainer, gathered
from mistic_lab.svm.scoring import Trial, evaluate
from mistic_lab.svm.smo import Single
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
        study, groups = probe.study, probe.study.groups
        size, columns = groups.size(probe.panel), groups.columns(probe.panel)
        machine = soft_margin_machine(study, size, study.grid(size)[0])
        if probe.adding:
            return probe.with_parameters(machine).importance()
        places, exact = probe.panel.searchsorted(groups.owner[columns]), size <= _EXACT_UP_TO
        if probe.rough:
            by_column = probe.rough[probe.member].importance(columns, places, machine, exact)
            worth = np.bincount(places, by_column) / groups.divisors[probe.panel]
        elif exact:
            worth = probe.with_parameters(machine).importance()
        else:
            soft = probe.with_parameters(machine).fits[probe.member]
            worth = first_order_importance(study, soft)[probe.panel]
        if len(worth) > _COPIES_UP_TO:
            return worth
        cells = gathered(study.problem.X, study.splits[probe.member].train, columns)
        return _less_for_copies(np.ascontiguousarray(worth), places, cells)


@compiled
def _less_for_copies(worth: FloatArray, places: IntArray, cells: Single) -> FloatArray:
    """Discount a group that repeats a better one: with frozen coefficients, both look needed.

    ``places`` has each column's group. A group goes by its most original column.
    """
    levels, products = np.zeros(len(places)), np.empty((len(places), len(places)), np.float32)
    for row in range(len(cells)):
        for i in range(len(places)):
            levels[i] += cells[row, i] / np.sqrt(len(cells))
    np.dot(cells.T, cells, products)
    least, result = worth[0], np.empty(len(worth))
    for k in range(len(worth)):
        least, result[k] = min(least, worth[k]), -np.inf
    for i in range(len(places)):
        own, share, variance = worth[places[i]], 1.0, products[i, i] - levels[i] ** 2
        for j in range(len(places)):
            other = worth[places[j]]
            if places[j] != places[i] and (other > own or (other == own and j < i)):
                scale = variance * (products[j, j] - levels[j] ** 2) + 1e-12
                left = 1 - (products[i, j] - levels[i] * levels[j]) ** 2 / scale
                share = min(share, left / _COPY_LEAVES)
        result[places[i]] = max(result[places[i]], least + (own - least) * share * share)
    return result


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
