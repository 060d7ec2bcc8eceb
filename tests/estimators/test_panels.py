"""The two paths, and steering a panel by hand."""

import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import load_breast_cancer
from sklearn.linear_model import Ridge
from sklearn.model_selection import train_test_split

import mistic_lab as ml
from mistic_lab.selection.ridge import RidgePath


def redundant(seed=0, rows=200):
    """Three copies of one strong signal, a weaker signal of its own, and noise."""
    rng = np.random.default_rng(seed)
    strong, weak = rng.normal(size=(2, rows))
    X = pd.DataFrame(rng.normal(size=(rows, 8)), columns=[*"abc", "weak", *"wxyz"])
    X[[*"abc"]] = strong[:, None] + X[[*"abc"]] * [0.1, 0.15, 0.6]
    X["weak"] = weak
    return X, strong + 0.6 * weak + rng.normal(0, 0.2, rows)


def steps(model, path=None):
    return [e for e in model.history_ if isinstance(e, ml.StepCompleted) and path in (None, e.path)]


@pytest.mark.parametrize("seed", range(3))
def test_the_ridge_path_is_the_greedy_one_of_brute_force(seed, monkeypatch):
    monkeypatch.setattr(RidgePath, "_suited", lambda path, penalty: 0.05)
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(50, 12)) @ rng.normal(size=(12, 12))
    y, Z = X @ rng.normal(size=12), (X - X.mean(0)) / X.std(0)
    alpha, panel = 50 * 0.05, []

    def loss(columns):
        fit = Ridge(alpha).fit(Z[:, columns], y)
        return ((fit.predict(Z[:, columns]) - y) ** 2).sum() + alpha * (fit.coef_**2).sum()

    model = ml.MisticRegressor(search="ridge", scaling="standard").fit(X, y)
    for step in steps(model)[:6]:
        panel.append(min(set(range(12)) - set(panel), key=lambda j: loss([*panel, j])))
        assert set(step.panel) == {f"x{j}" for j in panel}


@pytest.mark.parametrize("classes", [0, 2, 3])
def test_a_second_signal_comes_before_a_copy_of_the_first(classes):
    X, y = redundant()
    model = (ml.MisticClassifier if classes else ml.MisticRegressor)(max_features=2)
    model.fit(X, pd.qcut(y, classes, labels=False) if classes else y)
    assert model.selected_features_[1] == "weak"


def test_the_backward_path_comes_first_and_the_ridge_path_wins_a_tie():
    model = ml.MisticRegressor().fit(*redundant())
    assert [step.step for step in steps(model)] == list(range(14))
    assert [step.path for step in steps(model)] == ["backward"] * 7 + ["ridge"] * 7
    assert model.recipe_["path"] == "ridge"


@pytest.mark.parametrize("size", [7, 9, 23, 30, 37])
def test_any_size_can_be_set(size):
    X = np.random.default_rng(0).normal(size=(60, 40))
    model = ml.MisticClassifier(max_features=3).fit(X, X[:, 0] > 0)
    assert len(model.set_num_features(size).selected_features_) == size


@pytest.mark.parametrize(
    "options", [{}, {"search": "forward"}, {"search": "backward"}, {"refine": 9}]
)
def test_a_panel_has_its_least_size_and_no_banned_feature(options):
    X, y = redundant(rows=80)
    model = ml.MisticClassifier(min_features=7, exclude=["A"], **options).fit(X, y > 0)
    assert set(model.selected_features_) == set(X.columns) - {"a"}
    assert model.ignored_features_ == {"a": "excluded"}


def test_substitutes_are_the_copies_and_a_swap_costs_what_they_say():
    X, y = redundant()
    model = ml.MisticRegressor(max_features=2).fit(X, y)
    table, first = model.substitutes(), model.selected_features_[0]
    assert set(table.feature) == {first}
    assert table.substitute.tolist() == [*{"a", "b"} - {first}, "c"]
    np.testing.assert_allclose(table.correlation, X.corr()[first][table.substitute], atol=0.02)
    before = model.score(X, y)
    assert set(model.swap(first, "c").selected_features_) == {"c", "weak"}
    assert model.score(X, y) - before == pytest.approx(table.score_change.iloc[1], abs=0.04)


def test_a_swap_leaves_how_often_the_search_chose_each_feature():
    X, y = redundant()
    model = ml.MisticRegressor(max_features=2).fit(X, y)
    before = model.feature_table_.selection_frequency
    after = model.swap(model.selected_features_[0], "c").feature_table_.selection_frequency
    assert after["c"] == 0
    assert after.to_dict() == before.to_dict()


