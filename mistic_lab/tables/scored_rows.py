"""The arguments of ``score``, read as ``fit`` reads them."""

from typing import Any

import numpy as np

from mistic_lab.arrays import FloatArray
from mistic_lab.tables import cells
from mistic_lab.tables.design import column_of, read_weights
from mistic_lab.tables.frames import annotation, as_frame
from mistic_lab.tables.targets import as_column


def scored_rows(X: Any, y: Any, sample_weight: Any) -> tuple[Any, Any, FloatArray | None]:
    """Check that the arguments match, and drop the rows that have neither a value nor a label."""
    frame, named = as_frame(X)
    y = as_column("y", annotation(X, y), frame.index)
    weights = column_of("sample_weight", sample_weight, X, frame)
    if (empty := cells.factorise(y.to_numpy(object))[0] < 0).any():
        numbers, texts = cells.parse_numbers(frame[empty])
        empty[empty] = ~np.any([*~np.isnan(numbers.T), *texts.values()], axis=0)
        X, y = frame[~empty] if named else frame[~empty].to_numpy(), y[~empty]
    return X, y.infer_objects(), None if weights is None else read_weights(weights[~empty])
