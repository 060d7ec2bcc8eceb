"""How each task fits its output to another site's outcomes. No machine is trained again."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Hashable, Mapping
from dataclasses import dataclass, replace
from numbers import Real
from typing import Any

import numpy as np
from scipy.optimize import brentq, minimize
from scipy.special import log_softmax, softmax

from mistic_lab.arrays import AnyArray, FloatArray
from mistic_lab.rows import Rows
from mistic_lab.svm.machine import Calibration, Machine
from mistic_lab.tasks.base import Machines
from mistic_lab.tasks.quantiles import quantiles_by_side
from mistic_lab.tasks.survival.risks import Risks
from mistic_lab.weights import new_row_quantiles, relative_weights
from mistic_lab.wording import listing, quote

# Before any label is seen, the slope is taken to be 1 give or take this. It steadies a small site.
SLOPE_DOUBT = 0.5
# A slope of 0 or less would erase the model, or turn it upside down.
LEAST_SLOPE = 0.05
# Fewer rows leave a mean uncertain by over a fifth of a standard deviation.
FEWEST_ROWS = 20
# Fewer rows of a class say next to nothing about its share.
FEWEST_OF_A_CLASS = 3
# A quantity's rows are tilted by at most this many log-weights for each standard deviation.
_MOST_TILT = 1.0


@dataclass(frozen=True, eq=False)
class Baseline:
    """What a model assumes before it is recalibrated.

    Attributes
    ----------
    mix, shares : ndarray
        Each class's share of the training rows, and the share that the probabilities assume.
    quantiles : list or None
        The log-odds that a threshold's rule is applied to.
    settings : mapping
        The machine's parameters.
    usual_outputs : callable
        Returns the first machine's outputs for made-up rows like the training ones.
    """

    machines: Machines
    classes: AnyArray | None
    positive: int | None
    mix: FloatArray
    shares: FloatArray
    quantiles: list[list[float]] | None
    settings: Mapping[str, Any]
    usual_outputs: Callable[[], FloatArray]
    risks: Risks | None


@dataclass(frozen=True, eq=False)
class Update:
    """A ``change`` to the final machines and to each member's, with what follows from it."""

    change: Callable[[Machines], Machines]
    words: str = ""
    shares: tuple[float, ...] = ()
    quantiles: list[list[float]] | None = None
    risks: Risks | None = None


class Recalibration(ABC):
    """A task's part in ``adapt``. The cells of ``rows`` are the machines' outputs."""

    def case_mix(self, before: Baseline, rows: Rows[Any]) -> FloatArray:
        """Weigh new rows so that their outcomes are mixed as the training rows' were."""
        return relative_weights(rows.weights, len(rows))

    @abstractmethod
    def fit(self, before: Baseline, rows: Rows[FloatArray]) -> Update:
        """Fit the output to the rows' truth."""

    def at_prevalence(self, before: Baseline, prevalence: Any) -> Update:
        """Shift the probabilities to another mix of classes."""
        raise ValueError(
            "prevalence= shifts a classifier's probabilities, and this model has none. Give the "
            "new rows' outcomes as y instead."
        )


