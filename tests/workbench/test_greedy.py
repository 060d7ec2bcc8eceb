import numpy as np
import pytest
from matplotlib import pyplot
from numpy.testing import assert_array_equal
from sklearn.metrics import accuracy_score

import mistic_lab as ml
from tests.workbench.support import build, events, grid, searched, sizes, table, tuned

directions = pytest.mark.parametrize("direction", ["backward", "forward"])


def search(model, direction, candidates=None, **options):
    getattr(model, f"greedy_{direction}_selection")(candidates or grid(), **options)
    return model


@directions
@pytest.mark.parametrize("task", ["svc", "svr"])
@pytest.mark.parametrize("separate", [False, True])
def test_the_two_real_features_rank_first(direction, task, separate):
    model = build(
        task, table(task, 150), separate_feature_sets=separate, separate_parameters=separate
    )
    search(model, direction)
    assert set(model.unified_sorted_features[:2]) == {0, 1}
    assert {0, 1} <= set(model.unified_prediction_features_)
    assert len(model.unified_prediction_features_) == model.knee_num_features_


def test_a_single_deciding_column_is_always_kept_and_usually_alone():
    panels = []
    for seed in range(10):
        X = table(rows=120, seed=seed)[0]
        model = build(data=(X, X[:, 0] > 0))
        search(model, "backward", [ml.paramSet({"C": 10}, {"gamma": 0.5})])
        assert model.sorted_features[0] == 0
        panels.append(model.features.tolist())
    assert panels.count([0]) >= 8


@pytest.mark.parametrize("first", ["backward", "forward"])
def test_a_second_search_starts_afresh(first):
    model, fresh = search(search(build(), first), "backward"), searched()
    assert sizes(model) == [8, 7, 6, 5, 4, 3, 2, 1]
    assert_array_equal(model.sorted_features, fresh.sorted_features)
    assert model.feature_rank[model.sorted_features].tolist() == list(range(8))
    assert model.knee_num_features_ == fresh.knee_num_features_


def test_the_factor_sets_the_stride():
    assert sizes(search(build(), "backward", reduction_factor=0.5)) == [8, 4, 2, 1]
    assert sizes(search(build(), "forward", addition_factor=0.5)) == [1, 4, 6, 7, 8]


def test_a_capped_forward_search_compares_with_all_features_but_never_keeps_them():
    X = table(rows=200)[0]
    model = build(data=(X, X.sum(axis=1) > 0))
    search(model, "forward", max_features=3, post_find_knee=False)
    assert sizes(model) == [1, 2, 3, 8]
    assert model.enrichment_score(type="max") == model.feature_performance_[3].score
    assert len(model.features) <= 3 >= model.find_knee()
    assert sorted(model.feature_rank) == [0, 1, 2, 3, 3, 3, 3, 3]
    assert sorted(model.sorted_features) == list(range(8))


def test_a_wide_forward_search_seeds_from_columns_that_follow_the_target():
    X = table(columns=300)[0]
    model = search(build(data=(X, X[:, 217] > 0)), "forward", max_features=2)
    assert model.sorted_features[0] == 217


def test_without_retuning_gamma_follows_the_panel_and_the_result_is_retuned():
    model = search(build(), "backward", tune_models_each_step=False)
    first = model.feature_performance_[0]
    for row in model.feature_performance_.values():
        assert (row.C, row.gamma) == (first.C, pytest.approx(first.gamma * 8 / row.num_features))
    assert model.parameters_ in grid()


def test_without_the_knee_the_best_panel_is_kept():
    model = search(build(data=table(seed=3)), "backward", post_find_knee=False)
    best = max(model.feature_performance_.values(), key=lambda row: (row.score, -row.num_features))
    assert (len(model.features), model.knee_num_features_) == (best.num_features, None)


def test_the_predictor_follows_the_last_choice():
    model = searched()
    knee = model.knee_num_features_
    model.set_num_features(7, grid())
    assert_array_equal(model.unified_prediction_features_, np.sort(model.sorted_features[:7]))
    assert len(model.fit_unified_model(grid()).unified_prediction_features_) == 7
    assert model.find_knee() == knee < 7
    assert len(model.fit_unified_model(grid()[:1]).unified_prediction_features_) == knee
    assert (len(model.features), model.unified_parameters_) == (7, grid()[0])


@pytest.mark.parametrize("size", [0, 9, 2.5])
def test_an_impossible_size_gets_the_allowed_range(size):
    with pytest.raises(ValueError, match="from 1 to 8"):
        searched().set_num_features(size, grid())


@directions
def test_unequal_groups_stay_whole_with_separate_sets(direction):
    groups = [[0, 2, 3], [1], [4, 5], [6], [7]]
    model = search(build(perturbation_sets=groups, separate_feature_sets=True), direction)
    assert isinstance(model.knee_num_features_, int)
    for resize in (False, True):
        if resize:
            model.set_num_features(5, grid())
        for panel in (*model.features, model.unified_prediction_features_):
            assert all(set(g) <= set(panel) or not set(g) & set(panel) for g in groups)


