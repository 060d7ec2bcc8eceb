"""Annealing moves that each team draws from its own ranking."""

import numpy as np

from mistic_lab.arrays import IntArray
from mistic_lab.checks import check_number
from mistic_lab.selection.annealing.loop import (
    NOTHING,
    Move,
    Neighbourhood,
    Schedule,
    Verdict,
    anneal,
    choose_adding,
    draw_by_rank,
)
from mistic_lab.selection.outcome import Selection, settle
from mistic_lab.selection.per_fold import blind_to_others, held_out
from mistic_lab.selection.search import Search
from mistic_lab.svm.fit import Ensemble


class RankedMoves(Neighbourhood):
    """Prefers adding what the ranker likes, and removing what it does not.

    Parameters
    ----------
    swaps : bool
        Trade one group for another of the same size, in every team.
    all_teams : bool
        Move every team at once, rather than one drawn at random.
    expected_changes : float
        The mean number of groups that a team adds or removes.
    holdout : ndarray of int or None
        Rows to judge on, in place of the validation rows.
    """

    def __init__(
        self,
        search: Search,
        swaps: bool = False,
        all_teams: bool = False,
        expected_changes: float = 1.0,
        holdout: IntArray | None = None,
    ) -> None:
        super().__init__(search, swaps)
        self._extra_changes = check_number("expected_changes_per_model", expected_changes, 1) - 1
        self._all_teams, self._holdout = all_teams or swaps, holdout
        self._ranked_for: Ensemble | None = None
        self._orders: dict[tuple[int, bool], IntArray] = {}

    def judge(self, ensemble: Ensemble, best_score: float) -> Verdict:
        if self._holdout is not None:
            ensemble = self.search.tuner.rescore(ensemble, self._holdout)
        return Verdict(ensemble.score, ensemble.score)

    def propose(self, current: Ensemble, rng: np.random.Generator, add: float) -> list[Move]:
        moves = []
        for team in rng.permutation(len(self.study.teams)).tolist():
            move = (
                self._swap(current, team, rng)
                if self.swaps
                else self._step(current, team, rng, add)
            )
            if move is not None:
                moves.append(move)
                if not self._all_teams:
                    break
        return sorted(moves, key=lambda move: move.team)

    def _preferred(self, current: Ensemble, team: int, adding: bool) -> IntArray:
        """Return the movable groups, likeliest first. Rankings last until a move is accepted."""
        if self._ranked_for is not current:
            self._ranked_for, self._orders = current, {}
        if (team, adding) not in self._orders:
            order = self.search.rank_team(current, team, adding)
            order = order[np.isin(order, self.movable(self.study.panels(current)[team], adding))]
            self._orders[team, adding] = order if adding else order[::-1]
        return self._orders[team, adding]

    def _step(
        self, current: Ensemble, team: int, rng: np.random.Generator, add: float
    ) -> Move | None:
        groups, panel = self.study.groups, self.study.panels(current)[team]
        can_add, can_remove = (len(self.movable(panel, side)) > 0 for side in (True, False))
        if not (can_add or can_remove):
            return None
        adding = choose_adding(rng, add, can_add, can_remove)
        order = self._preferred(current, team, adding)
        most = len(order) if adding else min(len(order), len(panel) - 1)
        drawn = draw_by_rank(rng, order, min(1 + rng.poisson(self._extra_changes), most))
        if adding:
            return Move(
                team, groups.leading(drawn, self.search.limit - groups.size(panel)), NOTHING
            )
        return Move(team, NOTHING, np.sort(drawn))

    def _swap(self, current: Ensemble, team: int, rng: np.random.Generator) -> Move | None:
        sizes = self.study.groups.sizes
        joining, leaving = (self._preferred(current, team, side) for side in (True, False))
        leaving = leaving[np.isin(sizes[leaving], sizes[joining])]
        if not len(leaving):
            return None
        removed = draw_by_rank(rng, leaving)
        return Move(team, draw_by_rank(rng, joining[sizes[joining] == sizes[removed]]), removed)


def refine(search: Search, selection: Selection, schedule: Schedule) -> Selection:
    """Anneal a finished selection within ``max_features``, and likewise each split's own panel."""
    study = search.study

    def annealed(search: Search, panel: IntArray) -> Ensemble:
        start = search.tune(panel)
        # Too few rows may leave a split nothing to score its moves by.
        unscored = search.silent and np.isnan(start.score)
        return start if unscored else anneal(RankedMoves(search), start, schedule)[0]

    best = annealed(search, selection.panel)
    panel = study.panels(best)[0]
    if study.per_fold:
        own = []
        for (train, _), member in zip(study.splits, selection.ensemble.members, strict=True):
            fold = blind_to_others(search, train)
            own += fold.study.panels(annealed(fold, study.groups.panel(member.columns)))
            search.run.progress(len(own), len(study.splits), "annealing each fold")
        best = held_out(search, panel).tune(*own)
    return settle(search, best, selection.rankings, selection.path, panel)
