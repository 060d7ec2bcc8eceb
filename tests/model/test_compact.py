import json
import pickle
import re
import warnings
import zipfile
from io import BytesIO

import numpy as np
import pandas as pd
import pytest
from scipy.optimize import linprog
from scipy.special import expit, softmax

import mistic_lab as ml
from mistic_lab.kernels import get_kernel
from tests.assessment.cohorts import followed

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
    with warnings.catch_warnings():  # The original may follow that patient, and its copy may not.
        warnings.filterwarnings("ignore", "The compact model strays")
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
@pytest.mark.filterwarnings("error:The compact model strays")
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
    assert len(small.support_vectors_) == 2 and small.deviation_ < 0.005
    for each in (model, small):
        assert each.formula().startswith("log-odds(ill) = ")
        found = expit(evaluated(each.formula())[:, 0])
        np.testing.assert_allclose(found, each.predict_proba(NEW)[:, 0], atol=1e-4)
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


@pytest.mark.parametrize("kernel", ["linear", "linear+rbf"])
@pytest.mark.parametrize("options", [{}, {"scaling": "standard"}, {"gaps": "low"}])
@pytest.mark.filterwarnings("ignore::UserWarning")
def test_a_column_with_one_patients_value_leaves_the_same_file_whatever_it_was(
    kernel, options, tmp_path
):
    X, signal = cohort(40)
    found = []
    for value in (41737, 926):
        rows = X.assign(titre=np.where(np.arange(40) == 7, value, 0))
        model = ml.MisticClassifier(kernel=kernel, search="none", cv=3, **options)
        small = model.fit(rows, signal > 0).compact()
        assert not small.check(rows).trusted.iloc[7] and small.check(rows).trusted.sum() > 30
        assert small.explain(rows[:9]).to_frame()["titre"].abs().max() < 1e-9
        assert small.counterfactuals(rows[:2]).found.all()
        small._events = type(small._events)([])  # They hold times.
        small.save(tmp_path / "m")
        found.append(numbers_in(tmp_path / "m")[1])
    np.testing.assert_allclose(*found, rtol=1e-4, atol=1e-4)


@pytest.mark.filterwarnings("ignore::UserWarning")
def test_a_scale_that_one_patient_set_keeps_no_digit_of_their_value():
    X, signal = cohort(60)
    features = []
    for value in (41737, 45000):
        X.iloc[0, 1] = value
        model = ml.MisticRegressor(kernel="linear", scaling="standard", search="none")
        small = model.fit(X, signal).compact()
        np.testing.assert_allclose(small.predict(NEW), model.predict(NEW), atol=0.01)
        assert small.check(X[1:]).trusted.mean() > 0.9
        features.append(small.predictor_.space.features[1])
    assert features[0] == features[1]


def test_a_blank_below_the_limit_and_a_rare_yes_keep_their_effect():
    X, signal = cohort()
    X = X.assign(crp=X.crp.where(X.crp > 0.3), mutation=1 * (signal > np.sort(signal)[-4]))
    model = ml.MisticClassifier(kernel="linear", search="none", gaps="low").fit(X, signal > 0)
    small = model.compact()
    assert small.deviation_ < 0.01
    assert small.predictor_.space.features[0].fill != X.crp.min() / 2


def test_a_survival_model_keeps_its_risks_and_none_of_its_times(tmp_path):
    X, y = followed(0)
    y["years"] += np.random.default_rng(0).uniform(0, 0.001, len(y))
    model = ml.MisticSurvival(max_features=3).fit(X, y)
    small = model.compact()
    assert np.abs(small.predict_risk(X) - model.predict_risk(X)).max() <= small.deviation_ + 1e-4
    assert small.deviation_ <= 0.03
    small.save(tmp_path / "m")
    times = model.predictor_.risks.times
    assert not np.isin(times, numbers_in(tmp_path / "m")[1]).any()


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore:The compact model strays")
def test_the_steps_taken_do_not_grow_with_classes_or_categories(monkeypatch):
    rng, steps = np.random.default_rng(0), []
    X = pd.DataFrame({name: pd.Categorical(rng.permutation(600) % 200) for name in "ab"})
    model = ml.MisticClassifier(search="none", cv=2, grid={"C": 1, "gamma": 0.3, "weight": 0.1})
    model.fit(X, (X.a.cat.codes + X.b.cat.codes) % 6, groups=False)
    kind = type(model.predictor_.machines[0].kernel)
    gradient = kind.pair_gradient
    monkeypatch.setattr(kind, "pair_gradient", lambda *given: steps.append(1) or gradient(*given))
    model.compact()
    assert 0 < len(steps) < 40  # Without a limit on the work there are nearly 100.


@pytest.mark.parametrize("name", ["rbf", "linear+rbf", "polynomial", "laplacian", "cosine"])
def test_the_gradient_that_moves_centres_is_the_finite_difference(name):
    kernel, rng = get_kernel(name), np.random.default_rng(0)
    X, Y, weights = rng.normal(size=(4, 3)), rng.normal(size=(6, 3)), rng.normal(size=(4, 6))
    params = kernel.resolve({}, 3)

    def at(shift):
        return (weights * kernel.values(X + shift, Y, **params)).sum(axis=1)

    expected = np.column_stack([(at(step) - at(-step)) / 2e-6 for step in 1e-6 * np.eye(3)])
    np.testing.assert_allclose(kernel.pair_gradient(X, Y, weights, params), expected, atol=1e-6)


def test_a_formula_is_straight_in_an_allele_count_and_says_all_that_it_needs():
    X, signal = cohort()
    X["alleles"] = np.random.default_rng(0).binomial(2, 0.2, len(X))
    model = ml.MisticClassifier(kernel="linear", search="none", threshold=0.2)
    lines = model.fit(X, signal + X.alleles > 0).formula().splitlines()
    assert any(re.fullmatch(r" +[-+] [\d.]+ \* \(alleles - [\d.]+\)", line) for line in lines)
    assert "# alleles: training range 0 to 2; a blank counts as 0." in lines
    assert f"# ward: one of east, west; a blank counts as {X.ward.mode()[0]!r}." in lines
    assert "above 0.2," in "".join(lines) and "log-odds are -1.38629." in "".join(lines)


def test_no_part_of_a_scale_is_the_middle_patients_value():
    rng = np.random.default_rng(0)
    skewed, heavy = np.exp(3 + rng.normal(size=(81, 6))), rng.standard_t(1.5, (81, 6))
    X = pd.DataFrame(np.hstack([skewed.round(1), heavy.round(3)])).add_prefix("x")
    small = ml.MisticClassifier(kernel="linear", search="none").fit(X, X.x0 > 20).compact()
    assert small.deviation_ < 0.01
    for feature in small.predictor_.space.features:
        cells = X[feature.name]
        middle = cells.median()
        published = [feature.knee, 10 * feature.knee, feature.from_axis(feature.centre)]
        assert not np.isclose(published, middle, rtol=1e-4).any()
        five = cells[(cells - middle).abs().round(9).nsmallest(5, keep="all").index]
        assert five.min() < feature.typical < five.max()
