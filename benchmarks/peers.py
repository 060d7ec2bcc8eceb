"""Selection and tuning beside scikit-learn and scikit-learn-intelex, on every core."""

from functools import partial

from sklearn.feature_selection import SequentialFeatureSelector
from sklearn.model_selection import GridSearchCV
from sklearn.svm import SVC

import mistic_lab
from benchmarks import tables
from benchmarks.harness import Case
from benchmarks.selection import GAMMAS, PENALTIES, build, cancer


def selection():
    X, y = cancer()
    peer = SequentialFeatureSelector(SVC(), n_features_to_select=1, direction="backward", n_jobs=-1)
    return partial(mistic_lab.MisticClassifier(random_state=0).fit, X, y), partial(peer.fit, X, y)


def tuning(library, n_jobs, table, models, gammas):
    if library == "intelex":
        from sklearnex.svm import SVC as machine
    else:
        machine = SVC
    X, y = table()
    model, grid = build(mistic_lab, X, y, models=models, gammas=gammas)
    values = {"C": [each["C"] for each in models], "gamma": gammas}
    peer = GridSearchCV(machine(), values, scoring="roc_auc", cv=model.cv.splits(), n_jobs=n_jobs)
    return partial(model.tune_models, grid), partial(peer.fit, X, y)


def cases():
    yield Case("default fit, breast cancer", "SequentialFeatureSelector", selection)
    work = {
        "455 × 30, 70 candidates": (cancer, PENALTIES, GAMMAS),
        "3,000 × 24, 9 candidates": (
            partial(tables.synthetic, 3000, 24),
            PENALTIES[2::2],
            GAMMAS[3:8:2],
        ),
    }
    # Intel's SVC has threads of its own, so it is tried with and without worker processes.
    peers = {
        "GridSearchCV": ("sklearn", -1),
        "intelex, processes": ("intelex", -1),
        "intelex, threads": ("intelex", 1),
    }
    for name, arguments in work.items():
        for peer, setting in peers.items():
            yield Case(f"tuning, {name}", peer, partial(tuning, *setting, *arguments))
