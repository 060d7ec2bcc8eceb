"""A model's p-values as a table, and in words."""

import numpy as np
import pandas as pd

from mistic_lab.model.fitted import Fitted

# A feature is beyond chance at this p-value or below.
LEVEL = 0.05
MEANING = (
    "A p-value says whether a feature adds signal beyond the forced features and those before it, "
    "allowing for its having been the best of all columns. It does not show that the feature is "
    "the cause: a correlated column may be."
)
FORCED = "not tested: forced in"
CURVED = (
    "not tested, so not ruled out: may act through a curve or an interaction; "
    "assess the model with and without it"
)


def significance(fitted: Fitted) -> pd.DataFrame | None:
    """Return a row for each feature of the panel, or None for a model that was not tested."""
    if "p_value" not in (evidence := fitted.evidence):
        return None
    panel = pd.Index(fitted.summary.panel, tupleize_cols=False)
    table = evidence.iloc[evidence.index.get_indexer(panel)][["p_value"]]
    forced = table.index.isin(list(fitted.summary.recipe.keep))
    if "group" in evidence:
        groups = evidence["group"].reindex(table.index)
        forced = groups.isin(groups[forced]).to_numpy()
    note = pd.Series("", table.index).mask(table["p_value"].isna(), CURVED).mask(forced, FORCED)
    return table.assign(beyond_chance=table["p_value"] <= LEVEL, note=note)


def last_beyond_chance(fitted: Fitted) -> int | None:
    """Return the place, from 1, of the last feature beyond chance; None if none was tested."""
    if (table := significance(fitted)) is None or table["p_value"].isna().all():
        return None
    return int(np.flatnonzero(table["beyond_chance"]).max(initial=-1)) + 1
