"""Check thresholds and intervals against known truth: python -m benchmarks.honesty [TRIALS].

Each trial draws a study, fits a default classifier for 95% sensitivity, assesses it against two of
its columns, and validates it on new cohorts. The truth is the fitted models' score on 20,000 more
subjects. The seeds are fixed, and the cores share the trials.
"""

import argparse

import numpy as np
import pandas as pd
from joblib import Parallel, delayed

import mistic_lab as ml
from benchmarks.harness import quietly
from mistic_lab.assessment.predicting import predict_rows

# Subjects, and rows of each.
DESIGNS = {"200 rows": (200, 1), "80 groups of 3": (80, 3)}
EFFECTS = np.array([1.1, 0.8, 0.6, 0, 0, 0, 0, 0])
PREVALENCE, LIKENESS = 0.4, 0.7
CLINICAL = ["x1", "x3"]
SHOWN = ["roc_auc", "sensitivity", "specificity", "npv", "calibration_slope"]
COHORTS = 3


def draw(rng, subjects, repeats):
    """Rows of one subject share its label, and most of its noise."""
    groups = np.repeat(np.arange(subjects), repeats)
    y = (rng.random(subjects) < PREVALENCE)[groups]
    own, shared = (rng.normal(size=(n, len(EFFECTS))) for n in (len(groups), subjects))
    noise = np.sqrt(LIKENESS) * shared[groups] + np.sqrt(1 - LIKENESS) * own
    X = pd.DataFrame(y[:, None] * EFFECTS + noise).add_prefix("x")
    return X, y, groups if repeats > 1 else None


def true_scores(model, X, y):
    held = predict_rows(model.predictor_, X, y)
    return pd.DataFrame(model.task.metrics.measure(held, np.ones((1, len(y))), 1)).iloc[0]


def delong_width(scores, y):
    wins = scores[y][:, None] > scores[~y]
    variance = sum(own.var(ddof=1) / len(own) for own in (wins.mean(axis=0), wins.mean(axis=1)))
    return 2 * 1.96 * np.sqrt(variance)


def trial(design, seed):
    """Return the sensitivity reached, whether each interval held the truth, and AUC widths."""
    rng, options = np.random.default_rng(seed), {"threshold": {"sensitivity": 0.95}, "n_jobs": 1}
    (X, y, groups), (X_all, y_all, _) = draw(rng, *design), draw(rng, 20_000, 1)
    covered, widths = [], []

    def check(name, table, truth):
        known = table.dropna()
        inside = (known.low <= truth[known.index]) & (truth[known.index] <= known.high)
        covered.append(inside.astype(float).to_dict() | {"interval": name})

    with quietly():
        model = ml.MisticClassifier(**options).fit(X, y, groups)
        rival = ml.MisticClassifier(search="none", **options).fit(X[CLINICAL], y, groups)
        truth = true_scores(model, X_all, y_all)
        lead = truth - true_scores(rival, X_all, y_all)
        result = ml.assess(model, X, y, groups, compare={"rival": CLINICAL}, baseline=False)
        check("assess", result.metrics, truth)
        check("assess, comparison", result.comparison.loc["rival"], lead)
        for _ in range(COHORTS):
            X, y, groups = draw(rng, *design)
            result = ml.validate(model, X, y, groups, compare={"rival": rival})
            check("validate", result.metrics, truth)
            check("validate, comparison", result.comparison.loc["rival"], lead)
            _, low, high = result.metrics.loc["roc_auc"]
            widths.append((high - low) / delong_width(model.decision_function(X), y))
    return truth["sensitivity"], covered, np.mean(widths)


def main():
    parser = argparse.ArgumentParser(prog="python -m benchmarks.honesty", description=__doc__)
    parser.add_argument("trials", nargs="?", type=int, default=100)
    trials, notes = parser.parse_args().trials, []
    print("| Design | 95% interval of |", " | ".join(SHOWN), "| All metrics | Worst metric |")
    print("|---|---|" + "--:|" * (len(SHOWN) + 1) + "---|")
    for name, design in DESIGNS.items():
        runs = Parallel(-1)(delayed(trial)(design, seed) for seed in range(trials))
        reached, covered, widths = zip(*runs, strict=True)
        table = pd.DataFrame([row for own in covered for row in own]).groupby("interval").mean()
        for interval, row in table.iterrows():
            cells = [f"{share:.1%}" for share in (*row[SHOWN], row.mean())]
            worst = f"{row.min():.1%} ({row.idxmin()})"
            print("|", " | ".join([name, interval, *cells, worst]), "|", flush=True)
        error = np.std(reached) / np.sqrt(trials)
        notes.append(f"{name}: the 95% target reached {np.mean(reached):.1%} ± {error:.1%}.")
        if design[1] == 1:
            notes.append(f"validate's AUC interval is {np.mean(widths):.2f} times DeLong's.")
    print(f"\n{trials} trials each.", *notes)


if __name__ == "__main__":
    main()
