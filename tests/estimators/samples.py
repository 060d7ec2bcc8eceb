"""Seeded tables, and settings that keep a fit short."""

import numpy as np
import pandas as pd

QUICK = {"cv": 3, "grid": {"C": 1.0, "gamma": 0.2}}


def plain(rows=80, seed=0):
    """Four normal columns, and whether a + b > 0."""
    X = pd.DataFrame(np.random.default_rng(seed).normal(size=(rows, 4)), columns=list("abcd"))
    return X, X.a + X.b > 0


def clinic(rows=120, seed=0):
    """Real units, categories, booleans, gaps and text labels; age and pain matter."""
    rng = np.random.default_rng(seed)
    X = pd.DataFrame(
        {
            "age": rng.integers(30, 80, rows),
            "pain": rng.choice(["none", "mild", "severe"], rows),
            "marker": rng.normal(2e5, 3e4, rows),
            "smoker": rng.random(rows) < 0.4,
        },
        index=[f"patient {k}" for k in range(rows)],
    )
    risk = (X.age - 55) / 10 + 2 * (X.pain == "severe") - 0.7 + rng.normal(0, 0.5, rows)
    X.loc[X.index[::11], "marker"] = np.nan
    X.loc[X.index[5::17], "pain"] = None
    return X, pd.Series(np.where(risk > 0, "disease", "healthy"), X.index, name="diagnosis")


def repeated(subjects=24, seed=0):
    """Five near-copies of each subject, whose label has nothing to do with its features."""
    rng = np.random.default_rng(seed)
    groups = np.repeat(np.arange(subjects), 5)
    X = rng.normal(size=(subjects, 6))[groups] + rng.normal(0, 0.05, (len(groups), 6))
    return X, groups % 2, groups
