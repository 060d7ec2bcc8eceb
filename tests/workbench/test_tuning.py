import pickle

import mistic
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.calibration import CalibratedClassifierCV
from sklearn.exceptions import ConvergenceWarning, NotFittedError
from sklearn.metrics import brier_score_loss, f1_score, pairwise_kernels
from sklearn.svm import SVC

import mistic_lab as ml
from tests.workbench.support import build, grid, searched, table, tuned

NEW = np.random.default_rng(9).normal(size=(30, 8))


@pytest.mark.parametrize("task", ["svc", "svr", "ocsvm"])
@pytest.mark.parametrize("separate", [False, True])
def test_outputs_after_tuning_match_mistic_svm(task, separate):
    options = {
        "separate_parameters": separate,
        "perturbation_sets": [[7, 0], [1, 2, 3], [4], [5], [6]],
    }
    ours, theirs = tuned(task, **options), build(task, tool=mistic, **options)
    theirs.tune_models(grid(task, mistic))
    assert ours.mean_performance().score == pytest.approx(theirs.mean_performance().score, abs=1e-6)
    for how in ({}, {"prediction_mode": "set"}, {"model_index": 1}):
        if task == "svr":
            assert_allclose(ours.predict(NEW, **how), theirs.predict(NEW, **how), atol=1e-5)
        else:
            expected = theirs.decision_function(NEW, **how)
            assert_allclose(ours.decision_function(NEW, **how), expected, atol=1e-5)
    expected = theirs.decision_perturbation_(1, NEW)
    assert_allclose(ours.decision_perturbation_(1, NEW), expected, atol=1e-5)


@pytest.mark.parametrize("kernel", ["rbf", "linear", "poly", "sigmoid", "laplacian", "cosine"])
@pytest.mark.parametrize(("rule", "power"), [("per_feature", 1), ("sqrt", 0.5), ("none", 0)])
def test_importance_is_the_frozen_objectives_change(kernel, rule, power):
    options = {"perturbation_sets": [[0, 5, 6]], "perturbation_normalization": rule}
    model = build(kernel=ml.kernelWrapper(kernel), **options)
    model.tune_models([ml.paramSet({"C": 1}, {})])
    member = model.models[2]
    support, coef = model.cv.X[model.cv.train[2][member.support_]], member.dual_coef_[0]

    def objective(dropped):
        rows = np.delete(support, dropped, axis=1)
        return (
            coef @ pairwise_kernels(rows, metric=kernel, filter_params=True, gamma=1 / 8) @ coef / 2
        )

    groups = model.active_groups(2)
    assert groups == [[0, 5, 6], [1], [2], [3], [4], [7]]
    expected = [(objective([]) - objective(group)) / len(group) ** power for group in groups]
    assert_allclose(model.feature_importance_(2), expected, atol=1e-9)


def test_the_kept_models_give_the_predictions():
    model = searched()
    columns, params = model.unified_prediction_features_, model.unified_parameters_.kernel
    gram = model.kernel.compute(NEW, columns, params, model.cv.X)
    assert_allclose(model.decision_function(NEW), model.unified_model_.decision_function(gram))
    assert_array_equal(model.predict(NEW), model.unified_model_.predict(gram))
    assert model.unified_model_.tol == 1e-9


def test_the_cutoff_comes_from_out_of_fold_values_and_decides_set_predictions():
    model = tuned()
    X, y = model.cv.X, model.cv.y
    values = pd.concat(
        pd.Series(model.decision_function(X[test], k), test) for k, test in enumerate(model.cv.test)
    )
    pooled = values.groupby(level=0).mean()
    best = max(f1_score(y[pooled.index], pooled >= cut) for cut in pooled)
    assert f1_score(y[pooled.index], pooled > model.decision_value_cutoff_) == pytest.approx(best)
    assert model.calibrate_decision_value_cutoff() == model.decision_value_cutoff_ != 0
    mean = model.decision_function(X, prediction_mode="set")
    assert_array_equal(model.predict(X, prediction_mode="set"), mean > model.decision_value_cutoff_)
    votes = sum(model.predict(X, k) for k in range(3))
    assert_array_equal(model.predict(X, use_voting=True), votes >= 2)


