"""Check projections and study sizes against the truth: python -m benchmarks.planning [TRIALS].

Each trial draws a study, and projects its learning curve to twice the rows. The truth is the mean
score, on 3,000 more rows, of two models that were each fitted on a fresh study of that size. Then a
model is validated, and validated again on a cohort of the size that `rows_needed` advises.
"""

import argparse
from typing import NamedTuple

import numpy as np
import pandas as pd
from sklearn.metrics import roc_auc_score

import mistic_lab as ml
from benchmarks.harness import quietly

POPULATION, REFITS, WIDTH = 3000, 2, 0.1


class Design(NamedTuple):
    """Each of the first columns has one of the ``effects``, and the others are noise."""

    rows: int
    columns: int
    effects: tuple[float, ...]
    quantity: bool = False


DESIGNS = {
    "three strong markers": Design(100, 30, (1.1, 0.8, 0.6)),
    "ten weak markers": Design(120, 60, (0.45,) * 10),
    "few rows, many columns": Design(60, 200, (1.2, 1.0, 0.8, 0.6)),
    "near the ceiling": Design(100, 20, (1.8, 1.5, 1.2, 1.0)),
    "pure noise": Design(80, 40, ()),
    "a quantity": Design(80, 40, (0.8, 0.6, 0.4, 0.3, 0.2), quantity=True),
}


def draw(rng, design, rows):
    X = rng.normal(size=(rows, design.columns))
    effects = np.pad(design.effects, (0, design.columns - len(design.effects)))
    if design.quantity:
        return X, X @ effects + rng.normal(size=rows)
    y = rng.random(rows) < 0.4
    return X + y[:, None] * effects, y


def estimator(design):
    return (ml.MisticRegressor if design.quantity else ml.MisticClassifier)(n_jobs=1)


def true_score(rng, design, rows):
    X, y = draw(rng, design, POPULATION)
    models = [estimator(design).fit(*draw(rng, design, rows)) for _ in range(REFITS)]
    if design.quantity:
        return np.mean([model.score(X, y) for model in models])
    return np.mean([roc_auc_score(y, model.decision_function(X)) for model in models])


def trial(design, seed):
    rng = np.random.default_rng(seed)
    X, y = draw(rng, design, design.rows)
    table = ml.learning_curve(estimator(design), X, y).table
    now, then = table.loc[design.rows], table.loc[2 * design.rows]
    truth = true_score(rng, design, 2 * design.rows)
    model = estimator(design).fit(X, y)
    pilot = ml.validate(model, *draw(rng, design, 2 * design.rows))
    study = ml.validate(model, *draw(rng, design, pilot.rows_needed(WIDTH)))
    _, low, high = study.metrics.loc[study.metric]
    return {
        "covered": then.low <= truth <= then.high,
        "wider": (then.high - then.low) / (now.high - now.low),
        "error": then.estimate - truth,
        "width": (high - low) / WIDTH,
    }


def main():
    parser = argparse.ArgumentParser(prog="python -m benchmarks.planning", description=__doc__)
    parser.add_argument("trials", nargs="?", type=int, default=20)
    trials = parser.parse_args().trials
    print(
        "| Study | Projection holds the truth | Its mean error | Its width over the nested one, "
        "mean (most) | Width reached over width asked, median | Within 15% |"
    )
    print("|---|--:|--:|--:|--:|--:|")
    found = {}
    for name, design in DESIGNS.items():
        with quietly():
            found[name] = pd.DataFrame([trial(design, seed) for seed in range(trials)])
        show(f"{name}, {design.rows} × {design.columns}", found[name])
    show("all", pd.concat(found))


def show(name, own):
    cells = [
        f"{own.covered.mean():.0%}",
        f"{own.error.mean():+.3f}",
        f"{own.wider.mean():.2f} ({own.wider.max():.2f})",
        f"{own.width.median():.2f}",
        f"{own.width.between(0.85, 1.15).mean():.0%}",
    ]
    print("|", " | ".join([name, *cells]), "|", flush=True)


if __name__ == "__main__":
    main()
