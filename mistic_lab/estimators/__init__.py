"""The scikit-learn door: real tables in, honest assessment, saving."""

from mistic_lab.estimators.models import (
    MisticClassifier,
    MisticNoveltyDetector,
    MisticRegressor,
    load,
)

__all__ = ["MisticClassifier", "MisticNoveltyDetector", "MisticRegressor", "load"]
