"""Where a counterfactual should end: across the boundary, in a class, or at a value."""

from collections.abc import Mapping
from dataclasses import dataclass
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import logit

from mistic_lab.arrays import BoolArray, FloatArray, IntArray
from mistic_lab.explain.outputs import Output, OutputKind
from mistic_lab.explain.records import require_shape
from mistic_lab.model.predictor import Predictor


@dataclass(frozen=True)
class Aim:
    """For each row: side * (the output of this kind, toward this class - level) must pass 0."""

    kind: OutputKind
    toward: IntArray
    side: FloatArray
    level: FloatArray

    def __getitem__(self, rows: Any) -> "Aim":
        return Aim(self.kind, self.toward[rows], self.side[rows], self.level[rows])

    def met(self, predictor: Predictor, decisions: FloatArray) -> BoolArray:
        """Say which rows' predictions fulfil the aim."""
        if self.kind == "lead":
            wins = predictor.readout.votes(decisions) == self.toward
            return np.asarray(wins == (self.side > 0))
        outputs = linked(predictor, decisions, self.kind, self.toward)
        return np.asarray(self.side * (outputs - self.level) >= 0)


def linked(
    predictor: Predictor, decisions: FloatArray, kind: OutputKind, toward: IntArray
) -> FloatArray:
    """Turn the machines' outputs into one number a row, toward that row's class."""
    values = np.empty(len(decisions))
    for position in np.unique(toward):
        rows = toward == position
        values[rows] = Output(predictor.machines, kind, position).link(decisions[rows])[0]
    return values


def default_classes(decisions: FloatArray) -> IntArray:
    """Choose each row's class: the second of two, or the predicted one of three or more."""
    if decisions.shape[1] == 1:
        return np.ones(len(decisions), dtype=np.intp)
    return np.asarray(decisions.argmax(axis=1))


def class_positions(predictor: Predictor, labels: Any, count: int, name: str) -> IntArray:
    """Find one label, or one for each row, among the classes."""
    if not (classes := list(predictor.readout.labels)):
        raise ValueError(f"{name} names a class, but a {predictor.task} model has none.")
    if np.ndim(labels):
        require_shape(name, labels, (count,))
    codes, wanted = pd.factorize(np.atleast_1d(np.asarray(labels, object)), use_na_sentinel=False)
    for label in wanted:
        if label not in classes:
            raise ValueError(f"{name} {label!r} is not one of the classes {classes}.")
    positions = np.array([classes.index(label) for label in wanted], dtype=np.intp)
    return np.broadcast_to(positions[codes], count)


def across(predictor: Predictor, decisions: FloatArray, toward: IntArray | None = None) -> Aim:
    """Aim to leave a class, or to enter it from outside. By default it is `default_classes`."""
    toward = default_classes(decisions) if toward is None else toward
    inside = Aim("lead", toward, np.ones(len(toward)), np.zeros(len(toward)))
    return Aim("lead", toward, np.where(inside.met(predictor, decisions), -1.0, 1.0), inside.level)


def read_aim(predictor: Predictor, decisions: FloatArray, target: Any, name: str = "target") -> Aim:
    """Interpret the ``target`` of `counterfactuals` for rows with these decision values."""
    count = len(decisions)
    ones = np.ones(count, dtype=np.intp)
    if (levels := predictor.readout.levels(target, name)) is not None:
        if levels.ndim:
            require_shape(name, levels, (count,))
        level = np.full(count, levels)
        return Aim("decision", ones, np.where(level < decisions[:, 0], -1.0, 1.0), level)
    if target is None:
        return across(predictor, decisions)
    if isinstance(target, Mapping):
        if len(target) != 1:
            raise ValueError(f"{name} must map one class to a probability, not {len(target)}.")
        [(label, probability)] = target.items()
        toward = class_positions(predictor, label, count, name)
        return Aim("log_odds", toward, np.ones(count), _log_odds(probability, count, name))
    if isinstance(target, float | np.floating) and target not in predictor.readout.labels:
        if len(predictor.machines) > 1:
            example = {predictor.readout.labels[0]: target}
            raise ValueError(f"With several classes, say whose probability: {name}={example}.")
        level, toward = _log_odds(target, count, name), ones * predictor.toward
        above = linked(predictor, decisions, "log_odds", toward) > level
        return Aim("log_odds", toward, np.where(above, -1.0, 1.0), level)
    toward = class_positions(predictor, target, count, name)
    if len(predictor.machines) == 1:
        return Aim("lead", ones, 2.0 * toward - 1, np.zeros(count))
    return Aim("lead", toward, np.ones(count), np.zeros(count))


def _log_odds(probability: Any, count: int, name: str) -> FloatArray:
    if not isinstance(probability, Real) or not 0 < float(probability) < 1:
        raise ValueError(
            f"A probability in {name} must lie strictly between 0 and 1, not {probability!r}."
        )
    return np.full(count, logit(float(probability)))