class LogOdds(Recalibration):
    """One slope for all classes, and an offset for each."""

    def case_mix(self, before: Baseline, rows: Rows[Any]) -> FloatArray:
        weights, member = super().case_mix(before, rows), _members(before, rows)
        return np.asarray(weights * (member @ (_known(before.mix) / (weights @ member))))

    def fit(self, before: Baseline, rows: Rows[FloatArray]) -> Update:
        member, weights = _members(before, rows), relative_weights(rows.weights, len(rows))
        log_odds = rows.cells + [_cut(machine) for machine in before.machines]
        if len(before.machines) == 1:
            log_odds = np.column_stack([np.zeros(len(rows)), log_odds])
        slope, offsets = _fit_softmax(log_odds, member, weights)
        words, quantiles = f"the log-odds were recalibrated with a slope of {slope:.3g}", None
        if len(before.machines) == 1:
            toward_positive = -offsets[1] if before.positive == 0 else offsets[1]
            words += f" and an offset of {toward_positive:.3g}"
            new = rows.with_cells(slope * log_odds[:, 1] + offsets[1])
            quantiles = quantiles_by_side(new, weights * member.T)
        shares = tuple((weights @ member / weights.sum()).tolist())
        return Update(
            lambda machines: _rescaled(machines, slope, offsets), words, shares, quantiles
        )

    def at_prevalence(self, before: Baseline, prevalence: Any) -> Update:
        assert before.classes is not None
        shares = _read_shares(prevalence, before.classes.tolist(), before.positive)
        offsets = np.log(shares / _known(before.shares))
        offsets -= offsets[0]
        if quantiles := before.quantiles:
            quantiles = (np.array(quantiles) + offsets[1]).tolist()
        return Update(
            lambda machines: _rescaled(machines, 1.0, offsets),
            shares=tuple(shares.tolist()),
            quantiles=quantiles,
        )


class Line(Recalibration):
    """A quantity, as a line in the old prediction."""

    def case_mix(self, before: Baseline, rows: Rows[Any]) -> FloatArray:
        weights = super().case_mix(before, rows)
        if not (spread := rows.truth.std()):
            raise ValueError("y does not vary, so it cannot recalibrate the predictions.")
        return tilted(weights, (rows.truth - before.usual_outputs().mean()) / spread)

    def fit(self, before: Baseline, rows: Rows[FloatArray]) -> Update:
        weights = relative_weights(rows.weights, len(rows))
        pair = np.column_stack([rows.cells[:, 0], rows.truth])
        means = weights @ pair / len(rows)
        old, truth = (pair - means).T
        slope, variation = 1.0, weights @ old**2
        if variation > 0:
            noise = weights @ (truth - old * (weights @ (old * truth)) / variation) ** 2 / len(rows)
            prior = noise / SLOPE_DOUBT**2
            slope = max((weights @ (old * truth) + prior) / (variation + prior), LEAST_SLOPE)
        offset = float(means[1] - slope * means[0])
        return Update(
            lambda machines: (machines[0].rescaled(float(slope), offset),),
            f"the predictions were recalibrated with a slope of {slope:.3g} and an offset of "
            f"{offset:.3g}",
        )


class Boundary(Recalibration):
    """A detector's boundary, placed to leave out the same share of the site's ordinary rows."""

    def case_mix(self, before: Baseline, rows: Rows[Any]) -> FloatArray:
        return np.asarray(super().case_mix(before, rows) * _ordinary(rows))

    def fit(self, before: Baseline, rows: Rows[FloatArray]) -> Update:
        ordinary, share = rows.take(np.flatnonzero(_ordinary(rows))), before.settings["nu"]
        edge = float(
            new_row_quantiles(ordinary.cells[:, 0], share, len(ordinary), ordinary.weights)
        )
        # Rows that tie on the boundary stay inside it.
        edge -= 1e-9 * abs(before.machines[0].intercept)
        return Update(
            lambda machines: (machines[0].rescaled(1.0, -edge),),
            f"the boundary was moved to leave out {100 * share:g}% of the ordinary ones",
        )


def tilted(weights: FloatArray, excess: FloatArray) -> FloatArray:
    """Change weights as little as will bring the mean of ``excess`` to 0, within a limit."""

    def mean_at(tilt: float) -> float:
        return float(softmax(np.log(weights) + tilt * excess) @ excess)

    if mean_at(-_MOST_TILT) >= 0:
        tilt = -_MOST_TILT
    elif mean_at(_MOST_TILT) <= 0:
        tilt = _MOST_TILT
    else:
        tilt = brentq(mean_at, -_MOST_TILT, _MOST_TILT)
    return np.asarray(softmax(np.log(weights) + tilt * excess))


def _ordinary(rows: Rows[Any]) -> AnyArray:
    ordinary = np.asarray(rows.truth == 1)
    if ordinary.sum() < FEWEST_ROWS:
        raise ValueError(
            f"adapt needs {FEWEST_ROWS} ordinary rows or more, and y marks {ordinary.sum():,}."
        )
    return ordinary


