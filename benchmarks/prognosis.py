"""Check survival intervals against known truth: python -m benchmarks.prognosis [TRIALS].

Each trial draws a study in which about a third of the rows are censored, fits a default model,
assesses it, and validates it on new cohorts. The truth is the fitted model's score on 20,000 more
subjects. The seeds are fixed, and the cores share the trials.
"""

import argparse

import numpy as np
import pandas as pd
from joblib import Parallel, delayed

import mistic_lab as ml
from benchmarks.harness import quietly
from mistic_lab.assessment.predicting import predict_rows
from mistic_lab.tasks.survival.cox import Cox

# Subjects, rows of each, and the strength of the signal.
DESIGNS = {"200 rows": (200, 1, 1), "80 groups of 3": (80, 3, 1), "200 rows of noise": (200, 1, 0)}
EFFECTS = np.array([0.8, 0.5, 0.3, 0, 0, 0, 0, 0])
MEAN_TIME, LONGEST, HORIZON, REPEAT_NOISE = 5, 16, 4, 0.4
SHOWN = ["concordance", "roc_auc", "neg_brier_score", "calibration_slope", "hazard_ratio"]
COHORTS = 3


def draw(rng, subjects, repeats, strength):
    """Rows of one subject share its outcome, and measure the same values with some noise."""
    values = rng.normal(size=(subjects, len(EFFECTS)))
    event = rng.exponential(MEAN_TIME * np.exp(-strength * values @ EFFECTS))
    lost, groups = rng.uniform(0, LONGEST, subjects), np.arange(subjects).repeat(repeats)
    y = pd.DataFrame({"time": np.minimum(event, lost)[groups], "event": (event < lost)[groups]})
    X = values[groups] + REPEAT_NOISE * rng.normal(size=(len(groups), len(EFFECTS)))
    return pd.DataFrame(X).add_prefix("x"), y, groups if repeats > 1 else None


def true_scores(model, X, y):
    held = predict_rows(model.predictor_, X, model.predictor_.readout.read_truth(y))
    scores = pd.DataFrame(model.task.metrics.measure(held, held.weights[None], None)).iloc[0]
    scores["hazard_ratio"] = np.exp(Cox(held.high_risk(), held.observed).slope)
    return scores


def with_hazard_ratio(result):
    table = result.metrics
    table.loc["hazard_ratio"] = result.risk_groups().hazard_ratio
    return table


def trial(design, seed):
    """Return whether each interval held the truth, and what the assessment found."""
    rng = np.random.default_rng(seed)
    (X, y, groups), (X_all, y_all, _) = draw(rng, *design), draw(rng, 20_000, 1, design[2])
    with quietly():
        model = ml.MisticSurvival(horizon=HORIZON, n_jobs=1).fit(X, y, groups)
        truth, nested = (
            true_scores(model, X_all, y_all),
            ml.assess(model, X, y, groups, baseline=False),
        )
        results = [("assess", nested)]
        results += [("validate", ml.validate(model, *draw(rng, *design))) for _ in range(COHORTS)]
    covered = []
    for name, result in results:
        known = with_hazard_ratio(result).dropna()
        inside = (known.low <= truth[known.index]) & (truth[known.index] <= known.high)
        covered.append(inside.astype(float).to_dict() | {"interval": name})
    ratio = nested.risk_groups().hazard_ratio
    found = {
        "concordance": nested.metrics.estimate["concordance"],
        "true concordance": truth["concordance"],
        "log hazard ratio": np.log(ratio.estimate),
        "groups differ": ratio.p_value < 0.05,
        "called not proportional": "not proportional" in nested.description,
    }
    return covered, found


def main():
    parser = argparse.ArgumentParser(prog="python -m benchmarks.prognosis", description=__doc__)
    parser.add_argument("trials", nargs="?", type=int, default=100)
    trials, means = parser.parse_args().trials, {}
    print("| Design | 95% interval of |", " | ".join(SHOWN), "| All metrics | Worst metric |")
    print("|---|---|" + "--:|" * (len(SHOWN) + 1) + "---|")
    for name, design in DESIGNS.items():
        runs = Parallel(-1)(delayed(trial)(design, seed) for seed in range(trials))
        covered, found = zip(*runs, strict=True)
        table = pd.DataFrame([row for own in covered for row in own]).groupby("interval").mean()
        for interval, row in table.iterrows():
            cells = [f"{share:.1%}" for share in (*row[SHOWN], row.mean())]
            worst = f"{row.min():.1%} ({row.idxmin()})"
            print("|", " | ".join([name, interval, *cells, worst]), "|", flush=True)
        means[name] = pd.DataFrame(found).mean()
    print(f"\nMeans over {trials} assessments each:", pd.DataFrame(means).round(3), sep="\n")


if __name__ == "__main__":
    main()
