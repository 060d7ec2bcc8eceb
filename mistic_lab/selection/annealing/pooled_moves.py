"""Annealing moves drawn from one pool, by their effect on the pooled out-of-fold prediction."""

from dataclasses import dataclass
from itertools import combinations

import numpy as np

from mistic_lab.arrays import FloatArray, IntArray, blocks
from mistic_lab.checks import check_number, check_share
from mistic_lab.selection.annealing.loop import (
    NOTHING,
    Move,
    Neighbourhood,
    Verdict,
    choose_adding,
    draw_by_rank,
)
from mistic_lab.selection.perturbation import Perturber
from mistic_lab.selection.search import Search
from mistic_lab.svm.fit import Ensemble, Fit, out_of_fold
from mistic_lab.svm.scoring import Scorer, Trial, evaluate

# Swaps pair only this many of the best additions with as many of the best removals.
_SWAP_SIDES = 64


@dataclass(frozen=True)
class Diversity:
    """Rewards and limits for members that differ from each other."""

    feature_weight: float = 0.0
    prediction_weight: float = 0.0
    tolerance: float | None = None
    max_similarity: float | None = None

    def __post_init__(self) -> None:
        check_number("feature_diversity_weight", self.feature_weight, 0)
        check_number("prediction_diversity_weight", self.prediction_weight, 0)
        if self.tolerance is not None:
            check_number("performance_tolerance", self.tolerance, 0)
        if self.max_similarity is not None:
            check_share("max_feature_similarity", self.max_similarity)


@dataclass(frozen=True, eq=False)
class _Pool:
    """Moves as rows of (team, group added, group removed), with -1 for none; best first."""

    moves: IntArray
    scores: FloatArray


