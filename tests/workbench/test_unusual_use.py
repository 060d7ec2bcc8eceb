"""Legitimate but uncommon ways to drive an svmSet."""

import copy
import pickle

import numpy as np
import pandas as pd
import pytest
from sklearn.svm import SVC

import mistic_lab as ml
from tests.workbench.support import build, grid, searched, table, tuned


def accuracy(candidate, member):
    rows = candidate.cv.test[member]
    return {
        "score": (candidate.predict(candidate.cv.X[rows], member) == candidate.cv.y[rows]).mean()
    }


def wrapped(candidate, member):
    return ml.score_svc().score(candidate, member)


def test_a_custom_scorer_judges_moves_on_the_holdout():
    def annealed(scorer):
        return build(holdout=0.25, scorer=scorer).stochastic_feature_selection(
            grid(), 4, random_seed=0, use_ensemble_validation=True
        )

    model = annealed(accuracy)
    X, y = (data[model.cv.ensemble_validation_indices_] for data in (model.cv.X, model.cv.y))
    expected = np.mean([model.predict(X, member) == y for member in range(3)])
    assert model.stochastic_best_score_ == pytest.approx(expected)
    fast, slow = ([r.score for r in annealed(s).stochastic_performance_] for s in (None, wrapped))
    assert slow == pytest.approx(fast)


def test_a_holdout_of_one_class_cannot_judge_moves():
    model = tuned(holdout=0.02)
    with pytest.raises(ValueError, match="holdout needs rows of every class"):
        model.stochastic_feature_selection(grid(), use_ensemble_validation=True)


def test_a_grid_that_cannot_be_scored_has_no_winner():
    model = build("svr", table("svr", rows=6))
    model.cv.k_fold(6)
    with pytest.raises(ValueError, match="differing targets"):
        model.tune_models(grid())
    assert model.parameters_ is None


@pytest.mark.parametrize("start", [build, searched])
def test_assigned_features_are_tuned_on(start):
    (X, y), model, columns = table(), start(), [0, 3, 6]
    model.features = columns
    model.tune_models(grid())
    narrow = tuned(data=(X[:, columns], y))
    assert model.decision_function(X) == pytest.approx(narrow.decision_function(X[:, columns]))
    assert sorted(model.sorted_features[:3]) == columns
    assert sorted(model.sorted_features) == list(range(8))


def test_each_member_can_be_assigned_a_panel_to_anneal_from():
    model = build(separate_feature_sets=True)
    model.features = panels = [[0], [1, 2], [0, 5]]
    model.stochastic_feature_selection(grid(), n_iterations=0)
    assert [each.tolist() for each in model.features] == panels
    unified = model.unified_prediction_features_.tolist()
    model.cv.classification(2)
    model.tune_models(grid())
    assert [each.tolist() for each in model.features] == [unified] * 2


@pytest.mark.parametrize(
    ("features", "message"),
    [([], "0 to 7"), ([8], "0 to 7"), ([0], r"lacks \[1\]"), ([[2], [3]], "has 2 lists")],
)
def test_bad_assigned_features_are_named(features, message):
    model = build(perturbation_sets=[[0, 1]])
    model.features = features
    with pytest.raises(ValueError, match=message):
        model.tune_models(grid())


def test_the_splits_may_be_made_after_the_svmset():
    cv = ml.cvSet(*table())
    model = ml.svmSet(SVC(kernel="precomputed"), cv, accuracy, separate_feature_sets=True)
    cv.classification(2)
    model.tune_models(grid())
    assert [len(each) for each in model.features] == [8, 8]


def test_a_knee_smaller_than_the_best_group_gets_the_best_that_fits():
    model = searched(perturbation_sets=[[0, 1]])
    model.feature_performance_ = {0: {"num_features": 1, "score": 1.0}}
    model.find_knee()
    model.fit_unified_model(grid())
    assert model.unified_prediction_features_.tolist() == [model.sorted_features[2]]


def test_a_greedy_search_clears_the_annealed_score():
    model = tuned().stochastic_feature_selection(grid(), 1, random_seed=0)
    model.greedy_backward_selection(grid())
    assert model.stochastic_best_score_ is None


