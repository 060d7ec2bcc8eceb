"""What the default recipe is for."""

import numpy as np
import pytest
from sklearn.datasets import make_friedman1

import mistic_lab as ml


def noise(seed=0, rows=80, columns=200):
    return np.random.default_rng(seed).normal(size=(rows, columns))


def steps(model):
    return [event for event in model.history_ if isinstance(event, ml.StepCompleted)]


@pytest.mark.parametrize("search", ["backward", "forward"])
def test_the_curve_and_the_probabilities_stay_modest_on_noise(search):
    model = ml.MisticClassifier(search=search, max_features=10).fit(noise(), np.arange(80) % 2)
    assert np.mean([step.score for step in steps(model) if step.eligible]) < 0.65
    assert np.abs(model.predict_proba(noise(1))[:, 1] - 0.5).mean() < 0.15


def test_a_resized_panel_is_scored_like_the_curve_and_matches_its_step():
    model = ml.MisticClassifier().fit(noise(), np.arange(80) % 2)
    model.set_num_features(6)
    step = next(s for s in steps(model) if (s.num_features, s.path) == (6, model.recipe_["path"]))
    assert step.score - 0.01 < model.selection_score_ < step.score + 0.05
    assert set(map(str, model.selected_features_)) == set(step.panel)


def test_selection_frequency_tells_real_features_from_lucky_ones():
    X = noise(rows=120, columns=40)
    model = ml.MisticClassifier().fit(X, X[:, 0] + X[:, 1] > 0).set_num_features(8)
    frequency = model.feature_table_.selection_frequency
    assert frequency.iloc[:2].tolist() == [1, 1]
    assert frequency.iloc[2:8].mean() < 0.9
    assert frequency.sum() == pytest.approx(8)


@pytest.mark.parametrize("seed", range(3))
def test_a_pure_interaction_is_found_among_noise(seed):
    X = noise(seed, rows=250, columns=20)
    model = ml.MisticClassifier().fit(X, X[:, 3] * X[:, 11] > 0)
    assert model.get_support(indices=True).tolist() == [3, 11]


def test_known_outliers_lead_a_detector_to_the_features_that_expose_them():
    X, y = noise(rows=200, columns=15), np.where(np.arange(200) % 5, 1, -1)
    X[y < 0, 7] += 5
    assert ml.MisticNoveltyDetector().fit(X, y).get_support(indices=True).tolist() == [7]


def test_a_forward_search_of_a_wide_table_climbs_the_ladder():
    model = ml.MisticClassifier(search="forward", max_features=14).fit(noise(), np.arange(80) % 2)
    assert [step.num_features for step in steps(model)] == [1, 2, 3, 4, 5, 6, 8, 10, 12, 14, 200]


@pytest.mark.filterwarnings("error")
def test_a_linear_regression_converges_under_the_default_grid():
    X, y = make_friedman1(500, 30, random_state=1)
    assert {0, 1, 3, 4} <= set(ml.MisticRegressor(kernel="linear").fit(X, y).get_support(True))


@pytest.mark.parametrize("search", ["backward", "forward", "none"])
@pytest.mark.parametrize("seed", range(6))
def test_unequal_groups_under_a_cap_give_a_panel_within_it(search, seed):
    X = noise(seed, columns=60)
    groups = [list(range(start, start + 3)) for start in range(0, 30, 3)]
    model = ml.MisticClassifier(search=search, feature_groups=groups, max_features=24)
    model.fit(X, X[:, 0] + X[:, 40] > 0)
    assert len(model.selected_features_) <= 24
    if search == "backward":
        assert len(steps(model)[-1].panel) == 1
