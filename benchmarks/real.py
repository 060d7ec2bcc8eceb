"""Compare panels and fitting time on a folder of tables: python -m benchmarks.real FOLDER.

Each CSV file has numeric features, a column "target", and perhaps a column "group".
"""

import argparse
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from joblib import Memory
from scipy.stats import gmean
from sklearn.linear_model import LassoCV, LogisticRegressionCV
from sklearn.metrics import r2_score, roc_auc_score
from sklearn.model_selection import GroupShuffleSplit, ShuffleSplit, StratifiedShuffleSplit
from sklearn.multiclass import OneVsRestClassifier

import mistic_lab as ml
from benchmarks.harness import median_seconds, quietly
from benchmarks.rivals import PEERS, prepared

SIZES = (3, 5, 10)
# Added to each error before a ratio is taken, so that nearly solved tables do not decide the mean.
FLOOR = 0.01
cross_validated_lasso = partial(
    LogisticRegressionCV, Cs=10, cv=5, l1_ratios=[1], solver="liblinear", scoring="neg_log_loss"
)


def read(path):
    X = pd.read_csv(path)
    y, groups = X.pop("target"), X.pop("group") if "group" in X else None
    if y.dtype.kind in "if" and y.nunique() > 20:
        return "regression", X, y.to_numpy(), groups
    return "two classes" if y.nunique() == 2 else "several classes", X, y.factorize()[0], groups


def error(kind, model, X, y):
    """Return 1 - R², or 1 - AUC, averaged over the classes present."""
    if kind == "regression":
        return 1 - r2_score(y, model.predict(X))
    if kind == "two classes" and hasattr(model, "decision_function"):
        return 1 - roc_auc_score(y, model.decision_function(X))
    chances = model.predict_proba(X)
    return 1 - np.mean([roc_auc_score(y == k, chances[:, k]) for k in np.unique(y)])


def peer_errors(kind, peer, X, y, X_blind, y_blind):
    (select, make), (X, X_blind) = PEERS[kind][peer], prepared(X, X_blind)
    return [
        error(kind, make(len(panel)).fit(X[:, panel], y), X_blind[:, panel], y_blind)
        for panel in select(X, y, SIZES)
    ]


def lasso_errors(kind, X, y, X_blind, y_blind):
    """Return the error and size of a lasso that chooses its own size by cross-validation."""
    X, X_blind = prepared(X, X_blind)
    model = LassoCV(cv=5) if kind == "regression" else cross_validated_lasso(random_state=0)
    if kind == "several classes":
        model = OneVsRestClassifier(model)
    model.fit(X, y)
    weights = np.vstack([each.coef_ for each in getattr(model, "estimators_", [model])])
    return error(kind, model, X_blind, y_blind), weights.any(axis=0).sum()


def our_model(kind):
    return ml.MisticRegressor() if kind == "regression" else ml.MisticClassifier()


def our_errors(kind, X, y, X_blind, y_blind, groups):
    """Return the error at each size, then the default's error and size."""
    model = our_model(kind).fit(X, y, groups)
    default = error(kind, model, X_blind, y_blind), len(model.selected_features_)
    sized = (model.set_num_features(min(size, model.recipe_["features"])) for size in SIZES)
    return [*(error(kind, each, X_blind, y_blind) for each in sized), *default]


def measure(kind, X, y, groups, seed):
    """Return each tool's mean errors over ten splits."""
    # The peers take minutes and do not change, so their results are kept, keyed by the data.
    remembered = Memory(Path(__file__).parent / "results", verbose=0).cache
    plain = ShuffleSplit if kind == "regression" else StratifiedShuffleSplit
    splitter = (plain if groups is None else GroupShuffleSplit)(
        10, test_size=0.3, random_state=seed
    )
    runs = {tool: [] for tool in ("ours", "own size", *PEERS[kind])}
    for train, test in splitter.split(X, y, groups):
        data = X.iloc[train], y[train], X.iloc[test], y[test]
        runs["ours"].append(our_errors(kind, *data, None if groups is None else groups.iloc[train]))
        for peer in PEERS[kind]:
            runs[peer].append(remembered(peer_errors)(kind, peer, *data))
        runs["own size"].append(remembered(lasso_errors)(kind, *data))
    return {tool: np.mean(errors, axis=0) for tool, errors in runs.items()}


