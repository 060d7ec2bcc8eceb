"""An estimator's whole fitted state, as one value."""

from collections.abc import Hashable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from mistic_lab import explain
from mistic_lab.estimators.plan import Plan
from mistic_lab.model.predictor import Predictor
from mistic_lab.selection.evidence import group_evidence
from mistic_lab.selection.outcome import Selection
from mistic_lab.selection.path import consensus


@dataclass(frozen=True)
class Summary:
    """The facts about a fit that need no training row. ``panel`` is best first."""

    panel: tuple[Hashable, ...]
    parameters: dict[str, Any]
    score: float
    ignored: dict[Hashable, str]
    recipe: dict[str, Any]


@dataclass(frozen=True, eq=False)
class Loaded:
    """The state that a saved file holds."""

    predictor: Predictor
    summary: Summary
    evidence: pd.DataFrame

    def support(self) -> pd.DataFrame:
        return explain.support_table(self.predictor)


class Trained:
    """A finished selection, in the user's features, labels and units."""

    def __init__(self, plan: Plan, selection: Selection) -> None:
        self.plan, self.selection = plan, selection
        space, target, columns = plan.space, plan.target, selection.unified.columns
        self._panel = np.unique(space.owner[columns])
        self._group_of = plan.study.groups.owner[[span.start for span in space.spans]]
        finished = target.finish(selection, [selection.unified, *selection.shared.members])
        final, *members = (
            tuple(replace(each.within(columns), rows=plan.rows[each.rows]) for each in machines)
            for machines in finished
        )
        self.predictor = Predictor(
            target.task, space.subset(self._panel), final, target.classes, tuple(members)
        )
        place = np.argsort(consensus(selection.rankings))[self._group_of[self._panel]]
        self.summary = Summary(
            panel=tuple(space.names[k] for k in self._panel[np.argsort(place, kind="stable")]),
            parameters={**selection.unified.candidate.model, **final[0].params},
            score=selection.ensemble.score,
            ignored=plan.ignored,
            recipe=plan.recipe,
        )

    @cached_property
    def evidence(self) -> pd.DataFrame:
        """The feature table. It is made on first use: `assess` and grid searches never ask."""
        plan, groups = self.plan, self.plan.study.groups
        table = group_evidence(self.selection).iloc[self._group_of]
        table = table.set_axis(pd.Index(plan.space.names, tupleize_cols=False))
        # Contributions are in the engine's units, and the machines' scale leads to the user's.
        raw = np.abs(self.selection.unified.coef).sum()
        shown = sum(np.abs(machine.coef).sum() for machine in self.predictor.machines)
        table["contribution"] *= shown / raw if raw else 1.0
        rows = plan.study.problem.X[: len(plan.rows), self.selection.unified.columns]
        table["mean_abs_attribution"] = explain.mean_abs_attribution(self.predictor, rows)
        if len(groups) < len(table):
            table["group"] = groups.label(self._group_of)
        if plan.ignored:
            blank = {"selected": False, "rank": len(groups) + 1, "selection_frequency": 0.0}
            index = pd.Index(list(plan.ignored), tupleize_cols=False)
            table = pd.concat([table, pd.DataFrame(blank, index)])
        return table.sort_values("rank", kind="stable").rename_axis("feature")

    def support(self) -> pd.DataFrame:
        plan = self.plan
        # Empty rows take any label: none of them is a support vector.
        place = np.zeros(len(plan.index), np.intp)
        place[plan.rows] = np.arange(len(plan.rows))
        return explain.support_table(self.predictor, plan.index, plan.target.observed[place])
