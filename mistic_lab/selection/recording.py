"""Running a strategy: scoring, recording and announcing each of its steps."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from mistic_lab.arrays import IntArray
from mistic_lab.events import StepCompleted
from mistic_lab.selection import per_fold
from mistic_lab.selection.groups import union
from mistic_lab.selection.needs import joint_needs
from mistic_lab.selection.path import Path, Step, ranking_from
from mistic_lab.selection.search import Search, Strategy
from mistic_lab.svm.fit import Ensemble, Fit


class PathRecorder:
    """Runs one strategy. Its `path` holds the finished steps, even after a stop.

    Where the study asks for it, the strategy also runs on each split's training rows. The joint
    run then supplies each step's panel, and the splits' panels of that size supply its scores.
    """

    def __init__(
        self, search: Search, strategy: Strategy, name: str = "", first_step: int = 0
    ) -> None:
        self._study, self._strategy, self._name = search.study, strategy, name
        self._first_step, self._steps = first_step, list[Step]()
        needs = joint_needs(strategy, search.options.ranker)
        self._threaded = not needs.one_thread and search.tuner.grams.side_by_side
        self._search, self._scoring, self._folds = search, search, list[per_fold.FoldRun]()
        if (study := search.study).per_fold:
            if not search.options.retune:
                search = search.beside(
                    replace(study, grid=lambda size: study.grid(size)[:1]), False
                )
            self._scoring = per_fold.held_out(search)
            self._search, self._folds = per_fold.fold_runs(search, strategy)

    def record(self) -> Path:
        """Run the strategy to its end."""
        search, run, steps = self._search, self._search.run, self._steps
        for step in self._strategy(search):
            panels = search.panels(step)
            if self._folds:
                scored = self._held_out(search.study.groups.size(panels[0]))
            else:
                scored = step if isinstance(step, Ensemble) else search.tune(step)
                search.first = search.first or scored
            event = self._describe(panels, scored)
            steps.append(
                Step(panels, scored, event, search.options.retune or scored is search.first)
            )
            run.emit(event)
            run.progress(len(steps), max(len(steps), search.expected_steps), "search")
            run.check()
        for fold in self._folds:
            # A strategy may rank once more after its last step.
            fold.advance()
        return self.path()

    def path(self) -> Path:
        """Return the steps finished so far."""
        search, study = self._search, self._study
        rankings = (
            ranking_from(study, (step.panels[team] for step in self._steps), places)
            for team, places in enumerate(search.places)
        )
        own = (ranking_from(study, fold.panels, fold.search.places[0]) for fold in self._folds)
        return Path(
            search.run.id, self._name, study, tuple(self._steps), tuple(rankings), tuple(own)
        )

    def _held_out(self, size: int) -> Ensemble:
        visit = sum(step.event.num_features == size for step in self._steps)
        spread = self._search.workers.map if self._threaded else map
        return self._scoring.tune(*spread(lambda fold: fold.panel(size, visit), self._folds))

    def _describe(self, now: list[IntArray], scored: Ensemble) -> StepCompleted:
        groups, members = self._search.study.groups, scored.members
        before, size = self._steps[-1].panels if self._steps else now, max(map(groups.size, now))

        def moved(into: Sequence[IntArray], out_of: Sequence[IntArray]) -> tuple[str, ...]:
            pairs = zip(into, out_of, strict=True)
            return groups.label(union([new[~groups.holds(old)[new]] for new, old in pairs]))

        return StepCompleted(
            step=self._first_step + len(self._steps),
            path=self._name,
            num_features=size,
            score=scored.score,
            scores=scored.scores,
            metrics={
                name: tuple(member.metrics.get(name, np.nan) for member in members)
                for name in members[0].metrics
            },
            added=moved(now, before),
            removed=moved(before, now),
            panel=groups.label(union(now)),
            parameters=_winning_parameters(members),
            eligible=self._search.options.min_features <= size <= self._search.limit,
        )


def _winning_parameters(members: Sequence[Fit]) -> dict[str, Any]:
    each = [member.candidate.parameters for member in members]
    values = {name: tuple(one.get(name) for one in each) for own in each for name in own}
    return {name: v[0] if v.count(v[0]) == len(v) else v for name, v in values.items()}
