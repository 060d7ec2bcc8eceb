"""Rankers: how useful each group is to one member."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Protocol

import numpy as np
from numpy.typing import ArrayLike

from mistic_lab import plugins
from mistic_lab.arrays import FloatArray, IntArray
from mistic_lab.selection.perturbation import Perturber
from mistic_lab.selection.probe import Probe
from mistic_lab.selection.soft_margin import SoftMarginRanker
from mistic_lab.svm.scoring import Trial, evaluate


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


class Ranker(Protocol):
    """Orders groups for one member."""

    def __call__(self, probe: Probe, /) -> ArrayLike:
        """Return a number for each of ``probe.groups``; larger is more useful."""


@dataclass(frozen=True)
class ImportanceRanker:
    """Signed importance alone."""

    def __call__(self, probe: Probe, /) -> FloatArray:
        return probe.importance()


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
