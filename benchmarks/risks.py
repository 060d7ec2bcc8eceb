"""Compare probabilities with known risks: python -m benchmarks.risks [--noise COLUMNS].

A cell is the mean absolute error of a default model's probabilities on new rows, less that of
the true logistic model fitted on the same training rows.
"""

import argparse

import numpy as np
from scipy.special import expit, logit
from sklearn.linear_model import LogisticRegression

import mistic_lab as ml
from benchmarks.harness import quietly

# Training rows, and how many tables of that size are drawn.
DRAWS = {300: 10, 1000: 5, 4000: 2, 10_000: 2}
NEW_ROWS = 2000


# Each design returns the table, the true model's terms, and the true log-odds.
def four_stages(rng, rows):
    stage = rng.integers(4, size=rows)
    return 1 + stage[:, None], np.eye(4)[stage, 1:], logit([0.05, 0.2, 0.6, 0.9])[stage]


def two_answers(rng, rows):
    X = rng.integers(2, size=(rows, 2))
    return X, X, X @ [2.0, 1.0] - 1.5


def four_markers(rng, rows):
    X = rng.normal(size=(rows, 4))
    return X, X, X @ [1.0, -0.8, 0.6, 0.4]


def two_strong_markers(rng, rows):
    X = rng.normal(size=(rows, 2))
    return X, X, X @ [2.0, 1.5] - 1


def mutation_and_marker(rng, rows):
    X = np.column_stack([rng.random(rows) < 0.4, rng.normal(size=rows)])
    return X, X, X @ [4.0, 0.8] - 2


def rare_disease(rng, rows):
    X = np.column_stack([rng.normal(size=(rows, 2)), rng.random(rows) < 0.3])
    return X, X, X @ [1.0, 0.7, 1.2] - 3


DESIGNS = (
    four_stages,
    two_answers,
    four_markers,
    two_strong_markers,
    mutation_and_marker,
    rare_disease,
)


def errors(design, rows, seed, noise=0):
    """Return our mean absolute error and the true model's. Only we get the ``noise`` columns."""
    rng = np.random.default_rng(seed)
    X, terms, log_odds = design(rng, rows + NEW_ROWS)
    X, risk = np.hstack([X, rng.normal(size=(len(X), noise))]), expit(log_odds)
    y = rng.random(rows) < risk[:rows]
    models = (ml.MisticClassifier(random_state=0), X), (LogisticRegression(C=1e4), terms)
    with quietly():
        chances = [m.fit(own[:rows], y).predict_proba(own[rows:])[:, 1] for m, own in models]
    return np.abs(chances - risk[rows:]).mean(axis=1)


def main():
    parser = argparse.ArgumentParser(prog="python -m benchmarks.risks", description=__doc__)
    parser.add_argument("--noise", type=int, default=0, help="useless columns to add")
    noise = parser.parse_args().noise
    print("| Design |", *(f"{rows:,} rows |" for rows in DRAWS), "\n|---|" + "--:|" * len(DRAWS))
    for design in DESIGNS:
        cells = []
        for rows, count in DRAWS.items():
            ours, true = np.mean([errors(design, rows, seed, noise) for seed in range(count)], 0)
            cells.append(f"{ours - true:+.3f} |")
        print(f"| {design.__name__.replace('_', ' ')} |", *cells, flush=True)


if __name__ == "__main__":
    main()
