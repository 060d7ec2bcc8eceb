"""What every model offers to assessments, views and reports: an estimator or an `svmSet`."""

from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from mistic_lab.arrays import AnyArray
from mistic_lab.events import StepCompleted
from mistic_lab.model import trust
from mistic_lab.model.fitted import Fitted
from mistic_lab.model.predictor import Predictor
from mistic_lab.runs import Observable
from mistic_lab.tasks.novelty import read_inliers

if TYPE_CHECKING:
    from mistic_lab.estimators.base import MisticEstimator


class MisticModel(Observable):
    """A model as views and reports know it. Its properties raise `NotFittedError` before a fit."""

    @property
    def fitted_(self) -> Fitted:
        """The whole fitted state, as one value."""
        raise NotImplementedError

    def read_truth(self, y: Any) -> AnyArray:
        """Check the ``y`` of new rows, and return it in the labels that ``predict`` gives."""
        if (inlier := getattr(self, "inlier_label", None)) is not None:
            return np.where(read_inliers(y, inlier, training=False), 1, -1)
        return self.predictor_.readout.read_truth(y)

    def adopt(self, step: StepCompleted) -> object:
        """Take on the panel of one step of a search."""
        raise NotImplementedError

    def as_estimator(self) -> "MisticEstimator | None":
        """Return what can fit this model's recipe to a table again. An `svmSet` has none."""
        return None

    def check(self, X: Any) -> pd.DataFrame:
        """Say which rows the model should not be trusted on.

        Returns
        -------
        DataFrame
            With the index of ``X``: a boolean ``trusted``, and the ``reason`` where it is false.
            That starts with "no panel value", "almost no panel value", "missing what the model
            relies on", "unseen category" or "far outside the training data". A novelty detector
            is trusted on far rows: it is there to find them.
        """
        return trust.check(self.predictor_, X)

    @property
    def predictor_(self) -> Predictor:
        """The final model, in the form that explanations and views take."""
        return self.fitted_.predictor

    @property
    def feature_table_(self) -> pd.DataFrame:
        """The evidence for each column, best first. Columns of one group share its values."""
        return self.fitted_.evidence.copy()

    @property
    def support_vectors_(self) -> pd.DataFrame:
        """The training rows that the final model rests on."""
        return self.fitted_.support()


def as_ours(model: object) -> MisticModel | None:
    """Return what a user passed if it keeps this contract; None for any other library's model."""
    return model if isinstance(model, MisticModel) else None
