"""Measure tall tables: python -m benchmarks.tall [boosting] [growth] [exact]."""

import argparse
import resource
import time
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context

import numpy as np
from scipy.special import expit
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.metrics import roc_auc_score

import mistic_lab as ml
from mistic_lab.estimators import defaults
from mistic_lab.runs import Run


def cohort(rows, columns, seed):
    """Eleven columns matter: some strongly, some weakly, one in a curve and two as a product."""
    rng = np.random.default_rng(seed)
    X = rng.standard_normal((rows, columns))
    log_odds = X[:, 0] + X[:, 1] * X[:, 2] + 0.6 * np.sin(2 * X[:, 3])
    log_odds += X[:, 4:11] @ [0.7, 0.4, 0.3, 0.25, 0.2, 0.15, 0.1]
    return X, rng.random(rows) < expit(log_odds)


def fit(kind, rows, columns):
    """Return a fit's seconds, the process's peak GiB (on Linux), the blind AUC and a longest wait.

    That wait is the longest time in which the fit did not look for a request to stop.
    """
    make = HistGradientBoostingClassifier if kind == "boosting" else ml.MisticClassifier
    make(random_state=0).fit(*cohort(4100, 11, 2))
    if kind == "exact":
        defaults.EXACT_ROWS = rows
    (X, y), looks, check = cohort(rows, columns, 0), [], Run.check
    Run.check = lambda run: looks.append(time.perf_counter()) or check(run)
    # The exact solver gets the right columns, because its search would take many minutes.
    given = {"search": "none", "exclude": range(11, columns)} if kind == "exact" else {}
    start = time.perf_counter()
    model = make(random_state=0, **given).fit(X, y)
    end, peak = time.perf_counter(), resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20
    new, truth = cohort(100_000, columns, 1)
    area = roc_auc_score(truth, model.decision_function(new))
    return end - start, peak, area, np.diff(sorted([start, *looks, end])).max()


JOBS = {
    "boosting": [("boosting", 1_000_000, 100), ("default", 1_000_000, 100)],
    "growth": [("default", 100_000, 100), ("default", 1_000_000, 100)],
    "exact": [("exact", 20_000, 30), ("default", 20_000, 30)],
}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", help=f"of {', '.join(JOBS)}; by default all")
    names = parser.parse_args().names or JOBS
    print("| Model | Table | Seconds | Peak GiB | Blind AUC | Longest wait for Stop (s) |")
    print("|---|--:|--:|--:|--:|--:|")
    for job in dict.fromkeys(job for name in names for job in JOBS[name]):
        with ProcessPoolExecutor(1, get_context("spawn")) as fresh:
            seconds, peak, area, wait = fresh.submit(fit, *job).result()
        cells = job[0], "{:,} × {:,}".format(*job[1:]), f"{seconds:.1f}", f"{peak:.2f}"
        waited = f"{wait:.2f}" if job[0] == "default" else ""
        print("|", " | ".join([*cells, f"{area:.4f}", waited]), "|", flush=True)


if __name__ == "__main__":
    main()
