"""What a fit will do, and how its results read in the user's terms."""

from collections.abc import Hashable, Iterable
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any, NamedTuple

import numpy as np

from mistic_lab.arrays import IntArray
from mistic_lab.estimators.batches import differing_by_batch
from mistic_lab.estimators.dataset import Dataset
from mistic_lab.model.fitted import Fitted, Recipe, Training
from mistic_lab.model.predictor import Predictor
from mistic_lab.presenting import fitted_from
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
from mistic_lab.selection.tall.training import Tall, train
from mistic_lab.selection.tall.widening import widened
from mistic_lab.svm.batches import as_predicted, members_as_predicted
from mistic_lab.svm.problem import Problem
from mistic_lab.svm.workers import open_workers
from mistic_lab.tables.frames import find_columns
from mistic_lab.tables.notices import notify
from mistic_lab.tables.screening import screening_of
from mistic_lab.tables.space import FeatureSpace
from mistic_lab.tasks.quantiles import held_out_quantiles
from mistic_lab.wording import listing

# Enough to show any feature that is worth a place in the panel.
_MOST_TESTED_ROWS = 20_000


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

    def select(self, run: Run, paths: list[Path]) -> Selection:
        """Follow each route, and choose a panel. ``paths`` gets their steps, even after a stop."""
        with open_search(self.routes[0].study, run, self.options) as first:
            searches = [first.beside(route.study, silent=False) for route in self.routes]
            for route, search in zip(self.routes, searches, strict=True):
                done = sum(len(path.steps) for path in paths)
                recorder = PathRecorder(search, route.strategy, route.name, done)
                try:
                    recorder.record()
                finally:
                    paths.append(recorder.path())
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

    def present(self, selection: Selection, run: Run) -> Fitted:
        """Turn a finished selection into the model that a user sees."""
        data, study, columns = self.data, selection.study, np.sort(selection.unified.columns)
        tuned, fits = selection.ensemble, [selection.unified, *selection.shared.members]
        if self.tall:
            study = self.tall.study
            with open_workers(run, study.n_jobs) as workers:
                tuned, fits = train(self.tall, selection, workers)
        tuned = members_as_predicted(tuned, study.problem)
        fits = [as_predicted(fit, study.problem) for fit in fits]
        finished = data.target.finish(study.problem, study.splits, tuned, [*fits, *tuned.members])
        quantiles = held_out_quantiles(
            data.target, study.problem, study.splits, finished[len(fits) :], finished[0]
        )
        final, *members = (
            tuple(
                replace(each.within(columns), rows=data.rows.positions[each.rows])
                for each in machines
            )
            for machines in finished[: len(fits)]
        )
        panel = self.space.subset(np.unique(self.space.owner[columns]))
        risks = data.target.risks(study.problem, study.splits, tuned, fits[0])
        predictor = Predictor(
            data.task, panel, final, data.target.classes, tuple(members), risks=risks
        )
        encoded = study.problem.X[: len(data.rows)]
        if any(feature.gap_share for feature in self.space.features):
            # The engine saw some gaps hidden. Views show the rows as `predict` reads them.
            encoded = self.space.encode_training(data.table)
        training = Training(
            rows=data.rows.with_cells(data.table.frame, truth=data.target.observed),
            index=data.index,
            space=self.space,
            encoded=encoded,
            screen=partial(screening_of, data, self.recipe.scaling, data.task.has_classes),
            independent=data.independent,
        )
        names = data.table.names
        ignored = {names[position]: reason for position, reason in sorted(data.left_out.items())}
        recipe = replace(self.recipe, path=selection.path.name if selection.path else "")
        # A detector learns from one class, so there is no target to shuffle.
        tested = self._tested_rows if study.problem.learnable.all() else None
        fitted = fitted_from(selection, predictor, training, recipe, ignored, tested)
        summary = replace(
            fitted.summary,
            parameters={**fits[0].candidate.model, **final[0].params},
            held_out_quantiles=quantiles,
        )
        encoded = training.encoded[:, columns]
        if shifted := differing_by_batch(data.rows, data.target, panel, encoded):
            notify(
                f"The values of {listing(shifted)} differ by batch. The panel was chosen within "
                "batches and gained nothing from that, but its predictions will differ by batch "
                "too. For rows of a new batch, use model.adapt."
            )
        run.check()
        return replace(fitted, summary=summary)

    def _tested_rows(self) -> Problem:
        if self.tall is None:
            return self.routes[0].study.problem
        return self.tall.study.problem.take(np.sort(self.tall.rows[:_MOST_TESTED_ROWS]))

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
