"""Running a strategy: scoring, recording and announcing each of its steps."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from mistic_lab.arrays import IntArray
from mistic_lab.events import CandidatesScored, StepCompleted
from mistic_lab.selection import per_fold
from mistic_lab.selection.groups import union
from mistic_lab.selection.needs import joint_needs
from mistic_lab.selection.path import Path, Step, ranking_from
from mistic_lab.selection.per_fold import FoldRun
from mistic_lab.selection.search import Search, Strategy
from mistic_lab.selection.step_scores import StepScores, rough_scores
from mistic_lab.svm.dual import FIRM_COST
from mistic_lab.svm.fit import Ensemble
from mistic_lab.svm.problem import Candidate

# Steps are taken together until they fill this many cells, so that a trace still grows smoothly.
_CELLS_AT_ONCE = 8_000_000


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
        self._needs = joint_needs(strategy, search.options.ranker)
        study, options = search.study, search.options
        self._rough = (
            options.rough
            and not (options.retune or study.problem.probability)
            and study.grid(1)[0].model["C"] <= FIRM_COST
        )
        self._search, self._scoring, self._folds = search, search, list[FoldRun]()
        # Whether the strategy runs apart from the members that score it.
        self._apart = study.per_fold or (self._rough and not self._needs.scores)
        if self._apart:
            if not options.retune:
                search = search.beside(
                    replace(study, grid=lambda size: study.grid(size)[:1]), False
                )
            self._scoring = per_fold.held_out(search)
            self._search, self._folds = per_fold.fold_runs(search, strategy)

    def record(self) -> Path:
        """Run the strategy to its end."""
        search, run, steps = self._search, self._search.run, self._steps
        for panels, scores in self._scored_apart() if self._apart else self._scored_in_place():
            event = self._describe(panels, scores)
            tuned = scores.ensemble is not None and (
                search.options.retune or scores.ensemble is search.first
            )
            steps.append(Step(panels, scores, event, tuned))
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

    def _scored_in_place(self) -> Iterator[tuple[list[IntArray], StepScores]]:
        search = self._search
        for step in self._strategy(search):
            ensemble = step if isinstance(step, Ensemble) else search.tune(step)
            search.first = search.first or ensemble
            yield search.panels(step), StepScores.of(search, ensemble)

    def _scored_apart(self) -> Iterator[tuple[list[IntArray], StepScores]]:
        joint, done = FoldRun(self._search, self._strategy(self._search)), 0
        rows, columns = self._study.problem.X.shape
        free = not (self._needs.one_thread or self._needs.scores)
        at_once = 1 + _CELLS_AT_ONCE // (rows * (rows + columns)) if free and self._rough else 1
        while True:
            if free:
                runs = [joint, *self._folds]
                self._search.side_by_side(lambda run: run.advance(at_once), runs)
            else:
                joint.advance()
            if done == len(joint.panels):
                return
            steps = range(done, len(joint.panels))
            scored = self._scores([self._members_panels(joint, step) for step in steps])
            yield from zip(([joint.panels[step]] for step in steps), scored, strict=True)
            done = steps.stop

    def _members_panels(self, joint: FoldRun, step: int) -> list[IntArray]:
        size = joint.sizes[step]
        own = [fold.panel(size, joint.sizes[:step].count(size)) for fold in self._folds]
        return own or [joint.panels[step]] * len(self._study.splits)

    def _scores(self, steps: list[list[IntArray]]) -> Iterator[StepScores]:
        scoring = self._scoring
        if not self._rough:
            yield from (StepScores.of(scoring, scoring.tune(*panels)) for panels in steps)
            return
        for scores in rough_scores(scoring, steps):
            size = max(map(self._study.groups.size, scores.panels))
            scoring.run.emit(CandidatesScored(num_features=size, scores=(_mean_score(scores),)))
            yield scores

    def _describe(self, now: list[IntArray], scores: StepScores) -> StepCompleted:
        groups, metrics = self._search.study.groups, scores.metrics
        before, size = self._steps[-1].panels if self._steps else now, max(map(groups.size, now))

        def moved(into: Sequence[IntArray], out_of: Sequence[IntArray]) -> tuple[str, ...]:
            pairs = zip(into, out_of, strict=True)
            return groups.label(union([new[~groups.holds(old)[new]] for new, old in pairs]))

        return StepCompleted(
            step=self._first_step + len(self._steps),
            path=self._name,
            num_features=size,
            score=_mean_score(scores),
            scores=tuple(own["score"] for own in metrics),
            metrics={name: tuple(own.get(name, np.nan) for own in metrics) for name in metrics[0]},
            added=moved(now, before),
            removed=moved(before, now),
            panel=groups.label(union(now)),
            parameters=_winning_parameters(scores.candidates),
            eligible=self._search.options.min_features <= size <= self._search.limit,
        )


def _mean_score(scores: StepScores) -> float:
    known = [own["score"] for own in scores.metrics if not math.isnan(own["score"])]
    return sum(known) / len(known) if known else math.nan


def _winning_parameters(candidates: Sequence[Candidate]) -> dict[str, Any]:
    if candidates.count(candidates[0]) == len(candidates):
        return candidates[0].parameters
    each = [candidate.parameters for candidate in candidates]
    values = {name: tuple(one.get(name) for one in each) for own in each for name in own}
    return {name: v[0] if v.count(v[0]) == len(v) else v for name, v in values.items()}
