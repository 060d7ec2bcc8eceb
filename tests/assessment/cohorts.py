"""Simulated patients who are followed until an event."""

import numpy as np
import pandas as pd


def followed(seed, rows=240, effect=1.0):
    """Return a table in which marker and age shorten life. About a third is censored."""
    rng = np.random.default_rng(seed)
    X = pd.DataFrame(rng.normal(size=(rows, 5)), columns=["marker", "age", "a", "b", "c"])
    event = rng.exponential(5 * np.exp(-effect * (X.marker + 0.4 * X.age)))
    lost = rng.uniform(0, 16, rows)
    y = pd.DataFrame({"years": np.minimum(event, lost).round(2) + 0.01, "died": event <= lost})
    return X.assign(age=60 + 10 * X.age), y
