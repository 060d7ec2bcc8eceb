"""A counterfactual result as it is drawn: which features move most, and from what to what."""

from dataclasses import dataclass

import numpy as np

from mistic_lab.arrays import FloatArray
from mistic_lab.checks import check_position
from mistic_lab.explain import BoundaryCounterfactualResult
from mistic_lab.views.attribution.order import largest_first
from mistic_lab.views.labels import format_label, format_value, shorten
from mistic_lab.wording import count_of


@dataclass(frozen=True, eq=False)
class Moves:
    """Features, each with a start and an end on one shared axis, and the move in words."""

    title: str
    axis: str
    names: list[str]
    starts: FloatArray
    ends: FloatArray
    captions: list[str]


def mean_moves(
    result: BoundaryCounterfactualResult, model_index: int | None, max_features: int | None
) -> Moves:
    """Average each feature's absolute move over the searches that succeeded."""
    sizes = result.over_models(np.abs(result.scaled_deltas), model_index)
    found = sizes[np.isfinite(sizes).all(axis=1)]
    means = found.sum(axis=0) / max(len(found), 1)
    columns = largest_first(means, max_features)
    missed = f"No counterfactual for {len(sizes) - len(found):,} of {count_of(len(sizes), 'row')}"
    return Moves(
        title=missed if len(found) < len(sizes) else "",
        axis="Mean absolute change" + ("" if _one_scale(result) else " (standardised)"),
        names=[format_label(result.feature_names[column]) for column in columns],
        starts=np.zeros(len(columns)),
        ends=means[columns],
        captions=[],
    )


def row_moves(
    result: BoundaryCounterfactualResult,
    sample_index: int,
    model_index: int | None,
    max_features: int | None,
) -> Moves:
    """Return one row's largest moves; in real units only if all features share a scale."""
    row = check_position("sample_index", sample_index, len(result.inputs))
    title = f"Row {shorten(result.row_labels[row])}"
    changes = result.over_models(result.scaled_deltas, model_index)[row]
    if np.isnan(changes).all():
        raise ValueError(f"{title} has no counterfactual to draw: none was found.")
    if len(result.values) == 1 and result.predictions is not None:
        assert result.new_predictions is not None
        title += f": {_arrow(result.predictions[0, row], result.new_predictions[0, row])}"
    columns = largest_first(np.abs(changes), max_features)
    before = result.inputs[row, columns]
    after = result.over_models(result.values, model_index)[row, columns]
    real = _one_scale(result)
    starts = before.astype(np.float64) if real else np.zeros(len(columns))
    return Moves(
        title=title,
        axis="Feature value" if real else "Change (standardised)",
        names=[format_label(result.feature_names[column]) for column in columns],
        starts=starts,
        ends=starts + changes[columns],
        captions=list(map(_arrow, before, after)),
    )


def _one_scale(result: BoundaryCounterfactualResult) -> bool:
    unscaled = np.allclose(result.scaled_deltas, result.deltas, atol=0, equal_nan=True)
    return unscaled and not result.categories


def _arrow(before: object, after: object) -> str:
    texts = [shorten(format_value(value), 14) for value in (before, after)]
    return " → ".join(dict.fromkeys(texts))
