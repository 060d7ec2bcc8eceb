"""Print speed ratios as a Markdown table: python -m benchmarks [WORD ...]."""

import argparse
import importlib
import os
import subprocess
import sys
import tempfile

from benchmarks.harness import compare

AREAS = ("selection", "explanations", "peers")

FIRST_CALL = """
import time
from sklearn.datasets import load_breast_cancer
import mistic_lab as ml
X, y = load_breast_cancer(return_X_y=True)
start = time.perf_counter()
ml.MisticClassifier().fit(X, y).explain(X[:5])
print(time.perf_counter() - start)
"""


def compile_seconds():
    """Time a first fit and explanation with an empty Numba cache, less the same with it filled."""
    with tempfile.TemporaryDirectory() as cache:
        environment = {**os.environ, "NUMBA_CACHE_DIR": cache}
        command = [sys.executable, "-c", FIRST_CALL]
        cold, warm = (float(subprocess.check_output(command, env=environment)) for _ in range(2))
    return cold - warm


def main():
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    parser.add_argument("words", nargs="*", help="run only cases whose area or name has one")
    words = parser.parse_args().words

    def wanted(text):
        return not words or any(word in text for word in words)

    print("| Work | Peer | Peer (s) | Ours (s) | Ratio |\n|---|---|--:|--:|--:|")
    for area in AREAS:
        for case in importlib.import_module(f"benchmarks.{area}").cases():
            if wanted(f"{area} {case.name}"):
                ours, peer = compare(case)
                cells = case.name, case.peer, f"{peer:.3g}", f"{ours:.3g}", f"{peer / ours:,.0f}×"
                print("|", " | ".join(cells), "|", flush=True)
    if wanted("compile"):
        print(f"\nCompilation, once per install: {compile_seconds():.1f} s")


if __name__ == "__main__":
    main()
