"""An assessment's curves: one for the positive class, or one for each of several."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from sklearn.calibration import calibration_curve
from sklearn.metrics import average_precision_score, precision_recall_curve

from mistic_lab.arrays import BoolArray, FloatArray
from mistic_lab.assessment.result import Assessment
from mistic_lab.tasks import task_named
from mistic_lab.views.labels import shorten

_ROWS_PER_BIN = 15


@dataclass(frozen=True, eq=False)
class ClassCurve:
    label: str
    x: FloatArray
    y: FloatArray


def roc_curves(assessment: Assessment, points: int | None = None) -> list[ClassCurve]:
    """Return the ROC curves, read at ``points`` even steps if that is given."""
    curves = []
    for place, name, _ in _shown(assessment, "ROC curve"):
        x, y = assessment.roc_curve((assessment.classes or ())[place])
        name = f"{name}, AUC {np.trapezoid(y, x):.3f}"
        if points is not None:
            steps = np.linspace(0, 1, points)
            x, y = np.append(0, steps), np.append(0, np.interp(steps, x, y))
        curves.append(ClassCurve(name, x, y))
    return curves


def precision_recall_curves(assessment: Assessment) -> list[ClassCurve]:
    """Return precision against recall, over all folds together. Each starts at its prevalence."""
    curves = []
    for place, name, truth in _shown(assessment, "precision-recall curve"):
        scores = assessment.held_out.scores[:, place]
        precision, recall, _ = precision_recall_curve(truth, scores)
        name = f"{name}, AP {average_precision_score(truth, scores):.3f}"
        curves.append(ClassCurve(name, recall, precision))
    return curves


def calibration_curves(assessment: Assessment) -> list[ClassCurve]:
    """Return each class's frequency against its probability, in bins with equally many rows."""
    if (probabilities := assessment.probabilities) is None:
        raise ValueError(f"A {assessment.task} model has no probabilities to calibrate.")
    bins, curves = int(np.clip(len(probabilities) // _ROWS_PER_BIN, 2, 10)), []
    for place, name, truth in _shown(assessment, "calibration curve"):
        said = probabilities.iloc[:, place]
        seen, said = calibration_curve(truth, said, n_bins=bins, strategy="quantile")
        curves.append(ClassCurve(name, said, seen))
    return curves


def _shown(assessment: Assessment, figure: str) -> Iterator[tuple[int, str, BoolArray]]:
    """Yield the position, name and rows of each class that gets a curve."""
    if assessment.classes is None:
        raise ValueError(f"A regression has no {figure}; plot its residuals instead.")
    shown = assessment.classes[1] if assessment.positive is None else assessment.positive
    for place, label in enumerate(assessment.classes):
        truth = assessment.held_out.observed == place
        if label == shown if len(assessment.classes) == 2 else truth.any():
            yield place, shorten(task_named(assessment.task).class_name(label), 20), truth
