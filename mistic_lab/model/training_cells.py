"""The training rows in the units that a model reads now, which adapting may have changed."""

import numpy as np
import pandas as pd

from mistic_lab.model.fitted import Training
from mistic_lab.tables.features import Numeric
from mistic_lab.tables.notices import quietly
from mistic_lab.tables.space import FeatureSpace


def training_cells(training: Training, space: FeatureSpace) -> pd.DataFrame:
    """Return what ``space.read`` would give for the training rows, had they been in its units."""
    shared = np.isin(training.space.positions, space.positions)
    first = training.space.subset(np.flatnonzero(shared))
    with quietly():
        table = first.read(training.table if first.named else training.table.to_numpy())
    for at, (old, new) in enumerate(zip(first.features, space.features, strict=True)):
        if isinstance(old, Numeric) and isinstance(new, Numeric) and old != new:
            table.isetitem(at, new.translate(table.iloc[:, at].to_numpy(), old))
    return table
