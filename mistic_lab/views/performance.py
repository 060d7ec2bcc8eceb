"""What `PerformanceView` draws: charts, and each model's counts at every stop of its slider."""

import numpy as np
import pandas as pd

from mistic_lab.arrays import BoolArray, FloatArray, IntArray
from mistic_lab.assessment.curves import mean_roc, net_benefits
from mistic_lab.assessment.result import Assessment
from mistic_lab.tasks.held_out import EVEN_ODDS, HeldOut
from mistic_lab.views import palette, prognosis
from mistic_lab.views.assessment import (
    benefit_lines,
    benefit_range,
    class_name,
    models_of,
    reliability,
    score_texts,
)
from mistic_lab.views.labels import format_number, metric_name, row_name, sentence_case, shorten
from mistic_lab.views.small_chart import Json, axis, chart, guide, line

# The stops are finer toward both ends, where rule-out and rule-in thresholds lie.
_PER_MILLE = np.concatenate([np.arange(1, 50), np.arange(50, 950, 5), np.arange(950, 1000)])
_SCORE_STOPS = 200
# Past this, one false alarm outweighs twenty finds, and decision curves are noise.
_LAST_SANE_THRESHOLD = 0.95
_MOST_POINTS = 1500
_ROWS_PER_BAND = 20
_NAMED_ROWS = 8
# Shares are sent as whole people of so many, which the browser can subtract exactly.
_POPULATION = 10**12
_ERRORS = ("neg_root_mean_squared_error", "neg_mean_absolute_error")
_OUT_OF_FOLD = (
    "These predictions are out of fold: each is by a model that never saw the row, "
    "so the final model's may differ."
)


def scene(
    result: Assessment,
    extra: float | None = None,
    private: bool = False,
    horizon: float | None = None,
) -> Json:
    """Describe a result. ``private`` leaves out every single row.

    ``extra`` is one more stop for the threshold's slider, and ``horizon`` for the horizon's.
    """
    curves = result.curves
    models, colours = models_of(result), palette.category_colours(len(result.rivals) + 1)
    return {
        **_headline(result),
        "note": f"{result.description} Brackets hold {result.confidence * 100:g}% intervals.",
        "source": _OUT_OF_FOLD if result.nested else "",
        "models": [
            {"name": name, "colour": own} for name, own in zip(models, colours, strict=True)
        ],
        "cuts": [_cut(result, place, extra) for place in focus_classes(result)],
        "charts": _residual_charts(result, private) if "residuals" in curves else [],
        "prognosis": (
            prognosis.scene(result, extra, horizon, private) if "kaplan_meier" in curves else None
        ),
    }


def _headline(result: Assessment, place: int | None = None) -> Json:
    """Write each model's main score and errors; with a ``place``, that class's own AUC."""
    standings = result.standings(place)
    ours = standings[0][0]
    metric, errors = str(ours.index[0]), [name for name in _ERRORS if name in ours.index]
    whose = "" if place is None else f" of {class_name(result, place)} against the rest"
    return {
        "title": f"{result.kind} {metric_name(metric)}{whose} {_interval(ours, metric)}",
        "metrics": [sentence_case(metric_name(name)) for name in (metric, *errors)],
        "scores": [
            {
                "values": [_interval(table, name) for name in (metric, *errors)],
                "lead": "" if lead is None else _interval(lead, metric, signed=True),
            }
            for table, lead in standings
        ],
    }


def focus_classes(result: Assessment) -> list[int]:
    """Return the classes that can be set against the rest: the positive one, or else each."""
    place = result.positive_place
    return list(range(len(result.classes or ()))) if place is None else [place]


def stops(result: Assessment, place: int, extra: float | None) -> tuple[FloatArray, float]:
    """Return the slider's thresholds, and the one that was assessed: the folds' median."""
    held = result.held_out
    if held.probabilities.size:
        levels, assessed = _PER_MILLE / 1000, held.fold_threshold(place, result.origin.thresholded)
        own = EVEN_ODDS if assessed is None else assessed
    else:
        reach = np.abs(held.scores).max() or 1.0
        reach = float(f"{1.06 * reach:.2g}")
        levels, own = np.linspace(-reach, reach, _SCORE_STOPS + 1), 0.0
    return np.unique([*levels, own, own if extra is None else extra]), own


