"""Small seeded svmSets for the tests."""

import numpy as np
from sklearn.svm import SVC, SVR, OneClassSVM

import mistic_lab as ml


def table(task="svc", rows=80, columns=8, seed=0):
    """Only the first two columns matter."""
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(rows, columns))
    signal = X[:, 0] + X[:, 1]
    if task == "svr":
        return X, signal + rng.normal(0, 0.2, rows)
    if task == "ocsvm":
        X[::5, :2] += 4
        return X, np.where(np.arange(rows) % 5, 1, -1)
    return X, (signal + rng.normal(0, 0.4, rows) > 0).astype(int)


def grid(task="svc", tool=ml):
    models = [{"nu": 0.1}, {"nu": 0.3}] if task == "ocsvm" else [{"C": 0.5}, {"C": 4.0}]
    return [tool.paramSet(model, {"gamma": gamma}) for model in models for gamma in (0.03, 0.2)]


def build(task="svc", data=None, tool=ml, scorer=None, holdout=0.0, **options):
    cv = tool.cvSet(*(data or table(task)), ensemble_validation_size=holdout)
    machine, split, default = {
        "svc": (SVC, cv.classification, tool.score_svc),
        "svr": (SVR, cv.k_fold, tool.score_svr),
        "ocsvm": (OneClassSVM, cv.one_class, tool.score_ocsvm),
    }[task]
    split(3)
    prototype = machine(kernel="precomputed", tol=1e-9)
    return tool.svmSet(prototype, cv, scorer or default().score, **options)


def tuned(task="svc", **options):
    model = build(task, **options)
    model.tune_models(grid(task))
    return model


def searched(task="svc", **options):
    model = build(task, **options)
    model.greedy_backward_selection(grid(task))
    return model


def events(model, kind):
    return [event for event in model.history_ if isinstance(event, kind)]


def sizes(model):
    return [row["num_features"] for row in model.feature_performance_.values()]
