"""What a Lab leads with: the panel, its honest score, and why one row gets its prediction."""

from collections.abc import Hashable, Sequence

import numpy as np
import pandas as pd

from mistic_lab.assessment.result import Assessment
from mistic_lab.events import Assessed
from mistic_lab.explain import IntegratedGradientsResult
from mistic_lab.model.trust import doubts
from mistic_lab.views import palette
from mistic_lab.views.assessment import score_texts
from mistic_lab.views.attribution.waterfall import waterfalls
from mistic_lab.views.counterfactual.path import warning
from mistic_lab.views.counterfactual.what_if import Gauge
from mistic_lab.views.labels import (
    format_label,
    format_number,
    format_percent,
    format_value,
    metric_name,
    sentence_case,
    shorten,
)
from mistic_lab.views.small_chart import Json
from mistic_lab.wording import count_of

# As many as can be taken in at a glance. The evidence view and the heatmap have the rest.
_NAMED_FEATURES, _REASONS = 12, 5
_EARNED = {
    "Nested": "The whole search was repeated in folds, and each of {} was predicted by a model "
    "that never saw it.",
    "Validation": "The model was scored as it is, on {}.",
}
_FLATTERED = "The model has learned from rows among these {}, so this score flatters it."


def panel_scene(panel: Sequence[Hashable], selected: Hashable) -> Json:
    """Name the panel's best features."""
    named, rest = panel[:_NAMED_FEATURES], len(panel) - _NAMED_FEATURES
    return {
        "title": count_of(len(panel), "feature"),
        "names": list(map(format_label, named)),
        "selected": named.index(selected) if selected in named else None,
        "rest": f"and {rest:,} more" if rest > 0 else "",
    }


def score_scene(result: Assessment | Assessed, stale: str) -> Json:
    """State an assessment's main score, or what the model's history has of one."""
    if isinstance(result, Assessed):
        ends = {"estimate": result.estimate, "low": result.low, "high": result.high}
        table, kind, rows = pd.DataFrame(ends, [result.metric]), "Nested", result.rows
        drift = ""
    else:
        table, kind, rows = result.metrics, result.kind, result.num_rows
        drift = result.origin.drift
    value, interval = score_texts(table, result.metric)
    return {
        "metric": sentence_case(metric_name(result.metric)),
        "value": value,
        "interval": f"{result.confidence * 100:g}% interval {interval}" if interval else "",
        "earned": _EARNED.get(kind, _FLATTERED).format(count_of(rows, "row")),
        "caution": stale,
        "drift": drift,
        "trusted": not stale and kind in _EARNED,
    }


def row_scene(result: IntegratedGradientsResult, row: int) -> Json:
    """Give one explained row's prediction, and the features that push it most."""
    predictor = result.predictor
    assert predictor is not None
    names = pd.Index(result.feature_names, tupleize_cols=False)
    cells = pd.DataFrame(result.inputs[[row]], columns=names).infer_objects()
    gauge = Gauge(predictor, encoded := predictor.space.encode(cells))
    about, reading = gauge.describe(), gauge.read(encoded)
    readout, outputs = predictor.readout, predictor.decision(encoded)
    chance = ""
    if about["probability"]:
        chance = f"{about['probability']}: {format_percent(reading['probability'][0])}"
    toward = "" if result.toward is None else shorten(predictor.task.class_name(result.toward[row]))
    direction = f"toward {toward}" if toward else f"the {readout.rising} up"
    return {
        "prediction": format_value(readout.verdict(outputs)),
        "chance": chance,
        "warning": warning(doubts(predictor, cells, encoded).get(0)),
        "reasons": _reasons(result, row) if result.found[row] else [],
        "key": f"A bar to the right pushes {direction}, compared with {result.reference_words}.",
    }


def _reasons(result: IntegratedGradientsResult, row: int) -> list[Json]:
    steps = waterfalls(result.values[[row]], result.base_values[[row]], _REASONS)
    pushes, columns = np.diff(steps.levels[0]), steps.features[0]
    names = [format_label(result.feature_names[column]) for column in columns] + steps.rest
    values = [shorten(format_value(result.inputs[row, column]), 14) for column in columns]
    longest = np.abs(pushes).max() or 1.0
    return [
        {
            "name": name,
            "value": value,
            "push": format_number(push, signed=True),
            "length": push / longest,
            "colour": palette.POSITIVE if push > 0 else palette.NEGATIVE,
        }
        for name, value, push in zip(names, [*values, ""], pushes, strict=False)
    ]
