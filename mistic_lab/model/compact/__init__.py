"""A model that can be published: a few centres and rounded summaries, and no training row."""

from dataclasses import replace

import numpy as np

from mistic_lab.checks import check_number
from mistic_lab.model.compact.imitation import imitate, shown
from mistic_lab.model.compact.rounding import rounded
from mistic_lab.model.fitted import Fitted
from mistic_lab.model.training_cells import training_cells
from mistic_lab.svm.centres import LEAST_ROWS
from mistic_lab.svm.workers import single_threaded_blas

_MOST_ROWS = 50_000


@single_threaded_blas
def compact(fitted: Fitted, tolerance: float) -> Fitted:
    """Return a model's stand-in. Its summary has the largest deviation that was found."""
    original, summary, training = fitted.predictor, fitted.summary, fitted.training
    check_number("tolerance", tolerance, 0, 1)
    if training is None:
        raise ValueError(
            "compact needs the training table, which a saved or compact model does not hold. "
            "Call it on the model that was fitted."
        )
    # Rows are taken in the order of their values, so the table's order leaves no trace.
    encoded = training.encoded[:, training.space.columns_of(original.space)]
    order = np.lexsort(encoded.T)
    order = order[np.random.default_rng(0).permutation(len(order))]
    if len(order) < 2 * LEAST_ROWS:
        raise ValueError(f"compact needs {2 * LEAST_ROWS} training rows or more, to hide each one.")
    table = training_cells(training, original.space)
    subjects, order = training.rows.subjects, order[:_MOST_ROWS]
    # So few groups are sites, and what must stay hidden is each row.
    if subjects is None or subjects.max() < 2 * LEAST_ROWS - 1:
        subjects = np.arange(len(table))
    machines, deviation = imitate(original, encoded[order], subjects[order], tolerance)
    small = rounded(replace(original, machines=machines, members=()), table, subjects)
    some = table.iloc[order]
    before, after = (
        shown(each, each.decision(each.space.encode(some))) for each in (original, small)
    )
    deviation = max(deviation, float(np.abs(after - before).max()))
    quantiles = summary.held_out_quantiles and np.round(summary.held_out_quantiles, 2).tolist()
    summary = replace(summary, deviation=float(f"{deviation:.3g}"), held_out_quantiles=quantiles)
    return Fitted(small, summary, fitted.evidence.copy)
