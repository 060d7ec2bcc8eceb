import json
import pickle
import re
import zipfile
from io import BytesIO

import numpy as np
import pandas as pd
import pytest
from scipy.optimize import linprog
from scipy.special import logit, softmax

import mistic_lab as ml

pytestmark = pytest.mark.filterwarnings("ignore:Do not trust")


def cohort(rows=120, seed=0):
    rng = np.random.default_rng(seed)
    z = rng.normal(size=(rows, 3))
    X = pd.DataFrame({"crp": np.exp(1.5 * z[:, 0]), "height": 170 + 9 * z[:, 1]})
    X["ward"] = np.where(z[:, 2] > 0, "east", "west")
    X.index = [f"patient {k}" for k in range(rows)]
    return X, z[:, 0] + z[:, 1] ** 2 - 1 + (z[:, 2] > 0) + rng.normal(0, 0.7, rows)


NEW = cohort(seed=1)[0]


@pytest.fixture(scope="module")
def pair():
    X, signal = cohort()
    X.iloc[0, :2] = 7654.321, 231.789
    model = ml.MisticClassifier(search="none", threshold={"sensitivity": 0.9}).fit(X, signal > 0)
    return X, model, model.compact()


def numbers_in(path):
    with zipfile.ZipFile(path) as archive:
        text = archive.read("manifest.json").decode()
        arrays = [np.load(BytesIO(archive.read(n))) for n in archive.namelist() if "npy" in n]
    found = []
    json.loads(text, parse_float=lambda each: found.append(float(each)))
    return text, np.concatenate([found, *(array.ravel() for array in arrays)])


@pytest.mark.slow
def test_it_predicts_like_the_original_and_says_how_closely(pair):
    X, model, small = pair
    assert model.deviation_ is None and not model.predictor_.has_centres
    assert np.abs(small.predict_proba(X) - model.predict_proba(X)).max() <= small.deviation_ + 1e-3
    assert np.abs(small.predict_proba(NEW) - model.predict_proba(NEW)).max() < 0.05
    assert len(small.support_vectors_) <= len(X)
    assert small.threshold_ == model.threshold_


@pytest.mark.slow
def test_its_file_holds_no_cell_no_row_and_no_extreme(pair, tmp_path):
    X, model, small = pair
    cells = X[["crp", "height"]].to_numpy().ravel()
    encoded = model.predictor_.encode(X)[:, :2].ravel()

    def leaks(each):
        each.save(tmp_path / "m")
        text, numbers = numbers_in(tmp_path / "m")
        assert "patient" not in text
        return [np.isclose(own[:, None], numbers, 1e-7, 0).any() for own in (cells, encoded)]

    assert leaks(model) == [True, True] and leaks(small) == [False, False]
    crp, height, _ = small.predictor_.space.features
    assert crp.high < 100 and height.high <= 200
    assert b"patient" not in pickle.dumps(small)


@pytest.mark.slow
def test_every_centre_is_a_mean_in_which_no_row_has_more_than_a_fifth(pair):
    X, model, small = pair
    machine = small.predictor_.machines[0]
    rows = model.predictor_.encode(X)[:, machine.columns].T
    for centre in machine.support:
        sides = np.vstack([rows, -rows]), np.append(centre, -centre) + 0.0051
        assert linprog(np.zeros(len(X)), *sides, np.ones((1, len(X))), [1], (0, 0.2)).success


@pytest.mark.slow
def test_a_loaded_copy_checks_explains_finds_counterfactuals_and_reports(pair, tmp_path):
    _, model, small = pair
    small.save(tmp_path / "m")
    loaded, rows = ml.load(tmp_path / "m"), NEW[:10]
    assert loaded.deviation_ == small.deviation_
    assert loaded.check(rows.assign(height=[170] * 9 + [400])).trusted.tolist()[-2:] == [
        True,
        False,
    ]
    own, original = loaded.explain(rows), model.explain(rows)
    total = own.values.sum(axis=1) + own.base_values
    np.testing.assert_allclose(total, loaded.decision_function(rows), atol=1e-6)
    assert np.corrcoef(own.values.ravel(), original.values.ravel())[0, 1] > 0.99
    assert loaded.counterfactuals(rows).found.all()
    assert ml.report(loaded, rows, path=tmp_path / "r.html").exists()
    with pytest.raises(ValueError, match="needs the training table"):
        loaded.compact()


@pytest.mark.slow
def test_regression_several_classes_and_novelty():
    X, signal = cohort()
    regressor = ml.MisticRegressor(search="none").fit(X, 50 * signal)
    assert np.abs(regressor.compact().predict(NEW) - regressor.predict(NEW)).max() < 5
    classifier = ml.MisticClassifier(search="none").fit(X, pd.qcut(signal, 3, labels=list("abc")))
    gaps = classifier.compact().predict_proba(NEW) - classifier.predict_proba(NEW)
    assert np.abs(gaps).max() < 0.05
    detector = ml.MisticNoveltyDetector().fit(X)
    small = detector.compact()
    assert (small.predict(NEW) == detector.predict(NEW)).mean() > 0.96
    assert (small.predict(NEW.assign(height=900)) == -1).all()


