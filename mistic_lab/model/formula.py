"""A linear model, written out in the table's own units."""

import numpy as np

from mistic_lab.model.predictor import Predictor
from mistic_lab.svm.machine import Machine
from mistic_lab.tables.space import FeatureSpace


def formula(predictor: Predictor) -> str:
    """Return an equation for each machine, a term to a line."""
    machines, classes = predictor.machines, predictor.classes
    if not machines[0].kernel.linear:
        raise ValueError(
            f"Only a linear model has a formula, and this one's kernel is "
            f"{machines[0].kernel.name!r}. Fit with kernel='linear', or use explain."
        )
    if classes is None or not predictor.has_probability:
        outputs = ["prediction" if classes is None else "decision"]
    elif len(machines) > 1:
        outputs = [f"score({label})" for label in classes]
    else:
        outputs, sign = [f"log-odds({classes[predictor.toward]})"], 2 * predictor.toward - 1
        assert machines[0].calibration is not None
        slope, offset = machines[0].calibration.slope, machines[0].calibration.offset
        machines = (machines[0].rescaled(sign * slope, sign * offset),)
    pairs = zip(outputs, machines, strict=True)
    return "\n\n".join(f"{name} = {_sum(machine, predictor.space)}" for name, machine in pairs)


def _sum(machine: Machine, space: FeatureSpace) -> str:
    slopes = np.bincount(machine.columns, machine.coef @ machine.support, len(space.owner))
    lines = [f"{machine.intercept:.6g}"]
    for feature, span in zip(space.features, space.spans, strict=True):
        for slope, (factor, term) in zip(slopes[span], feature.terms(), strict=True):
            lines.append(f"{'-' if slope < 0 else '+'} {abs(slope * factor):.6g} * {term}")
    return "\n    ".join(lines)