def print_quality(kind, results):
    print(f"\n| {kind} | Ours at 3, 5, 10 | Best peer | Ratio | Default (size) | Lasso (size) |")
    print("|---|---|---|--:|--:|--:|")
    ratios = {tool: [] for tool in ("ours", *PEERS[kind])}
    for name, errors in results.items():
        ours, best = errors["ours"], np.min([errors[peer] for peer in PEERS[kind]], axis=0)
        for tool, own in ratios.items():
            own.append(gmean((errors[tool][:3] + FLOOR) / (best + FLOOR)))
        cells = (", ".join(f"{value:.3f}" for value in each) for each in (ours[:3], best))
        ratio, default = f"{ratios['ours'][-1]:.2f}", f"{ours[3]:.3f} ({ours[4]:.1f})"
        lasso = "{:.3f} ({:.1f})".format(*errors["own size"])
        print("|", " | ".join([name, *cells, ratio, default, lasso]), "|")

    def mean(tool, column):
        return gmean([errors[tool][column] + FLOOR for errors in results.values()])

    print("\nRatio:", ", ".join(f"{tool} {gmean(own):.2f}" for tool, own in ratios.items()))
    print("Our 5 over their 10:", *(f"{p} {mean('ours', 1) / mean(p, 2):.2f}" for p in PEERS[kind]))
    for title, tool, column in (("Default", "ours", 3), ("Cross-validated lasso", "own size", 0)):
        found, size = (mean(tool, at) - FLOOR for at in (column, column + 1))
        print(f"{title}: error {found:.3f}, size {size:.1f}")


def timed_peers(kind):
    """Return the lasso and abess, each on one core and on all."""
    import abess

    lasso, subsets = {
        "two classes": (cross_validated_lasso, abess.LogisticRegression),
        "several classes": (
            lambda n_jobs: OneVsRestClassifier(cross_validated_lasso(), n_jobs=n_jobs),
            abess.MultinomialRegression,
        ),
        "regression": (partial(LassoCV, cv=5), abess.LinearRegression),
    }[kind]
    return [lasso(n_jobs=count) for count in (1, -1)], [subsets(cv=5, thread=k) for k in (1, 0)]


def print_times(kind, tables):
    print(f"\n| {kind} | Size | Ours (s) | Lasso (s) | abess (s) | Ratio |")
    print("|---|--:|--:|--:|--:|--:|")
    ratios, peers = [], timed_peers(kind)
    for name, (_, X, y, groups) in tables.items():
        (Z,), ours = prepared(X), partial(our_model(kind).fit, X, y, groups)
        with quietly():
            ours()
            own = median_seconds(ours, 1.0)
            best = [min(median_seconds(partial(m.fit, Z, y), 1.0) for m in each) for each in peers]
        ratios.append(min(best) / own)
        cells = name, "{:,} × {:,}".format(*X.shape), *(f"{t:.3f}" for t in (own, *best))
        print("|", " | ".join(cells), f"| {ratios[-1]:.1f}× |", flush=True)
    print(f"\nGeometric mean: {gmean(ratios):.2f}×")


def main():
    parser = argparse.ArgumentParser(prog="python -m benchmarks.real", description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--seed", type=int, default=0, help="of the splits")
    parser.add_argument("--time", action="store_true", help="time the fits instead")
    given = parser.parse_args()
    tables = {path.name.split(".")[0]: read(path) for path in sorted(given.folder.glob("*.csv*"))}
    for kind in PEERS:
        own = {name: table for name, table in tables.items() if table[0] == kind}
        if own and given.time:
            print_times(kind, own)
        elif own:
            with quietly():
                results = {name: measure(*table, given.seed) for name, table in own.items()}
            print_quality(kind, results)


if __name__ == "__main__":
    main()
