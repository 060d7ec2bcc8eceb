"""A regression's held-out predictions against what was observed, as small charts."""

import numpy as np

from mistic_lab.arrays import FloatArray
from mistic_lab.assessment.result import Assessment
from mistic_lab.tasks.held_out import HeldOut
from mistic_lab.views.assessment import (
    models_of,
)
from mistic_lab.views.small_chart import Json, axis, band, chart, guide, line

_MOST_POINTS = 1500
_ROWS_PER_BAND, _MOST_BANDS = 20, 10


def residual_charts(result: Assessment, private: bool) -> list[Json]:
    """Chart our predictions with their spread, and the trend of each model."""
    ours, *rivals = models_of(result).values()
    charts = []
    for title, upright, slope in (
        ("Observed against predicted", "Observed", 1),
        ("Residuals", "Observed − predicted", 0),
    ):
        places, middle, spread = _trend(ours, slope)
        x, y = places, np.concatenate([middle - spread, middle + spread])
        lines = [band(places, middle - spread, middle + spread, 0)]
        if not private:
            shown = shown_entries(ours)
            x, y = ours.predicted[shown], _heights(ours, slope)[shown]
            lines.append(line(x, y, 0, "points"))
        for number, rival in enumerate(rivals, 1):
            their_x, their_y, _ = _trend(rival, slope)
            lines.append(line(their_x, their_y, number, "dotted"))
            x, y = np.append(x, their_x), np.append(y, their_y)
        across = axis("Predicted", _padded(x))
        ends = np.array([across["low"], across["high"]])
        lines += [guide(ends, slope * ends), line(places, middle, 0, "dotted")]
        charts.append(chart(title, across, axis(upright, _padded(y)), lines))
    return charts


def shown_entries(held: HeldOut) -> slice:
    """Return the entries of a regression that are drawn as points."""
    return slice(None, None, 1 + (len(held.rows) - 1) // _MOST_POINTS)


def _heights(held: HeldOut, slope: int) -> FloatArray:
    """Return what lies on a line of this slope if predictions are exact: values or residuals."""
    return np.asarray(held.observed if slope else held.observed - held.predicted)


def _trend(held: HeldOut, slope: int) -> tuple[FloatArray, FloatArray, FloatArray]:
    """Return the mean prediction, and the heights' mean and spread, in bands of equal rows."""
    order = np.argsort(held.predicted, kind="stable")
    bands = np.array_split(order, int(np.clip(len(order) // _ROWS_PER_BAND, 1, _MOST_BANDS)))

    def means(values: FloatArray) -> FloatArray:
        return np.array([np.average(values[own], weights=held.weights[own]) for own in bands])

    heights = _heights(held, slope)
    centred = heights - heights.mean()
    spread = np.sqrt(np.maximum(means(centred**2) - means(centred) ** 2, 0))
    return means(held.predicted), means(heights), spread


def _padded(values: FloatArray) -> tuple[float, float]:
    margin = 0.05 * (np.ptp(values) or abs(values[0]) or 1)
    return values.min() - margin, values.max() + margin
