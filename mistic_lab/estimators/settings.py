"""An estimator's parameters, in the form that a saved file keeps."""

import reprlib
from collections.abc import Iterator
from typing import Any

from sklearn.base import BaseEstimator

from mistic_lab.estimators.splits import lists_rows
from mistic_lab.model.portable import Unsaved, pack, unpack
from mistic_lab.wording import in_words

_INCIDENTAL = ("n_jobs", "memory_limit", "random_state")


def settled_params(model: BaseEstimator) -> dict[str, Any]:
    """Return the parameters. A generator becomes its list, to outlive its first use."""
    for name, value in model.get_params(deep=False).items():
        if isinstance(value, Iterator):
            setattr(model, name, list(value))
        elif type(value) is dict:
            value.update({k: list(v) for k, v in value.items() if isinstance(v, Iterator)})
    return dict(model.get_params(deep=False))


def usable_params(model: BaseEstimator) -> dict[str, Any]:
    """Return the parameters for a fit; refuse one that a saved file could not keep."""
    for name, value in (params := settled_params(model)).items():
        if isinstance(value, Unsaved):
            raise ValueError(f"This model's {name} is {value!r}. Set it with set_params.")
    return params


def packed_settings(params: dict[str, Any]) -> dict[str, Any]:
    """Pack each parameter, or a note of what it was."""
    return {name: _packed(name, value) for name, value in params.items()}


def comparable_settings(params: dict[str, Any], kernel: str) -> dict[str, Any]:
    """Return the parameters that define a recipe, alike before saving and after loading."""
    settings = packed_settings({**params, "kernel": kernel})
    # The positive class changes a prediction only by way of the threshold.
    skipped = (*_INCIDENTAL, "positive") if params.get("threshold") is None else _INCIDENTAL
    return {name: value for name, value in settings.items() if name not in skipped}


def settings_in_words(params: dict[str, Any]) -> dict[str, str]:
    """Write each parameter as a reader would type it, with long lists cut short."""
    brief = reprlib.Repr()
    brief.maxlist = brief.maxtuple = brief.maxdict = 12
    brief.maxstring = brief.maxother = 120
    values = {name: unpack(packed) for name, packed in packed_settings(params).items()}
    return {
        k: v.description if isinstance(v, Unsaved) else brief.repr(v) for k, v in values.items()
    }


def _packed(name: str, value: Any) -> Any:
    if name == "cv" and lists_rows(value):
        return pack(Unsaved("listed splits"))
    try:
        return pack(value)
    except TypeError:
        return pack(Unsaved(in_words(value)))