def _members(before: Baseline, rows: Rows[Any]) -> FloatArray:
    """Return a column for each class that marks its rows."""
    assert before.classes is not None
    member = np.asarray(rows.truth[:, None] == before.classes, np.float64)
    if len(rare := before.classes[member.sum(axis=0) < FEWEST_OF_A_CLASS]):
        raise ValueError(
            f"Recalibrating needs {FEWEST_OF_A_CLASS} rows or more of each class, and y has fewer "
            f"of {listing(rare)}. Add rows, or leave y out."
        )
    return member


def _known(shares: FloatArray) -> FloatArray:
    if not len(shares):
        raise ValueError(
            "This model's file is of version 1, which does not say how common each class was in "
            "training. Fit the model again."
        )
    return shares


def _cut(machine: Machine) -> float:
    """Return the log-odds at which a threshold has put a machine's zero."""
    assert machine.calibration is not None
    return machine.calibration.offset


def _rescaled(machines: Machines, slope: float, offsets: FloatArray) -> Machines:
    """Return machines whose outputs are the new log-odds. A lone one is the last class's."""
    pairs = zip(machines, offsets[-len(machines) :].tolist(), strict=True)
    changed = (each.rescaled(slope, slope * _cut(each) + offset) for each, offset in pairs)
    return tuple(replace(each, calibration=Calibration()) for each in changed)


def _fit_softmax(
    log_odds: FloatArray, member: FloatArray, weights: FloatArray
) -> tuple[float, FloatArray]:
    """Return the likeliest slope and offsets. The first class's offset is 0."""

    def loss(guess: FloatArray) -> tuple[float, FloatArray]:
        slope, offsets = guess[0], np.append(0, guess[1:])
        logs = log_softmax(slope * log_odds + offsets, axis=1)
        errors = weights[:, None] * (np.exp(logs) - member)
        surprise = (slope - 1) / SLOPE_DOUBT
        by_slope = np.vdot(errors, log_odds) + surprise / SLOPE_DOUBT
        value = surprise**2 / 2 - weights @ (logs * member).sum(axis=1)
        return float(value), np.append(by_slope, errors.sum(axis=0)[1:])

    others = member.shape[1] - 1
    bounds = [(LEAST_SLOPE, None), *[(None, None)] * others]
    best = minimize(loss, np.append(1.0, np.zeros(others)), jac=True, bounds=bounds, tol=1e-12).x
    return float(best[0]), np.append(0, best[1:])


def _read_shares(prevalence: Any, classes: list[Hashable], positive: int | None) -> FloatArray:
    """Return each class's share. One class may be left out, and takes the rest."""
    if not isinstance(prevalence, Mapping):
        if positive is None or len(classes) > 2:
            example = {label: round(1 / len(classes), 2) for label in classes[1:]}
            raise ValueError(
                f"prevalence={quote(prevalence)} does not say which class it is the share of. "
                f"Name the classes, as in prevalence={example}."
            )
        prevalence = {classes[positive]: prevalence}
    if unknown := [label for label in prevalence if label not in classes]:
        raise ValueError(
            f"prevalence names {listing(unknown)}; the classes are {listing(classes)}."
        )
    if not all(isinstance(share, Real) and 0 < float(share) < 1 for share in prevalence.values()):
        raise ValueError(
            "prevalence must be a share strictly between 0 and 1, such as 0.02 for 2%; got "
            f"{listing(prevalence.values())}."
        )
    rest = 1 - sum(prevalence.values())
    shares = np.array([prevalence.get(label, rest) for label in classes], np.float64)
    if len(prevalence) < len(classes) - 1 or shares.min() <= 0 or not np.isclose(shares.sum(), 1):
        raise ValueError(
            "prevalence must give a share to every class, or to all but one, and the shares must "
            f"add up to 1; got {quote(prevalence)}."
        )
    return shares
