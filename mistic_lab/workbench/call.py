"""One call that changes an svmSet: from the state that it found to the state that it leaves."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from mistic_lab.arrays import BoolArray, FloatArray, IntArray
from mistic_lab.selection import outcome
from mistic_lab.selection.annealing.loop import Neighbourhood, Schedule, Verdict, anneal
from mistic_lab.selection.knee import NO_SCORE
from mistic_lab.selection.outcome import Selection
from mistic_lab.selection.path import Path, Step, consensus
from mistic_lab.selection.search import Search
from mistic_lab.selection.study import Study
from mistic_lab.svm.fit import Ensemble, out_of_fold
from mistic_lab.workbench import arguments, attributes, libsvm
from mistic_lab.workbench.candidates import Snapshot, ViewScorer
from mistic_lab.workbench.state import GreedyRun, Learned, Model


@dataclass(frozen=True, eq=False)
class Call:
    """Each way of ending returns the next state, and changes nothing."""

    before: Learned
    snapshot: Snapshot
    search: Search

    def tune(self) -> Learned:
        return self._kept(outcome.settle(self.search, *self._standing()))

    def resize(self, size: int) -> Learned:
        path = self.before.tuned.selection.path
        return self._kept(outcome.resize(self.search, self._rankings(), path, size))

    def adopt(self, searched: GreedyRun, step: Step, knee: int | None = None) -> Learned:
        selection = outcome.adopt(self.search, searched.path, step)
        state = self._kept(selection, **searched.names, refined=False)
        if searched is self.before.searched:
            return state
        curve = attributes.curve(searched.path)
        return replace(state, searched=searched).showing(**attributes.of_search(curve, knee))

    def anneal(
        self, name: str, moves: Neighbourhood, schedule: Schedule
    ) -> tuple[Learned, Verdict]:
        start, rankings, path = self._standing()
        best, verdict, proposals = anneal(moves, start, schedule)
        rows = [attributes.proposal_row(self.search.study, each) for each in proposals]
        log = {f"{name}_performance_": rows, f"{name}_best_score_": verdict.score}
        state = self._kept(outcome.settle(self.search, best, rankings, path), refined=True)
        return state.showing(**log), verdict

    def unify(self) -> Learned:
        search, old = self.search, self.before.tuned.selection
        panel, groups = old.panel, old.study.groups
        if (size := self.before.unified_size) and size != groups.size(panel):
            order = consensus(old.rankings)
            panel = groups.leading(order[groups.sizes[order] <= size], size)
        tuned = outcome.finish(search, search.tune(panel), old.rankings, old.path, panel)
        return self._unified(replace(old, panel=panel, shared=tuned.shared, unified=tuned.unified))

    def _standing(self) -> tuple[Ensemble, Sequence[IntArray], Path | None]:
        """Tune on ``features``, which a user may have assigned; add the rankings and path."""
        search = self.search
        if model := self.before.model:
            rankings = self._rankings()
            return search.tune(*self._panels()), rankings, model.selection.path
        ensemble, groups = search.tune(*self._panels()), search.study.groups
        ranked = [np.append(order, groups.outside(order)) for order in search.rank(ensemble)]
        return ensemble, ranked, None

    def _panels(self) -> Sequence[IntArray]:
        """Return ``features`` as one panel for all, or one for each team."""
        study = self.search.study
        panels = arguments.as_panels(self.before.attributes["features"], study.groups)
        if len(panels) == len(study.teams):
            return panels
        if all(np.array_equal(panel, panels[0]) for panel in panels):
            return panels[:1]
        if self.before.model:
            # Members that the splits no longer have hand on their unified panel.
            old = self.before.model.selection
            own = old.study.panels(old.ensemble)
            if len(own) == len(panels) and all(map(np.array_equal, own, panels)):
                return [old.panel]
        raise ValueError(
            f"features has {len(panels)} lists of columns. Give one list, or with "
            "separate_feature_sets=True one for each split."
        )

    def _rankings(self) -> Sequence[IntArray]:
        """Return a ranking for each team, even if the cvSet now has another number of splits."""
        old, study = self.before.tuned.selection, self.search.study
        if not np.array_equal(old.study.groups.owner, study.groups.owner):
            raise ValueError(
                "The columns or groups changed since the last fit; start a new search."
            )
        if len(old.rankings) == len(study.teams):
            return old.rankings
        return [consensus(old.rankings)] * len(study.teams)

    def _unified(self, selection: Selection, **recipe: Any) -> Learned:
        problem, old = selection.study.problem, self.before.model
        rows = np.arange(len(problem.X))
        estimator, fit = libsvm.refit(
            self.snapshot.settings["SVM"], problem, selection.unified, rows
        )
        recipe = (old.recipe if old else {"search": "none"}) | recipe
        model = Model(self.snapshot, replace(selection, unified=fit), recipe)
        return replace(self.before, model=model, unified_size=None).showing(
            unified_model_=estimator,
            unified_parameters_=attributes.as_param_set(fit.candidate),
            unified_prediction_features_=fit.columns.copy(),
        )

    def _kept(self, selection: Selection, **recipe: Any) -> Learned:
        """Refit the kept models with libsvm, and derive every attribute from them."""
        search, snapshot = self.search, self.snapshot
        study, ensemble = selection.study, selection.ensemble
        # One at a time, as the memory limit assumes.
        kept = [
            libsvm.refit(snapshot.settings["SVM"], study.problem, fit, split.train)
            for fit, split in zip(ensemble.members, study.splits, strict=True)
        ]
        ensemble = search.tuner.rescore(replace(ensemble, members=tuple(fit for _, fit in kept)))
        if np.isnan(ensemble.score):
            raise ValueError(f"No candidate has a score, so none can be chosen. {NO_SCORE}")
        fits, scorer = ensemble.members, study.scorer
        metrics: list[Mapping[str, Any]] = [fit.metrics for fit in fits]
        if isinstance(scorer, ViewScorer):
            metrics = [scorer.metrics(snapshot.view(fits), member) for member in range(len(fits))]
        state = self._unified(replace(selection, ensemble=ensemble), **recipe)
        search.run.check()
        return state.showing(
            **attributes.of_members(study, fits),
            **attributes.of_rankings(selection),
            models=[model for model, _ in kept],
            performance_=attributes.performance(study, fits, metrics),
            decision_value_cutoff_=f1_cutoff(study, ensemble),
        )


def f1_cutoff(study: Study, ensemble: Ensemble) -> float:
    """Return the cutoff with the best F1 on out-of-fold values; 0 unless classifying."""
    if not study.problem.task.calibrated:
        return 0.0
    rows, values = out_of_fold([fit.decision for fit in ensemble.members], study.splits)
    return best_f1_cutoff(values[0], study.problem.targets[0, rows] > 0)


def best_f1_cutoff(decisions: FloatArray, positive: BoolArray) -> float:
    """Return the cutoff with the highest F1, midway between two values; nearest 0 on a tie."""
    values, position = np.unique(decisions, return_inverse=True)
    called = np.bincount(position)[::-1].cumsum()[::-1]
    hits = np.bincount(position, positive)[::-1].cumsum()[::-1]
    f1 = 2 * hits / (called + positive.sum())
    cutoffs = (np.append(values[0] - 1e-6, values[:-1]) + values) / 2
    best = cutoffs[f1 >= f1.max() - 1e-12]
    return float(best[np.abs(best).argmin()])
