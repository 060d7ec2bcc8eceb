"""The scikit-learn estimators."""

from mistic_lab.estimators.models import (
    MisticClassifier,
    MisticNoveltyDetector,
    MisticRegressor,
    MisticSurvival,
    load,
)

__all__ = [
    "MisticClassifier",
    "MisticNoveltyDetector",
    "MisticRegressor",
    "MisticSurvival",
    "load",
]
