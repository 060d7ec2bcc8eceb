"""An explainer."""

import numpy as np

from mistic_lab.protocols import Output


def occlusion(output: Output, X, references, starts):
    """What the output loses when one feature takes the reference's value."""
    shares = []
    for columns in np.split(np.arange(X.shape[1]), starts[1:]):
        hidden = X.copy()
        hidden[:, columns] = references[:, 0, columns]
        shares.append(output(X) - output(hidden))
    return np.column_stack(shares)