class PooledMoves(Neighbourhood):
    """Estimates every move from frozen members, so that only the one drawn is trained.

    ``scorer`` scores pooled predictions. If it is not the study's own (which may need real
    members), it only guides proposals, and states are judged by the members' mean score.
    """

    def __init__(self, search: Search, swaps: bool, diversity: Diversity, scorer: Scorer) -> None:
        super().__init__(search, swaps)
        if diversity.max_similarity is not None and len(self.study.teams) < 2:
            raise ValueError("max_feature_similarity needs separate_feature_sets=True.")
        self._diversity, self._scorer = diversity, scorer
        tests = np.concatenate([split.test for split in self.study.splits])
        self._rows, self._counts = np.unique(tests, return_counts=True)
        self._pooled_for: Ensemble | None = None
        self._pools: dict[tuple[int, str], _Pool] = {}
        self._toggles: dict[tuple[Fit, bool], FloatArray] = {}
        self._estimate: dict[str, float] = {}

    def judge(self, ensemble: Ensemble, best_score: float) -> Verdict:
        wanted, score = self._diversity, ensemble.score
        if self._scorer is self.study.scorer:
            score = float(self._score(self._pooled(ensemble)[:, None])[0])
        pairs = list(combinations(range(len(ensemble.members)), 2))
        similarity = [_jaccard(*(ensemble.members[k].columns for k in pair)) for pair in pairs] or [
            1
        ]
        features = 1 - float(np.mean(similarity))
        predictions = 1 - float(
            np.mean([self._correlation(ensemble, *pair) for pair in pairs] or [1])
        )
        close = wanted.tolerance is None or score >= best_score - wanted.tolerance
        apart = wanted.max_similarity is None or max(similarity) <= wanted.max_similarity
        objective = (
            score + wanted.feature_weight * features + wanted.prediction_weight * predictions
        )
        details = {
            **self._estimate,
            "feature_diversity": features,
            "prediction_diversity": predictions,
            "max_feature_similarity": max(similarity),
            "meets_performance_tolerance": close,
            "meets_feature_similarity": apart,
        }
        return Verdict(score, objective, close and apart, details)

    def propose(self, current: Ensemble, rng: np.random.Generator, add: float) -> list[Move]:
        if self._pooled_for is not current:
            self._pooled_for, self._pools = current, {}
            self._toggles = {k: v for k, v in self._toggles.items() if k[0] in current.members}
        panels = self.study.panels(current)
        operation = "swap"
        if not self.swaps:
            open_sides = (any(len(self.movable(p, side)) for p in panels) for side in (True, False))
            operation = "add" if choose_adding(rng, add, *open_sides) else "remove"
        pools = [self._pool(current, team, operation) for team in range(len(panels))]
        moves = np.concatenate([pool.moves for pool in pools])
        if not len(moves):
            return []
        scores = np.concatenate([pool.scores for pool in pools])
        objectives = scores
        if self._diversity.feature_weight:
            objectives = scores + self._diversity.feature_weight * self._spread(panels, moves)
        drawn = draw_by_rank(rng, np.argsort(-objectives, kind="stable"))[0]
        self._estimate = {"estimated_score": float(scores[drawn]), "pool_size": len(moves)}
        team, *groups = moves[drawn].tolist()
        return [Move(team, *(NOTHING if group < 0 else np.array([group]) for group in groups))]

    def _pool(self, current: Ensemble, team: int, operation: str) -> _Pool:
        if (team, operation) not in self._pools:
            panel, sizes = self.study.panels(current)[team], self.study.groups.sizes
            if operation == "swap":
                joining = self._pool(current, team, "add").moves[:_SWAP_SIDES, 1]
                leaving = self._pool(current, team, "remove").moves[:_SWAP_SIDES, 2]
                left, right = np.nonzero(sizes[joining][:, None] == sizes[leaving])
                added, removed = joining[left], leaving[right]
            else:
                groups = self.movable(panel, operation == "add")
                none = np.full(len(groups), -1)
                added, removed = (groups, none) if operation == "add" else (none, groups)
            moves = np.column_stack([np.full(len(added), team), added, removed])
            pooled, scores = self._pooled(current), np.empty(len(moves))
            for part in blocks(len(moves), pooled.size, 1 << 20):
                scores[part] = self._score(self._moved(current, pooled, moves[part]))
                self.search.run.check()
            order = np.argsort(-scores, kind="stable")
            self._pools[team, operation] = _Pool(moves[order], scores[order])
        return self._pools[team, operation]

    def _pooled(self, ensemble: Ensemble) -> FloatArray:
        """Return mean out-of-fold values, with shape (1 or 2 kinds, outputs, rows)."""
        members = [_kinds(fit, fit.decision) for fit in ensemble.members]
        kinds = zip(*members, strict=True)
        return np.array([out_of_fold(values, self.study.splits)[1] for values in kinds])

    def _moved(self, current: Ensemble, pooled: FloatArray, moves: IntArray) -> FloatArray:
        """Return ``pooled`` as each of one team's moves would leave it, along a new second axis."""
        result = np.repeat(pooled[:, None], len(moves), axis=1)
        for member in self.study.teams[moves[0, 0]]:
            fit, test = current.members[member], self.study.splits[member].test
            before = after = fit.decision[None][..., test]
            for adding, groups in ((True, moves[:, 1]), (False, moves[:, 2])):
                if groups[0] >= 0:
                    after = after - self._toggle(fit, test, adding)[groups]
            at = np.searchsorted(self._rows, test)
            result[..., at] += (_kinds(fit, after) - _kinds(fit, before)) / self._counts[at]
        return result

    def _toggle(self, fit: Fit, test: IntArray, adding: bool) -> FloatArray:
        """Return a member's change on its validation rows, indexed by group."""
        if (fit, adding) not in self._toggles:
            groups = self.movable(self.study.groups.panel(fit.columns), adding)
            perturber = Perturber(self.study, [fit], groups, adding)
            changes = np.zeros((len(self.study.groups), len(fit.coef), len(test)))
            changes[groups] = perturber.changes(self.study.problem.X[test])
            self._toggles[fit, adding] = changes
        return self._toggles[fit, adding]

    def _score(self, kinds: FloatArray) -> FloatArray:
        truth = self.study.problem.targets[:, self._rows]
        trial = Trial(truth, kinds[0], kinds[1] if len(kinds) > 1 else None, self._rows)
        return evaluate(self._scorer, trial)["score"]

    def _correlation(self, ensemble: Ensemble, one: int, other: int) -> float:
        """Compare two members where both are blind, or else on every validation row."""
        both = np.intersect1d(self.study.splits[one].test, self.study.splits[other].test)
        rows = both if len(both) > 2 else self._rows
        values = [ensemble.members[k].decision[:, rows].ravel() for k in (one, other)]
        varied = np.ptp(values, axis=1).all()
        return float(np.abs(np.corrcoef(values)).min()) if varied else 1.0

    def _spread(self, panels: list[IntArray], moves: IntArray) -> FloatArray:
        """Return the mean pairwise Jaccard distance of the panels after each move."""
        groups, count = self.study.groups, len(panels)
        # A last column of zeros stands for the group -1, which is no group.
        held = np.zeros((count, len(groups) + 1))
        for team, panel in enumerate(panels):
            held[team, panel] = groups.sizes[panel]
        common: FloatArray = held @ (held > 0).T
        sizes = common.diagonal()
        team, added, removed = moves.T
        weight = np.append(groups.sizes, 0)
        new_common = common[team] + held.T[added] - held.T[removed]
        new_sizes = sizes[team] + weight[added] - weight[removed]
        before = 1 - common / (sizes[:, None] + sizes - common)
        after = 1 - new_common / np.maximum(new_sizes[:, None] + sizes - new_common, 1)
        after[np.arange(len(moves)), team] = 0
        total: FloatArray = before.sum() / 2 + (after - before[team]).sum(axis=1)
        return total / max(1, count * (count - 1) / 2)


def _kinds(fit: Fit, decision: FloatArray) -> FloatArray:
    """Stack decision values with their probabilities, where there are any."""
    return np.array([decision, fit.probability(decision)] if fit.calibrations else [decision])


def _jaccard(one: IntArray, other: IntArray) -> float:
    common = int(np.isin(one, other).sum())
    return common / (len(one) + len(other) - common)
