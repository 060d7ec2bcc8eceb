"""Print what reading a table costs, beside the whole fit: python -m benchmarks.reading."""

import numpy as np
import pandas as pd

import mistic_lab as ml
from benchmarks.harness import median_seconds
from mistic_lab.tables.learning import learn_space
from mistic_lab.tables.reading import read_training

SHAPES = ((250, 1_000), (100, 20_000), (500_000, 100))


def measure(rows, columns):
    """Return the seconds to read and check a table of counts, to scale it, and to fit on it."""
    rng, y = np.random.default_rng(0), np.arange(rows) % 2
    counts = rng.lognormal(4, 1, (rows, columns))
    counts[:, :5] *= 1 + y[:, None]
    X = pd.DataFrame(counts.round()).add_prefix("gene")
    table = read_training(X, y).table
    works = (
        lambda: read_training(X, y),
        lambda: learn_space(table).encode_training(table),
        lambda: ml.MisticClassifier().fit(X, y),
    )
    return [median_seconds(work) for work in works]


def main():
    measure(50, 10)  # Compilation is not counted.
    print("| Table | Read and check (s) | Scale (s) | Whole fit (s) | Checks' share |")
    print("|---|--:|--:|--:|--:|")
    for rows, columns in SHAPES:
        read, scale, fit = measure(rows, columns)
        cells = f"{read:.3g} | {scale:.3g} | {fit:.3g} | {read / fit:.1%}"
        print(f"| {rows:,} × {columns:,} | {cells} |", flush=True)


if __name__ == "__main__":
    main()
