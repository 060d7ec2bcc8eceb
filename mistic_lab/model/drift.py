"""How the panel's columns in new rows differ from what training saw."""

from typing import Any

import numpy as np
import pandas as pd

from mistic_lab.arrays import AnyArray, BoolArray, FloatArray
from mistic_lab.model.predictor import Predictor
from mistic_lab.model.reliance import reliance
from mistic_lab.tables.features import Categorical, Feature, Numeric
from mistic_lab.tables.notices import quietly
from mistic_lab.wording import quote

# A difference is sharp from this rise in the share of gaps, this many standard deviations of a
# number, or this share of rows that would have to change their category.
_SHARP_GAPS, _SHARP_LEVEL, _SHARP_MIX = 0.3, 1.0, 0.5
# It must also be this many standard errors, so that a handful of rows raises no alarm.
_BEYOND_CHANCE = 4.0
_MOST_NAMED = 12
# Allowing for a larger share of filled gaps would divide by next to nothing.
_MOST_FILLED = 0.9


def compare_with_training(predictor: Predictor, X: Any) -> pd.DataFrame:
    """Hold each panel column of a user's table against training. It needs no training row.

    Returns
    -------
    DataFrame
        By feature: its ``reliance`` (share of the output's variance); the share of gaps in
        training and now (``training_gaps``, ``gaps``); the median or commonest value
        (``training_typical``, ``typical``); the ``shift``; whether ``gaps_differ`` or the
        ``level_differs`` sharply; and a ``message`` that says how, or "". A number's shift is
        that of its mean, in training standard deviations on the model's axis. A category's is
        the share of rows that would have to change to give the training mix.
    """
    space, panel = predictor.space, predictor.panel
    with quietly():
        table = space.read(X)
    features = [space.features[k] for k in panel]
    missing = table.iloc[:, panel].isna().to_numpy()
    levels = [_level(predictor, k, table.iloc[:, k].dropna()) for k in panel.tolist()]
    result = pd.DataFrame(
        levels,
        pd.Index([each.name for each in features], name="feature", tupleize_cols=False),
        ["training_typical", "typical", "shift", "level_differs"],
    )
    result.insert(0, "reliance", reliance(predictor))
    result.insert(1, "training_gaps", [each.gap_share for each in features])
    result.insert(2, "gaps", missing.mean(axis=0))
    result["gaps_differ"] = more_gaps(features, missing)
    result["message"] = [_in_words(row) for row in result.itertuples()]
    return result


def drift_warning(predictor: Predictor, X: Any) -> str:
    """Name the panel's columns whose gaps or level differ sharply from training, if any do."""
    table = compare_with_training(predictor, X).sort_values("reliance", ascending=False)
    if messages := [message for message in table["message"] if message]:
        if len(messages) > _MOST_NAMED:
            messages[_MOST_NAMED:] = [f"So do {len(messages) - _MOST_NAMED:,} more columns."]
        return f"These rows differ sharply from the training rows. {' '.join(messages)}"
    return ""


def more_gaps(features: list[Feature], missing: BoolArray) -> BoolArray:
    """Mark the columns that are blank far more often than in training."""
    before = np.array([each.gap_share for each in features])
    largest_error = 0.5 / np.sqrt(len(missing))
    return np.asarray(
        missing.mean(axis=0) - before > max(_SHARP_GAPS, _BEYOND_CHANCE * largest_error)
    )


def _level(predictor: Predictor, position: int, cells: pd.Series) -> tuple[Any, Any, float, bool]:
    feature, marginals = predictor.space.features[position], predictor.marginals
    if cells.empty:
        return feature.typical, np.nan, np.nan, False
    typical = cells.median() if isinstance(feature, Numeric) else cells.value_counts().index[0]
    if marginals is None:
        return feature.typical, typical, np.nan, False
    points = marginals.points[:, predictor.space.spans[position]]
    shares = marginals.shares[:, position]
    if isinstance(feature, Categorical):
        shift = _change_of_mix(feature, shares, cells.to_numpy())
        sharp, deviation = _SHARP_MIX, 0.5
    else:
        shift = _change_of_mean(feature, points[:, 0], shares, cells.to_numpy())
        sharp, deviation = _SHARP_LEVEL, 1.0
    by_chance = _BEYOND_CHANCE * deviation / np.sqrt(len(cells))
    return feature.typical, typical, shift, bool(abs(shift) > max(sharp, by_chance))


def _change_of_mean(
    feature: Numeric, points: FloatArray, shares: FloatArray, cells: AnyArray
) -> float:
    # The marginals hold the filled gaps too, which lie lowest if they are low and else mid-way.
    filled = min(feature.gap_share, _MOST_FILLED)
    if feature.gaps == "low":
        shares = np.diff(np.maximum(shares.cumsum() - filled, 0), prepend=0) / (1 - filled)
        filled = 0.0
    mean = shares @ points
    deviation = np.sqrt(shares @ np.square(points - mean) / (1 - filled))
    return float((feature.to_kernel(cells).mean() - mean) / (deviation or 1.0))


def _change_of_mix(feature: Categorical, shares: FloatArray, cells: AnyArray) -> float:
    before = shares[: feature.width].copy()
    before[feature.categories.index(feature.typical)] -= feature.gap_share
    before = before.clip(0) / (before.clip(0).sum() or 1.0)
    now = (feature.encode(cells) > 0).mean(axis=0)
    return float(1 - np.minimum(before, now).sum())


def _in_words(row: Any) -> str:
    facts = []
    if row.gaps_differ:
        facts.append(
            f"is blank in {row.gaps:.0%} of the rows ({row.training_gaps:.0%} in training)"
        )
    if row.level_differs:
        now, before = (
            f"{value:.4g}" if isinstance(value, float) else quote(value)
            for value in (row.typical, row.training_typical)
        )
        facts.append(f"is typically {now} ({before} in training)")
    return f"{quote(row.Index)} {', and '.join(facts)}." if facts else ""
