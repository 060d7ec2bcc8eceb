"""The annealing loop that both stochastic searches share."""

import math
from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from mistic_lab.arrays import IntArray
from mistic_lab.checks import check_count, check_number, check_seed, check_share
from mistic_lab.events import MoveProposed
from mistic_lab.selection.groups import union
from mistic_lab.selection.knee import NO_SCORE
from mistic_lab.selection.search import Search
from mistic_lab.svm.fit import Ensemble

NOTHING: IntArray = np.empty(0, np.intp)


@dataclass(frozen=True)
class Schedule:
    """How long an annealed search runs, and how readily it accepts a loss."""

    n_iterations: int = 100
    temperature: float = 0.05
    cooling_rate: float = 0.97
    add_probability: float = 0.5
    seed: int | None = None
    patience: int | None = 20
    min_delta: float = 0.0

    def __post_init__(self) -> None:
        check_count("n_iterations", self.n_iterations, 0)
        check_number("temperature", self.temperature, 0)
        check_share("cooling_rate", self.cooling_rate)
        check_share("add_probability", self.add_probability)
        check_number("convergence_min_delta", self.min_delta, 0)
        check_seed("random_seed", self.seed)
        if self.patience is not None:
            check_count("convergence_patience", self.patience, 1)


@dataclass(frozen=True, eq=False)
class Move:
    """A change to one team's panel."""

    team: int
    added: IntArray
    removed: IntArray

    @property
    def operation(self) -> str:
        return "remove" if not len(self.added) else "swap" if len(self.removed) else "add"

    def applied_to(self, panel: IntArray) -> IntArray:
        return union([panel[~np.isin(panel, self.removed)], self.added])


@dataclass(frozen=True)
class Verdict:
    """What a state is worth. The search maximises ``objective`` among admissible states."""

    score: float
    objective: float
    admissible: bool = True
    details: Mapping[str, Any] = field(default_factory=dict)


@dataclass(frozen=True, eq=False)
class Proposal:
    """One iteration. ``panels`` are the teams' after the verdict."""

    event: MoveProposed
    moves: Sequence[Move]
    verdict: Verdict
    panels: Sequence[IntArray]


class Neighbourhood(ABC):
    """Where an annealed search may go next, and how it values a state."""

    def __init__(self, search: Search, swaps: bool) -> None:
        self.search, self.study, self.swaps = search, search.study, swaps

    @abstractmethod
    def propose(self, current: Ensemble, rng: np.random.Generator, add: float) -> list[Move]:
        """Draw moves, adding with probability ``add``; none if no move is possible."""

    @abstractmethod
    def judge(self, ensemble: Ensemble, best_score: float) -> Verdict:
        """Value a tuned state."""

    def movable(self, panel: IntArray, adding: bool) -> IntArray:
        """Return the groups that may join, or leave, a panel."""
        groups = self.study.groups
        if adding:
            outside = groups.outside(panel)
            room = math.inf if self.swaps else self.search.limit - groups.size(panel)
            return outside[groups.sizes[outside] <= room]
        spare = math.inf if self.swaps else groups.size(panel) - self.search.options.min_features
        return panel[~np.isin(panel, self.study.keep) & (groups.sizes[panel] <= spare)]


def draw_by_rank(rng: np.random.Generator, preferred_first: IntArray, count: int = 1) -> IntArray:
    """Sample without replacement, with weights that fall evenly from n to 1."""
    weights = np.arange(len(preferred_first), 0, -1)
    return rng.choice(preferred_first, count, replace=False, p=weights / weights.sum())


def choose_adding(rng: np.random.Generator, add: float, can_add: bool, can_remove: bool) -> bool:
    """Toss for the direction, unless only one is open."""
    return bool(rng.random() < add) if can_add and can_remove else can_add


def anneal(
    neighbourhood: Neighbourhood, start: Ensemble, schedule: Schedule
) -> tuple[Ensemble, Verdict, list[Proposal]]:
    """Return the best state accepted, its verdict, and every proposal."""
    search, study = neighbourhood.search, neighbourhood.study
    rng = np.random.default_rng(schedule.seed)
    current = best = start
    standing = record = neighbourhood.judge(start, -math.inf)
    if math.isnan(standing.objective):
        raise ValueError(f"The starting panel has no score for moves to beat. {NO_SCORE}")
    best_score, temperature, stale = standing.score, schedule.temperature, 0
    proposals: list[Proposal] = []
    for iteration in range(schedule.n_iterations):
        moves = neighbourhood.propose(current, rng, schedule.add_probability)
        if not moves:
            break
        panels = study.panels(current)
        for move in moves:
            panels[move.team] = move.applied_to(panels[move.team])
        trial = search.tune(*panels, whole_grid=True)
        verdict = neighbourhood.judge(trial, best_score)
        change = verdict.objective - standing.objective
        chance = math.exp(min(change, 0) / temperature) if temperature > 0 else float(change >= 0)
        accepted = bool(verdict.admissible and rng.random() < chance)
        gain = verdict.objective - record.objective if record.admissible else math.inf
        stale = 0 if accepted and gain > schedule.min_delta else stale + 1
        if accepted:
            current, standing, best_score = trial, verdict, max(best_score, verdict.score)
            if gain > 0 or (gain == 0 and study.size(trial) < study.size(best)):
                best, record = trial, verdict
        operations = {move.operation for move in moves}
        event = MoveProposed(
            iteration=iteration,
            operation=operations.pop() if len(operations) == 1 else "mixed",
            num_features=study.size(trial),
            score=verdict.score,
            accepted=accepted,
            current_score=standing.score,
            best_score=record.score,
            temperature=temperature,
            members=tuple(member for move in moves for member in study.teams[move.team]),
            added=study.groups.label(union([move.added for move in moves])),
            removed=study.groups.label(union([move.removed for move in moves])),
        )
        proposals.append(Proposal(event, moves, verdict, study.panels(current)))
        if not search.silent:
            search.run.emit(event)
            search.run.progress(iteration + 1, schedule.n_iterations, "annealing")
        search.run.check()
        temperature *= schedule.cooling_rate
        if schedule.patience is not None and stale >= schedule.patience:
            break
    return best, record, proposals
