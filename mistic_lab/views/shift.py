"""New rows beside the training rows: each panel feature's values, gaps and effect on the output."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from mistic_lab.arrays import FloatArray, IntArray
from mistic_lab.explain.shift import shift_effects
from mistic_lab.model.adapting.features import training_spread
from mistic_lab.model.drift import compare_with_training
from mistic_lab.model.predictor import Predictor, narrowed
from mistic_lab.tables.features import Categorical, Numeric
from mistic_lab.tables.notices import quietly
from mistic_lab.views.chart import Axis
from mistic_lab.views.labels import format_fixed, format_label, format_number, format_percent
from mistic_lab.views.palette import BLUE, GREEN, GREY, NEGATIVE, POSITIVE
from mistic_lab.wording import count_of

MOST_FEATURES = 30
TRAINING, NEW, ADAPTED = "Training", "These rows", "Adapted"
COLOURS = {TRAINING: GREY, NEW: BLUE, ADAPTED: GREEN}
# A whisker, a box and its median. The ends are no single training row's value.
_QUANTILES = (0.1, 0.25, 0.5, 0.75, 0.9)
_MOST_CATEGORIES = 5
# A bar spans at least this share of the output's spread, so that chance does not look like a shift.
_LEAST_REACH = 0.5


@dataclass(frozen=True, eq=False)
class Shift:
    """Some rows, as one `narrowed` predictor reads them.

    ``earlier`` is the same rows before the model was adapted.
    """

    predictor: Predictor
    X: Any
    earlier: "Shift | None" = None

    @cached_property
    def cells(self) -> pd.DataFrame:
        with quietly():
            return self.predictor.space.read(self.X)

    @cached_property
    def encoded(self) -> FloatArray:
        return self.predictor.space.encode(self.cells)

    @cached_property
    def comparison(self) -> pd.DataFrame:
        return compare_with_training(self.predictor, self.X)

    @property
    def focus(self) -> int:
        """The state that the output is shown toward."""
        positive = self.predictor.positive
        return self.predictor.readout.worse if positive is None else positive

    @property
    def output(self) -> str:
        """What `measure` returns, in words."""
        readout = self.predictor.readout
        side = format_label(readout.states[self.focus])
        words = f"probability of {side}" if self.in_per_cent else readout.in_words(side)
        return words[0].lower() + words[1:]

    @property
    def in_per_cent(self) -> bool:
        return self.predictor.has_probability

    def measure(self, encoded: FloatArray) -> FloatArray:
        outputs = self.predictor.decision(encoded)
        if self.in_per_cent:
            return 100 * self.predictor.probabilities(outputs)[:, self.focus]
        return outputs[:, 0] if self.focus else -outputs[:, 0]

    @cached_property
    def shown(self) -> IntArray:
        """The features to draw: those whose shift, or new gaps, should matter most."""
        if self.earlier is not None:
            return self.earlier.shown
        facts = self.comparison
        change = facts["shift"].abs().fillna(0) + (facts["gaps"] - facts["training_gaps"]).abs()
        order = np.lexsort([-change * np.sqrt(facts["reliance"]), facts["message"] == ""])
        return order[:MOST_FEATURES]

    @property
    def table(self) -> pd.DataFrame:
        """`compare_with_training`, with each shown feature's ``effect`` on the mean output."""
        return self.comparison.assign(effect=self.effects)

    @cached_property
    def effects(self) -> FloatArray:
        return shift_effects(self.predictor, self.encoded, self.measure, self.shown)

    def figures(self) -> dict[str, str]:
        """Sum up the answers for these rows."""
        readout, mean = self.predictor.readout, float(self.measure(self.encoded).mean())
        name = f"Mean {self.output}"
        figures = {name: format_percent(mean / 100) if self.in_per_cent else format_number(mean)}
        if readout.labels:
            called = readout.votes(self.predictor.decision(self.encoded)) == self.focus
            side = format_label(readout.states[self.focus])
            figures[f"Called {side}"] = f"{called.mean():.0%}"
        differing = int((self.comparison["message"] != "").sum())
        return figures | {"Features that differ sharply": f"{differing} of {len(self.comparison)}"}


def shift_of(model: Predictor, X: Any, earlier: Shift | None = None) -> Shift:
    return Shift(narrowed(model), X, earlier)


def shift_scene(now: Shift, adapted: Predictor | None = None) -> dict[str, Any]:
    """Return what the "shift" bundle draws. Places are shares of a line's width."""
    shifts = {NEW: now} if adapted is None else {NEW: now, ADAPTED: shift_of(adapted, now.X, now)}
    effects = np.nan_to_num([each.effects for each in shifts.values()])
    spread = max(float(each.measure(each.encoded).std()) for each in shifts.values())
    reach = max(np.abs(effects).max(), _LEAST_REACH * spread) or 1.0
    order = np.lexsort([-np.abs(effects[0]), now.comparison["message"] == ""])
    order = order[np.isin(order, now.shown)]
    figures = [each.figures() for each in shifts.values()]
    rest = len(now.comparison) - len(order)
    return {
        "series": [{"name": name, "colour": COLOURS[name]} for name in (TRAINING, *shifts)],
        "figures": [
            {"name": name, "values": [own[name] for own in figures]} for name in figures[0]
        ],
        "output": now.output + (", in percentage points" if now.in_per_cent else ""),
        "features": [_line(list(shifts.values()), at, reach) for at in order],
        "more": f"{count_of(rest, 'other feature')} shifted less." if rest > 0 else "",
    }


