"""Any task's target in the few forms that the checks of a table need."""

from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.stats import rankdata

from mistic_lab.arrays import FloatArray, IntArray
from mistic_lab.tables.categories import factorise
from mistic_lab.tables.cells import parse_column


class Outline(NamedTuple):
    """Any target as ``classes``, a quantity's being its halves, and as rows of ``numbers``."""

    classes: IntArray
    numbers: FloatArray


def ranks_of(y: pd.Series) -> IntArray:
    """Number the values of a target, numbers in their order, with -1 for a gap."""
    return (factorise(y) if y.dtype.kind == "O" else y.factorize(sort=True))[0]


def outline_of(columns: list[pd.Series], classes: bool) -> Outline | None:
    """Outline a target of labels, or of one or more quantities. None if it does not vary."""
    if not columns:
        return None
    if classes:
        codes = pd.factorize(ranks_of(columns[-1]))[0]
        numbers = np.equal.outer(np.arange(1 if codes.max() == 1 else 0, codes.max() + 1), codes)
    else:
        numbers = np.array([rankdata(_ordered(own)) for own in columns])
        halves = numbers > (numbers.shape[1] + 1) / 2
        codes = pd.factorize(2 ** np.arange(len(columns)) @ halves)[0]
    return Outline(codes, numbers.astype(np.float64)) if codes.max() > 0 else None


def _ordered(y: pd.Series) -> FloatArray:
    numbers = parse_column(y)
    return numbers if np.isfinite(numbers).all() else ranks_of(y).astype(np.float64)