def test_the_default_gamma_follows_each_panel():
    model = search(build(), "backward", [ml.paramSet({}, {})])
    assert model.predictor_.machines[0].params["gamma"] == 1 / len(model.features)


@pytest.mark.parametrize("rows", ["train", "test"])
def test_combined_rank_follows_its_formula(rows):
    model = tuned()
    change = model.decision_perturbation_(1, model.cv.X[getattr(model.cv, rows)[1]])
    blend = 0.6 * ml.rank_items(change.var(axis=0)) + 0.4 * ml.rank_items(
        model.feature_importance_(1)
    )
    assert_array_equal(ml.combined_rank(0.6).compute(model, 1, rows), ml.rank_items(blend))


def test_sampled_rows_come_from_the_rankers_own_generator():
    model, X = tuned(), table()[0]
    rows = np.random.default_rng(4).normal(X.mean(axis=0), X.std(axis=0), (7, 8))
    expected = ml.rank_items(model.decision_perturbation_(0, rows).var(axis=0))
    assert_array_equal(ml.combined_rank(1, 7, 4).compute(model, 0, "sample"), expected)


def test_one_class_contributions_prefer_groups_that_shrink_the_inliers_variance():
    model = tuned("ocsvm")
    test = model.cv.test[0]
    inliers = model.cv.X[test[model.cv.y[test] == 1]]
    without = model.decision_function(inliers, 0)[:, None] - model.decision_perturbation_(
        0, inliers
    )
    expected = ml.rank_items(without.var(axis=0))
    assert_array_equal(ml.combined_rank(1).compute(model, 0, "test"), expected)


@directions
@pytest.mark.parametrize("task", ["svc", "svr", "ocsvm"])
def test_wrapped_built_ins_give_the_fast_paths_result(direction, task):
    fast = search(build(task), direction, grid(task), feature_ranker=ml.combined_rank().compute)
    slow = build(task, scorer=lambda view, k: fast.score_method(view, k))
    search(slow, direction, grid(task), feature_ranker=lambda *a: ml.combined_rank().compute(*a))
    assert_array_equal(slow.sorted_features, fast.sorted_features)
    assert slow.enrichment_score() == pytest.approx(fast.enrichment_score())


def test_a_custom_scorer_and_ranker_can_question_the_candidate():
    def scorer(view, k):
        X, y, test = view.cv.X, view.cv.y, view.cv.test[k]
        gram = view.kernel.compute(
            X[test], view.features, view.parameters_.kernel, X[view.cv.train[k]]
        )
        assert_array_equal(view.models[k].predict(gram), view.predict(X[test], model_index=k))
        with pytest.raises(AttributeError, match="read-only"):
            view.features = []
        return {"score": accuracy_score(y[test], view.predict(X[test], k)), "note": "mine"}

    def last_column_first(view, k, set_for_rank):
        assert view.decision_perturbation_(k, view.cv.X).shape[1] == len(view.active_groups(k))
        return [group[0] for group in view.active_groups(k)]

    model = search(build(scorer=scorer), "backward", grid()[:2], feature_ranker=last_column_first)
    assert model.sorted_features.tolist() == [7, 6, 5, 4, 3, 2, 1, 0]
    assert model.performance_.note == "mine"
    search(model, "forward", grid()[:1], feature_ranker=last_column_first, max_features=3)
    assert model.sorted_features[1:3].tolist() == [7, 6]


def test_a_ranker_of_the_wrong_length_is_named():
    with pytest.raises(ValueError, match="must return 8 numbers"):
        search(build(), "backward", feature_ranker=lambda *_: [0, 1])


def test_plot_performance_adds_a_line_to_the_current_axes():
    model, ax = searched(), pyplot.figure().add_subplot()
    model.plot_performance("auc")
    expected = [[row.num_features, row.auc] for row in model.feature_performance_.values()]
    assert ax.lines[0].get_xydata().tolist() == expected
    pyplot.close()


def test_any_step_can_be_adopted():
    model = searched()
    step = events(model, ml.StepCompleted)[2]
    model.adopt(step)
    assert tuple(f"x{column}" for column in model.unified_prediction_features_) == step.panel
    search(model, "forward")
    with pytest.raises(ValueError, match="latest search"):
        model.adopt(step)


@pytest.mark.slow
def test_the_evidence_table_keeps_each_measure_apart():
    model = searched(separate_feature_sets=True)
    evidence = model.feature_table_
    assert evidence["rank"].tolist() == list(range(1, 9))
    assert set(evidence.index[:2]) == {"x0", "x1"}
    shares = [np.mean([column in own for own in model.features]) for column in range(8)]
    assert evidence.sort_index().selection_frequency.tolist() == shares
    measured = evidence[["importance", "contribution", "mean_abs_attribution"]].notna()
    assert (measured.all(axis=1) == evidence.selected).all()