def _line(shifts: list[Shift], at: int, reach: float) -> dict[str, Any]:
    feature, facts = shifts[0].predictor.space.features[at], shifts[0].comparison.iloc[at]
    if isinstance(feature, Numeric) and not feature.two_valued:
        values = _boxes(shifts, at, feature)
    else:
        values = _shares(shifts, at)
    return {
        "name": format_label(feature.name),
        "position": int(at),
        "message": facts["message"],
        "gaps": [f"{facts[name]:.0%}" for name in ("training_gaps", "gaps")],
        "gapsDiffer": bool(facts["gaps_differ"]),
        "effects": [_effect(each, at, reach) for each in shifts],
        **values,
    }


def _effect(shift: Shift, at: int, reach: float) -> dict[str, Any]:
    if np.isnan(effect := float(shift.effects[at])):
        return {"text": "–", "length": 0.0, "colour": GREY}
    # All effects get the decimals that show the largest to two or three figures.
    decimals = max(0, 1 - int(np.floor(np.log10(reach / 3))))
    text = format_fixed(effect, decimals, signed=bool(round(effect, decimals)))
    return {"text": text, "length": effect / reach, "colour": POSITIVE if effect > 0 else NEGATIVE}


def _boxes(shifts: list[Shift], at: int, feature: Numeric) -> dict[str, Any]:
    """Lay out each series' quantiles, in the units that the model reads."""
    predictor, boxes = shifts[0].predictor, np.full((len(shifts) + 1, len(_QUANTILES)), np.nan)
    if predictor.marginals is not None:
        boxes[0] = feature.from_kernel(
            list(map(training_spread(predictor, at).quantile, _QUANTILES))
        )
    for row, shift in enumerate(shifts, 1):
        known = shift.cells.iloc[:, at].notna().to_numpy()
        if known.any():
            encoded = shift.encoded[known, predictor.space.starts[at]]
            boxes[row] = feature.from_kernel(np.quantile(encoded, _QUANTILES))
    # A trip through the kernel's scale leaves a 0 as 1e-17.
    boxes[np.abs(boxes) < 1e-9 * (feature.high - feature.low)] = 0.0
    drawn = ~np.isnan(boxes[:, 0])
    ends = boxes[drawn].ravel() if drawn.any() else np.array([feature.low, feature.high])
    axis = Axis.of_feature("", ends, 0.0 if feature.origin else feature.knee, apart=0.16)
    return {
        "boxes": [
            {"places": axis.share(box).tolist(), "text": _box_in_words(box)} if known else None
            for box, known in zip(boxes, drawn, strict=True)
        ],
        "ticks": list(zip(axis.share(axis.ticks).tolist(), axis.names, strict=True)),
    }


def _box_in_words(box: FloatArray) -> str:
    _, low, median, high, _ = map(format_number, box)
    return f"median {median}, quartiles {low} and {high}"


def _shares(shifts: list[Shift], at: int) -> dict[str, Any]:
    """Lay out each series' share of each category, or of each of two numbers."""
    space, marginals = shifts[0].predictor.space, shifts[0].predictor.marginals
    feature, span = space.features[at], space.spans[at]
    series = [
        (shift.encoded[:, span], shift.cells.iloc[:, at].notna().to_numpy()) for shift in shifts
    ]
    shares = [_mix(feature, encoded[known], np.ones(known.sum())) for encoded, known in series]
    training = None
    if marginals is not None:
        training = _mix(feature, marginals.points[:, span], marginals.shares[:, at])
        if training is not None:
            filled = _mix(feature, feature.encode(np.array([np.nan], object)), np.ones(1))
            training = (training - feature.gap_share * filled).clip(0) / (1 - feature.gap_share)
    labels = feature.categories if isinstance(feature, Categorical) else (feature.low, feature.high)
    known = [own for own in (training, *shares) if own is not None]
    common = np.sort(
        np.argsort(-sum(known, np.zeros(len(labels))), kind="stable")[:_MOST_CATEGORIES]
    )

    def parts(mix: FloatArray) -> list[dict[str, Any]]:
        names = [*(format_label(labels[k]) for k in common), "other"]
        sizes = [*mix[common].tolist(), max(1 - float(mix[common].sum()), 0.0)]
        return [
            {"text": f"{name}: {size:.0%}", "share": round(size, 4)}
            for name, size in zip(names, sizes, strict=True)
        ]

    return {"shares": [None if own is None else parts(own) for own in (training, *shares)]}


def _mix(feature: Numeric | Categorical, encoded: FloatArray, weights: FloatArray) -> Any:
    """Return the share of each category, or of a low and a high number; None without rows."""
    if not len(encoded):
        return None
    if isinstance(feature, Categorical):
        members = 1.0 * (encoded == feature.weight)
    else:
        low, high = feature.to_kernel([feature.low, feature.high])
        # A slice of training rows may hold both numbers, and lies between them.
        highs = ((encoded[:, 0] - low) / (high - low)).clip(0, 1)
        members = np.column_stack([1 - highs, highs])
    return weights @ members / weights.sum()
