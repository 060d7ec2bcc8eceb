"""Print time and peak memory at a size and at ten times it: python -m benchmarks.growth [WORD]."""

import resource
import sys
import time
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context

import numpy as np

import mistic_lab


def table(rows, columns):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(rows, columns))
    return X, X[:, 0] + X[:, 1] * X[:, 2] + X[:, 3] + rng.normal(0, 0.5, rows) > 0


def fit(rows, columns):
    X, y = table(rows, columns)
    return lambda: mistic_lab.MisticClassifier().fit(X, y)


def predict(rows, columns):
    model, (X, _) = fit(500, columns)(), table(rows, columns)
    return lambda: model.predict(X)


def explain_from_the_median(rows, columns):
    model, (X, _) = fit(500, columns)(), table(rows, columns)
    return lambda: model.explain(X, reference="median")


def explain_from_the_boundary(rows, columns):
    model, (X, _) = fit(500, columns)(), table(rows, columns)
    return lambda: model.explain(X, reference="boundary")


def explain_from_the_population(rows, columns):
    model, (X, _) = fit(500, columns)(), table(rows, columns)
    return lambda: model.explain(X)


JOBS = (
    (fit, (100, 2_000), (100, 20_000)),
    (fit, (400, 30), (4_000, 30)),
    (fit, (20_000, 30), (200_000, 30)),
    (predict, (100_000, 10), (1_000_000, 10)),
    (explain_from_the_population, (10_000, 10), (100_000, 10)),
    (explain_from_the_median, (100_000, 10), (1_000_000, 10)),
    (explain_from_the_boundary, (10_000, 10), (100_000, 10)),
)


def measure(prepare, shape):
    """Return the seconds of one job, and the whole process's peak memory in MiB (on Linux)."""
    fit(50, 5)().explain(table(5, 5)[0])
    work, start = prepare(*shape), time.perf_counter()
    work()
    return time.perf_counter() - start, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024


def main():
    print("| Work | Size | Time, memory | Size | Time, memory |\n|---|--:|--:|--:|--:|")
    for prepare, *shapes in JOBS:
        cells = [prepare.__name__.replace("_", " ")]
        if all(word in f"{cells[0]} {shapes}" for word in sys.argv[1:]):
            for shape in shapes:
                with ProcessPoolExecutor(1, get_context("spawn")) as fresh:
                    seconds, memory = fresh.submit(measure, prepare, shape).result()
                cells += ["{:,} × {:,}".format(*shape), f"{seconds:.3g} s, {memory:,.0f} MiB"]
            print("|", " | ".join(cells), "|", flush=True)


if __name__ == "__main__":
    main()
