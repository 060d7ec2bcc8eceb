import numpy as np
import pytest
from sklearn.datasets import load_iris, make_classification
from sklearn.exceptions import NotFittedError
from sklearn.metrics import log_loss, recall_score
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

from mistic_lab import MisticClassifier
from tests.estimators.samples import QUICK, clinic, plain


def test_the_decision_is_libsvms_on_the_scaled_panel_up_to_calibration():
    X, y = plain()
    model = MisticClassifier(kernel="rbf", scaling="standard", class_weight=None)
    parameters = model.set_params(grid={"rounding": 0}).fit(X, y).best_params_
    panel = StandardScaler().fit_transform(X[model.selected_features_])
    oracle = SVC(C=parameters["C"], gamma=parameters["gamma"], tol=1e-6)
    reference = oracle.fit(panel, y).decision_function(panel)
    assert np.corrcoef(reference, model.decision_function(X))[0, 1] > 1 - 1e-5


def test_renaming_a_class_only_flips_the_sign():
    X, y = clinic()
    one = MisticClassifier().fit(X, y)
    other = MisticClassifier().fit(X, y.replace("disease", "sick"))
    assert other.classes_.tolist() == ["healthy", "sick"]
    assert other.selected_features_ == one.selected_features_
    np.testing.assert_array_equal(other.decision_function(X), -one.decision_function(X))


def test_several_classes_share_a_panel_whatever_their_names():
    X, y = load_iris(return_X_y=True, as_frame=True)
    one = MisticClassifier(**QUICK).fit(X, y)
    other = MisticClassifier(**QUICK).fit(X, y.map({0: "z", 1: "a", 2: "m"}))
    assert one.score(X, y) > 0.9
    np.testing.assert_array_equal(
        other.decision_function(X), one.decision_function(X)[:, [1, 2, 0]]
    )


@pytest.mark.parametrize("classes", [2, 3])
@pytest.mark.parametrize("class_weight", [None, "balanced"])
def test_label_probability_and_decision_agree(classes, class_weight):
    X, y = make_classification(
        600, 6, n_informative=4, n_classes=classes, weights=[0.7, 0.2], flip_y=0.3, random_state=0
    )
    model = MisticClassifier(class_weight=class_weight, **QUICK).fit(X[:100], y[:100])
    chances, decision = model.predict_proba(X), model.decision_function(X)
    np.testing.assert_array_equal(model.predict(X), chances.argmax(axis=1))
    odds = decision if classes == 2 else decision[:, 1] - decision[:, 0]
    np.testing.assert_allclose(np.log(chances[:, 1] / chances[:, 0]), odds, atol=1e-9)


def logistic(rows, seed, offset=0.0):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(rows, 3))
    chance = 1 / (1 + np.exp(offset - 2 * X[:, 0]))
    return X, rng.random(rows) < chance, chance


def test_probabilities_come_near_the_true_ones():
    (X, y, _), (new, truth, chance) = logistic(300, 0), logistic(3000, 1)
    predicted = MisticClassifier(**QUICK, class_weight=None).fit(X, y).predict_proba(new)
    assert log_loss(truth, predicted) < log_loss(truth, chance) + 0.04


def test_calibration_survives_sites_with_opposite_majorities():
    X, y, _ = logistic(400, 0)
    site = 2 * (y ^ (np.arange(400) % 5 == 0)) + np.arange(400) % 2
    model = MisticClassifier(grid={"C": 0.01, "gamma": 0.05}, class_weight=None).fit(X, y, site)
    assert model.score(*logistic(2000, 1)[:2]) > 0.72


@pytest.mark.parametrize("class_weight", ["balanced", {True: 8}])
def test_class_weights_outlive_calibration(class_weight):
    (X, y, _), (new, truth, _) = logistic(300, 0, offset=3), logistic(3000, 1, offset=3)

    def sensitivity(weights):
        model = MisticClassifier(class_weight=weights, **QUICK).fit(X, y)
        return recall_score(truth, model.predict(new))

    assert sensitivity(class_weight) > max(0.65, sensitivity(None) + 0.2)


@pytest.mark.parametrize("count", [2, 4])
def test_a_tiny_class_is_learned(count):
    X = plain()[0]
    y = np.arange(80) < count
    X.loc[y, "c"] += 8
    assert MisticClassifier().fit(X, y).predict(X).tolist() == y.tolist()


@pytest.mark.parametrize("seed", range(3))
def test_a_single_deciding_feature_is_chosen_alone(seed):
    X = np.random.default_rng(seed).normal(size=(80, 8))
    assert MisticClassifier().fit(X, X[:, 0] > 0).selected_features_ == ["x0"]


def test_explanations_and_counterfactuals_are_of_the_model_that_predicts():
    X, y = clinic()
    model, rows = MisticClassifier(**QUICK).fit(X, y), X.dropna()[:10]
    for table in (rows, rows.iloc[:, ::-1]):
        total = model.explain(table, "boundary").values.sum(axis=1)
        np.testing.assert_allclose(total, model.decision_function(rows), atol=1e-5)
    result = model.counterfactuals(rows)
    moved = result.to_frame()
    assert result.found.all()
    assert moved.index.equals(rows.index) and moved.columns.equals(rows.columns)
    assert (model.predict(moved) != model.predict(rows)).all()
    assert (moved.age == moved.age.round()).all() and moved.pain.isin(X.pain).all()


def test_an_unfitted_model_says_so():
    model = MisticClassifier()
    for use in (model.predict, model.explain, model.set_num_features, model.save, model.adopt):
        with pytest.raises(NotFittedError):
            use(1)
