"""An assessment's curves: one for the positive class, or one for each of several."""

from collections.abc import Hashable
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
    for label in _labels(assessment, "ROC curve"):
        x, y = assessment.roc_curve(label)
        name = f"{_name(assessment, label)}, AUC {np.trapezoid(y, x):.3f}"
        if points is not None:
            steps = np.linspace(0, 1, points)
            x, y = np.append(0, steps), np.append(0, np.interp(steps, x, y))
        curves.append(ClassCurve(name, x, y))
    return curves


def precision_recall_curves(assessment: Assessment) -> list[ClassCurve]:
    """Return precision against recall, over all folds together. Each starts at its prevalence."""
    curves = []
    for label in _labels(assessment, "precision-recall curve"):
        truth, scores = _truth(assessment, label), _scores(assessment, label)
        precision, recall, _ = precision_recall_curve(truth, scores)
        name = f"{_name(assessment, label)}, AP {average_precision_score(truth, scores):.3f}"
        curves.append(ClassCurve(name, recall, precision))
    return curves


def calibration_curves(assessment: Assessment) -> list[ClassCurve]:
    """Return each class's frequency against its probability, in bins with equally many rows."""
    if (probabilities := assessment.probabilities) is None:
        raise ValueError(f"A {assessment.task} model has no probabilities to calibrate.")
    bins, curves = int(np.clip(len(probabilities) // _ROWS_PER_BIN, 2, 10)), []
    for label in _labels(assessment, "calibration curve"):
        seen, said = calibration_curve(
            _truth(assessment, label), probabilities[label], n_bins=bins, strategy="quantile"
        )
        curves.append(ClassCurve(_name(assessment, label), said, seen))
    return curves


def _labels(assessment: Assessment, figure: str) -> list[Hashable]:
    if assessment.classes is None:
        raise ValueError(f"A regression has no {figure}; plot its residuals instead.")
    if len(assessment.classes) == 2:
        return [assessment.positive]
    return [label for label in assessment.classes if _truth(assessment, label).any()]


def _name(assessment: Assessment, label: Hashable) -> str:
    return shorten(task_named(assessment.task).class_name(label), 20)


def _truth(assessment: Assessment, label: Hashable) -> BoolArray:
    return np.asarray(assessment.predictions["observed"] == label)


def _scores(assessment: Assessment, label: Hashable) -> FloatArray:
    if label == assessment.positive:
        return np.asarray(assessment.predictions["score"])
    assert assessment.probabilities is not None
    return np.asarray(assessment.probabilities[label])
