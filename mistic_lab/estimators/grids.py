"""The ``grid`` argument, completed by the defaults."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from sklearn.model_selection import ParameterGrid

from mistic_lab.estimators import defaults
from mistic_lab.kernels import Kernel
from mistic_lab.svm.problem import Candidate


@dataclass(frozen=True, eq=False)
class CompletedGrid:
    """The user's values, each tried with the default values of whatever they leave open."""

    given: Any
    shape: defaults.Shape
    kernel: Kernel
    curved: bool = True
    _known: dict[int, Sequence[Candidate]] = field(default_factory=dict, init=False, repr=False)

    def __call__(self, num_features: int) -> Sequence[Candidate]:
        if num_features not in self._known:
            self._known[num_features] = self._completed(num_features)
        return self._known[num_features]

    def _completed(self, num_features: int) -> Sequence[Candidate]:
        usual = defaults.candidates(self.shape, self.kernel, self.curved, num_features)
        if self.given is None:
            return usual
        given = self.given(num_features) if callable(self.given) else self.given
        own, candidates = self.shape.task.parameters | {"rounding"}, []
        for point in _points(given):
            machine = {name: value for name, value in point.items() if name in own}
            rest = {name: value for name, value in point.items() if name not in own}
            if rest.get("gamma") in ("scale", "auto"):
                # On columns of variance 1, both of scikit-learn's rules come to this.
                rest["gamma"] = 1 / num_features
            merged = [Candidate({**c.model, **machine}, {**c.kernel, **rest}) for c in usual]
            candidates += [each for k, each in enumerate(merged) if each not in merged[:k]]
        return candidates


def _points(given: Any) -> list[dict[str, Any]]:
    if given is None:
        return [{}]
    parts = (
        list(given) if isinstance(given, Iterable) and not isinstance(given, Mapping) else [given]
    )
    # The step-by-step API's paramSet holds the two sides of a point apart.
    parts = [{**p.model, **p.kernel} if hasattr(p, "model") else p for p in parts]
    if not parts or not all(isinstance(part, Mapping) for part in parts):
        raise ValueError(
            "grid must be a mapping such as {'C': [1, 10]}, a non-empty list of those, or a "
            f"function of the panel's size that returns either; got {given!r}."
        )
    listed = [{name: _values(value) for name, value in part.items()} for part in parts]
    return list(ParameterGrid(listed))


def _values(value: Any) -> list[Any]:
    if isinstance(value, np.ndarray):
        return list(value.ravel().tolist())
    several = isinstance(value, Iterable) and not isinstance(value, str | Mapping)
    return list(value) if several else [value]
