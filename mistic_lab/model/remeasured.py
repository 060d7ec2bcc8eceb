"""Training rows that come back in another site's units, where their cells no longer match."""

import numpy as np
import pandas as pd

from mistic_lab.arrays import BoolArray, FloatArray
from mistic_lab.tables.targets import label_codes

# Among fewer rows, strangers that share a label could be alike by chance.
_FEWEST_PAIRS = 10
# A sample and its second measurement leave at most this share of strangers' squared distance.
_CLOSE = 0.2


def remeasured(
    known: FloatArray, known_labels: pd.Index, given: FloatArray, given_labels: pd.Index
) -> BoolArray:
    """Mark the encoded rows that have a known row's label, if most of those lie close to it."""
    own, theirs = label_codes(known_labels, given_labels)
    shared = np.isin(theirs, own)
    if shared.sum() < _FEWEST_PAIRS:
        return np.zeros(len(given), bool)
    distinct, first = np.unique(own, return_index=True)
    before, now = known[first[np.searchsorted(distinct, theirs[shared])]], given[shared]
    strangers = before[np.random.default_rng(0).permutation(len(before))]
    near, far = (np.square(now - rows).sum(axis=1).mean() for rows in (before, strangers))
    return np.asarray(shared & (near < _CLOSE * far))