def evaluated(formula):
    names = {"asinh": np.arcsinh, **{name: NEW[name].to_numpy() for name in NEW}}
    sides = [re.sub(r"\s+", " ", each.split(" = ", 1)[1]) for each in formula.split("\n\n")]
    return np.column_stack([eval(side, names) for side in sides])


@pytest.mark.parametrize("scaling", ["auto", "standard"])
def test_a_linear_model_needs_two_centres_and_its_formula_gives_its_outputs(scaling):
    X, signal = cohort()
    options = {"kernel": "linear", "search": "none", "scaling": scaling}
    y = np.where(signal > 0, "ill", "well")
    model = ml.MisticClassifier(positive="ill", threshold=0.2, **options).fit(X, y)
    small = model.compact()
    assert len(small.support_vectors_) == 2 and small.deviation_ < 0.002
    for each in (model, small):
        assert each.formula().startswith("log-odds(ill) = ")
        expected = logit(each.predict_proba(NEW)[:, 0])
        np.testing.assert_allclose(evaluated(each.formula())[:, 0], expected, atol=1e-3)
    regressor = ml.MisticRegressor(**options).fit(X, signal)
    np.testing.assert_allclose(
        evaluated(regressor.formula())[:, 0], regressor.predict(NEW), atol=1e-3
    )
    several = ml.MisticClassifier(**options).fit(X, pd.qcut(signal, 3, labels=list("abc")))
    found = softmax(evaluated(several.formula()), axis=1)
    np.testing.assert_allclose(found, several.predict_proba(NEW), atol=1e-3)


def test_what_cannot_be_done_says_why():
    X, signal = cohort(8)
    model = ml.MisticRegressor(search="none").fit(X, signal)
    with pytest.raises(ValueError, match="kernel='linear'"):
        model.formula()
    with pytest.raises(ValueError, match="10 training rows"):
        model.compact()
    with pytest.raises(ValueError, match="tolerance"):
        model.compact(5)


@pytest.mark.slow
def test_no_patient_with_many_rows_has_more_than_a_fifth_or_sets_a_range():
    X, signal = cohort(40)
    X.iloc[0, 1] = 260
    patient, rng = np.repeat(np.arange(40), 6), np.random.default_rng(0)
    X = X.iloc[patient, :2].reset_index(drop=True) * rng.normal(1, 0.002, (240, 2))
    model = ml.MisticClassifier(search="none").fit(X, signal[patient] > 0, patient)
    small = model.compact(tolerance=0.2).predictor_
    assert small.space.features[1].high <= 200
    rows = model.predictor_.encode(X)[:, small.machines[0].columns].T
    shares = 1.0 * (patient == np.arange(40)[:, None])
    for centre in small.machines[0].support:
        limits = np.append(np.append(centre, -centre) + 0.0051, np.full(40, 0.2))
        sides = np.vstack([rows, -rows, shares]), limits
        assert linprog(np.zeros(240), *sides, np.ones((1, 240)), [1]).success


@pytest.mark.slow
def test_a_missed_tolerance_is_announced():
    X, signal = cohort(40)
    model = ml.MisticClassifier(search="none", grid={"C": 100, "gamma": 5}).fit(X, signal > 0)
    with pytest.warns(UserWarning, match="strays from the original") as caught:
        assert model.compact().deviation_ > 0.03
    assert caught[0].filename == __file__


@pytest.mark.slow
def test_a_tall_model_that_cannot_be_imitated_keeps_its_own_centres(monkeypatch):
    monkeypatch.setattr("mistic_lab.model.compact.imitation._MOST", 6)
    X = np.random.default_rng(0).normal(size=(4100, 2))
    model = ml.MisticClassifier(search="none").fit(X, np.sin(3 * X).prod(axis=1) > 0)
    small = model.compact()
    assert np.abs(small.predict_proba(X) - model.predict_proba(X)).max() < 0.03
    assert small.support_vectors_.rows.min() >= 5


def test_a_linear_models_file_holds_no_row_and_gives_the_same_outputs(tmp_path):
    X, signal = cohort()
    model = ml.MisticClassifier(kernel="linear", search="none").fit(X, signal > 0)
    model.save(tmp_path / "m")
    loaded, vectors = ml.load(tmp_path / "m"), model.predictor_.machines[0].support
    inner = vectors[:, :2][np.abs(vectors[:, :2]).max(axis=1) < 1]
    assert len(inner) > 10
    assert not np.isin(inner, numbers_in(tmp_path / "m")[1]).all(axis=1).any()
    np.testing.assert_array_equal(loaded.decision_function(NEW), model.decision_function(NEW))
    np.testing.assert_allclose(loaded.explain(NEW).values, model.explain(NEW).values, atol=1e-9)
    ours, theirs = (each.counterfactuals(NEW) for each in (loaded, model))
    assert ours.found.all()
    assert ours.distances.mean() == pytest.approx(theirs.distances.mean(), rel=0.03)