@pytest.mark.filterwarnings("error")
def test_probabilities_are_calibrated_and_perturbed_exactly():
    model = tuned(probability=True)
    X, y = table(rows=2000, seed=5)
    peer = SVC(**model.parameters_.model, **model.parameters_.kernel)
    peer = CalibratedClassifierCV(peer, ensemble=False).fit(model.cv.X, model.cv.y)
    ours, theirs = (brier_score_loss(y, each.predict_proba(X)[:, 1]) for each in (model, peer))
    assert ours == pytest.approx(theirs, abs=0.005)
    members = [model.predict_proba(NEW, k) for k in range(3)]
    assert_allclose(model.predict_proba(NEW, prediction_mode="set"), np.mean(members, axis=0))
    assert 0 < model.performance_.brier < 0.2

    decision, logit = model.decision_function(NEW, 0), np.log(members[0][:, 1] / members[0][:, 0])
    line = np.polynomial.Polynomial.fit(decision, logit, 1)
    moved = 1 / (1 + np.exp(-line(decision[:, None] - model.decision_perturbation_(0, NEW))))
    assert_allclose(model.probability_perturbation_(0, NEW), members[0][:, 1:] - moved, atol=1e-9)

    asked = ml.svmSet(SVC(kernel="precomputed", probability=True), model.cv, ml.score_svc().score)
    asked.tune_models(grid())
    assert_allclose(asked.predict_proba(NEW), model.predict_proba(NEW), atol=5e-3)
    with pytest.raises(ValueError, match="probability=True"):
        tuned().predict_proba(NEW)


def test_a_grid_may_be_a_generator_with_differing_keys_and_text():
    entries = [
        ml.paramSet({"C": 1e-4, "class_weight": "balanced", "shrinking": False}, {"gamma": 50}),
        ml.paramSet({}, {}),
        ml.paramSet({"C": 1.0}, {"gamma": 1 / 8}),
    ]
    model, clean = build(), build()
    model.greedy_backward_selection(entry for entry in entries)
    clean.greedy_backward_selection(entries)
    assert_array_equal(model.decision_function(NEW), clean.decision_function(NEW))
    model = build()
    model.tune_models(iter(entries))
    assert model.parameters_ == entries[1]  # the first of two equal candidates
    assert (model.models[0].C, model.models[0].class_weight) == (1.0, None)


def test_later_edits_to_the_data_and_splits_change_nothing():
    X, y = table()
    model = searched(data=(X, y))

    def results():
        return *model.decision_function(NEW, 0), ml.score_svc().score(model, 0)["score"]

    before = results()
    X[:] = model.cv.X[:] = 0
    model.cv.classification(num_sets=4, random_seed=3)
    assert results() == before


def test_a_new_call_uses_the_new_splits():
    model = searched(separate_feature_sets=True)
    model.cv.classification(num_sets=4, random_seed=3)
    model.set_num_features(3, grid())
    assert [len(features) for features in model.features] == [3] * 4


def test_inputs_of_any_type_give_the_float64_result():
    X, y = table()
    pixels = (X * 30 + 128).clip(0, 255).astype(np.uint8)
    frame = pd.DataFrame(pixels, columns=list("abcdefgh"))
    models = [build(data=(data, np.array(["no", "yes"])[y])) for data in (frame, pixels * 1.0)]
    for model in models:
        model.tune_models([ml.paramSet({}, {"gamma": 1e-4})])
    expected = models[1].decision_function(pixels * 1.0)
    for rows in (pixels, pixels.tolist(), frame, frame.iloc[:, ::-1]):
        assert_array_equal(models[0].decision_function(rows), expected)
    assert set(models[0].predict(frame)) == {"no", "yes"}
    with pytest.raises(ValueError, match="9 columns"):
        models[0].predict(np.ones((2, 9)))