def slider_stops(drawn: Json) -> tuple[list[float], list[float]]:
    """Return the thresholds and the horizons that a `scene` can show."""
    if groups := drawn["prognosis"]:
        return groups["levels"], [each["time"] for each in groups["horizons"]]
    return [level for cut in drawn["cuts"][:1] for level in cut["levels"]], []


def in_cell(held: HeldOut, place: int, threshold: float | None, cell: str) -> BoolArray:
    """Mark the entries behind one count: "hits", "misses", "alarms" or "cleared"."""
    called = held.predicted == place if threshold is None else held.cut_values(place) >= threshold
    truth = held.observed == place
    right_class = truth == (cell in ("hits", "misses"))
    return np.asarray(right_class & (called == (cell in ("hits", "alarms"))))


def name_rows(labels: pd.Index, rows: list[int]) -> str:
    """Name the first few selected rows, and count the rest."""
    if not rows:
        return ""
    names = ", ".join(shorten(row_name(labels, row)) for row in rows[:_NAMED_ROWS])
    more = f" and {len(rows) - _NAMED_ROWS:,} more" if len(rows) > _NAMED_ROWS else ""
    return f"Selected: {'rows' if len(rows) > 1 else 'row'} {names}{more}."


def shown_entries(held: HeldOut) -> slice:
    """Return the entries of a regression that are drawn as points."""
    return slice(None, None, 1 + (len(held.rows) - 1) // _MOST_POINTS)


def _cut(result: Assessment, place: int, extra: float | None) -> Json:
    held, models = result.held_out, list(models_of(result).values())
    (levels, own), chances = stops(result, place, extra), bool(held.probabilities.size)
    cases, total = int((held.observed == place).sum()), len(held.rows)
    roc, bins, benefits = [guide([0, 1], [0, 1])], [guide([0, 1], [0, 1])], []
    for number, each in enumerate(models):
        if 0 < cases < total:
            x, y = mean_roc(each, place)
            # Points at even steps along the curve, which is as long as its two sides.
            along = np.searchsorted(x + y, np.linspace(0, 2, 2 * _SCORE_STOPS))
            kept = np.unique(along.clip(max=len(x) - 1))
            roc.append(line(x[kept].round(3), y[kept].round(3), number))
        if each.probabilities.size:
            bins.append(line(*reliability(each, place), number, "dotted"))
            benefits.append(number)
    name, several, unit = class_name(result, place), len(held.classes) > 2, (0, 1)
    other = "other" if several else class_name(result, 1 - place)
    # A class that stands against the rest is the positive one.
    named = several or result.positive is not None
    rates = ("Sensitivity", "Specificity") if named else (f"Recall of {name}", f"Recall of {other}")
    charts = [
        chart(
            "ROC curve",
            axis(f"1 − {rates[1][0].lower()}{rates[1][1:]}", unit),
            axis(rates[0], unit),
            roc,
        )
    ]
    charts[0]["marker"] = "point"
    if chances:
        said, seen = axis("Predicted probability", unit), axis("Observed frequency", unit)
        sane = levels[levels <= _LAST_SANE_THRESHOLD]
        table = net_benefits(
            {number: models[number] for number in benefits}, place, sane, result.prevalence
        )
        lines = benefit_lines(table, benefits)
        worth = axis("Net benefit", benefit_range(table))
        charts += [
            chart("Calibration", said, seen, bins) | {"marker": "level"},
            chart("Decision curve", axis("Threshold", unit), worth, lines) | {"marker": "level"},
        ]
    weights = rate_weights(result, place)
    return {
        "headline": _headline(result, place) if several else None,
        "name": name,
        "other": other,
        "rates": rates,
        "caption": f"Call {name} from a {'probability' if chances else 'score'} of",
        "levels": levels,
        "texts": [format_number(100 * v) + "%" if chances else format_number(v) for v in levels],
        "start": int(np.searchsorted(levels, own)),
        # Of three or more classes the likeliest is called, whatever its probability.
        "thresholded": not several,
        "origin": _origin(result),
        **_tally(models, place, levels, np.ones(total, np.intp)),
        "weighed": None if weights is None else _tally(models, place, levels, weights),
        "charts": charts,
    }


def rate_weights(result: Assessment, place: int) -> IntArray | None:
    """Return what each entry counts for in a rate, unless rates follow from the plain counts."""
    cohort = result.cohort
    if cohort.rows.weights is None and cohort.rows.batches is None and result.prevalence is None:
        return None
    return np.rint(_POPULATION * result.held_out.shares(place, result.prevalence)).astype(np.intp)


def _tally(models: list[HeldOut], place: int, levels: FloatArray, weights: IntArray) -> Json:
    """Add up each model's positive calls, at every stop and as assessed."""
    truth, counts = models[0].observed == place, []
    for each in models:
        # Scores without probabilities are each on their own scale, which the slider cannot follow.
        follows = each is models[0] or (models[0].probabilities.size and each.probabilities.size)
        hits, alarms = each.reaching(place, levels, weights) if follows else ((), ())
        assessed = [int(weights @ in_cell(each, place, None, cell)) for cell in ("hits", "alarms")]
        counts.append({"hits": list(hits), "alarms": list(alarms), "assessed": assessed})
    return {"cases": int(weights @ truth), "others": int(weights @ ~truth), "counts": counts}


def _origin(result: Assessment) -> str:
    """Say what the counts mean while the slider rests."""
    folds, repeats = result.folds, len(result.held_out.rows) > len(np.unique(result.held_out.rows))
    unit = result.cohort.unit
    words = f"Counts are of {unit}s, as assessed"
    if len(result.held_out.classes) > 2:
        words += ": the likeliest class is called, with no threshold"
    elif "threshold" in folds and folds["threshold"].nunique() > 1:
        low, high = (format_number(100 * v, 2) for v in folds["threshold"].agg(["min", "max"]))
        words += f": each fold chose its own threshold, from {low}% to {high}%"
    sentences = [f"{words}."]
    if repeats:
        sentences.append(f"A {unit} counts once for each time that it was held out.")
    if rate_weights(result, 0) is not None:
        sentences.append("Unlike them, the rates allow for weights, batches and prevalence.")
    return " ".join(sentences)


def _residual_charts(result: Assessment, private: bool) -> list[Json]:
    """Chart our predictions with their spread, and the trend of each model."""
    ours, *rivals = models_of(result).values()
    charts = []
    for title, upright, slope in (
        ("Observed against predicted", "Observed", 1),
        ("Residuals", "Observed − predicted", 0),
    ):
        places, middle, spread = _trend(ours, slope)
        x, y = places, np.concatenate([middle - spread, middle + spread])
        lines = [line([*x, *x[::-1]], [*(middle - spread), *(middle + spread)[::-1]], 0, "band")]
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


def _heights(held: HeldOut, slope: int) -> FloatArray:
    """Return what lies on a line of this slope if predictions are exact: values or residuals."""
    return np.asarray(held.observed if slope else held.observed - held.predicted)


def _trend(held: HeldOut, slope: int) -> tuple[FloatArray, FloatArray, FloatArray]:
    """Return the mean prediction, and the heights' mean and spread, in bands of equal rows."""
    order = np.argsort(held.predicted, kind="stable")
    bands = np.array_split(order, int(np.clip(len(order) // _ROWS_PER_BAND, 1, 10)))

    def means(values: FloatArray) -> FloatArray:
        return np.array([np.average(values[own], weights=held.weights[own]) for own in bands])

    heights = _heights(held, slope)
    centred = heights - heights.mean()
    spread = np.sqrt(np.maximum(means(centred**2) - means(centred) ** 2, 0))
    return means(held.predicted), means(heights), spread


def _padded(values: FloatArray) -> tuple[float, float]:
    margin = 0.05 * (np.ptp(values) or abs(values[0]) or 1)
    return values.min() - margin, values.max() + margin


def _interval(table: pd.DataFrame, metric: str, signed: bool = False) -> str:
    return " ".join(score_texts(table, metric, signed)).strip()
