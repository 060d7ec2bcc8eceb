"""A model, and one of its rows, in a line each."""

from typing import Any

import numpy as np
import pandas as pd

from mistic_lab.model.predictor import Predictor
from mistic_lab.views.labels import count_of, format_value, shorten


def describe_model(predictor: Predictor | None, rows: pd.DataFrame) -> str:
    """Say how many rows are shown, and how many features the model reads."""
    if predictor is None:
        return (
            f"Not fitted yet · {count_of(len(rows), 'row')} × {count_of(rows.shape[1], 'column')}"
        )
    features = count_of(predictor.space.table_width, "feature")
    return f"{len(predictor.panel):,} of {features} · {count_of(len(rows), 'row')}"


def describe_row(predictor: Predictor | None, rows: pd.DataFrame, y: Any, position: int) -> str:
    """Name a row, with its observed and predicted values where there are any."""
    parts = [f"Row {shorten(rows.index[position])}"]
    if y is not None:
        parts.append(f"observed {shorten(format_value(np.ravel(y)[position]), 20)}")
    if predictor is not None:
        predicted = predictor.predict(predictor.encode(rows.iloc[[position]]))[0]
        predicted = predictor.task.class_name(predicted)
        parts.append(f"predicted {shorten(format_value(predicted), 20)}")
    return " · ".join(parts)
