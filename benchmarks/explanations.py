"""Explanations, beside mistic-svm and shap."""

from functools import partial

import numpy as np
from sklearn.svm import SVC

import mistic_lab
from benchmarks import tables
from benchmarks.harness import Case


def tuned(tool, X, y):
    """Fit five rbf members with one fixed candidate, so that both tools explain the same model."""
    cv = tool.cvSet(X, y)
    cv.classification(num_sets=5)
    model = tool.svmSet(SVC(kernel="precomputed"), cv, tool.score_svc().score)
    model.tune_models([tool.paramSet({"C": 4.0}, {"gamma": 2.0**-6})])
    return model


def same_call(method, **arguments):
    import mistic

    X, rows, y, _ = tables.breast_cancer()
    models = (tuned(tool, X, y) for tool in (mistic_lab, mistic))
    return tuple(partial(getattr(model, method), rows, **arguments) for model in models)


def shapley():
    import shap

    X, rows, y, _ = tables.breast_cancer()
    X, rows = X[:, :12], rows[:, :12]
    model, background = tuned(mistic_lab, X, y), X[:20]
    # The peer samples our own fast decision function, so only the explainers differ.
    peer = shap.KernelExplainer(partial(model.decision_function, prediction_mode="set"), background)
    return partial(model.explain_shapley, rows, background), partial(peer, rows, silent=True)


def population():
    import shap

    X, rows, y, _ = tables.breast_cancer()
    X, rows = X[:, :10], rows[:40, :10]
    model = mistic_lab.MisticClassifier(search="none", random_state=0).fit(X, y)
    peer = shap.KernelExplainer(model.decision_function, X[:100])
    return partial(model.explain, rows), partial(peer, rows, silent=True)


def cases():
    gradients = partial(same_call, "explain_integrated_gradients")
    size = "114 rows × 5 members"
    from_zero = partial(gradients, reference_point=np.zeros(30))
    yield Case(f"Integrated gradients from zero, {size}", "mistic-svm", from_zero)
    yield Case(f"Integrated gradients from the boundary, {size}", "mistic-svm", gradients)
    boundary = partial(same_call, "explain_counterfactuals")
    yield Case(f"Counterfactuals, {size}", "mistic-svm", boundary)
    name = f"Shapley values, {size}, 12 features, 20 background rows"
    yield Case(name, "shap.KernelExplainer", shapley)
    name = "Shapley values against the population, 40 rows, 10 features"
    yield Case(name, "shap.KernelExplainer, 100 background rows", population)
