"""The documented attributes of an svmSet, derived from its state as fresh copies."""

from collections.abc import Mapping, Sequence
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd

from mistic_lab.arrays import IntArray
from mistic_lab.selection.annealing.loop import Move, Proposal
from mistic_lab.selection.groups import union
from mistic_lab.selection.outcome import Selection
from mistic_lab.selection.path import Path, consensus
from mistic_lab.selection.study import Study
from mistic_lab.svm.comparing import mean_of_known
from mistic_lab.svm.fit import Fit
from mistic_lab.svm.problem import Candidate
from mistic_lab.workbench.utility import dotdict, paramSet


def average(rows: Sequence[Mapping[str, Any]]) -> dotdict:
    """Average each number over the rows; keep anything else only if all rows agree on it."""
    result = dotdict()
    for name in rows[0]:
        if not all(name in row for row in rows):
            continue
        values = [row[name] for row in rows]
        if all(np.array_equal(value, values[0]) for value in values):
            result[name] = values[0]
        elif all(isinstance(value, Real) for value in values):
            result[name] = float(mean_of_known(np.array(values, dtype=np.float64)))
    return result


def as_param_set(candidate: Candidate) -> paramSet:
    return paramSet(dict(candidate.model), dict(candidate.kernel))


def _by_team(study: Study, values: Sequence[Any]) -> Any:
    return list(values) if study.separate_features else values[0]


def of_members(study: Study, fits: Sequence[Fit]) -> dict[str, Any]:
    """Return the attributes that a candidate has as well."""
    parameters = [as_param_set(fit.candidate) for fit in fits]
    return {
        "num_models": len(fits),
        "features": _by_team(study, [fit.columns.copy() for fit in fits]),
        "unified_features": union([fit.columns for fit in fits]),
        "parameters_": parameters if study.separate_parameters else parameters[0],
    }


def performance(study: Study, fits: Sequence[Fit], metrics: Sequence[Mapping[str, Any]]) -> Any:
    pairs = zip(fits, metrics, strict=True)
    rows = [dotdict({**own, **fit.candidate.parameters}) for fit, own in pairs]
    return rows if study.separate_parameters else average(rows)


def of_rankings(selection: Selection) -> dict[str, Any]:
    study, groups = selection.study, selection.study.groups

    def columns(order: IntArray) -> IntArray:
        return np.argsort(np.argsort(order)[groups.owner], kind="stable")

    # Groups that a capped search never reached tie for the last rank.
    steps = selection.path.steps if selection.path else ()
    reached = max((step.event.num_features for step in steps if step.event.eligible), default=None)
    last = len(groups.owner) if reached is None else max(reached, study.size(selection.ensemble))

    def ranks(order: IntArray) -> IntArray:
        starts = groups.sizes[order].cumsum() - groups.sizes[order]
        capped: IntArray = np.minimum(starts, last)[np.argsort(order)][groups.owner]
        return capped

    return {
        "feature_rank": _by_team(study, list(map(ranks, selection.rankings))),
        "sorted_features": _by_team(study, list(map(columns, selection.rankings))),
        "unified_sorted_features": columns(consensus(selection.rankings)),
    }


def of_search(steps: dict[int, dotdict], knee: int | None) -> dict[str, Any]:
    """Return the attributes that a new greedy search replaces or clears."""
    return {
        "feature_performance_": steps,
        "knee_num_features_": knee,
        "stochastic_performance_": [],
        "ensemble_stochastic_performance_": [],
        "stochastic_best_score_": None,
        "ensemble_stochastic_best_score_": None,
    }


def curve(path: Path) -> dict[int, dotdict]:
    rows = {}
    for step in path.steps:
        pairs = zip(step.scores.metrics, step.scores.candidates, strict=True)
        members = [{**metrics, **candidate.parameters} for metrics, candidate in pairs]
        facts = {"num_features": step.event.num_features, "eligible": step.event.eligible}
        rows[step.event.step] = dotdict({**average(members), **facts})
    return rows


def curve_points(
    steps: Mapping[int, dotdict], metric: str, eligible_only: bool
) -> tuple[list[int], list[float]]:
    """Return the panel sizes of a `curve`, which a user may have edited, and a metric at each."""
    rows = list(steps.values())
    if not any(metric in row for row in rows):
        raise ValueError(f"Unknown metric {metric!r}. The curve has {list(rows[0])}.")
    if all(pd.isna(row.get(metric)) for row in rows):
        raise ValueError(f"The metric {metric!r} is NaN at every step of the curve.")
    rows = [row for row in rows if row.get("eligible", True) or not eligible_only]
    return [row["num_features"] for row in rows], [row.get(metric, np.nan) for row in rows]


def proposal_row(study: Study, proposal: Proposal) -> dotdict:
    groups, event = study.groups, proposal.event

    def described(moves: Sequence[Move]) -> dict[str, Any]:
        added = groups.columns(np.concatenate([move.added for move in moves]))
        removed = groups.columns(np.concatenate([move.removed for move in moves]))
        return {
            "operation": moves[0].operation if len(moves) == 1 else event.operation,
            "model_index": moves[0].team if study.separate_features and len(moves) == 1 else None,
            "features_changed": union([added, removed]),
            "features_added": added,
            "features_removed": removed,
            "num_changes": sum(len(move.added) + len(move.removed) for move in moves),
        }

    return dotdict(
        iteration=event.iteration,
        **described(proposal.moves),
        moves=[described([move]) for move in proposal.moves],
        score=event.score,
        objective=proposal.verdict.objective,
        accepted=event.accepted,
        temperature=event.temperature,
        features=_by_team(study, list(map(groups.columns, proposal.panels))),
        **proposal.verdict.details,
    )
