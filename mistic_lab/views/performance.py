"""What `PerformanceView` draws: charts, and each model's counts at every stop of its slider."""

from typing import Any

import numpy as np
import pandas as pd

from mistic_lab.arrays import BoolArray, FloatArray, IntArray
from mistic_lab.assessment.curves import boundary_of, calls, mean_roc, net_benefits, risks
from mistic_lab.assessment.result import Assessment
from mistic_lab.tasks.held_out import HeldOut
from mistic_lab.views import palette
from mistic_lab.views.assessment import (
    benefit_range,
    class_name,
    models_of,
    reliability,
    score_texts,
)
from mistic_lab.views.chart import round_ticks
from mistic_lab.views.labels import format_number, metric_name, shorten

Json = dict[str, Any]

# The stops are finer toward both ends, where rule-out and rule-in thresholds lie.
_PER_MILLE = np.concatenate([np.arange(1, 50), np.arange(50, 950, 5), np.arange(950, 1000)])
_SCORE_STOPS = 200
_MOST_POINTS = 1500
_ROWS_PER_BAND = 20
_NAMED_ROWS = 8
# Shares are sent as whole people of so many, which the browser can subtract exactly.
_POPULATION = 10**12
_OUT_OF_FOLD = (
    "These predictions are out of fold: each is by a model that never saw the row, "
    "so the final model's may differ."
)


def scene(result: Assessment, extra: float | None = None, private: bool = False) -> Json:
    """Describe a result. ``extra`` is one more stop; ``private`` leaves out every single row."""
    models, colours = models_of(result), palette.category_colours(len(result.rivals) + 1)
    pairs = [(result.metrics, None), *map(result.against, result.rivals)]
    metric = metric_name(result.metric.removesuffix("_ovr"))
    return {
        "title": f"{result.kind} {metric} {_interval(result.metrics, result.metric)}",
        "note": f"{result.description} Brackets hold {result.confidence * 100:g}% intervals.",
        "source": _OUT_OF_FOLD if result.nested else "",
        "metric": metric,
        "models": [
            {
                "name": name,
                "colour": colour,
                "score": _interval(table, result.metric),
                "lead": "" if lead is None else _interval(lead, result.metric, signed=True),
            }
            for name, colour, (table, lead) in zip(models, colours, pairs, strict=True)
        ],
        "cuts": [_cut(result, place, extra) for place in focus_classes(result)],
        "charts": [] if result.classes else _residual_charts(result, private),
    }


def focus_classes(result: Assessment) -> list[int]:
    """Return the classes that can be set against the rest: the positive one, or else each."""
    place = result.positive_place
    return list(range(len(result.classes or ()))) if place is None else [place]


def stops(result: Assessment, place: int, extra: float | None) -> tuple[FloatArray, float]:
    """Return the slider's thresholds, and the one that was assessed: the folds' median."""
    held, own = result.held_out, 0.5
    if held.probabilities.size:
        levels = _PER_MILLE / 1000
        own = boundary_of(held, place) if result.origin.thresholded else own
    else:
        reach = np.abs(held.scores).max() or 1.0
        reach = float(f"{1.06 * reach:.2g}")
        levels, own = np.linspace(-reach, reach, _SCORE_STOPS + 1), 0.0
    return np.unique([*levels, own, own if extra is None else extra]), own


def in_cell(held: HeldOut, place: int, threshold: float | None, cell: str) -> BoolArray:
    """Mark the entries behind one count: "hits", "misses", "alarms" or "cleared"."""
    called = held.predicted == place if threshold is None else risks(held, place) >= threshold
    truth = held.observed == place
    right_class = truth == (cell in ("hits", "misses"))
    return np.asarray(right_class & (called == (cell in ("hits", "alarms"))))


def name_rows(labels: pd.Index) -> str:
    """Name the first few selected rows, and count the rest."""
    names, rest = ", ".join(map(shorten, labels[:_NAMED_ROWS])), len(labels) - _NAMED_ROWS
    more = f" and {rest:,} more" if rest > 0 else ""
    return f"Selected: row{'s' * (len(labels) > 1)} {names}{more}." if len(labels) else ""


