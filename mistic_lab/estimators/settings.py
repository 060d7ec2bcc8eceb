"""An estimator's parameters, in the form that a saved file keeps."""

from typing import Any

from mistic_lab.estimators.splits import lists_rows
from mistic_lab.model.portable import Unsaved, in_words, pack

_INCIDENTAL = ("n_jobs", "memory_limit", "random_state")


def packed_settings(params: dict[str, Any]) -> dict[str, Any]:
    """Pack each parameter, or a note of what it was."""
    return {name: _packed(name, value) for name, value in params.items()}


def comparable_settings(params: dict[str, Any], kernel: str) -> dict[str, Any]:
    """Return the parameters that define a recipe, alike before saving and after loading."""
    settings = packed_settings({**params, "kernel": kernel})
    return {name: value for name, value in settings.items() if name not in _INCIDENTAL}


def _packed(name: str, value: Any) -> Any:
    if name == "cv" and lists_rows(value):
        return pack(Unsaved("listed splits"))
    try:
        return pack(value)
    except TypeError:
        return pack(Unsaved(in_words(value)))
