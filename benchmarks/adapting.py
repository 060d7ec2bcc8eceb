"""Measure adapt() on real tables: python -m benchmarks.adapting FOLDER.

FOLDER is as for benchmarks.real. Its subfolder "cohorts" holds tables with a column "cohort" too.
"""

import sys
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.metrics import brier_score_loss
from sklearn.model_selection import StratifiedKFold, train_test_split

import mistic_lab as ml
from benchmarks.real import read

PAIRS = 30
# The error of a second measurement, in standard deviations of the feature as the model sees it.
NOISE = 0.1


def print_row(*cells):
    print(
        "|", " | ".join(f"{c:.3f}" if isinstance(c, float) else c for c in cells), "|", flush=True
    )


def held_out_cohorts(path):
    """Hold out each cohort in turn. Labelled rows are never the ones that are scored."""
    X = pd.read_csv(path)
    y, cohort, scores = X.pop("target"), X.pop("cohort"), []
    for name in cohort.unique():
        model = ml.MisticClassifier().fit(X[cohort != name], y[cohort != name])
        rows, truth = X[cohort == name], y[cohort == name]
        labelled = np.empty(len(rows))
        for seen, new in StratifiedKFold(2, shuffle=True, random_state=0).split(rows, truth):
            local = model.adapt(rows.iloc[seen], truth.iloc[seen])
            labelled[new] = local.predict_proba(rows.iloc[new])[:, 1]
        risks = [each.predict_proba(rows)[:, 1] for each in (model, model.adapt(rows))]
        scores.append([brier_score_loss(truth, own) for own in (*risks, labelled)])
    print_row(path.name.split(".")[0], str(len(scores)), *np.mean(scores, axis=0))


def new_units(path):
    """Give every numeric panel column another unit and offset, and bridge them."""
    kind, X, y, _ = read(path)
    if kind != "two classes" or len(X) < 4 * PAIRS:
        return
    X, site, y, _ = train_test_split(X, y, test_size=2 * PAIRS, stratify=y, random_state=0)
    model, rng = ml.MisticClassifier().fit(X, y), np.random.default_rng(0)
    exact, noisy = site.copy(), site.copy()
    for feature in model.predictor_.space.features:
        if (column := site[feature.name]).dtype.kind in "if":
            slope = np.exp(rng.uniform(-3, 3))
            offset = slope * X[feature.name].std() * rng.normal()
            again = feature.from_kernel(feature.to_kernel(column) + rng.normal(0, NOISE, len(site)))
            exact[feature.name], noisy[feature.name] = (
                slope * column + offset,
                slope * again + offset,
            )
    models = [model, *(model.adapt(own[:PAIRS], paired=site[:PAIRS]) for own in (exact, noisy))]
    wanted = model.predict_proba(site[PAIRS:])
    before, after, with_noise = (np.abs(m.predict_proba(exact[PAIRS:]) - wanted) for m in models)
    print_row(path.name.split(".")[0], before.max(), f"{after.max():.0e}", with_noise.mean())


def main(folder):
    print("| Table | Cohorts | As fitted | Without labels | With labels |\n|---|--:|--:|--:|--:|")
    for path in sorted(Path(folder, "cohorts").glob("*.csv*")):
        held_out_cohorts(path)
    print("\n| Table | Largest error as fitted | Bridged | Mean error, bridged with noise |")
    print("|---|--:|--:|--:|")
    for path in sorted(Path(folder).glob("*.csv*")):
        if "target" in pd.read_csv(path, nrows=0):
            new_units(path)


if __name__ == "__main__":
    warnings.simplefilter("ignore", ml.TableWarning)
    main(*sys.argv[1:])
