"""How a report's attributions and counterfactuals were made, in plain words."""

from collections.abc import Iterator, Mapping
from numbers import Real
from typing import Any

import numpy as np

from mistic_lab.checks import listed
from mistic_lab.explain import IntegratedGradientsResult
from mistic_lab.explain.counterfactual.limits import DIRECTIONS
from mistic_lab.model.predictor import Predictor
from mistic_lab.views.labels import format_label, format_value, joined
from mistic_lab.wording import count_of


def aim_in_words(predictor: Predictor, target: Any) -> str:
    """Say what the counterfactuals had to reach."""
    if target is None:
        return "another prediction"
    if isinstance(target, Mapping):
        [(label, probability)] = target.items()
        return f"a probability of {format_label(label)} of at least {format_value(probability)}"
    return predictor.readout.target_in_words(target, format_value)


def about_explanations(
    predictor: Predictor, shares: IntegratedGradientsResult, limits: Mapping[str, Any]
) -> Iterator[str]:
    yield (
        f"Attributions are {shares.method_words} of the {shares.description}, against "
        f"{shares.reference_words}."
    )
    yield shares.note
    text = f"A counterfactual is a row with {aim_in_words(predictor, limits['target'])}"
    text += ", found by making the fewest and then the smallest changes"
    text += (
        ", among rows like the training ones"
        if limits["plausible"]
        else ", however unusual the row"
    )
    if names := listed(limits["immutable"]):
        text += f", leaving {joined(names)} unchanged"
    for name, allowed in (limits["bounds"] or {}).items():
        text += f", with {format_label(name)} {_allowed(allowed)}"
    if limits["max_changes"] is not None:
        text += f", changing at most {count_of(limits['max_changes'], 'feature')}"
    yield f"{text}."


def _allowed(allowed: Any) -> str:
    if isinstance(allowed, str):
        return f"allowed only to {allowed}" if allowed in DIRECTIONS else f"limited to {allowed}"
    ends = list(allowed)
    if len(ends) != 2 or not all(end is None or isinstance(end, Real) for end in ends):
        return f"limited to {joined(ends, 'or')}"
    sides = zip(("at least", "at most"), ends, strict=True)
    known = [
        f"{word} {format_value(end, 6)}"
        for word, end in sides
        if end is not None and np.isfinite(end)
    ]
    return joined(known or ["unbounded"])
