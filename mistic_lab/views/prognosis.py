"""A survival assessment's risk groups at every cut-off, and its curves at every horizon."""

from typing import Any

import numpy as np

from mistic_lab.arrays import FloatArray
from mistic_lab.assessment.curves import mean_roc
from mistic_lab.assessment.prognosis import GROUPS, RiskGroups
from mistic_lab.assessment.result import Assessment
from mistic_lab.tasks.held_out import Values
from mistic_lab.tasks.survival.held_out import HeldOutSurvival
from mistic_lab.tasks.survival.proportionality import hazards_warning
from mistic_lab.views import palette
from mistic_lab.views.assessment import (
    LAST_SANE_THRESHOLD,
    UNIT,
    at_even_steps,
    benefit_lines,
    bracket,
    calibration_lines,
    score_text,
)
from mistic_lab.views.chart import round_ticks
from mistic_lab.views.labels import format_fixed, format_number, sentence_case
from mistic_lab.views.small_chart import Json, axis, chart, guide, line

GROUP_COLOURS = (palette.NEGATIVE, palette.POSITIVE)
GROUP_NAMES = tuple(map(sentence_case, GROUPS))
SURVIVAL = "Free of the event"
_MOST_CUT_OFFS, _MOST_HORIZONS, _ROUND_ENDS = 50, 20, 200
# A smaller group's curve would tell of single patients, and of little else.
_FEWEST_ROWS = 5
# A curve that steps at every event spells out those patients' times, so a private one is coarse.
_MOST_STEPS, _PRIVATE_STEPS = 150, 40
# The numbers at risk stand under the ticks, so this axis has more of them than others.
_TIME_STEPS = 8
_BY_HORIZON = ("roc_auc", "neg_brier_score")
_ROC_POINTS = 41
_THRESHOLDS = np.arange(0, 100 * LAST_SANE_THRESHOLD, 2) / 100


def curve_times(held: HeldOutSurvival, most: int, private: bool) -> FloatArray:
    """Return the times at which Kaplan-Meier curves are drawn, the horizon among them."""
    end = time_axis(held)["high"]
    exact = held.follow_up.times[held.follow_up.times < end]
    even = np.linspace(0, end, _PRIVATE_STEPS if private else most)
    return np.union1d([0, held.horizon, end], even if private or len(exact) > most else exact)


def time_axis(held: HeldOutSurvival) -> Json:
    """End where few rows are left. One event among those would send a curve to the floor."""
    end = np.sort(held.observed["time"])[-_FEWEST_ROWS:][0]
    # A round end is nobody's own time.
    return axis(
        "Time", (0, max(round_ticks(0, end or 1, _ROUND_ENDS)[-1], held.horizon)), steps=_TIME_STEPS
    )


def hazard_ratio_text(groups: RiskGroups) -> str:
    """Write the hazard ratio with its interval."""
    *values, _ = groups.hazard_ratio
    if not np.isfinite(values).all():
        return "undefined"
    estimate, low, high = (format_fixed(v, 2) if v < 100 else format_number(v) for v in values)
    return f"{estimate} {bracket(low, high)}"


def cut_off_text(held: HeldOutSurvival) -> str:
    """Say where the assessed groups were parted."""
    ends = (held.thresholds.min(), held.thresholds.max())
    levels = " to ".join(dict.fromkeys(f"{format_number(100 * end)}%" for end in ends))
    return levels + held.by_horizon


def scene(result: Assessment, cut_off: float | None, horizon: float | None, private: bool) -> Json:
    """Describe all that the two sliders can show. ``cut_off`` and ``horizon`` are extra stops."""
    assessed = result.risk_groups()
    held = assessed.held_out
    levels, horizons = _cut_offs(held, cut_off), _horizons(held, horizon)
    times, across = np.union1d(curve_times(held, _MOST_STEPS, private), horizons), time_axis(held)
    ticks = [at for at, _ in across["ticks"]]
    moved = [result.risk_groups(level) for level in levels]
    models: list[Any] = [held, *result.rivals.values()]
    later = [[each.at(time) for each in models] for time in horizons]
    return {
        "groups": palette.legend(GROUP_NAMES, GROUP_COLOURS),
        "chart": chart("Kaplan-Meier curves", across, axis(SURVIVAL, (0, 1), True), [], "level"),
        "times": times,
        "levels": levels,
        "start": int(np.searchsorted(levels, held.threshold)),
        "assessed": _split(assessed, times, ticks, [own[0] for own in later]),
        "splits": [_split(each, times, ticks, [own[0] for own in later]) for each in moved],
        "horizons": [_horizon(result, own, held, levels) for own in later],
        "horizon": int(np.searchsorted(horizons, held.horizon)),
        "origin": _origin(result, held),
        "warning": hazards_warning(result.proportional_hazards),
    }


