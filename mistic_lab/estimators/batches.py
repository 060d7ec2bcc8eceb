"""What a fit checks about batches, and what it says about them afterwards."""

from collections.abc import Hashable
from dataclasses import replace

import numpy as np
import pandas as pd
from scipy.special import fdtrc

from mistic_lab.arrays import AnyArray, FloatArray, IntArray
from mistic_lab.rows import Rows
from mistic_lab.tables.copies import joined
from mistic_lab.tables.space import FeatureSpace
from mistic_lab.tables.table import Table
from mistic_lab.tasks import Target
from mistic_lab.weights import set_means

# Five folds of a smaller batch would hold one row each, and nothing to compare it with.
_DIVISIBLE_ROWS = 10
# A column differs by batch if batches explain this share of its variance, and chance does not.
_NOTABLE_SHARE, _SIGNIFICANT = 0.1, 0.001


def require_contrast(observed: AnyArray, batches: AnyArray) -> None:
    """Refuse outcomes that differ between batches, and within none."""
    _, first, own = np.unique(pd.factorize(batches)[0], return_index=True, return_inverse=True)
    if (observed != observed[0]).any() and np.array_equal(observed, observed[first[own]]):
        raise ValueError(
            "batches and y coincide: no batch has rows that differ in y, so a batch effect cannot "
            "be told from a real one. Such a table needs samples of more than one outcome that "
            "were measured in the same batch. With batches=False, both effects count as one."
        )


def with_usable_batches(rows: Rows[Table], target: Target) -> Rows[Table]:
    """Refuse batches that hold no rows to compare. Small ones stay whole in every split."""
    if rows.batches is None or not target.labelled:
        return rows
    batches = pd.factorize(rows.batches)[0]
    require_contrast(target.observed, batches)
    count = batches.max() + 1
    if count <= _DIVISIBLE_ROWS or len(rows) >= _DIVISIBLE_ROWS * count:
        return rows
    subjects = batches if rows.subjects is None else joined(rows.subjects, batches)
    # Subjects who were measured in several batches may chain them all together.
    return replace(rows, subjects=subjects) if subjects.max() >= _DIVISIBLE_ROWS else rows


def differing_by_batch(
    rows: Rows[Table], target: Target, panel: FeatureSpace, encoded: FloatArray
) -> tuple[Hashable, ...]:
    """Name the panel's features whose level differs by batch, beyond what the target explains."""
    if rows.batches is None:
        return ()
    batches, ones = pd.factorize(rows.batches)[0], np.ones(len(rows))

    def unexplained(sets: IntArray) -> FloatArray:
        X, outputs = (own - set_means(own, sets, ones) for own in (encoded, target.outputs.T))
        residuals = X - outputs @ np.linalg.lstsq(outputs, X, rcond=1e-9)[0]
        return panel.sum_by_feature((residuals**2).sum(axis=0)) + 1e-12

    total, within = unexplained(np.zeros_like(batches)), unexplained(batches)
    between_df = max(int(batches.max()), 1)
    within_df = max(len(rows) - between_df - 1 - len(target.outputs), 1)
    ratio = (total - within).clip(0) / between_df / (within / within_df)
    differs = (fdtrc(between_df, within_df, ratio) < _SIGNIFICANT) & (
        within < (1 - _NOTABLE_SHARE) * total
    )
    return tuple(panel.names[k] for k in np.flatnonzero(differs))
