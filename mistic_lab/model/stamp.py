"""A fitted model's identity, which each result carries so that it can be held against a model."""

import hashlib
from collections.abc import Iterable
from dataclasses import astuple, dataclass
from typing import Self

import numpy as np

from mistic_lab.events import jsonable
from mistic_lab.svm.machine import Machine
from mistic_lab.tables.features import Feature
from mistic_lab.tasks.survival.risks import Risks

# A threshold moves a part of the intercept into the calibration, which costs the last digits.
_DECIMALS = 8


@dataclass(frozen=True)
class Stamp:
    """Equal for two models that give the same answers, be one a copy or a loaded file.

    Attributes
    ----------
    key : str
        A digest of the outputs and probabilities. Retraining or adapting changes it.
    threshold : float or None
        The probability on the boundary, which can move while the key stays.
    """

    key: str
    threshold: float | None

    @classmethod
    def of(
        cls,
        features: Iterable[Feature],
        machines: Iterable[Machine],
        threshold: float | None,
        risks: Risks | None = None,
    ) -> Self:
        digest = hashlib.sha256(repr(jsonable([astuple(each) for each in features])).encode())
        for machine in machines:
            offset = machine.calibration.offset if machine.calibration else 0.0
            level = round(machine.intercept + offset, _DECIMALS) + 0.0
            for numbers in (machine.coef, machine.support, level):
                digest.update(np.asarray(numbers, np.float64).tobytes())
        if risks is not None:
            digest.update(np.concatenate([risks.times, risks.hazards, [risks.horizon]]).tobytes())
        return cls(digest.hexdigest(), None if threshold is None else round(threshold, _DECIMALS))

    def mismatch(self, now: Self, refusal: str) -> str:
        """Say how a model's threshold has moved since, or raise `ValueError` with ``refusal``."""
        if now.key != self.key:
            raise ValueError(refusal)
        return other_threshold(now.threshold, self.threshold)


def other_threshold(now: float | None, then: float | None) -> str:
    """Say how a threshold differs from an earlier one; "" if it does not."""
    if now is None or then is None or round(now - then, _DECIMALS) == 0:
        return ""
    return f"its threshold is {100 * now:.3g}%, not {100 * then:.3g}%"
