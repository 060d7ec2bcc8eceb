"""What a fit will do: its routes, and the feature groups that they move."""

from collections.abc import Hashable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from mistic_lab.arrays import IntArray
from mistic_lab.estimators.dataset import Dataset
from mistic_lab.model.fitted import Recipe
from mistic_lab.runs import Run
from mistic_lab.selection import outcome
from mistic_lab.selection.annealing.loop import Schedule
from mistic_lab.selection.annealing.ranked_moves import refine
from mistic_lab.selection.groups import Groups
from mistic_lab.selection.outcome import Selection
from mistic_lab.selection.path import Path, SizeRule, choose
from mistic_lab.selection.recording import PathRecorder
from mistic_lab.selection.search import Search, Stepping, Strategy, open_search
from mistic_lab.selection.study import Study
from mistic_lab.selection.tall.training import Tall
from mistic_lab.selection.tall.widening import widened
from mistic_lab.tables.frames import find_columns
from mistic_lab.tables.space import FeatureSpace
from mistic_lab.wording import listing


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
    tall: Tall | None
    params: dict[str, Any]

    @property
    def groups(self) -> Groups:
        return self.routes[0].study.groups

    @contextmanager
    def followed(self, run: Run, paths: list[Path]) -> Iterator[list[Search]]:
        """Follow each route, and lend its search. ``paths`` gets the steps, even after a stop."""
        with open_search(self.routes[0].study, run, self.options) as first:
            searches = [first.beside(route.study, silent=False) for route in self.routes]
            for route, search in zip(self.routes, searches, strict=True):
                done = sum(len(path.steps) for path in paths)
                recorder = PathRecorder(search, route.strategy, route.name, done)
                try:
                    recorder.record()
                finally:
                    paths.append(recorder.path())
            yield searches

    def select(self, run: Run, paths: list[Path]) -> Selection:
        """Follow the routes, and choose a panel."""
        with self.followed(run, paths) as searches:
            least = self.options.min_features
            if least > 1 and not any(step.event.eligible for p in paths for step in p.steps):
                # The steps passed over the allowed sizes, so the ranking supplies one.
                search, path = searches[-1], paths[-1]
                size = least if self.options.max_features is None else search.limit
                selection = outcome.resize(search, path.rankings, path, size)
            else:
                path, step = choose(paths, self.size_rule, self.margin)
                search = searches[paths.index(path)]
                selection = outcome.adopt(search, path, step)
            if self.groups.size(selection.panel) < least:
                raise ValueError(
                    "No panel of whole feature_groups was found from min_features to "
                    "max_features. Widen that range."
                )
            if self.refinement:
                selection = refine(search, selection, self.refinement)
            return self._widened(search, selection, paths)

    def _widened(self, search: Search, selection: Selection, paths: list[Path]) -> Selection:
        """Let a tall table add to the sample's panel. Every path then ranks that panel first."""
        if not (self.tall and self.tall.widens and selection.path):
            return selection
        panel = widened(self.tall, selection, search.limit, search.workers)
        if len(panel) == len(selection.panel):
            return selection
        place = paths.index(selection.path)
        for k, path in enumerate(paths):
            rest = path.rankings[0][~np.isin(path.rankings[0], panel)]
            paths[k] = replace(path, rankings=(np.append(panel, rest),))
        return outcome.resize(search, paths[place].rankings, paths[place], self.groups.size(panel))

    @cached_property
    def _group_of(self) -> IntArray:
        """Each feature's group."""
        return self.groups.owner[self.space.starts]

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
        positions = find_columns("The panel", features, self.data.table.names)
        if unfit := [self.data.table.names[k] for k in positions if k in self.data.left_out]:
            raise ValueError(f"{listing(unfit)} cannot be a feature; see ignored_features_.")
        if not positions:
            raise ValueError("The panel needs at least one feature.")
        return np.searchsorted(self.space.positions, positions)
