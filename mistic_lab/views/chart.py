"""Axes, lines and dots, in the form that bqplot and matplotlib both draw."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from matplotlib.ticker import MaxNLocator

from mistic_lab.arrays import FloatArray
from mistic_lab.tables.scaling import from_axis, to_axis
from mistic_lab.views.labels import format_fixed, format_number

BAND_OPACITY = 0.16
_WIDE_RATIO = 40


@dataclass(frozen=True)
class Axis:
    """A labelled range with its ticks. Past a ``knee`` it turns from linear to logarithmic."""

    label: str = ""
    low: float = 0.0
    high: float = 1.0
    ticks: tuple[float, ...] = ()
    names: tuple[str, ...] = ()
    log: bool = False
    knee: float = 0.0

    @classmethod
    def around(cls, label: str, values: FloatArray, *, whole: bool = False) -> Self:
        """Fit an axis to the finite ``values``, with a little room at each end.

        >>> Axis.around("score", np.array([0.62, np.nan, 0.98])).names
        ('0.6', '0.7', '0.8', '0.9', '1.0')
        """
        known = values[np.isfinite(values)]
        if not known.size:
            return cls(label)
        low, high = float(known.min()), float(known.max())
        if high - low <= 1e-9 * abs(high):
            room = 0.9 if whole else abs(high) / 20 or 1.0
        else:
            room = (high - low) * (0.04 if whole else 0.07)
        least = 1 if whole and low >= 1 else -np.inf
        low, high = low - room, high + room
        even = round_ticks(low, high, 8 if whole else 6, whole=whole)
        ticks = tuple(dict.fromkeys(max(tick, least) for tick in even))
        return cls(label, low, high, ticks, _tick_names(ticks, min(np.diff(even), default=1)))

    @classmethod
    def of_feature(
        cls, label: str, values: FloatArray, knee: float, apart: float = 0.09, tight: bool = False
    ) -> Self:
        """Fit an axis to a feature in real units: log-like, if it has a ``knee``.

        Log-like ticks keep ``apart`` by that share of the axis. ``tight`` ones stay within the
        values.

        >>> Axis.of_feature("CRP", np.array([0.0, 3.0, 900.0]), 1.0).names
        ('0', '1', '3', '10', '30', '100', '300', '1000')
        """
        linear = cls.around(label, values)
        if not knee or not linear.ticks:
            return linear
        even = cls.around(label, to_axis(values, knee))
        low, high = from_axis([even.low, even.high], knee).tolist()
        bent = cls(label, low, high, knee=knee)
        top = int(np.log10(max(-low, high)) // 1)
        powers = 10.0 ** np.arange(top, min(top, np.log10(knee) // 1) - 1, -1)
        rounded = np.outer([1, -1, 3, -3], powers).ravel().tolist()
        finer = [*np.outer([2, 5, 7], powers).ravel().tolist(), *linear.ticks]
        ticks: list[float] = []
        first, last = bent.share([np.nanmin(values), np.nanmax(values)]) if tight else (0, 1)
        # The roundest first, wherever there is room; a narrow range has few of those.
        for tick in [0.0, *rounded, *(finer if even.high - even.low < 4 else ())]:
            place, *taken = bent.share([tick, *ticks])
            if first <= place <= last and all(abs(place - other) > apart for other in taken):
                ticks.append(tick)
        ticks = _reaching(sorted(ticks), float(np.nanmax(values)), bent, apart)
        return replace(bent, ticks=tuple(ticks), names=tuple(format_number(t, 6) for t in ticks))

    @classmethod
    def of_sizes(cls, label: str, sizes: FloatArray) -> Self:
        """Fit an axis to panel sizes: logarithmic if the small panels would be crowded.

        >>> Axis.of_sizes("size", np.array([1.0, 7129.0])).names
        ('1', '3', '10', '30', '100', '300', '1,000', '3,000')
        """
        if not sizes.size or not 0 < sizes.min() < sizes.max() / _WIDE_RATIO:
            return cls.around(label, sizes, whole=True)
        room = (sizes.max() / sizes.min()) ** 0.04
        low, high = sizes.min() / room, sizes.max() * room
        rounded = np.outer(10.0 ** np.arange(7), [1, 2, 5] if high < 1000 else [1, 3]).ravel()
        ticks = tuple(float(tick) for tick in rounded if low <= tick <= sizes.max())
        return cls(label, low, high, ticks, tuple(map(format_number, ticks)), log=True)

    @classmethod
    def of_categories(cls, label: str, names: Sequence[str], first: int = 0) -> Self:
        """Put categories at ``first`` and the next whole numbers, naming at most eight."""
        every = -(-len(names) // 8)
        ticks = tuple(map(float, range(first, first + len(names), every)))
        return cls(label, first - 0.5, first + len(names) - 0.5, ticks, tuple(names[::every]))

    @property
    def room(self) -> int:
        """How many characters a tick's name can have, if the axis is horizontal."""
        return max(9, 66 // max(1, len(self.ticks)))

    def share(self, values: FloatArray | Sequence[float]) -> FloatArray:
        """Return how far along the axis each value lies, from 0 to 1."""
        scaled = np.concatenate([[self.low, self.high], values])
        scaled = np.log(scaled) if self.log else to_axis(scaled, self.knee)
        shares: FloatArray = (scaled[2:] - scaled[0]) / (scaled[1] - scaled[0])
        return shares


def _reaching(ticks: list[float], most: float, axis: Axis, apart: float) -> list[float]:
    """End log-like ticks on a round number near the largest value, if they stop well short."""
    if most <= 0 or not ticks:
        return ticks
    power = 10 ** np.floor(np.log10(most))
    top = float(max(step * power for step in (1, 2, 3, 5) if step * power <= most))
    if top < 3 * ticks[-1] and not ticks[-1] <= 1 < top:
        return ticks
    end, *places = axis.share([top, *ticks])
    return [*(tick for tick, at in zip(ticks, places, strict=True) if end - at > apart), top]


def round_ticks(low: float, high: float, count: int, *, whole: bool = False) -> list[float]:
    """Return evenly spaced round numbers within the limits, at most ``count`` steps of them."""
    locator = MaxNLocator(count, steps=[1, 2, 5, 10], integer=whole, min_n_ticks=1 if whole else 2)
    ticks = np.array(locator.tick_values(low, high))
    ticks[np.abs(ticks) < 1e-12 * (high - low)] = 0
    return [float(at) for at in ticks if low <= at <= high]


def _tick_names(ticks: Sequence[float], step: float) -> tuple[str, ...]:
    last_digit = int(np.floor(np.log10(step) + 1e-9))
    largest = max(map(abs, ticks), default=0.0)
    if last_digit < -5 or largest >= 1e6:
        digits = int(np.log10(max(largest, step) / step)) + 2
        return tuple(format_number(tick, digits) for tick in ticks)
    return tuple(format_fixed(tick, max(0, -last_digit)) for tick in ticks)


@dataclass(frozen=True, eq=False)
class Line:
    """A line that breaks where ``y`` is NaN; with ``low`` and ``high``, a band around it too."""

    x: FloatArray
    y: FloatArray
    colour: str
    opacity: float = 1.0
    low: FloatArray | None = None
    high: FloatArray | None = None


@dataclass(frozen=True, eq=False)
class Dots:
    """Markers of one colour; ``size`` is their area in square pixels."""

    x: FloatArray
    y: FloatArray
    colour: str
    size: FloatArray | float = 36.0
    opacity: FloatArray | float = 1.0
    hollow: bool = False


@dataclass(frozen=True)
class Key:
    """An entry of the legend. ``shape`` is dot, small, ring, line, dashed or band."""

    label: str
    colour: str
    shape: str = "dot"


@dataclass(frozen=True, eq=False)
class Chart:
    """Everything in one plot. ``guides`` are dashed lines."""

    x: Axis = Axis()
    y: Axis = Axis()
    lines: Sequence[Line] = ()
    dots: Sequence[Dots] = ()
    guides: Sequence[Line] = ()
    legend: Sequence[Key] = ()