def shown_entries(held: HeldOut) -> slice:
    """Return the entries of a regression that are drawn as points."""
    return slice(None, None, 1 + (len(held.rows) - 1) // _MOST_POINTS)


def _cut(result: Assessment, place: int, extra: float | None) -> Json:
    held, models = result.held_out, list(models_of(result).values())
    (levels, own), chances = stops(result, place, extra), bool(held.probabilities.size)
    cases, total = int((held.observed == place).sum()), len(held.rows)
    roc, bins, benefits = [_guide([0, 1], [0, 1])], [_guide([0, 1], [0, 1])], []
    for number, each in enumerate(models):
        if 0 < cases < total:
            x, y = mean_roc(each, place)
            # Points at even steps along the curve, which is as long as its two sides.
            along = np.searchsorted(x + y, np.linspace(0, 2, 2 * _SCORE_STOPS))
            kept = np.unique(along.clip(max=len(x) - 1))
            roc.append(_line(x[kept].round(3), y[kept].round(3), number))
        if each.probabilities.size:
            bins.append(_line(*reliability(each, place), number, "dotted"))
            benefits.append(number)
    named, name, unit = result.positive is not None, class_name(result, place), (0, 1)
    other = class_name(result, 1 - place) if len(held.classes) == 2 else "other"
    rates = ("Sensitivity", "Specificity") if named else (f"Recall of {name}", f"Recall of {other}")
    charts = [
        _chart(
            "ROC curve",
            _axis(f"1 − {rates[1][0].lower()}{rates[1][1:]}", unit),
            _axis(rates[0], unit),
            roc,
        )
    ]
    charts[0]["marker"] = "point"
    if chances:
        said, seen = _axis("Predicted probability", unit), _axis("Observed frequency", unit)
        # Past this, one false alarm outweighs twenty finds, and the curves are noise.
        sane = levels[levels <= 0.95]
        table = net_benefits(
            {number: models[number] for number in benefits}, place, sane, result.prevalence
        )
        lines = [
            _guide(sane, table["treat all"], "Treat all"),
            _guide(unit, (0, 0), "Treat none"),
        ]
        lines += [_line(sane, table[number], number) for number in benefits]
        worth = _axis("Net benefit", benefit_range(table))
        charts += [
            _chart("Calibration", said, seen, bins) | {"marker": "level"},
            _chart("Decision curve", _axis("Threshold", unit), worth, lines) | {"marker": "level"},
        ]
    weights = rate_weights(result, place)
    return {
        "name": name,
        "other": other,
        "rates": rates,
        "caption": f"Call {name} from a {'probability' if chances else 'score'} of",
        "levels": levels,
        "texts": [format_number(100 * v) + "%" if chances else format_number(v) for v in levels],
        "start": int(np.searchsorted(levels, own)),
        "origin": _origin(result),
        **_tally(models, place, levels, np.ones(total, np.intp)),
        "weighed": None if weights is None else _tally(models, place, levels, weights),
        "charts": charts,
    }


def rate_weights(result: Assessment, place: int) -> IntArray | None:
    """Return what each entry counts for in a rate, unless rates follow from the plain counts."""
    cohort = result.cohort
    if cohort.weights is None and cohort.batches is None and result.prevalence is None:
        return None
    return np.rint(_POPULATION * result.held_out.shares(place, result.prevalence)).astype(np.intp)


def _tally(models: list[HeldOut], place: int, levels: FloatArray, weights: IntArray) -> Json:
    """Add up each model's positive calls, at every stop and as assessed."""
    truth, counts = models[0].observed == place, []
    for each in models:
        # Scores without probabilities are each on their own scale, which the slider cannot follow.
        follows = each is models[0] or (models[0].probabilities.size and each.probabilities.size)
        hits, alarms = calls(each, place, levels, weights) if follows else ((), ())
        assessed = [int(weights @ in_cell(each, place, None, cell)) for cell in ("hits", "alarms")]
        counts.append({"hits": list(hits), "alarms": list(alarms), "assessed": assessed})
    return {"cases": int(weights @ truth), "others": int(weights @ ~truth), "counts": counts}


def _origin(result: Assessment) -> str:
    """Say what the counts mean while the slider rests."""
    folds, repeats = result.folds, len(result.held_out.rows) > len(np.unique(result.held_out.rows))
    unit = result.cohort.unit
    words = f"Counts are of {unit}s, as assessed"
    if len(result.held_out.classes) > 2:
        words += ": the likeliest class is called"
    elif "threshold" in folds and folds["threshold"].nunique() > 1:
        low, high = (format_number(100 * v, 2) for v in folds["threshold"].agg(["min", "max"]))
        words += f": each fold chose its own threshold, from {low}% to {high}%"
    sentences = [f"{words}."]
    if repeats:
        sentences.append(f"A {unit} counts once for each time that it was held out.")
    return " ".join(sentences)


def _residual_charts(result: Assessment, private: bool) -> list[Json]:
    held = result.held_out
    order = np.argsort(held.predicted, kind="stable")
    bands = np.array_split(order, int(np.clip(len(order) // _ROWS_PER_BAND, 1, 10)))

    def band_means(values: FloatArray) -> FloatArray:
        return np.array([np.average(values[own], weights=held.weights[own]) for own in bands])

    places, charts = band_means(held.predicted), []
    for title, axis, values, slope in (
        ("Observed against predicted", "Observed", held.observed, 1),
        ("Residuals", "Observed − predicted", held.observed - held.predicted, 0),
    ):
        middle, centred = band_means(values), values - values.mean()
        spread = np.sqrt(np.maximum(band_means(centred**2) - band_means(centred) ** 2, 0))
        x, y = np.array(places), np.concatenate([middle - spread, middle + spread])
        lines = [_line([*x, *x[::-1]], [*(middle - spread), *(middle + spread)[::-1]], 0, "band")]
        if not private:
            x, y = held.predicted[shown_entries(held)], values[shown_entries(held)]
            lines.append(_line(x, y, 0, "points"))
        across = _axis("Predicted", _padded(x))
        ends = np.array([across["low"], across["high"]])
        lines += [_guide(ends, slope * ends), _line(places, middle, 0, "dotted")]
        charts.append(_chart(title, across, _axis(axis, _padded(y)), lines))
    return charts


def _padded(values: FloatArray) -> tuple[float, float]:
    margin = 0.05 * (np.ptp(values) or abs(values[0]) or 1)
    return values.min() - margin, values.max() + margin


def _chart(title: str, x: Json, y: Json, lines: list[Json]) -> Json:
    return {"title": title, "x": x, "y": y, "lines": lines, "marker": ""}


def _axis(title: str, span: tuple[float, float]) -> Json:
    low, high = span
    ticks = [[v, format_number(round(v, 12), 4)] for v in round_ticks(low, high, 5)]
    return {"title": title, "low": low, "high": high, "ticks": ticks}


def _line(x: Any, y: Any, model: int, kind: str = "line", label: str = "") -> Json:
    x, y = ([float(f"{value:.6g}") for value in own] for own in (x, y))
    return {"x": x, "y": y, "model": model, "kind": kind, "label": label}


def _guide(x: Any, y: Any, label: str = "") -> Json:
    return _line(x, y, -1, "guide", label)


def _interval(table: pd.DataFrame, metric: str, signed: bool = False) -> str:
    return " ".join(score_texts(table, metric, signed)).strip()
