"""The scikit-learn door: real tables in, honest assessment, saving."""

from mistic_lab.estimators.assessing import assess
from mistic_lab.estimators.assessment import Assessment
from mistic_lab.estimators.models import (
    MisticClassifier,
    MisticNoveltyDetector,
    MisticRegressor,
    load,
)

__all__ = [
    "Assessment",
    "MisticClassifier",
    "MisticNoveltyDetector",
    "MisticRegressor",
    "assess",
    "load",
]
