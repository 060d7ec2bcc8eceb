"""Small seeded tables and models, fitted once for all explanation tests."""

from functools import cache

import numpy as np
import pandas as pd
from sklearn.datasets import load_breast_cancer, load_iris
from sklearn.preprocessing import scale
from sklearn.svm import SVC, SVR, OneClassSVM

import mistic_lab as ml


class Cauchy:
    """A plugin kernel with only values and a gradient."""

    def values(self, X, Y):
        return 1 / (1 + ((X[:, None] - Y) ** 2).sum(axis=2) / 4)

    def gradient(self, X, Y):
        return -(X[:, None] - Y) / 2 * self.values(X, Y)[..., None] ** 2


KERNELS = {
    "rbf": {"gamma": 0.3},
    "linear": {},
    "linear+rbf": {"gamma": 0.3, "weight": 0.2},
    "polynomial": {"gamma": 0.1, "degree": 4},
    "sigmoid": {"gamma": 0.2, "coef0": 0.1},
    "laplacian": {"gamma": 0.3},
    "cosine": {},
    "plugin": {},
}
TASKS = ("classification", "regression", "novelty")


def table_b(columns="abcd"):
    values = np.random.default_rng(0).normal(size=(80, len(columns)))
    X = pd.DataFrame(values, columns=list(columns))
    return X, (X.a + X.b > 0).astype(int)


def new_rows(count=6, width=4, seed=1):
    return np.random.default_rng(seed).normal(size=(count, width))


def tune(X, y, task="classification", kernel="rbf", parameters=None, members=2, **options):
    cv = ml.cvSet(X, y)
    svm, scorer, split, settings = {
        "classification": (SVC, ml.score_svc, cv.classification, {"C": 4}),
        "regression": (SVR, ml.score_svr, cv.k_fold, {"C": 4}),
        "novelty": (OneClassSVM, ml.score_ocsvm, cv.one_class, {"nu": 0.2}),
    }[task]
    split(members)
    plugin = Cauchy() if kernel == "plugin" else kernel
    model = ml.svmSet(svm(kernel="precomputed"), cv, scorer().score, plugin, **options)
    model.tune_models([ml.paramSet(settings, parameters or KERNELS[kernel])])
    return model


@cache
def member_set(kernel="rbf", task="classification", columns="abcd", **parameters):
    X, y = table_b(columns)
    if task == "regression":
        y = X.a * X.b + X.c
    if task == "novelty":
        X, y = X + (kernel not in ("rbf", "laplacian", "plugin")), np.ones(len(X))
    return tune(X, y, task, kernel, parameters, probability=task == "classification")


@cache
def separate_members():
    """Members that use different columns, and a unified model that uses fewer than all."""
    X, y = table_b("abcdefgh")
    model = tune(X, y, members=3, separate_feature_sets=True)
    model.greedy_backward_selection([ml.paramSet({"C": 4}, {"gamma": 0.3})])
    model.set_num_features(4, [ml.paramSet({"C": 4}, {"gamma": 0.3})])
    return model


@cache
def breast_cancer():
    X, y = load_breast_cancer(return_X_y=True)
    X = scale(X)
    return tune(X[114:], y[114:], parameters={"gamma": 1 / 30}, members=5), X[:114]


@cache
def classifier_b(kernel="rbf"):
    X, y = table_b()
    plugin = Cauchy() if kernel == "plugin" else kernel
    return ml.MisticClassifier(kernel=plugin, search="none").fit(X, y), X


@cache
def three_classes(kernel="rbf"):
    iris = load_iris(as_frame=True)
    y = iris.target_names[iris.target]
    return ml.MisticClassifier(kernel=kernel, search="none").fit(iris.data, y), iris.data[::6]


def patients():
    rng, count = np.random.default_rng(3), 160
    X = pd.DataFrame(
        {
            "age": rng.integers(30, 80, count),
            "bmi": rng.normal(27, 4, count).astype(np.float32),
            "pain": pd.Categorical(rng.choice(["none", "mild", "severe"], count)),
            "smoker": rng.random(count) < 0.4,
            "vessels": pd.array(rng.integers(0, 4, count), dtype="Int64"),
            "ward": rng.choice(["east", "west"], count),
        },
        index=[f"p{number}" for number in range(count)],
    )
    risk = (X.age - 55) / 12 + (X.bmi - 27) / 4 + 2 * (X.pain == "severe") + X.smoker
    risk = (risk + X.vessels / 2 + rng.normal(0, 0.5, count)).astype(float)
    X.loc[X.index[::7], "bmi"] = np.nan
    X.loc[X.index[1::9], ["vessels", "ward"]] = None
    return X, risk


@cache
def patient_classifier():
    X, risk = patients()
    return ml.MisticClassifier(search="none").fit(X, np.where(risk > 2, "sick", "healthy")), X


@cache
def patient_regressor():
    X, risk = patients()
    return ml.MisticRegressor(search="none").fit(X, 1000 * risk + 50_000), X


def slopes(function, rows, step=1e-6):
    """Central finite differences."""
    shifts = step * np.eye(rows.shape[1])
    return np.column_stack([(function(rows + d) - function(rows - d)) / (2 * step) for d in shifts])


def path_sums(function, rows, references, steps=2000):
    """Integrated gradients by the midpoint rule, from nothing but the function's values."""
    times = (np.arange(steps)[:, None] + 0.5) / steps
    pairs = zip(rows, np.broadcast_to(references, rows.shape), strict=True)
    return np.array([(x - r) * slopes(function, r + times * (x - r)).mean(0) for x, r in pairs])
