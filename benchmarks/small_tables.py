"""Ask whether a small, wide table's probabilities are too bold: python -m benchmarks.small_tables.

Each design draws 80 rows of 150 columns, and its models are judged by the true risks of new rows.
"""

import numpy as np
from scipy.special import expit
from sklearn.linear_model import LogisticRegression

import mistic_lab as ml
from benchmarks.harness import quietly

ROWS, COLUMNS, NEW_ROWS, TABLES = 80, 150, 2000, 100
# The true log-odds for one standard deviation of each marker.
DESIGNS = {"3 strong": [1.8, 1.4, 1.0], "3 weak": [0.7] * 3, "15 modest": [0.6] * 15}
CONFIDENT = 0.9


def predicted(effects, seed):
    """Return a default model's log-odds for new rows, and their true risks."""
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(ROWS + NEW_ROWS, COLUMNS))
    risk = expit(X[:, : len(effects)] @ effects)
    with quietly():
        model = ml.MisticClassifier(random_state=0).fit(X[:ROWS], rng.random(ROWS) < risk[:ROWS])
        well, ill = model.predict_proba(X[ROWS:]).T
    return np.log(ill / well), risk[ROWS:]


def slope(log_odds, risk):
    """Each row counts as a case by its true risk, and as a control by the rest."""
    X, y = np.tile(log_odds, 2)[:, None], np.repeat([1, 0], len(risk))
    return LogisticRegression(C=1e4).fit(X, y, np.append(risk, 1 - risk)).coef_.item()


def main():
    print("| Markers | Median slope | Quartiles | Calls over 90% | Stated | True |")
    print("|---|" + "--:|" * 5)
    for name, effects in DESIGNS.items():
        tables = [predicted(effects, seed) for seed in range(TABLES)]
        low, middle, high = np.percentile([slope(*table) for table in tables], [25, 50, 75])
        log_odds, risk = np.hstack(tables)
        stated, true = expit(np.abs(log_odds)), np.where(log_odds > 0, risk, 1 - risk)
        sure = stated > CONFIDENT
        print(
            f"| {name} | {middle:.2f} | {low:.2f} to {high:.2f} | {sure.mean():.0%} "
            f"| {stated[sure].mean():.0%} | {true[sure].mean():.0%} |"
        )


if __name__ == "__main__":
    main()