def test_results_do_not_depend_on_threads_or_the_memory_budget():
    data = table(rows=120)
    one, other = searched(data=data, n_jobs=1), searched(data=data, n_jobs=3, memory_limit=0.00022)
    assert one.feature_performance_[3].score == other.feature_performance_[3].score
    assert_array_equal(one.sorted_features, other.sorted_features)
    assert_array_equal(one.decision_function(NEW), other.decision_function(NEW))


def test_too_many_rows_are_refused_with_the_remedy():
    with pytest.raises(MemoryError, match=r"80 rows need .* GiB .* sample of at most 25 rows"):
        tuned(memory_limit=1e-5)


@pytest.mark.slow
def test_unscaled_columns_end_with_a_hint_to_scale():
    X, y = table(columns=4)
    with pytest.raises(ValueError, match="Scale the columns"):
        build(data=(X * 1e4, y), kernel="poly").tune_models([ml.paramSet({}, {"degree": 6})])
    with pytest.warns(ConvergenceWarning) as caught:
        build(data=(X * 1e4, y), kernel="linear").tune_models([ml.paramSet({}, {})])
    assert "Scale the columns" in str(caught[0].message)


@pytest.mark.parametrize(
    ("bad_grid", "message"),
    [
        ([], "grid is empty"),
        ([{"C": 1}], "must hold paramSet"),
        ([ml.paramSet({"C": -1}, {})], "C must be a positive"),
        ([ml.paramSet({"cost": 1}, {})], "cannot set 'cost'"),
        ([ml.paramSet({"class_weight": {7: 2}}, {})], "names 7"),
    ],
)
def test_a_bad_grid_is_named_and_changes_nothing(bad_grid, message):
    model = searched()
    before = model.decision_function(NEW)
    with pytest.raises((ValueError, TypeError), match=message):
        model.greedy_forward_selection(bad_grid)
    assert_array_equal(model.decision_function(NEW), before)


def test_bad_construction_is_named():
    with pytest.raises(ValueError, match="precomputed"):
        ml.svmSet(SVC(), build().cv, ml.score_svc().score)
    with pytest.raises(ValueError, match="overlap: column 1"):
        build(perturbation_sets=[[0, 1], [1, 2]])
    with pytest.raises(ValueError, match="is for regression"):
        build(scorer=ml.score_svr().score)


def test_an_unfitted_model_says_so():
    model = build()
    for call in (lambda: model.predict(NEW), model.find_knee, model.mean_performance):
        with pytest.raises(NotFittedError, match="not fitted"):
            call()


def test_a_pickled_model_predicts_and_resizes_but_has_no_subscribers():
    model, seen = searched(), []
    model.subscribe(lambda event: seen.append(event))
    copy = pickle.loads(pickle.dumps(model))
    assert_array_equal(copy.predict(NEW), model.predict(NEW))
    copy.set_num_features(5, grid())
    assert (len(copy.features), seen) == (5, [])


def test_mean_performance_keeps_only_the_text_that_members_agree_on():
    model = build()
    model.performance_ = [{"score": 1, "a": "x", "b": "x"}, {"score": 2, "a": "x", "b": "y"}]
    assert model.mean_performance() == {"score": 1.5, "a": "x"}
    model.performance_ = []
    with pytest.raises(TypeError):
        model.mean_performance()


def test_the_fitted_value_lasts_as_long_as_its_model_and_names_the_search():
    model = searched()
    first = model.fitted_
    model.features = [0, 1, 2]
    assert model.fitted_ is first
    recipe = first.summary.recipe
    assert (recipe.search, recipe.scoring, recipe.size_rule) == ("backward", "score_svc", "knee")
    model.tune_models(grid())
    assert sorted(model.fitted_.summary.panel) == ["x0", "x1", "x2"]
    assert tuned().fitted_.summary.recipe.search == "none"


@pytest.mark.parametrize("idle", [{"coef0": 2.0}, {"gamma": 9.0, "kernel": "rbf"}])
def test_a_parameter_without_effect_is_accepted_with_a_warning(idle):
    model = build()
    with pytest.warns(UserWarning, match="no effect"):
        model.tune_models([ml.paramSet({**each.model, **idle}, each.kernel) for each in grid()])
    assert_array_equal(model.decision_function(NEW), tuned().decision_function(NEW))
