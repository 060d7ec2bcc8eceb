"""The one place that decides whether a result on show still describes a model."""

from dataclasses import dataclass
from typing import Protocol

from mistic_lab.interface import MisticModel


class Result(Protocol):
    """An assessment, an explanation, or anything else that was computed from a model."""

    def mismatch(self, model: MisticModel) -> str:
        """Say how a fitted model differs from ours, or raise `ValueError` if it is another one."""


@dataclass(frozen=True)
class Staleness:
    """``notice`` is empty while a result is current. ``other_model`` rules out acting on it."""

    notice: str = ""
    other_model: bool = False


def staleness(result: Result | None, model: MisticModel | None) -> Staleness:
    """Hold a result against a model as it is now. An unfitted model contradicts nothing."""
    if result is None or model is None or not hasattr(model, "fitted_"):
        return Staleness()
    try:
        reason = result.mismatch(model)
    except ValueError as error:
        return Staleness(f"Out of date. {error}", other_model=True)
    if not reason:
        return Staleness()
    return Staleness(f"The model is not quite the one that is shown here: {reason}.")
