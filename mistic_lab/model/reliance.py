"""How much of a model's output rests on each feature of its panel."""

import numpy as np

from mistic_lab.arrays import FloatArray
from mistic_lab.model.predictor import Predictor

# So many made-up rows fix each share to a few hundredths.
_ROWS = 128


def reliance(predictor: Predictor) -> FloatArray:
    """Return each panel feature's share of the output's variance, to first order.

    It is measured on rows drawn from the saved marginals, so a loaded model gives the same.
    """
    space, marginals, panel = predictor.space, predictor.marginals, predictor.panel
    equal = np.full(len(panel), 1 / len(panel))
    if marginals is None:
        return equal
    rows = marginals.sample(space, _ROWS)
    variances = np.zeros(len(space.features))
    for machine in predictor.machines:
        slopes = np.zeros(rows.shape)
        slopes[:, machine.columns] = machine.gradient(rows)
        effects = space.sum_by_feature(slopes * (rows - rows.mean(axis=0)))
        variances += np.square(effects).mean(axis=0)
    total = variances[panel].sum()
    return np.asarray(variances[panel] / total) if total > 0 else equal
