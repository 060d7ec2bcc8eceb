"""Write one saved model of each kind, with its answers, for the tests of old files.

Run it once for each format, with the release that wrote the format first on the path:

    PYTHONPATH=<checkout of that release> python scripts/saved_fixtures.py tests/model/data/format2

The files are never written again. A change that breaks them needs a migration.
"""

import json
import sys
from pathlib import Path

import numpy as np
import pandas as pd

import mistic_lab as ml

SMALL = {"cv": 3, "max_features": 4, "keep": ["pain", "marker"]}
METHODS = ("predict", "predict_proba", "decision_function", "predict_risk", "predict_high_risk")


def patients(count, seed):
    """Return a table with skew, categories and gaps, and the severity that it foretells."""
    rng = np.random.default_rng(seed)
    X = pd.DataFrame(
        {
            "age": rng.integers(30, 80, count),
            "pain": rng.choice(["none", "mild", "severe"], count),
            "marker": rng.lognormal(0, 1.2, count).round(3),
            "smoker": rng.random(count) < 0.4,
            "noise": rng.normal(size=count).round(2),
        }
    )
    severity = (X.age - 55) / 10 + 2 * (X.pain == "severe") + np.log(X.marker) + X.smoker
    X.loc[::11, "marker"] = np.nan
    X.loc[5::17, "pain"] = None
    return X, severity + rng.normal(0, 0.7, count)


def models():
    """Yield a name and a fitted model for each kind that the running release can make."""
    X, severity = patients(60, seed=0)
    sick = np.where(severity > 1, "disease", "healthy")
    stage = pd.qcut(severity, 3, labels=False) + 1
    yield "binary", (binary := ml.MisticClassifier(**SMALL).fit(X, sick))
    yield "three_classes", (staged := ml.MisticClassifier(**SMALL).fit(X, stage))
    yield "regression", (regressor := ml.MisticRegressor(**SMALL).fit(X, severity))
    yield "novelty", (detector := ml.MisticNoveltyDetector(cv=3).fit(X))
    yield "linear", ml.MisticClassifier(kernel="linear", **SMALL).fit(X, severity > 1)
    yield "polynomial", ml.MisticRegressor(kernel="polynomial", **SMALL).fit(X, severity)
    if not hasattr(binary, "compact"):  # Thresholds and compact models came with format 2.
        return
    aims = {"positive": "disease", "threshold": {"sensitivity": 0.9}}
    yield "threshold", (screening := ml.MisticClassifier(**aims, **SMALL).fit(X, sick))
    yield "compact_threshold", screening.compact()
    yield "compact_three_classes", staged.compact()
    yield "compact_regression", regressor.compact()
    yield "compact_novelty", detector.compact()
    if not hasattr(binary, "adapt"):  # These came with format 3.
        return
    yield "gaps_low", ml.MisticClassifier(gaps={"marker": "low"}, **SMALL).fit(X, sick)
    yield "adapted", screening.adapt(X.assign(marker=2 * X.marker + 0.1), sick, paired=X)
    years = np.random.default_rng(0).exponential(np.exp(-severity / 2))
    outcome = pd.DataFrame({"years": years.clip(max=2), "died": years < 2})
    yield "survival", (prognosis := ml.MisticSurvival(**SMALL).fit(X, outcome))
    yield "compact_survival", prognosis.compact()


def main(folder):
    folder.mkdir(parents=True)
    patients(12, seed=1)[0].to_csv(folder / "rows.csv", index=False)
    rows, answers = pd.read_csv(folder / "rows.csv"), {}
    for name, model in models():
        model.save(folder / f"{name}.mistic")
        methods = [method for method in METHODS if hasattr(model, method)]
        answers[name] = {
            "panel": model.selected_features_,
            "events": len(model.history_),
            "outputs": {method: getattr(model, method)(rows).tolist() for method in methods},
        }
    (folder / "answers.json").write_text(json.dumps(answers) + "\n")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
