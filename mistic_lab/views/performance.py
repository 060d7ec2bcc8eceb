"""What `PerformanceView` draws: charts, and each model's counts at every stop of its slider."""

import numpy as np
import pandas as pd

from mistic_lab.arrays import BoolArray, FloatArray, IntArray
from mistic_lab.assessment.curves import mean_roc
from mistic_lab.assessment.result import Assessment
from mistic_lab.tasks.held_out import EVEN_ODDS, HeldOut
from mistic_lab.views import palette, prognosis
from mistic_lab.views.assessment import (
    LAST_SANE_THRESHOLD,
    UNIT,
    benefit_lines,
    calibration_lines,
    class_name,
    models_of,
    score_text,
)
from mistic_lab.views.labels import (
    format_number,
    format_percent,
    metric_name,
    row_name,
    sentence_case,
    shorten,
)
from mistic_lab.views.residuals import residual_charts
from mistic_lab.views.small_chart import Json, axis, chart, guide, line
from mistic_lab.wording import with_rest

# The stops are finer toward both ends, where rule-out and rule-in thresholds lie.
_PER_MILLE = np.concatenate([np.arange(1, 50), np.arange(50, 950, 5), np.arange(950, 1000)])
_SCORE_STOPS = 200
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
        "models": palette.legend(models, colours),
        "cuts": [_cut(result, place, extra) for place in focus_classes(result)],
        "charts": residual_charts(result, private) if "residuals" in curves else [],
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
        "title": f"{result.kind} {metric_name(metric)}{whose} {score_text(ours, metric)}",
        "metrics": [sentence_case(metric_name(name)) for name in (metric, *errors)],
        "scores": [
            {
                "values": [score_text(table, name) for name in (metric, *errors)],
                "lead": "" if lead is None else score_text(lead, metric, signed=True),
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
    names = with_rest(
        (shorten(row_name(labels, row)) for row in rows[:_NAMED_ROWS]), len(rows) - _NAMED_ROWS
    )
    return f"Selected: {'rows' if len(rows) > 1 else 'row'} {names}."


def _cut(result: Assessment, place: int, extra: float | None) -> Json:
    held, models = result.held_out, list(models_of(result).values())
    (levels, own), chances = stops(result, place, extra), bool(held.probabilities.size)
    name, several = class_name(result, place), len(held.classes) > 2
    other = "other" if several else class_name(result, 1 - place)
    # A class that stands against the rest is the positive one.
    named = several or result.positive is not None
    rates = ("Sensitivity", "Specificity") if named else (f"Recall of {name}", f"Recall of {other}")
    charts = [_roc_chart(models, place, rates)]
    if chances:
        charts += _probability_charts(models, place, levels, result.prevalence)
    weights, basis = rate_weights(result, place), _rates_basis(result)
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
        "bases": [basis, basis, *[at_prevalence(result) or basis] * 2],
        "reckoning": _reckoning(result, place),
        **_tally(models, place, levels, np.ones(len(held.rows), np.intp)),
        "weighed": None if weights is None else _tally(models, place, levels, weights),
        "charts": charts,
    }


def _roc_chart(models: list[HeldOut], place: int, rates: tuple[str, str]) -> Json:
    lines, cases = [guide(UNIT, UNIT)], models[0].observed == place
    if cases.any() and not cases.all():
        for number, each in enumerate(models):
            x, y = mean_roc(each, place)
            # Points at even steps along the curve, which is as long as its two sides.
            along = np.searchsorted(x + y, np.linspace(0, 2, 2 * _SCORE_STOPS))
            kept = np.unique(along.clip(max=len(x) - 1))
            lines.append(line(x[kept].round(3), y[kept].round(3), number))
    caught, cleared = rates
    across = axis(f"1 − {cleared[0].lower()}{cleared[1:]}", UNIT)
    return chart("ROC curve", across, axis(caught, UNIT), lines, "point")


def _probability_charts(
    models: list[HeldOut], place: int, levels: FloatArray, prevalence: float | None
) -> list[Json]:
    said, seen = axis("Predicted probability", UNIT), axis("Observed frequency", UNIT)
    sane = levels[levels <= LAST_SANE_THRESHOLD]
    benefit, lines = benefit_lines(models, place, sane, prevalence)
    return [
        chart("Calibration", said, seen, calibration_lines(models, place), "level"),
        chart("Decision curve", axis("Threshold", UNIT), benefit, lines, "level"),
    ]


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
    return " ".join(sentences)


def at_prevalence(result: Assessment) -> str:
    """Return the words that follow a predictive value, if a prevalence was given."""
    return "" if result.prevalence is None else f"at {100 * result.prevalence:.3g}% prevalence"


def _rates_basis(result: Assessment) -> str:
    """Say how a rate was reckoned, unless it follows from the plain counts."""
    if result.cohort.rows.batches is not None:
        return "mean of batches"
    return "" if result.cohort.rows.weights is None else "weighted"


def _reckoning(result: Assessment, place: int) -> str:
    """Say why the rates are not those that a reader would work out from the counts."""
    held, rows, sentences = result.held_out, result.cohort.rows, []
    hits, misses, alarms, cleared = (
        int(in_cell(held, place, None, cell).sum())
        for cell in ("hits", "misses", "alarms", "cleared")
    )

    def share(right: int, wrong: int) -> str:
        total = right + wrong
        return f"{right:,} of {total:,}" + (f" ({format_percent(right / total)})" if total else "")

    if _rates_basis(result):
        sentences.append(
            f"As assessed, the plain counts find {share(hits, misses)} and clear "
            f"{share(cleared, alarms)}."
        )
    if rows.batches is not None:
        sentences.append(
            "The rates differ because they are worked out within each batch and then averaged, "
            "so that telling the batches apart earns no credit. A batch that is nearly all of one "
            "class counts for little."
        )
    if rows.weights is not None:
        sentences.append("In the rates, each row counts by its sampling weight.")
    if result.prevalence is not None:
        sentences.append(
            f"PPV, NPV and the decision curve are {at_prevalence(result)}, whereas the cases here "
            f"are {share(hits + misses, alarms + cleared)}. The probabilities were not adjusted "
            "to that prevalence."
        )
    return " ".join(sentences)
