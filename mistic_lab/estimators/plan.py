"""What a fit will do, and how its results read in the user's terms."""

from collections.abc import Hashable, Iterable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from mistic_lab.arrays import IntArray
from mistic_lab.doors import fitted_from
from mistic_lab.estimators.dataset import Dataset, find_columns
from mistic_lab.model.fitted import Fitted, Recipe, Training
from mistic_lab.model.predictor import Predictor
from mistic_lab.runs import Run
from mistic_lab.selection import outcome
from mistic_lab.selection.annealing.loop import Schedule
from mistic_lab.selection.annealing.ranked_moves import refine
from mistic_lab.selection.following import Follower
from mistic_lab.selection.groups import Groups
from mistic_lab.selection.outcome import Selection
from mistic_lab.selection.path import Path, SizeRule, choose
from mistic_lab.selection.search import Stepping, Strategy, open_search
from mistic_lab.selection.study import Study
from mistic_lab.tables.notices import listing
from mistic_lab.tables.space import FeatureSpace


class Route(NamedTuple):
    """One path that a fit follows. Routes' studies differ in their grids alone."""

    name: str
    strategy: Strategy
    study: Study


@dataclass(frozen=True, eq=False)
class Plan:
    """``margin`` is the share of the error by which a route must beat the last one."""

    routes: tuple[Route, ...]
    options: Stepping
    margin: float
    size_rule: SizeRule
    refinement: Schedule | None
    data: Dataset
    space: FeatureSpace
    recipe: Recipe

    @property
    def groups(self) -> Groups:
        return self.routes[0].study.groups

    def select(self, run: Run, paths: list[Path]) -> Selection:
        """Follow each route, and choose a panel. ``paths`` gets their steps, even after a stop."""
        with open_search(self.routes[0].study, run, self.options) as first:
            searches = [first.beside(route.study, silent=False) for route in self.routes]
            for route, search in zip(self.routes, searches, strict=True):
                done = sum(len(path.steps) for path in paths)
                follower = Follower(search, route.strategy, route.name, done)
                try:
                    follower.follow()
                finally:
                    paths.append(follower.path())
            path, step = choose(paths, self.size_rule, self.margin)
            search = searches[paths.index(path)]
            selection = outcome.adopt(search, path, step)
            return refine(search, selection, self.refinement) if self.refinement else selection

    def present(self, selection: Selection) -> Fitted:
        """Turn a finished selection into the model that a user sees."""
        data, study, columns = self.data, selection.study, np.sort(selection.unified.columns)
        fits = [selection.unified, *selection.shared.members]
        final, *members = (
            tuple(replace(each.within(columns), rows=data.rows[each.rows]) for each in machines)
            for machines in data.target.finish(
                study.problem, study.splits, selection.ensemble, fits
            )
        )
        panel = self.space.subset(np.unique(self.space.owner[columns]))
        predictor = Predictor(data.task, panel, final, data.target.classes, tuple(members))
        training = Training(
            *(data.table.frame, data.index, data.rows, data.target.observed, data.subjects),
            *(self.space, study.problem.X[: len(data.rows)]),
        )
        names = data.table.names
        ignored = {names[position]: reason for position, reason in sorted(data.left_out.items())}
        recipe = replace(self.recipe, path=selection.path.name if selection.path else "")
        return fitted_from(selection, predictor, training, recipe, ignored)

    @cached_property
    def _group_of(self) -> IntArray:
        """Each feature's group."""
        return self.groups.owner[[span.start for span in self.space.spans]]

    def name_of(self, group: int) -> Hashable:
        """Return a group's title, or the name of its only feature."""
        own = np.flatnonzero(self._group_of == group)
        return self.space.names[own[0]] if len(own) == 1 else self.groups.names[group]

    def features_of(self, name: Hashable) -> list[Hashable]:
        """Return the features of the group that has this title, or holds this feature."""
        titles = self.groups.names
        titled = name in titles and name not in self.space.names
        group = titles.index(str(name)) if titled else self._group_of[self._find([name])[0]]
        return [self.space.names[k] for k in np.flatnonzero(self._group_of == group)]

    def panel_of(self, features: Iterable[Hashable]) -> IntArray:
        """Return the groups of features that a user listed."""
        listed = self._find(features)
        panel = np.union1d(self._group_of[listed], self.routes[0].study.keep)
        if len(lacking := np.setdiff1d(np.flatnonzero(np.isin(self._group_of, panel)), listed)):
            raise ValueError(
                f"The panel must also hold {listing(self.space.names[k] for k in lacking)}, "
                "because of keep or feature_groups."
            )
        return panel

    def _find(self, features: Iterable[Hashable]) -> IntArray:
        positions = find_columns("The panel", features, self.data.table)
        if unfit := [self.data.table.names[k] for k in positions if k in self.data.left_out]:
            raise ValueError(f"{listing(unfit)} cannot be a feature; see ignored_features_.")
        if not positions:
            raise ValueError("The panel needs at least one feature.")
        return np.searchsorted(self.space.positions, positions)
