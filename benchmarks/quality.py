"""Print blind error and panel size beside three peers: python -m benchmarks.quality [SEED ...]."""

import argparse
from pathlib import Path

import mistic
import numpy as np
import pandas as pd
from joblib import Memory
from sklearn.feature_selection import RFECV, SequentialFeatureSelector
from sklearn.metrics import roc_auc_score
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

import mistic_lab
from benchmarks import problems
from benchmarks.harness import quietly
from benchmarks.selection import build

CONFIRMING_SEEDS = range(100, 105)


def ours(X, y, X_blind):
    model = mistic_lab.MisticClassifier(random_state=0).fit(X, y)
    return model.decision_function(X_blind), len(model.selected_features_)


def mistic_svm(X, y, X_blind):
    models, gammas = [{"C": C} for C in (0.25, 1, 4, 16)], 2.0 ** np.arange(-9, 0, 2)
    model, grid = build(mistic, X, y, models=models, gammas=gammas)
    model.greedy_backward_selection(grid, feature_ranker=mistic.combined_rank().compute)
    return model.decision_function(X_blind), len(model.unified_prediction_features_)


def rfecv(X, y, X_blind):
    model = RFECV(SVC(kernel="linear"), step=1 + X.shape[1] // 200, scoring="roc_auc").fit(X, y)
    return model.decision_function(X_blind), model.n_features_


def sequential(X, y, X_blind):
    selector = SequentialFeatureSelector(SVC(), tol=1e-3, scoring="roc_auc").fit(X, y)
    model = SVC().fit(selector.transform(X), y)
    return model.decision_function(selector.transform(X_blind)), selector.n_features_to_select_


TOOLS = {"ours": ours, "mistic-svm": mistic_svm, "RFECV": rfecv, "Sequential": sequential}


def outcome(tool, X, y, X_blind, y_blind):
    """Return 1 - AUC on the blind rows, and the panel's size."""
    scaler = StandardScaler().fit(X)
    with quietly():
        decision, size = TOOLS[tool](scaler.transform(X), y, scaler.transform(X_blind))
    return 1 - roc_auc_score(y_blind, decision), int(size)


def measure(seeds, tools=tuple(TOOLS)):
    # The peers take minutes and do not change, so their results are kept, keyed by the data.
    remembered = Memory(Path(__file__).parent / "results", verbose=0).cache(outcome)
    rows = []
    for seed in seeds:
        for problem in problems.PROBLEMS:
            data = problem(np.random.default_rng(seed))
            for tool in tools:
                error, size = (outcome if tool == "ours" else remembered)(tool, *data)
                rows.append(
                    {"problem": problem.__name__, "tool": tool, "error": error, "size": size}
                )
    return pd.DataFrame(rows)


def main():
    parser = argparse.ArgumentParser(prog="python -m benchmarks.quality", description=__doc__)
    parser.add_argument("seeds", nargs="*", type=int, default=CONFIRMING_SEEDS)
    means = measure(parser.parse_args().seeds).groupby(["problem", "tool"], sort=False).mean()
    errors, sizes = (means[column].unstack(sort=False) for column in ("error", "size"))
    for table in (errors, sizes):
        table.loc["geometric mean"] = np.exp(np.log(table).mean())
    print("| Problem |", " | ".join(TOOLS), "|\n|---|" + "--:|" * len(TOOLS))
    for problem in errors.index:
        cells = (f"{errors.at[problem, t]:.3f} ({sizes.at[problem, t]:.1f})" for t in TOOLS)
        print(f"| {problem} |", " | ".join(cells), "|")


if __name__ == "__main__":
    main()
