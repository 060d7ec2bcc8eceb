"""An attribution result as it is drawn: which features and rows come first, and their labels."""

from collections.abc import Hashable
from numbers import Integral
from typing import Any

import numpy as np

from mistic_lab.arrays import FloatArray, IntArray
from mistic_lab.checks import check_count
from mistic_lab.explain.attribution.result import IntegratedGradientsResult, pair_scores
from mistic_lab.explain.records import per_row
from mistic_lab.tables.features import Feature
from mistic_lab.views.labels import format_value
from mistic_lab.views.scales import Scale
from mistic_lab.wording import count_of, listing

# Scoring pairs is quadratic, and a feature that barely matters has no interaction to show.
MAX_PAIR_CANDIDATES = 200

# Below this share of its row's largest, an attribution is a zero that arithmetic has blurred.
_ROUNDING_ERROR = 1e-12


def largest_first(
    sizes: FloatArray, max_features: int | None = None, *, stable: bool = True
) -> IntArray:
    """Order the last axis by falling size, and keep ``max_features``. Stable is slower.

    >>> largest_first(np.array([1.0, 3.0, np.nan, 3.0]), 3)
    array([1, 3, 0])
    """
    if max_features is not None:
        check_count("max_features", max_features, 1)
    return np.argsort(-sizes, stable=stable)[..., :max_features]


def drawn_values(result: IntegratedGradientsResult) -> FloatArray:
    """Return the attributions, with NaN throughout each row that was not explained."""
    values = np.where(result.found[:, None], result.values, np.nan)
    sizes = np.abs(values)
    return np.where(sizes < _ROUNDING_ERROR * sizes.max(axis=1, keepdims=True), 0.0, values)


def colour_limit(values: FloatArray, center: float = 0.0) -> float:
    """Return how far a scale around ``center`` must reach to hold every value."""
    ends = (end.reduce(values, None, initial=center) for end in (np.fmin, np.fmax))
    return float(max(abs(end - center) for end in ends)) or 1.0


def failure_note(result: IntegratedGradientsResult) -> str:
    """Say how many rows have no attributions, if any."""
    failed = int((~result.found).sum())
    return f"{failed:,} of {count_of(len(result.values), 'row')} not explained" if failed else ""


def caption(result: IntegratedGradientsResult) -> str:
    """Name the reference, and count the rows that failed."""
    return "; ".join(filter(None, [f"Against {result.reference_words}", failure_note(result)]))


def _features(result: IntegratedGradientsResult) -> dict[Hashable, Feature]:
    known = () if result.predictor is None else result.predictor.space.features
    return {feature.name: feature for feature in known}


def fill_text(feature: Feature) -> str:
    """Write what stands for a gap, too coarsely to give away the row that set the median."""
    return format_value(feature.fill, 3)


def stand_ins(result: IntegratedGradientsResult, columns: Any) -> list[str]:
    """Say what the model took for a gap in each of some features."""
    known = _features(result)
    features = (known.get(result.feature_names[column]) for column in columns)
    return ["missing" if item is None else fill_text(item) for item in features]


def input_scales(result: IntegratedGradientsResult, columns: Any) -> list[Scale]:
    """Return the explained rows' values of some features."""
    coded, known, scales = result.coded_inputs, _features(result), []
    for column in columns:
        if (name := result.feature_names[column]) not in result.categories:
            scales.append(Scale(coded[:, column], knee=getattr(known.get(name), "knee", 0.0)))
        else:  # Only those that occur here, and that includes any unseen in training.
            scales.append(Scale.of(result.inputs[:, column], discrete=True))
    return scales


def target_scale(result: IntegratedGradientsResult, target: Any = None) -> Scale | None:
    """Return the rows' labels: ``target``, or else those that the result holds."""
    labels = result.target if target is None else per_row("target", target, len(result.values))
    if labels is None:
        return None
    if target is None and result.toward is not None:
        classes = result.predictor.readout.labels if result.predictor else ()
        scale = Scale.of(labels, discrete=True).among(classes)
        return scale.ending_with(result.toward[0]) if len(set(result.toward)) == 1 else scale
    return Scale.of_target(labels)


def feature_position(result: IntegratedGradientsResult, feature: Hashable, argument: str) -> int:
    """Find a feature by name, or else by position."""
    names = result.feature_names
    if feature in names:
        return names.index(feature)
    if isinstance(feature, Integral) and 0 <= int(feature) < len(names):
        return int(feature)
    raise ValueError(
        f"{argument} is {feature!r}, but the result's features are {listing(names, 8)}."
    )


def interacting_pair(
    result: IntegratedGradientsResult, feature: Hashable, partner: Hashable
) -> tuple[int, int | None]:
    """Return two features' positions, filling each None by the highest interaction score."""
    first = None if feature is None else feature_position(result, feature, "feature")
    second = None if partner is None else feature_position(result, partner, "interaction_feature")
    if first is not None and second is not None:
        return first, second
    if len(result.feature_names) == 1:
        return 0, second
    given = [position for position in (first, second) if position is not None]
    leaders = largest_first(result.importance, MAX_PAIR_CANDIDATES).tolist()
    columns = list(dict.fromkeys(given + leaders))
    cells = np.ix_(result.found, columns)
    scores = pair_scores(result.coded_inputs[cells], result.values[cells]) - np.eye(len(columns))
    one, other = divmod(int((scores[:1] if given else scores).argmax()), len(columns))
    return (columns[one], columns[other]) if second is None else (columns[other], second)
