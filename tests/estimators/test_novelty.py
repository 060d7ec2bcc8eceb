import numpy as np
import pytest
from sklearn.metrics import roc_auc_score

import mistic_lab as ml
from mistic_lab import MisticNoveltyDetector


def ordinary(rows, seed, columns=6):
    return np.random.default_rng(seed).normal(size=(rows, columns))


@pytest.mark.parametrize("column", range(6))
def test_without_labels_an_outlier_in_any_column_is_found(column):
    model = MisticNoveltyDetector().fit(ordinary(200, 0))
    new = ordinary(400, 1)
    new[200:, column] += 5
    assert roc_auc_score(np.arange(400) < 200, model.decision_function(new)) > 0.95


def test_accepting_everything_does_not_win_and_no_accuracy_is_claimed():
    # At a huge gamma every unseen row gets the same value, so nothing is told apart.
    model = MisticNoveltyDetector(grid={"gamma": [1e6, 0.1]}).fit(ordinary(200, 0))
    step = next(event for event in model.history_ if isinstance(event, ml.StepCompleted))
    assert model.best_params_["gamma"] == 0.1
    assert set(step.metrics) == {"synthetic_auc", "score"}
    with pytest.raises(ValueError, match="known outliers"):
        ml.assess(model, ordinary(200, 0))


@pytest.mark.parametrize("nu", [0.05, 0.3])
def test_nu_is_the_share_of_new_ordinary_rows_that_is_flagged(nu):
    model = MisticNoveltyDetector(nu=nu, grid={"gamma": 0.1}).fit(ordinary(300, 0, 20))
    assert (model.predict(ordinary(3000, 1, 20)) < 0).mean() == pytest.approx(nu, abs=0.05)


def test_known_outliers_choose_the_panel_but_are_never_trained_on():
    X, bad = ordinary(150, 0), np.arange(150) % 5 == 0
    X[bad, 2] += 6
    model = MisticNoveltyDetector(inlier_label="good").fit(X, np.where(bad, "bad", "good"))
    assert model.selected_features_ == ["x2"]
    assert not bad[model.support_vectors_.position].any()
    assert (model.predict(X[bad]) == -1).all()
    signed = MisticNoveltyDetector().fit(X, np.where(bad, -1, 1))
    np.testing.assert_array_equal(signed.decision_function(X), model.decision_function(X))


def test_labels_that_do_not_say_which_rows_are_ordinary_are_not_guessed_at():
    X, flags = ordinary(40, 0), np.arange(40) % 2
    with pytest.raises(ValueError, match="inlier_label"):
        MisticNoveltyDetector().fit(X, np.array(["a", "b"])[flags])
    with pytest.warns(ml.TableWarning, match="y is ignored"):
        MisticNoveltyDetector().fit(X, flags)
