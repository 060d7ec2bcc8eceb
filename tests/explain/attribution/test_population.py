import pickle
from itertools import product
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import mistic_lab as ml
from mistic_lab.explain import explain
from mistic_lab.explain.attribution import shapley
from mistic_lab.explain.attribution.attributing import against, references_for
from tests.explain import models
from tests.explain.attribution.test_shapley import enumerated


class Inverse:
    """A plugin kernel that is a product over columns."""

    def factors(self, X, Y):
        return 1 / (1 + (X[:, None] - Y) ** 2)

    def values(self, X, Y):
        return self.factors(X, Y).prod(axis=2)

    def gradient(self, X, Y):
        return -2 * (X[:, None] - Y) * self.factors(X, Y) * self.values(X, Y)[..., None]


def population_table(predictor):
    """Every combination of the stored marginals' values, in real units, and its probability."""
    space, marginals = predictor.space, predictor.marginals
    values = space.decode(marginals.points)
    picks = np.array(list(product(*(np.flatnonzero(each) for each in marginals.shares.T))))
    table = pd.DataFrame({name: values[name].array[picks[:, j]] for j, name in enumerate(values)})
    return table, np.take_along_axis(marginals.shares, picks, axis=0).prod(axis=1)


@pytest.mark.parametrize("task", ["two classes", "three classes", "regression"])
@pytest.mark.parametrize("kernel", ["rbf", "laplacian", "linear", "linear+rbf", Inverse()])
def test_values_match_enumeration_over_the_stored_marginals(kernel, task):
    X, risk = (part[:50] for part in models.patients())
    X = X[["age", "bmi", "pain", "smoker"]].assign(age=np.exp(X.age / 8))
    y = {"two classes": risk > 2, "three classes": pd.qcut(risk, 3, labels=False)}.get(task, risk)
    estimator = ml.MisticRegressor if task == "regression" else ml.MisticClassifier
    grid = {"weight": [0.2]} if kernel == "linear+rbf" else None
    model = estimator(kernel=kernel, grid=grid, search="none", cv=2).fit(X, y)
    result, (everyone, chances) = model.explain(X[:2]), population_table(model.predictor_)
    assert (result.reference, result.method, result.note) == ("population", "shapley", "")

    def output(table, row):
        if task == "regression":
            return model.predict(table)
        decision = model.decision_function(table)
        return decision if decision.ndim == 1 else decision[:, result.toward[row]]

    for row in range(2):  # The first has a gap.

        def worth(masks, row=row):
            tables = (everyone.assign(**X.iloc[row][mask]) for mask in masks)
            return [chances @ output(table, row) for table in tables]

        assert_allclose(result.values[row], enumerated(worth, 4), atol=1e-9, rtol=0)
        assert result.base_values[row] == pytest.approx(chances @ output(everyone, row), abs=1e-9)


@pytest.mark.parametrize("gamma", [0.01, 0.3])
def test_a_wide_panel_takes_fewer_nodes_for_the_same_values(gamma, monkeypatch):
    X = np.random.default_rng(0).normal(size=(40, 150)) / 3
    grid = {"gamma": [gamma]}
    model = ml.MisticClassifier(grid=grid, search="none", scaling="standard").fit(X, X[:, 0] > 0)
    quick = model.explain(X).values
    monkeypatch.setattr(shapley, "_FIRST_NODES", 75)
    assert_allclose(quick, model.explain(X).values, atol=1e-10, rtol=0)


def test_marginals_keep_the_mean_and_the_shares_but_no_rows_value():
    model, X = models.patient_classifier()
    predictor = model.predictor_
    marginals, encoded = predictor.marginals, predictor.encode(X)
    means = (marginals.points * marginals.shares[:, predictor.space.owner]).sum(axis=0)
    assert_allclose(means, encoded.mean(axis=0), atol=1e-12)
    assert_allclose(marginals.shares.sum(axis=0), 1)
    stored = predictor.space.decode(marginals.points).bmi.to_numpy()
    assert np.nanmin(np.abs(stored[:, None] - X.bmi[X.bmi != X.bmi.median()].to_numpy())) > 1e-9


def test_a_novelty_detectors_population_is_its_inliers():
    X, _ = models.table_b()
    y = np.where(np.arange(80) < 10, -1, 1)
    X.loc[y < 0] += 9
    predictor = ml.MisticNoveltyDetector(search="none").fit(X, y).predictor_
    assert predictor.space.decode(predictor.marginals.points).max(axis=None) < 4


def test_the_median_stands_in_where_the_population_cannot_be_exact():
    folder = Path(__file__).parents[2] / "model" / "data"
    old = ml.load(folder / "version1.mistic"), pd.read_csv(folder / "version1.csv")
    for (model, X), output, reason in [
        (models.classifier_b("sigmoid"), "decision", "sigmoid kernel"),
        (models.classifier_b(), "probability", "a probability"),
        (old, "decision", "does not describe its training data"),
    ]:
        result = model.explain(X, output=output)
        assert_array_equal(result.values, model.explain(X, "median", output=output).values)
        assert (result.reference, result.method) == ("median", "integrated_gradients")
        assert reason in repr(result) and "against the training median" in repr(result)
        assert "population" not in references_for(result)
        with pytest.raises(ValueError, match=reason):
            model.explain(X, "population", "shapley", output)


def test_a_named_method_and_an_svmset_start_from_the_boundary():
    model, X = models.classifier_b()
    results = [model.explain(X, method=name) for name in ("shapley", "integrated_gradients")]
    for result in (*results, explain(models.member_set().predictor_, X)):
        assert result.reference == "boundary"
        assert np.abs(result.base_values).max() < 1e-8


def test_attributions_follow_the_positive_class_and_the_threshold():
    X, y = models.table_b()
    y = np.where(y, "disease", "healthy")
    model = ml.MisticClassifier(positive="disease", threshold=0.2, search="none").fit(X, y)
    result = model.explain(X)
    assert result.description == "decision value toward disease"
    assert_array_equal(result.outputs > 0, model.predict(X) == "disease")
    assert result.to_frame().a.corr(X.a) > 0.9
    assert_allclose(model.explain(X, "boundary", output="probability").base_values, 0.2)


def test_a_result_can_be_asked_again_but_its_pickle_holds_no_model():
    model, X = models.patient_classifier()
    result = model.explain(X[:20], toward="healthy")
    assert references_for(result) == ["population", "median", "boundary"]
    for reference in references_for(result):
        expected = model.explain(X[:20], reference, toward="healthy").to_frame()
        pd.testing.assert_frame_equal(against(result, reference).to_frame(), expected)
    assert b"Machine" not in pickle.dumps(result)
    assert references_for(pickle.loads(pickle.dumps(result))) == []
