"""Time each step of a study, for each task, on tables of several sizes.

python -m benchmarks.features [--only WORD ...] [--size ROWSxCOLUMNS ...]
"""

import argparse
import tempfile
import time
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.base import clone, is_regressor

import mistic_lab as ml
from benchmarks.harness import quietly
from mistic_lab import widgets

SIZES = ("150x1500", "700x30", "3500x40", "30000x40")
FACTORS = 8


def cohort(rows, columns, seed):
    """Return skewed, correlated columns with a few gaps, and a target for each task."""
    rng = np.random.default_rng(seed)
    loadings = np.random.default_rng(0).normal(0, 0.3, (FACTORS, columns))
    Z = rng.normal(size=(rows, FACTORS)) @ loadings + rng.normal(size=(rows, columns))
    signal = Z[:, :5] @ [0.9, -0.7, 0.5, 0.4, 0.3] + 0.3 * np.sin(2 * Z[:, 5])
    noisy = signal + rng.normal(size=rows)
    times, ends = 7 * rng.exponential(np.exp(-signal)) ** 0.7, rng.uniform(0, 22, rows)
    Z[:, ::2] = np.exp(Z[:, ::2] / 2)
    Z[:, ::7][rng.random(Z[:, ::7].shape) < 0.02] = np.nan
    targets = {
        "two classes": (noisy > 0.3).astype(int),
        "five classes": np.digitize(noisy, [-1.6, -0.5, 0.5, 1.6]),
        "regression": noisy,
        "survival": pd.DataFrame({"time": np.minimum(times, ends), "event": times < ends}),
    }
    return pd.DataFrame(Z).add_prefix("marker_"), targets


MODELS = {
    "two classes": ml.MisticClassifier(),
    "five classes": ml.MisticClassifier(),
    "regression": ml.MisticRegressor(),
    "survival": ml.MisticSurvival(horizon=5),
}


def steps(unfitted, X, y, new, new_y, folder):
    """Return each step as a function. A step may use what an earlier one made."""
    rng, made = np.random.default_rng(0), {"model": clone(unfitted).fit(X, y)}
    model, rows = made["model"], len(X)
    aim = 0.0 if is_regressor(model) else None  # A quantity has no boundary to cross.

    def fit(**design):
        return clone(unfitted).fit(X, y, **design)

    def traced():
        other = clone(unfitted)
        trace = widgets.SelectionTrace(other)
        other.fit(X, y)
        trace.close()

    def kept(name, work):
        return lambda: made.__setitem__(name, work())

    def validation():
        return made.get("validation") or ml.validate(model, new, new_y)

    def compact():
        return made.get("compact") or model.compact()

    def export(suffix):
        return lambda: compact().export(folder / f"panel{suffix}")

    return {
        "fit": fit,
        "fit, live trace": traced,
        "fit, groups": partial(fit, groups=np.arange(rows) // 2),
        "fit, weights": partial(fit, sample_weight=rng.uniform(0.5, 2, rows)),
        "fit, batches": partial(fit, batches=rng.integers(4, size=rows)),
        "feature table, significance": lambda: (model.feature_table_, model.significance()),
        "predict": partial(model.predict, new),
        "check": partial(model.check, new),
        "explain": partial(model.explain, new),
        "counterfactuals, 100 rows": partial(model.counterfactuals, new[:100], target=aim),
        "substitutes": model.substitutes,
        "screen": partial(ml.screen, X, y),
        "chance scores": model.chance_scores,
        "assess": partial(ml.assess, model, X, y),
        "learning curve": partial(ml.learning_curve, model, X, y),
        "validate": kept("validation", partial(ml.validate, model, new, new_y)),
        "rows needed": lambda: validation().rows_needed(width=0.1),
        "adapt": partial(model.adapt, new),
        "adapt, labels": partial(model.adapt, new, new_y),
        "adapt, pairs": partial(model.adapt, new * 2, paired=new),
        "save, load": lambda: (model.save(folder / "saved"), ml.load(folder / "saved")),
        "compact": kept("compact", model.compact),
        "export, page": export(".html"),
        "export, workbook": export(".xlsx"),
        "export, R": export(".R"),
        "report": lambda: ml.report(model, new, new_y, folder / "report.html", validation()),
        "Lab": lambda: widgets.Lab(model, new, new_y).close(),
        "heatmap": lambda: widgets.AttributionHeatmap(model, new).close(),
        "explorer": lambda: widgets.CounterfactualExplorer(model, new).close(),
        "shift view": lambda: widgets.ShiftView(model, new).close(),
        "performance view": lambda: widgets.PerformanceView(validation()).close(),
    }


def seconds(task, size, words):
    """Return the seconds of each step whose name has one of the ``words``."""
    shape = [int(part) for part in size.split("x")]
    (X, targets), (new, new_targets) = cohort(*shape, seed=1), cohort(*shape, seed=2)
    times = {}
    with tempfile.TemporaryDirectory() as folder, quietly():
        work = steps(MODELS[task], X, targets[task], new, new_targets[task], Path(folder))
        for name, step in work.items():
            if not words or any(word in name for word in words):
                start = time.perf_counter()
                step()
                times[name] = time.perf_counter() - start
    return times


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", nargs="+", default=[], help="words of the steps' names")
    parser.add_argument("--size", nargs="+", default=SIZES)
    parser.add_argument("--task", nargs="+", default=list(MODELS), choices=list(MODELS))
    given = parser.parse_args()
    for task in given.task:
        seconds(task, "120x12", given.only)  # Compiles, and imports what is imported late.
        table = pd.DataFrame({size: seconds(task, size, given.only) for size in given.size})
        print(f"\n| {task} (s) |", " | ".join(table.columns), "|")
        print("|---|" + "--:|" * len(table.columns))
        for name, row in table.iterrows():
            print(f"| {name} |", " | ".join(f"{value:.2f}" for value in row), "|", flush=True)


if __name__ == "__main__":
    main()
