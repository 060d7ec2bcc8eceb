"""Check `significance()` on real columns: python -m benchmarks.significance FOLDER [--peer].

False alarms are counted under targets that mean nothing. Power is counted with features planted
in the same tables; with --peer, beside the `ipss` package at a false discovery rate of 10%.
"""

import argparse
import time
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.special import expit

import mistic_lab as ml
from benchmarks.harness import quietly
from benchmarks.rivals import prepared

INDEPENDENT = [
    "alzheimer_csf",
    "breast_lipids",
    "cancerseek_proteins",
    "crc_stool_metabolites",
    "ovarian_serum_mirna",
    "t2d_metagenome",
]
PLANTED, EFFECT = 6, 1.2
# A pick that correlates so well with a planted column stands for it.
CLOSE = 0.7


def read(folder, name):
    X = pd.read_csv(next(Path(folder).rglob(f"{name}.csv*"))).drop(columns="target")
    design = next((X.pop(column) for column in ("group", "cohort") if column in X), None)
    X = X.select_dtypes("number")
    return X.loc[:, X.nunique() > 1], design


def null_fits(folder, trials):
    """Yield each design's name with a model whose target means nothing."""
    rng, classifier = np.random.default_rng(0), ml.MisticClassifier
    tables = [read(folder, name)[0] for name in INDEPENDENT]
    visits, subject = read(folder, "labor_proteomics")
    studies, study = read(folder, "crc_metagenomes")
    subject, study = subject.factorize()[0], study.factorize()[0]
    for trial in range(trials):
        X = tables[trial % len(tables)]
        yield "classes", classifier().fit(X, rng.random(len(X)) < rng.uniform(0.15, 0.5))
        yield "regression", ml.MisticRegressor().fit(X, rng.gamma(3, size=len(X)))
        y = pd.DataFrame({"time": rng.exponential(size=len(X)), "event": rng.random(len(X)) < 0.6})
        yield "survival", ml.MisticSurvival().fit(X, y)
        y, weights = rng.random(len(X)) < 0.4, rng.lognormal(0, 0.7, len(X))
        yield "weights", classifier().fit(X, y, sample_weight=weights)
        y = (rng.random(subject.max() + 1) < 0.5)[subject] ^ (rng.random(len(subject)) < 0.03)
        yield "repeated subjects", classifier().fit(visits, y, subject)
        y = rng.random(len(study)) < np.where(study % 2, 0.8, 0.2)
        yield "confounded batches", classifier().fit(studies, y, batches=study)


def false_alarms(folder, trials):
    alarms = {}
    for design, model in null_fits(folder, trials):
        alarms.setdefault(design, []).append(model.significance()["beyond_chance"].any())
    return pd.DataFrame(alarms).mean()


def ours(X, _, y):
    table = ml.MisticClassifier().fit(X, y).significance()
    return X.columns.get_indexer(table.index[table["beyond_chance"]])


def peer(selector):
    from ipss import ipss

    return lambda _, Z, y: ipss(Z, y * 1, selector, target_fdr=0.1)["selected_features"]


def planted(folder, trials, selectors):
    rng, results = np.random.default_rng(1), []
    for name in INDEPENDENT * trials:
        X = read(folder, name)[0]
        X = X.loc[:, X.nunique() > len(X) / 4]
        Z = prepared(X, X)[0]
        real = rng.choice(Z.shape[1], PLANTED, replace=False)
        signal = Z[:, real].clip(-3, 3) @ rng.choice([-EFFECT, EFFECT], PLANTED)
        y = rng.random(len(Z)) < expit(signal)
        close = np.abs(Z.T @ Z[:, real]) / len(Z) >= CLOSE
        for who, select in selectors.items():
            start = time.perf_counter()
            picks = close[np.array(select(X, Z, y), int)]
            seconds = time.perf_counter() - start
            results.append((who, picks.any(axis=0).sum(), (~picks.any(axis=1)).sum(), seconds))
    columns = ["selector", f"found of {PLANTED}", "false picks", "seconds"]
    return pd.DataFrame(results, columns=columns).groupby("selector").mean()


def main():
    parser = argparse.ArgumentParser(prog="python -m benchmarks.significance", description=__doc__)
    parser.add_argument("folder")
    parser.add_argument("--null", type=int, default=120, help="tables for each design")
    parser.add_argument("--planted", type=int, default=3, help="targets for each table")
    parser.add_argument("--peer", action="store_true")
    given, selectors = parser.parse_args(), {"ours": ours}
    if given.peer:
        selectors |= {"ipss, lasso": peer("l1"), "ipss, trees": peer("gb")}
    with quietly():
        ml.MisticClassifier().fit(np.eye(20), np.arange(20) % 2).significance()  # Compiles.
        tables = (
            false_alarms(given.folder, given.null),
            planted(given.folder, given.planted, selectors),
        )
    print("Share of tables with a false alarm", *(each.round(3) for each in tables), sep="\n\n")


if __name__ == "__main__":
    main()
