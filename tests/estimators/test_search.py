import numpy as np
import pytest
from sklearn.base import clone
from sklearn.metrics import make_scorer, recall_score
from sklearn.model_selection import (
    GroupKFold,
    KFold,
    LeaveOneGroupOut,
    ShuffleSplit,
    StratifiedKFold,
    cross_val_score,
)
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC, SVR

import mistic_lab as ml
from mistic_lab import MisticClassifier, MisticRegressor
from tests.estimators.samples import QUICK, clinic, plain, repeated

HINGE = {**QUICK["grid"], "rounding": 0}


def steps(model):
    return [event for event in model.history_ if isinstance(event, ml.StepCompleted)]


@pytest.mark.parametrize("search", ["backward", "forward", "none"])
@pytest.mark.parametrize("refine", [False, 8])
def test_every_search_honours_keep_and_max_features(search, refine):
    model = MisticClassifier(search=search, refine=refine, max_features=3, keep=["D"], **QUICK)
    assert sorted(model.fit(*plain()).selected_features_) == ["a", "b", "d"]
    assert model.history_[0].kind == search
    assert any(isinstance(event, ml.MoveProposed) for event in model.history_) == bool(refine)


def test_a_feature_group_moves_as_one():
    model = MisticClassifier(feature_groups={"pair": ["a", "d"]}, max_features=3, **QUICK)
    assert sorted(model.fit(*plain()).selected_features_) == ["a", "b", "d"]
    table = model.feature_table_
    assert table.loc["a", "group"] == "pair"
    assert table.loc["a", "rank"] == table.loc["d", "rank"]
    assert len(model.set_num_features(2).selected_features_) <= 2
    assert ("a" in model.selected_features_) == ("d" in model.selected_features_)


def test_resizing_follows_the_ranking_without_a_new_search():
    X, y = clinic()
    model = MisticClassifier(max_features=2, **QUICK).fit(X, y)
    ranking, count = model.feature_table_.index.tolist(), len(steps(model))
    for size in (4, 1, 3):
        assert model.set_num_features(size).selected_features_ == ranking[:size]
        assert model.feature_table_.selected.sum() == size
        assert len(model.predict(X[ranking[:size]])) == len(X)
    assert len(steps(model)) == count
    for size in (0, 9):
        with pytest.raises(ValueError, match="from 1 to 4"):
            model.set_num_features(size)


def test_a_stopped_fit_keeps_the_old_model_and_its_steps_can_be_adopted():
    (X, y), (other, labels) = plain(), clinic()
    model = MisticClassifier(**QUICK).fit(X, y)
    before = model.decision_function(X)
    stopping = model.subscribe(lambda event: getattr(event, "step", 0) == 1 and model.stop())
    with stopping, pytest.raises(ml.Stopped):
        model.fit(other, labels)
    np.testing.assert_array_equal(model.decision_function(X), before)
    last = steps(model)[-1]
    assert set(model.adopt(last).selected_features_) == set(last.panel) < set(other.columns)
    assert model.classes_.tolist() == ["disease", "healthy"]


def test_an_interrupted_first_fit_leaves_steps_but_no_model():
    def interrupt(probe):
        raise KeyboardInterrupt

    model = MisticClassifier(ranker=interrupt, **QUICK)
    with pytest.raises(KeyboardInterrupt):
        model.fit(*plain())
    assert len(steps(model)) == 1
    assert not hasattr(model, "predictor_")


def test_threads_change_nothing():
    X, y = clinic()
    one, two = (MisticClassifier(n_jobs=n).fit(X, y).decision_function(X) for n in (1, 2))
    np.testing.assert_array_equal(one, two)


def test_the_default_grid_follows_the_panel_and_fills_what_a_grid_leaves_open():
    model = MisticClassifier(grid={"C": 3}).fit(*plain())
    assert {step.parameters["C"] for step in steps(model)} == {3}
    sized = MisticClassifier(search="backward", grid=lambda size: {"gamma": 2 / size}).fit(*plain())
    assert [step.parameters["gamma"] for step in steps(sized)] == [2 / 4, 2 / 3, 2 / 2, 2 / 1]


def test_generators_act_as_their_lists_in_every_fit():
    (X, y), groups = plain(), np.arange(80) // 4
    points = [{"C": 1, "gamma": "scale"}, {"C": [2, 8]}]
    listed = MisticClassifier(cv=list(GroupKFold(4).split(X, y, groups)), grid=points).fit(X, y)
    drawn = MisticClassifier(cv=GroupKFold(4).split(X, y, groups), grid=iter(points))
    for model in (drawn, drawn, clone(drawn)):
        assert (model.fit(X, y).decision_function(X) == listed.decision_function(X)).all()


