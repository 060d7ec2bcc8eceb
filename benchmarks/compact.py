"""Measure compact() on held-out rows: python -m benchmarks.compact FOLDER.

The folder is as for benchmarks.real. Regression tables are skipped.
"""

import sys
import time
import warnings
from pathlib import Path

import numpy as np
from sklearn.model_selection import GroupShuffleSplit, StratifiedShuffleSplit

import mistic_lab as ml
from benchmarks.real import read


def main(folder):
    warnings.simplefilter("ignore", ml.TableWarning)
    print("| Table | Vectors | Centres | Stated | Held out | Rows over 0.05 | CPU seconds |")
    print("|---|--:|--:|--:|--:|--:|--:|")
    for path in sorted(Path(folder).glob("*.csv*")):
        kind, X, y, groups = read(path)
        if kind == "regression":
            continue
        splitter = StratifiedShuffleSplit if groups is None else GroupShuffleSplit
        train, test = next(splitter(1, test_size=0.3, random_state=1).split(X, y, groups))
        own = None if groups is None else groups.iloc[train]
        model, start = ml.MisticClassifier().fit(X.iloc[train], y[train], own), time.process_time()
        small, new = model.compact(), X.iloc[test]
        seconds = time.process_time() - start
        gaps = np.abs(small.predict_proba(new) - model.predict_proba(new)).max(axis=1)
        counts = (len(each.predictor_.machines[0].coef) for each in (model, small))
        cells = *counts, f"{small.deviation_:.3f}", f"{gaps.max():.3f}"
        rest = f"{(gaps > 0.05).sum()} of {len(gaps)}", f"{seconds:.2f}"
        print("|", " | ".join(map(str, [path.name.split(".")[0], *cells, *rest])), "|", flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
