"""Time a new process, up to its first fit: python -m benchmarks.start."""

import os
import subprocess
import sys
import tempfile

import numpy as np

STEPS = ("import pandas, scikit-learn, Numba", "import mistic_lab", "first fit", "second fit")
PROGRAM = """
from time import perf_counter
times = [perf_counter()]
import numba, pandas, sklearn.datasets, sklearn.feature_selection
X, y = sklearn.datasets.load_breast_cancer(return_X_y=True)
times.append(perf_counter())
import mistic_lab
times.append(perf_counter())
for _ in range(2):
    mistic_lab.MisticClassifier().fit(X, y)
    times.append(perf_counter())
print(*times)
"""


def seconds(cache):
    environment = {**os.environ, "NUMBA_CACHE_DIR": cache}
    printed = subprocess.check_output([sys.executable, "-c", PROGRAM], env=environment)
    return np.diff([float(word) for word in printed.split()])


def main():
    with tempfile.TemporaryDirectory() as cache:
        first, *later = (seconds(cache) for _ in range(6))
    print("| Step | After installing (s) | Later (s) |\n|---|--:|--:|")
    for step, cold, warm in zip(STEPS, first, np.median(later, axis=0), strict=True):
        print(f"| {step} | {cold:.2f} | {warm:.2f} |")


if __name__ == "__main__":
    main()
