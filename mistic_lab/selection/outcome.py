"""From tuned members to a finished selection, with its one final model."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from mistic_lab.arrays import IntArray
from mistic_lab.checks import check_count
from mistic_lab.events import KneeChosen
from mistic_lab.selection.groups import union
from mistic_lab.selection.path import Path, Step, consensus
from mistic_lab.selection.per_fold import held_out
from mistic_lab.selection.search import Search
from mistic_lab.selection.study import Study
from mistic_lab.svm.fit import Ensemble, Fit
from mistic_lab.svm.problem import FixedGrid


@dataclass(frozen=True, eq=False)
class Selection:
    """A model's whole fitted state.

    Attributes
    ----------
    ensemble : Ensemble
        The members whose validation results count. After per-fold runs each has its own panel.
    rankings : tuple of ndarray
        For each team, all groups, best first.
    panel : ndarray of int
        The groups of the unified model.
    shared : Ensemble
        Members tuned on ``panel``: ``ensemble`` itself, unless its members have their own panels.
    unified : Fit
        The winning candidate, trained on every row.
    path : Path or None
        The last greedy search.
    searched : Ensemble or None
        Where a user chose ``panel``, the members whose panels the search chose at that size.
    """

    study: Study
    ensemble: Ensemble
    rankings: tuple[IntArray, ...]
    panel: IntArray
    shared: Ensemble
    unified: Fit
    path: Path | None
    searched: Ensemble | None = None


def finish(
    search: Search,
    ensemble: Ensemble,
    rankings: Sequence[IntArray],
    path: Path | None,
    panel: IntArray | None = None,
) -> Selection:
    """Train the unified model: on ``panel``, or on the members' best mean-ranked groups."""
    study, groups = search.study, search.study.groups
    panels = [groups.panel(member.columns) for member in ensemble.members]
    if panel is None:
        order = consensus(rankings)
        used = order[np.isin(order, union(panels))]
        panel = groups.leading(used, study.size(ensemble))
    agreed = all(np.array_equal(panel, own) for own in panels)
    shared = ensemble
    if not agreed and study.per_fold:
        # These members' validation rows had a say in the panel, so they do not tune again.
        shared = search.beside(replace(study, grid=FixedGrid([ensemble.consensus]))).tune(panel)
    elif not agreed:
        shared = search.tune(panel, whole_grid=True)
    rows = np.arange(len(study.problem.X))
    unified = search.tuner.train_final(rows, groups.columns(panel), shared.consensus)
    return Selection(study, ensemble, tuple(rankings), panel, shared, unified, path)


def adopt(search: Search, path: Path, step: Step) -> Selection:
    """Finish at one step of a path, and announce the choice."""
    ensemble, own = step.scores.ensemble, step.scores.panels
    if ensemble is None or not step.fully_tuned:
        tuning = held_out(search, step.panels[0]) if search.study.per_fold else search
        ensemble = tuning.tune(*own[: len(tuning.study.teams)], whole_grid=True)
    panel = step.panels[0] if search.study.per_fold else None
    return _announced(search, finish(search, ensemble, path.rankings, path, panel))


def resize(
    search: Search, rankings: Sequence[IntArray], path: Path | None, num_features: object
) -> Selection:
    """Finish with each team's best whole groups that fit in ``num_features``."""
    study, groups = search.study, search.study.groups
    least = max(int(groups.sizes[order[0]]) for order in rankings)
    least = groups.size(study.keep) or (int(groups.sizes.min()) if study.per_fold else least)
    size = check_count("num_features", num_features, least, int(groups.sizes.sum()))
    if path is None or not path.fold_rankings:
        ensemble = search.tune(
            *(groups.leading(order, size) for order in rankings), whole_grid=True
        )
        return _announced(search, finish(search, ensemble, rankings, path))
    panel, *own = (groups.filled(order, size) for order in (rankings[0], *path.fold_rankings))
    return _announced(
        search, settle(search, held_out(search, panel).tune(*own), rankings, path, panel)
    )


def impose(search: Search, path: Path, panel: IntArray) -> Selection:
    """Finish on a panel that a user chose.

    Its validation rows may have had a say in that, so it scores no more than the search did.
    """
    selection = resize(
        search.beside(search.study), path.rankings, path, search.study.groups.size(panel)
    )
    if not np.array_equal(selection.panel, panel):
        own, searched = search.tune(panel), selection.ensemble
        lucky = search.study.per_fold and searched.score < own.score
        selection = settle(search, searched if lucky else own, path.rankings, path, panel)
        selection = replace(selection, searched=searched)
    return _announced(search, selection)


def settle(
    search: Search,
    ensemble: Ensemble,
    rankings: Sequence[IntArray],
    path: Path | None,
    panel: IntArray | None = None,
) -> Selection:
    """Finish after a search that ignored the rankings: each team's panel moves to their front."""
    pairs = zip(rankings, search.study.panels(ensemble) if panel is None else [panel], strict=True)
    moved = [order[np.argsort(~np.isin(order, own), kind="stable")] for order, own in pairs]
    return finish(search, ensemble, moved, path, panel)


def _announced(search: Search, selection: Selection) -> Selection:
    groups = search.study.groups
    event = KneeChosen(
        num_features=groups.size(selection.panel),
        score=selection.ensemble.score,
        search_id=selection.path.run_id if selection.path else "",
        panel=groups.label(selection.panel),
        path=selection.path.name if selection.path else "",
    )
    if not search.silent:
        search.run.emit(event)
    return selection