def test_numbers_held_as_objects_are_classes():
    X, y = table()
    assert (tuned(data=(X, y.astype(object))).predict(X) == tuned().predict(X)).all()


@pytest.mark.parametrize(
    ("classes", "message"), [([1, "a"], "all numbers or all text"), ([0.5, 1.5], "whole numbers")]
)
def test_unusable_classes_are_named(classes, message):
    X, y = table()
    cv = ml.cvSet(X, np.array(classes, dtype=object)[y])
    cv.k_fold(3)
    with pytest.raises(ValueError, match=message):
        ml.svmSet(SVC(kernel="precomputed"), cv, accuracy).tune_models(grid())


def test_an_iteration_limit_may_be_written_as_a_float():
    model = build()
    model.tune_models([ml.paramSet({"max_iter": 1e4}, {})])
    assert model.unified_model_.max_iter == 10_000


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda model: ml.score_svr().score(model, 0), "is for regression"),
        (lambda model: model.enrichment_score("brier", "max"), "'brier' is NaN"),
        (lambda model: model.find_knee("brier"), "'brier' is NaN"),
        (lambda model: model.stochastic_feature_selection(grid(), random_seed=-1), "random_seed"),
        (lambda model: ml.svc_dec2([1, 2], model, 0, [0], np.zeros(8)), "n_to_opt"),
        (lambda model: tuned(n_jobs=0), "n_jobs must"),
        (lambda model: tuned(memory_limit="2"), "memory_limit"),
    ],
)
def test_misuse_is_named(call, message):
    with pytest.raises(ValueError, match=message):
        call(searched())


@pytest.mark.parametrize("kernel", ["rbf", "poly", "sigmoid", "laplacian"])
@pytest.mark.parametrize("task", ["svc", "svr", "ocsvm"])
def test_every_search_in_turn_across_copies_leaves_a_consistent_model(task, kernel):
    separate = {"separate_feature_sets": True, "separate_parameters": True}
    X, y = table(task, rows=48, columns=5)
    model = build(task, (X, y), kernel=kernel, perturbation_sets=[[0, 3]], **separate)
    candidates = grid(task)[-1:]
    model.greedy_forward_selection(candidates, feature_ranker=ml.combined_rank().compute)
    model = pickle.loads(pickle.dumps(model))
    model.stochastic_feature_selection(candidates, 3, random_seed=0)
    model = copy.deepcopy(model)
    model.ensemble_stochastic_feature_selection(candidates, 3, random_seed=0)
    for own, order in zip(model.features, model.sorted_features, strict=True):
        assert sorted(order[: len(own)]) == own.tolist()
        assert (0 in own) == (3 in own)
    outputs = model.decision_function(X[:4], prediction_mode="set")
    shares = model.integrated_gradient(X[:4], reference_point=X[0])
    assert shares.sum(axis=1) == pytest.approx(outputs - outputs[0], abs=1e-6)


@pytest.mark.parametrize(
    ("X", "message"),
    [
        ([[1, 2], [1]], "same length"),
        ("median", "must be 2-D"),
        (np.ma.masked_equal([[1, 2], [3, 4]], 4), "masked cells"),
        (pd.DataFrame({"a": 1.0, "day": pd.date_range("2020", periods=2)}), "column 'day'"),
    ],
)
def test_what_is_not_a_table_of_numbers_is_named(X, message):
    with pytest.raises(ValueError, match=message):
        ml.cvSet(X, [0, 1])


@pytest.mark.slow
def test_a_one_class_shapley_background_holds_no_outlier():
    model, (X, y) = tuned("ocsvm"), table("ocsvm")
    typical = model.decision_function(X[y > 0], prediction_mode="set").mean()
    assert model.explain_shapley(X[:1]).base_values == pytest.approx([typical])


def test_a_single_row_keeps_its_label():
    X, y = table()
    X = pd.DataFrame(X, index=[f"p{row}" for row in range(len(X))])
    result = tuned(data=(X, y)).explain_integrated_gradients(X.loc["p7"])
    assert result.to_frame().index.tolist() == ["p7"]