@pytest.mark.parametrize(
    "cv",
    [None, 4, KFold(3, shuffle=True), StratifiedKFold(3), ShuffleSplit(3), LeaveOneGroupOut()],
    ids=repr,
)
def test_no_inner_split_parts_a_group(cv):
    X, y, groups = repeated()
    seen = []

    def spy(probe):
        seen.extend(probe.study.splits)
        return probe.importance()

    MisticClassifier(cv=cv, grid=QUICK["grid"], ranker=spy, search="none").fit(X, y, groups)
    assert seen
    assert not any(set(groups[train]) & set(groups[test]) for train, test in seen)


def test_listed_splits_that_part_a_group_are_refused():
    X, y, groups = repeated()
    with pytest.raises(ValueError, match="one group on both"):
        MisticClassifier(cv=KFold(3, shuffle=True).split(X)).fit(X, y, groups)


@pytest.mark.parametrize(
    "scoring", ["roc_auc", "balanced_accuracy", make_scorer(recall_score, pos_label="low")]
)
@pytest.mark.parametrize("names", [("high", "low"), ("low", "high")])
def test_scikit_learn_scorers_see_the_real_labels(scoring, names):
    X, y = plain()
    y, cv = np.where(y ^ (X.c > 1), *names), KFold(3)
    model = MisticClassifier(
        kernel="rbf", scaling="standard", scoring=scoring, cv=cv, grid=HINGE, search="none"
    )
    scaled = StandardScaler().fit_transform(X)
    expected = cross_val_score(SVC(**QUICK["grid"]), scaled, y, cv=cv, scoring=scoring)
    model.set_params(class_weight=None).fit(X, y)
    np.testing.assert_allclose(steps(model)[0].scores, expected, atol=0.01)


def test_a_regression_scorer_sees_real_units():
    X = plain()[0]
    y, scoring = 100 * (X.a + X.b), "neg_mean_absolute_error"
    model = MisticRegressor(
        kernel="rbf",
        scaling="standard",
        scoring=scoring,
        cv=KFold(3),
        grid=HINGE,
        search="none",
    )
    scaled, unit = StandardScaler().fit_transform(X), y.std(ddof=0)
    expected = cross_val_score(SVR(**QUICK["grid"]), scaled, y / unit, cv=3, scoring=scoring)
    np.testing.assert_allclose(steps(model.fit(X, y))[0].scores, unit * expected, rtol=0.02)


def test_a_probability_scorer_gets_probabilities():
    model = MisticClassifier(scoring="neg_log_loss", search="none", **QUICK).fit(*plain())
    assert -0.4 < model.selection_score_ < 0


@pytest.mark.parametrize(
    ("params", "message"),
    [
        ({"max_features": 9}, "from 1 to 4"),
        ({"max_features": 0}, "from 1 to 4"),
        ({"max_features": 1, "keep": ["a", "b"]}, "from 2 to 4"),
        ({"keep": ["z"]}, "keep names 'z'"),
        ({"feature_groups": [["a", "b"], ["b", "c"]]}, "'b' in two groups"),
        ({"feature_groups": ["a", "b"]}, "list of such lists"),
        ({"grid": []}, "grid must be"),
        ({"grid": {"c": [1]}}, "no parameter 'c'"),
        ({"cv": 1}, "cv must be"),
        ({"cv": [([0, 1], [999])]}, "positions below 80"),
        ({"kernel": "rfb"}, "Unknown kernel"),
        ({"scoring": "auc"}, "Unknown scoring"),
        ({"scoring": recall_score}, "make_scorer"),
        ({"size_rule": "elbow"}, "size_rule"),
        ({"class_weight": {"x": 1}}, "not a class"),
        ({"memory_limit": 1e-6}, "80 rows need"),
    ],
)
def test_a_faulty_parameter_is_named_and_the_fitted_model_stays(params, message):
    X, y = plain()
    model = MisticClassifier(search="none", **QUICK).fit(X, y)
    before = model.decision_function(X)
    with pytest.raises((MemoryError, TypeError, ValueError), match=message):
        model.set_params(**params).fit(X, y)
    np.testing.assert_array_equal(model.decision_function(X), before)
