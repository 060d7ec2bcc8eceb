"""Measure survival models: python -m benchmarks.survival [risks] [growth] [--tables FOLDER].

Each CSV file of the folder has features, a column "time" and a column "event". Those tables are
timed beside scikit-survival's Coxnet, with its penalty chosen by five-fold cross-validation.
"""

import argparse
import resource
import time
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from multiprocessing import get_context
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.stats import gmean
from sklearn.model_selection import StratifiedKFold
from sksurv.linear_model import CoxnetSurvivalAnalysis
from sksurv.metrics import concordance_index_censored
from sksurv.util import Surv

import mistic_lab as ml
from benchmarks.harness import quietly

HORIZON = 5


def cohort(rows, columns, seed):
    """Return a table, its Weibull times with a third censored, and each row's true risk."""
    rng = np.random.default_rng(seed)
    X = rng.standard_normal((rows, columns))
    hazard = np.exp(X[:, :3] @ [0.8, -0.5, 0.3] + 0.4 * np.sin(2 * X[:, 3]))
    times, ends = 7 * rng.exponential(1 / hazard) ** (1 / 1.5), rng.uniform(0, 22, rows)
    y = Surv.from_arrays(times < ends, np.minimum(times, ends))
    return X, y, 1 - np.exp(-hazard * (HORIZON / 7) ** 1.5)


def cross_validated_coxnet(X, y):
    """Fit one path on all rows and one on each fold, which is the least that the method needs."""
    make = partial(CoxnetSurvivalAnalysis, l1_ratio=0.9, alpha_min_ratio=0.02, max_iter=3000)
    whole = make(n_alphas=60).fit(X, y)
    scores = np.zeros(len(whole.alphas_))
    for train, test in StratifiedKFold(5, shuffle=True, random_state=0).split(X, y["event"]):
        path = make(alphas=whole.alphas_).fit(X[train], y[train]).coef_
        for step, outputs in enumerate((X[test] @ path).T):
            scores[step] += concordance_index_censored(y["event"][test], y["time"][test], outputs)[
                0
            ]
    return whole.coef_[:, scores.argmax()]


def processor_seconds(work, repeats=3):
    """Return the least processor time of all threads, which other programs hardly disturb."""
    times = []
    for _ in range(repeats):
        start = time.process_time()
        work()
        times.append(time.process_time() - start)
    return min(times)


def speed(folder):
    print("| Table | Size | Coxnet (s) | Ours (s) | Ratio |\n|---|--:|--:|--:|--:|")
    ratios = []
    for path in sorted(Path(folder).glob("*.csv*")):
        X = pd.read_csv(path)
        y = Surv.from_arrays(X.pop("event"), X.pop("time"))
        # The peer's preparation is not timed.
        numbers = pd.get_dummies(X, drop_first=True).astype(float)
        numbers = ((numbers - numbers.mean()) / numbers.std()).fillna(0).to_numpy()
        with quietly():
            ours = processor_seconds(partial(ml.MisticSurvival().fit, X, y))
            peer = processor_seconds(partial(cross_validated_coxnet, numbers, y), 1)
        ratios.append(peer / ours)
        name, size = path.name.split(".")[0], "{:,} × {:,}".format(*X.shape)
        print(f"| {name} | {size} | {peer:.2f} | {ours:.2f} | {ratios[-1]:.1f}× |", flush=True)
    print(f"\nGeometric mean: {gmean(ratios):.1f}×\n")


def risks():
    print("| Rows | Censored | Mean error of the risk | Bias | Slope on the truth |")
    print("|--:|--:|--:|--:|--:|")
    new, _, truth = cohort(5000, 20, 99)
    for rows in (150, 500, 2000):
        found = []
        for seed in range(8):
            X, y, _ = cohort(rows, 20, seed)
            with quietly():
                risk = ml.MisticSurvival(horizon=HORIZON).fit(X, y).predict_risk(new)
            errors, slope = risk - truth, np.polyfit(risk, truth, 1)[0]
            found.append([1 - y["event"].mean(), np.abs(errors).mean(), errors.mean(), slope])
        line = "| {:,} | {:.0%} | {:.3f} | {:+.3f} | {:.2f} |"
        print(line.format(rows, *np.mean(found, axis=0)), flush=True)


def tall_fit(rows):
    """Return a fit's processor seconds, the process's peak GiB (on Linux), and the risks' error."""
    ml.MisticSurvival().fit(*cohort(4100, 5, 2)[:2])
    X, y, _ = cohort(rows, 50, 0)
    model = ml.MisticSurvival(horizon=HORIZON)
    seconds = processor_seconds(partial(model.fit, X, y), 1)
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20
    new, _, truth = cohort(5000, 50, 1)
    with quietly():
        return seconds, peak, np.abs(model.predict_risk(new) - truth).mean()


def growth():
    print("| Table | Seconds | Peak GiB | Mean error of the risk |\n|--:|--:|--:|--:|")
    for rows in (10_000, 100_000):
        with ProcessPoolExecutor(1, get_context("spawn")) as fresh:
            seconds, peak, error = fresh.submit(tall_fit, rows).result()
        print(f"| {rows:,} × 50 | {seconds:.1f} | {peak:.2f} | {error:.3f} |", flush=True)


def main():
    jobs = {"risks": risks, "growth": growth}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", help=f"of {', '.join(jobs)}")
    parser.add_argument("--tables", help="a folder of survival tables to time")
    given = parser.parse_args()
    if given.tables:
        speed(given.tables)
    for name in given.names or ([] if given.tables else jobs):
        jobs[name]()
        print()


if __name__ == "__main__":
    main()