def test_a_panel_set_by_hand_is_no_more_confident_than_the_search():
    X, new = np.random.default_rng(0).normal(size=(2, 60, 500))
    model = ml.MisticClassifier().fit(X, np.arange(60) % 2).set_num_features(9)
    model.set_panel(model.get_support(indices=True)[1:])
    assert (model.predict_proba(new).max(axis=1) > 0.9).mean() < 0.05


def test_naming_a_steps_panel_is_adopting_it():
    X, y = redundant()
    model = ml.MisticClassifier().fit(X, y > 0)
    step = steps(model, "backward")[2]
    adopted = model.adopt(step).decision_function(X)
    np.testing.assert_array_equal(model.set_panel(step.panel).decision_function(X), adopted)


def test_a_finished_runs_step_can_be_adopted_after_a_stopped_runs():
    X, y = redundant()
    model = ml.MisticClassifier().fit(X, y > 0)
    finished = steps(model)[3]
    with model.subscribe(lambda e: hasattr(e, "step") and model.stop()), pytest.raises(ml.Stopped):
        model.fit(X, y > 1)
    model.adopt(steps(model)[-1])
    assert set(model.adopt(finished).selected_features_) == set(finished.panel)


@pytest.mark.parametrize(
    ("panel", "message"),
    [(["q"], "names 'q'"), ([], "at least one"), (["a"], "must also hold 'b', 'z'")],
)
def test_a_faulty_panel_is_named(panel, message):
    model = ml.MisticRegressor(keep=["z"], feature_groups=[["a", "b"]]).fit(*redundant(rows=60))
    with pytest.raises(ValueError, match=message):
        model.set_panel(panel)


@pytest.mark.parametrize("search", ["auto", "backward", lambda search: [search.tune([0])]])
def test_an_exact_size_is_met_by_passing_over_a_large_group(search):
    X, y = redundant(rows=80)
    model = ml.MisticRegressor(
        search=search, feature_groups=[[*"abc"]], min_features=2, max_features=2
    )
    assert len(model.fit(X, y).selected_features_) == 2
    assert len(model.set_num_features(4).selected_features_) == 4


@pytest.mark.parametrize("seed", range(4))
def test_a_nearly_solved_table_gets_a_small_panel(seed):
    X, y = load_breast_cancer(return_X_y=True)
    X, _, y, _ = train_test_split(X, y, test_size=0.2, stratify=y, random_state=seed)
    assert len(ml.MisticClassifier(random_state=0).fit(X, y).selected_features_) <= 10


@pytest.mark.parametrize("seed", range(6))
def test_a_path_that_repeats_itself_does_not_win_by_luck(seed):
    X, y = load_breast_cancer(return_X_y=True, as_frame=True)
    X, _, y, _ = train_test_split(X, y, test_size=0.2, stratify=y, random_state=seed)
    panel = ml.MisticClassifier(random_state=0).fit(X, y).selected_features_
    copies = (X[panel].corr() > 0.95).sum()
    assert copies.max() <= 2


def test_a_signal_in_tiny_differences_between_columns_is_found():
    rng, places = np.random.default_rng(0), np.linspace(0, 1, 60)
    amounts = rng.normal(size=(250, 4)) * [1, 0.3, 0.03, 0.03]
    bands = np.exp(-(((places - np.array([[0.3], [0.45]])) / 0.12) ** 2))
    X = amounts @ np.vstack([np.ones(60), places, bands]) + rng.normal(0, 5e-4, (250, 60))
    model = ml.MisticRegressor(random_state=0).fit(X[:150], amounts[:150, 2])
    assert model.score(X[150:], amounts[150:, 2]) > 0.95


@pytest.mark.parametrize(("rows", "paths"), [(40, {"ridge"}), (160, {"backward", "ridge"})])
def test_only_a_table_too_wide_to_show_an_interaction_skips_the_backward_path(rows, paths):
    X = np.random.default_rng(0).normal(size=(rows, 1100))
    assert {step.path for step in steps(ml.MisticClassifier().fit(X, X[:, 0] > 0))} == paths


def test_an_interaction_is_found_where_the_rows_are_dealt_into_parts():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(900, 60))
    y = X[:, 7] * X[:, 40] + rng.normal(0, 0.7, 900) > 0
    assert set(ml.MisticClassifier(random_state=0).fit(X, y).selected_features_) == {"x7", "x40"}


def test_the_quick_ranking_is_that_of_the_feature_table():
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.normal(size=(80, 6)), columns=list("abcdef")).assign(flat=1.0)
    model = ml.MisticClassifier(feature_groups={"pair": ["b", "e"]}).fit(X, X["e"] + X["c"] > 0)
    ranking = model.fitted_.ranking
    assert "evidence" not in vars(model.fitted_)
    pd.testing.assert_frame_equal(ranking, model.feature_table_[["selected", "rank", "group"]])
    assert list(ranking.index[-1:]) == ["flat"]