def _cut_offs(held: HeldOutSurvival, extra: float | None) -> FloatArray:
    inner = np.sort(held.risks)[_FEWEST_ROWS : -_FEWEST_ROWS + 1]
    even = round_ticks(inner[0], inner[-1], _MOST_CUT_OFFS) if len(inner) else []
    inside = [level for level in np.round(even, 9) if 0 < level < 1]
    return np.unique([*inside, held.threshold, extra or held.threshold])


def _horizons(held: HeldOutSurvival, extra: float | None) -> FloatArray:
    """Return round times by which some rows have had the event, and past which some are known."""
    time, event = held.observed["time"], held.observed["event"]
    even = np.round(round_ticks(0, held.last, _MOST_HORIZONS), 9)
    told = [t for t in even if min(event[time <= t].sum(), (time > t).sum()) >= _FEWEST_ROWS]
    return np.unique([*filter(None, told), held.horizon, extra or held.horizon])


def _split(
    groups: RiskGroups, times: FloatArray, ticks: list[float], later: list[HeldOutSurvival]
) -> Json:
    """Describe one parting of the rows. Shares travel in thousandths, which keeps a page small."""
    held, table = groups.held_out, groups.table
    horizons = np.array([own.horizon for own in later])

    def rates(batch: HeldOutSurvival, weights: FloatArray) -> Values:
        found = batch.calls(groups.high[held.batches == batch.batches[0]], weights, horizons)
        reached = horizons <= batch.follow_up.times[-1]
        return {k: np.where(reached, found[k][0], np.nan) for k in ("sensitivity", "specificity")}

    survival, low, high = map(_thousandths, groups.curves(times))
    return {
        "survival": survival,
        "low": low,
        "high": high,
        "atRisk": groups.at_risk(ticks).to_numpy().T,
        "rows": table["rows"].tolist(),
        "events": table["events"].tolist(),
        "predicted": _thousandths(np.array([groups.mean(own.risks) for own in later]).T),
        "ratio": hazard_ratio_text(groups),
    } | {k: _thousandths(v) for k, v in held.averaged(rates, held.weights[None]).items()}


def _thousandths(shares: FloatArray) -> Any:
    if shares.ndim > 1:
        return list(map(_thousandths, shares))
    return [None if np.isnan(each) else round(1000 * each) for each in shares.tolist()]


def _horizon(
    result: Assessment, models: list[HeldOutSurvival], assessed: HeldOutSurvival, levels: FloatArray
) -> Json:
    held = models[0]
    # Under proportional hazards, a cut-off's risk by one time is a power of that by another.
    with np.errstate(invalid="ignore", divide="ignore"):
        powers = np.log1p(-held.risks) / np.log1p(-assessed.risks)
    power = np.median(powers[np.isfinite(powers)]) if np.isfinite(powers).any() else 1.0
    if held is assessed:
        scores = [
            [score_text(table, k) if k in table.index else "–" for k in _BY_HORIZON]
            for table, _ in result.standings()
        ]
    else:
        scores = [_scores(each) for each in models]
    return {
        "time": held.horizon,
        "text": f"{held.horizon:g}",
        "levels": (1 - (1 - levels) ** power).round(6),
        "scores": scores,
        "charts": _charts(models) if held.at_horizon.controls.any() else [],
    }


def _scores(held: HeldOutSurvival) -> list[str]:
    """Write the AUC and the Brier score, without the intervals that would take seconds each."""

    def measure(batch: HeldOutSurvival, weights: FloatArray) -> Values:
        found = {"auc": batch.at_horizon.auc(batch.predicted, weights, batch.ranked_within)}
        if batch.probabilities.size:
            found["brier"] = batch.at_horizon.brier_score(batch.risks, weights)
        return found

    values = [own.item() for own in held.averaged(measure, held.weights[None]).values()]
    texts = [format_fixed(value, 3) if np.isfinite(value) else "undefined" for value in values]
    return texts if held.probabilities.size else [*texts, "–"]


def _charts(models: list[HeldOutSurvival]) -> list[Json]:
    roc, by = [guide(UNIT, UNIT)], models[0].by_horizon
    for number, held in enumerate(models):
        if held.at_horizon.cases.any():
            x, y = at_even_steps(*mean_roc(held.as_classes(), 1), _ROC_POINTS)
            roc.append(line(x, y.round(3), number))
    said, seen = axis("Predicted risk", UNIT, True), axis("Observed risk", UNIT, True)
    benefit, lines = benefit_lines(models, 1, _THRESHOLDS)
    return [
        chart(f"ROC{by}", axis("1 − specificity", UNIT), axis("Sensitivity", UNIT), roc, "point"),
        chart(f"Calibration{by}", said, seen, calibration_lines(models, 1), "level"),
        chart(f"Decision curve{by}", axis("Cut-off", UNIT, True), benefit, lines, "level"),
    ]


def _origin(result: Assessment, held: HeldOutSurvival) -> str:
    """Say where the groups come from while the cut-off's slider rests."""
    if np.ptp(held.thresholds):
        return f"As assessed: each fold set its cut-off on its training rows, {cut_off_text(held)}."
    source = "given beforehand" if result.nested else "the model's own"
    return f"As assessed: the cut-off is {source}."
